"""The inner loops, on a dense kernel matrix K:

    maximize yᵀβ − ½βᵀKβ   subject to   low <= β <= high,  and for SMO a fixed Σ β

`slope` is the gradient y − Kβ. Both loops update β and `slope` in place, stop once no step has a
slope above `accuracy`, and return their number of steps.
"""

from duality.model.arrays import Array
from duality.svm.jit import bits_of, compiled, float_of

#: A float carries an index in this many low bits, so that one maximum finds both without a branch.
MAX_SIZE = 1 << 14
_INDEX = MAX_SIZE - 1
#: Added to a slope, this rules its entry out.
_BLOCKED = 1e100


@compiled
def _key(value: float, index: int) -> int:
    """An integer that orders as `value` does where that is positive, and is negative elsewhere."""
    return (bits_of(value) & ~_INDEX) | index


@compiled
def _steepest(slope: Array, bounds: Array, sign: float, level: float) -> int:
    best = -1
    for t in range(len(slope)):
        best = max(best, _key(sign * (slope[t] - level) - bounds[t], t))
    return best


@compiled
def _partner(row: Array, diagonal: Array, slope: Array, floors: Array, i: int, flat: float) -> int:
    """The j that gains most with i, (slopeᵢ − slopeⱼ)² / ‖φᵢ − φⱼ‖², by Fan, Chen and Lin."""
    best, top, own = -1, slope[i], diagonal[i]
    for t in range(len(slope)):
        rise = top - slope[t] - floors[t]
        curvature = max(own + diagonal[t] - 2 * row[t], flat)
        best = max(best, _key(rise * abs(rise) / curvature, t))
    return best


@compiled
def pair_steps(
    K: Array, box: tuple[Array, Array], beta: Array, slope: Array, work: Array, limits: Array
) -> int:
    """Sequential minimal optimization: raise one entry, and lower another by as much.

    `work` has three spare rows. `limits` is the accuracy, the number of steps, and a curvature
    that counts as none.
    """
    (low, high), diagonal, ceilings, floors = box, work[0], work[1], work[2]
    accuracy, flat, level = limits[0], limits[2], _BLOCKED
    for t in range(len(beta)):
        diagonal[t] = K[t, t]
        ceilings[t] = 0.0 if beta[t] < high[t] else _BLOCKED
        floors[t] = 0.0 if beta[t] > low[t] else _BLOCKED
        level = min(level, slope[t] + floors[t])
    # `level` is the slope of some entry that can fall. One that rises must be steeper.
    top = _steepest(slope, ceilings, 1.0, level)
    for step in range(int(limits[1])):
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
        ceilings[i] = 0.0 if beta[i] < high[i] else _BLOCKED
        floors[j] = 0.0 if beta[j] > low[j] else _BLOCKED
        level, top = slope[i] - move * (K[i, i] - K[j, i]), -1
        for t in range(len(beta)):
            slope[t] -= move * (K[i, t] - K[j, t])
            top = max(top, _key(slope[t] - level - ceilings[t], t))
    return int(limits[1])


@compiled
def single_steps(
    K: Array, box: tuple[Array, Array], beta: Array, slope: Array, work: Array, limits: Array
) -> int:
    """Coordinate ascent: with no equality constraint, the steepest entry moves on its own."""
    (low, high), ceilings, floors = box, work[1], work[2]
    for t in range(len(beta)):
        ceilings[t] = 0.0 if beta[t] < high[t] else _BLOCKED
        floors[t] = 0.0 if beta[t] > low[t] else _BLOCKED
    for step in range(int(limits[1])):
        top = max(_steepest(slope, ceilings, 1.0, 0.0), _steepest(slope, floors, -1.0, 0.0))
        if top < 0 or float_of(top) <= limits[0]:
            return step
        i = top & _INDEX
        target = min(max(beta[i] + slope[i] / max(K[i, i], limits[2]), low[i]), high[i])
        move, beta[i] = target - beta[i], target
        ceilings[i] = 0.0 if beta[i] < high[i] else _BLOCKED
        floors[i] = 0.0 if beta[i] > low[i] else _BLOCKED
        for t in range(len(beta)):
            slope[t] -= move * K[i, t]
    return int(limits[1])
