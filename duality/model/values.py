"""Evaluating expressions and the sizes of their terms, without storing anything on variables."""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from scipy.special import entr

from duality.model.arrays import Array
from duality.model.atom_domains import numeric
from duality.model.internals import (
    DivExpression,
    NegExpression,
    Promote,
    Wrap,
    nonneg_wrap,
    nonpos_wrap,
)
from duality.model.trees import is_linear_atom
from duality.model.walk import Walk
from duality.runtime.errors import InputError

#: Values by variable id.
Point = Mapping[int, Array]
#: By id, constants beside their absolute values, which all the points of one problem can share.
Shared = dict[int, tuple[cp.Constant, Any]]

_KEEPS_SPARSE = (cp.transpose, NegExpression, Wrap, cp.conj)
_UNDERFLOW = 1e-280
_KEEPS_SIZE = (NegExpression, cp.conj, cp.real, cp.imag)


def dense(value: Any) -> Array:
    """Return the value as a NumPy array, whether it was sparse or not."""
    if type(value) is np.ndarray:
        return value
    return np.asarray(value.toarray() if sp.issparse(value) else value)


def is_finite(value: Any) -> bool:
    """Check that a dense or sparse array holds no NaN or inf."""
    return bool(np.isfinite(value.data if sp.issparse(value) else value).all())


def inner_terms(left: Array, right: Array) -> Array:
    """Return the entrywise terms of Re⟨left, right⟩, where 0 · inf is 0."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where((left == 0) | (right == 0), 0.0, np.real(np.conj(left) * right))


#: The commonest linear atoms on dense arrays, without the checks in CVXPY's own `numeric`.
_LINEAR: dict[type, Callable[..., Any]] = {
    cp.AddExpression: lambda node, first, *rest: sum(rest, first),
    NegExpression: lambda node, x: -x,
    cp.multiply: lambda node, x, y: x * y,
    DivExpression: lambda node, x, y: x / y,
    cp.MulExpression: lambda node, x, y: x @ y if x.ndim and y.ndim else x * y,
    Promote: lambda node, x: np.full(node.shape, x.ravel()[0]),
    cp.Sum: lambda node, x: x.sum(node.axis, keepdims=node.keepdims) if x.ndim else x,
    cp.transpose: lambda node, x: x.transpose(node.axes),
    **dict.fromkeys((nonneg_wrap, nonpos_wrap), lambda node, x: x),
}
#: The same for nonlinear atoms, with the values that `atom_domains.numeric` gives them.
_DIRECT: dict[type, Callable[..., Any]] = _LINEAR | {
    cp.abs: lambda node, x: np.abs(x),
    cp.exp: lambda node, x: np.exp(x),
    cp.entr: lambda node, x: entr(np.maximum(x, 0.0)),
    cp.norm1: lambda node, x: np.abs(x).sum(node.axis if x.ndim else None),
    cp.norm_inf: lambda node, x: np.abs(x).max(node.axis if x.ndim else None),
    cp.quad_over_lin: lambda node, x, y: (
        (x * x).sum(node.axis if x.ndim else None) / y if y > 0 else numeric(node, [x, y])
    ),
}
_REAL = np.dtype(float)


def apply_atom(node: cp.Expression, values: list[Any]) -> Any:
    """Return the atom's value, from the values of its arguments."""
    if (direct := _DIRECT.get(type(node))) is not None:
        for each in values:
            if type(each) is not np.ndarray or each.dtype is not _REAL:
                break
        else:
            result = np.asarray(direct(node, *values))
            return result if result.shape == node.shape else result.reshape(node.shape)
    if any(map(sp.issparse, values)):
        if type(node) is cp.MulExpression and all(arg.ndim in (1, 2) for arg in node.args):
            return values[0] @ values[1]
        if isinstance(node, cp.QuadForm):
            return np.real(np.vdot(dense(values[0]), values[1] @ dense(values[0])))
        if isinstance(node, _KEEPS_SPARSE) and node.ndim == 2:
            if isinstance(node, cp.transpose | cp.conj):
                return values[0].conj() if isinstance(node, cp.conj) else values[0].T
            return -values[0] if isinstance(node, NegExpression) else values[0]
        values = [dense(value) for value in values]
    result = node.numeric(values) if is_linear_atom(node) else numeric(node, values)
    if np.iscomplexobj(result) and not node.is_complex():
        result = np.real(result)
    return np.reshape(result, node.shape)


class _ArrayWalk(Walk[Any]):
    """A walk that gives each node an array of the node's shape. A subclass defines `_compute`."""

    def __call__(self, node: cp.Expression) -> Array:
        if (known := self._results.get(id(node))) is not None:
            return dense(known[1])
        with np.errstate(all="ignore"):
            return dense(self.raw(node))

    #: The same as a call, except that a sparse result stays sparse.
    raw: Callable[..., Any] = Walk.__call__

    def visit(self, node: cp.Expression) -> Any:
        # A scalar times a sparse matrix must not pass through a dense one.
        if type(node) is cp.multiply and len(node.shape) == 2:
            for scalar, other in (node.args, node.args[::-1]):
                if isinstance(scalar, Promote) and other.shape == node.shape:
                    return self.raw(other) * dense(self.raw(scalar.args[0])).item()
        return self._compute(node)

    def _compute(self, node: cp.Expression) -> Any:
        raise NotImplementedError


class Values(_ArrayWalk):
    """Evaluates any expression at one point. A parameter not in the point has its current value."""

    def __init__(self, point: Point) -> None:
        super().__init__()
        self.point = point

    def _compute(self, node: cp.Expression) -> Any:
        if node.args:
            return apply_atom(node, [self.raw(arg) for arg in node.args])
        if type(node) is cp.Variable:
            return self.point[node.id]
        if isinstance(node, cp.Constant):
            return node.value
        if isinstance(node, cp.Variable) or node.id in self.point:
            return self.point[node.id]
        return parameter_value(node)


def parameter_value(parameter: cp.Parameter) -> Any:
    """Return the parameter's current value, or raise InputError if it has none."""
    value = parameter.value if parameter.sparse_idx is None else parameter.value_sparse
    if value is None:
        raise InputError(f"the parameter {parameter.name()} has no value")
    return value if sp.issparse(value) else np.asarray(value)


class Sizes(_ArrayWalk):
    """Computes the size of an expression's terms without cancellation: |A|s + |b| for Ax + b.

    `sizes` gives s for each variable. A nonlinear atom counts its value, plus the rate at which
    it changes when its arguments move by `step` times their own size.
    """

    def __init__(
        self, values: Values, sizes: Point, step: float = 1e-6, shared: Shared | None = None
    ) -> None:
        super().__init__()
        self._values, self._sizes, self._step = values, sizes, step
        self._shared = {} if shared is None else shared

    def _compute(self, node: cp.Expression) -> Any:
        if (kind := type(node)) in _LINEAR and kind not in (NegExpression, DivExpression):
            return apply_atom(node, [self.raw(arg) for arg in node.args])
        if not node.args and isinstance(node, cp.Variable):
            return self._sizes[node.id]
        if kind is cp.Constant:
            if id(node) not in self._shared:
                self._shared[id(node)] = node, abs(node.value)
            return self._shared[id(node)][1]
        if node.is_constant() and not is_linear_atom(node):
            return abs(self._values.raw(node))
        if isinstance(node, _KEEPS_SIZE):
            return self.raw(node.args[0])
        if isinstance(node, DivExpression):
            return self(node.args[0]) / np.abs(self._values(node.args[1]))
        if is_linear_atom(node):
            return apply_atom(node, [self.raw(arg) for arg in node.args])
        value = self._values(node)
        if isinstance(node, cp.QuadForm) and self._step < 1:
            # Its own products may cancel, and with them the rate of change.
            z, matrix = np.abs(self._values(node.args[0])), self.raw(node.args[1])
            return np.reshape(np.vdot(z, matrix @ (z + 2 * self(node.args[0]))), node.shape)
        moved = (
            self._nudged(node, outward) for outward in (True, False)[: 1 + self._has_negative(node)]
        )
        change = reduce(np.fmax, (np.abs(each - value) for each in moved))
        size = _finite(np.abs(value)) + _finite(change) / self._step
        # An exponential that underflows is not 0, and must not look like an absent term.
        return np.maximum(size, _UNDERFLOW) if isinstance(node, cp.exp | cp.logistic) else size

    def _has_negative(self, node: cp.Expression) -> bool:
        """Return whether moving the arguments outward differs from moving them upward."""
        return any((self._values(a).real < 0).any() for a in node.args if not a.is_constant())

    def _nudged(self, node: cp.Expression, outward: bool) -> Any:
        """Evaluate the atom with its arguments moved away from 0 if `outward`, and else upward."""
        args = [self._values.raw(arg) for arg in node.args]
        for i, arg in enumerate(node.args):
            if not arg.is_constant() and np.isfinite(args[i]).all():
                direction = np.where(np.real(args[i]) < 0, -1.0, 1.0) if outward else 1.0
                args[i] = args[i] + self._step * direction * self(arg)
        return apply_atom(node, args)


def _finite(sizes: Array) -> Array:
    """Return the sizes, with 0 for inf and NaN."""
    return np.where(sizes < np.inf, sizes, 0.0)
