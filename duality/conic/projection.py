"""Project a point onto polyhedral CVXPY constraints.

The constraints are written as a matrix once. `least_change.py` then does the arithmetic.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.conic.answer import SolverError
from duality.conic.compiled_problem import Side
from duality.conic.form import Cones, Form
from duality.conic.least_change import Rows
from duality.conic.piecewise_linear import Lifting
from duality.conic.solver_process import is_slow_to_factor, isolated
from duality.model.affine_coefficients import NotLinear, SparseRows
from duality.model.arrays import Array
from duality.model.internals import Equality
from duality.model.spaces import is_plain, project
from duality.model.values import Point
from duality.runtime.deadline import Deadline

#: Each try has two shares of the largest entry. Those below the first are set to 0, and those above
#: the second are held nearly still, so that noise in a tail which dies away cannot drag them.
_TRIES = (*((noise, np.inf) for noise in (0.0, 1e-14, 1e-11, 1e-8)), (1e-14, 1e-9))


class _DirectForm:
    """The matrix form of plain linear constraints, built at a fraction of CVXPY's cost.

    It has the members of `Side` that `Polyhedron` uses.
    """

    def __init__(self, constraints: Sequence[cp.Constraint], variables: list[cp.Variable]) -> None:
        is_real = all(is_plain(v) and v.is_real() for v in variables)
        if not variables or not is_real or any(each.expr.is_complex() for each in constraints):
            raise NotLinear
        self._variables, self._ends = variables, np.cumsum([v.size for v in variables])
        starts = {v.id: 1 + int(end) - v.size for v, end in zip(variables, self._ends, strict=True)}
        width, zero = int(self._ends[-1]), [c for c in constraints if isinstance(c, Equality)]
        ordered = zero + [each for each in constraints if not isinstance(each, Equality)]
        rows_of = SparseRows(starts, 1 + width)
        rows = sp.vstack([rows_of(each.expr) for each in ordered], "csr")
        rows.eliminate_zeros()
        equations = sum(each.size for each in zero)
        cones, b = Cones(equations, rows.shape[0] - equations), -rows[:, [0]].toarray().ravel()
        self.form = Form(sp.csc_array((width, width)), np.zeros(width), rows[:, 1:], b, cones)

    def vector_at(self, point: Point) -> Array:
        return np.concatenate([np.ravel(point[v.id], "F") for v in self._variables], dtype=float)

    def point_at(self, x: Array) -> dict[int, Array]:
        parts = zip(self._variables, np.split(x, self._ends), strict=False)
        return {v.id: part.reshape(v.shape, order="F") for v, part in parts}


class Polyhedron:
    """Polyhedral constraints as a matrix: Ax = b on the first rows, and Ax <= b on the rest."""

    def __init__(self, constraints: Sequence[cp.Constraint]) -> None:
        self._lifting = Lifting(constraints)
        problem = cp.Problem(cp.Minimize(0), self._lifting.constraints)
        self._variables = problem.variables()
        self._side: _DirectForm | Side
        try:
            self._side = _DirectForm(problem.constraints, self._variables)
        except NotLinear:
            self._side = Side("constraints", problem)

    def projections(self, point: Point, deadline: Deadline) -> Iterator[dict[int, Array]]:
        """Yield points near this one that meet the rows to rounding, the least changed first."""
        if self._side.form is None:
            return
        start = self._side.vector_at(self._lifting.lift(point))
        if not np.isfinite(start).all():
            return
        size, tried = np.abs(start).max() or 1.0, set()
        for noise, cap in _TRIES:
            x = np.where(np.abs(start) > noise * size, start, 0.0)
            if (key := (np.count_nonzero(x), cap)) in tried:
                continue
            tried.add(key)
            if (
                moved := self._run(deadline, self._rows.projected, x, cap * size, deadline)
            ) is not None:
                yield self._point_at(moved, point)
            if deadline.has_passed:
                return

    def fitted(self, point: Point, scales: Point, deadline: Deadline) -> Point:
        """Return the point after one step toward the equations, with entries moving by `scales`."""
        if self._side.form is None:
            return point
        x, freedom = (self._side.vector_at(self._lifting.lift(each)) for each in (point, scales))
        moved = self._run(deadline, self._rows.fitted, x, np.abs(freedom))
        return point if moved is None else self._point_at(moved, point)

    def _point_at(self, x: Array, point: Point) -> dict[int, Array]:
        values, own = self._side.point_at(x), (v for v in self._variables if v.id in point)
        return {**point, **{v.id: project(v, values[v.id]) for v in own}}

    @cached_property
    def _rows(self) -> Rows:
        form = self._side.form
        assert form is not None
        return Rows(sp.csr_array(form.A), form.b, np.arange(len(form.b)) < form.cones.zero)

    @cached_property
    def _is_slow(self) -> bool:
        assert self._side.form is not None
        return is_slow_to_factor(self._side.form, has_dense_blocks=False)

    def _run(
        self, deadline: Deadline, move: Callable[..., Array | None], *args: object
    ) -> Array | None:
        if not self._is_slow:
            return move(*args)
        try:
            return isolated(deadline.whole, move, *args)
        except SolverError:
            return None
