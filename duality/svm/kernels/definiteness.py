"""Tests that a kernel matrix is symmetric and positive semidefinite (PSD).

They are for the kernels that no theorem covers: precomputed, callable, sigmoid, and polynomial with
a negative constant.
"""

import numpy as np
import scipy.linalg as la

from duality.model.arrays import Array
from duality.model.tolerances import KERNEL_NOISE
from duality.runtime.errors import UnsupportedError

#: Computing a matrix in float32 moves no eigenvalue by more than about this share of its norm.
SINGLE_PRECISION = 1e-6


def require_symmetric(K: Array, rows: Array, noise: float = KERNEL_NOISE) -> None:
    """Raise if K differs from Kᵀ by more than `noise` times its norm.

    `rows` has the user's numbers for its rows, for the message.
    """
    allowed = noise * float(np.linalg.norm(K.reshape(-1)))
    for start in range(0, len(K), 256):
        skew = np.abs(K[start : start + 256] - K[:, start : start + 256].T)
        if skew.max() > allowed:
            i, j = np.unravel_index(np.argmax(skew), skew.shape)
            raise UnsupportedError(
                f"the kernel matrix is not symmetric: it has {K[start + i, j]:.10g} for rows "
                f"{rows[start + i]} and {rows[j]}, and {K[j, start + i]:.10g} the other way round"
            )


def negative_eigenvalue(K: Array, noise: float) -> float | None:
    """Return K's least eigenvalue if it is below −noise · ‖K‖, else None. K is overwritten."""
    size, diagonal = float(np.linalg.norm(K.reshape(-1))), K.diagonal().copy()
    K.flat[:: len(K) + 1] += noise * size
    # The factorization overwrites one triangle, and leaves the other for the eigenvalue.
    if not size or not la.lapack.dpotrf(K.T, lower=True, overwrite_a=True, clean=False)[1]:
        return None
    K.flat[:: len(K) + 1] = diagonal
    return float(la.eigvalsh(K.T, lower=False, overwrite_a=True, subset_by_index=(0, 0))[0])


def not_psd(K: Array) -> UnsupportedError:
    """Build the error for a symmetric K that is not PSD. K is overwritten."""
    size = float(np.linalg.norm(K.reshape(-1)))
    least = float(la.eigvalsh(K.T, overwrite_a=True, subset_by_index=(0, 0))[0])
    is_slight = -least < 10 * SINGLE_PRECISION * size
    hint = ". If it was computed in float32 or rounded, compute it in float64" if is_slight else ""
    return UnsupportedError(
        f"the kernel matrix is not positive semidefinite: it has the eigenvalue {least:.3g}, so "
        f"there is no feature space and no primal{hint}"
    )
