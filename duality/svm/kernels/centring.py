"""Centring the data at its median. Distances do not change, and of a linear SVM only b does.

It takes out a large common offset, which would cancel digits. It also turns a column that is
mostly one value into mostly zeros, so standardized indicator columns become sparse again.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.svm.jit import compiled_in_order

#: Medians and densities are estimated from at most this many rows.
_SAMPLE_ROWS = 255
_SHARES = np.sort(np.random.default_rng(0).random(_SAMPLE_ROWS))


def sample_rows(X: Any) -> Any:
    """Return up to 255 rows from all over X, the same ones on every call."""
    if X.shape[0] <= _SAMPLE_ROWS:
        return X
    return X[(_SHARES * X.shape[0]).astype(int)]


def centre_of(X: Any) -> Array:
    """Estimate each column's median. A column that is at least half zeros gets 0."""
    seen = sample_rows(X)
    used = np.flatnonzero(2 * np.ravel((seen != 0).sum(axis=0)) > seen.shape[0])
    columns = seen[:, used].toarray() if sp.issparse(seen) else seen[:, used]
    centre = np.zeros(X.shape[1])
    centre[used] = np.sort(columns, axis=0)[seen.shape[0] // 2]
    return centre


def entries_per_row(X: Any, centre: Array) -> float:
    """Estimate the mean number of nonzero entries in a row of X − centre."""
    seen = sample_rows(X)
    count = centred(seen, centre).nnz if sp.issparse(X) else np.count_nonzero(seen != centre)
    return float(count / seen.shape[0])


def centred(X: Any, centre: Array) -> Any:
    """Return X − centre, which is sparse if X is."""
    if not centre.any():
        return X
    if not sp.issparse(X):
        return X - centre
    moved = X - sp.csr_array(np.ones((X.shape[0], 1))) @ sp.csr_array(centre[None, :])
    moved.sort_indices()
    return moved


def centred_sparse(X: Any, centre: Array) -> sp.csr_array:
    """Return X − centre as a sparse matrix, without making a dense copy."""
    if sp.issparse(X):
        return centred(X, centre)
    starts = np.zeros(len(X) + 1, dtype=np.int64)
    _count(X, centre, starts)
    # `_gather` writes one place ahead, so that it needs no branch.
    values, columns = np.empty(starts[-1] + 1), np.empty(starts[-1] + 1, dtype=np.int32)
    _gather(X, centre, values, columns)
    starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    return sp.csr_array((values[:-1], columns[:-1], starts), shape=X.shape)


@compiled_in_order
def _count(X: Array, centre: Array, starts: Array) -> None:
    for i in range(X.shape[0]):
        count = 0
        for j in range(X.shape[1]):
            count += X[i, j] != centre[j]
        starts[i + 1] = starts[i] + count


@compiled_in_order
def _gather(X: Array, centre: Array, values: Array, columns: Array) -> None:
    place = 0
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            values[place], columns[place] = X[i, j] - centre[j], j
            place += X[i, j] != centre[j]
