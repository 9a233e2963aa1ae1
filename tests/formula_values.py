"""The value of a formula, read as it is printed. It is what shows a printed formula to be true."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import scipy.linalg as la

from duality.model.arrays import Array
from duality.paper.formula.tree import Expr, Function, Label, Op, walk

#: The value of each index, by its number.
Indices = Mapping[int, Label]


def _huber(z: Array, m: Array) -> Array:
    return np.where(np.abs(z) <= m, np.abs(z) ** 2, 2 * m * np.abs(z) - m**2)


def _times(left: Array, right: Array) -> Array:
    """As in 0 log 0 = 0."""
    return np.where((left == 0) | (right == 0), 0.0, left * right)


def _of_eigenvalues(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    def apply(matrix: Array) -> Array:
        values, vectors = la.eigh(matrix)
        return np.asarray(vectors * function(values) @ vectors.conj().T)

    return apply


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "exp": np.exp,
    "log": np.log,
    "abs": np.abs,
    "pos": lambda z: np.maximum(z, 0),
    "maximum": lambda *args: reduce(np.maximum, args),
    "minimum": lambda *args: reduce(np.minimum, args),
    "huber": _huber,
    "pow": np.power,
    "Re": np.real,
    "Im": np.imag,
    "norm": lambda z, p: np.linalg.norm(z.ravel(), p.item()),
    "nuclear": lambda z: la.svdvals(z).sum(),
    "spectral": lambda z: la.svdvals(z)[0],
    "inner": np.vdot,
    "trace": np.trace,
    "logdet": lambda z: np.log(la.eigvalsh((z + z.conj().T) / 2)).sum(),
    "lambda_max": lambda z: la.eigvalsh((z + z.conj().T) / 2)[-1],
    "Diag": lambda z: np.diag(z.ravel()),
    "diag": lambda z: np.diag(z)[:, None],
    "vec": lambda z: z.reshape(-1, 1, order="F"),
    "kron": np.kron,
    "inverse": la.inv,
    "pseudoinverse": la.pinv,
    "sqrtm": _of_eigenvalues(lambda values: np.sqrt(np.maximum(values, 0))),
    "expm": _of_eigenvalues(np.exp),
    "logm": _of_eigenvalues(np.log),
}
_COMBINED: dict[str, Callable[[list[Array]], Any]] = {
    "sum": sum,
    "max": lambda values: reduce(np.maximum, values),
    "min": lambda values: reduce(np.minimum, values),
    "rows": np.vstack,
    "columns": np.hstack,
}


class Evaluator:
    """Evaluates formulas. `value_of` gives the array that a member of a Symbol stands for."""

    def __init__(self, value_of: Callable[[Any], Array]) -> None:
        self._value_of = value_of

    def __call__(self, node: Expr, at: Indices | None = None) -> Array:
        """The node's value, as a matrix."""
        value = np.asarray(self._compute(node, at or {}))
        return value.reshape(-1, 1) if value.ndim < 2 or value.size == 1 else value

    def relations(self, node: Expr, at: Indices | None = None) -> Iterator[tuple[str, list[Array]]]:
        """Each relation that the lines state: its sign, and the values of its sides."""
        if node.op is Op.RELATION:
            yield node.data, [self(side, at) for side in node.args]
        elif node.op is Op.OVER:
            _require_ranges(node)
            for each in _cases(node.args[1:], at or {}):
                yield from self.relations(node.args[0], each)
        else:
            for line in node.args[-1:] if node.op is Op.TAGGED else node.args:
                yield from self.relations(line, at)

    def _compute(self, node: Expr, at: Indices) -> Any:
        op = node.op
        if op is Op.SYMBOL:
            return self._value_of(node.data.members[tuple(_label(key, at) for key in node.args)])
        if op is Op.OVER:
            _require_ranges(node)
            values = [self(node.args[0], each) for each in _cases(node.args[1:], at)]
            return _COMBINED[node.data.kind](values)
        if op is Op.ENTRY:
            rows, columns = (_picked(key, at) for key in node.args[1:])
            return self(node.args[0], at)[rows][:, columns]
        if op is Op.UNIT:
            return np.eye(node.shape[0])[:, _picked(node.args[0], at)]
        return _applied(node, [self(arg, at) for arg in node.args])


def _require_ranges(node: Expr) -> None:
    """No range is printed for a whole axis. A reader has it from the array with that index."""
    carried = {key.data.number for key in walk(node.args[0]) if key.op is Op.INDEX}
    whole = {c.args[0].data.number for c in node.args[1:] if c.op is Op.RANGE and c.data is None}
    assert whole <= carried or node.data.kind in ("rows", "columns"), "an index has no range"


def _applied(node: Expr, args: list[Array]) -> Any:
    """The value of a node that needs only those of its arguments."""
    match node.op:
        case Op.NUMBER | Op.ONES:
            return np.full(node.shape, 1.0 if node.op is Op.ONES else node.data)
        case Op.IDENTITY:
            return np.eye(node.shape[0])
        case Op.SUM:
            return sum(args)
        case Op.PRODUCT:
            return reduce(_times, args, node.data)
        case Op.CHAIN:
            return reduce(np.matmul, args)
        case Op.POWER:
            return args[0] ** node.data
        case Op.TRANSPOSE:
            return args[0].T
        case Op.CONJUGATE:
            return args[0].conj()
        case Op.BLOCKS:
            return np.block([args[k : k + node.data] for k in range(0, len(args), node.data)])
    function = node.data.evaluate if isinstance(node.data, Function) else _FUNCTIONS[node.data]
    assert function is not None
    return function(*args)


def _label(key: Expr, at: Indices) -> Any:
    if key.op is Op.LABEL:
        return key.data
    number, slope, offset = key.data
    return at[number] if (slope, offset) == (1, 0) else slope * at[number] + offset


def _picked(key: Expr, at: Indices) -> Any:
    return slice(None) if key.op is Op.ALL else np.atleast_1d(_label(key, at))


def _cases(clauses: Sequence[Expr], at: Indices) -> Iterator[Indices]:
    """Each value of the indices that the clauses allow."""
    if not clauses:
        yield at
        return
    options: list[dict[int, Label]]
    clause, keys = clauses[0], clauses[0].args
    if clause.op is Op.DIFFER:
        options = [{}] if _label(keys[0], at) != _label(keys[1], at) else []
    elif clause.op is Op.RANGE:
        values = range(_label(keys[1], at), _label(keys[2], at) + 1, clause.data or 1)
        options = [{keys[0].data.number: value} for value in values]
    else:
        numbers = [key.data.number for key in keys]
        elements = (dict(zip(numbers, each, strict=True)) for each in clause.data.members[()])
        options = [each for each in elements if all(at.get(n, v) == v for n, v in each.items())]
    for option in options:
        yield from _cases(clauses[1:], {**at, **option})
