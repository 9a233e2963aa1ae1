"""From α to the classifier, and the class of each point on the evidence of both sides.

At the optimum, with margin mᵢ = yᵢ(w·xᵢ + b):

    outside   αᵢ = 0       mᵢ >= 1
    free      0 < αᵢ < C   mᵢ = 1
    bound     αᵢ = C       mᵢ <= 1
"""

from dataclasses import dataclass

import numpy as np

from duality.model.arrays import Array
from duality.svm.sample import Sample

OUTSIDE, FREE, BOUND = "outside", "free", "bound"
#: What a sum of many products can lose to rounding, against the sum of their sizes.
_ROUNDING = 16 * np.finfo(float).eps
#: A margin within this many times the two sides' disagreement of 1 cannot be told from 1.
_SAFETY = 100.0


@dataclass(frozen=True, eq=False)
class Support:
    """All on the centred data. `alpha` is exactly 0 on outside points and C on bound ones.

    `errors` holds the disagreements between the two sides, in units of the margin.
    """

    w: Array
    b: float
    b_interval: tuple[float, float]
    alpha: Array
    kinds: Array
    is_unique: bool
    errors: dict[str, float]


def recover(sample: Sample, w: Array, b: float, alpha: Array, tol: float) -> Support:
    """(w, b) is the primal solution, and α the dual one."""
    X, y = sample.X, sample.y
    margins = y * (X @ w + b)
    # How far rounding alone can move a decision value that is computed from α.
    blur = _ROUNDING * float(np.max(np.abs(X) @ (np.abs(X).T @ np.abs(alpha))) + abs(b) + 1)
    disagreement = np.abs(X @ (_weights(sample, alpha) - w))
    accuracy = min(_SAFETY * (float(disagreement.max()) + blur), np.sqrt(tol))
    kinds = _classify(sample, alpha, margins, accuracy)
    kept = np.select([kinds == OUTSIDE, kinds == BOUND], [0.0, sample.caps], alpha)
    own_w = _weights(sample, kept)
    low, high = _intercepts(sample, own_w, kinds)
    nearest_b = float(np.clip(b, low, high))
    scores = X @ own_w
    misplaced = np.select(
        [kinds == OUTSIDE, kinds == BOUND], [1 - margins, margins - 1], abs(margins - 1)
    )
    size = np.maximum(np.abs(X) @ np.abs(w), 1.0) + blur / tol
    radius = float(np.linalg.norm(X, axis=1).max())
    errors = {
        "w": radius
        * np.linalg.norm(own_w - w)
        / (max(1.0, radius * np.linalg.norm(w)) + blur / tol),
        "b": abs(nearest_b - b) / (max(1.0, abs(b)) + blur / tol),
        "partition": np.max(np.maximum(misplaced, 0.0) / size),
        "classifier": np.max(np.abs(scores + nearest_b - y * margins) / size),
    }
    is_unique = _is_unique(sample, kinds, np.abs(margins - 1) <= accuracy)
    interval = (low, high) if high - low > accuracy else ((low + high) / 2,) * 2
    errors = {name: float(error) for name, error in errors.items()}
    return Support(own_w, (low + high) / 2, interval, kept, kinds, is_unique, errors)


def _weights(sample: Sample, alpha: Array) -> Array:
    """w = Σ αᵢyᵢxᵢ, where an entry that is all rounding is 0."""
    w = sample.X.T @ (sample.y * alpha)
    return np.where(np.abs(w) > _ROUNDING * (np.abs(sample.X).T @ np.abs(alpha)), w, 0.0)


def _classify(sample: Sample, alpha: Array, margins: Array, accuracy: float) -> Array:
    """Of a multiplier and its slack, one is 0: the smaller, once both are in units of the margin.

    A change of `unit` in αᵢ moves no margin by more than 1, and is no more than the largest α.
    """
    reach = float(np.max(np.sum(sample.X**2, axis=1)))
    unit = min(float(alpha.max()), 1 / reach if reach else np.inf)
    is_zero = alpha <= unit * np.maximum(margins - 1, accuracy)
    room = sample.caps - alpha
    is_capped = room <= unit * np.maximum(1 - margins, accuracy) + _ROUNDING * alpha
    return np.select([is_capped & ~(is_zero & (margins > 1)), is_zero], [BOUND, OUTSIDE], FREE)


def _intercepts(sample: Sample, w: Array, kinds: Array) -> tuple[float, float]:
    """The optimal values of b. A free support vector fixes it; without one, it has an interval."""
    on_margin = sample.y - sample.X @ w
    if np.any(kinds == FREE):
        b = float(on_margin[kinds == FREE].mean())
        return b, b
    pushes_up = (kinds == OUTSIDE) == (sample.y > 0)
    low, high = on_margin[pushes_up].max(initial=-np.inf), on_margin[~pushes_up].min(initial=np.inf)
    if not low <= high or np.isinf(low) or np.isinf(high):
        middle = float(np.mean([end for end in (low, high) if np.isfinite(end)]))
        return middle, middle
    return float(low), float(high)


def _is_unique(sample: Sample, kinds: Array, on_margin: Array) -> bool:
    """Sufficient for α to be unique: the points on the margin are affinely independent."""
    points = sample.X[on_margin | (kinds == FREE)]
    if len(points) > points.shape[1] + 1:
        return False
    rows = np.column_stack(
        [points / np.abs(sample.X).max(axis=0).clip(1e-300), np.ones(len(points))]
    )
    return not len(rows) or bool(np.linalg.matrix_rank(rows) == len(rows))
