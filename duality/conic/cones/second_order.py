"""The second-order cone ‖u‖ <= t, with entries (t, u). It is its own dual."""

from collections.abc import Sequence

import cvxpy as cp
import numpy as np

from duality.conic.cones.cone import Cone, ConeFace, Entries, are_finite, head_and_body, ray_face
from duality.model.arrays import Array
from duality.model.tolerances import LAST_BITS, ROUNDING


class SecondOrder(Cone):
    """The cone ‖u‖ <= t."""

    name, constraint_type = "second-order", cp.SOC
    is_self_dual = has_lipschitz_violation = True
    _tightening = (-1, 0)

    @classmethod
    def by_row(cls, constraint: cp.Constraint, arrays: Sequence[Array]) -> Array:
        return head_and_body(arrays[0], arrays[1], constraint.axis)

    @classmethod
    def _finite_violation(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        rows = cls.by_row(constraint, sides)
        with np.errstate(all="ignore"):
            return np.asarray(np.maximum(np.linalg.norm(rows[:, 1:], axis=1) - rows[:, 0], 0.0))

    @classmethod
    def _margin(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        rows = cls.by_row(constraint, sides)
        return np.asarray(rows[:, 0] - np.linalg.norm(rows[:, 1:], axis=1))

    @classmethod
    def excess(cls, constraint: cp.Constraint) -> cp.Expression:
        t, u = constraint.args
        return cp.pnorm(u, 2, axis=constraint.axis if u.ndim == 2 else None) - t

    @classmethod
    def is_inside(
        cls,
        constraint: cp.Constraint,
        sides: Sequence[Array],
        terms: Sequence[Array],
        kernel: Array | None = None,
    ) -> bool:
        """Check each row strictly, unless u has one entry: |u| <= t is two linear rows."""
        if not are_finite(terms):
            return False
        sizes = cls.by_row(constraint, terms)
        is_linear = np.count_nonzero(sizes[:, 1:], axis=1) <= 1
        is_met = cls.violation(constraint, sides) <= ROUNDING * sizes.max(axis=1)
        (corner,) = cls._worst_cases(sides, [LAST_BITS * each for each in terms])
        return bool(np.all((cls.violation(constraint, corner) == 0) | (is_linear & is_met)))

    @classmethod
    def dual_constraint(
        cls, constraint: cp.Constraint, parts: Sequence[cp.Expression]
    ) -> cp.Constraint:
        return cp.SOC(*parts, axis=constraint.axis)

    def centre(self) -> Array:
        return np.asarray(np.eye(1, self.size)[0])

    def contains(self, s: Array, error: Array) -> bool:
        return bool(s[0] - error[0] >= np.linalg.norm((np.abs(s) + error)[1:]))

    def row_scales(self, sizes: Array) -> Array:
        return np.full(self.size, sizes.max())

    def inward_shift(self, margins: Array) -> Array:
        """Return a shift by the largest margin, since the entries cannot be scaled one by one."""
        return np.asarray(margins.max() * self.centre())

    def mixing(self) -> Entries:
        """Return the map from (t, s, …) to (t + s, t − s, …).

        t >= ‖(s, …)‖ is (t + s)(t − s) >= ‖…‖², and that is how CVXPY writes a product.
        """
        return {(0, 1): 1.0, (1, 0): 1.0, (1, 1): -1.0} if self.size > 1 else {}

    def balancing(self, terms: Array) -> tuple[Array, Entries]:
        factors = 1 / terms
        factors[2:] = np.sqrt(np.prod(factors[:2]))
        unmixing = {(0, 0): 0.5, (0, 1): 0.5, (1, 0): 0.5, (1, 1): -0.5}
        return factors, unmixing if self.size > 1 else {}

    def _proper_face(self, z: Array, slack: Array) -> ConeFace:
        return ray_face(slack, 0)
