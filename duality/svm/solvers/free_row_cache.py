"""A cache of kernel rows for the free entries of β, those strictly between their bounds.

SMO moves them again and again, and the others mostly once.
"""

import numpy as np

from duality.model.arrays import Array
from duality.svm.kernels.gram import KernelMatrix
from duality.svm.kernels.rows import distinct_rows, weighted_sum
from duality.svm.solvers.subproblem import Subproblem

#: New rows are computed in batches of at most this share of the cache.
_BATCH = 1 / 8
#: The most entries, whatever `cache_size` says: it may well be more than the machine has.
_MOST = 2**28
#: Below this many free entries times the cost of a kernel value, rows are not worth the memory.
_WORTHWHILE = 12_000


class RowCache:
    """Row `slots[i]` of `table` holds K(i, `columns`). The cache takes at most `memory` bytes.

    Entries that share a point, as a regression's two do, share a row and a column.
    """

    def __init__(self, gram: KernelMatrix, memory: float) -> None:
        self._gram, self._points = gram.distinct()
        self._slots, self._columns = np.full(self._gram.size, -1), distinct_rows(self._points)
        # Pages that are never written to take no memory.
        self._memory = np.empty(int(min(memory / 8 / (1 + _BATCH), gram.size**2, _MOST)))

    @property
    def _table(self) -> Array:
        width = len(self._columns)
        return self._memory[: len(self._memory) // width * width].reshape(-1, width)

    def times(self, block: Subproblem, moved: Array, change: Array) -> Array:
        """Return K[block.rows, moved] @ change. The rows must be among those of the last call."""
        points, product = self._points[block.rows], np.empty(self._gram.size)
        wanted = distinct_rows(points)
        product[wanted] = self._times(wanted, points[block.free()], self._points[moved], change)
        return np.asarray(product[points])

    def _times(self, wanted: Array, free: Array, moved: Array, change: Array) -> Array:
        if not len(self._memory) or len(free) * self._gram.cost < _WORTHWHILE:
            return self._gram.times(wanted, moved, change)
        is_free = np.zeros(self._gram.size, dtype=bool)
        is_free[free] = True
        if len(self._columns) > 1.5 * len(wanted):
            self._slots[~is_free] = -1
            self._narrow(wanted)
        is_held = self._slots[moved] >= 0
        self._add(moved[~is_held & is_free[moved]], is_free, moved[is_held])
        is_held = self._slots[moved] >= 0
        product = weighted_sum(self._table, self._slots[moved[is_held]], change[is_held])
        product = product[np.searchsorted(self._columns, wanted)]
        if not is_held.all():
            product += self._gram.times(wanted, moved[~is_held], change[~is_held])
        return np.asarray(product)

    def _add(self, rows: Array, is_free: Array, needed: Array) -> None:
        """Store these rows in slots that are empty, or whose entry has gone to a bound."""
        table, is_kept = self._table, is_free.copy()
        is_kept[needed] = True
        self._slots[~is_kept] = -1
        is_empty = np.ones(len(table), dtype=bool)
        is_empty[self._slots[self._slots >= 0]] = False
        slots = np.flatnonzero(is_empty)[: len(rows)]
        rows, step = rows[: len(slots)], max(int(len(table) * _BATCH), 1)
        self._slots[rows] = slots
        for start in range(0, len(rows), step):
            batch = slice(start, start + step)
            table[slots[batch]] = self._gram.block(rows[batch], self._columns)

    def _narrow(self, columns: Array) -> None:
        """Keep only these columns, in place.

        Rows move in ascending order, so none is overwritten before it is read.
        """
        wide, places = self._table, np.searchsorted(self._columns, columns)
        self._columns = columns
        narrow = self._table
        for slot in np.sort(self._slots[self._slots >= 0]):
            narrow[slot] = wide[slot].take(places)
