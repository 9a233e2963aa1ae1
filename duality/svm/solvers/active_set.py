"""The primal active-set method on the free entries of β. It finishes what SMO creeps towards.

A step solves K d = slope − b with Σ d = 0, and goes along d to the best point or the first bound.
An entry that reaches its bound is pinned there, and the step is solved again. Where K is singular,
a tiny ridge makes d a long step in the flat direction, which ends at a bound.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from duality.model.arrays import Array
from duality.svm.jit import compiled
from duality.svm.solvers.subproblem import Subproblem
from duality.svm.solvers.watch import Monitor

#: Shares of the diagonal that are added to it, in turn, until it can be factored.
_RIDGES = (1e-14, 1e-12, 1e-10, 1e-8, 1e-6)
#: Steps after the one that meets no bound, which mend what the ridge and rounding left.
_REFINEMENTS = 2


def face_optimum(K: Array, face: Subproblem, pins: float, monitor: Monitor) -> Array:
    """A better β, where all entries start free, and at most `pins` of them get pinned."""
    has_equality = face.has_equality
    factors = (factored(K.copy(), has_equality, ridge) for ridge in _RIDGES)
    factor = next((each for each in factors if each is not None), None)
    if factor is None:
        return face.beta
    monitor.factorizations += 1
    low, high, beta, slope = face.low, face.high, face.beta, face.slope.copy()
    free, full_steps, fewest = np.ones(len(beta)), 0, max(has_equality, len(beta) - pins)
    while full_steps <= _REFINEMENTS and free.sum() > fewest and not monitor.is_spent:
        if has_equality:
            slope -= (slope @ free) / free.sum()
        step, correction = dpotrs(factor.T, np.array([slope * free, free]).T, lower=True)[0].T
        if has_equality:
            step = step - correction * (step.sum() / correction.sum())
            step -= free * (step.sum() / free.sum())
        rise, change = step @ slope, K @ step
        if not rise > 0:
            break
        bounds = np.where(step > 0, high, low)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            distances = np.where(step != 0, (bounds - beta) / step, np.inf)
        k, curvature = int(np.argmin(distances)), step @ change
        is_blocked = curvature * distances[k] <= rise
        length = distances[k] if is_blocked else rise / curvature
        beta = np.clip(beta + length * step, low, high)
        slope -= length * change
        if is_blocked:
            beta[k], free[k] = bounds[k], 0.0
            _pin(factor, k)
        else:
            full_steps += 1
    return beta


def typical_entry(K: Array) -> float:
    """A typical size for K's entries, which is never 0."""
    return float(np.median(K.diagonal())) or float(K.diagonal().max()) or 1.0


def factored(K: Array, has_equality: bool, ridge: float = _RIDGES[0]) -> Array | None:
    """Upper triangular R with RᵀR about K, in K's place. On Σ d = 0, K may gain a constant."""
    diagonal, typical = np.abs(K.diagonal()), typical_entry(K)
    K += has_equality * typical
    K.flat[:: len(K) + 1] += ridge * (diagonal + typical)
    lower, failure = dpotrf(K.T, lower=True, overwrite_a=True, clean=False)
    return None if failure else np.asarray(lower.T)


@compiled
def _pin(R: Array, k: int) -> None:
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
