"""Certificates of infeasibility and unboundedness.

A Farkas ray is a feasible dual point of the problem "minimize 0" with a positive value: the
constraints, each times its multiplier, sum to "a positive number <= 0".
"""

from dataclasses import dataclass

import numpy as np

from duality.conic import cones
from duality.judge.evidence import Basis, Bound, weakest
from duality.judge.points import DualPoint, PrimalPoint
from duality.model.arrays import relative
from duality.model.tolerances import EPSILON, ON_A_FACE, ROUNDING
from duality.model.trees import sides
from duality.model.values import Point, Sizes, Values


def infeasibility_bound(ray: DualPoint) -> Bound | None:
    """Return d* = +inf, if the point is a Farkas ray whose value is above its rounding error."""
    noise = max(ROUNDING * ray.value_terms, ray.doubt, ON_A_FACE * ray.face_terms)
    if ray.is_feasible and ray.value > noise:
        return Bound(np.inf, Basis.ROUNDING, 0.0, ray)
    return None


@dataclass(frozen=True, eq=False)
class Descent:
    """A feasible point, and a feasible direction along which the value falls by `rate` a step.

    The direction comes from a Farkas ray of the dual, whose relative violation is `error`.
    """

    start: PrimalPoint
    direction: Point
    rate: float
    error: float = 0.0


def unboundedness_bound(descent: Descent, ray: DualPoint, tol: float) -> Bound | None:
    """Return p* = −inf, if the start is feasible and `ray` shows the dual infeasible."""
    if descent.start.bound() and infeasibility_bound(ray) and _is_descent(descent, tol):
        return Bound(-np.inf, Basis.ROUNDING, 0.0, descent.start)
    return None


def integer_unboundedness_bound(relaxed: Bound, point: PrimalPoint) -> Bound | None:
    """Return p* = −inf, if the relaxation is unbounded and the integer point is feasible.

    For rational data, a ray of the relaxation can be scaled to join integer points (Meyer, 1974).
    """
    if relaxed.value == -np.inf and point.bound():
        return Bound(-np.inf, weakest(relaxed.basis, Basis.ROUNDING), 0.0, point)
    return None


def _is_descent(descent: Descent, tol: float) -> bool:
    """Check the direction by evaluating the model at three points along it.

    The ray of the dual is the certificate. This checks the direction that the report shows for it.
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
