"""The test of a claimed infimum against the function itself, at numbers. It uses no rule.

A finite value must be reached at the stated point, or approached on the stated curve, and a seeded
search must find nothing lower. For −∞, the function must fall along the curve without slowing down.
"""

import random
from typing import Any

import numpy as np
import sympy as sp

from duality.derive.closed_form.conditions import all_hold
from duality.derive.closed_form.evaluation import MP, Numbers, floats, precise
from duality.derive.closed_form.parts import FAR, Least, Part
from duality.model.arrays import Array

#: Two values agree if they differ by this share of 1 + their size.
_AGREEMENT = 1e-9
#: Places on a curve. The second three are for terms such as z log z, which overtake z very late.
_LADDERS = [[MP.mpf(10) ** (step * k) for k in (1, 2, 3)] for step in (15, 10**6)]
#: The search has so many rounds, of so many points. So many values of free variables are tried.
_ROUNDS, _POINTS, _FILLINGS = 8, 300, 60


def passes(part: Part, least: Least, at: Numbers) -> bool:
    """Return whether the infimum agrees with the function, at these multipliers and parameters."""
    if least.is_unbounded:
        return _falls(part, least, at)
    value = precise(least.value, at)
    if not MP.isfinite(value) or not set(part.variables) <= set(least.point):
        return False
    margin = _AGREEMENT * (1 + abs(value))
    near, far = (abs(_value_on(part, least, {**at, FAR: t}) - value) for t in _LADDERS[0][::2])
    if not (far <= margin or far < near / 2 < MP.inf):
        return False
    start = [float(precise(least.point[x], {**at, FAR: MP.mpf(100)})) for x in part.variables]
    found = dict(zip(part.variables, map(MP.mpf, search(part, at, start)), strict=True))
    return not value_at(part, {**at, **found}) < value - margin


def value_at(part: Part, at: Numbers) -> Any:
    """Return the function's value, or NaN outside the region."""
    is_whole = all(MP.isint(at[n]) for n in part.integers)
    is_inside = is_whole and all_hold(part.region, at)
    return precise(part.function, at, limits=True) if is_inside else MP.nan


def _value_on(part: Part, least: Least, at: Numbers) -> Any:
    point = {x: precise(least.point.get(x, x), at) for x in part.variables}
    return value_at(part, {**at, **point})


def _falls(part: Part, least: Least, at: Numbers) -> bool:
    used = sp.Tuple(*(least.point.get(x, x) for x in part.variables)).free_symbols
    free, rng = sorted(used - {FAR, *at}, key=sp.default_sort_key), random.Random(0)
    for attempt in range(_FILLINGS if free else 1):
        draws = {x: rng.lognormvariate(-0.5, 0.3 + attempt / 15) for x in free}
        draws = {x: d * rng.choice((1, -1 if attempt % 2 else 1)) for x, d in draws.items()}
        filled = {x: MP.mpf(round(d) if x in part.integers else d) for x, d in draws.items()}
        for ladder in _LADDERS:
            a, b, c = (_value_on(part, least, {**at, **filled, FAR: t}) for t in ladder)
            if c == MP.ninf or (b < a and b - c >= 0.99 * (a - b)):
                return True
    return False


@np.errstate(all="ignore")
def search(part: Part, at: Numbers, start: list[float]) -> list[float]:
    """Return the lowest point of a random search at many scales, from 0 and from `start`."""
    rng, count = np.random.default_rng(0), len(start)
    numbers = {symbol: np.float64(float(value)) for symbol, value in at.items()}
    is_whole = [x in part.integers for x in part.variables]
    centres: Array = np.array([np.zeros(count), np.nan_to_num(start)])
    for turn in range(_ROUNDS):
        scales = 10 ** rng.uniform(-3 - turn / 2, 4 - turn / 2, (_POINTS, 1))
        steps = scales * rng.normal(size=(_POINTS, count)) * (rng.random((_POINTS, count)) < 0.8)
        points = np.vstack([centres, centres[rng.integers(len(centres), size=_POINTS)] + steps])
        points = np.where(is_whole, np.round(points), points)
        values = values_at(part, numbers | dict(zip(part.variables, points.T, strict=True)))
        centres = points[np.argsort(np.broadcast_to(values, len(points)))[:4]]
    return [*map(float, centres[0])]


def values_at(part: Part, at: Numbers) -> Any:
    """Return the function's values in floats, with +∞ outside the region."""
    values = floats(part.function, at)
    for expression, signs in part.region:
        values = np.where(np.isin(np.sign(floats(expression, at)), [*signs]), values, np.inf)
    return np.where(np.isnan(values), np.inf, values)
