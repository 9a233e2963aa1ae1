"""Find which rows and columns a CVXPY indexing atom selects.

A *key* is the formula node that selects along one axis. A *place* is a column-major position.
"""

from functools import lru_cache
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from duality.derive.adjoints import places
from duality.model.arrays import Array
from duality.model.internals import Shape
from duality.paper.formula.entries import key_of
from duality.paper.formula.tree import Expr

_places = lru_cache(maxsize=8)(places)


class Rectangle(NamedTuple):
    """The keys of a submatrix. `is_turned` marks a row that CVXPY stores as a vector."""

    rows: Expr
    columns: Expr
    is_turned: bool = False

    def key(self, axis: int) -> Expr:
        """Return the key along one axis."""
        return self.columns if axis else self.rows


def as_matrix(shape: Shape) -> Shape:
    """Return the shape on paper, where a scalar is 1 × 1 and a vector is a column."""
    return (*shape, 1, 1)[:2] if len(shape) < 2 else shape


def picked_by(node: cp.Expression) -> Array:
    """Return the places in its argument that an indexing atom selects, in the atom's shape."""
    return np.reshape(node.numeric([_places(node.args[0].shape)]), node.shape).astype(int)


def rectangle(picked: Array, shape: Shape) -> Rectangle | None:
    """Return the submatrix that the places form in an array of this shape, or None."""
    if max(len(shape), picked.ndim) > 2 or not picked.size:
        return None
    height, width = as_matrix(shape)
    columns, rows = np.divmod(picked.reshape(as_matrix(picked.shape)), height)
    for is_turned in (False, True):
        # An axis of length 1 takes no key, so a repeated selection along it cannot be written.
        is_repeated = height == 1 < rows.shape[0] or width == 1 < rows.shape[1]
        if (rows == rows[:, :1]).all() and (columns == columns[:1]).all() and not is_repeated:
            keys = key_of(rows[:, 0].tolist(), height), key_of(columns[0].tolist(), width)
            return Rectangle(*keys, is_turned)
        rows, columns = rows.T, columns.T
    return None
