"""The checker's functions of one argument, in floats, with the inverses that narrow a box."""

import math
from collections.abc import Callable
from math import inf
from typing import NamedTuple

Span = tuple[float, float]
#: The relative amount by which a computed number is moved outward.
MARGIN = 1e-12
#: Bounds are kept between these sizes, or at 0 or infinity, so that no product underflows.
TINY, HUGE = 1e-30, 1e30


class Curve(NamedTuple):
    """`preimage` gives spans that hold every x whose value lies in a span."""

    value: Callable[[float], float]
    slope: Callable[[float], float]
    values: Callable[[float, float], Span]
    curvature: Callable[[float, float], Span]
    preimage: Callable[[float, float], list[Span]] = lambda *_: [(-inf, inf)]


def up(x: float) -> float:
    """Return a number a little above x. It is 0 if x is 0, or is just below."""
    if -TINY < x < TINY:
        return TINY if x > 0 else 0.0
    return inf if x > HUGE else -HUGE if x < -HUGE else x + abs(x) * MARGIN


def down(x: float) -> float:
    return -up(-x)


def times(a: float, b: float, c: float, d: float) -> Span:
    """Return the range of the product of [a, b] and [c, d], where 0 · ∞ is 0."""
    corners = (a and c and a * c, a and d and a * d, b and c and b * c, b and d and b * d)
    return min(corners), max(corners)


def sizes(low: float, high: float) -> Span:
    return max(low, -high, 0.0), max(-low, high)


def _size_to(x: float, p: float) -> float:
    """Return xᵖ for x >= 0. It is 0 only where it is exactly so."""
    if x in (0, inf):
        return inf if (x == inf) == (p > 0) else 0.0
    try:
        return max(math.pow(x, p), 1e-300)
    except OverflowError:
        return inf


def _power_range(low: float, high: float, p: float) -> Span:
    if p == 0:
        return 1.0, 1.0
    ends = [_size_to(max(low, 0.0), p), _size_to(high, p)] if high > 0 or high == 0 < p else []
    if low < 0:
        sign = -1 if p % 2 else 1
        ends += [sign * _size_to(max(-high, 0.0), p), sign * _size_to(-low, p)]
    return (min(ends), max(ends)) if ends else (inf, -inf)


def power(p: float) -> Curve:
    def roots(low: float, high: float) -> list[Span]:
        if high < 0:
            return []
        near, far = sorted((_size_to(max(low, 0.0), 1 / p), _size_to(high, 1 / p)))
        return [(near, far)]

    def preimage(low: float, high: float) -> list[Span]:
        mirrored = [] if p % 1 else roots(-high, -low) if p % 2 else roots(low, high)
        return [*roots(low, high), *((-far, -near) for near, far in mirrored)]

    def curvature(low: float, high: float) -> Span:
        if p < 0 and low < 0 < high:
            return -inf, inf
        return times(p * (p - 1), p * (p - 1), *_power_range(low, high, p - 2))

    return Curve(
        lambda x: math.pow(x, p),
        lambda x: p * math.pow(x, p - 1),
        lambda low, high: _power_range(low, high, p),
        curvature,
        preimage,
    )


def _exp(x: float) -> float:
    return 0.0 if x == -inf else inf if x > 700 else math.exp(max(x, -700))


def _log(x: float) -> float:
    return math.log(x) if x > 0 else -inf


def _xlogx(x: float) -> float:
    return x and x * math.log(x)


def _xlogx_range(low: float, high: float) -> Span:
    ends = _xlogx(low), _xlogx(high)
    return _xlogx(min(max(1 / math.e, low), high)), max(ends)


def _wave(quarters: int, low: float, high: float) -> Span:
    """Return the range of sin(x + quarters · π/2), widened by the error in the angle."""
    if not max(-low, high) < 1e9:
        return -1.0, 1.0
    first, last = (2 * x / math.pi + quarters for x in (low, high))
    ends = [math.sin(each * math.pi / 2) for each in (first, last)]
    ends += [peak for peak in (-1, 1) if math.ceil((first - peak) / 4) <= (last - peak) / 4]
    error = 1e-14 * (4 + max(-low, high))
    return max(min(ends) - error, -1.0), min(max(ends) + error, 1.0)


def _sine(quarters: int, value: Callable[[float], float], slope: Callable[[float], float]) -> Curve:
    return Curve(
        value,
        slope,
        lambda low, high: _wave(quarters, low, high),
        lambda low, high: _wave(quarters + 2, low, high),
    )


def _exp_range(low: float, high: float) -> Span:
    return _exp(low), _exp(high)


CURVES = {
    "exp": Curve(math.exp, math.exp, _exp_range, _exp_range, lambda a, b: [(_log(a), _log(b))]),
    "log": Curve(
        math.log,
        lambda x: 1 / x,
        lambda low, high: (_log(low), _log(high)) if high > 0 else (inf, -inf),
        lambda low, high: times(-1, -1, *_power_range(low, high, -2)),
        lambda low, high: [_exp_range(low, high)],
    ),
    "xlogx": Curve(_xlogx, lambda x: math.log(x) + 1, _xlogx_range, power(-1).values),
    "abs": Curve(
        abs,
        lambda x: x / abs(x),
        sizes,
        lambda low, high: (0.0, inf if low < 0 < high else 0.0),
        lambda low, high: [(max(low, 0.0), high), (-high, -max(low, 0.0))],
    ),
    "sin": _sine(0, math.sin, math.cos),
    "cos": _sine(1, math.cos, lambda x: -math.sin(x)),
    "pi": Curve(
        lambda x: math.pi * x,
        lambda _: math.pi,
        lambda low, high: (math.pi * low, math.pi * high),
        lambda *_: (0.0, 0.0),
    ),
}
