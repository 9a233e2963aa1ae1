"""Typed formulas mean what they do on paper, or are refused with the place."""

import math
from pathlib import Path

import numpy as np
import pytest
import sympy
from pytest import approx

import duality
from duality import SymbolicProblem
from duality.formats.problems.formulas import scalar_problem
from duality.formats.problems.imported import imported
from duality.formats.problems.other_tools import as_problem
from duality.model.graph import symbolic_form
from duality.model.graph.to_cvxpy import AtomWriter
from duality.runtime.errors import InputError

X, Y = 1.7, 0.6


def values(given):
    """The objective and the constraints' residuals at (X, Y): as typed, and as solved."""
    problem = as_problem(given)
    for each in imported(problem).as_typed, problem:
        for variable in each.variables():
            variable.value = {"x": X, "y": Y}.get(variable.name(), X)
        yield [float(each.objective.value), *(float(c.expr.value) for c in each.constraints)]


MEANINGS = {
    "x^2 + y**2": X**2 + Y**2,
    "x² + y⁻¹": X**2 + 1 / Y,
    "-x^2": -(X**2),
    "2^-x": 2**-X,
    "x^y^2": X ** (Y**2),
    "2x y": 2 * X * Y,
    "2(x + 1)(y − 3)": 2 * (X + 1) * (Y - 3),
    "3x^2 y": 3 * X**2 * Y,
    "x/y*2": X / Y * 2,
    "x - y - 1": X - Y - 1,
    "x·y ÷ 4": X * Y / 4,
    "1e-2x + .5": X / 100 + 0.5,
    "e^x + pi": math.exp(X) + math.pi,
    "e^(2x)": math.exp(2 * X),
    "x log x": X * math.log(X),
    "ln(x) + log(y, 2) + log10(x)": math.log(X) + math.log2(Y) + math.log10(X),
    "sin x cos y": math.sin(X) * math.cos(Y),
    "|x - 2| + |y||x|": abs(X - 2) + Y * X,
    "√x + sqrt(x^2 + y^2)": X**0.5 + math.hypot(X, Y),
    "max(x, y, 2) - min{x, y}": 2 - Y,
    "x_1 + x₂ + x[3] + x_{ab}": 4 * X,
    "(x - 2)(x - 4)": (X - 2) * (X - 4),
    "arctan(x) + tanh(y)": math.atan(X) + math.tanh(Y),
    "(y - x)^3": (Y - X) ** 3,
}


@pytest.mark.parametrize("text", MEANINGS)
def test_a_formula_has_the_value_that_it_has_on_paper(text):
    for found in values(SymbolicProblem(minimize=text)):
        assert found == approx([MEANINGS[text]])


@pytest.mark.parametrize(
    ("text", "residuals"),
    [
        ("x ≤ 1", [X - 1]),
        ("x => 1", [1 - X]),
        ("x = 2y", [X - 2 * Y]),
        ("x == 1", [X - 1]),
        ("0 <= x <= 1", [-X, X - 1]),
        ("x, y >= 0", [-X, -Y]),
        ("x <= 1; y ≥ 2", [X - 1, 2 - Y]),
    ],
)
def test_constraints_are_read_as_people_type_them(text, residuals):
    for found in values(SymbolicProblem(minimize="x + y", subject_to=text)):
        assert found[1:] == approx(residuals)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1/2x", r"character 4: a/b c could be"),
        ("e^2x", r"a\^bc could be"),
        ("x^1/2", "for a root"),
        ("xy + x + y", r"character 1: xy could be one name or x\*y"),
        ("log x^2", "in brackets"),
        ("f(x)", "is no function"),
        ("(x + 1", "character 7: expected an operator or \\)"),
        ("x +", "expected a number"),
        ("x <= 1", "expected an operator or the end"),
        ("x/0", "undefined or too large"),
        ("x + 9^9^9", "undefined or too large"),
        ("x + 1e999", "too long or extreme"),
        ("3", "no variable"),
        ("(" * 5000 + "x" + ")" * 5000, "nested more than 50"),
        ("-" * 5000 + "x", "nested more than 50"),
        ("x" + "*x" * 5000, "levels"),
        ("x" + "+x" * 20_000, "longer than the limit"),
    ],
)
def test_what_is_ambiguous_or_too_large_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        SymbolicProblem(minimize=text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x < 1", "constraint 0.*there may be no optimum"),
        ("0 <= x >= y", "both <= and >="),
        ("0 <= x, y <= 1", "may be meant for both"),
        ("x + y", "in each constraint"),
        ("x <= inf", "leave out a limit"),
        (True, r"Eq\(a, b\)"),
    ],
)
def test_a_constraint_that_is_unclear_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        SymbolicProblem(minimize="x + y", subject_to=[text])


def test_text_is_never_run(tmp_path):
    for text in (f"open({str(tmp_path / 'made')!r}, 'w')", "__import__('os').getpid() + x"):
        with pytest.raises(InputError):
            SymbolicProblem(minimize=text)
    assert not list(Path(tmp_path).iterdir())


def test_sympy_gives_the_same_problem_and_its_assumptions_are_constraints():
    x, y, a = sympy.Symbol("x", nonnegative=True), *sympy.symbols("y a")
    problem = SymbolicProblem(
        minimize=(x + 1) ** 2 + sympy.exp(y), subject_to=[sympy.Eq(y, a)], parameters={a: 2}
    )
    report = duality.verify(problem)
    assert (report.verdict, report.primal_value) == ("verified", approx(1 + math.e**2))
    assert report.point[x] == approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"b": 1}, "is in no formula"), ({"a": np.nan}, "finite"), ({"sin": 1}, "of a function")],
)
def test_a_bad_parameter_is_named(parameters, message):
    with pytest.raises(InputError, match=message):
        SymbolicProblem(minimize="a*x", parameters=parameters)


@pytest.mark.parametrize(
    ("objective", "rows", "optimum"),
    [
        ("(x - 2)(x - 4)", [], -1),
        ("x log x + y log y", ["x + y = 1"], -math.log(2)),
        ("1/x + 4/y", ["x + y <= 3", "x, y >= 0"], 3),
        ("log(e^x + e^y)", ["x + y = 0"], math.log(2)),
        ("sqrt(x^2 + y^2)", ["3x + 4y >= 5"], 1),
        ("-sqrt(x*y)", ["x + 4y <= 4", "x, y >= 0"], -1),
        ("x^2/y + y", ["x >= 1", "y >= 0"], 2),
    ],
)
def test_a_convex_formula_is_verified(objective, rows, optimum):
    report = duality.verify(SymbolicProblem(minimize=objective, subject_to=rows))
    assert (report.verdict, report.dual_value) == ("verified", approx(optimum, abs=1e-6))


@pytest.mark.parametrize("objective", ["x^3", "1/(x + 3) + x^3", "x^5 + 0*x"])
def test_an_odd_power_keeps_its_negative_side(objective):
    report = duality.verify(SymbolicProblem(minimize=objective, subject_to="-2 <= x <= 2"))
    assert report.point["x"] == approx(-2)


def test_a_wrong_rewrite_into_atoms_is_not_used(monkeypatch):
    right = AtomWriter._power
    monkeypatch.setattr(AtomWriter, "_power", lambda *args: 2 * right(*args))
    report = duality.verify(SymbolicProblem(minimize="x^4", subject_to="x >= 2"))
    assert report.primal_value == approx(16)


def test_a_wrong_tape_is_caught(monkeypatch):
    class Off(scalar_problem.Formulas):
        @property
        def tape(self):
            (tape := super().tape).values = lambda x: type(tape).values(tape, x) * 1.001
            return tape

    monkeypatch.setattr(scalar_problem, "Formulas", Off)
    with pytest.raises(duality.DualityError, match="values of its nonlinear formulas"):
        SymbolicProblem(minimize="sin(x)")


def test_a_wrong_form_in_sympy_is_caught(monkeypatch):
    monkeypatch.setattr(symbolic_form, "_power", lambda base, p: base ** (p + 2))
    with pytest.raises(duality.DualityError, match="values of its formulas"):
        duality.kkt(SymbolicProblem(minimize="x^4 - x")).points()


def test_an_irrational_limit_stays_exact():
    (point,) = duality.kkt(SymbolicProblem(minimize="x", subject_to="x >= sqrt(2)")).points()
    assert point.value == sympy.sqrt(2)
