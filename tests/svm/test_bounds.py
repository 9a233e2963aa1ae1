"""The judge's bounds on an SVM, what they rest on, and what a report says of them."""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import svm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from svm_reference import noisy

import duality
from duality.judge import svm_bounds
from duality.judge.svm_bounds import LogisticLoss, Svm, distance_from_psd, overlap_bound
from duality.svm.original.answer_check import Answer, OriginalLogistic, answer_mismatch
from duality.svm.original.plain_kernels import PlainKernel
from duality.svm.original.textbook_svm import Original
from duality.svm.problem.gap import Fit
from duality.svm.verification import instance, own_solvers

pytestmark = pytest.mark.filterwarnings("ignore")
SOLVERS = pytest.mark.parametrize("solver", ["SMO", "OSQP"])
#: On these points the optimum is ½, at w = 1, b = 1 and α = (½, ½, 0).
POINTS, SIGNS = np.array([[-2.0], [0], [3]]), np.array([-1.0, 1, 1])
THREE = Svm(SIGNS, SIGNS, np.full(3, 10.0), True, None, None)
X, y = noisy(40, 3)


def witness(alpha, w=1.0, b=1.0):
    beta = SIGNS * alpha
    points = {"w": np.array([w]), "dual_w": beta @ POINTS, "b": b, "rho": 0.0}
    return SimpleNamespace(beta=beta, scores=w * POINTS[:, 0], gap_error=0.0, **points)


def test_the_two_bounds():
    best = witness([0.5, 0.5, 0])
    assert (
        svm_bounds.upper_bound(THREE, best).value
        == svm_bounds.lower_bound(THREE, best).value
        == 0.5
    )
    # Two rows miss their margin by ½, at a price of 10; a hard margin doubles w instead.
    halved, hard = (
        witness([0.25, 0.25, 0], 0.5, 0.5),
        replace(THREE, upper_bounds=np.full(3, np.inf)),
    )
    assert svm_bounds.upper_bound(THREE, halved).value == 10.125
    assert svm_bounds.lower_bound(THREE, halved).value == 0.375
    assert svm_bounds.upper_bound(hard, halved).value == 0.5
    assert svm_bounds.upper_bound(hard, witness([0, 0, 0], -1.0)) is None
    assert not svm_bounds.claimed_value(hard, halved, np.full(3, 1e-6)).is_feasible


@pytest.mark.parametrize(
    ("alpha", "mass"),
    [
        ([0.5, 0.5 + 1e-12, 0], None),
        ([0.5, 0.5, -1e-300], None),
        ([10 + 1e-11, 10, 1e-11], None),
        ([0.5, 0.5, np.nan], None),
        ([0.5, 0.5, 0], 1.1),
    ],
)
def test_an_infeasible_alpha_gives_no_bound(alpha, mass):
    assert svm_bounds.lower_bound(replace(THREE, mass=mass), witness(alpha)) is None


def test_an_overlap_must_cancel():
    line, signs = np.c_[[-1.0, 0, 1]], np.array([1.0, -1, 1])

    def bound(weights, has_intercept=True):
        return overlap_bound(line, abs(line), signs, np.array(weights), has_intercept)

    assert bound([1.0, 2, 1]).value == bound([1.0, 5, 1], False).value == np.inf
    assert bound([1.0, 5, 1]) is bound([1 + 1e-12, 2, 1 - 1e-12]) is bound([-1.0, -2, -1]) is None


def test_a_logistic_bound_needs_balanced_probabilities():
    """At x = 0 with a row in each class, the optimum is 2 log 2."""
    loss = LogisticLoss(np.zeros((2, 1)), np.eye(2, dtype=bool), np.ones(2), True)
    even, uneven = np.full((2, 2), 0.5), np.array([[0.4, 0.6]] * 2)
    bounds = loss.lower_bound(even), loss.upper_bound(np.zeros((1, 1)), np.zeros(1))
    assert [each.value for each in bounds] == pytest.approx([2 * np.log(2)] * 2)
    assert loss.lower_bound(uneven) is loss.lower_bound(0.8 * even) is None
    plain = OriginalLogistic(loss.X, np.arange(2), np.ones(2), True)
    assert plain.dual_mismatch(even, 2 * np.log(2), 0) is None
    assert "dual's value" in plain.dual_mismatch(even, 1.4, 0).words
    assert "balance" in plain.dual_mismatch(uneven, 0, 0).words


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, None),
        ({"positive": -1}, "positive class"),
        ({"b": 1.001}, "margin of row 0"),
        ({"primal": 0.499}, "objective is 0.5,"),
        ({"dual": 0.501}, "dual's value is 0.5,"),
        ({"alpha": np.array([11.0, 11, 0])}, "outside [0, 10]"),
        ({"alpha": np.array([0.5, 0.6, 0])}, "out of balance"),
    ],
)
def test_each_comparison_with_the_original_can_fail(change, words):
    original = Original(POINTS, SIGNS, np.full(3, 10.0), PlainKernel())
    arrays = np.array([0.5, 0.5, 0]), POINTS[:, 0], np.array([1.0, 1, 4])
    answer = replace(Answer(1, np.ones(1), 1.0, 0.0, *arrays, 0.5, 0.5), **change)
    found = answer_mismatch(original, answer, 1e-7)
    assert (words in found.words and not found.check.passed) if words else found is None


def test_the_distance_from_psd():
    assert distance_from_psd(X @ X.T) == distance_from_psd(np.diag([0.0, 1e-300, 1])) == 0
    # The eigenvalues are 2 + ε and −ε.
    assert 1e-12 <= distance_from_psd(np.array([[1, 1 + 1e-12], [1 + 1e-12, 1]])) <= 1e-11
    assert distance_from_psd(np.array([[1, 1 + 1e-9], [1 + 1e-9, 1]])) is None
    assert distance_from_psd(np.array([[1e-300, 1], [1, 1]])) is None
    assert distance_from_psd(np.array([[1, 1e-12], [0, 1]])) >= 1e-12


@SOLVERS
@pytest.mark.parametrize(
    "K", [X @ X.T, (X + 100) @ (X + 100).T, rbf_kernel(X / 1000), rbf_kernel(X / 30 + 100)]
)
def test_a_gram_matrix_is_verified_to_rounding(K, solver):
    report = duality.svm.verify(K, y, kernel="precomputed", solver=solver)
    assert (report.verdict, report.evidence) == ("verified", "rounding")


@SOLVERS
@pytest.mark.parametrize("kernel", ["rbf", lambda A, B: A @ B.T])
def test_every_kernel_rests_on_rounding(kernel, solver):
    report = duality.svm.verify([[0], [1], [3]], [-1, 1, 1], kernel=kernel, solver=solver)
    assert (report.verdict, report.evidence) == ("verified", "rounding")


@SOLVERS
def test_a_distance_from_psd_is_charged_to_the_bounds(solver):
    """Two equal points of opposite classes give 2C, and −ε on the diagonal adds εC² to that."""
    K = np.ones((2, 2)) - 1e-12 * np.eye(2)
    mild, steep = (
        duality.svm.verify(K, [0, 1], kernel="precomputed", C=C, solver=solver) for C in (1, 1e7)
    )
    assert (mild.verdict, mild.evidence) == ("verified", "rounding")
    assert any("of a PSD matrix" in note for note in mild.notes)
    assert (steep.verdict, steep.checks["strong_duality"].passed) == ("inconclusive", False)
    low, high = map(float, re.search(r"between (\S+) and (\S+),", steep.summary).groups())
    assert low <= 2e7 <= high


@SOLVERS
def test_an_overlap_in_a_gram_matrix(solver):
    y = np.resize([1, -1], len(X))
    report = duality.svm.verify(X @ X.T, y, kernel="precomputed", C=np.inf, solver=solver)
    assert (report.verdict, report.evidence) == ("infeasible", "rounding")
    assert (report.multiplier(0) * y) @ X == pytest.approx(np.zeros(3), abs=1e-12)


@SOLVERS
def test_a_thin_margin_in_a_gram_matrix_is_no_overlap(solver):
    """The second feature parts the classes, though its square is lost beside the first's."""
    Z = np.c_[X[:, 0], 1e-6 * y]
    options = {"kernel": "precomputed", "C": np.inf, "solver": solver, "time_limit": 1}
    report = duality.svm.verify(Z @ Z.T, y, **options)
    assert report.verdict != "infeasible"


def test_a_kernel_that_is_tested_in_part_refutes_nothing(monkeypatch):
    monkeypatch.setattr(instance, "TESTED_ROWS", 10)
    report = duality.svm.audit(svm.SVC(kernel=rbf_kernel, tol=1).fit(X, y), X, y)
    assert (report.verdict, "PSD" in report.summary) == ("inconclusive", True)


@SOLVERS
def test_the_summary_gives_the_gap(solver):
    report = duality.svm.verify(POINTS, SIGNS, C=10, solver=solver)
    gap = abs(report.primal_value - report.dual_value)
    assert report.summary.startswith(f"the optimum is 0.5, with a gap of {gap:.1g}; ")


@pytest.mark.parametrize("model", [svm.SVC(tol=0.5), duality.svm.SVC(), LogisticRegression()])
def test_an_audit_gives_the_gap(model):
    report = duality.svm.audit(model.fit(X, y), X, y)
    assert f", with a gap of {abs(report.primal_value - report.dual_value):.1g}" in report.summary


def test_an_infeasible_answer_of_ours_has_no_dual_value(monkeypatch):
    def unbalanced(sample, solver, monitor, start):
        return Fit.at(sample.problem, SIGNS * [0.5, 0.5, 1e-10], np.ones(1))

    monkeypatch.setattr(own_solvers, "train", unbalanced)
    report = duality.svm.verify(POINTS, SIGNS, C=10, solver="SMO")
    failed = {name for name, check in report.checks.items() if not check.passed}
    assert failed >= {"strong_duality", "dual_feasibility"}
    assert np.isnan(report.dual_value)
    assert (report.runs[0].value, report.runs[0].finding) == (None, "not feasible")
    assert report.summary.startswith("the optimum is at most 0.5")


def test_a_fit_that_was_stopped_names_no_support_vectors():
    report = duality.svm.verify(X, y, kernel="rbf", solver="SMO", time_limit=1e-9)
    assert (report.verdict, report.checks["strong_duality"].passed) == ("inconclusive", False)
    assert "support vectors" not in " ".join(str(report).split())


@pytest.mark.parametrize("fault", ["unbalanced", "out of its box"])
def test_an_audit_takes_no_dual_value_from_infeasible_multipliers(fault):
    model = duality.svm.SVC(C=2).fit(X, y)
    if fault == "unbalanced":
        model.dual_coef_[0, 0] *= 0.99
    else:
        model.C = 1.999
    report = duality.svm.audit(model, X, y)
    assert report.verdict != "verified"
    assert np.isnan([report.dual_value, report.gap]).all()
    assert not (report.checks["strong_duality"].passed or report.checks["dual_feasibility"].passed)
    assert "gap of" not in report.summary


def test_multipliers_that_are_nearly_feasible_are_repaired():
    model = duality.svm.SVC(kernel="linear", C=10).fit(POINTS, SIGNS)
    model.dual_coef_[0, 1] += 1e-9
    report = duality.svm.audit(model, POINTS, SIGNS)
    # As given they have the value ½ + 1e-9, which is above the optimum.
    assert (report.verdict, report.dual_value <= 0.5 + 1e-15) == ("verified", True)
