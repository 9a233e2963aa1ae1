"""Printing, and the user's text in every format."""

import json
import re
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from atom_cases import CASES, pinned
from documents import HOSTILE, SMUGGLED, boundary, everywhere, oversized, saved, smuggling
from markdown_it import MarkdownIt
from problems_with_duals import minimize
from typeset import assert_all_typeset, compile_latex, needs_latex

import duality
from duality.paper.typeset.document import Display, Document, Line, Section
from duality.paper.typeset.notation import symbol, word, words
from duality.report.output import saving
from duality.report.output.latex import to_latex
from duality.report.output.markdown import to_github, to_markdown
from duality.report.output.terminal import to_text

PROBLEMS = sorted((Path(__file__).parents[2] / "problems").glob("*.py"))
AWKWARD = [
    "<img src=x onerror=y>",
    "a|b",
    "$x_%",
    "\\input{a}#&^~",
    "```",
    "[*a*](b)",
    "größe 日本",
    "{}",
]


def primal_text(problem):
    return "\n".join(
        line.math.text for line in duality.dualize(problem)._exposition.primal.display.lines
    )


x, z, t = cp.Variable(3, name="x"), cp.Variable(3, name="z"), cp.Variable(name="t")
A = cp.Constant(np.arange(9.0).reshape(3, 3), name="A")


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (cp.norm1(x - (z - 1)), "‖x − z + 1‖₁"),
        (cp.norm_inf(A @ (x + z)), "‖A(x + z)‖∞"),
        (cp.square(t + 1) / 3, "⅓(t + 1)²"),
        (cp.square(1 - t), "(1 − t)²"),
        (-cp.log(2 * t) - cp.sqrt(t + 1), "−log(2t) − √(t + 1)"),
        (cp.sum(cp.exp(A @ x + t)), "Σᵢ exp((Ax)ᵢ + t)"),
        (cp.sum(cp.multiply(A[0], x - z)) + x[-1], "A₀ᵀ(x − z) + x₂"),
        (cp.quad_over_lin(x, t + 1), "‖x‖²/(t + 1)"),
        (cp.power(t, 1.5) + 2e-7 * t, "t^(3/2) + 2×10⁻⁷·t"),
    ],
)
def test_expressions(expression, text):
    assert primal_text(minimize(expression)) == text


def test_unnamed_data_gets_symbols_and_a_legend():
    rng, w = np.random.default_rng(0), cp.Variable(4)
    matrix = rng.normal(size=(7, 4))
    dual = duality.dualize(minimize(rng.normal(size=4) @ w, matrix @ w <= rng.normal(size=7)))
    assert str(dual).splitlines() == [
        "maximize    −bᵀα",
        "subject to  Aᵀα + c = 0",
        "            α ≥ 0",
        "where b: data in constraint 0, of length 7",
        "      A: data in constraint 0, 7 × 4",
        "      c: data in the objective, of length 4",
    ]


def test_our_names_avoid_the_users():
    alpha, twin = cp.Variable(name="alpha"), cp.Variable(name="alpha")
    problem = minimize(alpha + twin, alpha >= 1, twin >= 2)
    assert str(duality.Lagrangian(problem)).startswith("L(α, α₁, μ, λ)")
    assert duality.verify(problem).point[twin] == pytest.approx(2)


def test_hundreds_of_like_constraints_take_one_line():
    centres = np.random.default_rng(0).normal(size=(300, 3))
    dual = duality.dualize(minimize(t, *(cp.norm(x - centre) <= t for centre in centres)))
    assert "‖uᵢ‖₂ ≤ αᵢ,  i = 1, …, 300" in str(dual)
    assert len(str(dual)) < 200


@pytest.fixture(scope="module")
def awkward():
    variables = [cp.Variable(name=name) for name in AWKWARD]
    bounds = [(v >= i).set_label(v.name()) for i, v in enumerate(variables)]
    return duality.verify(minimize(cp.sum_squares(cp.hstack(variables)), *bounds))


def markdown_tokens(text):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)


def markdown_texts(text):
    """Each run of text, having checked that it holds no markup but the writer's own."""
    runs = [token.children for token in markdown_tokens(text) if token.type == "inline"]
    markup = {(c.type, c.content) for run in runs for c in run if c.type not in ("text", "image")}
    assert markup <= {("html_inline", "<span>"), ("html_inline", "</span>")}
    return ["".join(child.content for child in run if child.type == "text") for run in runs]


def test_names_stay_text_in_markdown(awkward, tmp_path):
    awkward.save(tmp_path / "r.md")
    assert set(AWKWARD) <= set(markdown_texts((tmp_path / "r.md").read_text("utf-8")))


def test_names_stay_text_everywhere_in_markdown():
    document = everywhere(HOSTILE)
    for text in (to_markdown(document), to_github(document, ["a.svg"])):
        texts = markdown_texts(text)
        assert all(texts.count(name) == 6 for name in HOSTILE)
        assert "html_block" not in {token.type for token in markdown_tokens(text)}


def test_github_finds_no_link_emoji_or_formula_in_names():
    tokens = markdown_tokens(to_github(everywhere(HOSTILE), ["a.svg"]))
    for child in (child for token in tokens for child in token.children or ()):
        assert not re.search(r"www\.|://|\w@|:smile:|\$.+\$", child.content)


def fences(*formulas):
    section = Section("a", tuple(Display((Line(each),)) for each in formulas))
    tokens = markdown_tokens(to_github(Document("a", (), (section,)), []))
    return [(token.info, token.content) for token in tokens if token.type == "fence"]


def test_github_gets_only_the_mathematics_that_it_draws():
    assert fences(word("tr")) == [("math", "\\begin{aligned}\n& \\mathrm{tr}\n\\end{aligned}\n")]
    assert fences(symbol("phantom"), symbol("a`b")) == [("text", "phantom\n"), ("text", "a`b\n")]
    assert set(fences(*(saved("x", latex) for latex in SMUGGLED))) == set(fences(words("x")))
    kinds = [kind for kind, _ in fences(*[saved("x", "x_{1} " * 97)] * 21)]
    assert kinds == ["math"] * 20 + ["text"]


PLOTTED = Document("Title", (), (Section("Plots", (boundary(10), boundary(20))),))


def test_a_section_of_plots_is_left_out_where_they_cannot_be_shown():
    assert not any("Plots" in write(PLOTTED) for write in (to_text, to_markdown, to_latex))


def test_figures_lie_beside_the_markdown(tmp_path):
    linked = []
    for name in ("r.md", "a b%).md", "a+b%).md"):
        saving.save_document(tmp_path / name, PLOTTED)
        tokens = markdown_tokens((tmp_path / name).read_text("utf-8"))
        linked += [c.attrs["src"] for t in tokens for c in t.children or () if c.type == "image"]
    assert linked[:2] == ["r-figure-1.svg", "r-figure-2.svg"]
    assert sorted(linked) == sorted(path.name for path in tmp_path.glob("*.svg"))


def test_no_report_is_written_without_its_figures(tmp_path):
    (tmp_path / "r-figure-2.svg").mkdir()
    with pytest.raises(duality.DualityError, match=r"cannot write .*r-figure-2\.svg"):
        saving.save_document(tmp_path / "r.md", PLOTTED)
    assert not (tmp_path / "r.md").exists()


def test_json_holds_everything_and_is_strict(awkward, tmp_path):
    awkward.save(tmp_path / "r.JSON")
    data = json.loads((tmp_path / "r.JSON").read_text(), parse_constant=pytest.fail)
    assert data["point"] == pytest.approx({name: i for i, name in enumerate(AWKWARD)})
    assert [each["multiplier"] for each in data["constraints"]] == pytest.approx(range(0, 16, 2))
    assert awkward._repr_markdown_().startswith("# Duality report\n\nVERIFIED")


def test_a_failed_save_loses_nothing(awkward, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "r.md").write_text("before")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(duality.DualityError, match="No space left"):
        awkward.save(tmp_path / "r.md")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("r.md", "before")]


@needs_latex
def test_names_compile_everywhere_with_or_without_the_figure(tmp_path):
    document = everywhere([*HOSTILE, "".join(map(chr, range(0x180))), "²₁½ᵀᴴ√∑⟨⟩⪯⋮"])
    assert_all_typeset(everywhere(HOSTILE))
    saving.save_document(tmp_path / "my 100%.tex", document)
    report = (tmp_path / "my 100%.tex").rename(tmp_path / "r.tex")
    (figure,) = tmp_path.glob("*.pdf")
    assert figure.name in compile_latex(report).replace("\n", "")
    figure.unlink()
    compile_latex(report)


@needs_latex
def test_a_formula_cannot_smuggle_commands_into_latex(tmp_path):
    saving.save_document(tmp_path / "r.tex", smuggling())
    text = (tmp_path / "r.tex").read_text()
    assert "secret" not in text and text.count(r"\text{formula ") == 2 * len(SMUGGLED)
    compile_latex(tmp_path / "r.tex")


@needs_latex
def test_nothing_runs_off_the_page(tmp_path):
    saving.save_document(tmp_path / "r.tex", oversized())
    assert "Overfull" not in compile_latex(tmp_path / "r.tex")


@needs_latex
def test_names_stay_text_in_latex(awkward, tmp_path):
    awkward.save(tmp_path / "r.tex")
    compile_latex(tmp_path / "r.tex")
    assert r"\input{a}" not in (tmp_path / "r.tex").read_text()


@needs_latex
def test_the_gallerys_latex_fits_the_page(tmp_path):
    sections = []
    for problem in map(duality.read, PROBLEMS):
        if isinstance(problem, duality.NonlinearProblem):
            sections += duality.verify(problem)._document().without_plots().sections
        else:
            sections += duality.dualize(problem)._document("").sections
    assert_all_typeset(document := Document("All", (), tuple(sections)))
    (tmp_path / "dual.tex").write_text(to_latex(document))
    assert "Overfull" not in compile_latex(tmp_path / "dual.tex")


@needs_latex
def test_every_atom_compiles(tmp_path):
    documents = [duality.dualize(pinned(name, "multipliers")[0])._document(name) for name in CASES]
    sections = tuple(section for document in documents for section in document.sections)
    assert_all_typeset(Document("All", (), sections))
    (tmp_path / "all.tex").write_text(to_latex(Document("All", (), sections)))
    compile_latex(tmp_path / "all.tex")


def test_the_entropy_of_constant_weights_keeps_its_sign():
    """sup over x of Σ wᵢ log xᵢ − α(Σ xᵢ − 1) is at xᵢ = wᵢ/α, and so holds + Σ wᵢ log wᵢ."""
    x, w = cp.Variable(3, name="x"), cp.Constant(np.array([1.0, 2, 3]), name="w")
    printed = str(duality.dualize(cp.Problem(cp.Maximize(w @ cp.log(x)), [cp.sum(x) <= 1])))
    assert "α − (1ᵀw) log α + Σᵢ wᵢ log wᵢ − 1ᵀw" in printed
