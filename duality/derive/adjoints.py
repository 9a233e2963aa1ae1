"""Adjoints of the linear atoms: Re⟨w, atom(z)⟩ = Re⟨adjoint(w), z⟩.

w is called the atom's weight: the expression that multiplies the atom in the Lagrangian.
"""

from collections.abc import Callable, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.internals import (
    Concatenate,
    DivExpression,
    Hstack,
    NegExpression,
    Promote,
    Shape,
    Vstack,
    Wrap,
    coefficients,
    diag_mat,
    diag_vec,
    index,
    special_index,
    with_args,
)
from duality.model.symmetry import transposed
from duality.model.trees import Operator, has_parameters, structure
from duality.model.values import Values

#: Arguments with the weight that each receives.
Pushed = list[tuple[cp.Expression, cp.Expression]]
#: A weight on some entries of an expression, given by their column-major indices.
Piece = tuple[Array, cp.Expression]

#: Atoms that pick entries. Their weights are gathered per argument and go through `scatter`.
PICKS = (index, special_index, cp.upper_tri)


def adjoint(node: cp.Expression, w: cp.Expression) -> Pushed:
    """Return the weight that each argument of a linear atom receives, if the atom's weight is w."""
    rule = next((_RULES[kind] for kind in type(node).__mro__ if kind in _RULES), _jacobian_adjoint)
    return rule(node, w)


def unbroadcast(w: cp.Expression, shape: Shape) -> cp.Expression:
    """Apply the adjoint of broadcasting from `shape`: sum over the axes that were stretched."""
    if w.shape == shape:
        return w
    if np.prod(shape) == 1:
        return al.fit(al.total(w), shape)
    padded = (1,) * (w.ndim - len(shape)) + shape
    axes = tuple(axis for axis, size in enumerate(padded) if size != w.shape[axis])
    return al.reshape(al.rebuild(cp.sum(w, axis=axes), [w]) if axes else w, shape)


def spread(w: cp.Expression, atom: cp.Expression) -> cp.Expression:
    """Apply the adjoint of summing the atom's argument along the atom's axis."""
    shape = atom.args[0].shape
    if (scalar := al.uniform(w)) is not None:
        return al.fit(scalar, shape)
    axes = np.atleast_1d(atom.axis) % len(shape)
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    factor, core = al.split(w)
    return al.scale(factor, al.fit(al.reshape(core, kept), shape))


def places(shape: Shape) -> Array:
    """Return an array of this shape that holds each entry's column-major index."""
    return np.arange(np.prod(shape, dtype=int)).reshape(shape, order="F")


def scatter(pieces: Sequence[Piece], shape: Shape, what: str | None = None) -> cp.Expression:
    """Return the weight on a whole expression, as one sparse matrix applied to its pieces' weights.

    Pieces with the same weight share rows of the matrix, so that x[1:] − x[:-1] gives Dᵀu. `what`
    names the expression in the printed legend.
    """
    starts: dict[object, int] = {}
    weights: list[cp.Expression] = []
    rows, columns, entries, height = [], [], [], 0
    for picked, w in pieces:
        for factor, core in al.terms(w):
            key = None if core is None else structure(core)
            size = 1 if core is None else core.size
            if key not in starts:
                starts[key], height = height, height + size
                weights.append(al.number(1.0) if core is None else core)
            rows.append(starts[key] + np.arange(picked.size) % size)
            columns.append(picked.ravel(order="F"))
            entries.append(np.full(picked.size, factor))
    if not weights:
        return al.number(0.0, shape)
    coordinates = (np.concatenate(rows), np.concatenate(columns))
    width = int(np.prod(shape, dtype=int))
    matrix = sp.csr_array((np.concatenate(entries), coordinates), shape=(height, width))
    stacked = al.flat(weights[0]) if len(weights) == 1 else cp.hstack(map(_entries, weights))
    operator = Operator(matrix, f"picks and combines entries of {what or 'an expression'}")
    return al.reshape(al.matmul(transposed(operator), stacked), shape)


def _entries(node: cp.Expression) -> cp.Expression:
    return node if node.ndim <= 1 else al.flat(node)


def _sum_of_terms(node: cp.Expression, w: cp.Expression) -> Pushed:
    return [(arg, unbroadcast(w, arg.shape)) for arg in node.args]


def _entrywise_product(node: cp.Expression, w: cp.Expression) -> Pushed:
    data, z = node.args if node.args[0].is_constant() else node.args[::-1]
    if isinstance(z, Promote):
        return [(z.args[0], al.fit(al.total(al.times(al.conj(data), w)), z.args[0].shape))]
    return [(z, unbroadcast(al.times(al.conj(data), w), z.shape))]


def _quotient(node: cp.Expression, w: cp.Expression) -> Pushed:
    z, data = node.args
    return [(z, unbroadcast(al.divide(w, al.conj(data)), z.shape))]


def _matrix_product(node: cp.Expression, w: cp.Expression) -> Pushed:
    left, right = node.args
    if left.ndim == 0 or right.ndim == 0:
        return _entrywise_product(node, w)
    if max(left.ndim, right.ndim) > 2:
        return _jacobian_adjoint(node, w)
    data, z = (left, right) if left.is_constant() else (right, left)
    data = al.conj(data)
    if data.ndim == z.ndim == 1:
        return [(z, al.times(data, w))]
    if data.ndim == 1:
        column, row = (data, w) if z is right else (w, data)
        return [
            (z, al.matmul(al.reshape(column, (column.size, 1)), al.reshape(row, (1, row.size))))
        ]
    if z is right:
        return [(z, al.matmul(al.transpose(data), w))]
    return [(z, al.matmul(data, w) if z.ndim == 1 else al.matmul(w, al.transpose(data)))]


def _transpose(node: cp.Expression, w: cp.Expression) -> Pushed:
    (z,) = node.args
    if node.axes is None and node.ndim <= 2:
        return [(z, al.transpose(w))]
    order = np.arange(z.ndim)[::-1] if node.axes is None else np.array(node.axes) % z.ndim
    return [(z, cp.transpose(w, axes=[int(axis) for axis in np.argsort(order)]))]


def _trace(node: cp.Expression, w: cp.Expression) -> Pushed:
    (z,) = node.args
    if z.ndim > 2:
        return _jacobian_adjoint(node, w)
    return [(z, al.times(cp.Constant(sp.eye_array(z.shape[0], format="csc")), w))]


def _diagonal(node: cp.Expression, w: cp.Expression) -> Pushed:
    factor, core = al.split(w)
    core = al.fit(al.number(1.0) if core is None else core, w.shape)
    other = diag_vec if isinstance(node, diag_mat) else diag_mat
    return [(node.args[0], al.scale(factor, other(core, node.k)))]


def _cumulative_sum(node: cp.Expression, w: cp.Expression) -> Pushed:
    (z,) = node.args
    if z.size == 1:
        return [(z, al.reshape(w, z.shape))]
    axis = 0 if node.axis is None else node.axis % z.ndim
    backward = (slice(None),) * axis + (slice(None, None, -1),)
    summed = cp.cumsum(w[backward], axis=axis)[backward]
    return [(z, al.reshape(summed, z.shape, "C"))]


def _stack(node: cp.Expression, w: cp.Expression) -> Pushed:
    if isinstance(node, Concatenate) and node.axis is None:
        axis, order = 0, "C"
    else:
        axis = node.axis if isinstance(node, Concatenate) else int(isinstance(node, Hstack))
        axis, order = axis % node.ndim, "F"
    pushed, start = [], 0
    for arg in node.args:
        length = arg.size * node.shape[axis] // node.size
        along = start if length == 1 else slice(start, start + length)
        part = al.take(w, (slice(None),) * axis + (along,) if axis else along)
        pushed.append((arg, al.reshape(part, arg.shape, order)))
        start += length
    return pushed


def _jacobian_adjoint(node: cp.Expression, w: cp.Expression) -> Pushed:
    """Apply the adjoint of a linear atom that has no rule, through its sparse Jacobian."""
    (z,) = (arg for arg in node.args if not arg.is_constant())
    data = next((arg for arg in node.args if arg is not z), None)
    stand_in, meaning = cp.Variable(z.shape), f"the matrix of {type(node).__name__}"

    def jacobian(value: object) -> sp.csc_array:
        args = [stand_in if arg is z else cp.Constant(value) for arg in node.args]
        return coefficients([with_args(node, args)], [stand_in])[0]

    if data is None or not has_parameters(data):
        value: Any = None if data is None else Values({}).raw(data)
        if np.iscomplexobj(value):
            matrix = cp.Constant(jacobian(np.real(value)) - 1j * jacobian(np.imag(value)))
        else:
            matrix = Operator(jacobian(value), meaning)
        return [(z, al.reshape(al.matmul(transposed(matrix), al.flat(w)), z.shape))]
    # The atom is linear in the parameter θ too, so its matrix is Σ θ_k J_k.
    parts = [jacobian(1.0 * (places(data.shape) == k)).tocoo() for k in range(data.size)]
    k = np.repeat(np.arange(data.size), [part.nnz for part in parts])
    rows, columns, entries = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("row", "col", "data")
    )
    gather = sp.csr_array((entries, (columns, np.arange(len(k)))), shape=(z.size, len(k)))
    products = cp.multiply(al.flat(al.conj(data))[k], al.flat(w)[rows])
    return [(z, al.reshape(Operator(gather, meaning) @ products, z.shape))]


_RULES: dict[type, Callable[[cp.Expression, cp.Expression], Pushed]] = {
    cp.AddExpression: _sum_of_terms,
    Promote: _sum_of_terms,
    cp.broadcast_to: _sum_of_terms,
    Wrap: _sum_of_terms,
    cp.Power: _sum_of_terms,
    NegExpression: lambda node, w: [(node.args[0], al.scale(-1, w))],
    cp.multiply: _entrywise_product,
    DivExpression: _quotient,
    cp.MulExpression: _matrix_product,
    cp.Sum: lambda node, w: [(node.args[0], spread(w, node))],
    cp.reshape: lambda node, w: [(node.args[0], al.reshape(w, node.args[0].shape, node.order))],
    cp.transpose: _transpose,
    cp.Trace: _trace,
    diag_mat: _diagonal,
    diag_vec: _diagonal,
    cp.cumsum: _cumulative_sum,
    Hstack: _stack,
    Vstack: _stack,
    Concatenate: _stack,
    cp.conj: lambda node, w: [(node.args[0], al.conj(w))],
    cp.real: lambda node, w: [(node.args[0], al.real(w))],
    cp.imag: lambda node, w: [(node.args[0], al.times(cp.Constant(1j), al.real(w)))],
}
