"""Vectors of a product of cones, in floats: test whether they are inside, and move them there.

Only the searches use these functions. What they find is checked again, by the judge or by the proof
checker. The *terms* of b − Ax are |A||x| + |b|, to which its rounding error is proportional.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from duality.conic.cones.semidefinite import Semidefinite, unpacking
from duality.conic.form import Cones, Form, regularized
from duality.conic.pivots import gram
from duality.model.arrays import Array

#: A point is inside if it stays so when each row moves outward by this share of its terms.
_ROOM = 4e-15
#: A projection takes an SVD up to this many operations, and a dense factor up to this many rows.
_MOST_FOR_SVD, _MOST_FOR_GRAM = 10**7, 3000
#: With more rows than the first, and at most the second number of entries in each, a sparse
#: factorization is quicker.
_MANY_ROWS, _SPARSE_ROW = 1000, 20

_Point = TypeVar("_Point")


def packing_factors(cones: Cones) -> Array:
    """Return √2 for the rows that hold a matrix's entry off its diagonal, and 1 for the others."""
    factors = np.empty(sum(cones.sizes))
    for cone, rows in cones.factors():
        factors[rows] = cone.packing_factors()
    return factors


def centre(cones: Cones) -> Array:
    """Return a point well inside the cones, with 0 on the equations."""
    return np.concatenate([cone.centre() for cone, _ in cones.factors()])


def row_scales(cones: Cones, s: Array) -> Array:
    """Return the size against which a change in each row of s counts."""
    sizes = np.abs(s)
    return np.concatenate([cone.row_scales(sizes[rows]) for cone, rows in cones.factors()])


def is_inside(cones: Cones, s: Array, terms: Array) -> bool:
    """Check that s is inside every cone by more than its rounding. Equations are not tested."""
    error = _ROOM * terms
    return bool(np.isfinite(terms).all()) and all(
        cone.contains(s[rows], error[rows]) for cone, rows in cones.factors()
    )


def shortest_step(
    step: Callable[[float], _Point], is_accepted: Callable[[_Point], bool], least_power: int
) -> _Point | None:
    """Return step(t) for the least t < 1 that is accepted, or None if there is none.

    t is found by bisection on a grid from 10^least_power to 1, with four values to a decade.
    """
    shares = 10.0 ** np.arange(least_power, 0.1, 0.25)
    low, high, best = -1, len(shares) - 1, None
    while high - low > 1:
        middle = (low + high) // 2
        if is_accepted(between := step(shares[middle])):
            high, best = middle, between
        else:
            low = middle
    return best


def blended(point: Array, anchor: Array, is_feasible: Callable[[Array], bool]) -> Array:
    """Return the first feasible point on the segment from `point` to the feasible `anchor`."""
    if is_feasible(point):
        return point
    found = shortest_step(lambda share: point + share * (anchor - point), is_feasible, -13)
    return anchor if found is None else found


def projected(matrix: sp.sparray, right: Array, x: Array, scales: Array) -> Array:
    """Return the solution of matrix · x = right that is nearest to x, in units of `scales`."""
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
    """Return the map from a right side to the least-norm solution, as accurately as is cheap."""
    height, width = matrix.shape
    if height * height * width <= _MOST_FOR_SVD:
        inverse = la.pinv(matrix.toarray(), rtol=1e-14)
        return lambda right: np.asarray(inverse @ right)
    if height <= _MOST_FOR_GRAM and not (
        height > _MANY_ROWS and matrix.nnz <= _SPARSE_ROW * height
    ):
        factor = la.lu_factor(gram(matrix) + 1e-15 * np.eye(height), check_finite=False)
        return lambda right: np.asarray(matrix.T @ la.lu_solve(factor, right, check_finite=False))
    sparse = splu(regularized(sp.coo_array((width, width)), matrix, 1e-9))
    return lambda right: np.asarray(sparse.solve(np.append(np.zeros(width), right))[:width])


def hermitian_average(form: Form, z: Array) -> Array:
    """Return z, with each block that stands for a complex matrix in the shape [R, −S; S, R].

    The data has that shape, so the mean of Z and JᵀZJ, where J = [0, −I; I, 0], is as good a
    multiplier as Z. CVXPY reads the complex one from half of the matrix alone.
    """
    z, data = z.copy(), sp.hstack([form.A, form.b[:, None]], format="csr")
    for cone, rows in form.cones.factors():
        if isinstance(cone, Semidefinite) and cone.order % 2 == 0:
            J = sp.kron([[0, -1], [1, 0]], sp.eye_array(cone.order // 2))
            turn = unpacking(cone.order).T @ sp.kron(J, J) @ unpacking(cone.order)
            if abs(turn @ data[rows] - data[rows]).max() <= 1e-14 * abs(data[rows]).max():
                z[rows] = (z[rows] + turn @ z[rows]) / 2
    return z
