"""The classifier that α gives, and how far it is from the one that the primal gave.

w = Σ αᵢyᵢxᵢ,    and b is any intercept that is best for that w
"""

from dataclasses import dataclass

import numpy as np

from duality.model.arrays import Array
from duality.svm.gap import SvmProblem
from duality.svm.qp.formulations import FeatureTable

#: What a sum of many products can lose to rounding, against the sum of their sizes.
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
    alpha: Array
    errors: dict[str, float]


def agreement_of(table: FeatureTable, w: Array, b: float, alpha: Array, tol: float) -> Agreement:
    """The classifier from the dual solution α, held against the primal solution (w, b)."""
    X, y, problem = table.X, table.y, table.problem
    margins = y * (X @ w + b)
    # How far rounding alone can move a decision value that is computed from α.
    error = _ROUNDING * float(np.max(np.abs(X) @ (np.abs(X).T @ np.abs(alpha))) + abs(b) + 1)
    disagreement = float(np.abs(X @ (_weights(table, alpha) - w)).max())
    alpha = _purified(problem, alpha, margins, min(_SAFETY * (disagreement + error), np.sqrt(tol)))
    dual_w = _weights(table, alpha)
    scores = X @ dual_w
    low, high = sorted(problem.intercepts(scores))
    nearest_b, floor = float(np.clip(b, low, high)), error / tol
    sizes = np.maximum(np.abs(X) @ np.abs(w), 1.0) + floor
    radius = float(problem.lengths.max())
    scale = max(1.0, radius * float(np.linalg.norm(w))) + floor
    errors = {
        "w": radius * float(np.linalg.norm(dual_w - w)) / scale,
        "b": abs(nearest_b - b) / (max(1.0, abs(b)) + floor),
        "partition": float(np.max(problem.misplacement(alpha, margins) / sizes)),
        "classifier": float(np.max(np.abs(scores + nearest_b - y * margins) / sizes)),
    }
    return Agreement(dual_w, (low + high) / 2, alpha, errors)


def _weights(table: FeatureTable, alpha: Array) -> Array:
    """w = Σ αᵢyᵢxᵢ, where an entry that is all rounding is 0."""
    w = table.X.T @ (table.y * alpha)
    return np.where(np.abs(w) > _ROUNDING * (np.abs(table.X).T @ np.abs(alpha)), w, 0.0)


def _purified(problem: SvmProblem, alpha: Array, margins: Array, accuracy: float) -> Array:
    """α, put on its bound wherever the distance to that is smaller than the row's slack.

    A change of `unit` in αᵢ moves no margin by more than 1, so both are in units of the margin.
    """
    largest_square = float(problem.gram.diagonal.max())
    unit = min(float(alpha.max()), 1 / largest_square if largest_square else np.inf)
    is_zero = alpha <= unit * np.maximum(margins - 1, accuracy)
    room = problem.upper_bounds - alpha
    is_full = room <= unit * np.maximum(1 - margins, accuracy) + _ROUNDING * alpha
    alpha = np.where(is_zero, 0.0, alpha)
    return np.where(is_full & ~(is_zero & (margins > 1)), problem.upper_bounds, alpha)
