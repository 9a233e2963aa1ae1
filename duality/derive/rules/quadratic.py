"""The conjugates of squares and quadratic forms. With a constant weight w, a QP's dual is a QP.

Each docstring writes w times the atom as a supremum. `conjugate` says what a rule returns.
"""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.derive.adjoints import spread
from duality.derive.rules.closed_forms import Epigraph, PowerPerspective, epigraph
from duality.derive.rules.conjugate import (
    Conjugate,
    compact,
    hermitian_like,
    is_data,
    is_fixed,
    like,
    nonneg,
    unwrap,
    weighted,
)
from duality.model import algebra as al
from duality.model.quadratic_forms import Gram
from duality.model.symmetry import conjugate_transpose, is_hermitian


def _squared(u: cp.Expression) -> cp.Expression:
    return cp.square(cp.abs(u) if u.is_complex() else u)


def _square_penalty(
    u: cp.Expression, w: cp.Expression
) -> tuple[cp.Expression, list[cp.Constraint]]:
    """Σ |uᵢ|² / (4wᵢ), with the constraints that model it when each wᵢ is a variable of its own."""
    scalar = al.uniform(w)
    if scalar is not None and is_fixed(scalar):
        return al.divide(cp.sum_squares(u), nonneg(al.scale(4, scalar))), []
    if scalar is not None:
        return al.scale(1 / 4, cp.quad_over_lin(u, scalar)), []
    if is_fixed(w):
        return al.scale(1 / 4, cp.sum(_squared(u) / nonneg(w))), []
    t = cp.Variable(u.size, name="t")
    parts = [cp.real(u), cp.imag(u)] if u.is_complex() else [u]
    rows = al.rows([*parts, al.subtract(t, al.flat(w))])
    value = al.scale(1 / 4, al.flat(PowerPerspective(cp.abs(u), w, 2)))
    return al.total(t), epigraph(Epigraph(t, value), cp.SOC(al.add(t, al.flat(w)), rows, axis=0))


def _squares(z: cp.Expression, w: cp.Expression) -> Conjugate:
    """w|z|² = sup uz − |u|²/(4w)"""
    z, one_sided = unwrap(z)
    u = like(z)
    signs = [u >= 0] if one_sided else []
    best = cp.pos(z) if one_sided else z
    if is_data(w) and not is_fixed(w):
        # Some weights are 0, so the variable is the slope over 2w.
        slope = al.scale(2, al.times(w, u))
        return Conjugate([(z, slope)], weighted(w, _squared(u)), signs, tangents=[(u, best)])
    penalty, cones = _square_penalty(u, w)
    if not is_fixed(w):
        return Conjugate([(z, u)], penalty, signs + cones)
    twice = al.scale(2, w)
    arguments = [] if one_sided else [(z, al.divide(u, twice))]
    return Conjugate([(z, u)], penalty, signs, arguments, [(u, al.times(twice, best))])


def square(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """wz² = sup uz − u²/(4w), and ‖z‖² is Σ zᵢ²."""
    (z,) = atom.args
    if isinstance(z, cp.Pnorm) and z.p == 2:
        return _squares(z.args[0], spread(w, z))
    return _squares(z, w)


def quad_over_lin(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w‖z‖²/y = sup ⟨u, z⟩ − sy  over  ‖u‖²/(4w) <= s"""
    z, y = atom.args
    w = spread(w, atom)
    if y.is_constant():
        y = al.fit(y, ())
        if isinstance(z, cp.Pnorm) and z.p == 2:
            z, w = z.args[0], spread(w, z)
        return _squares(z, al.divide(w, y))
    inner, s = _squares(z, w), cp.Variable(name="s")
    slopes = [*inner.slopes, (y, al.fit(-s, y.shape))]
    return Conjugate(slopes, constraints=[*inner.constraints, inner.penalty <= s])


def _form(v: cp.Expression, gram: Gram) -> cp.Expression:
    """Return vᵀPv as ‖Rv‖², which every solver gets right. A sparse P is better left whole."""
    if gram.root is None or (sp.issparse(gram.root.value) and gram.inverse_root is None):
        return cp.QuadForm(v, cp.psd_wrap(gram.matrix))
    return cp.sum_squares(gram.root @ v)


def quad_form(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w zᵀPz = sup 2w(Pv)ᵀz − w vᵀPv, which needs no inverse.

    With a variable weight and P = RᵀR, it is sup (Rᵀu)ᵀz − ‖u‖²/(4w).
    """
    z, gram = atom.args
    is_complex = z.is_complex() or gram.is_complex()
    if is_data(w):
        v = cp.Variable(z.shape, name="v", complex=is_complex)
        slope = al.scale(2, al.times(w, al.matmul(gram.matrix, v)))
        return Conjugate([(z, slope)], al.times(nonneg(w), _form(v, gram)), (), [(z, v)], [(v, z)])
    if gram.root is not None:
        u = cp.Variable((gram.root.shape[0], *z.shape[1:]), complex=is_complex)
        slope = al.matmul(al.transpose(al.conj(gram.root)), u)
        penalty = _square_penalty(u, al.fit(w, u.shape))[0]
        return Conjugate(
            [(z, slope)], penalty, gradients=[(u, al.times(al.scale(2, w), gram.root @ z))]
        )
    # A parameter has no factor. By a Schur complement, t >= uᵀ(4wP)⁺u.
    u, t = cp.Variable(z.shape, complex=is_complex), cp.Variable(name="t")
    column = al.reshape(u, (u.size, 1))
    corner = al.scale(4, al.times(gram.matrix, w))
    block = cp.bmat([[corner, column], [conjugate_transpose(column), al.reshape(t, (1, 1))]])
    return Conjugate([(z, u)], t, [block >> 0])


def matrix_frac(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w tr(ZᵀP⁻¹Z) = sup ⟨U, Z⟩ − ⟨S, P⟩  over  S ⪰ UUᵀ/(4w).  For a constant P, S drops out."""
    z, matrix = atom.args
    is_complex = z.is_complex() or matrix.is_complex()
    u = cp.Variable(z.shape, complex=is_complex)
    if matrix.is_constant() and is_hermitian(matrix):
        gram = Gram(matrix)
        if gram.root is not None:
            image = gram.root @ u
            return Conjugate([(z, u)], _square_penalty(image, al.fit(w, image.shape))[0])
        if matrix.is_psd() and u.ndim == 1 and is_fixed(w):
            return Conjugate([(z, u)], al.divide(_form(u, gram), nonneg(al.scale(4, w))))
    columns = al.scale(1 / 2, al.reshape(u, (z.shape[0], z.size // z.shape[0])))
    # CVXPY forces P to be symmetric, which leaves the rest of S free.
    s = cp.Variable(matrix.shape, name="S", complex=is_complex)
    if is_hermitian(matrix):
        s = hermitian_like(s, "S")
    corner = al.times(cp.Constant(np.eye(columns.shape[1])), w)
    block = cp.bmat([[al.symmetric(s), columns], [conjugate_transpose(columns), corner]])
    return Conjugate([(z, u), (matrix, -s)], constraints=[block >> 0])


def huber(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w huber(z) = sup uz − u²/(4w)  over  |u| <= 2Mw.  CVXPY's huber is z² near 0."""
    squares = _squares(atom.args[0], w)
    ((_, slope),) = squares.slopes
    bound = compact(al.scale(2, al.times(atom.M, w)))
    constraints = [*squares.constraints, cp.abs(slope) <= bound]
    return replace(squares, constraints=constraints, arguments=(), tangents=())
