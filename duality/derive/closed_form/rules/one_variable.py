"""inf of f over an interval = the least of its limits at the ends and its stationary values.

A concave f needs only the ends. For a convex f, the slopes at the ends say which of the three it
is. The interval is first cut at each kink of |·|, max and min.
"""

from contextlib import suppress
from dataclasses import replace
from math import gcd

import sympy as sp

from duality.derive.closed_form.conditions import ANY, NONNEGATIVE, NONZERO, Condition
from duality.derive.closed_form.intervals import Interval, curvature, intervals_of
from duality.derive.closed_form.limits import at_end, is_finite
from duality.derive.closed_form.parts import Least, Minimize, Part, line, lowest, total
from duality.derive.closed_form.rules.conjugates import conjugate
from duality.derive.closed_form.rules.periodic import periodic
from duality.derive.closed_form.rules.stationary import stationary_minimum, stationary_points
from duality.derive.closed_form.signs import NoClosedFormError, Signs


def one_variable(part: Part, signs: Signs, minimize: Minimize) -> Least | None:
    """Minimize over each interval of the region."""
    if len(part.variables) != 1 or part.integers:
        return None
    (z,) = part.variables
    with suppress(NoClosedFormError):
        if (least := _in_a_power(part, signs, minimize)) is not None:
            return least
    return _over([(part, each) for each in intervals_of(part.region, z, signs)], signs)


def _in_a_power(part: Part, signs: Signs, minimize: Minimize) -> Least | None:
    """Put w = zⁿ, if every term is a power of that. For an even n, w is not negative."""
    (z,), w = part.variables, sp.Dummy("w", real=True)
    if not all(term.is_Pow and term.base == z and term.exp.is_Integer for term in part.terms):
        return None
    n = gcd(*(int(term.exp) for term in part.terms))
    if n < 2 or len(part.terms) < 2 or not set(part.region) <= {Condition(z, NONZERO)}:
        return None
    allowed = (ANY if n % 2 else NONNEGATIVE) & (NONZERO if part.region else ANY)
    f = total({w ** (term.exp / n): a for term, a in part.terms.items()})
    least = minimize(Part(f, (w,), () if allowed == ANY else (Condition(w, allowed),)), signs)
    return least.with_values({z: sp.sign(w) * sp.root(abs(w), n) if n % 2 else sp.root(w, n)})


def _over(pieces: list[tuple[Part, Interval]], signs: Signs) -> Least:
    """Return the least over the pieces. If one is unbounded, the others need no formula."""
    found, failure = [], None
    for part, interval in pieces:
        try:
            found.append(_on(part, interval, signs))
        except NoClosedFormError as error:
            failure = error
        if found and found[-1].is_unbounded:
            return found[-1]
    if failure is not None:
        raise failure
    return lowest(found, signs)


def _on(part: Part, interval: Interval, signs: Signs) -> Least:
    (z,) = part.variables
    kinks = sorted(part.function.atoms(sp.Abs, sp.Max, sp.Min), key=sp.default_sort_key)
    if kinks := [each for each in kinks if each.has(z)]:
        return _across(kinks, part, interval, signs)
    ends = {}
    for side in (-1, 1):
        with suppress(NoClosedFormError):
            ends[side] = at_end(part.function, z, interval, side, signs)
        if side in ends and ends[side].is_unbounded:
            return ends[side]
    if (wave := periodic(part, interval, signs)) is not None:
        return wave
    # A term whose coefficient is 0 here must not reach a formula that divides by it.
    if zero := next((term for term, a in part.nonlinear.items() if not signs.of(a)), None):
        return _on(part.without(zero), interval, signs)
    if not part.nonlinear and not signs.of(part.slope(z)):
        return Least(part.terms.get(sp.S.One, sp.S.Zero), {z: interval.inside()})
    if len(ends) < 2:
        raise NoClosedFormError
    shape = _shape(part, interval, signs)
    if shape is not None and shape <= 0:
        return lowest(ends.values(), signs)
    if shape is not None and (least := _convex(part, interval, ends, signs)) is not None:
        return least
    part = part if signs.of(part.slope(z)) else part.without(z)
    if (points := stationary_points(part.function, z, interval, signs)) is None:
        raise NoClosedFormError
    inner = (Least(part.function.xreplace({z: point}), {z: point}) for point in points)
    return lowest([*inner, *ends.values()], signs)


def _shape(part: Part, interval: Interval, signs: Signs) -> int | None:
    """Return 1 for a convex function, −1 for a concave one, 0 for an affine one, or None."""
    (z,), shapes = part.variables, set[int | None]()
    for term, a in part.nonlinear.items():
        if sign := signs.of(a):
            own = curvature(term, z, interval, signs)
            shapes.add(own and own * sign)
    if len(shapes := shapes - {0}) <= 1 and None not in shapes:
        return shapes.pop() if shapes else 0
    return curvature(total(part.nonlinear), z, interval, signs)


def _convex(part: Part, interval: Interval, ends: dict[int, Least], signs: Signs) -> Least | None:
    (z,) = part.variables
    for side, least in ends.items():
        if least.value is sp.oo:
            continue
        # With a finite limit at infinity, a convex function falls all the way there.
        if (end := interval.end(side)).is_infinite:
            return least
        slope = part.function.diff(z).xreplace({z: end})
        if is_finite(slope) and side * signs.of(slope) <= 0:
            return least
    with suppress(NoClosedFormError):
        found = conjugate(part, interval, signs)
        return found or stationary_minimum(part.function, z, interval, signs)
    return None


def _across(kinks: list[sp.Expr], part: Part, interval: Interval, signs: Signs) -> Least:
    """Cut the interval at a kink; or, if there is none inside it, write the term without one."""
    (z,) = part.variables
    kink = next((each for each in kinks if all(line(arg, z) for arg in each.args)), None)
    if kink is None:
        raise NoClosedFormError
    arms = [kink.args[0], -kink.args[0]] if isinstance(kink, sp.Abs) else kink.args
    for k, d in (line(a - b, z) or (0, 0) for i, a in enumerate(arms) for b in arms[:i]):
        if signs.of(k) and interval.surrounds(place := sp.cancel(-d / k), signs):
            left, right = interval.cut(place)
            if _shape(part, interval, signs) != 1:
                return _over([(part, left), (part, right)], signs)
            first = _on(part, left, signs)
            return _on(part, right, signs) if first.point[z] == place else first
    side, best = -1 if isinstance(kink, sp.Min) else 1, arms[0]
    for arm in arms[1:]:
        best = arm if signs.of((arm - best).xreplace({z: interval.inside()})) == side else best
    return _on(replace(part, function=part.function.xreplace({kink: best})), interval, signs)
