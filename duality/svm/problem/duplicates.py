"""Merging duplicates: equal points of one class act as one, with their upper bounds summed."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.svm.kernels.gram import Selection
from duality.svm.problem.gap import Fit
from duality.svm.problem.general_form import SvmProblem

#: Rows are compared this many entries at a time.
_BATCH = 1_000_000


def _mix(size: int) -> Array:
    return np.random.default_rng(0).uniform(1, 2, size)


def first_equal_rows(X: Any) -> Array:
    """Return, for each row, the first row that equals it.

    Rounding may hide a match, but never reports a false one.
    """
    # BLAS could round equal rows differently, by their place in a block.
    keys = X @ _mix(X.shape[1]) if sp.issparse(X) else np.einsum("ij,j->i", X, _mix(X.shape[1]))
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


@dataclass(frozen=True, eq=False)
class Merged:
    """The `whole` problem, and the smaller `problem` in which its equal constraints are merged.

    `groups` has, for each constraint of the whole, its place in the merged problem.
    """

    whole: SvmProblem
    problem: SvmProblem
    groups: Array

    @classmethod
    def of(cls, whole: SvmProblem, firsts: Array) -> "Merged":
        """Merge the problem. `firsts` has, for each point, the first point that equals it."""
        if np.array_equal(firsts, np.arange(len(firsts))):
            return cls(whole, whole, np.arange(len(whole.y)))
        keys = 2 * np.resize(firsts, len(whole.y)) + (whole.y > 0) + 1j * whole.targets
        _, rows, groups = np.unique(keys, return_index=True, return_inverse=True)
        merged = replace(
            whole,
            gram=Selection(whole.gram, rows),
            y=whole.y[rows],
            upper_bounds=np.bincount(groups, whole.upper_bounds),
            targets=whole.targets[rows],
        )
        return cls(whole, merged, groups)

    def gather(self, beta: Array) -> Array:
        """Map a β of the whole problem to the merged one."""
        return np.asarray(np.bincount(self.groups, beta).clip(*self.problem.box))

    def spread(self, fit: Fit) -> Fit:
        """Map a fit back to the whole problem.

        Duplicates fill up in turn, which gives the fewest support vectors.
        """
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
        beta = self.whole.y * alpha
        return replace(fit, problem=self.whole, beta=beta, scores=fit.scores[self.groups])
