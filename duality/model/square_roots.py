"""Square roots of PSD matrices, singular or not. Each is first scaled to a unit diagonal."""

from typing import Any

import numpy as np
import qdldl
import scipy.linalg as la
import scipy.sparse as sp

from duality.model.arrays import Array

#: A matrix is still factored with a negative eigenvalue up to this fraction of its largest.
_FAR_FROM_PSD = 1e-10
#: Beyond this condition number, an explicit inverse would cost the checks their accuracy.
MAX_CONDITION = 1e8
#: Added to the unit diagonal of a singular sparse matrix, in turn, until it can be factored.
_SHIFTS = (0.0, 1e-14, 1e-12, _FAR_FROM_PSD)


def square_root(matrix: Any) -> Any | None:
    """Return R with RᴴR ≈ matrix, sparse if the matrix is; or None if it is far from PSD."""
    diagonal = np.real(matrix.diagonal())
    noise = np.finfo(float).eps * np.abs(diagonal).max(initial=0.0)
    if np.any(diagonal < -noise):
        return None
    scale = np.sqrt(np.where(diagonal > 0, diagonal, max(noise, np.finfo(float).tiny)))
    if sp.issparse(matrix) and not np.iscomplexobj(matrix):
        root = _sparse_root(sp.csc_array(sp.diags(1 / scale) @ matrix @ sp.diags(1 / scale)))
        return None if root is None else sp.csr_array(root @ sp.diags(scale))
    matrix = matrix.toarray() if sp.issparse(matrix) else matrix
    root = _dense_root(matrix / scale / scale[:, None])
    if root is None:
        # Scaling magnifies the rounding in rows that would be zero in exact arithmetic.
        return _dense_root(matrix)
    return root * scale


def _dense_root(matrix: Array) -> Array | None:
    try:
        root = np.asarray(la.cholesky(matrix))
        if np.abs(root.diagonal()).min() ** 2 > 1 / MAX_CONDITION:
            return root
    except la.LinAlgError:
        pass
    eigenvalues, vectors = la.eigh(matrix)
    if eigenvalues[0] < -_FAR_FROM_PSD * eigenvalues[-1]:
        return None
    kept = eigenvalues > len(matrix) * np.finfo(float).eps * eigenvalues[-1]
    kept[-1] = True
    return np.asarray((vectors[:, kept] * np.sqrt(np.abs(eigenvalues[kept]))).conj().T)


def _sparse_root(matrix: sp.csc_array) -> sp.csr_array | None:
    used = np.flatnonzero(abs(matrix).sum(axis=0))
    if not len(used):
        return sp.csr_array((1, matrix.shape[0]))
    block, identity = matrix[used][:, used], sp.eye_array(len(used))
    for shift in _SHIFTS:
        try:
            lower, pivots, order = qdldl.Solver(sp.csc_matrix(block + shift * identity)).factors()
        except (RuntimeError, ValueError):
            continue
        if pivots.min() > 0:
            columns = sp.eye_array(matrix.shape[0], format="csr")[used[order]]
            return sp.csr_array(sp.diags(np.sqrt(pivots)) @ (lower + identity).T @ columns)
    return None
