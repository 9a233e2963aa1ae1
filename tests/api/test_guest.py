"""What a call leaves behind in the program that made it, from one thread or from several."""

import gc
import signal
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import flint
import numpy as np
import pytest

import duality
from duality.runtime.global_state import muted, quietly


def state():
    streams, filters = (sys.stdout, sys.stderr), list(warnings.filters)
    collector, handler = (gc.isenabled(), gc.get_threshold()), signal.getsignal(signal.SIGINT)
    return (
        streams,
        filters,
        collector,
        handler,
        sys.getrecursionlimit(),
        flint.ctx.prec,
        np.geterr(),
    )


def nested(depth):
    deep = x = cp.Variable()
    for _ in range(depth):
        deep = 0.99 * (deep - 1)
    return cp.Problem(cp.Minimize(cp.square(deep)), [x == 0]), (99 * (1 - 0.99**depth)) ** 2


def verified(k):
    problem, optimum = nested(10 * k)
    solver = ("OSQP", "SCS", "CLARABEL", "HIGHS", "ECOS", "QICS")[k % 6]
    report = duality.verify(problem, solver=solver, prove=True)
    return report.verdict, report.primal_value == pytest.approx(optimum, abs=1e-9)


def test_threads_leave_no_trace():
    verified(5)  # Libraries add filters of their own as they are imported.
    before, interval = state(), sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(verified, range(12))) == {("verified", True)}
    finally:
        sys.setswitchinterval(interval)
    assert state() == before


def test_a_deep_problem_is_printed_later_with_no_lasting_change():
    problem, before = nested(100)[0], state()
    report, dual = duality.verify(problem), duality.dualize(problem)
    assert report.sections and "maximize" in str(dual) and dual.latex()
    assert duality.Lagrangian(problem).latex() and dual.multiplier(0).shape == ()
    assert state() == before


def test_other_threads_still_warn_and_print(capsys):
    def speak(words):
        warnings.warn(words, stacklevel=1)
        print(words)

    with pytest.warns(UserWarning) as heard, quietly(), muted():
        speak("ours")
        thread = threading.Thread(target=speak, args=["theirs"])
        thread.start()
        thread.join()
    assert [str(each.message) for each in heard] == capsys.readouterr().out.split() == ["theirs"]
