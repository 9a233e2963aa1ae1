"""Moving a point onto polyhedral constraints, until each row holds to rounding.

With the rows that bind scaled by their terms, and the columns by |x|, the correction d is the
least-norm solution of

    diag(1/terms) A diag(|x|) d = (b − Ax)/terms,       and x becomes x + |x|∘d

so every entry moves in proportion to itself. One that should be 0 shrinks, and is then set to 0.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import cvxpy as cp
import numpy as np
import qdldl
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from duality.convex.lifting import Lifting
from duality.model.arrays import Array
from duality.model.spaces import project
from duality.model.values import Point
from duality.optimality.feasibility import relative
from duality.optimality.tolerances import EPSILON, ROUNDING
from duality.solve.side import Side

_ROUNDS = 10
#: A row whose relative slack is below this is held at its bound.
_TIGHT = 1e-13
#: An entry that one correction shrinks by this factor is on its way to 0.
_SHRUNK = 1e-4
#: Before each try, entries below the first share of the largest are set to 0. Every entry may then
#: move as if it were larger by the second share.
_TRIES = ((0, 0), (1e-14, 0), (1e-11, 0), (0, 1e-12), (1e-9, 0), (1e-13, 1e-6), (1e-7, 1.0))
#: Up to this many entries, a system is solved by a dense SVD, which takes any conditioning.
_DENSE = 40_000
_Solver = Callable[[sp.csr_array, Array], Array]


class Polyhedron:
    """Polyhedral constraints as a matrix: Ax = b on the first rows, and Ax <= b on the rest."""

    def __init__(self, constraints: Sequence[cp.Constraint]) -> None:
        self._lifting = Lifting(constraints)
        problem = cp.Problem(cp.Minimize(0), self._lifting.constraints)
        self._side, self._variables = Side("constraints", problem), problem.variables()

    def projections(self, point: Point, deadline: float) -> Iterator[dict[int, Array]]:
        """Points near this one that meet the rows to rounding, the least changed first."""
        if (form := self._side.form) is None:
            return
        start = self._side.vector_at(self._lifting.lift(point))
        if not np.isfinite(start).all():
            return
        rows = _Rows(sp.csr_array(form.A), form.b, np.arange(len(form.b)) < form.cones.zero)
        size, tried = np.abs(start).max() or 1.0, set()
        for noise, floor in _TRIES:
            x = np.where(np.abs(start) > noise * size, start, 0.0)
            if (key := (np.count_nonzero(x), floor)) in tried:
                continue
            tried.add(key)
            if (moved := rows.projected(x, floor * size, deadline)) is not None:
                values = self._side.point_at(moved)
                own = (v for v in self._variables if v.id in point)
                yield {**point, **{v.id: project(v, values[v.id]) for v in own}}
            if time.monotonic() > deadline:
                return


class _Rows:
    def __init__(self, A: sp.csr_array, b: Array, is_equality: Array) -> None:
        self.A, self.abs_A, self.b, self.is_equality = A, abs(A), b, is_equality

    def projected(self, x: Array, floor: float, deadline: float) -> Array | None:
        active, best, least = self.is_equality.copy(), x, np.inf
        solve: _Solver = _by_ldl
        previous = np.inf
        for done in range(_ROUNDS + 1):
            excess, terms = self.A @ x - self.b, self.abs_A @ np.abs(x) + np.abs(self.b)
            misses = np.where(self.is_equality, np.abs(excess), np.maximum(excess, 0.0))
            error = relative(misses, terms).max(initial=0.0)
            is_stalled = error > least / 2 and least <= ROUNDING / 2
            best, least = (x, error) if error < least else (best, least)
            is_late = done > 1 and time.monotonic() > deadline
            if error <= 2 * EPSILON or is_stalled or is_late or done == _ROUNDS:
                break
            active |= excess > -_TIGHT * terms
            if previous / 10 < error < _SHRUNK:
                solve = _by_lu
            previous = error
            try:
                x = self._corrected(x, np.abs(x) + floor, active, excess, solve)
            except (RuntimeError, ValueError, np.linalg.LinAlgError):
                break
        return best if least <= ROUNDING else None

    def _corrected(
        self, x: Array, scales: Array, active: Array, excess: Array, solve: _Solver
    ) -> Array:
        terms = self.abs_A @ scales
        rows, columns = np.flatnonzero(active & (terms > 0)), np.flatnonzero(scales)
        if not len(rows):
            raise ValueError("no entry can move")
        scaled = sp.diags_array(1 / terms[rows]) @ self.A[rows] @ sp.diags_array(scales)
        matrix, target = sp.csr_array(scaled)[:, columns], -excess[rows] / terms[rows]
        solve = _by_svd if len(rows) * len(columns) <= _DENSE else solve
        moved = x.copy()
        step = scales[columns] * solve(matrix, target)
        moved[columns] += step
        noise = _SHRUNK * np.abs(x)
        noise[columns] += EPSILON * scales[columns] * np.abs(step / scales[columns]).max() * 100
        return np.where(np.abs(moved) > noise, moved, 0.0)


def _by_svd(matrix: sp.csr_array, target: Array) -> Array:
    return np.asarray(np.linalg.lstsq(matrix.toarray(), target, rcond=ROUNDING)[0])


def _regularized(
    factor: Callable[[sp.csc_matrix], object], shift: float, matrix: sp.csr_array, target: Array
) -> Array:
    """From [δI, Mᵀ; M, −δI], which is M Mᵀ + δ²I without its fill, with refinement."""
    height, width = matrix.shape
    blocks = [[shift * sp.eye_array(width), matrix.T], [matrix, -shift * sp.eye_array(height)]]
    solve = factor(sp.csc_matrix(sp.block_array(blocks))).solve  # type: ignore[attr-defined]
    step = np.zeros(width)
    for _ in range(4):
        step += solve(np.append(np.zeros(width), target - matrix @ step))[:width]
    return step


#: LDLᵀ does not pivot, so it is quick and needs a large shift. LU takes nearly dependent rows.
_by_ldl = partial(_regularized, qdldl.Solver, 1e-6)
_by_lu = partial(_regularized, splu, 1e-11)
