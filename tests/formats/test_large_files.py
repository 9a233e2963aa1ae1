"""The quick paths of the readers give what the general ones do, and size has its limits."""

import re

import numpy as np
import pytest

import duality
from duality.formats import text
from duality.formats.problems import lp_tokens
from duality.formats.problems.lp import parse_lp
from duality.formats.problems.mps import parse_mps

LP = """Maximize
 cost: 3 a - b + 1e-2 e1 +2.5 x[1,2]
   - .5 a + 4
   d + 7
Subject To
 first: -a + 2 b +
   3 d <= 4
 + 2 a - e1 >= -1
 ranged: -3 <=
   + a + b <= 9
 last: a + infl + bin >= 1
Bounds
 -1e30 <= a <= 4
 b >= -2
 1 <=
 d <= 3
End
"""


def test_plain_terms_and_bounds_are_read_as_any_others(monkeypatch):
    quick = parse_lp("m.lp", LP)
    assert quick.objective.linear == {0: 2.5, 1: -1, 2: 0.01, 3: 2.5, 4: 4} and quick.constant == 7
    for name in ("_PLAIN_TERMS", "_PLAIN_BOUND"):
        monkeypatch.setattr(lp_tokens, name, re.compile("(?!)"))
    assert parse_lp("m.lp", LP) == quick


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("x r 2", "two entries"),
        ("y r 1 r 2", "two entries"),
        ("y r 1_0", "a number"),
        ("y r inf", "finite"),
    ],
)
def test_a_fault_among_plain_entries_is_named(entry, message):
    with pytest.raises(duality.DualityError, match=f"line 7: .*{message}"):
        parse_mps("m.mps", f"NAME\nROWS\n N c\n L r\nCOLUMNS\n x r 1\n {entry}\nENDATA\n")


def test_lines_keep_their_numbers_across_pieces(monkeypatch):
    monkeypatch.setattr(text, "_CHUNK", 48)
    assert list(text.numbered_lines(LP)) == list(enumerate(LP.split("\n"), 1))


def test_too_many_lines_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_LINES", 1000)
    (path := tmp_path / "m.mps").write_text("*\n" * 1001)
    with pytest.raises(duality.DualityError, match="limit of 1,000 lines"):
        duality.read(path)


def test_sparse_quadratic_rows(tmp_path):
    """Each x + y is greatest on its disc of radius √2 at (1, 1), at the price ½."""
    names = [(f"x{k}", f"y{k}") for k in range(160)]
    cost = " + ".join(f"{x} + {y}" for x, y in names)
    rows = "".join(f" disc{x}: [ {x} ^ 2 + {y} ^ 2 ] <= 2\n" for x, y in names)
    (path := tmp_path / "m.lp").write_text(f"Maximize\n {cost}\nSubject To\n{rows}End\n")
    report = duality.verify(duality.read(path))
    assert report.verdict == "verified" and report.primal_value == pytest.approx(320)
    assert np.ravel(report.multiplier("discx7")) == pytest.approx([0.5], rel=1e-4)


def test_reading_takes_no_eigenvalues(tmp_path, monkeypatch):
    """CVXPY's test of curvature is slow on a large sparse matrix, and may not converge."""
    monkeypatch.setattr("cvxpy.Constant.is_psd", None)
    (path := tmp_path / "m.lp").write_text("Minimize\n [ x ^ 2 + x * y + y ^ 2 ] / 2\nEnd\n")
    assert duality.read(path).variables()[0].size == 2
