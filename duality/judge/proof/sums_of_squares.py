"""Write an exact Hessian as Σ w uuᵀ plus a diagonally dominant remainder, to show it PSD."""

import heapq
from collections.abc import Iterator

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp
from flint import fmpq
from scipy.sparse.csgraph import connected_components

from duality.judge.proof.checker import ZERO, Vector
from duality.judge.proof.rationals import exact, nearest
from duality.runtime.deadline import Deadline, GaveUp

Squares = list[tuple[fmpq, Vector]]
Matrix = dict[int, Vector]

#: The largest order that gets a dense factor.
_DENSE = 1000
#: With at most this many entries in a row, on average, elimination gives the shorter witness.
_SPARSE = 4
_NOT_PSD = "the quadratic is convex only up to rounding, and not in its exact values"


def squares_of(hessian: Matrix, deadline: Deadline) -> tuple[list[Squares], Vector]:
    """Return blocks of pairs (w, u), and the scales under which the remainder is dominant."""
    blocks: list[Squares] = []
    scales: Vector = {}
    for part in components(hessian):
        if all(
            2 * row.get(i, ZERO) >= sum(map(abs, row.values()), ZERO) for i, row in part.items()
        ):
            continue
        if any(row.get(i, ZERO) <= 0 for i, row in part.items()):
            raise GaveUp(_NOT_PSD)
        is_long = len(part) > 100 and sum(map(len, part.values())) <= _SPARSE * len(part)
        if not is_long and len(part) <= _DENSE and (found := _rounded_factor(part)):
            blocks.append(found[0])
            scales |= found[1]
        else:
            blocks += eliminated(part, deadline)
    return blocks, scales


def components(matrix: Matrix) -> list[Matrix]:
    cells = np.array([(i, j) for i in matrix for j in matrix[i]], dtype=np.int32).reshape(-1, 2)
    size = max(matrix, default=0) + 1
    graph = sp.coo_array((np.ones(len(cells)), tuple(cells.T)), shape=(size, size))
    labels = connected_components(graph, directed=False)[1]
    parts: dict[int, Matrix] = {}
    for i, row in matrix.items():
        parts.setdefault(labels[i], {})[i] = dict(row)
    return list(parts.values())


def _rounded_factor(matrix: Matrix) -> tuple[Squares, Vector] | None:
    """Return squares from a rounded Cholesky factor, and scales; None if H is nearly singular.

    The factor is that of SHS − λI/2, where S scales the diagonal near 1 and λ is the least
    eigenvalue of SHS. That leaves λI/2 to dominate the rounding errors, each a few units of ε.
    """
    names, n = list(matrix), len(matrix)
    sizes = {i: matrix[i][i].p.bit_length() - matrix[i][i].q.bit_length() for i in names}
    scales = {i: fmpq(2) ** -(size // 2) for i, size in sizes.items()}
    near = np.array(
        [[nearest(matrix[i].get(j, ZERO) * scales[i] * scales[j]) for j in names] for i in names]
    )
    if not np.isfinite(near).all():
        raise GaveUp(_NOT_PSD)
    values, vectors = la.eigh(near, subset_by_index=(0, 0))
    least, eps = values[0], np.finfo(float).eps
    if least <= 32 * n * (n + 2) * eps:
        v = {i: exact(entry) * scales[i] for i, entry in zip(names, vectors[:, 0], strict=True)}
        if sum((v[i] * entry * v[j] for i in names for j, entry in matrix[i].items()), ZERO) < 0:
            raise GaveUp(_NOT_PSD)
        return None
    # No more digits are kept than the remainder can absorb.
    step = 2.0 ** np.floor(np.log2(least / (32 * n**1.5)))
    factor = np.round(la.cholesky(near - least / 2 * np.eye(n)) / step) * step
    lines = (zip(names, line, strict=True) for line in factor.tolist())
    return [(fmpq(1), {j: exact(v) / scales[j] for j, v in line if v}) for line in lines], scales


def eliminated(matrix: Matrix, deadline: Deadline) -> Iterator[Squares]:
    """Yield the squares of an exact LDLᵀ factorization, shortest rows first.

    The matrix may be singular, and is overwritten. Raises GaveUp if it is not PSD.
    """
    queue = [(len(row), i) for i, row in matrix.items()]
    heapq.heapify(queue)
    while queue:
        length, i = heapq.heappop(queue)
        if i not in matrix or length != len(matrix[i]):
            continue
        if not (row := matrix.pop(i)):
            continue
        if (pivot := row.get(i, ZERO)) <= 0:
            raise GaveUp(_NOT_PSD)
        yield [(1 / pivot, row)]
        for j in row.keys() - {i}:
            deadline.check()
            line, factor = matrix[j], row[j] / pivot
            for k, entry in row.items():
                line[k] = line.get(k, ZERO) - factor * entry
                if line[k] == 0:
                    del line[k]
            heapq.heappush(queue, (len(line), j))
