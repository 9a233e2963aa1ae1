"""The conjugates of norms and other support functions, which are constraints alone.

Each docstring writes w times the atom as a supremum. `conjugate` says what a rule returns.
"""

from collections.abc import Callable

import cvxpy as cp
import numpy as np

from duality.derive.adjoints import spread, unbroadcast
from duality.derive.rules.conjugate import Conjugate, compact, like, unwrap
from duality.model import algebra as al
from duality.model.internals import NegExpression, geo_mean_factors, with_args
from duality.model.trees import structure


def _ball(
    z: cp.Expression, w: cp.Expression, dual_norm: Callable[[cp.Expression], cp.Expression]
) -> Conjugate:
    z, one_sided = unwrap(z)
    u = like(z)
    signs = [u >= 0] if one_sided else []
    return Conjugate([(z, u)], constraints=[*signs, dual_norm(u) <= compact(w)])


def absolute(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w|z| = sup uz  over  |u| <= w"""
    scalar = al.uniform(w) is not None and w.size > 1
    return _ball(atom.args[0], w, cp.norm_inf if scalar else cp.abs)


def norm1(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w‖z‖₁ = sup ⟨u, z⟩  over  ‖u‖∞ <= w"""
    return absolute(atom, spread(w, atom))


def _largest_magnitude(atom: cp.Expression, z: cp.Expression, w: cp.Expression) -> Conjugate:
    if atom.axis is None:
        return _ball(z, w, cp.norm1)
    return _ball(z, w, lambda u: cp.sum(cp.abs(u), axis=atom.axis, keepdims=atom.keepdims))


def norm_inf(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w‖z‖∞ = sup ⟨u, z⟩  over  ‖u‖₁ <= w"""
    return _largest_magnitude(atom, atom.args[0], w)


def pnorm(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w‖z‖_p = sup ⟨u, z⟩  over  ‖u‖_q <= w,  where 1/p + 1/q = 1.

    For p < 1 it is concave, and −w‖z‖_p = sup −⟨u, z⟩  over  ‖u‖_q >= w.
    """
    (z,) = atom.args
    if atom.p == 2:
        if atom.axis is None and isinstance(z, cp.reshape) and z.args[0].ndim == 2:
            return _ball(z.args[0], w, lambda u: cp.norm(u, "fro"))
        return _ball(z, w, lambda u: with_args(atom, [u]))
    q = float(atom.p / (atom.p - 1))
    if atom.p > 1:
        return _ball(z, w, lambda u: cp.pnorm(u, q, approx=isinstance(atom, cp.PnormApprox)))
    u = like(z)
    return Conjugate(
        [(z, -u)], constraints=[cp.pnorm(u, q, approx=type(atom) is cp.PnormApprox) >= w]
    )


def nuclear(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w‖Z‖∗ = sup ⟨U, Z⟩  over  ‖U‖₂ <= w"""
    u = like(atom.args[0])
    return Conjugate([(atom.args[0], u)], constraints=[cp.sigma_max(u) <= w])


def spectral(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w‖Z‖₂ = sup ⟨U, Z⟩  over  ‖U‖∗ <= w"""
    u = like(atom.args[0])
    return Conjugate([(atom.args[0], u)], constraints=[cp.normNuc(u) <= w])


def sums_to(u: cp.Expression, atom: cp.Expression, total: cp.Expression) -> cp.Constraint:
    """Return the constraint that u sums to `total` along the atom's axis."""
    sums = cp.sum(u, axis=atom.axis, keepdims=atom.keepdims) if u.shape else u
    return sums == compact(total)


def extreme_entry(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w max(z) = sup ⟨u, z⟩  over  u >= 0, Σu = w;  and −min(z) = max(−z)."""
    (z,) = atom.args
    if isinstance(atom, cp.max) and isinstance(z, cp.abs):
        return _largest_magnitude(atom, z, w)
    u = like(z)
    slope = u if isinstance(atom, cp.max) else -u
    return Conjugate([(z, slope)], constraints=[u >= 0, sums_to(u, atom, w)])


def extreme_argument(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w max(z₁, …, zₖ) = sup Σ uⱼzⱼ  over  u >= 0, Σuⱼ = w;  so pos(z) gives 0 <= u <= w."""
    if (pinball := _pinball(atom, w)) is not None:
        return pinball
    args = sorted(atom.args, key=lambda arg: bool(arg.is_constant()))
    shares = [cp.Variable(atom.shape, name="alpha") for _ in args[1:]]
    used = al.add(*shares)
    sign = 1 if isinstance(atom, cp.maximum) else -1
    slopes = [
        (arg, unbroadcast(al.scale(sign, share), arg.shape))
        for arg, share in zip(args, [*shares, al.subtract(w, used)], strict=True)
    ]
    return Conjugate(slopes, constraints=[*(u >= 0 for u in shares), used <= compact(w)])


def _split_scalar(node: cp.Expression) -> tuple[cp.Expression, cp.Expression]:
    """Split the node into a constant scalar and the expression that it multiplies."""
    if isinstance(node, NegExpression):
        factor, z = _split_scalar(node.args[0])
        return al.scale(-1, factor), z
    for data, z in (node.args, node.args[::-1]) if isinstance(node, cp.multiply) else ():
        if data.is_constant() and (scalar := al.uniform(data)) is not None:
            return scalar, z
    return al.number(1.0), node


def _pinball(atom: cp.Expression, w: cp.Expression) -> Conjugate | None:
    """w max(az, bz) = sup uz  over  aw <= u <= bw,  for scalars that are known to have a <= b."""
    if len(atom.args) != 2:
        return None
    (a, z), (b, other) = map(_split_scalar, atom.args)
    if z.is_constant() or not z.is_affine() or z.shape != atom.shape:
        return None
    width = al.subtract(b, a)
    if structure(z) != structure(other) or not (width.is_nonneg() or width.is_nonpos()):
        return None
    low, high = (al.times(each, compact(w)) for each in ((a, b) if width.is_nonneg() else (b, a)))
    u = like(z)
    slope = u if isinstance(atom, cp.maximum) else -u
    return Conjugate([(z, slope)], constraints=[u >= low, u <= high])


def sum_largest(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w sum_largest(z, k) = sup ⟨u, z⟩  over  0 <= u <= w, Σu = kw"""
    (z,) = atom.args
    u, k = like(z), min(atom.k, z.size // atom.size)
    box = [u >= 0, u <= compact(spread(w, atom))]
    return Conjugate([(z, u)], constraints=[*box, sums_to(u, atom, al.scale(k, w))])


def geo_mean(atom: cp.Expression, w: cp.Expression) -> Conjugate | None:
    """−w Π zᵢ^pᵢ = sup −⟨u, z⟩  over  Π (uᵢ/pᵢ)^pᵢ >= w"""
    if not geo_mean_factors(atom).all() or len(atom.w) == 1:
        return None
    u, p = like(atom.args[0]), np.array(atom.w, dtype=float)
    if isinstance(atom, cp.GeoMeanApprox) and not p.all():
        return None
    bound = al.scale(np.prod(p**p), compact(w))
    return Conjugate([(atom.args[0], -u)], constraints=[with_args(atom, [u]) >= bound])
