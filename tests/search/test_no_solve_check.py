"""A point with its multipliers needs no solve, and wrong ones cannot pass for that."""

import cvxpy as cp
import numpy as np
import pytest

import duality
from duality.conic.budget import Budget
from duality.conic.solvers import Backend
from duality.model.build import build_model
from duality.search.primal_dual.candidates import primal_candidates

RANDOM = np.random.default_rng(0)
A, b, c = RANDOM.uniform(0.5, 1.5, (8, 12)), RANDOM.random(8), 1 + RANDOM.random(12)


def linear():
    x = cp.Variable(12)
    return cp.Problem(cp.Minimize(c @ x), [A @ x >= b, x >= 0])


def with_attributes():
    x = cp.Variable(12, bounds=[0, 0.1])
    return cp.Problem(cp.Maximize(-cp.sum_squares(x - c / 20) - c @ x), [A @ x >= b / 2])


def looped():
    x = [cp.Variable(nonneg=True) for _ in range(60)]
    rows = [x[i] + (2 + i % 3) * x[i - 1] >= 1 + i / 60 for i in range(60)]
    return cp.Problem(cp.Minimize(sum(x)), rows)


def entropy():
    p = cp.Variable(12)
    return cp.Problem(cp.Maximize(cp.sum(cp.entr(p))), [cp.sum(p) == 1, c @ p <= 1.3])


def solved(model, **options):
    problem = model()
    problem.solve(**options or {"solver": "CLARABEL", "tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10})
    point = {each: each.value for each in problem.variables()}
    return problem, point, [each.dual_value for each in problem.constraints]


@pytest.mark.parametrize("model", [linear, with_attributes, looped, entropy])
def test_no_solver_is_called(model, monkeypatch):
    problem, point, multipliers = solved(model)
    monkeypatch.setattr(Backend, "solve", lambda *_: pytest.fail("a solver was called"))
    report = duality.check(problem, point, multipliers)
    assert (report.verdict, report.evidence, report.runs) == ("verified", "rounding", ())
    assert report.primal_value == pytest.approx(problem.value)
    duality.assert_optimal(problem)


def test_what_the_multipliers_do_not_settle_goes_to_a_solver():
    problem, point, multipliers = solved(linear)
    worse = {variable: value + 0.01 for variable, value in point.items()}
    assert duality.check(problem, worse, multipliers).verdict == "refuted"
    report = duality.check(problem, point, [2 * each for each in multipliers])
    assert report.verdict == "inconclusive" and report.runs
    problem.constraints[0].save_dual_value(np.zeros(8))
    duality.assert_optimal(problem)


def test_a_loose_solver_is_told_from_a_wrong_point():
    problem, point, _ = solved(linear, solver="SCS", eps_abs=1e-9, eps_rel=1e-9)
    ((x, best),) = point.items()
    x.value = best * (1 + 3e-5)
    with pytest.raises(AssertionError, match=r"SCS by default stops .* Pass tol=0\.0001 .*eps_abs"):
        duality.assert_optimal(problem)
    x.value = best * 1.1
    with pytest.raises(AssertionError, match="not optimal") as failure:
        duality.assert_optimal(problem)
    assert "Pass tol" not in str(failure.value)


def test_noise_in_a_tail_does_not_drag_the_repaired_point():
    """The row is missed by a third of its terms, but only the tiny entry need move."""
    x = cp.Variable(2)
    model = build_model(cp.Problem(cp.Minimize(x[0]), [x[1] == 1e-12 * x[0]]), freeze=True)
    noisy = {model.variables[0].id: np.array([1, 2e-12])}
    repaired = primal_candidates(model, Budget.start(None, 1e-6)).add(noisy)
    assert repaired.is_feasible and repaired.value == pytest.approx(1, abs=1e-12)
