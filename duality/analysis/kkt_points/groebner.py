"""Gröbner bases, and the real solutions of a polynomial system that has finitely many.

Flint's own Buchberger algorithm has no criteria and no time limit, so only its reduction is used.
"""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from flint import fmpq, fmpq_mat, fmpq_poly, fmpz_mpoly_ctx, fmpz_mpoly_vec

from duality.analysis.kkt_points.polynomials import Polynomial, factors, require_small
from duality.runtime.deadline import Deadline, GaveUp

#: The most complex solutions, and the most bits in a basis's polynomial, that are worked with.
_MAX_SOLUTIONS, _MAX_BITS = 130, 1_000_000
Monomial = tuple[int, ...]


def leading(polynomial: Polynomial) -> Monomial:
    return tuple(map(int, polynomial.monomial(0)))


def _divides(small: Monomial, large: Monomial) -> bool:
    return all(map(int.__le__, small, large))


def remainder(polynomial: Polynomial, basis: Sequence[Polynomial]) -> Polynomial:
    """Return a multiple of the normal form."""
    return polynomial.reduction_primitive_part(fmpz_mpoly_vec(list(basis), polynomial.context()))


def groebner(polynomials: Sequence[Polynomial], deadline: Deadline) -> list[Polynomial]:
    """Return the reduced basis, by Buchberger's algorithm with Gebauer and Möller's criteria."""
    found: list[Polynomial] = []
    heads: list[Monomial] = []
    live: list[int] = []
    pairs: dict[tuple[int, int], Monomial] = {}
    waiting = sorted((p for p in polynomials if p != 0), key=lambda p: -p.total_degree())
    while waiting or pairs:
        deadline.check()
        if not waiting:
            i, j = min(pairs, key=lambda pair: (sum(pairs[pair]), [-k for k in pairs[pair][::-1]]))
            del pairs[i, j]
            waiting.append(found[i].spoly(found[j]))
        new = remainder(waiting.pop(), [found[i] for i in live])
        if new.is_zero():
            continue
        if new.is_constant():
            return [new]
        require_small(new)
        if len(new) * new.leading_coefficient().bit_length() > _MAX_BITS:
            raise GaveUp("its polynomials are too large")
        found.append(new)
        heads.append(leading(new))
        pairs = _updated(pairs, heads, live)
        live = [i for i in live if not _divides(heads[-1], heads[i])] + [len(found) - 1]
        for i in live[:-1]:
            deadline.check()
            found[i] = remainder(found[i], [found[j] for j in live if j != i])
    return [found[i] for i in live]


def _updated(
    pairs: dict[tuple[int, int], Monomial], heads: list[Monomial], live: list[int]
) -> dict[tuple[int, int], Monomial]:
    """Return the pairs that are still needed once the last head has joined, with their lcms."""
    last, head = len(heads) - 1, heads[-1]
    lcms = [tuple(map(max, each, head)) for each in heads]
    kept = {
        (i, j): lcm
        for (i, j), lcm in pairs.items()
        if not _divides(head, lcm) or lcm in (lcms[i], lcms[j])
    }
    is_coprime = {i: sum(lcms[i]) == sum(heads[i]) + sum(head) for i in live}
    least: list[Monomial] = []
    for i in sorted(live, key=lambda i: (sum(lcms[i]), not is_coprime[i])):
        if not any(_divides(each, lcms[i]) for each in least):
            least.append(lcms[i])
            if not is_coprime[i]:
                kept[i, last] = lcms[i]
    return kept


def components(
    polynomials: Sequence[Polynomial], deadline: Deadline, seen: set[frozenset[str]]
) -> Iterator[list[Polynomial]]:
    """Split the system into bases of irreducible polynomials, and yield those not yet seen."""
    basis = groebner(polynomials, deadline)
    key = frozenset(map(str, basis))
    if key in seen or basis[0].is_constant():
        return
    seen.add(key)
    for each in (each for each in basis if each.total_degree() > 1):
        deadline.check()
        parts = factors(each)
        if parts[0].total_degree() < each.total_degree():
            for part in parts:
                yield from components([*basis, part], deadline, seen)
            return
    yield basis


def is_finite(basis: Sequence[Polynomial]) -> bool:
    """Return whether there are finitely many complex solutions: each variable has a pure power."""
    pure = {head.index(sum(head)) for head in map(leading, basis) if sum(head) in head}
    return len(pure) == int(basis[0].context().nvars())


def univariate_form(basis: list[Polynomial], deadline: Deadline) -> tuple[Any, list[Any]]:
    """Return p and each rⱼ such that the finitely many solutions are r(θ) for the roots θ of p.

    θ is a linear form that separates the solutions. If the ideal is radical, its powers span the
    quotient ring, and so each variable is a combination of them.
    """
    matrices = _multiplications(basis, deadline)
    size, generators = matrices[0].nrows(), basis[0].context().gens()
    for attempt in count(1):
        deadline.check()
        theta = sum((attempt**j * each for j, each in enumerate(matrices[-2::-1], 1)), matrices[-1])
        minimal = theta.minpoly()
        if minimal.degree() == size:
            break
        if attempt == 2:
            # Seidenberg's lemma: with these square-free polynomials the ideal is radical.
            own = [each.minpoly() for each in matrices]
            free = [(p / p.gcd(p.derivative())).numer() for p in own]
            if any(p.degree() > q.degree() for p, q in zip(own, free, strict=True)):
                pairs = zip(free, generators, strict=True)
                more = [sum(a * z**k for k, a in enumerate(p.coeffs())) for p, z in pairs]
                return univariate_form(groebner([*basis, *more], deadline), deadline)
    powers = [fmpq_mat(size, 1, [1] + [0] * (size - 1))]
    while len(powers) < size:
        powers.append(theta * powers[-1])
    deadline.check()
    wanted = fmpq_mat([(each * powers[0]).entries() for each in matrices]).transpose()
    solved = fmpq_mat([each.entries() for each in powers]).transpose().solve(wanted)
    return minimal, [*map(fmpq_poly, solved.transpose().tolist())]


def _multiplications(basis: list[Polynomial], deadline: Deadline) -> list[Any]:
    """Return each variable's matrix on the monomials that no head divides, of which 1 is first."""
    heads = [*map(leading, basis)]
    width = len(heads[0])

    def shifted(monomial: Monomial, j: int) -> Monomial:
        return (*monomial[:j], monomial[j] + 1, *monomial[j + 1 :])

    standard = [(0,) * width]
    for monomial in standard:
        for each in (shifted(monomial, j) for j in range(width)):
            if each not in standard and not any(_divides(head, each) for head in heads):
                standard.append(each)
        if len(standard) > _MAX_SOLUTIONS:
            raise GaveUp("its equations have too many complex solutions")
    # Flint scales a remainder. A term in one more variable, which nothing reduces, shows by what.
    context, tag = fmpz_mpoly_ctx.get(("z", width + 1), "degrevlex"), (0,) * width + (1,)
    tagged = [context.from_dict({(*m, 0): a for m, a in p.terms()}) for p in basis]

    def column(monomial: Monomial) -> list[Any]:
        deadline.check()
        terms = remainder(context.from_dict({(*monomial, 0): 1, tag: 1}), tagged).to_dict()
        return [fmpq(terms.get((*each, 0), 0), terms[tag]) for each in standard]

    return [fmpq_mat([column(shifted(m, j)) for m in standard]).transpose() for j in range(width)]
