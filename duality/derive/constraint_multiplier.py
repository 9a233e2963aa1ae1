"""The multiplier of one of the user's constraints, which may be a part of a stacked block's."""

from collections.abc import Callable

import cvxpy as cp
import numpy as np

from duality.derive.raw_dual import RawDual
from duality.model import algebra as al
from duality.model.standard_form import Source


def multiplier_in(
    raw: RawDual,
    constraint: cp.Constraint | int | str,
    express: Callable[[cp.Expression], cp.Expression] = lambda part: part,
) -> cp.Expression | list[cp.Expression]:
    """The multiplier of a constraint, position or label; a list, for a cone of several arguments.

    `express` writes a raw multiplier in other variables.
    """
    model = raw.model
    listings = [
        [share(express(part), source) for part in raw.multipliers[block].parts]
        for block, source in (model.sources[i] for i in model.directory.find(constraint))
    ]
    parts = [al.add(*each) for each in zip(*listings, strict=True)]
    return parts[0] if len(parts) == 1 else parts


def share(whole: cp.Expression, source: Source) -> cp.Expression:
    """One constraint's part of its block's multiplier."""
    if source.rows is None:
        return whole
    picked = al.flat(whole)[np.maximum(source.rows, 0).ravel(order="F")]
    picked = al.reshape(picked, source.shape)
    return picked if np.all(source.rows >= 0) else cp.multiply(1.0 * (source.rows >= 0), picked)
