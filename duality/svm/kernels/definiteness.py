"""Refusing a kernel matrix that is not symmetric and positive semidefinite."""

import numpy as np
import scipy.linalg as la

from duality.errors import UnsupportedError
from duality.model.arrays import Array
from duality.optimality.tolerances import KERNEL_NOISE

_SINGLE_PRECISION = 1e-5


def require_psd(K: Array, rows: Array) -> None:
    """K is overwritten. `rows` are the input rows that it stands for."""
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
    hint = ". If it was computed in float32 or rounded, compute it in float64"
    raise UnsupportedError(
        f"the kernel matrix is not positive semidefinite: it has the eigenvalue {least:.3g}, so "
        f"there is no feature space and no primal{hint * bool(-least < _SINGLE_PRECISION * size)}"
    )
