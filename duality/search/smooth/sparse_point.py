"""The KKT conditions at one point of a large problem, with sparse linear algebra throughout.

The checks are those of `kkt.KktPoint`. Each variable's unit is its size, but at least the
smaller of 1 and the largest entry. Every step is a least-squares problem in the rows' gradients N,
which is solved through the matrix [[I, Nᵀ], [N, −δI]].
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from duality.conic.highs import solve_lp
from duality.judge.claims import Nearness
from duality.judge.feasibility import distance, units
from duality.judge.smooth_bounds import smooth_bound
from duality.model.arrays import Array, relative
from duality.model.tolerances import DEPENDENT, DEPENDENT_COLUMNS, EPSILON, STIFFEST
from duality.search.smooth.graph_problem import GraphProblem
from duality.search.smooth.kkt import KktPoint
from duality.search.smooth.local_verdict import LocalFinding
from duality.search.smooth.saddle_test import MINIMUM, UNDECIDED

#: The δ above, which lets the rows be dependent. Refinement removes its error.
_DAMPING = 1e-14
_NEWTON_STEPS, _SIGN_PASSES = 8, 5
#: A row is nearly active if its slack is below this share of its scale.
_NEAR = 1.0
#: The lengths of the steps that are tried downhill, in units of the variables' sizes.
_STEPS = (0.1, 1e-2, 1e-3)
#: The weight of the rows beside the Hessian, in the test for a minimum.
_PENALTY = 1e8


class _Projection:
    """Splits a vector into a combination y of the rows of N, and a part that N maps to a target.

    With `costs` c, the square of each cᵢyᵢ counts against that combination.
    """

    def __init__(self, normals: sp.csr_array, costs: Array | None = None) -> None:
        self._count, width = normals.shape
        corner = None if costs is None else sp.diags_array(-(costs**2))
        self._exact = sp.block_array(
            [[sp.eye_array(width), normals.T], [normals, corner]], format="csc"
        )
        damping = sp.diags_array(np.append(np.zeros(width), np.full(self._count, _DAMPING)))
        self._factors = splu(sp.csc_array(self._exact - damping))

    def solve(self, vector: Array, target: Array) -> tuple[Array, Array]:
        """Return d and y, with d + Nᵀy = vector and Nd = target."""
        right = np.append(vector, target)
        found = self._factors.solve(right)
        found += self._factors.solve(right - self._exact @ found)
        return found[: len(vector)], found[len(vector) :]


class SparsePoint(KktPoint):
    """A point of a problem that is too large for dense derivatives."""

    problem: GraphProblem

    @cached_property
    def size(self) -> Array:
        return np.maximum(np.abs(self.x), min(np.abs(self.x).max(), 1.0) or 1.0)

    @cached_property
    def derivatives(self) -> tuple[Any, Any]:
        slopes = sp.csr_array(self.problem.slopes(self.x) @ sp.diags_array(self.size))
        is_known = np.isfinite(slopes.data)
        error = slopes.copy()
        error.data = np.where(is_known, EPSILON * np.abs(slopes.data), np.inf)
        slopes.data[~is_known] = 0.0
        return slopes, error

    @cached_property
    def row_scale(self) -> Array:
        return np.asarray(abs(self.derivatives[0]).max(axis=1).toarray().ravel().clip(1e-300))

    @cached_property
    def violations(self) -> Array:
        return relative(self.misses, abs(self.derivatives[0][1:]).sum(axis=1).clip(1e-300))

    @cached_property
    def terms(self) -> Array:
        return self.problem.terms(self.x, self.derivatives[0] @ sp.diags_array(1 / self.size))

    @cached_property
    def normals(self) -> Any:
        return sp.csr_array(sp.diags_array(1 / self.row_scale[1:]) @ self.derivatives[0][1:])

    @cached_property
    def multipliers(self) -> Array:
        """An interior-point solver stops a little short of the rows that bind weakly.

        So a row that is nearly active may have a multiplier, and complementary slackness is charged
        for it.
        """
        return self.multipliers_within(_NEAR)

    def multipliers_within(self, reach: float) -> Array:
        """Fit those not given, for rows with no more slack. One of the wrong sign is dropped."""
        given, slopes = np.nan_to_num(self._given), self.derivatives[0]
        slack = np.where(self.active, 0.0, -self.rows / self.row_scale[1:])
        free, target = (slack <= reach) & np.isnan(self._given), -(np.append(1.0, given) @ slopes)
        found = given.copy()
        for _ in range(_SIGN_PASSES):
            found = given.copy()
            fitted = _Projection(self.normals[free], slack[free]).solve(
                target, np.zeros(free.sum())
            )[1]
            found[free] = fitted / self.row_scale[1:][free]
            if not (is_wrong := free & ~self._is_equality & (found < 0)).any():
                break
            free, found[is_wrong] = free & ~is_wrong, 0.0
        return found

    @cached_property
    def hessian(self) -> sp.csr_array:
        """The Hessian of L, for steps in units of x's size."""
        units = sp.diags_array(self.size)
        return sp.csr_array(units @ self.problem.hessian(self.x, self.weights) @ units)

    def _imbalance(self, multipliers: Array) -> float:
        (slopes, error), weights = self.derivatives, np.append(1.0, multipliers)
        curve = np.nan_to_num(abs(self.hessian).sum(axis=1), posinf=0.0)
        used = np.flatnonzero(weights)
        residual = np.abs(weights @ slopes) + np.abs(weights[used]) @ error[used]
        terms = np.abs(weights) @ abs(slopes) + curve.clip(max=STIFFEST * max(self.scale, 1.0))
        return float(relative(residual, terms).max())

    @cached_property
    def licq(self) -> bool:
        return _has_full_rank(self.normals[self.active])

    @cached_property
    def mfcq(self) -> bool:
        normals, is_equality = self.normals[self.active], self._is_equality[self.active]
        if self.licq or is_equality.all() or not _has_full_rank(normals[is_equality]):
            return self.licq
        A = sp.hstack([normals, sp.csr_array(1.0 * ~is_equality[:, None])])
        cost, rows = np.append(np.zeros(len(self.x)), -1), (np.where(is_equality, 0, -np.inf), 0)
        found = solve_lp(cost, A, rows, (-1, 1))
        return found is not None and bool(np.max(normals[~is_equality] @ found[:-1]) < -DEPENDENT)

    def made_feasible(self, held: Array | None = None) -> "SparsePoint":
        """Return the point moved onto the rows that it misses, and any others that are `held`."""
        point, rows = self, self._is_equality | (False if held is None else held)
        for _ in range(_NEWTON_STEPS):
            if smooth_bound(point) is not None:
                break
            rows = rows | (point.rows > 0)
            missed = point.rows[rows] / point.row_scale[1:][rows]
            step = point.size * _Projection(point.normals[rows]).solve(0 * point.x, -missed)[0]
            # What is left of an entry that the step cancels is rounding.
            x = np.where(
                np.abs(point.x + step) > 1e-8 * np.abs(step) + EPSILON**2, point.x + step, 0.0
            )
            if not np.isfinite(self.problem.probe(x)).all():
                break
            point = SparsePoint(self.problem, x, self.tol)
        return point


def _is_positive_definite(matrix: Any, least: float) -> bool:
    """Return whether elimination on the diagonal meets only pivots above `least`."""
    try:
        options = {"permc_spec": "MMD_AT_PLUS_A", "diag_pivot_thresh": 0.0}
        factors = splu(sp.csc_array(matrix), **options, options={"SymmetricMode": True})
    except RuntimeError:
        return False
    return np.array_equal(factors.perm_r, factors.perm_c) and bool(
        factors.U.diagonal().min() > least
    )


def _has_full_rank(normals: Any) -> bool:
    return not normals.shape[0] or _is_positive_definite(normals @ normals.T, DEPENDENT_COLUMNS)


@dataclass(frozen=True, eq=False)
class SparseFinding(LocalFinding):
    """A finding whose test of feasibility is sparse too."""

    point: SparsePoint

    @cached_property
    def near(self) -> Nearness:
        point = self.point
        reach = abs(point.derivatives[0][1:]) @ (units(point.x) / point.size)
        if (least := float(relative(point.misses, reach).max(initial=0.0))) > point.tol:
            return Nearness(False, least, point.basis)
        moved = point.made_feasible()
        apart, bound = distance({0: point.x}, {0: moved.x}), smooth_bound(moved)
        if bound is None or apart > point.tol:
            return Nearness(None, np.inf, point.basis)
        return Nearness(True, apart, point.basis, bound)


def examine_sparse(point: SparsePoint) -> LocalFinding:
    """Return the finding on a point. If it is feasible and not stationary, seek one downhill."""
    if point.infeasibility > point.tol:
        return SparseFinding(point, None, np.nan, None)
    ours = point if np.isnan(point._given).all() else SparsePoint(point.problem, point.x, point.tol)
    if point.error > point.tol and ours.error > point.tol:
        return SparseFinding(point, None, np.nan, _downhill(ours))
    ours = point if point.error <= point.tol else ours
    return SparseFinding(point, MINIMUM if _is_minimum(ours) else UNDECIDED, np.nan, None)


def _is_minimum(point: SparsePoint) -> bool:
    """Test whether H + ρNᵀN is positive definite, which makes H so along the rows of N."""
    is_held = point.problem.is_equality | (
        point.multipliers * point.row_scale[1:] > point.tol * point.row_scale[0]
    )
    normals, size = point.normals[is_held], max(abs(point.hessian).max(), point.row_scale[0])
    margin = sp.eye_array(len(point.x)) * point.tol
    matrix = point.hessian / size + _PENALTY * (normals.T @ normals) - margin
    return bool(np.isfinite(matrix.data).all()) and _is_positive_definite(matrix, 0.0)


def _downhill(point: SparsePoint) -> SparsePoint | None:
    """Step against the part of the gradient that the multipliers leave, and return to the rows."""
    multipliers = point.multipliers_within(0.0)
    direction, held = -(np.append(1.0, multipliers) @ point.derivatives[0]), multipliers > 0
    for length in _STEPS if direction.any() else ():
        x = point.x + length * point.size * direction / np.abs(direction).max()
        if np.isfinite(point.problem.probe(x)).all():
            found = SparsePoint(point.problem, x, point.tol).made_feasible(held)
            if found.beats(point):
                return found
    return None
