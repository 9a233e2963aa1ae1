"""Equations that hold everywhere, and that show a row's convexity or its leading terms.

Each says that a polynomial equals a sum of squares plus a remainder, in added columns. Tangents to
the squares then bound a convex quadratic, and a limit on the sum confines the variables.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import reduce

from flint import fmpq, fmpq_poly

from duality.judge.proof.checker import ZERO, Malformed, Vector, combination
from duality.judge.proof.sums_of_squares import Matrix, components, eliminated
from duality.judge.proof.translation.column_builder import ColumnBuilder
from duality.judge.proof.translation.linear_forms import ONE, UNIT, LinearForm, Refusal
from duality.judge.proof.tree.program import Expansion, Factorable, Polynomial
from duality.runtime.deadline import Deadline, GaveUp

#: Limits on the order of a quadratic that is factored, and on the terms of any polynomial.
_MAX_ORDER, _MAX_TERMS = 40, 1000


def with_identities(p: Factorable, unbounded: set[int], deadline: Deadline) -> Factorable:
    """Return the program with more columns, and with the identities at the end of its domain."""
    builder, expand, identities = ColumnBuilder(p.columns), Expansion(p.columns), {}
    sides = [p.objective, *(a for a, _, _ in p.rows + p.domain)]
    sides += [combination([(-1, a)]) for a, relation, _ in p.rows if relation == "="]
    for a in (a for a in sides if any(p.columns[j].args for j in a)):
        with suppress(Malformed, Refusal, GaveUp):
            deadline.check()
            if _is_plainly_convex(p, a) or len(polynomial := expand(a)) > _MAX_TERMS:
                continue
            if max(map(len, polynomial), default=0) <= 2:
                written = _quadratic(builder, polynomial, unbounded, deadline)
            elif not unbounded.isdisjoint(j for monomial in polynomial for j in monomial):
                written = _coercive(builder, polynomial)
            else:
                continue
            if difference := combination([(1, written), (-1, a)]):
                constant = difference.pop(ONE, ZERO)
                identities[str(sorted(difference.items()))] = (difference, "=", -constant)
    return replace(p, columns=tuple(builder.columns), domain=(*p.domain, *identities.values()))


def _is_plainly_convex(p: Factorable, a: Vector) -> bool:
    """Return whether its nonlinear terms are all squares of sums, with positive weights."""
    own = [(p.columns[j], weight) for j, weight in a.items() if p.columns[j].args]
    is_shifted = all(c.kind == "power" and p.columns[c.args[0]].kind == "sum" for c, _ in own)
    return len(own) == len(a) and is_shifted and all(c.numbers[0] == 2 and w > 0 for c, w in own)


def _written(builder: ColumnBuilder, polynomial: Polynomial) -> LinearForm:
    """Return the polynomial in columns, with a power for each repeated factor."""

    def monomial(factors: tuple[int, ...]) -> LinearForm:
        powers = (builder.power({j: UNIT}, fmpq(factors.count(j))) for j in dict.fromkeys(factors))
        return reduce(builder.product, powers, {ONE: UNIT})

    return combination((a, monomial(factors)) for factors, a in polynomial.items())


def _quadratic(
    builder: ColumnBuilder, polynomial: Polynomial, unbounded: set[int], deadline: Deadline
) -> LinearForm:
    """Write each convex block as squares, which take in its linear terms where they can."""
    hessian: Matrix = defaultdict(dict)
    for factors, a in polynomial.items():
        for i, j in (factors, factors[::-1]) if len(factors) == 2 else ():
            hessian[i][j] = hessian[i].get(j, ZERO) + a
    rest, squares = dict(polynomial), []
    for block in components(hessian) if hessian else ():
        own = set(block)
        if len(own) > _MAX_ORDER or (len(own) == 1 and own.isdisjoint(unbounded)):
            continue
        try:
            pivots = [pair for (pair,) in eliminated(block, deadline)]
        except GaveUp:
            continue
        rest = {m: a for m, a in rest.items() if len(m) < 2 or m[0] not in own}
        for weight, row in pivots:
            # The pivot is in no later row, so its linear term is gone for good.
            pivot = next(j for j in row if row[j] * weight == 1 and _is_last(j, row, pivots))
            shift = rest.get((pivot,), ZERO) * weight
            line = combination([(weight, row), (shift, {ONE: UNIT})])
            squares.append((1 / weight / 2, builder.square(line)))
            taken = {(j,): shift * entry for j, entry in row.items()} | {(): shift**2 / weight / 2}
            rest = combination([(1, rest), (-1, taken)])  # type: ignore[assignment,list-item]
    return combination([*squares, (1, _written(builder, rest))])


def _is_last(j: int, row: Vector, factors: list[tuple[fmpq, Vector]]) -> bool:
    return next(each for _, each in reversed(factors) if j in each) is row


def _coercive(builder: ColumnBuilder, polynomial: Polynomial) -> LinearForm:
    """Write a polynomial as squares plus a constant, if its pure powers outweigh the other terms.

    A mixed term c·uv is |c|/2 · ((u ± v)² − u² − v²), until only pure powers are left.
    """
    rest, squares = defaultdict[tuple[int, ...], fmpq](fmpq, polynomial), []
    for _ in range(_MAX_TERMS):
        if not (mixed := [m for m, a in rest.items() if a and len(set(m)) > 1]):
            break
        m = max(mixed, key=lambda each: (len(set(each)), each))
        a, is_even = rest.pop(m), m[::2] == m[1::2]
        if is_even and a > 0:
            squares.append((a, builder.square(_written(builder, {m[::2]: UNIT}))))
            continue
        cut = m.count(m[0]) if is_even else len(m) // 2
        u, v = m[:cut], m[cut:]
        line = _written(builder, {u: UNIT, v: a / abs(a)})
        squares.append((abs(a) / 2, builder.square(line)))
        for each in u, v:
            rest[tuple(sorted(each * 2))] -= abs(a) / 2
    else:
        raise GaveUp("the mixed terms do not end")
    left: Polynomial = {(): rest.pop((), ZERO)}
    for j in {m[0] for m, a in rest.items() if a}:
        degree = max(len(m) for m in rest if m[0] == j)
        q = fmpq_poly([rest.get((j,) * k, ZERO) for k in range(degree + 1)])
        if q.degree() > 1 and (q.degree() % 2 or q.leading_coefficient() < 0):
            raise GaveUp("the polynomial is not coercive")
        while q.degree() > 1:
            # a(xᵏ + βxᵏ⁻¹ + γxᵏ⁻²)² takes the top two terms, and leaves a positive one next.
            k, a = q.degree() // 2, q.leading_coefficient()
            root = fmpq_poly([0] * (k - 1) + [q[2 * k - 1] / a / 2, 1])
            if k > 1 and (short := a - (q - root**2 * a)[2 * k - 2]) > 0:
                root -= fmpq_poly([0] * (k - 2) + [short / a / 2])
            q -= root**2 * a
            terms = {(j,) * n: c for n, c in enumerate(root.coeffs()) if c}
            squares.append((a, builder.square(_written(builder, terms))))
        left |= {(): left[()] + q[0], (j,): q[1]}
    return combination([*squares, (1, _written(builder, left))])
