"""The logarithm of each log-log convex or concave atom, from the logarithms of its arguments.

`diag(x)` has entries that are always 0, and so have no logarithm. They are tracked beside the
others: a sum or a maximum leaves them out, and a product passes them on.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.atom_domains import domain
from duality.model.internals import (
    Concatenate,
    DivExpression,
    Hstack,
    Promote,
    Shape,
    Vstack,
    diag_mat,
    diag_vec,
    index,
    log_form,
    special_index,
    with_args,
)
from duality.model.names import atom_name
from duality.model.spaces import is_self_adjoint
from duality.model.trees import has_parameters, literal, nodes, unwrapped, variables_in
from duality.model.values import Values, apply_atom
from duality.model.walk import Walk
from duality.paper.typeset.notation import letter
from duality.runtime.errors import UnsupportedError

#: The atoms that only move entries, and so commute with the logarithm.
_MOVES = (
    *(index, special_index, cp.reshape, cp.transpose, Promote, cp.broadcast_to),
    *(Hstack, Vstack, Concatenate, diag_vec, diag_mat, cp.upper_tri),
)
#: The atoms whose logarithm CVXPY writes rightly, for positive arguments and with no batch.
_BY_CVXPY = (
    *(cp.MulExpression, cp.Trace, cp.QuadForm, cp.quad_over_lin, cp.Pnorm, cp.norm1, cp.norm_inf),
    *(cp.GeoMean, cp.cumprod, cp.gmatmul, cp.exp, cp.log, cp.xexp, cp.one_minus_pos),
    cp.pf_eigenvalue,
)


@dataclass(frozen=True, eq=False)
class Log:
    """The logarithms of an array. Where `zeros` is true the array is 0, and `values` is junk."""

    values: cp.Expression
    zeros: Array

    @classmethod
    def of_positive(cls, values: cp.Expression) -> "Log":
        return cls(values, np.zeros(values.shape, dtype=bool))

    def at(self, places: Array) -> "Log":
        """Return the entries at these column-major places."""
        return Log(al.flat(self.values)[places], np.ravel(self.zeros, "F")[places])

    def __mul__(self, other: "Log") -> "Log":
        return Log(self.values + other.values, self.zeros | other.zeros)

    def __pow__(self, exponent: float) -> "Log":
        return Log(exponent * self.values, self.zeros)


class Logarithm(Walk[Log]):
    """Takes the logarithms of trees. `constraints` collects those that their atoms bring."""

    def __init__(self) -> None:
        super().__init__()
        self.constraints: list[cp.Constraint] = []

    def visit(self, node: cp.Expression) -> Log:
        if (inner := unwrapped(node)) is not node:
            return self(inner)
        log = self._log(node)
        zeros = np.squeeze(log.zeros) if node.size == 1 else log.zeros
        return Log(al.fit(log.values, node.shape), np.broadcast_to(zeros, node.shape))

    def positive(self, node: cp.Expression, what: str) -> cp.Expression:
        """The logarithm of a node that may not be 0 anywhere. `what` names it in the error."""
        if (log := self(node)).zeros.any():
            raise UnsupportedError(f"in a geometric program, {what} cannot be 0")
        return log.values

    def _log(self, node: cp.Expression) -> Log:
        if isinstance(node, cp.Variable):
            return Log.of_positive(_log_of_variable(node))
        if node.is_constant() and not variables_in(node) and not _hides_zeros(node):
            return _log_of_data(node)
        logs = [*map(self, node.args)]
        if isinstance(node, _MOVES):
            present = apply_atom(node, [1.0 - log.zeros for log in logs])
            return Log(with_args(node, [log.values for log in logs]), present == 0)
        if isinstance(node, cp.eye_minus_inv):
            return self._eye_minus_inv(logs[0])
        if any(log.zeros.any() for log in logs) or _is_batched(node):
            return self._by_entries(node, logs)
        return Log.of_positive(self._of_positive(node, [log.values for log in logs]))

    def _of_positive(self, node: cp.Expression, logs: Sequence[cp.Expression]) -> cp.Expression:
        """Return the logarithm of an atom whose arguments are positive everywhere."""
        match node:
            case cp.multiply():
                return al.add(*logs)
            case DivExpression():
                return al.subtract(*logs)
            case cp.Power():
                # Even with no weight, an atom confines its argument to its domain.
                is_idle = literal(node.p) == 0 and domain(logs[0])
                return 0 * logs[0] if is_idle else al.times(node.p, logs[0])
            case cp.Prod():
                return cp.sum(logs[0], axis=node.axis, keepdims=node.keepdims)
            case cp.Sum() if not logs[0].shape:
                return logs[0]
            case cp.Sum():
                return cp.log_sum_exp(logs[0], axis=node.axis, keepdims=node.keepdims)
            case cp.AddExpression() if node.size == 1:
                return cp.log_sum_exp(cp.hstack([al.fit(each, ()) for each in logs]))
            case cp.AddExpression():
                rows = al.rows(al.fit(each, node.shape) for each in logs)
                return al.reshape(cp.log_sum_exp(rows, axis=0), node.shape)
            case cp.MulExpression(args=[left, right]) if right.ndim == 1:
                terms = al.add(logs[0], al.fit(logs[1], left.shape))
                return cp.log_sum_exp(terms, axis=1 if left.ndim == 2 else None)
            case cp.max() | cp.min() | cp.maximum() | cp.minimum():
                return with_args(node, logs)
        if not isinstance(node, _BY_CVXPY):
            raise UnsupportedError(f"a geometric program cannot hold {atom_name(type(node))}")
        expression, constraints = log_form(node, logs)
        self.constraints += constraints
        return al.reshape(expression, node.shape)

    def _by_entries(self, node: cp.Expression, logs: Sequence[Log]) -> Log:
        """Build each entry from its own terms, which allows for zeros, axes and batches."""
        first, last, shape = logs[0], logs[-1], node.shape
        match node:
            case cp.multiply():
                return first * last
            case DivExpression():
                return Log(first.values - self.positive(node.args[1], "a divisor"), first.zeros)
            case cp.Power() if not has_parameters(node.p) and node.p.value > 0:
                return first ** float(node.p.value)
            case cp.AddExpression():
                return _reduced(cp.log_sum_exp, _stacked(logs, shape), shape)
            case cp.maximum():
                return _reduced(cp.max, _stacked(logs, shape), shape)
            case cp.Sum() | cp.norm1():
                return _reduced(cp.log_sum_exp, first.at(_fibres(node)), shape)
            case cp.max() | cp.norm_inf():
                return _reduced(cp.max, first.at(_fibres(node)), shape)
            case cp.Pnorm() if node.p > 0:
                p = float(node.p)
                return _reduced(cp.log_sum_exp, first.at(_fibres(node)) ** p, shape) ** (1 / p)
            case cp.quad_over_lin():
                top = _reduced(cp.log_sum_exp, first.at(_fibres(node)) ** 2, shape)
                bottom = al.fit(self.positive(node.args[1], "a divisor"), ())
                return Log(top.values - bottom, top.zeros)
            case cp.Trace():
                diagonals = np.diagonal(_places(first), axis1=-2, axis2=-1)
                return _reduced(cp.log_sum_exp, first.at(_as_rows(diagonals)), shape)
            case cp.MulExpression():
                return _matrix_product(first, last, shape)
            case cp.QuadForm():
                z = first.at(np.arange(first.values.size))
                return _matrix_product(z, _matrix_product(last, z, z.values.shape), shape)
            case cp.xexp():
                return Log(first.values + cp.exp(first.values), first.zeros)
            case cp.exp():
                return Log.of_positive(cp.multiply(1.0 - first.zeros, cp.exp(first.values)))
        raise UnsupportedError(
            f"in a geometric program, {atom_name(type(node))} cannot take an entry that is always 0"
        )

    def _eye_minus_inv(self, matrix: Log) -> Log:
        """Use that (I − X)⁻¹ is the least U with UX + I <= U."""
        if matrix.zeros.any():
            raise UnsupportedError(
                "in a geometric program, eye_minus_inv cannot take an entry that is always 0"
            )
        shape = matrix.values.shape
        bound = Log.of_positive(cp.Variable(shape))
        identity = Log(al.number(0.0, shape), ~np.eye(shape[0], dtype=bool))
        terms = _stacked([_matrix_product(bound, matrix, shape), identity], shape)
        self.constraints.append(_reduced(cp.log_sum_exp, terms, shape).values <= bound.values)
        return bound


def _hides_zeros(data: cp.Expression) -> bool:
    return has_parameters(data) and diag_vec in map(type, nodes(data))


def _is_batched(node: cp.Expression) -> bool:
    if isinstance(node, cp.quad_over_lin):
        return node.axis is not None
    is_matrix_atom = type(node) in (cp.MulExpression, cp.Trace)
    return is_matrix_atom and any(arg.ndim > 2 for arg in node.args)


def _places(log: Log) -> Array:
    return np.arange(log.values.size).reshape(log.values.shape, order="F")


def _as_rows(places: Array) -> Array:
    """Return a row for each vector along the last axis, with the rows in column-major order."""
    return places.reshape((-1, places.shape[-1]), order="F")


def _fibres(atom: cp.Expression) -> Array:
    """For each entry of a reduction, a row with the places that it reduces."""
    arg = atom.args[0]
    axes = np.arange(arg.ndim) if atom.axis is None else np.atleast_1d(atom.axis)
    places = np.arange(arg.size).reshape(arg.shape, order="F")
    return np.moveaxis(places, axes, np.arange(-len(axes), 0)).reshape((atom.size, -1), order="F")


def _stacked(logs: Sequence[Log], shape: Shape) -> Log:
    """Return a row for each entry of the shape, with a column for each array."""
    zeros = [np.broadcast_to(log.zeros, shape).ravel("F") for log in logs]
    return Log(al.rows(al.fit(log.values, shape) for log in logs).T, np.column_stack(zeros))


def _reduced(function: Callable[..., cp.Expression], terms: Log, shape: Shape) -> Log:
    """Return the function of each row's terms that are not 0."""
    if not terms.zeros.any():
        return Log.of_positive(al.reshape(function(terms.values, axis=1), shape))
    entries = [
        al.number(0.0) if zeros.all() else function(terms.values[row, np.flatnonzero(~zeros)])
        for row, zeros in enumerate(terms.zeros)
    ]
    zeros = np.reshape(terms.zeros.all(axis=1), shape, order="F")
    return Log(al.reshape(cp.hstack(entries), shape), zeros)


def _matrix_product(left: Log, right: Log, shape: Shape) -> Log:
    rows, columns = np.atleast_2d(_places(left)), _places(right)
    columns = columns[None, :] if columns.ndim == 1 else np.swapaxes(columns, -1, -2)
    rows, columns = np.broadcast_arrays(rows[..., :, None, :], columns[..., None, :, :])
    return _reduced(cp.log_sum_exp, left.at(_as_rows(rows)) * right.at(_as_rows(columns)), shape)


def _log_of_variable(variable: cp.Variable) -> cp.Variable:
    if variable.attributes["diag"] or variable.sparse_idx is not None:
        raise UnsupportedError(
            f"in a geometric program, the variable {variable.name()} cannot be diagonal or sparse"
        )
    name = _name(variable.name())
    return cp.Variable(variable.shape, name=name, symmetric=is_self_adjoint(variable))


def _log_of_data(data: cp.Expression) -> Log:
    scalar = al.uniform(data)
    if scalar is not None and literal(scalar) == 1:
        return Log.of_positive(al.number(0.0))
    if not has_parameters(data) and not np.all((values := Values({})(data)) > 0):
        if not np.all(values >= 0):
            raise UnsupportedError("in a geometric program, no constant term can be negative")
        return Log(cp.Constant(np.log(np.where(values > 0, values, 1.0))), values == 0)
    return Log.of_positive(cp.log(data if scalar is None else scalar))


def _name(name: str) -> str:
    """Name a variable's logarithm: x̃₁ for x1, and log_height for height."""
    parts = re.fullmatch(r"([^\W\d_]+)_?(\w*)", name)
    if parts is None or letter(parts[1]) is None:
        return f"log_{name}"
    return "_".join(filter(None, [parts[1], "tilde", parts[2]]))
