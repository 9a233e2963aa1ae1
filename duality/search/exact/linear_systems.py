"""Solve a sparse square system in rationals, block by block of its triangular form."""

from collections import defaultdict
from collections.abc import Sequence
from graphlib import TopologicalSorter

import numpy as np
import scipy.sparse as sp
from flint import fmpq, fmpq_mat
from scipy.sparse.csgraph import connected_components, maximum_bipartite_matching

from duality.judge.proof.checker import ZERO, Vector, dot
from duality.runtime.deadline import Deadline, GaveUp

#: A dense solve cannot be interrupted, and past this order it takes many minutes.
_LARGEST_BLOCK = 1200


def solve_exactly(
    rows: Sequence[Vector], right: Sequence[fmpq], unknowns: Sequence[int], deadline: Deadline
) -> Vector:
    """Return the x with row·x = right for each row, and 0 outside `unknowns`.

    Raises ZeroDivisionError if the system is not square and nonsingular.
    """
    place, size = {j: k for k, j in enumerate(unknowns)}, len(unknowns)
    if len(rows) != size:
        raise ZeroDivisionError
    cells = [(i, place[j]) for i, row in enumerate(rows) for j in row if j in place]
    coordinates = np.array(cells, dtype=np.int32).reshape(-1, 2).T
    pattern = sp.csr_array((np.ones(len(cells)), tuple(coordinates)), shape=(size, size))
    row_of = maximum_bipartite_matching(pattern, perm_type="row")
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
    x: Vector = {}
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
    return x
