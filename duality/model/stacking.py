"""Stacking affine constraints that were written row by row into one matrix constraint.

The dual then has one multiplier vector, however the user wrote the problem. A block is one private
constraint, and its sources are the user's constraints that it represents.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import pairwise

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.internals import (
    BinaryOperator,
    DivExpression,
    Equality,
    Inequality,
    Shape,
    coefficients,
)
from duality.model.standard_form import Block, Source
from duality.model.trees import Substitution, is_linear_atom, variables_in

#: Fewer similar constraints than this read better one by one, unless they bound a whole variable.
MIN_STACK = 6
_PRODUCTS = (BinaryOperator, cp.kron, cp.conv, cp.convolve)


def stack(blocks: Sequence[Block]) -> list[Block]:
    """Return the blocks, with each large enough group of similar affine ones merged into one."""
    groups: dict[object, list[Block]] = {}
    for block in blocks:
        key = None
        if isinstance(block.constraint, Inequality | Equality) and block.constraint.size:
            key = _pattern(block.constraint.expr)
        kind = type(block.constraint), block.sources[0].direction, key
        groups.setdefault(kind if key else id(block), []).append(block)
    return [block for group in groups.values() for block in _stack_group(group)]


def _pattern(node: cp.Expression) -> Hashable | None:
    """Return a key that is equal for trees that differ only in data and indices.

    It is None for a tree that is not real and affine in its variables and parameters together.
    """
    if not node.args:
        return None if node.is_complex() else "data" if isinstance(node, cp.Constant) else node.id
    args = tuple(map(_pattern, node.args))
    varying = tuple(arg for arg in args if arg != "data")
    if not varying:
        return None if isinstance(node, cp.huber | cp.Power) and node.parameters() else "data"
    if None in varying or not is_linear_atom(node) or isinstance(node, cp.cumsum | cp.Power):
        return None
    if isinstance(node, cp.AddExpression):
        # CVXPY drops an added zero, which must not separate a row from similar ones.
        return varying[0] if len(varying) == 1 else varying
    if isinstance(node, _PRODUCTS) and (len(varying) > 1 or _divides_by(node, args)):
        return None
    return (type(node), *args)


def _divides_by(node: cp.Expression, args: tuple[Hashable, ...]) -> bool:
    return isinstance(node, DivExpression) and args[1] != "data"


def _stack_group(group: list[Block]) -> list[Block]:
    if len(group) == 1:
        return group
    expressions = [block.constraint.expr for block in group]
    variables, parameters = variables_in(expressions[0]), expressions[0].parameters()
    height = sum(expression.size for expression in expressions)
    covers = len(variables) == 1 and variables[0].size == height
    if not variables or (len(group) < MIN_STACK and not covers):
        return group
    stand_ins = [cp.Variable(parameter.shape) for parameter in parameters]
    if parameters:
        expressions = [*map(Substitution(zip(parameters, stand_ins, strict=True)), expressions)]
    matrix, offset = coefficients(expressions, variables + stand_ins)
    edges = np.cumsum([0, *(leaf.size for leaf in variables + parameters)])
    parts = [sp.csr_array(matrix[:, start:end]) for start, end in pairwise(edges)]
    places, shape = _alignment(parts[: len(variables)], variables)
    if len(group) < MIN_STACK and places is None:
        return group
    places = np.arange(height) if places is None else places
    order = np.argsort(places)
    # Rows keep their right side, since the sign of a shadow price depends on it.
    flip = -1.0 if group[0].sources[0].direction > 0 else 1.0
    left: list[cp.Expression] = []
    right = [cp.Constant(np.reshape(0.0 - flip * offset[order], shape, order="F"))]
    for part, leaf in zip(parts, variables + parameters, strict=True):
        side, sign = (left, flip) if isinstance(leaf, cp.Variable) else (right, -flip)
        side.append(_times(sign * part[order], leaf, shape))
    lhs, rhs, kind = al.add(*left), al.add(*right), type(group[0].constraint)
    return [Block(kind(lhs, rhs) if flip > 0 else kind(rhs, lhs), _sources(group, places))]


def _alignment(
    parts: Sequence[sp.csr_array], variables: Sequence[cp.Variable]
) -> tuple[Array | None, Shape]:
    """Return positions for the rows, and a shape, such that one variable appears entry by entry.

    The positions are None if no variable allows that.
    """
    for part, variable in zip(parts, variables, strict=True):
        one_per_row = part.shape[0] == variable.size and np.all(np.diff(part.indptr) == 1)
        if one_per_row and len(np.unique(part.indices)) == variable.size:
            return part.indices, variable.shape
    return None, (parts[0].shape[0],)


def _times(matrix: sp.csr_array, variable: cp.Expression, shape: Shape) -> cp.Expression:
    diagonal = matrix.diagonal()
    if variable.shape == shape and matrix.nnz == np.count_nonzero(diagonal):
        if np.all(diagonal == diagonal[0]):
            return variable if diagonal[0] == 1 else diagonal[0] * variable
        return cp.multiply(diagonal.reshape(shape, order="F"), variable)
    if variable.shape == ():
        return cp.multiply(matrix.toarray().reshape(shape, order="F"), variable)
    mostly_full = 2 * matrix.nnz > matrix.shape[0] * matrix.shape[1]
    flat = variable if variable.ndim == 1 else cp.vec(variable, order="F")
    product = cp.Constant(matrix.toarray() if mostly_full else matrix) @ flat
    return product if product.shape == shape else cp.reshape(product, shape, order="F")


def _sources(group: Sequence[Block], places: Array) -> tuple[Source, ...]:
    sources, start = [], 0
    for block in group:
        (source,), size = block.sources, block.constraint.size
        own = places[start : start + size].reshape(block.constraint.shape, order="F")
        sources.append(replace(source, rows=source.extract(own, missing=-1).astype(int)))
        start += size
    return tuple(sources)
