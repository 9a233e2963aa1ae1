"""Sums, norms and relations over all the entries of a matrix, with indices where those are clearer.

f1ᵀ + 1gᵀ ≤ C        reads   fᵢ + gⱼ ≤ Cᵢⱼ for all i, j
u₀e₀ᵀ + u₁e₁ᵀ = W    reads   u₀ = W₀ and u₁ = W₁, which `rolling` may then give an index
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

from duality.paper.formula import constructors as sy
from duality.paper.formula.entries import entry, key_of, positions_of, product
from duality.paper.formula.tree import (
    ALL,
    ONE,
    SCALAR,
    Expr,
    Op,
    Symbol,
    index,
    label,
    unused_index,
)

#: A matrix is cut into at most this many parts, or this many for each term that is placed in it.
_MOST_PARTS, _PARTS_PER_TERM = 5000, 4


def _entrywise_nodes(node: Expr) -> Iterator[Expr]:
    """The arrays that the node combines entry by entry, and the nodes that combine them."""
    if not node.is_scalar:
        yield node
        combines = node.op in (Op.SUM, Op.PRODUCT, Op.POWER, Op.CONJUGATE, Op.TRANSPOSE)
        if combines or node.data in sy.ENTRYWISE:
            for arg in node.args:
                yield from _entrywise_nodes(arg)


def _wants_indices(*nodes: Expr) -> bool:
    """Whether one holds a broadcast, or a vector that is given entry by entry."""
    for node in itertools.chain.from_iterable(map(_entrywise_nodes, nodes)):
        if node.op is Op.OVER and node.data.kind == "rows":
            return True
        if node.op is Op.CHAIN:
            first, last = node.args[0], node.args[-1]
            if (first.op, first.shape[1]) == (Op.ONES, 1) or (last.op, last.shape[0]) == (
                Op.ONES,
                1,
            ):
                return True
    return False


def _is_curved(node: Expr) -> bool:
    return any(
        each.op is Op.POWER or (each.data in sy.ENTRYWISE and each.data not in ("Re", "Im"))
        for each in _entrywise_nodes(node)
    )


def _whole(key: Expr, length: int) -> Expr:
    return Expr(Op.RANGE, (key, label(0), label(length - 1)))


def each_entry(kind: str, build: Callable[..., Expr], *nodes: Expr) -> Expr:
    """Σᵢⱼ, maxᵢⱼ or the like, of what `build` makes of the nodes' entries (i, j)."""
    shape, start = next((n.shape for n in nodes if not n.is_scalar), SCALAR), unused_index(*nodes)
    keys = [index(start + axis) if length > 1 else ALL for axis, length in enumerate(shape)]
    clauses = [_whole(key, n) for key, n in zip(keys, shape, strict=True) if n > 1]
    body = build(*(entry(node, *keys) for node in nodes))
    numbers = tuple(key.data.number for key in keys if key != ALL)
    return sy.over(kind, numbers, body, *clauses, shape=SCALAR) if clauses else body


def along(axis: int, build: Callable[[Expr], Expr], node: Expr) -> Expr:
    """The vector of what `build` makes of each column (axis 0) or each row (axis 1)."""
    # `build` may bring two indices of its own.
    key, length = index(unused_index(node) + 2), node.shape[1 - axis]
    body = build(entry(node, ALL, key) if axis == 0 else sy.transpose(entry(node, key)))
    if length == 1:
        return body
    return sy.over("rows", (key.data.number,), body, _whole(key, length), shape=(length, 1))


def _placement(term: Expr) -> tuple[Expr, Expr]:
    """The rows and the columns outside which the term is plainly 0."""
    array = sy.apart(term)[1]
    links = array.args if array.op is Op.CHAIN else (array,)
    first, last = links[0], links[-1].args[0] if links[-1].op is Op.TRANSPOSE else ONE
    rows, columns = (
        each.args[0] if each.op is Op.UNIT and each.args[0].op is Op.LABEL else ALL
        for each in (first, last)
    )
    return rows, columns


def _partition(keys: set[Expr], length: int) -> list[Expr] | None:
    """Keys that cut an axis so that each part lies inside or outside each of these keys."""
    groups = [positions_of(key, length) for key in keys if key != ALL]
    if not groups:
        return [ALL]
    covered = {position for each in groups for position in each}
    wide = [each for each in groups if len(each) > 1]
    if wide and len(covered) == sum(map(len, groups)):
        rest = [position for position in range(length) if position not in covered]
        return [key_of(each, length) for each in sorted([*map(list, groups), rest]) if each]
    # Slices that are shifted against each other meet entry by entry. Other overlaps stay sums.
    are_shifts = all(
        list(each) == list(range(each[0], each[-1] + 1)) and 2 * len(each) > length for each in wide
    )
    return [label(position) for position in range(length)] if are_shifts else None


def _parts(*sides: Expr) -> list[list[Expr]] | None:
    """Matrices that are sums of terms placed in rows or columns, cut into those rows or columns."""
    shape = next((side.shape for side in sides if not side.is_scalar), SCALAR)
    terms = [(i, term, _placement(term)) for i, side in enumerate(sides) for term in sy.terms(side)]
    placed = [keys for _, _, keys in terms if keys != (ALL, ALL)]
    if len(set(placed)) < 2:
        return None
    down, across = (_partition({keys[axis] for keys in placed}, shape[axis]) for axis in (0, 1))
    if down is None or across is None:
        return None
    if len(down) * len(across) > max(_MOST_PARTS, _PARTS_PER_TERM * len(placed)):
        return None
    cells = {keys: [list[Expr]() for _ in sides] for keys in itertools.product(down, across)}
    owners = [
        {position: key for key in cut for position in positions_of(key, length)}
        for cut, length in zip((down, across), shape, strict=True)
    ]
    for side, term, keys in terms:
        touched = (
            cut if key == ALL else dict.fromkeys(owner[p] for p in positions_of(key, 0))
            for key, cut, owner in zip(keys, (down, across), owners, strict=True)
        )
        for rows, columns in itertools.product(*touched):
            cells[rows, columns][side].append(entry(term, rows, columns))
    return [[_upright(sy.add(*each)) for each in cell] for cell in cells.values()]


def _upright(node: Expr) -> Expr:
    """A row as a column, where only its entries matter."""
    return sy.transpose(node) if node.shape[0] == 1 else node


def _unrolled(node: Expr) -> Expr:
    """The matrix inside vec, where only its entries matter."""
    scalar, array = sy.apart(node)
    return _upright(sy.times(scalar, array.args[0]) if array.data == "vec" else node)


def total(node: Expr) -> Expr:
    """The sum of all entries."""
    scalar, array = sy.apart(_unrolled(node))
    if array == ONE or array.op is Op.ONES:
        return sy.scale(math.prod(array.shape), scalar)
    if array.data == "abs" and array.shape[1] == 1 and not _wants_indices(array):
        return sy.times(scalar, norm(array.args[0], 1))
    if array.op is Op.PRODUCT and len(array.args) == 2 and not _is_curved(array):
        return sy.times(scalar, inner(sy.conjugate(array.args[0]), array.args[1]))
    if array.shape[1] == 1 and not _is_curved(array) and not _wants_indices(array):
        return sy.times(scalar, product(sy.ones(array.shape[::-1]), array))
    return sy.times(scalar, each_entry("sum", lambda each: each, array))


def inner(left: Expr, right: Expr) -> Expr:
    """⟨left, right⟩, the sum of conj(left) · right over all entries."""
    (a, p), (b, q) = sy.apart(_upright(left)), sy.apart(_upright(right))
    return sy.times(sy.conjugate(a), b, _inner(p, q))


def _inner(p: Expr, q: Expr) -> Expr:
    if p == ONE or p.op is Op.ONES:
        return total(q)
    if q == ONE or q.op is Op.ONES:
        return total(sy.conjugate(p))
    if Op.IDENTITY in (p.op, q.op):
        return sy.trace(q if p.op is Op.IDENTITY else sy.conjugate(p))
    if q.data == "Re" and sy.is_real(p):
        return sy.real(inner(p, q.args[0]))
    if _is_curved(p) or _is_curved(q) or _wants_indices(p, q):
        return each_entry("sum", lambda x, y: sy.times(sy.conjugate(x), y), p, q)
    if q.op is Op.SUM and (parts := _parts(p, q)):
        return sy.add(*(inner(*each) for each in parts))
    if p.shape[1] == 1:
        return product(sy.adjoint(p), q)
    return sy.call("inner", p, q)


def norm(node: Expr, p: float) -> Expr:
    """The p-norm of all the entries."""
    shared, inside = sy.content(_unrolled(node)) if p >= 1 else (1.0, _unrolled(node))
    if sy.is_zero(inside):
        result = sy.number(0)
    elif inside.is_scalar:
        result = sy.entrywise("abs", inside)
    elif p == 1 and (parts := _parts(inside)):
        result = sy.add(*(norm(each, 1) for (each,) in parts))
    elif p == 1 and (inside.shape[1] > 1 or _wants_indices(inside)):
        result = each_entry("sum", lambda each: sy.entrywise("abs", each), inside)
    elif p == math.inf and _wants_indices(inside):
        result = each_entry("max", lambda each: sy.entrywise("abs", each), inside)
    else:
        result = sy.call("norm", inside, sy.number(p))
    return sy.scale(abs(shared), result)


def _homogeneous(node: Expr) -> tuple[Expr, Expr]:
    """The square of the real scalars that an array holds, and the array without them."""
    scalar, array = sy.apart(node)
    if node.is_scalar or not sy.is_real(scalar):
        scalar, array = ONE, node
    shared, array = sy.content(array)
    return sy.power(sy.scale(shared, scalar), 2), array


def squares(node: Expr) -> Expr:
    """The sum of the squares of all entries."""
    front, array = _homogeneous(_unrolled(node))
    if array.is_scalar and sy.is_real(array):
        return sy.times(front, sy.power(array, 2))
    if parts := _parts(array):
        return sy.times(front, sy.add(*(squares(each) for (each,) in parts)))
    if _wants_indices(array):
        return sy.times(front, each_entry("sum", squares, array))
    return sy.times(front, sy.power(norm(array, 2), 2))


def quadratic_form(node: Expr, matrix: Expr) -> Expr:
    """zᴴPz, or its trace if z is a matrix."""
    front, array = _homogeneous(node)
    return sy.times(front, sy.trace(sy.chain(sy.adjoint(array), matrix, array)))


def relation(sign: str | Symbol, *sides: Expr) -> Expr:
    """The sides, with the sign between them, or as a tuple in the cone that has this symbol."""
    return Expr(Op.RELATION, sides, SCALAR, sign)


def entrywise_relations(sign: str, sides: Sequence[Expr]) -> list[Expr]:
    """A relation that holds entry by entry, as one line or as one for each row or column."""
    if all(len(side.shape) == 2 for side in sides):
        sides = [_upright(side) for side in sides]
        if parts := _parts(*sides):
            kept = (each for each in parts if len(set(each)) > 1)
            return [line for each in kept for line in entrywise_relations(sign, each)]
        if _wants_indices(*sides):
            return [each_entry("all", lambda *each: relation(sign, *each), *sides)]
    return [relation(sign, *sides)]
