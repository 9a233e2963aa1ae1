"""Kernel values for compiled code, computed one row at a time when they are needed."""

from typing import NamedTuple

import numpy as np

from duality.model.arrays import Array
from duality.svm.jit import compiled, compiled_with_memory, use_wide_vectors
from duality.svm.kernels.fast_exp import exponentiate

STORED, LINEAR, POLY, RBF, SIGMOID = range(5)
FORM_OF = {"linear": LINEAR, "poly": POLY, "rbf": RBF, "sigmoid": SIGMOID}


class Source(NamedTuple):
    """What kernel values are computed from.

    The rows of `table` are the points, or if `form` is STORED, the table is the kernel matrix
    itself.
    """

    table: Array
    form: int = STORED
    gamma: float = 1.0
    coef0: float = 0.0
    degree: int = 3


class Columns(NamedTuple):
    """The points that a kernel row is computed against: some `rows` of a source.

    `features` has those points transposed, and padded to a multiple of four features. If the source
    is STORED and the rows are two runs of consecutive numbers, `split` is where the second run
    starts. Otherwise it is 0.
    """

    rows: Array
    features: Array
    split: int


@compiled_with_memory
def columns_of(source: Source, rows: Array) -> Columns:
    """Lay out these rows of the source for `fill_row`."""
    width = 0 if source.form == STORED else source.table.shape[1]
    features = np.zeros((-(-width // 4) * 4, len(rows)))
    for t in range(len(rows)):
        point = source.table[np.uint64(rows[t])]
        for j in range(width):
            features[j, t] = point[j]
    breaks = split = 0
    for t in range(1, len(rows) if source.form == STORED else 0):
        if rows[t] != rows[t - 1] + 1:
            breaks, split = breaks + 1, t
    return Columns(rows, features, split if breaks == 1 else 0)


@compiled
def fill_row(out: Array, source: Source, row: int, columns: Columns) -> None:
    """Set out = K(row, columns), for any kernel but the linear one."""
    use_wide_vectors()
    point, form = source.table[row], source.form
    if form == STORED:
        _gather(out, point, columns)
        return
    _accumulate(out, point, columns.features, form == RBF)
    if form == RBF:
        for t in range(len(out)):
            out[t] *= -source.gamma
        exponentiate(out)
    elif form == SIGMOID:
        for t in range(len(out)):
            out[t] = np.tanh(source.gamma * out[t] + source.coef0)
    elif form == POLY:
        for t in range(len(out)):
            base, power = source.gamma * out[t] + source.coef0, 1.0
            for _ in range(source.degree):
                power *= base
            out[t] = power


@compiled
def _gather(out: Array, line: Array, columns: Columns) -> None:
    """Set out = line[columns.rows]. Copying whole runs is twice as fast as indexing."""
    use_wide_vectors()
    rows, split = columns.rows, columns.split
    if not split:
        for t in range(len(out)):
            out[t] = line[np.uint64(rows[t])]
        return
    for part, run in (out[:split], line[rows[0] :]), (out[split:], line[rows[split] :]):
        for t in range(len(part)):
            part[t] = run[t]


@compiled
def _accumulate(out: Array, point: Array, features: Array, is_distance: bool) -> None:
    """Set `out` to the dot products with the point, or the squared distances from it.

    Each pass takes four features.
    """
    use_wide_vectors()
    last = len(point) - 1
    for t in range(len(out)):
        out[t] = 0.0
    for j in range(0, len(features), 4):
        a, b = point[j], point[min(j + 1, last)] * (j + 1 <= last)
        c = point[min(j + 2, last)] * (j + 2 <= last)
        d = point[min(j + 3, last)] * (j + 3 <= last)
        e, f, g, h = features[j], features[j + 1], features[j + 2], features[j + 3]
        if is_distance:
            for t in range(len(out)):
                out[t] += (e[t] - a) ** 2 + (f[t] - b) ** 2 + (g[t] - c) ** 2 + (h[t] - d) ** 2
        else:
            for t in range(len(out)):
                out[t] += a * e[t] + b * f[t] + c * g[t] + d * h[t]
