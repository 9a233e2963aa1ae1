"""The compiled line search of the two Newton solvers.

Each row has an unclipped multiplier u, and its dual variable is β = clip(u, low, high). A step of
length t moves u to u − ts.
"""

from duality.model.arrays import Array
from duality.svm.jit import compiled

_Box = tuple[Array, Array]


@compiled
def step_length(u: Array, s: Array, box: _Box, fall: float, bend: float, rows: Array) -> float:
    """Find the root t > 0 of the objective's derivative along the step, which rises with t:

        −fall + bend·t + Σ sᵢ(clip(uᵢ) − clip(uᵢ − t sᵢ))

    Newton's method, kept within a bracket. A row that is linear over the whole bracket moves into
    `level` and `bend`, so later passes are short. `rows` is spare memory.
    """
    (low, high), level, count = box, -fall, len(u)
    near, far, t = 0.0, 0.0, 1.0
    for i in range(count):
        rows[i] = i
    for _ in range(200):
        value, slope = level + bend * t, bend
        for i in rows[:count]:
            moved = u[i] - t * s[i]
            value += s[i] * (min(max(u[i], low[i]), high[i]) - min(max(moved, low[i]), high[i]))
            slope += s[i] * s[i] * ((moved > low[i]) & (moved < high[i]))
        if abs(value) <= 1e-3 * fall or 0 < far - near <= 1e-14 * far:
            break
        near, far = (t, far) if value < 0 else (near, t)
        t = t - value / slope if slope > 0 else -1.0
        if not far:
            t = t if near < t < 16 * near else 16 * near
            continue
        t = t if near < t < far else (near + far) / 2
        kept = 0
        for i in rows[:count]:
            first, last = u[i] - near * s[i], u[i] - far * s[i]
            if (first > low[i]) != (last > low[i]) or (first < high[i]) != (last < high[i]):
                rows[kept], kept = i, kept + 1
            else:
                is_free = low[i] < first < high[i]
                end = u[i] if is_free else min(max(first, low[i]), high[i])
                level += s[i] * (min(max(u[i], low[i]), high[i]) - end)
                bend += s[i] * s[i] * is_free
        count = kept
    return t


@compiled
def clip_multipliers(u: Array, box: _Box, beta: Array, rows: Array, changes: Array) -> int:
    """Set β = clip(u). Write the `rows` that change and their `changes`, and return how many."""
    (low, high), count = box, 0
    for i in range(len(u)):
        new = min(max(u[i], low[i]), high[i])
        rows[count], changes[count] = i, new - beta[i]
        count += new != beta[i]
        beta[i] = new
    return count
