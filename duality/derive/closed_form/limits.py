"""The limit of a function at the end of an interval, from its fastest-growing terms.

As t → ∞, a term behaves as c · exp(kt) · tᵖ · log(t)ˡ, and (k, p, l) is its order.
"""

from functools import cmp_to_key, partial

import sympy as sp

from duality.derive.closed_form.intervals import Interval
from duality.derive.closed_form.parts import FAR, Least, line, terms_of, total
from duality.derive.closed_form.signs import NoClosedFormError, Signs

_Order = tuple[sp.Expr, ...]
_CONSTANT, _LINEAR, _LOGARITHMIC = (
    tuple(map(sp.Integer, each)) for each in ((0, 0, 0), (0, 1, 0), (0, 0, 1))
)
_ONLY_FAR, _INVERTED = frozenset({FAR}), {sp.log(1 / FAR): -sp.log(FAR)}


def is_finite(given: sp.Expr) -> bool:
    """Return whether a substitution has left no infinite or undefined number."""
    return not given.has(sp.nan, sp.zoo, sp.oo, -sp.oo)


def at_end(f: sp.Expr, z: sp.Symbol, interval: Interval, side: int, signs: Signs) -> Least:
    """Return the limit at the upper end if `side` is 1, and else at the lower. It may be ±∞."""
    end, curve = interval.end(side), interval.toward(side)
    value, moving, is_wavy = sp.S.Zero, sp.S.Zero, False
    for term, a in terms_of(f, frozenset({z})).items():
        if not end.is_infinite and is_finite(there := term.xreplace({z: end})):
            value += a * there
        elif is_wave(term, z):
            is_wavy = True
        else:
            moving += a * _asymptote(term.xreplace({z: curve}), signs).xreplace(_INVERTED)
    weight, order = _leading(moving, signs)
    growth = _compare(order, _CONSTANT, signs)
    if growth > 0 and (sign := signs.of(weight)):
        return Least(sign * sp.oo, {z: curve})
    if is_wavy:
        raise NoClosedFormError
    is_reached = not end.is_infinite and end not in interval.excluded
    return Least(value + (weight if growth == 0 else 0), {z: end if is_reached else curve})


def is_wave(term: sp.Expr, z: sp.Symbol) -> bool:
    """Return whether the term is a product of sines and cosines of affine functions."""
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(term))
    return all(
        isinstance(base, sp.sin | sp.cos) and line(base.args[0], z) and n.is_Integer and n > 0
        for base, n in powers
    )


def _asymptote(term: sp.Expr, signs: Signs) -> sp.Expr:
    """Return a simpler function whose difference from the term tends to 0."""
    if term.is_Pow and term.exp == sp.S.Half:
        inner = terms_of(term.base, _ONLY_FAR)
        if set(inner) <= {sp.S.One, FAR, FAR**2} and signs.of(inner.get(FAR**2, sp.S.Zero)) > 0:
            root = sp.sqrt(inner[FAR**2])
            return root * FAR + inner.get(FAR, 0) / (2 * root)
    if isinstance(term, sp.log):
        c, (k, p, log_power) = _leading(term.args[0], signs)
        if log_power == 0 and signs.of(c) > 0:
            return sp.log(c) + k * FAR + p * sp.log(FAR)
    return term


def _compare(first: _Order, second: _Order, signs: Signs) -> int:
    return next(filter(None, (signs.of(a - b) for a, b in zip(first, second, strict=True))), 0)


def _leading(given: sp.Expr, signs: Signs) -> tuple[sp.Expr, _Order]:
    """Return the coefficient and the order. The coefficient is 0 only if the function is."""
    if not given.has(FAR):
        return given, _CONSTANT
    given = given.replace(lambda f: isinstance(f, sp.cosh | sp.sinh), lambda f: f.rewrite(sp.exp))
    terms = terms_of(given, _ONLY_FAR)
    leads = {term: _leading_of_product(term, signs) for term in terms}
    orders = dict.fromkeys(order for _, order in leads.values())
    for order in sorted(orders, key=cmp_to_key(partial(_compare, signs=signs)), reverse=True):
        own = {t: a for t, a in terms.items() if not _compare(leads[t][1], order, signs)}
        weight = sp.Add(*(a * leads[term][0] for term, a in own.items()))
        if (
            _compare(order, _CONSTANT, signs) <= 0
            and given.free_symbols - signs.parameters.keys() != _ONLY_FAR
        ):
            # Only a whole function holds multipliers. Its limit is finite, so no sign is needed.
            return weight, order
        if signs.of(weight):
            return weight, order
        # Terms that cancel only at first order leave a remainder that we do not know.
        exact = sp.exp(order[0] * FAR) * FAR ** order[1] * sp.log(FAR) ** order[2]
        rest = total({t - leads[t][0] * exact: a for t, a in own.items() if signs.of(a)})
        if sp.expand_power_exp(rest) != 0:
            raise NoClosedFormError
    return sp.S.Zero, _CONSTANT


def _leading_of_product(term: sp.Expr, signs: Signs) -> tuple[sp.Expr, _Order]:
    weight, order = sp.S.One, _CONSTANT
    for factor in sp.Mul.make_args(term):
        c, own = _leading_of_factor(factor, signs)
        weight, order = weight * c, tuple(a + b for a, b in zip(order, own, strict=True))
    return weight, order


def _leading_of_factor(factor: sp.Expr, signs: Signs) -> tuple[sp.Expr, _Order]:
    if factor == FAR or not factor.has(FAR):
        return (sp.S.One, _LINEAR) if factor == FAR else (factor, _CONSTANT)
    base, exponent = factor.as_base_exp()
    if not base.has(FAR) and (found := line(exponent, FAR)) and signs.of(base) > 0:
        return base ** found[1], (found[0] * sp.log(base), *_CONSTANT[1:])
    if factor.is_Pow and not exponent.has(FAR):
        c, order = _leading(base, signs)
        if signs.of(c) > 0 or (exponent.is_integer and signs.of(c)):
            return c**exponent, tuple(exponent * each for each in order)
    if isinstance(factor, sp.log):
        c, (k, p, log_power) = _leading(factor.args[0], signs)
        if signs.of(c) > 0 and (signs.of(k) or signs.of(p)):
            return (k, _LINEAR) if signs.of(k) else (p, _LOGARITHMIC)
        if signs.of(c) > 0 and log_power == 0 and signs.of(c - 1):
            return sp.log(c), _CONSTANT
    if isinstance(factor, sp.tanh | sp.erf | sp.atan):
        c, order = _leading(factor.args[0], signs)
        if _compare(order, _CONSTANT, signs) > 0:
            return factor.func(signs.of(c) * sp.oo), _CONSTANT
    raise NoClosedFormError
