"""Small problems on which small residuals mislead. With a `point`, a case is for `check`."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest
from problems_with_duals import maximize, minimize
from scipy.special import lambertw

import duality


@dataclass
class Case:
    problem: object
    verdicts: str  # the acceptable ones, best first
    value: float | None = None  # of the primal, unless the verdict is refuted or inconclusive
    point: object = None


def _sites(big_m):
    q, u = cp.Variable(2, nonneg=True), cp.Variable(2, boolean=True)
    cost = np.array([1, 5]) @ q + np.array([100, 20]) @ u
    return minimize(cost, cp.sum(q) >= 10, q <= big_m * u), q, u


def flow_through_a_closed_site():
    """SciPy's MILP solver really returns this point. It breaks a row by 10."""
    problem, q, u = _sites(1e8)
    return Case(problem, "refuted", point={q: [10, 0], u: [0, 0]})


def big_m_optimum():
    """min(10 + 100, 50 + 20)."""
    return Case(_sites(1e10)[0], "gap", 70)


def big_m_without_integers():
    x, y, z = cp.Variable(), cp.Variable(), cp.Variable()
    return Case(minimize(x, x >= 1, y <= 1e6 * z, z == 0), "refuted", point={x: 1, y: 0.5, z: 0})


def big_m_misleads_the_search():
    """By enumeration. HiGHS finds it at its defaults, and 60 at mip_feasibility_tolerance=1e-9."""
    rng = np.random.default_rng(12)
    f, c, d = rng.integers(10, 50, 3), rng.integers(1, 20, (3, 4)), rng.integers(1, 10, 4) / 10
    x, z = cp.Variable((3, 4), nonneg=True), cp.Variable(3, boolean=True)
    cost = f @ z + cp.sum(cp.multiply(c, x))
    return Case(minimize(cost, cp.sum(x, axis=0) == d, cp.sum(x, axis=1) <= 1e8 * z), "gap", 32.5)


def svd_does_not_converge():
    """LAPACK's gesdd fails on a finite 6 x 4 matrix."""
    x, z = cp.Variable(2, nonneg=True), cp.Variable(2, boolean=True)
    cost = np.array([10, 20]) @ z + np.array([1, 2]) @ x
    return Case(minimize(cost, x <= 1e7 * z, cp.sum(x) >= 0.01), "gap", 10.01)


def line_through_unix_times():
    """By exact enumeration, and `prove` agrees."""
    t = 1.7e9 + 0.01 * np.arange(20)
    b = np.arange(20) + np.random.default_rng(11).normal(size=20)
    slope, level = cp.Variable(), cp.Variable()
    return Case(minimize(cp.norm1(slope * t + level - b)), "verified", 12.237341248486377)


def column_in_two_units():
    """Inches and rounded centimetres. By the normal equations in rationals."""
    rng = np.random.default_rng(9)
    A, b, x = rng.normal(size=(20, 4)), rng.normal(size=20), cp.Variable(4)
    A[:, 3] = np.round(2.54 * A[:, 0], 8)
    return Case(minimize(cp.norm(A @ x - b)), "verified inconclusive", 4.477014727)


def better_only_by_rounding():
    """The residual is exactly orthogonal to t and 1. Rounding can show 19.99997."""
    t, b = 2.0**31 + np.arange(20) / 16, np.arange(20) + np.tile([1, -1, -1, 1], 5)
    slope, level = cp.Variable(), cp.Variable()
    problem = minimize(cp.sum_squares(slope * t + level - b))
    return Case(problem, "verified inconclusive", 20, {slope: 16, level: -(2.0**35)})


def determinant_is_always_negative():
    x = cp.Variable()
    return Case(minimize(0, cp.bmat([[x, 1], [1, 0]]) >> 0), "infeasible inconclusive")


def slight_slope():
    x, y = cp.Variable(), cp.Variable()
    return Case(minimize(x - (1 + 1e-10) * y, x >= y, y >= 0), "unbounded")


def nearly_parallel_rows():
    x, y = cp.Variable(), cp.Variable()
    return Case(minimize(x, y >= x + 1, y <= (1 + 2.0**-38) * x), "verified", 2.0**38)


def slightly_indefinite():
    """The least eigenvalue is -6e-11 of the largest, far above rounding."""
    e, x = 2.0**-34, cp.Variable(2)
    P = np.array([[1 - e, -1 - e], [-1 - e, 1 - e]])
    problem = minimize(cp.quad_form(x, P), x <= 2.0**17, x >= -(2.0**17))
    return Case(problem, "verified stationary inconclusive", -4)


def marginals_that_differ_by_rounding():
    """In exact arithmetic the data is infeasible in its last bit."""
    plan, cost = cp.Variable((2, 1), nonneg=True), np.array([[1.0], [2.0]])
    rows = cp.sum(plan, axis=1) == np.array([0.1, 0.2]), cp.sum(plan, axis=0) == 0.3
    return Case(minimize(cp.sum(cp.multiply(cost, plan)), *rows), "verified", 0.5)


def unstable_control():
    """u = -1 throughout. The polish takes steps of 1e-16, and must end."""
    x, u = cp.Variable(81), cp.Variable(80)
    rows = x[0] == 5, x[1:] == 1.25 * x[:-1] + u, cp.abs(u) <= 1
    problem = minimize(cp.sum_squares(x[1:]) + cp.sum_squares(u), *rows)
    return Case(problem, "verified inconclusive", 8.898149354e15)


def across_a_pole():
    """Beyond the pole, x = (-4e-15, 0.5) looks like a minimum of 0.5."""
    x = cp.Variable(2, pos=True)
    rows = (1 + x[1]) / x[0] <= 2, (1 + x[0]) / x[1] <= 2
    return Case(minimize(cp.sum(x), *rows), "verified stationary", 2)


def tiny_variable():
    """The only stationary point is (2e-9, 1)."""
    problem = duality.NonlinearProblem(
        lambda x: (x[0] - 2e-9) ** 2 + (1e-9 * (x[1] - 1)) ** 2, start=[5e-9, 4]
    )
    return Case(problem, "refuted inconclusive", point=[5e-9, 4])


def large_variable():
    """The only KKT point is (1, 1e9)."""
    rows = [lambda x: x[0] - 1, lambda x: x[1] - 1e9]
    problem = duality.NonlinearProblem(
        lambda x: -x[0] - x[1] / 1e9, inequalities=rows, start=[0, 0]
    )
    return Case(problem, "stationary inconclusive", -2)


def far_optimum():
    """The optimum is at x = 2.5e11."""
    x = cp.Variable()
    return Case(maximize(cp.sqrt(x) - 1e-6 * x), "verified", 250_000)


def cone_under_a_rewrite():
    """`tighten` must not put a nonlinear expression into an ExpCone."""
    x = cp.Variable(2)
    row = cp.sum(cp.square(cp.pos(-cp.entr(x + 3)))) <= 3
    z = np.exp(lambertw(np.sqrt(1.5)).real)  # z log z = sqrt(1.5)
    return Case(minimize(cp.sum_squares(x - 3), row), "verified", 2 * (6 - z) ** 2)


def batch_of_matrices():
    X = cp.Variable((2, 2, 2), PSD=True)
    return Case(minimize(cp.sum(cp.trace(X)), X[:, 0, 1] == 1), "verified", 4)


CASES = [
    flow_through_a_closed_site, big_m_optimum, big_m_without_integers, big_m_misleads_the_search,
    svd_does_not_converge, line_through_unix_times, column_in_two_units,
    better_only_by_rounding, determinant_is_always_negative, slight_slope, nearly_parallel_rows,
    slightly_indefinite, marginals_that_differ_by_rounding, unstable_control, across_a_pole,
    tiny_variable, large_variable, far_optimum, cone_under_a_rewrite, batch_of_matrices,
]  # fmt: skip


@pytest.mark.parametrize("make", CASES, ids=lambda make: make.__name__)
def test_the_verdict_is_right(make):
    case = make()
    if case.point is None:
        report = duality.verify(case.problem)
    else:
        report = duality.check(case.problem, case.point)
    assert report.verdict in case.verdicts.split(), report
    assert (report.evidence is None) == (report.verdict == "inconclusive")
    if report.verdict not in ("refuted", "inconclusive") and case.value is not None:
        assert report.primal_value == pytest.approx(case.value, rel=2e-6)
