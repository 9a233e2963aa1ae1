"""Take entries, rows and columns of a formula: (f1ᵀ + 1gᵀ)ᵢⱼ is fᵢ + gⱼ.

A *key* selects along one axis. It is `ALL`, a label (fixed positions) or an index such as i + 1.
"""

import math
from collections.abc import Sequence

from duality.paper.formula import constructors as sy
from duality.paper.formula.tree import ALL, ONE, SCALAR, Expr, Op, Shape, bound, index, label


def key_of(positions: Sequence[int], length: int) -> Expr:
    """Return the key that picks these positions along an axis of this length."""
    if len(positions) == length and list(positions) == list(range(length)):
        return ALL
    return label(positions[0] if len(positions) == 1 else tuple(positions))


def positions_of(key: Expr, length: int) -> Sequence[int]:
    """Return the positions that a key with no index picks."""
    if key == ALL:
        return range(length)
    return key.data if isinstance(key.data, tuple) else [key.data]


def entry(node: Expr, rows: Expr, columns: Expr = ALL) -> Expr:
    """Return node[rows, columns], with the keys moved inward wherever that is easier to read."""
    rows, columns = (ALL if n == 1 else k for k, n in zip((rows, columns), node.shape, strict=True))
    if rows == ALL and columns == ALL:
        return node
    pairs = zip((rows, columns), node.shape, strict=True)
    shape = tuple(n if key == ALL else key.shape[0] for key, n in pairs)
    return _move_keys_inward(node, rows, columns, shape) or Expr(
        Op.ENTRY, (node, rows, columns), shape
    )


def _move_keys_inward(node: Expr, rows: Expr, columns: Expr, shape: Shape) -> Expr | None:
    op, args = node.op, node.args
    if op in (Op.NUMBER, Op.ONES):
        return sy.ones(shape) if op is Op.ONES else sy.zeros(shape)
    if op is Op.TRANSPOSE:
        return sy.transpose(entry(args[0], columns, rows))
    if op in (Op.SUM, Op.PRODUCT, Op.POWER, Op.CONJUGATE) or node.data in sy.ENTRYWISE:
        return _with_args(node, [entry(arg, rows, columns) for arg in args])
    if op is Op.CHAIN:
        return _entry_of_product(node, rows, columns, shape)
    if op is Op.ENTRY:
        keys = _compose_keys(args[1], rows), _compose_keys(args[2], columns)
        return None if keys[0] is None or keys[1] is None else entry(args[0], keys[0], keys[1])
    if op is Op.OVER and node.data.kind == "rows" and args[0].shape[0] == 1 == rows.shape[0]:
        return (
            None if rows == ALL else entry(bound(args[0], node.data.indices[0], rows), ALL, columns)
        )
    if op is Op.BLOCKS:
        return _entry_of_blocks(node, rows, columns)
    if op is Op.UNIT and rows.op is Op.LABEL and columns == ALL:
        return _entry_of_unit(node, rows, shape)
    if op is Op.IDENTITY:
        if columns != ALL:
            return entry(sy.unit(columns, node.shape[0]), rows) if rows.op is not Op.INDEX else None
        return sy.transpose(sy.unit(rows, node.shape[0]))
    if node.data == "diag" and shape == SCALAR:
        return entry(args[0], rows, rows)
    if node.data == "Diag" and rows.shape[0] == 1 and rows != ALL and columns in (rows, ALL):
        place = sy.transpose(sy.unit(rows, node.shape[0])) if columns == ALL else ONE
        return sy.times(entry(args[0], rows), place)
    return None


def _with_args(node: Expr, args: list[Expr]) -> Expr:
    """Rebuild an entrywise node with other arguments."""
    if node.op is Op.SUM:
        return sy.add(*args)
    if node.op is Op.PRODUCT:
        return sy.times(sy.number(node.data), *args)
    if node.op is Op.POWER:
        return sy.power(args[0], node.data)
    if node.op is Op.CONJUGATE:
        return sy.conjugate(args[0])
    return sy.real(args[0]) if node.data == "Re" else sy.entrywise(node.data, *args)


def _compose_keys(outer: Expr, inner: Expr) -> Expr | None:
    """Return the key for x[outer][inner]."""
    if outer == ALL or inner == ALL:
        return inner if outer == ALL else outer
    if outer.op is not Op.LABEL:
        return None
    if inner.op is Op.LABEL:
        picked = tuple(outer.data[k] for k in positions_of(inner, 0))
        return label(picked if len(picked) > 1 else picked[0])
    first, step = outer.data[0], outer.data[1] - outer.data[0]
    if step and outer.data == tuple(range(first, first + step * len(outer.data), step)):
        return index(inner.data.number, step * inner.data.slope, step * inner.data.offset + first)
    return None


def _entry_of_product(node: Expr, rows: Expr, columns: Expr, shape: Shape) -> Expr | None:
    """Move the keys into a matrix product, or return None where they read better outside.

    (Ax)ᵢ stays as it is. The keys do move for an outer product, a row, a column or a diagonal
    entry.
    """
    first, *middle, last = node.args
    is_outer = any(each.shape[1] == 1 for each in node.args[:-1])
    is_sparse = _is_unit(first) or _is_unit(last) or first.data == "Diag"
    is_most = 2 * math.prod(shape) > math.prod(node.shape)
    is_group_of_columns = first.op is Op.TRANSPOSE and shape != SCALAR and not is_most
    is_simpler = is_outer or is_sparse or is_group_of_columns or rows == columns
    if not is_simpler and (shape == SCALAR or min(node.shape) == 1):
        return None
    return product(entry(first, rows), *middle, entry(last, ALL, columns))


def _is_unit(node: Expr) -> bool:
    return (node.args[0] if node.op is Op.TRANSPOSE else node).op is Op.UNIT


def product(*parts: Expr) -> Expr:
    """Return the matrix product, with eᵢᵀx simplified to xᵢ."""
    scalars, arrays = zip(*map(sy.apart, parts), strict=True)
    whole = sy.chain(*arrays)
    if whole.op is Op.CHAIN:
        first, *middle, last = whole.args
        if first.op is Op.TRANSPOSE and first.args[0].op is Op.UNIT:
            whole = entry(product(*middle, last), first.args[0].args[0])
        elif last.op is Op.UNIT:
            whole = entry(product(first, *middle), ALL, last.args[0])
    return sy.times(*scalars, whole)


def _entry_of_unit(node: Expr, rows: Expr, shape: Shape) -> Expr | None:
    (key,) = node.args
    if key.op is not Op.LABEL:
        return None
    own, wanted = positions_of(key, 0), positions_of(rows, 0)
    if rows == key and len(set(own)) == len(own):
        return sy.identity(len(own))
    if set(own).isdisjoint(wanted):
        return sy.zeros(shape)
    if len(wanted) == 1 and own.count(wanted[0]) == 1:
        return sy.transpose(sy.unit(label(own.index(wanted[0])), len(own)))
    return None


def _entry_of_blocks(node: Expr, rows: Expr, columns: Expr) -> Expr | None:
    """Return the entries from the one block that holds them all, or None if there is none."""
    heights = [cell.shape[0] for cell in node.args[:: node.data]]
    widths = [cell.shape[1] for cell in node.args[: node.data]]
    down, across = _find_block(rows, heights), _find_block(columns, widths)
    if down is None or across is None:
        return None
    return entry(node.args[down[0] * node.data + across[0]], down[1], across[1])


def _find_block(key: Expr, lengths: list[int]) -> tuple[int, Expr] | None:
    """Return the block that holds all the key's positions, and the key relative to that block.

    `lengths` are the blocks' lengths along the axis. The result is None if no one block does.
    """
    if key.op is Op.INDEX:
        return (0, key) if len(lengths) == 1 else None
    positions, start = positions_of(key, sum(lengths)), 0
    for place, length in enumerate(lengths):
        if start <= min(positions) and max(positions) < start + length:
            return place, key_of([each - start for each in positions], length)
        start += length
    return None
