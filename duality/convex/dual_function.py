"""The infimum of a Lagrangian whose multipliers are fixed."""

import cvxpy as cp
import numpy as np

from duality.convex.search import Search
from duality.derive.derivation import derive_dual
from duality.errors import DualityError
from duality.model.problem import Model
from duality.optimality.points import DualPoint
from duality.optimality.tolerances import DEFAULT_TOL, LENIENT_FLOOR
from duality.optimality.verdict import Verdict
from duality.solve.budget import Budget
from duality.solve.side import Side, quietly


@quietly()
def infimum(model: Model) -> float:
    """Slopes that cancel to within the tolerance count as 0, as they do in the checks.

    Else the dual function of an LP would be −inf at every multiplier that a solver returns.
    """
    derivation, budget = derive_dual(model), Budget.start(None, DEFAULT_TOL)
    if not derivation.program.variables:
        closed = DualPoint(derivation.raw, derivation.raw_point({}), budget.tol, LENIENT_FLOOR)
        return closed.value if closed.error <= budget.tol else -np.inf
    search = Search(derivation, budget)
    # A slight pull toward 0 keeps the minimizer from running off along such a slope.
    pull = DEFAULT_TOL * sum(cp.sum(cp.abs(variable)) for variable in model.variables)
    anchored = cp.Problem(cp.Minimize(model.objective + pull), model.problem().constraints)
    for point in budget.points(Side("anchored", anchored), model.variables, tries=1):
        search.evidence.add_primal(point)
    outcome = search.run()
    if outcome.values is not None:
        return outcome.values[0]
    if outcome.verdict is not Verdict.VERIFIED or outcome.balance is None:
        raise DualityError(
            "the infimum of the Lagrangian could not be settled at these multipliers"
        )
    return outcome.balance.dual.value
