"""A vectorized exp for arguments up to 0. NumPy's and Numba's do not vectorize on AVX2.

With k the integer nearest x / ln 2 and r = x − k ln 2,  exp(x) = 2ᵏ exp(r),  and |r| <= 0.35.
There the Taylor polynomial of degree 12 is off by less than rounding.
"""

import math

from duality.model.arrays import Array
from duality.svm.jit import bits_of, compiled_in_order, float_of, use_wide_vectors

#: ln 2 in two parts. The first ends in zeros, so that k times it is exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_LOG2_E = 1 / math.log(2)
#: Adding this rounds to an integer, and leaves that integer in the low bits.
_ROUNDER = 1.5 * 2.0**52
#: exp of this is 1e-100. Smaller values would only lead to subnormal products, which are slow.
_LOWEST = -230.0
_C = tuple(1 / math.factorial(power) for power in range(13))


@compiled_in_order
def exponentiate(values: Array) -> None:
    """Replace each value, which must be at most 0, by its exponential."""
    use_wide_vectors()
    for i in range(len(values)):
        x = values[i] if values[i] > _LOWEST else _LOWEST
        rounded = x * _LOG2_E + _ROUNDER
        k = rounded - _ROUNDER
        r = x - k * _LN2_HIGH - k * _LN2_LOW
        # Even and odd powers apart, so that two chains of multiplications run side by side.
        s = r * r
        even = _C[2] + s * (_C[4] + s * (_C[6] + s * (_C[8] + s * (_C[10] + s * _C[12]))))
        odd = _C[3] + s * (_C[5] + s * (_C[7] + s * (_C[9] + s * _C[11])))
        values[i] = float_of(bits_of(1.0 + (r + s * (even + r * odd))) + (bits_of(rounded) << 52))
