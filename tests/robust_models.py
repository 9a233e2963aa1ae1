"""Models with an inner maximization or minimization, beside the counterpart derived by hand.

Each returns the two problems, whose values agree, the first written with `duality.supremum`.
"""

import cvxpy as cp
import numpy as np
from problems_with_duals import maximize, minimize

import duality


def data(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def polytope():
    """sup {uᵀx : Du <= d} = min {dᵀα : Dᵀα = x, α >= 0}."""
    D, d, c = np.vstack([np.eye(3), -np.eye(3), data(4, 3)]), 1 + abs(data(10)), data(3, seed=1)
    x, u, alpha = cp.Variable(3, name="x"), cp.Variable(3, name="u"), cp.Variable(10, nonneg=True)
    worst = duality.supremum(u @ x, over=u, subject_to=[D @ u <= d])
    return maximize(c @ x, worst <= 1), maximize(c @ x, d @ alpha <= 1, D.T @ alpha == x)


def ellipsoid():
    """The worst return over an ellipsoid is μᵀx − ‖Pᵀx‖."""
    mu, P = 1 + data(4) / 5, data(4, 4, seed=1) / 5
    x, u = cp.Variable(4, nonneg=True, name="x"), cp.Variable(4, name="u")
    worst = duality.infimum((mu + P @ u) @ x, over=u, subject_to=[cp.norm(u) <= 1])
    return maximize(worst, cp.sum(x) == 1), maximize(mu @ x - cp.norm(P.T @ x), cp.sum(x) == 1)


def budget():
    """Bertsimas and Sim: at most two weights stray."""
    a, spread, c = 1 + abs(data(5)), abs(data(5, seed=1)), 1 + abs(data(5, seed=2))
    x, u = cp.Variable(5, bounds=[0, 1], name="x"), cp.Variable(5, name="u")
    rows = [cp.norm_inf(u) <= 1, cp.norm1(u) <= 2]
    worst = duality.supremum((a + cp.multiply(spread, u)) @ x, over=u, subject_to=rows)
    by_hand = a @ x + cp.sum_largest(cp.multiply(spread, x), 2)
    return maximize(c @ x, worst <= 4), maximize(c @ x, by_hand <= 4)


def relative_entropy_ball():
    """The loss is convex in x, not affine, and its weights p are nonnegative."""
    A, b, q = data(8, 2), data(8, seed=1), np.full(8, 1 / 8)
    x, p = cp.Variable(2, name="x"), cp.Variable(8, nonneg=True, name="p")
    loss = cp.abs(A @ x - b)
    rows = [cp.sum(p) == 1, cp.sum(cp.rel_entr(p, q)) <= 0.1]
    lam, eta, s, t = cp.Variable(nonneg=True), cp.Variable(), cp.Variable(8), cp.Variable(8)
    cone = cp.ExpCone(s - eta, lam * np.ones(8), t)
    by_hand = minimize(0.1 * lam + eta, s >= loss, cone, q @ t <= lam)
    return minimize(duality.supremum(p @ loss, over=p, subject_to=rows)), by_hand


def wasserstein_ball():
    """A newsvendor, against every distribution on a grid within 0.3 of the sample."""
    grid, sample = np.linspace(0, 6, 7), np.array([1.0, 2, 4])
    distance = abs(np.subtract.outer(sample, grid))
    x, plan = cp.Variable(name="x"), cp.Variable((3, 7), nonneg=True, name="Pi")
    loss = cp.maximum(x - grid, 3 * (grid - x))
    rows = [cp.sum(plan, axis=1) == 1 / 3, cp.sum(cp.multiply(distance, plan)) <= 0.3]
    worst = duality.supremum(cp.sum(plan, axis=0) @ loss, over=plan, subject_to=rows)
    lam = cp.Variable(nonneg=True)
    by_hand = 0.3 * lam + sum(cp.max(loss - lam * row) for row in distance) / 3
    return minimize(worst), minimize(by_hand)


def simplex_variable(n, name):
    p = cp.Variable(n, nonneg=True, name=name)
    return p, [cp.sum(p) == 1]


def matrix_game():
    A, (x, mine), (y, theirs) = data(4, 5), simplex_variable(4, "x"), simplex_variable(5, "y")
    return minimize(duality.supremum(x @ A @ y, y, theirs), *mine), minimize(cp.max(A.T @ x), *mine)


def tail_risk():
    """The conditional value at risk is the mean of the worst quarter."""
    R, (x, mine), (p, rows) = data(12, 3), simplex_variable(3, "x"), simplex_variable(12, "p")
    risk = duality.supremum(p @ (R @ x), p, [*rows, p <= 1 / 3])
    return minimize(risk, *mine), minimize(cp.sum_largest(R @ x, 3) / 3, *mine)


def spectral_ball():
    C, X, U = data(3, 4), cp.Variable((3, 4), name="X"), cp.Variable((3, 4), name="U")
    worst = duality.supremum(cp.trace(U.T @ X), U, cp.sigma_max(U) <= 1)
    return minimize(cp.sum_squares(X - C) + worst), minimize(cp.sum_squares(X - C) + cp.normNuc(X))


def nuclear_ball():
    C, X, U = data(3, 4), cp.Variable((3, 4), name="X"), cp.Variable((3, 4), name="U")
    worst = duality.supremum(cp.sum(cp.multiply(U, X)), U, cp.normNuc(U) <= 1)
    return maximize(cp.vdot(C, X), worst <= 1), maximize(cp.vdot(C, X), cp.sigma_max(X) <= 1)


def sum_of_sets():
    x, (u, v, w) = cp.Variable(4, name="x"), (cp.Variable(4, name=name) for name in "uvw")
    rows = [u == v + w, cp.norm(v) <= 0.3, cp.abs(w) <= 0.2]
    worst, fit = duality.supremum(u @ x, [u, v, w], rows), cp.sum_squares(x - data(4))
    return minimize(fit + worst), minimize(fit + 0.3 * cp.norm(x) + 0.2 * cp.norm1(x))


def row_by_row():
    A, c, x, U = (
        data(6, 3),
        data(3, seed=1),
        cp.Variable(3, name="x"),
        cp.Variable((6, 3), name="U"),
    )
    worst = duality.supremum((A + U) @ x, U, cp.norm(U, axis=1) <= 0.5)
    return maximize(c @ x, worst <= 1), maximize(c @ x, A @ x + 0.5 * cp.norm(x) <= 1)


def matrix_of_infima():
    C, X, u = data(2, 3), cp.Variable((2, 3), name="X"), cp.Variable(name="u")
    least = duality.infimum(C + u * X, u, [u >= -1, u <= 2])
    fit, by_hand = cp.sum_squares(X - 1), C + cp.minimum(-X, 2 * X)
    return minimize(fit, least >= C - abs(C)), minimize(fit, by_hand >= C - abs(C))


def penalized():
    """sup uᵀx − ‖u‖²/2 over a box is half of Huber's function."""
    x, u, b = cp.Variable(4, name="x"), cp.Variable(4, name="u"), 3 * data(4)
    worst = duality.supremum(u @ x - cp.sum_squares(u) / 2, u, cp.abs(u) <= 1)
    return minimize(worst + cp.sum_squares(x - b)), minimize(
        cp.sum(cp.huber(x)) / 2 + cp.sum_squares(x - b)
    )


def entropy_regularized():
    A, x, (p, rows) = data(6, 2), cp.Variable(2, name="x"), simplex_variable(6, "p")
    soft = duality.supremum(p @ cp.square(A @ x - 1) + cp.sum(cp.entr(p)), p, rows)
    return minimize(soft), minimize(cp.log_sum_exp(cp.square(A @ x - 1)))


def outer_weights():
    """sup Σ xᵢ log uᵢ over the simplex is Σ xᵢ log xᵢ, where Σ xᵢ = 1."""
    c, (x, mine), (u, rows) = data(4), simplex_variable(4, "x"), simplex_variable(4, "u")
    worst = duality.supremum(x @ cp.log(u), u, rows)
    return minimize(c @ x + worst, *mine), minimize(c @ x - cp.sum(cp.entr(x)), *mine)


def outer_weight_on_a_square():
    """sup aᵀu − t‖u‖² = ‖a‖²/(4t)"""
    a, t, u = data(3), cp.Variable(bounds=[0, 9], name="t"), cp.Variable(3, name="u")
    worst = duality.supremum(a @ u - t * cp.sum_squares(u), u)
    return minimize(worst + t), minimize(a @ a / 4 * cp.inv_pos(t) + t)


def curved_on_both_sides():
    """sup Σ √uᵢ fᵢ over the simplex is ‖f‖, for f ≥ 0."""
    A, x, (u, rows) = data(5, 2), cp.Variable(2, name="x"), simplex_variable(5, "u")
    loss = cp.abs(A @ x - 1)
    return minimize(duality.supremum(cp.sqrt(u) @ loss, u, rows)), minimize(cp.norm(A @ x - 1))


def weights_signed_by_a_constraint():
    A, x, p = data(6, 2), cp.Variable(2, name="x"), cp.Variable(6, name="p")
    loss = cp.square(A @ x - 1)
    return minimize(duality.supremum(p @ loss, p, [p >= 0, cp.sum(p) == 1])), minimize(cp.max(loss))


def density_matrices():
    x, rho = cp.Variable(2, name="x"), cp.Variable((2, 2), hermitian=True, name="rho")
    pauli = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
    H = x[0] * pauli[0] + x[1] * pauli[1] + pauli[2]
    energy = duality.supremum(
        cp.real(cp.trace(rho @ H)), rho, [rho >> 0, cp.real(cp.trace(rho)) == 1]
    )
    by_hand = cp.norm(cp.hstack([x, 1]))
    return minimize(energy - cp.sum(x) / 2), minimize(by_hand - cp.sum(x) / 2)


def complex_discs():
    """sup of Re(uᴴz) − |u| over |u| ≤ 2 is 2(|z| − 1)₊, entry by entry."""
    z, u = cp.Variable(3, complex=True, name="z"), cp.Variable(3, complex=True, name="u")
    worst = duality.supremum(cp.real(u.H @ z) - cp.norm1(u), u, cp.abs(u) <= 2)
    fit = cp.sum_squares(z - 3 * data(3) - 2j * data(3, seed=1))
    return minimize(fit + worst), minimize(fit + 2 * cp.sum(cp.pos(cp.abs(z) - 1)))


def entries_of_entropies():
    """Each entry has weights of 0 on the others' exponentials. sup of ux − exp u is x log x − x."""
    x, u = cp.Variable(2, name="x"), cp.Variable(2, name="u")
    worst = duality.supremum(cp.multiply(u, x) - cp.exp(u), u, cp.abs(u) <= 3)
    return minimize(cp.sum(worst) - x[0]), minimize(-cp.sum(cp.entr(x) + x) - x[0])


def nested():
    """The loss is itself a supremum."""
    A, x, (p, rows) = data(5, 2), cp.Variable(2, name="x"), simplex_variable(5, "p")
    u = cp.Variable(2, name="u")
    loss = duality.supremum(A @ x + u @ x - data(5, seed=3), u, cp.norm(u) <= 0.1)
    by_hand = cp.sum_largest(A @ x - data(5, seed=3), 2) / 2 + 0.1 * cp.norm(x)
    worst = duality.supremum(p @ loss, p, [*rows, p <= 0.5])
    return minimize(worst, cp.abs(x) <= 1), minimize(by_hand, cp.abs(x) <= 1)


def power_ball():
    x, u, b = cp.Variable(3, name="x"), cp.Variable(3, name="u"), 2 * data(3)
    worst = duality.supremum(u @ x, u, cp.pnorm(u, np.pi, approx=False) <= 0.1)
    by_hand = 0.1 * cp.pnorm(x, np.pi / (np.pi - 1), approx=False)
    return minimize(cp.sum_squares(x - b) + worst), minimize(cp.sum_squares(x - b) + by_hand)


def explicit_cones():
    x, u, b = cp.Variable(3, name="x"), cp.Variable(3, name="u"), np.array([1.0, 2, 3])
    rows = [cp.PowCone3D(u[0], u[1], u[2], 0.5), cp.SOC(cp.Constant(1.0), u)]
    inner = maximize(b @ u, *rows).solve(solver="CLARABEL")
    return minimize(duality.supremum(u @ x, u, rows), x == b), minimize(
        inner + cp.sum(x - b), x == b
    )


CASES = {
    case.__name__: case
    for case in [
        *(polytope, ellipsoid, budget, relative_entropy_ball, wasserstein_ball, matrix_game),
        *(tail_risk, spectral_ball, nuclear_ball, sum_of_sets, row_by_row, matrix_of_infima),
        *(penalized, entropy_regularized, outer_weights, outer_weight_on_a_square),
        *(curved_on_both_sides, weights_signed_by_a_constraint, density_matrices, nested),
        *(power_ball, explicit_cones, complex_discs, entries_of_entropies),
    ]
}
