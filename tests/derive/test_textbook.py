"""The derived dual against the one that is derived by hand."""

import cvxpy as cp
import numpy as np
import pytest
from problems_with_duals import PAIRS, C, optimum, size

import duality


@pytest.mark.parametrize("name", PAIRS)
def test_derived_dual_is_the_textbook_one(name):
    primal, by_hand = PAIRS[name]()
    dual = duality.dualize(primal)
    assert optimum(dual.problem) == pytest.approx(optimum(by_hand), rel=1e-6, abs=1e-6)
    assert size(dual.problem) <= size(by_hand)
    assert not dual.fallbacks
    assert not {v.id for v in dual.problem.variables()} & {v.id for v in primal.variables()}
    assert dual.problem.is_qp() or not primal.is_qp()
    for word in ("var", "Promote", "None", "param"):
        assert word not in str(dual._document("")).replace("variable", "").replace("parameter", "")


@pytest.mark.parametrize("name", PAIRS)
def test_the_maps_back_give_a_saddle_point(name):
    primal, by_hand = PAIRS[name]()
    dual, best = duality.dualize(primal), optimum(by_hand)
    dual.problem.solve(solver="CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
    point = dual.primal_point()
    for variable in primal.variables():
        variable.value = variable.project(point[variable])
    assert primal.objective.value == pytest.approx(best, rel=1e-5, abs=1e-5)
    assert all(np.max(each.violation()) < 1e-5 for each in primal.constraints)
    multipliers = [dual.multiplier(each).value for each in primal.constraints]
    lowest = duality.Lagrangian(primal).dual_function(multipliers)
    assert lowest == pytest.approx(best, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("name", PAIRS)
def test_verify_agrees_with_the_dual_by_hand(name):
    primal, by_hand = PAIRS[name]()
    report = duality.verify(primal, dual=by_hand)
    assert report.verdict == "verified", report
    assert report.primal_value == pytest.approx(optimum(by_hand), rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("name", ["soft_margin_svm", "lasso", "svm_row_by_row", "elastic_net"])
def test_parameters_stay_symbolic(name, monkeypatch):
    primal, _ = PAIRS[name]()
    dual, before = duality.dualize(primal), optimum(primal)
    monkeypatch.setattr(C, "value", 0.05)
    assert abs(optimum(primal) - before) > 0.01
    assert optimum(dual.problem) == pytest.approx(optimum(primal), rel=1e-6)


def test_dualize_needs_no_solver_and_no_parameter_value(monkeypatch):
    monkeypatch.setattr(cp.Problem, "get_problem_data", None)
    monkeypatch.setattr(C, "value", None)
    steps = duality.dualize(PAIRS["soft_margin_svm"]()[0]).steps
    assert [step.name for step in steps] == ["substitute", "merge bounds"]


def test_the_svm_point_comes_from_the_dual_alone(monkeypatch):
    primal, _ = PAIRS["soft_margin_svm"]()
    dual = duality.dualize(primal)
    with pytest.raises(duality.DualityError, match="not solved yet"):
        dual.primal_point()
    optimum(dual.problem), optimum(primal)
    monkeypatch.setattr("duality.model.standard_form.Model.problem", None)
    for variable in primal.variables():
        assert dual.primal_point()[variable] == pytest.approx(variable.value, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "soft_margin_svm",
            "maximize    1ᵀα − ½‖Xᵀ(y∘α)‖²\nsubject to  yᵀα = 0\n            0 ≤ α ≤ C",
        ),
        (
            "kernel_svm",
            "maximize    1ᵀα − ½(y∘α)ᵀK(y∘α)\nsubject to  yᵀα = 0\n            0 ≤ α ≤ C",
        ),
        ("linear_program", "maximize    −bᵀα\nsubject to  Aᵀα + c = 0\n            α ≥ 0"),
        ("lasso", "maximize    bᵀu − ½‖u‖²\nsubject to  ‖Aᵀu‖∞ ≤ C"),
        ("ridge", "maximize  bᵀu − ½‖u‖² − ‖Aᵀu‖²/(4C)"),
        ("maximum_entropy", "minimize    hᵀα + log Σᵢ exp(−(Aα)ᵢ)\nsubject to  α ≥ 0"),
        ("max_cut_relaxation", "minimize    1ᵀβ\nsubject to  Diag(β) ⪰ P"),
    ],
)
def test_printed_duals(name, text):
    assert str(duality.dualize(PAIRS[name]()[0])) == text


def test_latex_of_the_lasso():
    dual = duality.dualize(PAIRS["lasso"]()[0])
    assert r"b^\top u - \tfrac{1}{2} \lVert u \rVert^{2}" in dual.latex()
    assert r"\lVert A^\top u \rVert_{\infty} \le C" in dual._repr_latex_()


def test_printed_lagrangian():
    text = str(duality.Lagrangian(PAIRS["linear_program"]()[0]))
    assert text == "L(x, α) = cᵀx + αᵀ(Ax − b)\nwith α ≥ 0"
