"""Proofs for LPs and QPs. Expected values are worked out by hand, in rationals."""

import math
from fractions import Fraction as F

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

import duality
from duality.judge.proof.checker import check
from duality.judge.proof.rationals import as_decimal, as_float, shortened
from duality.model.values import dense

INF = math.inf
x, y, v = cp.Variable(name="x"), cp.Variable(name="y"), cp.Variable(3, name="v")


def least(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))


def most(objective, *constraints):
    return cp.Problem(cp.Maximize(objective), list(constraints))


def proved(problem, **options):
    """The bounds, once the file has been checked too."""
    proof = duality.prove(problem, **options)
    assert check(proof._json().encode())[1:] == (proof.lower, proof.upper)
    return proof


HIDDEN = cp.Parameter(value=0.7)
SINGULAR = np.array([[1.0, 2, 3], [2, 4, 6], [3, 6, 9]])
OPTIMA = {
    "a third": (least(x, 3 * x >= 1), F(1, 3)),
    "maximum": (most(x + 2, 3 * x <= 1), F(7, 3)),
    "a ninth": (least(cp.square(x), 3 * x >= 1), F(1, 9)),
    "concave": (most(x - 3 * x**2), F(1, 12)),
    "product of floats": (least(0.1 * (0.3 * x), x >= 1), F(0.1) * F(0.3)),
    "sum of floats": (least(0.1 * x + 0.2 * x, x >= 1), F(0.1) + F(0.2)),
    "quotient": (least(x / 0.3, x >= 1), 1 / F(0.3)),
    "constants": (least(x + cp.Constant(0.1) + 0.2, x >= 0), F(0.1) + F(0.2)),
    "absorbed": (least(x, x + 1e20 + 1 >= cp.Constant(1e20)), -1),
    "parameter": (least(x, x >= HIDDEN * HIDDEN), F(0.7) ** 2),
    "tiny coefficient": (least(x, 1e-30 * x >= 1), 1 / F(1e-30)),
    "tiny cost": (least(x + 1e-25 * y, x >= 0, y >= -1, y <= 1), -F(1e-25)),
    "huge bound": (most(x, x <= 1e200), F(1e200)),
    "near tie": (most(x, x <= 1, 3 * x <= 3 - 2**-50), 1 - F(1, 3 * 2**50)),
    "nearly parallel": (least(y, x + y >= 1, x + (1 - 2**-53) * y <= 0), 2**53),
    "no variables": (least(cp.Constant(0.1)), F(0.1)),
    "no rows": (least(0 * x), 0),
    "infinite bounds": (most(v[0], v <= np.array([2, INF, INF]), v >= -INF), 2),
    "bounds": (least(cp.sum(cp.Variable(2, bounds=[np.array([0.1, 2]), None]))), F(0.1) + 2),
    "parametric bounds": (most(cp.Variable(bounds=[None, HIDDEN / 3])), F(0.7) / 3),
    "signs": (least(cp.Variable(nonneg=True) - cp.Variable(nonpos=True) + 1), 1),
    "symmetric": (least((S := cp.Variable((2, 2), symmetric=True))[1, 0], S[0, 1] >= 2), 2),
    "diagonal": (least(cp.sum(D := cp.Variable((2, 2), diag=True)), D >= -1), -2),
    "sparsity": (least(cp.sum(Z := cp.Variable((2, 2), sparsity=([0], [1]))), Z >= -1), -1),
    "median": (least(cp.norm1(x - np.array([0.1, 0.5, 0.9]))), F(0.9) - F(0.1)),
    "least squares": (least(cp.sum_squares(x - np.array([0, 0, 1]))), F(2, 3)),
    "singular": (least(cp.quad_form(v, SINGULAR), v[0] + 2 * v[1] + 3 * v[2] >= 3), 9),
    "asymmetric": (
        least(cp.quad_form(v[:2], cp.psd_wrap(np.array([[1.0, 1], [0, 1]]))), v[0] == 1),
        F(3, 4),
    ),
    "infeasible": (least(x, x >= 1, x <= 0), INF),
    "infeasible maximum": (most(x, x >= 1, x <= 0), -INF),
    "infeasible QP": (least(x**2, x >= 1, x <= 0), INF),
    "infeasible by rounding": (least(x, x == 0.1, 3 * x == 0.3), INF),
    "false constant": (least(x, cp.Constant(1) <= 0), INF),
    "unbounded": (least(x, x <= 1), -INF),
    "unbounded maximum": (most(x - y**2, x >= y), INF),
    "unbounded by a hair": (least(x + 1e-25 * y, x >= 0), -INF),
}


@pytest.mark.parametrize("name", OPTIMA)
def test_the_optimum_is_that_of_the_exact_data(name):
    problem, optimum = OPTIMA[name]
    proof = proved(problem)
    assert (proof.lower, proof.upper, proof.reasons) == (optimum, optimum, ())
    assert isinstance(proof.lower, float if abs(optimum) == INF else F)
    assert all(each.value is None for each in problem.variables() if not each.sparse_idx)


M, T = cp.Variable((2, 3), name="M"), cp.Variable((2, 2, 3), name="T")
A, B = np.random.default_rng(0).normal(size=(2, 3, 3))
THIN = sp.csr_array(np.triu(A)[:2])
AFFINE = [
    *(A @ v, v @ A, M @ A, A @ M.T),
    *(v @ A[0], THIN @ v, M @ THIN.T, THIN @ M.T, v[:2] @ THIN, T @ A, A[:2, :2] @ T),
    *(cp.multiply(THIN, M), M / A[:2], M + v, M - x, cp.Constant(THIN).T @ M, M[:, ::-1]),
    *(M[[1, 0], [2, 2]], M[A[:2] > 0], v[None, :], cp.transpose(T, (2, 0, 1)), cp.vec(M, "F")),
    *(cp.reshape(M, (3, 2), "C"), cp.reshape(M, (3, 2), "F"), cp.hstack([v, x, v])),
    *(cp.vstack([M, v]), cp.concatenate([T, T], axis=1), cp.diag(v, 1), cp.diag(A[:, :2] @ M)),
    *(cp.upper_tri(A[:, :2] @ M), cp.trace(M[:, 1:]), cp.sum(T, (0, 2), keepdims=True)),
    *(cp.sum(M, 0), cp.mean(M, 1), cp.cumsum(M, 1), cp.cumsum(v), cp.diff(v), cp.real(v)),
    *(cp.kron(A[:2], M), cp.kron(M, A[:2]), cp.convolve(A[0, :2], v), cp.outer(A[0], v)),
    *(cp.broadcast_to(v, (2, 3)), cp.bmat([[M], [M]]), v**1, v * cp.abs(cp.Constant(-2)) ** 3),
    *(cp.sum_largest(A[0], 1.5) * x, cp.huber(A[0], 0.3) + v, cp.sum_squares(A) + x),
]
CONVEX = [
    *(cp.abs(M), cp.pos(v), cp.neg(v), cp.maximum(M, v, 0.1), cp.max(M, 0), cp.max(T)),
    *(cp.norm1(M), cp.norm(M, 1, axis=1), cp.norm_inf(v), cp.norm(M, "inf"), cp.norm(M, 1)),
    *(-cp.minimum(v, x), -cp.min(M, 1, keepdims=True), cp.sum_largest(M, 2), cp.tv(v)),
    *(cp.sum_largest(M, 1.5, axis=1), -cp.sum_smallest(v, 2), cp.scalene(v, 2, 3), cp.ptp(v)),
    *(cp.square(A @ v - 1), cp.sum_squares(M, axis=0), cp.quad_over_lin(v - 1, 0.3)),
    *(cp.quad_form(B @ v + 1, A @ A.T), cp.quad_form(v, sp.csc_array(A @ A.T)), cp.huber(M, 0.5)),
    *(cp.square(cp.pos(v)), cp.square(cp.minimum(v, 0)), cp.norm1(cp.pos(v)), cp.huber(cp.pos(v))),
    *(cp.square(cp.norm1(v)), cp.pos(cp.norm_inf(v) - 0.1), cp.cvar(v, 0.5)),
]


@pytest.mark.parametrize("k", range(len(AFFINE) + len(CONVEX)))
def test_each_atom_has_cvxpys_value_at_a_random_point(k):
    expression, random = (AFFINE + CONVEX)[k], np.random.default_rng(k)
    weights = random.uniform(1, 2, expression.shape)
    weighted = cp.sum(cp.multiply(weights, expression))
    point = {each: random.normal(size=each.shape) for each in weighted.variables()}
    proof = proved(least(weighted, *(each == value for each, value in point.items())))
    try:
        for each, value in point.items():
            each.value = value
        value = np.sum(weights * dense(expression.value).reshape(expression.shape))
        assert [proof.lower, proof.upper] == pytest.approx([value] * 2, rel=1e-11)
    finally:
        for each in point:
            each.value = None


def test_a_larger_qp_is_enclosed_tightly():
    """The projection of c on z >= 0 is at a squared distance of Σ min(c, 0)²."""
    c, z = np.random.default_rng(0).normal(size=90), cp.Variable(90)
    proof = proved(least(cp.sum_squares(z - c), z >= 0))
    optimum = sum(F(each) ** 2 for each in c if each < 0)
    assert proof.lower <= optimum <= proof.upper < proof.lower * (1 + F(1, 10**11))


def test_an_optimum_of_0_is_found_exactly():
    random, z = np.random.default_rng(0), cp.Variable(150)
    proof = proved(least(cp.sum_squares(random.normal(size=(3, 150)) @ z - 1)))
    assert proof.lower == proof.upper == 0


def test_infeasibility_by_rounding_is_pointed_out():
    for name, is_tiny in (("infeasible", False), ("infeasible by rounding", True)):
        assert ("tiny" in str(proved(OPTIMA[name][0]))) == is_tiny


def test_a_dense_matrix_of_mixed_scales_is_shown_to_be_convex():
    factor = np.random.default_rng(0).normal(size=(30, 12)) * np.logspace(-6, 6, 12)
    z = cp.Variable(12)
    assert proved(least(cp.quad_form(z, factor.T @ factor, assume_PSD=True) + 1)).lower == 1


def test_convex_up_to_rounding_is_not_convex():
    """The determinant is −2⁻⁵², so the true infimum is −inf."""
    matrix = np.array([[1, 1], [1, 1 - 2**-52]])
    proof = proved(least(cp.quad_form(v[:2], matrix, assume_PSD=True), v[0] >= 1))
    assert proof.lower == -INF < proof.upper < INF
    assert proof.reasons == (
        "No lower bound is proved: the quadratic is convex only up to rounding, and not in its "
        "exact values.",
    )


def test_out_of_time_no_side_is_proved():
    proof = proved(most(x, x <= 1), time_limit=1e-9)
    assert (proof.lower, proof.upper) == (-INF, INF)
    assert "NOT FULLY PROVED" in str(proof) and "time limit" in proof.reasons[1]


LIAR = cp.atoms.affine.wraps.nonneg_wrap(cp.abs(x) - 1)
REFUSED = {
    "cvxpy.Problem, not str": "model.py",
    "objective has the atom dotsort": least(cp.dotsort(v, [1, 2])),
    "constraint 0 has the atom": least(
        x, cp.perspective(cp.square(y), cp.Variable(nonneg=True)) <= x
    ),
    "kind FiniteSet": least(x, cp.FiniteSet(x, [1, 2])),
    "log of a constant": least(cp.log(cp.Constant(2)) * x),
    "order above 1,000": least(x, x * sp.eye_array(1001) >> 0),
    "more than 60 variables": least(x, cp.quad_form(cp.Variable(61), np.eye(61) + 1) <= x),
    "constraint 0 needs a cone of the kind semidefinite": least(x, cp.PSD(cp.diag(cp.exp(v)))),
    "has the atom lambda_max": most(cp.lambda_max(cp.diag(v))),
    "z is complex": most(cp.abs(cp.Variable(complex=True, name="z"))),
    "holds inf": least(x, x >= INF),
    "divides by 0": least(x / cp.Parameter(value=0.0)),
    "parameter p has no value": least(x, x >= cp.Parameter(name="p")),
}


@pytest.mark.parametrize("words", REFUSED)
def test_other_problems_are_refused_by_name(words):
    with pytest.raises(duality.DualityError, match=words):
        duality.prove(REFUSED[words])


def test_a_qps_file_has_half_of_its_quadratic(tmp_path):
    """min ½(0.1x² + 2·0.05xy + y²) + 2 with x = 3, so y = −3·0.05."""
    (tmp_path / "a.qps").write_text(
        "NAME a\nROWS\n N c\n E r\nCOLUMNS\n x r 1\n y c 0\nRHS\n b r 3 c -2\nBOUNDS\n FR b y\n"
        "QUADOBJ\n x x 0.1\n x y 0.05\n y y 1\nENDATA\n"
    )
    proof = proved(duality.read(tmp_path / "a.qps"))
    assert proof.lower == proof.upper == 9 * (F(0.1) - F(0.05) ** 2) / 2 + 2


@pytest.mark.parametrize("value", [F(1, 3), F(-2, 3), F(1, 10), F(10) ** 400 / 3, F(3, 7) ** 6000])
def test_rounding_is_outward(value):
    for rounding in (as_float, shortened, lambda *a, **k: F(as_decimal(*a, **k))):
        assert rounding(value, upward=False) <= value <= rounding(value, upward=True)
