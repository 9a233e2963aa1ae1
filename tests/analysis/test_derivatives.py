"""Each atom's derivative, against central differences of CVXPY's own values; and its kinks."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from cvxpy import nlp

from duality.derive.derivative_rules import RULES
from duality.derive.derivatives import gradient, has_kink
from duality.model.trees import nodes
from duality.runtime.errors import UnsupportedError

pytestmark = pytest.mark.filterwarnings("ignore")
C = np.arange(1.0, 7).reshape(2, 3) / 7


def gram(P):
    return cp.symmetric_wrap(P @ P.T) if P.is_real() else cp.hermitian_wrap(P @ P.H)


def by_axis(atom, **settings):
    return lambda P: cp.hstack(
        [
            atom(P, **settings),
            atom(P, axis=0, **settings),
            atom(P, axis=1, keepdims=True, **settings)[:, 0],
        ]
    )


#: Functions of a 2 × 3 parameter with entries between 0 and 1.
REAL = {
    **{atom.__name__: atom for atom in (cp.exp, cp.log, cp.log1p, cp.entr, cp.xexp, cp.logistic)},
    **{atom.__name__: atom for atom in (nlp.sin, nlp.cos, nlp.tan, nlp.sinh, nlp.tanh, nlp.asinh)},
    **{atom.__name__: atom for atom in (nlp.atanh, nlp.normcdf, cp.one_minus_pos, cp.sqrt)},
    **{atom.__name__: by_axis(atom) for atom in (cp.max, cp.min, cp.prod, cp.log_sum_exp, cp.sum)},
    "steps": lambda P: cp.floor(P) + cp.ceil(P) + cp.sign(P) + P,
    "extremes": lambda P: cp.maximum(P, 0.5, P[0, 0] + 0.1) + cp.minimum(P, C),
    "powers": lambda P: (P - 2) ** 2 + P**-1.5 + P**1 + P**0 + cp.power(P, np.pi),
    "huber": lambda P: cp.huber(4 * P - 2, 0.7),
    "divergences": lambda P: cp.kl_div(P, P[0, 1]) + cp.rel_entr(C, P) + cp.rel_entr(P, 2),
    "sum_largest": by_axis(cp.sum_largest, k=1.5),
    "pnorms": lambda P: cp.pnorm(P - 0.5, 3) + cp.pnorm(P, 0.5) + cp.harmonic_mean(P),
    "geo_mean": by_axis(cp.geo_mean),
    "weighted geo_mean": lambda P: cp.geo_mean(P, [1, 0, 2, 3, 0, 5]),
    "running": lambda P: cp.cummax(P, axis=1) + cp.cumprod(P, axis=0) + cp.cumsum(P, axis=1),
    "running vector": lambda P: cp.cummax(P[0]) + cp.cumprod(P[1]),
    "dotsort": lambda P: cp.dotsort(P[0], P[1, :2]),
    "quad_over_lin": lambda P: cp.quad_over_lin(P, P[0, 0], axis=0) + cp.var(P) + cp.std(P),
    "quad_form": lambda P: cp.QuadForm(P[:, 0], gram(P)),
    "matrix_frac": lambda P: cp.MatrixFrac(P, gram(P) + np.eye(2)),
    "eigenvalues": lambda P: cp.lambda_min(gram(P)) + cp.lambda_sum_largest(gram(P.T), 1.5),
    "traces": lambda P: cp.tr_inv(gram(P) + np.eye(2)) + cp.von_neumann_entr(gram(P)),
    "eye_minus_inv": lambda P: cp.eye_minus_inv(P[:, :2] / 3),
    "convolve": lambda P: cp.convolve(C[0], P[1]) + cp.convolve(P[0], P[1]),
    "diagonals": lambda P: cp.vstack([cp.diag(P[:, :2]), cp.diag(P[1, :2])]) * cp.trace(gram(P)),
    "sparse": lambda P: sp.csr_array(C.T) @ P,
    "upper_tri": lambda P: cp.upper_tri(P.T @ P),
    "three axes": lambda P: cp.max(cp.broadcast_to(P, (2, 2, 3)) ** 2, axis=(0, 2)),
}
#: These take a complex parameter too.
COMPLEX = {
    "abs": lambda P: cp.abs(P - 0.5),
    "norm1": lambda P: by_axis(cp.norm1)(P - 0.5),
    "norm_inf": lambda P: by_axis(cp.norm_inf)(P - 0.5),
    "norm2": lambda P: cp.norm(P, axis=0) + cp.norm(P, "fro") + cp.sum_squares(P),
    "singular values": lambda P: cp.sigma_max(P) + cp.normNuc(P),
    "spectral": lambda P: cp.log_det(gram(P)) + cp.lambda_max(gram(P)),
    "products": lambda P: cp.multiply(P, P[0]) / (1 + P[1, 1]) + P @ P.T @ P + P[0] @ P[1],
    "kron": lambda P: cp.kron(C, P) + cp.kron(P, C),
    "moves": lambda P: cp.reshape(P, (3, 2), order="C")[[0, 0, 2], :] - P.T[::-1],
    "parts": lambda P: cp.imag(P * (1 + 2j)) + cp.real(cp.conj(P) * 1j),
}


def test_every_rule_has_a_case():
    P = cp.Parameter((2, 3))
    used = nodes(*(function(P) for function in (REAL | COMPLEX).values()))
    assert set(RULES) <= {kind.__name__ for node in used for kind in type(node).__mro__}


@pytest.mark.parametrize(
    ("name", "unit"), [*((name, 0) for name in REAL | COMPLEX), *((name, 1j) for name in COMPLEX)]
)
def test_an_atom_against_differences(name, unit):
    rng, P = np.random.default_rng(0), cp.Parameter((2, 3), complex=bool(unit))
    node = (REAL | COMPLEX)[name](P)
    at, move = rng.uniform(0.1, 0.9, (2, 2, 3)) + unit * rng.uniform(size=(2, 2, 3))
    w, ends = rng.normal(size=node.shape) + unit * rng.normal(size=node.shape), []
    for P.value in (at + 1e-6 * move, at - 1e-6 * move):
        ends.append(np.vdot(w, node.value).real)
    arguments = [(w, node)], P, {P.id: at}
    slope = np.vdot(gradient(*arguments), move).real
    assert slope == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=1e-6)
    assert not has_kink(*arguments)


def test_an_exponent_and_a_threshold():
    """3ᵖ has the slope 3ᵖ log 3, and 2M·5 − M² has 10 − 2M."""
    p = cp.Parameter(nonneg=True, value=9.0)
    node = cp.sum(cp.power(cp.Constant([3.0, 0]), p)) + cp.huber(cp.Constant(5), p)
    assert gradient([(1.0, node)], p, {p.id: np.array(2.0)}) == pytest.approx(9 * np.log(3) + 6)


SWAP = np.array([[0.0, 1], [1, 0]])
#: Functions of a number, and whether they have a kink at 0.
AT_ZERO = [
    (cp.abs, True),
    (cp.pos, True),
    (lambda p: cp.max(cp.hstack([p, 0, p])), True),
    (lambda p: cp.norm(cp.hstack([p, p])), True),
    (lambda p: cp.norm_inf(cp.hstack([1 + p, -1])), True),
    (lambda p: cp.sum_largest(cp.hstack([5, p, 0]), 2), True),
    (lambda p: cp.lambda_max(p * SWAP), True),
    (lambda p: cp.sigma_max(np.eye(2) + p * SWAP), True),
    (lambda p: cp.normNuc(cp.diag(cp.hstack([1, p]))), True),
    (lambda p: cp.abs(p) ** 2 + cp.abs(p**2) + cp.maximum(p, p) + cp.abs(p + 1e-300), False),
    (lambda p: cp.sum_largest(cp.hstack([p, 0, -5]), 2) + cp.norm1(cp.hstack([p + 1, 0])), False),
    (lambda p: cp.lambda_max(p * np.eye(2)) + cp.normNuc(np.eye(2) + p * SWAP), False),
]


@pytest.mark.parametrize(("function", "is_kinked"), AT_ZERO)
def test_kinks(function, is_kinked):
    p = cp.Parameter()
    assert has_kink([(1.0, function(p))], p, {p.id: np.zeros(())}) == is_kinked


@pytest.mark.parametrize("function", [cp.sqrt, cp.entr, cp.floor, lambda p: cp.sqrt(p) ** 2])
def test_a_slope_that_is_not_finite_is_refused(function):
    p = cp.Parameter()
    with pytest.raises(UnsupportedError, match="no finite derivative"):
        gradient([(1.0, function(p))], p, {p.id: np.zeros(())})


def test_an_atom_with_no_rule_is_refused():
    P = cp.Parameter((2, 2), pos=True)
    with pytest.raises(UnsupportedError, match="no exact derivative of pf_eigenvalue"):
        gradient([(1.0, cp.pf_eigenvalue(P))], P, {P.id: np.ones((2, 2))})
