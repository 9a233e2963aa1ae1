"""The matrix K(leftᵢ, rightⱼ), as the solvers see it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp

from duality.errors import InputError, UnsupportedError
from duality.model.arrays import Array
from duality.optimality.tolerances import KERNEL_NOISE
from duality.svm.threads import for_pieces

#: A block of this side stays in the processor's cache.
TILE = 256
_SINGLE_PRECISION = 1e-5


class KernelMatrix(ABC):
    """A kernel matrix that is computed in tiles. `cost` is the multiplications for one entry."""

    cost: float = 1.0

    def __init__(self, size: int) -> None:
        self.size = size

    @abstractmethod
    def _tile(self, rows: Array, columns: Array) -> Array: ...

    def _for_pieces(self, work: Callable[[slice], None], size: int, width: int) -> None:
        for_pieces(work, size, width * self.cost, unit=TILE // 4)

    def block(self, rows: Array, columns: Array) -> Array:
        """K[rows, columns]"""
        block = np.empty((len(rows), len(columns)))

        def fill(piece: slice) -> None:
            for down, across in _tiles(piece, len(columns)):
                block[down, across] = self._tile(rows[down], columns[across])

        self._for_pieces(fill, len(rows), len(columns))
        return block

    def times(self, rows: Array, columns: Array, weights: Array) -> Array:
        """K[rows, columns] @ weights"""
        product = np.zeros((len(rows), *weights.shape[1:]))

        def fill(piece: slice) -> None:
            for down, across in _tiles(piece, len(columns)):
                product[down] += self._tile(rows[down], columns[across]) @ weights[across]

        self._for_pieces(fill, len(rows), len(columns))
        return product

    def scores(self, weights: Array) -> Array:
        """K @ weights, from the columns whose weight is not 0."""
        used = np.flatnonzero(weights if weights.ndim == 1 else weights.any(axis=1))
        if not len(used):
            return np.zeros((self.size, *weights.shape[1:]))
        return self.times(np.arange(self.size), used, weights[used])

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


def as_dense(matrix: Any) -> Array:
    """The matrix as a NumPy array of floats."""
    return np.asarray(matrix.toarray() if sp.issparse(matrix) else matrix, dtype=float)


class Stored(KernelMatrix):
    """A precomputed matrix."""

    def __init__(self, matrix: Array) -> None:
        super().__init__(len(matrix))
        self._matrix = matrix

    def _tile(self, rows: Array, columns: Array) -> Array:
        return np.asarray(self._matrix[np.ix_(rows, columns)])


class OfProducts(KernelMatrix):
    """K(x, z) = shape(x·z)"""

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


class Called(KernelMatrix):
    """The user's function of two tables of points. It need not be safe to call from threads."""

    cost = 300.0

    def __init__(self, left: Any, right: Any, function: Callable[[Any, Any], Any]) -> None:
        super().__init__(left.shape[0])
        self._left, self._right, self._function = left, right, function

    def _for_pieces(self, work: Callable[[slice], None], size: int, width: int) -> None:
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


def require_psd(K: Array, rows: Array) -> None:
    """Refuse a K that is not symmetric and PSD. It is overwritten. `rows` are its input rows."""
    size = float(np.linalg.norm(K.reshape(-1)))
    for start in range(0, len(K), 256):
        skew = np.abs(K[start : start + 256] - K[:, start : start + 256].T)
        if skew.max() > KERNEL_NOISE * size:
            i, j = np.unravel_index(np.argmax(skew), skew.shape)
            raise UnsupportedError(
                f"the kernel matrix is not symmetric: it has {K[start + i, j]:.10g} for rows "
                f"{rows[start + i]} and {rows[j]}, and {K[j, start + i]:.10g} the other way round"
            )
    diagonal = K.diagonal().copy()
    K.flat[:: len(K) + 1] += KERNEL_NOISE * size
    # The factorization overwrites one triangle, and leaves the other for the eigenvalue.
    if not size or not la.lapack.dpotrf(K.T, lower=True, overwrite_a=True, clean=False)[1]:
        return
    K.flat[:: len(K) + 1] = diagonal
    least = la.eigvalsh(K.T, lower=False, overwrite_a=True, subset_by_index=(0, 0))[0]
    is_slight = -least < _SINGLE_PRECISION * size
    hint = ". If it was computed in float32 or rounded, compute it in float64" if is_slight else ""
    raise UnsupportedError(
        f"the kernel matrix is not positive semidefinite: it has the eigenvalue {least:.3g}, so "
        f"there is no feature space and no primal{hint}"
    )
