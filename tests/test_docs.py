"""The manual's examples run, and what is generated is current."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from duality.render.markdown import to_markdown

ROOT = Path(__file__).parent.parent
PAGES = [
    p for p in (ROOT / "README.md", *ROOT.glob("docs/*.md")) if "```python" in p.read_text("utf-8")
]
gallery = runpy.run_path(ROOT / "reports" / "build.py")
#: Worked out by hand.
OPTIMA = {
    "duality_gap": 1,
    "linear_program": 36,
    "max_cut": (25 + 5 * 5**0.5) / 8,
    "water_filling": 3 * np.log(0.9) + np.log(1.2),
}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page, capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    examples = re.findall(
        r"```python\n(.*?)```\n\n```text\n(.*?)```", page.read_text("utf-8"), re.S
    )
    assert len(examples) == page.read_text("utf-8").count("```python")
    names = {}
    for code, shown in examples:
        exec(code, names)
        assert capsys.readouterr().out == shown


def test_the_table_of_atoms_is_current():
    script = runpy.run_path(ROOT / "docs" / "atoms.py")
    assert script["PAGE"].read_text("utf-8") == script["page"]()


@pytest.mark.parametrize("model", gallery["MODELS"], ids=lambda model: model.stem)
def test_the_gallerys_reports_are_current(model):
    report = gallery["report_on"](model)
    expected = {"duality_gap": "gap", "infeasible": "infeasible"}.get(model.stem, "verified")
    saved = (ROOT / "reports" / f"{model.stem}.md").read_text("utf-8")
    assert {each.verdict for each in report.solvers} == {expected}
    assert f"\n{expected.upper()}: " in saved
    assert (
        saved.partition("\n## Lagrangian")[2]
        == to_markdown(report._document()).partition("\n## Lagrangian")[2]
    )
    if model.stem in OPTIMA:
        assert report.primal_value == pytest.approx(OPTIMA[model.stem], rel=1e-6)
