"""Our SVC in scikit-learn's place, and audits of both."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn import datasets, svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils.estimator_checks import parametrize_with_checks
from svm_reference import noisy

import duality
from duality.svm import SVC, SVR, NuSVC, OneClassSVM, audit

cancer = datasets.load_breast_cancer(return_X_y=True)
wine = datasets.load_wine(return_X_y=True)

#: The data of these checks rules out ν = 0.5. scikit-learn expects its own NuSVC to fail them.
INFEASIBLE_NU = (
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
    "check_class_weight_classifiers",
)


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


@parametrize_with_checks(
    [SVC(), SVC(kernel="linear"), SVC(fit_intercept=False), NuSVC(), SVR(), OneClassSVM()]
)
def test_scikit_learns_checks(estimator, check):
    if isinstance(estimator, NuSVC) and check.func.__name__ in INFEASIBLE_NU:
        with pytest.raises(ValueError, match="nu is infeasible"):
            check(estimator)
        if "equivalence" in check.func.__name__:
            check(NuSVC(nu=0.3))
    else:
        check(estimator)


@pytest.mark.parametrize("form", [np.array, sp.csr_matrix])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kernel": "linear", "decision_function_shape": "ovo"},
        {"kernel": "poly", "coef0": 1, "class_weight": "balanced", "break_ties": True},
    ],
)
def test_attributes_match_libsvms(form, classes, options):
    X, y = datasets.make_blobs(90, 3, centers=classes, cluster_std=5, random_state=1)
    X, y = form(scale(X)), np.array(list("dacb"))[y]
    ours, theirs = SVC(**options).fit(X, y), svm.SVC(tol=1e-9, **options).fit(X, y)
    for name in ("classes_", "support_", "n_support_", "class_weight_", "shape_fit_"):
        assert np.array_equal(getattr(ours, name), getattr(theirs, name)), name
    for name in ("dual_coef_", "intercept_", "support_vectors_", "coef_"):
        assert hasattr(ours, name) == hasattr(theirs, name)
        if hasattr(ours, name):
            assert sp.issparse(getattr(ours, name)) == sp.issparse(getattr(theirs, name))
            assert np.allclose(dense(getattr(ours, name)), dense(getattr(theirs, name)), atol=1e-3)
    assert np.allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
    assert np.array_equal(ours.predict(dense(X)), theirs.predict(X))
    assert 0 <= ours.duality_gap_ <= 1e-9


def test_in_a_search_and_through_pickle():
    X = pd.DataFrame(wine[0]).add_prefix("x")
    grid = {"svc__C": [1e-3, 1], "svc__kernel": ["rbf", "linear"]}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=3).fit(X, wine[1])
        for model in (SVC(), svm.SVC())
    )
    assert ours.best_params_ == theirs.best_params_
    assert np.array_equal(pickle.loads(pickle.dumps(ours)).predict(X), theirs.predict(X))
    assert audit(ours, X, wine[1]).verdict == "verified"


def test_precomputed_and_callable_kernels_cross_validate():
    X, y = scale(wine[0]), wine[1]
    expected = cross_val_score(svm.SVC(kernel="precomputed"), laplacian_kernel(X), y)
    assert cross_val_score(SVC(kernel=laplacian_kernel), X, y) == pytest.approx(expected)
    stored = cross_val_score(SVC(kernel="precomputed"), laplacian_kernel(X), y)
    assert stored == pytest.approx(expected)


def test_probabilities():
    X, y = scale(wine[0]), wine[1]
    chances = SVC(probability=True, random_state=0).fit(X, y).predict_proba(X)
    assert chances.sum(axis=1) == pytest.approx(np.ones(len(y)))
    assert np.mean(chances[range(len(y)), y]) > 0.9
    assert not hasattr(SVC(), "predict_proba")


@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, OneClassSVM])
def test_scikit_learns_own_parameters_mean_the_same(kind):
    (X, y), theirs = noisy(60, 3), getattr(svm, kind.__name__)()
    ours = kind(**theirs.get_params()).fit(X, y)
    assert hasattr(ours, "predict_proba") == hasattr(theirs.fit(X, y), "predict_proba")
    method = "predict" if kind is SVR else "decision_function"
    assert getattr(ours, method)(X) == pytest.approx(getattr(theirs, method)(X), abs=0.02)


def test_probability_takes_no_other_word():
    model = SVC(probability="deprecated").fit(*noisy(20, 2))
    assert not hasattr(model, "predict_proba") and not len(model.probA_)
    with pytest.raises(ValueError, match="probability must be True or False"):
        SVC(probability="False").fit(*noisy(20, 2))


@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, OneClassSVM])
def test_a_negative_weight_is_refused(kind):
    with pytest.raises(ValueError, match="at least 0, and is not at row 1"):
        kind().fit([[0], [1], [2]], [0, 0, 1], [1, -1, 1])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("steps", [0, 3])
def test_it_warns_short_of_tol(kernel, steps):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        model = SVC(kernel=kernel, max_iter=steps).fit(*cancer)
    assert (model.fit_status_, model.n_iter_[0], model.duality_gap_ > 1e-3) == (1, steps, True)
    assert audit(model, *cancer).verdict == "refuted"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (
            {"C": np.inf, "kernel": "linear"},
            "no hard margin separates classes a and b: rows 0, 1, 2",
        ),
        ({"tol": 0}, "tol must be"),
        ({"max_iter": 1.5}, "max_iter must be"),
        ({"decision_function_shape": "all"}, "ovr or ovo"),
    ],
)
def test_what_it_refuses(options, words):
    with pytest.raises(ValueError, match=words):
        SVC(**options).fit([[0], [1], [2]], list("aba"))


def test_it_does_not_load_cvxpy():
    code = "import sys; from duality.svm import SVC; sys.exit('cvxpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_audit_refutes_libsvm_on_raw_data_and_verifies_ours():
    (X, y), theirs = cancer, svm.SVC(kernel="linear").fit(*cancer)
    report, ours = audit(theirs, X, y), SVC(kernel="linear").fit(X, y)
    hinge = np.maximum(1 - (2 * y - 1) * theirs.decision_function(X), 0).sum()
    value = np.sum(theirs.coef_**2) / 2 + hinge
    assert (report.verdict, report.primal_value) == ("refuted", pytest.approx(value))
    assert report.optimal_value == pytest.approx(48.8757257145, abs=1e-9)
    assert report.excess == pytest.approx(value / 48.8757257145 - 1, rel=1e-5)
    assert report.gap == pytest.approx(value / report.dual_value - 1)
    assert 1 < audit(SVC(kernel="linear", max_iter=0).fit(X, y), X, y).gap < np.inf
    apart = np.linalg.norm(theirs.coef_ - ours.coef_) / np.linalg.norm(ours.coef_)
    assert report.distance == pytest.approx(apart)
    report = audit(ours, X, y)
    assert (report.verdict, report.primal_value) == (
        "verified",
        pytest.approx(48.8757257145, abs=1e-9),
    )


def test_audit_names_the_wrong_support_vectors():
    X, y = noisy(200, 3)
    rough, exact = (svm.SVC(C=10, tol=tol).fit(X, y) for tol in (0.9, 1e-9))
    report = audit(rough, X, y)
    assert set(report.false_support) == set(rough.support_) - set(exact.support_) != set()
    assert set(report.missing_support) == set(exact.support_) - set(rough.support_) != set()
    assert not report.checks["support_vectors"].passed


@pytest.mark.parametrize("kind", [SVC, svm.SVC])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "precomputed", laplacian_kernel])
@pytest.mark.parametrize("classes", [2, 3])
def test_audit_reads_each_kind_of_model(kind, kernel, classes):
    X, y = scale(wine[0])[wine[1] < classes], wine[1][wine[1] < classes]
    X = laplacian_kernel(X) if kernel == "precomputed" else X
    weights = 1 + np.arange(len(y)) % 3 - (kernel in ("rbf", "linear"))
    model = kind(kernel=kernel, C=0.1, tol=1e-9, class_weight={1: 2}).fit(X, y, weights)
    report = audit(model, X, y, sample_weight=weights)
    assert (report.verdict, len(report.pairs)) == ("verified", 3 * (classes == 3)), report
    assert audit(model, X, y, sample_weight=2 * weights).verdict != "verified"
    model.intercept_[-1] += 0.5
    assert audit(model, X, y, sample_weight=weights).verdict == "refuted"


def test_audit_of_a_hard_margin_that_is_missed():
    X, y = [[0], [2], [5]], [0, 1, 1]
    model = SVC(kernel="linear", C=np.inf).fit(X, y)
    assert audit(model, X, y).verdict == "verified"
    model.intercept_ += 0.25
    assert audit(model, X, y).summary == "the model misses the hard margin by 0.25."


@pytest.mark.parametrize(
    ("model", "change", "words"),
    [
        (svm.SVC(), lambda X, y: (X[:-1], y[:-1]), "X has shape"),
        (svm.SVC(), lambda X, y: (X + 1, y), "not rows of X"),
        (SVC(), lambda X, y: (X, -y), "not rows of X"),
        (SVC(), lambda X, y: (X, y + 7), "no label"),
        (svm.NuSVR(), lambda X, y: (X, y), "not a NuSVR"),
        (make_pipeline(StandardScaler(), SVC()), lambda X, y: (X.T, y), "cannot transform"),
    ],
)
def test_audit_refuses_other_data(model, change, words):
    with pytest.raises(duality.DualityError, match=words):
        audit(model.fit(*noisy(30, 2)), *change(*noisy(30, 2)))


def test_audit_refuses_an_unfitted_model():
    with pytest.raises(duality.DualityError, match="not fitted"):
        audit(SVC(), *cancer)
