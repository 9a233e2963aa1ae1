"""CVXPY expressions as sums of terms, with like terms merged and zeros dropped.

A term is a pair (factor, core): a number times an expression. Arrays are never multiplied out, so
the user's names for them survive. Other modules call these functions through `algebra`.
"""

from collections.abc import Hashable, Iterable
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
from duality.model.trees import literal, structure

#: A number times an expression. None stands for 1, and an expression of size 1 is broadcast.
Term = tuple[float, cp.Expression | None]
#: Two factors cancel if their sum is at most this fraction of their size.
_CANCELLED = 4 * np.finfo(float).eps


@lru_cache(maxsize=256)
def number(value: float, shape: Shape = ()) -> cp.Expression:
    """Return a constant of this shape, filled with the value. Loops reuse a few, so it caches."""
    return fit(cp.Constant(float(value) + 0.0), shape)


def fit(node: cp.Expression, shape: Shape) -> cp.Expression:
    """Broadcast or reshape the node to `shape`."""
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
    """Return factor · node as a flat list of terms."""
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
    """Add up like terms, and leave out those that cancel."""
    sums: dict[Hashable, Term] = {}
    for factor, core in parts:
        kind = None if core is None else structure(core)
        before = sums.get(kind, (0.0, None))[0]
        cancels = abs(before + factor) <= _CANCELLED * abs(factor)
        sums[kind] = (0.0 if cancels else before + factor, core)
    return [term for term in sums.values() if term[0]]


def combine(parts: Iterable[Term], shape: Shape) -> cp.Expression:
    """Return the sum of the terms, as an expression of this shape."""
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
    """Return the sum of the expressions."""
    if len(parts) == 1:
        return parts[0]
    shape = max((part.shape for part in parts), key=lambda shape: (prod(shape), len(shape)))
    return combine((term for part in parts for term in terms(part)), shape)


def scale(factor: float, node: cp.Expression) -> cp.Expression:
    """Return factor · node."""
    return node if factor == 1 else combine(terms(node, float(factor)), node.shape)


def subtract(left: cp.Expression, right: cp.Expression) -> cp.Expression:
    """Return left − right."""
    return add(left, scale(-1, right))


def key(node: cp.Expression) -> Hashable:
    """Return a key that is equal for two sums of the same terms, in any order."""
    return frozenset((f, None if core is None else structure(core)) for f, core in terms(node))


def tidy(node: cp.Expression) -> cp.Expression:
    """Reorder a sum: positive terms first, data after variables, and a bare number last."""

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
    """Check whether the node is written as 0."""
    return not any(factor for factor, _ in terms(node))


def split(node: cp.Expression) -> Term:
    """Write the node as one term. A sum whose terms are all negative gets the factor −1."""
    parts = terms(node)
    if len(parts) <= 1:
        return parts[0] if parts else (0.0, None)
    shape = () if all(core is None or core.size == 1 for _, core in parts) else node.shape
    if all(factor < 0 for factor, _ in parts):
        return -1.0, combine(((-factor, core) for factor, core in parts), shape)
    return 1.0, node if shape == node.shape else combine(parts, shape)


def uniform(node: cp.Expression) -> cp.Expression | None:
    """Return the scalar expression that fills the node, or None if its terms are not scalars."""
    parts = terms(node)
    return combine(parts, ()) if all(core is None or core.size == 1 for _, core in parts) else None


def filled(core: cp.Expression | None, shape: Shape) -> cp.Expression:
    """Return a term's core as an expression of this shape."""
    return number(1.0, shape) if core is None else fit(core, shape)


def reshape(node: cp.Expression, shape: Shape, order: str = "F") -> cp.Expression:
    """Reshape the node, in column-major order unless `order` says otherwise."""
    if isinstance(node, cp.reshape) and node.order == order:
        node = node.args[0]
    if node.shape == shape:
        return node
    return pull_factor(cp.reshape(node, shape, order=order), node)


def pull_factor(atom: cp.Expression, arg: cp.Expression) -> cp.Expression:
    """Return a linear atom of the one argument `arg`, with arg's factor moved in front."""
    factor, core = split(arg)
    rearranges = isinstance(atom, cp.reshape | index | special_index)
    if not factor or (rearranges and (core is None or core.size == 1)):
        return combine([(factor, core)], atom.shape)
    is_entry = type(atom) is index and atom.size == 1
    if is_entry and isinstance(core, Hstack) and core.shape == (len(core.args),):
        return scale(factor, reshape(core.args[atom.key[0].start], atom.shape))
    return combine([(factor, with_args(atom, [filled(core, arg.shape)]))], atom.shape)
