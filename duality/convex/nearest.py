"""Whether another program's point is feasible: does a feasible one lie within `tol` of it?"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np

from duality.convex.exact import Prover
from duality.convex.pool import Candidates
from duality.convex.search import Search
from duality.derive.derivation import derive_dual
from duality.model.algebra import real_parts
from duality.model.problem import Block
from duality.model.spaces import complete
from duality.model.trees import is_polyhedral, sides
from duality.optimality.evidence import Basis
from duality.optimality.feasibility import distance, largest, units
from duality.optimality.points import PrimalPoint
from duality.optimality.tolerances import GROSS
from duality.solve.budget import Budget


@dataclass(frozen=True, eq=False)
class Nearness:
    """Whether a feasible point lies within `tol` of a given one, or None if that is open.

    `distance` is that of such a point. If there is none, no feasible point is nearer than it.
    """

    is_feasible: bool | None
    distance: float
    basis: Basis = Basis.ROUNDING


def nearness(given: PrimalPoint, ours: Candidates[PrimalPoint], budget: Budget) -> Nearness:
    """Whether the given point is feasible. `ours` are the points of our own search."""
    tol = budget.tol
    if given.bound():
        return Nearness(True, given.error)
    rows = (given.least_distance(each) for each in given.constraints if _has_flat_distance(each))
    if (least := largest(rows)) > tol:
        return Nearness(False, least)
    if found := _within(given, ours.feasible(), ours, tol):
        return found
    if found := _within(given, [ours.add(given.point)], ours, tol):
        return found
    return _by_solving(given, budget) or _by_residuals(given, tol)


def _has_flat_distance(constraint: cp.Constraint) -> bool:
    """Whether a miss changes no faster than the affine sides do."""
    is_flat = is_polyhedral(constraint) or isinstance(constraint, cp.PSD | cp.SOC)
    return is_flat and all(side.is_affine() for side in sides(constraint))


def _within(
    given: PrimalPoint, points: Iterable[PrimalPoint], ours: Candidates[PrimalPoint], tol: float
) -> Nearness | None:
    for point in points:
        if (bound := ours.bound(point)) and (apart := distance(given.point, point.point)) <= tol:
            return Nearness(True, apart, bound.basis)
    return None


def _by_solving(given: PrimalPoint, budget: Budget) -> Nearness | None:
    """Minimize the distance over the feasible set, in units of tol, and verify that minimum."""
    model, tol, steps = given.model, budget.tol, cp.Variable(name="distance")
    box: list[cp.Constraint] = [each for _, each in model.domain if each.is_dcp()]
    for variable in model.variables:
        x, change = given.point[variable.id], variable - given.point[variable.id]
        for part in real_parts(change):
            box += [sign * part <= steps * (tol * units(x)) for sign in (1, -1)]
    blocks = (Block.of(each) for each in [*box, steps >= 0])
    nearest = replace(model, objective=steps, sense=1.0, blocks=(*model.blocks, *blocks))
    # Only which side of 1 the minimum lies on matters.
    own = replace(budget, runs=[], tol=1e-2)
    outcome = Search(derive_dual(nearest), own, prover=Prover(nearest), attempts=4).run()
    budget.runs += [replace(run, side=f"nearest point: {run.side}") for run in outcome.runs]
    for point in outcome.pool.primal.feasible():
        apart = distance(given.point, complete(point.point, model.variables))
        if apart <= tol and (bound := outcome.pool.primal.bound(point)):
            return Nearness(True, apart, bound.basis)
    lower = outcome.evidence.lower or outcome.pool.dual.best_bound()
    if lower is not None and lower.low > 1:
        return Nearness(False, tol * lower.low, lower.basis)
    return None


def _by_residuals(given: PrimalPoint, tol: float) -> Nearness:
    if given.coarse_error > GROSS * tol:
        return Nearness(False, given.coarse_error, Basis.TOLERANCE)
    return Nearness(None, np.inf)
