"""Exact translation of functions of a matrix's eigenvalues or singular values.

Each docstring has the matrix inequalities that bound the atom. A complex matrix R + iS is taken as
the real one [R, −S; S, R], which has each of its eigenvalues and singular values twice.
"""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np
from flint import fmpq

from duality.judge.proof.checker import ZERO, combination
from duality.judge.proof.translation.affine_atoms import Rule
from duality.judge.proof.translation.builder import Builder
from duality.judge.proof.translation.conic_atoms import entr, log
from duality.judge.proof.translation.linear_forms import (
    HALF,
    UNIT,
    LinearForm,
    Refusal,
    array,
    constant,
    difference,
    each,
    form_sum,
    imaginary,
    is_real,
    negated,
    real,
    scaled,
)
from duality.judge.proof.translation.rule_context import RuleContext
from duality.model.arrays import Array

#: The evidence that a matrix is PSD is dense, and is multiplied out in rationals.
MAX_ORDER = 1000
#: Asymmetry that a product such as QDQᵀ picks up from rounding, against its largest entry.
_ASYMMETRY = fmpq(1, 10**14)


def _embedded(matrix: Array) -> Array:
    R, S = each(real, matrix), each(imaginary, matrix)
    return np.block([[R, each(negated, S)], [S, R]])


def semidefinite(builder: Builder, matrix: Array) -> None:
    """Constrain the Hermitian part of a matrix of linear forms to be PSD."""
    matrix = matrix if all(map(is_real, matrix.flat)) else _embedded(matrix)
    if len(matrix) > MAX_ORDER:
        raise Refusal(f"has a semidefinite block of order above {MAX_ORDER:,}")
    upper = np.triu_indices(len(matrix))
    pairs = zip(matrix[upper], matrix.T[upper], strict=True)
    triangle = [a if a == b else combination([(HALF, a), (HALF, b)]) for a, b in pairs]
    builder.cone("semidefinite", triangle)


def _symmetric(builder: Builder, matrix: Array) -> Array:
    """Constrain an atom's argument to be symmetric, as CVXPY does, unless it is so to rounding."""
    largest: dict[int, fmpq] = {}
    for form in matrix.flat:
        largest |= {j: max(abs(entry), largest.get(j, ZERO)) for j, entry in form.items()}
    above = np.triu_indices(len(matrix), 1)
    for form in map(difference, matrix[above], matrix.T[above]):
        if any(abs(entry) > _ASYMMETRY * largest[j] for j, entry in form.items()):
            builder.constrain(form, "=")
    return matrix


def _new_symmetric(builder: Builder, order: int) -> Array:
    matrix, upper = _diagonal([{}] * order), np.triu_indices(order)
    matrix[upper] = matrix.T[upper] = array([builder.variable() for _ in upper[0]], upper[0].shape)
    return matrix


def _diagonal(forms: list[LinearForm]) -> Array:
    n = len(forms)
    return array([forms[i] if i == j else {} for i in range(n) for j in range(n)], (n, n))


def _trace(matrix: Array) -> LinearForm:
    return form_sum(matrix.diagonal())


def _lambda_max(builder: Builder, X: Array) -> LinearForm:
    """tI − X ⪰ 0"""
    t = builder.epigraph()
    semidefinite(builder, each(difference, _diagonal([t] * len(X)), _symmetric(builder, X)))
    return t


def _lambda_sum_largest(builder: Builder, X: Array, k: fmpq) -> LinearForm:
    """t = k λmax(X − Z) + tr Z, with Z ⪰ 0"""
    if k >= len(X):
        return _trace(_symmetric(builder, X))
    semidefinite(builder, Z := _new_symmetric(builder, len(X)))
    top = _lambda_max(builder, each(difference, X, Z))
    return builder.maximum([form_sum([scaled(k, top), _trace(Z)])])


def _sigma_max(builder: Builder, X: Array) -> LinearForm:
    """[tI, X; Xᵀ, tI] ⪰ 0"""
    t = builder.epigraph(1)
    top, bottom = (_diagonal([t] * size) for size in X.shape)
    semidefinite(builder, np.block([[top, X], [X.T, bottom]]))
    return t


def _nuclear_norm(builder: Builder, X: Array) -> LinearForm:
    """t = (tr U + tr V)/2, with [U, X; Xᵀ, V] ⪰ 0"""
    U, V = (_new_symmetric(builder, size) for size in X.shape)
    semidefinite(builder, np.block([[U, X], [X.T, V]]))
    return builder.nonnegative(combination([(HALF, _trace(U)), (HALF, _trace(V))]))


def _log_det(builder: Builder, X: Array) -> LinearForm:
    """t = Σ log Zᵢᵢ, with Z triangular and [Diag Z, Z; Zᵀ, X] ⪰ 0"""
    Z = _new_symmetric(builder, len(X))
    Z[np.tril_indices(len(X), -1)] = array([{}], (1,))
    semidefinite(builder, np.block([[_diagonal(list(Z.diagonal())), Z], [Z.T, X]]))
    return form_sum(log(builder, entry) for entry in Z.diagonal())


def _fraction(builder: Builder, X: Array, P: Array) -> LinearForm:
    """tr XᵀP⁻¹X:  t = tr T, with [P, X; Xᵀ, T] ⪰ 0"""
    T = _new_symmetric(builder, X.shape[1])
    semidefinite(builder, np.block([[P, X], [X.T, T]]))
    return builder.nonnegative(_trace(T))


def _von_neumann_entropy(builder: Builder, X: Array) -> LinearForm:
    """t = Σ entr(xᵢ), for an x that majorizes the eigenvalues of X"""
    x = [builder.variable() for _ in range(len(X))]
    for k in range(1, len(X)):
        largest = _lambda_sum_largest(builder, X, fmpq(k))
        builder.constrain(difference(largest, form_sum(x[:k])), "<=")
    builder.constrain(difference(_trace(X), form_sum(x)), "=")
    return form_sum(entr(builder, entry) for entry in x)


def _real_matrices(translator: RuleContext, node: Any) -> tuple[list[Array], int]:
    """Return the arguments as real matrices, and how many times each eigenvalue is repeated."""
    args = [each(translator.builder.affine, translator(arg)) for arg in node.args]
    args = [arg.reshape(-1, 1) if arg.ndim < 2 else arg for arg in args]
    if all(is_real(form) for arg in args for form in arg.flat):
        return args, 1
    return [_embedded(arg) for arg in args], 2


def _summed(rule: Callable[..., LinearForm]) -> Rule:
    """Return the Rule for an atom that is a sum over the spectrum."""

    def apply(translator: RuleContext, node: Any) -> Array:
        matrices, times = _real_matrices(translator, node)
        return array([scaled(fmpq(1, times), rule(translator.builder, *matrices))], ())

    return apply


def _extreme(rule: Callable[[Builder, Array], LinearForm]) -> Rule:
    """Return the Rule for an atom that is one end of the spectrum, for each matrix of a batch."""

    def apply(translator: RuleContext, node: Any) -> Array:
        (batch,), _ = _real_matrices(translator, node)
        return array(
            [rule(translator.builder, batch[i]) for i in np.ndindex(node.shape)], node.shape
        )

    return apply


def _sum_of_largest(translator: RuleContext, node: Any) -> Array:
    (X,), times = _real_matrices(translator, node)
    total = _lambda_sum_largest(translator.builder, X, times * translator.read(float(node.k)))
    return array([scaled(fmpq(1, times), total)], ())


RULES: dict[type, Rule] = {
    cp.lambda_max: _extreme(_lambda_max),
    cp.sigma_max: _extreme(_sigma_max),
    cp.lambda_sum_largest: _sum_of_largest,
    cp.normNuc: _summed(_nuclear_norm),
    cp.log_det: _summed(_log_det),
    cp.tr_inv: _summed(lambda b, X: _fraction(b, _diagonal([constant(UNIT)] * len(X)), X)),
    cp.MatrixFrac: _summed(lambda b, X, P: _fraction(b, X, _symmetric(b, P))),
    cp.von_neumann_entr: _summed(_von_neumann_entropy),
}
