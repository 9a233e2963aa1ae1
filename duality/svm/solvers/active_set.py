"""The primal active-set method on the free entries of β, those strictly between their bounds.

It finishes in a few Newton steps what SMO would approach slowly. `subproblem.py` states the
problem, and defines slope, group and level.

A step solves K d = slope − level, with Σ d = 0 in each group, and goes along d to the best point or
the first bound. An entry that reaches its bound is pinned there, and the step is solved again.
Where K is singular, a tiny ridge makes d a long step in the flat direction, which ends at a bound.
"""

import numpy as np

from duality.model.arrays import Array
from duality.svm.jit import borrowed, compiled, compiled_with_memory
from duality.svm.kernels.rows import dot
from duality.svm.solvers.cholesky import factor, pin, solve
from duality.svm.solvers.smo_steps import take_steps
from duality.svm.solvers.subproblem import (
    BLOCKED,
    Subproblem,
    count_free,
    group_of,
    part_at,
    submatrix,
    violation_of,
)

#: From this many free entries on, a second step removes the error of the ridge and of rounding.
_REFINED = 30
#: `ascend` returns after this many turns of each method, so that its caller can choose new entries.
_TURNS = 4


@compiled
def factoring_time(free: int) -> float:
    """Estimate the nanoseconds that Newton steps on this many free entries take."""
    return free**3 / 70 + 9 * free**2 + 120 * free + 1000


@compiled
def step_time(size: int) -> float:
    """Estimate the nanoseconds that one SMO step takes on this many entries."""
    return size * (1.2 + size / 3000) + 110


@compiled
def ascend(K: Array, block: Subproblem, accuracy: float, count: int) -> int:
    """Alternate SMO and Newton steps, giving each about equal time. Return the SMO steps taken.

    It stops at a KKT violation of `accuracy`, or after `count` SMO steps.

    SMO is the faster where K is well conditioned, and hopeless where it is not. Which holds is not
    known beforehand, and this way costs at most about twice the better choice.
    """
    K, block = borrowed((K, block))
    # The first steps show how many entries are free.
    since = take_steps(K, block, accuracy, min(len(K) // 2, count))
    steps = since
    for _ in range(_TURNS):
        if steps >= count or violation_of(block) <= accuracy:
            break
        wanted = int(factoring_time(count_free(block)) / step_time(len(K)))
        if wanted > 2 * since:
            steps += take_steps(K, block, accuracy, min(wanted - since, count - steps))
            if steps >= count or violation_of(block) <= accuracy:
                break
        newton_steps(K, block, len(K))
        since = 0
    return steps


@compiled_with_memory
def newton_steps(K: Array, block: Subproblem, pins: int) -> None:
    """Take Newton steps on the free entries, in place, until `pins` of them have hit a bound."""
    count = count_free(block)
    if count <= block.equalities:
        return
    face = _free_part(block, count)
    inner, R = submatrix(K, face.rows, face.rows), np.empty((count, count))
    if not factor(inner, R, block.equalities > 0):
        return
    _step_and_pin(inner, R, face, pins, np.empty((7, count)))
    for i in range(count):
        row, change = face.rows[i], face.beta[i] - block.beta[face.rows[i]]
        block.beta[row] = face.beta[i]
        for t in range(len(K)):
            block.slope[t] -= change * K[row, t]


@compiled_with_memory
def _free_part(block: Subproblem, count: int) -> Subproblem:
    """Return a copy of the `count` free entries. Its `rows` are their places in the block."""
    places, k = np.empty(count, np.int64), 0
    for t in range(len(block.beta)):
        if block.low[t] < block.beta[t] < block.high[t]:
            places[k], k = t, k + 1
    return part_at(block, places)


@compiled
def _step_and_pin(K: Array, R: Array, face: Subproblem, pins: int, work: Array) -> None:
    """Step along Newton directions, and pin each entry that blocks a step. R is K's factor."""
    free, step, change, members = work[0], work[1], work[2], work[3:5]
    for t in range(len(K)):
        free[t], members[0, t], members[1, t] = 1.0, 1 - group_of(face, t), group_of(face, t)
    full_steps = 2 if len(K) >= _REFINED else 1
    while full_steps > 0 and pins > 0:
        _direction(R, face, work)
        distance, k = BLOCKED, len(K) - 1
        for t in range(len(K)):
            change[t] = dot(K[t], step) if free[t] else 0.0
            room = (face.high[t] if step[t] > 0 else face.low[t]) - face.beta[t]
            if abs(room) < distance * abs(step[t]):
                distance, k = room / step[t], t
        rise, curvature = dot(step, face.slope), dot(step, change)
        if rise <= 0:
            return
        is_blocked = curvature * distance <= rise
        length = distance if is_blocked else rise / curvature
        for t in range(len(K)):
            face.beta[t] = min(max(face.beta[t] + length * step[t], face.low[t]), face.high[t])
            face.slope[t] -= length * change[t]
        if is_blocked:
            face.beta[k] = face.high[k] if step[k] > 0 else face.low[k]
            free[k], members[0, k], members[1, k], pins = 0.0, 0.0, 0.0, pins - 1
            pin(R, k)
        else:
            full_steps -= 1


@compiled
def _direction(R: Array, face: Subproblem, work: Array) -> None:
    """Set `work[1]` to d = K⁻¹(slope − levels), with the levels that keep each group's sum."""
    free, step, members, shifts = work[0], work[1], work[3:5], work[5:7]
    for group in range(face.equalities):
        _remove_mean(face.slope, members[group])
    for t in range(len(R)):
        step[t], shifts[0, t], shifts[1, t] = face.slope[t] * free[t], members[0, t], members[1, t]
    solve(R, step, shifts[0])
    if face.equalities == 2:  # The second group's shift must leave the first group's sum alone.
        for t in range(len(R)):
            work[2, t] = 0.0
        solve(R, shifts[1], work[2])
        _cancel(shifts[1], shifts[0], members[0])
    for group in range(face.equalities):
        _cancel(step, shifts[group], members[group])
    for group in range(face.equalities):
        _remove_mean(step, members[group])


@compiled
def _cancel(vector: Array, shift: Array, members: Array) -> None:
    """Subtract from `vector` the multiple of `shift` that makes its `members` sum to 0."""
    weight = dot(shift, members)
    share = dot(vector, members) / weight if weight > 0 else 0.0
    for t in range(len(vector)):
        vector[t] -= share * shift[t]


@compiled
def _remove_mean(vector: Array, members: Array) -> None:
    _cancel(vector, members, members)
