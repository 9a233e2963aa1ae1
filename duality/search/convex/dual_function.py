"""Evaluating a convex problem's dual function: the infimum of L over x at fixed multipliers."""

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.conic.compiled_problem import Side
from duality.derive.derivation import derive_dual
from duality.judge.checks import failures
from duality.judge.feasibility import largest
from duality.judge.points import DualPoint, PrimalDualPair
from duality.judge.verdict import Verdict
from duality.model.standard_form import Model
from duality.model.tolerances import DEFAULT_TOL
from duality.runtime.errors import DualityError
from duality.runtime.global_state import quietly
from duality.search.primal_dual.main_loop import Search


@quietly()
def infimum(model: Model) -> float:
    """Return the infimum of the model's objective, which is a Lagrangian at fixed multipliers.

    Slopes that cancel to within the tolerance count as 0, as they do in the checks. Else the dual
    function of an LP would be −inf at every multiplier that a solver returns.
    """
    derivation, budget = derive_dual(model), Budget.start(None, DEFAULT_TOL)
    if not derivation.program.variables:
        return _if_nearly_feasible(DualPoint(derivation.raw, derivation.raw_point({})))
    search = Search(derivation, budget)
    # A slight pull toward 0 keeps the minimizer from running off along such a slope.
    pull = DEFAULT_TOL * sum(cp.sum(cp.abs(variable)) for variable in model.variables)
    anchored = cp.Problem(cp.Minimize(model.objective + pull), model.problem().constraints)
    for point in budget.points(Side("anchored", anchored), model.variables, tries=1):
        search.pool.add_primal(point)
    outcome, pool = search.run(), search.pool
    if outcome.verdict is Verdict.VERIFIED and outcome.evidence.lower is not None:
        return outcome.evidence.lower.value
    for pair in (PrimalDualPair(x, y) for x in pool.primal.points[:1] for y in pool.dual.points):
        if not failures(pair.checks(DEFAULT_TOL, is_given=True)):
            return pair.dual.value
    if outcome.values is None:
        raise DualityError(
            "the infimum of the Lagrangian could not be settled at these multipliers"
        )
    return outcome.values[0]


def _if_nearly_feasible(point: DualPoint) -> float:
    return point.value if largest(point.coarse_violations) <= DEFAULT_TOL else -np.inf
