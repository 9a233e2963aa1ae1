"""Kernel values for compiled code, a row at a time and only when they are needed."""

from typing import NamedTuple

import numpy as np

from duality.model.arrays import Array
from duality.svm.jit import compiled, compiled_with_memory, widely
from duality.svm.kernels.fast_exp import exponentiate

STORED, LINEAR, POLY, RBF, SIGMOID = range(5)
FORM_OF = {"linear": LINEAR, "poly": POLY, "rbf": RBF, "sigmoid": SIGMOID}


class Source(NamedTuple):
    """A kernel with its points as the rows of `table`; or if STORED, its matrix as the table."""

    table: Array
    form: int = STORED
    gamma: float = 1.0
    coef0: float = 0.0
    degree: int = 3


class Columns(NamedTuple):
    """Some rows of a source, and their points laid out by feature, in whole groups of four.

    If stored rows are two runs of consecutive numbers, `split` starts the second. Else it is 0.
    """

    rows: Array
    features: Array
    split: int


@compiled_with_memory
def columns_of(source: Source, rows: Array) -> Columns:
    """These rows, ready for `fill_row`."""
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
    """out = K(row, columns), for any kernel but the linear."""
    widely()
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
    """out = line[columns.rows]. Copying runs is twice as fast."""
    widely()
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
    """Products with the point, or squared distances from it. Four features go in each pass."""
    widely()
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
