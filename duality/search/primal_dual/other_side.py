"""Recover a primal point from a solution of the dual."""

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.conic.compiled_problem import Side, Solution
from duality.derive.derivation import Derivation
from duality.derive.primal_equations import primal_equations
from duality.judge.checks import failures
from duality.judge.feasibility import largest
from duality.judge.points import DualPoint, PrimalDualPair
from duality.model import algebra as al
from duality.model.internals import Equality
from duality.model.tolerances import DEFAULT_TOL
from duality.model.values import Point, Values, dense
from duality.runtime.errors import DualityError
from duality.runtime.global_state import quietly
from duality.search.primal_dual.candidates import primal_candidates


@quietly()
def recover_primal(derivation: Derivation, solved: cp.Problem) -> Point:
    """Solve the linear equations for x that the dual solution gives, and check the result.

    At a kink, or where a multiplier is 0, they can leave x undetermined, and an inaccurate dual
    solution gives an inaccurate x. The primal is then solved directly.
    """
    model, budget = derivation.model, Budget.start(None, DEFAULT_TOL)
    dual = {v.id: dense(v.value) for v in solved.variables() if v.value is not None}
    point = derivation.raw_point(dual)
    pool, theirs = primal_candidates(model, budget), DualPoint(derivation.raw, point)
    values, misses = Values(point), []
    for clue in primal_equations(derivation):
        known = (
            values(clue.known) if isinstance(clue.known, cp.Expression) else clue.known.dual_value
        )
        if known is not None and np.size(known) == clue.unknown.size and np.isfinite(known).all():
            target = clue.sign * np.reshape(known, clue.unknown.shape, order="F")
            misses.append(cp.sum_squares(clue.unknown - target))
    if misses:
        equations = Side("recovery", cp.Problem(cp.Minimize(cp.sum(misses))))
        for candidate in budget.points(equations, model.variables, tries=1):
            found = pool.add(candidate)
            if not failures(PrimalDualPair(found, theirs).checks(budget.tol, is_given=True)):
                return found.point
    for candidate in budget.points(Side("primal", model.problem()), model.variables):
        if largest((found := pool.add(candidate)).coarse_violations) <= budget.tol:
            return found.point
    raise DualityError("no feasible primal point goes with this dual solution; verify says why")


def primal_from(dual: Solution, derivation: Derivation) -> Point | None:
    """Return the primal point that is the dual solve's multipliers of stationarity, if complete."""
    point = {}
    conditions = [each for each in derivation.program.conditions if each.variables]
    for condition, parts in zip(conditions, dual.multipliers or (), strict=False):
        if parts and condition.reveals is not None and isinstance(condition.constraint, Equality):
            factor, core = al.split(condition.reveals)
            if isinstance(core, cp.Variable) and core.size == parts[0].size:
                point[core.id] = parts[0] / factor
    return point if point and len(point) == len(derivation.model.variables) else None
