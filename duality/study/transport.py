"""A problem in memory, on its way to another process, and a hash that says which problem it is."""

import io
import pickle
from collections.abc import Iterator
from typing import Any

import cvxpy as cp

from duality.model.digest import digest
from duality.model.internals import next_id


class _Packer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A solved problem holds its solver, and a callback may be a lambda: neither pickles."""
        if isinstance(value, cp.Problem):
            return cp.Problem, (value.objective, value.constraints)
        if isinstance(value, cp.CallbackParam):
            return cp.Constant, (value.value,)
        return NotImplemented


def pack(problem: cp.Problem) -> bytes:
    buffer = io.BytesIO()
    pickle.dump(next_id(), buffer)
    _Packer(buffer, pickle.HIGHEST_PROTOCOL).dump(problem)
    return buffer.getvalue()


def unpack(contents: bytes) -> cp.Problem:
    """CVXPY tells variables apart by id, so ids made from now on must pass the sender's."""
    buffer = io.BytesIO(contents)
    next_id(at_least=pickle.load(buffer))
    return pickle.load(buffer)


def fingerprint(problem: cp.Problem) -> str:
    """The same for a problem that is built again in another process, solved or not.

    It is taken of the user's own trees: building a model may be slow, or fail, so is left to a run.
    """
    return digest(_tokens(problem))


def _tokens(problem: cp.Problem) -> Iterator[object]:
    """The tree in prefix order. A node that was met before is given by its number."""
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
    """All that the node means, without its id, its caches and what a solve left on it."""
    if isinstance(node, cp.Problem):
        return node.objective, node.constraints
    if isinstance(node, cp.Variable):
        return node.shape, node.attributes
    if isinstance(node, cp.Parameter) and node.sparse_idx is not None:
        return (node.value_sparse,)
    if isinstance(node, cp.Constant | cp.Parameter):
        return (node.value,)
    return {
        name: value
        for name, value in getattr(node, "__dict__", {"text": repr(node)}).items()
        if name not in ("id", "constr_id", "dual_variables")
        and not name.endswith("__cache__")
        and not name.startswith("_lazy")
    }
