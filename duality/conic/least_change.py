"""Correct a vector, by the least relative change, until Ax <= b or Ax = b holds to rounding.

The *terms* of a row are |a|ᵀ|x| + |b|. With the binding rows scaled by their terms, and the columns
by |x|, the correction d is the least-norm solution of

    diag(1/terms) A diag(|x|) d = (b − Ax)/terms,       and x becomes x + |x|∘d

so every entry moves in proportion to itself. One that should be 0 shrinks, and is then set to 0.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import qdldl
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from duality.conic.form import regularized, scaled_by
from duality.model.arrays import Array, relative
from duality.model.tolerances import EPSILON, ROUNDING
from duality.runtime.deadline import Deadline

_ROUNDS = 20
#: A row whose relative slack is below this is held at its bound.
_TIGHT = 1e-13
#: An entry that one correction shrinks by this factor is on its way to 0.
_SHRUNK = 1e-4
#: Up to this many entries, a system is solved by a dense SVD, which takes any conditioning.
_DENSE = 40_000
_Solver = Callable[[sp.csc_array, Array], Array]


class Rows:
    """The rows Ax <= b, which are equations where `is_equality` is true."""

    def __init__(self, A: sp.csr_array, b: Array, is_equality: Array) -> None:
        self.A, self.abs_A, self.b, self.is_equality = A, abs(A), b, is_equality

    def projected(self, x: Array, cap: float, deadline: Deadline) -> Array | None:
        """Return the corrected x, or None. Whenever progress stalls, the next remedy is tried.

        An entry above `cap` moves no more readily than one of that size.
        """
        active, best, least, previous = self.is_equality.copy(), x, np.inf, np.inf
        remedies = iter(_REMEDIES)
        solve: _Solver = _solve_ldl
        for done in range(_ROUNDS + 1):
            excess, terms = self.A @ x - self.b, self.abs_A @ np.abs(x) + np.abs(self.b)
            errors = relative(np.where(self.is_equality, np.abs(excess), excess.clip(0.0)), terms)
            error, binding = errors.max(initial=0.0), excess > -_TIGHT * terms
            is_stalled = error > previous / 4 and (least <= ROUNDING or active[binding].all())
            best, least = (x, error) if error < least else (best, least)
            is_over = done == _ROUNDS or (done > 1 and deadline.has_passed)
            # An error of 1 is only a wrong sign, which the next round corrects.
            has_diverged = least / _SHRUNK < error < _SHRUNK
            if (
                error <= 2 * EPSILON
                or (is_stalled and least <= ROUNDING)
                or is_over
                or has_diverged
            ):
                break
            scales, previous = np.minimum(np.abs(x), cap), error
            active |= binding
            if is_stalled:
                if (remedy := next(remedies, None)) is None:
                    break
                solve, frees_zeros = remedy
                if frees_zeros:
                    scales, previous = self._scales_with_zeros(x, errors > ROUNDING, terms), np.inf
            try:
                x = self._corrected(x, scales, active, excess, solve)
            except (RuntimeError, ValueError, np.linalg.LinAlgError):
                break
        return best if least <= ROUNDING else None

    def fitted(self, x: Array, scales: Array) -> Array | None:
        """Return x after one correction onto the equations alone, with the given scales."""
        try:
            return self._corrected(x, scales, self.is_equality, self.A @ x - self.b, _solve_ldl)
        except (RuntimeError, ValueError, np.linalg.LinAlgError):
            return None

    def _scales_with_zeros(self, x: Array, is_missed: Array, terms: Array) -> Array:
        """Return scales under which any entry of a violated row, even a 0, could satisfy it."""
        entries, scales = sp.coo_array(self.abs_A[is_missed]), np.full(len(x), np.inf)
        np.minimum.at(scales, entries.col, terms[is_missed][entries.row] / entries.data)
        return np.asarray(np.maximum(np.abs(x), np.where(np.isinf(scales), 0.0, scales)))

    def _corrected(
        self, x: Array, scales: Array, active: Array, excess: Array, solve: _Solver
    ) -> Array:
        """Return x after one least-norm correction onto the `active` rows."""
        terms = self.abs_A @ scales
        rows, columns = np.flatnonzero(active & (terms > 0)), np.flatnonzero(scales)
        if not len(rows):
            return x
        matrix = scaled_by(self.A[rows].tocsc()[:, columns], 1 / terms[rows], scales[columns])
        target = -excess[rows] / terms[rows]
        if not (np.isfinite(matrix.data).all() and np.isfinite(target).all()):
            raise ValueError("a row's terms have overflowed or underflowed")
        steps = np.zeros(len(x))
        steps[columns] = (_solve_svd if len(rows) * len(columns) <= _DENSE else solve)(
            matrix, target
        )
        moved = x + scales * steps
        noise = _SHRUNK * np.abs(x) + ROUNDING * scales * np.abs(steps).max()
        return np.where(np.abs(moved) > noise, moved, 0.0)


def _solve_svd(matrix: sp.csc_array, target: Array) -> Array:
    return np.asarray(np.linalg.lstsq(matrix.toarray(), target, rcond=ROUNDING)[0])


def _least_norm(
    factor: Callable[[sp.csc_matrix], Any], shift: float, matrix: sp.csc_array, target: Array
) -> Array:
    """Solve Md = target by iterative refinement on [δI, Mᵀ; M, −δI], where δ is `shift`.

    That is M Mᵀ + δ²I without its fill-in.
    """
    width = matrix.shape[1]
    solve = factor(regularized(sp.coo_array((width, width)), matrix, shift)).solve
    step = np.zeros(width)
    for _ in range(4):
        step += solve(np.append(np.zeros(width), target - matrix @ step))[:width]
    return step


#: LDLᵀ does not pivot, so it is quick and needs a large shift. LU takes nearly dependent rows.
_solve_ldl = partial(_least_norm, qdldl.Solver, 1e-6)
_solve_lu = partial(_least_norm, splu, 1e-11)
#: What to do when progress stalls, in turn: the solver, and whether zeros may move for a round.
_REMEDIES = ((_solve_ldl, True), (_solve_ldl, True), (_solve_lu, False), (_solve_lu, True))
