"""Classic problems, each beside the dual that is derived for it by hand."""

import cvxpy as cp
import numpy as np

rng = np.random.default_rng(1)
m, n = 12, 5
A = cp.Constant(rng.normal(size=(m, n)), name="A")
b = cp.Constant(rng.uniform(0.5, 1.5, m), name="b")
c = cp.Constant(-A.value.T @ rng.uniform(size=m), name="c")
y = cp.Constant(np.resize([1.0, -1.0], m), name="y")
X = cp.Constant(rng.normal(size=(m, n)), name="X")
P = cp.Constant(X.value.T @ X.value / m, name="P")
C = cp.Parameter(nonneg=True, value=0.7, name="C")
PAIRS = {}


def minimize(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))


def maximize(objective, *constraints):
    return cp.Problem(cp.Maximize(objective), list(constraints))


def size(problem):
    return sum(variable.size for variable in problem.variables())


def optimum(problem):
    """By CVXPY and Clarabel alone."""
    return problem.solve(solver="CLARABEL")


def pair(function):
    PAIRS[function.__name__] = function
    return function


def unknowns(**shapes):
    return [cp.Variable(shape, name=name) for name, shape in shapes.items()]


def svm_dual(curvature, a):
    return maximize(cp.sum(a) - curvature / 2, a >= 0, a <= C, y @ a == 0)


@pair
def hard_margin_svm():
    points = cp.Constant(X.value + 3 * y.value[:, None], name="X")
    w, bias, a = unknowns(w=n, b=(), a=m)
    dual = cp.sum(a) - cp.sum_squares(points.T @ cp.multiply(y, a)) / 2
    margins = cp.multiply(y, points @ w + bias)
    return minimize(cp.sum_squares(w) / 2, margins >= 1), maximize(dual, a >= 0, y @ a == 0)


@pair
def soft_margin_svm():
    w, bias, xi, a = unknowns(w=n, b=(), xi=m, a=m)
    margins = cp.multiply(y, X @ w + bias)
    primal = minimize(cp.sum_squares(w) / 2 + C * cp.sum(xi), margins >= 1 - xi, xi >= 0)
    return primal, svm_dual(cp.sum_squares(X.T @ cp.multiply(y, a)), a)


@pair
def hinge_loss_svm():
    w, bias = unknowns(w=n, b=())
    hinge = cp.sum(cp.pos(1 - cp.multiply(y, X @ w + bias)))
    return minimize(0.5 * cp.norm(w) ** 2 + C * hinge), soft_margin_svm()[1]


@pair
def svm_row_by_row():
    w, bias, xi = unknowns(w=n, b=(), xi=m)
    rows = [y.value[i] * (X.value[i] @ w + bias) >= 1 - xi[i] for i in range(m)]
    signs = [xi[i] >= 0 for i in range(m)]
    objective = cp.sum(cp.square(w)) / 2 + C * sum(xi[i] for i in range(m))
    return minimize(objective, *signs, *rows), soft_margin_svm()[1]


@pair
def svm_with_an_attribute():
    (w, bias), xi = unknowns(w=n, b=()), cp.Variable(m, nonneg=True)
    objective = cp.quad_form(w, np.eye(n)) / 2 + C * cp.sum(xi)
    return minimize(objective, cp.multiply(y, X @ w + bias) + xi >= 1), soft_margin_svm()[1]


@pair
def svm_with_the_bias_in_the_vector():
    (t,) = unknowns(t=n + 1)
    hinge = cp.maximum(0, 1 - cp.multiply(y, X @ t[:n] + t[n]))
    return minimize(cp.sum_squares(t[:n]) / 2 + C * cp.sum(hinge)), soft_margin_svm()[1]


@pair
def kernel_svm():
    K = cp.Constant(np.exp(-((X.value[:, None] - X.value) ** 2).sum(2) / n), name="K")
    beta, bias, a = unknowns(beta=m, b=(), a=m)
    hinge = cp.sum(cp.pos(1 - cp.multiply(y, K @ beta + bias)))
    primal = minimize(cp.quad_form(beta, K) / 2 + C * hinge)
    return primal, svm_dual(cp.quad_form(cp.multiply(y, a), K), a)


@pair
def squared_hinge_svm():
    w, bias, a = unknowns(w=n, b=(), a=m)
    loss = cp.sum_squares(cp.pos(1 - cp.multiply(y, X @ w + bias)))
    dual = cp.sum(a) - cp.sum_squares(X.T @ cp.multiply(y, a)) / 2 - cp.sum_squares(a) / 4
    return minimize(cp.sum_squares(w) / 2 + loss), maximize(dual, a >= 0, y @ a == 0)


@pair
def squared_slack_svm():
    w, bias, xi = unknowns(w=n, b=(), xi=m)
    margins = cp.multiply(y, X @ w + bias) >= 1 - xi
    primal = minimize(cp.sum_squares(w) / 2 + cp.sum_squares(xi), margins, xi >= 0)
    return primal, squared_hinge_svm()[1]


@pair
def support_vector_regression():
    w, bias, u = unknowns(w=n, b=(), u=m)
    loss = cp.sum(cp.pos(cp.abs(A @ w + bias - b) - 0.1))
    dual = b @ u - 0.1 * cp.norm1(u) - cp.sum_squares(A.T @ u) / 2
    return minimize(cp.sum_squares(w) / 2 + C * loss), maximize(
        dual, cp.abs(u) <= C, cp.sum(u) == 0
    )


@pair
def linear_program():
    x, a = unknowns(x=n, a=m)
    return minimize(c @ x, A @ x <= b), maximize(-b @ a, A.T @ a + c == 0, a >= 0)


@pair
def standard_form_lp():
    x, nu = cp.Variable(m, nonneg=True, name="x"), cp.Variable(n)
    return minimize(b @ x, A.T @ x == -c), maximize(-c @ nu, A @ nu <= b)


@pair
def quadratic_program():
    x, a = unknowns(x=n, a=m)
    dual = maximize(-cp.matrix_frac(c + A.T @ a, P.value) / 2 - b @ a, a >= 0)
    return minimize(cp.quad_form(x, P) / 2 + c @ x, A @ x <= b), dual


def regression(loss, conjugate, *conditions):
    """min loss(Ax − b), whose dual is max bᵀu − loss*(−u) subject to Aᵀu = 0."""
    x, u = unknowns(x=n, u=m)
    dual = maximize(b @ u - conjugate(u), A.T @ u == 0, *(each(u) for each in conditions))
    return minimize(loss(A @ x - b)), dual


PAIRS |= {
    "least_squares": lambda: regression(cp.sum_squares, lambda u: cp.sum_squares(u) / 4),
    "least_deviations": lambda: regression(cp.norm1, lambda u: 0, lambda u: cp.abs(u) <= 1),
    "chebyshev": lambda: regression(
        lambda r: cp.max(cp.abs(r)), lambda u: 0, lambda u: cp.norm1(u) <= 1
    ),
    "huber": lambda: regression(
        lambda r: cp.sum(cp.huber(r, 0.5)),
        lambda u: cp.sum_squares(u) / 4,
        lambda u: cp.abs(u) <= 1,
    ),
    "quantile": lambda: regression(
        lambda r: cp.sum(cp.maximum(0.3 * r, -0.7 * r)),
        lambda u: 0,
        lambda u: u <= 0.7,
        lambda u: u >= -0.3,
    ),
    "quantile_in_two_parts": lambda: regression(
        lambda r: cp.sum(0.3 * cp.pos(r) + 0.7 * cp.neg(r)),
        lambda u: 0,
        lambda u: u <= 0.7,
        lambda u: u >= -0.3,
    ),
}


def penalized(penalty, conjugate, *conditions):
    x, u = unknowns(x=n, u=m)
    dual = b @ u - cp.sum_squares(u) / 2 - conjugate(A.T @ u)
    primal = minimize(cp.sum_squares(A @ x - b) / 2 + penalty(x))
    return primal, maximize(dual, *(each(A.T @ u) for each in conditions))


PAIRS |= {
    "lasso": lambda: penalized(lambda x: C * cp.norm1(x), lambda v: 0, lambda v: cp.abs(v) <= C),
    "ridge": lambda: penalized(lambda x: C * cp.sum_squares(x), lambda v: cp.sum_squares(v) / 2.8),
    "elastic_net": lambda: penalized(
        lambda x: C * cp.norm1(x) + cp.sum_squares(x) / 2,
        lambda v: cp.sum_squares(cp.pos(cp.abs(v) - C)) / 2,
    ),
    "group_lasso": lambda: penalized(
        lambda x: cp.norm(x[:2]) + cp.norm(x[2:]),
        lambda v: 0,
        lambda v: cp.norm(v[:2]) <= 1,
        lambda v: cp.norm(v[2:]) <= 1,
    ),
}


@pair
def nonnegative_least_squares():
    x, u = unknowns(x=n, u=m)
    dual = maximize(b @ u - cp.sum_squares(u) / 4, A.T @ u <= 0)
    return minimize(cp.sum_squares(A @ x - b), x >= 0), dual


@pair
def basis_pursuit_denoising():
    x, u = unknowns(x=m, u=n)
    dual = maximize(c @ u - 0.1 * cp.norm(u), cp.norm_inf(A @ u) <= 1)
    return minimize(cp.norm1(x), cp.norm(A.T @ x - c) <= 0.1), dual


@pair
def logistic_regression():
    w, a = unknowns(w=n, a=m)
    dual = cp.sum(cp.entr(a) + cp.entr(1 - a)) - cp.sum_squares(X.T @ cp.multiply(y, a)) / 2
    loss = cp.sum(cp.logistic(-cp.multiply(y, X @ w)))
    return minimize(loss + cp.sum_squares(w) / 2), maximize(dual)


@pair
def total_variation():
    x, u = unknowns(x=m, u=m - 1)
    spread = np.diff(np.eye(m), axis=0).T @ u
    dual = maximize(b @ spread - cp.sum_squares(spread) / 2, cp.abs(u) <= 0.1)
    return minimize(cp.sum_squares(x - b) / 2 + 0.1 * cp.tv(x)), dual


@pair
def minimum_norm():
    x, nu = unknowns(x=m, nu=n)
    return minimize(cp.norm(x, 3), A.T @ x == c), maximize(c @ nu, cp.norm(A @ nu, 1.5) <= 1)


@pair
def maximum_entropy():
    p, a = cp.Variable(m, nonneg=True, name="p"), cp.Variable(n)
    h = cp.Constant(A.value.mean(0) - 0.03, name="h")
    dual = minimize(h @ a + cp.log_sum_exp(-A @ a), a >= 0)
    return maximize(cp.sum(cp.entr(p)), A.T @ p <= h, cp.sum(p) == 1), dual


@pair
def analytic_centre():
    x, u = unknowns(x=n, u=m)
    rows = A.value - A.value.mean(0)
    dual = maximize(cp.sum(cp.log(u)) - b @ u + m, rows.T @ u == 0)
    return minimize(-cp.sum(cp.log(b - rows @ x))), dual


def transport_parts():
    plan, f, g = unknowns(T=(m, n), f=m, g=n)
    supply, demand = np.full(m, 1 / m), np.arange(1, n + 1) / 15
    margins = cp.sum(plan, axis=1) == supply, cp.sum(plan, axis=0) == demand
    return plan, margins, supply @ f + demand @ g, f[:, None] + g[None, :]


@pair
def transport():
    plan, margins, income, prices = transport_parts()
    return minimize(cp.sum(cp.multiply(A, plan)), *margins, plan >= 0), maximize(
        income, prices <= A
    )


@pair
def entropic_transport():
    plan, margins, income, prices = transport_parts()
    primal = minimize(cp.sum(cp.multiply(A, plan)) - cp.sum(cp.entr(plan)) / 2, *margins, plan >= 0)
    return primal, maximize(income - cp.sum(cp.exp(2 * (prices - A) - 1)) / 2)


@pair
def matrix_game():
    p, q = unknowns(p=m, q=n)
    level = cp.Variable()
    dual = minimize(level, A @ q <= level, q >= 0, cp.sum(q) == 1)
    return maximize(cp.min(A.T @ p), p >= 0, cp.sum(p) == 1), dual


@pair
def max_cut_relaxation():
    Z, nu = cp.Variable((n, n), PSD=True, name="Z"), cp.Variable(n)
    return maximize(cp.trace(P @ Z), cp.diag(Z) == 1), minimize(cp.sum(nu), cp.diag(nu) >> P)


@pair
def largest_eigenvalue():
    Z, t = cp.Variable((n, n), symmetric=True, name="Z"), cp.Variable()
    return maximize(cp.trace(P @ Z), cp.trace(Z) == 1, Z >> 0), minimize(t, t * np.eye(n) >> P)


@pair
def eigenvalue_minimization():
    x, Z = cp.Variable(n, name="x"), cp.Variable((n, n), PSD=True)
    dual = maximize(cp.trace(P @ Z), cp.diag(Z) == 1 / n)
    return minimize(cp.lambda_max(P + cp.diag(x)) - cp.sum(x) / n), dual


@pair
def d_optimal_design():
    p, W, level = cp.Variable(m, nonneg=True), cp.Variable((n, n), symmetric=True), cp.Variable()
    dual = minimize(level - cp.log_det(W) - n, cp.diag(A @ W @ A.T) <= level)
    return maximize(cp.log_det(A.T @ cp.diag(p) @ A), cp.sum(p) == 1), dual


@pair
def graphical_lasso():
    T, U = cp.Variable((n, n), symmetric=True), cp.Variable((n, n), symmetric=True)
    primal = minimize(cp.trace(P @ T) - cp.log_det(T) + 0.1 * cp.sum(cp.abs(T)))
    return primal, maximize(cp.log_det(P + U) + n, cp.abs(U) <= 0.1)


@pair
def robust_pca():
    L, S, U = unknowns(L=(n, n), S=(n, n), U=(n, n))
    M = A.value[:n]
    dual = maximize(cp.sum(cp.multiply(M, U)), cp.sigma_max(U) <= 1, cp.abs(U) <= 0.5)
    return minimize(cp.normNuc(L) + cp.sum(cp.abs(S)) / 2, L + S == M), dual


@pair
def complex_basis_pursuit():
    x, u = cp.Variable(m, complex=True, name="x"), cp.Variable(n, complex=True)
    F, d = A.value.T + 1j * X.value.T, c.value * np.exp(1j * np.arange(n))
    dual = maximize(cp.real(d.conj() @ u), cp.norm_inf(F.conj().T @ u) <= 1)
    return minimize(cp.norm1(x), F @ x == d), dual
