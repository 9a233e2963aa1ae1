"""Recovering the classifier from the dual solution α, and comparing it with the primal solution.

w = Σ αᵢyᵢxᵢ,    and b is any intercept that is best for that w
"""

from dataclasses import dataclass

import numpy as np

from duality.model.arrays import Array
from duality.svm.problem.gap import Fit
from duality.svm.problem.general_form import SvmProblem
from duality.svm.qp.formulations import FeatureTable

#: The rounding error of a sum of many products, relative to the sum of their sizes.
_ROUNDING = 16 * np.finfo(float).eps
#: A margin within this many times the two sides' disagreement of 1 cannot be told from 1.
_SAFETY = 100.0


@dataclass(frozen=True, eq=False)
class Agreement:
    """The classifier that the dual gives, on the centred data, with α exactly on its bounds.

    `errors` holds the disagreements between the two sides, in units of the margin.
    """

    w: Array
    b: float
    rho: float
    alpha: Array
    errors: dict[str, float]


def agreement_of(
    table: FeatureTable, primal: tuple[Array, float, float], alpha: Array, tol: float
) -> Agreement:
    """Recover the classifier from α, and compare it with the `primal` solution (w, b, ρ)."""
    (w, b, rho), problem = primal, table.problem
    X, y = table.X[table.sample.points], problem.y
    fit = Fit(problem, y * alpha, X @ w, b, w, rho)
    surplus, unit = fit.surplus, fit.unit
    # How far rounding alone can move a decision value that is computed from α.
    terms = np.abs(X) @ (np.abs(X).T @ np.abs(alpha)) + np.abs(problem.targets)
    error = _ROUNDING * float(np.max(terms) + abs(b) + abs(rho))
    disagreement = float(np.abs(X @ (_weights(X, y * alpha) - w)).max())
    accuracy = min(_SAFETY * (disagreement + error) / unit, np.sqrt(tol))
    alpha = _round_to_bounds(problem, alpha, surplus / unit, accuracy, unit)
    dual_w = _weights(X, y * alpha)
    scores, offsets = X @ dual_w, b - y * rho
    intervals, nearest = np.sort(problem.offsets(scores)), offsets.copy()
    for (rows, total), (low, high) in zip(problem.equalities, intervals, strict=True):
        # Where every α of a group is on its upper bound, the interval has no end on one side.
        is_full = total and np.all(alpha[rows] == problem.upper_bounds[rows])
        ends = (
            -np.inf if is_full and total > 0 else low,
            np.inf if is_full and total < 0 else high,
        )
        nearest[rows] = offsets[rows].clip(*ends)
    floor, radius = error / tol, float(problem.lengths.max())
    sizes = np.maximum(np.abs(X) @ np.abs(w), unit) + floor
    scale = max(unit, radius * float(np.linalg.norm(w))) + floor
    errors = {
        "w": radius * float(np.linalg.norm(dual_w - w)) / scale,
        "b": float(np.max(np.abs(nearest - offsets) / (np.maximum(unit, np.abs(offsets)) + floor))),
        "partition": float(np.max(problem.kkt_violations(alpha, surplus) / sizes)),
        "classifier": float(np.max(np.abs(scores + nearest - fit.scores - offsets) / sizes)),
    }
    return Agreement(dual_w, *problem.b_and_rho(intervals.mean(axis=1)), alpha, errors)


def _weights(X: Array, beta: Array) -> Array:
    """Return w = Σ βᵢxᵢ, with 0 for an entry that is within its own rounding error."""
    w = X.T @ beta
    return np.where(np.abs(w) > _ROUNDING * (np.abs(X).T @ np.abs(beta)), w, 0.0)


def _round_to_bounds(
    problem: SvmProblem, alpha: Array, surplus: Array, accuracy: float, unit: float
) -> Array:
    """Return α, put on its bound wherever the distance to that is smaller than the row's slack.

    `surplus` is in units of the margin, and a change of `step` in αᵢ moves none by more than 1.
    """
    largest_square = float(problem.gram.diagonal.max())
    step = min(float(alpha.max()), unit / largest_square if largest_square else np.inf)
    is_zero = alpha <= step * np.maximum(surplus, accuracy)
    room = problem.upper_bounds - alpha
    is_full = room <= step * np.maximum(-surplus, accuracy) + _ROUNDING * alpha
    alpha = np.where(is_zero, 0.0, alpha)
    return np.where(is_full & ~(is_zero & (surplus > 0)), problem.upper_bounds, alpha)
