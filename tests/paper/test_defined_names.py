"""The arrays of a file or of another tool's model are defined wherever they are printed."""

import pickle

import pytest

import duality
from duality.report.output.terminal import to_text

SHOP = """Maximize
 profit: 3 {0} + 5 {1}
Subject To
 {2}: 2 {0} + {1} <= 10
 {3}: {0} + 3 {1} <= 12
End
"""


def shop(folder, *names):
    (folder / "shop.lp").write_text(SHOP.format(*names))
    return duality.read(folder / "shop.lp")


def test_every_array_of_a_file_is_defined(tmp_path):
    problem = pickle.loads(pickle.dumps(shop(tmp_path, "doors", "windows", "wood", "hours")))
    dual, report = duality.dualize(problem), duality.verify(problem)
    beside = to_text(dual._document("")).partition("Lagrangian")[0].replace(" :", ":")
    table = " ".join(str(row[1]) for row in report.problems.rows)
    assert "c ∈ ℝ²: " in beside and "G ∈ ℝ^(2×2): " in beside
    beside = " ".join(beside.replace(" ∈ ℝ²", "").replace(" ∈ ℝ^(2×2)", "").split())
    for text in str(dual), str(duality.Lagrangian(problem)), beside, table:
        assert "c: the objective's linear coefficients" in text
        assert "G: the rows with an upper limit (wood, hours)" in text
        assert "h: the upper limits of the rows (wood, hours)" in text
    assert "x: the columns (doors, windows)" in str(duality.Lagrangian(problem))
    assert "hours)" in dual.latex()


def test_no_symbol_is_a_name_of_the_users(tmp_path):
    text = str(duality.Lagrangian(shop(tmp_path, "x", "c", "G", "alpha")))
    assert text.startswith("L(z, μ, λ) = qᵀz − μᵀ(Cz − h) + λᵀz")
    assert "z: the columns (x, c)" in text


def test_pyomo_parameters_single_numbers_and_a_nonconvex_dual():
    """By hand, g(α) = 3 + 5α − 9α²/(2 + α)."""
    pyo = pytest.importorskip("pyomo.environ")
    m = pyo.ConcreteModel()
    m.x, m.y, m.Q = pyo.Var(), pyo.Var(), pyo.Param(initialize=2)
    m.cost = pyo.Objective(expr=m.Q * m.x**2 + 3)
    m.band = pyo.Constraint(expr=(m.x - 1) * (m.x - 5) <= 0)
    assert str(duality.dualize(m)) == "maximize    5α − 9α²/(2 + α) + 3\nsubject to  α ≥ 0"
    m.product = pyo.Constraint(expr=m.x * m.y >= 1)
    assert "P: the objective's Hessian" in str(duality.Lagrangian(m))
    text = str(duality.dualize(m))
    assert "w = (z, 1)" in text and "z: the columns (x, y)" in text
