"""inf over x, y > 0 of yφ(x/y) = 0 if inf φ ≥ 0, and else −∞. An example is x log(x/y)."""

import sympy as sp

from duality.derive.closed_form.conditions import NONNEGATIVE, POSITIVE, Condition
from duality.derive.closed_form.parts import FAR, Least, Minimize, Part
from duality.derive.closed_form.signs import Signs, require_small


def homogeneous(part: Part, signs: Signs, minimize: Minimize) -> Least | None:
    """Take a function of two nonnegative variables that is homogeneous of degree 1."""
    if len(part.variables) != 2 or part.integers:
        return None
    x, y = part.variables
    if {e for e, _ in part.region} != {x, y} or not all(s <= NONNEGATIVE for _, s in part.region):
        return None
    ratio, size = sp.Dummy(positive=True), sp.Dummy(positive=True)
    f = require_small(part.function).xreplace({x: ratio * size, y: size})
    f = sp.expand_mul(sp.expand_log(sp.factor_terms(f)) / size)
    if f.has(size):
        return None
    s = sp.Dummy("s", real=True)
    least = minimize(Part(f.xreplace({ratio: s}), (s,), (Condition(s, POSITIVE),)), signs)
    if least.is_unbounded or signs.of(least.value) < 0:
        return Least(-sp.oo, {x: FAR * least.point[s], y: FAR})
    return Least(sp.S.Zero, {x: 1 / FAR, y: 1 / FAR})
