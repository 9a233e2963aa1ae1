"""The exponential cone: the closure of the (x, y, z) with y > 0 and y exp(x/y) <= z.

Its dual is the closure of the (u, v, w) with u < 0 and −u exp(v/u) <= e·w.
"""

from collections.abc import Sequence
from fractions import Fraction

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.conic.cones.cone import NOISE, Cone, ConeFace, Entries
from duality.model.arrays import Array


class Exponential(Cone):
    """The cone y exp(x/y) <= z."""

    name, constraint_type = "exponential", cp.ExpCone
    _tightening = (1, -1, -1)

    @classmethod
    def _finite_violation(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        """Return the shortest of three moves: raising z, lowering x, or going to the face y = 0."""
        x, y, z = sides
        with np.errstate(all="ignore"):
            to_face = np.maximum(x, 0.0) + np.abs(y) + np.maximum(-z, 0.0)
            needed = np.maximum(y * np.exp(x / y), np.finfo(float).tiny)
            raise_z = np.where(y > 0, needed - z, np.inf)
            lower_x = np.where((y > 0) & (z > 0), x - y * np.log(z / y), np.inf)
            return np.asarray(np.maximum(np.fmin(to_face, np.fmin(raise_z, lower_x)), 0.0))

    @classmethod
    def _margin(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        x, y, z = sides
        return np.asarray(np.minimum(y, z - y * np.exp(x / y)))

    @classmethod
    def excess(cls, constraint: cp.Constraint) -> cp.Expression:
        x, y, z = constraint.args
        return x + cp.rel_entr(y, z)

    @classmethod
    def _worst_cases(cls, sides: Sequence[Array], errors: Sequence[Array]) -> list[list[Array]]:
        """Return two corners, since y exp(x/y) is convex in y but not monotone."""
        x, z = sides[0] + errors[0], sides[2] - errors[2]
        return [[x, y, z] for y in (sides[1] - errors[1], sides[1] + errors[1])]

    @classmethod
    def dual_constraint(
        cls, constraint: cp.Constraint, parts: Sequence[cp.Expression]
    ) -> cp.Constraint:
        u, v, w = parts
        return cp.ExpCone(-v, -u, np.e * w)

    @classmethod
    def rational_dual_map(cls, size: int, exponent: Fraction) -> list[dict[int, Fraction]]:
        """Return the map to (u − v, −u, w), which needs no factor of e."""
        one = Fraction(1)
        return [{0: one, 1: -one}, {0: -one}, {2: one}]

    def centre(self) -> Array:
        return np.array([-1.0, 1.0, 1.0])

    def contains(self, s: Array, error: Array) -> bool:
        low, high = s - error, np.abs(s) + error
        return bool(
            min(low[1:]) > 0 and s[0] + error[0] + error[1] <= s[1] * np.log(low[2] / high[1])
        )

    def row_scales(self, sizes: Array) -> Array:
        # With x at −y log(y/z) or below, the centre in these scales is still inside.
        x, y, z = sizes
        ratio = y / z if z > 0 else 1.0
        return np.array([max(x, y * (1 + np.log(max(ratio, 1.0)))), y, z])

    def balancing(self, terms: Array) -> tuple[Array, Entries]:
        # The cone is mapped onto itself by (x, y, z) → (x − cy, y, z exp(−c)).
        return 1 / terms[[1, 1, 2]], {(0, 1): -np.log(terms[2] / terms[1])}

    def _proper_face(self, z: Array, slack: Array) -> ConeFace:
        """Return a ray or {0}; or, if u is 0, the quadrant y = 0 or its edge y = z = 0."""
        if not -z[0] <= NOISE:
            return super()._proper_face(z, slack)
        if z[2] > NOISE:
            return ConeFace(sp.csr_array(np.eye(3)[1:]), [(0, -1.0)])
        return ConeFace(sp.csr_array(np.eye(3)[1:2]), [(0, -1.0), (2, 1.0)])
