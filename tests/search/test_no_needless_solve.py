"""A verdict takes one solve, and a check of a right answer takes none."""

import cvxpy as cp
import numpy as np
import pulp
import pyomo.environ as pyo
import pytest
from everyday_shapes import MODELS

import duality
from duality.conic.compiled_problem import Side
from duality.model import packing

CONVEX = [name for name in MODELS if name != "facilities"]


def solved(name):
    problem = MODELS[name](0.2, np.random.default_rng(0))
    problem.solve(solver="CLARABEL")
    return problem


@pytest.fixture
def no_solver(monkeypatch):
    return lambda: monkeypatch.setattr(Side, "solve", None)


@pytest.mark.parametrize("least_parts", [1000, 1], ids=["as written", "packed"])
@pytest.mark.parametrize("name", CONVEX)
def test_the_primals_multipliers_certify_it(name, least_parts, monkeypatch):
    monkeypatch.setattr(packing, "MANY_PARTS", least_parts)
    report = duality.verify(problem := solved(name))
    assert report.verdict == "verified"
    assert report.dual_value == pytest.approx(problem.value, rel=2e-6)
    assert "dual" not in {run.side for run in report.runs}


def test_a_named_solver_solves_both_sides():
    report = duality.verify(solved("lasso"), solver="CLARABEL")
    assert [run.side for run in report.runs] == ["primal", "dual"]


@pytest.mark.parametrize("name", [name for name in CONVEX if name != "denoising"])
def test_a_right_answer_is_checked_with_no_solve(name, no_solver):
    problem = solved(name)
    no_solver()
    point, duals = (
        {v: v.value for v in problem.variables()},
        [c.dual_value for c in problem.constraints],
    )
    assert duality.check(problem, point, duals).verdict == "verified"


@pytest.mark.parametrize("axis", [0, 1])
def test_packed_cones_keep_their_own_multipliers(axis, monkeypatch):
    """cᵀx over ‖x‖ <= 1 has the multiplier (‖c‖, c)."""
    monkeypatch.setattr(packing, "MANY_PARTS", 1)
    X, z, C, c = (
        cp.Variable((2, 2)),
        cp.Variable(2),
        np.array([[3.0, 5], [4, 12]]),
        np.array([8.0, 15]),
    )
    cones = [cp.SOC(np.ones(2), X, axis=axis), cp.SOC(cp.Constant(1), z)]
    problem = cp.Problem(cp.Minimize(cp.sum(cp.multiply(C, X)) + c @ z), cones)
    right = [[np.linalg.norm(C, axis=axis), C], [[17.0], c]]
    report = duality.verify(problem)
    for cone, parts in zip(cones, right, strict=True):
        for found, part in zip(report.multiplier(cone), parts, strict=True):
            assert found == pytest.approx(np.array(part), rel=1e-5)
    point = {X: -C / np.linalg.norm(C, axis=axis, keepdims=True), z: -c / 17}
    assert duality.check(problem, point, right).verdict == "verified"
    assert duality.check(problem, point, [right[0], [[17.0], -c]]).verdict != "verified"


def test_prices_of_a_packed_loop():
    """Each xₖ sits at its floor k, at the price k + 1. Its cost may rise without end."""
    x = [cp.Variable(name=f"x{k}") for k in range(80)]
    rows = [each >= k for k, each in enumerate(x)]
    prices = duality.sensitivity(
        cp.Problem(cp.Minimize(sum((k + 1) * v for k, v in enumerate(x))), rows)
    )
    assert prices.to_frame()["shadow_price"].tolist() == pytest.approx(range(1, 81))
    costs = prices.reduced_costs()
    assert costs["value"].tolist() == pytest.approx(range(80)) and prices.is_unique
    assert costs["reduced_cost"].tolist() == pytest.approx(range(1, 81))
    assert costs["cost_low"].tolist() == pytest.approx([0] * 80, abs=1e-9)


def test_the_duals_that_pulp_holds_are_used(no_solver):
    model = pulp.LpProblem("mix", pulp.LpMaximize)
    a, b, c = (
        model.add_variable(name, 0, high) for name, high in (("a", 4), ("b", None), ("c", None))
    )
    model += 3 * a + 5 * b - c
    model += 2 * b + c <= 12
    model += 3 * a + 2 * b <= 18
    a.varValue, b.varValue, c.varValue = 2, 6, 0
    for row, price in zip(model.constraints(), (1.5, 1), strict=True):
        row.pi = price
    no_solver()
    duality.assert_optimal(model)
    a.varValue = 1
    with pytest.raises(TypeError, match="not callable"):
        duality.assert_optimal(model)


def test_the_duals_that_pyomo_holds_are_used(no_solver):
    model = pyo.ConcreteModel()
    model.x = pyo.Var([0, 1], domain=pyo.NonNegativeReals, initialize={0: 3, 1: 0})
    model.cost = pyo.Objective(expr=2 * model.x[0] + 5 * model.x[1])
    model.need = pyo.Constraint(expr=model.x[0] + model.x[1] >= 3)
    model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)
    model.dual[model.need] = 2
    no_solver()
    duality.assert_optimal(model)
