"""Building CVXPY expressions in their simplest spelling.

Each function returns what the CVXPY function of that name would, with numbers pulled to the front,
like terms merged and zeros dropped. Arrays are never folded, so the user's names survive. A term is
a number, its factor, times an expression, its core.
"""

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from math import prod

import cvxpy as cp
import numpy as np

from duality.model.internals import (
    DivExpression,
    Hstack,
    NegExpression,
    Promote,
    Shape,
    assembled,
    index,
    special_index,
    with_args,
)
from duality.model.quadratic_forms import Factor
from duality.model.symmetry import conjugate_transpose, is_hermitian, transposed
from duality.model.trees import literal, structure, transpose_source

#: A number times an expression. None stands for 1, and an expression of size 1 is broadcast.
Term = tuple[float, cp.Expression | None]
#: What is left of two numbers that differ only by rounding.
_CANCELLED = 4 * np.finfo(float).eps


@lru_cache(maxsize=256)
def number(value: float, shape: Shape = ()) -> cp.Expression:
    """A constant of this shape, filled with the value. A loop uses the same few again and again."""
    return fit(cp.Constant(float(value) + 0.0), shape)


def fit(node: cp.Expression, shape: Shape) -> cp.Expression:
    """Broadcast to `shape`."""
    if node.shape == shape:
        return node
    if node.size == 1:
        if node.shape:
            node = node.args[0] if isinstance(node, cp.reshape | Promote) else node
            node = cp.reshape(node, (), order="F") if node.shape else node
        return Promote(node, shape) if shape else node
    if node.size == prod(shape):
        return cp.reshape(node, shape, order="F")
    if len(shape) == 2:
        # As products with ones these print as people write them, and compile faster.
        if node.shape == (shape[0], 1):
            return node @ np.ones((1, shape[1]))
        return np.ones((shape[0], 1)) @ reshape(node, (1, shape[1]))
    return cp.broadcast_to(node, shape)


def terms(node: cp.Expression, factor: float = 1.0) -> list[Term]:
    """The node, times the factor, as a flat sum of terms."""
    # This runs for every node, and `isinstance` is slow on CVXPY's abstract classes.
    kind = type(node)
    if kind is cp.AddExpression:
        args = (arg if arg.size == 1 else fit(arg, node.shape) for arg in node.args)
        return [term for arg in args for term in terms(arg, factor)]
    if kind is NegExpression:
        return terms(node.args[0], -factor)
    if kind is Promote:
        return terms(node.args[0], factor)
    if (value := literal(node)) is not None:
        return [(factor * value, None)] if value else []
    if kind is cp.multiply:
        for scalar, other in (node.args, node.args[::-1]):
            if (value := literal(scalar)) is not None:
                return terms(other, factor * value)
    if kind is DivExpression and (value := literal(node.args[1])):
        return terms(node.args[0], factor / value)
    return [(factor, node)]


def merged(parts: Iterable[Term]) -> list[Term]:
    """The terms, with like ones added up and those that cancel left out."""
    sums: dict[Hashable, Term] = {}
    for factor, core in parts:
        kind = None if core is None else structure(core)
        before = sums.get(kind, (0.0, None))[0]
        cancels = abs(before + factor) <= _CANCELLED * abs(factor)
        sums[kind] = (0.0 if cancels else before + factor, core)
    return [term for term in sums.values() if term[0]]


def combine(parts: Iterable[Term], shape: Shape) -> cp.Expression:
    """The sum of the terms."""
    parts = list(parts)
    parts = merged(parts) if len(parts) > 1 else parts
    built = [fit(_product(factor, core), shape) for factor, core in parts if factor]
    if not built:
        return number(0.0, shape)
    if len(built) == 1:
        return built[0]
    is_nested = cp.AddExpression in map(type, built)
    return cp.AddExpression(built) if is_nested else assembled(cp.AddExpression, built)


def _product(factor: float, core: cp.Expression | None) -> cp.Expression:
    if core is None:
        return number(factor)
    if abs(factor) == 1:
        return core if factor == 1 else assembled(NegExpression, [core])
    return assembled(cp.multiply, [number(factor, core.shape), core])


def add(*parts: cp.Expression) -> cp.Expression:
    """The sum of the parts."""
    if len(parts) == 1:
        return parts[0]
    shape = max((part.shape for part in parts), key=lambda shape: (prod(shape), len(shape)))
    return combine((term for part in parts for term in terms(part)), shape)


def scale(factor: float, node: cp.Expression) -> cp.Expression:
    """factor · node"""
    return node if factor == 1 else combine(terms(node, float(factor)), node.shape)


def subtract(left: cp.Expression, right: cp.Expression) -> cp.Expression:
    """left − right"""
    return add(left, scale(-1, right))


def key(node: cp.Expression) -> Hashable:
    """Equal for two sums of the same terms, in any order."""
    return frozenset((f, None if core is None else structure(core)) for f, core in terms(node))


def tidy(node: cp.Expression) -> cp.Expression:
    """The same sum with positive terms first, data after variables, and a bare number last."""

    def place(term: Term) -> tuple[bool, bool, bool]:
        factor, core = term
        return factor < 0, core is None, core is None or core.is_constant()

    written = terms(node)
    parts = sorted(written, key=place)
    if len(parts) > 2:
        parts.sort(key=lambda term: term[1] is None)
    is_in_order = all(new is old for new, old in zip(parts, written, strict=True))
    return (
        node if is_in_order and isinstance(node, cp.AddExpression) else combine(parts, node.shape)
    )


def is_zero(node: cp.Expression) -> bool:
    """Whether the node is written as 0."""
    return not any(factor for factor, _ in terms(node))


def split(node: cp.Expression) -> Term:
    """A number and the rest. A sum that is negative throughout gives up its sign."""
    parts = terms(node)
    if len(parts) <= 1:
        return parts[0] if parts else (0.0, None)
    shape = () if all(core is None or core.size == 1 for _, core in parts) else node.shape
    if all(factor < 0 for factor, _ in parts):
        return -1.0, combine(((-factor, core) for factor, core in parts), shape)
    return 1.0, node if shape == node.shape else combine(parts, shape)


def uniform(node: cp.Expression) -> cp.Expression | None:
    """The scalar that fills the expression, if one does."""
    parts = terms(node)
    return combine(parts, ()) if all(core is None or core.size == 1 for _, core in parts) else None


def _filled(core: cp.Expression | None, shape: Shape) -> cp.Expression:
    return number(1.0, shape) if core is None else fit(core, shape)


def times(data: cp.Expression, node: cp.Expression) -> cp.Expression:
    """The entrywise product of a constant and an expression."""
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
    """The entrywise quotient of an expression by a constant."""
    shape = np.broadcast_shapes(data.shape, node.shape)
    (a, top), (b, bottom) = split(node), split(data)
    if bottom is None or not a:
        return combine(_scaled(a / b, top), shape)
    inner_shape = () if bottom.size == 1 and (top is None or top.size == 1) else shape
    return combine([(a / b, _filled(top, inner_shape) / fit(bottom, inner_shape))], shape)


def matmul(left: cp.Expression, right: cp.Expression) -> cp.Expression:
    """A matrix product in which one side is constant."""
    if left.ndim == right.ndim == 1 and not left.is_complex() and not right.is_complex():
        return inner(left, right)
    (a, p), (b, q) = split(left), split(right)
    p, q = _filled(p, left.shape), _filled(q, right.shape)
    product = _cancelled(p, q) if type(q) is cp.MulExpression else None
    product = p @ q if product is None else product
    return combine(_scaled(a * b, product), product.shape)


def _cancelled(left: cp.Expression, right: cp.Expression) -> cp.Expression | None:
    """P(P⁻¹e) = e, R(P⁻¹e) = R⁻ᵀe and Rᵀ(R⁻ᵀe) = e."""
    factor, rest = right.args
    if not isinstance(factor, Factor):
        return None
    gram = factor.gram
    if factor.power == -1 and left is gram.root:
        return gram.inverse_root @ rest
    if factor.power == -1 and structure(left) == structure(
        _filled(split(gram.matrix)[1], gram.shape)
    ):
        return scale(1 / split(gram.matrix)[0], rest)
    if factor.power == -0.5 and transpose_source(left) is gram.root:
        return rest
    return None


def total(node: cp.Expression) -> cp.Expression:
    """The sum of all entries."""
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
    """Re⟨left, right⟩, where one side is constant."""
    data, other = (left, right) if left.is_constant() else (right, left)
    if data.is_complex() and other.is_complex():
        (a, p), (b, q) = split(data), split(other)
        product = cp.multiply(conj(_filled(p, data.shape)), _filled(q, other.shape))
        return scale(a * b, real(cp.sum(product)))
    data, other = real(data), real(other)
    if not other.shape and (value := literal(data)) is not None:
        return scale(value, other)
    parts: list[Term] = []
    for a, p in terms(data):
        for b, q in terms(other):
            if p is None or p.size == 1:
                core = times(_filled(p, ()), total(_filled(q, other.shape)))
            elif q is None or q.size == 1:
                core = times(cp.sum(p), _filled(q, ()))
            else:
                core = p @ q if p.ndim == 1 else cp.sum(cp.multiply(p, q))
            parts += terms(core, a * b)
    return combine(parts, ())


def real(node: cp.Expression) -> cp.Expression:
    """The real part."""
    return _through(cp.real(node), node) if node.is_complex() else node


def conj(node: cp.Expression) -> cp.Expression:
    """The complex conjugate."""
    if not node.is_complex():
        return node
    return node.args[0] if isinstance(node, cp.conj) else cp.conj(node)


def reshape(node: cp.Expression, shape: Shape, order: str = "F") -> cp.Expression:
    """The node in another shape, column-major unless `order` says otherwise."""
    if isinstance(node, cp.reshape) and node.order == order:
        node = node.args[0]
    if node.shape == shape:
        return node
    return _through(cp.reshape(node, shape, order=order), node)


def flat(node: cp.Expression) -> cp.Expression:
    """The node as a vector, in column-major order."""
    return reshape(node, (node.size,))


def rows(parts: Iterable[cp.Expression]) -> cp.Expression:
    """The matrix that has each part, flattened, as a row."""
    return cp.vstack([*map(flat, parts)])


def transpose(node: cp.Expression) -> cp.Expression:
    """nodeᵀ, which for a symmetric node is the node."""
    if not node.is_complex() and node.ndim == 2 and is_hermitian(node):
        return node
    factor, core = split(node)
    shape = node.shape[::-1]
    return combine([(factor, core if core is None or core.size == 1 else transposed(core))], shape)


def symmetric(node: cp.Expression) -> cp.Expression:
    """The Hermitian part, taken term by term and only where it changes something."""
    if is_hermitian(node):
        return node
    parts: list[Term] = []
    for factor, core in terms(node):
        whole = _filled(core, node.shape)
        if not is_hermitian(whole):
            parts += [(factor / 2, whole), (factor / 2, conjugate_transpose(whole))]
        else:
            parts.append((factor, core))
    return combine(parts, node.shape)


def _through(atom: cp.Expression, arg: cp.Expression) -> cp.Expression:
    """A linear atom of one argument, with the argument's number moved in front."""
    factor, core = split(arg)
    rearranges = isinstance(atom, cp.reshape | index | special_index)
    if not factor or (rearranges and (core is None or core.size == 1)):
        return combine([(factor, core)], atom.shape)
    is_entry = type(atom) is index and atom.size == 1
    if is_entry and isinstance(core, Hstack) and core.shape == (len(core.args),):
        return scale(factor, reshape(core.args[atom.key[0].start], atom.shape))
    return combine([(factor, with_args(atom, [_filled(core, arg.shape)]))], atom.shape)


def take(node: cp.Expression, where: object) -> cp.Expression:
    """node[where]"""
    return _through(node[where], node)


def rebuild(atom: cp.Expression, args: Sequence[cp.Expression]) -> cp.Expression:
    """The atom on new arguments, simplified as far as the functions above would have."""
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
        return _through(atom, args[0])
    if (degree := _degree(atom)) and not is_zero(args[0]):
        factor, core = split(args[0])
        inside = with_args(atom, [_filled(core, args[0].shape), *args[1:]])
        return scale(abs(factor) ** degree, inside)
    node = with_args(atom, args)
    if isinstance(atom, cp.AddExpression | NegExpression | Promote):
        return tidy(combine(terms(node), atom.shape))
    return node


def _degree(atom: cp.Expression) -> int:
    """k where atom(cz) = |c|ᵏ atom(z), or 0."""
    if isinstance(atom, cp.quad_over_lin | cp.QuadForm) or getattr(atom, "p_used", 0) == 2:
        return 2
    norms = (cp.abs, cp.norm1, cp.norm_inf, cp.normNuc, cp.sigma_max)
    return int(isinstance(atom, norms) or (isinstance(atom, cp.Pnorm) and atom.p > 1))


def real_parts(node: cp.Expression) -> list[cp.Expression]:
    """The real and the imaginary part of a complex node; or a real one alone."""
    return [cp.real(node), cp.imag(node)] if node.is_complex() else [node]
