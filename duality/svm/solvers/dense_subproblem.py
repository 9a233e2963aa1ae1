"""Solving a part of the dual to full accuracy, when its whole kernel matrix is in memory.

This is the alternation of SMO and Newton steps of `active_set.ascend`, for blocks that take long
enough to need a deadline, a history, Ctrl-C and the primal-dual active-set method.
"""

import math
from collections.abc import Iterator

import numpy as np

from duality.model.arrays import Array
from duality.svm.solvers.active_set import factoring_time, newton_steps, step_time
from duality.svm.solvers.primal_dual_active_set import primal_dual_optimum
from duality.svm.solvers.smo_steps import take_steps
from duality.svm.solvers.stopping import dual_gain
from duality.svm.solvers.subproblem import Subproblem, count_free, violation_of
from duality.svm.solvers.watch import Monitor

#: Up to this many free entries, last Newton steps cheaply take the violation to rounding level.
_CHEAP = 300
#: From this many free entries on, pinning them one at a time is slow, so the primal-dual active-set
#: method is tried first.
_MANY = 200
#: The set of free entries counts as steady if a turn changes at most this share of it.
_STEADY = 0.02
#: A call of the compiled loop touches at most this many entries, so that Ctrl-C is heard.
_BURST = 100_000_000
#: The nanoseconds that Python spends on a turn.
_OVERHEAD = 1e5


def alternate(
    K: Array, block: Subproblem, accuracy: float, monitor: Monitor, most_free: int
) -> Iterator[float]:
    """Improve the block in place until its KKT violation is `accuracy`. Yield each turn's gain.

    There is memory to factor K on at most `most_free` entries.
    """
    patience, since, share, every = 1.0, 0.0, 1.0, np.arange(len(K))
    while (violation := violation_of(block)) > accuracy:
        free, before, start = count_free(block), block.copy(), monitor.iterations
        effort, step = patience * (factoring_time(free) + _OVERHEAD), step_time(len(K))
        since = 0.0 if free > most_free else since
        if (left := share * effort - since) > 0:
            count = min(left / step, (monitor.stride - 1) * (start + monitor.stride))
            allowed = monitor.allowance(min(count + 1, _BURST / len(K)))
            target = max(accuracy, violation / monitor.stride)
            monitor.iterations += take_steps(K, block, target, allowed)
            spent = max(monitor.iterations - start, 1) * step
            share, since = _share_for_steps(before, block, accuracy, spent / effort), since + spent
        else:
            if free < _MANY or not _try_primal_dual(K, block, monitor):
                monitor.factorizations += 1
                newton_steps(K, block, int(8 + effort / (2 * free**2 + 1)))
            patience, since, share = min(patience * 1.3, 30), 0.0, 1.0
        yield dual_gain(block, before, every)
    if since and (free := count_free(block)) <= min(_CHEAP, most_free) and not monitor.is_spent:
        before = block.copy()
        monitor.factorizations += 1
        newton_steps(K, block, free)
        yield dual_gain(block, before, every)


def _share_for_steps(before: Subproblem, after: Subproblem, accuracy: float, spent: float) -> float:
    """Return how long SMO should run in all, in units of the time of one factorization.

    Its last turn went from `before` to `after`, and `spent` so many of those units.

    It runs longer if at this pace it ends sooner than a factorization would. Otherwise it gives
    way early once the same entries stay free, since one factorization then ends the work.
    """
    was, now = violation_of(before), max(violation_of(after), accuracy)
    if spent * math.log(now / accuracy) < math.log(was / now):
        return 2.0
    changed = np.count_nonzero(before.free() != after.free())
    return 0.25 if changed <= _STEADY * count_free(after) else 1.0


def _try_primal_dual(K: Array, block: Subproblem, monitor: Monitor) -> bool:
    """Adopt the primal-dual method's proposal if it raises the dual, and return whether it did."""
    if (proposal := primal_dual_optimum(K, block, monitor)) is None:
        return False
    after = block.copy()
    after.move_to(K, proposal)
    if has_gained := dual_gain(after, block, np.arange(len(K))) > 0:
        np.copyto(block.beta, after.beta)
        np.copyto(block.slope, after.slope)
    return has_gained
