"""Certificates of infeasibility and unboundedness.

A Farkas ray is a feasible dual point of the problem "minimize 0" with a positive value: the
constraints, each times its multiplier, sum to "a positive number <= 0".
"""

from dataclasses import dataclass

import numpy as np

from duality.model.arrays import relative
from duality.model.trees import sides
from duality.model.values import Point, Sizes, Values
from duality.optimality import cones
from duality.optimality.evidence import Basis
from duality.optimality.feasibility import largest
from duality.optimality.points import DualPoint, PrimalPoint
from duality.optimality.tolerances import EPSILON, NO_INTERIOR, ROUNDING


@dataclass(frozen=True, eq=False)
class Ray:
    """A Farkas ray that was checked."""

    point: DualPoint
    basis: Basis


def as_ray(point: DualPoint, allows_edge: bool = False) -> Ray | None:
    """The point as a ray, if its variables cancel and a contradiction beyond rounding remains.

    On the edge of a curved cone, a miss of ε can buy a contradiction of √ε from nothing, and two
    such steps ε^¼. So there the contradiction, against the data, must be larger than that.
    """
    if point.linear_error > ROUNDING or not point.value > ROUNDING * point.value_terms:
        return None
    if point.is_inside:
        return Ray(point, Basis.ROUNDING)
    whole = {key: np.full(value.shape, point.size) for key, value in point.point.items()}
    strength = point.value / float(Sizes(point.values, whole)(point.raw.objective))
    miss = max(largest(map(point.misses, point.curved)) / point.size, EPSILON)
    if allows_edge and miss <= min(strength**4, NO_INTERIOR):
        return Ray(point, Basis.TOLERANCE)
    return None


@dataclass(frozen=True, eq=False)
class Descent:
    """A feasible point, and a direction along which it stays so and improves by `rate` a step.

    The direction comes from a Farkas ray of the dual, which has this `error`.
    """

    start: PrimalPoint
    direction: Point
    rate: float
    basis: Basis = Basis.ROUNDING
    error: float = 0.0


def is_descent(descent: Descent, tol: float) -> bool:
    """Whether the direction holds up when it is walked in the user's own expressions.

    The ray of the dual is the certificate. This guards the direction that is shown for it.
    """
    start, model = descent.start, descent.start.model
    size = max(1.0, start.size)
    for length in (size, 1e3 * size, 1e6 * size):
        moves = {k: length * direction for k, direction in descent.direction.items()}
        values = Values({k: x + moves[k] for k, x in start.point.items()})
        sizes = Sizes(values, {k: np.abs(moves[k]) + size for k in moves})
        gain = start.value - model.sense * float(values(model.objective))
        if not gain + EPSILON * float(sizes(model.objective)) >= descent.rate * length / 2 > 0:
            return False
        for each in model.conditions:
            misses = cones.violation(each, [*map(values, sides(each))])
            terms = cones.by_row(each, [*map(sizes, sides(each))]).max(axis=-1)
            if np.any(relative(misses, terms) > tol):
                return False
    return True
