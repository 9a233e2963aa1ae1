"""Rows (1 − w)(aᵀx − b) <= 0, with a boolean w: they must hold unless w is 1.

Readers write them where no bound justifies a big M. The relaxation leaves them out. The search
takes them as rows with an infinite M, which it cuts down or leaves to a tree.
"""

from dataclasses import replace

import cvxpy as cp
import numpy as np

from duality.model.internals import Inequality
from duality.model.standard_form import Block, Model
from duality.model.trees import variables_in
from duality.model.values import Point, Values

#: Stands for an infinite M, with room for the arithmetic of bound tightening.
INFINITE_M = 1e100


def factors(model: Model, block: Block) -> tuple[cp.Expression, cp.Expression] | None:
    """Return w and aᵀx − b, if the block holds conditional rows."""
    product, right = block.constraint.args[0], block.constraint.args[-1]
    if not (isinstance(block.constraint, Inequality) and isinstance(product, cp.multiply)):
        return None
    off, excess = product.args
    if not (right.is_zero() and off.is_affine() and excess.is_affine()) or excess.is_constant():
        return None
    used = variables_in(off)
    marked = next((own for v, own in model.booleans if len(used) == 1 and v is used[0]), None)
    if marked is None or off.ndim != 1:
        return None
    # An affine function that picks the same entries of two unrelated points picks them of all.
    (x,), rng = used, np.random.default_rng(0)
    points = np.arange(x.size, dtype=float), rng.integers(2**40, size=x.size).astype(float)
    places, picked = (1 - Values({x.id: each.reshape(x.shape, order="F")})(off) for each in points)
    if not np.isin(places, marked).all() or np.any(points[1][places.astype(int)] != picked):
        return None
    return cp.vec(x, order="F")[places.astype(int)], excess


def positions(model: Model) -> list[int]:
    """Return the positions of the blocks that hold conditional rows."""
    return [i for i, block in enumerate(model.blocks) if factors(model, block)]


def left_out(model: Model) -> Model:
    """Return the model without its conditional rows. Their multipliers are 0."""
    blocks = list(model.blocks)
    for i in positions(model):
        (source,) = blocks[i].sources
        blocks[i] = Block(cp.Constant(0.0) <= 1, (replace(source, rows=np.full(source.shape, -1)),))
    return replace(model, blocks=tuple(blocks))


def with_infinite_m(model: Model) -> Model:
    """Return the model with each conditional row as aᵀx − b <= Mw."""
    blocks = list(model.blocks)
    for i, block in enumerate(blocks):
        if found := factors(model, block):
            blocks[i] = replace(block, constraint=found[1] <= INFINITE_M * found[0])
    return replace(model, blocks=tuple(blocks))


def with_switches_at(model: Model, point: Point) -> Model:
    """Return the model with each w at its value in the point, which makes the rows linear."""
    blocks = list(model.blocks)
    for i, block in enumerate(blocks):
        if found := factors(model, block):
            is_off = cp.Constant(1 - Values(point)(found[0]))
            blocks[i] = replace(block, constraint=cp.multiply(is_off, found[1]) <= 0)
    return replace(model, blocks=tuple(blocks))
