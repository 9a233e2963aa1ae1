"""Evaluate CVXPY's expression trees, using only each atom's own `numeric` and its own domain."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.judge.original.atom_values import numeric_of
from duality.model.arrays import Array
from duality.model.internals import (
    AffAtom,
    Inequality,
    NegExpression,
    PartialProblem,
    Promote,
    SuppFuncAtom,
    Wrap,
    indicator,
    own_domain,
)

#: Values by the id of a variable, or of a parameter whose own value is to be overridden.
Point = Mapping[int, Array]
#: For an atom that is itself an optimum: its value at a point, and how far that may be off.
Solver = Callable[[cp.Expression, Point], tuple[Array, Array]]
#: Changes a value slightly, given its own error, to show how much its last digits matter.
Noise = Callable[[Any, Any], Any]

_TAKES_SPARSE = (cp.MulExpression, cp.QuadForm, cp.transpose, NegExpression, Wrap)
_FAILURES = (ValueError, ArithmeticError, AssertionError, np.linalg.LinAlgError)
#: `numeric` reads one triangle of a matrix, so it has no value for one that is further from
#: Hermitian than this share.
_SKEW = 1e-9


def is_optimum(node: cp.Expression) -> bool:
    """Check whether the node is a supremum, a support function or a partial optimum."""
    return isinstance(node, SuppFuncAtom | PartialProblem) or hasattr(node, "inner")


def dense(value: Any) -> Array:
    """Return the value as a NumPy array."""
    return np.asarray(value.toarray() if sp.issparse(value) else value)


def unsolved(node: cp.Expression, point: Point) -> tuple[Array, Array]:
    """Return NaN: the Solver that leaves every optimum unknown."""
    return np.full(node.shape, np.nan), np.zeros(())


class Trees:
    """Some trees as a list of their nodes, each after its arguments.

    `domain` has the constraints that the atoms imply, each beside its atom.
    """

    def __init__(self, solver: Solver) -> None:
        self._solver, self._places = solver, dict[int, int]()
        self._nodes: list[tuple[cp.Expression, Callable[..., Any] | None, list[int]]] = []
        self._is_fixed: list[bool] = []
        self._last: list[Any] = []
        self.variables: dict[int, cp.Variable] = {}
        self.domain: list[tuple[cp.Expression, cp.Constraint]] = []
        self.has_optima = False

    def place(self, root: cp.Expression) -> int:
        """Add the tree if it is new, and return its index in the result of `values`."""
        if (known := self._places.get(id(root))) is not None:
            return known
        function, args = None, list[int]()
        if isinstance(root, cp.Variable):
            self.variables[root.id] = root
        elif is_optimum(root):
            self.has_optima = True
            self.variables |= {each.id: each for each in outer_variables(root)}
            if hasattr(root, "inner"):
                # The atoms of the outer variables keep their domains.
                for part in outer_parts(root.inner.expression, {v.id for v in root.inner.over}):
                    self.place(part)
        elif isinstance(root, indicator):
            self.domain += [(root, each) for each in root.args]
            function = lambda _: np.zeros(())  # noqa: E731
        elif root.args:
            args = [self.place(each) for each in _arguments(root)]
            function = self._function(root, all(self._is_fixed[each] for each in args))
        self._places[id(root)] = len(self._nodes)
        self._nodes.append((root, function, args))
        is_fixed = all(self._is_fixed[each] for each in args) if args else type(root) is cp.Constant
        self._is_fixed.append(is_fixed)
        return len(self._nodes) - 1

    def _function(self, atom: cp.Expression, is_fixed: bool) -> Callable[..., Any]:
        if isinstance(atom, cp.perspective):
            return _Perspective(atom, self._solver)
        if is_fixed or isinstance(atom, AffAtom):
            return numeric_of(atom)
        if type(atom) is cp.quad_over_lin and type(atom.args[1]) is cp.Constant:
            return atom.numeric  # type: ignore[no-any-return]  # A sum of squares has no edge.
        domain = [each for each in own_domain(atom) if not all(a.is_constant() for a in each.args)]
        self.domain += [(atom, each) for each in domain]
        return _Restricted(atom, domain) if domain else numeric_of(atom)

    def values(self, point: Point, noise: Noise | None = None) -> list[Any]:
        """Return every node's value, with NaN where it is not defined."""
        values: list[Any] = []
        known = self._last if noise is None else []
        with np.errstate(all="ignore"):
            for k, (node, function, args) in enumerate(self._nodes):
                doubt: Any = 0.0
                if k < len(known) and self._is_fixed[k]:
                    value = known[k]
                elif function is not None:
                    value = _applied(node, function, [values[each] for each in args])
                elif isinstance(node, cp.Constant):
                    value = node.value
                elif isinstance(node, cp.Variable | cp.Parameter):
                    value = point[node.id] if node.id in point else _own_value(node)
                else:
                    value, doubt = self._solver(node, point)
                values.append(value if noise is None else noise(value, doubt))
        self._last = values if noise is None else self._last
        return values


def _arguments(atom: cp.Expression) -> Iterator[cp.Expression]:
    """Yield the atom's arguments. A scalar factor is not promoted, so a matrix stays sparse."""
    is_product = isinstance(atom, cp.multiply) and atom.ndim == 2
    for k, arg in enumerate(atom.args):
        is_spread = is_product and isinstance(arg, Promote) and not arg.args[0].shape
        yield arg.args[0] if is_spread and atom.args[1 - k].is_constant() else arg


def _applied(atom: cp.Expression, function: Callable[..., Any], args: list[Any]) -> Any:
    is_dense = all(type(each) is np.ndarray for each in args)
    if not is_dense and (not isinstance(atom, _TAKES_SPARSE) or atom.ndim > 2):
        args = [each if type(each) is np.ndarray else dense(each) for each in args]
    try:
        value = function(args)
    except _FAILURES:
        return np.full(atom.shape, np.nan)
    if (type(value) is np.ndarray or sp.issparse(value)) and value.shape == atom.shape:
        return value
    value = dense(value)
    is_whole = value.size == atom.size
    return value.reshape(atom.shape) if is_whole else np.broadcast_to(value, atom.shape)


def _own_value(parameter: cp.Parameter) -> Any:
    return parameter.value if parameter.sparse_idx is None else parameter.value_sparse


def outer_variables(node: cp.Expression) -> list[cp.Variable]:
    """Return the variables that an optimum depends on."""
    if isinstance(node, SuppFuncAtom):
        return list(node.args[0].variables())
    return list(node.dont_opt_vars if isinstance(node, PartialProblem) else node.inner.outer)


def outer_parts(node: cp.Expression, inner: set[int]) -> Iterator[cp.Expression]:
    """Yield the largest subtrees that are not constant, and have none of the `inner` variables."""
    if inner.isdisjoint(each.id for each in node.variables()):
        yield from [] if node.is_constant() else [node]
    elif not is_optimum(node):
        for arg in node.args:
            yield from outer_parts(arg, inner)


class _Restricted:
    """An atom with a domain. Its first argument is clipped to its lower limit, against rounding."""

    def __init__(self, atom: cp.Expression, domain: list[cp.Constraint]) -> None:
        floors = (
            c.args[0] for c in domain if isinstance(c, Inequality) and c.args[1] is atom.args[0]
        )
        self._numeric, self._floor = numeric_of(atom), next((each.value for each in floors), None)
        self._floor = 0.0 if isinstance(atom, cp.GeoMean) else self._floor
        is_on_entries = all(isinstance(each, Inequality) for each in domain)
        self._matrices = (
            [] if is_on_entries else [k for k, a in enumerate(atom.args) if a.ndim == 2]
        )
        self._matrices = self._matrices[-1:] if isinstance(atom, cp.MatrixFrac) else self._matrices

    def __call__(self, args: list[Array]) -> Any:
        for matrix in (args[k] for k in self._matrices):
            if not np.abs(matrix - matrix.conj().T).max() <= _SKEW * np.abs(matrix).max():
                return np.nan
        if self._floor is not None:
            args = [np.maximum(args[0], self._floor), *args[1:]]
        return self._numeric(args)


class _Perspective:
    """s · f(x/s). CVXPY's own `numeric` writes on the user's variables."""

    def __init__(self, atom: cp.Expression, solver: Solver) -> None:
        self._trees, self._ids = Trees(solver), [each.id for each in atom.f.variables()]
        self._place = self._trees.place(atom.f)

    def __call__(self, args: list[Array]) -> Any:
        s = args[0].item()
        if not s > 0:
            return np.nan
        point = {key: x / s for key, x in zip(self._ids, args[1:], strict=True)}
        return s * dense(self._trees.values(point)[self._place])
