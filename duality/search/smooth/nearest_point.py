"""Deciding whether a given point of a smooth problem counts as feasible.

It does if a point that is feasible to rounding lies within the tolerance of it.
"""

import numpy as np

from duality.conic.highs import solve_lp
from duality.judge.claims import Nearness, nearness_from_local_units
from duality.judge.feasibility import distance, units
from duality.judge.points import PrimalPoint
from duality.judge.smooth_bounds import smooth_bound
from duality.model.arrays import Array
from duality.model.tolerances import ROUNDING
from duality.search.smooth.kkt import KktPoint
from duality.search.smooth.local_solvers import made_feasible, point_at, snap_to_zero


def local_nearness(point: KktPoint) -> Nearness:
    """Return whether the point is feasible, by Newton's method and then by the linearized rows."""
    basis, tol = point.problem.basis, point.tol

    def near(other: KktPoint | None) -> Nearness | None:
        if other is None or (bound := smooth_bound(other := made_feasible(other))) is None:
            return None
        apart = distance({0: point.x}, {0: other.x})
        return Nearness(True, apart, basis, bound) if apart <= tol else None

    if point.model is not None and point.rounding_violation > ROUNDING:
        far = nearness_from_local_units(PrimalPoint(point.model, point.point), tol)
        if far is not None:
            return far
    if found := near(point) or near(snap_to_zero(point, tol)):
        return found
    least, step = _linearized(point)
    if step is None or least > tol:
        return Nearness(False, least, basis)
    if found := near(point_at(point.problem, point.x + step, tol)):
        return found
    return Nearness(None, np.inf, basis)


def _linearized(point: KktPoint) -> tuple[float, Array | None]:
    """The shortest step onto the linearized rows, and its length. The LP is in units of tol."""
    box, is_equality = point.tol * units(point.x), point.problem.is_equality
    slopes = point.derivatives[0][1:] / point.size * box
    row_scale = np.abs(slopes).sum(axis=1).clip(np.finfo(float).tiny)
    rows = (
        np.vstack([slopes, -slopes[is_equality]])
        / np.append(row_scale, row_scale[is_equality])[:, None]
    )
    room = np.append(-point.rows / row_scale, point.rows[is_equality] / row_scale[is_equality])
    if -room.min() > 1:
        return float(-room.min() * point.tol), None
    count, near = len(box), room < 1e6
    sides = np.column_stack([np.vstack([np.eye(count), -np.eye(count)]), -np.ones(2 * count)])
    A = np.vstack([np.pad(rows[near], ((0, 0), (0, 1))), sides])
    found = solve_lp(np.eye(count + 1)[-1], A, (-np.inf, np.pad(room[near], (0, 2 * count))))
    return (np.inf, None) if found is None else (float(found[-1] * point.tol), found[:-1] * box)
