"""What a point of a smooth problem shows: its value bounds p*, if it is feasible to rounding."""

from typing import Protocol

from duality.judge.claims import Nearness
from duality.judge.evidence import Basis, Bound, Claim
from duality.model.arrays import Array, relative
from duality.model.tolerances import EPSILON, ROUNDING


class SmoothPoint(Protocol):
    """A point with its objective's value, each row's miss, and the terms of both."""

    value: float

    @property
    def basis(self) -> Basis:
        """`tolerance`, where the terms come from numerical derivatives."""

    @property
    def misses(self) -> Array: ...

    @property
    def terms(self) -> Array:
        """The objective's first, and then each row's."""


def violation_of(point: SmoothPoint) -> float:
    """The largest miss of a row over its own terms, with no floor."""
    return float(relative(point.misses, point.terms[1:]).max()) if point.misses.any() else 0.0


def doubt_of(point: SmoothPoint) -> float:
    """The error that rounding may have left in the point's value."""
    return EPSILON * float(point.terms[0])


def smooth_bound(point: SmoothPoint) -> Bound | None:
    """The point's bound on p*, if it is feasible."""
    if violation_of(point) > ROUNDING:
        return None
    return Bound(point.value, point.basis, doubt_of(point), point)


def smooth_claim(point: SmoothPoint, near: Nearness) -> Claim:
    """The claim that a given point is optimal."""
    return Claim(point.value, near.basis, doubt_of(point), near.is_feasible, point)
