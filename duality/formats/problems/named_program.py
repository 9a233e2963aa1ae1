"""A problem with named rows and columns, as files and modelling tools hold it.

Every reader fills a `NamedProgram`, and `conversion` turns that into a CVXPY problem.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

#: A bound or a right side of this size stands for infinity.
INFINITE = 1e20


@dataclass
class Row:
    """low <= Σ linear[j] xⱼ + Σ quadratic[i, j] xᵢxⱼ <= high, or an objective with no limits."""

    name: str
    low: float = -math.inf
    high: float = math.inf
    linear: dict[int, float] = field(default_factory=dict)
    quadratic: dict[tuple[int, int], float] = field(default_factory=dict)

    def add(self, coefficient: float, i: int, j: int | None = None) -> None:
        """Add a term in xᵢ, or in xᵢxⱼ."""
        if j is None:
            self.linear[i] = self.linear.get(i, 0.0) + coefficient
        else:
            pair = min(i, j), max(i, j)
            self.quadratic[pair] = self.quadratic.get(pair, 0.0) + coefficient


@dataclass
class Affine:
    """constant + Σ linear[j] xⱼ."""

    linear: dict[int, float] = field(default_factory=dict)
    constant: float = 0.0

    def add(self, coefficient: float, j: int) -> None:
        """Add a term in xⱼ."""
        self.linear[j] = self.linear.get(j, 0.0) + coefficient


@dataclass
class Cone:
    """The vector of `entries` lies in a cone. `cone_constraints` lists the kinds."""

    name: str
    kind: str
    entries: list[Affine]
    exponents: tuple[float, ...] = ()


@dataclass
class OrderedSet:
    """A special ordered set: the nonzero `members` lie among `order` consecutive ones."""

    name: str
    order: int
    members: list[int]


@dataclass
class Indicator:
    """The linear `row` must hold if the binary `column` has the `value`."""

    column: int
    value: int
    row: Row


class ProgramError(Exception):
    """A fault in a part of a program. The reader adds the place, unless `line` gives it."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


@contextmanager
def at_line(line: int) -> Iterator[None]:
    """Put a ProgramError at this line, which is not the one that is being read."""
    try:
        yield
    except ProgramError as error:
        raise ProgramError(str(error), line) from None


@dataclass
class NamedProgram:
    """Optimize objective + constant, subject to the rest. A column lies in [0, ∞) by default."""

    maximize: bool = False
    objective: Row = field(default_factory=lambda: Row("the objective"))
    constant: float = 0.0
    rows: list[Row] = field(default_factory=list)
    columns: dict[str, int] = field(default_factory=dict)
    lower: dict[int, float] = field(default_factory=dict)
    upper: dict[int, float] = field(default_factory=dict)
    integers: set[int] = field(default_factory=set)
    cones: list[Cone] = field(default_factory=list)
    #: For each semi-continuous column, the end of its range that is nearer to 0. It may not lie
    #: strictly between 0 and that. Its bounds include 0.
    semicontinuous: dict[int, float] = field(default_factory=dict)
    ordered_sets: list[OrderedSet] = field(default_factory=list)
    indicators: list[Indicator] = field(default_factory=list)
    #: Where readers differ, the reading that was taken. The verdict may depend on it.
    notes: list[str] = field(default_factory=list)

    def column(self, name: str) -> int:
        """Return the index of the column with this name, which is added if it is new."""
        return self.columns.setdefault(name, len(self.columns))

    def bounds(self, j: int) -> tuple[float, float]:
        """Return a column's lower and upper bound."""
        return self.lower.get(j, 0.0), self.upper.get(j, math.inf)

    def narrow(self, j: int, low: float, high: float) -> None:
        """Hold a column to this range as well as to its bounds."""
        lower, upper = self.bounds(j)
        self.lower[j], self.upper[j] = max(lower, low), min(upper, high)

    def make_binary(self, j: int) -> None:
        """Make a column whole and in [0, 1]. Tighter bounds stay."""
        self.narrow(j, 0.0, 1.0)
        self.integers.add(j)

    def make_semicontinuous(self, j: int) -> None:
        """Let a column be 0, as well as within its present bounds."""
        low, high = self.bounds(j)
        if low > high:
            low = high = 0.0
        elif low > 0 or high < 0:
            self.semicontinuous[j] = low if low > 0 else high
        self.lower[j], self.upper[j] = min(low, 0.0), max(high, 0.0)

    def add_ordered_set(self, name: str, order: int, weights: list[tuple[int, float]]) -> None:
        """Add a special ordered set, from each member's column and weight."""
        if len({j for j, _ in weights}) < len(weights):
            raise ProgramError(f"the set {name} lists a variable twice")
        if order > 1 and len({weight for _, weight in weights}) < len(weights):
            raise ProgramError(f"two members of the set {name} have one weight, so it has no order")
        if len(weights) > order:
            members = [j for j, _ in sorted(weights, key=lambda pair: pair[1])]
            self.ordered_sets.append(OrderedSet(name, order, members))

    def add_indicator(self, column: int, value: float, row: Row) -> None:
        """Add an indicator constraint. The column's bounds and integrality must be final."""
        low, high = self.bounds(column)
        if column not in self.integers or low < 0 or high > 1:
            name = list(self.columns)[column]
            raise ProgramError(f"{name} must be binary, since it switches {row.name}")
        if value not in (0, 1) or row.quadratic:
            raise ProgramError(f"the indicator {row.name} needs the value 0 or 1, and a linear row")
        self.indicators.append(Indicator(column, int(value), row))


def as_limit(value: float) -> float:
    """Return a bound or a right side, with ±inf for what the formats count as infinite."""
    return math.copysign(math.inf, value) if abs(value) >= INFINITE else value
