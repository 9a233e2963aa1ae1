"""The user's own expression trees as an LP or QP, with no rounding anywhere.

CVXPY's compiler multiplies and adds coefficients in floating point, so it cannot be used here.
An expression becomes an array of exact forms. Variables are numbered as they are met.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from flint import fmpq

from duality.errors import InputError, UnsupportedError
from duality.model.arrays import Array
from duality.model.internals import (
    WRAPS,
    Concatenate,
    DivExpression,
    Equality,
    Hstack,
    Inequality,
    NegExpression,
    Promote,
    Vstack,
    diag_mat,
    diag_vec,
    index,
    special_index,
)
from duality.model.names import atom_name
from duality.model.quadratic import Gram
from duality.model.values import dense, parameter_value
from duality.proof.checker import MAX_DEGREE, MAX_ENTRIES, Program, combination
from duality.proof.forms import (
    UNIT,
    Builder,
    LinearForm,
    NotConvex,
    Refusal,
    constant,
    difference,
    form_sum,
    scaled,
    value_of,
)
from duality.proof.rationals import exact

_ROWS = {
    Inequality: (1, "<="),
    cp.NonPos: (1, "<="),
    cp.NonNeg: (-1, "<="),
    Equality: (1, "="),
    cp.Zero: (1, "="),
}
_SIGNS = {"nonneg": 1, "pos": 1, "nonpos": -1, "neg": -1}
_ATTRIBUTES = (*_SIGNS, "bounds", "symmetric", "diag", "sparsity")


def exact_program(problem: cp.Problem, translator: "Translator | None" = None) -> Program:
    """A program with exactly the problem's optimum. Parameters take their current values.

    A `translator` that is given keeps the places of the variables.
    """
    if not isinstance(problem, cp.Problem):
        raise InputError(f"a proof needs a cvxpy.Problem, not {type(problem).__name__}")
    translator = translator or Translator()
    with _at("the objective"):
        objective = translator(problem.objective.expr).item()
    for i, each in enumerate(problem.constraints):
        with _at(each.label or f"constraint {i}"):
            if type(each) not in _ROWS:
                raise Refusal(f"is of the kind {type(each).__name__}")
            sign, relation = _ROWS[type(each)]
            for form in translator(each.expr).flat:
                translator.builder.constrain(scaled(sign, form), relation)
    with _at("the objective"):
        sense = "minimize" if isinstance(problem.objective, cp.Minimize) else "maximize"
        return translator.builder.program(sense, objective)


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except NotConvex as error:
        raise UnsupportedError(f"the problem is not DCP: {place} {error}") from None
    except Refusal as error:
        raise UnsupportedError(f"proofs are for LPs and convex QPs, but {place} {error}") from None


def _array(forms: Sequence[LinearForm], shape: tuple[int, ...]) -> Array:
    return np.fromiter(forms, object, len(forms)).reshape(shape)


def _each(function: Callable[..., LinearForm], *arrays: Array) -> Array:
    """Entry by entry, with broadcasting."""
    spread = np.broadcast_arrays(*arrays)
    entries = zip(*(each.flat for each in spread), strict=True)
    return _array([function(*forms) for forms in entries], spread[0].shape)


def _along(function: Callable[[list[LinearForm]], LinearForm], array: Array, axis: Any) -> Array:
    """One form for each slice along the axes."""
    axes = list(range(array.ndim)) if axis is None else np.atleast_1d(axis).tolist()
    moved = np.moveaxis(array, axes, range(array.ndim - len(axes), array.ndim))
    shape = moved.shape[: array.ndim - len(axes)]
    return _array([function(list(moved[(*i, ...)].flat)) for i in np.ndindex(shape)], shape)


def _number(form: LinearForm, what: str) -> fmpq:
    if (value := value_of(form)) is None:
        raise Refusal(f"has {what} that is not a finite constant")
    return value


def _product(left: LinearForm, right: LinearForm) -> LinearForm:
    for factor, other in ((left, right), (right, left)):
        if (value := value_of(factor)) is not None:
            return scaled(value, other)
    raise NotConvex("has a product of two expressions, neither of them a finite constant")


def _quotient(top: LinearForm, bottom: LinearForm) -> LinearForm:
    if (value := _number(bottom, "a divisor")) == 0:
        raise Refusal("divides by 0")
    return scaled(1 / value, top)


def _leaf_value(node: cp.Expression) -> Any:
    return node.value if isinstance(node, cp.Constant) else parameter_value(node)


class Translator:
    """Turns expressions into arrays of exact linear forms, adding to `builder` as it goes."""

    def __init__(self) -> None:
        self.builder = Builder()
        self._known: dict[int, tuple[cp.Expression, Array]] = {}
        #: By id, which is what makes two objects one variable for CVXPY.
        self.variables: dict[int, Array] = {}

    def __call__(self, root: cp.Expression) -> Array:
        """With a stack of its own, since a tree may be deeper than Python's."""
        stack = [root]
        while stack:
            node = stack[-1]
            if id(node) in self._known:
                stack.pop()
                continue
            if node.size > MAX_ENTRIES:
                raise Refusal(f"has an expression of more than {MAX_ENTRIES:,} entries")
            if isinstance(node, cp.Variable):
                forms = self._variable(node)
            elif isinstance(node, cp.Constant | cp.Parameter):
                forms = self._constant(_leaf_value(node))
            elif type(node) not in _RULES:
                raise Refusal(f"has the atom {atom_name(type(node))}")
            elif waiting := [a for a in node.args if id(a) not in self._known and not _sparse(a)]:
                stack += reversed(waiting)
                continue
            else:
                forms = _RULES[type(node)](self, node)
            self._known[id(node)] = node, forms.reshape(node.shape)
        return self._known[id(root)][1]

    def _constant(self, value: Any) -> Array:
        if np.iscomplexobj(value):
            raise Refusal("has complex numbers")
        forms = np.full(np.shape(value), None, object)
        forms.fill({})
        if sp.issparse(value):
            stored = sp.coo_array(value)
            for place, entry in zip(zip(*stored.coords, strict=True), stored.data, strict=True):
                forms[place] = form_sum([forms[place], self._scalar(entry.item())])
            return forms
        return _array([self._scalar(each) for each in np.ravel(value).tolist()], forms.shape)

    def _scalar(self, value: float) -> LinearForm:
        if math.isnan(value):
            raise Refusal("holds NaN")
        if math.isinf(value):
            return self.builder.infinity(1 if value > 0 else -1)
        return constant(exact(value))

    def _variable(self, node: cp.Variable) -> Array:
        if node.id in self.variables:
            return self.variables[node.id]
        given = {k: v for k, v in node.attributes.items() if v is not None and v is not False}
        if others := [name for name in given if name not in _ATTRIBUTES]:
            raise Refusal(f"has the {others[0]} variable {node.name()}")
        is_free = np.ones(node.shape, bool)
        if "sparsity" in given:
            is_free[...] = False
            is_free[tuple(node.sparse_idx)] = True
        if "diag" in given:
            is_free &= np.eye(node.shape[-1], dtype=bool)
        builder = self.builder
        forms = _array([{builder.variable(): UNIT} if f else {} for f in is_free.flat], node.shape)
        self.variables[node.id] = forms
        if "symmetric" in given:
            above = np.triu(np.ones(node.shape, bool), 1)
            for form in _each(difference, forms, forms.swapaxes(-1, -2))[above]:
                builder.constrain(form, "=")
        for sign in (_SIGNS[name] for name in given if name in _SIGNS):
            for form in forms[is_free]:
                builder.constrain(scaled(-sign, form), "<=")
                builder.signs |= dict.fromkeys(form, sign)
        for sign, bound in zip((-1, 1), given.get("bounds", ()), strict=False):
            is_tree = isinstance(bound, cp.Expression)
            limit = self(bound) if is_tree else self._constant(dense(bound))
            for form in _each(difference, forms, limit)[is_free]:
                builder.constrain(scaled(sign, form), "<=")
        return forms

    def entries(self, node: cp.Expression) -> list[tuple[int, int, fmpq]]:
        """Those of a constant matrix that are not 0. A sparse one is never made dense."""
        if leaf := _sparse(node):
            stored = sp.coo_array(_leaf_value(leaf[0]))
            cells = zip(*(each.tolist() for each in (*stored.coords, stored.data)), strict=True)
            return [(i, j, _number(self._scalar(v), "a coefficient")) for i, j, v in cells]
        forms = np.ndenumerate(self(node))
        return [(i, j, _number(form, "a coefficient")) for (i, j), form in forms if form]


def _sparse(node: cp.Expression) -> list[cp.Expression]:
    """The real sparse matrix that the node is, under any wraps, or nothing."""
    while type(node) in _WRAPS:
        node = node.args[0]
    is_leaf = isinstance(node, cp.Constant | cp.Parameter) and node.ndim == 2
    return [node] if is_leaf and not node.is_complex() and sp.issparse(_leaf_value(node)) else []


def _moved(translator: Translator, node: Any) -> Array:
    """An atom that only moves entries is run on their numbers, where 0 stands for a zero."""
    args = [translator(arg) for arg in node.args]
    starts = np.cumsum([1, *(arg.size for arg in args)])
    labels = [s + np.arange(a.size).reshape(a.shape) for s, a in zip(starts, args, strict=False)]
    places = dense(node.numeric([np.asarray(each) for each in labels])).astype(int)
    pool = np.concatenate([_array([{}], (1,)), *(arg.ravel() for arg in args)])
    return np.asarray(pool[places.ravel()])


def _matmul(translator: Translator, node: Any) -> Array:
    first, second = node.args
    for matrix, other, is_left in ((first, second, True), (second, first, False)):
        if _sparse(matrix) and other.ndim in (1, 2):
            forms = translator(other) if is_left else translator(other).T
            lines: list[list[tuple[fmpq, int]]] = [[] for _ in range(matrix.shape[not is_left])]
            for i, j, entry in translator.entries(matrix):
                lines[i if is_left else j].append((entry, j if is_left else i))
            columns = forms.reshape(len(forms), -1).T
            sums = [combination((v, c[k]) for v, k in line) for line in lines for c in columns]
            result = _array(sums, (len(lines), len(columns)))
            return result if is_left else result.T
    left, right = translator(first), translator(second)
    if not left.ndim or not right.ndim:
        return _each(_product, left, right)
    left, right = np.atleast_2d(left), right[:, None] if right.ndim == 1 else right
    rows, columns = np.broadcast_arrays(left[..., None, :], right.swapaxes(-1, -2)[..., None, :, :])
    shape = rows.shape[:-1]
    return _array([form_sum(map(_product, rows[i], columns[i])) for i in np.ndindex(shape)], shape)


def _kron(translator: Translator, node: Any) -> Array:
    left, right = map(translator, node.args)
    return _each(_product, left[:, None, :, None], right[None, :, None, :])


def _convolve(translator: Translator, node: Any) -> Array:
    left, right = (translator(arg).ravel() for arg in node.args)
    terms = _each(_product, left[::-1, None], right[None, :])
    offsets = range(1 - len(left), len(right))
    return _array([form_sum(terms.diagonal(k)) for k in offsets], (len(offsets),))


def _cumsum(translator: Translator, node: Any) -> Array:
    forms = translator(node.args[0])
    forms = forms.ravel() if node.axis is None or not forms.ndim else forms
    add = np.frompyfunc(lambda left, right: form_sum((left, right)), 2, 1)
    return np.asarray(add.accumulate(forms, axis=node.axis or 0))


def _power(translator: Translator, node: Any) -> Array:
    exponent = _number(translator(node.p).item(), "an exponent")

    def power(form: LinearForm) -> LinearForm:
        if exponent in (1, 2):
            return form if exponent == 1 else translator.builder.square(form)
        value = value_of(form)
        if value is None or value <= 0 or exponent.q != 1 or abs(exponent) > MAX_DEGREE:
            raise Refusal(f"has the atom power, with exponent {float(exponent):g}")
        return constant(value ** int(exponent.p))

    return _each(power, translator(node.args[0]))


def _quad_over_lin(translator: Translator, node: Any) -> Array:
    if (divisor := _number(translator(node.args[1]).item(), "a divisor in quad_over_lin")) <= 0:
        raise Refusal("has a divisor in quad_over_lin that is not positive")
    squares = _each(translator.builder.square, translator(node.args[0]))
    return _along(lambda forms: scaled(1 / divisor, form_sum(forms)), squares, node.axis)


def _quad_form(translator: Translator, node: Any) -> Array:
    forms = list(translator(node.args[0]).flat)
    return _array([translator.builder.quadratic(forms, translator.entries(node.args[1]))], ())


def _huber(translator: Translator, node: Any) -> Array:
    if (width := _number(translator(node.M).item(), "a width in huber")) < 0:
        raise Refusal("has a width in huber that is negative")
    return _each(lambda form: translator.builder.huber(form, width), translator(node.args[0]))


def _sum_largest(translator: Translator, node: Any) -> Array:
    count = exact(float(node.k))
    return _along(
        lambda f: translator.builder.sum_largest(f, count), translator(node.args[0]), node.axis
    )


def _magnitudes(translator: Translator, node: Any) -> Array:
    return _each(translator.builder.magnitude, translator(node.args[0]))


_WRAPS = (*WRAPS, Gram)
_MOVES = (index, special_index, cp.reshape, cp.transpose, Promote, cp.broadcast_to, cp.upper_tri)
_JOINS = (Hstack, Vstack, Concatenate, diag_vec, diag_mat)
#: By exact type, since a subclass may compute something else.
_RULES: dict[type, Callable[[Translator, Any], Array]] = {
    **dict.fromkeys((*_MOVES, *_JOINS), _moved),
    **dict.fromkeys((*_WRAPS, cp.real, cp.conj), lambda w, n: w(n.args[0])),
    cp.AddExpression: lambda w, n: _each(lambda *forms: form_sum(forms), *map(w, n.args)),
    NegExpression: lambda w, n: _each(lambda form: scaled(-1, form), w(n.args[0])),
    cp.MulExpression: _matmul,
    cp.multiply: lambda w, n: _each(_product, *map(w, n.args)),
    DivExpression: lambda w, n: _each(_quotient, *map(w, n.args)),
    cp.Sum: lambda w, n: _along(form_sum, w(n.args[0]), n.axis),
    cp.Trace: lambda w, n: _along(form_sum, w(n.args[0]).diagonal(0, -2, -1), -1),
    cp.cumsum: _cumsum,
    cp.kron: _kron,
    cp.conv: _convolve,
    cp.convolve: _convolve,
    cp.abs: _magnitudes,
    cp.maximum: lambda w, n: _each(lambda *forms: w.builder.maximum(forms), *map(w, n.args)),
    cp.minimum: lambda w, n: _each(lambda *forms: w.builder.minimum(forms), *map(w, n.args)),
    cp.max: lambda w, n: _along(w.builder.maximum, w(n.args[0]), n.axis),
    cp.min: lambda w, n: _along(w.builder.minimum, w(n.args[0]), n.axis),
    cp.norm1: lambda w, n: _along(form_sum, _magnitudes(w, n), n.axis),
    cp.norm_inf: lambda w, n: _along(w.builder.maximum, _magnitudes(w, n), n.axis),
    cp.sum_largest: _sum_largest,
    cp.Power: _power,
    cp.PowerApprox: _power,
    cp.quad_over_lin: _quad_over_lin,
    cp.QuadForm: _quad_form,
    cp.huber: _huber,
}
