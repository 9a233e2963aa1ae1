"""Solve a sparse square system in rationals, block by block of its triangular form."""

from collections import defaultdict
from collections.abc import Sequence
from graphlib import TopologicalSorter

import numpy as np
import scipy.sparse as sp
from flint import fmpq, fmpq_mat
from scipy.sparse.csgraph import connected_components, maximum_flow

from duality.judge.proof.checker import ZERO, Vector, dot
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline, GaveUp

#: A dense solve cannot be interrupted, and past this order it takes many minutes.
_LARGEST_BLOCK = 1200


class TooLong(GaveUp):
    """An exact solution has too many digits to be worth finding."""


def solve_exactly(
    rows: Sequence[Vector],
    right: Sequence[fmpq],
    unknowns: Sequence[int],
    deadline: Deadline,
    most_bits: float = np.inf,
) -> Vector:
    """Return the x with row·x = right for each row, and 0 outside `unknowns`.

    Raises ZeroDivisionError if the system is not square and nonsingular, and TooLong once the
    solution has more than `most_bits` in all.
    """
    place, size = {j: k for k, j in enumerate(unknowns)}, len(unknowns)
    if len(rows) != size:
        raise ZeroDivisionError
    cells = [(i, place[j]) for i, row in enumerate(rows) for j in row if j in place]
    coordinates = np.array(cells, dtype=np.int32).reshape(-1, 2).T
    pattern = sp.csr_array((np.ones(len(cells)), tuple(coordinates)), shape=(size, size))
    row_of = _matching(coordinates[0], coordinates[1], size)
    if np.any(row_of < 0):
        raise ZeroDivisionError
    graph = sp.coo_array(pattern[row_of])
    block_of = connected_components(graph, connection="strong")[1].tolist()
    blocks, order = defaultdict(list), TopologicalSorter[int]()
    for k, block in enumerate(block_of):
        blocks[block].append(k)
        order.add(block)
    for i, j in zip(graph.row.tolist(), graph.col.tolist(), strict=True):
        if block_of[i] != block_of[j]:
            order.add(block_of[i], block_of[j])
    x, bits = dict[int, fmpq](), 0
    for block in order.static_order():
        deadline.check()
        own, lines = [unknowns[k] for k in blocks[block]], row_of[blocks[block]].tolist()
        rest = [right[i] - dot(rows[i], x) for i in lines]
        if len(own) == 1:
            x[own[0]] = rest[0] / rows[lines[0]][own[0]]
        elif len(own) > _LARGEST_BLOCK:
            raise GaveUp(f"a system of {len(own):,} equations is too large to solve exactly")
        else:
            matrix = fmpq_mat([[rows[i].get(j, ZERO) for j in own] for i in lines])
            x.update(zip(own, matrix.solve(fmpq_mat(len(own), 1, rest)).entries(), strict=True))
        if (bits := bits + len(own) * x[own[0]].height_bits()) > most_bits:
            raise TooLong("the exact solution has too many digits")
    return x


def _matching(rows: Array, columns: Array, size: int) -> Array:
    """Return a row for each column, or −1, among the cells at these places.

    It is found as a flow, since SciPy's own matching takes exponential time on banded patterns.
    """
    source, sink, each = 2 * size, 2 * size + 1, np.arange(size)
    tails = np.concatenate([np.full(size, source), rows, size + each]).astype(np.int32)
    heads = np.concatenate([each, size + columns, np.full(size, sink)]).astype(np.int32)
    network = sp.csr_array((np.ones(len(tails), np.int32), (tails, heads)), (sink + 1, sink + 1))
    flow, row_of = maximum_flow(network, source, sink).flow[:size].tocoo(), np.full(size, -1)
    row_of[flow.col[flow.data > 0] - size] = flow.row[flow.data > 0]
    return row_of
