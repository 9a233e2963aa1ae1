"""How far the sides of a constraint lie outside its cone.

Every function gives one number for each *row*: an entry of `<=` or `==`, or a whole cone.
"""

from collections.abc import Sequence
from fractions import Fraction

import cvxpy as cp
import numpy as np

from duality.model.arrays import Array
from duality.model.atom_domains import hermitian_part
from duality.model.internals import Equality, Inequality
from duality.model.tolerances import LAST_BITS, ROUNDING, SIMPLE
from duality.model.values import inner_terms


def by_row(constraint: cp.Constraint, arrays: Sequence[Array]) -> Array:
    """Arrays shaped like the sides, joined so that the last axis runs over one row's entries."""
    if isinstance(constraint, Inequality | Equality | cp.ExpCone | cp.PowCone3D):
        return np.stack(arrays, axis=-1)
    if isinstance(constraint, cp.PSD):
        return np.reshape(arrays[0], (*arrays[0].shape[:-2], -1))
    head, body = arrays if isinstance(constraint, cp.SOC) else arrays[::-1]
    body = np.reshape(body.T if constraint.axis == 0 else body, (head.size, -1))
    return np.column_stack([head.ravel(), body])


def violation(constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
    """An upper bound on the distance to the cone."""
    if not all(np.isfinite(side).all() for side in sides) and not isinstance(
        constraint, Inequality
    ):
        return np.full(by_row(constraint, sides).shape[:-1], np.inf)
    if isinstance(constraint, Inequality):
        return np.asarray(np.where(np.isnan(sides[0]), np.inf, np.maximum(sides[0], 0.0)))
    if isinstance(constraint, Equality):
        return np.asarray(np.abs(sides[0]))
    if isinstance(constraint, cp.PSD):
        return np.maximum(-np.linalg.eigvalsh(hermitian_part(sides[0]))[..., 0], 0.0)
    rows = by_row(constraint, sides)
    with np.errstate(all="ignore"):
        if isinstance(constraint, cp.SOC):
            return np.asarray(np.maximum(np.linalg.norm(rows[:, 1:], axis=1) - rows[:, 0], 0.0))
        if isinstance(constraint, cp.ExpCone):
            return _exponential(*sides)
        share = np.asarray(constraint.alpha.value)
        if isinstance(constraint, cp.PowCone3D):
            share = share.reshape(sides[0].shape)
            return _power(rows[..., :2], rows[..., 2], np.stack([share, 1 - share], axis=-1))
        return _power(rows[:, 1:], rows[:, 0], by_row(constraint, [share, sides[1]])[:, 1:])


def _exponential(x: Array, y: Array, z: Array) -> Array:
    """y exp(x/y) <= z. The least of raising z, lowering x, and moving to the face y = 0."""
    to_face = np.maximum(x, 0.0) + np.abs(y) + np.maximum(-z, 0.0)
    raise_z = np.where(y > 0, np.maximum(y * np.exp(x / y), np.finfo(float).tiny) - z, np.inf)
    lower_x = np.where((y > 0) & (z > 0), x - y * np.log(z / y), np.inf)
    return np.asarray(np.maximum(np.fmin(to_face, np.fmin(raise_z, lower_x)), 0.0))


def _power(factors: Array, z: Array, shares: Array) -> Array:
    """Π wᵢ^aᵢ >= |z|. The least of lowering |z|, raising one factor, and raising all."""
    negative = np.maximum(-factors, 0.0).sum(axis=-1)
    factors, z = np.maximum(factors, 0.0), np.abs(z)
    logs = shares * np.log(np.maximum(factors, np.finfo(float).tiny))
    others = logs.sum(axis=-1, keepdims=True) - logs
    raise_one = np.exp((np.log(z)[..., None] - others) / shares) - factors
    lower_z = z - np.prod(factors**shares, axis=-1)
    return np.asarray(negative + np.maximum(np.fmin(lower_z, raise_one.min(axis=-1)), 0.0))


def slack(constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
    """How far inside each row is, and negative outside. For a matrix, its least eigenvalue."""
    if isinstance(constraint, Inequality | Equality):
        return -np.abs(sides[0]) if np.iscomplexobj(sides[0]) else 0.0 - sides[0]
    if not all(np.isfinite(side).all() for side in sides):
        return -violation(constraint, sides)
    if isinstance(constraint, cp.PSD):
        return np.asarray(np.linalg.eigvalsh(hermitian_part(sides[0]))[..., 0])
    rows, outside = by_row(constraint, sides), violation(constraint, sides)
    with np.errstate(all="ignore"):
        if isinstance(constraint, cp.SOC):
            inside = rows[:, 0] - np.linalg.norm(rows[:, 1:], axis=1)
        elif isinstance(constraint, cp.ExpCone):
            x, y, z = sides
            inside = np.minimum(y, z - y * np.exp(x / y))
        elif isinstance(constraint, cp.PowCone3D):
            share = np.reshape(constraint.alpha.value, sides[0].shape)
            inside = sides[0] ** share * sides[1] ** (1 - share) - np.abs(sides[2])
        else:
            shares = by_row(constraint, [np.asarray(constraint.alpha.value), sides[1]])[:, 1:]
            inside = np.prod(rows[:, 1:] ** shares, axis=1) - np.abs(rows[:, 0])
    return np.where(outside > 0, -outside, np.fmax(inside, 0.0))


def is_inside(
    constraint: cp.Constraint,
    sides: Sequence[Array],
    terms: Sequence[Array],
    kernel: Array | None = None,
) -> bool:
    """Whether every row still holds when each entry moves outward by LAST_BITS of its terms.

    An entry with no terms cannot move, so a face that exact zeros define needs no margin. Nor
    does the face of a matrix that the rows of a `kernel` define.
    """
    if not all(np.isfinite(each).all() for each in terms):
        return False
    if kernel is not None and _is_on_face(
        hermitian_part(sides[0]), hermitian_part(terms[0]), kernel
    ):
        return True
    if isinstance(constraint, cp.PSD):
        order = sides[0].shape[-1]
        pairs = (hermitian_part(each[0]).reshape(-1, order, order) for each in (sides, terms))
        return all(map(_is_definite, *pairs))
    doubts = [LAST_BITS * each for each in terms]
    lowered = [side - doubt for side, doubt in zip(sides, doubts, strict=True)]
    widened = [np.abs(side) + doubt for side, doubt in zip(sides, doubts, strict=True)]
    if isinstance(constraint, Inequality | Equality):
        corners = [[sides[0] + doubts[0]]]
    elif isinstance(constraint, cp.ExpCone):
        x = sides[0] + doubts[0]
        corners = [[x, y, lowered[2]] for y in (lowered[1], sides[1] + doubts[1])]
    elif isinstance(constraint, cp.SOC):
        # With one entry beside the head, a cone is two linear rows, and is held to their standard.
        sizes = by_row(constraint, terms)
        is_linear = np.count_nonzero(sizes[:, 1:], axis=1) <= 1
        is_met = violation(constraint, sides) <= ROUNDING * sizes.max(axis=1)
        is_strict = violation(constraint, [lowered[0], widened[1]]) == 0
        return bool(np.all(is_strict | (is_linear & is_met)))
    else:
        corners = [[*lowered[:-1], widened[-1]]]
    return not any(violation(constraint, corner).any() for corner in corners)


def _is_on_face(matrix: Array, terms: Array, kernel: Array) -> bool:
    """Su = 0 for each row u of the kernel, to rounding, and the rest of S is definite.

    The kernel holds an identity matrix. Without those rows and columns, what is left of S is PSD
    exactly when S is.
    """
    is_unit = (np.count_nonzero(kernel, axis=0) == 1) & (kernel == 1)
    entries = np.unique(kernel).tolist()
    is_simple = all(float(Fraction(each).limit_denominator(SIMPLE)) == each for each in entries)
    if not (is_simple and is_unit.any(axis=1).all()):
        return False
    if np.any(np.abs(kernel @ matrix) > ROUNDING * (np.abs(kernel) @ terms)):
        return False
    kept = np.delete(np.arange(len(matrix)), is_unit.argmax(axis=1))
    return _is_definite(matrix[np.ix_(kept, kept)], terms[np.ix_(kept, kept)])


def _is_definite(matrix: Array, terms: Array) -> bool:
    """The test for one matrix, scaled to a unit diagonal so that no large entry hides a block."""
    used = terms.diagonal() > 0
    if not np.all(np.abs(matrix[~used]) <= ROUNDING * terms[~used]):
        return False
    root = np.sqrt(terms.diagonal()[used])
    matrix, terms = (each[np.ix_(used, used)] / root / root[:, None] for each in (matrix, terms))
    if not (np.isfinite(matrix).all() and np.isfinite(terms).all()):
        return False
    margin = LAST_BITS * terms.sum(axis=1)
    return not used.any() or bool(np.linalg.eigvalsh(matrix - np.diag(margin))[0] >= 0)


def pairing(
    constraint: cp.Constraint, multipliers: Sequence[Array], sides: Sequence[Array]
) -> tuple[Array, Array]:
    """Each row's term of the gap, and a bound on its size in which nothing can cancel."""
    m = by_row(constraint, multipliers)
    signed = inner_terms(m, by_row(constraint, sides)).sum(axis=-1)
    if isinstance(constraint, Inequality | Equality):
        return -signed, np.abs(signed)
    if isinstance(constraint, cp.PSD) and np.isfinite(sides[0]).all():
        eigenvalues, vectors = np.linalg.eigh(hermitian_part(sides[0]))
        weights = np.real(np.conj(vectors) * (multipliers[0] @ vectors)).sum(axis=-2)
        return signed, np.abs(eigenvalues * weights).sum(axis=-1)
    return signed, np.abs(signed) + inner_terms(
        np.linalg.norm(m, axis=-1), violation(constraint, sides)
    )
