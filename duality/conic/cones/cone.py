"""The interface of a cone. A cone appears in two places, and its class has methods for both.

In a CVXPY constraint, which may hold many cones of one kind. These are the class methods. They take
the constraint and the values of its *sides* (lhs − rhs, or the cone's arguments), and treat each
*row* (an entry of `<=` or `==`, or one whole cone). The judge relies on those that measure a point.

In the matrix form b − Ax ∈ K that solvers are given. There an instance stands for one factor of K,
and its methods take that factor's part of a vector. Only the searches use these, and whatever they
find is judged afterwards.

The *terms* of a value are the sum of the magnitudes that were added to give it, |A||x| + |b| for
Ax + b. Its rounding error is proportional to them.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import ClassVar

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.model.algebra import real_parts
from duality.model.arrays import Array
from duality.model.internals import constraint_with_args
from duality.model.tolerances import LAST_BITS, SIMPLE
from duality.model.values import inner_terms

#: In facial reduction, entries and eigenvalues below this share of the largest count as 0.
NOISE = 1e-5
#: A number is rounded to a simple fraction only if it lies within this distance of one.
_NEAR = 2e-5

#: The entries, by row and column, in which a square matrix differs from the identity.
Entries = dict[tuple[int, int], float]


@dataclass(frozen=True, eq=False)
class ConeFace:
    """A face of one cone: the s with equations · s = 0, sign · s[k] >= 0, and s[kept] in `cone`.

    `signed` has each (k, sign). A matrix's entries are taken as they are, with no factor of √2.
    """

    equations: sp.csr_array | None = None
    signed: Sequence[tuple[int, float]] = ()
    cone: "Cone | None" = None
    kept: Array = field(default_factory=lambda: np.zeros(0, int))


@dataclass(frozen=True)
class Cone(ABC):
    """A closed convex cone of vectors with `size` entries. Only a power cone has an `exponent`."""

    size: int
    exponent: float = 0.0

    #: The name in messages and in proof files.
    name: ClassVar[str]
    constraint_type: ClassVar[type]
    is_self_dual: ClassVar[bool] = False
    #: Whether the side is a symmetric or Hermitian matrix, as its multiplier must then be.
    is_matrix: ClassVar[bool] = False
    #: Whether a change in the sides changes the violation by at most its 1-norm.
    has_lipschitz_violation: ClassVar[bool] = False
    #: For each argument of the constraint, the multiple of a margin that tightens it.
    _tightening: ClassVar[tuple[int, ...]]

    # Measuring a constraint at a point

    @classmethod
    def by_row(cls, constraint: cp.Constraint, arrays: Sequence[Array]) -> Array:
        """Join arrays that are shaped like the sides, so that the last axis runs over one row."""
        return np.stack(arrays, axis=-1)

    @classmethod
    def violation(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        """Return an upper bound on each row's distance from the cone, or inf if not finite."""
        if not are_finite(sides):
            return np.full(cls.by_row(constraint, sides).shape[:-1], np.inf)
        return cls._finite_violation(constraint, sides)

    @classmethod
    @abstractmethod
    def _finite_violation(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        """Return the violation of sides that are finite."""

    @classmethod
    def slack(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        """Return each row's margin: positive inside the cone, and minus its violation outside."""
        outside = cls.violation(constraint, sides)
        if not are_finite(sides):
            return -outside
        with np.errstate(all="ignore"):
            inside = cls._margin(constraint, sides)
        return np.where(outside > 0, -outside, np.fmax(inside, 0.0))

    @classmethod
    @abstractmethod
    def _margin(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        """Return the slack of the inequality that defines the cone, for rows that are inside."""

    @classmethod
    def excess(cls, constraint: cp.Constraint) -> cp.Expression | None:
        """Return a convex function that is negative inside each row, if one is smooth there."""
        return None

    @classmethod
    def is_inside(
        cls,
        constraint: cp.Constraint,
        sides: Sequence[Array],
        terms: Sequence[Array],
        kernel: Array | None = None,
    ) -> bool:
        """Check that every row still holds when each entry moves outward by LAST_BITS of its terms.

        An entry with no terms cannot move, so a face that exact zeros define needs no margin. Nor
        does the face of a matrix whose null space is spanned by the rows of `kernel`.
        """
        if not are_finite(terms):
            return False
        corners = cls._worst_cases(sides, [LAST_BITS * each for each in terms])
        return not any(cls.violation(constraint, corner).any() for corner in corners)

    @classmethod
    def _worst_cases(cls, sides: Sequence[Array], errors: Sequence[Array]) -> list[list[Array]]:
        """Return the corners of the box sides ± errors that are the first to leave the cone.

        By default the last side is bounded in magnitude by a function that rises with the others.
        """
        lowered = [side - error for side, error in zip(sides[:-1], errors, strict=False)]
        return [[*lowered, np.abs(sides[-1]) + errors[-1]]]

    @classmethod
    def pairing(
        cls, constraint: cp.Constraint, multipliers: Sequence[Array], sides: Sequence[Array]
    ) -> tuple[Array, Array]:
        """Return each row's term of the duality gap, and its size with no cancellation."""
        signed = cls._inner_products(constraint, multipliers, sides)
        lengths = np.linalg.norm(cls.by_row(constraint, multipliers), axis=-1)
        return signed, np.abs(signed) + inner_terms(lengths, cls.violation(constraint, sides))

    @classmethod
    def _inner_products(
        cls, constraint: cp.Constraint, multipliers: Sequence[Array], sides: Sequence[Array]
    ) -> Array:
        m, s = cls.by_row(constraint, multipliers), cls.by_row(constraint, sides)
        return inner_terms(m, s).sum(axis=-1)  # type: ignore[no-any-return]

    # Writing new constraints

    @classmethod
    @abstractmethod
    def dual_constraint(
        cls, constraint: cp.Constraint, parts: Sequence[cp.Expression]
    ) -> cp.Constraint | None:
        """Return the constraint that holds a multiplier in the dual cone; None if it is free.

        The multiplier has one of `parts` for each side.
        """

    @classmethod
    def tightened(cls, constraint: cp.Constraint, margin: cp.Expression) -> cp.Constraint:
        """Return the constraint with its cone moved inward by the scalar `margin`."""
        moves = zip(constraint.args, cls._tightening, strict=True)
        return constraint_with_args(constraint, [a + m * margin if m else a for a, m in moves])

    @classmethod
    def multiplier_size(cls, part: cp.Expression) -> cp.Expression:
        """Return a piecewise-linear norm of a multiplier's part, valid in the dual cone."""
        return sum(cp.sum(cp.abs(piece)) for piece in real_parts(part))

    @classmethod
    def rational_dual_map(cls, size: int, exponent: Fraction) -> list[dict[int, Fraction]]:
        """Return the sparse rows of a rational M such that y is in K* exactly when My is in K.

        This is for the exact search, which has no factor of √2 on a matrix's entries.
        """
        one = Fraction(1)
        return [{k: one} for k in range(size)]

    # One factor of the matrix form

    @property
    def parameter(self) -> float:
        """The number that tells cones of one kind apart: an exponent, or a matrix's order."""
        return self.exponent

    @abstractmethod
    def centre(self) -> Array:
        """Return a point of whole numbers that is well inside both the cone and its dual."""

    def packing_factors(self) -> Array | float:
        """Return the factor by which the matrix form multiplies each entry."""
        return 1.0

    @abstractmethod
    def contains(self, s: Array, error: Array) -> bool:
        """Check that s stays in the cone when each entry moves by up to its `error`."""

    def row_scales(self, sizes: Array) -> Array:
        """Return the size against which a change in each entry counts, from the magnitudes."""
        return sizes

    def inward_shift(self, margins: Array) -> Array:
        """Return the vector by which to move the cone inward, given a margin for each entry."""
        return np.asarray(margins * self.centre())

    def mixing(self) -> Entries:
        """Return the change of coordinates after which `balancing` can scale entry by entry."""
        return {}

    def balancing(self, terms: Array) -> tuple[Array, Entries]:
        """Return factors F and a map J that bring mixed entries of these sizes near 1.

        With M from `mixing`, J · diag(F) · M maps the cone onto itself.
        """
        return self.row_scales(1 / terms), {}

    def face(self, z: Array, slack: Array) -> ConeFace:
        """Return the face that is orthogonal to z, a point of the dual cone with entries up to 1.

        `slack` is a point that lies roughly in that face.
        """
        if np.abs(z).max() <= NOISE:
            return ConeFace(cone=self, kept=np.arange(self.size))
        return self._proper_face(z, slack)

    def _proper_face(self, z: Array, slack: Array) -> ConeFace:
        """Return the face for a z that is not 0. By default it is the ray through `slack`."""
        return ray_face(slack, int(np.argmax(np.abs(slack))))


def are_finite(arrays: Sequence[Array]) -> bool:
    """Check that no entry is infinite or NaN."""
    return all(np.isfinite(each).all() for each in arrays)


def head_and_body(head: Array, body: Array, axis: int) -> Array:
    """Return a row (headᵢ, bodyᵢ) for each cone, where the cones' bodies lie along `axis`."""
    body = np.reshape(body.T if axis == 0 else body, (head.size, -1))
    return np.column_stack([head.ravel(), body])


def ray_face(point: Array, lead: int) -> ConeFace:
    """Return the ray through the point, in terms of its entry `lead`; or {0} if that is noise."""
    axes = np.eye(len(point))
    if abs(point[lead]) <= NOISE:
        return ConeFace(sp.csr_array(axes))
    simple = nearest_simple(ray := point / point[lead])
    ray = ray if simple is None else simple
    equations = np.delete(axes - np.outer(ray, axes[lead]), lead, 0)
    return ConeFace(sp.csr_array(equations), [(lead, np.sign(point[lead]))])


def nearest_simple(values: Array) -> Array | None:
    """Round each value to a fraction with a denominator up to SIMPLE; None if one is not near."""
    distinct, places = np.unique(values.round(6), return_inverse=True)
    simple = np.array([float(Fraction(each).limit_denominator(SIMPLE)) for each in distinct])
    is_near = np.abs(simple - distinct).max() <= _NEAR
    return simple[places].reshape(values.shape) if is_near else None
