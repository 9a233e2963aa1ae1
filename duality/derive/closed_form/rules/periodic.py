"""inf over z of a sin u + b cos u = −√(a² + b²), where u = kz + d and z is unbounded."""

import sympy as sp

from duality.derive.closed_form.intervals import Interval
from duality.derive.closed_form.parts import Least, Part, line
from duality.derive.closed_form.signs import Signs


def periodic(part: Part, interval: Interval, signs: Signs) -> Least | None:
    """A linear term may be present if it is 0, or if it rises along a half-line."""
    (z,), waves = part.variables, part.nonlinear
    if not waves or not all(isinstance(term, sp.sin | sp.cos) for term in waves):
        return None
    u, *others = {term.args[0] for term in waves}
    if others or not (found := line(u, z)) or not signs.of(found[0]):
        return None
    if not (interval.low.is_infinite or interval.high.is_infinite) or signs.of(part.slope(z)):
        return None
    a, b = (waves.get(f(u), sp.S.Zero) for f in (sp.sin, sp.cos))
    point = (sp.atan2(-a, -b) - found[1]) / found[0]
    if interval != Interval():
        period = 2 * sp.pi / sp.Abs(found[0]) * (1 if interval.high.is_infinite else -1)
        point += period * sp.ceiling((interval.inside() - point) / period)
    return Least(part.terms.get(sp.S.One, 0) - sp.sqrt(a**2 + b**2), {z: point})
