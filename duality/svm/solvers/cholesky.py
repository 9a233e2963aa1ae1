"""A Cholesky factorization for compiled code: an upper triangular R with RᵀR ≈ K."""

import numpy as np

from duality.model.arrays import Array
from duality.svm.jit import compiled, compiled_with_memory, dpotrf

#: Shares of the diagonal that are added to it, in turn, until it can be factored.
_RIDGES = (1e-14, 1e-12, 1e-10, 1e-8, 1e-6)
_LOWER = ord("L")


@compiled
def typical_entry(K: Array) -> float:
    """Estimate the size of K's entries, as the geometric mean of its diagonal. It is never 0."""
    total, count = 0.0, 0
    for t in range(0, len(K), 1 + len(K) // 8):
        if K[t, t] > 0:
            total, count = total + np.log(K[t, t]), count + 1
    return float(np.exp(total / count)) if count else 1.0


@compiled_with_memory
def factor(K: Array, R: Array, has_equality: bool) -> bool:
    """Write the factor of K plus a tiny ridge into R, and return whether that succeeded.

    With an equality Σ d = 0, adding a constant to every entry of K changes no step. One is added,
    since that can make a singular K definite.
    """
    typical, flags, triangle = typical_entry(K), np.empty(2, np.int32), np.empty(1, np.uint8)
    constant, flags[0], triangle[0] = typical if has_equality else 0.0, len(K), _LOWER
    for ridge in _RIDGES:
        for i in range(len(K)):
            source, target = K[i, i:], R[i, i:]
            for j in range(len(target)):
                target[j] = source[j] + constant
            R[i, i] += ridge * (abs(K[i, i]) + typical)
        dpotrf(triangle.ctypes, flags.ctypes, R.ctypes, flags.ctypes, flags[1:].ctypes)
        if flags[1] == 0:
            return True
    return False


@compiled
def solve(R: Array, first: Array, second: Array) -> None:
    """Replace two vectors by (RᵀR)⁻¹ times each. Together they take hardly longer than one."""
    size = np.uint64(len(R))
    for i in range(len(R)):
        scale = 1 / R[i, i]
        u, v = first[i] * scale, second[i] * scale
        first[i], second[i] = u, v
        for t in range(np.uint64(i + 1), size):
            first[t] -= u * R[i, t]
            second[t] -= v * R[i, t]
    for i in range(len(R) - 1, -1, -1):
        scale, u, v = 1 / R[i, i], 0.0, 0.0
        for t in range(np.uint64(i + 1), size):
            u, v = u + R[i, t] * first[t], v + R[i, t] * second[t]
        first[i], second[i] = (first[i] - u) * scale, (second[i] - v) * scale


@compiled
def pin(R: Array, k: int) -> None:
    """Make row and column k of RᵀR those of the identity, by rotating row k into the rows below."""
    for i in range(k + 1, len(R)):
        length = np.sqrt(R[i, i] * R[i, i] + R[k, i] * R[k, i])
        cosine, sine = R[i, i] / length, R[k, i] / length
        kept, gone = R[i, i:], R[k, i:]
        for t in range(len(kept)):
            kept[t], gone[t] = cosine * kept[t] + sine * gone[t], cosine * gone[t] - sine * kept[t]
    for t in range(len(R)):
        R[k, t], R[t, k] = 0.0, 0.0
    R[k, k] = 1.0
