"""What qualifies a problem reaches its comparison, and what changes it is noticed."""

import pytest

import duality
from duality.study import sweep

MODEL = """
import os, random, warnings
import cvxpy as cp, numpy as np
warnings.warn(f"{__file__}, line 3: the sense was guessed")
warnings.warn("an old spelling", DeprecationWarning)
x = cp.Variable()
floor = float(os.environ["FLOOR"]) + np.random.default_rng().random() + random.Random().random()
problem = cp.Problem(cp.Minimize(x), [x >= floor, x**3 <= 1000])
"""
GUESSED = "line 3: the sense was guessed."


def test_notes_are_printed_saved_and_resumed(tmp_path, monkeypatch):
    (model := tmp_path / "model.py").write_text(MODEL)
    monkeypatch.setenv("FLOOR", "1")
    monkeypatch.setenv("PYTHONWARNINGS", "ignore")

    def run(**more):
        return duality.compare(model, ["CLARABEL", "HIGHS"], results=tmp_path / "runs", **more)

    first = run()
    assert [row.verdict for row in first.rows] == ["verified", "unsupported"]
    assert first.rows[1].notes == (GUESSED,) and "z ≥ 0 only" in " ".join(first.rows[0].notes)
    with monkeypatch.context() as patch:
        patch.setattr(sweep, "run_locally", lambda *_, **__: pytest.fail("a run was made again"))
        again = run()
    assert f"model.py: {GUESSED}" in str(again) and GUESSED in again.to_frame().notes[0]
    for suffix in ("html", "csv", "json"):
        again.save(path := tmp_path / f"saved.{suffix}")
        assert GUESSED in path.read_text("utf-8")
    assert duality.load(path).rows[0].notes == first.rows[0].notes
    # The random terms are the same in every run, and the environment is part of the problem.
    monkeypatch.setenv("FLOOR", "3")
    assert run().rows[0].primal_value == pytest.approx(first.rows[0].primal_value + 2)
