"""Find Farkas rays, directions of descent, and feasible points for those directions to start at.

The *model* is our private copy of the problem, and its *raw* dual is the dual before any
simplification. `name` is what the solves are recorded under, and `tries` limits their number.
"""

from dataclasses import replace
from itertools import chain

import cvxpy as cp

from duality.conic.budget import Budget
from duality.conic.compiled_problem import Side
from duality.conic.cones import cone_of
from duality.derive.raw_dual import RawDual, derive
from duality.judge.evidence import Bound
from duality.judge.feasibility import largest
from duality.judge.points import DualPoint, PrimalPoint
from duality.judge.rays import Descent, infeasibility_bound, unboundedness_bound
from duality.model import algebra as al
from duality.model.atom_domains import domain
from duality.model.names import atom_name
from duality.model.spaces import complete, project
from duality.model.standard_form import Block, Model
from duality.model.tolerances import ROUNDING
from duality.search.primal_dual.candidates import Candidates, dual_candidates, primal_candidates
from duality.search.primal_dual.interior_point import move_inside
from duality.search.primal_dual.irreducible_ray import sharpened
from duality.search.primal_dual.repair import M, without_noise

#: On curved cones, a value below this share of the magnitudes summed in it is a solver's noise.
_NOISE = 1e-9
#: A point is far if it is larger than this, and its rounding is this share of a row's constant.
_FAR, _SWALLOWED = 1e6, 1e-4


def feasibility_model(model: Model) -> Model:
    """Return the model with the objective 0, and the old objective's domain as constraints."""
    implied = [
        Block.of(each, f"domain of {atom_name(type(atom))} in the objective")
        for atom, each in domain(model.objective)
        if each.is_dcp()
    ]
    return replace(model, objective=al.number(0.0), sense=1.0, blocks=(*model.blocks, *implied))


def ray_problem(raw: RawDual) -> cp.Problem:
    """Return the problem of maximizing the dual's value over multipliers of total size 1."""
    sizes = [
        cone_of(block.constraint).multiplier_size(part)
        for block, multiplier in zip(raw.model.blocks, raw.multipliers, strict=True)
        for part in multiplier.parts
    ]
    conditions = [each.constraint for each in raw.program().conditions if each.variables]
    return cp.Problem(cp.Maximize(raw.objective), [*conditions, cp.sum(cp.hstack(sizes)) <= 1])


def farkas_ray(
    model: Model, budget: Budget, name: str = "infeasibility ray", tries: int = 4
) -> DualPoint | None:
    """Return a checked Farkas ray, if one is found. It uses as few rows as we can make it."""
    raw = derive(feasibility_model(model))
    if not raw.variables:
        return None
    candidates = dual_candidates(raw, budget)
    side = Side(name, ray_problem(raw))
    for attempt, solution in budget.solutions(side, tries):
        assert solution.point is not None
        point, place = complete(solution.point, raw.variables), len(budget.runs) - 1
        if not _has_positive_value(DualPoint(raw, point)):
            continue
        versions = chain(sharpened(raw, point), without_noise(point, [1e-8]), [point])
        ray = next(filter(infeasibility_bound, map(candidates.add, versions)), None)
        if ray is None and _needs_interior(last := candidates.latest) and _has_positive_value(last):
            move_inside(candidates, side, attempt, solution, budget)
            ray = next(filter(infeasibility_bound, reversed(candidates.points)), None)
        if ray is not None:
            budget.runs[place] = replace(budget.runs[place], finding="ray checked")
            return ray
    return None


def _has_positive_value(point: DualPoint) -> bool:
    """Check that the point's value is far enough above 0 to make a repair worth trying."""
    # The terms are far larger than the point only if the origin is far off, and then they cancel.
    noise = _NOISE * min(point.value_terms, _FAR * point.size)
    is_noise = point.curved and not (point.size > _NOISE and point.value > noise)
    return not is_noise and point.value > ROUNDING * point.value_terms


def _needs_interior(point: M) -> bool:
    return point.linear_error <= ROUNDING and not point.is_inside


def dual_model(raw: RawDual) -> Model:
    """Return the raw dual as a problem in its own right. Its equations come first."""
    constraints = [condition.constraint for condition in raw.program().conditions]
    blocks = tuple(Block.of(each) for each in constraints)
    return Model(raw.objective, -1.0, blocks)


def descent_ray(
    raw: RawDual, primal: Candidates[PrimalPoint], budget: Budget, tries: int
) -> tuple[Descent, Bound] | None:
    """Return a checked direction of descent and its bound, from a Farkas ray of the dual."""
    ray = farkas_ray(dual_model(raw), budget, "unbounded ray", tries)
    if ray is None:
        return None
    direction = complete({}, raw.model.variables)
    for i, equation in enumerate(raw.equations):
        equation.place(direction[equation.variable.id], -ray.multipliers(i)[0])
    length = largest(direction.values())
    known = ordinary_points(primal)
    start = min(known, key=lambda each: each.size) if known else feasible_point(raw.model, budget)
    if start is None or not length > 0:
        return None
    direction = {v.id: project(v, direction[v.id] / length) for v in raw.model.variables}
    for each in reversed([direction, *without_noise(direction)]):
        descent = Descent(start, each, ray.value / length, ray.error)
        if bound := unboundedness_bound(descent, ray, budget.tol):
            return descent, bound
    return None


def ordinary_points(candidates: Candidates[M]) -> list[M]:
    """Return the feasible points of moderate size. Any one of them rules out a Farkas ray."""
    return [each for each in candidates.feasible() if not is_far(each)]


def is_far(point: M) -> bool:
    """Check whether the point is so large that its rounding error could hide a row's constant."""
    return point.size > _FAR and point.size * ROUNDING > _SWALLOWED * point.natural_size


def feasible_point(
    model: Model, budget: Budget, name: str = "feasibility", tries: int = 4
) -> PrimalPoint | None:
    """Return any feasible point, if one is found."""
    origin = PrimalPoint(model, complete({}, model.variables))
    if origin.bound():
        return origin
    candidates = primal_candidates(model, budget)
    side = Side(name, feasibility_model(model).problem())
    for attempt, solution in budget.solutions(side, tries):
        if _needs_interior(candidates.add(complete(solution.point or {}, model.variables))):
            move_inside(candidates, side, attempt, solution, budget)
        if found := ordinary_points(candidates):
            return found[0]
    return None
