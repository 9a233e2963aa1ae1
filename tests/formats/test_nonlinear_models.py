"""Nonlinear Pyomo models, AMPL's `.nl` files, and the `.sol` files that answer them."""

import math
import re
import shutil
from pathlib import Path

import numpy as np
import pyomo.environ as pyo
import pytest
from pytest import approx

import duality
from duality.runtime.errors import DualityError, InputError

WRITTEN = Path(__file__).parent / "written"


@pytest.fixture(params=["model", "file"])
def given(request, tmp_path):
    """Passes a model on as it is, or as the `.nl` file that Pyomo writes for it."""

    def through(model):
        if request.param == "model":
            return model
        model.write(str(tmp_path / "m.nl"), io_options={"symbolic_solver_labels": True})
        return duality.read(tmp_path / "m.nl")

    return through


def test_a_convex_model_has_a_dual_and_is_verified(given):
    """The budget is shared 3 to 1, and a unit more is worth 3/6."""
    m = pyo.ConcreteModel()
    m.x, m.y = pyo.Var(bounds=(0.1, None)), pyo.Var(bounds=(0.1, None))
    m.utility = pyo.Objective(expr=3 * pyo.log(m.x) + pyo.log(m.y), sense=pyo.maximize)
    m.budget = pyo.Constraint(expr=m.x + m.y <= 8)
    best, report = 3 * math.log(6) + math.log(2), duality.verify(given(m))
    assert duality.dualize(given(m)).problem.solve(solver="CLARABEL") == approx(best)
    assert (report.verdict, report.dual_value) == ("verified", approx(best))
    assert report.multiplier("budget") == approx(0.5, rel=1e-4)


FUNCTIONS = [f"{a}{f}{h}" for a in ("", "a") for f in ("sin", "cos", "tan") for h in ("", "h")]
FUNCTIONS = [*(name for name in FUNCTIONS if name != "acosh"), "exp", "log", "log10", "sqrt"]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_has_its_value(given, name):
    m = pyo.ConcreteModel()
    m.x, m.y, m.fixed = pyo.Var(bounds=(0.1, 0.9)), pyo.Var(bounds=(1, 2)), pyo.Var()
    m.p, _ = pyo.Param(initialize=3, mutable=True), m.fixed.fix(2)
    m.shared = pyo.Expression(expr=getattr(pyo, name)(m.x) / m.y + m.x)
    m.cost = pyo.Objective(expr=m.p * m.shared * m.shared - m.y**m.x + abs(m.x - m.fixed))
    right = 3 * (getattr(math, name)(0.3) / 1.5 + 0.3) ** 2 - 1.5**0.3 + 1.7
    assert duality.Lagrangian(given(m)).value({"x": 0.3, "y": 1.5}, {}) == approx(right)


def mixed_model():
    """15, at z = 0, n = 4, x = 3, by trying the ten pairs of integers."""
    m = pyo.ConcreteModel()
    m.z, m.n = pyo.Var(within=pyo.Binary), pyo.Var(within=pyo.Integers, bounds=(1, 5))
    m.x = pyo.Var(bounds=(0, 10))
    m.cost = pyo.Objective(expr=4 * m.z + 3 * m.n + m.x)
    m.output = pyo.Constraint(expr=m.n * m.x >= 12)
    m.size = pyo.Constraint(expr=m.x <= 3 + 7 * m.z)
    return m


def test_integers_stay_whole(given):
    problem = given(mixed_model())
    assert duality.verify(problem).primal_value == approx(15)
    assert duality.check(problem, {"z": 0, "n": 4, "x": 3}).verdict != "refuted"
    assert duality.check(problem, {"z": 1, "n": 2, "x": 6}).verdict == "refuted"
    assert duality.check(problem, {"z": 0.5, "n": 2, "x": 6}).verdict == "refuted"


def test_a_function_with_no_formula_is_refused_by_name():
    m = pyo.ConcreteModel()
    m.x = pyo.Var(bounds=(0, 3))
    m.cost = pyo.Objective(expr=pyo.floor(m.x))
    with pytest.raises(DualityError, match=r"cost.*floor"):
        duality.verify(m)


@pytest.fixture
def box(tmp_path):
    """Returns a function that checks Ipopt's answer, after an edit to one of the files."""
    for path in WRITTEN.glob("box-*"):
        shutil.copy(path, tmp_path)

    def check(name="box-ipopt.sol", edit=str):
        (tmp_path / name).write_text(edit((WRITTEN / name).read_text()), newline="")
        return duality.check(duality.read(tmp_path / "box-pyomo.nl"), tmp_path / "box-ipopt.sol")

    return check


@pytest.mark.parametrize("name", ["box-ipopt.sol", "box-pyomo.nl", "box-pyomo.row"])
def test_ipopts_answer_holds_with_its_prices(box, name):
    """With area A the volume is (A/3)^1.5, whose slope at 12 is 1."""
    report = box(name, lambda text: "\ufeff" + text.replace("\n", "\r\n"))
    assert (report.verdict, report.primal_value) == ("gap", approx(8))
    assert report.multiplier("area") == approx(1)
    assert re.search(r"\n  z +2\n", str(report))


def test_a_wrong_price_or_point_in_the_answer_is_seen(box):
    assert box(edit=lambda t: t.replace("\n1.00", "\n-1.00")).verdict != "stationary"
    assert box(edit=lambda t: t.replace("\n2.00", "\n1.90")).verdict == "refuted"


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("box-ipopt.sol", lambda t: t[: t.index("objno")], "truncated|cut"),
        ("box-pyomo.nl", lambda t: t[: t.index("G0")], "truncated"),
        ("box-pyomo.nl", lambda t: "b" + t[1:], "binary"),
        ("box-pyomo.nl", lambda t: t.replace("\no2", "\no35", 1), r"line \d+.*not supported"),
        ("box-pyomo.col", lambda t: "x\ny\n", r"\.col"),
    ],
)
def test_a_damaged_file_is_refused(box, name, edit, message):
    with pytest.raises(InputError, match=message):
        box(name, edit)


def control_model(steps):
    m = pyo.ConcreteModel()
    m.x, m.u = pyo.Var(range(steps + 1)), pyo.Var(range(steps), bounds=(-1, 1))
    m.cost = pyo.Objective(expr=sum(m.x[t + 1] ** 2 + m.u[t] ** 2 / 10 for t in m.u) / steps)
    m.step = pyo.Constraint(
        range(steps), rule=lambda m, t: m.x[t + 1] == m.x[t] + (pyo.sin(m.x[t]) + m.u[t]) / steps
    )
    m.start = pyo.Constraint(expr=m.x[0] == 0.5)
    return m


def test_a_large_sparse_model_is_judged():
    model, steps = control_model(400), 400

    def flown(u):
        x = [0.5]
        for each in u:
            x.append(x[-1] + (math.sin(x[-1]) + each) / steps)
        return {"x": x, "u": u}

    report = duality.verify(model)
    assert (report.verdict, report.local.second_order) == ("stationary", "minimum")
    u = np.array(report.point[model.u])
    assert duality.check(model, flown(u)).verdict == "stationary"
    assert "a feasible point has" in duality.check(model, flown(0.9 * u)).summary
    assert "violates step" in duality.check(model, flown(u) | {"u": 0.9 * u}).summary
