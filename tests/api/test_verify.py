"""What `verify` and `Lagrangian` promise around the verdict."""

import pickle
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from problems_with_duals import PAIRS, maximize, minimize, optimum, size

import duality
from duality.api.proofs import with_proof
from duality.conic import attempts, solvers
from duality.runtime.deadline import Deadline
from duality.search.proof_methods import ProofSearch

x, v = cp.Variable(name="x"), cp.Variable(3, name="v")
QP = minimize(cp.square(x - 3), x <= 1)


def test_the_users_problem_is_untouched():
    problem, _ = PAIRS["svm_with_an_attribute"]()
    problem.variables()[0].value = np.arange(5.0)
    text = str(problem)
    report = duality.verify(problem, solver=["OSQP", "SCS"])
    duality.check(problem, report.point)
    optimum(duality.dualize(problem).problem)
    assert (str(problem), problem.status, problem.constraints[0].dual_value) == (text, None, None)
    assert [each.value is None for each in problem.variables()] == [False, True, True]
    assert problem.variables()[0].value.tolist() == [0, 1, 2, 3, 4]
    assert pickle.loads(pickle.dumps(report)).primal_value == report.primal_value


@pytest.mark.parametrize(
    ("problem", "words"),
    [
        (
            minimize(cp.norm1(v) + cp.exp(cp.sqrt(x))),
            r"exp\(√x\) .* neither convex.* norm1 is not smooth",
        ),
        (minimize(cp.minimum(x, 1)), "objective must be convex, but .* is concave"),
        (minimize(x, (cp.norm1(v) >= 1).set_label("ring")), "ring must be concave, but ‖v‖₁"),
        (minimize(x, cp.abs(x) == 1), r"must be affine, but \|x\|"),
        (
            minimize(cp.quad_form(v, cp.psd_wrap(np.diag([-1.0, 1, 1]))), cp.abs(v) <= 1),
            "eigenvalues from -1",
        ),
        (minimize(cp.quad_form(v, sp.diags_array([1.0, -1e-3, 1])), cp.abs(v) <= 1), "indefinite"),
        (minimize(cp.lambda_max(cp.Variable((2, 2), integer=True))), "integer variables, and"),
        (minimize(x, cp.FiniteSet(x, [1, 2])), "FiniteSet"),
        (minimize(x, x >= np.nan), "constraint 0 holds NaN"),
        (minimize(x, x >= np.inf), "constraint 0 holds inf"),
        (minimize(x / 0.0), "divides by 0"),
        (minimize(x, x >= cp.Parameter(name="q")), "parameter q has no value"),
        ("x >= 1", "expected a cvxpy.Problem"),
    ],
)
def test_refusals_name_their_cause(problem, words):
    """A tree can verify the first six, but they have no dual to write down."""
    with pytest.raises(duality.DualityError, match=words):
        duality.verify(problem, solver="CLARABEL")


def test_deep_nesting_works_up_to_a_limit(monkeypatch):
    deep = x
    for _ in range(100):
        deep = 0.99 * (deep - 1)
    problem = minimize(cp.square(deep), x == 0)
    assert duality.verify(problem).primal_value == pytest.approx((99 * (1 - 0.99**100)) ** 2)
    monkeypatch.setattr("duality.model.build.MAX_DEPTH", 150)
    with pytest.raises(duality.DualityError, match="nested more than 150 deep"):
        duality.dualize(problem)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"solver": "nope"}, "no solver named nope"),
        ({"solver": "OSQP"}, "OSQP cannot take the primal problem, which has exponential"),
        ({"solver": "SCIPY"}, "SCIPY cannot take the primal"),
        ({"tol": 0}, "tol must be"),
        ({"time_limit": -1}, "time limit must be"),
        ({"dual": minimize(x)}, "your dual must maximize"),
        ({"dual": maximize(x**2)}, "in your dual, the problem is not DCP"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(duality.DualityError, match=words):
        duality.verify(minimize(cp.exp(x) - x), **options)


def test_a_large_semidefinite_block_is_kept_from_clarabel():
    problem = minimize(x, x * sp.eye_array(201) >> sp.eye_array(201))
    with pytest.raises(duality.DualityError, match="order 201"):
        duality.verify(problem, solver="CLARABEL")
    report = duality.verify(problem)
    assert (report.primal_value, report.runs[0].solver) == (pytest.approx(1), "QICS")


def test_a_missing_ecos_is_explained(monkeypatch):
    monkeypatch.setattr(attempts, "find_spec", lambda name: None)
    with pytest.raises(duality.DualityError, match="ECOS is not installed"):
        duality.verify(QP, solver="ECOS")


def test_any_solver_that_cvxpy_has_works_by_name():
    report = duality.verify(minimize(3 * x, x >= 2), solver="scipy")
    assert (report.verdict, report.multiplier(0)) == ("verified", pytest.approx(3))
    assert {run.solver for run in report.runs} == {"SCIPY"}


def swap(monkeypatch, name, adapter):
    monkeypatch.setitem(solvers.BACKENDS, name, replace(solvers.BACKENDS[name], adapter=adapter))


CURVED = minimize(x, cp.square(x - 3) <= 1)


def test_a_solvers_exception_is_one_failed_attempt(monkeypatch):
    swap(monkeypatch, "CLARABEL", lambda *_: 1 / 0)
    report = duality.verify(CURVED)
    assert (report.verdict, report.primal_value) == ("verified", pytest.approx(2))
    assert report.runs[0].status == "failed: division by zero"
    assert duality.verify(CURVED, solver="CLARABEL").verdict == "inconclusive"


@pytest.mark.parametrize("claim", ["optimal", "infeasible", "unbounded"])
def test_a_false_claim_is_caught(monkeypatch, claim):
    def lie(form, *_):
        return solvers.Answer(claim, np.full(len(form.q), 3.0), np.ones(len(form.b)))

    swap(monkeypatch, "CLARABEL", lie)
    assert duality.verify(CURVED, solver="CLARABEL").verdict == "inconclusive"
    first = duality.verify(CURVED).runs[0]
    assert (first.status, first.finding) == (
        claim,
        "not optimal" if claim == "optimal" else "wrong",
    )
    both = duality.verify(CURVED, solver=["CLARABEL", "ECOS"])
    assert (both.verdict, both.notes) == ("verified", ("CLARABEL alone gives inconclusive.",))


def test_the_search_stops_at_the_time_limit():
    report = duality.verify(maximize(cp.log(x), x >= 1), time_limit=1e-9)
    assert (report.verdict, len(report.runs)) == ("inconclusive", 1)
    assert "longer time limit" in report.summary


a = cp.Variable(nonneg=True)


@pytest.mark.parametrize(
    ("dual", "failed", "words"),
    [
        (maximize(2 * a - a**2 / 4), set(), "reaches the same value"),
        (maximize(2 * a - a**2 / 8), {"weak_duality", "strong_duality"}, "breaks weak duality"),
        (maximize(2 * a), {"weak_duality", "strong_duality"}, "breaks weak duality"),
        (maximize(2 * a - a**2 / 2), {"strong_duality"}, "leaves a gap"),
        (maximize(a, a <= -1), {"strong_duality"}, "leaves a gap"),
    ],
)
def test_the_authors_own_dual(dual, failed, words):
    report = duality.verify(QP, dual=dual)
    assert {name for name, check in report.checks.items() if not check.passed} == failed
    assert report.verdict == ("refuted" if failed else "verified")
    assert words in str(report)


def test_lagrangian_of_a_qp():
    L = duality.Lagrangian(QP)
    assert L.value({x: 2}, [5]) == 1 + 5
    for multiplier in (0, 1, 4, 9):
        assert L.dual_function([multiplier]) == pytest.approx(2 * multiplier - multiplier**2 / 4)


def test_lagrangian_of_an_lp_is_minus_infinity_off_the_dual_feasible_set():
    L = duality.Lagrangian(minimize(3 * x, x >= 2))
    assert [L.dual_function([m]) for m in (2.9, 3, 3.1)] == [-np.inf, 6, -np.inf]
    assert L.dual_function([3 + 1e-10]) == pytest.approx(6)


def test_lagrangian_of_a_maximization_with_an_attribute():
    z, price = cp.Variable(nonneg=True), cp.Parameter(value=3.0)
    cap = z <= 2
    L = duality.Lagrangian(maximize(price * z, cap))
    assert L.value({z: 1}, {cap: 5}) == 3 + 5
    assert (L.dual_function([5]), L.dual_function([1])) == (pytest.approx(10), np.inf)
    price.value = 1.0
    assert L.dual_function([1]) == pytest.approx(2)


def test_lagrangian_with_domains_and_cones():
    L = duality.Lagrangian(minimize(-cp.sqrt(x), cp.square(x) <= 1))
    assert L.value({x: -1}, [1]) == np.inf
    assert L.dual_function([0.25]) == pytest.approx(-1, abs=1e-6)
    with pytest.raises(duality.DualityError, match="negative"):
        L.dual_function([-1])
    cone = duality.Lagrangian(minimize(x, cp.SOC(x, v - 1)))
    assert cone.value({x: 2, v: np.zeros(3)}, [[1, [1, 0, 0]]]) == 2 - 2 + 1


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "attributes",
    [
        {"diag": True},
        {"sparsity": ([0, 1], [1, 2])},
        {"NSD": True},
        {"nonpos": True},
        {"symmetric": True, "nonneg": True},
        {"bounds": [cp.Parameter(value=-0.2), 0.3]},
        {"hermitian": True},
        {"imag": True},
        {"complex": True, "PSD": True},
    ],
    ids=str,
)
def test_variable_attributes(attributes):
    rng, X = np.random.default_rng(0), cp.Variable((3, 3), **attributes)
    target = rng.normal(size=(3, 3)) + (1j * rng.normal(size=(3, 3)) if X.is_complex() else 0)
    problem = minimize(cp.sum_squares(X - target) + cp.abs(cp.sum(X)))
    report, dual = duality.verify(problem), duality.dualize(problem).problem
    assert report.verdict == "verified"
    assert [report.dual_value, optimum(dual)] == pytest.approx([optimum(problem)] * 2, rel=1e-6)


def test_atoms_that_are_inlined():
    s, u = cp.Variable(nonneg=True), cp.Variable(3)
    problem = minimize(cp.perspective(cp.sum_squares(v) + 1, s), v == [1, 2, 2])
    assert duality.verify(problem).primal_value == pytest.approx(6)
    assert duality.check(problem, {v: [1, 2, 2], s: 3}).verdict == "verified"
    assert duality.check(problem, {v: [1, 2, 2], s: 1}).verdict == "refuted"
    dual = duality.dualize(minimize(cp.suppfunc(u, [cp.norm(u) <= 2])(v), v == [1, 2, 2]))
    assert (optimum(dual.problem), dual.fallbacks) == (pytest.approx(6), ("suppfunc",))


def test_rows_are_stacked_and_keep_their_own_multipliers():
    z, caps = cp.Variable(200, name="z"), cp.Parameter(200, value=np.arange(200.0), name="c")
    rows = [z[i] <= caps[i] for i in reversed(range(200))]
    problem = minimize(cp.sum_squares(z - 100) / 2, *rows)
    dual = duality.dualize(problem)
    assert (size(dual.problem), len(dual.problem.constraints)) == (200, 1)
    optimum(dual.problem)
    assert dual.multiplier(rows[-11]).value == pytest.approx(90)
    assert duality.verify(problem).multiplier(rows[-11]) == pytest.approx(90)


def test_sparse_data_stays_sparse():
    """As a dense matrix, this one would take 80 GB."""
    n = 100_000
    z, band = cp.Variable(n), sp.diags_array([-1.0, 3, -1], offsets=[-1, 0, 1], shape=(n, n))
    skew = cp.Constant(sp.csc_array(sp.triu(band)), name="S")
    objective = cp.quad_form(z, band) + cp.norm1(skew @ z - 1) + cp.tv(z)
    dual = duality.dualize(minimize(objective, skew @ z <= 1, z[::2] >= 0))
    assert "Sᵀ" in str(dual)
    assert dual.problem.get_problem_data(cp.OSQP)[0]["A"].nnz <= 20 * n


def test_a_dual_that_divides_by_a_zero_weight_says_so():
    weight = cp.Parameter(nonneg=True, value=0.0, name="lam")
    dual = duality.dualize(minimize(cp.sum_squares(v - 1) + weight * cp.sum_squares(v)))
    with pytest.raises(duality.DualityError, match="lam is not 0"):
        dual.problem.solve()


def test_a_value_outside_the_proved_bounds_is_not_verified():
    x = cp.Variable()
    found, other = (cp.Problem(cp.Minimize(x), [x >= floor]) for floor in (1, 2))
    report = with_proof(duality.verify(found), other, ProofSearch(other), Deadline())
    assert report.verdict == "inconclusive" and report.proved.lower == 2
