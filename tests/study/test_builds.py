"""Saved runs of another build are judged again, and stay in the results file."""

import shutil
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest

from duality.study import builds, sweep
from duality.study.jobs import Result
from duality.study.row import Row

ROOT = Path(__file__).parents[2]
SAVED = ROOT / "tests" / "saved"
BUILD = {"duality-toolkit": "0.2.0", "cvxpy": "1.9.4", "osqp": "1.1.3", builds.SOURCE: "a"}


def saved_problems():
    """Return the problems of sweep-1-keys. Their optima are 2 and 3."""
    x = cp.Variable(2)
    memory = cp.Problem(cp.Minimize(cp.quad_form(x, np.diag([1.0, 2.0]))), [x >= 1])
    return {"file": SAVED / "floor.mps", "memory": memory}


@pytest.fixture
def resume(tmp_path, monkeypatch, capsys):
    """Resume under a given build, whose judge refutes all that the release verified."""

    def resume(problems, build=BUILD, killed_after=None, **settings):
        made = []

        def execute(jobs, finish, at_once):
            for job in jobs:
                if len(made) == killed_after:
                    raise KeyboardInterrupt
                made.append(job.source.name)
                finish(job, Result(Row(job.source.name, job.solver.label, "refuted")))

        monkeypatch.setattr(sweep, "run_locally", execute)
        monkeypatch.setattr(sweep, "current_build", lambda solver: build)
        capsys.readouterr()
        found = sweep.compare(
            problems, "OSQP", results=tmp_path / "runs", progress=True, **settings
        )
        assert {row.verdict for row in found.rows} == {"refuted"}
        return made, capsys.readouterr().err

    return resume


def test_the_installed_build_judges_the_rows_of_the_release_again(tmp_path):
    results = shutil.copy(SAVED / "sweep-1-keys.runs.jsonl", tmp_path / "runs")
    old = results.read_bytes()
    with pytest.warns(UserWarning, match="judging 2 saved runs again, because"):
        rows = sweep.compare(saved_problems(), "OSQP", results=results).rows
    assert [row.primal_value for row in rows] == pytest.approx([2, 3])
    # The saved rows record no evidence.
    assert all(row.evidence for row in rows)
    assert results.read_bytes().startswith(old) and results.read_bytes().count(b"\n") == 5


def test_a_model_file_of_the_release_is_judged_again_once(tmp_path, resume):
    old = shutil.copy(SAVED / "sweep-1.runs.jsonl", tmp_path / "runs").read_bytes()
    problems = [ROOT / "problems" / "linear_program.py", SAVED / "floor.mps"]
    made, said = resume(problems)
    assert made == ["linear_program.py", "floor.mps"]
    assert "judging 1 saved run again, because duality-toolkit was 0.1.0 and is 0.2.0" in said
    made, said = resume(problems)
    assert not made and "again" not in said
    assert (tmp_path / "runs").read_bytes().startswith(old)


@pytest.mark.parametrize("is_killed", [True, False])
def test_a_killed_or_smaller_sweep_loses_no_old_row(tmp_path, resume, is_killed):
    old = shutil.copy(SAVED / "sweep-1-keys.runs.jsonl", tmp_path / "runs").read_bytes()
    if is_killed:
        with pytest.raises(KeyboardInterrupt):
            resume(saved_problems(), killed_after=1)
    else:
        resume({"file": SAVED / "floor.mps"})
    assert (tmp_path / "runs").read_bytes().startswith(old)
    made, said = resume(saved_problems())
    assert made == ["memory"] and "judging 1 saved run again" in said
    assert (tmp_path / "runs").read_bytes().startswith(old)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({builds.SOURCE: "b"}, "the source code of duality has changed"),
        ({"osqp": "1.2.0"}, "osqp was 1.1.3 and is 1.2.0"),
    ],
)
def test_each_build_reuses_only_its_own_rows(resume, change, reason):
    resume(saved_problems())
    made, said = resume(saved_problems(), BUILD | change)
    assert made == ["file", "memory"] and f"2 saved runs again, because {reason}" in said
    assert resume(saved_problems())[0] == []


def test_a_new_setting_is_not_blamed_on_the_build(resume):
    resume(saved_problems())
    made, said = resume(saved_problems(), BUILD | {builds.SOURCE: "b"}, tol=1e-3)
    assert made == ["file", "memory"] and "again" not in said


def test_the_source_hash_follows_the_code_alone(tmp_path):
    def hashed(name, contents):
        (tmp_path / name).write_bytes(contents)
        return builds.source_hash(tmp_path)

    (tmp_path / "judge").mkdir()
    first = hashed("judge/verdict.py", b"TOL = 1\n")
    assert hashed("judge/verdict.pyc", b"cache") == first
    assert hashed("judge/verdict.py", b"TOL = 1\r\n") == first
    assert hashed("judge/verdict.py", b"TOL = 2\n") != first
    assert builds.current_build("OSQP")[builds.SOURCE] == builds.source_hash(ROOT / "duality")
