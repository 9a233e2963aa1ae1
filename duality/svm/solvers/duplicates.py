"""Equal points of one class act as one point, whose upper bound is the sum of theirs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.svm.gap import Fit, SvmProblem
from duality.svm.kernels.gram import KernelMatrix

#: Rows are compared this many entries at a time.
_BATCH = 1_000_000


def first_equal_rows(X: Any) -> Array:
    """For each row, the first row that equals it. Rounding may hide a match, but invents none."""
    keys = X @ np.random.default_rng(0).uniform(1, 2, X.shape[1])
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    found = firsts[groups]
    later = np.flatnonzero(found != np.arange(len(found)))
    step = max(_BATCH * len(found) // max(X.size, 1), 1)
    for start in range(0, len(later), step):
        rows = later[start : start + step]
        differences = X[rows] != X[found[rows]]
        differs = np.diff(differences.indptr) > 0 if sp.issparse(X) else differences.any(axis=1)
        found[rows[differs]] = rows[differs]
    return np.asarray(found)


class _Selection(KernelMatrix):
    def __init__(self, whole: KernelMatrix, rows: Array) -> None:
        super().__init__(len(rows))
        self._whole, self._rows, self.cost = whole, rows, whole.cost

    def _tile(self, rows: Array, columns: Array) -> Array:
        return self._whole.block(self._rows[rows], self._rows[columns])

    block = _tile

    def times(self, rows: Array, columns: Array, weights: Array) -> Array:
        return self._whole.times(self._rows[rows], self._rows[columns], weights)

    @cached_property
    def diagonal(self) -> Array:
        return np.asarray(self._whole.diagonal[self._rows])


@dataclass(frozen=True, eq=False)
class Merged:
    """The `whole` problem with its equal rows merged. `groups` gives each row's group."""

    whole: SvmProblem
    problem: SvmProblem
    groups: Array

    @classmethod
    def of(cls, whole: SvmProblem, first_equal_rows: Array) -> "Merged":
        """The problem merged, where `twins` has the first row that equals each."""
        keys = 2 * first_equal_rows + (whole.y > 0)
        _, rows, groups = np.unique(keys, return_index=True, return_inverse=True)
        if len(rows) == len(keys):
            return cls(whole, whole, groups)
        gram, upper_bounds = _Selection(whole.gram, rows), np.bincount(groups, whole.upper_bounds)
        return cls(
            whole, replace(whole, gram=gram, y=whole.y[rows], upper_bounds=upper_bounds), groups
        )

    def spread(self, fit: Fit) -> Fit:
        """The fit on the whole problem. Rows fill in turn, for the fewest support vectors."""
        if self.problem is self.whole:
            return fit
        order = np.argsort(self.groups, kind="stable")
        groups, upper_bounds = self.groups[order], self.whole.upper_bounds[order]
        ahead = np.cumsum(upper_bounds) - upper_bounds
        shares = fit.alpha[groups] - (ahead - ahead[np.searchsorted(groups, groups)])
        alpha = np.empty(len(order))
        alpha[order] = np.where(
            (fit.alpha == self.problem.upper_bounds)[groups],
            upper_bounds,
            shares.clip(0.0, upper_bounds),
        )
        return Fit(self.whole, self.whole.y * alpha, fit.scores[self.groups], fit.b)
