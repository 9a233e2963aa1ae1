"""Check a problem that was converted to CVXPY from a file or from another tool's model.

Its functions are polynomials of degree two at most, and two of those that agree at random points
are the same. So the check is made once, on conversion. Later checks treat the CVXPY problem as the
original.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from math import isfinite, isnan

import cvxpy as cp
import numpy as np

from duality.judge.guard.probes import Probe, flat
from duality.judge.guard.row_comparison import Mismatch
from duality.judge.original.cvxpy_problem import Original, Reading, in_its_space
from duality.judge.original.named_rows import Function, Range, Written
from duality.model.arrays import Array
from duality.model.constraint_lookup import BOUND_LABELS
from duality.model.internals import Equality
from duality.model.names import entry_names
from duality.model.tolerances import AGREEMENT
from duality.model.trees import is_matrix_form

#: Whether it is a variable's bound, the name, and whether it is an equality.
_Key = tuple[bool, str, bool]
#: sign · (function − limit)
_Side = tuple[int, Function, float]


def validate_conversion(written: Written, problem: cp.Problem, row_names: Sequence[str]) -> None:
    """Raise Mismatch unless the CVXPY problem, in one vector variable, is the `written` one."""
    original = Original(problem)
    (x,) = original.variables
    names, rng = entry_names(x) or (), np.random.default_rng(0)
    is_whole = in_its_space(x, np.full(x.size, 0.25)) == 0
    if {name for name, flag in zip(names, is_whole, strict=True) if flag} != written.integers:
        raise Mismatch("which variables are integer")
    if written.is_maximized != (original.sense < 0):
        raise Mismatch("the sense of the objective")
    if len(row_names) != len(written.rows):
        raise Mismatch("the number of rows")
    rows = [
        row if row.name else row._replace(name=name)
        for row, name in zip(written.rows, row_names, strict=True)
    ]
    probes = [Probe(original, {x.id: rng.normal(size=x.size)}) for _ in range(2)]
    points = [dict(zip(names, probe.point[x.id].tolist(), strict=True)) for probe in probes]
    places, cones = _places(problem)
    sides = _sides(rows, written.columns)
    for name, k in cones.items():
        _require_cone(name, sides.pop((False, name, False), []), k, probes, points)
    sides[False, "", True], places[False, "", True] = [(1, written.objective or _zero, 0.0)], [0]
    # One random point tells linear functions apart. The second may lie in another's domain.
    count = (
        1
        if is_matrix_form(*(each.expr for each in (problem.objective, *problem.constraints)))
        else 2
    )
    _require_same(sides, places, probes[:count], points[:count])


def _zero(x: Mapping[str, float], noise: float) -> float:
    return 0.0


def _vector(reading: Reading) -> Array:
    return flat([reading.objective, *(small - large for small, large in reading.sides)])


def _places(problem: cp.Problem) -> tuple[dict[_Key, list[int]], dict[str, int]]:
    """Return each named row's places in `_vector`, and the position of each row that is a cone."""
    places, cones, start = defaultdict[_Key, list[int]](list), {}, 1
    for k, each in enumerate(problem.constraints):
        if (names := entry_names(each)) is None:
            cones[each.label.removesuffix(" as a cone")] = k
        is_bound = each.label in BOUND_LABELS and is_matrix_form(each.expr)
        is_equality = isinstance(each, Equality)
        for place, name in enumerate(names or (), start):
            places[is_bound, name, is_equality].append(place)
        start += each.size
    return places, cones


def _sides(rows: Sequence[Range], columns: Sequence[Range]) -> dict[_Key, list[_Side]]:
    found = defaultdict[_Key, list[_Side]](list)
    for is_bound, ranges in (False, rows), (True, columns):
        for name, low, function, high in ranges:
            if isfinite(high):
                found[is_bound, name, low == high].append((1, function, high))
            if isfinite(low) and low != high:
                found[is_bound, name, False].append((-1, function, low))
    return found


def _require_same(
    sides: Mapping[_Key, list[_Side]],
    places: Mapping[_Key, list[int]],
    probes: Sequence[Probe],
    points: Sequence[Mapping[str, float]],
) -> None:
    """Compare all the sides in their order. Those of a name that differs may be in another."""
    found = [places.get(key, ()) for key in sides]
    if len(sides) != len(places) or [*map(len, found)] != [*map(len, sides.values())]:
        key = next(k for k in (*sides, *places) if len(sides.get(k, ())) != len(places.get(k, ())))
        raise Mismatch(f"the limits of {key[1] or 'the objective'}")
    keys, order = list(sides), list(chain.from_iterable(found))
    owners = np.repeat(np.arange(len(keys)), [*map(len, found)])
    every = list(chain.from_iterable(sides.values()))
    for probe, x in zip(probes, points, strict=True):
        ours = _vector(probe.reading)
        theirs = np.array([sign * (f(x, 0.0) - limit) for sign, f, limit in every])
        with np.errstate(invalid="ignore"):
            agrees = np.abs(ours[order] - theirs) <= AGREEMENT * np.abs(theirs)
        for key in (keys[k] for k in np.unique(owners[~agrees])):
            _require_name(
                key[1] or "the objective", sides[key], sorted(ours[places[key]].tolist()), x
            )


def _require_name(name: str, own: list[_Side], values: list[float], x: Mapping[str, float]) -> None:
    theirs = sorted((sign * (f(x, 0.0) - limit), k) for k, (sign, f, limit) in enumerate(own))
    for value, (right, k) in zip(values, theirs, strict=True):
        _, function, limit = own[k]
        excess = abs(value - right) - AGREEMENT * (abs(right) + abs(limit))
        if excess > 0 and not isnan(right) and excess > _rounding(function, x):
            raise Mismatch(name)


def _rounding(function: Function, x: Mapping[str, float]) -> float:
    exact = function(x, 0.0)
    return max(abs(function(x, AGREEMENT) - exact) for _ in range(4))


def _require_cone(
    name: str,
    sides: Sequence[_Side],
    position: int,
    probes: Sequence[Probe],
    points: Sequence[Mapping[str, float]],
) -> None:
    """Raise unless the written row is a positive multiple of ‖z‖² − t², for its cone ‖z‖ <= t."""
    if len(sides) != 1:
        raise Mismatch(f"the limits of {name}")
    ((sign, function, limit),) = sides
    squares = np.array([probe.reading.sides[position] for probe in probes]).reshape(2, 2) ** 2
    values = [sign * (function(x, 0.0) - limit) for x in points]
    ours = squares[:, 0] - squares[:, 1]
    across = abs(values[0] * ours[1] - values[1] * ours[0])
    roundings = [
        _rounding(function, x) + AGREEMENT * abs(v) for x, v in zip(points, values, strict=True)
    ]
    if values[0] * ours[0] <= 0 or across > squares.sum(axis=1)[::-1] @ roundings:
        raise Mismatch(name)


def validate_blocks(
    problem: cp.Problem,
    costs: Sequence[float],
    blocks: Sequence[Mapping[tuple[int, int], float]],
) -> None:
    """Raise Mismatch unless the problem minimizes cᵀx with each Σ xᵢFᵢ − F₀ in its cone.

    Each block maps (column-major place in the block, index i of the matrix Fᵢ) to an entry.
    """
    original = Original(problem)
    weights = np.append(-1.0, np.random.default_rng(0).normal(size=len(costs)))
    reading = original.at({original.variables[0].id: weights[1:]})
    value, terms = weights[1:] @ costs, np.abs(weights[1:]) @ np.abs(costs)
    if abs(original.sense * reading.objective - value) > AGREEMENT * terms:
        raise Mismatch("the objective")
    if len(blocks) != len(reading.sides):
        raise Mismatch("the number of blocks")
    for k, (block, sides) in enumerate(zip(blocks, reading.sides, strict=True), 1):
        ours = flat([sides[0] if len(sides) == 1 else sides[1] - sides[0]])
        places, matrices = np.array(list(block), int).reshape(-1, 2).T
        products = np.array([*block.values()]) * weights[matrices]
        sums, sizes = (np.bincount(places, each, len(ours)) for each in (products, abs(products)))
        if len(sums) != len(ours) or np.any(np.abs(sums - ours) > AGREEMENT * sizes):
            raise Mismatch(f"block {k}")
