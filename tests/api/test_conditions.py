"""The KKT conditions as a model, and bilevel problems with them."""

import cvxpy as cp
import numpy as np
import pytest
from problems_with_duals import maximize, minimize, optimum
from research_models import V
from robust_models import data

import duality

pytestmark = pytest.mark.filterwarnings("ignore")


def close(value):
    return pytest.approx(value, rel=1e-6, abs=1e-6)


def bard(bound):
    """J. F. Bard's linear example. The leader's optimum is −12, at (4, 4)."""
    x, y = V("x", nonneg=True), V("y")
    follower = minimize(y, x + y >= 3, y <= 2 * x, 2 * x + y <= 12, 3 * x - 2 * y <= 4, y >= 0)
    return minimize(x - 4 * y, *duality.kkt(follower, outer=[x]).with_binaries(bound=bound))


def test_bards_example():
    report = duality.verify(problem := bard(100))
    assert (report.primal_value, problem.solve(solver="HIGHS")) == (close(-12), close(-12))
    assert (report.point["x"], report.point["y"]) == (close(4), close(4))
    assert report.checks["follower_optimality"].passed and report.checks["big_m"].passed


def test_a_follower_that_is_not_optimal_withdraws_the_verdict():
    whole = bard(100)
    report = duality.verify(cp.Problem(whole.objective, whole.constraints[1:]))
    assert report.verdict == "inconclusive" and not report.checks["follower_optimality"].passed
    assert report.summary.startswith("for the follower, the point is not optimal")


def test_two_followers_of_which_one_has_an_idle_variable():
    x, y, z = V("x", bounds=[0, 3]), V("y"), V("z")
    first, second = maximize(y + 0 * V("idle"), y <= x, y <= 1), maximize(z, z <= x, z <= 2)
    rows = [c for each in (first, second) for c in duality.kkt(each, outer=x).with_binaries(10)]
    report = duality.verify(maximize(y + z - 1.5 * x, *rows))
    assert report.primal_value == close(0.5) and report.checks["follower_optimality"].passed


def followers():
    A, b, c, y = data(5, 3), 1 + abs(data(5, seed=1)), data(3, seed=2), V("y", 3)
    z, P = V("z", 3, bounds=[-1, 0.2]), np.eye(3) + 0.5
    worst = duality.supremum(z @ y, z, A @ z <= b)
    return {
        "lp": lambda x: maximize((c + x) @ y, A @ y <= b, cp.abs(y) <= 2),
        "qp": lambda x: minimize(cp.quad_form(y, P) - 9 * x @ y, A @ y <= b, cp.sum(y) == x[0]),
        "lasso": lambda x: minimize(cp.sum_squares(y - 3 * x) + cp.norm1(y)),
        "robust": lambda x: minimize(cp.sum_squares(y - 3 * x) + worst),
        "bounds": lambda x: minimize(cp.sum(cp.square(z - 5 * x))),
        "hinge": lambda x: minimize(cp.sum_squares(cp.pos(A @ y + b)) + cp.sum_squares(y - x)),
        "loop": lambda x: minimize(cp.sum_squares(y - 9), *(a @ y <= 1 + x[0] for a in data(8, 3))),
        "minimax": lambda x: minimize(cp.max(A @ y + b) + cp.norm_inf(y - x) * 9),
    }


@pytest.mark.parametrize("name", followers())
def test_any_point_that_meets_the_conditions_is_the_followers_optimum(name):
    build, x, at = followers()[name], V("x", 3), np.array([0.3, -0.6, 0.9])
    follower = build(x)
    conditions = duality.kkt(follower, outer=[x])
    minimize(0, x == at, *conditions.with_binaries(200)).solve(solver="HIGHS")
    found = follower.objective.value
    for multiplier, slack in conditions.complementarity:
        assert np.vdot(multiplier.value, slack.value) == pytest.approx(0, abs=1e-5)
    ours = [conditions.multiplier(each).value for each in follower.constraints]
    direct = build(at)
    assert found == pytest.approx(optimum(direct), abs=1e-5)
    for mine, theirs in zip(ours, direct.constraints, strict=True):
        assert mine == pytest.approx(theirs.dual_value, abs=1e-4)


def test_with_cones_the_pairs_sum_to_the_duality_gap():
    """Here the gap is linear, c·y + α, so it can be minimized."""
    y, c = V("y", 2), np.array([3.0, 4])
    conditions = duality.kkt(minimize(c @ y, ball := cp.norm(y) <= 1))
    optimum(minimize(c @ y + conditions.multiplier(ball), *conditions.constraints))
    assert y.value == pytest.approx(-c / 5, abs=1e-4)
    products = [np.vdot(m.value, s.value) for m, s in conditions.complementarity]
    assert products == close([0, 0])
    with pytest.raises(duality.DualityError, match="is a cone"):
        conditions.with_binaries(10)


x, y = V("x"), V("y")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (
            lambda: duality.kkt(minimize(y, x * y >= 1), outer=x).with_binaries(9),
            "linear conditions",
        ),
        (lambda: duality.kkt(minimize(y, y >= 1)).with_binaries(0), "a positive number"),
        (lambda: duality.kkt(minimize(y, y >= 1)).with_binaries(np.inf), "a positive number"),
        (lambda: duality.kkt(minimize(-cp.square(y) + x), outer=x), "must be convex"),
        (lambda: duality.kkt(minimize(V("k", integer=True))), "integer"),
        (lambda: duality.kkt(minimize(y), outer=["x"]), "whole variables, not str"),
    ],
)
def test_what_is_refused(build, message):
    with pytest.raises(duality.DualityError, match=message):
        build()
