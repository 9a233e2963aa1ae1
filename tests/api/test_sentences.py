"""Each sentence and figure of a report comes from what the judge found."""

import cvxpy as cp
import numpy as np
import pytest
from problems_with_duals import maximize, minimize

import duality

x, y, w = cp.Variable(name="x"), cp.Variable(name="y"), cp.Variable(name="w")
z = cp.Variable(3, boolean=True, name="z")
KNAPSACK = maximize(np.array([5, 4, 3]) @ z, np.array([4, 3, 2]) @ z <= 6.5)


@pytest.mark.parametrize(
    ("problem", "point", "verdict", "is_optimal"),
    [
        (minimize(x, x >= 1), {x: 1}, "verified", True),
        (minimize(x, x >= 1), {x: 5}, "refuted", False),
        (KNAPSACK, {z: [1, 0, 1]}, "gap", True),
        (KNAPSACK, {z: [0, 1, 1]}, "refuted", False),
        (minimize(x * cp.exp(-x), x >= 0), {x: 0}, "gap", True),
        (duality.NonlinearProblem(lambda v: v @ v, start=[1.0]), [0.0], "stationary", False),
    ],
)
def test_a_report_is_true_for_a_global_optimum(problem, point, verdict, is_optimal):
    report = duality.check(problem, point)
    assert (report.verdict, report.optimal, bool(report)) == (verdict, is_optimal, is_optimal)


def test_a_gap_with_no_point_is_not_optimal():
    """There are too many variables for a proof, so only HiGHS says that no point exists."""
    k = cp.Variable(400, integer=True)
    report = duality.verify(minimize(cp.sum(k), 2 * k[0] == 1, k[1:] == 0))
    assert report.verdict == "gap" and not report
    assert not duality.verify(minimize(x, x <= 0))


def test_check_exits_0_for_a_right_integer_solution(run):
    model = "Maximize\n5 a + 4 b + 3 c\nSubject To\nr: 4 a + 3 b + 2 c <= 6.5\nBinary\na b c\nEnd\n"
    for point, status in ("a 1\nb 0\nc 1\n", 0), ("a 0\nb 1\nc 1\n", 1):
        assert run("check", "m.lp", "--point", "p.sol", m_lp=model, p_sol=point)[0] == status
    assert run("verify", "m.lp")[0] == 1


def test_the_kkt_conditions_are_not_claimed_without_a_multiplier():
    """At the only feasible x, 1 + 2λ · 0 = 0 has no solution."""
    report = duality.verify(minimize(x + y, x**2 <= 0, y >= 100))
    assert report.verdict == "verified" and "KKT conditions hold" not in report.summary
    assert "KKT conditions hold" in duality.verify(minimize(x, x**2 <= 1)).summary


def test_an_infeasible_multiplier_has_no_dual_value():
    """L = x + 5(1 − x) is unbounded below."""
    report = duality.check(minimize(x, x >= 1), {x: 1}, [5])
    assert np.isnan(report.dual_value) and not report.checks["strong_duality"].passed
    assert str(report).count("not measured") == 2


def test_weak_duality_holds_at_minus_infinity():
    report = duality.verify(minimize(-(x**2), x >= -1, x <= 2))
    assert report.dual_value == -np.inf and report.checks["weak_duality"].passed


def test_a_cube_tells_of_its_domain():
    assert "for z ≥ 0 only" in " ".join(duality.verify(minimize(x**3, x >= -2)).notes)
    assert not duality.verify(minimize(x**4, x >= 1)).notes


def test_a_printed_lagrangian_keeps_its_integers():
    assert "z integer" in str(duality.Lagrangian(KNAPSACK))


def test_assert_optimal_warns_of_a_wrong_price():
    problem = minimize(x, row := x >= 1)
    problem.solve(solver="CLARABEL")
    row.save_dual_value(np.array(5.0))
    with pytest.warns(UserWarning, match="dual values are wrong"):
        duality.assert_optimal(problem)


@pytest.mark.parametrize(
    ("objective", "matrix"),
    [
        (x, [[w, 1e-5 * x, 0, 0], [1e-5 * x, y, 0, 0], [0, 0, x + 1, 0], [0, 0, 0, -w]]),
        (1e5 * x, [[0, x, 0], [x, y, 0], [0, 0, x + 1e-5]]),
    ],
)
def test_small_residuals_do_not_hide_a_gap(objective, matrix):
    """A zero on the diagonal forces x = 0, so p* = 0; and d* = −1."""
    report = duality.verify(minimize(objective, cp.bmat(matrix) >> 0))
    assert (report.verdict, report.primal_value) == ("gap", 0), report.summary
    assert not report.dual_value > -0.99


def test_a_chain_of_squares_is_not_infeasible():
    """(100, 1e4, 1e8, 1e16) is feasible, and best."""
    v = cp.Variable(4)
    report = duality.verify(minimize(v[-1], v[0] >= 100, v[1:] >= cp.square(v[:-1])))
    assert report.verdict == "inconclusive" or report.primal_value == pytest.approx(1e16)


def test_a_set_that_is_empty_with_no_ray_is_not_taken_for_its_closure():
    """No u has exp(u) <= 0, so the supremum is −inf, and the optimum is 0 and not 1."""
    u = cp.Variable(2)
    worst = duality.supremum(u[0] * x, u, [cp.abs(u[0]) <= 1, cp.exp(u[1]) <= 0])
    report = duality.verify(minimize((x - 2) ** 2, worst <= 1))
    assert report.verdict == "inconclusive" and "empty" in report.summary


def test_a_relaxations_point_gives_no_bound_on_an_integer_optimum():
    """A site must open, for 43 + 7·7 = 92 or more. The relaxation pays next to nothing for it."""
    x, z = cp.Variable(4, nonneg=True), cp.Variable(4, boolean=True)
    cost = np.array([43, 20, 16, 35]) @ z + np.array([7, 12, 14, 18]) @ x
    report = duality.verify(cp.Problem(cp.Minimize(cost), [cp.sum(x) >= 7, x <= 1e12 * z]))
    assert report.primal_value == pytest.approx(92) and "at most 49" not in str(report)
