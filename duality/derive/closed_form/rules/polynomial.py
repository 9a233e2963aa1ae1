"""A polynomial in several variables is unbounded if it is so on a line; if coercive, it is least
at a stationary point.

It is coercive if it holds cᵢxᵢ^dᵢ with cᵢ > 0 and dᵢ even for each i, and Σpᵢ/dᵢ < 1 in each other
term Πxᵢ^pᵢ that can be negative. In two variables it is also so if its highest terms are positive
definite. There each coordinate of a stationary point is a root of a resultant of the two slopes.
"""

from itertools import product

import sympy as sp

from duality.derive.closed_form.evaluation import precise, real_roots
from duality.derive.closed_form.parts import FAR, Least, Minimize, Part
from duality.derive.closed_form.signs import Signs, degree, require_small

#: The limits on the variables, on the degree, and on the degree for a resultant.
_MAX_VARIABLES, _MAX_DEGREE, _MAX_SOLVED = 4, 8, 6


def polynomial(part: Part, signs: Signs, minimize: Minimize) -> Least | None:
    """Take a polynomial in a few unrestricted variables."""
    xs = part.variables
    if not 1 < len(xs) <= _MAX_VARIABLES or part.region or part.integers:
        return None
    if (
        not part.terms
        or not part.function.is_polynomial(*xs)
        or max(map(degree, part.terms)) > _MAX_DEGREE
    ):
        return None
    f = sp.Poly(require_small(part.function), *xs)
    for direction in product((0, 1, -1, 2) if len(xs) < 4 else (0, 1, -1), repeat=len(xs)):
        signs.allowance.require()
        by_degree: dict[int, sp.Expr] = {}
        for powers, weight in f.terms():
            for d, p in zip(direction, powers, strict=True):
                weight *= d**p
            by_degree[sum(powers)] = by_degree.get(sum(powers), 0) + weight
        top = max((n for n, weight in by_degree.items() if n and weight != 0), default=0)
        if top and (by_degree[top].is_negative or (top % 2 and by_degree[top].is_positive)):
            side = 1 if by_degree[top].is_negative else -1
            return Least(-sp.oo, {x: side * d * FAR for x, d in zip(xs, direction, strict=True)})
    is_rational = f.domain.is_QQ or f.domain.is_ZZ
    if len(xs) > 2 or not is_rational or f.total_degree() > _MAX_SOLVED or not _is_coercive(f):
        return None
    roots = []
    for kept, other in (xs, xs[::-1]):
        slopes = (sp.Poly(f.diff(x), other, kept) for x in xs)
        if (resultant := sp.Poly(sp.Poly.resultant(*slopes), kept)).is_zero:
            return None
        signs.allowance.require()
        roots.append(real_roots(resultant, signs.may_round))
    # Every stationary point is among these pairs, and no other pair can be lower.
    points = [dict(zip(xs, pair, strict=True)) for pair in product(*roots)]
    best = min(points, key=lambda p: precise(part.function, {x: precise(p[x], {}) for x in xs}))
    return Least(part.function.xreplace(best), best)


def _is_coercive(f: sp.Poly) -> bool:
    degrees, terms, n = f.degree_list(), dict(f.terms()), f.total_degree()
    corners = [(degrees[0], 0), (0, degrees[1])]
    if all(terms.get(corner, 0) > 0 and sum(corner) % 2 == 0 for corner in corners) and all(
        i * degrees[1] + j * degrees[0] < degrees[0] * degrees[1] or (c > 0 and i % 2 == j % 2 == 0)
        for (i, j), c in terms.items()
    ):
        return True
    highest = sp.Poly([terms.get((i, n - i), 0) for i in range(n, -1, -1)], f.gens[0])
    return bool(terms.get((n, 0), 0) > 0 and highest.count_roots() == 0)
