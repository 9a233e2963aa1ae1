"""`dualize`, `Lagrangian` and reports, for problems that are dualized in their own formulas."""

import pickle
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
import sympy as sp

import duality
from duality.derive.closed_form.conditions import Condition
from duality.paper.typeset.document import Plot
from duality.report.output.terminal import to_text
from duality.search.symbolic.printed_conditions import conditions_math


def least(f, *rows, **parameters):
    return duality.SymbolicProblem(minimize=f, subject_to=rows, parameters=parameters)


def plots(report):
    (section,) = (each for each in report.sections if each.title == "The dual function")
    return [{s.label: s for s in plot.series} for plot in section.parts if isinstance(plot, Plot)]


def test_the_steps_of_a_lecture():
    dual = duality.dualize(least("x^2 + y^2", "x*y >= 1"))
    text = to_text(dual._document(""))
    steps = ["xy ≥ 1", "x² + y² + α(1 − xy)", "∂L/∂x = 2x − αy = 0", "x = 0, y = 0  if α ≤ 2"]
    places = [text.index(each) for each in (*steps, "g(α) = α", "subject to  0 ≤ α ≤ 2")]
    assert places == sorted(places)
    assert r"0 \le \alpha \le 2" in dual.latex() and "is the multiplier of" in dual.latex()


def test_only_a_convex_or_quadratic_problem_has_a_dual_to_solve():
    dual = duality.dualize(least("x^2 + 1", "(x - 2)*(x - 4) <= 0"))
    assert dual.problem.solve(solver="CLARABEL") == pytest.approx(5)
    assert dual.primal_point()["x"] == pytest.approx(2, abs=1e-4)
    smooth = duality.dualize(least("x^4 - 2*x^2", "x == 1/2"))
    for use in (lambda: smooth.problem, smooth.primal_point):
        with pytest.raises(duality.DualityError, match="its dual is no CVXPY problem"):
            use()
    assert duality.dualize(cp.Problem(cp.Minimize(cp.Variable() ** 2))).function is None


def test_a_pyomo_model_is_dualized_by_its_own_rows():
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(), pyo.Var()
    m.cost = pyo.Objective(expr=pyo.sin(m.x) + m.y**2)
    m.floor = pyo.Constraint(expr=m.y >= 3)
    dual = duality.dualize(m)
    assert dual.function.subs(dual.multiplier(m.floor), 6) == 8
    assert str(duality.Lagrangian(m)).startswith("L(x, y, α) = y² + sin(x) + α(3 − y)")


def test_a_vector_constraint_has_an_array_of_symbols():
    x = cp.Variable(2, name="x")
    floor = x >= [1, 2]
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x) - cp.exp(x[0] - x[1])), [floor])
    dual = duality.dualize(problem, names={floor: "mu"})
    assert [*map(str, dual.multiplier(floor))] == ["mu_1", "mu_2"] and dual.function == -sp.oo


def test_a_large_problem_keeps_the_general_lagrangian():
    x = cp.Variable(300)
    problem = cp.Problem(cp.Minimize(-cp.sum(cp.exp(x))), [x <= 1])
    assert str(duality.Lagrangian(problem)).startswith("L(x, α, β) = f(x)")
    with pytest.raises(duality.DualityError, match="no explicit dual"):
        duality.dualize(problem)


@pytest.mark.parametrize(
    ("objective", "multiplier"),
    [
        ("x^4 - 2*x^2", 0.3),
        ("x^2/9 + sin(5*x)", -0.7),
        ("sin(x) + cos(2*x)", 0),
        ("x^2 + exp(x)", 2),
    ],
)
def test_a_global_minimum_with_no_closed_form(objective, multiplier):
    x, f = np.linspace(-9, 9, 400_001), sp.lambdify("x", sp.sympify(objective))
    found = duality.Lagrangian(least(objective, "x == 1")).minimize([multiplier])
    assert found.is_global and found.value == pytest.approx((f(x) + multiplier * (x - 1)).min())
    assert found.subgradient[0] == pytest.approx(found.point["x"] - 1)


def test_a_convex_part_is_global_and_a_local_minimum_is_not():
    f = "exp(x + y) + exp(x - y) + x^2 + y^4 + sin(z)"
    assert duality.Lagrangian(least(f, "x == 0")).dual_function([-2]) == pytest.approx(1)
    wavy = duality.Lagrangian(least("x^2 + y^2 + 3*sin(x*y + x)", "x == 0"))
    u, v = np.meshgrid(*[np.linspace(-3, 3, 1201)] * 2)
    on_a_grid = np.min(u**2 + v**2 + 3 * np.sin(u * v + u) + u)
    assert wavy.dual_function([1]) == pytest.approx(on_a_grid, abs=1e-4)
    wavy = duality.Lagrangian(least("x^2 + y^2 + 3*atan(x*y + x)", "x == 0"))
    found = wavy.minimize([1])
    assert not found.is_global and np.isnan(found.value) and np.isfinite(found.local_value)
    with pytest.raises(duality.DualityError, match="only locally"):
        wavy.dual_function([1])


def test_rounding_does_not_leave_the_domain():
    lagrangian = duality.Lagrangian(least("sin(x) + 0.3*x", "x >= 0"))
    assert lagrangian.dual_function([0.1 + 0.2]) == -1
    assert lagrangian.dual_function([0.3000001]) == -np.inf


def test_a_report_derives_and_plots_the_function(tmp_path):
    report = duality.verify(least("exp(x) + exp(y)", "x + y >= 2"))
    titles = [each.title for each in report.sections]
    assert "Minimizer" in titles and "Conjugates" not in titles and titles.count("Dual") == 1
    (plot,) = plots(report)
    a, g = (np.array(each[1:]) for each in (plot["dual function"].x, plot["dual function"].y))
    assert g == pytest.approx(4 * a - 2 * a * np.log(a), abs=1e-9)
    assert plot["p*"].y[0] == pytest.approx(2 * np.e) == plot["d*"].y[0]
    report.save(tmp_path / "report.json")
    for copy in (pickle.loads(pickle.dumps(report)), duality.load(tmp_path / "report.json")):
        assert [each.title for each in copy.sections if each.title in titles].count("Minimizer")


def test_a_gap_is_plotted_beside_the_point_and_not_beside_the_optimum():
    (plot,) = plots(duality.verify(least("x^4 - 2*x^2", "x == 1/2"), solver="SLSQP"))
    assert plot["the point's value"].y[0] == -7 / 16 and "d*" not in plot
    assert max(plot["dual function"].y) == pytest.approx(-1)


def test_two_multipliers_that_are_tied_are_plotted_along_their_line():
    (plot,) = plots(duality.verify(least("sin(x) + x/2", "x >= 0", "x <= 6")))
    assert max(plot["dual function"].y) == pytest.approx(-1, abs=1e-2)


def test_a_verdict_does_not_import_sympy():
    code = (
        "import sys, duality\n"
        "for f in ('x^2', 'x^4 - 2*x^2'):\n"
        "    str(duality.verify(duality.SymbolicProblem(minimize=f, subject_to='x >= 2')))\n"
        "assert 'sympy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        (["a**2 - 2 <= 0"], ["a ≤ √2"]),
        (["b**2 - 2 <= 0"], ["b² ≤ 2"]),
        (["3 - 2*b > 0", "b + 1 >= 0"], ["−1 ≤ b < 3/2"]),
        (["b - 3*a + 1 >= 0"], ["3a − b ≤ 1"]),
        (["-a - b + 2 < 0"], ["a + b > 2"]),
        (["a - 2*b < 0"], ["a < 2b"]),
    ],
)
def test_conditions_are_rearranged_with_their_meaning(conditions, expected):
    names = {"a": sp.Symbol("a", nonnegative=True), "b": sp.Symbol("b", real=True)}
    given = tuple(Condition.of(sp.sympify(each, names)) for each in conditions)
    assert [each.text for each in conditions_math(given, names.values())] == expected
