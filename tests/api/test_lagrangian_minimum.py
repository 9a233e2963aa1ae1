"""`Lagrangian.minimize`, on Lagrangians whose minimizers are worked out by hand."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import Bounds, LinearConstraint, OptimizeResult

import duality
from duality import Lagrangian, NonlinearProblem
from duality.judge.points import PrimalPoint
from duality.model.build import build_model
from duality.search.lagrangian_minimum import reaches


def near(value):
    return pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize("sense", [1, -1])
def test_the_subgradient_has_the_form_of_the_multipliers(sense):
    """‖x‖² + mᵀ(1 − x) + n(x₀ − x₁) is least at x = (m − (n, −n))/2."""
    x = cp.Variable(2, name="x")
    floor, same = x >= 1, (x[0] == x[1]).set_label("same")
    goal = cp.Minimize(cp.sum_squares(x)) if sense > 0 else cp.Maximize(-cp.sum_squares(x))
    L = Lagrangian(cp.Problem(goal, [floor, same]))
    found = L.minimize([[1, 2], 3])
    assert found.is_global and found.value == found.local_value == near(sense * -4.25)
    assert found.value == L.dual_function([[1, 2], 3])
    assert found.point[x] == near([-1, 2.5])
    assert type(found.subgradient) is list
    assert found.subgradient[0] == near([2, -1.5]) and found.subgradient[1] == near(-3.5)
    stepped = [m + 0.1 * s for m, s in zip([np.array([1, 2]), 3], found.subgradient, strict=True)]
    assert sense * L.dual_function(stepped) > sense * found.value
    assert L.minimize({"same": 3}).subgradient == {"same": near(-3)}
    column = L.minimize({floor: np.ones((2, 1)), 1: None}).subgradient
    assert column[floor] == near(np.full((2, 1), 0.5)) and column[1] is None


def test_an_array_for_a_stacked_loop():
    x, m = cp.Variable(7), np.arange(7)
    L = Lagrangian(cp.Problem(cp.Minimize(cp.sum_squares(x)), [x[i] >= i for i in range(7)]))
    slopes = L.minimize(m).subgradient
    assert isinstance(slopes, np.ndarray) and slopes == near(m / 2)


def test_cones_and_complex_rows():
    """Each variable is at half of its multiplier, and the slope in a cone's is minus that."""
    t, x, X = cp.Variable(), cp.Variable(2), cp.Variable((2, 2), symmetric=True)
    z = cp.Variable(complex=True)
    cost = t**2 + cp.sum_squares(x) + cp.sum_squares(X) + cp.square(cp.abs(z))
    L = Lagrangian(cp.Problem(cp.Minimize(cost), [cp.SOC(t, x), X >> np.eye(2), z == 1j]))
    Y = np.array([[2.0, 1], [1, 4]])
    (height, base), matrix, row = L.minimize([[4, [2, -2]], Y, 2 + 4j]).subgradient
    assert height == near(-2) and base == near([-1, 1])
    assert matrix == near(np.eye(2) - Y / 2)
    assert row == pytest.approx(-1 - 3j, abs=1e-3)


def test_kept_constraints_and_attributes_restrict_the_point():
    x = cp.Variable(2, nonneg=True)
    problem = cp.Problem(cp.Maximize(3 * x[0] + x[1]), [x <= 2, cp.sum(x) <= 1])
    L = Lagrangian(problem, keep=[0])
    found = L.minimize([2])
    assert found.value == near(4) and found.point[x] == near([2, 0])
    assert found.subgradient == near([1])
    assert L.minimize([[0, 0], 2]).subgradient[0].tolist() == [0, 0]


def test_unbounded_infeasible_flat_and_unattained():
    x = cp.Variable()
    L = Lagrangian(cp.Problem(cp.Minimize(3 * x), [x >= 2]))
    found = L.minimize([1])
    assert (found.value, found.point, found.subgradient) == (-np.inf, None, None)
    flat = L.minimize([3 + 1e-10])
    assert flat.value == near(6) and flat.subgradient == near([2 - flat.point[x]])
    empty = Lagrangian(cp.Problem(cp.Maximize(x), [x >= 2, x <= 1, x <= 0]), keep=[0, 1])
    assert (empty.minimize([1]).value, empty.minimize([1]).point) == (-np.inf, None)
    far = Lagrangian(cp.Problem(cp.Minimize(cp.exp(x)), [x >= 0])).minimize([0])
    assert far.value == near(0) and np.exp(far.point[x]) <= 1e-6
    assert far.subgradient == near([-far.point[x]])


def test_a_point_must_reach_the_value():
    x = cp.Variable()
    model = build_model(cp.Problem(cp.Minimize(x), [x >= 1]), freeze=True)
    at = [PrimalPoint(model, {model.variables[0].id: np.array(v)}) for v in (1.0, 1.001, 0.5)]
    assert [reaches(at[0], 1), reaches(at[1], 1), reaches(at[2], 0.5)] == [True, False, False]


def test_a_knapsack():
    """At the price 2 the profits are 4, −1 and 1."""
    z = cp.Variable(3, boolean=True)
    problem = cp.Problem(cp.Maximize(np.array([10, 7, 5]) @ z), [np.array([3, 4, 2]) @ z <= 4])
    found = Lagrangian(problem).minimize([2])
    assert found.value == near(13) and found.point[z] == near([1, 0, 1])
    assert found.subgradient == near([1])


def test_a_nonconvex_quadratic():
    """L = (m − 1)x₀² + (m + 1)x₁² − 2x₁ − m, so x = (0, 1/(m + 1)) if m >= 1."""
    x = cp.Variable(2)
    goal = cp.Minimize(x[1] ** 2 - x[0] ** 2 - 2 * x[1])
    L = Lagrangian(cp.Problem(goal, [cp.sum_squares(x) <= 1]))
    for m in (1, 3):
        found = L.minimize([m])
        assert found.value == near(-m - 1 / (m + 1)) and found.point[x] == near([0, 1 / (m + 1)])
        assert found.subgradient == near([1 / (m + 1) ** 2 - 1])
    assert L.minimize([0.5]).value == -np.inf and L.minimize([0.5]).point is None


def test_named_rows_and_a_row_with_two_limits():
    """L = Σ xᵢ² + m₁(x₁ − 1) + m₂(x₂ − 2) + n(x₃ − 2 or 5), as n is negative or positive."""
    pyo = pytest.importorskip("pyomo.environ")
    m = pyo.ConcreteModel()
    m.x = pyo.Var([1, 2, 3])
    m.cost = pyo.Objective(expr=sum(each**2 for each in m.x.values()))
    m.band = pyo.Constraint(expr=(2, m.x[3], 5))
    m.cap = pyo.Constraint([1, 2], rule=lambda m, i: m.x[i] <= i)
    L = Lagrangian(m)
    for n, slope in (2, -6), (0, -2), (-6, 1):
        assert L.minimize({m.band: n}).subgradient == {m.band: near(slope)}
    assert L.minimize({m.cap: {2: 4}}).subgradient == {m.cap: {2: near(-4)}}
    by_name = L.minimize(pd.Series({"cap[1]": 2.0, "band": -6})).subgradient
    assert by_name.to_dict() == {"cap[1]": near(-2), "band": near(1)}
    in_order = L.minimize(np.array([-6, 2, 4]))
    assert in_order.subgradient == near([1, -2, -4]) and in_order.point[m.x[3]] == near(3)


def test_a_local_minimum_is_not_passed_off():
    """L' = 4(x + 2)x(x − 1) at m = 1. The start lies in the higher of the two wells."""
    problem = NonlinearProblem(
        lambda x: x[0] ** 4 + 4 / 3 * x[0] ** 3 - 4 * x[0] ** 2 - x[0],
        inequalities=[lambda x: x[0] - 5],
        start=[1.0],
    )
    found = Lagrangian(problem).minimize([1])
    assert not found.is_global and np.isnan(found.value)
    assert found.local_value == near(-32 / 3 - 5) and found.point["x"] == near([-2])
    assert found.subgradient == near([-7])
    with pytest.raises(duality.DualityError, match=r"no bound on d\*"):
        Lagrangian(problem).dual_function([1])


def test_a_function_is_unbounded_only_beyond_doubt():
    def lagrangian(f):
        return Lagrangian(NonlinearProblem(f, inequalities=[lambda x: x[1]], start=[1.0, 1.0]))

    assert lagrangian(lambda x: x[0] + x[1] ** 2).dual_function([1]) == -np.inf
    turning = lagrangian(lambda x: x[0] + 1e-40 * x[0] ** 2 + x[1] ** 2).minimize([1])
    assert not turning.is_global and np.isnan(turning.value)


def test_the_forms_of_scipy():
    """Both say that L = ‖x‖² + 4(1 − x₀ − x₁)."""
    row, bounds = LinearConstraint([[1, 1]], 1, np.inf), Bounds([-np.inf, -9], np.inf)
    L = Lagrangian(NonlinearProblem(lambda x: x @ x, constraints=row, bounds=bounds, start=[1, 1]))
    assert L.minimize(np.array([4.0])).subgradient == near([-3])
    signed = L.minimize(OptimizeResult(x=[0, 0], v=[np.array([-4.0]), np.zeros(2)])).subgradient
    assert signed.v[0] == near([3]) and signed.v[1] == near([0, 11])


def test_a_geometric_program_in_its_own_variables():
    """1/(xy) + m(x + y − 2) is least at x = y = m^(−1/3)."""
    x, y = cp.Variable(pos=True), cp.Variable(pos=True)
    found = Lagrangian(cp.Problem(cp.Minimize(1 / (x * y)), [x + y <= 2])).minimize([8])
    assert found.is_global and found.value == near(-4)
    assert found.point[x] == near(0.5) and found.subgradient == near([-1])


def test_attributes_restrict_a_local_minimizer():
    x = cp.Variable(bounds=[1, 2])
    found = Lagrangian(cp.Problem(cp.Maximize(cp.exp(x)), [x <= 1.5])).minimize([1])
    assert found.local_value == near(np.exp(2) - 0.5) and found.subgradient == near([0.5])


def test_a_column_with_one_bound_kept(tmp_path):
    """Within x >= 0, the free minimizer 5 of x² − 10x lies 3 above its upper bound."""
    text = (
        "Minimize\n cost: - 10 y + [ 2 y^2 ] / 2\nSubject To\n row: y <= 9\nBounds\n y <= 2\nEnd\n"
    )
    (tmp_path / "one.lp").write_text(text)
    L = Lagrangian(duality.read(tmp_path / "one.lp"), keep=["lower bound"])
    assert L.minimize({"y": 0, "row": 0}).subgradient == {"y": near(3), "row": near(-4)}
