"""inf over an integer n: the least of its few values; or for an² + bn, that at ⌊½ − b/2a⌋."""

import sympy as sp

from duality.derive.closed_form.intervals import Interval, intervals_of
from duality.derive.closed_form.parts import FAR, Least, Minimize, Part, lowest
from duality.derive.closed_form.signs import Signs

#: So many values of one variable are tried.
_MAX_VALUES = 12


def integer(part: Part, signs: Signs, minimize: Minimize) -> Least | None:
    """Take an integer variable that has only bounds of its own."""
    for n in (x for x in part.variables if x in part.integers):
        own = tuple(c for c in part.region if c.expression.has(n))
        if any(e.free_symbols != {n} for e, _ in own):
            continue
        interval, *others = intervals_of(own, n, signs)
        if others or interval.excluded:
            continue
        low, high = sp.ceiling(interval.low), sp.floor(interval.high)
        if part.variables == (n,) and set(part.terms) <= {n, n**2}:
            return _quadratic(part, Interval(low, high), signs) if low <= high else None
        if high - low < _MAX_VALUES:
            rest = tuple(x for x in part.variables if x != n)
            region, values = tuple(c for c in part.region if c not in own), sp.Range(low, high + 1)
            fixed = (
                Part(part.function.xreplace({n: k}), rest, region, part.integers) for k in values
            )
            pairs = zip(fixed, values, strict=True)
            return lowest([minimize(each, signs).with_values({n: k}) for each, k in pairs], signs)
    return None


def _quadratic(part: Part, interval: Interval, signs: Signs) -> Least:
    (n,) = part.variables
    a, b = part.terms.get(n**2, sp.S.Zero), part.slope(n)
    ends = {side: end for side in (-1, 1) if not (end := interval.end(side)).is_infinite}
    if signs.of(a) > 0:
        beyond = [end for side, end in ends.items() if side * signs.of(2 * a * end + b) <= 0]
        places = beyond or [sp.floor(sp.S.Half - b / (2 * a))]
    else:
        for side in {-1, 1} - set(ends):
            if signs.of(a) < 0 or side * signs.of(b) < 0:
                return Least(-sp.oo, {n: side * FAR})
        places = [*ends.values()] or [sp.S.Zero]
    return lowest((Least(a * k**2 + b * k, {n: k}) for k in places), signs)
