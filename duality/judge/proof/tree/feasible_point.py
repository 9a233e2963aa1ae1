"""An upper bound on a minimum, from a point that is feasible, or a tiny box that holds one.

A curved equation may have no rational solution. Then some `free` variables range over a box X of
the given radius, and as many rows h(x) = 0 are solved for them. If the Newton step −J⁻¹h(x) stays
in X for every matrix J in the Jacobian's range over X, then X holds a solution (Moore, 1966). The
other rows must hold on all of X.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from flint import arb, arb_mat, fmpq

from duality.judge.proof.checker import (
    ZERO,
    Invalid,
    Vector,
    expect,
    read_fields,
    read_index,
    read_list,
    read_number,
    read_vector,
    require,
)
from duality.judge.proof.tree.intervals import End, Value, enclosure
from duality.judge.proof.tree.program import VARIABLES, Factorable, Row

#: A longer rational is replaced by a ball, so that a chain of powers cannot fill the memory.
_MAX_BITS = 50_000
_MAX_FREE = 1000


def point_bound(p: Factorable, witness: Any) -> End:
    """The upper bound on the minimum of p that the point establishes."""
    listed, free, solved, radius = read_fields(witness, "values free equations radius")
    rows, n, radius = p.rows + p.domain, len(p.columns), read_number(radius)
    x: dict[int, Value] = read_vector(listed, n)
    free = [read_index(j, n) for j in read_list(free)]
    solved = [read_index(i, len(rows)) for i in read_list(solved)]
    expect(len(set(free)) == len(free) == len(solved) <= _MAX_FREE, "the system is not square")
    z = column_values(p, x)
    if free:
        require(all(p.columns[j].kind == "real" for j in free), "a free column is not real")
        misses = arb_mat([[excess(rows[i], z)] for i in solved])
        z = column_values(p, x | {j: arb(z[j]) + arb(0, 1) * radius for j in free})
        try:
            steps = jacobian(p, z, [rows[i][0] for i in solved], free).solve(misses).entries()
        except ArithmeticError:
            raise Invalid("the equations have no regular Jacobian in the box") from None
        require(all(abs(step) < radius for step in steps), "the box is not shown to hold a point")
    for i in set(range(len(rows))).difference(solved):
        require(holds(rows[i], z), f"the point violates row {i}")
    return enclosure(excess((p.objective, "=", -p.constant), z))[1]


def excess(row: Row, z: Sequence[Value]) -> Value:
    """a·z − b"""
    return sum((entry * z[j] for j, entry in row[0].items()), -row[2])


def holds(row: Row, z: Sequence[Value]) -> bool:
    return bool(excess(row, z) == 0 if row[1] == "=" else excess(row, z) <= 0)


def column_values(p: Factorable, x: Mapping[int, Value]) -> list[Value]:
    """Every column's value, from those of the variables. Raises Invalid outside the domain."""
    z: list[Value] = []
    for k, (kind, places, numbers) in enumerate(p.columns):
        args = [z[j] for j in places]
        try:
            if kind in VARIABLES:
                value = x.get(k, ZERO)
                require(kind == "real" or value.q == 1, f"column {k} is not whole")
            elif kind == "sum":
                value = sum((a * b for a, b in zip(numbers, args, strict=False)), numbers[-1])
            elif kind == "product":
                value = args[0] * args[1]
            elif kind == "hypot":
                value = arb(args[0] * args[0] + args[1] * args[1]).sqrt()
            else:
                value = p.functions[k].value(args[0])
        except ArithmeticError:
            value = arb("nan")
        require(isinstance(value, fmpq) or value.is_finite(), f"column {k} is undefined")
        z.append(_simplest(value))
    return z


def _simplest(value: Value) -> Value:
    if isinstance(value, fmpq):
        return value if value.height_bits() < _MAX_BITS else arb(value)
    low, high = enclosure(value) if value.is_exact() else (0, 1)
    return low if low == high else value


def jacobian(
    p: Factorable, z: Sequence[Value], rows: Sequence[Vector], free: Sequence[int]
) -> arb_mat:
    """The slope of each a·z in each free variable. Raises ArithmeticError where there is none."""
    slopes: list[Vector] = []
    for k, (kind, args, numbers) in enumerate(p.columns):
        if not any(slopes[j] for j in args):
            slopes.append({k: fmpq(1)} if k in free else {})
            continue
        if kind == "product":
            numbers = z[args[1]], z[args[0]]
        elif kind == "hypot":
            numbers = z[args[0]] / z[k], z[args[1]] / z[k]
        elif kind != "sum":
            numbers = (p.functions[k].slope(z[args[0]]),)
        slopes.append(_weighted(zip(numbers, (slopes[j] for j in args), strict=False)))
    lines = (_weighted((entry, slopes[j]) for j, entry in a.items()) for a in rows)
    return arb_mat([[line.get(j, ZERO) for j in free] for line in lines])


def _weighted(terms: Any) -> Vector:
    """Σ weight × vector. Unlike `combination`, it keeps a ball that may be 0."""
    total: Vector = {}
    for weight, vector in terms:
        for j, entry in vector.items():
            total[j] = total.get(j, ZERO) + weight * entry
    return total
