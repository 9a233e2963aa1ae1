"""Printing, and the user's text in every format."""

import json
import shutil
import subprocess
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from problems_with_duals import minimize

import duality
from duality.render.latex import to_latex

PROBLEMS = sorted((Path(__file__).parent.parent / "problems").glob("*.py"))
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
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
    return "\n".join(line.math.text for line in duality.dualize(problem)._exposition.primal.lines)


x, z, t = cp.Variable(3, name="x"), cp.Variable(3, name="z"), cp.Variable(name="t")
A = cp.Constant(np.arange(9.0).reshape(3, 3), name="A")


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (cp.norm1(x - (z - 1)), "‖x − z + 1‖₁"),
        (cp.norm_inf(A @ (x + z)), "‖A(x + z)‖∞"),
        (cp.square(t + 1) / 3, "⅓(t + 1)²"),
        (cp.square(-t), "(−t)²"),
        (-cp.log(2 * t) - cp.sqrt(t + 1), "−log(2t) − √(t + 1)"),
        (cp.sum(cp.exp(A @ x + t)), "Σᵢ exp((Ax)ᵢ + t)"),
        (cp.sum(cp.multiply(A[0], x - z)) + x[-1], "A[0]ᵀ(x − z) + x₂"),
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
        "where c: data, 4;  A: data, 7 × 4;  b: data, 7",
    ]


def test_our_names_avoid_the_users():
    alpha, twin = cp.Variable(name="alpha"), cp.Variable(name="alpha")
    problem = minimize(alpha + twin, alpha >= 1, twin >= 2)
    assert str(duality.Lagrangian(problem)).startswith("L(α, α₁, μ, λ)")
    assert duality.verify(problem).point[twin] == pytest.approx(2)


def test_hundreds_of_like_constraints_are_summarized():
    centres = np.random.default_rng(0).normal(size=(300, 3))
    dual = duality.dualize(minimize(t, *(cp.norm(x - centre) <= t for centre in centres)))
    assert "297 more like these" in str(dual)
    assert len(str(dual)) < 1500


@pytest.fixture(scope="module")
def awkward():
    variables = [cp.Variable(name=name) for name in AWKWARD]
    bounds = [(v >= i).set_label(v.name()) for i, v in enumerate(variables)]
    return duality.verify(minimize(cp.sum_squares(cp.hstack(variables)), *bounds))


def test_names_stay_text_in_markdown(awkward, tmp_path):
    from markdown_it import MarkdownIt

    awkward.save(tmp_path / "r.md")
    tokens = MarkdownIt("commonmark").enable("table").parse((tmp_path / "r.md").read_text("utf-8"))
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    assert set(AWKWARD) <= {"".join(child.content for child in children) for children in inline}


def test_json_holds_everything_and_is_strict(awkward, tmp_path):
    awkward.save(tmp_path / "r.JSON")
    data = json.loads((tmp_path / "r.JSON").read_text(), parse_constant=pytest.fail)
    assert data["point"] == pytest.approx({name: i for i, name in enumerate(AWKWARD)})
    assert [each["multiplier"] for each in data["constraints"]] == pytest.approx(range(0, 16, 2))
    assert awkward._repr_markdown_().startswith("# Duality report\n\nVERIFIED")


def test_a_failed_save_loses_nothing(awkward, tmp_path, monkeypatch):
    def full_disk(self, data):
        self.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "r.md").write_text("before")
    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(duality.DualityError, match="No space left"):
        awkward.save(tmp_path / "r.md")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("r.md", "before")]


def compile_latex(path):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", path.name]
    result = subprocess.run(command, cwd=path.parent, capture_output=True, check=False)
    assert result.returncode == 0, result.stdout.decode(errors="replace")[-1500:]


@needs_latex
def test_names_stay_text_in_latex(awkward, tmp_path):
    awkward.save(tmp_path / "r.tex")
    compile_latex(tmp_path / "r.tex")
    assert r"\input{a}" not in (tmp_path / "r.tex").read_text()


@needs_latex
@pytest.mark.parametrize("model", PROBLEMS, ids=lambda path: path.stem)
def test_the_gallerys_latex_compiles(model, tmp_path):
    document = duality.dualize(duality.read(model))._document(model.name)
    (tmp_path / "dual.tex").write_text(to_latex(document))
    compile_latex(tmp_path / "dual.tex")


@needs_latex
def test_every_atom_compiles(tmp_path):
    from atom_cases import FALLBACK_CASES, LINEAR_CASES, RULE_CASES
    from test_rules import pinned

    names = RULE_CASES | FALLBACK_CASES | LINEAR_CASES
    documents = [duality.dualize(pinned(name, "multipliers")[0])._document(name) for name in names]
    sections = tuple(section for document in documents for section in document.sections)
    (tmp_path / "all.tex").write_text(to_latex(type(documents[0])("All", (), sections)))
    compile_latex(tmp_path / "all.tex")
