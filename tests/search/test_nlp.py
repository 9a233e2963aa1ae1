"""Plain functions, and smooth CVXPY problems that are not DCP."""

import math

import cvxpy as cp
import numpy as np
import pytest
from hock_schittkowski import PROBLEMS

import duality
from duality import NonlinearProblem, check, verify

HS71 = [1, 4.7429994, 3.8211503, 1.3794082]


@pytest.mark.parametrize("number", PROBLEMS)
def test_hock_schittkowski(number):
    problem, value = PROBLEMS[number]
    report = verify(problem)
    assert report.verdict == "stationary", report
    assert report.primal_value == pytest.approx(value, rel=2e-8, abs=1e-9)
    assert math.isnan(report.dual_value) and "no bound on d*" in report.notes[0]
    assert check(problem, problem.start).verdict == "refuted"


def test_a_published_point_and_its_multipliers():
    problem, _ = PROBLEMS[71]
    report = check(problem, {"x": HS71})
    assert report.verdict == "stationary"
    assert (report.local.licq, report.local.second_order) == (True, "minimum")
    found = [
        report.multiplier(0),
        report.multiplier(problem.equalities[0]),
        report.multiplier(1)[0],
    ]
    assert found == pytest.approx([0.55229366, 0.16146857, 1.08787121], rel=1e-5)
    assert check(problem, HS71, {"equality 0": 0.16146857}).verdict == "stationary"
    wrong = check(problem, HS71, {"equality 0": -0.16146857})
    assert (wrong.verdict, wrong.checks["stationarity"].passed) == ("inconclusive", False)


def circle(f):
    return NonlinearProblem(f, equalities=lambda x: x @ x - 1, start=[1, 0])


@pytest.mark.parametrize(
    ("problem", "kind", "then"),
    [
        (NonlinearProblem(lambda x: x[0] ** 2 + (x[1] ** 2 - 1) ** 2, start=[0, 0]), "saddle", 0),
        (NonlinearProblem(lambda x: (x @ x - 1) ** 2, start=[0, 0]), "maximum", 0),
        (NonlinearProblem(lambda x: x**3 + x**4, start=0), "saddle", -27 / 256),
        (NonlinearProblem(lambda x: 1e-9 * (x**2 - 1) ** 2, start=0), "maximum", 0),
        # The objective has no curvature of its own: it all comes from the constraint.
        (circle(lambda x: x[0]), "maximum", -1),
        # The bound is active with multiplier 0, and leaving it gains.
        (
            NonlinearProblem(lambda x: x**4 - x**2, inequalities=lambda x: -x, start=0),
            "saddle",
            -0.25,
        ),
    ],
)
def test_saddle_points_and_maxima_are_no_minima(problem, kind, then):
    report = check(problem, problem.start)
    assert (report.verdict, report.local.second_order) == ("refuted", kind)
    assert (report.checks["stationarity"].passed, report.checks["second_order"].passed) == (
        True,
        False,
    )
    report = verify(problem)
    assert (report.verdict, report.primal_value) == ("stationary", pytest.approx(then, abs=1e-15))


def test_a_point_just_past_an_inflection_is_no_minimum():
    assert check(NonlinearProblem(lambda x: x**3, start=1), 1e-6).verdict == "refuted"


def test_a_flat_minimum_is_left_undecided():
    report = check(NonlinearProblem(lambda x: 1 + x**4, start=1), 0)
    assert (report.verdict, report.local.second_order) == ("stationary", "undecided")


@pytest.mark.parametrize(
    ("inequalities", "point"),
    [
        ([lambda x: x[1] - (1 - x[0]) ** 3, lambda x: -x[1]], [1, 0]),
        ([lambda x: x @ x], [0, 0]),
    ],
)
def test_a_minimum_without_multipliers(inequalities, point):
    problem = NonlinearProblem(lambda x: -x[0], inequalities=inequalities, start=[0.25, 0.25])
    for report in (check(problem, point), verify(problem)):
        assert (report.verdict, report.local.mfcq) == ("inconclusive", False), report
        assert "no multiplier exists" in report.summary
        assert report.point["x"] == pytest.approx(point, abs=1e-3)


def test_mfcq_without_licq():
    problem = NonlinearProblem(lambda x: x, inequalities=[lambda x: -x, lambda x: -2 * x], start=1)
    report = verify(problem)
    assert (report.verdict, report.local.licq, report.local.mfcq) == ("stationary", False, True)
    assert report.multiplier(0) + 2 * report.multiplier(1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("x", "price", "fault"),
    [
        (0.5, 1, "primal_feasibility"),
        (1, 0, "stationarity"),
        (1, -2, "dual_feasibility"),
        (2, 4, "complementary_slackness"),
    ],
)
def test_each_check_can_fail(x, price, fault):
    problem = NonlinearProblem(lambda x: x**2, inequalities=lambda x: 1 - x, start=3)
    assert not check(problem, x, [price]).checks[fault].passed
    assert check(problem, 1, [2]).verdict == "stationary"


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_scaling_changes_no_verdict(unit):
    problem = NonlinearProblem(
        lambda x: unit * x.sum(), equalities=lambda x: (x @ x - 2) / unit, start=[1, -2]
    )
    assert verify(problem).point["x"] == pytest.approx([-1, -1])
    verdicts = [check(problem, x).verdict for x in ([-1, -1], [1, -1], [-1, -1.001])]
    assert verdicts == ["stationary", "refuted", "refuted"]


@pytest.mark.parametrize(
    ("f", "inequalities", "words"),
    [
        (lambda x: x, [], "looks unbounded"),
        (lambda x: x**2, [lambda x: x**2 + 1], "no feasible point"),
        (lambda x: abs(x) + x / 2, [], "smooth"),
        (lambda x: (x - 3) ** 2 + 1e-3 * np.sin(1e12 * x), [], "stationarity"),
    ],
)
def test_what_is_not_settled_says_why(f, inequalities, words):
    report = verify(NonlinearProblem(f, inequalities=inequalities, start=1.0))
    assert (report.verdict, words in report.summary) == ("inconclusive", True), report


def test_a_step_out_of_the_domain_is_taken_back():
    report = verify(NonlinearProblem(lambda x: 1000 * x - math.log(x), start=5.0))
    assert (report.verdict, report.point["x"]) == ("stationary", pytest.approx(1e-3))


def test_given_derivatives_are_used_and_checked():
    def problem(slope):
        return NonlinearProblem(
            lambda X: np.sum(X**2),
            inequalities=[lambda X: np.arange(6).reshape(2, 3) - X],
            start=np.full((2, 3), 9.0),
            gradient=lambda X: slope * X,
            inequality_jacobians=[lambda X: -np.eye(6)],
        )

    report = verify(problem(2))
    assert (report.verdict, report.local.derivative_error) == ("stationary", 0)
    assert report.multiplier(0) == pytest.approx(2 * np.arange(6).reshape(2, 3), abs=1e-9)
    with pytest.raises(duality.DualityError, match="derivative of the objective is wrong"):
        verify(problem(2.1))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"f": lambda x: 1 / 0}, r"objective raised ZeroDivisionError.* x = \[1\., 2\.\]"),
        ({"inequalities": [np.sum, lambda x: np.log(-x)]}, r"inequality 1 returned NaN at x = \[1"),
        ({"f": lambda x: x[0] if x[0] > 0 else np.nan}, r"objective returned NaN at x = \["),
        ({"f": lambda x: x}, "one number"),
        ({"equalities": [lambda x: None]}, "equality 0 returned None"),
        ({"inequalities": [lambda x: x[0] <= 1]}, "real numbers are needed"),
        ({"inequalities": [3]}, r"inequalities\[0\] must be a function"),
        ({"start": [np.nan]}, "start must"),
        ({"start": np.zeros(301)}, "the limit is 300"),
        ({"equality_jacobians": [np.sum]}, "1 entries, for 0"),
    ],
)
def test_bad_functions(options, words):
    with pytest.raises(duality.DualityError, match=words):
        verify(NonlinearProblem(**{"f": lambda x: x @ x, "start": [1, 2], **options}))


def test_solvers_by_name():
    problem, value = PROBLEMS[71]
    report = verify(problem, solver=["slsqp", "trust-constr"])
    assert [each.primal_value for each in report.solvers] == pytest.approx([value] * 2)
    with pytest.raises(duality.DualityError, match="OSQP cannot take"):
        verify(problem, solver="OSQP")


def test_the_lagrangian_has_a_value_and_no_dual_function():
    lagrangian = duality.Lagrangian(problem := circle(lambda x: x[0]))
    assert lagrangian.value([2, 1], [0.5]) == 2 + 0.5 * 4
    for attempt in (lambda: lagrangian.dual_function([0.5]), lambda: duality.dualize(problem)):
        with pytest.raises(duality.DualityError, match=r"no bound on d\*|no explicit dual"):
            attempt()


def test_a_cvxpy_problem_that_is_not_dcp():
    x = cp.Variable(4, bounds=[1, 5], name="x")
    rules = [cp.prod(x) >= 25, cp.sum_squares(x) == 40]
    problem = cp.Problem(cp.Minimize(x[0] * x[3] * cp.sum(x[:3]) + x[2]), rules)
    x.value = np.array([1.0, 5, 5, 1])
    report = verify(problem)
    assert (report.verdict, report.point[x]) == ("gap", pytest.approx(HS71))
    assert report.multiplier(rules[1]) == pytest.approx(0.16146857)
    assert x.value.tolist() == [1, 5, 5, 1]
    assert check(problem, {x: x.value}).verdict == "refuted"


def test_a_maximization_and_an_atoms_domain():
    t = cp.Variable(name="t")
    report = verify(cp.Problem(cp.Maximize(t * cp.exp(-t))))
    assert (report.primal_value, report.local.second_order) == (pytest.approx(1 / np.e), "maximum")
    report = verify(cp.Problem(cp.Minimize(t**3 + cp.log(t + 2))))
    assert (report.verdict, report.primal_value) == ("verified", pytest.approx(np.log(2)))
    assert "domain of power" in report.notes[0]


def test_steep_sides_do_not_excuse_a_slope_along_the_valley():
    problem = NonlinearProblem(lambda x: (x[0] - x[1]) ** 2 + x[0], start=[1, 1])
    assert check(problem, [-1e12, -1e12]).verdict != "stationary"


def test_a_multiplier_that_should_be_zero_does_not_spoil_a_near_optimum():
    assert check(PROBLEMS[6][0], [1 + 2e-9, 1 + 2e-9]).verdict == "stationary"


@pytest.mark.parametrize(("x", "verdict"), [(-5e-7, "stationary"), (-5e-4, "refuted")])
def test_a_point_is_as_far_from_a_narrow_wedge_as_from_its_tip(x, verdict):
    """|y| <= x/1000. At (−5e-4, 0) each row is missed by only 5e-7, but the tip is 5e-4 away."""
    rows = [lambda p: p[1] - p[0] / 1000, lambda p: -p[1] - p[0] / 1000]
    problem = duality.NonlinearProblem(lambda p: p[0], inequalities=rows, start=[1, 0])
    report = check(problem, [x, 0])
    assert report.verdict == verdict
    assert report.checks["primal_feasibility"].value == pytest.approx(-x, abs=1e-6)
