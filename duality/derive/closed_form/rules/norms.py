"""inf over z of a‖z‖ + bᵀz = 0 if the dual norm of b is at most a, and else −∞.

With weights and a constant, inf of a√(c + Σwᵢzᵢ²) + bᵀz = √c · √(a² − Σbᵢ²/wᵢ) on the same domain.
"""

import sympy as sp

from duality.derive.closed_form.parts import FAR, Least, Minimize, Part, terms_of
from duality.derive.closed_form.signs import Signs


def norm(part: Part, signs: Signs, minimize: Minimize) -> Least | None:
    """Take (c + Σwᵢ|zᵢ|ᵖ)^(1/p) for p > 1, as the only nonlinear term."""
    if len(part.nonlinear) != 1 or part.integers:
        return None
    ((term, a),), zs = part.nonlinear.items(), part.variables
    if not (term.is_Pow and term.exp.is_Rational and 0 < term.exp < 1):
        return None
    p, inner = 1 / term.exp, dict(terms_of(term.base, frozenset(zs)))
    c, q = inner.pop(sp.S.One, sp.S.Zero), p / (p - 1)
    if set(inner) != {sp.Abs(z) ** p for z in zs} or any(e != term.base for e, _ in part.region):
        return None
    w, b = {z: inner[sp.Abs(z) ** p] for z in zs}, {z: part.slope(z) for z in zs}
    if signs.of(c) < 0 or any(signs.of(each) <= 0 for each in w.values()):
        return None
    if (sign := signs.of(a)) <= 0:
        if sign == 0:
            return minimize(Part(part.without(term).function, zs), signs)
        return Least(-sp.oo, {z: FAR * _downhill(b[z]) for z in zs})
    sizes = {z: b[z] ** 2 if p == 2 else sp.Abs(b[z]) ** q for z in zs}
    room = a**q - sp.Add(*(sizes[z] / w[z] ** (q - 1) for z in zs))
    ray = {
        z: -b[z] / w[z] if p == 2 else -sp.sign(b[z]) * (sp.Abs(b[z]) / w[z]) ** (q - 1) for z in zs
    }
    sign = signs.of(room)
    if sign < 0 or (sign == 0 and signs.of(c)):
        return Least(-sp.oo if sign else sp.S.Zero, {z: FAR * ray[z] for z in zs})
    if not signs.of(c):
        return Least(sp.S.Zero, dict.fromkeys(zs, sp.S.Zero))
    return Least(c ** (1 / p) * room ** (1 / q), {z: ray[z] * (c / room) ** (1 / p) for z in zs})


def largest_entry(part: Part, signs: Signs, minimize: Minimize) -> Least | None:
    """Take max |zᵢ|, whose dual norm is Σ|bᵢ|, as the only nonlinear term."""
    zs = part.variables
    if len(part.nonlinear) != 1 or part.region or part.integers:
        return None
    ((term, a),) = part.nonlinear.items()
    if not isinstance(term, sp.Max) or set(term.args) != {*map(sp.Abs, zs)}:
        return None
    if signs.of(a - sp.Add(*(sp.Abs(part.slope(z)) for z in zs))) >= 0:
        return Least(sp.S.Zero, dict.fromkeys(zs, sp.S.Zero))
    return Least(-sp.oo, {z: FAR * _downhill(part.slope(z)) for z in zs})


def _downhill(b: sp.Expr) -> sp.Expr:
    """Return −1 if b > 0, and else 1."""
    return 1 - sp.sign(b) - sp.sign(b) ** 2
