"""Finding one constraint's multiplier in a dual, where it may be stacked with those of others."""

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
    """Return the multiplier of a constraint, which is given as itself, by position or by label.

    A cone of several arguments gives a list. `express` maps a multiplier of the raw (unsimplified)
    dual to the variables in which the result is wanted.
    """
    model = raw.model
    listings = [
        [source_entries(express(part), source) for part in raw.multipliers[block].parts]
        for block, source in (model.sources[i] for i in model.directory.find(constraint))
    ]
    parts = [al.add(*each) for each in zip(*listings, strict=True)]
    return parts[0] if len(parts) == 1 else parts


def source_entries(whole: cp.Expression, source: Source) -> cp.Expression:
    """Return the entries of the stacked multiplier `whole` that belong to one constraint."""
    if source.rows is None:
        return whole
    picked = al.flat(whole)[np.maximum(source.rows, 0).ravel(order="F")]
    picked = al.reshape(picked, source.shape)
    return picked if np.all(source.rows >= 0) else cp.multiply(1.0 * (source.rows >= 0), picked)
