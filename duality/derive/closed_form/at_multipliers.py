"""The global infimum of sense · L at given multipliers, with a minimizer.

A closed form is evaluated. To any other part the rules are applied again, with numbers in place of
the symbols, and then they can also use the roots of polynomials, convexity and periodicity.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from duality.derive.closed_form.conditions import Condition, all_hold
from duality.derive.closed_form.dual_function import DualFunction
from duality.derive.closed_form.evaluation import MP, ROUNDING, Numbers, precise, size_of
from duality.derive.closed_form.minimize import MAX_NODES, minimize
from duality.derive.closed_form.numerical_test import passes, value_at
from duality.derive.closed_form.part_infimum import ALGEBRA_ERRORS, ClosedPart
from duality.derive.closed_form.parts import FAR, Least, Part, total
from duality.derive.closed_form.signs import Allowance, Signs
from duality.model.graph.symbolic_form import rational
from duality.model.tolerances import DEFAULT_TOL

#: The seconds of processor time for the parts that have no closed form.
_SECONDS = 1.0
#: The places on a curve that are tried, for a point near an infimum that is not attained.
_PLACES = [10.0**k for k in (*np.arange(0.5, 20, 0.5), *range(20, 300, 20))]

#: A value, and a point that reaches it. The point is None for −∞, or if floats cannot hold it.
Found = tuple[float, dict[sp.Symbol, float] | None]


@np.errstate(all="ignore")
def infimum_at(
    function: DualFunction, multipliers: Mapping[sp.Symbol, float], noise: float
) -> Found | None:
    """Return the infimum, or None if some part can be minimized only locally.

    Multipliers that miss the domain by the share `noise` of a sum's terms count as on its edge. A
    negative multiplier of an inequality gives −∞.
    """
    slack = noise * max([1.0, *map(abs, multipliers.values())])
    if any(m.is_nonnegative and x < -slack for m, x in multipliers.items()):
        return -math.inf, None
    exact = {m: rational(max(x, 0.0) if m.is_nonnegative else x) for m, x in multipliers.items()}
    exact |= function.form.parameters
    at, allowance = {s: precise(x, {}) for s, x in exact.items()}, Allowance.of(_SECONDS)
    found: list[Found | None] = [(float(precise(function.constant, at)), {})]
    for each in sorted(function.parts, key=lambda each: not isinstance(each, ClosedPart)):
        if isinstance(each, ClosedPart):
            found.append(_closed(each, at, noise))
        else:
            found.append(_open(each.part, exact, at, noise, allowance))
        if found[-1] is not None and found[-1][0] == -math.inf:
            return found[-1]
    if len(known := [each for each in found if each is not None]) < len(found):
        return None
    value, points = math.fsum(v for v, _ in known), [p for _, p in known if p is not None]
    return value, {x: v for p in points for x, v in p.items()} if len(points) == len(
        known
    ) else None


def _closed(closed: ClosedPart, at: Numbers, noise: float) -> Found | None:
    for share in (ROUNDING, noise):
        for conditions, least in closed.branches:
            if not least.is_unbounded and all_hold(conditions, at, share):
                return _evaluated(closed.part, least, at, share)
    return -math.inf, None


def _open(
    part: Part, exact: Mapping[sp.Symbol, sp.Expr], at: Numbers, noise: float, allowance: Allowance
) -> Found | None:
    with suppress(*ALGEBRA_ERRORS):
        if size_of(part.function, MAX_NODES) <= MAX_NODES:
            f = total({t: a for t, a in part.terms.items() if precise(a, at, noise) != 0})
            region = tuple(Condition(e.xreplace(exact), signs) for e, signs in part.region)
            part = replace(part, function=f.xreplace(exact), region=region)
            least = minimize(part, Signs({}, allowance, may_round=True))
            if passes(part, least, {}):
                return (
                    (-math.inf, None)
                    if least.is_unbounded
                    else _evaluated(part, least, {}, ROUNDING)
                )
    return None


def _evaluated(part: Part, least: Least, at: Numbers, noise: Any) -> Found | None:
    if MP.isnan(value := precise(least.value, at, noise)):
        return None
    is_curve = any(least.point[x].has(FAR) for x in part.variables)
    for place in _PLACES if is_curve else [1.0]:
        there = {**at, FAR: MP.mpf(place)}
        point = {x: float(precise(least.point[x], there, noise)) for x in part.variables}
        if not all(map(math.isfinite, point.values())):
            break
        reached = value_at(part, {**at, **{x: MP.mpf(each) for x, each in point.items()}})
        if not is_curve or abs(reached - value) <= DEFAULT_TOL / 100 * (abs(value) or 1):
            return float(value), point
    return float(value), None
