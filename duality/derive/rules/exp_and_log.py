"""The conjugates of exponentials, logarithms and entropies.

Each rule writes w times its atom as a supremum over a fresh variable u. A weight w is fixed if it
is a nonzero constant. Else it holds multipliers, and the penalty must be convex in it too.
`conjugate` says what a rule takes and returns.
"""

from dataclasses import replace

import cvxpy as cp

from duality.derive.adjoints import spread, unbroadcast
from duality.derive.rules.closed_forms import Epigraph, ExpPerspective, epigraph
from duality.derive.rules.conjugate import Conjugate, apply, compact, is_fixed, like, weighted
from duality.derive.rules.norms import sums_to
from duality.model import algebra as al


def _divergence(u: cp.Expression, w: cp.Expression) -> cp.Expression:
    """Σ u log(u/w)"""
    if is_fixed(w):
        return al.subtract(al.total(-cp.entr(u)), al.inner(apply(cp.log, w), u))
    return al.total(cp.rel_entr(u, w))


def exp(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w exp(z) = sup uz − (u log(u/w) − u)"""
    (z,) = atom.args
    u = like(z)
    arguments = [(z, cp.log(al.divide(u, w)))] if is_fixed(w) else []
    return Conjugate([(z, u)], al.subtract(_divergence(u, w), al.total(u)), [u >= 0], arguments)


def _logarithm(z: cp.Expression, w: cp.Expression) -> Conjugate:
    """−w log(z) = sup −uz − (w log(w/u) − w)"""
    u = cp.Variable(w.shape)
    slopes = [(z, unbroadcast(-u, z.shape))]
    if not is_fixed(w):
        return Conjugate(slopes, al.total(al.subtract(cp.rel_entr(w, u), w)), [u >= 0])
    offset = al.total(al.add(apply(cp.entr, w), w))
    penalty = al.scale(-1, al.add(weighted(w, cp.log(u)), offset))
    arguments = [(z, al.times(w, cp.inv_pos(u)))] if z.shape == w.shape else []
    return Conjugate(slopes, penalty, [u >= 0], arguments)


def log(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """−w log(z) = sup −uz − (w log(w/u) − w)"""
    return _logarithm(atom.args[0], w)


def log1p(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """The rule for log, on 1 + z."""
    return _logarithm(atom.args[0] + 1, w)


def _exponential(
    u: cp.Expression, w: cp.Expression, shift: float, scale: cp.Expression
) -> tuple[cp.Expression, list[cp.Constraint]]:
    """Σ scale · w exp(u/w − shift), with the cone that models it when w is not fixed."""
    if is_fixed(w):
        exponent = al.subtract(al.divide(u, w), al.number(shift))
        return weighted(al.times(scale, w), cp.exp(exponent)), []
    t = cp.Variable(u.shape, name="t")
    return al.inner(al.fit(scale, t.shape), t), _cone(u, w, shift, t)


def _cone(u: cp.Expression, w: cp.Expression, shift: float, t: cp.Variable) -> list[cp.Constraint]:
    """w exp(u/w − shift) <= t"""
    z = al.subtract(u, al.scale(shift, w))
    return epigraph(Epigraph(t, ExpPerspective(z, w)), cp.ExpCone(z, w, t))


def entr(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w z log(z) = sup uz − w exp(u/w − 1)"""
    (z,) = atom.args
    u = like(z)
    penalty, cones = _exponential(u, w, 1, al.number(1.0))
    arguments = [(z, cp.exp(al.subtract(al.divide(u, w), al.number(1.0))))] if is_fixed(w) else []
    return Conjugate([(z, u)], penalty, cones, arguments)


def relative_entropy(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w x log(x/y) = sup ux − sy  over  w exp(u/w − 1) <= s;  kl_div adds w(y − x) to it."""
    x, y = atom.args
    # How many times w(y − x) is added.
    extra = 1 if isinstance(atom, cp.kl_div) else 0
    if x.is_constant():
        data = al.fit(x, atom.shape)
        rule = _logarithm(y, al.times(data, w))
        offset = al.inner(al.add(apply(cp.entr, data), al.scale(extra, data)), w)
        ((_, slope),) = rule.slopes
        slope = al.add(slope, unbroadcast(al.scale(extra, w), y.shape))
        return replace(
            rule, slopes=[(y, slope)], penalty=al.add(rule.penalty, offset), arguments=()
        )
    u, shift = cp.Variable(atom.shape), 1 - extra
    slope = (x, unbroadcast(u, x.shape))
    if y.is_constant():
        data = al.fit(y, atom.shape)
        penalty, cones = _exponential(u, w, shift, data)
        return Conjugate([slope], al.subtract(penalty, al.scale(extra, al.inner(data, w))), cones)
    s = cp.Variable(atom.shape, name="s")
    other = (y, unbroadcast(al.subtract(al.scale(extra, w), s), y.shape))
    return Conjugate([slope, other], constraints=_cone(u, w, shift, s))


def logistic(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w log(1 + exp(z)) = sup uz − u log(u/w) − (w − u) log(1 − u/w)  over  0 <= u <= w"""
    (z,) = atom.args
    u = cp.Variable(z.shape, name="alpha")
    penalty = al.add(_divergence(u, w), _divergence(al.subtract(w, u), w))
    return Conjugate([(z, u)], penalty, [u >= 0, u <= compact(w)])


def log_sum_exp(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w log Σ exp(z) = sup ⟨u, z⟩ − Σ u log(u/w)  over  u >= 0, Σu = w"""
    (z,) = atom.args
    u = like(z)
    return Conjugate([(z, u)], _divergence(u, spread(w, atom)), [u >= 0, sums_to(u, atom, w)])
