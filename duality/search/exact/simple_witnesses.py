"""Replace a small proof's witnesses by the simplest fractions that prove as much, or more.

An interior-point method ends near the middle of the optimal set, in long fractions. Its tight rows
and the null spaces of its matrices are guessed to be exact, and so is a simple optimal value
between the bounds. Those equations fix some entries. The others are rounded, ever more finely,
until the point is feasible.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat

from duality.conic.cones.semidefinite import simple_kernel
from duality.judge.proof import checker
from duality.judge.proof.checker import ZERO, Program, Vector, combination, dot, fraction, hessian
from duality.judge.proof.rationals import exact, nearest
from duality.runtime.deadline import Deadline
from duality.search.exact.conic_witnesses import dual_program
from duality.search.exact.feasible_points import Equation, ExactPoint, feasible
from duality.search.exact.qp_witnesses import Witnesses

#: Larger programs, by their variables and rows, and those with longer data, have no simple answer.
_MAX_SIZE, _MAX_BITS = 400, 40
_DENOMINATORS = (1, 2, 3, 4, 6, 10, 20, 50, 100, 1000, 10**4, 10**6)
#: A slack below one of these shares of the largest is tried at 0.
_TIGHT = (1e-7, 1e-4)


def simplify(p: Program, found: Witnesses, deadline: Deadline) -> None:
    """Improve the point and the dual point of a program to minimize, where that can be done."""
    rows = p.all_rows()
    if found.point is None or found.dual is None or p.variables + len(rows) > _MAX_SIZE:
        return
    if any(v.height_bits() > _MAX_BITS for a, b in rows for v in (b, *a.values())):
        return
    dual, names, (v, y) = dual_program(p), sorted(hessian(p)), found.dual
    both = y | {len(rows) + k: v[j] for k, j in enumerate(names) if j in v}
    optimum = _simple_between(-_value(dual, both), _value(p, found.point))
    if point := _simplest(p, found.point, optimum, deadline):
        found.point, found.bases["point"] = point.x, point.bases
    if point := _simplest(dual, both, None if optimum is None else -optimum, deadline):
        v = {j: point.x[len(rows) + k] for k, j in enumerate(names) if len(rows) + k in point.x}
        found.dual = v, {i: entry for i, entry in point.x.items() if i < len(rows)}
        found.bases["dual"] = point.bases


def _value(p: Program, x: Vector) -> fmpq:
    return p.constant + dot(p.linear, x) + dot(checker.slope(p, x), x) / 2


def _simple_between(low: fmpq, high: fmpq) -> fmpq | None:
    near = (exact(fraction((low + high) / 2).limit_denominator(q)) for q in _DENOMINATORS[:-1])
    return low if low == high else next((each for each in near if low <= each <= high), None)


def _simplest(p: Program, x: Vector, optimum: fmpq | None, deadline: Deadline) -> ExactPoint | None:
    """Return a feasible point that is better than x, or as good and shorter."""
    level = [] if optimum is None or p.quadratic else [(p.linear, optimum - p.constant)]
    now = _value(p, x), _bits(x)
    for share in _TIGHT:
        for each in _roundings(x, [*_tight(p, x, share), *level], p.variables):
            if deadline.has_passed:
                return None
            if (_value(p, each), _bits(each)) < now and (point := feasible(p, each)):
                return point
    return None


def _bits(x: Vector) -> int:
    return sum(each.height_bits() for each in x.values())


def _tight(p: Program, x: Vector, share: float) -> Iterator[Equation]:
    """Yield the equations that x nearly meets: of its rows, and of the faces of its cones."""
    slacks = [abs(nearest(b - dot(a, x))) for a, b in p.all_rows()]
    least = share * max([*slacks, 1.0])
    yield from ((a, b) for (a, _, b), s in zip(p.rows, slacks, strict=False) if s <= least)
    for cone in p.cones:
        own = [b - dot(a, x) for a, b in cone.rows]
        if max(abs(nearest(each)) for each in own) <= least:
            yield from cone.rows
        elif cone.kind == "semidefinite":
            matrix = np.vectorize(nearest)(np.array(checker.symmetric(own).tolist(), object))
            places = np.zeros(matrix.shape, int)
            places[np.triu_indices(len(matrix))] = np.arange(len(own))
            kernel = simple_kernel(matrix, share)
            for u in () if kernel is None else kernel:
                weights = [exact(Fraction(each).limit_denominator(10**4)) for each in u]
                for line in np.maximum(places, places.T):
                    terms = [(w, cone.rows[k]) for w, k in zip(weights, line, strict=True)]
                    right = sum((w * b for w, (_, b) in terms), ZERO)
                    yield combination((w, a) for w, (a, _) in terms), right


def _roundings(x: Vector, equations: list[Equation], n: int) -> Iterator[Vector]:
    """Yield solutions of the equations near x, with the simplest free entries first."""
    cells = [a.get(j, ZERO) if j < n else b for a, b in equations for j in range(n + 1)]
    echelon, rank = fmpq_mat(len(equations), n + 1, cells).rref()
    lines = [{j: a for j, a in enumerate(line) if a} for line in echelon.tolist()[:rank]]
    solved = {min(line): line for line in lines}
    if n in solved:
        return
    for q in _DENOMINATORS:
        on_grid = {j: (a * q + fmpq(1, 2)).floor() / fmpq(q) for j, a in x.items()}
        each_alone = {j: exact(fraction(a).limit_denominator(q)) for j, a in x.items()}
        for rounded in (on_grid, each_alone):
            free = {j: a for j, a in rounded.items() if j not in solved}
            rest = {j: line.get(n, ZERO) - dot(line, free) for j, line in solved.items()}
            yield {j: a for j, a in (free | rest).items() if a}
