"""An audit judges the problem that was really fitted, whatever stands around the model."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import svm
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import NMF, PCA, KernelPCA
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.model_selection import GridSearchCV, ShuffleSplit, StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    StandardScaler,
    TargetEncoder,
    scale,
)

import duality
from duality.svm import SVC, audit

pytestmark = pytest.mark.filterwarnings("ignore")
rng = np.random.default_rng(0)
X, weights = rng.integers(0, 5, (60, 3)).astype(float), rng.integers(1, 5, 60).astype(float)
y = (X[:, 0] + 1.5 * rng.normal(size=60) > 2).astype(int)


def exact(**options):
    return LogisticRegression(**{"solver": "newton-cholesky", "tol": 1e-12} | options)


def encoder():
    return TargetEncoder(cv=StratifiedKFold(4))


def objective(model, table, own=1.0):
    """The logistic objective of a fitted model on a table, from its definition."""
    margins = (2 * y - 1) * (table @ model.coef_[0] + model.intercept_[0])
    return np.sum(model.coef_**2) / 2 + np.sum(own * np.logaddexp(0, -margins))


class FirstCall(TransformerMixin, BaseEstimator):
    """A step that acts only on the first table after its fit."""

    def fit(self, X, y=None):
        self.is_new_ = True
        return self

    def transform(self, X):
        is_new, self.is_new_ = self.is_new_, False
        return X**2 if is_new else X


class Thinning(BaseEstimator):
    """A resampler, with the interface of imbalanced-learn's."""

    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit_resample(self, X, y):
        rows = np.random.default_rng(self.random_state).permutation(len(y))[:30]
        return X[rows], y[rows]


STEPS = {
    "encoder": encoder,
    "columns": lambda: make_column_transformer((encoder(), [0]), remainder="passthrough"),
    "union": lambda: make_union(encoder(), RBFSampler(n_components=3), "drop", "passthrough"),
    "nested": lambda: make_union(
        make_column_transformer(
            (make_pipeline(encoder(), "passthrough", StandardScaler()), [0, 1]),
            (OneHotEncoder(), [2]),
            sparse_threshold=1,
        ),
        PCA(1),
    ).set_params(transformer_weights={"pca": 3}),
    "embedding": lambda: LocallyLinearEmbedding(n_neighbors=20, eigen_solver="dense"),
    "factors": lambda: NMF(2, max_iter=3, random_state=0),
    "kernel": lambda: KernelPCA(3, kernel="rbf"),
    "frozen": lambda: FrozenEstimator(encoder().fit(X[:30], y[:30])),
    "stateful": FirstCall,
    "in place": lambda: StandardScaler(copy=False),
}


@pytest.mark.parametrize("name", STEPS)
def test_the_table_of_the_fit_is_audited(name, monkeypatch):
    seen, fit, given = [], LogisticRegression.fit, X.copy()
    with monkeypatch.context() as patch:
        patch.setattr(LogisticRegression, "fit", lambda m, X, y: seen.append(X) or fit(m, X, y))
        good, bad = (
            make_pipeline(STEPS[name](), last).fit(X.copy(), y)
            for last in (exact(), exact(solver="lbfgs", max_iter=1))
        )
    for model, table, verdict in zip((good, bad), seen, ("verified", "refuted"), strict=True):
        report = audit(model, given, y)
        assert report.verdict == verdict
        assert report.primal_value == pytest.approx(objective(model[-1], table), rel=1e-9)
    assert np.array_equal(given, X)


@pytest.mark.parametrize("last", [exact, SVC])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda m: CalibratedClassifierCV(m, cv=2),
        lambda m: CalibratedClassifierCV(m, cv=ShuffleSplit(2, test_size=0.3, random_state=0)),
        OneVsRestClassifier,
    ],
)
def test_named_columns_in_folds(wrap, last):
    frame = pd.DataFrame({"a": np.array(list("vwxyz"))[X[:, 0].astype(int)], "b": X[:, 1]})
    columns = make_column_transformer((encoder(), ["a"]), (FunctionTransformer(scale), ["b"]))
    model = wrap(make_pipeline(columns.set_output(transform="pandas"), last())).fit(frame, y)
    report = audit(model, frame, pd.Series(y))
    assert report.verdict == "verified" and "TargetEncoder's fit_transform" in " ".join(
        report.notes
    )


def test_text_in_folds():
    texts = [" ".join(f"w{int(each)}" for each in row) for row in X]
    model = CalibratedClassifierCV(make_pipeline(TfidfVectorizer(), exact()), cv=2).fit(texts, y)
    assert audit(model, texts, y).verdict == "verified"


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (TargetEncoder(), "TargetEncoder"),
        (make_union(make_column_transformer((TargetEncoder(), [0]))), "TargetEncoder"),
        (
            TargetEncoder(cv=StratifiedKFold(shuffle=True, random_state=np.random.RandomState(0))),
            "TargetEncoder",
        ),
        (FunctionTransformer(lambda X: X + np.random.normal(size=X.shape)), "FunctionTransformer"),
    ],
)
def test_a_random_step_is_refused_and_draws_nothing_from_the_caller(step, name):
    model, before = make_pipeline(step, exact()).fit(X, y), np.random.get_state()
    with pytest.raises(duality.DualityError, match=f"{name} does not give the same values twice"):
        audit(model, X, y)
    assert np.array_equal(before[1], np.random.get_state()[1])
    assert before[2] == np.random.get_state()[2]


def test_steps_that_were_fitted_apart():
    scaler, codes = StandardScaler().fit(X[:9]), encoder().fit(X, y)
    model = make_pipeline(scaler, exact().fit(scaler.transform(X), y))
    assert audit(model, X, y).verdict == "verified"
    with pytest.raises(duality.DualityError, match=r"cannot confirm .* TargetEncoder"):
        audit(make_pipeline(codes, exact().fit(codes.transform(X), y)), X, y)


def test_a_resampler():
    last = exact().fit(*Thinning(0).fit_resample(X, y))
    report = audit(Pipeline([("thin", Thinning(0)), ("last", last)]), X, y)
    assert report.verdict == "verified" and "as the Thinning gives them" in " ".join(report.notes)
    for step, own, words in [
        (Thinning(), None, "same values twice"),
        (Thinning(1), None, "cannot confirm"),
        (Thinning(0), weights, "cannot follow the rows"),
    ]:
        with pytest.raises(duality.DualityError, match=words):
            audit(Pipeline([("thin", step), ("last", last)]), X, y, sample_weight=own)


def piped(model):
    return Pipeline([("same", FunctionTransformer()), ("last", model)])


def calibrated(model):
    return CalibratedClassifierCV(model, cv=2, ensemble=False)


def searched(model):
    return GridSearchCV(model, {}, cv=2)


def assert_audited_with(model, is_weighted, verdict):
    """The audit's value is the inner model's objective, with or without the weights."""
    report = audit(model, X, y, sample_weight=weights)
    while not isinstance(model, LogisticRegression):
        if isinstance(model, CalibratedClassifierCV):
            model = model.calibrated_classifiers_[0].estimator
        elif isinstance(model, OneVsRestClassifier):
            model = model.estimators_[0]
        else:
            model = model[-1] if isinstance(model, Pipeline) else model.best_estimator_
    assert report.verdict == verdict
    assert report.primal_value == pytest.approx(objective(model, X, weights if is_weighted else 1))
    assert any("did not reach" in note for note in report.notes) != is_weighted


FITS = [({}, "verified"), ({"solver": "lbfgs", "max_iter": 1}, "refuted")]


@pytest.mark.parametrize(("options", "verdict"), FITS)
@pytest.mark.parametrize(
    ("wrap", "keyword", "is_weighted"),
    [
        (calibrated, "sample_weight", True),
        (searched, "sample_weight", True),
        (piped, "last__sample_weight", True),
        (lambda m: calibrated(piped(m)), "sample_weight", False),
        (lambda m: calibrated(piped(m)), "last__sample_weight", True),
        (lambda m: calibrated(searched(m)), "sample_weight", False),
        (lambda m: calibrated(OneVsRestClassifier(m)), "sample_weight", False),
        (lambda m: searched(piped(calibrated(piped(m)))), "last__sample_weight", False),
    ],
)
def test_weights_without_routing(wrap, keyword, is_weighted, options, verdict):
    model = wrap(exact(**options)).fit(X, y, **{keyword: weights})
    assert_audited_with(model, is_weighted, verdict)


@pytest.mark.parametrize(("options", "verdict"), FITS)
@pytest.mark.parametrize("is_weighted", [True, False])
@pytest.mark.parametrize("wrap", [lambda m: m, piped, OneVsRestClassifier])
def test_weights_with_routing(wrap, is_weighted, options, verdict):
    with sklearn.config_context(enable_metadata_routing=True):
        model = calibrated(wrap(exact(**options).set_fit_request(sample_weight=is_weighted)))
        assert_audited_with(model.fit(X, y, sample_weight=weights), is_weighted, verdict)
    assert_audited_with(model, is_weighted, verdict)


def test_weights_under_another_name():
    with sklearn.config_context(enable_metadata_routing=True):
        model = piped(exact().set_fit_request(sample_weight="cost")).fit(X, y, cost=weights)
    assert_audited_with(model, True, "verified")
    with pytest.raises(duality.DualityError, match="sample weights from cost"):
        audit(model, X, y, sample_weight=weights[::-1])


@pytest.mark.parametrize("last", [SVC(), svm.LinearSVC(loss="hinge", tol=1e-9, max_iter=10**6)])
def test_weights_in_folds_and_with_a_random_solver(last):
    for keyword in ("sample_weight", "last__sample_weight"):
        model = CalibratedClassifierCV(piped(clone(last)), cv=2).fit(X, y, **{keyword: weights})
        assert audit(model, X, y, sample_weight=weights).verdict == "verified"


def test_a_frozen_model_never_saw_the_rows_of_its_calibration():
    inner = exact().fit(X[:30], y[:30])
    model = CalibratedClassifierCV(FrozenEstimator(inner), cv=2).fit(X[30:], y[30:], weights[30:])
    assert audit(model, X[:30], y[:30], sample_weight=weights[:30]).verdict == "verified"
    with pytest.raises(duality.DualityError, match="frozen model was fitted before"):
        audit(model, X[30:], y[30:])


def test_temperature_scaling_numbers_the_labels():
    words = np.array(["no", "yes"])[y]
    model = CalibratedClassifierCV(exact(), method="temperature", cv=2).fit(X, words)
    assert audit(model, X, words).verdict == "verified"


class OwnWeights(LogisticRegression):
    def fit(self, X, y):
        return super().fit(X, y, sample_weight=1 + y)


class Restless:
    """A splitter that draws other folds each time."""

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def get_n_splits(self):
        return 1

    def split(self, X, y):
        order = self.rng.permutation(len(y))
        yield order[:40], order[40:]


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (OwnWeights(), "OwnWeights has its own fit"),
        (CalibratedClassifierCV(exact(), cv=Restless()), "Restless may have drawn other folds"),
        (CalibratedClassifierCV(exact(), cv=[([*range(40), 0], [*range(40, 60)])]), "row twice"),
        (GridSearchCV(exact(), {}, cv=2, refit=False), "refit=True"),
        (BaggingClassifier(exact(), 2), "not a BaggingClassifier"),
    ],
)
def test_what_hides_its_problem_is_refused(model, words):
    with pytest.raises(duality.DualityError, match=words):
        audit(model.fit(X, y), X, y)
