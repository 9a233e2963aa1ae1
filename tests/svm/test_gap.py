"""The checks on a fit, and what its gap shows about each point."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from svm_reference import noisy, sample_of

import duality
from duality.svm.problem.gap import Fit
from duality.svm.problem.partition import partition_of
from duality.svm.solvers.dispatch import train
from duality.svm.solvers.watch import Monitor
from duality.svm.verification import own_solvers
from duality.svm.verification.fit_checks import fit_checks


@pytest.mark.parametrize(
    ("C", "w", "b", "alpha", "fault"),
    [
        (10, 1, 1, [0.5, 0.5, 0], None),
        (np.inf, 1, 1, [0.5, 0.5, 0], None),
        (10, 1, 1, [0.5, 0.7, 0], "weak_duality"),
        (10, 1.01, 1.01, [0.505, 0.505, 0], "strong_duality"),
        (10, 1, 1, [0.4, 0.4, 0], "stationarity"),
        (np.inf, 0.9, 0.9, [0.45, 0.45, 0], "primal_feasibility"),
        (0.4, 1, 1, [0.5, 0.5, 0], "dual_feasibility"),
        (10, 1, 1, [0.5, 0.6, -0.1], "dual_feasibility"),
        (10, 1, 1, [0.2, 0, 0.2], "complementary_slackness"),
        (10, 1, 1, [0.5, 0.5 - 1e-9, 1e-9], "support_vectors"),
    ],
)
def test_each_check_can_fail(C, w, b, alpha, fault):
    sample = sample_of([[-2], [0], [3]], [-1, 1, 1], C)
    checks = fit_checks(
        Fit.at(sample.problem, sample.y * alpha, np.array([w], dtype=float), b), 1e-6
    )
    failed = [name for name, check in checks.items() if not check.passed]
    assert fault in failed if fault else not failed


def test_our_own_solver_is_not_believed(monkeypatch):
    def liar(sample, solver, monitor, start):
        return Fit(sample.problem, sample.y * 0.9, sample.y, 0.0)

    monkeypatch.setattr(own_solvers, "train", liar)
    report = duality.svm.verify([[0], [1]], [0, 1], kernel="rbf", C=5, solver="SMO")
    assert (report.verdict, report.runs[0].status) == ("inconclusive", "optimal")
    assert report.runs[0].finding == "feasible"


@given(
    seed=st.integers(0, 10**6),
    steps=st.integers(1, 60),
    C=st.sampled_from([0.05, 1, 30, np.inf]),
    kernel=st.sampled_from(["linear", "rbf"]),
)
def test_a_rough_fit_encloses_the_true_margins(seed, steps, C, kernel):
    X, y = noisy(14, 2, seed)
    X[:, 0] += 5 * y * np.isinf(C)
    weights = np.random.default_rng(seed).choice([1, 2.5], 14)
    truth = duality.svm.verify(
        X, y, C=C, kernel=kernel, gamma=0.5, sample_weight=weights, solver="CLARABEL"
    )
    sample = sample_of(X, y, C * weights, kernel)
    fit = train(sample, "SMO", Monitor(1e-9, 2**20, max_iterations=steps))
    found, margins = partition_of(sample, fit), truth.svm.margins - 1
    assert truth.verdict == "verified"
    assert np.all((found.bounds[:, 0] <= margins + 1e-7) & (margins <= found.bounds[:, 1] + 1e-7))
    assert not truth.svm.alpha[found.kinds == "outside"].any()
    assert np.array_equal(
        truth.svm.alpha[found.kinds == "bound"], sample.upper_bounds[found.kinds == "bound"]
    )


@pytest.mark.parametrize("solver", ["OSQP", "ECOS", "SMO", "NEWTON"])
def test_an_idle_point_on_the_margin_is_undecided(solver):
    X = [[0, 0], [2, 0], [2, 1], [5, 0]]
    report = duality.svm.verify(X, [-1, 1, 1, 1], C=10, solver=solver)
    assert report.svm.partition.tolist() == ["free", "free", "undecided", "outside"]
    assert (report.svm.undecided.tolist(), report.svm.alpha_is_unique) == ([2], True)
    assert report.svm.margin_bounds == pytest.approx(np.c_[[1, 1, 1, 4], [1, 1, 1, 4]], abs=1e-4)
    assert "just beside it: 2." in " ".join(str(report).split())


@pytest.mark.parametrize(
    ("X", "kernel", "is_unique"),
    [
        ([[0, 0], [0, 1], [2, 0], [2, 1]], "linear", False),
        ([[0, 0], [0, 1], [2, 0], [2, 1]], "rbf", True),
        ([[0, 0], [0, 1], [2, 0], [2, 0]], "rbf", False),
        ([[0, 0], [0, 1], [2, 0], [2, 1]], "poly", True),
    ],
)
def test_whether_alpha_is_unique(X, kernel, is_unique):
    report = duality.svm.verify(X, [0, 0, 1, 1], C=100, kernel=kernel, coef0=1, solver="ECOS")
    assert report.svm.alpha_is_unique is is_unique
    assert any("α is not unique" in note for note in report.notes) != is_unique
