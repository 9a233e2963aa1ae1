"""Proofs for problems with cones. Expected values are from mathematics, NumPy or CVXPY's atoms."""

import json
import math
from fractions import Fraction as F

import cvxpy as cp
import numpy as np
import pytest
import research_models
from sdp_models import assignment, bisection

import duality
from duality.judge.proof.checker import check
from duality.judge.proof.translation.float_readings import as_written_decimal
from duality.judge.proof.tree.proof_file import examine
from duality.runtime.deadline import Deadline
from duality.search.exact.prover import exact_problem, prove_program

INF = math.inf
x, y, v = cp.Variable(name="x"), cp.Variable(name="y"), cp.Variable(3, name="v")


def least(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))


def most(objective, *constraints):
    return cp.Problem(cp.Maximize(objective), list(constraints))


def proved(problem, **options):
    """The bounds, once the file has been checked too."""
    proof = duality.prove(problem, **options)
    data = json.loads(text := proof._json())
    shown = examine(data)[2][:2] if "dual_lower" in data else check(text.encode())[1:]
    assert shown == (proof.lower, proof.upper)
    return proof


def encloses(proof, value, width=1e-7):
    """A float that is within rounding of the optimum."""
    slack, size = 1e-13 * max(abs(value), 1), max(abs(value), 1)
    is_inside = proof.lower - slack <= value <= proof.upper + slack
    return is_inside and proof.upper - proof.lower <= width * size


def test_lovasz_number_of_the_pentagon():
    proof = proved(research_models.lovasz_theta()[0])
    assert proof.lower**2 <= 5 <= proof.upper**2 and proof.upper - proof.lower < 1e-8


def test_worst_case_of_gradient_descent():
    proof = proved(research_models.pep_gradient_descent()[0])
    assert proof.lower <= F(1, 10) <= proof.upper < proof.lower + 1e-9


CONIC_MODELS = [
    "qcqp",
    "min_volume_ellipsoid",
    "kl_dro",
    "fir_minimax",
    "diamond_norm",
    "gibbs_state",
]


@pytest.mark.parametrize("name", CONIC_MODELS)
def test_a_model_and_its_dual_by_hand_have_enclosures_that_meet(name):
    primal, dual = map(proved, getattr(research_models, name)())
    assert max(primal.lower, dual.lower) <= min(primal.upper, dual.upper) + 1e-15
    assert max(primal.upper, dual.upper) - min(primal.lower, dual.lower) < 1e-6


M, S = cp.Variable((2, 3), name="M"), cp.Variable((3, 3), symmetric=True, name="S")
z, Z = cp.Variable(3, complex=True, name="z"), cp.Variable((2, 3), complex=True, name="Z")
H = cp.Variable((2, 2), hermitian=True, name="H")
A = np.random.default_rng(0).normal(size=(3, 3))
C = A + 1j * A.T
ATOMS = [
    *(
        cp.norm(v - 1),
        cp.norm(M, 2, axis=0),
        cp.norm(M, "fro"),
        cp.pnorm(v - 1, 3),
        cp.norm(v) ** 2,
    ),
    *(cp.pnorm(v, 0.5), cp.pnorm(v, -1), cp.pnorm(v - 1, 1.7, approx=False), cp.norm(cp.exp(v))),
    *(cp.quad_over_lin(v, y), cp.quad_over_lin(cp.pos(v), cp.sqrt(y)), cp.square(cp.square(v))),
    *(
        cp.exp(v),
        cp.log(v),
        cp.log1p(v),
        cp.entr(v),
        cp.rel_entr(v, y),
        cp.kl_div(v, y),
        cp.xexp(cp.abs(v)),
    ),
    *(cp.logistic(v), cp.log_sum_exp(M, axis=1), cp.exp(cp.sum_squares(v)), cp.log(cp.sqrt(v))),
    *(
        cp.sqrt(v),
        cp.inv_pos(v),
        v**3,
        (v - 1) ** 4,
        v**-1.5,
        v**0.3,
        v**math.pi,
        cp.power(v, 2.2, approx=False),
    ),
    *(
        cp.geo_mean(v),
        cp.geo_mean(v, [1, 0, 3]),
        cp.geo_mean(M, [1, 2], axis=0),
        cp.harmonic_mean(v),
    ),
    *(cp.geo_mean(M, [1, 2, 3, 4, 5, 6], approx=False), cp.cummax(M, axis=1), cp.pos(v - 1) ** 3),
    *(cp.lambda_max(S), cp.lambda_min(S), cp.lambda_sum_largest(S, 2), cp.sigma_max(M)),
    *(cp.normNuc(M), cp.log_det(S), cp.tr_inv(S), cp.matrix_frac(v, S), cp.matrix_frac(M.T, S)),
    *(cp.von_neumann_entr(S), cp.maximum(cp.quad_form(v, A @ A.T), 0), cp.huber(cp.exp(v))),
    *(cp.abs(z), cp.norm(C @ z), cp.norm_inf(z), cp.sum_squares(z), cp.real(cp.conj(z) / (1 + 2j))),
    *(
        cp.imag(cp.multiply(C[0], z)),
        cp.quad_form(z, C @ C.conj().T),
        cp.sigma_max(Z),
        cp.normNuc(Z),
    ),
    *(cp.lambda_max(H), cp.lambda_sum_largest(H, 1.5), cp.log_det(H), cp.matrix_frac(z[:2], H)),
]


def random_value(variable, random):
    values = random.uniform(0.2, 1.8, variable.shape)
    values = values + 1j * random.normal(size=variable.shape) if variable.is_complex() else values
    if variable.ndim == 2 and variable.is_hermitian():
        values = values @ values.conj().T + np.eye(len(values))
        return (values + values.conj().T) / 2
    return values


@pytest.mark.parametrize("k", range(len(ATOMS)))
def test_each_atom_has_cvxpys_value_at_a_random_point(k):
    atom, random = ATOMS[k], np.random.default_rng(k)
    weighted = cp.sum(cp.multiply(random.uniform(1, 2, atom.shape), atom))
    point = {each: random_value(each, random) for each in weighted.variables()}
    fixed = [each == value for each, value in point.items()]
    proof = proved((least if atom.is_convex() else most)(weighted, *fixed))
    try:
        for each, value in point.items():
            each.value = value
        assert encloses(proof, float(np.real(weighted.value)))
    finally:
        for each in point:
            each.value = None


P = cp.Variable((2, 2), PSD=True, name="P")
KERNEL, SIDES = np.array([0.3, 0.7]), np.array([[3, 4], [5, 12]])
OPTIMA = {
    "disc": (least(x + y, cp.SOC(cp.Constant(1), cp.hstack([x, y]))), -(2**0.5)),
    "cones by rows": (least(cp.sum(v[:2]), cp.SOC(v[:2], cp.Constant(SIDES), axis=1)), 18),
    "cones by columns": (least(cp.sum(v[:2]), cp.SOC(v[:2], cp.Constant(SIDES.T))), 18),
    "exponential": (most(x, cp.ExpCone(x, y, cp.Constant(1))), 1 / math.e),
    "power": (most(v[2], cp.PowCone3D(*v, 0.25), v[0] == 16, v[1] == 1), 2),
    "long power": (most(x, cp.PowConeND(v, x, np.array([0.5, 0.25, 0.25])), v <= [4, 16, 1]), 4),
    "negative semidefinite": (most(cp.trace(N := cp.Variable((2, 2), NSD=True)), N[0, 1] == 1), -2),
    "symmetric part": (least(x, cp.bmat([[x, 4], [0, 1]]) >> 0), 4),
    "lambda_max holds symmetric": (least(cp.lambda_max(cp.bmat([[0, x], [1, 0]]))), 1),
    "an odd power has a domain": (least(x**3 + x), 0),
    "an even power has none": (least(x**4 + 4 * x), -3),
    "a quadratic with cones": (least(cp.sum_squares(v - 1), cp.norm(v) <= 1), (3**0.5 - 1) ** 2),
    "a zero on the diagonal": (most(P[0, 1] + P[1, 1], P[0, 0] == 0, P[1, 1] <= 1), 1),
    "a kernel in the data": (most(P[0, 0], P @ KERNEL == 0, cp.trace(P) == 1), 0.49 / 0.58),
    "an entropy at 0": (most(cp.sum(cp.entr(v)), v[0] == 0, cp.sum(v) == 1), math.log(2)),
    "a weight of 0": (least(0 * cp.exp(x) + cp.exp(y) - y), 1),
}


@pytest.mark.parametrize("name", OPTIMA)
def test_the_optimum_is_enclosed(name):
    problem, optimum = OPTIMA[name]
    assert encloses(proved(problem), optimum)


@pytest.mark.parametrize(
    ("problem", "optimum"),
    [
        (least(x, cp.norm(v) <= 1, cp.sum(v) >= 2), INF),
        (least(x, cp.exp(x) <= y, y <= x), INF),
        (most(x, cp.geo_mean(v) >= 2, v <= 1), -INF),
        (least(cp.trace(P), P[0, 1] >= 1, cp.trace(P) <= 1), INF),
        (least(x, x * y >= 2, cp.square(x) + cp.square(y) <= 1), INF),
        (least(P[0, 1]), -INF),
        (most(y, cp.logistic(x) <= y), INF),
    ],
)
def test_no_optimum_is_proved_too(problem, optimum):
    proof = proved(problem)
    assert (proof.lower, proof.upper, proof.reasons) == (optimum, optimum, ())


def test_a_side_without_a_point_is_left_open():
    """The constraint is weakly infeasible, so there is neither a point nor a ray."""
    proof = proved(least(x, cp.bmat([[x, 1], [1, 0]]) >> 0))
    assert proof.upper == INF > proof.lower and "no interior" in proof.reasons[0]


def on_a_ray():
    return least(y, cp.norm(cp.hstack([x, y - 1])) <= x, x <= 5), 1


@pytest.mark.parametrize("model", [bisection, assignment, on_a_ray])
def test_a_rational_face_is_proved_on_both_sides(model):
    """The side with the face is the upper one. The other attains no optimum, so it is looser."""
    problem, optimum = model()
    proof = proved(problem)
    assert encloses(proof, optimum, 1e-2) and proof.upper == pytest.approx(optimum, rel=1e-7)


Q = np.array([[1.0, 2, 0], [2, -2, 0], [0, 0, 3]])
b, CYCLE = cp.Variable(3, boolean=True, name="b"), 3 * np.eye(3) - 1
#: Each with Shor's bound, and the optimum if an exact point reaches it.
NONCONVEX = {
    "trust region": (least(cp.quad_form(v, Q), cp.norm(v) <= 2), -12, -12),
    "sphere": (least(cp.quad_form(v, Q), cp.sum_squares(v) == 1), -3, None),
    "triangle": (most(cp.quad_form(v, CYCLE) / 4, cp.square(v) == 1), 9 / 4, 2),
    "booleans": (most(cp.quad_form(b, CYCLE)), 9 / 4, 2),
    "box": (least(x - x * x, x >= -1, x <= 3), -6, -6),
    "outside a disc": (least(cp.sum_squares(v - 0.1), cp.sum_squares(v) >= 3), 2.43, 2.43),
}


@pytest.mark.parametrize("name", NONCONVEX)
def test_a_nonconvex_quadratic_problem_has_shors_bound(name):
    problem, bound, optimum = NONCONVEX[name]
    point = duality.verify(problem).point
    guess = {v.id: point[v] for v in problem.variables()}
    proof = prove_program(exact_problem(problem), Deadline(), guess)[0]
    sign = 1 if isinstance(problem.objective, cp.Minimize) else -1
    dual, primal = (proof.lower, proof.upper)[::sign]
    assert -1e-13 <= sign * (bound - dual) <= 1e-7 and "nonconvex" in str(proof)
    assert primal == pytest.approx(optimum or sign * INF, rel=1e-6)
    assert bool(proof.reasons) == (optimum is None)


@pytest.mark.parametrize(
    "value",
    [F(1, 10), F(-1, 3), F(22, 7), F(1, 10**300), F(10**7, 3), F(123456789012, 1000), F(7, 99991)],
)
def test_a_float_is_read_as_what_gave_it(value):
    assert str(as_written_decimal(float(value))) == str(value)


def test_any_float_is_read_as_a_number_that_gives_it():
    for value in [0.1 + 0.2, math.pi, 5e-324, 1.7e308, *np.random.default_rng(0).normal(size=200)]:
        assert float(F(str(as_written_decimal(float(value))))) == value
    assert str(as_written_decimal(math.pi)) == "3141592653589793/1000000000000000"


def test_normalized_marginals_are_feasible_as_they_were_meant():
    plan, cost = cp.Variable((3, 2), nonneg=True), np.array([[0.1, 0.2]] * 3)
    sums = cp.sum(plan, axis=1) == np.ones(3) / 3, cp.sum(plan, axis=0) == np.array([0.1, 0.9])
    problem = least(cp.sum(cp.multiply(cost, plan)), *sums)
    exactly, as_meant = proved(problem), proved(problem, reading="decimal")
    assert exactly.lower == INF and "decimal reading" in " ".join(str(exactly).split())
    assert as_meant.lower == as_meant.upper == F(19, 100) and as_meant.reading == "decimal"
    assert "shortest decimals" in " ".join(str(as_meant).split())
    with pytest.raises(duality.DualityError, match="float or decimal, not exact"):
        duality.prove(problem, reading="exact")


def test_verify_puts_proved_bounds_in_its_report(tmp_path):
    problem, optimum = bisection(22)
    report = duality.verify(problem, prove=True)
    assert report.proved.lower <= optimum <= report.proved.upper and "Proved bounds" in str(report)
    assert (report.verdict, report.evidence) == ("verified", "exact")
    assert "residuals alone" not in report.summary
    report.save(tmp_path / "report.json")
    assert duality.load(tmp_path / "report.json").proved == report.proved


def test_proved_bounds_are_in_the_users_sense_and_may_contradict():
    report = duality.verify(most(cp.log(x), x <= 2), prove=True)
    assert report.proved.lower <= math.log(2) <= report.proved.upper and report.evidence == "exact"
    report = duality.verify(least(cp.exp(x), x == 0.1, 3 * x == 0.3), prove=True)
    assert (report.evidence, report.proved.lower) == ("rounding", INF)
    assert "contradict" in report.notes[-1]
    k = cp.Variable(integer=True)
    assert duality.verify(least(k, 3 * k >= 1), prove=True).proved.lower == 1
