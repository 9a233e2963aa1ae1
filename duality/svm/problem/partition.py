"""Which points are support vectors at the true optimum, as far as a fit's duality gap shows.

A row's surplus is how far it lies beyond the margin. The row is `outside` if its true surplus is
positive, `bound` if that is negative, `free` if it is about 0 with 0 < α < C, and else `undecided`.

The primal is strongly convex in w, so ‖w − w*‖² <= 2·gap, and no score is further from its true
value than that radius times ‖φ(xᵢ)‖. The best b − yρ falls as scores rise, which bounds that too.
Also, with sᵢ* a row's true surplus,

    αᵢsᵢ* <= gap    and    −(Cᵢ − αᵢ)sᵢ* <= gap

Where b* or ρ* is not unique, the surplus is that at the middle of its interval.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.svm.kernels.gram import as_dense
from duality.svm.problem.duplicates import first_equal_rows
from duality.svm.problem.gap import Fit
from duality.svm.problem.sample import Sample

OUTSIDE, FREE, BOUND, UNDECIDED = "outside", "free", "bound", "undecided"
#: A point with 0 < α < C is free if its true surplus is shown to be within this share of
#: `Fit.unit`.
_ON_THE_MARGIN = 1e-4
#: Independence is tested for at most this many points, whose kernel matrix, scaled to a unit
#: diagonal, must have no eigenvalue below this.
_MOST_POINTS, _INDEPENDENT = 2000, 1e-11


@dataclass(frozen=True, eq=False)
class Partition:
    """Each constraint's kind at the optimum. `bounds` enclose its true surplus.

    `is_unique` is about α, and None if that was not settled. `is_determined` marks the rows whose
    own α is the same in every optimum.
    """

    kinds: Array
    bounds: Array
    is_unique: bool | None
    is_determined: Array


def partition_of(sample: Sample, fit: Fit, extra_gap: float = 0.0) -> Partition:
    """Classify each constraint as outside, free, bound or undecided.

    `extra_gap` is added to the fit's gap, for any uncertainty in its two bounds.
    """
    low, high = surplus_bounds(fit, extra_gap)
    bounds, is_determined = np.column_stack([low, high]), np.ones(len(low), dtype=bool)
    if fit.problem.softness is not None:  # α = 2Cξ is unique, and has no upper bound.
        kinds = np.select([low > 0, high < 0], [OUTSIDE, FREE], UNDECIDED)
        return Partition(kinds, bounds, True, is_determined)
    is_between = (fit.alpha > 0) & (fit.alpha < fit.problem.upper_bounds)
    is_pinned = np.maximum(-low, high) <= _ON_THE_MARGIN * fit.unit
    kinds = np.select(
        [low > 0, high < 0, is_between & is_pinned], [OUTSIDE, BOUND, FREE], UNDECIDED
    )
    near = np.flatnonzero((low <= 0) & (high >= 0))
    is_unique, is_determined[near] = _uniqueness(sample, near, kinds[near] == FREE)
    return Partition(kinds, bounds, is_unique, is_determined)


def surplus_bounds(fit: Fit, extra_gap: float = 0.0) -> tuple[Array, Array]:
    """Return the least and the greatest that each constraint's surplus can be at the optimum."""
    problem, gap, y = fit.problem, fit.gap + fit.gap_error + extra_gap, fit.problem.y
    if not np.isfinite(gap):
        return np.full(len(y), -np.inf), np.full(len(y), np.inf)

    def surplus(scores: Array, others: Array) -> Array:
        b, rho = problem.best_b_and_rho(others)
        return np.asarray(y * (scores + b - problem.targets) - rho)

    radius = np.sqrt(2 * gap) + (fit.stretch - 1) * np.sqrt(fit.squared_length)
    reach = radius * problem.lengths + fit.margin_errors
    least, most = fit.scores - reach, fit.scores + reach
    low, high = np.sort([surplus(least, most), surplus(most, least)], axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        if problem.softness is None:
            low = np.fmax(low, -gap / (problem.upper_bounds - fit.alpha))
        return low, np.fmin(high, gap / fit.alpha)


def _uniqueness(sample: Sample, near: Array, is_free: Array) -> tuple[bool | None, Array]:
    """Tell whether α is unique, and on which of the rows `near` the margin it is determined.

    w fixes α on points that are affinely independent. Among dependent free points, α can move.
    """
    if not len(near):
        return True, is_free
    keys = first_equal_rows(sample.X[sample.points[near]])
    _, firsts, groups, counts = np.unique(keys, True, True, True)
    is_alone, is_independent = counts[groups] == 1, _is_independent(sample, near[firsts])
    if np.any(is_free & ~is_alone):
        return False, is_alone & bool(is_independent)
    if is_independent:
        return bool(is_alone.all()) or None, is_alone
    is_dependent = _is_independent(sample, near[is_free]) is False
    return False if is_dependent else None, np.zeros(len(near), dtype=bool)


def _is_independent(sample: Sample, rows: Array) -> bool | None:
    """Test distinct points for independence, together with the dual's equalities.

    Return None if that cannot be settled. With an RBF kernel they are always independent.
    """
    kernel, problem = sample.kernel, sample.problem
    if not len(rows) or (kernel.name == "rbf" and kernel.gamma > 0):
        return True
    sides = problem.y[rows] * (len(problem.equalities) == 2)
    groups = [np.flatnonzero(sides == side) for side in np.unique(sides) if problem.equalities]
    if kernel.name == "linear":
        X = sample.X[sample.points[rows]]
        X = X[:, np.unique(X.indices)] if sp.issparse(X) else X
        if len(rows) > X.shape[1] + len(groups):
            return False
        if len(rows) * X.shape[1] <= _MOST_POINTS**2 / 2:
            X = as_dense(X)
            X = np.vstack([X[each[1:]] - X[each[0]] for each in groups]) if groups else X
            scaled = X / np.abs(X).max(axis=0, initial=1e-300)
            return not len(X) or bool(np.linalg.matrix_rank(scaled) == len(X))
    if len(rows) > _MOST_POINTS:
        return None
    K = problem.gram.block(rows, rows)
    K += bool(groups) * (sides == sides[:, None]) * (np.median(K.diagonal()) or 1.0)
    lengths = np.sqrt(K.diagonal().clip(1e-300))
    return bool(np.linalg.eigvalsh(K / lengths / lengths[:, None])[0] > _INDEPENDENT) or None
