"""Solving a block of the dual to full accuracy, with its whole kernel matrix at hand."""

from collections.abc import Iterator

import numpy as np

from duality.model.arrays import Array
from duality.svm.solvers.block import Block
from duality.svm.solvers.face import face_optimum
from duality.svm.solvers.guess import guessed_optimum
from duality.svm.solvers.watch import Watch

#: Up to this many free entries, it costs little to go on to a violation that is all rounding.
_CHEAP, _EXACT = 300, 1e-14
#: From this many free entries on, pinning them one at a time is slow, and a guess is tried first.
_MANY = 75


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
