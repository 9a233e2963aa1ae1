"""Write a CVXPY model as an expression graph, with a node for each entry of each expression."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial, reduce
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.model.graph.atom import Formulas, GraphAtom
from duality.model.graph.functions import FUNCTIONS
from duality.model.graph.graph import Graph
from duality.model.internals import Promote, Wrap, geo_mean_factors
from duality.model.names import atom_name
from duality.model.trees import is_linear_atom, nodes
from duality.model.values import Values, apply_atom, dense
from duality.model.walk import Walk
from duality.runtime.errors import UnsupportedError

#: The linear atoms that only move entries, so that they can move the positions of nodes too.
_MOVES = {"index", "special_index", "reshape", "transpose", "broadcast_to", "Hstack", "Vstack"}


class _Constant(NamedTuple):
    value: Any


def _log(g: Graph, z: int) -> int:
    return g.add("log", (z,))


def _rel_entr(g: Graph, z: int, w: int) -> int:
    return g.product(z, g.difference(_log(g, z), _log(g, w)))


def _normal_cdf(g: Graph, z: int) -> int:
    return g.sum([g.add("erf", (g.scaled(0.5**0.5, z),))], [0.5], 0.5)


def _huber(g: Graph, z: int, limit: int) -> int:
    beyond = g.call("max", g.difference(g.add("abs", (z,)), limit), g.number(0))
    return g.difference(g.power(z, 2), g.power(beyond, 2))


#: By CVXPY's name for it, each atom that acts on single entries.
_ENTRYWISE: dict[str, Callable[..., int]] = {
    **{name: lambda g, z, name=name: g.add(name, (z,)) for name in FUNCTIONS},
    "log1p": lambda g, z: _log(g, g.sum([z], [1], 1)),
    "logistic": lambda g, z: _log(g, g.sum([g.add("exp", (z,))], [1], 1)),
    "entr": lambda g, z: g.scaled(-1, g.product(z, _log(g, z))),
    "xexp": lambda g, z: g.product(z, g.add("exp", (z,))),
    "rel_entr": _rel_entr,
    "kl_div": lambda g, z, w: g.sum([_rel_entr(g, z, w), z, w], [1, -1, 1]),
    "normcdf": _normal_cdf,
    "huber": _huber,
    "power": lambda g, z, p: g.add("power", (z, p)),
    "multiply": Graph.product,
    "DivExpression": lambda g, z, w: g.add("quotient", (z, w)),
    "AddExpression": lambda g, *terms: g.total(terms),
    "NegExpression": lambda g, z: g.scaled(-1, z),
    "maximum": lambda g, *terms: g.call("max", *terms),
    "minimum": lambda g, *terms: g.call("min", *terms),
}


def _norm(g: Graph, entries: list[int], p: Any) -> int:
    sizes = entries if p < 1 or p == 2 else [g.add("abs", (z,)) for z in entries]
    return g.power(g.total([g.power(z, p) for z in sizes]), 1 / Fraction(p))


def _geo_mean(g: Graph, entries: list[int], atom: Any) -> int:
    factors = np.array(entries)[geo_mean_factors(atom)].tolist()
    return reduce(g.product, map(g.power, factors, atom.w))


#: Each atom that reduces a list of entries, along its axis, to one.
_REDUCING: dict[str, Callable[[Graph, list[int], Any], int]] = {
    "sum": lambda g, z, _: g.total(z),
    "Prod": lambda g, z, _: reduce(g.product, z),
    "max": lambda g, z, _: g.call("max", *z),
    "min": lambda g, z, _: g.call("min", *z),
    "norm1": lambda g, z, _: g.total([g.add("abs", (each,)) for each in z]),
    "norm_inf": lambda g, z, _: g.call("max", *(g.add("abs", (each,)) for each in z)),
    "pnorm": lambda g, z, atom: _norm(g, z, atom.p),
    "geo_mean": _geo_mean,
    "log_sum_exp": lambda g, z, _: _log(g, g.total([g.add("exp", (each,)) for each in z])),
    "quad_over_lin": lambda g, z, _: g.total([g.power(each, 2) for each in z]),
}


class GraphWriter(Walk[Any]):
    """Writes expressions into `graph`, whose inputs are the entries of `leaves`, column by column.

    It raises UnsupportedError at an atom that is not a formula in its entries.
    """

    def __init__(self, leaves: Sequence[cp.Expression], roots: Sequence[cp.Expression]) -> None:
        ends = np.cumsum([0, *(leaf.size for leaf in leaves)])
        super().__init__(
            (leaf, np.arange(start, end).reshape(leaf.shape, order="F"))
            for leaf, start, end in zip(leaves, ends, ends[1:], strict=False)
        )
        self.graph = Graph(int(ends[-1]))
        #: For each graph that was included, with its inputs: where its nodes went.
        self._included: dict[tuple[Formulas, bytes], Array] = {}
        atoms = (each for each in nodes(*roots) if isinstance(each, GraphAtom))
        if (first := next(atoms, None)) is not None and [*map(id, leaves)] == [id(first.args[0])]:
            # It has the same inputs, so its nodes can stay where they are.
            self.graph, same = first.formulas.graph.copy(), np.arange(self.graph.inputs)
            self._included[first.formulas, same.tobytes()] = np.arange(len(self.graph.nodes))

    def entries(self, expression: cp.Expression) -> Array:
        """Return the node of each entry, in the expression's shape."""
        return self._nodes(self(expression))

    def _nodes(self, found: Any) -> Array:
        if isinstance(found, _Constant):
            return _each(self.graph.number, [dense(found.value).astype(float)])
        return np.asarray(found)

    def visit(self, node: cp.Expression) -> Any:
        args = [self(arg) for arg in node.args]
        if all(isinstance(arg, _Constant) for arg in args) and not isinstance(node, GraphAtom):
            return _Constant(Values({}).raw(node))
        return np.reshape(self._atom(node, atom_name(type(node)), args), node.shape)

    def _atom(self, node: Any, name: str, args: list[Any]) -> Array:
        g = self.graph
        if isinstance(node, GraphAtom):
            args = [self._nodes(args[0])]
            key = node.formulas, args[0].ravel("F").tobytes()
            if key not in self._included:
                inputs = args[0].ravel("F").tolist()
                self._included[key] = np.array(g.include(node.formulas.graph, inputs))
            return np.asarray(self._included[key][node.roots])
        if name in _MOVES or isinstance(node, Wrap | Promote):
            return np.asarray(apply_atom(node, [*map(self._nodes, args)]), int)
        if name in _ENTRYWISE:
            extra = (
                [self(node.p if name == "power" else node.M)] if name in ("power", "huber") else []
            )
            return _each(partial(_ENTRYWISE[name], g), [*map(self._nodes, args + extra)])
        if name in _REDUCING:
            return self._reduced(node, partial(_REDUCING[name], g), args)
        if name == "matmul" and all(arg.ndim in (1, 2) for arg in node.args):
            return self._matmul(*args)
        if name == "quad_form":
            z = np.ravel(args[0])
            return np.asarray(self._matmul(z, self._matmul(args[1], z)))
        if name == "cumprod":
            accumulate = np.frompyfunc(g.product, 2, 1).accumulate
            return np.asarray(accumulate(args[0].astype(object), axis=node.axis or 0), int)
        if is_linear_atom(node) and not _is_bilinear(node, args):
            return self._linear(node, args)
        raise UnsupportedError(f"{name} is not a formula in its entries")

    def _reduced(self, node: Any, rule: Callable[[list[int], Any], int], args: list[Any]) -> Array:
        z, axis = self._nodes(args[0]), getattr(node, "axis", None)
        axes = np.arange(z.ndim) if axis is None else np.ravel(axis)
        rows = np.moveaxis(z, axes[::-1], np.arange(-len(axes), 0)).reshape(node.size, -1)
        found = np.array([rule(row, node) for row in rows.tolist()])
        if isinstance(node, cp.quad_over_lin):
            return _each(
                partial(_ENTRYWISE["DivExpression"], self.graph), [found, self._nodes(args[1])]
            )
        return found

    def _matmul(self, left: Any, right: Any) -> Array:
        g = self.graph
        if isinstance(right, _Constant):
            return self._matmul(_Constant(right.value.T), left.T).T
        columns = np.reshape(right, (len(right), -1)).T
        if isinstance(left, _Constant):
            matrix = sp.csr_array(left.value.reshape((-1, len(right))))
            found = [self._times(matrix, column) for column in columns]
        else:
            rows = np.reshape(left, (-1, len(right))).tolist()
            found = [[g.total([*map(g.product, r, c)]) for r in rows] for c in columns.tolist()]
        shape = np.shape(left.value if isinstance(left, _Constant) else left)[:-1]
        return np.array(found).T.reshape(shape + right.shape[1:])

    def _times(self, matrix: sp.csr_array, entries: Array, constants: Any = None) -> list[int]:
        args, weights = entries[matrix.indices].tolist(), matrix.data.tolist()
        constants = np.zeros(matrix.shape[0]) if constants is None else constants
        spans = zip(
            matrix.indptr.tolist(), matrix.indptr[1:].tolist(), constants.tolist(), strict=False
        )
        return [self.graph.sum(args[a:b], weights[a:b], constant) for a, b, constant in spans]

    def _linear(self, node: cp.Expression, args: list[Any]) -> Array:
        """Write any other linear atom, from its values where one entry at a time is 1."""
        values = [arg.value if isinstance(arg, _Constant) else np.zeros(arg.shape) for arg in args]
        offset, columns, entries = np.array(apply_atom(node, values)).ravel(), [], []
        for arg, value in zip(args, values, strict=True):
            for place in () if isinstance(arg, _Constant) else np.ndindex(arg.shape):
                value[place] = 1.0
                columns.append(sp.csr_array([np.ravel(apply_atom(node, values)) - offset]))
                value[place] = 0.0
                entries.append(arg[place])
        return np.array(self._times(sp.csr_array(sp.vstack(columns).T), np.array(entries), offset))


def _is_bilinear(node: cp.Expression, args: list[Any]) -> bool:
    is_product = isinstance(node, cp.kron | cp.convolve | cp.conv | cp.MulExpression)
    return is_product and not any(isinstance(arg, _Constant) for arg in args)


def _each(rule: Callable[..., int], arrays: Sequence[Array]) -> Array:
    """Apply a rule to the entries in the same place of the arrays, which are broadcast."""
    same = np.broadcast_arrays(*arrays)
    found = [*map(rule, *(each.ravel().tolist() for each in same))]
    return np.array(found, int).reshape(same[0].shape)
