"""The shadow prices of a verified convex problem, with their intervals and ranges.

`refined_optimum.py` gives a pair that is exact to rounding, and `ranging.py` how far it can move,
both in the solvers' matrix form. Here they become figures for the user's own rows and variables,
with the reason for any that is missing.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from duality.analysis.sensitivity.ranging import Extent
from duality.analysis.sensitivity.refined_optimum import Optimum, picked
from duality.conic.budget import Budget
from duality.model.arrays import Array
from duality.model.constraint_lookup import BOUND_LABELS
from duality.model.internals import Equality
from duality.model.names import entry_names
from duality.model.spaces import complete, is_plain
from duality.model.standard_form import Source
from duality.model.tolerances import ROUNDING
from duality.model.trees import variables_in
from duality.model.values import Sizes, Values
from duality.report.sensitivity import ColumnCosts, RowPrices
from duality.search.primal_dual.outcome import Outcome

_UNKNOWN = (np.nan, np.nan)
_ROUGH = (
    "No intervals or ranges are given, since {}. The prices are the multipliers that were "
    "verified, and are only as accurate as the tolerance makes them. One is left out if a second "
    "solve gave another value."
)
#: Ends that need no solve are still read for this many seconds past the time limit.
_GRACE = 0.5
_BADLY_SCALED = "The problem is too badly scaled for intervals and ranges to be found."
_LATE = "Time ran out, so some intervals or ranges are not known; give a longer limit."
_UNCHECKED = (
    "An end of an interval or range is left out where the simplex method's answer failed its check"
)
_AT_A_CORNER = (
    ", or where it depends on the multipliers at a corner of a cone, such as a norm of 0 or a "
    "repeated eigenvalue"
)
NOT_LINEAR = "Ranges of right sides and costs are given only for linear programs."


class PriceAnalysis:
    """The prices at the optimum of an outcome that is verified.

    `notes` says why figures are missing from the tables that were asked for so far.
    """

    def __init__(self, outcome: Outcome, budget: Budget) -> None:
        self._optimum, self._budget = Optimum(outcome, budget), budget
        self._model, self._side = self._optimum.model, self._optimum.side
        form, exact = self._side.form, self._optimum.exact
        self._exact = exact if exact and exact.ranging.is_well_scaled else None
        self._is_curved = form is not None and bool(form.cones.kinds)
        self._is_linear = form is None or not (self._is_curved or form.P.nnz)
        self._written = self._model.written or self._model
        self._point = {**self._optimum.point, **self._model.unpack(self._optimum.point)}
        self._values = Values(self._point)
        self._columns = {} if form is None else self._model.unpack(self._side.column_labels)
        self._multipliers = self._optimum.settled_multipliers()
        self.notes: list[str] = []
        if self._optimum.obstacle:
            self.notes.append(_ROUGH.format(self._optimum.obstacle))
        elif exact and not self._exact:
            self.notes.append(_LATE if budget.is_spent else _BADLY_SCALED)
        elif not self._is_linear:
            self.notes.append(NOT_LINEAR)

    def rows(self) -> list[RowPrices]:
        """Return the prices of each constraint that has real right sides."""
        model = self._model
        priced = [
            (i, source)
            for i, source in model.sources
            if source.direction and model.blocks[i].sides[0].is_real()
        ]
        # All the intervals come first, so that a time limit cuts the ranges.
        found = [self._with_interval(i, source) for i, source in priced]
        if not self._is_linear:
            return found
        return [self._with_range(each, *place) for each, place in zip(found, priced, strict=True)]

    def _with_interval(self, block: int, source: Source) -> RowPrices:
        labels, sign = self._labels(block, source), self._model.sense * source.direction
        prices = sign * np.ravel(source.extract(self._multipliers[block])) + 0.0
        changes = self._extents(self._exact.multiplier if self._exact else None, labels)
        if self._has_constant_rows(block, source):
            least, most = self._constant_rows(block, source)[labels == 0].T
            # A multiplier is free to grow in each direction in which the right side cannot move.
            changes[labels == 0] = np.where(np.column_stack([most, least]), 0, [-np.inf, np.inf])
        unknown = np.full(len(prices), np.nan)
        ends = _around(prices, changes, sign)
        return RowPrices(source.label, source.names, prices, *ends, unknown, unknown)

    def _with_range(self, prices: RowPrices, block: int, source: Source) -> RowPrices:
        assert source.written is not None
        labels, right = self._labels(block, source), source.written.args[source.direction < 0]
        constant = Values(complete({}, right.variables()))(right)
        changes = self._extents(self._exact.right_side if self._exact else None, labels)
        if self._has_constant_rows(block, source):
            changes[labels == 0] = self._constant_rows(block, source)[labels == 0]
        sides = np.broadcast_to(constant, source.shape).ravel()
        if (is_open := np.isinf(sides)).any():
            # The price of an infinite bound holds until the bound reaches the present point.
            left = self._values(source.written.args[source.direction > 0])
            sides = np.where(is_open, np.broadcast_to(left, source.shape).ravel(), sides)
            changes[is_open] = 0.0, np.inf
        low, high = _around(sides, changes, -source.direction)
        return replace(prices, rhs_low=low, rhs_high=high)

    def _labels(self, block: int, source: Source) -> Array:
        return np.ravel(source.extract(self._optimum.labels[block]))

    def _has_constant_rows(self, block: int, source: Source) -> bool:
        """Whether some rows are not in the form, as they hold no variable or an infinite bound."""
        is_missing = self._labels(block, source) == 0
        is_left_out = source.rows is not None and np.all(source.rows.ravel()[is_missing] < 0)
        is_constant = self._model.blocks[block].sides[0].is_constant()
        return bool(
            is_missing.any() and (is_left_out or is_constant) and not self._optimum.obstacle
        )

    def _constant_rows(self, block: int, source: Source) -> Array:
        """For each row, how far its bᵢ can move if it holds no variable."""
        constraint = self._model.blocks[block].constraint
        sizes = Sizes(self._values, {key: np.abs(x) for key, x in self._optimum.point.items()})
        excess = self._values(constraint.expr)
        excess = np.where(excess < -ROUNDING * sizes(constraint.expr), excess, 0.0)
        least = np.ravel(source.extract(excess, -np.inf))
        most = np.full(len(least), 0.0 if isinstance(constraint, Equality) else np.inf)
        return np.column_stack([least, most])

    def _extents(self, extent: Callable[[int], Extent] | None, labels: Array) -> Array:
        """Return the least and greatest change for each label ±(1 + i) of a row or column i."""
        if extent is None:
            return np.full((len(labels), 2), np.nan)
        changes, end = np.full((len(labels), 2), np.nan), self._budget.deadline.end + _GRACE
        for k, label in enumerate(np.abs(labels).astype(int).tolist()):
            if time.monotonic() > end:
                break
            changes[k] = extent(label - 1) if label else _UNKNOWN
        if np.isnan(changes[labels != 0]).any():
            has_corner = self._exact is not None and self._exact.tangent.is_corner.any()
            unchecked = f"{_UNCHECKED}{_AT_A_CORNER if has_corner else ''}."
            note = _LATE if self._budget.is_spent else unchecked
            self.notes += [] if note in self.notes else [note]
        return np.where(labels[:, None] < 0, -changes[:, ::-1], changes)

    @cached_property
    def _moves(self) -> dict[int, Array]:
        """For each entry of each of the user's variables, how far it can move and stay optimal."""
        found = {}
        for _, variable in self._written.originals:
            labels = np.ravel(self._columns.get(variable.id, []))
            labels = np.append(labels.real, labels.imag) if np.iscomplexobj(labels) else labels
            moves = self._extents(self._exact.value if self._exact else None, labels)
            found[variable.id] = np.where(labels[:, None] == 0, 0.0, moves)
        return found

    @property
    def is_unique(self) -> bool | None:
        """Whether no other point is optimal. A move in a curved problem's tangent shows nothing."""
        moves = np.concatenate([[], *map(np.ravel, self._moves.values())])
        if np.nan_to_num(moves).any():
            return None if self._is_curved else False
        return None if np.isnan(moves).any() or self._exact is None else True

    def columns(self) -> list[ColumnCosts]:
        """The reduced costs of each plain real variable of an LP or QP, and an LP's cost ranges."""
        model, form, found = self._model, self._side.form, []
        if form is None or self._is_curved:
            return []
        slopes = -(form.A.T @ self._bound_multipliers())
        for own, variable in self._written.originals:
            if variable.id in self._columns and is_plain(variable) and variable.is_real():
                labels = np.ravel(self._columns[variable.id])
                extent = self._exact.cost if self._exact and self._is_linear else None
                costs = model.sense * picked(form.q, labels)
                values = np.ravel(self._point[variable.id]) + 0.0
                found.append(
                    ColumnCosts(
                        variable.name(),
                        entry_names(own),
                        values,
                        model.sense * picked(slopes, labels) + 0.0,
                        *_around(costs, self._extents(extent, labels), model.sense),
                        *_around(values, self._moves[variable.id], 1),
                    )
                )
        return found

    def _bound_multipliers(self) -> Array:
        """Return the form's z, with 0 for every row but the bounds on variables.

        A constraint is a bound if none of its rows has more than one coefficient, however it is
        spelled.
        """
        assert self._side.form is not None
        z, counts = np.zeros(1 + len(self._side.form.b)), np.diff(self._side.form.A.tocsr().indptr)
        for i, source in self._model.sources:
            if self._may_be_bound(source):
                labels = self._labels(i, source)
                if np.all(np.abs(picked(counts, labels)) <= 1):
                    multipliers = np.ravel(source.extract(self._multipliers[i]))
                    z[np.abs(labels).astype(int)] = np.sign(labels) * multipliers
        return z[1:]

    def _may_be_bound(self, source: Source) -> bool:
        """A file's named row is not a bound, and nor is a row that holds a fixed integer."""
        written = source.written
        if not source.direction or written is None or written.expr.is_complex():
            return False
        is_named_row = source.names is not None and source.label not in BOUND_LABELS
        return not is_named_row and all(v.id in self._columns for v in variables_in(written.expr))


def _around(values: Array, changes: Array, sign: float) -> tuple[Array, Array]:
    """The lower and upper ends of values + sign · changes. An end that is 0 to rounding is 0."""
    ends = values[:, None] + (changes if sign > 0 else -changes[:, ::-1])
    ends = np.where(np.abs(ends) <= 1e-12 * np.abs(values[:, None]), 0.0, ends)
    return ends[:, 0], ends[:, 1]
