"""The solutions of f′(z) = 0, where that is an equation of a kind that has a formula.

In w = z, exp(kz) or z^(1/n), the kinds are Aw² + Bw + C = 0 and Awᵖ + Bw^q = 0. The others are
a log u + b = 0 with u a ratio of affine functions, and any polynomial with rational coefficients.
"""

from math import lcm

import sympy as sp

from duality.derive.closed_form.evaluation import MP, precise, real_roots
from duality.derive.closed_form.intervals import Interval, sign_on
from duality.derive.closed_form.parts import Least, Terms, line, terms_of
from duality.derive.closed_form.signs import NoClosedFormError, Signs, factored, require_small

#: Roots are isolated for polynomials up to this degree.
MAX_DEGREE = 16
_W = sp.Dummy("w", positive=True)


def stationary_minimum(f: sp.Expr, z: sp.Symbol, interval: Interval, signs: Signs) -> Least:
    """Return the one stationary point of a convex function, which is known to have one."""
    slope = f.diff(z)
    point = _by_logarithm(slope, z, signs)
    if point is not None:
        # There f = f − zf′, in which the terms in z log z cancel.
        value = sp.expand_mul(f - z * slope)
        pairs = sp.sift(sp.Add.make_args(value), lambda each: each.has(sp.log), binary=True)
        value = sp.Add(*pairs[0]) + factored(sp.Add(*pairs[1]))
        value = value.replace(sp.log, lambda u: sp.log(factored(u.xreplace({z: point}))))
        return Least(value.xreplace({z: point}), {z: point})
    if (point := _by_powers(slope, z, interval, signs)) is None:
        if not signs.may_round:
            raise NoClosedFormError
        point = _by_bisection(slope, z, interval)
    return Least(f.xreplace({z: point}), {z: point})


def stationary_points(
    f: sp.Expr, z: sp.Symbol, interval: Interval, signs: Signs
) -> list[sp.Expr] | None:
    """Return all of them, if the factors of f′ that hold z hold no other symbol."""
    top = sp.numer(sp.together(require_small(f.diff(z))))
    found = []
    for factor in sp.Mul.make_args(sp.factor_terms(sp.expand_mul(top))):
        if not factor.has(z):
            continue
        factor = factor.base if factor.is_Pow and factor.exp.is_positive else factor
        if factor.free_symbols == {z} and factor.is_polynomial(z):
            polynomial = sp.Poly(factor, z)
            if (
                polynomial.degree() > MAX_DEGREE
                or not polynomial.domain.is_QQ | polynomial.domain.is_ZZ
            ):
                return None
            found += real_roots(polynomial, signs.may_round)
        elif (root := _by_logarithm(factor, z, signs)) is not None:
            found.append(root)
        elif not sign_on(factor, z, interval, signs):
            return None
    return [root for root in found if interval.surrounds(root, signs)]


def _by_logarithm(slope: sp.Expr, z: sp.Symbol, signs: Signs) -> sp.Expr | None:
    terms = terms_of(slope, frozenset({z}))
    logs = {term.args[0]: a for term, a in terms.items() if isinstance(term, sp.log)}
    rest = sp.Add(*(a * term for term, a in terms.items() if not isinstance(term, sp.log)))
    if not 0 < len(logs) < 3 or (rest := factored(rest)).has(z):
        return None
    (top, a), (bottom, opposite) = [*logs.items(), (sp.S.One, None)][:2]
    if not (line(top, z) and line(bottom, z) and signs.of(a)) or (opposite and a + opposite != 0):
        return None
    k, d = line(top - sp.exp(-rest / a) * bottom, z) or (0, 0)
    return -d / k if k != 0 else None


def _by_powers(slope: sp.Expr, z: sp.Symbol, interval: Interval, signs: Signs) -> sp.Expr | None:
    terms = terms_of(slope, frozenset({z}))
    rates = {t: line(t.args[0], z) for t in terms if isinstance(t, sp.exp)}
    if rates and all(rates.values()) and set(terms) <= {*rates, sp.S.One}:
        powers: Terms = {}
        for term, a in terms.items():
            k, d = rates.get(term) or (sp.S.Zero, sp.S.Zero)
            powers[k] = powers.get(k, 0) + a * sp.exp(d)
        w = _positive_root(powers, signs)
        return None if w is None else sp.log(w)
    is_positive = not interval.low.is_infinite and signs.of(interval.low) >= 0
    exponents = {sp.S.Zero if t == 1 else t.as_base_exp()[1]: t for t in terms}
    are_powers = len(exponents) == len(terms) and all(z**p == t for p, t in exponents.items())
    powers = {p: terms[t] for p, t in exponents.items()}
    if is_positive and are_powers and (w := _positive_root(powers, signs)) is not None:
        return w
    if not slope.is_rational_function(z):
        return None
    top, bottom = sp.fraction(sp.together(require_small(slope)))
    weights = terms_of(top, frozenset({z}))
    if set(weights) <= {sp.S.One, z, z**2} and (side := sign_on(bottom, z, interval, signs)):
        a, b, c = (side * weights.get(z**k, sp.S.Zero) for k in (2, 1, 0))
        return _rising_root(a, b, c, signs)
    return None


def _positive_root(powers: Terms, signs: Signs) -> sp.Expr | None:
    """Return the w > 0 at which Σ coefficient · w^power rises through 0."""
    powers = {p: a for p, a in powers.items() if signs.of(a)}
    if len(powers) == 2:
        (p, a), (q, b) = powers.items()
        if signs.of(p - q) < 0:
            p, a, q, b = q, b, p, a
        return factored(-b / a) ** (1 / (p - q))
    if len(powers) == 3 and all(p.is_Rational for p in powers):
        low, middle, high = sorted(powers)
        if middle - low == high - middle and lcm(low.q, middle.q) < 100:
            root = _rising_root(powers[high], powers[middle], powers[low], signs)
            return root ** (1 / (middle - low))
    return None


def _rising_root(a: sp.Expr, b: sp.Expr, c: sp.Expr, signs: Signs) -> sp.Expr:
    """Return the root of aw² + bw + c at which its slope is positive."""
    if not signs.of(a):
        return factored(-c / b)
    return (sp.sqrt(factored(b**2 - 4 * a * c)) - b) / (2 * a)


def _by_bisection(slope: sp.Expr, z: sp.Symbol, interval: Interval) -> sp.Expr:
    """Return the root of an increasing function of z alone, as a decimal."""
    place = _W - 1 / _W if interval == Interval() else interval.inside(_W)
    side = -1 if interval.low.is_infinite and not interval.high.is_infinite else 1
    low, high = MP.mpf(-100), MP.mpf(100)
    for _ in range(75):
        middle = (low + high) / 2
        x = precise(place, {_W: MP.exp(middle)})
        low, high = (low, middle) if side * precise(slope, {z: x}) > 0 else (middle, high)
    if abs(low) > 99:
        raise NoClosedFormError
    return sp.Float(MP.nstr(x, 70), 70)
