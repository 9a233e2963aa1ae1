"""Building simplified CVXPY expressions, so that a derived dual prints as a person writes it.

Each function gives the value that the corresponding CVXPY operation would, with numbers pulled to
the front, like terms merged and zeros dropped. Arrays are never multiplied out, so the user's names
for them survive. Sums are in `sums`, which defines a term as a pair (factor, core): a number times
an expression. This module adds products and the other linear atoms.
"""

from collections.abc import Iterable, Sequence

import cvxpy as cp
import numpy as np

from duality.model.internals import (
    DivExpression,
    NegExpression,
    Promote,
    index,
    special_index,
    with_args,
)
from duality.model.quadratic_forms import Factor
from duality.model.sums import (
    Term,
    add,
    combine,
    filled,
    fit,
    is_zero,
    key,
    merged,
    number,
    pull_factor,
    reshape,
    scale,
    split,
    subtract,
    terms,
    tidy,
    uniform,
)
from duality.model.symmetry import conjugate_transpose, is_hermitian, transposed
from duality.model.trees import literal, structure, transpose_source

#: What this module passes on from `sums`.
__all__ = [
    "Term",
    "add",
    "combine",
    "fit",
    "is_zero",
    "key",
    "merged",
    "number",
    "reshape",
    "scale",
    "split",
    "subtract",
    "terms",
    "tidy",
    "uniform",
]


def times(data: cp.Expression, node: cp.Expression) -> cp.Expression:
    """Return the entrywise product of a constant and an expression."""
    shape = np.broadcast_shapes(data.shape, node.shape)
    (a, left), (b, right) = split(data), split(node)
    if left is None or right is None:
        core = right if left is None else left
    elif left.size == 1 and right.size == 1:
        core = cp.multiply(fit(left, ()), fit(right, ()))
    else:
        core = cp.multiply(fit(left, shape), fit(right, shape))
    return combine(_scaled(a * b, core), shape)


def _scaled(factor: float, core: cp.Expression | None) -> list[Term]:
    return [(factor, None)] if core is None else terms(core, factor)


def divide(node: cp.Expression, data: cp.Expression) -> cp.Expression:
    """Return the entrywise quotient of an expression by a constant."""
    shape = np.broadcast_shapes(data.shape, node.shape)
    (a, top), (b, bottom) = split(node), split(data)
    if bottom is None or not a:
        return combine(_scaled(a / b, top), shape)
    inner_shape = () if bottom.size == 1 and (top is None or top.size == 1) else shape
    return combine([(a / b, filled(top, inner_shape) / fit(bottom, inner_shape))], shape)


def matmul(left: cp.Expression, right: cp.Expression) -> cp.Expression:
    """Return a matrix product in which one side is constant."""
    if left.ndim == right.ndim == 1 and not left.is_complex() and not right.is_complex():
        return inner(left, right)
    (a, p), (b, q) = split(left), split(right)
    p, q = filled(p, left.shape), filled(q, right.shape)
    product = _cancel_inverse(p, q) if type(q) is cp.MulExpression else None
    product = p @ q if product is None else product
    return combine(_scaled(a * b, product), product.shape)


def _cancel_inverse(left: cp.Expression, right: cp.Expression) -> cp.Expression | None:
    """Simplify P(P⁻¹e) = e, R(P⁻¹e) = R⁻ᵀe or Rᵀ(R⁻ᵀe) = e, for P = RᵀR. Else return None."""
    factor, rest = right.args
    if not isinstance(factor, Factor):
        return None
    gram = factor.gram
    if factor.power == -1 and left is gram.root:
        return gram.inverse_root @ rest
    if factor.power == -1 and structure(left) == structure(
        filled(split(gram.matrix)[1], gram.shape)
    ):
        return scale(1 / split(gram.matrix)[0], rest)
    if factor.power == -0.5 and transpose_source(left) is gram.root:
        return rest
    return None


def total(node: cp.Expression) -> cp.Expression:
    """Return the sum of all entries."""
    parts: list[Term] = []
    for factor, core in terms(node):
        if core is None or core.size == 1:
            parts.append((factor * node.size, core))
        elif isinstance(core, cp.multiply) and isinstance(core.args[0], Promote):
            parts += terms(times(core.args[0].args[0], total(core.args[1])), factor)
        elif isinstance(core, cp.multiply) and core.ndim == 1 and core.args[0].is_constant():
            real = not any(arg.is_complex() for arg in core.args)
            parts += terms(inner(*core.args) if real else cp.sum(core), factor)
        else:
            parts.append((factor, cp.sum(core)))
    return combine(parts, ())


def inner(left: cp.Expression, right: cp.Expression) -> cp.Expression:
    """Return Re⟨left, right⟩, where one side is constant."""
    data, other = (left, right) if left.is_constant() else (right, left)
    if data.is_complex() and other.is_complex():
        (a, p), (b, q) = split(data), split(other)
        product = cp.multiply(conj(filled(p, data.shape)), filled(q, other.shape))
        return scale(a * b, real(cp.sum(product)))
    data, other = real(data), real(other)
    if not other.shape and (value := literal(data)) is not None:
        return scale(value, other)
    parts: list[Term] = []
    for a, p in terms(data):
        for b, q in terms(other):
            if p is None or p.size == 1:
                core = times(filled(p, ()), total(filled(q, other.shape)))
            elif q is None or q.size == 1:
                core = times(cp.sum(p), filled(q, ()))
            else:
                core = p @ q if p.ndim == 1 else cp.sum(cp.multiply(p, q))
            parts += terms(core, a * b)
    return combine(parts, ())


def real(node: cp.Expression) -> cp.Expression:
    """Return the real part."""
    return pull_factor(cp.real(node), node) if node.is_complex() else node


def conj(node: cp.Expression) -> cp.Expression:
    """Return the complex conjugate."""
    if not node.is_complex():
        return node
    return node.args[0] if isinstance(node, cp.conj) else cp.conj(node)


def flat(node: cp.Expression) -> cp.Expression:
    """Return the node as a vector, in column-major order."""
    return reshape(node, (node.size,))


def rows(parts: Iterable[cp.Expression]) -> cp.Expression:
    """Return the matrix that has each part, flattened, as a row."""
    return cp.vstack([*map(flat, parts)])


def transpose(node: cp.Expression) -> cp.Expression:
    """Return nodeᵀ, which for a symmetric node is the node itself."""
    if not node.is_complex() and node.ndim == 2 and is_hermitian(node):
        return node
    factor, core = split(node)
    shape = node.shape[::-1]
    return combine([(factor, core if core is None or core.size == 1 else transposed(core))], shape)


def symmetric(node: cp.Expression) -> cp.Expression:
    """Return the Hermitian part, leaving alone the terms that are Hermitian already."""
    if is_hermitian(node):
        return node
    parts: list[Term] = []
    for factor, core in terms(node):
        whole = filled(core, node.shape)
        if not is_hermitian(whole):
            parts += [(factor / 2, whole), (factor / 2, conjugate_transpose(whole))]
        else:
            parts.append((factor, core))
    return combine(parts, node.shape)


def take(node: cp.Expression, where: object) -> cp.Expression:
    """Return node[where]."""
    return pull_factor(node[where], node)


def rebuild(atom: cp.Expression, args: Sequence[cp.Expression]) -> cp.Expression:
    """Return the atom on new arguments, simplified as the functions above would build it."""
    if isinstance(atom, cp.multiply):
        return times(*args) if args[0].is_constant() else times(*args[::-1])
    if isinstance(atom, DivExpression):
        return divide(*args)
    if type(atom) is cp.MulExpression and all(arg.ndim in (1, 2) for arg in args):
        return matmul(*args)
    if isinstance(atom, cp.Sum) and not atom.shape:
        return total(args[0])
    if isinstance(atom, cp.reshape):
        return reshape(args[0], atom.shape, atom.order)
    if isinstance(atom, cp.transpose) and atom.axes is None and atom.ndim == 2:
        return transpose(args[0])
    if isinstance(atom, index | special_index | cp.Sum | cp.Trace):
        return pull_factor(atom, args[0])
    if (degree := _homogeneity_degree(atom)) and not is_zero(args[0]):
        factor, core = split(args[0])
        inside = with_args(atom, [filled(core, args[0].shape), *args[1:]])
        return scale(abs(factor) ** degree, inside)
    node = with_args(atom, args)
    if isinstance(atom, cp.AddExpression | NegExpression | Promote):
        return tidy(combine(terms(node), atom.shape))
    return node


def _homogeneity_degree(atom: cp.Expression) -> int:
    """Return k such that atom(cz) = |c|ᵏ atom(z), or 0 if none is known."""
    if isinstance(atom, cp.quad_over_lin | cp.QuadForm) or getattr(atom, "p_used", 0) == 2:
        return 2
    norms = (cp.abs, cp.norm1, cp.norm_inf, cp.normNuc, cp.sigma_max)
    return int(isinstance(atom, norms) or (isinstance(atom, cp.Pnorm) and atom.p > 1))


def real_parts(node: cp.Expression) -> list[cp.Expression]:
    """Return [Re node, Im node] for a complex node, and [node] for a real one."""
    return [cp.real(node), cp.imag(node)] if node.is_complex() else [node]
