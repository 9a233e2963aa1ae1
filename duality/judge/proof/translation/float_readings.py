"""The two ways to read a float as a rational: as it is, or as it was probably meant."""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Literal

from flint import fmpq

from duality.judge.proof.rationals import exact
from duality.runtime.errors import InputError

Reading = Literal["float", "decimal"]
#: A float has 16 digits. So many digits of a decimal, or of a fraction's two parts together, are
#: too few to give it by chance.
_SHORT = 10**12


@lru_cache(2**16)
def as_written_decimal(value: float) -> fmpq:
    """Return a short decimal that rounds to this float, else a simple fraction, else its `repr`."""
    decimal = repr(value)
    digits = decimal.split("e")[0].replace(".", "").strip("-0")
    if int(digits or 0) >= _SHORT:
        # The convergents of the continued fraction are the best that their size allows.
        top, bottom = value.as_integer_ratio()
        (p, q), (last_p, last_q) = (1, 0), (0, 1)
        while bottom and abs(p) * q < _SHORT:
            if q and p / q == value:
                return fmpq(p, q)
            whole, (top, bottom) = top // bottom, (bottom, top % bottom)
            (p, q), (last_p, last_q) = (whole * p + last_p, whole * q + last_q), (p, q)
    return exact(Fraction(decimal))


def reader(reading: str) -> Callable[[float], fmpq]:
    """Return the function from a float to a rational, for the reading "float" or "decimal"."""
    if reading not in ("float", "decimal"):
        raise InputError(f"the reading must be float or decimal, not {reading}")
    return (
        exact
        if reading == "float"
        else lambda x: as_written_decimal(x) if type(x) is float else exact(x)
    )
