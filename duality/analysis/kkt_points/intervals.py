"""Enclose the range of an expression over a box, whose sides may be infinite.

A ball cannot be half infinite, and a wide one loses its sign, so these are pairs of floats that
are rounded outward. Points outside a function's domain are left out.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import sympy as sp
from flint import arb

from duality.analysis.kkt_points.balls import Balls, Undefined

Interval = tuple[float, float]
Box = dict[sp.Symbol, Interval]
INF = math.inf
WHOLE = (-INF, INF)
#: The domain of each increasing function, and a bound on the size of its values.
_INCREASING = {
    **dict.fromkeys((sp.exp, sp.sinh, sp.asinh), (WHOLE, INF)),
    **dict.fromkeys((sp.tanh, sp.erf), (WHOLE, 1.0)),
    sp.log: ((0.0, INF), INF),
    sp.atan: (WHOLE, 1.6),
    sp.asin: ((-1.0, 1.0), 1.6),
    sp.acosh: ((1.0, INF), INF),
    sp.atanh: ((-1.0, 1.0), INF),
}


class Empty(Exception):
    """An expression has a value nowhere in the box."""


def _outward(low: float, high: float) -> Interval:
    return math.nextafter(low, -INF), math.nextafter(high, INF)


def ends(ball: Any) -> Interval:
    if ball.is_zero() or not ball.is_finite():
        return (0.0, 0.0) if ball.is_zero() else WHOLE
    return _outward(float(ball.lower()), float(ball.upper()))


def as_ball(interval: Interval) -> Any:
    return arb(interval[0]).union(arb(interval[1]))


def _plus(a: Interval, b: Interval) -> Interval:
    low, high = a[0] + b[0], a[1] + b[1]
    wide = _outward(low, high)
    # A sum that rounds to 0 is exact.
    return low and wide[0], high and wide[1]


def _times(a: Interval, b: Interval) -> Interval:
    products = [_outward(p * q, p * q) if p and q else (0.0, 0.0) for p in a for q in b]
    return min(low for low, _ in products), max(high for _, high in products)


def _size(a: Interval) -> Interval:
    return max(a[0], -a[1], 0.0), max(-a[0], a[1])


class Ranges:
    """The ranges over one box. `is_continuous` turns false once a pole or an edge may be in it."""

    def __init__(self, box: Mapping[sp.Symbol, Interval]) -> None:
        self._known, self.is_continuous = dict(box), True

    def __call__(self, node: sp.Expr) -> Interval:
        if (found := self._known.get(node)) is None:
            found = self._known[node] = self._computed(node)
        return found

    def _computed(self, node: sp.Expr) -> Interval:
        if node.is_Integer and abs(node.p) < 2**53:
            return float(node.p), float(node.p)
        if not node.args:
            try:
                return ends(Balls({}).ball(node))
            except Undefined:
                return WHOLE
        args = [*map(self, node.args)]
        if node.is_Add or node.is_Mul:
            return reduce(_plus if node.is_Add else _times, args)
        if node.is_Pow:
            return self._power(args[0], node.exp)
        if isinstance(node, sp.Max):
            return max(a[0] for a in args), max(a[1] for a in args)
        if isinstance(node, sp.Abs):
            return _size(args[0])
        if node.func in _INCREASING:
            return self._increasing(node.func, args[0])
        if isinstance(node, sp.cosh):
            low, high = _size(args[0])
            return max(ends(arb(low).cosh())[0], 1.0), ends(arb(high).cosh())[1]
        name = type(node).__name__
        low, high = ends(getattr(as_ball(args[0]), name)()) if hasattr(arb, name) else WHOLE
        if isinstance(node, sp.sin | sp.cos):
            return max(low, -1.0), min(high, 1.0)
        self.is_continuous &= math.isfinite(high - low)
        return low, high

    def _within(self, a: Interval, domain: Interval) -> Interval:
        if a[1] < domain[0] or a[0] > domain[1]:
            raise Empty
        self.is_continuous &= domain == WHOLE or (
            domain[0] < a[0] and (a[1] < domain[1] or domain[1] == INF)
        )
        return max(a[0], domain[0]), min(a[1], domain[1])

    def _increasing(self, function: Any, a: Interval) -> Interval:
        domain, size = _INCREASING[function]
        low, high = self._within(a, domain)
        if function is sp.exp:
            low, high = min(low, 1e3), max(high, -1e3)
        low, high = (
            ends(getattr(arb(z), function.__name__)())[k] for k, z in enumerate((low, high))
        )
        return max(low, 0.0 if function is sp.exp else -size), min(high, size)

    def _power(self, base: Interval, exponent: sp.Expr) -> Interval:
        if not exponent.is_Integer:
            return self._increasing(sp.exp, _times(self(exponent), self._increasing(sp.log, base)))
        power = abs(int(exponent))
        low, high = base if power % 2 else _size(base)
        low, high = (
            z if math.isinf(z) else ends(arb(z) ** power)[k] for k, z in enumerate((low, high))
        )
        low = low if power % 2 else max(low, 0.0)
        if exponent > 0:
            return low, high
        self.is_continuous &= low > 0 or high < 0
        if low < 0 < high or low == high == 0:
            return WHOLE
        return _outward(1 / high if high else -INF, 1 / low if low else INF)


def bounding_box(variables: Sequence[sp.Symbol], at_most_0: Iterable[sp.Expr]) -> Box:
    """Return a box around the points where these are <= 0, from terms such as a·x and a·x²."""
    box, terms = dict.fromkeys(variables, WHOLE), []
    for function in at_most_0:
        for term in sp.Add.make_args(function):
            weight, core = term.as_independent(*variables, as_Add=False)
            base, power = core.as_base_exp()
            shift, x = base.as_independent(*variables, as_Add=True)
            if x in box and (power == 1 or (power.is_even and power > 0 and weight.is_positive)):
                terms.append((x, (term - function) / weight, bool(weight > 0), power, shift))
    for x, limit, is_upper, power, shift in terms * 3:
        ranges = Ranges(box)
        try:
            if power == 1:
                low, high = (-INF, ranges(limit)[1]) if is_upper else (ranges(limit)[0], INF)
            else:
                high = ranges(sp.Pow(limit, 1 / power, evaluate=False))[1]
                low = -high
        except Empty:
            continue
        low, high = _plus((low, high), ranges(-shift))
        if (low := max(low, box[x][0])) <= (high := min(high, box[x][1])):
            box[x] = low, high
    return box
