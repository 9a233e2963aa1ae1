"""Evaluating SymPy's expressions: at one point to many digits, or at many points in floats."""

import math
from collections.abc import Mapping
from functools import lru_cache, reduce
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from duality.model.graph.functions import FUNCTIONS

#: Our own context, so that the precision of the user's mpmath is left alone.
MP = mpmath.mp.clone()
MP.dps = 200
#: A sum that cancels to this share of its terms is 0, but for rounding.
ROUNDING = MP.mpf(10) ** -180
#: Beyond this, an exponential is 0 or infinite, and a sine is given its mean.
_HUGE = MP.mpf(10) ** 100

#: A number for each symbol.
Numbers = Mapping[sp.Symbol, Any]


def precise(given: sp.Expr, at: Numbers, noise: Any = ROUNDING, limits: bool = False) -> Any:
    """Return the value, or NaN if it has no real one.

    A sum that cancels to the share `noise` of its terms is 0. With `limits`, 0 log 0 is 0.
    """
    if given.is_Symbol:
        return at[given]
    if given.is_Atom or isinstance(given, sp.CRootOf):
        return _constant(given)
    args = [precise(each, at, noise, limits) for each in given.args]
    if given.is_Mul and limits and 0 in args:
        others = (a for a, x in zip(given.args, args, strict=True) if not MP.isfinite(x))
        if all(isinstance(each, sp.log) for each in others):
            return MP.zero
    if any(map(MP.isnan, args)):
        return MP.nan
    if given.is_Add:
        total = sum(args)
        return MP.zero if abs(total) < noise * max(map(abs, args)) else total
    if given.is_Mul:
        return math.prod(args)
    try:
        found = _apply(type(given).__name__, args)
    except (ZeroDivisionError, ValueError, OverflowError):
        return MP.nan
    return found if isinstance(found, MP.mpf) else MP.nan


def _apply(name: str, args: list[Any]) -> Any:
    if name == "Pow":
        base, exponent = args
        return _apply("exp", [exponent * MP.log(base)]) if abs(exponent) > 1e9 else base**exponent
    if name in ("Max", "Min"):
        return (max if name == "Max" else min)(args)
    if isinstance(args[0], MP.mpf) and abs(args[0]) > _HUGE:
        far = {"exp": MP.inf if args[0] > 0 else MP.zero, "sinh": MP.inf * args[0], "cosh": MP.inf}
        far |= {"sin": MP.zero, "cos": MP.zero, "tan": MP.nan}
        far |= dict.fromkeys(("tanh", "erf"), MP.sign(args[0]))
        if name in far:
            return far[name]
    return getattr(MP, "fabs" if name == "Abs" else name)(*args)


@lru_cache(maxsize=4096)
def _constant(number: sp.Expr) -> Any:
    if number.is_Rational:
        return MP.mpf(int(number.p)) / int(number.q)
    if number.is_infinite or number is sp.nan:
        return {sp.oo: MP.inf, -sp.oo: MP.ninf}.get(number, MP.nan)
    if isinstance(number, sp.CRootOf):
        return root_values(number.poly)[number.index] if number.is_real else MP.nan
    return MP.mpf(str(number.evalf(MP.dps))) if number.is_extended_real else MP.nan


@lru_cache(maxsize=256)
def root_values(polynomial: sp.Poly) -> list[Any]:
    """Return the distinct real roots of a rational polynomial, in order."""
    polynomial, found = polynomial.sqf_part(), []
    weights = [*map(_constant, polynomial.all_coeffs())]
    for low, high in polynomial.intervals(sqf=True, eps=sp.Rational(1, 10**14), fast=True):
        # From so near, Newton's method is safe, and much faster than more bisection.
        x = _constant((low + high) / 2)
        for _ in range(0 if low == high else 6):
            value, slope = MP.polyval(weights, x, derivative=True)
            x -= value / slope
        found.append(x)
    return found


def real_roots(polynomial: sp.Poly, may_round: bool) -> list[sp.Expr]:
    """Return the distinct real roots: exactly, or much faster as decimals."""
    if may_round:
        return [sp.Float(MP.nstr(x, 60), 60) for x in root_values(polynomial)]
    return [*dict.fromkeys(polynomial.real_roots())]


def floats(given: sp.Expr, at: Numbers) -> Any:
    """Return the values at arrays of points, with NaN where there is none."""
    if given.is_Symbol:
        return at[given]
    if given.is_Atom or isinstance(given, sp.CRootOf):
        return np.float64(float(_constant(given)))
    args, name = [floats(each, at) for each in given.args], type(given).__name__.lower()
    folds = {"add": np.add, "mul": np.multiply, "pow": np.power, "max": np.maximum}
    folds |= {"min": np.minimum}
    return reduce(folds[name], args) if name in folds else FUNCTIONS[name].value(args[0])


def size_of(given: sp.Basic, most: int) -> int:
    """Return the number of nodes in the tree, counting no further than just past `most`."""
    count, stack = 0, [given]
    while stack and count <= most:
        count += 1
        stack += stack.pop().args
    return count
