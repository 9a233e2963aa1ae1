"""Small problems on which solvers, or CVXPY, go wrong. Each answer is worked out by hand."""

import cvxpy as cp
import numpy as np
import pytest
from problems_with_duals import maximize, minimize

import duality

x, y, v = cp.Variable(name="x"), cp.Variable(name="y"), cp.Variable(2, name="v")


def gram(size, gamma=1.0):
    grid = np.linspace(0, 1, size)
    return np.exp(-gamma * np.subtract.outer(grid, grid) ** 2)


def near_singular_quadratic():
    K, z = gram(38), cp.Variable(38)
    return maximize(K[-1] @ z, cp.quad_form(z, K) <= 1, cp.abs(z) <= 10), 1, []


def valid_gram_matrix():
    K, z = gram(50, gamma=50), cp.Variable(50)
    return minimize(cp.quad_form(z, K), K[0] @ z >= 1), 1, [2]


def hermitian_multiplier():
    M = 2 * np.eye(3) + np.diag([1j, 1j], 1) + np.diag([-1j, -1j], -1)
    u = np.array([0.5, 1j / np.sqrt(2), -0.5])
    return maximize(x, M - x * np.eye(3) >> 0), 2 - np.sqrt(2), [np.outer(u, u.conj())]


def constraints_in_attributes():
    s, u = cp.Variable(nonneg=True), cp.Variable(bounds=[1, 4])
    X = cp.Variable((2, 2), PSD=True)
    return minimize(3 * s - 2 * u + X[0, 0] + 2 * X[1, 1]), -8, [3, 0, 2, np.diag([1, 2])]


def psd_without_symmetry():
    X = cp.Variable((2, 2))
    return maximize(X[0, 1], X >> 0, cp.diag(X) == 1, X[1, 0] >= -3), 5, []


def listed_twice():
    bound = x >= 2
    return minimize(3 * x, bound, bound), 6, []


def ellipse(diagonal):
    return maximize(v[1], cp.quad_form(v, np.diag(diagonal)) <= 1, v[1] <= 1000)


#: name: (problem, optimum, multipliers by position)
OPTIMA = {
    "near_singular_quadratic": near_singular_quadratic(),
    "small_pivot": (ellipse([1e6, 1e-4]), 100, []),
    "valid_gram_matrix": valid_gram_matrix(),
    "tiny_cost_long_range": (minimize(-1e-7 * x, x >= 0, x <= 1e7), -1, []),
    "tiny_cost_beside_a_large_one": (minimize(y - 1e-9 * x, x >= 0, x <= 1e9, y >= 2), 1, []),
    "costs_that_nearly_cancel": (minimize(x - (1 + 1e-7) * y, y <= x, x <= 1e7, y >= 0), -1, []),
    "large_optimum": (minimize(cp.square(x), x >= 1000), 1e6, [2000]),
    "tiny_optimum": (minimize(x, x >= 1e-9), 1e-9, [1]),
    "infinite_bound": (
        minimize(cp.sum(v), v >= 1, v <= np.array([np.inf, 5])),
        2,
        [[1, 1], [0, 0]],
    ),
    "only_infinite_bounds": (minimize(cp.sum(v), v >= 1, v <= np.inf), 2, [[1, 1], [0, 0]]),
    "hermitian_multiplier": hermitian_multiplier(),
    "constraints_in_attributes": constraints_in_attributes(),
    "constraint_in_a_domain": (minimize(cp.power(x, 3) + x, x >= -5), 0, [0]),
    "domain_that_cvxpy_drops": (minimize(cp.power(x, 4 / 3) + x), 0, []),
    "domain_under_a_zero_weight": (minimize(0 * cp.log(x) + x + 1, x >= -1), 1, [0]),
    "optimum_at_a_kink": (minimize(cp.abs(x), x >= -1), 0, [0]),
    "listed_twice": listed_twice(),
    "constant_on_the_left": (minimize(3 * x, cp.Constant(2) == x), 6, [3]),
    "constant_on_the_right": (minimize(3 * x, x == 2), 6, [-3]),
    "maximize_with_a_constant": (maximize(7 + 6 * x - cp.square(x), x <= 1), 12, [4]),
    "psd_without_symmetry": psd_without_symmetry(),
    "no_variables": (minimize(1, cp.Constant(1) <= 2), 1, [0]),
    "no_objective": (minimize(0, v >= 1, cp.sum(v) == 5), 0, []),
    "rounding_in_the_data": (minimize(x, x >= 0.1 + 0.2, x <= 0.3), 0.3, []),
    "zero_weight": (minimize((x - 1) ** 2 + cp.Parameter(value=0.0) * x**2 + 1), 1, []),
    "second_order_cone": (minimize(x, cp.SOC(x, v), v == [3, 4]), 5, [[[1], [-0.6, -0.8]]]),
    "exponential_cone": (minimize(y, cp.ExpCone(x, 1, y), x == 0), 1, [[-1, -1, 1], -1]),
    "power_cone": (maximize(x, cp.PowCone3D(v[0], v[1], x, 0.5), cp.sum(v) <= 2), 1, []),
    "power_cone_nd": (maximize(x, cp.PowConeND(v, x, np.full(2, 0.5)), cp.sum(v) <= 2), 1, []),
    "indicator": (minimize(x + cp.transforms.indicator([x >= 2])), 2, []),
}


@pytest.mark.parametrize("name", OPTIMA)
def test_optimum_and_multipliers(name):
    problem, value, multipliers = OPTIMA[name]
    report = duality.verify(problem)
    assert report.verdict == "verified", report
    for found in (report.primal_value, report.dual_value):
        assert found == pytest.approx(value, rel=1e-6, abs=0 if value else 1e-8)
    for position, expected in enumerate(multipliers):
        found = report.multiplier(position)
        pairs = (
            zip(found, expected, strict=True) if isinstance(found, list) else [(found, expected)]
        )
        for part, wanted in pairs:
            assert part == pytest.approx(np.array(wanted), rel=1e-5, abs=1e-4)


@pytest.mark.parametrize("solver", ["OSQP", "ecos", "Clarabel", "SCS", "HiGHS"])
@pytest.mark.parametrize("name", ["tiny_cost_long_range", "large_optimum", "infinite_bound"])
def test_a_named_solver_does_both_sides(name, solver):
    problem, value, _ = OPTIMA[name]
    report = duality.verify(problem, solver=solver)
    assert (report.verdict, report.primal_value) == ("verified", pytest.approx(value))
    assert {run.solver for run in report.runs} == {solver.upper()}
    assert {run.side for run in report.runs} >= {"primal", "dual"}


def test_a_constraint_listed_twice_shares_its_multiplier():
    problem = OPTIMA["listed_twice"][0]
    report = duality.verify(problem)
    assert report.multiplier(problem.constraints[0]) == pytest.approx(3)
    assert report.multiplier(0) + report.multiplier(1) == pytest.approx(3)


S = cp.Variable((2, 2), symmetric=True)
NO_OPTIMUM = {
    "barely_infeasible": (minimize(x, x >= 1e-6, x <= 0), "infeasible"),
    "barely_beside_a_large_variable": (minimize(y, x >= 1e-10, x <= 0, y >= 1e4), "infeasible"),
    "barely_at_a_large_size": (minimize(x, x >= 1e6 + 1e-3, x <= 1e6), "infeasible"),
    "both_sides_infeasible": (minimize(-y, x >= 2, x <= 1), "infeasible"),
    "constant_constraint": (minimize(1, cp.Constant(2) <= 1), "infeasible"),
    "outside_the_objectives_domain": (minimize(-cp.log(x), x <= -1), "infeasible"),
    "discs_apart": (
        minimize(0, cp.norm(v - [1.001, 0]) <= 1, cp.norm(v - [-1, 0]) <= 1),
        "infeasible",
    ),
    "negative_trace": (minimize(0, S >> 0, cp.trace(S) == -1e-3), "infeasible"),
    "weakly_infeasible": (minimize(0, S >> 0, S[0, 0] == 0, S[0, 1] == 1), "infeasible"),
    "unconstrained": (minimize(x), "unbounded"),
    "slight_slope": (minimize(y - 1e-9 * x, x >= 0, y >= 1), "unbounded"),
    "above_a_parabola": (maximize(y, cp.square(x) <= y), "unbounded"),
    "psd_direction": (maximize(cp.trace(S), S >> 0), "unbounded"),
    "unbounded_without_a_ray": (maximize(cp.log(x), x >= 1), "inconclusive"),
}


@pytest.mark.parametrize("name", NO_OPTIMUM)
def test_problems_without_an_optimum(name):
    problem, verdict = NO_OPTIMUM[name]
    assert duality.verify(problem).verdict == verdict


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("barely_infeasible", (np.inf, np.inf)),
        ("both_sides_infeasible", (np.inf, -np.inf)),
        ("unconstrained", (-np.inf, -np.inf)),
        ("above_a_parabola", (np.inf, np.inf)),
    ],
)
def test_infinite_values(name, values):
    report = duality.verify(NO_OPTIMUM[name][0])
    assert (report.primal_value, report.dual_value) == values


@pytest.mark.parametrize("solver", [None, "OSQP", "ECOS"])
@pytest.mark.parametrize("seed", range(3))
def test_the_conflict_of_an_lp_is_irreducible(seed, solver):
    rng, z = np.random.default_rng(seed), cp.Variable(4)
    A, b = rng.normal(size=(40, 4)), rng.normal(size=40)
    report = duality.verify(minimize(cp.sum(z), (A @ z <= b).set_label("rows")), solver=solver)
    weights = report.multiplier("rows")
    rows = np.flatnonzero(weights)

    def status(kept):
        problem = minimize(0, A[kept] @ z <= b[kept])
        problem.solve(solver="HIGHS")
        return problem.status

    assert status(rows) == "infeasible"
    assert {status(np.delete(rows, i)) for i in range(len(rows))} == {"optimal"}
    assert np.abs(A.T @ weights).max() < 1e-12 < -b @ weights
    assert f"rows[{rows[0]}]" in str(report)


def gap_matrix(corner=0.0, shift=3.0, seed=None):
    M = cp.bmat([[x + shift, 0, 0], [0, y, x], [0, x, corner]])
    Q = np.eye(3) if seed is None else np.random.default_rng(seed).integers(-3, 4, (3, 3))
    return minimize(x, Q @ M @ Q.T >> 0)


GAPS = {
    "semidefinite": (gap_matrix(), 0, -3),
    "in_another_basis": (gap_matrix(shift=0.5, seed=1), 0, -0.5),
    "exponential": (minimize(cp.exp(-x), cp.quad_over_lin(x, y) <= 0), 1, 0),
    "second_order": (minimize(v[1], cp.norm(v) <= v[0], v[1] >= -1), 0, -1),
    "infinite": (maximize(v[1], cp.norm(v) <= v[0]), 0, np.inf),
}


@pytest.mark.parametrize("name", GAPS)
def test_true_gaps(name):
    problem, primal, dual = GAPS[name]
    report = duality.verify(problem)
    assert report.verdict == "gap", report
    assert (report.primal_value, report.dual_value) == pytest.approx((primal, dual), abs=1e-5)
    assert report.slater.holds is False
    assert not report.checks["strong_duality"].passed


def test_an_objective_of_zero_has_no_gap():
    Q = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    matrix = Q @ cp.bmat([[1, 1, 0], [1, 1 - x, 0], [0, 0, 0]]) @ Q.T
    assert duality.verify(minimize(0 * x, matrix >> 0)).verdict == "verified"


@pytest.mark.parametrize("corner", [1e-6, 1e-12])
def test_a_thin_interior_is_not_a_gap(corner):
    report = duality.verify(gap_matrix(corner))
    assert report.verdict == "inconclusive" or (
        report.verdict == "verified" and report.primal_value == pytest.approx(-3)
    )


@pytest.mark.parametrize(
    "problem",
    [minimize(x, cp.square(x) <= 0), maximize(cp.sqrt(x), x <= 0)],
    ids=["square", "root"],
)
def test_no_multiplier_exists(problem):
    report = duality.verify(problem)
    assert (report.verdict, report.slater.holds) == ("inconclusive", False)
    assert "Slater's condition fails" in report.summary
    assert "p* = 0, but no multipliers were found" in report.summary


def test_an_infimum_that_is_not_attained_is_noted():
    assert "not attained" in " ".join(duality.verify(minimize(cp.exp(-x))).notes)
    assert not duality.verify(minimize(cp.exp(-x), x <= 10)).notes


def test_the_slater_point_is_strictly_feasible():
    report = duality.verify(minimize(v[0], cp.norm(v) <= 1, v[1] == 0.6))
    point = report.slater.point[v]
    assert report.slater.holds
    assert point[1] == pytest.approx(0.6)
    assert (
        1 - np.linalg.norm(point)
        == pytest.approx(report.slater.margin)
        == pytest.approx(0.4, abs=1e-6)
    )


def test_affine_constraints_need_no_strictness():
    assert duality.verify(minimize(x, x >= 1, x <= 1, cp.abs(y) <= 0)).slater.holds


@pytest.mark.parametrize("steep", [1e9, 1e12, 1e15])
def test_a_ray_may_not_lean_on_a_tiny_entry_of_the_wrong_sign(steep):
    """g <= −steep·a <= 0, so the optimum is 0. With a = −1/steep, g could rise for ever."""
    a, g = cp.Variable(), cp.Variable()
    problem = cp.Problem(cp.Maximize(g), [cp.bmat([[a + 1, 0], [0, -steep * a - g]]) >> 0, a >= 0])
    assert duality.verify(problem).verdict in ("verified", "inconclusive")
