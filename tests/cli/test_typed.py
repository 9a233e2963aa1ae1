"""Problems that are typed on the command line, or as a SymbolicProblem in a model file."""

import json

import pytest
from pytest import approx

import duality

TYPED = ("--minimize", "x^2 + y^2", "--subject-to", "x*y >= a", "--parameter", "a=1/2")
MODEL = "import duality\nproblem = duality.SymbolicProblem(maximize='sin(x)', subject_to='0<=x<=1')"


def test_every_command_takes_formulas(run):
    """x² + y² ≥ 2xy, so the optimum is 2a, with the price 2."""
    status, out, _ = run("verify", *TYPED, "--json")
    assert (status, json.loads(out)["primal_value"]) == (0, approx(1))
    assert "2 KKT points. The list is complete." in run("kkt", *TYPED)[1]
    assert "PROVED" in run("prove", *TYPED)[1]
    assert run("sensitivity", *TYPED)[0] == run("dual", *TYPED)[0] == 0
    assert run("check", *TYPED, "--at", f"x={0.5**0.5}, y={0.5**0.5}")[0] == 0
    assert "REFUTED" in run("check", *TYPED, "--at", "x=1", "--at", "y=1/2")[1]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["verify"], "give a file, or one of"),
        (["verify", "--minimize", "x", "--maximize", "x"], "give a file, or one of"),
        (["verify", "--minimize", "2", "x"], "put the formula in quotes"),
        (["dual", "--minimize", "1/2x"], "at character 4"),
        (["dual", "--minimize", "a*x", "--parameter", "a"], "NAME=NUMBER"),
        (["dual", "--minimize", "a*x", "--parameter", "a=1,a=2"], "twice"),
        (["check", "--minimize", "x^2"], "give the point once"),
        (["prove", "--minimize", "atan(x)"], "function atan"),
    ],
)
def test_bad_input_is_one_line(run, args, message):
    status, _, error = run(*args)
    assert status == 2 and message in error and error.count("\n") == 1


def test_a_model_file_may_hold_one(run):
    assert "0.8414709" in run("verify", "m.py", m_py=MODEL)[1]


def test_a_comparison_takes_one():
    typed = duality.SymbolicProblem(minimize="a*e^x - x", parameters={"a": 1})
    (found,) = duality.compare(typed, solvers=["CLARABEL"]).rows
    assert (found.verdict, found.primal_value) == ("verified", approx(1))
