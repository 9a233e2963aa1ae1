"""Linear algebra on expressions, whose values at a point decide the pivots."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import sympy as sp

from duality.analysis.kkt_points.cases import subsets
from duality.analysis.kkt_points.point import Point
from duality.analysis.kkt_points.program import Matrix, Vector


def dot(left: Sequence[sp.Expr], right: Sequence[sp.Expr]) -> sp.Expr:
    return sp.Add(*(a * b for a, b in zip(left, right, strict=True) if a != 0 and b != 0))


def transposed(rows: Matrix) -> Matrix:
    return [[*column] for column in zip(*rows, strict=True)]


def echelon(at: Point, rows: Matrix, width: int) -> tuple[Matrix, list[int]]:
    """Return the reduced row echelon form in the first `width` columns, and its pivots' columns."""
    rows, pivots = [[*map(at.simple, row)] for row in rows], list[int]()
    for j in range(width):
        at.deadline.check()
        k = len(pivots)
        below = range(k, len(rows))
        i = next((i for i in below if at.is_clearly_nonzero(rows[i][j])), None)
        if i is None:
            for i in below:
                # This counts a doubt unless the entry is shown to be 0.
                rows[i][j] = sp.Integer(at.sign(rows[i][j]))
            continue
        rows[i], rows[k] = rows[k], rows[i]
        rows[k] = [at.simple(a / rows[k][j]) for a in rows[k]]
        for i, row in enumerate(rows):
            if i != k and row[j] != 0:
                rows[i] = [at.simple(a - row[j] * b) for a, b in zip(row, rows[k], strict=True)]
                rows[i][j] = sp.S.Zero
        pivots.append(j)
    return rows, pivots


def independent(at: Point, vectors: Matrix) -> list[int]:
    """Return the places of the first vectors that span them all."""
    return echelon(at, transposed(vectors), len(vectors))[1]


def null_space(at: Point, rows: Matrix, width: int) -> Matrix:
    """Return a basis of the vectors that are orthogonal to the rows."""
    rows, pivots = echelon(at, rows, width)
    return [
        [
            -rows[pivots.index(j)][free] if j in pivots else sp.Integer(int(j == free))
            for j in range(width)
        ]
        for free in range(width)
        if free not in pivots
    ]


def combination(at: Point, vectors: Matrix, target: Vector, is_in_span: bool) -> Vector | None:
    """Return weights that combine independent vectors into the target, if there are any."""
    rows, pivots = echelon(at, transposed([*vectors, target]), len(vectors))
    rest = [row[-1] for row in rows[len(vectors) :] if not is_in_span]
    if (
        len(pivots) < len(vectors)
        or any(map(at.is_clearly_nonzero, rest))
        or any(map(at.sign, rest))
    ):
        return None
    return [row[-1] for row in rows[: len(vectors)]]


def vertices(
    at: Point, vectors: Matrix, free: int, target: Vector, is_in_span: bool = False
) -> Iterator[Vector]:
    """Yield the basic weights that give the target. All but the first `free` are nonnegative."""
    basis = independent(at, vectors)
    if combination(at, [vectors[i] for i in basis], target, is_in_span) is None:
        return
    fixed = [i for i in basis if i < free]
    for chosen in combinations(range(free, len(vectors)), len(basis) - len(fixed)):
        places = [*fixed, *chosen]
        weights = combination(at, [vectors[i] for i in places], target, is_in_span=True)
        if weights is not None and all(at.sign(w) >= 0 for w in weights[len(fixed) :]):
            own = dict(zip(places, weights, strict=True))
            yield [own.get(i, sp.S.Zero) for i in range(len(vectors))]


class Cone(NamedTuple):
    """All combinations of the lines, with nonnegative ones of the rays."""

    lines: Matrix
    rays: Matrix


def cone(at: Point, zero: Matrix, at_most_0: Matrix, width: int) -> Cone:
    """Return the d whose products with the first rows are 0, and with the others at most 0."""
    lines, rays = null_space(at, [*zero, *at_most_0], width), []
    size = len(null_space(at, zero, width)) - len(lines)
    for tight in combinations(at_most_0, size - 1) if size else ():
        if len(found := null_space(at, [*zero, *lines, *tight], width)) == 1:
            signs = {at.sign(dot(row, found[0])) for row in at_most_0 if row not in tight} - {0}
            if len(signs) == 1:
                rays.append([-min(signs) * each for each in found[0]])
    return Cone(lines, rays)


def least_sign(at: Point, hessian: Matrix, directions: Cone) -> tuple[int, int]:
    """Return the least sign of dᵀHd on the cone without 0, and the number of flat lines in it."""
    vectors, count = [*directions.lines, *directions.rays], len(directions.lines)
    images = [[at.simple(dot(row, d)) for row in hessian] for d in vectors]
    form, flat = [[at.simple(dot(d, image)) for image in images] for d in vectors], 0
    for _ in range(count):
        at.deadline.check()
        (pivot, *first), *rest = form
        sign = at.sign(pivot)
        if sign < 0 or (sign == 0 and any(map(at.sign, first))):
            return -1, 0
        flat += sign == 0
        form = [
            [
                at.simple(a - row[0] * b / pivot) if sign else a
                for a, b in zip(row[1:], first, strict=True)
            ]
            for row in rest
        ]
    return min(_copositivity(at, form), int(not flat)), flat


def _copositivity(at: Point, form: Matrix) -> int:
    """Return the least sign of wᵀMw over w >= 0 other than 0.

    By Cottle, Habetler and Lemke, it is negative exactly if a principal submatrix has an inverse
    with no positive entry. Otherwise it is 0 exactly if one has a single, positive, null vector.
    """
    least = 1
    for chosen in filter(None, subsets(range(len(form)))):
        size, part = len(chosen), [[form[i][j] for j in chosen] for i in chosen]
        beside = [[*row, *unit] for row, unit in zip(part, sp.eye(size).tolist(), strict=True)]
        rows, pivots = echelon(at, beside, size)
        if len(pivots) == size and all(at.sign(a) <= 0 for row in rows for a in row[size:]):
            return -1
        if len(pivots) == size - 1 and all(at.sign(a) > 0 for a in null_space(at, part, size)[0]):
            least = 0
    return least
