"""The coefficients of affine expressions, computed directly where CVXPY's builder would be slow.

`internals.coefficients` is the general method. `Linear` is for many small expressions, and can
treat a nonlinear atom as a variable. `SparseRows` is for a few large ones in plain matrix algebra.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import scipy.linalg as la
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.model.internals import (
    DivExpression,
    Hstack,
    NegExpression,
    Promote,
    Vstack,
    Wrap,
    coefficients,
    index,
    special_index,
)
from duality.model.trees import is_linear_atom, is_matrix_form, variables_in
from duality.model.values import Values
from duality.model.walk import Walk

#: A node with more coefficients than this, zeros included, is left to CVXPY's builder.
_MAX_DENSE = 100_000
_REARRANGING = (index, special_index, cp.reshape, cp.transpose, Promote, Hstack, Vstack)


class NotLinear(Exception):
    """Raised for an expression that is not affine, or that has an atom with no rule here."""


@dataclass(frozen=True, slots=True)
class _Dense:
    """An array of linear forms. The last axis of `weights` has their coefficients on `columns`."""

    columns: Array
    weights: Array


#: A node that only selects entries of variables is held as their column numbers.
_Forms = Array | _Dense


class Linear(Walk[_Forms]):
    """Computes rows of coefficients, in time that is proportional to the size of the expressions.

    Column 0 is the constant term. `columns_of` assigns the other columns: given a variable or a
    nonlinear atom, it returns an array of column numbers in that node's shape.
    """

    def __init__(self, columns_of: Callable[[cp.Expression], Array]) -> None:
        super().__init__()
        self._columns_of, self._constants = columns_of, Values({})

    def cells(self, root: cp.Expression) -> tuple[Array, Array, Array]:
        """Return each coefficient's row, column and value. Rows are in column-major order."""
        try:
            forms = _dense(self(root))
        except NotLinear:
            return self._cells_from_cvxpy(root)
        weights = forms.weights.reshape((root.size, -1), order="F")
        rows, places = np.nonzero(weights)
        return rows, forms.columns[places], weights[rows, places]

    def _cells_from_cvxpy(self, root: cp.Expression) -> tuple[Array, Array, Array]:
        if not is_matrix_form(root) or root.is_complex():
            raise NotLinear
        variables = variables_in(root)
        matrix, offset = coefficients([root], variables)
        columns = np.concatenate([[0], *(self._columns_of(v).ravel("F") for v in variables)])
        cells = sp.coo_array(sp.hstack([offset[:, None], matrix]))
        return cells.row, columns[cells.col], cells.data

    def visit(self, node: cp.Expression) -> _Forms:
        if isinstance(node, cp.Variable):
            return self._columns_of(node)
        if node.is_constant():
            return _Dense(np.zeros(1, int), self._value(node)[..., None])
        if isinstance(node, Wrap):
            return self(node.args[0])
        if isinstance(node, _REARRANGING):
            return self._rearrange(node)
        if isinstance(node, cp.AddExpression):
            return _add_forms([_broadcast(self(arg), node.shape) for arg in node.args])
        if isinstance(node, cp.MulExpression | DivExpression):
            return self._product(node)
        if not is_linear_atom(node):
            return self._columns_of(node)
        forms = _dense(self(node.args[0]))
        if isinstance(node, NegExpression):
            return _Dense(forms.columns, -forms.weights)
        if isinstance(node, cp.Sum) and node.axis is None:
            total = forms.weights.reshape(-1, len(forms.columns)).sum(axis=0)
            return _Dense(forms.columns, total.reshape(*node.shape, -1))
        raise NotLinear

    def _value(self, node: cp.Expression) -> Array:
        if node.size > _MAX_DENSE or node.is_complex():
            raise NotLinear
        return self._constants(node)

    def _rearrange(self, node: cp.Expression) -> _Forms:
        """Apply an atom that only moves entries, by evaluating it on their indices."""
        args = [self(arg) for arg in node.args]
        if not any(isinstance(arg, _Dense) for arg in args):
            return np.asarray(node.numeric(args)).astype(int, copy=False).reshape(node.shape)
        starts = np.cumsum([0, *(arg.size for arg in node.args)])
        labels = [
            s + np.arange(a.size).reshape(a.shape) for s, a in zip(starts, node.args, strict=False)
        ]
        parts = [_dense(arg) for arg in args]
        _require_small(starts[-1] * sum(len(part.columns) for part in parts))
        pool = la.block_diag(*(part.weights.reshape(-1, len(part.columns)) for part in parts))
        places = np.asarray(node.numeric(labels)).astype(int).reshape(node.shape)
        return _Dense(np.concatenate([part.columns for part in parts]), pool[places])

    def _product(self, node: cp.Expression) -> _Dense:
        left, right = node.args
        factor, other = (left, right) if left.is_constant() else (right, left)
        if not factor.is_constant() or (isinstance(node, DivExpression) and factor is left):
            raise NotLinear
        value, forms = self._value(factor), _dense(self(other))
        _require_small(node.size * len(forms.columns))
        if isinstance(node, DivExpression):
            weights = forms.weights / value[..., None]
        elif isinstance(node, cp.multiply) or not value.ndim or not other.ndim:
            weights = forms.weights * value[..., None]
        elif max(left.ndim, right.ndim) > 2:
            raise NotLinear
        elif factor is left:
            weights = np.tensordot(value, forms.weights, 1)
        else:
            weights = np.moveaxis(np.moveaxis(forms.weights, -1, 0) @ value, 0, -1)
        return _Dense(forms.columns, weights.reshape(*node.shape, -1))


class SparseRows(Walk[sp.csr_array]):
    """Returns [b, A] for a node that is Ax + b, with its entries in column-major order.

    `starts` maps a variable's id to the column of its first entry. There are `width` columns.
    """

    def __init__(self, starts: Mapping[int, int], width: int) -> None:
        super().__init__()
        self._starts, self._width, self._constants = starts, width, Values({})

    def visit(self, node: cp.Expression) -> sp.csr_array:
        if isinstance(node, cp.Variable):
            return sp.eye_array(node.size, self._width, k=self._starts[node.id], format="csr")
        if node.is_complex() or not all(each.size for each in (node, *node.args)):
            raise NotLinear
        if node.is_constant():
            column = sp.csr_array(self._constants(node).reshape((-1, 1), order="F"), dtype=float)
            column.resize((node.size, self._width))
            return column
        if isinstance(node, Wrap | NegExpression):
            return self(node.args[0]) if isinstance(node, Wrap) else -self(node.args[0])
        if isinstance(node, cp.AddExpression):
            first, *others = (self._broadcast(arg, node.shape) for arg in node.args)
            return sum(others, first)
        if isinstance(node, (*_REARRANGING, cp.broadcast_to)):
            starts = np.cumsum([0, *(arg.size for arg in node.args)])
            labels = [start + _labels(arg) for start, arg in zip(starts, node.args, strict=False)]
            picked = np.reshape(node.numeric(labels), node.shape).astype(int).ravel("F")
            return sp.vstack([*map(self, node.args)], "csr")[picked]
        if isinstance(node, cp.Sum):
            (arg,) = node.args
            kept = np.zeros(arg.shape).sum(axis=node.axis, keepdims=True).shape
            totals = np.broadcast_to(_labels(node).reshape(kept), arg.shape).ravel("F")
            return sp.csr_array((np.ones(arg.size), (totals, np.arange(arg.size)))) @ self(arg)
        if isinstance(node, cp.MulExpression | DivExpression):
            return sp.csr_array(self._product(node))
        raise NotLinear

    def _broadcast(self, node: cp.Expression, shape: tuple[int, ...]) -> sp.csr_array:
        if node.shape == shape:
            return self(node)
        return self(node)[np.broadcast_to(_labels(node), shape).ravel("F")]

    def _product(self, node: cp.Expression) -> sp.csr_array:
        left, right = node.args
        factor, other = (left, right) if left.is_constant() else (right, left)
        is_quotient = isinstance(node, DivExpression)
        if not factor.is_constant() or (is_quotient and factor is left) or factor.is_complex():
            raise NotLinear
        if is_quotient or isinstance(node, cp.multiply) or not factor.ndim or not other.ndim:
            scale = np.broadcast_to(self._constants(factor), node.shape).ravel("F")
            scale = sp.diags_array(1 / scale if is_quotient else scale, dtype=float)
            return scale @ self._broadcast(other, node.shape)
        if max(left.ndim, right.ndim) > 2:
            raise NotLinear
        value = self._constants.raw(factor)
        matrix = sp.csr_array(
            value[None] if factor.ndim == 1 else value if factor is left else value.T
        )
        if (copies := other.size // matrix.shape[1]) > 1:
            pair = sp.eye_array(copies), matrix
            matrix = sp.kron(*(pair if factor is left else pair[::-1]), "csr")
        return matrix @ self(other)


def _labels(node: cp.Expression) -> Array:
    """Return each entry's column-major index, in the node's shape."""
    return np.arange(node.size).reshape(node.shape, order="F")


def _require_small(entries: float) -> None:
    if entries > _MAX_DENSE:
        raise NotLinear


def _dense(forms: _Forms) -> _Dense:
    if isinstance(forms, _Dense):
        return forms
    _require_small(forms.size**2)
    return _Dense(forms.ravel(), np.eye(forms.size).reshape(*forms.shape, -1))


def _broadcast(forms: _Forms, shape: tuple[int, ...]) -> _Dense:
    forms = _dense(forms)
    if forms.weights.shape[:-1] == shape:
        return forms
    return _Dense(forms.columns, np.broadcast_to(forms.weights, (*shape, len(forms.columns))))


def _add_forms(terms: Sequence[_Dense]) -> _Dense:
    """Return the sum of the forms, in which a column may appear twice."""
    _require_small(sum(term.weights.size for term in terms) / 10)
    weights = np.concatenate([term.weights for term in terms], axis=-1)
    return _Dense(np.concatenate([term.columns for term in terms]), weights)
