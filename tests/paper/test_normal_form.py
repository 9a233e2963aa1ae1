"""The printed dual does not depend on how a model is spelled, and takes the names in its code."""

import re

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from printed import assert_printed_truly
from problems_with_duals import maximize, minimize
from research_models import CONVEX, K
from tutorial_models import MODELS
from typeset import compile_latex, needs_latex

import duality
from duality.model.internals import Inequality, constraint_with_args, given_name, with_args
from duality.model.values import Values
from duality.model.walk import Walk
from duality.paper.formula import reductions
from duality.paper.normal_form import NormalForm

pytestmark = pytest.mark.filterwarnings("ignore")
RNG = np.random.default_rng(0)
A, b = RNG.normal(size=(7, 3)), RNG.normal(size=7)


class Respelling(Walk):
    """Types some vectors as columns, some sums with Python's own, and some norms as cones."""

    def __init__(self, seed):
        super().__init__()
        self._rng = np.random.default_rng(seed)

    def _is_chosen(self):
        return self._rng.random() < 0.7

    def visit(self, node):
        if node.ndim == 1 and node.size > 1 and not node.args and self._is_chosen():
            if type(node) is cp.Constant and given_name(node):
                return K(node.name(), node.value[:, None])[:, 0]
            if isinstance(node, cp.Variable) and node.is_real():
                column = cp.Variable((node.size, 1), name=node.name(), nonneg=node.is_nonneg())
                return cp.vec(column, order="F")
        args = [*map(self, node.args)]
        if type(node) is cp.Sum and args[0].ndim == 1 and args[0].size > 2 and self._is_chosen():
            return sum(args[0])
        return with_args(node, args) if args else node

    def constraint(self, row):
        args = [*map(self, row.args)]
        is_norm = isinstance(args[0], cp.Pnorm) and args[0].p == 2 and args[0].args[0].ndim == 1
        if isinstance(row, Inequality) and is_norm and args[0].args[0].is_real():
            return cp.SOC(args[1], args[0].args[0])
        return constraint_with_args(row, args)


@pytest.mark.parametrize("name", CONVEX)
def test_a_research_model_prints_alike_in_another_spelling(name):
    problem, respell = CONVEX[name]()[0], Respelling(len(name))
    objective = type(problem.objective)(respell(problem.objective.expr))
    other = cp.Problem(objective, [*map(respell.constraint, problem.constraints)])
    assert str(duality.dualize(other)) == str(duality.dualize(problem))


def test_cones_print_as_their_atoms():
    x, t, one = cp.Variable(3), cp.Variable(7), np.ones(7)
    z, total = A @ x + b, cp.sum(t)
    for objective, cone, atom in [
        (total, cp.ExpCone(z, one, t), cp.exp(z) <= t),
        (-total, cp.ExpCone(t, z + 9, one), t <= cp.entr(z + 9)),
        (-total, cp.PowCone3D(z + 9, one, t, 0.4), cp.abs(t) <= cp.power(z + 9, 0.4)),
    ]:
        first, second = (str(duality.dualize(minimize(objective, row))) for row in (cone, atom))
        assert first == second and not re.search(r"K_|\d\.\d{4}", first)


@given(st.integers(0, 10**6), st.sampled_from([None, 0, 1]), st.sampled_from([1.0, 2.5]))
def test_a_cone_and_its_atom_hold_at_the_same_points(seed, fixed, size):
    point = np.random.default_rng(seed).uniform([-2, 0.1, 0.1], 3)
    point[[] if fixed is None else 1 + fixed] = size
    x, y, z = point
    args = [cp.Constant(v) if k - 1 == fixed else cp.Variable() for k, v in enumerate(point)]
    values = Values(
        {a.id: np.asarray(v) for a, v in zip(args, point, strict=True) if a.variables()}
    )
    for cone, holds in [
        (cp.ExpCone(*args), y * np.exp(x / y) <= z),
        (cp.PowCone3D(*args[1:], args[0], 0.3), abs(x) <= y**0.3 * z**0.7),
    ]:
        if isinstance(row := NormalForm().constraint(cone), Inequality):
            assert (values(row.expr).item() <= 0) == holds


@pytest.mark.parametrize("name", MODELS)
def test_a_tutorial_model_is_printed_truly_with_the_names_in_its_code(name):
    namespace = MODELS[name]()
    problem = namespace["problem"]
    dual, is_geometric = duality.dualize(problem, namespace=namespace), not problem.is_dcp()
    best = problem.solve(solver="CLARABEL", gp=is_geometric)
    assert dual.problem.solve(solver="CLARABEL") == pytest.approx(best, rel=1e-5, abs=1e-6)
    convex = dual._exposition._model.problem()
    assert_printed_truly(
        convex, np.log(best) if is_geometric else best, exposition=dual._exposition
    )
    assert not re.search(r"data in the objective|and so on|identity|\d\.\d{4}", str(dual))


def body(problem, **namespace):
    return re.split(r"\n\s*where", str(duality.dualize(problem, namespace=namespace)))[0]


def test_names_are_found_by_value_and_a_doubtful_one_is_not_used():
    x, weight, F = cp.Variable(3), cp.Parameter(nonneg=True), A.T.copy()
    lasso = minimize(cp.sum_squares(F.T @ x + (-b)) + weight * cp.norm1(x))
    assert body(lasso, F=F, y=b, gamma=weight).split() == (
        ["maximize", "yᵀu", "−", "¼‖u‖²", "subject", "to", "‖Fu‖∞", "≤", "γ"]
    )
    assert not {*"FGy"} & {*body(lasso, F=F, G=F.copy(), y=b + 1e-15, _y=b).replace("by", "")}
    assert "γ" not in body(minimize(0.3 * cp.norm1(x) + cp.sum_squares(x - 1)), gamma=0.3)
    assert "γ" in body(minimize(np.pi * cp.norm1(x) + cp.sum_squares(x - 1)), gamma=np.pi)
    with pytest.raises(duality.DualityError, match="namespace must map"):
        duality.dualize(lasso, namespace=["F"])


def test_a_report_takes_the_names(tmp_path):
    namespace = MODELS["portfolio"]()
    report = duality.verify(namespace["problem"], namespace=namespace)
    assert list(report.point) == ["w"] and report.point[namespace["w"]] is report.point["w"]
    report.save(tmp_path / "report.txt")
    assert "multiplier of budget" in (tmp_path / "report.txt").read_text("utf-8")
    assert namespace["w"].name().startswith("var")


def test_unnamed_data_of_one_size_is_told_apart():
    x = cp.Variable(3)
    text = str(duality.dualize(minimize(cp.norm(A @ x - b) + cp.norm1(2 * A @ x + b / 3))))
    said = re.findall(r"\S+: (.*)", text)
    assert len(said) == len(set(said)) == 4


def spread(n):
    X = cp.Variable((3, n))
    return minimize(cp.sum_squares(X - 1), cp.sum(X, axis=1) == K("r", np.full(3, n + 1.0))), 3 / n


def test_a_sum_keeps_its_count_and_one_that_loses_it_is_noticed(monkeypatch):
    assert_printed_truly(*spread(5))
    assert str(duality.dualize(spread(5)[0])) != str(duality.dualize(spread(8)[0]))
    every_index = [reductions.index(k) for k in range(9)]
    monkeypatch.setattr(reductions, "walk", lambda body: every_index)
    with pytest.raises(AssertionError, match="an index has no range"):
        assert_printed_truly(*spread(5))


def stencil():
    U, F = cp.Variable((5, 6)), K("F", RNG.normal(size=(5, 6)))
    bend = U[2:, 1:-1] + U[:-2, 1:-1] + 2 * U[1:-1, 2:] - 4 * U[1:-1, 1:-1]
    return minimize(cp.norm1(cp.vec(bend, order="F")) + cp.sum_squares(U - F))


def longest_path():
    start, days = [cp.Variable() for _ in range(8)], 1 + RNG.random(8)
    arcs = [(i, j) for j in range(8) for i in range(j) if (i + j) % 3]
    rows = [start[j] >= start[i] + days[i] for i, j in arcs]
    return minimize(start[-1], *rows, *(each >= 0 for each in start))


def fixed_by_a_cone():
    x, t = cp.Variable(3), cp.Variable()
    return minimize(5 * t + cp.sum(x), cp.SOC(t, A @ x - b))


def basket():
    amount, joy = cp.Variable(7), cp.Variable(7)
    return maximize(cp.sum(joy), cp.PowCone3D(amount, np.ones(7), joy, 0.4), b**2 @ amount <= 1)


@pytest.mark.parametrize(
    ("model", "wanted", "unwanted"),
    [
        (stencil, "L*U", "mat"),
        (longest_path, "αᵢⱼ ≥ 0,  (i, j) ∈ E", "k"),
        (fixed_by_a_cone, "‖u‖₂ ≤ 5", "α"),
        (basket, "(2/3)", "K_pow"),
        (lambda: minimize(cp.huber(cp.norm(A @ cp.Variable(3) - b), 1)), "‖u‖₂ ≤ 2", "|"),
        (lambda: minimize(cp.sum(cp.logistic(A @ cp.Variable(3))) / 7), "− log 7", "."),
    ],
)
def test_structure_is_printed_in_its_usual_notation(model, wanted, unwanted):
    problem = model()
    assert wanted in body(problem) and unwanted not in body(problem)
    assert_printed_truly(problem, problem.solve(solver="CLARABEL"))


@needs_latex
def test_the_legends_compile_with_their_symbols_as_mathematics(tmp_path):
    displays = [duality.dualize(model()["problem"]).latex() for model in MODELS.values()]
    assert r"\alpha \in \mathbb{R}^{9}\colon" in "".join(displays)
    for words in re.findall(r"\\text\{([^{}]*)", "".join(displays)):
        assert not re.search(r"(?<!')\b[b-zA-Z]\b", words)
    preamble = r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}"
    page = "\n\n".join([preamble, *(rf"\[{each}\]" for each in displays), r"\end{document}"])
    (tmp_path / "paper.tex").write_text(page)
    assert "Overfull" not in compile_latex(tmp_path / "paper.tex")
