"""Ctrl-C, time limits and crashes. Left alone, each run here would go on for minutes."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import cvxpy as cp
import numpy as np
import psutil
import pytest
import scipy.sparse as sp

import duality
from duality.conic import compiled_problem, projection, solver_process, solvers
from duality.conic.answer import SolverError
from duality.conic.compiled_problem import Side
from duality.conic.form import Cones, Form
from duality.conic.highs import solve_lp
from duality.conic.solvers import BACKENDS, search_integers
from duality.runtime import progress
from duality.runtime.deadline import Deadline

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
x = cp.Variable(2)
SMALL = cp.Problem(cp.Minimize(cp.sum(x)), [x >= 1])


@contextmanager
def ctrl_c(after=0.3):
    """The block must end in KeyboardInterrupt, and leave Python's handler and no process behind."""
    timer = threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT))
    own, children = (
        signal.signal(signal.SIGINT, signal.default_int_handler),
        psutil.Process().children(),
    )
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            yield
        assert set(psutil.Process().children()) <= set(children)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, own)


def linear_program(n, entries=5):
    """min q·x over x >= 0 and sparse random rows, whose factors fill in."""
    random = np.random.default_rng(0)
    rows = sp.random_array((n, n), density=entries / n, rng=random) + sp.eye_array(n)
    A, b = (
        sp.csc_array(-sp.vstack([rows, sp.eye_array(n)])),
        np.append(-random.random(n), np.zeros(n)),
    )
    return Form(sp.csc_array((n, n)), 1 + random.random(n), A, b, Cones(0, 2 * n))


ENDLESS = {
    "OSQP": {"eps_abs": 1e-30, "eps_rel": 1e-30, "max_iter": 10**9},
    "SCS": {"eps_abs": 0.0, "eps_rel": 0.0, "max_iters": 10**9},
    "CLARABEL": {"max_step_fraction": 2e-4, "max_iter": 10**9},
    "ECOS": {"abstol": 1e-30, "reltol": 1e-30, "feastol": 1e-30},
    "QICS": {},
}


@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_ends_each_solver(name):
    """ECOS and QICS cannot be made to run for ever, so they are run again and again."""
    form, end = linear_program(300), Deadline.after(60)
    with ctrl_c():
        while not end.has_passed:
            BACKENDS[name].solve(form, ENDLESS[name], end)


def test_ctrl_c_ends_the_simplex_method_and_the_integer_search():
    with ctrl_c():
        BACKENDS["HIGHS"].solve(linear_program(20_000, 10), {}, Deadline.after(60))
    # A market split problem, on which branching gets nowhere.
    A = np.random.default_rng(0).integers(0, 100, (6, 50)).astype(float)
    form = Form(sp.csc_array((50, 50)), np.zeros(50), sp.csc_array(A), A.sum(1) // 2, Cones(6, 0))
    with ctrl_c():
        search_integers(form, np.ones(50, bool), (np.zeros(50), np.ones(50)), 0.0, {}, 60)


def test_a_long_factorization_is_ended_with_its_process():
    form = linear_program(20_000, 10)
    with ctrl_c(1.0):
        BACKENDS["CLARABEL"].solve(form, {}, Deadline())
    assert BACKENDS["ECOS"].solve(form, {}, Deadline.after(0.3)).status == "stopped"


def test_only_a_factor_that_fills_in_is_worth_a_process():
    n = 20_000
    band = sp.csc_array(sp.vstack([sp.eye_array(n) + sp.eye_array(n, k=1), np.ones((1, n))]))
    banded = Form(sp.csc_array((n, n)), np.ones(n), band, np.ones(n + 1), Cones(0, n + 1))
    forms = (banded, linear_program(300), linear_program(n))
    assert [solver_process.is_slow_to_factor(form, True) for form in forms] == [False, False, True]


def test_a_crash_costs_one_run():
    with solver_process.sharing_a_process():
        with pytest.raises(SolverError, match="signal 6"):
            solver_process.isolated(Deadline(), os.abort)
        with pytest.raises(SolverError, match="invalid literal"):
            solver_process.isolated(Deadline(), int, "a")
        first, second = (solver_process.isolated(Deadline(), os.getpid) for _ in range(2))
    assert first == second != os.getpid() and not psutil.pid_exists(first)


@pytest.mark.parametrize("solver", ["OSQP", "SCIPY"])
def test_an_isolated_solver_gives_the_same_answer(solver, monkeypatch):
    monkeypatch.setattr(solvers, "is_slow_to_factor", lambda *_: True)
    monkeypatch.setattr(compiled_problem, "is_slow_to_factor", lambda *_, **__: True)
    monkeypatch.setattr(projection, "is_slow_to_factor", lambda *_, **__: True)
    monkeypatch.setattr(compiled_problem, "_QUICK_FOR_ANY", 0)
    report = duality.verify(SMALL, solver=solver)
    assert (report.verdict, report.runs[0].value) == ("verified", pytest.approx(2))


def test_a_solver_through_cvxpy_is_held_to_the_limit():
    form = linear_program(20_000, 10)
    y = cp.Variable(20_000)
    primal = Side("primal", cp.Problem(cp.Minimize(form.q @ y), [form.A @ y <= form.b]))
    run = primal.solve(compiled_problem.Attempt("SCIPY"), Deadline.after(0.1)).run
    assert run.status == "stopped"


def test_the_command_exits_with_130(tmp_path):
    model = "import os, signal, time\nos.kill(os.getpid(), signal.SIGINT)\ntime.sleep(60)"
    (tmp_path / "model.py").write_text(model)
    done = subprocess.run(
        [sys.executable, "-m", "duality", "verify", tmp_path / "model.py"],
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert done.returncode == 130 and b"Traceback" not in done.stderr


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_terminal_is_shown_the_present_step(is_terminal, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_DELAY", 0.0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    seen, end = "", Deadline.after(20 if is_terminal else 0.3)
    with progress.showing_steps():
        duality.verify(cp.Problem(cp.Minimize(cp.norm(x - 1))))
        while " s: " not in seen and not end.has_passed:
            time.sleep(0.05)
            seen += capsys.readouterr().err
    assert (" s: " in seen) == is_terminal and (is_terminal or not seen)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_quick_lp_is_solved_after_a_pause_and_after_a_fork():
    """Neither finds the thread of the last run. The least x with 2x >= 3 is 1.5."""

    def least():
        return solve_lp(np.ones(1), sp.csc_array([[2.0]]), (3, np.inf)).tolist()

    assert least() == [1.5]
    time.sleep(0.2)
    assert least() == [1.5]
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(least() != [1.5]))
    child.start()
    child.join(20)
    child.kill()
    assert child.exitcode == 0
