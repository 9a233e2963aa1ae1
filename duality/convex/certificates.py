"""Certificates of infeasibility and unboundedness: finding them, and checking them.

A Farkas ray is a dual point of the problem "minimize 0" with a positive value: the constraints,
each times its multiplier, sum to "a positive number <= 0".
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import cvxpy as cp
import numpy as np
from cvxpy.constraints import PSD, Equality, Inequality

from duality.convex.iis import sharpened
from duality.convex.margins import is_polyhedral, tightened
from duality.derive.raw import RawDual, derive
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.domains import domain
from duality.model.names import atom_name
from duality.model.problem import Block, Model, Source
from duality.model.spaces import complete, project
from duality.model.trees import sides
from duality.model.values import Point, Sizes, Values
from duality.optimality import cones
from duality.optimality.feasibility import largest
from duality.optimality.points import DualPoint, PrimalPoint, into_cones, without_noise
from duality.optimality.tolerances import (
    RAY_CURVED,
    RAY_MARGIN,
    RAY_POLYHEDRAL,
    RAY_REACH,
    RAY_STRONG,
    ROUNDING,
)
from duality.optimality.verdict import Check
from duality.solve.budget import Budget
from duality.solve.side import Side

#: Constraints with affine sides are followed this far, where the start no longer shields them.
_BEYOND = 1e30


def feasibility_model(model: Model) -> Model:
    """The constraints alone, with the domain of the objective among them."""
    implied = [
        Block(
            each, (Source(f"domain of {atom_name(type(atom))} in the objective", None, each.shape),)
        )
        for atom, each in domain(model.objective)
        if each.is_dcp()
    ]
    return replace(model, objective=al.number(0.0), sense=1.0, blocks=(*model.blocks, *implied))


def is_ray(ray: DualPoint) -> bool:
    """Whether the variables cancel and the contradiction remains, both beyond doubt."""
    tol = ray_tolerance(ray.raw.model)
    if not ray.error <= tol:
        return False
    loose = sum(
        np.abs(residual)[np.abs(residual) > tol * terms].sum()
        for residual, terms in zip(ray.residuals, ray.terms, strict=True)
    )
    doubt = max(RAY_MARGIN * ray.error, 10 * ROUNDING) * float(ray.gauge.terms(ray.raw.objective))
    return bool(ray.value > doubt + RAY_REACH * loose)


def ray_tolerance(model: Model) -> float:
    return RAY_CURVED if model.is_curved else RAY_POLYHEDRAL


def _checked(raw: RawDual, point: Point) -> DualPoint | None:
    """The cleanest copy of the point that is a ray, so that it names the fewest rows."""
    for each in reversed([point, *without_noise(point)]):
        ray = DualPoint(raw, into_cones(raw, each), ray_tolerance(raw.model))
        if is_ray(ray):
            return ray
    return None


def farkas_ray(
    model: Model, budget: Budget, name: str = "infeasibility ray", tries: int = 4
) -> DualPoint | None:
    """A checked ray, if one is found. It is the best one among multipliers of total size 1."""
    raw = derive(feasibility_model(model))
    if not raw.variables:
        return None
    sizes = [
        _size(block.constraint, part)
        for block, multiplier in zip(raw.model.blocks, raw.multipliers, strict=True)
        for part in multiplier.parts
    ]
    conditions = [each.constraint for each in raw.program().conditions if each.variables]
    conditions.append(cp.sum(cp.hstack(sizes)) <= 1)

    def rays(more: list[cp.Constraint], tries: int) -> Iterator[DualPoint]:
        side = Side(name, cp.Problem(cp.Maximize(raw.objective), conditions + more))
        for point in budget.points(side, raw.variables, tries):
            checked = (_checked(raw, each) for each in chain(sharpened(raw, point), [point]))
            yield from filter(None, checked)

    ray = next(rays([], tries), None)
    if ray is not None and not _is_robust(ray):
        step = _strength(ray) * ray.gauge.size / 20
        inward = [tightened(each, step * used) for each, used in _curved_rows(ray)]
        ray = next(filter(_is_robust, rays([each for each in inward if each.is_dcp()], 2)), None)
    if ray is not None:
        budget.runs[-1] = replace(budget.runs[-1], finding="ray checked")
    return ray


def _strength(ray: DualPoint) -> float:
    """The contradiction, against what multipliers of the ray's size could at most give."""
    whole = {key: np.full(value.shape, ray.gauge.size) for key, value in ray.point.items()}
    return ray.value / float(Sizes(ray.values, whole)(ray.raw.objective))


def _curved_rows(ray: DualPoint) -> list[tuple[cp.Constraint, Array]]:
    """The dual's curved constraints, with the rows of each that the ray makes use of."""
    raw = ray.raw
    edges = (each for each in raw.edges if not isinstance(each, Equality))
    curved = [*(each for each in raw.constraints if not is_polyhedral(each)), *edges]
    used = [
        cones.by_row(each, [ray.gauge.terms(side) for side in sides(each)]).any(axis=-1)
        for each in curved
    ]
    return [(each, np.asarray(rows)) for each, rows in zip(curved, used, strict=True) if rows.any()]


def _is_robust(ray: DualPoint) -> bool:
    """On the edge of a curved cone, an error of ε can buy a contradiction of √ε from nothing.

    So there a ray must either lie inside by far more than its error, or be very strong.
    """
    errors = [
        *ray.residuals,
        *(cones.violation(c, [*map(ray.values, sides(c))]) for c in ray.raw.constraints),
    ]
    noise = (
        100
        * max(largest(errors) / max(largest(ray.terms), ray.gauge.size), ROUNDING)
        * ray.gauge.size
    )
    return _strength(ray) >= RAY_STRONG or all(
        np.all(np.asarray(cones.slack(each, [*map(ray.values, sides(each))]))[rows] > noise)
        for each, rows in _curved_rows(ray)
    )


def _size(constraint: cp.Constraint, part: cp.Variable) -> cp.Expression:
    if isinstance(constraint, PSD):
        return cp.sum(al.real(cp.trace(part)))
    if isinstance(constraint, Inequality):
        return cp.sum(part)
    pieces = [cp.real(part), cp.imag(part)] if part.is_complex() else [part]
    return sum(cp.sum(cp.abs(piece)) for piece in pieces)


@dataclass(frozen=True, eq=False)
class Descent:
    """A feasible point, and a direction along which it stays so and improves by `rate` a step."""

    start: PrimalPoint
    direction: Point
    rate: float
    check: Check


def dual_model(raw: RawDual) -> Model:
    """The raw dual as a problem in its own right. Its first blocks are the equations."""
    constraints = [condition.constraint for condition in raw.program().conditions]
    blocks = tuple(Block(each, (Source("", None, each.shape),)) for each in constraints)
    return Model(raw.objective, -1.0, blocks)


def descent_ray(raw: RawDual, feasible: Sequence[PrimalPoint], budget: Budget) -> Descent | None:
    """A direction of descent is a Farkas ray of the dual: its multipliers of stationarity."""
    ray = farkas_ray(dual_model(raw), budget, "unbounded ray")
    if ray is None:
        return None
    direction = complete({}, raw.model.variables)
    for i, equation in enumerate(raw.equations):
        equation.place(direction[equation.variable.id], -ray.multipliers(i)[0])
    length = largest(direction)
    start = (
        min(feasible, key=lambda each: each.error)
        if feasible
        else feasible_point(raw.model, budget)
    )
    if start is None or not length > 0:
        return None
    direction = {v.id: project(v, direction[v.id] / length) for v in raw.model.variables}
    check = Check(ray.error, ray_tolerance(ray.raw.model))
    cleaned = reversed([direction, *without_noise(direction)])
    descents = (Descent(start, each, ray.value / length, check) for each in cleaned)
    return next((each for each in descents if is_descent(each, budget.tol)), None)


def feasible_point(
    model: Model, budget: Budget, name: str = "feasibility", tries: int = 4
) -> PrimalPoint | None:
    origin = PrimalPoint(model, complete({}, model.variables), budget.tol)
    if origin.error == 0:
        return origin
    side = Side(name, feasibility_model(model).problem())
    for point in budget.points(side, model.variables, tries):
        for each in (point, *without_noise(point)):
            if (measured := PrimalPoint(model, each, budget.tol)).error <= budget.tol:
                return measured
    return None


def is_descent(descent: Descent, tol: float) -> bool:
    """Walk along the ray in the user's own expressions, out to a million times the start.

    Each row is measured against its own terms there. Else an entry of −1e-12 would pass for 0 in
    x >= 0, and yet do real work where it meets a coefficient of 1e12.
    """
    start, model = descent.start, descent.start.model
    constraints = [*(b.constraint for b in model.blocks), *(each for _, each in model.domain)]
    flat = [each for each in constraints if all(side.is_affine() for side in sides(each))]
    for multiple in (1.0, 1e3, 1e6, _BEYOND):
        distance = max(1.0, start.gauge.size) * multiple
        moves = {k: distance * direction for k, direction in descent.direction.items()}
        values = Values({k: x + moves[k] for k, x in start.point.items()})
        sizes = Sizes(values, {k: np.abs(moves[k]) + max(1.0, start.gauge.size) for k in moves})
        gain = start.value - model.sense * float(values(model.objective))
        if multiple < _BEYOND and not gain >= descent.rate * distance / 2 > 0:
            return False
        for constraint in constraints if multiple < _BEYOND else flat:
            at, scales = ([*map(each, sides(constraint))] for each in (values, sizes))
            if cones.violation(constraint, at).any() and np.any(
                cones.relative_violation(constraint, at, scales) > tol
            ):
                return False
    return True
