"""Make a solver's point feasible to rounding, so that the judge needs no tolerance for it.

The point is first projected onto its linear rows, until each is violated by at most ROUNDING times
|a|ᵀ|x| + |b|. If it then lies on or outside a curved constraint, it is moved toward a strictly
feasible point, the *anchor*, by the least share of the way that brings it inside. With no anchor,
it is projected again, onto the curved constraints' tangents moved slightly inward.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Generic, TypeVar

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.conic.cone_geometry import shortest_step
from duality.conic.cones import cone_of
from duality.conic.cones.semidefinite import simple_kernel
from duality.conic.projection import Polyhedron
from duality.derive.linearization import Linearization
from duality.judge.feasibility import Faces, largest
from duality.judge.points import MeasuredPoint
from duality.model.arrays import Array
from duality.model.atom_domains import hermitian_part
from duality.model.internals import Inequality
from duality.model.symmetry import conjugate_transpose
from duality.model.tolerances import LAST_BITS, ROUNDING
from duality.model.trees import is_polyhedral, literal
from duality.model.values import Point
from duality.runtime.deadline import Deadline
from duality.runtime.errors import UnsupportedError

M = TypeVar("M", bound=MeasuredPoint)

#: A projection may change the value by this many times the point's error, before another is tried.
_DRAG = 1e6
#: A point with a coarse error below the first is stepped inside, by the second share of its terms.
_NEAR, _INWARD, _STEPS = 1e-3, 1e-12, 3
#: Places among a point's curved constraints, each with the zeros on that matrix's diagonal.
_Zeros = tuple[tuple[int, tuple[int, ...]], ...]


def without_noise(
    point: Point, shares: Sequence[float] = (1e-13, 1e-10, 1e-8, 1e-6)
) -> list[Point]:
    """Return copies of the point, with the entries below each share of the largest set to 0."""
    size, seen = largest(point.values()), {sum(int(np.count_nonzero(v)) for v in point.values())}
    cleaned: list[Point] = []
    for share in shares:
        each = {key: np.where(np.abs(x) > share * size, x, 0) for key, x in point.items()}
        count = sum(int(np.count_nonzero(value)) for value in each.values())
        if count not in seen:
            seen.add(count)
            cleaned.append(each)
    return cleaned


class Repair(Generic[M]):
    """Repairs points for one set of constraints. `measure` takes a point to its residuals."""

    def __init__(self, constraints: Sequence[cp.Constraint], measure: Callable[..., M]) -> None:
        self.constraints, self.measure = constraints, measure
        self._faces: dict[_Zeros, Repair[M]] = {}

    def on_faces(self, faces: Faces) -> "Repair[M]":
        """Return the repair for points whose matrices have the null spaces in `faces`."""
        matrices = ((faces[each.id], each.args[0]) for each in self.constraints if each.id in faces)
        rows = [sp.csr_array(u) @ (side + conjugate_transpose(side)) == 0 for u, side in matrices]
        return Repair([*self.constraints, *rows], partial(self.measure, faces=faces))

    @cached_property
    def _polyhedron(self) -> Polyhedron | None:
        try:
            return Polyhedron([each for each in self.constraints if is_polyhedral(each)])
        except UnsupportedError:
            return None

    @cached_property
    def _signed(self) -> list[int]:
        """The ids of the variables that have a constraint x >= 0 of their own."""
        rows = (each.args for each in self.constraints if isinstance(each, Inequality))
        return [x.id for zero, x in rows if isinstance(x, cp.Variable) and literal(zero) == 0]

    def projected(self, point: Point, deadline: Deadline) -> M:
        """Return the point projected onto the polyhedral constraints, or unchanged if that fails.

        If that leaves a 0 on a PSD matrix's diagonal, the rest of its row is projected to 0 too.
        """
        found = self._meet_linear_rows(point, deadline)
        if found.linear_error > ROUNDING or not (zeros := _zero_diagonals(found)):
            return found
        if zeros not in self._faces:
            sides = ((found.curved[k].args[0], list(rows)) for k, rows in zeros)
            rows = [(side + conjugate_transpose(side))[rows, :] == 0 for side, rows in sides]
            self._faces[zeros] = Repair([*self.constraints, *rows], self.measure)
        moved = next(self._faces[zeros]._projections(found.point, deadline), None)
        return found if moved is None else self.measure(moved)

    def _meet_linear_rows(self, point: Point, deadline: Deadline) -> M:
        """Meet the linear rows by the first that works: clipping, zeroing noise, or projection."""
        clipped: dict[int, Array] = {
            **point,
            **{k: np.maximum(point[k], 0.0) for k in self._signed},
        }
        best = self.measure(clipped)
        if best.linear_error <= LAST_BITS or not np.isfinite(best.size):
            return best
        for each in map(self.measure, without_noise(clipped, [LAST_BITS])):
            if each.linear_error <= LAST_BITS and np.isfinite(each.value):
                return each
        start, found = best, []
        for each in map(self.measure, self._projections(clipped, deadline)):
            if each.linear_error <= min(start.linear_error, ROUNDING):
                found.append((np.nan_to_num(abs(each.value - start.value), nan=np.inf), each))
                drag = _DRAG * max(start.coarse_error, ROUNDING) * start.value_terms
                if np.isfinite(each.value) and not found[-1][0] > drag:
                    break
        return min(found[::-1], key=lambda pair: pair[0], default=(0, start))[1]

    def _projections(self, point: Point, deadline: Deadline) -> Iterator[Point]:
        if self._polyhedron is not None:
            yield from self._polyhedron.projections(point, deadline)

    def moved_inside(
        self, point: M, anchor: M | None, may_snap: bool, deadline: Deadline
    ) -> Iterator[M]:
        """Yield nearby points that may be feasible, for one that meets only its linear rows.

        `anchor` is strictly feasible. On a face that exact zeros define, none is needed, so
        with `may_snap` small entries are tried at 0.
        """
        if anchor is not None:
            yield self._blended(point, anchor, deadline)
        elif point.coarse_error < _NEAR:
            yield self.stepped_inside(point, _INWARD, deadline)
        if not may_snap:
            return
        copies = without_noise(point.point)
        if 0 < point.size < 1e-6:
            copies.append({key: np.zeros_like(x) for key, x in point.point.items()})
        for each in copies:
            yield self.projected(each, deadline)

    def stepped_inside(self, point: M, share: float, deadline: Deadline) -> M:
        """Return a point whose curved rows have about this share of their terms to spare.

        Each step is Newton's. If none gets inside, the last point that was reached is returned.
        """
        excesses = [cone_of(each).excess(each) for each in point.curved]
        linear = [each for each in self.constraints if is_polyhedral(each)]
        if not excesses or any(each is None for each in excesses):
            return point
        for _ in range(_STEPS):
            tangent = Linearization(point.values)
            margins = [share * point.terms(each) for each in excesses]
            if deadline.has_passed or not np.isfinite(
                largest([*margins, *map(point.values, excesses)])
            ):
                break
            try:
                rows = [
                    tangent(each) <= -room for each, room in zip(excesses, margins, strict=True)
                ]
                moved = next(Polyhedron([*linear, *rows]).projections(point.point, deadline), None)
            except (UnsupportedError, np.linalg.LinAlgError):
                break
            if moved is None or (point := self.measure(moved)).is_inside:
                break
        return point

    def _blended(self, point: M, anchor: M, deadline: Deadline) -> M:
        """Return the first point on the way to the anchor that is inside the curved constraints."""

        def between(share: float) -> M:
            return self.measure(
                {key: x + share * (anchor.point[key] - x) for key, x in point.point.items()}
            )

        found = shortest_step(between, lambda each: each.is_inside and np.isfinite(each.value), -15)
        best = anchor if found is None else found
        return best if best.is_feasible else self.projected(best.point, deadline)


def faces_at(point: MeasuredPoint) -> Faces:
    """Return the null spaces, in simple fractions, of matrices that are singular at the point.

    The point should be central in the feasible set, so that they are singular at every point.
    """
    faces: dict[int, Array] = {}
    for each in point.curved:
        is_matrix = isinstance(each, cp.PSD) and each.args[0].ndim == 2 and each.args[0].is_real()
        if is_matrix and np.isfinite(point.size) and not point.is_inside_of(each):
            kernel = simple_kernel(hermitian_part(point.values(each.args[0])))
            faces |= {} if kernel is None else {each.id: kernel}
    return faces


def _zero_diagonals(point: MeasuredPoint) -> _Zeros:
    """Return the rows of each matrix whose diagonal entry is exactly 0, if one is not all 0."""
    found = []
    for k, each in enumerate(point.curved):
        if isinstance(each, cp.PSD) and each.args[0].ndim == 2:
            is_zero = point.terms(each.args[0]).diagonal() == 0
            if point.values(each.args[0])[is_zero].any():
                found.append((k, tuple(np.flatnonzero(is_zero).tolist())))
    return tuple(found)
