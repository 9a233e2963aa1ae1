"""The map between the user's arrays and the flat vectors that the nonconvex searches use.

There is one vector for the entries of all variables, and one for the rows of all constraints.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import cvxpy as cp
import numpy as np

from duality.model.arrays import Array
from duality.model.internals import Equality
from duality.model.standard_form import Model, Source
from duality.model.values import Point
from duality.report.named_point import NamedPoint
from duality.report.results import ConstraintResult, row_name
from duality.search.primal_dual.active_rows import constraint_result
from duality.search.primal_dual.outcome_report import named_point


@dataclass(frozen=True, eq=False)
class Group:
    """One constraint. Its rows are in column-major order."""

    source: Source
    shape: tuple[int, ...]
    is_equality: bool


@dataclass(frozen=True, eq=False)
class Layout:
    """The places of the variables in one flat vector, and of the constraint rows in another.

    `model` is None for plain functions, whose one variable x has the shape `shape`.
    """

    groups: tuple[Group, ...]
    ids: tuple[int, ...]
    model: Model | None = None
    shape: tuple[int, ...] = ()

    @classmethod
    def of(cls, model: Model) -> "Layout":
        """Return the layout of a model whose blocks are not stacked."""
        groups = (
            Group(block.sources[0], block.constraint.shape, isinstance(block.constraint, Equality))
            for block in model.blocks
        )
        return cls(tuple(groups), model.constraint_ids, model)

    @cached_property
    def is_equality(self) -> Array:
        """For each row, whether it is an equality."""
        flags, sizes = [g.is_equality for g in self.groups], [prod(g.shape) for g in self.groups]
        return np.repeat(np.array(flags, dtype=bool), sizes) if flags else np.empty(0, dtype=bool)

    def split(self, rows: Array) -> list[Array]:
        """Cut a vector that has an entry for each row into an array for each constraint."""
        return _pieces(rows, [group.shape for group in self.groups])

    def row_name(self, place: int) -> str:
        """Return the user's name for the row at this place."""
        for group, hits in zip(
            self.groups, self.split(np.arange(len(self.is_equality))), strict=True
        ):
            if (found := np.flatnonzero(group.source.extract(hits, -1) == place)).size:
                return row_name(
                    group.source.label, group.source.shape, found[0], group.source.names
                )
        raise IndexError(place)

    def values(self, x: Array) -> dict[int, Array]:
        """Cut the flat vector x into values by variable id."""
        assert self.model is not None
        variables = self.model.variables
        pieces = _pieces(x, [variable.shape for variable in variables])
        return {variable.id: piece for variable, piece in zip(variables, pieces, strict=True)}

    def flat(self, point: Point) -> Array:
        """Join values by variable id into the flat vector."""
        assert self.model is not None
        return flattened([point[variable.id] for variable in self.model.variables])

    def point(self, x: Array) -> NamedPoint:
        """Return the flat vector x, by the user's names for the variables."""
        if self.model is None:
            return NamedPoint({"x": x.reshape(self.shape)})
        return named_point(self.model, self.values(x))

    def results(
        self, rows: Array, multipliers: Array, active: Array
    ) -> tuple[ConstraintResult, ...]:
        """Return each constraint's record for a report, from its rows' values and multipliers."""
        slack = np.where(self.is_equality, -np.abs(rows), -rows) + 0.0
        idle = active & ~self.is_equality & (multipliers == 0)
        columns = [
            self.split(each)
            for each in (multipliers, slack, -multipliers * rows + 0.0, active, idle)
        ]
        by_group = zip(self.groups, *columns, strict=True)
        return tuple(constraint_result(group.source, own[:1], own) for group, *own in by_group)


def flattened(arrays: Sequence[Array | cp.Expression]) -> Array:
    """Return the arrays joined into one vector, each in column-major order."""
    return np.concatenate([[], *(np.ravel(each, order="F") for each in arrays)])


def _pieces(vector: Array, shapes: Sequence[tuple[int, ...]]) -> list[Array]:
    ends = np.cumsum([prod(shape) for shape in shapes], dtype=int)
    pairs = zip(np.split(vector, ends), shapes, strict=False)
    return [piece.reshape(shape, order="F") for piece, shape in pairs]


def entries_of(variable: cp.Variable, places: Array) -> cp.Expression:
    """Return the variable's entries at these column-major places."""
    return variable if len(places) == variable.size else cp.vec(variable, order="F")[places]
