"""The QP that agrees with a conic problem to second order, at a point and its multipliers.

Near s = b − Ax, a curved cone is g(s) >= 0 with g concave and homogeneous. So g(s) = Ns to first
order, and the cone's term of the Lagrangian has a Hessian RᵀR with Rs = 0. The tangent QP is

    minimize  ½xᵀPx + qᵀx + ½‖Rs‖²   subject to   Ns >= 0 in the place of each curved cone

Solving it is a step of Newton's method, after which the cone's multiplier is Nᵀλ − RᵀRs. A point
that solves its own tangent QP solves the conic problem, and both have the same multipliers.

At a corner (a cone's apex, or a matrix with several zero eigenvalues) the rows are Ns = 0. Their
multipliers are then free in the QP, though only those in the dual cone are valid.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

from duality.conic.cones.semidefinite import unpacked, unpacking
from duality.conic.form import Cones, Form
from duality.model.arrays import Array

#: Below this share of its multiplier's size, or of the largest eigenvalue, a slack counts as 0.
_ZERO = 1e-7
#: A multiplier is well inside a second-order cone if it clears the edge by this share.
_INSIDE = 1e-3
#: A multiplier may lie outside its cone by this share of its size, as rounding.
_OUTSIDE = 1e-10


@dataclass(frozen=True, eq=False)
class _Piece:
    """One cone's N, whose rows are orthonormal, and its R.

    At a corner, `is_valid` says whether the multiplier that was given is in the dual cone.
    """

    normals: Array
    curvature: Array = field(default_factory=lambda: np.empty(0))
    is_corner: bool = False
    is_valid: bool = True


@dataclass(frozen=True, eq=False)
class Tangent:
    """The tangent QP. `rows` takes the conic problem's rows to the QP's, and `curvature` is R.

    `is_corner` marks the QP's rows whose multipliers are free only in the QP.
    """

    form: Form
    rows: sp.csr_array
    curvature: sp.csr_array
    is_corner: Array
    is_valid: bool = True

    @classmethod
    def at(cls, form: Form, x: Array, z: Array) -> "Tangent":
        """The QP at this pair. The form must be equilibrated. An LP or QP is its own tangent."""
        cones, s, height = form.cones, form.b - form.A @ x, len(form.b)
        if not cones.kinds:
            return cls(
                form, sp.eye_array(height, format="csr"), sp.csr_array((0, height)), s < -np.inf
            )
        pieces = [_RULES[kind](s[rows], z[rows], share) for kind, rows, share in cones.curved()]
        linear = cones.zero + cones.nonneg
        rows = sp.block_diag([sp.eye_array(linear), *(p.normals for p in pieces)], format="csr")
        blocks = (p.curvature.reshape(-1, p.normals.shape[1]) for p in pieces)
        curvature = sp.csr_array(sp.block_diag([sp.csr_array((0, linear)), *blocks]))
        corners = np.repeat([p.is_corner for p in pieces], [len(p.normals) for p in pieces])
        is_corner = np.append(np.zeros(linear, bool), corners)
        is_equality = is_corner | (np.arange(len(is_corner)) < cones.zero)
        order, count = np.argsort(~is_equality, kind="stable"), int(is_equality.sum())
        rows, bent = sp.csr_array(rows)[order], curvature @ form.A
        qp = Form(
            sp.csc_array(form.P + bent.T @ bent),
            form.q - bent.T @ (curvature @ form.b),
            sp.csc_array(rows @ form.A),
            rows @ form.b,
            Cones(count, len(order) - count),
        )
        return cls(qp, rows, curvature, is_corner[order], all(p.is_valid for p in pieces))

    def conic_multipliers(self, multipliers: Array, s: Array) -> Array:
        """Nᵀλ − RᵀRs, for a solution of the QP whose slack in the conic problem is s."""
        return np.asarray(self.rows.T @ multipliers - self.curvature.T @ (self.curvature @ s))


def _smooth(gradient: Array, root: Array, z: Array) -> _Piece:
    """Return a cone g(s) >= 0, where g has this gradient and the Hessian −rootᵀroot."""
    length = np.linalg.norm(gradient)
    multiplier = max(float(gradient @ z), 0.0) / length**2
    return _Piece(gradient[None] / length, np.sqrt(multiplier) * root)


def _apex(z: Array, margin: float) -> _Piece:
    """s = 0. `margin` is how far z lies inside the dual cone."""
    is_valid = margin >= -_OUTSIDE * max(float(np.linalg.norm(z)), _ZERO)
    return _Piece(np.eye(len(z)), is_corner=True, is_valid=bool(is_valid))


def _is_at_apex(s: Array, z: Array) -> bool:
    return bool(np.linalg.norm(s) <= _ZERO * max(float(np.linalg.norm(z)), _ZERO))


def _second_order(s: Array, z: Array, _: float) -> _Piece:
    """g(t, u) = t − ‖u‖. With one entry in u, the cone is two linear rows."""
    if len(s) == 2:
        return _Piece(np.array([[1, 1], [1, -1]]) / np.sqrt(2))
    length, margin = np.linalg.norm(s[1:]), z[0] - np.linalg.norm(z[1:])
    if _is_at_apex(s, z) or (margin > _INSIDE * z[0] and s[0] < z[0]):
        return _apex(z, margin)
    if length < s[0] / 2:
        return _Piece(np.eye(1, len(s)))
    unit = s[1:] / length
    across = np.eye(len(unit), len(s), 1) - np.outer(unit, np.append(0, unit))
    return _smooth(np.append(1, -unit), across / np.sqrt(length), z)


def _exponential(s: Array, z: Array, _: float) -> _Piece:
    """g(x, y, t) = t − y exp(x/y)."""
    if _is_at_apex(s, z):
        u, v, w = z
        return _apex(z, w + u * np.exp(v / u - 1) if u < 0 else min(-u, v, w))
    ratio = s[0] / s[1] if s[1] > 0 else np.nan
    rate = np.exp(ratio)
    gradient = np.array([-rate, (ratio - 1) * rate, 1])
    return _smooth(gradient, np.sqrt(rate / s[1]) * np.array([1, -ratio, 0]), z)


def _power(s: Array, z: Array, share: float) -> _Piece:
    """g(x, y, t) = xᵃy¹⁻ᵃ − |t|."""
    shares = np.array([share, 1 - share])
    if _is_at_apex(s, z):
        return _apex(z, np.prod((np.maximum(z[:2], 0) / shares) ** shares) - abs(z[2]))
    mean = np.prod(s[:2] ** shares)
    root = np.sqrt(mean * shares.prod()) * np.array([1 / s[0], -1 / s[1], 0])
    return _smooth(np.append(mean * shares / s[:2], -np.sign(s[2])), root, z)


def _semidefinite(s: Array, z: Array, order: float) -> _Piece:
    """UᵀSU = 0, where U spans the null space of S. The curvature is 2 tr(Z dS S⁺ dS)."""
    values, vectors = np.linalg.eigh(unpacked(s))
    dual, packing = unpacked(z), unpacking(int(order))
    opposite = np.sum(vectors * (dual @ vectors), axis=0)
    is_null = values <= np.maximum(opposite, _ZERO * np.abs(values).max())
    weights, turn = np.linalg.eigh(vectors[:, is_null].T @ dual @ vectors[:, is_null])
    null = vectors[:, is_null] @ turn
    left = null * np.sqrt(2 * np.maximum(weights, 0))
    curvature = np.kron(left.T, (vectors[:, ~is_null] / np.sqrt(values[~is_null])).T) @ packing
    if len(weights) <= 1:
        least = null if len(weights) else vectors[:, :1]
        return _Piece(np.kron(least.T, least.T) @ packing, curvature)
    normals = unpacking(len(weights)).T @ (np.kron(null.T, null.T) @ packing)
    is_valid = weights[0] >= -_OUTSIDE * max(weights[-1], _ZERO)
    return _Piece(normals, curvature, is_corner=True, is_valid=bool(is_valid))


_RULES: dict[str, Callable[[Array, Array, float], _Piece]] = {
    "second-order": _second_order,
    "exponential": _exponential,
    "power": _power,
    "semidefinite": _semidefinite,
}
