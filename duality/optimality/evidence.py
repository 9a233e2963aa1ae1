"""Evidence: all that a search hands to the judge, in the same terms for every family of problems.

Values are those of the objective that is minimized, so that d* <= p*.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from duality.optimality.checks import Check


class Basis(StrEnum):
    """What a bound or a verdict rests on, from the firmest to the weakest."""

    #: Witnesses that the proof checker accepted.
    EXACT = "exact"
    #: Points or rays that are feasible to rounding.
    ROUNDING = "rounding"
    #: A bound that a solver's branch and bound only claims.
    SEARCH = "search"
    #: Small residuals alone.
    TOLERANCE = "tolerance"


def weakest(*bases: Basis) -> Basis:
    """What a conclusion from all of these rests on."""
    return max(bases, key=list(Basis).index)


@dataclass(frozen=True)
class Bound:
    """A bound on an optimal value. Rounding may have moved `value` by up to `error`."""

    value: float
    basis: Basis
    error: float = 0.0

    @property
    def low(self) -> float:
        return self.value - self.error

    @property
    def high(self) -> float:
        return self.value + self.error


@dataclass(frozen=True)
class Claim(Bound):
    """The value of a solution that somebody else calls optimal.

    `is_feasible` is None if neither that nor its opposite was shown.
    """

    is_feasible: bool | None = True


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What is known about a problem. A bound that is None is not known."""

    tol: float
    #: The unit of errors in value.
    scale: float = 1.0
    #: The KKT conditions, at the point and multipliers that are reported.
    checks: Mapping[str, Check] = field(default_factory=dict)
    #: p* <= upper, by a feasible point; −inf by a direction of descent from one.
    upper: Bound | None = None
    #: d* >= lower, by a feasible point of the dual; +inf by a Farkas ray.
    lower: Bound | None = None
    #: p* >= primal_floor by other means than duality: a search, enumeration or facial reduction.
    primal_floor: Bound | None = None
    #: d* <= dual_ceiling.
    dual_ceiling: Bound | None = None
    #: The solution under judgement, if one was given.
    claim: Claim | None = None
    #: What it rests on that the point meets the local KKT conditions, if it does.
    stationary: Basis | None = None
