"""Hashes of a problem and its numbers, which are the same in every process.

A report hashes the model: the private copy of the problem that was judged, with its parameters
fixed. A sweep needs a key for a run before any model is built, so it hashes the user's own trees.
Saved files hold both hashes, so neither may change.
"""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.model.internals import meaning_of
from duality.model.standard_form import Model
from duality.model.trees import nodes


def digest(items: Iterable[object]) -> str:
    """Return the SHA-256 of arrays, sparse matrices, and anything else by its repr."""
    hashed = hashlib.sha256()
    for item in items:
        for piece in _pieces(item):
            hashed.update(piece)
    return hashed.hexdigest()


def _pieces(item: object) -> Iterator[bytes | memoryview]:
    if type(item) in (int, str):
        yield f"{item!r};".encode()
    elif isinstance(item, list | tuple):
        yield b"'(';"
        for part in item:
            yield from _pieces(part)
        yield b"')';"
    elif sp.issparse(item):
        rows = sp.csr_array(item).sorted_indices()
        yield from _pieces([rows.shape, rows.indptr, rows.indices, rows.data])
    elif isinstance(item, np.ndarray | np.generic):
        array = np.ascontiguousarray(item, "<c16" if np.iscomplexobj(item) else "<f8")
        yield f"{array.shape};".encode()
        yield array.reshape(-1).view(np.uint8).data
    elif isinstance(item, cp.Expression):
        yield from _pieces(item.value)
    else:
        yield f"{item!r};".encode()


def model_digest(model: Model) -> str:
    """Return the hash that a report stores. It ignores names and ids."""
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


def fingerprint(problem: cp.Problem) -> str:
    """Return the hash that a sweep stores. Solving or rebuilding the problem does not change it."""
    return digest(_tokens(problem))


def _tokens(problem: cp.Problem) -> Iterator[object]:
    """Yield the tree in prefix order. A node that was met before is given by its number."""
    numbers: dict[int, tuple[int, object]] = {}
    stack: list[Any] = [problem]
    while stack:
        item = stack.pop()
        if isinstance(item, list | tuple):
            yield "sequence", len(item)
            stack += item
        elif isinstance(item, dict):
            stack.append(sorted(item.items(), key=lambda pair: str(pair[0])))
        elif not type(item).__module__.startswith("cvxpy") and not hasattr(item, "args"):
            yield item
        elif id(item) in numbers:
            yield "again", numbers[id(item)][0]
        else:
            numbers[id(item)] = len(numbers), item
            yield type(item).__qualname__
            stack.append(_parts(item))


def _parts(node: Any) -> object:
    """Return the data that define the node, without its id, its caches and a solve's results."""
    if isinstance(node, cp.Problem):
        return node.objective, node.constraints
    if isinstance(node, cp.Variable):
        return node.shape, node.attributes
    if isinstance(node, cp.Parameter) and node.sparse_idx is not None:
        return (node.value_sparse,)
    if isinstance(node, cp.Constant | cp.Parameter):
        return (node.value,)
    return meaning_of(node) if hasattr(node, "__dict__") else {"text": repr(node)}
