"""The objects of PuLP and Pyomo work wherever a name does.

The model is max 4a + 3b with 2a + b <= 10 and a + b <= 7: 24 at (3, 4), with the prices 1 and 2.
"""

import pickle

import cvxpy as cp
import pulp
import pyomo.environ as pyo
import pytest
from pyomo import dae

import duality


def with_pulp(by_key=False):
    model = pulp.LpProblem("bakery", pulp.LpMaximize)
    make = {name: model.add_variable(name, 0) for name in "ab"}
    rows = {"flour": 2 * make["a"] + make["b"] <= 10, "oven": make["a"] + make["b"] <= 7}
    model += 4 * make["a"] + 3 * make["b"]
    if by_key:
        model.extend(rows)
    else:
        model += rows["flour"]
        model += rows["oven"]
    return model, make, rows


def with_pyomo():
    model = pyo.ConcreteModel()
    model.make, model.spare = pyo.Var(["a", "b"], within=pyo.NonNegativeReals), pyo.Var()
    a, b = model.make.values()
    model.gain = pyo.Objective(expr=4 * a + 3 * b, sense=pyo.maximize)
    rows = {"flour": 2 * a + b <= 10, "oven": a + b <= 7}
    model.limit = pyo.Constraint(list(rows), rule=lambda _, name: rows[name])
    return model, model.make, model.limit


@pytest.mark.parametrize("build", [with_pulp, with_pyomo])
def test_objects_in_reports_and_duals(build):
    model, make, rows = build()
    report, dual = duality.verify(model), duality.dualize(model)
    assert (report.point[make["b"]], report.multiplier(rows["oven"])) == pytest.approx((4, 2))
    assert dict(report.point[make]) == pytest.approx({"a": 3, "b": 4})
    assert dict(report.multiplier(rows)) == pytest.approx({"flour": 1, "oven": 2})
    assert report.multiplier(make["a"]) == pytest.approx(0, abs=1e-7)
    dual.problem.solve(solver="CLARABEL")
    assert dual.multiplier(rows["oven"]).value == pytest.approx(2, abs=1e-6)
    assert dual.multiplier(rows)["flour"].value == pytest.approx(1, abs=1e-6)
    assert dual.primal_point()[make["a"]] == pytest.approx(3, abs=1e-6)
    assert pickle.loads(pickle.dumps(report)).point[make["b"]] == pytest.approx(4)


@pytest.mark.parametrize(("build", "keyed"), [(with_pulp, dict), (with_pyomo, pyo.ComponentMap)])
def test_objects_in_points_and_multipliers(build, keyed):
    model, make, rows = build()
    point = keyed([(make["a"], 3), (make["b"], 4)])
    right, swapped = (keyed(zip(rows.values(), each, strict=True)) for each in ((1, 2), (2, 1)))
    assert duality.check(model, point, right) and not duality.check(model, point, swapped)
    assert duality.Lagrangian(model).dual_function(right) == pytest.approx(24)
    with pytest.raises(duality.DualityError, match="no constraint"):
        duality.verify(model).multiplier(with_pulp()[1]["a"] <= 1)


def test_indexed_components_as_keys():
    model, make, rows = with_pyomo()
    for point in {"make": {"a": 3, "b": 4}}, pyo.ComponentMap([(make, [3, 4]), (model.spare, 0)]):
        assert duality.check(model, point, {rows: {"flour": 1, "oven": 2}})
        assert not duality.check(model, point, {"limit": [2, 1]})
    assert list(duality.verify(model).multiplier("limit")) == pytest.approx([1, 2])
    with pytest.raises(duality.DualityError, match="make has no index 'c'"):
        duality.check(model, {"make": {"a": 3, "c": 4}})
    with pytest.raises(duality.DualityError, match="make needs 2 numbers"):
        duality.check(model, {"make": [3]})


def test_a_fixed_variable():
    """With a fixed at 2, b = 5 is best."""
    model, make, _ = with_pyomo()
    make["a"].fix(2)
    assert duality.check(model, {"make[a]": 2, "make[b]": 5}).primal_value == 23
    assert dict(duality.verify(model).point[make]) == pytest.approx({"a": 2, "b": 5})
    with pytest.raises(duality.DualityError, match=r"make\[a\] is fixed at 2"):
        duality.check(model, {"make": {"a": 3, "b": 5}})


def test_pulp_names_rows_by_their_keys():
    model, _, _ = with_pulp(by_key=True)
    assert duality.verify(model).multiplier("oven") == pytest.approx(2)


@pytest.mark.parametrize(("hours", "verdict"), [(7, "verified"), (8, "refuted")])
def test_a_model_as_the_authors_dual(hours, verdict):
    own = pulp.LpProblem("prices")
    p, q = own.add_variable("p", 0), own.add_variable("q", 0)
    own += 10 * p + hours * q
    own += 2 * p + q >= 4
    own += p + q >= 3
    assert duality.verify(with_pyomo()[0], dual=own).verdict == verdict


def test_an_equal_constraint_of_pulp_will_do():
    model, make, _ = with_pulp()
    assert duality.verify(model).multiplier(make["a"] + make["b"] <= 7) == pytest.approx(2)


def test_a_category_that_pulp_does_not_know():
    model, make, _ = with_pulp()
    make["a"].cat = "integer"
    with pytest.raises(duality.DualityError, match="a has the category 'integer'"):
        duality.verify(model)


def test_1e30_is_no_limit():
    model = pulp.LpProblem("open", pulp.LpMaximize)
    model += (a := model.add_variable("a", 0, 1e30))
    model += a <= 1e30
    other = pyo.ConcreteModel()
    other.a = pyo.Var(bounds=(0, 1e30))
    other.gain, other.row = pyo.Objective(expr=-other.a), pyo.Constraint(expr=other.a <= 1e20)
    assert duality.verify(model).verdict == duality.verify(other).verdict == "unbounded"


@pytest.mark.parametrize("scheme", ["dae.finite_difference", "dae.collocation"])
def test_a_discretized_model(scheme):
    """From x(0) = 0, at a speed of at most 2, for a time of 1."""
    model = pyo.ConcreteModel()
    model.t = dae.ContinuousSet(bounds=(0, 1))
    model.x, model.u = pyo.Var(model.t), pyo.Var(model.t, bounds=(-2, 2))
    model.speed = dae.DerivativeVar(model.x, wrt=model.t)
    model.motion = pyo.Constraint(model.t, rule=lambda m, t: m.speed[t] == m.u[t])
    model.start = pyo.Constraint(expr=model.x[0] == 0)
    model.far = pyo.Objective(expr=model.x[1], sense=pyo.maximize)
    with pytest.raises(duality.DualityError, match="t is not discretized"):
        duality.verify(model)
    pyo.TransformationFactory(scheme).apply_to(model, nfe=4)
    assert duality.verify(model).primal_value == pytest.approx(2)


@pytest.mark.parametrize(("bound", "value"), [(0.3 / 0.1, 3), (2.9999, 2)])
def test_an_integers_bound_that_is_short_by_rounding(bound, value):
    n = cp.Variable(integer=True, bounds=[0, bound])
    assert duality.verify(cp.Problem(cp.Maximize(n))).primal_value == value
