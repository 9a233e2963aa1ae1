"""The upper bound on p* that a point of a smooth problem gives, if it is feasible to rounding."""

from typing import Protocol

from duality.judge.claims import Nearness
from duality.judge.evidence import Basis, Bound, Claim
from duality.model.arrays import Array, relative
from duality.model.tolerances import EPSILON, ROUNDING


class SmoothPoint(Protocol):
    """A point with its objective value, and each constraint's violation in `misses`."""

    value: float

    @property
    def basis(self) -> Basis:
        """The kind of evidence. It is `tolerance` if `terms` come from numerical derivatives."""

    @property
    def misses(self) -> Array: ...

    @property
    def terms(self) -> Array:
        """The magnitudes that are summed in the objective, and then in each constraint."""


def violation_of(point: SmoothPoint) -> float:
    """Return the largest violation of a row relative to its terms, with no absolute floor."""
    return float(relative(point.misses, point.terms[1:]).max()) if point.misses.any() else 0.0


def value_error_of(point: SmoothPoint) -> float:
    """Return the error that rounding may have left in the point's value."""
    return EPSILON * float(point.terms[0])


def smooth_bound(point: SmoothPoint) -> Bound | None:
    """Return the point's bound on p*, if it is feasible."""
    if violation_of(point) > ROUNDING:
        return None
    return Bound(point.value, point.basis, value_error_of(point), point)


def smooth_claim(point: SmoothPoint, near: Nearness) -> Claim:
    """Return the claim that a given point is optimal."""
    return Claim(point.value, near.basis, value_error_of(point), near.is_feasible, point)
