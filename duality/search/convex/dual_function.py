"""Evaluating a convex problem's dual function: the infimum of L over x at fixed multipliers."""

from collections.abc import Iterable, Iterator
from itertools import chain

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.conic.compiled_problem import Side
from duality.derive.derivation import derive_dual
from duality.judge.checks import failures
from duality.judge.feasibility import largest
from duality.judge.points import DualPoint, PrimalDualPair, PrimalPoint
from duality.judge.verdict import Verdict
from duality.model.spaces import complete
from duality.model.standard_form import Model
from duality.model.tolerances import DEFAULT_TOL
from duality.runtime.errors import DualityError
from duality.runtime.global_state import quietly
from duality.search.lagrangian_minimum import Infimum, reaches
from duality.search.primal_dual.candidates import primal_candidates
from duality.search.primal_dual.main_loop import Search


@quietly()
def infimum(model: Model) -> Infimum:
    """Minimize the model's objective, which is a Lagrangian at fixed multipliers.

    Slopes that cancel to within the tolerance count as 0, as they do in the checks. Else the dual
    function of an LP would be −inf at every multiplier that a solver returns.
    """
    derivation, budget = derive_dual(model), Budget.start(None, DEFAULT_TOL)
    if not derivation.program.variables:
        value = _if_nearly_feasible(DualPoint(derivation.raw, derivation.raw_point({})))
        return _with_minimizer(value, _solved(model, budget))
    search = Search(derivation, budget)
    for point in budget.points(_anchored(model), model.variables, tries=1):
        search.pool.add_primal(point)
    outcome, pool = search.run(), search.pool
    best = [outcome.pair.primal] if outcome.pair else [outcome.given] if outcome.given else []
    points = chain(best, pool.primal.leading(), _solved(model, budget))
    if outcome.verdict is Verdict.VERIFIED and outcome.evidence.lower is not None:
        return _with_minimizer(outcome.evidence.lower.value, points)
    for pair in (PrimalDualPair(x, y) for x in pool.primal.points[:1] for y in pool.dual.points):
        if not failures(pair.checks(DEFAULT_TOL, is_given=True)):
            return _with_minimizer(pair.dual.value, chain([pair.primal], points))
    if outcome.values is None:
        raise DualityError(
            "the infimum of the Lagrangian could not be settled at these multipliers"
        )
    return _with_minimizer(outcome.values[0], points)


def _anchored(model: Model) -> Side:
    """Add a slight pull toward 0, so that the minimizer does not run off along a faint slope."""
    pull = DEFAULT_TOL * sum(cp.sum(cp.abs(variable)) for variable in model.variables)
    return Side(
        "anchored", cp.Problem(cp.Minimize(model.objective + pull), model.problem().constraints)
    )


def _solved(model: Model, budget: Budget) -> Iterator[PrimalPoint]:
    """Yield candidates for the minimizer, solving only when the next one is asked for."""
    if model.objective.is_affine():
        yield PrimalPoint(model, complete({}, model.variables))
    candidates = primal_candidates(model, budget)
    for side in Side("primal", model.problem()), _anchored(model):
        yield from map(candidates.add, budget.points(side, model.variables))


def _with_minimizer(value: float, points: Iterable[PrimalPoint]) -> Infimum:
    """Return the value with the first of the points that reaches it, if any does."""
    if not np.isfinite(value):
        return Infimum(value)
    return Infimum(value, next((each.point for each in points if reaches(each, value)), None))


def _if_nearly_feasible(point: DualPoint) -> float:
    return point.value if largest(point.coarse_violations) <= DEFAULT_TOL else -np.inf
