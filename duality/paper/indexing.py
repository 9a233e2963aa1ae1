"""Which rows and columns an indexing atom picks."""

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
    """The keys of a submatrix. It `is_turned` if it is a row that CVXPY holds as a vector."""

    rows: Expr
    columns: Expr
    is_turned: bool = False

    def key(self, axis: int) -> Expr:
        """The key along one axis."""
        return self.columns if axis else self.rows


def as_matrix(shape: Shape) -> Shape:
    """The shape on paper, where a scalar is 1 × 1 and a vector is a column."""
    return (*shape, 1, 1)[:2] if len(shape) < 2 else shape


def picked_by(node: cp.Expression) -> Array:
    """The column-major places in its argument that an indexing atom picks, in its own shape."""
    return np.reshape(node.numeric([_places(node.args[0].shape)]), node.shape).astype(int)


def rectangle(picked: Array, shape: Shape) -> Rectangle | None:
    """The submatrix that these places make in an array of this shape, if they make one."""
    if max(len(shape), picked.ndim) > 2 or not picked.size:
        return None
    height, width = as_matrix(shape)
    columns, rows = np.divmod(picked.reshape(as_matrix(picked.shape)), height)
    for is_turned in (False, True):
        # An axis of length 1 takes no key, so it cannot show that it is picked again and again.
        is_repeated = height == 1 < rows.shape[0] or width == 1 < rows.shape[1]
        if (rows == rows[:, :1]).all() and (columns == columns[:1]).all() and not is_repeated:
            keys = key_of(rows[:, 0].tolist(), height), key_of(columns[0].tolist(), width)
            return Rectangle(*keys, is_turned)
        rows, columns = rows.T, columns.T
    return None
