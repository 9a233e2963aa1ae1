"""The definition of feasibility that every verdict uses.

The *terms* of a linear row aᵀx <= b are |a|ᵀ|x| + |b|. A point is *feasible to rounding* if it
violates each such row by at most ROUNDING times its terms, with no absolute floor, and meets each
*curved* (not polyhedral) constraint strictly. On the edge of a cone, a violation of ε can change
the optimum by √ε, or by any amount.

Another program's point counts as feasible if such a point lies within `tol` of it, by `distance`. A
*row* is an entry of `<=` or `==`, or one whole cone.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from math import inf, isnan

import cvxpy as cp
import numpy as np

from duality.conic import cones
from duality.model.arrays import Array, relative
from duality.model.internals import Equality, Inequality
from duality.model.tolerances import ROUNDING
from duality.model.trees import is_polyhedral, sides
from duality.model.values import Point, Shared, Sizes, Values

#: By the id of a semidefinite constraint, rows that span the null space of its matrix.
Faces = Mapping[int, Array]


def largest(arrays: Iterable[Array]) -> float:
    """Return the largest magnitude of any entry; inf if one is NaN."""
    sizes = [float(np.abs(array).max(initial=0.0)) for array in arrays]
    return inf if any(map(isnan, sizes)) else max(sizes, default=0.0)


def units(x: Array) -> Array:
    """Return max(|x|, 1), the unit for a change in each coordinate of another program's point."""
    return np.asarray(np.maximum(np.abs(x), 1.0))


def distance(given: Point, other: Point) -> float:
    """Return the largest difference in any coordinate, in the `units` of the given point."""
    return largest((other[key] - x) / units(x) for key, x in given.items())


class Residuals:
    """The violations of some constraints at one point, which maps variables' ids to values.

    `faces` has null spaces of semidefinite constraints. A matrix may be singular along those.
    """

    def __init__(
        self,
        constraints: Sequence[cp.Constraint],
        point: Point,
        faces: Faces | None = None,
        shared: Shared | None = None,
    ) -> None:
        self._faces, self._shared = faces or {}, shared
        self.constraints, self.point, self.values = constraints, point, Values(point)
        self.size = largest(point.values())
        #: The size of an expression's terms, with no cancellation: |A||x| + |b|.
        self.terms = self._sizes({key: np.abs(x) for key, x in point.items()})

    def _sizes(self, sizes: Point) -> Sizes:
        return Sizes(self.values, sizes, ROUNDING, self._shared)

    def misses(self, constraint: cp.Constraint) -> Array:
        """Return each row's absolute violation."""
        return cones.violation(constraint, [*map(self.values, sides(constraint))])

    def _relative_misses(self, sizes: Sizes, constraint: cp.Constraint) -> Array:
        misses = self.misses(constraint)
        if not misses.any():
            return misses
        return relative(misses, _largest_by_row(sizes, constraint))

    @cached_property
    def violations(self) -> list[Array]:
        """For each constraint, each row's violation relative to its terms."""
        return [self._relative_misses(self.terms, each) for each in self.constraints]

    @cached_property
    def error(self) -> float:
        """The largest of the violations."""
        return largest(self.violations)

    @cached_property
    def linear_error(self) -> float:
        """The largest violation of a polyhedral constraint."""
        pairs = zip(self.constraints, self.violations, strict=True)
        return largest(rows for each, rows in pairs if is_polyhedral(each))

    @cached_property
    def curved(self) -> list[cp.Constraint]:
        """The constraints that are not polyhedral."""
        return [each for each in self.constraints if not is_polyhedral(each)]

    @cached_property
    def is_inside(self) -> bool:
        """Whether every curved constraint holds strictly."""
        return all(map(self.is_inside_of, self.curved))

    def is_inside_of(self, constraint: cp.Constraint) -> bool:
        """Check that this curved constraint holds strictly."""
        values, terms = ([*map(each, sides(constraint))] for each in (self.values, self.terms))
        kernel = self._faces.get(constraint.id)
        return cones.cone_of(constraint).is_inside(constraint, values, terms, kernel)

    @property
    def is_feasible(self) -> bool:
        """Whether the point is feasible to rounding."""
        return self.linear_error <= ROUNDING and self.is_inside

    @cached_property
    def _constant_terms(self) -> Sizes:
        """|b|"""
        return self._sizes({key: np.zeros(x.shape) for key, x in self.point.items()})

    @cached_property
    def _terms_at_ones(self) -> Sizes:
        """|A|1 + |b|"""
        return self._sizes({key: np.ones(x.shape) for key, x in self.point.items()})

    @cached_property
    def _terms_at_units(self) -> Sizes:
        return self._sizes({key: units(x) for key, x in self.point.items()})

    def row_units(self, constraint: cp.Constraint) -> Array:
        """Return each row's terms, with every coordinate of x replaced by max(|x|, 1)."""
        return _largest_by_row(self._terms_at_units, constraint)

    @cached_property
    def coarse_violations(self) -> list[Array]:
        """The `coarse_violation` of each constraint."""
        return [*map(self.coarse_violation, self.constraints)]

    def coarse_violation(self, constraint: cp.Constraint) -> Array:
        """Return each row's violation relative to its `row_units`.

        A solver's −1e-9 in place of 0 is small by this measure, though not relative to its terms.
        """
        return self._relative_misses(self._terms_at_units, constraint)

    def rounding(self, constraint: cp.Constraint) -> Array:
        """Return the violation that rounding explains in each row of another program's point."""
        return ROUNDING * self.row_units(constraint)

    def least_distance(self, constraint: cp.Constraint) -> Array:
        """Return, for each row with affine sides, a `distance` within which no point meets it."""
        slopes = [
            self._terms_at_units(side) - self._constant_terms(side) for side in sides(constraint)
        ]
        rounding = self.rounding(constraint)
        misses = np.maximum(self.misses(constraint) - rounding, 0.0)
        return relative(misses, cones.by_row(constraint, slopes).sum(axis=-1) + rounding)

    @cached_property
    def natural_size(self) -> float:
        """The least, over the affine constraints, of the size of x that their constants imply.

        That size is |b|/|A|. A linear row with no constant implies none, and is left out.
        """
        ratios = []
        for each in self.constraints:
            if all(side.is_affine() for side in sides(each)):
                data = largest(map(self._constant_terms, sides(each)))
                slopes = [
                    self._terms_at_ones(side) - self._constant_terms(side) for side in sides(each)
                ]
                if isinstance(each, Inequality | Equality):
                    slopes = [np.where(self._constant_terms(each.expr) > 0, slopes[0], 0.0)]
                slope = largest(slopes)
                ratios += [data / slope] if data and slope else []
        return min(ratios, default=min(self.size, 1.0))


def _largest_by_row(sizes: Sizes, constraint: cp.Constraint) -> Array:
    return np.asarray(cones.by_row(constraint, [*map(sizes, sides(constraint))]).max(axis=-1))
