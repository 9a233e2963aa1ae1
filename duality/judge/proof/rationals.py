"""Convert between floats, rationals and decimals, with directed rounding."""

import decimal
import math
from fractions import Fraction

from flint import fmpq

from duality.judge.proof.checker import ExactBound

#: Python refuses to print an integer of more than 4,300 digits.
_LONGEST_BITS = 13_000
_KEPT_DIGITS = 60


def exact(value: float | Fraction) -> fmpq:
    """Return the rational that equals a float or a Fraction, with no rounding."""
    return fmpq(*value.as_integer_ratio())


def nearest(value: fmpq | ExactBound) -> float:
    """Return the nearest float; ±inf beyond their range."""
    try:
        return int(value.p) / int(value.q) if isinstance(value, fmpq) else float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def _rounded(value: Fraction, digits: int, upward: bool) -> decimal.Decimal:
    rounding = decimal.ROUND_CEILING if upward else decimal.ROUND_FLOOR
    context = decimal.Context(digits, rounding, decimal.MIN_EMIN, decimal.MAX_EMAX)
    top, bottom = value.as_integer_ratio()
    if (spare := min(top.bit_length(), bottom.bit_length()) - _LONGEST_BITS) > 0:
        # Decimal takes quadratic time to read an integer, so both are cut, in the safe direction.
        top, bottom = (top >> spare) + upward, (bottom >> spare) + (upward == (top < 0))
    return context.divide(top, bottom)


def as_decimal(value: ExactBound, *, upward: bool, digits: int = 17) -> str:
    """Return the value in decimal digits, rounded up or down."""
    return str(value) if isinstance(value, float) else f"{_rounded(value, digits, upward):g}"


def as_float(value: ExactBound, *, upward: bool) -> float:
    """Return the value as a float, rounded up or down."""
    near = nearest(value)
    is_inward = near < value if upward else near > value
    return math.nextafter(near, math.inf if upward else -math.inf) if is_inward else near


def shortened(value: ExactBound, *, upward: bool) -> ExactBound:
    """Return the value itself or, if it is too long for Python to print, rounded up or down."""
    if (
        isinstance(value, float)
        or max(map(int.bit_length, value.as_integer_ratio())) < _LONGEST_BITS
    ):
        return value
    return Fraction(_rounded(value, _KEPT_DIGITS, upward))
