"""Suprema and infima, against counterparts by hand and direct solves of the inner problems."""

import copy
import pickle

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from problems_with_duals import maximize, minimize, optimum
from research_models import K, V
from robust_models import CASES, data

import duality
from duality import DualityError, infimum, supremum

pytestmark = pytest.mark.filterwarnings("ignore")
BOX = np.vstack([np.eye(3), -np.eye(3)])


def close(value):
    return pytest.approx(value, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_the_counterpart_agrees_with_the_one_by_hand(name):
    problem, by_hand = CASES[name]()
    best, report = optimum(by_hand), duality.verify(problem)
    assert (report.verdict, report.primal_value) == ("verified", close(best))
    assert report.checks["inner_duality"].passed and "Worst cases" in str(report)
    assert optimum(problem) == close(best)


SETS = [
    lambda u, rng: [cp.norm(u) <= 1],
    lambda u, rng: [cp.norm1(u) <= 2, cp.abs(u) <= 1],
    lambda u, rng: [rng.normal(size=(5, 3)) @ u <= 1, cp.norm(u, 3) <= 2],
    lambda u, rng: [cp.sum(cp.exp(u)) <= 6, u >= -2],
    lambda u, rng: [cp.quad_form(u, np.eye(3) + 0.5) <= 2, cp.sum(u) == 0.5],
    lambda u, rng: [cp.sum(cp.entr(u + 1)) >= -0.5],
    lambda u, rng: [cp.diag(u) + 1 << 4 * np.eye(3), u >= -1],
]
SADDLES = [
    lambda u, x, A: u @ A @ x,
    lambda u, x, A: u @ x - cp.sum_squares(A @ u) + cp.norm1(x),
    lambda u, x, A: cp.exp(x) @ cp.sqrt(u + 3),
    lambda u, x, A: cp.min(A @ u) + cp.sum(cp.multiply(u, x)) + cp.log_sum_exp(x),
    lambda u, x, A: cp.minimum(cp.sqrt(u + 3), 2) @ cp.square(A @ x),
]


@given(st.integers(0, 10**6), st.sampled_from(SETS), st.sampled_from(SADDLES), st.booleans())
def test_the_value_and_the_counterpart_equal_a_direct_solve(seed, rows, saddle, is_infimum):
    A, at = data(3, 3, seed=seed), data(3, seed=seed + 1)
    x, u, sign = cp.Variable(3), cp.Variable(3), -1 if is_infimum else 1
    constraints = rows(u, np.random.default_rng(seed))
    direct = sign * optimum(maximize(saddle(u, cp.Constant(at), A), *constraints))
    extremum = (infimum if is_infimum else supremum)(sign * saddle(u, x, A), u, constraints)
    x.value = at
    assert extremum.value == close(direct)
    pinned = (maximize if is_infimum else minimize)(extremum, x == at)
    assert optimum(pinned) == pytest.approx(direct, rel=1e-5, abs=1e-5)


def polytope():
    x, u = V("x", 3), V("u", 3)
    return x, u, [K("D", BOX) @ u <= K("d", np.ones(6))]


def test_the_counterparts_print_as_in_a_paper():
    x, u, rows = polytope()
    assert str(supremum(u @ x, u, rows)) == "min{dᵀα : Dᵀα = x, α ≥ 0}"
    dual = duality.dualize(maximize(u @ x, *rows), outer=[x])
    assert str(dual) == "minimize    dᵀα\nsubject to  Dᵀα = x\n            α ≥ 0"
    assert supremum(u @ x, u, rows).latex() == dual.latex()
    budget = [cp.norm_inf(u) <= 1, cp.norm1(u) <= cp.Parameter(nonneg=True, name="Gamma")]
    assert str(supremum(u @ x, u, budget)) == "min{Σᵢ (|xᵢ| − t)₊ + Γt : t ≥ 0}"
    returns = (K("mu", np.ones(3)) + K("P", data(3, 3)) @ u) @ x
    assert str(infimum(returns, u, cp.norm(u) <= 1)) == "μᵀx − ‖Pᵀx‖₂"


def test_an_outer_variable_is_the_users_own_in_the_dual():
    x, u, rows = polytope()
    dual = duality.dualize(maximize(u @ x, *rows), outer=x, names={rows[0]: "y"})
    at = np.array([1.0, -2, 3])
    assert optimum(
        cp.Problem(dual.problem.objective, [*dual.problem.constraints, x == at])
    ) == close(6)
    assert dual.multiplier(rows[0]).value == close([1, 0, 3, 0, 2, 0])
    assert dual.primal_point()[u] == close([1, -1, 1])
    assert "dᵀy" in str(dual)


def test_an_outer_variable_in_a_right_side_multiplies_its_multiplier():
    x, y = V("x", 2), V("y", 2)
    dual = duality.dualize(minimize(cp.sum_squares(y) / 2, y >= x), outer=[x])
    assert str(dual) == "maximize    xᵀα − ½‖α‖²\nsubject to  α ≥ 0"


@pytest.mark.parametrize("solver", [None, "OSQP", "ECOS", "SCS", "CLARABEL", "HIGHS"])
def test_any_solver_takes_it_beside_a_square_and_parameters(solver):
    """This is the lasso's soft threshold."""
    x, u, radius = V("x", 3), V("u", 3), cp.Parameter(nonneg=True)
    target = np.array([3.0, -0.5, -2])
    problem = minimize(cp.sum_squares(x - target) / 2 + supremum(u @ x, u, BOX @ u <= radius))
    for radius.value in (1.0, 0.25):
        problem.solve(solver=solver, enforce_dpp=True)
        shrunk = np.sign(target) * np.maximum(abs(target) - radius.value, 0)
        assert x.value == pytest.approx(shrunk, abs=1e-3)


def test_a_solve_stays_finite_on_the_edge_of_a_supremums_domain():
    """The supremum is 0 on the line x₀ = 3x₁, and infinite beside it, where SCS will stop."""
    x, u = V("x", 2), V("u", 2)
    problem = minimize(cp.sum_squares(x - [4, -2]) + supremum(u @ x, u, 3 * u[0] + u[1] == 0))
    assert problem.solve(solver="SCS", eps=1e-3) == pytest.approx(10, abs=0.05)
    x.value = np.array([3, 1.001])
    assert problem.objective.value == np.inf


def test_a_solver_without_the_cone_says_so():
    x, u = V("x", 3), V("u", 3)
    with pytest.raises(cp.SolverError):
        minimize(supremum(u @ x, u, cp.SOC(cp.Constant(1.0), u)), x >= 1).solve(solver="HIGHS")


def test_integer_outer_variables():
    """Any two of the four items fit if one weight strays by 2, and no three do."""
    x, u = V("x", 4, boolean=True), V("u", 4)
    weight = supremum((3 + u) @ x, u, [u >= 0, cp.sum(u) <= 2])
    problem = maximize(np.array([5, 4, 3, 2]) @ x, weight <= 10)
    assert problem.solve(solver="HIGHS") == close(9)
    assert duality.verify(problem).primal_value == close(9)
    duality.assert_optimal(problem)
    assert duality.check(problem, {x: [1, 1, 1, 0]}).verdict == "refuted"


def test_the_value_is_the_supremum_even_where_its_constraint_is_slack():
    x, u, rows = polytope()
    worst = supremum(u @ x, u, rows)
    assert worst.value is None
    optimum(minimize(cp.sum_squares(x - [1, -2, 3]), worst <= 100))
    assert (worst.value, (2 * worst + 1).value) == (close(6), close(13))
    assert worst.worst_case()[u] == close([1, -1, 1])


def test_a_point_is_judged_without_the_counterparts_variables():
    x, u, rows = polytope()
    worst = supremum(u @ x, u, rows)
    problem = maximize(np.array([3, 2, 1]) @ x, worst <= 1)
    points = [[1, 0, 0], [0, 1, 0], [1, 1, 0]]
    verdicts = [duality.check(problem, {x: each}).verdict for each in points]
    assert verdicts == ["verified", "refuted", "refuted"]
    assert duality.check(problem, {x: [1 + 3e-7, 0, 0]}).verdict == "verified"
    assert "violates constraint 0 by 1" in duality.check(problem, {x: [1, 1, 0]}).summary
    assert duality.Lagrangian(problem).value({x: [1, 1, 1]}, [2]) == close(6 - 2 * (3 - 1))
    report = duality.verify(problem)
    assert list(report.point) == ["x"] and x.value is None
    assert report.multiplier(problem.constraints[0]) == close(3)
    assert worst.worst_case(report.point)["u"][0] == close(1)


def test_each_entry_has_its_own_worst_case():
    x, u = V("x"), V("u")
    worst = supremum(u * x * np.array([1, -1]), u, cp.abs(u) <= 2)
    x.value = 3
    assert worst.value == close([6, 6])
    assert [case[u] for case in worst.worst_case()] == close([2, -2])
    assert "For each entry" in str(worst.counterpart)


def test_it_survives_pickling_and_copying():
    problem, by_hand = CASES["polytope"]()
    str(problem)
    for twin in (pickle.loads(pickle.dumps(problem)), copy.deepcopy(problem)):
        assert optimum(twin) == close(optimum(by_hand))


@pytest.mark.parametrize("is_objective", [False, True])
def test_an_empty_set_is_reported(is_objective):
    x, u = V("x", 2), V("u", 2)
    worst = supremum(u @ x, u, [u >= 1, u <= 0])
    rows = [cp.abs(x) <= 1]
    problem = minimize(worst, *rows) if is_objective else minimize(cp.sum(x), worst <= 1, *rows)
    report = duality.verify(problem)
    assert report.verdict == "inconclusive" and "over u is empty" in report.summary
    assert not report.checks["inner_feasibility"].passed
    assert duality.sensitivity(problem).report.summary == report.summary
    x.value = np.ones(2)
    assert worst.value == -np.inf
    with pytest.raises(DualityError, match="its set is empty"):
        worst.worst_case()


def test_an_unbounded_set_is_reported():
    x, u = V("x", 2), V("u", 2)
    worst = supremum(u @ x, u, u >= 0)
    report = duality.verify(minimize(worst, x >= 1))
    assert report.verdict == "infeasible" and "over u is unbounded" in report.summary
    report = duality.verify(maximize(cp.sum(x), worst <= 1))
    assert report.verdict == "verified" and "over u is unbounded" in " ".join(report.notes)
    x.value = np.ones(2)
    assert worst.value == np.inf
    with pytest.raises(DualityError, match="its set is unbounded"):
        worst.worst_case()


def test_a_gap_in_the_inner_problem_withdraws_the_verdict():
    """On this set u₁ = 0, so the supremum at x = 1 is 0; the dual cannot get below 1."""
    x, u = V("x"), V("u", 2)
    matrix = cp.bmat([[0, u[0], 0], [u[0], u[1], 0], [0, 0, u[0] + 1]])
    worst = supremum(-x * u[0], u, matrix >> 0)
    report = duality.verify(minimize(cp.square(x - 1), worst <= 5))
    assert report.verdict == "inconclusive" and "has a duality gap" in report.summary


x, u, t = V("x", 2), V("u", 2), V("t")


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: supremum(cp.norm(x + u), u, u <= 1), r"‖x \+ u‖₂ is neither"),
        (lambda: supremum(u @ x + cp.sum_squares(u), u), "must be concave, but"),
        (lambda: supremum(u @ x - cp.norm1(x), u), "convex in the outer variables"),
        (lambda: infimum(u @ x + cp.norm1(x), u), "concave in the outer variables"),
        (lambda: supremum(u @ cp.abs(x), u, cp.abs(u) <= 1), "needs a sign"),
        (lambda: supremum(x @ cp.log(u), u, u <= 1), "xᵢ log uᵢ is neither convex nor concave"),
        (lambda: supremum(t * (u @ x), u), "is neither"),
        (lambda: supremum(u @ x, u, cp.norm(u) <= t), "holds t, which is not in `over`"),
        (lambda: supremum(u @ x, u, cp.norm(u) >= 1), "constraint 0 must be concave"),
        (lambda: supremum(u @ x, u[0]), "whole variables"),
        (lambda: supremum(u @ x, []), "at least one"),
        (lambda: supremum(u @ x, u, [True]), "takes constraints, not bool"),
        (lambda: supremum(3, u), "takes a CVXPY expression"),
        (lambda: duality.verify(maximize(supremum(u @ x, u, cp.abs(u) <= 1))), "must be concave"),
        (lambda: duality.verify(minimize(supremum(u @ x, u, u == 1) + x[0] * x[1])), "x₀x₁"),
        (lambda: duality.prove(minimize(supremum(u @ x, u, cp.abs(u) <= 1))), "supremum"),
    ],
)
def test_what_is_refused(build, message):
    with pytest.raises(DualityError, match=message):
        build()
