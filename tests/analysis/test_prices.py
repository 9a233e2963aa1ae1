"""Shadow prices: their intervals and ranges, the conventions for giving them, and conflicts."""

import re

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import duality
from duality.analysis.sensitivity.refined_optimum import Refined

INF = np.inf
PLANTS = "max\n 3a + 5b - c\nst\n one: a <= 4\n two: 2b <= 12\n three: -3a - 2b - c >= -18\nend"
BEST = {"a": 2, "b": 6, "c": 0}


@pytest.fixture
def plants(tmp_path):
    (tmp_path / "plants.lp").write_text(PLANTS)
    return tmp_path / "plants.lp"


def numbers(frame):
    return frame.iloc[:, 2:].to_numpy(float)


def test_the_textbook_ranges(plants):
    found = duality.sensitivity(duality.read(plants))
    rows, columns = found.to_frame(), found.reduced_costs()
    assert " ".join(rows) == "constraint row shadow_price price_low price_high rhs_low rhs_high"
    expected = [[0, 0, 0, 2, INF], [1.5, 1.5, 1.5, 6, 18], [-1, -1, -1, -24, -12]]
    assert numbers(rows)[:3] == pytest.approx(np.array(expected))
    expected = [[2, 0, 0, 7.5], [6, 0, 2, INF], [0, -2, -INF, 1]]
    assert numbers(columns)[:, :4] == pytest.approx(np.array(expected))


@pytest.mark.parametrize("seed", range(4))
def test_intervals_and_ranges_are_those_of_the_value_function(seed):
    """Small whole numbers make the LP degenerate. SciPy gives its optimum at other right sides."""
    rng = np.random.default_rng(seed)
    A, c = rng.integers(1, 3, (6, 3)), rng.integers(1, 3, 3)
    b = A @ rng.integers(0, 3, 3) + rng.integers(0, 2, 6)
    x = cp.Variable(3, nonneg=True)
    written = [A[i] @ x <= b[i] for i in range(6)] if seed % 2 else [A @ x <= b]
    rows = duality.sensitivity(cp.Problem(cp.Maximize(c @ x), written)).to_frame()

    def gain(i, side):
        optima = (linprog(-c, A, np.where(np.arange(6) == i, each, b)).fun for each in (b[i], side))
        before, after = (INF if each is None else each for each in optima)
        return before - after

    for i, (price, low, high, least, most) in enumerate(numbers(rows)[:6]):
        slopes = gain(i, b[i] + 1e-3) / 1e-3, gain(i, b[i] - 1e-3) / -1e-3
        assert (low, high) == pytest.approx(slopes, abs=1e-6)
        for end, way in ((least, -1), (min(most, 1e3), 1)):
            assert gain(i, end) == pytest.approx(price * (end - b[i]), abs=1e-6)
            assert end == 1e3 or gain(i, end + way / 10) < price * (end + way / 10 - b[i]) - 1e-6


def test_a_kink_of_the_objective_and_twin_rows_of_a_qp():
    x = cp.Variable()
    kink = duality.sensitivity(cp.Problem(cp.Minimize(cp.abs(x)), [x == 0])).to_frame()
    assert (kink.price_low[0], kink.price_high[0]) == pytest.approx((-1, 1))
    twins = duality.sensitivity(cp.Problem(cp.Minimize(x**2), [x >= 1, 2 * x >= 2])).to_frame()
    assert twins[["price_low", "price_high"]].to_numpy() == pytest.approx(
        np.array([[0, 2], [0, 1]])
    )
    assert twins.rhs_low.isna().all()


def test_a_tiny_variable_that_matters_is_not_taken_for_noise():
    x = cp.Variable(2, nonneg=True)
    rows = [x[0] <= 4e8, 2e5 * x[1] <= 0.012]
    found = duality.sensitivity(cp.Problem(cp.Maximize(3e-7 * x[0] + 5e6 * x[1]), rows))
    assert list(found.reduced_costs().value) == pytest.approx([4e8, 6e-8], rel=1e-9, abs=0)
    assert list(found.to_frame().shadow_price) == pytest.approx([3e-7, 25, 0, 0])
    assert found.to_frame().rhs_low.isna().all() and "too badly scaled" in found.notes[0]


def test_curved_rows():
    x = cp.Variable(2)
    alone = duality.sensitivity(cp.Problem(cp.Maximize(cp.sum(x)), [cp.sum_squares(x) <= 2]))
    assert numbers(alone.to_frame())[0, :3] == pytest.approx([0.5] * 3, rel=1e-5)
    tangent = duality.sensitivity(cp.Problem(cp.Maximize(x[0]), [cp.norm(x) <= 1, x[0] <= 1]))
    assert numbers(tangent.to_frame())[:, 1:3] == pytest.approx(np.array([[0, 1]] * 2), abs=1e-3)


def test_the_price_of_a_norm_that_is_squared_is_still_per_unit_of_its_radius():
    """max x² + 2y² over ‖(x, y)‖ <= r is 2r², whose slope at r = 3 is 12."""
    x = cp.Variable(2)
    problem = cp.Problem(cp.Maximize(x[0] ** 2 + 2 * x[1] ** 2), [cp.norm(x) <= 3])
    assert duality.sensitivity(problem).to_frame().shadow_price[0] == pytest.approx(12)
    assert duality.check(problem, {x: [0, 3]}, [12], convention="shadow").verdict == "verified"


def test_with_integers_the_price_is_that_with_them_fixed():
    p, u = cp.Variable(2), cp.Variable(2, boolean=True)
    demand = (cp.sum(p) == 60).set_label("demand")
    problem = cp.Problem(
        cp.Minimize(np.array([20, 50]) @ p + np.array([1000, 100]) @ u),
        [demand, p >= 0, p <= cp.multiply([100, 40], u)],
    )
    found = duality.sensitivity(problem)
    assert numbers(found.to_frame())[0] == pytest.approx([20, 20, 20, 0, 100])
    assert "integer variables are fixed" in str(found)
    assert found.report.multiplier(demand) == pytest.approx(-30)
    sections = {section.title: section for section in found.report.sections}
    assert ("demand", "20") in [row[:2] for row in sections["Binding rows"].parts[1].rows]
    assert "Largest multipliers of the relaxation" in sections


def test_without_an_optimum_there_are_no_prices():
    x = cp.Variable()
    found = duality.sensitivity(cp.Problem(cp.Minimize(x), [x >= 3, x <= 2]))
    assert str(found).count("INFEASIBLE") == 1
    with pytest.raises(duality.DualityError, match="no prices, since no point satisfies"):
        found.to_frame()


def test_the_command_saves_csv_in_which_a_name_stays_text(run, tmp_path):
    (tmp_path / "a.lp").write_text(PLANTS.replace("two", "@two"))
    status, out, _ = run("sensitivity", tmp_path / "a.lp", "-o", tmp_path / "a.csv")
    assert status == 0 and "@two" in out
    assert pd.read_csv(tmp_path / "a.csv").set_index("row").rhs_high["'@two"] == pytest.approx(18)
    (tmp_path / "a.lp").write_text("max\n x\nend")
    assert run("sensitivity", tmp_path / "a.lp")[0] == 1


def test_each_convention_is_accepted_only_under_its_name(plants):
    problem, prices = duality.read(plants), {"one": 0, "two": 1.5, "three": -1}
    multipliers = {"two": 1.5, "three": 1}
    assert duality.check(problem, BEST, multipliers).verdict == "verified"
    assert (
        duality.check(problem, pd.Series(BEST), prices, convention="shadow").verdict == "verified"
    )
    assert (
        "three (at least) is given as -1, where 1 is right"
        in duality.check(problem, BEST, prices).notes[0]
    )
    wrong = duality.check(problem, BEST, multipliers, convention="shadow")
    assert (
        wrong.notes[0] == "The shadow price of three (at least) is given as 1, where -1 is right."
    )
    with pytest.raises(duality.DualityError, match="lagrangian or shadow"):
        duality.check(problem, BEST, prices, convention="gurobi")


def test_the_flag_for_the_convention(run, plants, tmp_path):
    (tmp_path / "p.csv").write_text("a,2\nb,6\nc,0\nmultiplier:three,-1\n")
    command = "check", plants, "--point", tmp_path / "p.csv"
    assert (run(*command)[0], run(*command, "--convention", "shadow")[0]) == (1, 0)


def test_shadow_prices_of_a_cvxpy_problem():
    """min x² + y + z: the optimum's slopes in the three right sides are 4, 1 and 1."""
    x, y, z = cp.Variable(), cp.Variable(), cp.Variable()
    problem = cp.Problem(cp.Minimize(x**2 + y + z), [x == 2, y >= 1, z >= 0 * x + 3])
    point = {x: 2, y: 1, z: 3}
    assert duality.check(problem, point, [4, 1, 1], convention="shadow").verdict == "verified"
    assert duality.check(problem, point, [4, -1, 1], convention="shadow").verdict != "verified"


def test_a_choice_among_right_multipliers_is_not_blamed():
    x = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(cp.sum(x)), [x[0] >= 1, x[0] >= 1, x[1] >= 1])
    report = duality.check(problem, {x: [1, 1]}, [0.3, 0.7, 5])
    assert report.notes[0] == "The multiplier of constraint 2 is given as 5, where 1 is right."


def test_right_multipliers_are_not_blamed_for_a_wrong_point():
    x = cp.Variable(2)
    problem = cp.Problem(cp.Maximize(x[0]), [cp.norm(x) <= 1, x[0] <= 1])
    report = duality.check(problem, {x: [0, 0]}, [0.9, 0.1])
    assert report.verdict == "refuted" and "is right" not in str(report)


def test_wrong_multipliers_of_plain_functions_are_named():
    problem = duality.NonlinearProblem(lambda x: x @ x, inequalities=lambda x: 1 - x, start=[3.0])
    assert (
        "inequality 0 is given as 3, where 2 is right" in duality.check(problem, [1], [3]).notes[0]
    )


def in_conflict(report):
    rows = report.to_frame()
    return [*rows[rows.active][["constraint", "row"]].itertuples(index=False, name=None)]


def test_the_rows_that_leave_no_integer_point():
    k, y = cp.Variable(3, integer=True), cp.Variable()
    rows = [k >= [0, 2.3, 0], y >= 0, k[0] + k[2] <= 5 + y, k <= [9, 2.7, 9]]
    report = duality.verify(cp.Problem(cp.Minimize(cp.sum(k)), rows))
    assert in_conflict(report) == [("constraint 0", 1), ("constraint 3", 1)]
    assert "in conflict are constraint 0[1], constraint 3[1]." in report.summary


def test_the_rows_in_conflict_of_plain_functions_are_a_local_finding():
    rows = [lambda x: 3 - x[0], lambda x: x[1] - 1, lambda x: x[0] - 2]
    problem = duality.NonlinearProblem(lambda x: x @ x, inequalities=rows, start=[0.0, 0])
    report = duality.verify(problem, solver="SLSQP")
    assert in_conflict(report) == [("inequality 0", 0), ("inequality 2", 0)]
    assert report.verdict == "inconclusive" and "local finding" in report.summary


def curved_intervals():
    """A problem, and the slopes of its optimum to the two sides in each of its first rows."""
    x, y, v, X = cp.Variable(), cp.Variable(), cp.Variable(3), cp.Variable((2, 2), PSD=True)
    low, high, c = cp.Minimize, cp.Maximize, np.array([2, 3, 6]) / 7
    return {
        "a large term": (low(cp.exp(x) + y), [x >= 0, y >= 1e5], [[1, 1], [1, 1]]),
        "a large constant": (high(cp.log(x) + 1e9), [x <= 2, 2 * x <= 4], [[0, 0.5], [0, 0.25]]),
        "a large cost": (
            low(cp.norm(cp.hstack([x, 1])) + 1e5 * y),
            [x >= 1, x >= 1, y >= 0],
            [[0, 0.5**0.5]] * 2,
        ),
        "a nearly binding row": (low(cp.exp(x)), [x >= 0, x >= -1e-8], [[1, 1], [0, 0]]),
        "a scaled row": (low(cp.exp(x)), [1e6 * x >= 0, 1e-6 * x >= -1e-9], [[1e-6] * 2, [0, 0]]),
        "a far origin": (low(x - 1.7e9), [x >= 1.7e9, x >= 1.7e9 - 600], [[1, 1], [0, 0]]),
        "a tangent": (high(c @ v), [cp.norm(v) <= 1, c @ v <= 1], [[0, 1]] * 2),
        "a slack curved row": (low(x), [x >= 1, cp.log_sum_exp(v) <= x, v == -9], [[1, 1], [0, 0]]),
        "a power cone": (low(cp.power(x, 1.7, approx=False)), [x >= 1], [[1.7, 1.7]]),
        "an eigenvalue": (low(cp.sum(X) + X[0, 0] + X[1, 1]), [cp.trace(X) == 1], [[1, 1]]),
        "a double eigenvalue": (low(cp.lambda_max(X)), [cp.trace(X) >= 2], [[0.5, 0.5]]),
    }


@pytest.mark.parametrize("name", curved_intervals())
def test_intervals_against_closed_forms(name):
    objective, rows, ends = curved_intervals()[name]
    found = numbers(duality.sensitivity(cp.Problem(objective, rows)).to_frame())[: len(ends)]
    assert found[:, 1:3] == pytest.approx(np.array(ends), rel=1e-8, abs=1e-12)
    assert np.all((found[:, 1] <= found[:, 0]) & (found[:, 0] <= found[:, 2]))


def test_an_end_that_is_not_known_has_its_reason():
    """‖b‖ has the slopes ±1 at 0, and the multiplier of x² <= 0 does not exist."""
    v, x = cp.Variable(2), cp.Variable()
    for objective, row, reason in [
        (cp.norm(v), v == 0, "corner of a cone"),
        (x + cp.exp(cp.abs(v[0]) + 5), x**2 <= 0, "KKT conditions to rounding"),
    ]:
        found = duality.sensitivity(cp.Problem(cp.Minimize(objective), [row]))
        assert found.to_frame().price_low.isna().all() and reason in " ".join(found.notes)
    assert found.to_frame().shadow_price.isna().all()


def test_a_refined_answer_that_the_judge_rejects_is_not_used(monkeypatch):
    x, restore = cp.Variable(), Refined.restore
    monkeypatch.setattr(Refined, "restore", lambda self, x, z: restore(self, x, 2 * z))
    rows = duality.sensitivity(cp.Problem(cp.Minimize(3 * x), [x >= 1])).to_frame()
    assert np.isnan(numbers(rows)).all()


def test_rows_with_no_variable_or_no_limit():
    z, x = cp.Variable(integer=True), cp.Variable(2)
    rows = [z <= 2, z <= 2.5, x <= [1, INF], cp.sum(x) <= 4]
    found = duality.sensitivity(cp.Problem(cp.Maximize(z + 2 * x[0] + x[1]), rows))
    expected = [[0, 0, INF, 2, INF], [0, 0, 0, 2, INF], [1, 1, 1, -INF, INF], [0, 0, 0, 3, INF]]
    assert numbers(found.to_frame())[:4] == pytest.approx(np.array(expected))


@pytest.mark.parametrize(
    "bound",
    [
        lambda X: [X.T >= 0],
        lambda X: [cp.vec(X, order="C") >= 0],
        lambda X: [cp.reshape(X, (1, 4), order="F") - 1 >= 0],
        lambda X: [-2 * X <= 0],
        lambda X: [cp.multiply([[1, 5], [2, 7]], X) / 3 >= 1],
        lambda X: [cp.diag(X) >= 0, cp.hstack([X[0, 1], 3 * X[1, 0]]) == 1],
    ],
)
def test_reduced_costs_however_the_bounds_are_spelled(bound):
    X, costs = cp.Variable((2, 2)), np.array([[1.0, 2], [3, 4]])
    problem = cp.Problem(cp.Maximize(-cp.sum(cp.multiply(costs, X))), bound(X))
    assert [*duality.sensitivity(problem).reduced_costs().reduced_cost] == pytest.approx(
        -costs.ravel()
    )


def priced_rows():
    """Problems whose first row binds, and costs 1 for each unit by which it is tightened."""
    x, t, v = cp.Variable(name="x"), cp.Variable(name="t"), cp.Variable(6, name="v")
    a, b = cp.Variable(name="a", pos=True), cp.Variable(name="b", pos=True)
    w, A = cp.Variable(6, name="w"), np.eye(6) + 1
    return {
        "a margin": (cp.sum(v), [cp.sum(v) >= 1 - t, t <= 0]),
        "two variables": (x, [x >= t, t >= 1]),
        "an epigraph": (t, [t >= cp.abs(x), x >= 1]),
        "a curved row": (t, [cp.log(x) >= 1 - t, x <= 1]),
        "data on the left": (x, [cp.Constant(1) == x]),
        "a loop": (A.sum(0) @ w, [*(A[i] @ w >= 1 - t for i in range(6)), t <= 0]),
        "a loop of two spellings": (cp.sum(v), [-v[0] <= -1, *(v[i] >= 1 for i in range(1, 6))]),
        "nonconvex": (-(x**2) / 2, [-(x**2) / 2 >= t, t >= -1]),
        "geometric": (a * b, [a * b >= (c := cp.Variable(name="c", pos=True)), c >= 2]),
    }


@pytest.mark.parametrize("name", priced_rows())
def test_the_sign_of_a_price_suits_the_printed_row(name):
    objective, rows = priced_rows()[name]
    found = duality.sensitivity(cp.Problem(cp.Minimize(objective), rows))
    sections = {section.title: section for section in found.report.sections}
    primal = sections.get("Geometric program") or sections["Primal"]
    row = primal.parts[0].lines[1].math.text
    assert not row.startswith("1 =")
    price = -1 if re.search("[≤≥=]", row)[0] == "≤" else 1
    assert found.to_frame().shadow_price[0] == pytest.approx(price)
    if name != "geometric":
        shown = {cells[0]: float(cells[1]) for cells in sections["Binding rows"].parts[1].rows}
        assert shown["constraint 0"] == pytest.approx(price)


def test_a_binding_row_with_no_terms_is_in_the_report():
    x = cp.Variable()
    rows = duality.verify(cp.Problem(cp.Minimize(cp.exp(x)), [x >= 0, x >= -0.01])).to_frame()
    assert [*rows.active] == [True, False]
