"""Kernels computed directly from their formulas, sharing no code with those of the solvers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from duality.model.arrays import Array

#: Up to this γ‖x‖², the expansion ‖x‖² − 2x·z + ‖z‖² leaves the RBF kernel 13 digits.
_NEAR = 100.0
#: Tables are read about this many entries at a time, so that none is copied whole.
_BATCH = 250_000


@dataclass(frozen=True)
class PlainKernel:
    """A kernel's name or function, and its parameters."""

    kernel: str | Callable[[Any, Any], Any] = "linear"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    @classmethod
    def of(
        cls, X: Any, weights: Array, kernel: Any, gamma: float | str, degree: int, coef0: float
    ) -> "PlainKernel":
        """Build the kernel from the user's arguments, where γ may be "scale" or "auto"."""
        if not callable(kernel):
            kernel = str(kernel).lower().replace("polynomial", "poly")
        if callable(kernel) or kernel in ("linear", "precomputed"):
            return cls(kernel)
        if gamma == "scale":
            spread = X.shape[1] * _variance(X, weights)
            gamma = 1 / spread if spread else 1.0
        return cls(kernel, 1 / X.shape[1] if gamma == "auto" else float(gamma), degree, coef0)

    def matrix(self, X: Any, rows: Array, columns: Array) -> Array:
        """Return K(xᵢ, xⱼ) for these rows and columns."""
        if callable(self.kernel):
            return dense(self.kernel(X[rows], X[columns]))
        if self.kernel == "precomputed":
            return dense(X[np.ix_(rows, columns)])
        if self.kernel == "rbf":
            return np.asarray(np.exp(-self.gamma * self._squared_distances(X[rows], X[columns])))
        base = self.gamma * dense(X[rows] @ X[columns].T) + self.coef0
        if self.kernel == "sigmoid":
            return np.asarray(np.tanh(base))
        return base**self.degree if self.kernel == "poly" else base

    def _squared_distances(self, A: Any, B: Any) -> Array:
        if not sp.issparse(A):
            A, B = A - B[0], B - B[0]
        down, across = ((each * each).sum(axis=1) for each in (A, B))
        if self.gamma * max(down.max(), across.max()) <= _NEAR:
            return np.asarray(down[:, None] + across - 2 * dense(A @ B.T))
        if sp.issparse(A):
            used = np.union1d(A.indices, B.indices)
            A, B = A[:, used], B[:, used]
        return np.asarray(cdist(dense(A), dense(B), "sqeuclidean"))


def dense(table: Any) -> Array:
    """Return a dense or sparse table as an array of floats."""
    return np.asarray(table.toarray() if sp.issparse(table) else table, dtype=float)


def batches(X: Any) -> list[slice]:
    """Split X's rows into slices that are small enough to copy."""
    step = max(_BATCH * X.shape[0] // max(X.size, 1), 1)
    return [slice(start, start + step) for start in range(0, X.shape[0], step)]


def _variance(X: Any, weights: Array) -> float:
    """Return the weighted variance of all entries.

    One entry is first subtracted from all, so that an offset cancels no digits.
    """
    origin = X[int(np.argmax(weights > 0)), 0]

    def entries() -> Iterator[tuple[Array, Array]]:
        """Yield tables of values, with a weight for each of their rows."""
        if not sp.issparse(X):
            yield from ((X[rows] - origin, weights[rows]) for rows in batches(X))
            return
        stored = np.diff(X.indptr)
        yield X.data[:, None] - origin, np.repeat(weights, stored)
        yield np.full((len(weights), 1), -origin), weights * (X.shape[1] - stored)

    total = weights.sum() * X.shape[1]
    mean = sum(each @ values.sum(axis=1) for values, each in entries()) / total
    return float(sum(each @ ((values - mean) ** 2).sum(1) for values, each in entries()) / total)
