"""The conjugates of entrywise powers: square, power, sqrt and inv_pos.

w is the atom's weight in the Lagrangian. `conjugate` says what a rule takes and returns.
"""

import cvxpy as cp

from duality.derive.rules.closed_forms import Epigraph, PowerPerspective, epigraph
from duality.derive.rules.conjugate import (
    Conjugate,
    apply,
    is_fixed,
    like,
    mean,
    nonneg,
    power,
    unwrap,
    weighted,
)
from duality.derive.rules.quadratic import square
from duality.model import algebra as al
from duality.model.atom_domains import LARGE_EXPONENT, is_even_power


def entrywise_power(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """±wz^p = sup ±uz − c u^q w^(1 − q),  where 1/p + 1/q = 1 and |c| = |p − 1| |p|^(−q)."""
    if atom.p_used == 2:
        return square(atom, w)
    p = float(atom.p_used)
    q = float(atom.p_used / (atom.p_used - 1))
    c, unit = abs(p - 1) * abs(p) ** -q, 1.0
    if q != round(q) and abs(q) <= LARGE_EXPONENT:
        # The number |p|^q would print rounded, so u is divided by |p| instead.
        c, unit = abs(p - 1), 1 / abs(p)
    if p > 1:
        return _power_above_one(atom, w, q, c, unit)
    (z,) = atom.args
    u, sign = like(z), (1 if p > 0 else -1)
    size = al.scale(unit, u)
    if is_fixed(w):
        return Conjugate([(z, -u)], al.scale(sign * c, _perspective(size, w, q)), [u >= 0])
    if p < 0:
        return Conjugate([(z, -u)], al.scale(-c, al.total(mean(size, w, q, u.shape))), [u >= 0])
    t = cp.Variable(u.shape, name="t")
    cone = mean(t, size, 1 / (1 - q), u.shape) >= al.flat(w)
    cones = epigraph(Epigraph(t, PowerPerspective(w, size, 1 - q)), cone)
    return Conjugate([(z, -u)], al.scale(c, al.total(t)), [u >= 0, *cones])


def _perspective(u: cp.Expression, w: cp.Expression, q: float) -> cp.Expression:
    """Σ u^q w^(1 − q), for a constant w. For p near 1 it is w(u/w)^q, since w^q would overflow."""
    if abs(q) > LARGE_EXPONENT:
        return weighted(w, power(al.divide(u, nonneg(w)), q))
    return weighted(apply(lambda v: cp.power(v, 1 - q, approx=False), w), power(u, q))


def _power_above_one(
    atom: cp.Expression, w: cp.Expression, q: float, c: float, unit: float
) -> Conjugate:
    """Handle p > 1. The penalty is on |u| for |z|^p, and on u's positive part for z >= 0."""
    z, one_sided = unwrap(atom.args[0])
    u = like(z)
    if one_sided or not z.is_affine():
        # A concave z is possible only under an even power, where it is nonpositive.
        size = u if one_sided or z.is_convex() else -u
        signs = [size >= 0]
    else:
        size, signs = cp.abs(u) if is_even_power(atom) or z is not atom.args[0] else cp.pos(u), []
    size = al.scale(unit, size)
    if is_fixed(w):
        return Conjugate([(z, u)], al.scale(c, _perspective(size, w, q)), signs)
    t = cp.Variable(u.shape, name="t")
    cone = mean(t, w, 1 / q, u.shape) >= al.flat(size)
    cones = epigraph(Epigraph(t, PowerPerspective(size, w, q)), cone)
    return Conjugate([(z, u)], al.scale(c, al.total(t)), [*signs, *cones])
