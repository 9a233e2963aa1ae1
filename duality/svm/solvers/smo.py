"""Sequential minimal optimization over working sets, for any kernel.

    maximize yᵀβ − ½βᵀKβ   subject to   low <= β <= high,  and with an intercept Σ β = 0

A round improves a few hundred entries at a time, and sets aside those that have settled on a bound.
Once the rest fit in memory, it solves for them together. Then the gap is recomputed on all points,
and another round follows if need be.
"""

import math
from collections.abc import Iterator

import numpy as np

from duality.model.arrays import Array
from duality.svm.gap import ROUNDING, Fit, Task
from duality.svm.kernels.linear import Linear
from duality.svm.solvers.active_set import face_optimum
from duality.svm.solvers.cache import RowCache
from duality.svm.solvers.primal_dual import guessed_optimum
from duality.svm.solvers.projection import SNAP, feasible, stretched
from duality.svm.solvers.smo_steps import MAX_SIZE
from duality.svm.solvers.subproblem import Block
from duality.svm.solvers.watch import Watch

#: The least size of a working set. Its kernel matrix stays in the processor's cache.
_WORKING = 384
#: A working set is solved until its violation is this share of what it was.
_INNER = 0.15
#: An entry is set aside when it presses against its bound by this share of the violation.
_SETTLED = 0.6
#: Above this violation, in units of the margin, it is too early to solve for all the rest at once.
_ROUGH = 0.5
#: Rounds, and turns within a round, that may pass without progress.
_IDLE_ROUNDS, _IDLE_TURNS = 3, 8
#: Up to this many free entries, it costs little to go on to a violation that is all rounding.
_CHEAP, _EXACT = 300, 1e-14
#: From this many free entries on, pinning them one at a time is slow, and a guess is tried first.
_MANY = 75


def smo(task: Task, watch: Watch) -> Fit:
    watch.methods["pair steps" if task.has_intercept else "coordinate ascent"] = None
    return _Ascent(task, watch).run()


class _Progress:
    """Counts the tries since an error last halved, or the dual gained more than rounding."""

    def __init__(self) -> None:
        self.least, self.idle = math.inf, 0

    def note(self, error: float, has_gained: bool) -> int:
        self.idle = 0 if has_gained or error < self.least / 2 else self.idle + 1
        self.least = min(self.least, error)
        return self.idle


class _Ascent:
    def __init__(self, task: Task, watch: Watch) -> None:
        self.task, self.watch, self.dual, self.last_primal = task, watch, 0.0, 0
        # There is room for a matrix, a part of it, and that part's factor.
        self.capacity = min(max(math.isqrt(int(watch.memory) // 24), 16), MAX_SIZE)
        #: The last β whose scores were computed from nothing, and those scores.
        self.anchor = (np.zeros(len(task.y)), np.zeros(len(task.y)))

    def run(self) -> Fit:
        task, watch, progress = self.task, self.watch, _Progress()
        # At w = 0, the best b puts the heavier class on the margin.
        b = float(np.sign(task.y @ task.caps)) * task.has_intercept
        fit = best = Fit.at(task, np.zeros(len(task.y)), b=b)
        watch.record(fit.primal, 0.0)
        rows, tol, dual = np.arange(len(task.y)), watch.tol, 0.0
        while not watch.is_spent and best.relative_gap > watch.tol:
            whole = Block(rows, *task.box, fit.beta.copy(), task.y - fit.scores, task.has_intercept)
            self._round(whole, tol)
            fit = self._measure(feasible(task, whole.beta))
            best = fit if fit.relative_gap <= best.relative_gap else best
            if progress.note(fit.gap, fit.dual > dual * (1 + 1e-9) + fit.noise) >= _IDLE_ROUNDS:
                break
            tol, dual = tol / (100 if progress.idle else 2), max(dual, fit.dual)
        return best

    def _measure(self, beta: Array) -> Fit:
        """Scores from the data, never from the running slope: K β = K anchor + K (β − anchor)."""
        task, (anchor, scores) = self.task, self.anchor
        change = beta - anchor
        is_near = (
            2 * np.count_nonzero(change) < np.count_nonzero(beta)
            and np.abs(change).sum() < np.abs(beta).sum()
        )
        if is_near and not isinstance(task.gram, Linear):
            scores = scores + task.gram.scores(change)
            fit = Fit(task, beta, scores, sum(task.intercepts(scores)) / 2)
        else:
            fit = Fit.at(task, beta)
            self.anchor = (beta, fit.scores)
        self.dual, fit = fit.dual, stretched(fit)
        self.watch.record(fit.primal, fit.dual)
        return fit

    def _record(self, block: Block, gain: float) -> None:
        """The primal value needs every score, so it is known only while nothing is set aside."""
        task, watch, primal = self.task, self.watch, math.inf
        self.dual += gain
        if len(block.rows) == len(task.y) and watch.iterations > 1.05 * self.last_primal:
            self.last_primal, scores = watch.iterations, task.y - block.slope
            primal = Fit(task, block.beta, scores, task.intercepts(scores)[0]).primal
        watch.record(primal, self.dual)

    def _blur(self, block: Block) -> float:
        """A violation that rounding alone would leave."""
        lengths = self.task.lengths[block.rows]
        return ROUNDING * float(1 + lengths.max() * np.linalg.norm(block.beta * lengths) / 16)

    def _accuracy(self, block: Block, tol: float) -> float:
        """The violation at which the relative gap is about `tol`."""
        share = max(self.dual / float((block.high - block.low).sum()), 1e-3)
        return max(tol * min(1.0, share), self._blur(block))

    def _round(self, whole: Block, tol: float) -> None:
        """Improve `whole.beta`."""
        if (rest := self._sweep(whole, tol)) is not None:
            self._finish(self.task.gram.block(rest.rows, rest.rows), rest, tol)
            whole.beta[rest.rows] = rest.beta

    def _sweep(self, whole: Block, tol: float) -> Block | None:
        """Working sets, until it pays to solve for the rest together. Returns that rest."""
        block, gram, watch, progress = whole, self.task.gram, self.watch, _Progress()
        cache = RowCache(gram, 0 if isinstance(gram, Linear) else watch.memory * 3 / 4)
        # Kernel values used so far. The rest's matrix is worth as many again.
        spent = math.inf if whole.beta.any() else 0.0
        moved_at = np.zeros(len(whole.rows), dtype=np.int64)
        while not watch.is_spent and progress.idle < _IDLE_TURNS + len(block.rows) / 4:
            violation = block.violation()
            if violation <= self._accuracy(block, tol):
                break
            count = min(max(_WORKING, int(block.free().sum()) // 2), self.capacity // 2)
            block = _unsettled(block, violation) if len(block.rows) > 1.5 * count else block
            size = len(block.rows)
            is_due = size <= 1.5 * _WORKING or (violation < _ROUGH and size**2 <= spent)
            if is_due and size <= self.capacity:
                return block
            places = _working_set(block, count, moved_at[block.rows])
            before, part = block.part(places), block.part(places)
            self._improve(part)
            whole.beta[part.rows] = block.beta[places] = part.beta
            change = part.beta - before.beta
            moved = part.rows[change != 0]
            block.slope -= cache.times(block, moved, change[change != 0])
            moved_at[moved], spent = watch.iterations, spent + size * len(moved)
            self._record(block, gain := part.gain_over(before))
            progress.note(violation, gain > ROUNDING * self.dual)
        return None

    def _improve(self, part: Block) -> None:
        K, target = self.task.gram.block(part.rows, part.rows), part.violation() * _INNER
        for _ in range(_IDLE_TURNS):
            part.take_steps(K, target, 10 * len(K), self.watch)
            if part.violation() <= 2 * target or self.watch.is_spent:
                return
            polish(K, part, self.watch, pins=_WORKING**3 / len(K) ** 2)

    def _finish(self, K: Array, block: Block, tol: float) -> None:
        progress = _Progress()
        for gain in turns(K, block, self._accuracy(block, tol), self.watch):
            self._record(block, gain)
            violation, blur = block.violation(), self._blur(block)
            has_gained = gain > 16 * ROUNDING * self.dual and violation > blur
            if progress.note(violation, has_gained) >= _IDLE_TURNS or self.watch.is_spent:
                break
        block.snap(K, min(100 * max(block.violation(), self._blur(block)), SNAP))


def _unsettled(block: Block, violation: float) -> Block:
    up, down = block.pulls()
    level = (up.max() - down.max()) / 2 if block.tied else 0.0
    kept = np.flatnonzero(np.maximum(up - level, down + level) >= -_SETTLED * violation)
    return block.part(kept) if len(kept) < 0.9 * len(up) else block


def _working_set(block: Block, count: int, moved_at: Array) -> Array:
    """Places that pull up hard, places that pull down hard, and a quarter that moved lately.

    The very worst are often neighbours, whom a few steps mend together. So the choice is spread
    over a larger pool, with the worst of all always in it.
    """
    chosen = np.zeros(len(block.rows), dtype=bool)
    free = np.flatnonzero(block.free())
    chosen[free[_largest(moved_at[free], count // 4)]] = True
    half, (up, down) = (count - int(chosen.sum())) // 2 - 1, block.pulls()
    for pulls, other in (up, down), (down, up):
        halfway = (pulls.max() - (other.max() if block.tied else 0.0)) / 2
        able = np.flatnonzero((pulls > -np.inf) & ~chosen)
        pool = able[_largest(pulls[able], max(half, int(np.sum(pulls > halfway))))]
        chosen[pool[np.linspace(0, len(pool) - 1, min(half, len(pool))).astype(int)]] = True
        chosen[np.argmax(pulls)] = True
    return np.flatnonzero(chosen)


def _largest(values: Array, count: int) -> Array:
    """The places of the `count` largest values."""
    if len(values) <= count:
        return np.arange(len(values))
    return np.argpartition(values, -count)[-count:]


def turns(K: Array, block: Block, accuracy: float, watch: Watch) -> Iterator[float]:
    """SMO and Newton steps by turns, each with about as much work as the other took.

    SMO is the faster where K is well conditioned, and hopeless where it is not. Which holds is not
    known beforehand, and this way costs at most about twice the better choice. Each turn yields
    what the dual gained.
    """
    patience, since = 1.0, 0.0
    while (violation := block.violation()) > accuracy:
        free = np.count_nonzero(block.free())
        # In nanoseconds, roughly: a factorization, and one step of SMO.
        effort = patience * (free**3 / 120 + 10 * free**2 + 8e5)
        step = len(K) * (1.2 + len(K) / 1500) + 50
        before, start = block.copy(), watch.iterations
        if since < effort:
            count = min((effort - since) / step, (watch.stride - 1) * (start + watch.stride)) + 1
            block.take_steps(K, max(accuracy, violation / watch.stride), count, watch)
            since += max(watch.iterations - start, 1) * step
        else:
            if free < _MANY or not _guess(K, block, watch):
                polish(K, block, watch, pins=8 + effort / (2 * free**2 + 1))
            patience, since = min(patience * 1.3, 30), 0.0
        yield block.gain_over(before)
    if since and np.count_nonzero(block.free()) <= _CHEAP:
        before = block.copy()
        block.take_steps(K, _EXACT, effort / step, watch)
        if block.violation() > _EXACT:
            polish(K, block, watch)
        yield block.gain_over(before)


def polish(K: Array, block: Block, watch: Watch, pins: float = np.inf) -> None:
    free, beta = np.flatnonzero(block.free()), block.beta.copy()
    if len(free) > block.tied:
        beta[free] = face_optimum(K[np.ix_(free, free)], block.part(free), pins, watch)
        block.move_to(K, beta)


def _guess(K: Array, block: Block, watch: Watch) -> bool:
    """Returns whether it gained."""
    if (proposal := guessed_optimum(K, block, watch)) is None:
        return False
    after = block.copy()
    after.move_to(K, proposal)
    if has_gained := after.gain_over(block) > 0:
        block.beta, block.slope = after.beta, after.slope
    return has_gained
