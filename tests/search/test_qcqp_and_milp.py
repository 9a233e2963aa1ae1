"""Nonconvex quadratic problems, and integer variables."""

import itertools

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import duality
from duality import check, verify
from duality.paper.typeset.document import Plot
from duality.search.classification import family_of

x, Y = cp.Variable(2, name="x"), cp.Variable((2, 3), name="Y")
BOWL = -2 * x[0] ** 2 + x[1] ** 2 + 2 * x[0]
VALUES = np.array([6, 5, 4])


def minimize(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))


def knapsack(capacity=6):
    z = cp.Variable(3, boolean=True, name="z")
    return cp.Problem(cp.Maximize(VALUES @ z), [4 * cp.sum(z) <= capacity])


def curve_of(report):
    plots = [p for s in report.sections for p in s.parts if isinstance(p, Plot)]
    (curve,) = (s for plot in plots for s in plot.series if s.label == "dual function")
    return np.array(curve.x), np.array(curve.y)


@pytest.mark.parametrize("objective", [BOWL, cp.quad_form(x, np.diag([-2, 1])) + 2 * x[0]])
@pytest.mark.parametrize(
    "ball", [cp.sum_squares(x) <= 1, x @ x <= 1, cp.norm(x) <= 1, cp.norm(x) ** 2 == 1]
)
def test_the_trust_region_problem(objective, ball):
    report = verify(minimize(objective, ball))
    assert report.verdict == "verified", report
    found = [report.primal_value, report.dual_value, *report.point[x], report.multiplier(ball)]
    assert found == pytest.approx([-4, -4, -1, 0, 3], abs=1e-9)


@pytest.mark.parametrize("sense", [1, -1])
def test_its_dual(sense):
    """g(α) = −α − 1/(α − 2) for α > 2."""
    ball = cp.sum_squares(x) <= 1
    problem = cp.Problem((cp.Minimize if sense > 0 else cp.Maximize)(sense * BOWL), [ball])
    dual, lagrangian = duality.dualize(problem), duality.Lagrangian(problem)
    assert dual.problem.solve(solver="CLARABEL") == pytest.approx(-4 * sense, abs=1e-6)
    assert dual.multiplier(ball).value == pytest.approx(3, abs=1e-3)
    assert dual.primal_point()[x] == pytest.approx([-1, 0])
    assert "⪰" in str(dual) and r"\succeq" in dual.latex()
    assert [sense * lagrangian.dual_function([a]) for a in (1, 2, 4)] == [-np.inf, -np.inf, -4.5]
    assert lagrangian.value({x: [1, 1]}, [3]) == sense * 4
    prices, values = curve_of(verify(problem))
    assert sense * values == pytest.approx(-prices - 1 / (prices - 2))


@pytest.mark.parametrize(
    ("point", "verdict"),
    [([-1, 0], "verified"), ([1, 0], "refuted"), ([0.5, 0], "refuted"), ([-1.001, 0], "refuted")],
)
def test_points_of_the_trust_region_problem(point, verdict):
    assert check(minimize(BOWL, x @ x <= 1), {x: point}).verdict == verdict


@pytest.mark.parametrize(
    ("problem", "verdict", "primal", "dual"),
    [
        # The hard case: the Lagrangian is singular at the optimum, of which there are two.
        (minimize(-2 * x[0] ** 2 + x[1] ** 2 + 3 * x[1], x @ x <= 1), "verified", -2.75, -2.75),
        (minimize(x @ x, x[0] * x[1] >= 1), "verified", 2, 2),
        (minimize(-1e-9 * cp.sum_squares(x), x**2 <= 1e6), "verified", -2e-3, -2e-3),
        # Linear constraints cannot bend the Lagrangian back.
        (minimize(x[0] * x[1], x >= -1, x <= 1), "gap", -1, -np.inf),
        (minimize(x[0] * x[1], x @ x <= 1, x[0] >= 2), "infeasible", np.inf, np.inf),
        (minimize(x[0] * x[1]), "unbounded", -np.inf, -np.inf),
    ],
)
def test_brackets(problem, verdict, primal, dual):
    report = verify(problem)
    assert (report.verdict, report.dual_value) == (verdict, pytest.approx(dual)), report
    assert primal is None or report.primal_value == pytest.approx(primal)


@pytest.mark.parametrize("attributes", [{}, {"boolean": True}])
def test_max_cut_of_a_five_cycle(attributes):
    z = cp.Variable(5, **attributes)
    cut = cp.sum_squares(z - z[[1, 2, 3, 4, 0]])
    report = verify(cp.Problem(cp.Maximize(cut), [] if attributes else [z**2 == z]))
    assert report.verdict == "gap"
    assert [report.primal_value, report.dual_value] == pytest.approx([4, (25 + 5 * 5**0.5) / 8])


@pytest.mark.parametrize(
    "expression",
    [
        Y @ Y.T,
        x @ Y,
        Y.T @ (x + 1),
        cp.multiply(Y, x[0] - 2),
        cp.multiply(Y, Y[::-1]),
        cp.outer(x, x) / 3,
        cp.square(Y + 1)[1] * 2,
        cp.sum_squares(Y, axis=0),
        cp.sum_squares(Y, axis=1),
        cp.quad_over_lin(x - 1, 4),
        cp.quad_form(Y[:, 0] + x, np.array([[1, 2], [2, -3]])),
        cp.quad_form(x, -np.eye(2)) + cp.trace(Y.T @ Y),
    ],
    ids=lambda _: "",
)
def test_quadratic_forms_have_cvxpys_values(expression):
    problem = minimize(x[0] * x[1] + cp.sum(Y), expression == 1)
    quadratics, rng = family_of(problem).shor.quadratics, np.random.default_rng(0)
    x.value, Y.value = rng.normal(size=2), rng.normal(size=(2, 3))
    found = quadratics.evaluate(np.append(x.value, Y.value.ravel(order="F")))
    expected = [problem.objective.value, *np.ravel(expression.value - 1, order="F")]
    x.value = Y.value = None
    assert found == pytest.approx(expected)


@settings(max_examples=8)
@given(st.integers(0, 10**6))
@example(1124)  # Every start near the relaxation's solution leads to an infeasible point.
def test_random_quadratics_against_a_grid(seed):
    rng, points = np.random.default_rng(seed), np.mgrid[-1:1:301j, -1:1:301j].reshape(2, -1)
    forms = [
        (rng.integers(-3, 4, (2, 2)), rng.integers(-2, 3, 2)) for _ in range(rng.integers(1, 4))
    ]
    written = [x @ (A @ x) + b @ x for A, b in forms]
    f, *others = (np.sum(points * (A @ points), axis=0) + b @ points for A, b in forms)
    best = f[np.all([np.sum(points**2, axis=0) <= 1, *(g <= 0.2 for g in others)], axis=0)].min()
    problem = minimize(written[0], x @ x <= 1, *(g <= 0.2 for g in written[1:]))
    report = verify(problem)
    assert report.verdict in ("verified", "gap"), report
    assert report.dual_value <= best + 1e-6
    assert report.primal_value <= best + 1e-6
    near = check(problem, {x: report.point[x] * 0.99})
    assert not near.optimal or near.primal_value <= best + 1e-6


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.booleans())
def test_random_boolean_problems_against_all_points(seed, is_quadratic):
    rng, z = np.random.default_rng(seed), cp.Variable(4, boolean=True)
    points = np.array([*itertools.product((0, 1), repeat=4)])
    c, A, b = rng.integers(-5, 6, 4), rng.integers(-3, 6, (2, 4)), rng.integers(0, 7, 2)
    Q = rng.integers(-3, 4, (4, 4)) * is_quadratic
    values = np.where(
        np.all(points @ A.T <= b, axis=1), points @ c + np.sum(points @ Q * points, 1), np.inf
    )
    problem = minimize(
        c @ z + (z @ (Q @ z) if is_quadratic else 0), A[0] @ z <= b[0], A[1] @ z <= b[1]
    )
    reports = [verify(problem)] + [
        duality.Lagrangian(problem, keep=[0]).maximize() for _ in range(not is_quadratic)
    ]
    for report in reports:
        assert report.primal_value == pytest.approx(values.min(), abs=1e-9)
        assert report.dual_value <= values.min() + 1e-6
        assert report.verdict == (
            "verified" if values.min() - report.dual_value < 1e-4 else "gap"
        ), report
    assert reports[-1].dual_value >= reports[0].dual_value - 1e-6
    k = rng.integers(16)
    assert (check(problem, {z: points[k]}).verdict == "refuted") == (values[k] > values.min())


def test_a_named_solver_is_for_the_sdp():
    assert verify(minimize(BOWL, x @ x <= 1), solver="SCS").verdict == "verified"
    with pytest.raises(duality.DualityError, match="an SDP, which OSQP cannot take"):
        verify(minimize(BOWL, x @ x <= 1), solver="OSQP")


def test_a_slope_along_a_flat_direction_leaves_no_bound():
    report = verify(minimize((x[0] - x[1]) * (x[0] - x[1]) + x[0]))
    assert report.verdict == "unbounded" and not report.dual_value > -np.inf


def test_the_knapsack_has_a_gap():
    report = verify(problem := knapsack())
    assert (report.verdict, report.primal_value, report.dual_value) == (
        "gap",
        6,
        pytest.approx(8.5),
    )
    assert (report.multiplier(0), report.point["z"].tolist()) == (pytest.approx(1.25), [1, 0, 0])
    assert report.evidence == "exact" and "rests on HiGHS's search" not in str(report)
    assert duality.dualize(problem).problem.solve() == pytest.approx(8.5)
    prices, values = curve_of(report)
    assert values == pytest.approx(6 * prices + np.maximum(VALUES - 4 * prices[:, None], 0).sum(1))
    assert verify(knapsack(8)).verdict == "verified"


@pytest.mark.parametrize(
    ("point", "verdict", "words"),
    [
        ([1, 0, 0], "gap", "integer optimum is 6"),
        ([0, 1, 0], "refuted", "a feasible point has 6"),
        ([1, 0.5, 0], "refuted", "0.5 from a whole number"),
        ([1, 1, 0], "refuted", "violates constraint 0 by 2"),
        ([2, -1, 0], "refuted", "bound of z"),
    ],
)
def test_points_of_the_knapsack(point, verdict, words):
    report = check(knapsack(), {"z": point})
    assert (report.verdict, words in report.summary) == (verdict, True), report
    assert report.checks["integrality"].passed == (0.5 not in point)


k, pair = cp.Variable(integer=True), cp.Variable(2, integer=[(1,)])


@pytest.mark.parametrize(
    ("problem", "verdict", "primal", "dual"),
    [
        (minimize(k, 2 * k >= 1), "gap", 1, 0.5),
        (minimize(cp.Variable(integer=True, bounds=[0.5, 3])), "verified", 1, 1),
        (minimize(cp.sum(pair), pair >= 0.25), "gap", 1.25, 0.5),
        (minimize(cp.abs(k - 0.4) + 7), "gap", 7.4, 7),
        (minimize(k, 2 * k == 1), "infeasible", np.inf, 0.5),
        (minimize(k, k >= 1, k <= 0), "infeasible", np.inf, np.inf),
        (minimize(k, k <= 0), "unbounded", -np.inf, -np.inf),
    ],
)
def test_integer_problems(problem, verdict, primal, dual):
    report = verify(problem)
    assert report.verdict == verdict, report
    assert [report.primal_value, report.dual_value] == pytest.approx([primal, dual])


def test_an_unbounded_relaxation_needs_an_integer_point():
    assert verify(minimize(x[0], 2 * k == 1)).verdict == "infeasible"


def test_keeping_a_constraint_tightens_the_bound():
    """Fisher's example (An applications oriented guide to Lagrangian relaxation, 1985)."""
    z = cp.Variable(4, boolean=True, name="z")
    weight, pairs = np.array([8, 2, 1, 4]) @ z <= 10, [z[0] + z[1] <= 1, z[2] + z[3] <= 1]
    problem = cp.Problem(cp.Maximize(np.array([16, 10, 0, 4]) @ z), [weight, *pairs])
    loose, tight = (
        duality.Lagrangian(problem, keep=pairs),
        duality.Lagrangian(problem, keep=[weight]),
    )
    assert [loose.dual_function([u]) for u in (0, 1, 6)] == pytest.approx([20, 18, 60])
    assert loose.value({z: [1, 0, 0, 1]}, {weight: 2}) == 20 - 2 * 2
    report = loose.maximize()
    assert (report.verdict, report.primal_value, report.dual_value) == (
        "gap",
        16,
        pytest.approx(18),
    )
    assert report.multiplier(weight) == pytest.approx(1)
    report = tight.maximize()
    assert (report.verdict, report.dual_value) == ("verified", pytest.approx(16))
    assert "over" in str(tight)
    with pytest.raises(duality.DualityError, match="is kept"):
        tight.dual_function([1, 1, 1])


def test_the_ascent_where_the_lagrangian_is_unbounded():
    """Keeping 2a >= 1 gives a >= 1. The price of b >= a + ½ must be exactly 1."""
    a, b = cp.Variable(integer=True), cp.Variable(integer=True)
    report = duality.Lagrangian(minimize(b, 2 * a >= 1, b >= a + 0.5), keep=[0]).maximize()
    assert (report.verdict, report.primal_value, report.dual_value) == (
        "gap",
        2,
        pytest.approx(1.5),
    )


def test_keep_on_a_convex_problem():
    lagrangian = duality.Lagrangian(minimize(cp.sum_squares(x), x[0] >= 1, x[1] >= 2), keep=[0])
    assert lagrangian.dual_function([2]) == pytest.approx(1 + 4 - 1)


def test_assert_optimal_takes_an_integer_optimum():
    (problem := knapsack()).solve(solver="HIGHS")
    duality.assert_optimal(problem)
    problem.variables()[0].value = np.array([0, 0, 1])
    with pytest.raises(AssertionError, match="not optimal"):
        duality.assert_optimal(problem)
