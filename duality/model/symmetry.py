"""Deciding from its structure that a matrix expression is symmetric, or Hermitian, at every point.

CVXPY's own test misses AᵀWA and W + Wᵀ, and passes constants that are only nearly symmetric.
"""

from typing import Any, cast

import cvxpy as cp
import scipy.sparse as sp

from duality.model.internals import DivExpression, NegExpression, Promote, Wrap, diag_vec
from duality.model.trees import Transposed, has_parameters, structure, transpose_source

#: Asymmetry that a product such as XᵀX picks up from rounding, relative to its largest entry.
_ASYMMETRY = 1e-14


def conjugate_transpose(matrix: cp.Expression) -> cp.Expression:
    """Return the conjugate transpose over the last two axes, in its simplest form."""
    if matrix.ndim == 2 and is_hermitian(matrix):
        return matrix
    return _flipped(matrix)


def _flipped(matrix: cp.Expression) -> cp.Expression:
    if matrix.is_complex():
        return transposed(matrix.args[0] if isinstance(matrix, cp.conj) else cp.conj(matrix))
    return transposed(matrix)


def transposed(matrix: cp.Expression) -> cp.Expression:
    """Swap the matrix's last two axes. A sparse constant stays sparse."""
    if matrix.ndim < 2:
        return matrix
    if matrix.ndim > 2:
        return cp.swapaxes(matrix, -1, -2)
    if (source := transpose_source(matrix)) is not None:
        return source
    if matrix.is_constant() and any(sp.issparse(each.value) for each in matrix.constants()):
        value = None if has_parameters(matrix) else _sparse_value(matrix)
        if value is not None:
            return cp.Constant(value.T) if matrix.is_complex() else Transposed(value.T, matrix)
    return matrix.T


def _sparse_value(node: cp.Expression) -> Any | None:
    """Return the value of a sparse constant, or of a product or conjugate of such; else None."""
    if isinstance(node, cp.Constant):
        return node.value if sp.issparse(node.value) else None
    if not isinstance(node, cp.conj | cp.transpose) and type(node) is not cp.MulExpression:
        return None
    values = [_sparse_value(arg) for arg in node.args]
    if any(value is None for value in values):
        return None
    first, *rest = cast(list[Any], values)
    return first @ rest[0] if rest else first.conj() if isinstance(node, cp.conj) else first.T


def is_hermitian(node: cp.Expression) -> bool:
    """Check whether the node's structure shows it to be symmetric, or Hermitian if complex."""
    if node.ndim < 2 or node.shape[-1] != node.shape[-2]:
        return False
    if isinstance(node, cp.Constant):
        if node.ndim > 2:
            return False
        value = sp.csr_array(node.value) if sp.issparse(node.value) else node.value
        return bool(abs(value - value.conj().T).max() <= _ASYMMETRY * abs(value).max())
    if not node.args:
        return bool(node.is_hermitian()) and not (node.shape == (1, 1) and node.is_complex())
    if isinstance(node, Promote | diag_vec):
        return not node.is_complex() and not getattr(node, "k", 0)
    if isinstance(node, cp.AddExpression):
        rest = [arg for arg in node.args if not is_hermitian(arg)]
        return {structure(arg) for arg in rest} == {structure(_flipped(arg)) for arg in rest} and (
            len(rest) == len({structure(arg) for arg in rest})
        )
    if type(node) is cp.MulExpression and all(arg.ndim == 2 for arg in node.args):
        factors = _factors(node)
        return all(
            structure(conjugate_transpose(left)) == structure(right)
            or structure(left) == structure(conjugate_transpose(right))
            for left, right in zip(factors, reversed(factors), strict=True)
        )
    if isinstance(node, cp.kron) or getattr(node, "keeps_hermitian", False):
        return all(map(is_hermitian, node.args))
    entrywise = (NegExpression, cp.multiply, DivExpression, Wrap, cp.transpose, cp.conj, cp.real)
    return isinstance(node, entrywise) and node.ndim == 2 and all(map(is_hermitian, node.args))


def _factors(node: cp.Expression) -> list[cp.Expression]:
    if type(node) is cp.MulExpression and all(arg.ndim == 2 for arg in node.args):
        return [*_factors(node.args[0]), *_factors(node.args[1])]
    return [node]
