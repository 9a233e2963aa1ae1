"""The steps of sequential minimal optimization, on a subproblem whose kernel matrix K is given.

Each function updates β and its slope (the gradient t − Kβ) in place, stops once the KKT violation
is at most `accuracy`, and returns the number of steps. `subproblem.py` states the problem.
"""

import numpy as np

from duality.model.arrays import Array
from duality.svm.jit import bits_of, compiled, compiled_with_memory, float_of, use_wide_vectors
from duality.svm.problem.gap import SUM_ROUNDING
from duality.svm.solvers.subproblem import BLOCKED, Subproblem, group_of

#: A float carries an index in this many low bits, so that one maximum finds both without a branch.
MAX_SIZE = 1 << 14
_INDEX = MAX_SIZE - 1
#: Two groups take turns of this many steps.
_TURN = 8


@compiled_with_memory
def take_steps(K: Array, block: Subproblem, accuracy: float, count: int) -> int:
    """Take up to `count` steps: on pairs of entries, or on single ones if there is no equality."""
    work, largest = np.empty((3, len(K))), 0.0
    for t in range(len(K)):
        work[0, t] = K[t, t]
        largest = max(largest, abs(K[t, t]))
    # A curvature below this counts as none.
    flat = SUM_ROUNDING * (largest if largest else 1.0)
    if block.equalities == 0:
        return _single_steps(K, block, work, accuracy, count, flat)
    steps, turn = 0, _TURN if block.equalities == 2 else count
    while True:
        before = steps
        for group in range(block.equalities):
            steps += _pair_steps(K, block, group, work, accuracy, min(turn, count - steps), flat)
        if steps - before < max(turn, 1):
            return steps


@compiled
def _key(value: float, index: int) -> int:
    """Pack a value and its index into an integer, which sorts as positive values do.

    It is negative for a negative value.
    """
    return (bits_of(value) & ~_INDEX) | index


@compiled
def _steepest(slope: Array, bounds: Array, sign: float, level: float) -> int:
    """Return the `_key` of the steepest entry. `bounds` is BLOCKED for one that cannot move."""
    best = -1
    for t in range(len(slope)):
        best = max(best, _key(sign * (slope[t] - level) - bounds[t], t))
    return best


@compiled
def _partner(row: Array, diagonal: Array, slope: Array, floors: Array, i: int, flat: float) -> int:
    """Choose the j that roughly maximizes (slopeᵢ − slopeⱼ)² / ‖φᵢ − φⱼ‖², and return its key.

    That is the second-order selection of Fan, Chen and Lin.

    A float's bits are about its logarithm, so a difference of bits spares the division.
    """
    use_wide_vectors()
    best, top, own, flattest = -1, slope[i], diagonal[i], bits_of(flat)
    for t in range(len(slope)):
        rise = max(bits_of(top - slope[t] - floors[t]), 0)
        curvature = max(bits_of(own + diagonal[t] - 2 * row[t]), flattest)
        best = max(best, ((rise - (curvature >> 1)) & ~_INDEX) | t)
    return best


@compiled
def _pair_steps(
    K: Array, block: Subproblem, group: int, work: Array, accuracy: float, count: int, flat: float
) -> int:
    """Take SMO steps within a group: raise one entry, and lower another by as much.

    `work` has K's diagonal, and two spare lines.
    """
    use_wide_vectors()
    low, high, beta, slope = block.low, block.high, block.beta, block.slope
    diagonal, ceilings, floors, level = work[0], work[1], work[2], BLOCKED
    for t in range(len(beta)):
        is_in = group_of(block, t) == group
        ceilings[t] = 0.0 if is_in & (beta[t] < high[t]) else BLOCKED
        floors[t] = 0.0 if is_in & (beta[t] > low[t]) else BLOCKED
        level = min(level, slope[t] + floors[t])
    # `level` is the slope of some entry that can fall. One that rises must be steeper.
    top = _steepest(slope, ceilings, 1.0, level)
    for step in range(count):
        if top < 0 or float_of(top) <= accuracy:
            # Only here is the lowest slope needed, to tell whether this is the end.
            level = slope[0] + floors[0]
            for t in range(len(beta)):
                level = min(level, slope[t] + floors[t])
            top = _steepest(slope, ceilings, 1.0, level)
            if top < 0 or float_of(top) <= accuracy:
                return step
        i = top & _INDEX
        partner = _partner(K[i], diagonal, slope, floors, i, flat)
        j = partner & _INDEX
        if partner < MAX_SIZE:
            return step
        wanted = (slope[i] - slope[j]) / max(diagonal[i] + diagonal[j] - 2 * K[i, j], flat)
        move = min(wanted, high[i] - beta[i], beta[j] - low[j])
        beta[i] = high[i] if move == high[i] - beta[i] else min(beta[i] + move, high[i])
        beta[j] = low[j] if move == beta[j] - low[j] else max(beta[j] - move, low[j])
        floors[i], ceilings[j] = 0.0, 0.0
        ceilings[i] = 0.0 if beta[i] < high[i] else BLOCKED
        floors[j] = 0.0 if beta[j] > low[j] else BLOCKED
        level, top = slope[i] - move * (K[i, i] - K[j, i]), -1
        for t in range(len(beta)):
            slope[t] -= move * (K[i, t] - K[j, t])
            top = max(top, _key(slope[t] - level - ceilings[t], t))
    return count


@compiled
def _single_steps(
    K: Array, block: Subproblem, work: Array, accuracy: float, count: int, flat: float
) -> int:
    """Take steps of coordinate ascent: with no equality, the steepest entry moves on its own."""
    low, high, beta, slope = block.low, block.high, block.beta, block.slope
    ceilings, floors = work[1], work[2]
    for t in range(len(beta)):
        ceilings[t] = 0.0 if beta[t] < high[t] else BLOCKED
        floors[t] = 0.0 if beta[t] > low[t] else BLOCKED
    for step in range(count):
        top = max(_steepest(slope, ceilings, 1.0, 0.0), _steepest(slope, floors, -1.0, 0.0))
        if top < 0 or float_of(top) <= accuracy:
            return step
        i = top & _INDEX
        target = min(max(beta[i] + slope[i] / max(K[i, i], flat), low[i]), high[i])
        move, beta[i] = target - beta[i], target
        ceilings[i] = 0.0 if beta[i] < high[i] else BLOCKED
        floors[i] = 0.0 if beta[i] > low[i] else BLOCKED
        for t in range(len(beta)):
            slope[t] -= move * K[i, t]
    return count
