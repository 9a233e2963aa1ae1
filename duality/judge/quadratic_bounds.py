"""Bounds for a quadratic problem, convex or not, whose functions are zᵀMz with z = (x, 1).

Each is computed from the matrices M themselves, whatever program the witness was found with.
"""

from typing import Protocol

import numpy as np
import scipy.sparse as sp

from duality.judge.evidence import Basis, Bound
from duality.model.arrays import Array
from duality.model.quadratic_forms import is_psd
from duality.model.tolerances import EPSILON, ROUNDING


class Quadratics(Protocol):
    """`forms` has each M, flattened, as a row: the objective's, and then each constraint's."""

    forms: sp.csr_array
    side: int
    is_equality: Array

    def matrix(self, weights: Array, absolute: bool = False) -> Array:
        """Return Σ weightᵢ Mᵢ, or with `absolute` Σ weightᵢ |Mᵢ|."""

    def evaluate(self, x: Array) -> Array:
        """Return each function's value."""


def dual_function(
    quadratics: Quadratics,
    multipliers: Array,
    near: Array | None = None,
    noise: float = ROUNDING,
) -> float:
    """Return the infimum of the Lagrangian L over all x, for the minimized objective, or −inf.

    L is expanded around `near`. Each variable is scaled by the size of the terms in its own row, so
    that a curvature of −1e-12 that nothing cancels counts in full. A curvature or a slope is 0 if
    it is below the share `noise` of the terms that cancel in it.
    """
    return infimum(quadratics, np.append(1.0, multipliers), near, noise)[0]


def infimum(
    quadratics: Quadratics, weights: Array, near: Array | None, noise: float
) -> tuple[float, Array | None]:
    """Return the infimum of Σ weightᵢ zᵀMᵢz as `dual_function` does, and a minimizer if finite."""
    x = np.zeros(quadratics.side - 1) if near is None else near
    M, sizes = quadratics.matrix(weights), quadratics.matrix(np.abs(weights), absolute=True)
    diagonal, slope = sizes.diagonal()[:-1], M[:-1] @ np.append(x, 1.0)
    squares = np.where(diagonal > 0, diagonal, sizes[:-1, :-1].sum(axis=1))
    is_curved = squares > 0
    # Along a flat direction the slope is the same everywhere, so it is read at 0: far out, the
    # rounding of large terms could hide it.
    tilt, terms = M[:-1, -1], sizes[:-1, -1]
    if np.any(np.abs(tilt[~is_curved]) > noise * terms[~is_curved]):
        return -np.inf, None
    units = np.sqrt(squares[is_curved])
    values, vectors = np.linalg.eigh(M[:-1, :-1][is_curved][:, is_curved] / units / units[:, None])
    along, is_flat = (slope[is_curved] / units) @ vectors, values <= noise
    tilts = np.abs((tilt[is_curved] / units) @ vectors[:, is_flat])
    is_tilted = np.any(tilts > noise * np.linalg.norm(terms[is_curved] / units))
    if values.min(initial=0.0) < -noise or is_tilted:
        return -np.inf, None
    drop, step = np.sum(along[~is_flat] ** 2 / values[~is_flat]), np.zeros(len(x))
    step[is_curved] = vectors[:, ~is_flat] @ (along[~is_flat] / values[~is_flat]) / units
    return float(weights @ quadratics.evaluate(x) - drop), x - step


def _terms(quadratics: Quadratics, weights: Array, x: Array | None) -> float:
    z = np.append(np.zeros(quadratics.side - 1) if x is None else np.abs(x), 1.0)
    return float(z @ quadratics.matrix(np.abs(weights), absolute=True) @ z)


def _has_signs(quadratics: Quadratics, multipliers: Array) -> bool:
    return bool(np.all(quadratics.is_equality | (multipliers >= 0)))


def dual_bound(quadratics: Quadratics, multipliers: Array, near: Array | None = None) -> Bound:
    """Return the lower bound on d* that the dual function gives; −inf if a sign is wrong."""
    is_signed = _has_signs(quadratics, multipliers)
    value = dual_function(quadratics, multipliers, near) if is_signed else -np.inf
    error = EPSILON * _terms(quadratics, np.append(1.0, multipliers), near)
    return Bound(value, Basis.ROUNDING, error)


def ray_bound(quadratics: Quadratics, multipliers: Array) -> Bound | None:
    """Return d* = +inf, if the weighted sum of the constraints is positive everywhere."""
    weights = np.append(0.0, multipliers)
    least, _ = infimum(quadratics, weights, None, ROUNDING)
    is_positive = least > ROUNDING * _terms(quadratics, weights, None)
    return (
        Bound(np.inf, Basis.ROUNDING)
        if is_positive and _has_signs(quadratics, multipliers)
        else None
    )


def moment_bound(quadratics: Quadratics, moments: Array) -> Bound | None:
    """Return the bound d* <= ⟨M₀, Z⟩, if the matrix Z of `moments` is feasible.

    Z must be PSD, have 1 as its last entry, and have ⟨Mᵢ, Z⟩ <= 0 or = 0 for each constraint.
    """
    if not moments[-1, -1] > 0 or not is_psd(moments := moments / moments[-1, -1]):
        return None
    values, terms = quadratics.forms @ moments.ravel(), abs(quadratics.forms) @ abs(moments).ravel()
    misses = np.where(quadratics.is_equality, np.abs(values[1:]), values[1:])
    if np.any(misses > ROUNDING * terms[1:]):
        return None
    return Bound(float(values[0]), Basis.ROUNDING, EPSILON * float(terms[0]))
