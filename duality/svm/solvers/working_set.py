"""Shrinking and working-set selection for SMO: which entries of β = y∘α to improve next.

An entry's pull is its reduced gradient in a direction in which it can move. A positive pull
violates the KKT conditions.
"""

import numpy as np

from duality.model.arrays import Array
from duality.svm.jit import bits_of, compiled, compiled_with_memory, ordered
from duality.svm.solvers.subproblem import Subproblem, fill_pulls

#: An entry has settled when its gradient pushes it against its bound by this multiple of the
#: strongest pull.
_SETTLED = 1.2
#: The pools of candidates. Each is given by its least pull, as a share of the strongest.
STEEP = 0.5
_POOLS = (STEEP, 0.3, 0.15, 0.0, -0.3, -0.7, -_SETTLED)


@compiled_with_memory
def unsettled(block: Subproblem) -> Array:
    """Return the places of the entries that may still move, which shrinking keeps."""
    pulls, chosen = np.empty((2, len(block.beta))), np.empty(len(block.beta), np.bool_)
    fill_pulls(block, pulls)
    least = -_SETTLED * max(pulls[0, _strongest(pulls[0])], pulls[1, _strongest(pulls[1])], 0.0)
    for t in range(len(chosen)):
        chosen[t] = max(pulls[0, t], pulls[1, t]) >= least
    return _places(chosen)


@compiled_with_memory
def working_set(block: Subproblem, count: int, kept: int, moved_at: Array, share: float) -> Array:
    """Choose about `count` places: up to `kept` free ones that moved lately, and violators.

    `moved_at` has the step at which each entry last moved. The worst violators are often
    neighbouring points, which the same few steps correct. So the choice is spread over a larger
    pool, and always includes the worst in each direction. The first pool to be tried is that of
    this `share` of the strongest pull.
    """
    pulls, chosen = np.empty((2, len(block.beta))), np.empty(len(block.beta), np.bool_)
    fill_pulls(block, pulls)
    worst = _strongest(pulls[0]), _strongest(pulls[1])
    strongest = max(pulls[0, worst[0]], pulls[1, worst[1]])
    count -= _choose_recent(block, kept, moved_at, chosen)
    for side in range(2):
        _spread(pulls[side], strongest, share, count // 2 - 1, chosen)
        chosen[worst[side]] = True
    return _places(chosen)


@compiled
def _strongest(pulls: Array) -> int:
    """Return the first place of the largest pull."""
    top, place = ordered(bits_of(pulls[0])), len(pulls)
    for t in range(len(pulls)):
        top = max(top, ordered(bits_of(pulls[t])))
    for t in range(len(pulls)):
        place = min(place, t if ordered(bits_of(pulls[t])) == top else len(pulls))
    return place


@compiled
def _choose_recent(block: Subproblem, count: int, moved_at: Array, chosen: Array) -> int:
    """Mark up to `count` free entries, those that moved last. Return how many were marked."""
    latest = free = 0
    for t in range(len(chosen)):
        chosen[t] = (block.low[t] < block.beta[t]) & (block.beta[t] < block.high[t])
        latest, free = max(latest, moved_at[t]), free + chosen[t]
    if free <= count:
        return free
    # Bisect for the last time since which at least `count` of them moved.
    early, late = 0, latest + 1
    while late - early > 1:
        middle, since = (early + late) // 2, 0
        for t in range(len(chosen)):
            since += chosen[t] & (moved_at[t] >= middle)
        if since >= count:
            early = middle
        else:
            late = middle
    left = count
    for t in range(len(chosen)):
        left -= chosen[t] & (moved_at[t] > early)
    for t in range(len(chosen)):
        if chosen[t] and moved_at[t] <= early:
            chosen[t] = moved_at[t] == early and left > 0
            left -= chosen[t]
    return count


@compiled
def _spread(pulls: Array, strongest: float, first: float, count: int, chosen: Array) -> None:
    """Mark `count` more entries, evenly spaced in the first pool that has as many."""
    least, size = 0.0, 0
    for share in _POOLS:
        if share > first:
            continue
        least, size = share * strongest, 0
        for t in range(len(pulls)):
            size += (pulls[t] >= least) & (not chosen[t])
        if size >= count:
            break
    credit = 0
    for t in range(len(pulls)):
        credit += count * ((pulls[t] >= least) & (not chosen[t]))
        if credit >= max(size, count):
            chosen[t], credit = True, credit - max(size, count)


@compiled_with_memory
def _places(chosen: Array) -> Array:
    places, count = np.empty(len(chosen) + 1, np.int64), 0
    for t in range(len(chosen)):
        places[count] = t
        count += chosen[t]
    return places[:count]
