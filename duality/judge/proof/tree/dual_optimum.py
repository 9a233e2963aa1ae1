"""Bounds on d* = sup over y of inf over the domain of L = f + Σ yᵢgᵢ, where gᵢ = aᵢ·z − bᵢ.

multipliers   d* >= inf L, which a tree bounds as it would any objective
mixture       d* <= Σ θₖ f(xₖ), if weights θ >= 0 with a sum of 1 meet the rows on average
ray           d* = −∞, if along a line f falls faster than any multipliers can make up for
descent       p* = −∞, if the rows also hold far along that line
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from flint import arb, arb_mat, fmpq, fmpq_mat, fmpq_poly

from duality.judge.proof.checker import (
    MAX_DEGREE,
    ZERO,
    Invalid,
    Vector,
    combination,
    expect,
    read_fields,
    read_index,
    read_list,
    read_vector,
    require,
)
from duality.judge.proof.tree.branches import tree_bound
from duality.judge.proof.tree.feasible_point import column_values, excess, holds
from duality.judge.proof.tree.intervals import BELOW, ONE, End, enclosure
from duality.judge.proof.tree.program import VARIABLES, Column, Factorable, Row

_MAX_POINTS = 1000


def lagrangian(p: Factorable, y: Vector) -> Factorable:
    """The problem of minimizing L over the domain."""
    require(all(y[i] >= 0 or p.rows[i][1] == "=" for i in y), "a multiplier is negative")
    objective = combination([(1, p.objective), *((y[i], p.rows[i][0]) for i in y)])
    constant = p.constant - sum((y[i] * p.rows[i][2] for i in y), ZERO)
    return replace(p, constant=constant, objective=objective, rows=())


def multipliers_bound(p: Factorable, witness: Any, poll: Callable[[], None]) -> End:
    """A lower bound on d*."""
    y, tree = read_fields(witness, "multipliers tree")
    return tree_bound(lagrangian(p, read_vector(y, len(p.rows))), tree, poll)


def mixture_bound(p: Factorable, witness: Any) -> End:
    """An upper bound on d*. The weights are those that meet the `equations` exactly."""
    listed, solved = map(read_list, read_fields(witness, "points equations"))
    expect(len(solved) + 1 == len(listed) <= _MAX_POINTS, "the system is not square")
    solved = [read_index(i, len(p.rows)) for i in solved]
    if not p.domain and not any(column.args for column in p.columns):
        # A linear L has the same infimum over the integers as over the reals.
        p = replace(p, columns=(Column("real"),) * len(p.columns))
    points = [column_values(p, read_vector(x, len(p.columns))) for x in listed]
    require(all(holds(row, z) for row in p.domain for z in points), "a point is outside the domain")
    lines = [[ONE] * len(points), *([excess(p.rows[i], z) for z in points] for i in solved)]
    matrix: Any = arb_mat if any(isinstance(a, arb) for line in lines for a in line) else fmpq_mat
    try:
        weights = matrix(lines).solve(matrix([[1]] + [[0]] * len(solved))).entries()
    except ZeroDivisionError:
        raise Invalid("the equations do not determine the weights") from None
    require(all(each >= 0 for each in weights), "a weight is negative")
    mean = [
        sum(w * v for w, v in zip(weights, own, strict=True)) for own in zip(*points, strict=True)
    ]
    for i in set(range(len(p.rows))).difference(solved):
        is_met = holds(p.rows[i], mean) or all(holds(p.rows[i], z) for z in points)
        require(is_met, f"the mixture violates row {i}")
    return enclosure(excess((p.objective, "=", -p.constant), mean))[1]


class _Growth(NamedTuple):
    """A function of t >= 0: a polynomial, plus O(tᵉ) for e = `error` unless that is negative."""

    known: fmpq_poly
    error: int = -1

    @property
    def degree(self) -> int:
        return max(int(self.known.degree()), self.error)

    @property
    def is_negative(self) -> bool:
        """Whether it is negative for all large t."""
        return bool(self.known.degree() > self.error and self.known.leading_coefficient() < 0)

    def times(self, other: "_Growth") -> "_Growth":
        pairs = ((self, other), (other, self))
        error = max((a.error + b.degree for a, b in pairs if a.error >= 0), default=-1)
        found = _Growth(self.known * other.known, error)
        is_short = found.known.numer().height_bits() + found.known.denom().bit_length() < 10**5
        expect(found.degree <= MAX_DEGREE and is_short, "a polynomial is too large")
        return found


def ray_bound(p: Factorable, witness: Any) -> End:
    """d* = −∞, by the points start + t · direction for large whole t."""
    start, direction = (
        read_vector(each, len(p.columns)) for each in read_fields(witness, "start direction")
    )
    column_values(p, start)
    z: list[_Growth] = []

    def along(row: Row) -> _Growth:
        known = sum((z[j].known * entry for j, entry in row[0].items()), fmpq_poly([-row[2]]))
        return _Growth(known, max((z[j].error for j in row[0]), default=-1))

    is_moved: list[bool] = []
    for k, column in enumerate(p.columns):
        (kind, args, numbers), step = column, direction.get(k, ZERO)
        is_moved.append(bool(step) or any(is_moved[j] for j in args))
        if kind in VARIABLES:
            require(kind == "real" or step.q == 1, f"column {k} is not whole")
            z.append(_Growth(fmpq_poly([start.get(k, ZERO), step])))
        elif kind == "sum":
            z.append(along((dict(zip(args, numbers, strict=False)), "=", -numbers[-1])))
        elif column.is_polynomial:
            found = _Growth(fmpq_poly([1]))
            for j in args * int(numbers[0].p) if kind == "power" else args:
                found = found.times(z[j])
            z.append(found)
        elif kind == "abs" and (x := z[args[0]]).known.degree() > x.error:
            z.append(_Growth(-x.known, x.error) if x.is_negative else x)
        else:
            require(kind in ("sin", "cos") or not is_moved[k], f"column {k} is not a polynomial")
            z.append(_Growth(fmpq_poly([]), 0))
    f = along((p.objective, "=", fmpq(0)))
    require(f.is_negative and f.degree > 0, "the objective does not fall along the ray")
    for rows, harmless in (p.rows, f.degree), (p.domain, 0):
        for row in rows:
            g = along(row)
            require(
                g.degree < harmless or (row[1] == "<=" and g.is_negative), "a row stops the ray"
            )
    return BELOW


def descent_bound(p: Factorable, witness: Any) -> End:
    """p* = −∞. With no row left to price, d* is p*."""
    return ray_bound(replace(p, rows=(), domain=p.rows + p.domain), witness)
