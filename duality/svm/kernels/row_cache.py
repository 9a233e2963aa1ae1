"""The kernel rows of one small problem. Each is computed when it is first needed, and kept.

The linear kernel keeps none: a sum of its rows is one product with the data.
"""

from typing import NamedTuple

import numpy as np

from duality.model.arrays import Array
from duality.svm.jit import compiled, compiled_with_memory, widely
from duality.svm.kernels.on_demand import LINEAR, Columns, Source, columns_of, fill_row
from duality.svm.kernels.rows import dot


class KeptRows(NamedTuple):
    """Point i is row `rows[i]` of the source. It has line `slots[i]` of the table, or −1.

    `room[0]` counts down the slots that are left. `diagonal` is known for a point with a slot.
    `sums` is spare room for a sum of rows, or with the linear kernel for a sum of points.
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
def no_rows(source: Source, rows: Array, memory: Array, most: int) -> KeptRows:
    """Room for at most `most` rows, and no more than `memory` holds."""
    size, slots, room = len(rows), np.empty(len(rows), np.int64), np.empty(1, np.int64)
    for t in range(size):
        slots[t] = -1
    count = min(len(memory) // size, size, most)
    room[0] = most if source.form == LINEAR else count
    columns = columns_of(source, rows[:0] if source.form == LINEAR else rows)
    table = memory[: count * size].reshape((count, size))
    sums = np.empty(source.table.shape[1] if source.form == LINEAR else size)
    return KeptRows(source, rows, columns, table, slots, np.empty(size), room, sums)


@compiled
def _keep(kernel: KeptRows, point: int) -> bool:
    """Give the point a slot, if it has none. Returns False if there is no room."""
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
def add_rows(kernel: KeptRows, points: Array, factors: Array, out: Array) -> bool:
    """out += Σ factorₖ K(pointₖ, ·), for each copy of the points. Returns False for no room."""
    widely()
    data, size, is_linear = kernel.source.table, len(kernel.rows), kernel.source.form == LINEAR
    sums, is_needed = kernel.sums, False
    for t in range(len(sums)):
        sums[t] = 0.0
    for k in range(len(points)):
        if factors[k] != 0:
            point, factor, is_needed = points[k], factors[k], True
            if kernel.slots[point] < 0 and not _keep(kernel, point):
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
def matrix_on(kernel: KeptRows, points: Array, places: Array) -> Array:
    """K on the points at these places, from the rows that are kept or else from the source."""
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
def _fill_matrix(K: Array, kernel: KeptRows, chosen: Array, columns: Columns) -> None:
    """With no `columns` to compute from, every row is kept."""
    for k in range(len(K)):
        if kernel.slots[chosen[k]] < 0 and len(columns.rows):
            fill_row(K[k], kernel.source, columns.rows[k], columns)
        elif _keep(kernel, chosen[k]):
            line = kernel.table[kernel.slots[chosen[k]]]
            for j in range(len(K)):
                K[k, j] = line[np.uint64(chosen[j])]
