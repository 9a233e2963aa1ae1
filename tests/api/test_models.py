"""Models of PuLP and Pyomo, and SciPy's constraints, in the public functions."""

import numpy as np
import pulp
import pyomo.environ as pyo
import pytest
import scipy.sparse as sp
from pyomo.gdp import Disjunction
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

import duality

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def variable(model, name, *bounds):
    """PuLP 4 makes a variable through its model."""
    return getattr(model, "add_variable", pulp.LpVariable)(name, *bounds)


def in_pulp():
    model = pulp.LpProblem("plants", pulp.LpMaximize)
    a, b = variable(model, "a", 0), variable(model, "b", 0)
    model += 3 * a + 5 * b
    model += a <= 4, "one"
    model += 2 * b <= 12, "two"
    model += 3 * a + 2 * b <= 18, "three"
    return model, a, b


def in_pyomo():
    model = pyo.ConcreteModel()
    a = model.a = pyo.Var(within=pyo.NonNegativeReals)
    b = model.b = pyo.Var(within=pyo.NonNegativeReals)
    model.profit = pyo.Objective(expr=3 * a + 5 * b, sense=pyo.maximize)
    model.one = pyo.Constraint(expr=a <= 4)
    model.two = pyo.Constraint(expr=2 * b <= 12)
    model.three = pyo.Constraint(expr=3 * a + 2 * b <= 18)
    return model, a, b


@pytest.mark.parametrize("build", [in_pulp, in_pyomo])
def test_every_verb_takes_a_model(build):
    model, a, b = build()
    report = duality.verify(model)
    assert report.verdict == "verified" and report.primal_value == pytest.approx(36)
    assert report.point["b"] == pytest.approx(6) and report.multiplier("two") == pytest.approx(1.5)
    assert "two (at most)" in str(report)
    assert duality.read(model).solve() == pytest.approx(36)
    assert duality.dualize(model).problem.solve() == pytest.approx(36)
    assert duality.prove(model).upper == 36
    prices = duality.sensitivity(model).to_frame().set_index("row")
    assert list(prices.shadow_price[["one", "two", "three"]]) == pytest.approx([0, 1.5, 1])
    assert (prices.rhs_low["two"], prices.rhs_high["two"]) == pytest.approx((6, 18))
    best = {"a": 2, "b": 6}
    assert duality.check(model, best, [0, 1.5, 1]).verdict == "verified"
    assert duality.Lagrangian(model).value(best, {"one": 1}) == 36 + (4 - 2)
    point = pyo.ComponentMap([(a, 4), (b, 3)]) if build is in_pyomo else {a: 4, b: 3}
    assert duality.check(model, point).verdict == "refuted"


@pytest.mark.parametrize(
    ("build", "solve", "attribute"),
    [
        (in_pulp, lambda model: model.solve(pulp.HiGHS(msg=False)), "varValue"),
        (in_pyomo, lambda model: pyo.SolverFactory("appsi_highs").solve(model), "value"),
    ],
)
def test_assert_optimal_judges_what_the_solver_left(build, solve, attribute):
    model, a, _ = build()
    with pytest.raises(AssertionError, match="holds no solution: no value for a, b"):
        duality.assert_optimal(model)
    solve(model)
    duality.assert_optimal(model)
    setattr(a, attribute, 1.0)
    with pytest.raises(AssertionError, match="its value is 33, and a feasible point has 36"):
        duality.assert_optimal(model)


def test_pulps_constants_and_integers():
    model = pulp.LpProblem("small")
    k = variable(model, "k", None, None, "Integer")
    model += k + 10
    model += 2 * k + 1 >= -4
    report = duality.verify(model)
    assert report.primal_value == 8 and list(report.to_frame().row) == ["_C1"]


def test_pyomos_blocks_parameters_and_fixed_or_inactive_parts():
    model = pyo.ConcreteModel()
    model.x, model.held = pyo.Var([1, 2]), pyo.Var()
    model.held.fix(3)
    model.limit = pyo.Param(mutable=True, initialize=1)
    model.cost = pyo.Objective(expr=(model.x[1] - model.held) ** 2 + (model.x[2] + 4) ** 2)
    model.part = pyo.Block()
    model.part.band = pyo.Constraint([1, 2], rule=lambda _, i: (0, model.x[i] + 1, 1 + model.limit))
    model.off = pyo.Constraint(expr=model.x[1] <= -9)
    model.off.deactivate()
    report = duality.verify(model)
    assert report.verdict == "verified" and report.primal_value == pytest.approx(4 + 9)
    assert report.point["x[1]"] == pytest.approx(1)
    assert report.multiplier("part.band[1]") == pytest.approx(4)
    assert report.multiplier("part.band[2]") == pytest.approx(-6)


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (lambda m: pyo.Constraint(expr=pyo.floor(m.a) <= 9), "extra .*floor"),
        (lambda m: Disjunction(expr=[[m.a <= 1], [m.b <= 1]]), "is a Pyomo Disjunct"),
        (lambda m: pyo.Objective(expr=m.a), "several active objectives: profit, extra"),
        (lambda m: pyo.Constraint(expr=float("nan") * m.a <= 1), "extra holds NaN"),
    ],
)
def test_other_pyomo_models_are_refused_by_name(part, message):
    model, _, _ = in_pyomo()
    model.extra = part(model)
    with pytest.raises(duality.DualityError, match=message):
        duality.verify(model)


def test_an_abstract_model_is_refused():
    with pytest.raises(duality.DualityError, match="create_instance"):
        duality.verify(pyo.AbstractModel())


def distance(x):
    return (x[0] - 3) ** 2 + (x[1] + 1) ** 2


@pytest.mark.parametrize(
    "given",
    [
        {"bounds": Bounds([-np.inf, 0], [1, np.inf])},
        {"bounds": [(None, 1), (0, None)]},
        {"constraints": LinearConstraint(sp.eye_array(2), [-5, 0], [1, 0])},
        {"inequalities": [NonlinearConstraint(lambda x: x[0] ** 3, -8, 1), lambda x: -x[1]]},
        {"constraints": [{"type": "ineq", "fun": lambda x, c: [c - x[0], x[1]], "args": (1,)}]},
    ],
)
def test_scipys_constraints(given):
    report = duality.verify(duality.NonlinearProblem(distance, start=[0.5, 0.5], **given))
    assert report.verdict == "stationary" and report.point["x"] == pytest.approx([1, 0], abs=1e-6)


def test_scipys_limits_have_prices_with_their_own_signs():
    bounds = Bounds([-np.inf, 0], [1, np.inf])
    problem = duality.NonlinearProblem(distance, start=[0.5, 0.5], bounds=bounds)
    prices = duality.sensitivity(problem).to_frame()
    assert list(prices.constraint) == ["bounds, at most", "bounds, at least"]
    assert list(prices.shadow_price) == pytest.approx([-4, 2])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"bounds": Bounds([0, 0, 0], 1)}, "2 values, for 3 limits"),
        ({"bounds": [1, 2]}, "a .low, high. for each entry"),
        ({"bounds": Bounds(np.nan, 1)}, "a limit of bounds is NaN"),
        ({"constraints": [distance]}, "constraint 0 must be one of SciPy's"),
    ],
)
def test_bad_scipy_constraints(given, message):
    with pytest.raises(duality.DualityError, match=message):
        duality.verify(duality.NonlinearProblem(distance, start=[0.5, 0.5], **given))
