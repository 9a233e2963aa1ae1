"""The RBF kernel's matrix, K(x, z) = exp(−γ‖x − z‖²).

With points centred and scaled by √(2γ), the exponent expands to x·z − ½‖x‖² − ½‖z‖². `_Expanded`
gets x·z from BLAS, and `_Striped` from a compiled loop that suits short or sparse rows. The
expansion cancels digits between points that are far from the centre, so `_Corrected` redoes those
entries from x − z.
"""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from duality.model.arrays import Array
from duality.svm.jit import compiled, use_wide_vectors
from duality.svm.kernels.centring import centre_of, centred, centred_sparse, entries_per_row
from duality.svm.kernels.fast_exp import exponentiate
from duality.svm.kernels.gram import TILE, KernelMatrix, Writer, as_dense
from duality.svm.kernels.rows import squared_norms
from duality.svm.threads import for_pieces

#: Where both points have γ‖x‖² past this, the expanded exponent could be off by more than 1e-12.
_FAR = 4e3
#: Up to this γ‖x‖² the exponent is off by less than 1, so a value below `_NEGLIGIBLE` can be left
#: as it is.
_REMOTE, _NEGLIGIBLE = 1e12, 1e-90
#: `_Striped` takes this many points at a time, with at most this many features.
_STRIPE, _WIDEST = 128, 4096
#: The cost of an exponential, in multiplications.
_EXP = 15


def rbf(left: Any, right: Any, gamma: float) -> KernelMatrix:
    """Return the RBF kernel's matrix.

    The method depends on `right` alone, so a prediction does not depend on which other points are
    predicted with it.
    """
    centre, width = centre_of(right), right.shape[1]
    entries = entries_per_row(right, centre)
    # BLAS multiplies about three times as fast, but must take the zeros too.
    is_striped = width <= _WIDEST and (sp.issparse(right) or entries <= 12 + width / 3)

    def embed(X: Any) -> Any:
        moved = (centred_sparse if is_striped else centred)(X, centre)
        moved = moved.copy() if moved is X else moved
        moved *= np.sqrt(2 * gamma)
        return moved

    columns = embed(right)
    rows = columns if left is right else embed(left)
    near = (_Striped if is_striped else _Expanded)(rows, columns)
    gram = near if near.halves[1].max(initial=0.0) <= _FAR else _Corrected(near, left, right, gamma)
    gram.cost = _EXP + entries
    return gram


class _Rbf(KernelMatrix):
    @cached_property
    def diagonal(self) -> Array:
        return np.ones(self.size)


class _Corrected(_Rbf):
    """The expanded form, recomputed from differences where both points are far from the centre."""

    def __init__(self, near: "_Expanded", left: Any, right: Any, gamma: float) -> None:
        super().__init__(near.size)
        self._near, self._left, self._right, self._gamma = near, left, right, gamma
        self._is_far = [halves > _FAR for halves in near.halves]

    def _tile(self, rows: Array, columns: Array) -> Array:
        return self._correct(self._near._tile(rows, columns), rows, columns)

    def block(self, rows: Array, columns: Array) -> Array:
        far = np.count_nonzero(self._is_far[0][rows]) * np.count_nonzero(self._is_far[1][columns])
        if far > TILE**2:
            return super().block(rows, columns)
        return self._correct(self._near.block(rows, columns), rows, columns)

    def _correct(self, tile: Array, rows: Array, columns: Array) -> Array:
        down, across = (
            np.flatnonzero(self._is_far[0][rows]),
            np.flatnonzero(self._is_far[1][columns]),
        )
        if not (len(down) and len(across)):
            return tile
        if max(self._near.halves[0][rows].max(), self._near.halves[1][columns].max()) < _REMOTE:
            matters = tile[down][:, across] > _NEGLIGIBLE
            if np.count_nonzero(matters) < matters.size / 8:
                i, j = np.nonzero(matters)
                apart = self._left[rows[down[i]]] - self._right[columns[across[j]]]
                tile[down[i], across[j]] = np.exp(-self._gamma * squared_norms(apart))
                return tile
        left, right = self._left[rows[down]], self._right[columns[across]]
        if sp.issparse(left) and sp.issparse(right):
            used = np.union1d(left.indices, right.indices)
            left, right = left[:, used], right[:, used]
        part = np.asarray(-self._gamma * cdist(as_dense(left), as_dense(right), "sqeuclidean"))
        exponentiate(part.reshape(-1))
        tile[np.ix_(down, across)] = part
        return tile

    def times(self, rows: Array, columns: Array, weights: Array) -> Array:
        is_far, product = self._is_far[0][rows], np.empty((len(rows), *weights.shape[1:]))
        product[~is_far] = self._near.times(rows[~is_far], columns, weights)
        product[is_far] = super().times(rows[is_far], columns, weights)
        return product


class _Expanded(_Rbf):
    """The expanded form, from a matrix product. `halves` has ½‖x‖² for left and for right."""

    def __init__(self, left: Any, right: Any) -> None:
        super().__init__(left.shape[0])
        self._left, self._right = left, right
        halves = squared_norms(right) / 2
        self.halves = (halves if left is right else squared_norms(left) / 2, halves)

    def _tile(self, rows: Array, columns: Array) -> Array:
        tile = np.ascontiguousarray(as_dense(self._left[rows] @ self._right[columns].T))
        _from_products(tile, 0, 0, self.halves[0][rows], self.halves[1][columns])
        return tile

    def _writer(self, rows: Array) -> Writer:
        # The points are copied, which must take little memory beside the matrix.
        if sp.issparse(self._left) or 8 * self._left.shape[1] > len(rows):
            return super()._writer(rows)
        points, halves = self._left[rows], self.halves[0][rows]

        def write(square: Array, down: slice, across: slice) -> None:
            np.matmul(points[down], points[across].T, out=square[down, across])
            _from_products(square, down.start, across.start, halves[down], halves[across])

        return write


class _Striped(_Expanded):
    """The expanded form for short or sparse rows.

    A stripe is a group of points, transposed so that it has a line for each feature. It stays in
    the processor's cache while every other point adds up the lines of its own nonzero features.
    """

    def __init__(self, left: Any, right: Any) -> None:
        super().__init__(left, right)
        self._points = [
            (X.data, X.indices.astype(np.uint32), X.indptr.astype(np.int64), halves)
            for X, halves in zip((left, right), self.halves, strict=True)
        ]

    def _buffers(self) -> tuple[Array, Array]:
        """Allocate a stripe, with a last line for −½‖x‖², and one line for results."""
        size = (self._right.shape[1] + 2) * _STRIPE
        memory = np.zeros(size + 8)
        start = -memory.ctypes.data % 64 // 8  # Vector loads should not straddle cache lines.
        lines = memory[start : start + size].reshape(-1, _STRIPE)
        return lines[:-1], lines[-1]

    def _tile(self, rows: Array, columns: Array) -> Array:
        return self.block(rows, columns, is_piece=True)

    def block(self, rows: Array, columns: Array, is_piece: bool = False) -> Array:
        block, (left, right) = np.empty((len(rows), len(columns))), self._points

        def fill(piece: slice) -> None:
            _fill(block[piece], left, rows[piece], right, columns, *self._buffers())

        for_pieces(fill, len(rows), 0 if is_piece else len(columns) * self.cost)
        return block

    def times(self, rows: Array, columns: Array, weights: Array) -> Array:
        if weights.ndim > 1:
            return super().times(rows, columns, weights)
        product, (left, right) = np.empty(len(rows)), self._points

        def fill(piece: slice) -> None:
            _multiply(product[piece], left, rows[piece], right, columns, weights, *self._buffers())

        for_pieces(fill, len(rows), len(columns) * self.cost, unit=_STRIPE)
        return product


_Points = tuple[Array, Array, Array, Array]


@compiled
def _from_products(matrix: Array, top: int, left: int, down: Array, across: Array) -> None:
    """Turn a tile's dot products into kernel values, given ½‖x‖² for its rows and its columns."""
    use_wide_vectors()
    for i in range(len(down)):
        line = matrix[top + i, left : left + len(across)]
        for j in range(len(line)):
            line[j] -= down[i] + across[j]
        exponentiate(line)


@compiled
def _load_stripe(stripe: Array, points: _Points, rows: Array, factor: float) -> None:
    """Write these points, times `factor`, into the stripe. A factor of 0 clears it again."""
    values, features, starts, halves = points
    for t in range(len(rows)):
        stripe[-1, t] = -halves[rows[t]]
        for p in range(starts[rows[t]], starts[rows[t] + 1]):
            stripe[features[p], t] = factor * values[p]


@compiled
def _stripe_row(line: Array, stripe: Array, points: _Points, i: int) -> None:
    """Set line = K(the stripe's points, point i)."""
    use_wide_vectors()
    values, features, starts, halves = points
    last, half, end = len(stripe) - 1, halves[i], starts[i + 1] - 1
    for t in range(len(line)):
        line[t] = stripe[last, t] - half
    # Four features a pass, to load and store the line less often. Spare places get weight 0.
    for first in range(starts[i], end + 1, 4):
        second, third, fourth = min(first + 1, end), min(first + 2, end), min(first + 3, end)
        a, b = values[first], values[second] * (second > first)
        c, d = values[third] * (third > second), values[fourth] * (fourth > third)
        e, f, g, h = features[first], features[second], features[third], features[fourth]
        for t in range(len(line)):
            line[t] += a * stripe[e, t] + b * stripe[f, t] + c * stripe[g, t] + d * stripe[h, t]
    exponentiate(line)


@compiled
def _fill(
    out: Array, left: _Points, rows: Array, right: _Points, cols: Array, stripe: Array, line: Array
) -> None:
    """Set out = K[rows, cols]."""
    use_wide_vectors()
    for start in range(0, len(cols), _STRIPE):
        part = cols[start : start + _STRIPE]
        _load_stripe(stripe, right, part, 1.0)
        for i in range(len(rows)):
            _stripe_row(out[i, start : start + _STRIPE], stripe, left, rows[i])
        _load_stripe(stripe, right, part, 0.0)


@compiled
def _multiply(
    out: Array,
    left: _Points,
    rows: Array,
    right: _Points,
    columns: Array,
    weights: Array,
    stripe: Array,
    line: Array,
) -> None:
    """Set out = K[rows, columns] @ weights."""
    use_wide_vectors()
    for start in range(0, len(rows), _STRIPE):
        part, sums = rows[start : start + _STRIPE], out[start : start + _STRIPE]
        _load_stripe(stripe, left, part, 1.0)
        for t in range(len(sums)):
            sums[t] = 0.0
        for j in range(len(columns)):
            _stripe_row(line, stripe, right, columns[j])
            weight = weights[j]
            for t in range(len(sums)):
                sums[t] += weight * line[t]
        _load_stripe(stripe, left, part, 0.0)
