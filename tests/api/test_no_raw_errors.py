"""Odd input and a failing disk get an answer or one clear line, and never a traceback."""

import json
import os
import subprocess
import sys
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest

import duality
from duality import svm
from duality.runtime import numba_cache
from duality.svm import svm_verify

x, y = cp.Variable(2, name="x"), cp.Variable(name="y")
NO_ROWS = np.zeros((0, 2))


def floor(*more, extra=0):
    return cp.Problem(cp.Minimize(cp.sum(x) + extra), [x >= 1, *more])


@pytest.mark.parametrize(
    "problem",
    [
        floor(NO_ROWS @ x == np.zeros(0)),
        floor(NO_ROWS @ x <= np.zeros(0), x[2:] >= 0),
        floor(extra=cp.sum(cp.Variable(0))),
        floor(NO_ROWS @ x == np.zeros(0), x[0] * x[1] >= 1),
    ],
)
def test_an_empty_block_is_saved(problem, tmp_path):
    report = duality.verify(problem)
    assert report.optimal and report.primal_value == pytest.approx(2)
    for suffix in ("md", "json"):
        report.save(tmp_path / f"report.{suffix}")
    assert duality.load(tmp_path / "report.json").verdict == report.verdict


@pytest.mark.parametrize("verb", [duality.verify, duality.dualize])
@pytest.mark.parametrize(
    ("problem", "place"),
    [
        (floor(1e200 * (1e200 * y) >= 1), "constraint 1"),
        (floor(y / 1e-200 / 1e-200 >= 1), "constraint 1"),
        (floor(np.full((2, 2), 1e200) @ (1e200 * x) >= 1), "constraint 1"),
        (floor(extra=1e200 * (1e200 * cp.abs(y))), "the objective"),
    ],
)
def test_a_coefficient_that_overflows_is_refused(verb, problem, place):
    with pytest.raises(duality.DualityError, match=f"a coefficient of {place} overflows"):
        verb(problem)


def test_large_factors_that_do_not_meet_are_taken():
    row = cp.multiply([1e200, 1e-200], cp.multiply([1e-200, 1e200], x)) >= 2
    assert duality.verify(floor(row)).primal_value == pytest.approx(4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: duality.verify(floor(), solver=5), "by its name, not as int"),
        (
            lambda: duality.check(floor(), {x: [10**400, 1]}),
            "value of x holds a number that is too",
        ),
        (lambda: duality.check(floor(), {x: [1, 1]}, [[10**400, 1]]), "too large for a float"),
        (lambda: svm.verify([[10**400], [1]], [0, 1]), "real numbers"),
    ],
)
def test_an_odd_argument_is_named(call, message):
    with pytest.raises(duality.DualityError, match=message):
        call()


@pytest.mark.parametrize("value", [[1, 2], {"a": 1}, 10**400])
def test_a_saved_report_with_no_number_for_its_value_is_refused(value, tmp_path):
    duality.verify(floor()).save(path := tmp_path / "report.json")
    path.write_text(json.dumps({**json.loads(path.read_text()), "primal_value": value}))
    with pytest.raises(duality.DualityError, match=r"report\.json: the report"):
        duality.load(path)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a device that is always full")
def test_a_full_disk_is_one_line_and_no_verdict():
    command = [sys.executable, "-c", "from duality.cli.main import main; main()", "--version"]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr) == (
        2,
        "duality: error: cannot write the output: No space left on device\n",
    )


def test_a_forbidden_folder_is_named(tmp_path, monkeypatch):
    report = duality.verify(floor())

    def forbid(*_, **__):
        raise PermissionError(13, "Permission denied")

    with (
        monkeypatch.context() as patch,
        pytest.raises(duality.DualityError, match="Permission denied"),
    ):
        patch.setattr(Path, "stat", forbid)
        report.save(tmp_path / "locked" / "report.md")


def test_a_read_only_folder_is_refused_before_the_solve(tmp_path, monkeypatch):
    from duality.cli import commands

    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(duality.DualityError, match="is read-only"):
        commands.verify(tmp_path / "missing.lp", output=tmp_path / "report.md")


def twice(value):
    return 2 * value


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_compiled_again(pattern, tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    assert numba_cache.cached_jit(twice)(1) == 2
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(file.read_bytes()[:40])
    assert numba_cache.cached_jit(twice)(2) == 4
    with numba_cache.timing_compilation() as seconds:
        assert numba_cache.cached_jit(twice)(3) == 6
    assert not seconds


def test_a_cache_that_cannot_be_written_is_not_needed(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile.save", full)
    assert numba_cache.cached_jit(twice)(4) == 8


def test_compiling_does_not_use_up_a_time_limit(monkeypatch):
    import numba

    run, calls = svm_verify._run_solvers, []

    def compile_until_too_late(instance, names, budget, ours):
        if not calls:
            calls.append(numba.njit(twice)(1))
            budget = type(budget).start(None, budget.tol, 1e-9)
        return run(instance, names, budget, ours)

    monkeypatch.setattr(svm_verify, "_run_solvers", compile_until_too_late)
    report = svm.verify([[0.0], [1], [3], [4]], [0, 1, 0, 1], solver="SMO", time_limit=100)
    assert report.verdict == "verified" and "time limit does not count" in report.notes[-1]
