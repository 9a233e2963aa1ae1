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
from duality.svm.gap import SUM_ROUNDING, Fit, SvmProblem
from duality.svm.kernels.linear import Linear
from duality.svm.solvers.active_set import face_optimum
from duality.svm.solvers.cache import RowCache
from duality.svm.solvers.primal_dual import primal_dual_optimum
from duality.svm.solvers.projection import SNAP, feasible, stretched
from duality.svm.solvers.smo_steps import MAX_SIZE
from duality.svm.solvers.subproblem import Subproblem
from duality.svm.solvers.watch import Monitor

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


def smo(problem: SvmProblem, monitor: Monitor) -> Fit:
    """The best fit that SMO reaches."""
    monitor.methods["pair steps" if problem.has_intercept else "coordinate ascent"] = None
    return _Ascent(problem, monitor).run()


class _Progress:
    """Counts the tries since an error last halved, or the dual gained more than rounding."""

    def __init__(self) -> None:
        self.least, self.idle = math.inf, 0

    def note(self, error: float, has_gained: bool) -> int:
        self.idle = 0 if has_gained or error < self.least / 2 else self.idle + 1
        self.least = min(self.least, error)
        return self.idle


class _Ascent:
    def __init__(self, problem: SvmProblem, monitor: Monitor) -> None:
        self.problem, self.monitor, self.dual, self.last_primal = problem, monitor, 0.0, 0
        # There is room for a matrix, a part of it, and that part's factor.
        self.capacity = min(max(math.isqrt(int(monitor.memory) // 24), 16), MAX_SIZE)
        #: The last β whose scores were computed from nothing, and those scores.
        self.anchor = (np.zeros(len(problem.y)), np.zeros(len(problem.y)))

    def run(self) -> Fit:
        problem, monitor, progress = self.problem, self.monitor, _Progress()
        # At w = 0, the best b puts the heavier class on the margin.
        b = float(np.sign(problem.y @ problem.upper_bounds)) * problem.has_intercept
        fit = best = Fit.at(problem, np.zeros(len(problem.y)), b=b)
        monitor.record(fit.primal, 0.0)
        rows, tol, dual = np.arange(len(problem.y)), monitor.tol, 0.0
        while not monitor.is_spent and best.relative_gap > monitor.tol:
            whole = Subproblem(
                rows, *problem.box, fit.beta.copy(), problem.y - fit.scores, problem.has_intercept
            )
            self._round(whole, tol)
            fit = self._measure(feasible(problem, whole.beta))
            best = fit if fit.relative_gap <= best.relative_gap else best
            if progress.note(fit.gap, fit.dual > dual * (1 + 1e-9) + fit.gap_error) >= _IDLE_ROUNDS:
                break
            tol, dual = tol / (100 if progress.idle else 2), max(dual, fit.dual)
        return best

    def _measure(self, beta: Array) -> Fit:
        """Scores from the data, never from the running slope: K β = K anchor + K (β − anchor)."""
        problem, (anchor, scores) = self.problem, self.anchor
        change = beta - anchor
        is_near = (
            2 * np.count_nonzero(change) < np.count_nonzero(beta)
            and np.abs(change).sum() < np.abs(beta).sum()
        )
        if is_near and not isinstance(problem.gram, Linear):
            scores = scores + problem.gram.scores(change)
            fit = Fit(problem, beta, scores, sum(problem.intercepts(scores)) / 2)
        else:
            fit = Fit.at(problem, beta)
            self.anchor = (beta, fit.scores)
        self.dual, fit = fit.dual, stretched(fit)
        self.monitor.record(fit.primal, fit.dual)
        return fit

    def _record(self, block: Subproblem, gain: float) -> None:
        """The primal value needs every score, so it is known only while nothing is set aside."""
        problem, monitor, primal = self.problem, self.monitor, math.inf
        self.dual += gain
        if len(block.rows) == len(problem.y) and monitor.iterations > 1.05 * self.last_primal:
            self.last_primal, scores = monitor.iterations, problem.y - block.slope
            primal = Fit(problem, block.beta, scores, problem.intercepts(scores)[0]).primal
        monitor.record(primal, self.dual)

    def _rounding_error(self, block: Subproblem) -> float:
        """A violation that rounding alone would leave."""
        lengths = self.problem.lengths[block.rows]
        return SUM_ROUNDING * float(1 + lengths.max() * np.linalg.norm(block.beta * lengths) / 16)

    def _accuracy(self, block: Subproblem, tol: float) -> float:
        """The violation at which the relative gap is about `tol`."""
        share = max(self.dual / float((block.high - block.low).sum()), 1e-3)
        return max(tol * min(1.0, share), self._rounding_error(block))

    def _round(self, whole: Subproblem, tol: float) -> None:
        """Improve `whole.beta`."""
        if (rest := self._sweep(whole, tol)) is not None:
            self._finish(self.problem.gram.block(rest.rows, rest.rows), rest, tol)
            whole.beta[rest.rows] = rest.beta

    def _sweep(self, whole: Subproblem, tol: float) -> Subproblem | None:
        """Working sets, until it pays to solve for the rest together. Returns that rest."""
        block, gram, monitor, progress = whole, self.problem.gram, self.monitor, _Progress()
        cache = RowCache(gram, 0 if isinstance(gram, Linear) else monitor.memory * 3 / 4)
        # Kernel values used so far. The rest's matrix is worth as many again.
        spent = math.inf if whole.beta.any() else 0.0
        moved_at = np.zeros(len(whole.rows), dtype=np.int64)
        while not monitor.is_spent and progress.idle < _IDLE_TURNS + len(block.rows) / 4:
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
            moved_at[moved], spent = monitor.iterations, spent + size * len(moved)
            self._record(block, gain := part.gain_over(before))
            progress.note(violation, gain > SUM_ROUNDING * self.dual)
        return None

    def _improve(self, part: Subproblem) -> None:
        K, target = self.problem.gram.block(part.rows, part.rows), part.violation() * _INNER
        for _ in range(_IDLE_TURNS):
            part.take_steps(K, target, 10 * len(K), self.monitor)
            if part.violation() <= 2 * target or self.monitor.is_spent:
                return
            _newton_steps(K, part, self.monitor, pins=_WORKING**3 / len(K) ** 2)

    def _finish(self, K: Array, block: Subproblem, tol: float) -> None:
        progress = _Progress()
        for gain in _alternate(K, block, self._accuracy(block, tol), self.monitor):
            self._record(block, gain)
            violation, margin_errors = block.violation(), self._rounding_error(block)
            has_gained = gain > 16 * SUM_ROUNDING * self.dual and violation > margin_errors
            if progress.note(violation, has_gained) >= _IDLE_TURNS or self.monitor.is_spent:
                break
        block.snap(K, min(100 * max(block.violation(), self._rounding_error(block)), SNAP))


def _unsettled(block: Subproblem, violation: float) -> Subproblem:
    up, down = block.gradients()
    level = (up.max() - down.max()) / 2 if block.has_equality else 0.0
    kept = np.flatnonzero(np.maximum(up - level, down + level) >= -_SETTLED * violation)
    return block.part(kept) if len(kept) < 0.9 * len(up) else block


def _working_set(block: Subproblem, count: int, moved_at: Array) -> Array:
    """Places that pull up hard, places that pull down hard, and a quarter that moved lately.

    The very worst are often neighbours, whom a few steps mend together. So the choice is spread
    over a larger pool, with the worst of all always in it.
    """
    chosen = np.zeros(len(block.rows), dtype=bool)
    free = np.flatnonzero(block.free())
    chosen[free[_largest(moved_at[free], count // 4)]] = True
    half, (up, down) = (count - int(chosen.sum())) // 2 - 1, block.gradients()
    for gradients, other in (up, down), (down, up):
        halfway = (gradients.max() - (other.max() if block.has_equality else 0.0)) / 2
        able = np.flatnonzero((gradients > -np.inf) & ~chosen)
        pool = able[_largest(gradients[able], max(half, int(np.sum(gradients > halfway))))]
        chosen[pool[np.linspace(0, len(pool) - 1, min(half, len(pool))).astype(int)]] = True
        chosen[np.argmax(gradients)] = True
    return np.flatnonzero(chosen)


def _largest(values: Array, count: int) -> Array:
    """The places of the `count` largest values."""
    if len(values) <= count:
        return np.arange(len(values))
    return np.argpartition(values, -count)[-count:]


def _alternate(K: Array, block: Subproblem, accuracy: float, monitor: Monitor) -> Iterator[float]:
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
        before, start = block.copy(), monitor.iterations
        if since < effort:
            count = (
                min((effort - since) / step, (monitor.stride - 1) * (start + monitor.stride)) + 1
            )
            block.take_steps(K, max(accuracy, violation / monitor.stride), count, monitor)
            since += max(monitor.iterations - start, 1) * step
        else:
            if free < _MANY or not _try_primal_dual(K, block, monitor):
                _newton_steps(K, block, monitor, pins=8 + effort / (2 * free**2 + 1))
            patience, since = min(patience * 1.3, 30), 0.0
        yield block.gain_over(before)
    if since and np.count_nonzero(block.free()) <= _CHEAP:
        before = block.copy()
        block.take_steps(K, _EXACT, effort / step, monitor)
        if block.violation() > _EXACT:
            _newton_steps(K, block, monitor)
        yield block.gain_over(before)


def _newton_steps(K: Array, block: Subproblem, monitor: Monitor, pins: float = np.inf) -> None:
    free, beta = np.flatnonzero(block.free()), block.beta.copy()
    if len(free) > block.has_equality:
        beta[free] = face_optimum(K[np.ix_(free, free)], block.part(free), pins, monitor)
        block.move_to(K, beta)


def _try_primal_dual(K: Array, block: Subproblem, monitor: Monitor) -> bool:
    """Returns whether it gained."""
    if (proposal := primal_dual_optimum(K, block, monitor)) is None:
        return False
    after = block.copy()
    after.move_to(K, proposal)
    if has_gained := after.gain_over(block) > 0:
        block.beta, block.slope = after.beta, after.slope
    return has_gained
