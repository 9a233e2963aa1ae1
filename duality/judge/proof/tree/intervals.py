"""Intervals with rational or infinite ends, and the functions of one argument with their ranges.

A *value* is a rational, or else a ball (arb) that holds the true number.
"""

from collections.abc import Callable
from functools import total_ordering
from math import prod
from typing import Any, NamedTuple

from flint import arb, fmpq

from duality.judge.proof.checker import MAX_DEGREE, ZERO

#: A rational or an `Infinite`.
End = Any
Interval = tuple[End, End]
Value = Any
ONE = fmpq(1)
#: Beyond 2 to this power, or its inverse, the end of a ball is rounded outward.
_MAX_EXPONENT = 4096


@total_ordering
class Infinite:
    """±∞, for arithmetic with rationals. 0 · ∞ is 0, which is right for the ends of intervals."""

    def __init__(self, sign: int) -> None:
        self.sign = sign

    def __lt__(self, other: End) -> bool:
        return self.sign < 0 and other is not self

    def __neg__(self) -> "Infinite":
        return BELOW if self.sign > 0 else ABOVE

    def __add__(self, other: End) -> "Infinite":
        if other is -self:
            raise ArithmeticError("∞ − ∞")
        return self

    def __sub__(self, other: End) -> "Infinite":
        return self.__add__(-other)

    def __rsub__(self, other: End) -> "Infinite":
        return -self

    def __mul__(self, other: End) -> End:
        return self if other > 0 else -self if other < 0 else ZERO

    __radd__, __rmul__ = __add__, __mul__


ABOVE, BELOW = Infinite(1), Infinite(-1)
WHOLE_LINE, EMPTY = (BELOW, ABOVE), (ABOVE, BELOW)


def is_finite(end: End) -> bool:
    return type(end) is not Infinite


def times(left: Interval, right: Interval) -> Interval:
    """The range of a product."""
    corners = [a * b for a in left for b in right]
    return min(corners), max(corners)


def enclosure(value: Value) -> Interval:
    """An interval that holds the value."""
    if not isinstance(value, arb):
        return value, value
    return (-_above(-value), _above(value)) if value.is_finite() else WHOLE_LINE


def _above(ball: arb) -> End:
    mantissa, exponent = ball.upper().man_exp()
    if abs(exponent) <= _MAX_EXPONENT:
        return mantissa * fmpq(2) ** exponent
    if exponent > 0:
        return ABOVE if mantissa > 0 else -(fmpq(2) ** _MAX_EXPONENT)
    return max(fmpq(mantissa), ZERO) * fmpq(2) ** -_MAX_EXPONENT


class Function(NamedTuple):
    """A function that is defined from `least` on, except perhaps at 0.

    `value` and `slope` raise ArithmeticError where they are undefined. `values` and `curvature`
    give the ranges of f and f″ between two ends in the domain.
    """

    value: Callable[[Value], Value]
    slope: Callable[[Value], Value]
    values: Callable[[End, End], Interval]
    curvature: Callable[[End, End], Interval]
    least: End = BELOW


def _positive(x: Value) -> arb:
    if not x > 0:
        raise ArithmeticError("an argument is not positive")
    return arb(x)


def _raised(x: Value, p: fmpq) -> Value:
    if p.q == 1 and 0 < p <= MAX_DEGREE and isinstance(x, arb):
        return prod([x] * int(p.p))  # FLINT's own power of a ball around 0 is NaN.
    if p.q == 1:
        return (x if abs(p) <= MAX_DEGREE else arb(x)) ** int(p.p)
    return ZERO if p > 0 and x == 0 else _positive(x) ** arb(p)


def _power_range(low: End, high: End, p: fmpq) -> Interval:
    """xᵖ is monotone on each side of 0."""
    if p == 0:
        return ONE, ONE

    def side(near: End, far: End) -> Interval:
        small, large = (near, far) if p > 0 else (far, near)
        least = enclosure(_raised(small, p))[0] if is_finite(small) else ZERO
        is_pole = not is_finite(large) or (large == 0 and p < 0)
        return max(least, ZERO), ABOVE if is_pole else enclosure(_raised(large, p))[1]

    sides = [side(max(low, ZERO), high)] if high > 0 or (high == 0 and p > 0) else []
    if low < 0:
        least, most = side(max(-high, ZERO), -low)
        sides.append((-most, -least) if p.p % 2 else (least, most))
    return (min(a for a, _ in sides), max(b for _, b in sides)) if sides else EMPTY


def power(p: fmpq) -> Function:
    """xᵖ. Unless p is whole, it is defined only for x >= 0."""

    def curvature(low: End, high: End) -> Interval:
        if p < 0 and low < 0 < high:
            return WHOLE_LINE
        return times((p * (p - 1),) * 2, _power_range(low, high, p - 2))

    return Function(
        lambda x: _raised(x, p),
        lambda x: p * _raised(x, p - 1),
        lambda low, high: _power_range(low, high, p),
        curvature,
        BELOW if p.q == 1 else ZERO,
    )


def _exp(x: Value) -> arb:
    return arb(x).exp()


def _exp_range(low: End, high: End) -> Interval:
    least = max(enclosure(_exp(low))[0], ZERO) if is_finite(low) else ZERO
    return least, enclosure(_exp(high))[1] if is_finite(high) else ABOVE


def _log(x: Value) -> arb:
    return _positive(x).log()


def _log_range(low: End, high: End) -> Interval:
    if high == 0:
        return EMPTY
    least = enclosure(_log(low))[0] if low > 0 else BELOW
    return least, enclosure(_log(high))[1] if is_finite(high) else ABOVE


def _xlogx(x: Value) -> Value:
    return ZERO if x == 0 else x * _log(x)


def _xlogx_range(low: End, high: End) -> Interval:
    """It is convex, and least at 1/e."""
    ends = [enclosure(_xlogx(x)) if is_finite(x) else (ABOVE, ABOVE) for x in (low, high)]
    before, after = enclosure(_exp(-1))
    least = -after if low <= after and before <= high else min(a for a, _ in ends)
    return least, max(b for _, b in ends)


def _sign(x: Value) -> int:
    if not (x > 0 or x < 0):
        raise ArithmeticError("abs has no slope at 0")
    return 1 if x > 0 else -1


def _wave(quarters: int, low: End, high: End) -> Interval:
    """The range of sin(x + quarters · π/2), which is ±1 at an odd number of quarter turns."""
    if not (is_finite(low) and is_finite(high)):
        return -ONE, ONE
    turns = [2 * arb(x) / arb.pi() + quarters for x in (low, high)]
    ends = [end for each in turns for end in enclosure((each / 2).sin_pi())]
    first, last = enclosure(turns[0])[0], enclosure(turns[1])[1]
    for peak in (-ONE, ONE):
        if not is_finite(last - first) or ((first - peak) / 4).ceil() <= (last - peak) / 4:
            ends.append(peak)
    return min(ends), max(ends)


def _sine(quarters: int) -> Function:
    derivatives = (arb.sin, arb.cos, lambda x: -x.sin())
    return Function(
        lambda x: derivatives[quarters](arb(x)),
        lambda x: derivatives[quarters + 1](arb(x)),
        lambda low, high: _wave(quarters, low, high),
        lambda low, high: _wave(quarters + 2, low, high),
    )


def size_range(low: End, high: End) -> Interval:
    """The range of |x|."""
    return max(low, -high, ZERO), max(-low, high)


FUNCTIONS = {
    "exp": Function(_exp, _exp, _exp_range, _exp_range),
    "log": Function(
        _log,
        lambda x: 1 / _positive(x),
        _log_range,
        lambda low, high: times((-ONE, -ONE), _power_range(low, high, fmpq(-2))),
        ZERO,
    ),
    "xlogx": Function(_xlogx, lambda x: _log(x) + 1, _xlogx_range, power(-ONE).values, ZERO),
    "abs": Function(abs, _sign, size_range, lambda a, b: (ZERO, ABOVE if a < 0 < b else ZERO)),
    "sin": _sine(0),
    "cos": _sine(1),
    "pi": Function(
        lambda x: arb.pi() * x,
        lambda _: arb.pi(),
        lambda low, high: times(enclosure(arb.pi()), (low, high)),
        lambda *_: (ZERO, ZERO),
    ),
}
