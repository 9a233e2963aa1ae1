"""Find exactly feasible points on both sides of an LP or QP. Each search is an exact LP.

    primal   x with Ax <= b, and = on some rows               its value is cᵀx + ½xᵀHx
    dual     (v, y) with Hv + Aᵀy = −c, y >= 0 on <= rows     its value is −½vᵀHv − bᵀy

Vectors are dicts by index. A fault here cannot make a proof wrong, since the checker verifies
whatever is found.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any

from flint import fmpq

from duality.judge.proof.checker import (
    ZERO,
    Basis,
    Program,
    Vector,
    combination,
    dot,
    hessian,
    slope,
)
from duality.judge.proof.rationals import exact
from duality.judge.proof.sums_of_squares import squares_of
from duality.runtime.deadline import Deadline, GaveUp
from duality.search.exact.float_program import Approximation, approximate
from duality.search.exact.iterative_refinement import columns_of, vertex
from duality.search.exact.linear_systems import TooLong
from duality.search.exact.simplex import FREE, Lp, Range

#: Up to this many variables and binding rows, the KKT conditions are first solved directly.
_SMALL = 150
#: A box of relative radius r around the guess costs about r² of the objective.
_RADII = (1e-7, 1e-5, 1e-3, 1e-1, 1e2, 1e8)
#: A relative gap between the bounds that is not worth more work.
_TIGHT = fmpq(1, 10**10)


@dataclass
class Witnesses:
    """The witnesses found so far. `failures` says why a side has none.

    `ray` shows the program unbounded, `farkas` shows it infeasible, and `convexity` that H is PSD.
    `bases` has, for each witness by name, the evidence that its matrices are PSD.
    """

    point: Vector | None = None
    ray: Vector | None = None
    farkas: Vector | None = None
    dual: tuple[Vector, Vector] | None = None
    convexity: dict[str, Any] | None = None
    bases: dict[str, dict[int, Basis]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def search(p: Program, deadline: Deadline, most_bits: float = inf) -> Witnesses:
    """Return all the witnesses that can be found by the deadline.

    Raises TooLong if this is an LP whose optimal vertex has more than `most_bits`.
    """
    found = Witnesses()
    steps: list[tuple[Callable[[Program, Witnesses, Deadline], None], tuple[str, ...]]] = [
        (partial(_optimum, most_bits=most_bits), ("primal", "dual")),
        (settle_feasibility, ("primal",)),
        (_try_vertex_active_set, ("dual",)),
        (convexity, ("dual",)),
        (_ray, ()),
    ]
    for step, sides in steps:
        try:
            if found.farkas is None:
                step(p, found, deadline)
        except TooLong:
            raise
        except GaveUp as error:
            found.failures |= dict.fromkeys(sides, str(error))
    return found


def _rows(p: Program, binding: set[int] | None = None) -> list[tuple[Vector, Range]]:
    """Return each row with its range. Those in `binding` are held as equalities."""
    return [
        (a, (b if relation == "=" or i in (binding or ()) else None, b))
        for i, (a, relation, b) in enumerate(p.rows)
    ]


def _optimum(p: Program, found: Witnesses, deadline: Deadline, most_bits: float) -> None:
    n = p.variables
    if not p.quadratic:
        best = vertex(Lp(p.linear, [FREE] * n, _rows(p), most_bits=most_bits), deadline)
        found.point, found.dual = best.x, None if best.y is None else ({}, best.y)
        return
    if (near := approximate(p, deadline)) is None:
        return
    is_small = n + len(near.active) <= _SMALL
    if is_small and _solve_kkt(p, near.active, found, deadline):
        return
    _solve_in_boxes(p, near, found, deadline)
    if not is_small and not is_tight(p, found):
        _solve_kkt(p, near.active, found, deadline)


def _try_vertex_active_set(p: Program, found: Witnesses, deadline: Deadline) -> None:
    """Try the rows that bind at a feasible vertex as the active set, if floats gave none."""
    if p.quadratic and found.point is not None and found.dual is None and p.variables <= _SMALL:
        binding = {i for i, (a, _, b) in enumerate(p.rows) if dot(a, found.point) == b}
        _solve_kkt(p, binding, found, deadline)


def is_tight(p: Program, found: Witnesses, share: fmpq = _TIGHT) -> bool:
    """Check that the witnesses' bounds differ by at most this share of their size."""
    if found.point is None or found.dual is None:
        return False
    x, (v, y) = found.point, found.dual
    high = dot(p.linear, x) + dot(slope(p, x), x) / 2
    low = -dot(slope(p, v), v) / 2 - sum((y[i] * p.rows[i][2] for i in y), ZERO)
    return high - low <= share * abs(high + p.constant)


def _solve_in_boxes(p: Program, near: Approximation, found: Witnesses, deadline: Deadline) -> None:
    """Find both points by LPs in boxes around the approximation, where each side is near linear."""
    n, centre = p.variables, dict(enumerate(map(exact, near.x.tolist())))
    gradient, allowance = slope(p, centre), exact(near.size) * _TIGHT / 100
    cost = combination([(1, p.linear), (1, gradient)])
    for box in _boxes(p, near):
        lp = Lp(cost, box, _rows(p), dot(cost, centre) + allowance)
        if (point := vertex(lp, deadline).x) is not None:
            found.point = point
            break
    cost = gradient | {n + i: b for i, (_, _, b) in enumerate(p.rows) if b != 0}
    for box in _boxes(p, near):
        # At the optimum, xᵀHx + b·y = −c·x.
        lp = Lp(cost, box + _multipliers(p), _stationarity(p), allowance - dot(p.linear, centre))
        if (both := vertex(lp, deadline).x) is not None:
            found.dual = _split(both, n)
            break


def _solve_kkt(p: Program, binding: set[int], found: Witnesses, deadline: Deadline) -> bool:
    """Solve the KKT conditions, which are linear once the binding rows are known. True if found."""
    signs = [s if i in binding else (ZERO, ZERO) for i, s in enumerate(_multipliers(p))]
    lp = Lp({}, [FREE] * p.variables + signs, _rows(p, binding) + _stationarity(p))
    if (both := vertex(lp, deadline).x) is not None:
        found.dual = _split(both, p.variables)
        found.point = found.dual[0]
    return both is not None


def _boxes(p: Program, near: Approximation) -> Iterator[list[Range]]:
    """Yield ever wider ranges for the variables of the quadratic."""
    curvature = hessian(p)
    for radius in _RADII:
        box = [FREE] * p.variables
        share = exact(max(near.size * radius**2 / len(curvature), 1e-40 * radius**2))
        for j, row in curvature.items():
            square = share / (abs(row.get(j, ZERO)) or fmpq(1))
            half_width = fmpq(2) ** ((square.p.bit_length() - square.q.bit_length()) // 2)
            box[j] = exact(near.x[j]) - half_width, exact(near.x[j]) + half_width
        yield box


def _multipliers(p: Program) -> list[Range]:
    return [FREE if relation == "=" else (ZERO, None) for _, relation, _ in p.rows]


def _stationarity(p: Program) -> list[tuple[Vector, Range]]:
    """Return the rows Hv + Aᵀy = −c, where y follows v among the variables."""
    n, curvature, rows = p.variables, hessian(p), []
    for j, column in enumerate(columns_of((a for a, _, _ in p.rows), n)):
        right = -p.linear.get(j, ZERO)
        row = curvature.get(j, {}) | {n + i: entry for i, entry in column.items()}
        rows.append((row, (right, right)))
    return list(rows)


def _split(both: Vector, n: int) -> tuple[Vector, Vector]:
    return {j: v for j, v in both.items() if j < n}, {j - n: v for j, v in both.items() if j >= n}


def settle_feasibility(p: Program, found: Witnesses, deadline: Deadline) -> None:
    """Find a feasible point or a Farkas ray, by minimizing the total violation of the rows."""
    if found.point is not None:
        return
    deadline.check()
    n, rows = p.variables, []
    count = n
    for a, (low, high) in _rows(p):
        signs = (-1,) if low is None else (-1, 1)
        rows.append((a | {count + k: fmpq(sign) for k, sign in enumerate(signs)}, (low, high)))
        count += len(signs)
    columns: list[Range] = [FREE] * n + [(ZERO, None)] * (count - n)
    best = vertex(Lp(dict.fromkeys(range(n, count), fmpq(1)), columns, list(rows)), deadline)
    if best.x is not None and all(j < n for j in best.x):
        found.point = best.x
    elif best.y is not None and sum((y * p.rows[i][2] for i, y in best.y.items()), ZERO) < 0:
        found.farkas, found.dual = best.y, None


def convexity(p: Program, found: Witnesses, deadline: Deadline) -> None:
    """Find the squares which show that H is PSD."""
    squares, scales = squares_of(hessian(p), deadline)
    found.convexity = {"scales": scales, "squares": squares}


def _ray(p: Program, found: Witnesses, deadline: Deadline) -> None:
    """Find a direction along which the rows hold, Hd = 0 and the objective falls."""
    if found.point is None or found.dual is not None:
        return
    deadline.check()
    rows: list[tuple[Vector, Range]] = [(row, (ZERO, ZERO)) for row in hessian(p).values()]
    rows += [(a, (ZERO if relation == "=" else None, ZERO)) for a, relation, _ in p.rows]
    ray = vertex(Lp(p.linear, [(fmpq(-1), fmpq(1))] * p.variables, rows), deadline).x
    if ray is not None and dot(p.linear, ray) < 0:
        found.ray = ray
