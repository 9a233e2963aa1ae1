"""The classifier that α gives, and how far it is from the one that the primal gave.

At the optimum, with margin mᵢ = yᵢ(w·xᵢ + b):

    outside   αᵢ = 0       mᵢ >= 1
    free      0 < αᵢ < C   mᵢ = 1
    bound     αᵢ = C       mᵢ <= 1
"""

from dataclasses import dataclass

import numpy as np

from duality.model.arrays import Array
from duality.svm.partition import BOUND, FREE, OUTSIDE
from duality.svm.qp.formulations import FeatureTable

#: What a sum of many products can lose to rounding, against the sum of their sizes.
_ROUNDING = 16 * np.finfo(float).eps
#: A margin within this many times the two sides' disagreement of 1 cannot be told from 1.
_SAFETY = 100.0


@dataclass(frozen=True, eq=False)
class Agreement:
    """All on the centred data. `alpha` is exactly 0 on outside points and C on bound ones.

    `errors` holds the disagreements between the two sides, in units of the margin.
    """

    w: Array
    b: float
    alpha: Array
    errors: dict[str, float]


def agreement_of(table: FeatureTable, w: Array, b: float, alpha: Array, tol: float) -> Agreement:
    """(w, b) is the primal solution, and α the dual one."""
    X, y = table.X, table.y
    margins = y * (X @ w + b)
    # How far rounding alone can move a decision value that is computed from α.
    rounding_error = _ROUNDING * float(
        np.max(np.abs(X) @ (np.abs(X).T @ np.abs(alpha))) + abs(b) + 1
    )
    disagreement = np.abs(X @ (_weights(table, alpha) - w))
    accuracy = min(_SAFETY * (float(disagreement.max()) + rounding_error), np.sqrt(tol))
    kinds = _classify(table, alpha, margins, accuracy)
    kept = np.select([kinds == OUTSIDE, kinds == BOUND], [0.0, table.upper_bounds], alpha)
    own_w = _weights(table, kept)
    low, high = _intercepts(table, own_w, kinds)
    nearest_b = float(np.clip(b, low, high))
    scores = X @ own_w
    misplaced = np.select(
        [kinds == OUTSIDE, kinds == BOUND], [1 - margins, margins - 1], abs(margins - 1)
    )
    size = np.maximum(np.abs(X) @ np.abs(w), 1.0) + rounding_error / tol
    radius = float(np.linalg.norm(X, axis=1).max())
    errors = {
        "w": radius
        * np.linalg.norm(own_w - w)
        / (max(1.0, radius * np.linalg.norm(w)) + rounding_error / tol),
        "b": abs(nearest_b - b) / (max(1.0, abs(b)) + rounding_error / tol),
        "partition": np.max(np.maximum(misplaced, 0.0) / size),
        "classifier": np.max(np.abs(scores + nearest_b - y * margins) / size),
    }
    errors = {name: float(error) for name, error in errors.items()}
    return Agreement(own_w, (low + high) / 2, kept, errors)


def _weights(table: FeatureTable, alpha: Array) -> Array:
    """w = Σ αᵢyᵢxᵢ, where an entry that is all rounding is 0."""
    w = table.X.T @ (table.y * alpha)
    return np.where(np.abs(w) > _ROUNDING * (np.abs(table.X).T @ np.abs(alpha)), w, 0.0)


def _classify(table: FeatureTable, alpha: Array, margins: Array, accuracy: float) -> Array:
    """Of a multiplier and its slack, one is 0: the smaller, once both are in units of the margin.

    A change of `unit` in αᵢ moves no margin by more than 1, and is no more than the largest α.
    """
    largest_square = float(np.max(np.sum(table.X**2, axis=1)))
    unit = min(float(alpha.max()), 1 / largest_square if largest_square else np.inf)
    is_zero = alpha <= unit * np.maximum(margins - 1, accuracy)
    room = table.upper_bounds - alpha
    is_capped = room <= unit * np.maximum(1 - margins, accuracy) + _ROUNDING * alpha
    return np.select([is_capped & ~(is_zero & (margins > 1)), is_zero], [BOUND, OUTSIDE], FREE)


def _intercepts(table: FeatureTable, w: Array, kinds: Array) -> tuple[float, float]:
    """The optimal values of b. A free support vector fixes it; without one, it has an interval."""
    if not table.has_intercept:
        return 0.0, 0.0
    on_margin = table.y - table.X @ w
    if np.any(kinds == FREE):
        b = float(on_margin[kinds == FREE].mean())
        return b, b
    pushes_up = (kinds == OUTSIDE) == (table.y > 0)
    low, high = on_margin[pushes_up].max(initial=-np.inf), on_margin[~pushes_up].min(initial=np.inf)
    if not low <= high or np.isinf(low) or np.isinf(high):
        middle = float(np.mean([end for end in (low, high) if np.isfinite(end)]))
        return middle, middle
    return float(low), float(high)
