"""Decide whether another program's point is feasible: whether a feasible one is within `tol`."""

from collections.abc import Iterable
from dataclasses import replace

import cvxpy as cp

from duality.conic.budget import Budget
from duality.derive.derivation import derive_dual
from duality.judge.claims import (
    Nearness,
    nearness_from_neighbour,
    nearness_from_residuals,
    nearness_from_rows,
)
from duality.judge.evidence import Bound
from duality.judge.feasibility import units
from duality.judge.points import PrimalPoint
from duality.model.algebra import real_parts
from duality.model.standard_form import Block
from duality.search.primal_dual.candidates import Candidates
from duality.search.primal_dual.main_loop import Search
from duality.search.primal_dual.model_prover import Prover


def nearness(
    given: PrimalPoint, ours: Candidates[PrimalPoint], budget: Budget, best: Bound | None = None
) -> Nearness:
    """Apply ever costlier tests, until one decides whether the given point is feasible.

    `ours` has the points of our own search, and `best` is its upper bound.
    """
    tol = budget.tol
    return (
        nearness_from_rows(given, tol)
        or _find_neighbour(given, ours.feasible(), tol)
        or nearness_from_neighbour(given, best, tol)
        or _find_neighbour(given, [ours.add(given.point)], tol)
        or _minimize_distance(given, budget)
        or nearness_from_residuals(given, tol)
    )


def _find_neighbour(
    given: PrimalPoint, points: Iterable[PrimalPoint], tol: float
) -> Nearness | None:
    return next(
        filter(None, (nearness_from_neighbour(given, each.bound(), tol) for each in points)), None
    )


def _minimize_distance(given: PrimalPoint, budget: Budget) -> Nearness | None:
    """Minimize the distance to the feasible set, in units of tol, and verify that minimum."""
    if budget.is_spent:
        return None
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
    found = _find_neighbour(given, outcome.pool.primal.feasible(), tol)
    if found := found or nearness_from_neighbour(given, outcome.evidence.upper, tol):
        return found
    lower = outcome.evidence.lower or outcome.pool.dual.best_bound()
    if lower is not None and lower.low > 1:
        return Nearness(False, tol * lower.low, lower.basis)
    return None
