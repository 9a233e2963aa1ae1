"""The power cones |z| <= Π wᵢ^aᵢ, with w >= 0 and exponents aᵢ > 0 that sum to 1.

The dual cone is the same inequality with each wᵢ divided by aᵢ.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import ClassVar

import cvxpy as cp
import numpy as np

from duality.conic.cones.cone import Cone, head_and_body
from duality.model.arrays import Array


class Power(Cone):
    """The cone |z| <= x^a y^(1 − a), with entries (x, y, z). `exponent` is a."""

    name, constraint_type = "power", cp.PowCone3D
    _tightening: ClassVar[tuple[int, ...]] = (-1, -1, 0)

    @classmethod
    def _finite_violation(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        rows, a = cls.by_row(constraint, sides), _exponents(constraint, sides[0].shape)
        return _distance(rows[..., :2], rows[..., 2], np.stack([a, 1 - a], axis=-1))

    @classmethod
    def _margin(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        a = _exponents(constraint, sides[0].shape)
        return np.asarray(sides[0] ** a * sides[1] ** (1 - a) - np.abs(sides[2]))

    @classmethod
    def dual_constraint(
        cls, constraint: cp.Constraint, parts: Sequence[cp.Expression]
    ) -> cp.Constraint:
        a = _exponents(constraint, parts[0].shape)
        return cp.PowCone3D(parts[0] / a, parts[1] / (1 - a), parts[2], a)

    @classmethod
    def rational_dual_map(cls, size: int, exponent: Fraction) -> list[dict[int, Fraction]]:
        return [{0: 1 / exponent}, {1: 1 / (1 - exponent)}, {2: Fraction(1)}]

    def centre(self) -> Array:
        return np.array([1.0, 1.0, 0.0])

    def contains(self, s: Array, error: Array) -> bool:
        low = s - error
        return bool(min(low[:2]) >= 0 and self._mean(low) >= abs(s[2]) + error[2])

    def row_scales(self, sizes: Array) -> Array:
        return np.array([sizes[0], sizes[1], self._mean(sizes)])

    def _mean(self, s: Array) -> float:
        return s[0] ** self.exponent * s[1] ** (1 - self.exponent)  # type: ignore[no-any-return]


class GeneralizedPower(Power):
    """The cone |z| <= Π wᵢ^aᵢ with any number of factors. Its rows are (z, w).

    It occurs only in constraints. CVXPY compiles it into cones of three entries.
    """

    constraint_type = cp.PowConeND
    _tightening = (-1, 0)

    @classmethod
    def by_row(cls, constraint: cp.Constraint, arrays: Sequence[Array]) -> Array:
        return head_and_body(arrays[1], arrays[0], constraint.axis)

    @classmethod
    def _exponent_rows(cls, constraint: cp.Constraint, z: Array) -> Array:
        return cls.by_row(constraint, [np.asarray(constraint.alpha.value), z])[:, 1:]

    @classmethod
    def _finite_violation(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        rows = cls.by_row(constraint, sides)
        return _distance(rows[:, 1:], rows[:, 0], cls._exponent_rows(constraint, sides[1]))

    @classmethod
    def _margin(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        rows, a = cls.by_row(constraint, sides), cls._exponent_rows(constraint, sides[1])
        return np.asarray(np.prod(rows[:, 1:] ** a, axis=1) - np.abs(rows[:, 0]))

    @classmethod
    def dual_constraint(
        cls, constraint: cp.Constraint, parts: Sequence[cp.Expression]
    ) -> cp.Constraint:
        a = _exponents(constraint, parts[0].shape)
        return cp.PowConeND(parts[0] / a, parts[1], a, axis=constraint.axis)


def _exponents(constraint: cp.Constraint, shape: tuple[int, ...]) -> Array:
    return np.reshape(constraint.alpha.value, shape)


def _distance(factors: Array, z: Array, exponents: Array) -> Array:
    """Bound the distance to the cone: raise negative factors to 0, then lower |z| or raise one."""
    with np.errstate(all="ignore"):
        negative = np.maximum(-factors, 0.0).sum(axis=-1)
        factors, z = np.maximum(factors, 0.0), np.abs(z)
        logs = exponents * np.log(np.maximum(factors, np.finfo(float).tiny))
        others = logs.sum(axis=-1, keepdims=True) - logs
        raise_one = np.exp((np.log(z)[..., None] - others) / exponents) - factors
        lower_z = z - np.prod(factors**exponents, axis=-1)
        return np.asarray(negative + np.maximum(np.fmin(lower_z, raise_one.min(axis=-1)), 0.0))
