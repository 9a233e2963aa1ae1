"""A hash of a problem and its numbers, which is the same in every process."""

import hashlib
from collections.abc import Iterable, Iterator

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.model.problem import Model
from duality.model.trees import nodes


def digest(items: Iterable[object]) -> str:
    """The SHA-256 of arrays, sparse matrices, and anything else by its repr."""
    hashed = hashlib.sha256()
    for item in items:
        for piece in _pieces(item):
            hashed.update(piece)
    return hashed.hexdigest()


def _pieces(item: object) -> Iterator[bytes | memoryview]:
    if sp.issparse(item):
        rows = sp.csr_array(item).sorted_indices()
        yield from _pieces([rows.shape, rows.indptr, rows.indices, rows.data])
    elif isinstance(item, np.ndarray | np.generic):
        array = np.ascontiguousarray(item, "<c16" if np.iscomplexobj(item) else "<f8")
        yield f"{array.shape};".encode()
        yield array.reshape(-1).view(np.uint8).data
    elif isinstance(item, list | tuple):
        for each in ("(", *item, ")"):
            yield from _pieces(each)
    elif isinstance(item, cp.Expression):
        yield from _pieces(item.value)
    else:
        yield f"{item!r};".encode()


def model_digest(model: Model) -> str:
    """Names and ids are left out. Each node refers to its arguments by their place in the list."""
    order = nodes(*model.roots)
    places = {id(node): place for place, node in enumerate(order)}

    def described(node: cp.Expression) -> tuple[object, ...]:
        if isinstance(node, cp.Variable):
            return node.shape, sorted(
                name for name, value in node.attributes.items() if value is True
            )
        if not node.args:
            return (node.value,)
        return type(node).__name__, node.get_data(), [places[id(arg)] for arg in node.args]

    blocks = [
        (
            type(b.constraint).__name__,
            b.constraint.get_data()[:-1],
            [places[id(s)] for s in b.sides],
        )
        for b in model.blocks
    ]
    return digest([model.sense, *map(described, order), blocks])
