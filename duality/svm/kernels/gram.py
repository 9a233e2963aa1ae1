"""The kernel (Gram) matrix K(leftᵢ, rightⱼ) of two tables of points, computed tile by tile.

The solvers ask only for blocks of it and for its products with vectors, so it need never be held
whole.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.runtime.errors import InputError
from duality.svm.jit import compiled
from duality.svm.kernels.rows import distinct_rows
from duality.svm.threads import for_pieces

#: A block of this side stays in the processor's cache.
TILE = 256
#: A function that writes one tile of a square matrix, given the tile's rows and columns.
Writer = Callable[[Array, slice, slice], None]


class KernelMatrix(ABC):
    """A kernel matrix that is computed in tiles. `cost` is the multiplications for one entry."""

    cost: float = 1.0

    def __init__(self, size: int) -> None:
        self.size = size

    @abstractmethod
    def _tile(self, rows: Array, columns: Array) -> Array: ...

    def _for_pieces(
        self, work: Callable[[slice], None], size: int, width: int, unit: int = TILE // 4
    ) -> None:
        for_pieces(work, size, width * self.cost, unit)

    def block(self, rows: Array, columns: Array) -> Array:
        """Return K[rows, columns]."""
        block = np.empty((len(rows), len(columns)))

        def fill(piece: slice) -> None:
            for down, across in _tiles(piece, len(columns)):
                block[down, across] = self._tile(rows[down], columns[across])

        self._for_pieces(fill, len(rows), len(columns))
        return block

    def square(self, rows: Array) -> Array:
        """Return K[rows, rows] from one triangle. Left and right must be the same points."""
        if len(rows) <= 2 * TILE:
            return self.block(rows, rows)
        size, height, width = len(rows), TILE // 2, 2 * TILE
        corners = [
            (top, left) for top in range(0, size, height) for left in range(top, size, width)
        ]
        square, write = np.empty((size, size)), self._writer(rows)

        def fill(piece: slice) -> None:
            for top, left in corners[piece]:
                write(square, slice(top, top + height), slice(left, left + width))
                _mirror(square, top, top + height, left, left + width)

        self._for_pieces(fill, len(corners), TILE**2, unit=1)
        return square

    def _writer(self, rows: Array) -> Writer:
        def write(square: Array, down: slice, across: slice) -> None:
            square[down, across] = self._tile(rows[down], rows[across])

        return write

    def times(self, rows: Array, columns: Array, weights: Array) -> Array:
        """Return K[rows, columns] @ weights."""
        product = np.zeros((len(rows), *weights.shape[1:]))

        def fill(piece: slice) -> None:
            for down, across in _tiles(piece, len(columns)):
                product[down] += self._tile(rows[down], columns[across]) @ weights[across]

        self._for_pieces(fill, len(rows), len(columns))
        return product

    def scores(self, weights: Array) -> Array:
        """Return K @ weights, computing only the columns whose weight is not 0."""
        used = np.flatnonzero(weights if weights.ndim == 1 else weights.any(axis=1))
        if not len(used):
            return np.zeros((self.size, *weights.shape[1:]))
        return self.times(np.arange(self.size), used, weights[used])

    def distinct(self) -> tuple["KernelMatrix", Array]:
        """Return the matrix that this one selects from, or itself, and each point's row in that."""
        return self, np.arange(self.size)

    @cached_property
    def diagonal(self) -> Array:
        """K(xᵢ, xᵢ), where left and right are the same points."""
        parts = np.array_split(np.arange(self.size), -(-self.size // (TILE // 4)))
        return np.concatenate([self._tile(rows, rows).diagonal() for rows in parts])


def _tiles(piece: slice, width: int) -> list[tuple[slice, slice]]:
    return [
        (slice(top, min(top + TILE, piece.stop)), slice(left, left + 2 * TILE))
        for top in range(piece.start, piece.stop, TILE)
        for left in range(0, width, 2 * TILE)
    ]


@compiled
def _mirror(square: Array, top: int, bottom: int, left: int, right: int) -> None:
    """Copy a tile across the diagonal, except for the part that overlaps the diagonal block."""
    for j in range(max(left, bottom), min(right, len(square))):
        line = square[j, top:bottom]
        for i in range(len(line)):
            line[i] = square[top + i, j]


def as_dense(matrix: Any) -> Array:
    """Return a dense or sparse matrix as a NumPy array of floats."""
    return np.asarray(matrix.toarray() if sp.issparse(matrix) else matrix, dtype=float)


class Stored(KernelMatrix):
    """A precomputed matrix."""

    def __init__(self, matrix: Array) -> None:
        super().__init__(len(matrix))
        self._matrix = matrix

    def _tile(self, rows: Array, columns: Array) -> Array:
        return np.asarray(self._matrix[np.ix_(rows, columns)])

    @cached_property
    def diagonal(self) -> Array:
        return self._matrix.diagonal()


class Selection(KernelMatrix):
    """Another matrix restricted to some of its points. A repeated point is computed once."""

    def __init__(self, whole: KernelMatrix, rows: Array) -> None:
        super().__init__(len(rows))
        self._whole, self._rows, self.cost = whole, rows, whole.cost
        self._has_repeats = bool(np.bincount(rows).max() > 1)

    def _tile(self, rows: Array, columns: Array) -> Array:
        return self._whole.block(self._rows[rows], self._rows[columns])

    block = _tile

    def square(self, rows: Array) -> Array:
        return self._whole.square(self._rows[rows])

    def distinct(self) -> tuple[KernelMatrix, Array]:
        whole, places = self._whole.distinct()
        return whole, places[self._rows]

    def times(self, rows: Array, columns: Array, weights: Array) -> Array:
        rows, columns = self._rows[rows], self._rows[columns]
        if not self._has_repeats:
            return self._whole.times(rows, columns, weights)
        wanted, sums = distinct_rows(rows), np.bincount(columns, weights)
        used, product = np.flatnonzero(sums), np.empty(self._whole.size)
        product[wanted] = self._whole.times(wanted, used, sums[used])
        return np.asarray(product[rows])

    @cached_property
    def diagonal(self) -> Array:
        return np.asarray(self._whole.diagonal[self._rows])


class Ridged(KernelMatrix):
    """Another matrix, with `ridge` added to its diagonal."""

    def __init__(self, plain: KernelMatrix, ridge: Array) -> None:
        super().__init__(plain.size)
        self._plain, self._ridge, self.cost = plain, ridge, plain.cost

    def _tile(self, rows: Array, columns: Array) -> Array:
        block = self._plain.block(rows, columns)
        shared, down, across = np.intersect1d(rows, columns, return_indices=True)
        block[down, across] += self._ridge[shared]
        return block

    block = _tile

    def square(self, rows: Array) -> Array:
        square = self._plain.square(rows)
        square.flat[:: len(rows) + 1] += self._ridge[rows]
        return square

    def times(self, rows: Array, columns: Array, weights: Array) -> Array:
        own = self._ridge * np.bincount(columns, weights, self.size)
        return np.asarray(self._plain.times(rows, columns, weights) + own[rows])

    @cached_property
    def diagonal(self) -> Array:
        return np.asarray(self._plain.diagonal + self._ridge)


class DotProductMatrix(KernelMatrix):
    """The matrix of a kernel that is a function of the dot product: K(x, z) = shape(x·z)."""

    def __init__(self, left: Any, right: Any, shape: Callable[[Array], Array]) -> None:
        super().__init__(left.shape[0])
        self._left, self._right, self._shape = left, right, shape
        self.cost = 30 + left.size / self.size

    def _tile(self, rows: Array, columns: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            tile = self._shape(as_dense(self._left[rows] @ self._right[columns].T))
        if not np.isfinite(tile).all():
            raise InputError("the kernel's values overflow; scale the features, or lower gamma")
        return tile


class CallableMatrix(KernelMatrix):
    """The matrix of the user's kernel function. It is only ever called from one thread."""

    cost = 300.0

    def __init__(self, left: Any, right: Any, function: Callable[[Any, Any], Any]) -> None:
        super().__init__(left.shape[0])
        self._left, self._right, self._function = left, right, function

    def _for_pieces(
        self, work: Callable[[slice], None], size: int, width: int, unit: int = 1
    ) -> None:
        work(slice(0, size))

    def _tile(self, rows: Array, columns: Array) -> Array:
        try:
            tile = as_dense(self._function(self._left[rows], self._right[columns]))
        except Exception as error:
            raise InputError(f"the kernel function failed: {error!r}") from error
        if tile.shape != (len(rows), len(columns)):
            raise InputError(
                f"the kernel function gave shape {tile.shape} for {len(rows)} and {len(columns)} "
                "points; it must take two tables of points, and return a value for each pair"
            )
        if not np.isfinite(tile).all():
            raise InputError("the kernel function returned NaN or inf")
        return tile
