"""Products and sums over the rows of a table of points: a C-ordered array or a CSR matrix."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.svm.jit import compiled
from duality.svm.threads import for_pieces, in_pieces

#: Dense rows are copied for BLAS this many at a time.
_BATCH = 2048


def _row_length(X: Any) -> float:
    return float(X.size / max(X.shape[0], 1))


def distinct_rows(rows: Array) -> Array:
    """Return the distinct row numbers, ascending, as `np.unique` does but without sorting."""
    return np.flatnonzero(np.bincount(rows) > 0)


def squared_norms(X: Any, axis: int = 1) -> Array:
    """Return the squared norm of each row, or with axis 0 of each column."""
    if not sp.issparse(X):
        return np.asarray(np.einsum("ij,ij->i" if axis else "ij,ij->j", X, X))
    places = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr)) if axis else X.indices
    return np.bincount(places, X.data**2, X.shape[1 - axis]).astype(float)


def products(X: Any, w: Array) -> Array:
    """Return X @ w."""
    out = np.empty(X.shape[0])

    def fill(piece: slice) -> None:
        if sp.issparse(X):
            _products(out[piece], X.data, X.indices, X.indptr[piece.start :], w)
        else:
            np.dot(X[piece], w, out=out[piece])

    for_pieces(fill, X.shape[0], _row_length(X))
    return out


def weighted_sum(X: Any, rows: Array, weights: Array) -> Array:
    """Return weights @ X[rows]."""

    def part(piece: slice) -> Array:
        out = np.zeros(X.shape[1])
        if sp.issparse(X):
            _add_sparse(out, X.data, X.indices, X.indptr, rows[piece], weights[piece])
        else:
            _add_dense(out, X, rows[piece], weights[piece])
        return out

    return sum(in_pieces(part, len(rows), _row_length(X)), np.zeros(X.shape[1]))


def moments(X: Any, rows: Array, weights: Array | None = None) -> Array:
    """Return the lower triangle of Aᵀ diag(weights[rows]) A, where A = [X[rows], 1]."""
    side, factors = X.shape[1] + 1, np.ones(len(rows)) if weights is None else weights[rows]

    def part(piece: slice) -> Array:
        out = np.zeros((side, side))
        if sp.issparse(X):
            _add_outer(out, X.data, X.indices, X.indptr, rows[piece], factors[piece])
            return out
        for start in range(piece.start, piece.stop, _BATCH):
            span = slice(start, min(start + _BATCH, piece.stop))
            batch = X[rows[span]]
            out[-1, :-1] += factors[span] @ batch
            if weights is not None:
                batch *= np.sqrt(factors[span, None])
            out[:-1, :-1] += batch.T @ batch
        return out

    parts = in_pieces(part, len(rows), _row_length(X) ** 2 / 2)
    total = next(parts) if len(rows) else np.zeros((side, side))
    for each in parts:
        total += each
    total[-1, -1] = factors.sum()
    return total


@compiled
def dot(left: Array, right: Array) -> float:
    """Return left·right, in compiled code."""
    total = 0.0
    for t in range(len(left)):
        total += left[t] * right[t]
    return total


@compiled
def _products(out: Array, values: Array, columns: Array, starts: Array, w: Array) -> None:
    for i in range(len(out)):
        total = 0.0
        for p in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            total += values[p] * w[np.uint64(columns[p])]
        out[i] = total


@compiled
def _add_dense(out: Array, X: Array, rows: Array, weights: Array) -> None:
    """Add weights @ X[rows] to `out`, four rows in each pass so that their loads overlap."""
    rest = len(rows) % 4
    for k in range(rest):
        i, weight = rows[k], weights[k]
        for j in range(len(out)):
            out[j] += weight * X[i, j]
    for k in range(rest, len(rows), 4):
        a, b, c, d = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        e, f, g, h = X[rows[k]], X[rows[k + 1]], X[rows[k + 2]], X[rows[k + 3]]
        for j in range(len(out)):
            out[j] += a * e[j] + b * f[j] + c * g[j] + d * h[j]


@compiled
def _add_sparse(
    out: Array, values: Array, columns: Array, starts: Array, rows: Array, weights: Array
) -> None:
    for k in range(len(rows)):
        for p in range(np.uint64(starts[rows[k]]), np.uint64(starts[rows[k] + 1])):
            out[np.uint64(columns[p])] += weights[k] * values[p]


@compiled
def _add_outer(
    out: Array, values: Array, columns: Array, starts: Array, rows: Array, weights: Array
) -> None:
    """Add the sparse rows' share of `moments` to `out`. Each row's columns must be ascending."""
    for k, i in enumerate(rows):
        for p in range(starts[i], starts[i + 1]):
            value, j = weights[k] * values[p], np.uint64(columns[p])
            out[-1, j] += value
            for q in range(np.uint64(starts[i]), np.uint64(p + 1)):
                out[j, np.uint64(columns[q])] += value * values[q]
