"""The records that a Report holds for each constraint and for each solver."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from duality.judge.checks import Check
from duality.judge.evidence import Basis
from duality.judge.verdict import Verdict
from duality.model.arrays import Array


@dataclass(frozen=True, eq=False)
class ConstraintResult:
    """One constraint at the reported point. `multiplier` has an array for each argument.

    The other arrays have an entry for each row: an entry of `<=` or `==`, or one whole cone.
    `price` is the row's multiplier, or for a cone its norm. `gap` is its term of the duality gap.

    A row is `degenerate` if it binds with the multiplier 0, or that may not be unique.
    """

    label: str
    multiplier: tuple[Array, ...]
    price: Array
    slack: Array
    gap: Array
    active: Array
    degenerate: Array
    #: The rows' own names, where a file gave them.
    names: tuple[str, ...] | None = None
    #: The rows whose multipliers may not be unique, if that was examined.
    _doubtful: Array | None = None

    def parts_at(self, row: int) -> list[Array]:
        """Return a named row's share of each array of the multiplier. Cones have a column each."""
        return [np.atleast_1d(part)[..., row] for part in self.multiplier]

    def row_name(self, place: int) -> str:
        return row_name(self.label, self.price.shape, place, self.names)


def row_name(label: str, shape: tuple[int, ...], place: int, names: Sequence[str] | None) -> str:
    """Return a row's printed name, such as supply[2, 0]. `place` counts in row-major order."""
    if names:
        return label if names[place] == label else f"{names[place]} ({label})"
    if np.prod(shape) <= 1:
        return label
    return f"{label}[{', '.join(map(str, np.unravel_index(place, shape)))}]"


@dataclass(frozen=True, eq=False)
class SolverResult:
    """What one solver's answers established."""

    solver: str
    verdict: Verdict
    primal_value: float
    dual_value: float
    checks: Mapping[str, Check]
    evidence: Basis | None = None


@dataclass(frozen=True)
class LocalResult:
    """What holds at a point of a smooth problem that need not be convex.

    `second_order` is minimum, maximum, saddle or undecided; None if the point is not stationary.
    `derivative_error` is the largest estimated error of a first derivative.
    """

    licq: bool
    mfcq: bool
    second_order: str | None
    derivative_error: float
