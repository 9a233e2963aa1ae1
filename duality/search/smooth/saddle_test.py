"""Telling a minimum from a saddle point, by the Lagrangian's curvature along the constraints."""

from dataclasses import dataclass

import numpy as np

from duality.judge.evidence import Basis
from duality.model.arrays import Array
from duality.model.tolerances import ACTIVE, CERTAIN
from duality.search.smooth.kkt import KktPoint

MINIMUM, SADDLE, MAXIMUM, UNDECIDED = "minimum", "saddle", "maximum", "undecided"


@dataclass(frozen=True, eq=False)
class Curvature:
    """What the second-order test found, for the objective that is minimized.

    `least` is the least curvature, and the rows of `directions` are where it is least.
    """

    kind: str
    least: float
    directions: Array


def curvature(point: KktPoint) -> Curvature:
    """Apply the second-order test at a stationary point.

    Positive curvature wherever the rows with a multiplier stay active is sufficient for a strict
    minimum. Negative curvature along all active rows rules one out, if their gradients are
    independent.
    """
    is_equality, row_scale = point.problem.is_equality, point.row_scale
    dualized = is_equality | (point.multipliers * row_scale[1:] > ACTIVE * point.tol * row_scale[0])
    values, vectors, doubt = _spectrum(point, dualized)
    least, directions = float(values.min(initial=np.inf)), vectors.T[:3]
    if least > doubt and _stays_curved(point, values, vectors, doubt):
        return Curvature(MINIMUM, least, directions)
    if np.any(point.active != dualized):
        values, _, doubt = _spectrum(point, point.active)
    if not point.licq or values.min(initial=0.0) >= -doubt:
        return Curvature(UNDECIDED, least, directions)
    is_top = values.max() < -doubt and not np.any(point.active & ~is_equality)
    return Curvature(MAXIMUM if is_top else SADDLE, least, directions)


def _stays_curved(point: KktPoint, values: Array, vectors: Array, doubt: float) -> bool:
    """Return whether the curvature lasts well past the point to which Newton's method would move.

    x is stationary only to the tolerance, and x³ does curve upward at 1e-6.
    """
    if not len(values):
        return True
    slopes = point.weights @ point.derivatives[0] / point.size @ vectors
    beyond = point.x - 3 * vectors @ (slopes / values)
    if not np.isfinite(point.problem.probe(beyond)).all():
        return False
    hessian, _ = point.problem.curvature(beyond, point.weights, vectors)
    return bool(np.linalg.eigvalsh(hessian)[0] > max(values[0] / 2, doubt))


def _spectrum(point: KktPoint, rows: Array) -> tuple[Array, Array, float]:
    directions = point.size[:, None] * point.tangents(rows)
    if not directions.size:
        return np.empty(0), directions, 0.0
    hessian, error = point.problem.curvature(point.x, point.weights, directions)
    values, vectors = np.linalg.eigh(hessian)
    # The multipliers are right only to the tolerance, and so is the curvature that they bring.
    brought = np.abs(point.multipliers) @ np.abs(point.second_differences[1:]).max(
        axis=1, initial=0.0
    )
    is_exact = point.problem.basis is Basis.ROUNDING
    doubt = point.tol * float(brought if is_exact else point.row_scale[0])
    return values, directions @ vectors, CERTAIN * error + doubt
