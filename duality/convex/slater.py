"""Slater's condition: a feasible point at which every curved constraint holds strictly.

Where it holds, strong duality does and multipliers exist. Affine and piecewise-linear
constraints need no strictness.
"""

from dataclasses import replace

import cvxpy as cp
import numpy as np
from cvxpy.atoms.elementwise.power import Power
from cvxpy.constraints import Equality

from duality.convex.margins import is_polyhedral, tightened
from duality.convex.outcome import Interior
from duality.convex.search import Search
from duality.derive.derivation import derive_dual
from duality.model.problem import Block, Model, Source
from duality.model.spaces import complete
from duality.model.trees import sides
from duality.model.values import Point
from duality.optimality import cones
from duality.optimality.points import PrimalPoint
from duality.optimality.tolerances import NO_MARGIN, ROUNDING
from duality.optimality.verdict import Verdict
from duality.solve.budget import Budget
from duality.solve.side import Side


def curved_constraints(model: Model) -> list[cp.Constraint]:
    """With the domains of atoms, at whose edge a slope can be infinite."""
    own = [block.constraint for block in model.blocks if not is_polyhedral(block.constraint)]
    edges = [
        constraint
        for atom, constraint in model.domain
        if not isinstance(constraint, Equality)
        and not (isinstance(atom, Power) and atom.p_used > 1)
        and constraint.is_dcp()
    ]
    return [each for each in own + edges if each.variables()]


def _margin(point: PrimalPoint, curved: list[cp.Constraint], tol: float) -> float:
    """The least slack, or 0 if an error of the size that the point has could account for it."""
    doubt, least = max(100 * point.error, 1e3 * ROUNDING), np.inf
    if point.error > tol:
        return 0.0
    for constraint in curved:
        slack = cones.slack(constraint, [*map(point.values, sides(constraint))])
        scales = [point.gauge.terms(side) + point.gauge.scale(side) for side in sides(constraint)]
        noise = np.maximum(doubt * cones.by_row(constraint, scales).max(axis=-1), NO_MARGIN)
        least = min(least, float(np.min(np.where(slack > noise, slack, 0.0), initial=np.inf)))
    return least


def find_interior(model: Model, budget: Budget) -> Interior:
    """Maximize the least slack s, up to 1. Failure is shown by verifying that the maximum is 0."""
    curved = curved_constraints(model)
    if not curved:
        return Interior(True)
    s, strict = cp.Variable(name="s"), set(map(id, curved))
    rows = [*(tightened(each, s) for each in curved), s <= 1]
    blocks = [block for block in model.blocks if id(block.constraint) not in strict]
    blocks += [Block(each, (Source("", None, each.shape),)) for each in rows]
    widest = replace(model, objective=s, sense=-1.0, blocks=tuple(blocks))

    def interior(point: Point) -> Interior | None:
        own = complete(point, model.variables)
        margin = _margin(PrimalPoint(model, own, budget.tol), curved, budget.tol)
        return Interior(True, own, margin) if margin > 0 else None

    for point in budget.points(Side("Slater", widest.problem()), model.variables, tries=1):
        if found := interior(point):
            return found
    if budget.is_spent:
        return Interior(None)
    outcome = Search(derive_dual(widest), replace(budget, runs=[]), rungs=3).run()
    budget.runs += [replace(run, side=f"Slater: {run.side}") for run in outcome.runs]
    for candidate in outcome.evidence.primals:
        if found := interior(candidate.point):
            return found
    bounds = [-each.value for each in outcome.evidence.duals if outcome.evidence.believes(each)]
    fails = outcome.verdict is Verdict.INFEASIBLE or min(bounds, default=np.inf) <= 10 * NO_MARGIN
    return Interior(False if fails else None)
