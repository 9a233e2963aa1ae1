"""Points of a form's cones, in floats: whether they are inside, and how to get them there.

These serve the searches. What they find is judged again, by `optimality` or by the proof checker.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from duality.conic.form import Cones, Form, regularized
from duality.conic.pivots import gram
from duality.model.arrays import Array

#: A point is inside if it stays so when each row moves outward by this share of its terms.
_ROOM = 4e-15
_SHARES = 10.0 ** np.arange(-13, 0.1, 0.25)
#: A projection takes an SVD up to this many operations, and a dense factor up to this many rows.
_MOST_FOR_SVD, _MOST_FOR_GRAM = 10**7, 3000


@lru_cache(16)
def unpacking(order: int) -> sp.csr_array:
    """The orthonormal map from a semidefinite cone's rows to its whole matrix, flattened."""
    i, j = np.triu_indices(order)
    places, weights = np.arange(len(i)), np.where(i == j, 0.5, np.sqrt(0.5))
    cells = np.append(i * order + j, j * order + i), np.tile(places, 2)
    return sp.csr_array((np.tile(weights, 2), cells), shape=(order**2, len(i)))


def unpacked(rows: Array) -> Array:
    """The symmetric matrix that a semidefinite cone's rows stand for."""
    order = int(np.sqrt(2 * len(rows)))
    return np.asarray(unpacking(order) @ rows).reshape(order, order)


def packing_factors(cones: Cones) -> Array:
    """√2 on the rows that hold a matrix's entry off its diagonal, and 1 on the others."""
    factors = np.ones(sum(cones.sizes))
    for kind, rows, order in cones.curved():
        if kind == "semidefinite":
            factors[rows] = np.where(np.equal(*np.triu_indices(int(order))), 1.0, np.sqrt(2))
    return factors


def centre(cones: Cones) -> Array:
    """A point well inside the cones, with 0 on the equations."""
    point = np.zeros(sum(cones.sizes))
    point[cones.linear] = 1.0
    for kind, rows, order in cones.curved():
        if kind == "semidefinite":
            point[rows] = np.equal(*np.triu_indices(int(order)))
        elif kind == "second-order":
            point[rows.start] = 1.0
        else:
            point[rows] = (-1, 1, 1) if kind == "exponential" else (1, 1, 0)
    return point


def row_scales(cones: Cones, s: Array) -> Array:
    """The size against which a change in each row of s counts: √(SᵢᵢSⱼⱼ) for a matrix's Sᵢⱼ."""
    scales = np.abs(s)
    for kind, rows, order in cones.curved():
        own = scales[rows]
        if kind == "semidefinite":
            i, j = np.triu_indices(int(order))
            roots = np.sqrt(own[i == j])
            own[:] = roots[i] * roots[j]
        elif kind == "second-order":
            own[:] = own.max()
        elif kind == "exponential":
            # With x at −y log(y/z) or below, the centre in these scales is still inside.
            ratio = own[1] / own[2] if own[2] > 0 else 1.0
            own[0] = max(own[0], own[1] * (1 + np.log(max(ratio, 1.0))))
        else:
            own[2] = own[0] ** order * own[1] ** (1 - order)
    return np.asarray(scales)


def is_inside(cones: Cones, s: Array, terms: Array) -> bool:
    """Whether s is inside every cone by more than the rounding of its terms. Equations aside."""
    doubt = _ROOM * terms
    if not np.isfinite(terms).all() or np.any((s - doubt)[cones.linear] < 0):
        return False
    return all(
        _is_inside(kind, s[rows], doubt[rows], share) for kind, rows, share in cones.curved()
    )


def _is_inside(kind: str, s: Array, doubt: Array, share: float) -> bool:
    low, high = s - doubt, np.abs(s) + doubt
    if kind == "second-order":
        return bool(low[0] >= np.linalg.norm(high[1:]))
    if kind == "exponential":
        return bool(
            min(low[1:]) > 0 and s[0] + doubt[0] + doubt[1] <= s[1] * np.log(low[2] / high[1])
        )
    if kind == "power":
        return bool(min(low[:2]) >= 0 and low[0] ** share * low[1] ** (1 - share) >= high[2])
    matrix, doubts = unpacked(s), unpacked(doubt)
    if not np.all((roots := np.sqrt(doubts.diagonal())) > 0):
        return False
    margins = np.diag(roots * (doubts @ (1 / roots)))
    return bool(la.lapack.dpotrf(matrix - margins)[1] == 0)


def blended(point: Array, anchor: Array, is_feasible: Callable[[Array], bool]) -> Array:
    """The first feasible point on the way from `point` to the feasible `anchor`, by bisection."""
    if is_feasible(point):
        return point
    low, high, best = -1, len(_SHARES) - 1, anchor
    while high - low > 1:
        middle = (low + high) // 2
        if is_feasible(between := point + _SHARES[middle] * (anchor - point)):
            high, best = middle, between
        else:
            low = middle
    return best


def projected(matrix: sp.sparray, right: Array, x: Array, scales: Array) -> Array:
    """The solution of matrix · x = right that is nearest to x, with each entry in its own scale."""
    if not matrix.nnz or not np.isfinite(scales).all():
        return x
    scaled = sp.csr_array(matrix @ sp.diags_array(scales))
    lengths = np.sqrt(scaled.multiply(scaled).sum(axis=1))
    lengths[lengths == 0] = 1.0
    scaled = sp.csr_array(sp.diags_array(1 / lengths) @ scaled)
    least_norm = _least_norm(scaled)
    for _ in range(3):
        x = x + scales * least_norm((right - matrix @ x) / lengths)
    return x


def _least_norm(matrix: sp.csr_array) -> Callable[[Array], Array]:
    """The map from a right side to the shortest solution, by the most careful way that is cheap."""
    height, width = matrix.shape
    if height * height * width <= _MOST_FOR_SVD:
        inverse = la.pinv(matrix.toarray(), rtol=1e-14)
        return lambda right: np.asarray(inverse @ right)
    if height <= _MOST_FOR_GRAM:
        factor = la.lu_factor(gram(matrix) + 1e-15 * np.eye(height), check_finite=False)
        return lambda right: np.asarray(matrix.T @ la.lu_solve(factor, right, check_finite=False))
    sparse = splu(regularized(sp.coo_array((width, width)), matrix, 1e-9))
    return lambda right: np.asarray(sparse.solve(np.append(np.zeros(width), right))[:width])


def hermitian_average(form: Form, z: Array) -> Array:
    """z, with each block that stands for a complex matrix given the shape [R, −S; S, R].

    The data has that shape, so the mean of Z and JᵀZJ, where J = [0, −I; I, 0], is as good a
    multiplier as Z. CVXPY reads the complex one from half of the matrix alone.
    """
    z, data = z.copy(), sp.hstack([form.A, form.b[:, None]], format="csr")
    for kind, rows, order in form.cones.curved():
        if kind == "semidefinite" and order % 2 == 0:
            J = sp.kron([[0, -1], [1, 0]], sp.eye_array(int(order) // 2))
            turn = unpacking(int(order)).T @ sp.kron(J, J) @ unpacking(int(order))
            if abs(turn @ data[rows] - data[rows]).max() <= 1e-14 * abs(data[rows]).max():
                z[rows] = (z[rows] + turn @ z[rows]) / 2
    return z
