"""Choose a square, well-conditioned submatrix of a sparse matrix, of the same rank."""

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.runtime.deadline import GaveUp

#: A unit row depends on others if its squared distance from their span is below this.
_DEPENDENT = 1e-13
#: An entry that is alone in its column is a pivot if it is this share of the largest in its row.
_LARGE_ENOUGH = 1e-3
#: What is left after those is factored as a dense matrix, of at most this many entries.
_MAX_DENSE = 60_000_000


def pivots(matrix: sp.sparray) -> tuple[Array, Array]:
    """Return independent rows that span the others, and columns on which they are invertible."""
    matrix = sp.csr_array(matrix, copy=True)
    matrix.eliminate_zeros()
    left = distinct_rows(matrix)
    own_rows, own_columns = _triangular_part(matrix[left])
    rows, columns, left = [left[own_rows]], [own_columns], np.delete(left, own_rows)
    if len(left):
        used = np.unique(matrix[left].indices)
        if len(left) * max(len(left), len(used)) > _MAX_DENSE:
            raise GaveUp(f"a system of {len(left):,} coupled equations is too large")
        left = left[independent_rows(matrix[left])]
        dense = _unit_rows(matrix[left][:, used]).toarray().T
        order = np.arange(len(used))
        for k, other in enumerate(la.lu_factor(dense, overwrite_a=True, check_finite=False)[1]):
            order[[k, other]] = order[[other, k]]
        rows.append(left)
        columns.append(used[order[: len(left)]])
    return np.concatenate(rows), np.concatenate(columns)


def distinct_rows(matrix: sp.sparray) -> Array:
    """Return the rows that are neither 0 nor multiples of earlier ones.

    An equation between symmetric matrices has many such repeats. Rows are told apart by the ratio
    of their products with two random vectors.
    """
    first, second = (matrix @ np.random.default_rng(0).normal(size=(matrix.shape[1], 2))).T
    used = np.flatnonzero(second)
    angles = np.arctan(first[used] / second[used])
    order = np.argsort(angles)
    starts = np.flatnonzero(np.diff(angles[order], prepend=-np.inf) > 1e-14)
    return np.sort(np.minimum.reduceat(used[order], starts)) if len(used) else used


def _triangular_part(matrix: sp.csr_array) -> tuple[Array, Array]:
    """Return rows that are alone in some column once earlier ones are gone, and those columns."""
    sizes, by_column = abs(matrix), sp.csc_array(abs(matrix))
    least = _LARGE_ENOUGH * np.maximum.reduceat(sizes.data, sizes.indptr[:-1])
    counts, is_left = np.diff(by_column.indptr), np.ones(matrix.shape[0], bool)
    rows, columns, alone = [counts[:0]], [counts[:0]], np.flatnonzero(counts == 1)
    while len(alone):
        cells = sp.coo_array(by_column[:, alone])
        shares = np.where(is_left[cells.row], cells.data / least[cells.row], 0.0)
        fit = np.flatnonzero(shares >= 1)
        fit = fit[np.argsort(-shares[fit], kind="stable")]
        own, first = np.unique(cells.row[fit], return_index=True)
        rows.append(own)
        columns.append(alone[cells.col[fit[first]]])
        is_left[own] = False
        touched, times = np.unique(sizes[own].indices, return_counts=True)
        counts[touched] -= times
        alone = touched[counts[touched] == 1]
    return np.concatenate(rows), np.concatenate(columns)


def _unit_rows(matrix: sp.csr_array) -> sp.csr_array:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    return sp.csr_array(sp.diags_array(1 / np.where(lengths > 0, lengths, 1.0)) @ matrix)


def independent_rows(matrix: sp.sparray) -> Array:
    """Return rows that span the others, in order, by pivoted Cholesky on their Gram matrix."""
    if not matrix.nnz:
        return np.zeros(0, int)
    _, order, rank, _ = la.lapack.dpstrf(gram(_unit_rows(sp.csr_array(matrix))), tol=_DEPENDENT)
    return np.sort(order[:rank] - 1)


def gram(matrix: sp.csr_array) -> Array:
    """Return matrix · matrixᵀ as a dense array."""
    if matrix.nnz > 0.05 * matrix.shape[0] * matrix.shape[1]:
        dense = matrix.toarray()
        return np.asarray(dense @ dense.T)
    return np.asarray((matrix @ matrix.T).toarray())
