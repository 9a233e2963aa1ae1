"""What a call leaves behind in the program that made it, from one thread or from several."""

import gc
import json
import pickle
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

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


@pytest.fixture(scope="module")
def seen_by_host():
    program = Path(__file__).with_name("host_program.py")
    return json.loads(subprocess.check_output([sys.executable, program]))


def test_cvxpy_qics_and_highspy_keep_their_tables_and_attributes(seen_by_host):
    assert seen_by_host["verdicts"] == ["verified"] * 3
    assert seen_by_host["changes"] == []


def test_the_host_still_chooses_the_threads_of_its_own_highs(seen_by_host):
    assert seen_by_host["highs"] == [True, "verified", False, True]


def test_a_supremum_only_adds_its_own_atoms_to_cvxpys_tables(seen_by_host):
    """The worst case over the simplex is the largest entry."""
    assert seen_by_host["robust"] == pytest.approx(3)
    changes = seen_by_host["changes by a supremum"]
    assert changes and all("duality.model.counterpart." in each for each in changes)


def test_a_supremum_is_solved_in_a_process_that_only_unpickled_it():
    x, u = cp.Variable(2), cp.Variable(2)
    worst = duality.supremum(u @ x, u, [u >= 0, cp.sum(u) == 1])
    problem = cp.Problem(cp.Minimize(worst), [x >= [1, 3]])
    code = (
        "import pickle, sys; from duality.model.internals import next_id; "
        f"next_id({cp.Variable().id}); print(pickle.load(sys.stdin.buffer).solve('CLARABEL'))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(problem))
    assert float(output) == pytest.approx(3)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_first_call_of_each_verb_leaves_the_process_as_it_was(tmp_path):
    program = Path(__file__).with_name("process_state.py")
    seen = json.loads(subprocess.check_output([sys.executable, program], cwd=tmp_path))
    assert seen.pop("planted") == ["random: state"]
    assert not any(seen.values()), seen
