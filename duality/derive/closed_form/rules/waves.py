"""inf of P(z) + W(z) at numbers, for a polynomial P and a sum W of products of sines and cosines.

If |W| ≤ M, a minimizer lies where P is within 2M of its least value, or in one period if P is
constant. If |f″| ≤ K there, f is at least its lower end's value less Kh²/8 on a cell of width h. So
cells are halved until none can hold a lower value.
"""

from functools import reduce

import numpy as np
import sympy as sp

from duality.derive.closed_form.evaluation import floats
from duality.derive.closed_form.intervals import intervals_of
from duality.derive.closed_form.limits import is_wave
from duality.derive.closed_form.parts import Least, Minimize, Part, total
from duality.derive.closed_form.rules.stationary import MAX_DEGREE
from duality.derive.closed_form.signs import Signs, require_small

_MAX_CELLS = 200_000
#: The minimum is found to this share of M.
_ACCURACY = 1e-14


def waves(part: Part, signs: Signs, minimize: Minimize) -> Least | None:
    """Return a decimal, if the part holds no symbol but its variable."""
    z = part.variables[0]
    if not signs.may_round or part.integers or part.function.free_symbols != {z}:
        return None
    wavy = {term: abs(float(a)) for term, a in part.terms.items() if is_wave(term, z)}
    rest = require_small(total({t: a for t, a in part.terms.items() if t not in wavy}))
    if len(part.variables) > 1 or not wavy or not rest.is_polynomial(z):
        return None
    (interval, *others), trend = intervals_of(part.region, z, signs), sp.Poly(rest, z)
    if others or interval.excluded or trend.degree() > MAX_DEGREE:
        return None
    rates = {
        term: [(abs(f.args[0].diff(z)), n) for f, n in term.as_powers_dict().items()]
        for term in wavy
    }
    p, size = np.poly1d([*map(float, trend.all_coeffs())]), sum(wavy.values())
    low, high = float(interval.low), float(interval.high)
    if p.order:
        if any(np.isinf(end) and p[p.order] * np.sign(end) ** p.order < 0 for end in (low, high)):
            return None
        level = p(np.clip([0, *p.deriv().roots.real], low, high)).min() + 2.01 * size
        crossings = (p - level).roots.real
        low, high = np.nan_to_num([low, high], neginf=crossings.min(), posinf=crossings.max())
    elif np.isinf(high - low):
        first, *more = (k for own in rates.values() for k, _ in own)
        if not all((k / first).is_Rational for k in more):
            return None
        period = float(2 * sp.pi / (first * reduce(sp.gcd, (k / first for k in more), sp.S.One)))
        low = low if np.isfinite(low) else min(high, period) - period
        high = low + period
    bend = float(np.polyval(np.abs(p.deriv(2).coeffs), max(abs(low), abs(high))))
    bend += sum(a * float(sum(k * n for k, n in rates[term])) ** 2 for term, a in wavy.items())
    if (best := _halving(part, low, high, bend, _ACCURACY * size)) is None:
        return None
    point = {z: sp.Max(interval.low, sp.Min(interval.high, sp.Float(best, 30)))}
    return Least(part.function.xreplace(point), point)


def _halving(part: Part, low: float, high: float, bend: float, accuracy: float) -> float | None:
    (z,), lefts, width = part.variables, np.array([low]), high - low
    while len(lefts) < _MAX_CELLS:
        ends = np.array([lefts, lefts + width])
        values, error = floats(part.function, {z: ends}), bend * width**2 / 8
        if error <= accuracy:
            return float(ends.flat[values.argmin()])
        lefts, width = lefts[values.min(axis=0) - error <= values.min()], width / 2
        lefts = np.concatenate([lefts, lefts + width])
    return None
