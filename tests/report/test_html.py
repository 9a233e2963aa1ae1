"""The web page, and its mathematics."""

import os
import re
import shutil
import subprocess
from html import escape
from html.parser import HTMLParser

import pytest
from documents import HOSTILE, SMUGGLED, boundary, everywhere, oversized, saved, smuggling

from duality.paper.typeset.document import Document, Section, Table
from duality.paper.typeset.notation import symbol
from duality.report.output.html import to_html
from duality.report.output.mathml import to_mathml

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.texts, self._open = [], [], None
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self._open = tag

    def handle_data(self, data):
        self.texts.append((self._open, data.replace("\xa0", " ")))

    def vocabulary(self):
        return {(tag, name) for tag, attributes in self.elements for name in ("", *attributes)}


@pytest.fixture(scope="module")
def hostile():
    return Page(to_html(everywhere(HOSTILE)))


def test_names_add_no_element_or_attribute(hostile):
    harmless = Page(to_html(everywhere([f"name {i} " * 4 for i in range(len(HOSTILE))] + ["a b"])))
    assert hostile.vocabulary() <= harmless.vocabulary()


@pytest.mark.parametrize("tag", ["h2", "p", "th", "td", "div", "mi", "mtext", "text"])
def test_names_stay_text(hostile, tag):
    assert set(HOSTILE) <= {text for where, text in hostile.texts if where == tag}


def test_formulas_that_are_not_ours_show_as_their_text():
    page = Page(to_html(smuggling()))
    assert not {"script", "a"} & {tag for tag, _ in page.elements}
    assert sum(
        text.replace("\xa0", " ").startswith("formula ") for _, text in page.texts
    ) == 2 * len(SMUGGLED)


def test_a_page_of_full_plots_is_small_and_refers_only_to_itself():
    source = to_html(Document("Plots", (), (Section("Plots", (boundary(2000),) * 4),)))
    assert len(source.encode()) < 400_000
    elements = Page(source).elements
    ids = [attributes["id"] for _, attributes in elements if "id" in attributes]
    assert len(ids) == len(set(ids))
    targets = re.findall(r'(?:url\(|href="|src=")([^")]*)', source)
    assert set(targets) <= {"data:,", *(f"#{name}" for name in ids)}
    assert "default-src 'none'" in source and "<script" not in source
    drawings = "".join(re.findall("<svg.*?</svg>", source, re.DOTALL))
    assert set(re.findall(r"var\((--\w+)\)", drawings)) >= {"--ink", "--series0", "--series1"}
    assert not re.findall(r"(?:fill|stroke): #\w+", drawings)


def test_the_verdict_leads_and_results_are_marked():
    table = Table(("check", "result"), (("pass", "FAIL  1.0e-02"), ("b", "pass  0.0e+00")))
    sections = (Section("Sooner", ("a",), detail=True), Section("Later", (table,)))
    source = to_html(Document("Title", ("REFUTED: it fails.",), sections))
    assert '<p class="lead bad"><strong>REFUTED:</strong> it fails.</p>' in source
    assert re.findall(r'"mark (\w+)">(\w+)', source) == [("bad", "FAIL"), ("good", "pass")]
    assert source.index("it fails") < source.index("Sooner") < source.index("Later")


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"A^\top y", "<msup><mi>A</mi><mrow><mo>⊤</mo></mrow></msup><mi>y</mi>"),
        (
            r"\alpha_{i}^2",
            "<msubsup><mi>α</mi><mrow><mi>i</mi></mrow><mrow><mn>2</mn></mrow></msubsup>",
        ),
        (r"\frac{1.5}{t}", "<mfrac><mrow><mn>1.5</mn></mrow><mrow><mi>t</mi></mrow></mfrac>"),
        (r"\operatorname{sum\_largest}(", "<mi>sum_largest</mi><mo>(</mo>"),
        (r"\log x", "<mi>log</mi><mspace></mspace><mi>x</mi>"),
        (r"\mathbf{1} \le", "<mn>𝟏</mn><mo>≤</mo>"),
    ],
)
def test_mathml(latex, expected):
    assert re.sub(r' \w+="[^"]*"', "", to_mathml(saved("", latex))) == f"<math>{expected}</math>"


def test_only_a_minus_between_two_things_has_space_around_it():
    spaces = re.findall(r'lspace="([\d.]+)em"[^>]*>−', to_mathml(saved("", "-a - (-b) = -c")))
    assert spaces == ["0", "0.22", "0", "0"]


def test_names_keep_their_letters():
    assert ">größe_日本</mi>" in to_mathml(symbol("größe_日本"))


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_a_phone_never_scrolls_the_page_sideways(tmp_path):
    large, named = oversized(), everywhere(HOSTILE)
    source = to_html(Document(large.title, large.lead, large.sections + named.sections))
    # The page runs no script, so a frame around it does the measuring.
    measure = "document.title = this.contentDocument.documentElement.scrollWidth"
    frame = f'<iframe width="375" srcdoc="{escape(source)}" onload="{measure}"></iframe>'
    (tmp_path / "frame.html").write_text(f'<meta charset="utf-8">{frame}', encoding="utf-8")
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--disable-quic"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    command = [CHROMIUM, *flags, (tmp_path / "frame.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    assert 300 < int(re.search(r"<title>(\d+)</title>", dom)[1]) <= 375
