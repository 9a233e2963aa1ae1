"""Models as tutorials and course notes type them, with no `name=`. Each returns its `locals()`."""

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

MODELS = {}


def model(build):
    MODELS[build.__name__] = lambda: build(np.random.default_rng(3))
    return build


@model
def column_lasso(rng):
    X, Y, beta = rng.normal(size=(9, 4)), rng.normal(size=(9, 1)), cp.Variable((4, 1))
    lambd = cp.Parameter(nonneg=True, value=0.3)
    problem = cp.Problem(cp.Minimize(cp.norm2(X @ beta - Y) ** 2 + lambd * cp.norm1(beta)))
    return locals()


@model
def column_svm(rng):
    X, beta, v = rng.normal(size=(12, 3)), cp.Variable((3, 1)), cp.Variable()
    Y = np.sign(rng.normal(size=(12, 1)))
    loss = cp.sum(cp.pos(1 - cp.multiply(Y, X @ beta - v)))
    problem = cp.Problem(cp.Minimize(loss / 12 + 0.1 * cp.norm(beta, 1)))
    return locals()


@model
def logistic_likelihood(rng):
    X, Y, beta = rng.normal(size=(14, 3)), 1.0 * (rng.random(14) < 0.5), cp.Variable(3)
    likelihood = cp.sum(cp.multiply(Y, X @ beta) - cp.logistic(X @ beta))
    problem = cp.Problem(cp.Maximize(likelihood / 14 - 0.05 * cp.norm(beta, 1)))
    return locals()


@model
def box_least_squares(rng):
    A, b, x = rng.normal(size=(8, 4)), rng.normal(size=8), cp.Variable(4)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(A @ x - b)), [x >= 0, x <= 1])
    return locals()


@model
def standard_qp(rng):
    P, q, G = np.cov(rng.normal(size=(4, 9))), rng.normal(size=4), rng.normal(size=(6, 4))
    h, A, b, x = 3 + rng.random(6), rng.normal(size=(2, 4)), rng.random(2), cp.Variable(4)
    problem = cp.Problem(cp.Minimize(cp.quad_form(x, P) / 2 + q.T @ x), [G @ x <= h, A @ x == b])
    return locals()


@model
def cones_in_a_list(rng):
    A, b = [rng.normal(size=(5, 4)) for _ in range(3)], [rng.normal(size=5) for _ in range(3)]
    c, d = [rng.normal(size=4) / 9 for _ in range(3)], [5 + rng.random() for _ in range(3)]
    f, F, g, x = rng.normal(size=4), rng.normal(size=(2, 4)), rng.random(2), cp.Variable(4)
    cones = [cp.SOC(c[i].T @ x + d[i], A[i] @ x + b[i]) for i in range(3)]
    problem = cp.Problem(cp.Minimize(f.T @ x), [*cones, F @ x == g])
    return locals()


@model
def traces_in_a_list(rng):
    C, A = np.cov(rng.normal(size=(3, 9))), [np.cov(rng.normal(size=(3, 9))) for _ in range(3)]
    b, X = [np.trace(each) for each in A], cp.Variable((3, 3), symmetric=True)
    rows = [X >> 0] + [cp.trace(A[i] @ X) == b[i] for i in range(3)]
    problem = cp.Problem(cp.Minimize(cp.trace(C @ X)), rows)
    return locals()


@model
def portfolio(rng):
    mu, Sigma, w = rng.random((5, 1)), np.cov(rng.normal(size=(5, 12))), cp.Variable(5)
    gamma = cp.Parameter(nonneg=True, value=2.0)
    budget = cp.sum(w) == 1
    problem = cp.Problem(cp.Maximize(mu.T @ w - gamma * cp.quad_form(w, Sigma)), [budget, w >= 0])
    return locals()


@model
def leverage_limit(rng):
    mu, Sigma, w = rng.random(5), np.cov(rng.normal(size=(5, 12))), cp.Variable(5)
    rows = [cp.sum(w) == 1, cp.norm(w, 1) <= 2, cp.quad_form(w, Sigma) <= 2]
    problem = cp.Problem(cp.Maximize(mu @ w), rows)
    return locals()


@model
def chebyshev_centre(rng):
    A, b, x, r = rng.normal(size=(9, 2)), 1 + rng.random(9), cp.Variable(2), cp.Variable()
    rows = [A[i] @ x + r * np.linalg.norm(A[i]) <= b[i] for i in range(9)]
    problem = cp.Problem(cp.Maximize(r), rows)
    return locals()


@model
def control(rng):
    A, B, x_0 = np.eye(3) + rng.normal(size=(3, 3)) / 9, rng.normal(size=(3, 2)), rng.random(3)
    x, u, cost, rows = cp.Variable((3, 7)), cp.Variable((2, 6)), 0, []
    for t in range(6):
        cost += cp.sum_squares(x[:, t + 1]) + cp.sum_squares(u[:, t])
        rows += [x[:, t + 1] == A @ x[:, t] + B @ u[:, t], cp.norm(u[:, t], "inf") <= 1]
    problem = cp.Problem(cp.Minimize(cost), [*rows, x[:, 0] == x_0])
    return locals()


@model
def water_filling(rng):
    alpha, x = 0.5 + rng.random(4), cp.Variable(4)
    problem = cp.Problem(cp.Maximize(cp.sum(cp.log(alpha + x))), [x >= 0, cp.sum(x) - 1 == 0])
    return locals()


@model
def maximum_entropy(rng):
    A, F, x = rng.normal(size=(2, 7)), rng.normal(size=(3, 7)), cp.Variable(7)
    b, g = A.mean(axis=1), F.mean(axis=1) + 0.2
    problem = cp.Problem(cp.Maximize(cp.sum(cp.entr(x))), [A @ x == b, F @ x <= g])
    return locals()


@model
def trend_filter(rng):
    y, x = rng.normal(size=12), cp.Variable(12)
    D = sp.diags_array([1.0, -2, 1], offsets=[0, 1, 2], shape=(10, 12))
    problem = cp.Problem(cp.Minimize(0.5 * cp.sum_squares(y - x) + 5 * cp.norm(D @ x, 1)))
    return locals()


@model
def quantile_regression(rng):
    X, y, w, c = rng.normal(size=(11, 3)), rng.normal(size=11), cp.Variable(3), cp.Variable()
    residual = y - X @ w - c
    problem = cp.Problem(cp.Minimize(cp.sum(0.5 * cp.abs(residual) + 0.3 * residual)))
    return locals()


@model
def huber_regression(rng):
    X, Y, beta = rng.normal(size=(3, 11)), rng.normal(size=(11, 1)), cp.Variable((3, 1))
    problem = cp.Problem(cp.Minimize(sum(cp.huber(X.T @ beta - Y, 1))))
    return locals()


@model
def ridge_with_intercept(rng):
    X, y, theta = rng.normal(size=(12, 5)), rng.normal(size=12), cp.Variable(5)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(X @ theta - y) + 3 * cp.sum_squares(theta[1:])))
    return locals()


@model
def isotonic(rng):
    y, x = rng.normal(size=8), cp.Variable(8)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x - y)), [x[i] <= x[i + 1] for i in range(7)])
    return locals()


@model
def transport(rng):
    cost, supply, demand = rng.random((3, 4)), 5 + rng.random(3), 1 + rng.random(4)
    x = cp.Variable((3, 4), nonneg=True)
    rows = [cp.sum(x[i, :]) <= supply[i] for i in range(3)]
    rows += [cp.sum(x[:, j]) >= demand[j] for j in range(4)]
    problem = cp.Problem(cp.Minimize(cp.sum(cp.multiply(cost, x))), rows)
    return locals()


@model
def diet(rng):
    price, content, need, x = rng.random(5), rng.random((3, 5)), rng.random(3), cp.Variable(5)
    total = sum(price[j] * x[j] for j in range(5))
    problem = cp.Problem(cp.Minimize(total), [content @ x >= need, x >= 0])
    return locals()


@model
def matrix_game(rng):
    P, x, t = rng.normal(size=(4, 5)), cp.Variable(4), cp.Variable()
    problem = cp.Problem(cp.Minimize(t), [P.T @ x <= t, sum(x) == 1, x >= 0])
    return locals()


@model
def box_design(rng):
    h, w, d = cp.Variable(pos=True), cp.Variable(pos=True), cp.Variable(pos=True)
    rows = [2 * (h * w + h * d) <= 100, w * d <= 10, h / w >= 0.5, h / w <= 2, d / w <= 2]
    problem = cp.Problem(cp.Maximize(h * w * d), rows)
    return locals()


@model
def power_control(rng):
    G, sigma, p = np.eye(4) + rng.random((4, 4)) / 5, 0.5 + rng.random(4), cp.Variable(4, pos=True)
    heard = [sigma[i] + sum(G[i, k] * p[k] for k in range(4) if k != i) for i in range(4)]
    rows = [heard[i] / (G[i, i] * p[i]) <= 2 for i in range(4)]
    problem = cp.Problem(cp.Minimize(cp.sum(p)), [*rows, p <= 5])
    return locals()


@model
def matrix_completion(rng):
    M, mask, X = rng.normal(size=(4, 5)), 1.0 * (rng.random((4, 5)) < 0.6), cp.Variable((4, 5))
    problem = cp.Problem(cp.Minimize(cp.normNuc(X)), [cp.multiply(mask, X) == cp.multiply(mask, M)])
    return locals()


@model
def sparse_covariance(rng):
    Y, S = np.cov(rng.normal(size=(3, 12))), cp.Variable((3, 3), PSD=True)
    likelihood = cp.log_det(S) - sum(cp.sum(cp.multiply(S, Y)) for _ in range(1))
    problem = cp.Problem(cp.Maximize(likelihood), [cp.sum(cp.abs(S)) <= 2])
    return locals()


@model
def smallest_ball(rng):
    points, centre, radius = rng.normal(size=(7, 2)), cp.Variable(2), cp.Variable()
    problem = cp.Problem(cp.Minimize(radius), [cp.norm(p - centre) <= radius for p in points])
    return locals()


@model
def fermat_weber(rng):
    sites, weights, x = rng.normal(size=(6, 2)), rng.random(6), cp.Variable(2)
    problem = cp.Problem(cp.Minimize(sum(weights[i] * cp.norm(x - sites[i]) for i in range(6))))
    return locals()


@model
def entropy_by_cones(rng):
    A, x, t = rng.normal(size=(2, 6)), cp.Variable(6), cp.Variable(6)
    b = A.mean(axis=1)
    problem = cp.Problem(cp.Maximize(cp.sum(t)), [cp.ExpCone(t, x, np.ones(6)), A @ x == b])
    return locals()


@model
def kelly(rng):
    returns, pi, b = 0.5 + rng.random((6, 3)), rng.dirichlet(np.ones(6)), cp.Variable(3)
    problem = cp.Problem(cp.Maximize(pi @ cp.log(returns @ b)), [cp.sum(b) == 1, b >= 0])
    return locals()


@model
def inventory(rng):
    demand, price = 1 + rng.random(6), 1 + rng.random(6)
    order, stock = cp.Variable(6, nonneg=True), cp.Variable(7, nonneg=True)
    rows = [stock[1:] == stock[:-1] + order - demand, stock[0] == 0, order <= 3]
    problem = cp.Problem(cp.Minimize(price @ order + 0.1 * cp.sum(stock)), rows)
    return locals()
