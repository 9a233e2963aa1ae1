"""The two polyhedral cones: {0} for `==`, and the nonnegative orthant for `<=`.

In a constraint the side is lhs − rhs, so it is minus the side that lies in the cone.
"""

from collections.abc import Sequence

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.conic.cones.cone import NOISE, Cone, ConeFace
from duality.model.arrays import Array
from duality.model.internals import Equality, Inequality


class _Linear(Cone):
    """What the two cones share: each entry is a row of its own."""

    has_lipschitz_violation = True

    @classmethod
    def slack(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        return cls._margin(constraint, sides)

    @classmethod
    def _margin(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        """Return rhs − lhs, or minus its modulus if it is complex."""
        return -np.abs(sides[0]) if np.iscomplexobj(sides[0]) else 0.0 - sides[0]

    @classmethod
    def _worst_cases(cls, sides: Sequence[Array], errors: Sequence[Array]) -> list[list[Array]]:
        return [[sides[0] + errors[0]]]

    @classmethod
    def pairing(
        cls, constraint: cp.Constraint, multipliers: Sequence[Array], sides: Sequence[Array]
    ) -> tuple[Array, Array]:
        signed = cls._inner_products(constraint, multipliers, sides)
        return -signed, np.abs(signed)

    def inward_shift(self, margins: Array) -> Array:
        """Return no shift, since a linear row need not hold strictly."""
        return 0.0 * margins


class Zero(_Linear):
    """The cone {0}. Its dual is the whole space."""

    name, constraint_type = "zero", Equality

    @classmethod
    def _finite_violation(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        return np.asarray(np.abs(sides[0]))

    @classmethod
    def dual_constraint(cls, constraint: cp.Constraint, parts: Sequence[cp.Expression]) -> None:
        return None

    def centre(self) -> Array:
        return np.zeros(self.size)

    def contains(self, s: Array, error: Array) -> bool:
        """Return True: an equation has no interior, so callers test it with their own tolerance."""
        return True

    def face(self, z: Array, slack: Array) -> ConeFace:
        """Return no conditions, since these rows are equations already."""
        return ConeFace()


class Nonnegative(_Linear):
    """The cone s >= 0, which is its own dual."""

    name, constraint_type = "nonnegative", Inequality
    is_self_dual = True

    @classmethod
    def violation(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        """Return the excess of each row. A row at −inf holds, and one at NaN does not."""
        return np.asarray(np.where(np.isnan(sides[0]), np.inf, np.maximum(sides[0], 0.0)))

    @classmethod
    def _finite_violation(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        return cls.violation(constraint, sides)

    @classmethod
    def dual_constraint(
        cls, constraint: cp.Constraint, parts: Sequence[cp.Expression]
    ) -> cp.Constraint:
        return parts[0] >= 0

    @classmethod
    def excess(cls, constraint: cp.Constraint) -> cp.Expression:
        return constraint.expr

    @classmethod
    def tightened(cls, constraint: cp.Constraint, margin: cp.Expression) -> cp.Constraint:
        return constraint.expr + margin <= 0

    @classmethod
    def multiplier_size(cls, part: cp.Expression) -> cp.Expression:
        return cp.sum(part)

    def centre(self) -> Array:
        return np.ones(self.size)

    def contains(self, s: Array, error: Array) -> bool:
        return not np.any(s - error < 0)

    def face(self, z: Array, slack: Array) -> ConeFace:
        """Return the face on which each entry with a positive multiplier is 0."""
        equations = sp.eye_array(self.size, format="csr")[np.flatnonzero(z > NOISE)]
        return ConeFace(equations, [(k, 1.0) for k in np.flatnonzero(z <= NOISE).tolist()])
