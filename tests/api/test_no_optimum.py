"""`check` says when no point could have passed."""

import cvxpy as cp
import pytest
from problems_with_duals import maximize, minimize
from research_models import V

import duality

x, y, p, q = V("x"), V("y"), V("p", pos=True), V("q", pos=True)


def labelled(low, high, spare):
    return low.set_label("low"), high.set_label("high"), spare.set_label("spare")


INFEASIBLE = {
    "linear": minimize(x + y, *labelled(x + y >= 10, x + y <= 6, x - y <= 50)),
    "conic": minimize(x, *labelled(x + y >= 10, cp.norm(cp.hstack([x, y])) <= 1, x - y <= 50)),
    "geometric": minimize(p * q, *labelled(p * q >= 10, p + q <= 1, p / q <= 50)),
    "quadratic": minimize(x * y, *labelled(x * y >= 10, x**2 + y**2 <= 1, x - y <= 50)),
}


@pytest.mark.parametrize("name", INFEASIBLE)
@pytest.mark.parametrize("multipliers", [None, [1, 1, 0]])
def test_an_infeasible_problem_is_named_with_its_conflict(name, multipliers):
    problem = INFEASIBLE[name]
    report = duality.check(problem, dict.fromkeys(problem.variables(), 6.0), multipliers)
    assert report.verdict == "refuted" and report.summary.startswith("the problem is infeasible")
    assert "violates high" in report.summary and "in conflict are low, high" in report.summary
    assert {"low", "high"} <= set(report.to_frame().query("active").constraint)


def test_a_point_outside_a_geometric_programs_domain():
    report = duality.check(INFEASIBLE["geometric"], {p: -1, q: 1})
    assert "problem is infeasible" in report.summary and "p is not positive" in report.summary


def test_a_weakly_infeasible_problem():
    """X₀₀ = 0 forces X₀₁ = 0."""
    X = V("X", (2, 2), symmetric=True)
    report = duality.check(minimize(0, X >> 0, X[0, 0] == 0, X[0, 1] == 1), {X: [[1, 0], [0, 1]]})
    assert report.verdict == "refuted" and "the problem is infeasible" in report.summary


@pytest.mark.parametrize("problem", [maximize(x + y, x >= 2), maximize(p * q, p >= 2)])
@pytest.mark.parametrize("at", [1.0, 3.0])
def test_an_unbounded_problem(problem, at):
    report = duality.check(problem, dict.fromkeys(problem.variables(), at))
    assert report.verdict == "refuted" and report.summary.startswith("the problem is unbounded")
    assert ("the point is infeasible" in report.summary) == (at < 2)


def test_a_quadratic_problem_that_runs_off():
    report = duality.check(maximize(x * y, x >= 2), {x: 1, y: 1})
    assert report.verdict == "refuted" and "looks unbounded" in report.summary


@pytest.mark.parametrize(
    "problem", [minimize(x + y, x >= 7, y >= 0), minimize(x * y, x**2 + y**2 <= 1)]
)
def test_a_feasible_problem_is_not_blamed(problem):
    assert duality.check(problem, {x: 6, y: 6}).summary.startswith("the point is infeasible")


@pytest.mark.parametrize("width", [-1, 0.5], ids=["no point at all", "no whole point"])
def test_an_integer_problem_with_no_point(width):
    n = cp.Variable(integer=True)
    rows = [(n >= 0.25).set_label("low"), (n <= 0.25 + width).set_label("high"), n <= 9]
    report = duality.check(cp.Problem(cp.Minimize(n), rows), {n: 1})
    assert report.verdict == "refuted" and report.summary.startswith("the problem is infeasible")
    assert "conflict are low, high." in report.summary
