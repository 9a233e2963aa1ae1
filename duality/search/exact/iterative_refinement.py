"""Solve an LP exactly, by iterative refinement around HiGHS.

HiGHS proposes a basis, whose point and multipliers are then computed in rationals. Whatever they
still violate is magnified to size 1, and HiGHS goes on from that basis.
"""

from collections.abc import Iterable
from typing import Any

import highspy
import numpy as np
import scipy.sparse as sp
from flint import fmpq

from duality.conic.highs import Highs
from duality.judge.proof.checker import ZERO, Vector, combination, dot
from duality.judge.proof.rationals import nearest
from duality.runtime.deadline import Deadline
from duality.search.exact.float_program import float_matrix
from duality.search.exact.linear_systems import solve_exactly
from duality.search.exact.simplex import Lp, Range, Vertex, simplex

_ROUNDS = 12
#: Where refinement fails, an LP of up to this many rows × columns is pivoted in rationals.
_SMALL = 3000
#: After magnification, a bound beyond this is left out, and a cost beyond it is cut down to it.
_FAR = 1e10
#: The basic variables, the rows that bind, and the rows whose multiplier is kept.
_Basis = tuple[list[int], list[int], set[int]]
_STATUS = highspy.HighsBasisStatus
_OPTIONS = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}


def vertex(lp: Lp, deadline: Deadline) -> Vertex:
    """Return the LP's optimal vertex or, failing that, the last feasible points that were met."""
    deadline.check()
    down = [_unit(row.values()) for row, _ in lp.rows]
    rows = [
        {j: entry * d for j, entry in row.items()}
        for (row, _), d in zip(lp.rows, down, strict=True)
    ]
    deadline.check()
    across = [_unit(column.values()) for column in columns_of(rows, len(lp.columns))]
    ranges = [_times(each, 1 / a) for each, a in zip(lp.columns, across, strict=True)]
    ranges += [_times(each, d) for (_, each), d in zip(lp.rows, down, strict=True)]
    rows = [{j: entry * across[j] for j, entry in row.items()} for row in rows]
    deadline.check()
    refiner = _Refiner({j: c * across[j] for j, c in lp.cost.items()}, rows, ranges, deadline)
    refiner.most_bits = lp.most_bits
    found = refiner.run(lp.enough)
    if not found.is_final and len(rows) * len(lp.columns) <= _SMALL:
        return simplex(lp, deadline)
    return Vertex(
        None if found.x is None else {j: v * across[j] for j, v in found.x.items() if v != 0},
        None if found.y is None else {i: v * down[i] for i, v in found.y.items() if v != 0},
        found.is_final,
    )


def columns_of(rows: Iterable[Vector], width: int) -> list[Vector]:
    """Return the columns of a matrix that is given by its rows."""
    columns: list[Vector] = [{} for _ in range(width)]
    for i, row in enumerate(rows):
        for j, entry in row.items():
            columns[j][i] = entry
    return columns


def _exponents(values: Iterable[fmpq | None]) -> list[int]:
    return [v.p.bit_length() - v.q.bit_length() for v in values if v is not None and v != 0]


def _unit(values: Iterable[fmpq]) -> fmpq:
    """Return the power of 2 that brings the largest value near 1."""
    return fmpq(2) ** -max(_exponents(values), default=0)


def _typical_unit(values: Iterable[fmpq | None]) -> fmpq:
    return fmpq(2) ** -int(np.median(_exponents(values) or [0]))


def _times(ends: Range, factor: fmpq) -> Range:
    low, high = (None if end is None else end * factor for end in ends)
    return low, high


class _Refiner:
    """The state of the refinement of one scaled LP.

    Row i gets a variable n + i for its value, so that its multiplier can be a cost.
    """

    def __init__(
        self, cost: Vector, rows: list[Vector], ranges: list[Range], deadline: Deadline
    ) -> None:
        self.cost, self.rows, self.ranges, self.deadline = cost, rows, ranges, deadline
        self.most_bits = np.inf
        self.n = len(ranges) - len(rows)
        self.columns = columns_of(rows, self.n)
        self.x: Vector = {}
        self.y: Vector = {}
        self.values = [ZERO] * len(ranges)
        self.reduced = [cost.get(j, ZERO) for j in range(len(ranges))]
        A = sp.hstack([float_matrix(rows, self.n), -sp.eye_array(len(rows))])
        self.highs = Highs(np.zeros(len(ranges)), A, (0, 0), (0, 0), settings=_OPTIONS)

    def run(self, enough: fmpq | None) -> Vertex:
        primal = _typical_unit(end for ends in self.ranges for end in ends)
        dual, found = _typical_unit(self.cost.values()), Vertex()
        for _ in range(_ROUNDS):
            if (basis := self._improve(primal, dual)) is None:
                break
            primal_errors, dual_errors, is_dual_feasible = [], [], True
            for value, (low, high) in zip(self.values, self.ranges, strict=True):
                if low is not None and value < low:
                    primal_errors.append(low - value)
                if high is not None and value > high:
                    primal_errors.append(value - high)
            if not primal_errors and enough is not None and dot(self.cost, self.x) <= enough:
                return Vertex(self.x, None, is_final=True)
            self._update_multipliers(*basis)
            for value, cost, ends in zip(self.values, self.reduced, self.ranges, strict=True):
                end = ends[cost < 0]
                if cost != 0 and (end is None or end != value):
                    dual_errors.append(cost)
                    is_dual_feasible &= end is not None
            found = Vertex(
                found.x if primal_errors else self.x, self.y if is_dual_feasible else found.y
            )
            if not primal_errors and not dual_errors:
                return Vertex(self.x, self.y, is_final=True)
            primal = _unit(primal_errors) if primal_errors else primal
            dual = _unit(dual_errors) if dual_errors else dual
        return found

    def _improve(self, primal: fmpq, dual: fmpq) -> _Basis | None:
        """Let HiGHS correct the errors, magnified by these factors, and move to its point."""
        self.deadline.check()
        size, highs = len(self.ranges), self.highs.native
        gaps = np.array(
            [
                [np.nan if end is None else nearest((end - value) * primal) for end in ends]
                for value, ends in zip(self.values, self.ranges, strict=True)
            ]
        ).reshape(size, 2)
        lower = np.where(gaps[:, 0] > -_FAR, np.minimum(gaps[:, 0], _FAR**1.5), -np.inf)
        upper = np.where(gaps[:, 1] < _FAR, np.maximum(gaps[:, 1], -(_FAR**1.5)), np.inf)
        costs = np.clip([nearest(cost * dual) for cost in self.reduced], -_FAR, _FAR)
        everything = np.arange(size, dtype=np.int32)
        highs.changeColsBounds(size, everything, lower, upper)
        highs.changeColsCost(size, everything, costs)
        for presolve in ("on", "off"):
            highs.setOptionValue("presolve", presolve)
            if self.highs.run(self.deadline.left) == "Optimal" or not size:
                try:
                    return self._move_to(highs.getBasis(), np.isfinite(lower), np.isfinite(upper))
                except ZeroDivisionError:
                    pass  # The basis is singular in exact arithmetic.
            self.deadline.check()
            highs.clearSolver()
        return None

    def _move_to(self, basis: Any, has_lower: Any, has_upper: Any) -> _Basis:
        n, states, held = self.n, basis.col_status, {}
        for j, (state, (low, high)) in enumerate(zip(states, self.ranges, strict=True)):
            if state != _STATUS.kBasic:
                is_high = has_upper[j] and (state == _STATUS.kUpper or not has_lower[j])
                end = high if is_high else low if has_lower[j] else None
                held[j] = self.values[j] if end is None else end
        # Where HiGHS's own slack is basic, the row does not bind, and keeps its multiplier.
        loose = {i for i, state in enumerate(basis.row_status) if state == _STATUS.kBasic}
        basic = [j for j in range(n) if j not in held]
        tight = [i for i in range(len(self.rows)) if n + i in held and i not in loose]
        x = {j: value for j, value in held.items() if j < n and value != 0}
        right = [held[n + i] - dot(self.rows[i], x) for i in tight]
        x |= solve_exactly(
            [self.rows[i] for i in tight], right, basic, self.deadline, self.most_bits
        )
        self.x = x
        self.values = [x.get(j, ZERO) for j in range(n)] + [dot(row, x) for row in self.rows]
        return basic, tight, loose

    def _update_multipliers(self, basic: list[int], tight: list[int], loose: set[int]) -> None:
        y = {i: self.y[i] for i in loose if i in self.y}
        right = [-self.cost.get(j, ZERO) - dot(self.columns[j], y) for j in basic]
        if any(each != 0 for each in right):
            y |= solve_exactly(
                [self.columns[j] for j in basic], right, tight, self.deadline, self.most_bits
            )
        self.y = y
        reduced = combination([(1, self.cost), *((y[i], self.rows[i]) for i in y)])
        self.reduced = [reduced.get(j, ZERO) for j in range(self.n)]
        self.reduced += [-y.get(i, ZERO) for i in range(len(self.rows))]
