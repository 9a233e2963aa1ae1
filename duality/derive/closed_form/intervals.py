"""The intervals that one variable may lie in, and the sign and curvature of a function on one."""

from dataclasses import dataclass, replace

import sympy as sp

from duality.derive.closed_form.conditions import NONZERO, ZERO, Conditions
from duality.derive.closed_form.parts import FAR, line, terms_of
from duality.derive.closed_form.signs import NoClosedFormError, Signs, factored, require_small

_INSIDE = sp.Dummy("s", positive=True)


@dataclass(frozen=True)
class Interval:
    """From `low` to `high`. A finite end belongs to it unless it is among `excluded`."""

    low: sp.Expr = -sp.oo
    high: sp.Expr = sp.oo
    excluded: frozenset[sp.Expr] = frozenset()

    def end(self, side: int) -> sp.Expr:
        return self.high if side > 0 else self.low

    def toward(self, side: int) -> sp.Expr:
        """Return a curve that tends to the upper end if `side` is 1, and else to the lower."""
        return side * FAR if self.end(side).is_infinite else self.end(side) - side / FAR

    def inside(self, s: sp.Expr = sp.S.One) -> sp.Expr:
        """Return an interior point. If an end is finite, all positive s give all such points."""
        if self.low.is_infinite:
            return sp.S.Zero if self.high.is_infinite else self.high - s
        return self.low + s if self.high.is_infinite else (self.low + self.high * s) / (1 + s)

    def surrounds(self, z: sp.Expr, signs: Signs) -> bool:
        ends = (side for side in (-1, 1) if not self.end(side).is_infinite)
        return all(signs.of(self.end(side) - z) == side for side in ends)

    def cut(self, z: sp.Expr) -> tuple["Interval", "Interval"]:
        return replace(self, high=z), replace(self, low=z)


def intervals_of(region: Conditions, z: sp.Symbol, signs: Signs) -> list[Interval]:
    """Return the intervals, in order, in which z meets the conditions."""
    found = [Interval()]
    for expression, allowed in region:
        if allowed == ZERO:
            raise NoClosedFormError
        roots = _zeros(expression, z, signs)
        for root in roots:
            cuts = (each.cut(root) if each.surrounds(root, signs) else [each] for each in found)
            found = [piece for cut in cuts for piece in cut]
        kept = [
            each
            for each in found
            if allowed == NONZERO or signs.of(expression.xreplace({z: each.inside()})) in allowed
        ]
        # A root that meets the condition and ends no interval would be a point on its own.
        ends = {end for each in kept for end in (each.low, each.high)}
        lost = {end for each in found for end in (each.low, each.high)}.intersection(roots) - ends
        if 0 in allowed and lost:
            raise NoClosedFormError
        holes = frozenset(() if 0 in allowed else roots)
        found = [replace(each, excluded=each.excluded | holes) for each in kept]
    if not found:
        raise NoClosedFormError
    return found


def _zeros(given: sp.Expr, z: sp.Symbol, signs: Signs) -> list[sp.Expr]:
    """Return the real zeros of a function of degree 2 or less, or of one that has none."""
    if signs.evident(given) <= NONZERO and not given.has(sp.Pow, sp.tan):
        return []
    terms = terms_of(given, frozenset({z}))
    if not set(terms) <= {sp.S.One, z, z**2}:
        if len(signs.evident(given)) == 1:
            return []
        raise NoClosedFormError
    c, b, a = (terms.get(z**k, sp.S.Zero) for k in range(3))
    if not signs.of(a):
        return [sp.cancel(-c / b)] if signs.of(b) else []
    if signs.of(discriminant := b**2 - 4 * a * c) < 0:
        return []
    return [*dict.fromkeys((-b + side * sp.sqrt(discriminant)) / (2 * a) for side in (-1, 1))]


def sign_on(given: sp.Expr, z: sp.Symbol, interval: Interval, signs: Signs) -> int | None:
    """Return 1 if the function is evidently ≥ 0 inside the interval, −1 if ≤ 0, and else None."""
    require_small(given)
    if interval != Interval():
        given = given.xreplace({z: interval.inside(_INSIDE)})
        given = given.replace(lambda each: each.is_Add and each.is_rational_function(), factored)
    sign, own = 1, (z, _INSIDE)
    weight, rest = factored(given).as_independent(*own, as_Add=False)
    for factor in sp.Mul.make_args(rest):
        is_root = factor.is_Pow and not factor.exp.is_integer
        possible = {1} if is_root else signs.evident(factor) - ZERO
        if len(possible) > 1 and factor.is_Add:
            top, bottom = require_small(factor).as_numer_denom()
            possible = signs.evident(top.expand() / bottom) - ZERO
        if len(possible) != 1:
            return None
        sign *= min(possible)
    return sign * signs.of(weight)


def curvature(term: sp.Expr, z: sp.Symbol, interval: Interval, signs: Signs) -> int | None:
    """Return 1 if the function is convex on the interval, −1 if concave, and None if not known."""
    if isinstance(term, sp.Abs | sp.Max | sp.Min) and all(line(each, z) for each in term.args):
        return -1 if isinstance(term, sp.Min) else 1
    if term.has(sp.Abs, sp.Max, sp.Min):
        return None
    return sign_on(require_small(term).diff(z, 2), z, interval, signs)
