"""The evidence that a search hands to the judge: bounds and checks, for any family of problems.

Values are those of the objective that is minimized, so that d* <= p*. A *witness* is the point or
the ray from which a bound follows. A point is *feasible to rounding* as `feasibility.py` defines.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Final

from duality.judge.checks import Check


class Basis(StrEnum):
    """The kind of evidence for a bound or a verdict, from the strongest to the weakest."""

    #: Witnesses that the proof checker accepted.
    EXACT = "exact"
    #: Points or rays that are feasible to rounding.
    ROUNDING = "rounding"
    #: A bound that a solver's branch and bound only claims.
    SEARCH = "search"
    #: Small residuals alone. They can show only `stationary` or `refuted`.
    TOLERANCE = "tolerance"


def weakest(*bases: Basis) -> Basis:
    """Return the weakest basis, which is that of a conclusion drawn from all of them."""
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
        """Leave the witness out of a copy, since it holds the whole model."""
        return {**vars(self), "witness": None}

    @property
    def low(self) -> float:
        return self.value - self.error

    @property
    def high(self) -> float:
        return self.value + self.error


class Claim(Bound):
    """The value of a solution that the user or another program says is optimal.

    `is_feasible` is None if it was shown neither feasible nor infeasible.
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
    """Turn a bound on the minimum of −f into one on the maximum of f."""
    return bound and Bound(-bound.value, bound.basis, bound.error)


def weakened(bound: Bound | None, basis: Basis) -> Bound | None:
    """Return the bound, for a conclusion that also depends on evidence of this kind."""
    return bound and Bound(bound.value, weakest(bound.basis, basis), bound.error, bound.witness)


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
    #: p* >= primal_floor by other means than duality: a tree, a search or facial reduction.
    primal_floor: Bound | None = None
    #: d* <= dual_ceiling.
    dual_ceiling: Bound | None = None
    #: The solution that is being checked, if one was given.
    claim: Claim | None = None
    #: The kind of evidence that the point meets the local KKT conditions, if it does.
    stationary: Basis | None = None


def without_witnesses(evidence: Evidence) -> Evidence:
    """Return a copy of the evidence without its witnesses, which hold the model."""
    bounds = {name: copy(each) for name, each in vars(evidence).items() if isinstance(each, Bound)}
    return replace(evidence, **bounds)  # type: ignore[arg-type]
