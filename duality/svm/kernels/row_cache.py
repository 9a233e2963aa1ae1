"""The cache of kernel rows for one small problem in compiled code. A row is never evicted.

The linear kernel keeps none: a sum of its rows is one product with the data.
"""

from typing import NamedTuple

import numpy as np

from duality.model.arrays import Array
from duality.svm.jit import compiled, compiled_with_memory, use_wide_vectors
from duality.svm.kernels.on_demand import LINEAR, Columns, Source, columns_of, fill_row
from duality.svm.kernels.rows import dot


class CachedRows(NamedTuple):
    """The cache. Point i is row `rows[i]` of the source, and its kernel row is `table[slots[i]]`.

    `slots[i]` is −1 until that row is computed, and only then is `diagonal[i]` known. `room[0]`
    counts the slots that are left. `sums` is scratch space for a sum of kernel rows, or with the
    linear kernel for a sum of points.
    """

    source: Source
    rows: Array
    columns: Columns
    table: Array
    slots: Array
    diagonal: Array
    room: Array
    sums: Array


@compiled_with_memory
def empty_cache(source: Source, rows: Array, memory: Array, most: int) -> CachedRows:
    """Return an empty cache for at most `most` rows, and no more than the buffer `memory` holds."""
    size, slots, room = len(rows), np.empty(len(rows), np.int64), np.empty(1, np.int64)
    for t in range(size):
        slots[t] = -1
    count = min(len(memory) // size, size, most)
    room[0] = most if source.form == LINEAR else count
    columns = columns_of(source, rows[:0] if source.form == LINEAR else rows)
    table = memory[: count * size].reshape((count, size))
    sums = np.empty(source.table.shape[1] if source.form == LINEAR else size)
    return CachedRows(source, rows, columns, table, slots, np.empty(size), room, sums)


@compiled
def _cache_row(kernel: CachedRows, point: int) -> bool:
    """Compute and store the point's row, unless it is stored. Return False if the cache is full."""
    if kernel.slots[point] >= 0 or kernel.room[0] == 0:
        return bool(kernel.slots[point] >= 0)
    kernel.room[0] -= 1
    row = kernel.rows[point]
    if kernel.source.form == LINEAR:
        x = kernel.source.table[row]
        kernel.slots[point], kernel.diagonal[point] = 0, dot(x, x)
    else:
        slot = len(kernel.table) - 1 - kernel.room[0]
        fill_row(kernel.table[slot], kernel.source, row, kernel.columns)
        kernel.slots[point], kernel.diagonal[point] = slot, kernel.table[slot, point]
    return True


@compiled
def add_rows(kernel: CachedRows, points: Array, factors: Array, out: Array) -> bool:
    """Add Σ factorₖ K(pointₖ, ·) to `out`. Return False if the cache is full.

    A regression has each point twice, and both halves of its `out` get the sum.
    """
    use_wide_vectors()
    data, size, is_linear = kernel.source.table, len(kernel.rows), kernel.source.form == LINEAR
    sums, is_needed = kernel.sums, False
    for t in range(len(sums)):
        sums[t] = 0.0
    for k in range(len(points)):
        if factors[k] != 0:
            point, factor, is_needed = points[k], factors[k], True
            if kernel.slots[point] < 0 and not _cache_row(kernel, point):
                return False
            line = data[kernel.rows[point]] if is_linear else kernel.table[kernel.slots[point]]
            for t in range(len(sums)):
                sums[t] += factor * line[t]
    for first in range(0, len(out) if is_needed else 0, size):
        copy = out[first:]
        if is_linear:
            for t in range(size):
                copy[t] += dot(data[kernel.rows[t]], sums)
        else:
            for t in range(size):
                copy[t] += sums[t]
    return True


@compiled_with_memory
def matrix_on(kernel: CachedRows, points: Array, places: Array) -> Array:
    """Return K on `points[places]`, from cached rows where there are any, else from the source."""
    size = len(places)
    chosen, rows = np.empty(size, np.int64), np.empty(size, np.int64)
    for k in range(size):
        chosen[k], rows[k] = points[places[k]], kernel.rows[points[places[k]]]
    if kernel.source.form == LINEAR:
        features = columns_of(kernel.source, rows).features
        return np.dot(features.T, features)  # type: ignore[no-any-return]
    # Where these are most of the points, their whole rows cost little more, and are soon needed.
    keeps_all = 2 * size > len(kernel.rows) and kernel.room[0] >= size
    K = np.empty((size, size))
    _fill_matrix(K, kernel, chosen, columns_of(kernel.source, rows[:0] if keeps_all else rows))
    return K


@compiled
def _fill_matrix(K: Array, kernel: CachedRows, chosen: Array, columns: Columns) -> None:
    """Fill K for the `chosen` points. If `columns` is empty, cache every one of their rows."""
    for k in range(len(K)):
        if kernel.slots[chosen[k]] < 0 and len(columns.rows):
            fill_row(K[k], kernel.source, columns.rows[k], columns)
        elif _cache_row(kernel, chosen[k]):
            line = kernel.table[kernel.slots[chosen[k]]]
            for j in range(len(K)):
                K[k, j] = line[np.uint64(chosen[j])]
