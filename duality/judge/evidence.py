"""Evidence: all that a search hands to the judge, in the same terms for every family of problems.

Values are those of the objective that is minimized, so that d* <= p*.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Final

from duality.judge.checks import Check


class Basis(StrEnum):
    """What a bound or a verdict rests on, from the firmest to the weakest."""

    #: Witnesses that the proof checker accepted.
    EXACT = "exact"
    #: Points or rays that are feasible to rounding.
    ROUNDING = "rounding"
    #: A bound that a solver's branch and bound only claims.
    SEARCH = "search"
    #: Small residuals alone. They can show only `stationary` or `refuted`.
    TOLERANCE = "tolerance"


def weakest(*bases: Basis) -> Basis:
    """What a conclusion from all of these rests on."""
    return max(bases, key=list(Basis).index)


class Bound:
    """A bound on an optimal value. Rounding may have moved `value` by up to `error`.

    Only this package makes one, from the `witness` that it checked: a point, or a ray.
    """

    witness: object = None

    def __init__(
        self, value: float, basis: Basis, error: float = 0.0, witness: object = None
    ) -> None:
        self.value: Final = value
        self.basis: Final = basis
        self.error: Final = error
        self.witness = witness

    def __getstate__(self) -> dict[str, object]:
        """A copy leaves out the witness, which holds the whole model."""
        return {**vars(self), "witness": None}

    @property
    def low(self) -> float:
        return self.value - self.error

    @property
    def high(self) -> float:
        return self.value + self.error


class Claim(Bound):
    """The value of a solution that somebody else calls optimal.

    `is_feasible` is None if neither that nor its opposite was shown.
    """

    def __init__(
        self,
        value: float,
        basis: Basis,
        error: float = 0.0,
        is_feasible: bool | None = True,
        witness: object = None,
    ) -> None:
        super().__init__(value, basis, error, witness)
        self.is_feasible: Final = is_feasible


def negated(bound: Bound | None) -> Bound | None:
    """A bound on a minimum of −f, as one on the maximum of f."""
    return bound and Bound(-bound.value, bound.basis, bound.error)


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


def without_witnesses(evidence: Evidence) -> Evidence:
    """The evidence, holding no model."""
    bounds = {name: copy(each) for name, each in vars(evidence).items() if isinstance(each, Bound)}
    return replace(evidence, **bounds)  # type: ignore[arg-type]
