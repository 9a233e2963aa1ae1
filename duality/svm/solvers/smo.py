"""Sequential minimal optimization (SMO) over working sets, for any kernel and any kind of SVM.

    maximize tᵀβ − ½βᵀKβ   subject to   low <= β <= high,  and the problem's equalities

A round improves a few hundred entries of β = y∘α at a time, and sets aside those that have settled
on a bound (shrinking). Once the kernel matrix of the rest fits in memory, it solves for them
together. Then the gap is recomputed on all points, and another round follows if need be.

This outer loop is in Python, so that it can use threads, sparse data, the user's kernel function, a
deadline and Ctrl-C. `smo_batch.py` is the compiled loop for many small problems. The two share
their steps, their choice of working set and `stopping.py`.
"""

import math

import numpy as np

from duality.model.arrays import Array
from duality.svm.kernels.dot_product import Linear
from duality.svm.problem.gap import SUM_ROUNDING, Fit
from duality.svm.problem.general_form import SvmProblem
from duality.svm.solvers.active_set import ascend
from duality.svm.solvers.dense_subproblem import alternate
from duality.svm.solvers.feasible_rounding import (
    SNAP,
    feasible,
    rebalanced,
    scale_to_margin,
)
from duality.svm.solvers.free_row_cache import RowCache
from duality.svm.solvers.smo_steps import MAX_SIZE
from duality.svm.solvers.stopping import count_idle, dual_gain, rounding_floor, snap_to_bounds
from duality.svm.solvers.subproblem import Subproblem, count_free, submatrix, violation_of
from duality.svm.solvers.watch import Monitor
from duality.svm.solvers.working_set import STEEP, unsettled, working_set

#: The size of the first working set, and of the usual one, which fits the processor's cache.
_FIRST, _WORKING = 64, 384
#: Up to this many remaining entries are solved for at once, if many of them are free.
_MODEST = 1800
#: A working set is solved until its violation is this share of what it was.
_INNER = 0.15
#: Above this violation, in units of the margin, it is too early to solve for all the rest at once.
_ROUGH = 0.5
#: Rounds, and turns within a round, that may pass without progress.
_IDLE_ROUNDS, _IDLE_TURNS = 3, 8
#: The `share` for `rounding_floor`. It is below that of `smo_batch.py`, whose fits this continues.
_FLOOR_SHARE = 1 / 16


def smo(problem: SvmProblem, monitor: Monitor, start: Array) -> Fit:
    """Return the best fit that SMO reaches from the feasible β `start`."""
    monitor.methods["pair steps" if problem.equalities else "coordinate ascent"] = None
    return _Smo(problem, monitor).run(start)


class _Smo:
    """The state of one run of SMO."""

    def __init__(self, problem: SvmProblem, monitor: Monitor) -> None:
        self.problem, self.monitor, self.last_primal = problem, monitor, 0
        self.diagonal = np.array(problem.gram.diagonal)
        #: The dual's value so far, and Σ α.
        self.dual = self.total = 0.0
        #: The number of kernel values that fit in memory.
        self.room = max(int(monitor.memory) // 8, 800)
        #: The last β whose scores Kβ were computed from scratch, and those scores.
        self.anchor = (np.zeros(len(problem.y)), np.zeros(len(problem.y)))

    def run(self, start: Array) -> Fit:
        problem, monitor, idle, least = self.problem, self.monitor, 0, math.inf
        fit = best = self._measure(start)
        rows, tol, dual = np.arange(len(problem.y)), monitor.tol, fit.dual
        while not monitor.is_spent and best.relative_gap > monitor.tol:
            slope = problem.targets - fit.scores
            whole = Subproblem(rows, *problem.box, fit.beta.copy(), slope, len(problem.equalities))
            self._round(whole, tol)
            fit = self._measure(feasible(problem, whole.beta))
            best = fit if fit.relative_gap <= best.relative_gap or fit.gap <= best.gap else best
            has_gained = fit.dual > dual + 1e-9 * abs(dual) + fit.gap_error
            idle, least = count_idle(idle, least, fit.gap, has_gained)
            if idle >= _IDLE_ROUNDS:
                break
            tol, dual = tol / (100 if idle else 2), max(dual, fit.dual)
        return best

    def _measure(self, beta: Array) -> Fit:
        """Return the fit at β, with scores from the data and never from the running gradient.

        If few entries have changed, Kβ = K anchor + K (β − anchor).
        """
        problem, (anchor, scores) = self.problem, self.anchor
        change = beta - anchor
        is_near = (
            2 * np.count_nonzero(change) < np.count_nonzero(beta)
            and np.abs(change).sum() < np.abs(beta).sum()
        )
        if is_near and not isinstance(problem.gram, Linear):
            fit = Fit.scored(problem, beta, scores + problem.gram.scores(change))
        else:
            fit = Fit.at(problem, beta)
            self.anchor = (beta, fit.scores)
        self.dual, self.total, fit = fit.dual, float(np.abs(beta).sum()), scale_to_margin(fit)
        self.monitor.record(fit.primal, fit.dual)
        return fit

    def _record(self, block: Subproblem, gain: float) -> None:
        """Record the bounds. The primal needs every score, so it is known only before shrinking."""
        problem, monitor, primal = self.problem, self.monitor, math.inf
        self.dual += gain
        is_due = monitor.iterations > (1 + (monitor.stride - 1) / 12) * self.last_primal
        if len(block.rows) == len(problem.y) and is_due:
            self.last_primal = monitor.iterations
            primal = Fit.scored(problem, block.beta, problem.targets - block.slope).primal
        monitor.record(primal, self.dual)

    def _rounding_error(self, block: Subproblem) -> float:
        """Estimate the KKT violation that rounding alone would leave."""
        return rounding_floor(block, self.problem.targets[block.rows], self.diagonal, _FLOOR_SHARE)

    def _unit(self) -> float:
        """Estimate `Fit.unit`, the scale of errors in the margins."""
        return 1.0 if self.problem.has_unit_margin else 2 * abs(self.dual) / (self.total or np.inf)

    def _accuracy(self, block: Subproblem, tol: float) -> float:
        """Return the KKT violation at which the relative gap is about `tol`."""
        share = abs(self.dual) / float((block.high - block.low).sum())
        return max(
            tol * np.clip(share, 1e-3 * self._unit(), self._unit()), self._rounding_error(block)
        )

    def _round(self, whole: Subproblem, tol: float) -> None:
        """Improve `whole.beta` in place: by working sets, and then on all remaining entries."""
        if (rest := self._sweep(whole, tol)) is None:
            return
        K = self.problem.gram.square(rest.rows)
        while True:
            kept = self._finish(K, rest, tol)
            whole.beta[rest.rows] = rest.beta
            if kept is None:
                return
            rest = rest.part(kept)
            if K.size + len(kept) ** 2 <= self.room:
                K = submatrix(K, kept, kept)
            else:
                del K  # There is no room for both.
                K = self.problem.gram.square(rest.rows)

    def _sweep(self, whole: Subproblem, tol: float) -> Subproblem | None:
        """Improve working sets until it pays to solve for the rest together.

        Return that rest, or None if the round is over.
        """
        block, gram, monitor, idle, least = whole, self.problem.gram, self.monitor, 0, math.inf
        cache = RowCache(gram, 0 if isinstance(gram, Linear) else monitor.memory * 3 / 4)
        # Kernel values used so far. The rest's matrix is worth as many again.
        spent, usual = len(whole.rows) * np.count_nonzero(whole.beta), _FIRST
        moved_at, pool = np.zeros(len(whole.rows), dtype=np.int64), STEEP
        while not monitor.is_spent and idle < _IDLE_TURNS + len(block.rows) / 4:
            violation, self.total = violation_of(block), float(np.abs(whole.beta).sum())
            if violation <= self._accuracy(block, tol):
                break
            free = count_free(block)
            count = min(max(usual, free // 4), math.isqrt(self.room // 12), MAX_SIZE // 2)
            kept = unsettled(block) if len(block.rows) > 1.5 * count else block.rows
            block = block.part(kept) if len(kept) < 0.9 * len(block.rows) else block
            size = len(block.rows)
            is_due = size <= max(1.5 * usual, min(5 * free, _MODEST)) or (
                violation < _ROUGH * self._unit()
                and size**2 * min((size / (2 * free + 1)) ** 2, 30) <= spent
            )
            # Newton steps take the free entries' matrix and its factor. Where most are free, the
            # kernel is nearly diagonal, and SMO does well without them.
            fits = size**2 + (0 if 2 * free > size else 2 * free**2) <= self.room
            if (is_due or 2 * free > size) and fits and size <= MAX_SIZE:
                return block
            places = working_set(block, count, count // 4, moved_at[block.rows], pool)
            part = block.part(places)
            K, allowed = gram.square(part.rows), monitor.allowance(100 * len(places))
            monitor.iterations += ascend(K, part, violation * _INNER, allowed)
            change, gain = part.beta - block.beta[places], dual_gain(part, block, places)
            whole.beta[part.rows] = block.beta[places] = part.beta
            moved = part.rows[change != 0]
            block.slope[:] -= cache.times(block, moved, change[change != 0])
            moved_at[moved], spent = monitor.iterations, spent + size * len(moved)
            # If few moved, the steepest are neighbours. A large block cannot afford such turns.
            pool = 0.0 if 4 * len(moved) < len(places) < size / 30 else pool
            usual = min(max(usual, 5 * len(moved)), _WORKING)
            self._record(block, gain)
            idle, least = count_idle(idle, least, violation, gain > SUM_ROUNDING * abs(self.dual))
        return None

    def _finish(self, K: Array, block: Subproblem, tol: float) -> Array | None:
        """Solve the block. If most of it settles first, return the places of the other entries."""
        idle, least = 0, math.inf
        most_free = math.isqrt(max(self.room - K.size, self.room // 12) // 2)
        for gain in alternate(K, block, self._accuracy(block, tol), self.monitor, most_free):
            self._record(block, gain)
            violation, margin_errors = violation_of(block), self._rounding_error(block)
            has_gained = gain > 16 * SUM_ROUNDING * abs(self.dual) and violation > margin_errors
            idle, least = count_idle(idle, least, violation, has_gained)
            if idle >= _IDLE_TURNS or self.monitor.is_spent:
                break
            # Where most entries are free, half can never settle.
            few = len(K) * (0.7 if 2 * count_free(block) > len(K) else 0.5)
            if len(K) > 2 * _WORKING and 0 < len(kept := unsettled(block)) < few:
                return kept
        noise = 100 * max(violation_of(block), self._rounding_error(block))
        accuracy, largest = min(noise, SNAP * min(self._unit(), 1.0)), float(K.diagonal().max())
        beta = block.beta.copy()
        snap_to_bounds(beta, block.low, block.high, largest, accuracy)
        if np.any(beta != block.beta):
            block.beta[:] = rebalanced(block, beta)
        return None
