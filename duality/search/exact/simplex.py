"""The simplex method in rationals, for small LPs whose answer no floating-point solver can see.

Row i has a variable n + i for its value. Bland's rule (least index) prevents cycling.
"""

from dataclasses import dataclass

from flint import fmpq

from duality.judge.proof.checker import ZERO, Vector, combination, dot
from duality.runtime.deadline import Deadline

#: The least and the greatest value, where None is no limit.
Range = tuple[fmpq | None, fmpq | None]
FREE: Range = (None, None)


@dataclass(frozen=True)
class Lp:
    """Minimize cost·x, with each x in its range in `columns` and each row·x in its own.

    A feasible point whose cost is at most `enough` is good enough. A vertex with more than
    `most_bits` in all is not wanted.
    """

    cost: Vector
    columns: list[Range]
    rows: list[tuple[Vector, Range]]
    enough: fmpq | None = None
    most_bits: float = float("inf")


@dataclass(frozen=True)
class Vertex:
    """An exactly feasible `x`, and multipliers `y` whose reduced costs c + Aᵀy are feasible."""

    x: Vector | None = None
    y: Vector | None = None
    is_final: bool = False


def simplex(lp: Lp, deadline: Deadline) -> Vertex:
    """Return the optimal vertex. It has no `x` if the LP is infeasible, and no `y` if unbounded."""
    n, tableau = len(lp.columns), _Tableau(lp)
    while (i := tableau.violated()) is not None:
        deadline.check()
        if not tableau.repair(i):
            return Vertex()
    is_bounded = True
    while is_bounded and (j := tableau.movable(tableau.cost, -1)) is not None:
        deadline.check()
        is_bounded = tableau.descend(j)
    x = {j: value for j, value in tableau.values.items() if j < n and value != 0}
    y = {j - n: -cost for j, cost in tableau.cost.items() if j >= n}
    return Vertex(x, y if is_bounded else None, is_bounded)


class _Tableau:
    """`lines` has each basic variable, and `cost` the objective, in terms of the others."""

    def __init__(self, lp: Lp) -> None:
        self.ranges = [*lp.columns, *(ends for _, ends in lp.rows)]
        self.cost = combination([(1, lp.cost)])
        self.lines = {len(lp.columns) + i: row for i, (row, _) in enumerate(lp.rows)}
        self.values = {j: self._clipped(j, ZERO) for j in range(len(lp.columns))}
        self.values |= {i: dot(row, self.values) for i, row in self.lines.items()}

    def _clipped(self, j: int, value: fmpq) -> fmpq:
        low, high = self.ranges[j]
        value = value if low is None else max(value, low)
        return value if high is None else min(value, high)

    def _room(self, j: int, upward: bool) -> fmpq | None:
        end = self.ranges[j][upward]
        return None if end is None else abs(end - self.values[j])

    def violated(self) -> int | None:
        outside = (i for i in self.lines if self._clipped(i, self.values[i]) != self.values[i])
        return min(outside, default=None)

    def movable(self, line: Vector, direction: fmpq | int) -> int | None:
        """Return the first variable that has room to move the line's value in the direction."""
        able = (j for j, a in line.items() if a != 0 and self._room(j, a * direction > 0) != ZERO)
        return min(able, default=None)

    def repair(self, i: int) -> bool:
        """Bring a basic variable to its bound. False if nothing can: the LP is infeasible."""
        change = self._clipped(i, self.values[i]) - self.values[i]
        if (j := self.movable(self.lines[i], change)) is not None:
            self._step(j, change / self.lines[i][j], i)
        return j is not None

    def descend(self, j: int) -> bool:
        """Move a variable downhill until something meets a bound. False if nothing ever does."""
        sign = 1 if self.cost[j] < 0 else -1
        rates = {i: sign * line[j] for i, line in self.lines.items() if line.get(j, ZERO) != 0}
        rates[j] = fmpq(sign)
        rooms = {i: self._room(i, rate > 0) for i, rate in rates.items()}
        stops = [(room / abs(rates[i]), i) for i, room in rooms.items() if room is not None]
        if stops:
            length, i = min(stops)
            self._step(j, sign * length, i)
        return bool(stops)

    def _step(self, entering: int, change: fmpq, leaving: int) -> None:
        self.values[entering] += change
        for i, line in self.lines.items():
            self.values[i] += change * line.get(entering, ZERO)
        if entering == leaving:
            return
        line = self.lines.pop(leaving)
        zero = combination([(1 / line[entering], line | {leaving: fmpq(-1)})])

        def without(other: Vector) -> Vector:
            return (
                combination([(1, other), (-other[entering], zero)]) if entering in other else other
            )

        self.lines = {i: without(other) for i, other in self.lines.items()}
        self.lines[entering], self.cost = without({entering: fmpq(1)}), without(self.cost)
