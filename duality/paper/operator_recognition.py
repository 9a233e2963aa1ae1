"""Recognize standard operators that CVXPY has expanded into slices and sparse matrices.

They are differences, running sums, partial traces and transposes, image gradients and stencils.
Each is replaced by one node, so that it is printed by name. No value changes.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.model import algebra as al
from duality.model.internals import Hstack, Vstack, given_name, index, with_args
from duality.model.symmetry import transposed
from duality.model.trees import Operator, Substitution, nodes, transpose_source
from duality.model.values import Values
from duality.paper.formula.alignment import FAMILY
from duality.paper.formula.tree import ALL
from duality.paper.indexing import picked_by, rectangle
from duality.paper.operators import (
    Gradient,
    LinearMap,
    PartialTrace,
    PartialTranspose,
    Stencil,
    Subsystem,
)

#: Past this length, the matrix of running sums would be too large to hold.
_LONGEST_RUNNING_SUM = 2000
_WIDEST_STENCIL = 7


class Difference(Operator):
    """The matrix of the differences of some `order`, for vectors of some length."""

    def __init__(self, length: int, order: int) -> None:
        shape, meaning = (length - order, length), "first differences, (Dx)ᵢ = xᵢ₊₁ − xᵢ"
        matrix = sp.diags_array(_stencil(order), offsets=range(order + 1), shape=shape)
        super().__init__(matrix.tocsr(), meaning if order == 1 else f"differences of order {order}")
        self.order = order


def _stencil(order: int) -> list[float]:
    return [(-1.0) ** (order - k) * math.comb(order, k) for k in range(order + 1)]


class Recognizer(Substitution):
    """Rewrites trees with differences, partial traces and transposes, and image gradients."""

    def __init__(self) -> None:
        super().__init__((), with_args)

    def visit(self, node: cp.Expression) -> cp.Expression:
        return _recognize(super().visit(node))


def _recognize(node: cp.Expression) -> cp.Expression:
    if isinstance(node, cp.AddExpression):
        return _recognize_in_sum(node)
    if isinstance(node, Vstack):
        return _gradient(node)
    if isinstance(node, cp.quad_over_lin) and isinstance(node.args[0], Hstack) and not node.shape:
        parts, divisor = node.args[0].args, node.args[1]
        if len(parts) >= FAMILY and divisor.is_constant():
            return cp.AddExpression([cp.quad_over_lin(part, divisor) for part in parts])
    if isinstance(node, cp.cumsum) and node.ndim == node.args[0].ndim <= 2:
        axis = (node.axis or 0) % max(node.ndim, 1)
        if node.size > 1 and node.shape[axis] <= _LONGEST_RUNNING_SUM:
            sums = Operator(np.tri(node.shape[axis]), "running sums, with ones up to its diagonal")
            return _apply_along(sums, node.args[0], axis)
    return node


def _apply_along(matrix: cp.Expression, z: cp.Expression, axis: int) -> cp.Expression:
    return z @ transposed(matrix) if axis else matrix @ z


def _recognize_in_sum(node: cp.Expression) -> cp.Expression:
    """Replace each group of terms in a sum that makes up an operator by that operator."""
    terms = al.terms(node)
    groups: dict[object, list[int]] = {}
    for place, (_, core) in enumerate(terms):
        if core is not None and core.shape == node.shape and (z := _operand(core)) is not None:
            groups.setdefault((type(core), id(z)), []).append(place)
    replaced: dict[int, al.Term] = {}
    for places in (each for each in groups.values() if len(each) > 1):
        own = [(factor, core) for factor, core in (terms[k] for k in places) if core is not None]
        is_sliced = isinstance(own[0][1], index)
        found = _difference(own) or _stencil_of(own) if is_sliced else _recognize_partial(own)
        if found is not None:
            replaced |= dict.fromkeys(places, (0.0, None)) | {places[0]: found}
    if not replaced:
        return node
    return al.combine((replaced.get(k, term) for k, term in enumerate(terms)), node.shape)


def _operand(core: cp.Expression) -> cp.Expression | None:
    """Return Z if the term is a slice of Z, or is AZB for unnamed sparse A and B."""
    if core.size == 1:
        return None
    match core:
        case index(args=[z]):
            return z
        case cp.MulExpression(args=[cp.MulExpression(args=[left, z]), right]):
            ends = (each for each in (left, right) if type(each) is cp.Constant)
            if sum(sp.issparse(each.value) and not given_name(each) for each in ends) == 2:
                return z
    return None


def _difference(terms: Sequence[tuple[float, cp.Expression]]) -> al.Term | None:
    z, order = terms[0][1].args[0], len(terms) - 1
    keys = [rectangle(picked_by(core), z.shape) for _, core in terms]
    for axis, length in enumerate(z.shape if terms[0][1].ndim == z.ndim <= 2 else ()):
        if not all(each and not each.is_turned and each.key(1 - axis) == ALL for each in keys):
            continue
        factors = {each.key(axis).data: f for each, (f, _) in zip(keys, terms, strict=True) if each}
        shifts = [tuple(range(k, k + length - order)) for k in range(order + 1)]
        last = factors.get(shifts[-1], 0.0)
        if last and [factors.get(each) for each in shifts] == [last * c for c in _stencil(order)]:
            inner_order, z = _split_difference(z, axis)
            return last, _apply_along(
                Difference(length + inner_order, order + inner_order), z, axis
            )
    return None


def _stencil_of(terms: Sequence[tuple[float, cp.Expression]]) -> al.Term | None:
    """Return the stencil that shifted windows of an image make up, if they reach all its edges."""
    z, shape = terms[0][1].args[0], terms[0][1].shape
    if len(shape) != 2 or z.ndim != 2 or any(s.step != 1 for _, core in terms for s in core.key):
        return None
    weights = np.zeros(np.subtract(z.shape, shape) + 1)
    if len(terms) < FAMILY or not 1 < weights.size <= _WIDEST_STENCIL**2:
        return None
    for factor, core in terms:
        weights[core.key[0].start, core.key[1].start] += factor
    return 1.0, Stencil(z, shape, tuple(map(tuple, weights.tolist())))


def _split_difference(node: cp.Expression, axis: int) -> tuple[int, cp.Expression]:
    """Return (k, z) such that the node is the k-th difference of z along the axis; k may be 0."""
    if type(node) is cp.MulExpression:
        matrix = transpose_source(node.args[1]) if axis else node.args[0]
        if isinstance(matrix, Difference):
            return matrix.order, node.args[1 - axis]
    return 0, node


def _subsystems(order: int, size: int) -> Iterator[Subsystem]:
    rest = size // order if size % order == 0 else 0
    return (Subsystem(k, order, rest // k) for k in range(1, rest + 1) if rest % k == 0)


def _recognize_partial(terms: Sequence[tuple[float, cp.Expression]]) -> al.Term | None:
    factor, core = terms[0]
    z = core.args[0].args[1]
    if z.ndim != 2 or z.shape[0] != z.shape[1] or any(f != factor for f, _ in terms):
        return None
    options = itertools.chain(
        (PartialTrace.of(z, part) for part in _subsystems(len(terms), z.shape[0])),
        (PartialTranspose(z, z.shape, p) for p in _subsystems(math.isqrt(len(terms)), z.shape[0])),
    )
    written = cp.AddExpression([each for _, each in terms])
    return next(((factor, each) for each in options if _is_same_map(written, each)), None)


def _gradient(stack: cp.Expression) -> cp.Expression:
    if len(stack.args) == 2 and all(isinstance(arg, cp.reshape) for arg in stack.args):
        match stack.args[0].args[0]:
            case cp.AddExpression(args=[index(args=[image]), _]) if image.ndim == 2:
                if min(image.shape) > 1 and _is_same_map(stack, gradient := Gradient.of(image)):
                    return gradient
    return stack


def _is_same_map(written: cp.Expression, named: LinearMap) -> bool:
    """Compare two linear maps at a random point. Integer entries keep the arithmetic exact."""
    (z,) = named.args
    probe = np.random.default_rng(0).integers(2**30, size=z.shape).astype(float)
    written = Substitution([(z, cp.Constant(probe))])(written)
    is_known = all(node.args or isinstance(node, cp.Constant) for node in nodes(written))
    if not is_known or written.shape != named.shape:
        return False
    return bool(np.array_equal(Values({})(written), named.numeric([probe])))
