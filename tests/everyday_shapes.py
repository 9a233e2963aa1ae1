"""Fifteen everyday shapes of model. `k` is 1 for the usual size, and 10 for ten times that."""

import cvxpy as cp
import numpy as np
import scipy.sparse as sp


def transport(k, rng):
    m, n = int(40 * k**0.5), int(100 * k**0.5)
    x, demand = cp.Variable((m, n), nonneg=True), rng.integers(5, 50, n).astype(float)
    rows = [cp.sum(x, 1) <= np.ceil(1.2 * demand.sum() / m), cp.sum(x, 0) >= demand]
    return cp.Problem(cp.Minimize(cp.sum(cp.multiply(rng.uniform(1, 10, (m, n)), x))), rows)


def planning(k, rng):
    periods = int(24 * k)
    make, stock = (
        cp.Variable((periods, 20), nonneg=True),
        cp.Variable((periods + 1, 20), nonneg=True),
    )
    demand, use, rows = (
        rng.uniform(5, 15, (periods, 20)),
        rng.uniform(0, 1, (5, 20)),
        [stock[0] == 20],
    )
    for t in range(periods):
        rows += [stock[t + 1] == stock[t] + make[t] - demand[t], use @ make[t] <= 10.5 * use.sum(1)]
    cost = cp.sum(cp.multiply(rng.uniform(1, 3, (periods, 20)), make)) + 0.1 * cp.sum(stock)
    return cp.Problem(cp.Minimize(cost), rows)


def lasso(k, rng):
    m, n = int(200 * k**0.5), int(100 * k**0.5)
    A, x = rng.normal(size=(m, n)), cp.Variable(n)
    b = A @ (rng.normal(size=n) * (rng.random(n) < 0.1)) + rng.normal(size=m)
    return cp.Problem(
        cp.Minimize(cp.sum_squares(A @ x - b) / 2 + 0.1 * abs(A.T @ b).max() * cp.norm1(x))
    )


def portfolio(k, rng):
    n = int(500 * k)
    loadings, own, w, y = (
        0.1 * rng.normal(size=(n, 20)),
        rng.uniform(0.01, 0.1, n),
        cp.Variable(n),
        cp.Variable(20),
    )
    gain = (
        rng.normal(0.05, 0.03, n) @ w - cp.sum_squares(y) - cp.sum_squares(cp.multiply(own**0.5, w))
    )
    return cp.Problem(cp.Maximize(gain), [y == loadings.T @ w, cp.sum(w) == 1, w >= 0, w <= 0.05])


def control(k, rng):
    steps, A = int(30 * k), np.eye(6) + 0.05 * rng.normal(size=(6, 6))
    A, B = A / abs(np.linalg.eigvals(A)).max(), rng.normal(size=(6, 2))
    x, u = cp.Variable((6, steps + 1)), cp.Variable((2, steps))
    cost, rows, Q = 0, [x[:, 0] == 3 * rng.normal(size=6)], np.diag(rng.uniform(1, 2, 6))
    for t in range(steps):
        cost += cp.quad_form(x[:, t + 1], Q) + cp.sum_squares(u[:, t])
        rows += [x[:, t + 1] == A @ x[:, t] + B @ u[:, t], cp.norm(u[:, t], "inf") <= 0.5]
    return cp.Problem(cp.Minimize(cost), rows)


def small_cones(k, rng):
    n = int(50 * k)
    x, anchors = cp.Variable((n, 3)), rng.normal(size=(n, 3))
    rows = [cp.SOC(1 + 0.1 * x[i, 0], x[i] - x[i + 1]) for i in range(n - 1)]
    rows += [cp.norm(x[i] - anchors[i]) <= 3 for i in range(n)]
    return cp.Problem(cp.Minimize(cp.sum(cp.multiply(rng.normal(size=(n, 3)), x))), rows)


def quadratic_rows(k, rng):
    x, roots = cp.Variable(20), rng.normal(size=(int(30 * k), 20, 20))
    rows = [cp.quad_form(x, M @ M.T / 20) + rng.normal(size=20) @ x <= 1 for M in roots]
    return cp.Problem(cp.Minimize(rng.normal(size=20) @ x), rows)


def denoising(k, rng):
    n = int(32 * k**0.5)
    image, X = 0.2 * rng.normal(size=(n, n)), cp.Variable((n, n))
    image[n // 4 : n // 2, n // 4 : 3 * n // 4] += 1
    return cp.Problem(cp.Minimize(cp.sum_squares(X - image) / 2 + 0.2 * cp.tv(X)))


def logistic(k, rng):
    X, w = rng.normal(size=(int(300 * k), 20)), cp.Variable(20)
    y = np.sign(X @ rng.normal(size=20) + 2 * rng.normal(size=len(X)))
    return cp.Problem(cp.Minimize(cp.sum(cp.logistic(-cp.multiply(y, X @ w))) + cp.norm1(w)))


def facilities(k, rng):
    m, n = int(6 * k**0.5), int(15 * k**0.5)
    share, is_open = cp.Variable((m, n), nonneg=True), cp.Variable(m, boolean=True)
    distance = np.linalg.norm(rng.random((m, 1, 2)) - rng.random((n, 2)), axis=2)
    demand = rng.integers(1, 10, n).astype(float)
    rows = [
        cp.sum(share, 0) == 1,
        share @ demand <= np.ceil(3 * demand.sum() / m) * is_open,
        share <= is_open[:, None],
    ]
    return cp.Problem(
        cp.Minimize(cp.sum(cp.multiply(distance, share)) + rng.uniform(1, 2, m) @ is_open), rows
    )


def network_flow(k, rng):
    nodes, arcs = int(200 * k), int(1000 * k)
    tails = np.append(np.arange(nodes), rng.integers(0, nodes, arcs - nodes))
    heads = (tails + np.append(np.ones(nodes, int), rng.integers(1, 20, arcs - nodes))) % nodes
    ends = np.append(tails, heads), np.tile(np.arange(arcs), 2)
    incidence, flow = sp.csr_array((np.repeat([1.0, -1], arcs), ends)), cp.Variable(arcs)
    rows = [incidence @ flow == incidence @ rng.integers(0, 6, arcs), flow >= 0, flow <= 10]
    return cp.Problem(cp.Minimize(rng.uniform(1, 5, arcs) @ flow), rows)


def soft_margin(k, rng):
    X, w, b = rng.normal(size=(int(300 * k), 20)), cp.Variable(20), cp.Variable()
    y = np.sign(X[:, 0] + rng.normal(size=len(X)))
    loss = cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss))


def trend_filter(k, rng):
    y = np.cumsum(rng.normal(size=int(1000 * k)))
    x = cp.Variable(len(y))
    return cp.Problem(cp.Minimize(cp.sum_squares(x - y) / 2 + 10 * cp.norm1(cp.diff(x, 2))))


def maximum_entropy(k, rng):
    A = rng.normal(size=(20, int(300 * k)))
    p, mean = cp.Variable(A.shape[1]), A @ rng.dirichlet(np.ones(A.shape[1]))
    return cp.Problem(cp.Maximize(cp.sum(cp.entr(p))), [A @ p == mean, cp.sum(p) == 1])


def risk_limit(k, rng):
    loadings = 0.1 * rng.normal(size=(int(200 * k), 10))
    w, own = cp.Variable(len(loadings), nonneg=True), rng.uniform(0.1, 0.3, len(loadings))
    risk = cp.norm(cp.hstack([loadings.T @ w, cp.multiply(own, w)]))
    return cp.Problem(
        cp.Maximize(rng.normal(0.05, 0.03, w.size) @ w), [cp.sum(w) == 1, risk <= 0.05]
    )


MODELS = {
    each.__name__: each
    for each in (
        *(transport, planning, lasso, portfolio, control, small_cones, quadratic_rows, denoising),
        *(
            logistic,
            facilities,
            network_flow,
            soft_margin,
            trend_filter,
            maximum_entropy,
            risk_limit,
        ),
    )
}
