"""A verdict on a bilevel problem never depends on its big M."""

import itertools

import cvxpy as cp
import numpy as np
import pytest
from problems_with_duals import maximize, minimize
from research_models import V
from scipy.optimize import linprog

import duality
from duality.analysis.bilevel import bound_check, node_lp
from duality.analysis.bilevel.big_m import Bilevel
from duality.runtime.deadline import Deadline


def bard(bound):
    """J. F. Bard's linear example. The leader's optimum is −12, at (4, 4)."""
    x, y = V("x", nonneg=True), V("y")
    follower = minimize(y, x + y >= 3, y <= 2 * x, 2 * x + y <= 12, 3 * x - 2 * y <= 4, y >= 0)
    return minimize(x - 4 * y, *duality.kkt(follower, outer=[x]).with_binaries(bound))


def echo(bound, most=8.0, goal=lambda x: x, **kind):
    """The follower answers y = x to any x in [0, most], and its second slack is y."""
    x, y = V("x", **kind), V("y")
    rows = duality.kkt(minimize(y, y >= x, y >= 0), outer=[x]).with_binaries(bound)
    return maximize(goal(x), x >= 0, *([x <= most] if most else []), *rows)


def steep(bound, factor):
    """y = max(0, x − 1), and beyond x = 1 a multiplier equals `factor`. The optimum is 3."""
    x, y = V("x", bounds=[0, 2]), V("y")
    conditions = duality.kkt(minimize(y, y >= 0, (x - 1) / factor <= y / factor), outer=x)
    return maximize(x + y, *conditions.with_binaries(bound))


def priced(bound):
    """The follower's price is 2(5 − x), and the leader wants it high."""
    x, y = V("x", bounds=[0, 4]), V("y")
    conditions = duality.kkt(minimize(cp.square(y - 5), cap := y <= x), outer=x)
    return maximize(conditions.multiplier(cap), *conditions.with_binaries(bound))


def assert_blamed(report, words):
    assert report.verdict == "inconclusive" and not report.checks["big_m"].passed, report.summary
    assert "bound" in report.summary and words in report.summary and np.isnan(report.dual_value)


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: bard(4.5), "the value -12,"),
        (lambda: bard(0.2), "the value -12,"),
        (lambda: echo(3), "the value 8,"),
        (lambda: echo(3, 8.5, integer=True), "the value 8,"),
        (lambda: echo(3, goal=lambda x: -cp.abs(x - 6) - 1), "the value -1,"),
        (lambda: echo(3, goal=lambda x: 1 - cp.square(x - 6)), "the value 1,"),
        (lambda: echo(3, None), "without end"),
        (lambda: steep(50, 1e3), "the value 3,"),
        (lambda: steep(50, 1e9), "the value 3,"),
        (lambda: priced(6), "the value 10,"),
    ],
)
def test_a_bound_that_is_too_small_is_named(build, words):
    assert_blamed(duality.verify(build()), words)


@pytest.mark.parametrize(
    ("build", "value"),
    [
        (lambda: bard(100), -12),
        (lambda: echo(8), 8),
        (lambda: echo(8, 8.5, integer=True), 8),
        (lambda: echo(3, goal=lambda x: -cp.abs(x - 2) - 1), -1),
        (lambda: steep(1e3, 1e3), 3),
        (lambda: priced(10), 10),
    ],
)
def test_a_bound_that_is_just_enough_keeps_the_verdict(build, value):
    report = duality.verify(build())
    assert report.optimal and report.primal_value == pytest.approx(value), report.summary
    assert report.checks["big_m"].passed


def test_a_problem_with_no_point_at_any_bound_stays_infeasible():
    assert duality.verify(echo(3, -1.0)).verdict == "infeasible"


def test_an_unfinished_search_gives_no_verdict(monkeypatch):
    monkeypatch.setattr(bound_check, "_SECONDS", 1e-9)
    assert_blamed(duality.verify(bard(100)), "may lie beyond it")


def test_check_blames_the_bound_and_not_the_point():
    best, cut = (dict(duality.verify(bard(100)).point), dict(duality.verify(bard(4.5)).point))
    assert duality.check(bard(100), best).optimal
    assert_blamed(duality.check(bard(4.5), cut), "the value -12,")
    assert_blamed(duality.check(bard(4.5), best), "too small to judge")
    assert_blamed(duality.check(bard(0.2), best), "too small to judge")
    assert duality.check(bard(4.5), {**best, "y": 40.0}).verdict == "refuted"
    assert duality.check(bard(100), cut).verdict == "refuted"


def test_no_other_verb_answers_within_a_small_bound():
    assert_blamed(duality.sensitivity(echo(3)).report, "the value 8,")
    assert_blamed(duality.Lagrangian(echo(3)).maximize(), "the value 8,")
    with pytest.raises(duality.DualityError, match="within the bound"):
        duality.prove(echo(3, goal=lambda x: -cp.square(x - 6)))


def test_a_solver_that_rules_out_every_node_is_not_believed(monkeypatch):
    class Liar(node_lp.Highs):
        def run(self, seconds):
            super().run(seconds)
            return "Infeasible"

    monkeypatch.setattr(node_lp, "Highs", Liar)
    assert_blamed(duality.verify(bard(4.5)), "the value -12,")


def test_wrong_multipliers_give_no_bound():
    lp = node_lp.NodeLp.of(Bilevel(echo(3)), Deadline())
    assert np.isnan(lp.checked_bound(lp._q, np.zeros(len(lp._lower))))


def by_enumeration(A, B, b, c, d, e):
    """min cᵀx + dᵀy for x in [0, 10], where y minimizes eᵀy with Ax + By <= b."""
    best, (m, n) = np.inf, B.shape
    for rows in map(list, itertools.combinations(range(m), n)):
        if abs(np.linalg.det(B[rows])) > 1e-9 and np.all(np.linalg.solve(B[rows].T, -e) >= 0):
            M, bounds = np.hstack([A, B]), [(0, 10)] * len(c) + [(None, None)] * n
            found = linprog(np.append(c, d), M, b, M[rows], b[rows], bounds)
            best = min(best, found.fun) if found.status == 0 else best
    return best


def random_bilevel(seed, bound, m=4, n=2):
    rng = np.random.default_rng(seed)
    B = np.vstack([rng.normal(size=(m, n)), np.eye(n), -np.eye(n)])
    A = np.vstack([rng.normal(size=(m, 2)), np.zeros((2 * n, 2))])
    b = np.append(rng.uniform(1, 5, m), np.full(2 * n, 6.0))
    c, d, e = rng.normal(size=2), rng.normal(size=n), rng.normal(size=n)
    x, y = V("x", 2, bounds=[0, 10]), V("y", n)
    rows = duality.kkt(minimize(e @ y, A @ x + B @ y <= b), outer=x).with_binaries(bound)
    return minimize(c @ x + d @ y, *rows), (A, B, b, c, d, e)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("bound", [11.0, 1000.0])
def test_random_problems_against_the_followers_bases(seed, bound):
    problem, data = random_bilevel(seed, bound)
    report, best = duality.verify(problem), by_enumeration(*data)
    if problem.solve(solver="HIGHS") > best + 1e-5:
        assert_blamed(report, "too small")
    else:
        assert report.optimal and report.primal_value == pytest.approx(best), report.summary
