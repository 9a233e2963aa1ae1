"""Files that a released version saved must open in every later one. Never regenerate them."""

import json
import shutil
from fractions import Fraction
from pathlib import Path

import pytest

import duality
from duality.proof.checker import check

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


def test_a_proof_of_version_1_is_still_valid():
    """min x subject to 3x >= 1"""
    assert check((SAVED / "proof-1.json").read_bytes())[1:] == (Fraction(1, 3),) * 2


def test_the_runs_of_a_sweep_of_version_1_are_kept(tmp_path):
    results = shutil.copy(SAVED / "sweep-1.runs.jsonl", tmp_path / "runs.jsonl")
    model = SAVED.parent.parent / "problems" / "linear_program.py"
    (row,) = duality.compare(model, "OSQP", results=results).rows
    assert (row.verdict, row.primal_value) == ("verified", pytest.approx(36))
    assert results.read_bytes().startswith((SAVED / "sweep-1.runs.jsonl").read_bytes())
