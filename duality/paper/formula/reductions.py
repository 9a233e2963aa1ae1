"""Write sums, norms and relations over all entries of a matrix, with indices where clearer.

    f1ᵀ + 1gᵀ ≤ C        becomes   fᵢ + gⱼ ≤ Cᵢⱼ for all i, j
    u₀e₀ᵀ + u₁e₁ᵀ = W    becomes   u₀ = W₀ and u₁ = W₁

`indexed_sums.py` may then give the separate lines an index. A *key* selects along one axis.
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
    walk,
)

#: A matrix is cut into at most this many parts, or this many for each term that is placed in it.
_MOST_PARTS, _PARTS_PER_TERM = 5000, 4


def _entrywise_nodes(node: Expr) -> Iterator[Expr]:
    """Yield the arrays that the node combines entry by entry, and the nodes that combine them."""
    if not node.is_scalar:
        yield node
        combines = node.op in (Op.SUM, Op.PRODUCT, Op.POWER, Op.CONJUGATE, Op.TRANSPOSE)
        if combines or node.data in sy.ENTRYWISE:
            for arg in node.args:
                yield from _entrywise_nodes(arg)


def _needs_indices(*nodes: Expr) -> bool:
    """Return whether a node holds a broadcast, or a vector that is given entry by entry."""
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


def _is_nonlinear(node: Expr) -> bool:
    return any(
        each.op is Op.POWER or (each.data in sy.ENTRYWISE and each.data not in ("Re", "Im"))
        for each in _entrywise_nodes(node)
    )


def _full_range(key: Expr, length: int) -> Expr:
    return Expr(Op.RANGE, (key, label(0), label(length - 1)))


def each_entry(kind: str, build: Callable[..., Expr], *nodes: Expr) -> Expr:
    """Return Σᵢⱼ, maxᵢⱼ or another `kind` of reduction of build(a[i, j], b[i, j], …)."""
    shape, start = next((n.shape for n in nodes if not n.is_scalar), SCALAR), unused_index(*nodes)
    keys = [index(start + axis) if length > 1 else ALL for axis, length in enumerate(shape)]
    body = build(*(entry(node, *keys) for node in nodes))
    # No range is printed for a whole axis, so an index that nothing carries would lose its count.
    carried = {key.data.number for key in walk(body) if key.op is Op.INDEX}
    axes = [(k, n) for k, n in zip(keys, shape, strict=True) if n > 1 and k.data.number in carried]
    if kind == "sum":
        body = sy.scale(math.prod(shape) // math.prod(n for _, n in axes), body)
    clauses, numbers = [_full_range(*each) for each in axes], tuple(k.data.number for k, _ in axes)
    return sy.over(kind, numbers, body, *clauses, shape=SCALAR) if clauses else body


def along(axis: int, build: Callable[[Expr], Expr], node: Expr) -> Expr:
    """Return the vector of build(z), for each column (axis 0) or row (axis 1) z of the node."""
    # `build` may bring two indices of its own.
    key, length = index(unused_index(node) + 2), node.shape[1 - axis]
    body = build(entry(node, ALL, key) if axis == 0 else sy.transpose(entry(node, key)))
    if length == 1:
        return body
    return sy.over("rows", (key.data.number,), body, _full_range(key, length), shape=(length, 1))


def _support(term: Expr) -> tuple[Expr, Expr]:
    """Return the keys of the rows and columns outside which the term is 0 by its structure."""
    array = sy.apart(term)[1]
    links = array.args if array.op is Op.CHAIN else (array,)
    first, last = links[0], links[-1].args[0] if links[-1].op is Op.TRANSPOSE else ONE
    rows, columns = (
        each.args[0] if each.op is Op.UNIT and each.args[0].op is Op.LABEL else ALL
        for each in (first, last)
    )
    return rows, columns


def _partition(keys: set[Expr], length: int) -> list[Expr] | None:
    """Cut an axis into parts that each lie inside or outside every key, or return None."""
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


def _split_into_blocks(*sides: Expr) -> list[list[Expr]] | None:
    """Split sums of terms that each fill a few rows or columns into those rows or columns.

    Each item of the result holds one part of every side. It is None if no split is useful.
    """
    shape = next((side.shape for side in sides if not side.is_scalar), SCALAR)
    terms = [(i, term, _support(term)) for i, side in enumerate(sides) for term in sy.terms(side)]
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
    return [[_as_column(sy.add(*each)) for each in cell] for cell in cells.values()]


def _as_column(node: Expr) -> Expr:
    """Transpose a row to a column, for callers to whom only its entries matter."""
    return sy.transpose(node) if node.shape[0] == 1 else node


def _strip_vec(node: Expr) -> Expr:
    """Replace vec(X) by X, for callers to whom only its entries matter."""
    scalar, array = sy.apart(node)
    return _as_column(sy.times(scalar, array.args[0]) if array.data == "vec" else node)


def total(node: Expr) -> Expr:
    """Return the sum of all entries."""
    scalar, array = sy.apart(_strip_vec(node))
    if array == ONE or array.op is Op.ONES:
        return sy.scale(math.prod(array.shape), scalar)
    if array.op is Op.UNIT:
        return sy.scale(array.shape[1], scalar)
    if array.op is Op.CHAIN and len(array.args) == 2 and array.args[0].shape[1] == 1:
        return sy.times(scalar, *map(total, array.args))
    if array.data == "abs" and array.shape[1] == 1 and not _needs_indices(array):
        return sy.times(scalar, norm(array.args[0], 1))
    if array.op is Op.PRODUCT and len(array.args) == 2 and not _is_nonlinear(array):
        return sy.times(scalar, inner(sy.conjugate(array.args[0]), array.args[1]))
    if array.shape[1] == 1 and not _is_nonlinear(array) and not _needs_indices(array):
        return sy.times(scalar, product(sy.ones(array.shape[::-1]), array))
    return sy.times(scalar, each_entry("sum", lambda each: each, array))


def inner(left: Expr, right: Expr) -> Expr:
    """Return ⟨left, right⟩, the sum of conj(left) · right over all entries."""
    (a, p), (b, q) = sy.apart(_as_column(left)), sy.apart(_as_column(right))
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
    if _is_nonlinear(p) or _is_nonlinear(q) or _needs_indices(p, q):
        return each_entry("sum", lambda x, y: sy.times(sy.conjugate(x), y), p, q)
    if q.op is Op.SUM and (parts := _split_into_blocks(p, q)):
        return sy.add(*(inner(*each) for each in parts))
    if p.shape[1] == 1:
        return product(sy.adjoint(p), q)
    return sy.call("inner", p, q)


def norm(node: Expr, p: float) -> Expr:
    """Return the p-norm of all the entries."""
    shared, inside = sy.content(_strip_vec(node)) if p >= 1 else (1.0, _strip_vec(node))
    if sy.is_zero(inside):
        result = sy.number(0)
    elif inside.is_scalar:
        result = sy.entrywise("abs", inside)
    elif p == 1 and (parts := _split_into_blocks(inside)):
        result = sy.add(*(norm(each, 1) for (each,) in parts))
    elif p == 1 and (inside.shape[1] > 1 or _needs_indices(inside)):
        result = each_entry("sum", lambda each: sy.entrywise("abs", each), inside)
    elif p == math.inf and _needs_indices(inside):
        result = each_entry("max", lambda each: sy.entrywise("abs", each), inside)
    else:
        result = sy.call("norm", inside, sy.number(p))
    return sy.scale(abs(shared), result)


def _split_squared_scale(node: Expr) -> tuple[Expr, Expr]:
    """Split c·Z into (c², Z), where c collects the real scalar factors."""
    scalar, array = sy.apart(node)
    if node.is_scalar or not sy.is_real(scalar):
        scalar, array = ONE, node
    shared, array = sy.content(array)
    return sy.power(sy.scale(shared, scalar), 2), array


def squares(node: Expr) -> Expr:
    """Return the sum of the squares of all entries."""
    front, array = _split_squared_scale(_strip_vec(node))
    if array.is_scalar and sy.is_real(array):
        return sy.times(front, sy.power(array, 2))
    if parts := _split_into_blocks(array):
        return sy.times(front, sy.add(*(squares(each) for (each,) in parts)))
    if _needs_indices(array):
        return sy.times(front, each_entry("sum", squares, array))
    return sy.times(front, sy.power(norm(array, 2), 2))


def quadratic_form(node: Expr, matrix: Expr) -> Expr:
    """Return zᴴPz, or its trace if z is a matrix."""
    front, array = _split_squared_scale(node)
    return sy.times(front, sy.trace(sy.chain(sy.adjoint(array), matrix, array)))


def relation(sign: str | Symbol, *sides: Expr) -> Expr:
    """Return the sides joined by a sign, or their tuple's membership of the cone `sign`."""
    return Expr(Op.RELATION, sides, SCALAR, sign)


def entrywise_relations(sign: str, sides: Sequence[Expr]) -> list[Expr]:
    """Return an entrywise relation as one line, or as one line for each row or column."""
    if all(len(side.shape) == 2 for side in sides):
        sides = [_as_column(side) for side in sides]
        if parts := _split_into_blocks(*sides):
            kept = (each for each in parts if len(set(each)) > 1)
            return [line for each in kept for line in entrywise_relations(sign, each)]
        if _needs_indices(*sides):
            return [each_entry("all", lambda *each: relation(sign, *each), *sides)]
    return [relation(sign, *sides)]
