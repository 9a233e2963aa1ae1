"""The linear system of a Newton step in (w, b):

    (diag(1, …, 1, 0) + σ AᵀA) d = descent

The band is the set of rows whose loss has curvature at the current point. A holds those rows, each
with a last entry of 1, and each times the square root of its weight if it has one. Without an
intercept, b stays 0.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.sparse.linalg import LinearOperator, cg

from duality.model.arrays import Array
from duality.svm.kernels.rows import moments, squared_norms
from duality.svm.solvers.watch import Monitor

#: Shares of the diagonal that are added to it, in turn, until it can be factored.
_RIDGES = (1e-15, 1e-13, 1e-10, 1e-6, 1.0)
#: Beyond this many features, the system is not factored.
WIDEST = 1500


def system_for(
    X: Any, has_intercept: bool, monitor: Monitor, weights: Array | None = None
) -> "Factored | Iterative":
    """Return a solver for the system: Cholesky if it fits in memory, else conjugate gradients."""
    if X.shape[1] <= WIDEST and 32 * X.shape[1] ** 2 <= monitor.memory:
        return Factored(X, has_intercept, monitor, weights)
    return Iterative(X, has_intercept, monitor, weights)


class Factored:
    """The system by Cholesky, for few features. AᵀA is updated as rows enter and leave."""

    def __init__(
        self, X: Any, has_intercept: bool, monitor: Monitor, weights: Array | None = None
    ) -> None:
        self._size, self._monitor = X.shape[1] + has_intercept, monitor
        self._moments_of = partial(moments, X, weights=weights)
        self._band, self._churn = np.zeros(X.shape[0], dtype=bool), 0
        self._moments = np.zeros((X.shape[1] + 1,) * 2)

    def _update_band(self, band: Array) -> None:
        """Update AᵀA for the rows that have entered or left the band."""
        changed = np.flatnonzero(band != self._band)
        self._band, self._churn = band, self._churn + len(changed)
        count = np.count_nonzero(band)
        # Taking rows out leaves their rounding behind, so the sum is renewed from time to time.
        if 2 * len(changed) > count or self._churn > 2 * count:
            self._moments, self._churn = self._moments_of(np.flatnonzero(band)), 0
        elif len(changed):
            self._moments += self._moments_of(changed[band[changed]])
            self._moments -= self._moments_of(changed[~band[changed]])

    def solve(self, band: Array, sigma: float, descent: Array) -> Array:
        """Return the step d."""
        self._update_band(band)
        self._monitor.factorizations += 1
        size, step = self._size, np.zeros(len(descent))
        diagonal = np.abs(self._moments.diagonal()) + 1 / sigma
        diagonal[-1] = self._moments[-1, -1] if band.any() else 1.0
        for ridge in _RIDGES:
            matrix = self._moments[:size, :size].copy()
            matrix.flat[:: size + 1] = diagonal[:size] * (1 + ridge)
            _, solved, failure = dposv(matrix.T, descent[:size] / sigma, overwrite_a=True)
            if not failure:
                step[:size] = solved
                break
        return step


class Iterative:
    """The system by conjugate gradients with a diagonal preconditioner, for many features."""

    def __init__(
        self, X: Any, has_intercept: bool, monitor: Monitor, weights: Array | None = None
    ) -> None:
        self._X, self._has_equality, self._weights = X, float(has_intercept), weights

    def solve(self, band: Array, sigma: float, descent: Array) -> Array:
        """Return the step d, to three digits."""
        A, shape = self._X[np.flatnonzero(band)], (len(descent), len(descent))
        transposed, count, prices = A.T, A.shape[0], np.array(sigma)
        if self._weights is not None and count:
            prices = sigma * self._weights[band]
            sigma = float(prices.mean())

        def times(d: Array) -> Array:
            moves = prices * (A @ d[:-1] + self._has_equality * d[-1])
            last = moves.sum() if count and self._has_equality else sigma * d[-1]
            return np.append(d[:-1] + transposed @ moves, last)

        # The pure diagonal would break up the many eigenvalues at 1 of a short, wide band.
        squares = squared_norms(A, axis=0)
        diagonal = np.append(1 + sigma * np.maximum(squares, squares.mean()), sigma * max(count, 1))
        step, _ = cg(
            LinearOperator(shape, times, dtype=float),
            np.append(descent[:-1], self._has_equality * descent[-1]),
            rtol=1e-3,
            maxiter=500,
            M=LinearOperator(shape, lambda r: r / diagonal, dtype=float),
        )
        return np.asarray(step)
