"""inf over x > 0 of cᵀx + kΠxᵢ^aᵢ, as for Cobb and Douglas's function. Let s = Σaᵢ.

With c > 0, and each aᵢ of the sign of −k, let P = |k| Π(|aᵢ|/cᵢ)^aᵢ. If s < 1, the minimizer is
xᵢ = m|aᵢ|/cᵢ with m = P^(1/(1 − s)), and the value is (|s| + sign k) m. If s = 1 the function is
homogeneous, and the infimum is 0 if P ≤ 1. Otherwise it is −∞.
"""

import sympy as sp

from duality.derive.closed_form.conditions import NONNEGATIVE, NONZERO, POSITIVE, Condition
from duality.derive.closed_form.parts import FAR, Least, Minimize, Part, Terms
from duality.derive.closed_form.signs import Signs, factored


def on_orthant(part: Part, signs: Signs, minimize: Minimize) -> Least | None:
    """Split √(xy) and log(xy) where x and y are nonnegative, and drop the condition xy ≥ 0."""
    allowed = {x: own for x in part.variables if (own := _signs_of(x, part)) <= NONNEGATIVE}
    if not allowed or len(part.variables) < 2:
        return None
    strict = {x for x in allowed for e, s in part.region if 0 not in s and _is_factor(x, e)}
    twins = {x: sp.Dummy(positive=True) for x in allowed}
    region = [Condition(x, POSITIVE if x in strict else NONNEGATIVE) for x in allowed]
    region += [
        Condition(e, s)
        for e, s in part.region
        if not (1 in s and not e.has(sp.Add) and e.xreplace(twins).is_positive)
    ]
    f = part.function.xreplace(twins).replace(sp.log, lambda u: sp.expand_log(sp.log(u)))
    f = sp.expand_power_base(f).xreplace({twin: x for x, twin in twins.items()})
    new = Part(f, part.variables, tuple(region), part.integers)
    is_same = new.terms.keys() == part.terms.keys() and set(region) == set(part.region)
    return None if is_same else minimize(new, signs)


def _signs_of(x: sp.Symbol, part: Part) -> frozenset[int]:
    return frozenset({-1, 0, 1}).intersection(*(s for e, s in part.region if e == x))


def _is_factor(x: sp.Symbol, given: sp.Expr) -> bool:
    return any(each.as_base_exp()[0] == x for each in sp.Mul.make_args(given))


def monomial(part: Part, signs: Signs, minimize: Minimize) -> Least | None:
    """Take a product of powers of all the variables, as the only nonlinear term."""
    xs = part.variables
    if len(part.nonlinear) != 1 or part.integers or len(xs) < 2:
        return None
    ((term, k),) = part.nonlinear.items()
    a = dict(factor.as_base_exp() for factor in sp.Mul.make_args(term))
    if set(a) != set(xs) or any(p.has(*xs) for p in a.values()):
        return None
    if not all(e in xs for e, _ in part.region) or any(
        _signs_of(x, part) not in (POSITIVE, NONNEGATIVE) for x in xs
    ):
        return None
    if not (sign := signs.of(k)):
        return minimize(part.without(term), signs)
    directions, c = {signs.of(p) for p in a.values()}, {x: part.slope(x) for x in xs}
    if directions not in ({1}, {-1}):
        return None
    (direction,), ones = directions, dict.fromkeys(xs, sp.S.One)
    if direction < 0 and sign < 0:
        return Least(-sp.oo, ones | {xs[0]: 1 / FAR})
    zero = {x: 1 / FAR if _signs_of(x, part) <= NONZERO else sp.S.Zero for x in xs}
    for x in xs:
        if signs.of(c[x]) < 0 or (sign < 0 and not signs.of(c[x])):
            rest = {y: FAR ** (-a[x] / a[y]) for y in xs} if direction == sign else ones
            return Least(-sp.oo, rest | {x: FAR})
    if direction == sign:
        return Least(sp.S.Zero, zero)
    s = sp.Add(*a.values())
    if free := [x for x in xs if not signs.of(c[x])]:
        return Least(sp.S.Zero, dict.fromkeys(xs, 1 / FAR) | {free[0]: FAR ** (s / a[free[0]])})
    ray = {x: direction * a[x] / c[x] for x in xs}
    powers = _powers([(sign * k, sp.S.One), *((ray[x], a[x]) for x in xs)], signs)
    if (excess := signs.of(s - 1)) < 0:
        m = sp.Mul(*(base ** factored(p / (1 - s)) for base, p in powers.items()))
        return Least((direction * s + sign) * m, {x: m * ray[x] for x in xs})
    if excess == 0 and signs.of(_margin(powers)) >= 0:
        return Least(sp.S.Zero, zero)
    return Least(-sp.oo, {x: FAR * ray[x] for x in xs})


def _powers(pairs: list[tuple[sp.Expr, sp.Expr]], signs: Signs) -> Terms:
    """Return a product of powers of positive numbers, with each positive factor once."""
    found: Terms = {}
    for given, p in pairs:
        for factor in sp.Mul.make_args(factored(given)):
            base, n = factor.as_base_exp() if factor.is_Pow else (factor, 1)
            base *= signs.of(base)
            found[base] = found.get(base, 0) + n * p
    return {base: sp.expand(p) for base, p in found.items() if base != 1}


def _margin(powers: Terms) -> sp.Expr:
    """Return a number with the sign of 1 − P. Small roots of the symbols are cleared."""
    exponents = [p for base, p in powers.items() if not base.is_number]
    n = sp.ilcm(1, 1, *(p.q for p in exponents)) if all(p.is_Rational for p in exponents) else 1
    n = n if n <= 5 else 1
    below = {base: p for base, p in powers.items() if p.is_negative and not base.is_number}
    above = sp.Mul(*(base ** (n * p) for base, p in powers.items() if base not in below))
    return sp.Mul(*(base ** (-n * p) for base, p in below.items())) - above
