"""The stopping tests and the final rounding that SMO's two outer loops share.

`smo.py` and `smo_batch.py` stop when the KKT violation falls to what `rounding_floor` says that
float64 allows, or when `count_idle` has counted too many turns without progress. Both then call
`snap_to_bounds`, so that a row that is no support vector has a multiplier of exactly 0.
"""

import numpy as np

from duality.model.arrays import Array
from duality.svm.jit import compiled, compiled_in_order
from duality.svm.problem.gap import SUM_ROUNDING
from duality.svm.solvers.subproblem import Subproblem, group_of, levels_of


@compiled_in_order
def rounding_floor(block: Subproblem, targets: Array, diagonal: Array, share: float) -> float:
    """Estimate the KKT violation that rounding alone would leave in the gradient t − Kβ.

    It is SUM_ROUNDING · (max |tᵢ| + share · L · √(Σ βᵢ²Kᵢᵢ)), where L² is the largest Kᵢᵢ with
    βᵢ ≠ 0. So it is positive at β = 0, where a regression has no other scale for its accuracy.

    `targets` has t for each entry of the block, and `diagonal` has K's, indexed by `block.rows`.
    """
    largest, squares, level = 0.0, 0.0, 0.0
    for t in range(len(targets)):
        level = max(level, abs(targets[t]))
        if block.beta[t] != 0:
            own = abs(diagonal[block.rows[t]])
            largest, squares = max(largest, own), squares + own * block.beta[t] * block.beta[t]
    return float(SUM_ROUNDING * (level + share * np.sqrt(largest) * np.sqrt(squares)))


@compiled
def dual_gain(part: Subproblem, before: Subproblem, places: Array) -> float:
    """Return how much the dual rose as the entries of `before` at `places` moved to `part.beta`.

    The dual is quadratic, so the gain is the step times the mean of the gradients at its ends.
    """
    gain, levels = 0.0, levels_of(part)
    for k in range(len(places)):
        t = places[k]
        # A group's steps sum to 0 only up to rounding, which its common level would magnify.
        slope = (part.slope[k] + before.slope[t]) / 2 - levels[group_of(part, k)]
        gain += (part.beta[k] - before.beta[t]) * slope
    return gain


@compiled_in_order
def count_idle(idle: int, least: float, error: float, has_gained: bool) -> tuple[int, float]:
    """Update the number of consecutive turns without progress, and the least error so far.

    A turn makes progress if it halves the least error, or if the dual `has_gained`.
    """
    return 0 if has_gained or error < least / 2 else idle + 1, error if error < least else least


@compiled_in_order
def snap_to_bounds(
    beta: Array, low: Array, high: Array, largest_diagonal: float, accuracy: float
) -> None:
    """Put entries of β on their nearest bound, in place, where the move is negligible.

    A move must be at most `accuracy` times the largest entry. Unless `largest_diagonal`, that of K,
    is given as 0, it must also change no margin by more than `accuracy`. There is no absolute
    threshold, so tiny multipliers survive where they matter.
    """
    largest = 0.0
    for t in range(len(beta)):
        largest = max(largest, abs(beta[t]))
    noise = accuracy * (min(largest, 1 / largest_diagonal) if largest_diagonal else largest)
    for t in range(len(beta)):
        nearest = low[t] if beta[t] - low[t] < high[t] - beta[t] else high[t]
        if abs(beta[t] - nearest) <= noise + 1e-15 * abs(beta[t]):
            beta[t] = nearest
