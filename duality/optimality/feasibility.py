"""What a violation is measured against, so that rescaling a constraint changes nothing."""

from collections.abc import Sequence
from functools import cached_property

import cvxpy as cp
import numpy as np

from duality.model.arrays import Array
from duality.model.trees import sides
from duality.model.values import Point, Sizes, Values
from duality.optimality import cones
from duality.optimality.tolerances import LARGE_ROW, OWN_DATA, ROUNDING, STRICT_FLOOR


def largest(arrays: Sequence[Array] | Point) -> float:
    arrays = arrays if isinstance(arrays, Sequence) else list(arrays.values())
    sizes = (np.max(np.abs(array), initial=0.0) for array in arrays)
    return float(np.nan_to_num(np.max([0.0, *sizes]), nan=np.inf, posinf=np.inf))


def floor_for(data: Array, borrowed: Array | float, whole: Array | float) -> Array:
    """The borrowed floor, held back on rows whose own data is more than rounding in `whole`."""
    return np.where(data > ROUNDING * whole, np.minimum(borrowed, OWN_DATA * data), borrowed)


class Gauge:
    """Scales at one point.

    `runaway` is the size past which the point counts as running off to infinity. Only curved
    constraints have one.
    """

    def __init__(
        self, values: Values, tol: float, floor: float = STRICT_FLOOR, runaway: float = np.inf
    ) -> None:
        self.values, self._tol, self._floor, self.runaway = values, tol, floor, runaway
        self.size = largest(values.point)

    def _sizes(self, share: float, unit: float) -> Sizes:
        point = self.values.point
        return Sizes(self.values, {key: share * np.abs(point[key]) + unit for key in point})

    @cached_property
    def terms(self) -> Sizes:
        """|A||x| + |b|"""
        return self._sizes(1.0, 0.0)

    @cached_property
    def data(self) -> Sizes:
        """|b|"""
        return self._sizes(0.0, 0.0)

    @cached_property
    def _at_ones(self) -> Sizes:
        return self._sizes(0.0, 1.0)

    def scale(self, side: cp.Expression) -> Array:
        terms, data = self.terms(side), self.data(side)
        step = np.maximum(self._at_ones(side) - data, 0.0)
        reach = min(self.size, 1.0)
        rounding = ROUNDING / self._tol * step * self.size
        grown = terms
        if self.size > self.runaway:
            reach, grown = self.runaway / self.size, np.minimum(terms, data + self.runaway * step)
            rounding = np.zeros_like(terms)
        own = np.minimum(terms, np.maximum(step, LARGE_ROW * grown))
        floor = floor_for(data, self._floor * step * reach, step * self.size)
        return np.asarray(own + floor + rounding)

    def violation(self, constraint: cp.Constraint) -> Array:
        """The relative violation of each row."""
        values = [self.values(side) for side in sides(constraint)]
        absolute = cones.violation(constraint, values)
        if not absolute.any():
            return absolute
        scales = [self.scale(side) for side in sides(constraint)]
        return np.nan_to_num(cones.relative_violation(constraint, values, scales), nan=np.inf)
