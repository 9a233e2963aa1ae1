"""The conjugates of functions of a Hermitian matrix's eigenvalues.

Each docstring writes w times the atom as a supremum. `conjugate` says what a rule returns.

CVXPY forces the argument of most of them to be symmetric. Where it is not so already, the skew part
of the slope U is the multiplier of that equation.
"""

import cvxpy as cp
import numpy as np

from duality.derive.rules.closed_forms import Epigraph, NegativeTraceRoot, TraceExp, epigraph
from duality.derive.rules.conjugate import Conjugate, apply, hermitian_like, is_fixed, like, nonneg
from duality.model import algebra as al
from duality.model.symmetry import is_hermitian


def _slope(z: cp.Expression) -> cp.Variable:
    return hermitian_like(z) if is_hermitian(z) else like(z)


def _trace(u: cp.Variable) -> cp.Expression:
    """Return tr U in a form that stays real when a rewrite substitutes an expression for U."""
    return cp.real(cp.trace(u)) if u.is_complex() else cp.trace(u)


def _times_identity(w: cp.Expression, z: cp.Expression) -> cp.Expression:
    return al.times(cp.Constant(np.eye(z.shape[0])), w)


def lambda_max(atom: cp.Expression, w: cp.Expression) -> Conjugate | None:
    """w λmax(Z) = sup ⟨U, Z⟩  over  U ⪰ 0, tr U = w"""
    (z,) = atom.args
    if z.ndim > 2:
        return None
    u = _slope(z)
    return Conjugate([(z, u)], constraints=[u >> 0, _trace(u) == w])


def lambda_sum_largest(atom: cp.Expression, w: cp.Expression) -> Conjugate | None:
    """w (λ₁ + … + λₖ)(Z) = sup ⟨U, Z⟩  over  0 ⪯ U ⪯ wI, tr U = kw"""
    (z,) = atom.args
    if z.ndim > 2:
        return None
    u, total = _slope(z), al.scale(min(atom.k, z.shape[0]), w)
    box = [u >> 0, u << _times_identity(w, z)]
    return Conjugate([(z, u)], constraints=[*box, _trace(u) == total])


def log_det(atom: cp.Expression, w: cp.Expression) -> Conjugate | None:
    """−w log det Z = sup −⟨W, Z⟩ + w log det W + n(w − w log w).

    CVXPY has no atom for the perspective that a variable weight would need.
    """
    if not is_fixed(w):
        return None
    (z,) = atom.args
    u = hermitian_like(z, "W")
    offset = al.scale(z.shape[0], al.add(apply(cp.entr, w), w))
    return Conjugate([(z, -u)], al.scale(-1, al.add(al.times(nonneg(w), cp.log_det(u)), offset)))


def tr_inv(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w tr(Z⁻¹) = sup −⟨W, Z⟩ + 2√w tr W^(1/2)  over  W ⪰ 0"""
    (z,) = atom.args
    u, root, t = hermitian_like(z, "W"), hermitian_like(z, "R"), cp.Variable(name="t")
    cones = epigraph(
        Epigraph(t, NegativeTraceRoot(u, w), [u >> 0]),
        cp.bmat([[u, root], [root, _times_identity(w, z)]]) >> 0,
        -_trace(root) <= t,
    )
    return Conjugate([(z, -u)], al.scale(2, t), cones)


def von_neumann_entr(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w tr(Z log Z) = sup ⟨U, Z⟩ − w tr exp(U/w − I).

    The cones put a vector s in place of U's eigenvalues: it must weakly majorize them.
    """
    (z,) = atom.args
    u, order = _slope(z), z.shape[0]
    matrix, s = al.symmetric(u), cp.Variable(order, name="s")
    t, shares = cp.Variable(name="t"), cp.Variable(order, name="t")
    sums = [cp.lambda_sum_largest(matrix, k) for k in range(1, order)]
    cones = epigraph(
        Epigraph(t, TraceExp(al.subtract(matrix, _times_identity(w, z)), w)),
        *(each <= cp.sum(s[:k]) for k, each in enumerate([*sums, _trace(u)], 1)),
        cp.ExpCone(al.subtract(s, w), al.fit(w, s.shape), shares),
        cp.sum(shares) <= t,
    )
    return Conjugate([(z, u)], t, cones)
