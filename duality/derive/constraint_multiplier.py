"""Finding one constraint's multiplier in a dual, where it may be stacked with those of others."""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np

from duality.derive.raw_dual import RawDual
from duality.model import algebra as al
from duality.model.standard_form import Model, Source


def multiplier_in(
    raw: RawDual,
    constraint: Any,
    express: Callable[[cp.Expression], cp.Expression] = lambda part: part,
) -> Any:
    """Return a constraint's multiplier in a derived dual, as `multiplier_of` does.

    `express` maps a multiplier of the raw (unsimplified) dual to the variables in which the result
    is wanted.
    """
    return multiplier_of(
        raw.model, constraint, lambda block: [*map(express, raw.multipliers[block].parts)]
    )


def multiplier_of(
    model: Model, constraint: Any, parts_of: Callable[[int], list[cp.Expression]]
) -> Any:
    """Return the multiplier of a constraint or a named row, given those of the model's blocks.

    A cone of several arguments gives a list, and an indexed constraint a dictionary. A row with two
    limits has the upper one's multiplier minus the lower one's.
    """

    def parts_at(place: int) -> list[cp.Expression]:
        block, source = model.sources[place]
        return [source_entries(part, source) for part in parts_of(block)]

    if limits := model.directory.limits_of(constraint):
        rows = [[_row_of(part, row) for part in parts_at(place)] for place, row in limits]
        parts = [first - rest[0] if rest else first for first, *rest in zip(*rows, strict=True)]
    elif members := model.directory.members(constraint):
        return {index: multiplier_of(model, each, parts_of) for index, each in members.items()}
    else:
        listings = map(parts_at, model.directory.find(constraint))
        parts = [al.add(*each) for each in zip(*listings, strict=True)]
    return parts[0] if len(parts) == 1 else parts


def _row_of(part: cp.Expression, row: int) -> cp.Expression:
    """Return one row's share of a multiplier. Stacked cones have a column each."""
    return part[:, row] if part.ndim == 2 else part[row] if part.ndim else part


def source_entries(whole: cp.Expression, source: Source) -> cp.Expression:
    """Return the entries of the stacked multiplier `whole` that belong to one constraint."""
    if source.rows is None:
        return whole
    picked = al.flat(whole)[np.maximum(source.rows, 0).ravel(order="F")]
    picked = al.reshape(picked, source.shape)
    return picked if np.all(source.rows >= 0) else cp.multiply(1.0 * (source.rows >= 0), picked)
