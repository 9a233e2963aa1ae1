"""Audits of the other machines, of linear models, and of what wraps them."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import logsumexp
from sklearn import datasets, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, SGDClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from svm_reference import noisy

import duality
from duality.svm import audit

pytestmark = pytest.mark.filterwarnings("ignore")
X, y = datasets.make_blobs(90, 3, centers=3, cluster_std=5, random_state=1)
X, weights = X / 5 + 1, 1 + np.arange(90) % 3


@pytest.mark.parametrize("library", [duality.svm, svm])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("name", ["NuSVC", "SVR", "OneClassSVM"])
def test_each_machine(name, kernel, library):
    target, kind = X[:, 0] ** 2 + 100 if name == "SVR" else y, getattr(library, name)
    options = {"kernel": kernel, "tol": 1e-9} | ({} if name == "SVR" else {"nu": 0.7})
    model = kind(**options).fit(X, target, weights)
    assert audit(model, X, target, sample_weight=weights, tol=1e-5).verdict == "verified"
    model.intercept_[-1] += 0.5 * (1 + abs(model.intercept_[-1]) / 50)
    report = audit(model, X, target, sample_weight=weights)
    assert (report.verdict, report.excess > 1e-4) == ("refuted", True)
    assert ("no prediction moves" if name == "SVR" else "of 90 predictions") in report.summary


@pytest.mark.parametrize("classes", [2, 3])
def test_the_first_sentence_says_what_changes(classes):
    rows = y >= 3 - classes
    rough, exact = (svm.SVC(C=30, tol=tol).fit(X[rows], y[rows]) for tol in (1.5, 1e-9))
    report = audit(rough, X[rows], y[rows])
    changed = np.flatnonzero(rough.predict(X[rows]) != exact.predict(X[rows]))
    sentence = report.summary.split(". ")[0]
    assert report.changed_predictions == tuple(changed) != ()
    assert f"{len(changed)} of {rows.sum()} predictions" in sentence
    assert f"of {len(exact.support_)} support vectors" in sentence
    assert float(sentence.split("%")[0].split()[-1]) == pytest.approx(100 * report.excess, rel=0.05)


@pytest.mark.parametrize("form", [np.array, sp.csr_matrix])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_linear_svc_against_its_own_objective(loss, form):
    options = {"loss": loss, "C": 0.5, "intercept_scaling": 2, "class_weight": {1: 3}}
    rough = svm.LinearSVC(**options, max_iter=2, random_state=0).fit(form(X), y, weights)
    report = audit(rough, form(X), y, sample_weight=weights)
    signs, (w, b) = np.where(y == 1, 1, -1), (rough.coef_[1], rough.intercept_[1])
    losses = np.maximum(1 - signs * (X @ w + b), 0) ** (1 + (loss != "hinge"))
    value = (w @ w + (b / 2) ** 2) / 2 + 0.5 * (weights * np.where(y == 1, 3, 1)) @ losses
    assert (report.verdict, report.pairs[1].primal_value) == ("refuted", pytest.approx(value))
    assert "penalizes the intercept" in report.notes[0]
    exact = svm.LinearSVC(**options, tol=1e-10, max_iter=10**6).fit(form(X), y, weights)
    assert audit(exact, form(X), y, sample_weight=weights).verdict == "verified"
    assert report.pairs[1].optimum.decision_function(X) == pytest.approx(
        exact.decision_function(X)[:, 1], abs=1e-4
    )
    assert report.changed_predictions == tuple(np.flatnonzero(rough.predict(X) != exact.predict(X)))


def test_sgd_is_an_svm_with_C_from_alpha():
    X, y = noisy(100, 3)
    model = SGDClassifier(alpha=0.02, random_state=0).fit(X, y)
    exact = svm.SVC(kernel="linear", C=1 / (0.02 * 100), tol=1e-10).fit(X, y)
    report = audit(model, X, y)
    assert report.verdict == "refuted"
    assert report.optimum.w == pytest.approx(exact.coef_[0], abs=1e-5)
    model.coef_, model.intercept_ = report.optimum.w[None], np.array([report.optimum.b])
    assert audit(model, X, y).verdict == "verified"


@pytest.mark.parametrize("form", [np.array, sp.csr_matrix])
@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {}),
        (3, {"class_weight": {0: 2}}),
        (3, {"fit_intercept": False}),
        (2, {"solver": "liblinear"}),
    ],
)
def test_logistic_regression(classes, options, form):
    Z, labels, own = form(X[y < classes]), y[y < classes], weights[y < classes]
    rough = LogisticRegression(C=2, max_iter=2, **options).fit(Z, labels, own)
    exact = LogisticRegression(C=2, tol=1e-10, max_iter=9999, **options).fit(Z, labels, own)

    def objective(model):
        f = model.decision_function(Z)
        f = np.c_[0 * f, f] if f.ndim == 1 else f
        prices = 2 * own * np.where(labels == 0, 2 if "class_weight" in options else 1, 1)
        square = np.sum(model.coef_**2) + ("solver" in options) * np.sum(model.intercept_**2)
        return square / 2 + prices @ (logsumexp(f, axis=1) - f[range(len(f)), labels])

    report = audit(rough, Z, labels, sample_weight=own)
    assert (report.verdict, report.primal_value) == ("refuted", pytest.approx(objective(rough)))
    assert [report.optimal_value, report.dual_value] == pytest.approx([objective(exact)] * 2)
    assert report.changed_predictions == tuple(np.flatnonzero(rough.predict(Z) != exact.predict(Z)))
    assert not (report.checks["stationarity"].passed or report.checks["strong_duality"].passed)
    assert audit(exact, Z, labels, sample_weight=own).verdict == "verified"


SEEDED = StratifiedKFold(3, shuffle=True, random_state=1)


@pytest.mark.parametrize(
    ("wrap", "count"),
    [
        (OneVsRestClassifier, 3),
        (lambda m: CalibratedClassifierCV(m, cv=2), 2),
        (lambda m: CalibratedClassifierCV(m, ensemble=False), None),
        (lambda m: CalibratedClassifierCV(FrozenEstimator(m.fit(X, y))), None),
        (lambda m: CalibratedClassifierCV(make_pipeline(StandardScaler(), m), cv=SEEDED), 3),
        (
            lambda m: make_pipeline(
                StandardScaler(), OneVsRestClassifier(CalibratedClassifierCV(m, cv=2))
            ),
            3,
        ),
    ],
)
@pytest.mark.parametrize("kind", [duality.svm.SVC, svm.LinearSVC])
def test_wrapped_models(kind, wrap, count):
    report = audit(wrap(kind(tol=1e-10)).fit(X, y), X, y)
    assert (report.verdict, len(report.pairs)) == ("verified", count or 3), report
    assert audit(wrap(kind(max_iter=1)).fit(X, y), X, y).verdict == "refuted"


def test_folds_keep_the_users_row_numbers(tmp_path):
    model = CalibratedClassifierCV(duality.svm.SVC(), cv=SEEDED).fit(X, y > 0)
    audit(model, X, y > 0).save(tmp_path / "audit.json")
    rows, inner = next(SEEDED.split(X, y > 0))[0], model.calibrated_classifiers_[0].estimator
    found = duality.load(tmp_path / "audit.json").pairs[0].svm.support
    assert found.tolist() == sorted(rows[inner.support_])


def test_several_labels_for_each_row():
    Y = np.c_[y == 0, y > 0, X[:, 0] > 1].astype(int)
    model = OneVsRestClassifier(duality.svm.SVC()).fit(X, Y)
    assert audit(model, X, Y).summary.startswith("3 of the 3 labels are fitted optimally.")


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (svm.LinearSVC(penalty="l1"), "penalty but the plain l2"),
        (svm.LinearSVC(multi_class="crammer_singer"), "crammer_singer"),
        (LogisticRegression(C=np.inf), "penalty but the plain l2"),
        (LogisticRegressionCV(Cs=2, cv=2), "chooses itself"),
        (SGDClassifier(loss="modified_huber"), "loss modified_huber"),
        (SGDClassifier(early_stopping=True), "early_stopping"),
        (CalibratedClassifierCV(cv=StratifiedKFold(2, shuffle=True)), "drawn at random"),
    ],
)
def test_what_has_another_objective_is_refused(model, words):
    with pytest.raises(duality.DualityError, match=words):
        audit(model.fit(X, y), X, y)


def test_an_idle_row_on_the_margin_is_not_missing():
    """w = (0, −1.2·C) and b = −1, so the last row is on the margin with α = 0."""
    X, y = [[0, 0], [0, 0], [0, 0], [0, -1.21866795], [-0.6994833, 0]], [1, 0, 0, 1, 0]
    report = audit(svm.SVC(kernel="linear", C=0.34723271113753795).fit(X, y), X, y)
    assert (report.verdict, report.missing_support) == ("verified", ())


def test_the_last_bit_of_an_intercept_refutes_nothing():
    X, y = [[0], [1e4]], [1000, 1000.23]
    assert audit(duality.svm.SVR(kernel="linear").fit(X, y), X, y).verdict != "refuted"
