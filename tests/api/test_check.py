"""`check` on points that are right, and on points that are spoiled in one way each."""

import cvxpy as cp
import numpy as np
import pytest
from problems_with_duals import PAIRS, maximize, minimize

import duality
from duality.conic import cones
from duality.derive.raw_dual import derive
from duality.judge.points import DualPoint, PrimalPoint
from duality.judge.rays import Descent, _is_descent, infeasibility_bound
from duality.model.build import build_model

x = cp.Variable(2, name="x")
floor, cap = (x >= np.array([1.0, 2.0])).set_label("floor"), (x <= 5).set_label("cap")
#: The optimum is 11 at (1, 2), with multipliers (3, 4) and (0, 0).
LP = minimize(np.array([3.0, 4.0]) @ x, floor, cap)
#: The values of these points are equal, but one of them is infeasible and so bounds nothing.
UNMEASURED = ("weak_duality", "strong_duality")


def failures(report):
    return {name for name, check in report.checks.items() if not check.passed}


def test_the_optimum_passes_all_six():
    report = duality.check(LP, {x: [1, 2]}, [[3, 4], [0, 0]])
    assert (report.verdict, len(report.checks), failures(report)) == ("verified", 6, set())


@pytest.mark.parametrize(
    ("point", "multipliers", "failed", "verdict"),
    [
        ([2, 2], [[3, 4], [0, 0]], {"strong_duality", "complementary_slackness"}, "refuted"),
        ([1, 2], [[1, 5], [0, 0]], {"stationarity", *UNMEASURED}, "inconclusive"),
        ([1, 2], [[4, 4], [1, 0]], {"strong_duality", "complementary_slackness"}, "inconclusive"),
        # The two rows' terms cancel in the gap.
        (
            [1.4, 1.7],
            [[3, 4], [0, 0]],
            {"primal_feasibility", "complementary_slackness", *UNMEASURED},
            "refuted",
        ),
        (
            [1, 2],
            [[2, 4], [-1, 0]],
            {"dual_feasibility", "weak_duality", "strong_duality", "complementary_slackness"},
            "inconclusive",
        ),
    ],
)
def test_each_check_fails_when_it_should(point, multipliers, failed, verdict):
    report = duality.check(LP, {"x": point}, multipliers)
    assert (failures(report), report.verdict) == (failed, verdict)
    assert report.multiplier(floor) == pytest.approx(multipliers[0])


def test_the_worst_row_is_named_and_the_suboptimality_bounded():
    assert "violates floor[1] by 0.5" in duality.check(LP, {x: [0.99, 1.5]}).summary
    report = duality.check(LP, {x: [1, 3]})
    assert "within 4 of the optimum" in report.notes[0]
    assert report.to_frame()["gap_share"].tolist() == pytest.approx([0, 1, 0, 0])
    assert "floor[1]" in str(report)


def test_missing_multipliers_are_recovered():
    report = duality.check(LP, {x: [1, 2]}, {cap: [0, 0]})
    assert (report.verdict, report.multiplier("floor")) == ("verified", pytest.approx([3, 4]))


def test_flipped_signs_get_a_hint():
    report = duality.check(LP, {x: [1, 2]}, {floor: [-3, -4]})
    assert "looks flipped on floor" in " ".join(report.notes)
    assert "the point is optimal" in report.summary
    equality = minimize(3 * x[0] + x[1], x == 2)
    assert "flipped" in " ".join(duality.check(equality, {x: [2, 2]}, [[3, 1]]).notes)
    assert "flipped" not in " ".join(duality.check(equality, {x: [2, 2]}, [[-9, 5]]).notes)


def test_a_kink_needs_no_gradient():
    problem = minimize(cp.sum_squares(x - np.array([3, 0.5])) / 2 + cp.norm1(x))
    assert duality.check(problem, {x: [2, 0]}).verdict == "verified"
    assert failures(duality.check(problem, {x: [2, 0.01]})) == {"stationarity", "strong_duality"}


S = cp.Variable((2, 2), symmetric=True, name="S")
t = cp.Variable(name="t")


@pytest.mark.parametrize(
    ("problem", "point", "words"),
    [
        (minimize(cp.sum(x) - cp.sum(cp.sqrt(x))), {x: [-1, 1]}, "domain of power"),
        (minimize(cp.trace(S), S >> 0), {S: [[0, 1], [-1, 0]]}, "S is not symmetric"),
        (minimize(cp.trace(S), S >> 0), {S: [[-1e-3, 1], [1, 1e9]]}, "violates constraint 0"),
        (minimize(-1e-7 * t, t >= 0, t <= 1e7), {t: 0}, "a feasible point has -1"),
        (minimize(t, t >= 1e-8), {t: 2e-8}, "not optimal"),
        (minimize(t, t >= 1e-7, t <= 0), {t: 1e-7}, "infeasible"),
        (maximize(t, t >= 0, t <= 1e-7), {t: 0}, "not optimal"),
        (minimize(1e9 * t + x[0], t >= 0, x >= 50), {t: -1e-7, x: [50, 50]}, "infeasible"),
        (maximize(t, t >= 0), {t: 1e9}, "unbounded"),
    ],
)
def test_refutations(problem, point, words):
    report = duality.check(problem, point)
    assert report.verdict == "refuted"
    assert words in report.summary


def test_a_solvers_noise_is_forgiven():
    assert duality.check(minimize(t, t >= 0), {t: 1e-7}).verdict == "verified"
    assert duality.check(minimize(t, t >= 0), {t: -1e-12}).verdict == "verified"
    problem = minimize(x[0] + 2 * x[1], x >= 0, cp.sum(x) == 1)
    assert duality.check(problem, {x: [1 + 1e-8, -1e-8]}).verdict == "verified"


@pytest.mark.parametrize("name", ["svm_row_by_row", "max_cut_relaxation", "transport", "lasso"])
def test_cvxpys_own_multipliers_have_our_signs(name):
    problem, _ = PAIRS[name]()
    problem.solve(solver="CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
    point = {variable: variable.value for variable in problem.variables()}
    multipliers = [each.dual_value for each in problem.constraints]
    assert duality.check(problem, point, multipliers).verdict == "verified"


@pytest.mark.parametrize(
    ("point", "multipliers", "words"),
    [
        ({}, None, "no value for the variable x"),
        ({"z": 1}, None, "no variable z"),
        ({x: [1, 2, 3]}, None, r"shape \(3,\)"),
        ({x: [1, np.nan]}, None, "NaN"),
        ({x: ["a", "b"]}, None, "not an array of numbers"),
        ({x: [1j, 2]}, None, "complex"),
        ([1, 2], None, "must map"),
        ({x: [1, 2]}, [[3, 4]], "1 multipliers were given for 2"),
        ({x: [1, 2]}, {"roof": 1}, "no constraint roof"),
        ({x: [1, 2]}, {0: 1}, "multiplier of floor has shape"),
    ],
)
def test_bad_points(point, multipliers, words):
    with pytest.raises(duality.DualityError, match=words):
        duality.check(LP, point, multipliers)


def test_assert_optimal():
    z = cp.Variable(name="z")
    problem = minimize(cp.square(z - 1), z >= 2)
    with pytest.raises(AssertionError, match="has not been solved"):
        duality.assert_optimal(problem)
    problem.solve()
    duality.assert_optimal(problem)
    z.value = 3.0
    with pytest.raises(AssertionError, match="its value is 4, and a feasible point has 1"):
        duality.assert_optimal(problem)


def test_sensitivity_frame():
    z = cp.Variable(2)
    rows = [z[0] >= 1, 2 * z[0] >= 2, z[1] >= 2, z[1] <= 9, cp.sum_squares(z) <= 100]
    frame = duality.verify(minimize(3 * z[0] + 4 * z[1], *rows)).to_frame()
    assert frame["slack"].tolist() == pytest.approx([0, 0, 0, 7, 95], abs=1e-6)
    assert frame["active"].tolist() == [True, True, True, False, False]
    assert frame["degenerate"].tolist() == [True, True, False, False, False]
    assert frame["multiplier"][2] == pytest.approx(4)
    assert frame["multiplier"][0] + 2 * frame["multiplier"][1] == pytest.approx(3)


@pytest.mark.parametrize(
    ("constraint", "inside", "outside"),
    [
        (cp.SOC(t, x), [[5.0], [3.0, 4.0]], [[4.9], [3.0, 4.0]]),
        (cp.ExpCone(t, t, t), [1.0, 1.0, 2.72], [1.0, 1.0, 2.7]),
        (cp.ExpCone(t, t, t), [-1.0, 0.0, 0.0], [1.0, 0.0, 5.0]),
        (cp.PowCone3D(t, t, t, 0.5), [1.0, 4.0, -2.0], [1.0, 4.0, -2.1]),
        (cp.PowConeND(x, t, np.full(2, 0.5)), [[1.0, 4.0], [2.0]], [[-1.0, 4.0], [0.0]]),
        (S >> 0, [np.ones((2, 2))], [[[1, 1.1], [1.1, 1]]]),
    ],
)
def test_cone_membership(constraint, inside, outside):
    assert np.max(cones.violation(constraint, [*map(np.array, inside)])) < 1e-15
    assert np.max(cones.violation(constraint, [*map(np.array, outside)])) > 1e-3


def dual_point(raw, *multipliers):
    parts = (each.parts[0] for each in raw.multipliers)
    return {part.id: np.array(m, float) for part, m in zip(parts, multipliers, strict=True)}


def test_a_spoiled_ray_is_no_ray():
    def accepts(upper, *weights):
        raw = derive(build_model(minimize(0, t >= 1, t <= upper), freeze=True))
        return infeasibility_bound(DualPoint(raw, dual_point(raw, *weights))) is not None

    assert accepts(0, 1, 1)
    assert not accepts(0, 1, 1 - 1e-13)
    assert not accepts(1 - 1e-15, 1, 1)
    assert not accepts(1, 1, 1)
    assert not accepts(2, -1, -1)


def test_a_direction_that_leaves_the_set_or_turns_back_is_no_descent():
    def accepts(problem):
        model = build_model(problem, freeze=True)
        key = model.variables[0].id
        start = PrimalPoint(model, {key: np.array(0.0)})
        return _is_descent(Descent(start, {key: np.array(1.0)}, 1.0), 1e-6)

    assert accepts(maximize(t, t >= 0))
    assert not accepts(maximize(t, t <= 1e4))
    assert not accepts(maximize(t - 1e-5 * t**2))
