"""A user's function, or a solver with options, in a comparison."""

import math
import threading
import time

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import minimize

import duality

TARGET = np.array([1.0, -2.0, 3.0])


def clip(problem):
    return np.maximum(TARGET, 0)


def nearest():
    """The optimum is 4, at (1, 0, 3)."""
    x = cp.Variable(3, name="x")
    return x, cp.Problem(cp.Minimize(cp.sum_squares(x - TARGET)), [x >= 0])


def test_each_kind_of_answer_and_of_failure_gets_its_verdict():
    x, problem = nearest()

    def captured(own):
        own.solve(solver="CLARABEL")
        return {x: x.value}

    def cheat(own):
        own.constraints[0].args[0]._value = -10 + 0 * own.constraints[0].args[0].value
        return TARGET

    def refuses(_):
        raise NotImplementedError("only LPs")

    def lies(own):
        own._status = "infeasible"

    cases = {
        "array": (clip, "verified"),
        "captured": (captured, "verified"),
        "in place": (lambda own: own.solve(solver="CLARABEL"), "verified"),
        "tight": (("osqp", {"eps_abs": 1e-9}), "verified"),
        "named": ("CLARABEL", "verified"),
        "scipy": (lambda _: minimize(lambda v: sum((v - TARGET) ** 2), np.zeros(3)), "refuted"),
        "wrong": (lambda _: {"x": np.zeros(3)}, "refuted"),
        "cheat": (cheat, "refuted"),
        "lies": (lies, "refuted"),
        "raises": (lambda _: 1 / 0, "crashed"),
        "nothing": (lambda _: None, "crashed"),
        "short": (lambda _: [1, 2], "crashed"),
        "bad option": (("CLARABEL", {"nonsense": 1}), "crashed"),
        "refuses": (refuses, "unsupported"),
    }
    found = duality.compare(problem, {label: own for label, (own, _) in cases.items()})
    rows = {row.solver: row for row in found.rows}
    assert {label: row.verdict for label, row in rows.items()} == {
        label: verdict for label, (_, verdict) in cases.items()
    }
    assert {label for label, row in rows.items() if row.false_claim} == {"scipy", "lies"}
    assert rows["array"].primal_value == pytest.approx(4) and math.isnan(rows["array"].dual_time)
    assert "ZeroDivisionError" in rows["raises"].reason
    assert "Only the time for the primal counts" in " ".join(str(found).split())
    assert x.value is None


def test_a_hang_is_a_timeout_and_a_function_is_never_resumed(tmp_path):
    problem, results = nearest()[1], tmp_path / "runs.jsonl"
    solvers = {"mine": lambda _: time.sleep(60), "tight": ("OSQP", {"eps_abs": 1e-9})}
    first = duality.compare(problem, solvers, time_limit=2, results=results)
    assert [row.verdict for row in first.rows] == ["timeout", "verified"]
    solvers = {"mine": clip, "same": solvers["tight"], "other": ("OSQP", {"eps_abs": 1e-8})}
    second = duality.compare(problem, solvers, time_limit=2, results=results)
    assert second.rows[0].verdict == "verified"
    assert second.rows[1].time == first.rows[1].time != second.rows[2].time


@pytest.mark.parametrize(
    ("solvers", "cause"),
    [
        ([lambda _: 0, lambda _: 1], "two solvers are called <lambda>"),
        ({"mine": lambda _, lock=threading.Lock(): lock}, "mine cannot be sent"),  # noqa: B008
        ({"mine": 5}, "by its name"),
    ],
)
def test_a_solver_that_cannot_be_run_is_refused_at_once(solvers, cause):
    with pytest.raises(duality.DualityError, match=cause):
        duality.compare(nearest()[1], solvers)
