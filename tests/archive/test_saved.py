"""Files that a released version saved must open in every later one. Never regenerate them."""

import json
import pickle
import shutil
from fractions import Fraction
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest

import duality
from duality.judge.proof.checker import check
from duality.study import jobs, sweep

SAVED = Path(__file__).parents[1] / "saved"


def holds(new, old):
    """A later version may add keys, and nothing else."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("kind", ["report", "svm", "audit", "set", "comparison"])
def test_schema_1_opens_whole(kind, tmp_path):
    old = json.loads((SAVED / f"{kind}-1.json").read_text("utf-8"))
    loaded = duality.load(SAVED / f"{kind}-1.json")
    loaded.save(tmp_path / "again.json")
    assert old["kind"] == kind and str(loaded)
    assert holds(json.loads((tmp_path / "again.json").read_text("utf-8")), old)


def keys_of(data, prefix=""):
    """The path of every key, leaving out those that are names of the user's or of a solver's."""
    if isinstance(data, list):
        return {path for each in data for path in keys_of(each, prefix)}
    if not isinstance(data, dict) or prefix.endswith((".point", ".settings", ".versions")):
        return set()
    return {f"{prefix}.{key}" for key in data}.union(
        *(keys_of(value, f"{prefix}.{key}") for key, value in data.items())
    )


def test_a_new_report_has_every_key_of_schema_1(tmp_path):
    model = SAVED.parent.parent / "problems" / "linear_program.py"
    duality.verify(duality.read(model), solver="OSQP").save(tmp_path / "new.json")
    new, old = (
        json.loads(path.read_text("utf-8"))
        for path in (tmp_path / "new.json", SAVED / "report-1-evidence.json")
    )
    assert keys_of(old) <= keys_of(new)


def test_the_evidence_of_a_report_that_did_not_record_it_is_none():
    names = ("report-1.json", "report-1-evidence.json")
    assert [duality.load(SAVED / name).evidence for name in names] == [None, "exact"]


def test_a_verdict_that_rested_on_small_residuals_opens_as_it_was_saved():
    report = duality.load(SAVED / "report-1-tolerance.json")
    assert (report.verdict, report.evidence) == ("verified", "tolerance")
    assert "small residuals alone" in report.summary and "tolerance" in str(report)


def test_a_proof_of_version_1_is_still_valid():
    """min x subject to 3x >= 1"""
    assert check((SAVED / "proof-1.json").read_bytes())[1:] == (Fraction(1, 3),) * 2


def test_a_tree_proof_of_version_1_is_still_valid(run):
    """min x⁴ − 2x² subject to x = 1/2, where d* = −1."""
    status, said, _ = run("recheck", SAVED / "tree-proof-1.json", SAVED / "double_well.py")
    assert status == 0 and "≤ optimum ≤ -0.4375. For the dual, -1.00000" in said


def floor():
    """min x₁² + 2x₂² over x >= 1 is 3."""
    x = cp.Variable(2)
    return cp.Problem(cp.Minimize(cp.quad_form(x, np.diag([1.0, 2.0]))), [x >= 1])


def resumed(name, problems, tmp_path, monkeypatch):
    """Resume as the build that saved the file. Making any run again is a failure."""
    monkeypatch.setattr(sweep, "run_locally", lambda *_, **__: pytest.fail("a run was made again"))
    results = shutil.copy(SAVED / name, tmp_path / "runs.jsonl")
    saved = [json.loads(line)["row"] for line in results.read_text("utf-8").splitlines()[1:]]
    return duality.compare(problems, "OSQP", results=results), saved


def test_the_row_of_a_sweep_of_version_1_is_kept(tmp_path, monkeypatch):
    """The key of a model file's run holds its folder, so here the saved key stands in."""
    entry = json.loads((SAVED / "sweep-1.runs.jsonl").read_text("utf-8").splitlines()[1])
    monkeypatch.setattr(jobs.Job, "key", entry["key"])
    model = SAVED.parent.parent / "problems" / "linear_program.py"
    comparison, saved = resumed("sweep-1.runs.jsonl", model, tmp_path, monkeypatch)
    assert holds([vars(row) for row in comparison.rows], saved)
    assert comparison.rows[0].primal_value == 36


def test_keys_and_hashes_are_those_of_the_release(tmp_path, monkeypatch):
    released = {"duality-toolkit": "0.1.0", "cvxpy": "1.9.4", "osqp": "1.1.3"}
    monkeypatch.setattr(sweep, "current_build", lambda solver: released)
    problems = {"file": SAVED / "floor.mps", "memory": floor()}
    comparison, saved = resumed("sweep-1-keys.runs.jsonl", problems, tmp_path, monkeypatch)
    assert holds([vars(row) for row in comparison.rows], saved)
    assert [row.primal_value for row in comparison.rows] == pytest.approx([2, 3])
    assert comparison.provenance.data_hash.startswith("2185bcce35e4f5d5")
    assert duality.verify(floor()).provenance.data_hash.startswith("201c27721a212b80")


def test_a_sweep_that_records_its_build_resumes_under_that_build(tmp_path, monkeypatch):
    name = "sweep-1-builds.runs.jsonl"
    build = json.loads((SAVED / name).read_text("utf-8").splitlines()[1])["build"]
    monkeypatch.setattr(sweep, "current_build", lambda solver: build)
    problems = {"file": SAVED / "floor.mps", "memory": floor()}
    comparison, saved = resumed(name, problems, tmp_path, monkeypatch)
    assert holds([vars(row) for row in comparison.rows], saved)
    assert [row.primal_value for row in comparison.rows] == pytest.approx([2, 3])


def test_each_pickled_estimator():
    """Each was fitted to the points 1 and 3. Their answers are worked from the KKT conditions."""
    svc, nu_svc, svr, one_class = pickle.loads((SAVED / "estimators-1.pickle").read_bytes())
    X = [[1.0], [2], [3]]
    assert [*svc.decision_function(X), *nu_svc.decision_function(X)] == pytest.approx(
        [-1, 0, 1] * 2
    )
    assert svc.predict_proba(X)[:, 1] == pytest.approx([1 / 3, 1 / 2, 2 / 3], abs=1e-5)
    assert svr.predict(X) == pytest.approx([0.5, 1.5, 2.5])
    assert one_class.score_samples(X) == pytest.approx([1, 2, 3])
    assert svr.history_[0][-1].dual == pytest.approx(0.5)


def test_a_pickled_estimator_predicts_and_fits_again():
    """Two points 2 apart, with γ = ½. So K = exp(−2) between them, and α = 1/(1 − K)."""
    model = pickle.loads((SAVED / "svc-1.pickle").read_bytes())
    alpha, X = 1 / (1 - np.exp(-2)), [[0.0, 0], [2, 0], [3, 0]]
    expected = pytest.approx([-1, 1, alpha * (np.exp(-0.5) - np.exp(-4.5))])
    assert model.decision_function(X) == expected
    assert model.predict(X).tolist() == ["no", "yes", "yes"]
    assert model.history_[0][-1].dual == pytest.approx(alpha)
    assert model.fit(X[:2], ["no", "yes"]).decision_function(X) == expected


def test_a_comparison_keeps_its_notes_and_an_older_one_has_none():
    assert {row.notes for row in duality.load(SAVED / "comparison-1.json").rows} == {()}
    assert "line 1: the sense was guessed." in str(duality.load(SAVED / "comparison-1-notes.json"))
