"""Moving a point onto polyhedral constraints, until each row holds to rounding.

With the rows that bind scaled by their terms, and the columns by |x|, the correction d is the
least-norm solution of

    diag(1/terms) A diag(|x|) d = (b − Ax)/terms,       and x becomes x + |x|∘d

so every entry moves in proportion to itself. One that should be 0 shrinks, and is then set to 0.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
import qdldl
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from duality.convex.lifting import Lifting
from duality.deadline import Deadline
from duality.model.arrays import Array
from duality.model.internals import Equality
from duality.model.linear import NotLinear, sparse_rows
from duality.model.spaces import is_plain, project
from duality.model.values import Point
from duality.optimality.feasibility import relative
from duality.optimality.tolerances import EPSILON, ROUNDING
from duality.solve.form import Cones, Form, regularized, scaled_by
from duality.solve.side import Side

_ROUNDS = 20
#: A row whose relative slack is below this is held at its bound.
_TIGHT = 1e-13
#: An entry that one correction shrinks by this factor is on its way to 0.
_SHRUNK = 1e-4
#: Before each try, the entries below one of these shares of the largest are set to 0.
_NOISE = (0.0, 1e-14, 1e-11, 1e-8)
#: Up to this many entries, a system is solved by a dense SVD, which takes any conditioning.
_DENSE = 40_000
_Solver = Callable[[sp.csc_array, Array], Array]


class _Plain:
    """What a Side gives a Polyhedron, for plain matrix algebra, at a fraction of CVXPY's cost."""

    def __init__(self, constraints: Sequence[cp.Constraint], variables: list[cp.Variable]) -> None:
        is_real = all(is_plain(v) and v.is_real() for v in variables)
        if not variables or not is_real or any(each.expr.is_complex() for each in constraints):
            raise NotLinear
        self._variables, self._ends = variables, np.cumsum([v.size for v in variables])
        starts = {v.id: 1 + int(end) - v.size for v, end in zip(variables, self._ends, strict=True)}
        width, zero = int(self._ends[-1]), [c for c in constraints if isinstance(c, Equality)]
        ordered = zero + [each for each in constraints if not isinstance(each, Equality)]
        rows = sp.vstack([sparse_rows(each.expr, starts, 1 + width) for each in ordered], "csr")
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
        self._side: _Plain | Side
        try:
            self._side = _Plain(problem.constraints, self._variables)
        except NotLinear:
            self._side = Side("constraints", problem)

    def projections(self, point: Point, deadline: Deadline) -> Iterator[dict[int, Array]]:
        """Points near this one that meet the rows to rounding, the least changed first."""
        if (form := self._side.form) is None:
            return
        start = self._side.vector_at(self._lifting.lift(point))
        if not np.isfinite(start).all():
            return
        rows = _Rows(sp.csr_array(form.A), form.b, np.arange(len(form.b)) < form.cones.zero)
        size, tried = np.abs(start).max() or 1.0, set()
        for noise in _NOISE:
            x = np.where(np.abs(start) > noise * size, start, 0.0)
            if (key := np.count_nonzero(x)) in tried:
                continue
            tried.add(key)
            if (moved := rows.projected(x, deadline)) is not None:
                values = self._side.point_at(moved)
                own = (v for v in self._variables if v.id in point)
                yield {**point, **{v.id: project(v, values[v.id]) for v in own}}
            if deadline.has_passed:
                return


class _Rows:
    def __init__(self, A: sp.csr_array, b: Array, is_equality: Array) -> None:
        self.A, self.abs_A, self.b, self.is_equality = A, abs(A), b, is_equality

    def projected(self, x: Array, deadline: Deadline) -> Array | None:
        """The corrected x, or None. Each stall brings a stronger remedy, until none is left."""
        active, best, least, previous = self.is_equality.copy(), x, np.inf, np.inf
        remedies = iter(_REMEDIES)
        solve: _Solver = _by_ldl
        for done in range(_ROUNDS + 1):
            excess, terms = self.A @ x - self.b, self.abs_A @ np.abs(x) + np.abs(self.b)
            errors = relative(np.where(self.is_equality, np.abs(excess), excess.clip(0.0)), terms)
            error, binding = errors.max(initial=0.0), excess > -_TIGHT * terms
            is_stalled = error > previous / 4 and (least <= ROUNDING or active[binding].all())
            best, least = (x, error) if error < least else (best, least)
            is_over = done == _ROUNDS or (done > 1 and deadline.has_passed)
            # A miss of 1 is only a sign that is about to be mended.
            has_diverged = least / _SHRUNK < error < _SHRUNK
            if (
                error <= 2 * EPSILON
                or (is_stalled and least <= ROUNDING)
                or is_over
                or has_diverged
            ):
                break
            scales, previous = np.abs(x), error
            active |= binding
            if is_stalled:
                if (remedy := next(remedies, None)) is None:
                    break
                solve, frees_zeros = remedy
                if frees_zeros:
                    scales, previous = self._freed(x, errors > ROUNDING, terms), np.inf
            try:
                x = self._corrected(x, scales, active, excess, solve)
            except (RuntimeError, ValueError, np.linalg.LinAlgError):
                break
        return best if least <= ROUNDING else None

    def _freed(self, x: Array, is_missed: Array, terms: Array) -> Array:
        """Scales under which any entry of a missed row, even a 0, could make up its miss."""
        entries, scales = sp.coo_array(self.abs_A[is_missed]), np.full(len(x), np.inf)
        np.minimum.at(scales, entries.col, terms[is_missed][entries.row] / entries.data)
        return np.asarray(np.maximum(np.abs(x), np.where(np.isinf(scales), 0.0, scales)))

    def _corrected(
        self, x: Array, scales: Array, active: Array, excess: Array, solve: _Solver
    ) -> Array:
        terms = self.abs_A @ scales
        rows, columns = np.flatnonzero(active & (terms > 0)), np.flatnonzero(scales)
        if not len(rows):
            return x
        matrix = scaled_by(self.A[rows].tocsc()[:, columns], 1 / terms[rows], scales[columns])
        target = -excess[rows] / terms[rows]
        if not (np.isfinite(matrix.data).all() and np.isfinite(target).all()):
            raise ValueError("a row's terms have overflowed or underflowed")
        steps = np.zeros(len(x))
        steps[columns] = (_by_svd if len(rows) * len(columns) <= _DENSE else solve)(matrix, target)
        moved = x + scales * steps
        noise = _SHRUNK * np.abs(x) + ROUNDING * scales * np.abs(steps).max()
        return np.where(np.abs(moved) > noise, moved, 0.0)


def _by_svd(matrix: sp.csc_array, target: Array) -> Array:
    return np.asarray(np.linalg.lstsq(matrix.toarray(), target, rcond=ROUNDING)[0])


def _least_norm(
    factor: Callable[[sp.csc_matrix], Any], shift: float, matrix: sp.csc_array, target: Array
) -> Array:
    """From [δI, Mᵀ; M, −δI], which is M Mᵀ + δ²I without its fill, with refinement."""
    width = matrix.shape[1]
    solve = factor(regularized(sp.coo_array((width, width)), matrix, shift)).solve
    step = np.zeros(width)
    for _ in range(4):
        step += solve(np.append(np.zeros(width), target - matrix @ step))[:width]
    return step


#: LDLᵀ does not pivot, so it is quick and needs a large shift. LU takes nearly dependent rows.
_by_ldl = partial(_least_norm, qdldl.Solver, 1e-6)
_by_lu = partial(_least_norm, splu, 1e-11)
#: What to do when progress stalls, in turn: the solver, and whether zeros may move for a round.
_REMEDIES = ((_by_ldl, True), (_by_ldl, True), (_by_lu, False), (_by_lu, True))
