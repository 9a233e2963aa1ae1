"""Cut a variety of positive dimension into cells, on each of which some polynomials keep a sign.

This is an open cylindrical decomposition. The variety is projected on a largest set of independent
variables. Away from the zeros of the *cuts*, it is a stack of smooth sheets that no wall crosses.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

import sympy as sp
from flint import fmpq, fmpq_poly, fmpz_mpoly_ctx

from duality.analysis.kkt_points.balls import as_fraction
from duality.analysis.kkt_points.groebner import groebner, leading, remainder
from duality.analysis.kkt_points.number_field import real_roots
from duality.analysis.kkt_points.polynomials import Polynomial, factors
from duality.runtime.deadline import Deadline, GaveUp

#: A resultant is taken only if the product of the two degrees is at most this.
_MAX_PRODUCT = 200


@dataclass(frozen=True, eq=False)
class Projection:
    """The independent variables, and the cuts in them. If not `is_exact`, a cut may be missing."""

    free: tuple[int, ...]
    cuts: list[Polynomial]
    is_exact: bool


def project(basis: list[Polynomial], walls: list[Polynomial], deadline: Deadline) -> Projection:
    """Return the projection of the variety with this Gröbner basis."""
    context, free = basis[0].context(), _independent(basis, deadline)
    bound = [j for j in range(context.nvars()) if j not in free]
    lex = fmpz_mpoly_ctx.get(tuple(context.names()[j] for j in (*bound, *free)), "lex")
    triangular = groebner([p.project_to_context(lex) for p in basis], deadline)
    cuts = factors(*(each for each in walls if remainder(each, basis) != 0))
    is_exact = True
    for k, j in enumerate(bound):
        own = [p for p in triangular if leading(p)[k] and not any(leading(p)[:k])]
        own = [p.project_to_context(context) for p in sorted(own, key=leading)]
        found = [_resultant(own[0], each, j, deadline) for each in (*cuts, own[0].derivative(j))]
        found += [_leading_coefficient(each, j) for each in own]
        found = [p if p.degrees()[j] < 1 else _resultant(own[0], p, j, deadline) for p in found]
        kept = [each for each in found if remainder(each, basis) != 0]
        is_exact, cuts = is_exact and len(kept) == len(found), factors(*kept)
    return Projection(free, cuts, is_exact)


def _independent(basis: list[Polynomial], deadline: Deadline) -> tuple[int, ...]:
    """Return a largest set of variables in which no leading monomial can be written."""
    heads = [{j for j, k in enumerate(leading(p)) if k} for p in basis]
    possible = [j for j in range(basis[0].context().nvars()) if {j} not in heads][::-1]
    for size in range(len(possible), 0, -1):
        for chosen in combinations(possible, size):
            deadline.check()
            if not any(head <= set(chosen) for head in heads):
                return chosen[::-1]
    return ()


def _resultant(p: Polynomial, q: Polynomial, j: int, deadline: Deadline) -> Polynomial:
    deadline.check()
    if q.degrees()[j] < 1:
        return q
    if p.total_degree() * q.total_degree() > _MAX_PRODUCT or len(p) * len(q) > 20_000:
        raise GaveUp("its polynomials are too large")
    return p.resultant(q, j)


def _leading_coefficient(p: Polynomial, j: int) -> Polynomial:
    top = p.degrees()[j]
    return p.context().from_dict({(*m[:j], 0, *m[j + 1 :]): a for m, a in p.terms() if m[j] == top})


def samples(
    cuts: list[Polynomial], free: Sequence[int], deadline: Deadline
) -> Iterator[dict[int, Any]]:
    """Yield a rational point in each region that the cuts leave."""
    if not free:
        yield {}
        return
    j, own = free[0], [p for p in cuts if p.degrees()[free[0]] > 0]
    below = [p for p in cuts if p.degrees()[j] < 1] + [_leading_coefficient(p, j) for p in own]
    pairs = [*combinations(own, 2), *((p, p.derivative(j)) for p in own)]
    below += [_resultant(p, q, j, deadline) for p, q in pairs]
    for base in samples(factors(*below), free[1:], deadline):
        deadline.check()
        product = fmpq_poly([1])
        for p in own:
            coefficients = [fmpq(0)] * (int(p.degrees()[j]) + 1)
            for powers, a in p.terms():
                for k, value in base.items():
                    a = a * value ** int(powers[k])
                coefficients[powers[j]] += a
            product *= fmpq_poly(coefficients)
        for value in _between(real_roots(product)):
            yield {**base, j: fmpq(value.p, value.q)}


def _between(roots: list[Any]) -> Iterator[sp.Rational]:
    """Yield a short rational in each of the intervals that the roots leave."""
    ends = [(as_fraction(root.lower()), as_fraction(root.upper())) for root in roots]
    for (_, low), (high, _) in pairwise(ends):
        middle, limit = (low + high) / 2, 1
        while (
            not low < middle.limit_denominator(limit) < high
            or abs(middle.limit_denominator(limit) - middle) > (high - low) / 4
        ):
            limit *= 2
        yield middle.limit_denominator(limit)
    yield from (sp.floor(ends[-1][1]) + 1, sp.ceiling(ends[0][0]) - 1) if ends else (sp.S.One,)
