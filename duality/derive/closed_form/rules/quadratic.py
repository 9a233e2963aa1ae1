"""inf over x of ax² + bx = −b²/4a if a > 0; 0 if a = b = 0; and else −∞.

b may depend on the other variables, so a quadratic form goes one variable at a time. So may a, if
it is a term that is positive on the region, as in x²/y.
"""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from duality.derive.closed_form.conditions import POSITIVE, ZERO, Condition, evident_signs
from duality.derive.closed_form.parts import FAR, Least, Minimize, Part, Terms, terms_of, total
from duality.derive.closed_form.signs import Allowance, Signs, factored


def quadratic(part: Part, signs: Signs, minimize: Minimize) -> Least | None:
    """Eliminate one variable. One whose a has an evident sign goes first."""
    choices = sorted(_choices(part), key=lambda each: len(evident_signs(each[1])))
    if not choices or any(allowed == ZERO for _, allowed in part.region):
        return None
    x, a, scale, b, rest = choices[0]
    if (sign := signs.of(a)) < 0:
        return Least(-sp.oo, {x: FAR})
    if sign > 0:
        least = minimize(_completed(rest, a * scale, b), signs)
        return least.with_values({x: -total(b) / (2 * a * scale)})
    if any(signs.of(weight) for weight in b.values()):
        return Least(-sp.oo, {x: -FAR * total(b)})
    return minimize(rest, signs).with_values({x: sp.S.Zero})


def reduced(part: Part, allowance: Allowance) -> tuple[Part, dict[sp.Symbol, sp.Expr]]:
    """Eliminate the variables whose a is always positive, unless that makes a far longer formula.

    Returns the rest, and their values.
    """
    for x, a, scale, b, rest in _choices(part):
        if a.is_positive and not allowance.is_spent:
            rest = _completed(rest, a * scale, b)
            if sp.count_ops(rest.function) > 2 * sp.count_ops(part.function) + 10:
                break
            left, values = reduced(rest, allowance)
            return left, {x: (-total(b) / (2 * a * scale)).xreplace(values), **values}
    return part, {}


def _choices(part: Part) -> Iterator[tuple[sp.Symbol, sp.Expr, sp.Expr, Terms, Part]]:
    """Yield each x that enters as a · scale · x² + bx, with those and the rest of the part."""
    positive = (y for y in part.variables if Condition(y, POSITIVE) in part.region)
    as_positive = {y: sp.Dummy(positive=True) for y in positive}
    for x in (x for x in part.variables if not part.is_restricted(x)):
        by_power: dict[sp.Expr, Terms] = {sp.S.One: {}, x: {}, x**2: {}}
        for term, weight in part.terms.items():
            others, own = term.as_independent(x, as_Add=False)
            by_power.setdefault(own, {})[others] = weight
        scale, a = next(iter(by_power[x**2].items()), (sp.S.One, sp.S.Zero))
        is_quadratic = len(by_power) == 3 and len(by_power[x**2]) < 2
        if is_quadratic and scale.xreplace(as_positive).is_positive:
            left = tuple(y for y in part.variables if y != x)
            rest = replace(part, function=total(by_power[sp.S.One]), variables=left)
            yield x, a, scale, by_power[x], rest


def _completed(rest: Part, a: sp.Expr, b: Terms) -> Part:
    """Return the rest, less b²/4a."""
    square = total({term: factored(weight) for term, weight in b.items()}) ** 2 / (4 * factored(a))
    terms = terms_of(rest.function - square, frozenset(rest.variables))
    tidy = {term: weight if term == 1 else factored(weight) for term, weight in terms.items()}
    return replace(rest, function=total(tidy))
