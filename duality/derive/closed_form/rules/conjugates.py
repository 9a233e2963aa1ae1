"""inf over z of aφ(z) + bz = −aφ*(−b/a), where it is convex and least at a stationary point.

With s = −b/a, the point solves φ′(z) = s.

    φ(z)          z                φ*(s)
    eᶻ            log s            s log s − s
    log z         1/s              1 + log s
    z log z       exp(s − 1)       exp(s − 1)
    zᵖ            (s/p)^(1/(p−1))  (p − 1)(s/p)^(p/(p−1))
    log(1 + eᶻ)   log(s/(1 − s))   s log s + (1 − s) log(1 − s)
    cosh z        asinh s          s asinh s − √(1 + s²)
    √(c − z²)     −s√c/√(1 + s²)   −√c √(1 + s²)
"""

import sympy as sp

from duality.derive.closed_form.intervals import Interval
from duality.derive.closed_form.parts import Least, Part
from duality.derive.closed_form.signs import Signs, factored


def conjugate(part: Part, interval: Interval, signs: Signs) -> Least | None:
    """Return the value at the stationary point, which the caller knows to be in the interval."""
    if len(part.nonlinear) != 1:
        return None
    (z,), ((term, a),) = part.variables, part.nonlinear.items()
    b, (base, p) = part.slope(z), term.as_base_exp()
    s = factored(-b / a)
    if p == z and not base.has(z):
        point = _log(s / sp.log(base)) / sp.log(base)
        value = b * point - b / sp.log(base)
    elif term == sp.log(z):
        point, value = 1 / s, a * _log(1 / s) - a
    elif term == z * sp.log(z):
        point, value = sp.exp(s - 1), -a * sp.exp(s - 1)
    elif term == sp.log(1 + sp.exp(z)):
        point = sp.log(factored(s / (1 - s)))
        value = b * sp.log(s) - (a + b) * sp.log(factored(1 - s))
    elif term == sp.cosh(z):
        point, value = sp.asinh(s), sp.sqrt(a**2 + b**2) + b * sp.asinh(s)
    elif p == sp.S.Half and not (c := base + z**2).has(z):
        point, value = -b * sp.sqrt(c / (a**2 + b**2)), -sp.sqrt(c) * sp.sqrt(a**2 + b**2)
    elif base == z and not p.has(z):
        point, value = _power(a, b, p, interval, signs)
    else:
        return None
    return Least(value + part.terms.get(sp.S.One, 0), {z: point})


def _log(given: sp.Expr) -> sp.Expr:
    """Return the logarithm, as −log u and not log(1/u)."""
    return (
        -sp.log(1 / given) if sp.numer(given).is_number and not given.is_number else sp.log(given)
    )


def _power(
    a: sp.Expr, b: sp.Expr, p: sp.Expr, interval: Interval, signs: Signs
) -> tuple[sp.Expr, sp.Expr]:
    """Return the point and the value for zᵖ. Only a whole power allows a negative z."""
    ratio = factored(-b / (a * p))
    if p == 2:
        return ratio, -a * ratio**2
    if p.is_even and p > 0:
        size = sp.Abs(ratio)
        return sp.sign(ratio) * size ** (1 / (p - 1)), (1 - p) * a * size ** (p / (p - 1))
    side = signs.of(interval.inside()) if p.is_integer else 1
    parity = side**p if side < 0 else sp.S.One
    size = ratio * side * parity
    if p == -1:
        return side * sp.sqrt(1 / size), 2 * sp.sqrt(factored(a * b))
    return side * size ** (1 / (p - 1)), (1 - p) * a * parity * size ** (p / (p - 1))
