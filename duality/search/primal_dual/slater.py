"""Slater's condition: a feasible point at which every curved constraint holds strictly.

Where it holds, strong duality does and multipliers exist. Affine and piecewise-linear
constraints need no strictness.
"""

from dataclasses import replace
from functools import partial

import cvxpy as cp
import numpy as np

from duality.conic import cones
from duality.conic.budget import Budget
from duality.conic.compiled_problem import Side
from duality.derive.derivation import derive_dual
from duality.judge.feasibility import largest
from duality.judge.points import PrimalPoint
from duality.judge.verdict import Verdict
from duality.model.internals import Equality
from duality.model.spaces import complete
from duality.model.standard_form import Block, Model
from duality.model.trees import is_polyhedral, sides
from duality.model.values import Point
from duality.search.primal_dual.candidates import Candidates
from duality.search.primal_dual.main_loop import Search
from duality.search.primal_dual.outcome import Interior
from duality.search.primal_dual.repair import Repair

#: A slack below this is what solvers leave on a constraint with no interior at all.
NO_MARGIN = 1e-9
#: Up to this many variables and rows, the widest margin is solved for. Past it, a point will do
#: that has this share of each row's terms to spare.
_SMALL, _STEP = 300, 1e-6


def curved_constraints(model: Model) -> list[cp.Constraint]:
    """Return the constraints that must hold strictly: non-polyhedral ones, and atoms' domains."""
    own = [block.constraint for block in model.blocks if not is_polyhedral(block.constraint)]
    edges = [
        constraint
        for atom, constraint in model.domain
        if not isinstance(constraint, Equality)
        and not (isinstance(atom, cp.Power) and atom.p_used > 1)
        and constraint.is_dcp()
    ]
    return [each for each in own + edges if each.variables()]


def _margin(point: PrimalPoint, curved: list[cp.Constraint]) -> float:
    """Return the least slack of a feasible point, or 0 if it is no more than a solver's noise."""
    if not point.is_feasible:
        return 0.0
    slacks = (cones.slack(each, [*map(point.values, sides(each))]) for each in curved)
    least = min(float(np.min(slack, initial=np.inf)) for slack in slacks)
    return least if least > NO_MARGIN else 0.0


def interior_at(point: PrimalPoint | None) -> Interior | None:
    """Return the finding that Slater's condition holds, if this point shows it."""
    if point is None or not (curved := curved_constraints(point.model)):
        return None
    margin = _margin(point, curved)
    return Interior(True, point.point, margin) if margin > 0 else None


def interior_near(candidates: Candidates[PrimalPoint], budget: Budget) -> Interior | None:
    """Show Slater's condition for a large model with no solve, by a short step from its optimum."""
    for best in candidates.feasible()[:1]:
        model = best.model
        if sum(each.size for each in (*model.variables, *model.roots)) > _SMALL:
            return interior_at(best) or interior_at(
                candidates.repair.stepped_inside(best, _STEP, budget.deadline)
            )
    return None


def find_interior(model: Model, budget: Budget) -> Interior:
    """Maximize the least slack s, up to 1. Failure is shown by verifying that the maximum is 0."""
    curved = curved_constraints(model)
    if not curved:
        return Interior(True)
    if budget.is_spent:
        return Interior(None)
    s, strict = cp.Variable(name="s"), set(map(id, curved))
    rows = [*(cones.cone_of(each).tightened(each, s) for each in curved), s <= 1]
    blocks = [block for block in model.blocks if id(block.constraint) not in strict]
    blocks += [Block.of(each) for each in rows]
    widest = replace(model, objective=s, sense=-1.0, blocks=tuple(blocks))
    repair = Repair(model.conditions, partial(PrimalPoint, model))

    def interior(point: Point) -> Interior | None:
        return interior_at(repair.projected(complete(point, model.variables), budget.deadline))

    for point in budget.points(Side("Slater", widest.problem()), model.variables, tries=1):
        if found := interior(point):
            return found
    if budget.is_spent:
        return Interior(None)
    outcome = Search(derive_dual(widest), replace(budget, runs=[]), attempts=2).run()
    budget.runs += [replace(run, side=f"Slater: {run.side}") for run in outcome.runs]
    for candidate in outcome.pool.primal.points:
        if found := interior(candidate.point):
            return found
    bounds = [
        -y.value for y in outcome.pool.dual.points if largest(y.coarse_violations) <= NO_MARGIN
    ]
    fails = outcome.verdict is Verdict.INFEASIBLE or min(bounds, default=np.inf) <= 10 * NO_MARGIN
    return Interior(False if fails else None)
