"""Printed duals read as a paper's do. test_truth.py shows that the same ones are true."""

import re
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from loop_models import LOOPS, control_by_lists
from problems_with_duals import minimize
from research_models import CONVEX, K, V
from typeset import assert_all_typeset, compile_latex, needs_latex

import duality
from duality.paper.typeset.document import Document
from duality.paper.typeset.notation import symbol
from duality.report.output.latex import to_latex

MODELS = {name: lambda case=case: case()[0] for name, case in CONVEX.items()} | LOOPS
DUALS = Path(__file__).with_name("duals.txt").read_text("utf-8")
_, *PARTS = re.split(r"(?m)^== (\w+)\n", DUALS)
PINNED = dict(zip(PARTS[::2], PARTS[1::2], strict=True))


@pytest.mark.parametrize("name", MODELS)
def test_the_dual_is_printed_as_pinned(name):
    dual = duality.dualize(MODELS[name]())
    assert (str(dual), dual.fallbacks) == (PINNED[name].strip(), ())


@needs_latex
def test_every_derivation_fits_the_page(tmp_path):
    documents = [duality.dualize(model())._document(name) for name, model in MODELS.items()]
    whole = Document("All", (), tuple(each for d in documents for each in d.sections))
    assert_all_typeset(whole)
    (tmp_path / "all.tex").write_text(to_latex(whole))
    assert "Overfull" not in compile_latex(tmp_path / "all.tex")


@needs_latex
def test_every_dual_can_be_pasted_into_an_article(tmp_path):
    displays = (rf"\[{duality.dualize(model()).latex()}\]" for model in MODELS.values())
    preamble = r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n\n".join([preamble, *displays, r"\end{document}"]))
    assert "Overfull" not in compile_latex(tmp_path / "paper.tex")


@pytest.mark.parametrize("name", ["pep_gradient_descent", "max_flow_by_edges", "tv_denoise_2d"])
def test_latex_defines_every_symbol_that_is_not_the_authors(name):
    problem = MODELS[name]()
    dual, leaves = duality.dualize(problem), [*problem.constants(), *problem.parameters()]
    definitions = dual.latex().partition(r"\text{where}")[2]
    defined = [line.partition(":")[0] for line in definitions.split(r"\\")]
    ours = [s for s in dual._shown().symbols if s.name not in {leaf.name() for leaf in leaves}]
    assert len(ours) > 2
    for each in ours:
        assert any((each.notation or symbol(each.name)).latex in line for line in defined)


def test_a_longer_loop_is_no_longer_to_print():
    short, long = (duality.dualize(control_by_lists(steps)).latex() for steps in (12, 62))
    assert re.sub(r"\b1([012])\b", r"6\1", short) == long


def test_constraints_that_make_no_family_are_all_printed():
    x = V("x", 2)
    rows = [cp.norm(x, 2 + k) <= 1 + k for k in range(30)]
    dual = duality.dualize(minimize(cp.sum(x), *rows))
    assert str(dual).count("‖") == dual.latex().count(r"\rVert") * 2 == 60


def linear_program(label=None):
    x, A = V("x", 3), K("A", np.arange(6.0).reshape(2, 3))
    rows = [A @ x == K("b", np.array([3.0, 12])), x >= 0]
    if label:
        rows[0].set_label(label)
    return minimize(K("c", np.ones(3)) @ x, *rows)


@pytest.mark.parametrize(("label", "letter"), [("lambda", "λ"), ("y", "y"), ("μ", "μ")])
def test_a_label_that_is_a_symbol_names_the_multiplier_and_keeps_its_sign(label, letter):
    printed = str(duality.dualize(linear_program(label)))
    assert printed == f"maximize    −bᵀ{letter}\nsubject to  Aᵀ{letter} + c ≥ 0"


@pytest.mark.parametrize("label", ["balance", "c"])
def test_other_labels_name_no_multiplier(label):
    assert str(duality.dualize(linear_program(label))).startswith("maximize    bᵀν")


def test_a_multiplier_that_is_named_stays_in_the_dual():
    problem = linear_program()
    dual = duality.dualize(problem, names={0: "y", problem.constraints[1]: "s"})
    assert "Aᵀy + c − s = 0" in str(dual) and "s ≥ 0" in str(dual)
    assert {each.name() for each in dual.problem.variables()} == {"y", "s"}
    assert dual.problem.solve(solver="CLARABEL") == pytest.approx(problem.solve(solver="HIGHS"))


def test_one_name_serves_a_whole_loop():
    problem = control_by_lists()
    dual = duality.dualize(problem, names={tuple(problem.constraints[1:]): "p"})
    assert "(Aᵀpₜ₊₁ − pₜ)" in str(dual)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({0: "A"}, "the problem uses that name"),
        ({0: " "}, "must be a string"),
        ({7: "y"}, "no constraint 7"),
        (["y"], "must map each constraint"),
    ],
)
def test_bad_names(names, message):
    with pytest.raises(duality.DualityError, match=message):
        duality.dualize(linear_program(), names=names)


@pytest.mark.parametrize(
    ("name", "latex"), [("f_max", r"f_{\mathrm{max}}"), ("ell", r"\ell"), ("x_hat", r"\hat{x}")]
)
def test_names_typeset_as_people_expect(name, latex):
    assert symbol(name).latex == latex
