"""SMO's outer loop in compiled code, for many small SVMs in one call.

A pair of small classes is solved in tens of microseconds, far less than one turn of the Python loop
in `smo.py` takes. The two loops share their steps, their choice of working set and `stopping.py`.
Here each kernel row is computed when its entry of β = y∘α first moves, and is kept. A problem that
runs out of memory or stops making progress is left feasible, and `smo.py` continues from there.
"""

from typing import NamedTuple

import numpy as np

from duality.model.arrays import Array
from duality.svm.jit import borrowed, compiled, compiled_with_memory
from duality.svm.kernels.on_demand import LINEAR, Source
from duality.svm.kernels.row_cache import CachedRows, add_rows, empty_cache, matrix_on
from duality.svm.kernels.rows import dot
from duality.svm.problem.gap import SUM_ROUNDING
from duality.svm.solvers.active_set import ascend, factoring_time, step_time
from duality.svm.solvers.stopping import count_idle, dual_gain, rounding_floor, snap_to_bounds
from duality.svm.solvers.subproblem import (
    Subproblem,
    count_free,
    group_of,
    levels_of,
    part_at,
    violation_of,
)
from duality.svm.solvers.working_set import STEEP, unsettled, working_set

#: The columns of `Batch.figures`.
FIGURES = B, RHO, DUAL, GAP, STEPS = tuple(range(5))
#: The size of the first working set, that of the largest, and the most remaining entries that are
#: solved for together.
_FIRST, _LARGEST, _WHOLE = 32, 192, 640
#: With more free entries than this, and more remaining ones than `_WHOLE`, `smo.py` is faster.
_MOST_FREE = 320
#: A working set is solved until its violation is this share of what it was.
_INNER = 0.1
#: A multiplier within this share of the largest one from its bound is put on that bound.
_NOISE = 1e-14
#: The `share` for `rounding_floor`. If this loop stops too early, `smo.py` continues the fit.
_FLOOR_SHARE = 1 / 4
#: A problem is given up after this many working sets without progress, or these many nanoseconds.
_IDLE, _LONGEST = 12, 5e8


class Batch(NamedTuple):
    """Problems stored end to end: number p has the entries from `starts[p]` up to `starts[p + 1]`.

    `rows` index the kernel's source, and repeat `copies` times. `masses` has each problem's Σ α, or
    −1 if that is not constrained. An entry whose upper bound is 0 takes no part, but gets a score.
    The answers are written to `beta`, `scores` (Kβ) and `figures`.
    """

    starts: Array
    rows: Array
    y: Array
    upper_bounds: Array
    targets: Array
    masses: Array
    has_intercept: bool
    copies: int
    beta: Array
    scores: Array
    figures: Array


@compiled_with_memory
def solve_batch(
    source: Source, batch: Batch, numbers: Array, tol: float, limits: tuple[int, int], memory: Array
) -> None:
    """Solve the problems with these numbers, to a relative gap of `tol`.

    `limits` are the most steps and the most kernel rows for each. `memory` holds the rows.
    """
    (source, batch, memory), (most_steps, most_rows) = borrowed((source, batch, memory)), limits
    for p in numbers:
        span = slice(batch.starts[p], batch.starts[p + 1])
        whole = _start(batch, p)
        size = len(whole.beta) // batch.copies
        kernel = empty_cache(source, batch.rows[span][:size], memory, most_rows)
        answer = batch.scores[span], batch.figures[p]
        _solve(kernel, whole, batch.y[span], batch.targets[span], answer, tol, most_steps)


@compiled_with_memory
def _start(batch: Batch, p: int) -> Subproblem:
    """Return problem p at a feasible β. If Σ α is constrained, the first entries take all of it."""
    first, size, mass = batch.starts[p], batch.starts[p + 1] - batch.starts[p], batch.masses[p]
    lines, points = np.empty((3, size)), np.empty(size, np.int64)
    beta, equalities = batch.beta[first : first + size], int(batch.has_intercept) + int(mass >= 0)
    above = below = max(mass, 0.0) / max(equalities, 1)
    count = size // batch.copies
    for t in range(size):
        C, points[t] = batch.upper_bounds[first + t], t if t < count else t - count
        if batch.y[first + t] > 0:
            lines[0, t], lines[1, t], beta[t] = 0.0, C, min(C, above)
            above -= beta[t]
        else:
            lines[0, t], lines[1, t], beta[t] = -C, 0.0, -min(C, below)
            below += beta[t]
    return Subproblem(points, lines[0], lines[1], beta, lines[2], equalities)


@compiled
def _solve(
    kernel: CachedRows,
    whole: Subproblem,
    y: Array,
    targets: Array,
    answer: tuple[Array, Array],
    tol: float,
    most_steps: int,
) -> None:
    """Solve one problem in up to three rounds, and write its scores and figures to `answer`.

    Where C is far above α, even a margin that is short by rounding adds much to the gap. Later
    rounds therefore aim just past the margins, which costs only α times the distance.
    """
    kernel, whole = borrowed((kernel, whole))
    (scores, figures), lift = answer, 0.0
    figures[STEPS], figures[GAP] = 0.0, -1.0
    if not _refresh(kernel, whole, targets, scores):
        return
    for _ in range(3):
        is_done = _ascend(kernel, whole, targets, figures, tol, most_steps)
        snap_to_bounds(whole.beta, whole.low, whole.high, 0.0, _NOISE)
        if not _refresh(kernel, whole, targets, scores):
            figures[GAP] = -1.0
            return
        for t in range(len(y)):
            whole.slope[t] += lift * y[t]
        # For the linear kernel the caller forms w, whose scores round otherwise.
        error = 0.0
        if kernel.source.form == LINEAR:
            error = rounding_floor(whole, targets, kernel.diagonal, _FLOOR_SHARE)
        _measure(whole, y, targets, answer, error)
        if figures[GAP] <= tol * abs(figures[DUAL]) or not is_done:
            return
        rise = 2 * _accuracy(whole, targets, tol) - lift
        for t in range(len(y)):
            whole.slope[t] += rise * y[t]
        lift += rise


@compiled
def _refresh(kernel: CachedRows, whole: Subproblem, targets: Array, scores: Array) -> bool:
    """Recompute scores = Kβ and the slope from scratch. Return False if the cache is full."""
    for t in range(len(scores)):
        scores[t] = 0.0
    has_room = add_rows(kernel, whole.rows, whole.beta, scores)
    for t in range(len(scores)):
        whole.slope[t] = targets[t] - scores[t]
    return has_room


@compiled
def _accuracy(whole: Subproblem, targets: Array, tol: float) -> float:
    """Return a KKT violation that leaves a gap well below `tol`, once no margin falls short."""
    dual, total = 0.0, 1e-300
    for t in range(len(targets)):
        dual += whole.beta[t] * (targets[t] + whole.slope[t]) / 2
        total += abs(whole.beta[t])
    return tol * abs(dual) / total / 8


@compiled_with_memory
def _ascend(
    kernel: CachedRows,
    whole: Subproblem,
    targets: Array,
    figures: Array,
    tol: float,
    most_steps: int,
) -> bool:
    """Improve one working set after another. Return whether the violation became small.

    The slope may be left out of date.
    """
    size, fresh, idle, time = len(targets), _FIRST, 0, 0.0
    moved_at, first, gained = np.zeros(size, np.int64), violation_of(whole), 0.0
    least = first
    while idle < _IDLE and figures[STEPS] < most_steps and time < _LONGEST:
        violation, accuracy = violation_of(whole), _accuracy(whole, targets, tol)
        accuracy = max(accuracy, rounding_floor(whole, targets, kernel.diagonal, _FLOOR_SHARE))
        if violation <= accuracy:
            return True
        places, free = unsettled(whole), count_free(whole)
        count = min(free + fresh, _LARGEST)
        if free > _MOST_FREE and len(places) > _WHOLE:
            return False
        # The rest is worth solving for together once as much time has gone into its parts.
        is_due = time > 2 * factoring_time(free) + len(places) ** 2
        is_due |= len(places) <= max(1.5 * count, 4 * free)
        if is_due and len(places) <= _WHOLE:
            is_last = len(places) == size or violation < _INNER * first
            target = max(accuracy, violation * (tol / 32 if is_last else _INNER**2))
        else:
            count = free + fresh if is_due else count
            places = working_set(whole, count, free if is_due else count // 2, moved_at, STEEP)
            target = max(accuracy, violation * _INNER)
        part, K = part_at(whole, places), matrix_on(kernel, whole.rows, places)
        steps = ascend(K, part, target, most_steps - int(figures[STEPS]))
        figures[STEPS] += steps
        is_solved = len(places) == size and violation_of(part) <= _accuracy(part, targets, tol)
        gain = dual_gain(part, whole, places)
        moved = _adopt(whole, part, moved_at, int(figures[STEPS]))
        if is_solved:
            return True
        if not add_rows(kernel, part.rows[:moved], part.beta[:moved], whole.slope):
            return False
        time += 2 * steps * step_time(len(K)) + len(K) ** 2 + (0.4 * moved + 10) * size
        fresh = min(max(3 * (moved - free) // 2, _FIRST), _LARGEST)
        idle, least = count_idle(idle, least, violation, gain > 64 * SUM_ROUNDING * gained)
        gained += gain
    return False


@compiled
def _adopt(whole: Subproblem, part: Subproblem, moved_at: Array, now: int) -> int:
    """Copy the part's β into the whole problem, and return how many entries moved.

    The part is overwritten for `add_rows`: its first `rows` become the points that moved, and its β
    minus their steps.
    """
    moved = 0
    for k in range(len(part.rows)):
        t, step = part.rows[k], part.beta[k] - whole.beta[part.rows[k]]
        if step != 0:
            whole.beta[t], moved_at[t] = part.beta[k], now
            part.rows[moved], part.beta[moved], moved = whole.rows[t], -step, moved + 1
    return moved


@compiled
def _measure(
    whole: Subproblem, y: Array, targets: Array, answer: tuple[Array, Array], error: float
) -> None:
    """Write b, ρ, the dual's value and the duality gap to `answer`.

    The gap is that of `problem/gap.py` for the hinge loss, where each score may be off by `error`.
    """
    (scores, figures), gap = answer, 0.0
    offsets = levels_of(whole)
    for t in range(len(y)):
        surplus = y[t] * (scores[t] + offsets[group_of(whole, t)] - targets[t])
        alpha, C = abs(whole.beta[t]), whole.high[t] - whole.low[t]
        gap += max(alpha * (surplus + error), (alpha - C) * (surplus - error))
    figures[B], figures[RHO] = (offsets[0] + offsets[1]) / 2, (offsets[0] - offsets[1]) / 2
    figures[DUAL], figures[GAP] = dot(whole.beta, targets) - dot(whole.beta, scores) / 2, gap
