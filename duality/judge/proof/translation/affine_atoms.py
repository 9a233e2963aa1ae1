"""Exact translation of affine and piecewise-linear atoms, `quad_form` and `huber`."""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np
from flint import fmpq

from duality.judge.proof.checker import combination
from duality.judge.proof.translation.linear_forms import (
    LinearForm,
    Refusal,
    along,
    array,
    conjugate,
    each,
    form_sum,
    imaginary,
    negated,
    number,
    real,
    scaled,
)
from duality.judge.proof.translation.rule_context import RuleContext
from duality.model.arrays import Array
from duality.model.internals import (
    WRAPS,
    Concatenate,
    DivExpression,
    Hstack,
    NegExpression,
    Promote,
    Vstack,
    diag_mat,
    diag_vec,
    index,
    special_index,
)
from duality.model.quadratic_forms import Gram
from duality.model.values import dense

#: The forms of an atom's entries, from the translator and the atom.
Rule = Callable[[RuleContext, Any], Array]


def _rearranged(translator: RuleContext, node: Any) -> Array:
    """Translate an atom that only moves entries, by applying it to their indices. 0 is a zero."""
    args = [translator(arg) for arg in node.args]
    starts = np.cumsum([1, *(arg.size for arg in args)])
    labels = [s + np.arange(a.size).reshape(a.shape) for s, a in zip(starts, args, strict=False)]
    places = dense(node.numeric([np.asarray(one) for one in labels])).astype(int)
    pool = np.concatenate([array([{}], (1,)), *(arg.ravel() for arg in args)])
    return np.asarray(pool[places.ravel()])


def _matmul(translator: RuleContext, node: Any) -> Array:
    first, second = node.args
    for matrix, other, is_left in ((first, second, True), (second, first, False)):
        if translator.is_sparse(matrix) and other.ndim in (1, 2):
            forms = translator(other) if is_left else translator(other).T
            lines: list[list[tuple[fmpq, int]]] = [[] for _ in range(matrix.shape[not is_left])]
            for i, j, entry in translator.entries(matrix):
                lines[i if is_left else j].append((entry, j if is_left else i))
            columns = forms.reshape(len(forms), -1).T
            sums = [combination((v, c[k]) for v, k in line) for line in lines for c in columns]
            result = array(sums, (len(lines), len(columns)))
            return result if is_left else result.T
    left, right, product = translator(first), translator(second), translator.builder.product
    if not left.ndim or not right.ndim:
        return each(product, left, right)
    left, right = np.atleast_2d(left), right[:, None] if right.ndim == 1 else right
    rows, columns = np.broadcast_arrays(left[..., None, :], right.swapaxes(-1, -2)[..., None, :, :])
    shape = rows.shape[:-1]
    return array([form_sum(map(product, rows[i], columns[i])) for i in np.ndindex(shape)], shape)


def _quotient(translator: RuleContext, node: Any) -> Array:
    """Translate a/b as a b̄/|b|²."""

    def quotient(top: LinearForm, bottom: LinearForm) -> LinearForm:
        a, b = (number(part(bottom), "a divisor") for part in (real, imaginary))
        if a == b == 0:
            raise Refusal("divides by 0")
        return translator.builder.product(scaled(1 / (a * a + b * b), conjugate(bottom)), top)

    return each(quotient, *map(translator, node.args))


def _kron(translator: RuleContext, node: Any) -> Array:
    left, right = map(translator, node.args)
    return each(translator.builder.product, left[:, None, :, None], right[None, :, None, :])


def _convolve(translator: RuleContext, node: Any) -> Array:
    left, right = (translator(arg).ravel() for arg in node.args)
    terms = each(translator.builder.product, left[::-1, None], right[None, :])
    offsets = range(1 - len(left), len(right))
    return array([form_sum(terms.diagonal(k)) for k in offsets], (len(offsets),))


def _accumulated(join: Callable[[list[LinearForm]], LinearForm], forms: Array, axis: Any) -> Array:
    forms = forms.ravel() if axis is None or not forms.ndim else forms
    step = np.frompyfunc(lambda left, right: join([left, right]), 2, 1)
    return np.asarray(step.accumulate(forms, axis=axis or 0))


def _quad_form(translator: RuleContext, node: Any) -> Array:
    """With x = u + iv and P = R + iS, the real part of xᴴPx is uᵀRu + vᵀRv + vᵀSu − uᵀSv."""
    forms, matrix = list(translator(node.args[0]).flat), node.args[1]
    if not any(arg.is_complex() for arg in node.args):
        return array([translator.builder.quadratic(forms, translator.entries(matrix))], ())
    n, entries = len(forms), []
    for (i, j), form in np.ndenumerate(translator(matrix)):
        r, s = (number(part(form), "a coefficient") for part in (real, imaginary))
        entries += [(i, j, r), (n + i, n + j, r), (n + i, j, s), (i, n + j, -s)]
    parts = [*map(real, forms), *map(imaginary, forms)]
    return array([translator.builder.quadratic(parts, entries)], ())


def _huber(translator: RuleContext, node: Any) -> Array:
    if (width := number(translator(node.M).item(), "a width in huber")) < 0:
        raise Refusal("has a width in huber that is negative")
    return each(lambda form: translator.builder.huber(form, width), translator(node.args[0]))


def _sum_largest(translator: RuleContext, node: Any) -> Array:
    count, forms = translator.read(float(node.k)), translator(node.args[0])
    return along(lambda line: translator.builder.sum_largest(line, count), forms, node.axis)


def _magnitudes(translator: RuleContext, node: Any) -> Array:
    return each(translator.builder.magnitude, translator(node.args[0]))


ALL_WRAPS = (*WRAPS, Gram)
_MOVES = (index, special_index, cp.reshape, cp.transpose, Promote, cp.broadcast_to, cp.upper_tri)
_JOINS = (Hstack, Vstack, Concatenate, diag_vec, diag_mat)
RULES: dict[type, Rule] = {
    **dict.fromkeys((*_MOVES, *_JOINS), _rearranged),
    **dict.fromkeys(ALL_WRAPS, lambda w, n: w(n.args[0])),
    cp.real: lambda w, n: each(real, w(n.args[0])),
    cp.imag: lambda w, n: each(imaginary, w(n.args[0])),
    cp.conj: lambda w, n: each(conjugate, w(n.args[0])),
    cp.AddExpression: lambda w, n: each(lambda *forms: form_sum(forms), *map(w, n.args)),
    NegExpression: lambda w, n: each(negated, w(n.args[0])),
    cp.MulExpression: _matmul,
    cp.multiply: lambda w, n: each(w.builder.product, *map(w, n.args)),
    DivExpression: _quotient,
    cp.Sum: lambda w, n: along(form_sum, w(n.args[0]), n.axis),
    cp.Trace: lambda w, n: along(form_sum, w(n.args[0]).diagonal(0, -2, -1), -1),
    cp.cumsum: lambda w, n: _accumulated(form_sum, w(n.args[0]), n.axis),
    cp.kron: _kron,
    cp.conv: _convolve,
    cp.convolve: _convolve,
    cp.abs: _magnitudes,
    cp.maximum: lambda w, n: each(lambda *forms: w.builder.maximum(forms), *map(w, n.args)),
    cp.minimum: lambda w, n: each(lambda *forms: w.builder.minimum(forms), *map(w, n.args)),
    cp.max: lambda w, n: along(w.builder.maximum, w(n.args[0]), n.axis),
    cp.min: lambda w, n: along(w.builder.minimum, w(n.args[0]), n.axis),
    cp.cummax: lambda w, n: _accumulated(w.builder.maximum, w(n.args[0]), n.axis),
    cp.norm1: lambda w, n: along(form_sum, _magnitudes(w, n), n.axis),
    cp.norm_inf: lambda w, n: along(w.builder.maximum, _magnitudes(w, n), n.axis),
    cp.sum_largest: _sum_largest,
    cp.QuadForm: _quad_form,
    cp.huber: _huber,
}
