"""The shadow prices of a verified convex problem, with their intervals and ranges.

An LP or a QP is solved again in its matrix form, that answer is checked as another program's would
be, and `ranging` works from it. With curved cones, the optimum is a convex function of a right
side, so the prices a little to its left and right enclose all those that are valid.
"""

from collections.abc import Callable
from dataclasses import replace

import cvxpy as cp
import numpy as np

from duality.convex.activity import activity
from duality.convex.given import judge_given
from duality.convex.outcome import Outcome
from duality.convex.ranging import Extent, Ranging
from duality.model.arrays import Array
from duality.model.internals import Wrap, index, special_index
from duality.model.names import entry_names
from duality.model.problem import Source
from duality.model.spaces import complete, is_plain
from duality.model.values import Point, Values
from duality.optimality.verdict import Verdict
from duality.report.prices import ColumnCosts, RowPrices
from duality.solve.budget import Budget
from duality.solve.side import Side, Solution

_UNKNOWN = (np.nan, np.nan)
#: With curved cones, a right side moves by this share of its row's terms. The prices there are
#: good to about the second share, and an interval that is narrower counts as one price.
_STEP, _ACCURACY = 1e-5, 1e-3


class Analysis:
    """The prices at the optimum of an outcome that is verified."""

    def __init__(self, outcome: Outcome, budget: Budget) -> None:
        assert outcome.pair is not None
        self._model = model = outcome.pool.raw.model
        self._budget, self._side = budget, Side("sensitivity", model.problem())
        self._point: Point = outcome.pair.primal.point
        self._multipliers = [outcome.pair.dual.multipliers(i)[0] for i in range(len(model.blocks))]
        self._is_active = [active for _, active in activity(outcome.pair.primal, budget.tol)]
        self._ranging: Ranging | None = None
        self._labels = self._side.row_labels()
        form = self._side.form
        self.is_curved = form is not None and bool(form.cones.kinds)
        self.is_linear = form is not None and not self.is_curved and not form.P.nnz
        if form is not None and not self.is_curved and (solution := self._checked(outcome)):
            assert solution.vectors is not None
            ranging = Ranging(form, *solution.vectors, budget.deadline)
            self._ranging = ranging if ranging.is_well_scaled else None
            self._point = {**self._point, **self._side.point_at(ranging.x)}
            z = np.append(0.0, ranging.z)
            self._multipliers = [np.sign(k) * z[np.abs(k).astype(int)] for k in self._labels]

    @property
    def has_ranges(self) -> bool:
        """Whether intervals and ranges can be sought at all."""
        return self._side.form is None or self.is_curved or self._ranging is not None

    def _checked(self, outcome: Outcome) -> Solution | None:
        """An answer in matrix form whose point and multipliers the judge accepts."""
        for _, solution in self._budget.solutions(self._side):
            if solution.point and solution.multipliers is not None and all(solution.multipliers):
                point = {**self._point, **solution.point}
                judged = judge_given(outcome, point, solution.multipliers, self._budget)
                if judged.verdict is Verdict.VERIFIED:
                    return solution
        return None

    def rows(self) -> list[RowPrices]:
        """The prices of each constraint that has real right sides."""
        model, places = self._model, self._labels
        priced = [
            (i, source)
            for i, source in model.sources
            if source.direction and model.blocks[i].sides[0].is_real()
        ]
        # All the intervals come first, so that a time limit cuts the ranges.
        intervals = [self._interval(i, source, places[i]) for i, source in priced]
        return [
            RowPrices(
                source.label,
                source.names,
                self._prices(i, source),
                *interval,
                *self._right_sides(source, places[i]),
            )
            for (i, source), interval in zip(priced, intervals, strict=True)
        ]

    def _prices(self, block: int, source: Source) -> Array:
        multipliers = np.ravel(source.extract(self._multipliers[block] * self._is_active[block]))
        return np.asarray(self._model.sense * source.direction * multipliers + 0.0)

    def _interval(self, block: int, source: Source, labels: Array) -> tuple[Array, Array]:
        labels = np.ravel(source.extract(labels))
        is_active = np.ravel(source.extract(self._is_active[block])).astype(bool)
        if self._ranging is not None:
            changes = _extents(self._ranging.multiplier, labels)
        else:
            z = np.sign(labels) * np.ravel(source.extract(self._multipliers[block]))
            by_row = dict(zip(np.abs(labels).astype(int) - 1, z, strict=True))
            changes = _extents(lambda i: self._by_stepping(i, by_row[i]), labels * is_active)
        changes[~is_active & np.isnan(changes[:, 0])] = 0.0
        return _around(self._prices(block, source), self._model.sense * source.direction * changes)

    def _by_stepping(self, i: int, multiplier: float) -> Extent:
        """How far the form's zᵢ can move at most, from solves with bᵢ a little higher and lower."""
        side, budget, form = self._side, self._budget, self._side.form
        if form is None or not self.is_curved or budget.is_spent:
            return _UNKNOWN
        size = max(float(np.abs(each).max(initial=0.0)) for each in self._point.values())
        step = _STEP * (abs(form.b[i]) + abs(form.A[[i]]).max() * size or 1.0)
        changes = []
        for way in (1, -1):
            moved = replace(form, b=form.b + way * step * (np.arange(len(form.b)) == i))
            solution = side.solve_instead(moved, budget.attempts(side)[0], budget.deadline)
            change = -way * np.inf if solution.run.status == "infeasible" else np.nan
            if solution.vectors is not None and solution.run.status in ("optimal", "inaccurate"):
                change = solution.vectors[1][i] - multiplier
            changes.append(change)
        largest = max(float(np.abs(each).max(initial=0.0)) for each in self._multipliers)
        noise = _ACCURACY * max(abs(multiplier), _ACCURACY**0.5 * largest)
        low, high = (0.0 if abs(change) <= noise else change for change in changes)
        if i >= form.cones.zero and abs(low + multiplier) <= noise:
            low = -multiplier
        return float(np.minimum(low, 0.0)), float(np.maximum(high, 0.0))

    def _right_sides(self, source: Source, labels: Array) -> tuple[Array, Array]:
        labels, written = np.ravel(source.extract(labels)), source.written
        if self._ranging is None or not self.is_linear or written is None:
            return np.full(len(labels), np.nan), np.full(len(labels), np.nan)
        right = written.args[0 if source.direction > 0 else 1]
        constant = Values(complete({}, right.variables()))(right)
        changes = _extents(self._ranging.right_side, labels)
        return _around(np.broadcast_to(constant, source.shape).ravel(), -source.direction * changes)

    def columns(self) -> list[ColumnCosts]:
        """The reduced costs of each plain real variable of an LP or QP, and an LP's cost ranges."""
        model, form, found = self._model, self._side.form, []
        if form is None or self.is_curved:
            return []
        slopes = np.append(0.0, -(form.A.T @ self._bound_multipliers()))
        for own, variable in model.originals:
            if (
                variable.id not in self._side.column_labels
                or not is_plain(variable)
                or variable.is_complex()
            ):
                continue
            labels = np.ravel(self._side.column_labels[variable.id])
            places = np.abs(labels).astype(int)
            changes = np.full((len(labels), 2), np.nan)
            if self._ranging is not None and self.is_linear:
                changes = _extents(self._ranging.cost, labels)
            costs = model.sense * np.sign(labels) * np.append(0.0, form.q)[places]
            found.append(
                ColumnCosts(
                    variable.name(),
                    entry_names(own),
                    np.ravel(self._point[variable.id]) + 0.0,
                    model.sense * np.sign(labels) * slopes[places] + 0.0,
                    *_around(costs, model.sense * changes),
                )
            )
        return found

    def _bound_multipliers(self) -> Array:
        """The form's z, with 0 for every row but the bounds on variables."""
        assert self._side.form is not None
        z, places = np.zeros(1 + len(self._side.form.b)), self._labels
        for i, source in self._model.sources:
            if _is_bound(source):
                labels = np.ravel(source.extract(places[i]))
                multipliers = np.ravel(source.extract(self._multipliers[i]))
                z[np.abs(labels).astype(int)] = np.sign(labels) * multipliers
        return z[1:]


def _is_bound(source: Source) -> bool:
    """Whether the constraint compares a variable, or entries of it, with constants."""
    if not source.direction or source.written is None:
        return False
    varying = [side for side in source.written.args if not side.is_constant()]
    node = varying[0] if len(varying) == 1 else None
    while isinstance(node, Wrap | index | special_index):
        node = node.args[0]
    return isinstance(node, cp.Variable)


def _extents(extent: Callable[[int], Extent], labels: Array) -> Array:
    """Two changes for each label ±(1 + i), which are ± those of the form's row or column i."""
    found = [extent(int(abs(label)) - 1) if label else _UNKNOWN for label in labels]
    return np.asarray(np.sign(labels)[:, None] * np.reshape(found, (-1, 2)))


def _around(values: Array, changes: Array) -> tuple[Array, Array]:
    """The lower and the upper ends. An end is NaN if either is, and 0 if it is so to rounding."""
    ends = values[:, None] + changes
    ends = np.where(np.abs(ends) <= 1e-12 * np.abs(values[:, None]), 0.0, ends)
    return ends.min(axis=1), ends.max(axis=1)
