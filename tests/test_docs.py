"""The manual's examples run, and what is generated is current."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from duality.report.output.markdown import to_github

ROOT = Path(__file__).parent.parent
PAGES = [
    p for p in (ROOT / "README.md", *ROOT.glob("docs/*.md")) if "```python" in p.read_text("utf-8")
]
gallery = runpy.run_path(ROOT / "reports" / "build.py")
#: Worked out by hand.
VERDICTS = {
    "duality_gap": "gap",
    "infeasible": "infeasible",
    "bilevel": "gap",
    "knapsack": "gap",
    "no_multiplier": "inconclusive",
}
OPTIMA = {
    "benders": 53,
    "bilevel": -12,
    "duality_gap": 1,
    "geometric_program": 40 * 3**0.5,
    "knapsack": 6,
    "linear_program": 36,
    "trust_region": -4,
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


def formulas(markdown):
    return re.findall(r"^```(?:math|text)\n.*?^```", markdown, re.S | re.M)


@pytest.mark.parametrize("name", gallery["GALLERY"])
def test_the_gallerys_reports_are_current(name):
    report = gallery["GALLERY"][name][1]()
    expected = VERDICTS.get(name, "verified")
    saved = (ROOT / "reports" / f"{name}.md").read_text("utf-8")
    assert {each.verdict for each in report.solvers} == {expected}
    assert f"{expected.upper()}: " in saved and "seconds" not in saved
    assert f"({name}.md) | {expected} |" in (ROOT / "reports" / "README.md").read_text("utf-8")
    assert formulas(saved) == formulas(to_github(report._document().without_plots(), []))
    if name in OPTIMA:
        assert report.primal_value == pytest.approx(OPTIMA[name], rel=1e-6)


def test_the_readmes_first_dual_is_the_one_that_its_example_prints():
    first, printed = re.findall(r"maximize .*?≤ C\n", (ROOT / "README.md").read_text("utf-8"), re.S)
    assert first == printed


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("reports/*.md")):
        links = re.findall(
            r'(?:\]\(|src=")([\w./-]+\.\w+)(?:#([\w-]+))?[)"]', page.read_text("utf-8")
        )
        for target, anchor in links:
            assert (page.parent / target).exists(), (page, target)
            if anchor:
                titles = re.findall("^#+ (.*)", (page.parent / target).read_text("utf-8"), re.M)
                assert anchor in [title.lower().replace(" ", "-") for title in titles], page
