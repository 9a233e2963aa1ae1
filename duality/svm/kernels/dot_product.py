"""The linear kernel K(x, z) = x·z, for which the weight vector w can be formed explicitly."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.svm.kernels.centring import (
    centre_of,
    centred,
    centred_sparse,
    entries_per_row,
    sample_rows,
)
from duality.svm.kernels.gram import DotProductMatrix
from duality.svm.kernels.rows import products, squared_norms, weighted_sum

#: Dense data is made sparse below this density, if it has at least this many entries.
_SPARSE_BELOW, _WORTH_CONVERTING = 0.25, 100_000


class Linear(DotProductMatrix):
    """The linear kernel's matrix.

    `X` is the data minus `centre`. The centre is 0 unless the origin is `movable`, as it is when
    the SVM has an intercept.
    """

    def __init__(self, X: Any, movable: bool) -> None:
        self.centre = centre_of(X) if movable else np.zeros(X.shape[1])
        if sp.issparse(X) or X.size < _WORTH_CONVERTING:
            self.X = (
                centred(X, self.centre) if self._needs_centring(X) else self._without_centring(X)
            )
        elif entries_per_row(X, self.centre) < _SPARSE_BELOW * X.shape[1]:
            self.X = centred_sparse(X, self.centre)
        else:
            self.X = (
                centred(X, self.centre) if self._needs_centring(X) else self._without_centring(X)
            )
        super().__init__(self.X, self.X, lambda tile: tile)

    def _needs_centring(self, X: Any) -> bool:
        """Tell whether the offset is large enough, against the spread, to be worth copying X."""
        seen = sample_rows(X)
        spread = squared_norms(centred(seen, self.centre), axis=0) / seen.shape[0]
        return bool(np.any(self.centre**2 > 25 * spread))

    def _without_centring(self, X: Any) -> Any:
        self.centre = np.zeros(X.shape[1])
        return X

    def weights(self, beta: Array) -> Array:
        """Return w = Σ βᵢxᵢ."""
        used = np.flatnonzero(beta)
        return weighted_sum(self.X, used, beta[used])

    def times(self, rows: Array, columns: Array, weights: Array) -> Array:
        w = weighted_sum(self.X, columns, weights)
        is_few = 4 * len(rows) < self.size
        return products(self.X[rows], w) if is_few else products(self.X, w)[rows]

    @cached_property
    def diagonal(self) -> Array:
        return squared_norms(self.X)

    @cached_property
    def spreads(self) -> Array:
        """Each column's root mean square."""
        return np.sqrt(squared_norms(self.X, axis=0) / self.size)
