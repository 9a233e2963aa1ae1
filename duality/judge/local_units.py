"""Units of error that depend neither on a function's constant nor on the variables' origin.

An error that is relative to |f| or to |x| accepts anything once 1e9 is added to either. So a point
that is far from 0 is also measured against lengths that the problem itself has there.
"""

from typing import Any
from weakref import WeakKeyDictionary

import cvxpy as cp
import numpy as np

from duality.conic import cones
from duality.judge.feasibility import Residuals, largest, units
from duality.model.arrays import Array, relative
from duality.model.internals import BinaryOperator, Equality, Inequality
from duality.model.standard_form import Model
from duality.model.tolerances import FAR_ORIGIN, GROSS
from duality.model.trees import is_linear_atom, nodes, sides
from duality.model.values import Point, Sizes, Values, apply_atom

_PRODUCTS = (BinaryOperator, cp.kron, cp.conv, cp.convolve)
_OFFSETS: WeakKeyDictionary[Model, float] = WeakKeyDictionary()


class Variation(Sizes):
    """The size of an expression's terms without its constant: |A|s for Ax + b."""

    def __init__(self, values: Values, sizes: Point) -> None:
        super().__init__(values, sizes, step=1.0)

    def _compute(self, node: cp.Expression) -> Any:
        is_join = is_linear_atom(node) and len(node.args) > 1 and not isinstance(node, _PRODUCTS)
        if not is_join or node.is_constant():
            return super()._compute(node)
        args = [np.zeros(arg.shape) if arg.is_constant() else self.raw(arg) for arg in node.args]
        return apply_atom(node, args)


class _Constants(Values):
    """What is left of an expression without its variables and its nonlinear terms."""

    def _compute(self, node: cp.Expression) -> Any:
        if node.is_constant() or is_linear_atom(node):
            return super()._compute(node)
        return np.zeros(node.shape)


def offset_of(model: Model) -> float:
    """Return the constant term of the objective that is minimized."""
    if model not in _OFFSETS:
        constant = float(np.real(_Constants({})(model.objective)))
        _OFFSETS[model] = model.sense * constant if np.isfinite(constant) else 0.0
    return _OFFSETS[model]


def extent(point: Residuals, objective: cp.Expression) -> float:
    """Return a length that the problem has at the point: its distance from the furthest plane.

    The planes are those on which a constraint's row, or the argument of an atom, is 0.
    """
    roots = [side for each in point.constraints for side in sides(each)]
    atoms = (each for each in nodes(objective, *roots) if not is_linear_atom(each))
    planes = [*roots, *(arg for atom in atoms for arg in atom.args)]
    slopes = Variation(point.values, {key: np.ones(x.shape) for key, x in point.point.items()})
    varying = (each for each in planes if not each.is_constant())
    ratios = (relative(np.abs(point.values(each)), slopes(each)) for each in varying)
    return largest(np.nan_to_num(each, posinf=0.0) for each in ratios)


def local_units(x: Array, length: float) -> Array:
    """Return max(|x|, 1), capped at GROSS times `length`, but not below FAR_ORIGIN times |x|."""
    return np.minimum(units(x), np.maximum(GROSS * max(length, 1.0), FAR_ORIGIN * np.abs(x)))


def local_variation(point: Residuals, objective: cp.Expression) -> Variation | None:
    """Return the Variation over the local units; None if those are the usual max(|x|, 1)."""
    if point.size <= GROSS or point.size <= GROSS * (length := extent(point, objective)):
        return None
    return Variation(point.values, {key: local_units(x, length) for key, x in point.point.items()})


def local_violation(point: Residuals, objective: cp.Expression) -> float:
    """Return the largest violation that looks small only because the point is far from 0.

    It is relative to the row's variation over the local units. A row that is violated by a tenth of
    its own constant is measured with every unit at GROSS.
    """
    if point.size <= GROSS:
        return 0.0
    least = Variation(point.values, {k: np.full(x.shape, GROSS) for k, x in point.point.items()})
    local, constants, found = local_variation(point, objective), _Constants({}), []
    for each in point.constraints:
        misses = np.maximum(point.misses(each) - point.rounding(each), 0.0)
        if not misses.any():
            continue
        if local is not None:
            sizes = [local(side) + np.abs(point.values(side)) for side in sides(each)]
            found.append(relative(misses, cones.by_row(each, sizes).max(axis=-1)))
        if isinstance(each, Inequality | Equality):
            constant = np.abs(constants(each.expr))
            found.append(
                relative(misses * (constant > 0) * (constant <= 10 * misses), least(each.expr))
            )
    return largest(found)
