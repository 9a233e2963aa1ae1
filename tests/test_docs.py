"""The manual's examples run, its links work, and what is generated is current."""

import re
import runpy
import shutil
from collections import Counter
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
import typer
from markdown_it import MarkdownIt

import duality
from duality.cli.main import app
from duality.report.output.markdown import to_github

ROOT = Path(__file__).parent.parent
PAGES = [
    p for p in (ROOT / "README.md", *ROOT.glob("docs/*.md")) if "```python" in p.read_text("utf-8")
]
gallery = runpy.run_path(ROOT / "reports" / "build.py")
#: Worked out by hand.
VERDICTS = {
    "double_well": "gap",
    "duality_gap": "gap",
    "infeasible": "infeasible",
    "bilevel": "gap",
    "knapsack": "gap",
    "no_multiplier": "inconclusive",
}
OPTIMA = {
    "benders": 53,
    "bilevel": -12,
    "double_well": -7 / 16,
    "duality_gap": 1,
    "geometric_program": 40 * 3**0.5,
    "knapsack": 6,
    "linear_program": 36,
    "trust_region": -4,
    "max_cut": (25 + 5 * 5**0.5) / 8,
    "water_filling": 3 * np.log(0.9) + np.log(1.2),
}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page, capsys, monkeypatch, tmp_path):
    # Examples read problems/ and save files, so they run beside a copy of it.
    shutil.copytree(ROOT / "problems", tmp_path / "problems")
    monkeypatch.chdir(tmp_path)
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
    first, printed = re.findall(
        r"maximize +1ᵀα.*?≤ C\n", (ROOT / "README.md").read_text("utf-8"), re.S
    )
    assert first == printed


def test_the_reference_has_every_public_name():
    names = {*duality.__all__, *(f"svm.{name}" for name in duality.svm.__all__)} - {"svm"}
    generated = re.findall(r"^::: duality\.(\S+)", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    assert sorted(generated) == sorted(names)
    summary = (ROOT / "docs/reference.md").read_text("utf-8")
    assert names <= set(re.findall(r"`([\w.]+)[`(]", summary))


@pytest.mark.parametrize("name", typer.main.get_command(app).commands)
def test_the_reference_has_every_flag_of_a_command(name):
    page = (ROOT / "docs/reference.md").read_text("utf-8")
    usage = re.search(rf"^duality {name} .*\n(?: .*\n)*", page, re.M)[0]
    if "PROBLEM" in usage:
        usage += re.search(r"^PROBLEM .*\n(?: .*\n)*", page, re.M)[0]
    shown = set(re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", usage))
    options = [set(each.opts) for each in typer.main.get_command(app).commands[name].params]
    flags = [each for each in options if min(each).startswith("-")]
    assert all(spellings & shown for spellings in flags)
    assert shown <= set().union(*flags)


def parsed(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def anchors(page):
    """The anchors that GitHub gives to a page's headings."""
    tokens, seen = parsed(page), Counter()
    for opening, title in pairwise(tokens):
        if opening.type == "heading_open":
            text = "".join(each.content for each in title.children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def links(page):
    for block in parsed(page):
        for token in (block, *(block.children or ())):
            yield from (token.attrs[key] for key in ("href", "src") if key in token.attrs)
            if token.type.startswith("html"):
                yield from re.findall(r'(?:href|src)="(.*?)"', token.content)


def dead_links(page):
    """The page's links to a file or a heading that does not exist. Web addresses are skipped."""
    dead = []
    for link in links(page):
        url = urlsplit(unquote(link))
        target = page.parent / url.path if url.path else page
        needs_heading = url.fragment and target.suffix == ".md"
        if not url.scheme and (
            not target.exists() or (needs_heading and url.fragment not in anchors(target))
        ):
            dead.append(link)
    return dead


@pytest.mark.parametrize("pattern", ["*.md", "docs/*.md", "reports/*.md"])
def test_links_lead_somewhere(pattern):
    assert [(page.name, link) for page in ROOT.glob(pattern) for link in dead_links(page)] == []


def test_dead_links_are_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# The `rule`, again\n\n```sh\n# comment\n```\n\n"
        "[a](#the-rule-again) [b](a.md#comment) [c](b.md) [d](#gone) `[e](code.md)`\n"
        '[f](https://example.org) <img src="c.png">\n'
    )
    assert dead_links(page) == ["a.md#comment", "b.md", "#gone", "c.png"]
