"""Find an exactly feasible point of a nonconvex quadratic program, from a guess in floats.

The program is *lifted*: it has a variable for each product xᵢxⱼ, which must equal that product.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from duality.judge.proof.checker import Program, Vector, order_of
from duality.judge.proof.rationals import nearest
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline
from duality.search.exact.feasible_points import ExactPoint, corrections, feasible, simple_fractions
from duality.search.exact.float_program import float_matrix

#: The shares of |a|ᵀ|x| + |b| by which each inequality is to hold, in the order tried.
_MARGINS = (1e-13, 1e-10, 1e-7)
_NEWTON_STEPS = 8


def point_near(p: Program, guess: Array, deadline: Deadline) -> ExactPoint | None:
    """Return the better of the guess in simple fractions, and the guess moved inside the rows.

    A quadratic equation, such as that of a sphere, can be met only by the first.
    """
    factors = _factors(p)

    def lifted(x: Vector) -> Vector:
        own = {j: entry for j, entry in x.items() if j not in factors}
        return own | {k: x[i] * x[j] for k, (i, j) in factors.items() if i in x and j in x}

    found = [feasible(p, lifted(simple_fractions(guess)))]
    linear = [(a, b) for a, relation, b in p.rows if relation == "=" and not a.keys() & factors]
    for point in _moved_inside(p, guess, factors):
        x = next(corrections(point, linear, np.ones(len(point)), deadline), None)
        if x is not None and (inside := feasible(p, lifted(x))):
            found.append(inside)
            break
    return min(filter(None, found), key=lambda each: each.value, default=None)


def _factors(p: Program) -> dict[int, tuple[int, int]]:
    """Return the two factors of each variable that stands for a product."""
    (cone,) = (each for each in p.cones if each.kind == "products")
    n = order_of(len(cone.rows))
    places = [(i, j) for i in range(n) for j in range(i, n)]
    names = {place: min(a) for place, (a, _) in zip(places, cone.rows, strict=True) if a}
    return {k: (names[i, n - 1], names[j, n - 1]) for (i, j), k in names.items() if j < n - 1}


def _moved_inside(p: Program, guess: Array, factors: dict[int, tuple[int, int]]) -> Iterator[Array]:
    """Yield points by Gauss–Newton steps on the equations and the rows that lack their margin."""
    A = sp.csr_array(float_matrix([a for a, _, _ in p.rows], p.variables))
    b = np.array([nearest(right) for _, _, right in p.rows])
    is_equation = np.array([relation == "=" for _, relation, _ in p.rows], bool)
    k, (i, j) = np.array(list(factors)), np.array(list(factors.values())).T
    own = np.delete(np.arange(p.variables), k)
    for margin in _MARGINS:
        x, is_held = guess.copy(), is_equation.copy()
        for _ in range(_NEWTON_STEPS):
            x[k] = x[i] * x[j]
            room = margin * (abs(A) @ (np.abs(x) + 1e-3) + np.abs(b))
            excess = A @ x - b + np.where(is_equation, 0.0, room)
            is_held |= excess > 0
            cells = np.concatenate([own, k, k]), np.concatenate([own, i, j])
            slopes = np.concatenate([np.ones(len(own)), x[j], x[i]])
            jacobian = A[is_held] @ sp.csr_array((slopes, cells), shape=(len(x), len(x)))
            if is_held.any() and np.isfinite(excess).all():
                x[own] -= np.linalg.lstsq(jacobian[:, own].toarray(), excess[is_held])[0]
        if np.isfinite(x).all():
            yield x
