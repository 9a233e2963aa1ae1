"""Where each point lies at the true optimum, as far as the gap of a fit can show.

The primal is strongly convex in w, so ‖w − w*‖² <= 2·gap, and no score is further from its true
value than that radius times ‖φ(xᵢ)‖. The best b falls as scores rise, which bounds b* too. Also

    αᵢ(mᵢ* − 1) <= gap    and    (Cᵢ − αᵢ)(1 − mᵢ*) <= gap

Where b* is not unique, the margins mᵢ* are those at the middle of its interval.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.svm.gap import Fit
from duality.svm.kernels.gram import as_dense
from duality.svm.sample import Sample
from duality.svm.solvers.duplicates import first_equal_rows

OUTSIDE, FREE, BOUND, UNDECIDED = "outside", "free", "bound", "undecided"
#: A point with α between its bounds is free if its true margin is shown to be this near to 1.
_ON_THE_MARGIN = 1e-4
#: Independence is tested for at most this many points, whose kernel matrix, scaled to a unit
#: diagonal, must have no eigenvalue below this.
_MOST_POINTS, _INDEPENDENT = 2000, 1e-11


@dataclass(frozen=True, eq=False)
class Partition:
    """Each row's kind at the optimum. `bounds` enclose its true margin.

    `is_unique` is about α, and None if that was not settled. `is_determined` marks the rows whose
    own α is the same in every optimum.
    """

    kinds: Array
    bounds: Array
    is_unique: bool | None
    is_determined: Array


def partition_of(sample: Sample, fit: Fit) -> Partition:
    """Which rows are outside, free or bound, as far as the fit's gap shows."""
    low, high = margin_bounds(fit)
    is_between = (fit.alpha > 0) & (fit.alpha < fit.problem.upper_bounds)
    is_pinned = (low >= 1 - _ON_THE_MARGIN) & (high <= 1 + _ON_THE_MARGIN)
    kinds = np.select(
        [low > 1, high < 1, is_between & is_pinned], [OUTSIDE, BOUND, FREE], UNDECIDED
    )
    near = np.flatnonzero((low <= 1) & (high >= 1))
    is_determined = np.ones(len(kinds), dtype=bool)
    is_unique, is_determined[near] = _uniqueness(sample, near, kinds[near] == FREE)
    return Partition(kinds, np.column_stack([low, high]), is_unique, is_determined)


def margin_bounds(fit: Fit) -> tuple[Array, Array]:
    """The least and the greatest that each row's margin can be at the optimum."""
    problem, gap = fit.problem, fit.gap + fit.gap_error
    if not np.isfinite(gap):
        return np.full(len(problem.y), -np.inf), np.full(len(problem.y), np.inf)
    radius = np.sqrt(2 * gap) + (fit.stretch - 1) * np.sqrt(fit.squared_length)
    doubt = radius * problem.lengths + fit.margin_errors
    least, most = fit.scores - doubt, fit.scores + doubt
    least, most = (
        least + sum(problem.intercepts(most)) / 2,
        most + sum(problem.intercepts(least)) / 2,
    )
    low, high = np.where(problem.y > 0, least, -most), np.where(problem.y > 0, most, -least)
    with np.errstate(divide="ignore", invalid="ignore"):
        low = np.fmax(low, 1 - gap / (problem.upper_bounds - fit.alpha))
        return low, np.fmin(high, 1 + gap / fit.alpha)


def _uniqueness(sample: Sample, near: Array, is_free: Array) -> tuple[bool | None, Array]:
    """w fixes α on points that are affinely independent. Among dependent free ones, α can move."""
    if not len(near):
        return True, is_free
    keys = 2 * first_equal_rows(sample.X[near]) + (sample.y[near] > 0)
    _, firsts, groups, counts = np.unique(keys, True, True, True)
    is_alone, is_independent = counts[groups] == 1, _is_independent(sample, near[firsts])
    if np.any(is_free & ~is_alone):
        return False, is_alone & bool(is_independent)
    if is_independent:
        return bool(is_alone.all()) or None, is_alone
    is_dependent = _is_independent(sample, near[is_free]) is False
    return False if is_dependent else None, np.zeros(len(near), dtype=bool)


def _is_independent(sample: Sample, rows: Array) -> bool | None:
    """Of distinct points. Distinct points of an RBF kernel always are."""
    kernel, has_equality = sample.kernel, sample.has_intercept
    if not len(rows) or (kernel.name == "rbf" and kernel.gamma > 0):
        return True
    if kernel.name == "linear":
        X = sample.X[rows]
        X = X[:, np.unique(X.indices)] if sp.issparse(X) else X
        if len(rows) > X.shape[1] + has_equality:
            return False
        if len(rows) * X.shape[1] <= _MOST_POINTS**2 / 2:
            X = as_dense(X)[1:] - as_dense(X[:1]) if has_equality else as_dense(X)
            scaled = X / np.abs(X).max(axis=0, initial=1e-300)
            return not len(X) or bool(np.linalg.matrix_rank(scaled) == len(X))
    if len(rows) > _MOST_POINTS:
        return None
    K = sample.problem.gram.block(rows, rows)
    K += has_equality * (np.median(K.diagonal()) or 1.0)
    lengths = np.sqrt(K.diagonal().clip(1e-300))
    return bool(np.linalg.eigvalsh(K / lengths / lengths[:, None])[0] > _INDEPENDENT) or None
