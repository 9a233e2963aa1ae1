"""Rounding the integer entries of a point, and fixing them in a model."""

from collections.abc import Sequence
from dataclasses import replace

import cvxpy as cp
import numpy as np

from duality.model.arrays import Array
from duality.model.internals import with_args
from duality.model.standard_form import Block, Model
from duality.model.trees import Substitution
from duality.model.values import Point, Values
from duality.search.flat_layout import entries_of
from duality.search.integer.conditional_rows import with_switches_at


def round_integers(model: Model, point: Point) -> dict[int, Array]:
    """Return the point with its integer entries rounded, so that 1e-7 cannot switch on a big M."""
    rounded = dict(point)
    for variable, places in model.integers:
        entries = np.array(point[variable.id], dtype=float).ravel(order="F")
        entries[places] = np.round(entries[places]) + 0.0
        rounded[variable.id] = entries.reshape(variable.shape, order="F")
    return rounded


def fractionality(model: Model, point: Point) -> float:
    """Return how far the integer entries are from whole numbers."""
    rounded = round_integers(model, point)
    return max((float(np.abs(point[key] - rounded[key]).max()) for key in point), default=0.0)


def fix_integers(model: Model, point: Point) -> Model:
    """Return the model with each integer entry replaced by its value in the point."""
    model, pairs = with_switches_at(model, point), []
    for variable, places in model.integers:
        is_held = np.isin(np.arange(variable.size), places).reshape(variable.shape, order="F")
        value = cp.Constant(np.where(is_held, point[variable.id], 0.0))
        free = value if is_held.all() else cp.multiply(1.0 - is_held, variable) + value
        pairs.append((variable, free))
    hold = Substitution(pairs, _folded)
    blocks = tuple(replace(b, constraint=hold.constraint(b.constraint)) for b in model.blocks)
    return replace(model, objective=hold(model.objective), blocks=blocks)


def _folded(node: cp.Expression, args: Sequence[cp.Expression]) -> cp.Expression:
    """Evaluate a node of whole numbers, exactly.

    Else M(1 − z) at z = 1 would excuse a violation.
    """
    node = with_args(node, args)
    if node.is_constant():
        values = Values({})
        if all(np.all(each == np.round(each)) for each in map(values, (node, *args))):
            return cp.Constant(values(node))
    return node


def with_unit_box(model: Model) -> Model:
    """Return the model with 0 <= z <= 1 as constraints on its boolean entries."""
    blocks = []
    for variable, places in model.booleans:
        entries = entries_of(variable, places)
        for side, bound in ("lower", entries >= 0), ("upper", entries <= 1):
            blocks.append(Block.of(bound, f"boolean {side} bound of {variable.name()}"))
    return replace(model, blocks=(*model.blocks, *blocks))
