"""What the estimators add to the solvers: compiled batches, probabilities, and odd kernels."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit
from sklearn import datasets, svm
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import scale
from svm_reference import noisy, objectives

from duality.svm import SVC, NuSVC, audit, verify
from duality.svm.estimators import kernel_sources, many_fits, pairwise
from duality.svm.estimators.probability import coupled, sigmoids
from duality.svm.kernels.kernel import Kernel
from duality.svm.problem.machine import Machine
from duality.svm.solvers.fit_advice import remedies


@pytest.fixture
def only_compiled(monkeypatch):
    monkeypatch.setattr(many_fits, "_solve_alone", lambda *_: pytest.fail("Python had to finish"))


@given(
    seed=st.integers(0, 10**6),
    size=st.sampled_from([2, 9, 60, 400]),
    width=st.sampled_from([1, 6]),
    C=st.sampled_from([0.01, 1, 300]),
    kernel=st.sampled_from(["linear", "rbf", "poly"]),
    flags=st.tuples(st.booleans(), st.booleans()),
)
def test_the_gap_that_is_claimed_is_the_true_one(seed, size, width, C, kernel, flags):
    (X, y), (has_intercept, is_grid) = noisy(size, width, seed), flags
    X, weights = np.round(X) if is_grid else X, np.random.default_rng(seed).choice([0.3, 1], size)
    options = {"gamma": 0.2, "coef0": 1}
    model = SVC(C=C, kernel=kernel, fit_intercept=has_intercept, **options).fit(X, y, weights)
    alpha = np.zeros(size)
    alpha[model.support_] = model.dual_coef_[0] * y[model.support_]
    K = pairwise_kernels(X, metric=kernel, filter_params=True, **options)
    primal, dual = objectives(K, y, alpha, model.intercept_[0], C * weights)
    assert alpha.min() >= 0 and np.all(alpha <= C * weights)
    assert abs(y @ alpha) <= 1e-12 * alpha.sum() if has_intercept else model.intercept_ == 0
    assert primal / dual - 1 == pytest.approx(model.duality_gap_, abs=1e-9)
    assert model.duality_gap_ <= 1e-9
    assert model.history_[0][-1].dual == pytest.approx(dual)


@pytest.mark.parametrize("steps", [3, 10])
def test_the_compiled_gap_of_an_unfinished_fit(steps, only_compiled):
    X, y = noisy(60, 3)
    with pytest.warns(UserWarning, match="Raise max_iter"):
        model = SVC(max_iter=steps).fit(X, y)
    assert audit(model, X, y).gap == pytest.approx(model.duality_gap_)


def test_margins_are_passed_where_C_is_huge(only_compiled):
    X, y = noisy(150, 20)
    assert audit(SVC(C=1e9, gamma=1).fit(X, y), X, y).verdict == "verified"


def test_few_support_vectors_among_many_rows(only_compiled):
    X, y = datasets.make_blobs([5000, 50], 3, cluster_std=0.5, random_state=0)
    for kernel in ("linear", "rbf"):
        ours, theirs = SVC(kernel=kernel).fit(X, y), svm.SVC(kernel=kernel, tol=1e-9).fit(X, y)
        assert np.array_equal(ours.support_, theirs.support_)


@pytest.mark.parametrize("kind", [SVC, NuSVC])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("way", ["stored", "batches", "no_room", "python"])
def test_every_way_to_the_pairs_gives_one_model(way, kernel, kind, monkeypatch):
    X, y = datasets.make_blobs(70, 4, centers=5, cluster_std=2, random_state=0)
    options = {"kernel": kernel, "probability": True, "random_state": 0}
    options |= {"decision_function_shape": "ovo"}
    usual = kind(**options).fit(X + 50, y)
    if way == "stored":
        monkeypatch.setattr(kernel_sources, "_NARROW", 0)
    if way == "batches":
        monkeypatch.setattr(pairwise, "_ENTRIES", 70)
    if way == "python":
        monkeypatch.setattr(many_fits, "plan_for", lambda *_: None)
    other = kind(**options, cache_size=0.001 if way == "no_room" else 200).fit(X + 50, y)
    assert other.decision_function(X + 50) == pytest.approx(
        usual.decision_function(X + 50), abs=1e-6
    )
    assert other.predict_proba(X + 50) == pytest.approx(usual.predict_proba(X + 50), abs=1e-5)
    assert len(other.history_) == 10


def test_far_points_keep_their_distances():
    X = np.r_[noisy(40, 3)[0], noisy(600, 3, 1)[0] + 1e6, noisy(99, 3)[0] * 1e4]
    expected, rows = np.exp(-np.sum((X[:, None] - X) ** 2, axis=2)), np.arange(len(X))
    for part in (rows, rows[:140:2], rows[-150:]):
        gram, ones = Kernel("rbf").gram(X, X), np.ones(len(part))
        assert gram.square(part) == pytest.approx(expected[np.ix_(part, part)], abs=1e-11)
        assert gram.times(rows, part, ones) == pytest.approx(expected[:, part] @ ones, abs=1e-10)


def test_sparse_text_takes_coordinate_ascent():
    rng = np.random.default_rng(0)
    X = sp.random_array((400, 3000), density=0.01, rng=rng, format="csr")
    y = np.sign(X @ rng.normal(size=3000))
    for options in ({}, {"loss": "squared_hinge"}, {"kind": "svr"}, {"fit_intercept": False}):
        report = verify(X, y, C=0.3, solver="NEWTON", **options)
        assert (report.verdict, report.runs[0].settings["methods"]) == (
            "verified",
            "dual coordinate ascent",
        )


def test_the_squared_hinge_is_linear_svcs():
    X, y = noisy(80, 4)
    theirs = svm.LinearSVC(fit_intercept=False, tol=1e-12).fit(X, y)
    ours = SVC(kernel="linear", loss="squared_hinge", fit_intercept=False).fit(X, y)
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-7)


def test_the_sigmoid_is_the_most_likely():
    (X, y), weights = noisy(50, 1), 1.0 + np.arange(50) % 3
    above, below = weights[y > 0].sum(), weights[y < 0].sum()
    targets = np.where(y > 0, (above + 1) / (above + 2), 1 / (below + 2))

    def loss(AB):
        chances = expit(-(AB[0] * X[:, 0] + AB[1]))
        return -weights @ (targets * np.log(chances) + (1 - targets) * np.log1p(-chances))

    found = sigmoids(np.array([0, 50]), X[:, 0].copy(), y, weights)[0]
    assert found == pytest.approx(minimize(loss, [0, 0]).x, abs=1e-4)


def test_coupling_recovers_consistent_chances():
    p, (first, second) = np.array([0.1, 0.2, 0.3, 0.4]), np.triu_indices(4, 1)
    assert coupled((p[first] / (p[first] + p[second]))[None], first, second)[0] == pytest.approx(p)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_are_near_libsvms(classes):
    X, y = datasets.make_blobs([200, 100, 150][:classes], cluster_std=2, random_state=0)
    ours, theirs = (kind(probability=True, random_state=0).fit(X, y) for kind in (SVC, svm.SVC))
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=0.05)
    assert ours.probA_ == pytest.approx(theirs.probA_, rel=0.15)
    assert ours.probB_ == pytest.approx(theirs.probB_, abs=0.1)


def test_probabilities_with_a_class_of_one_row():
    X, y = [[0, 0], [1, 1], [2, 0], [0, 2], [3, 3]], [1, 2, 2, 2, 3]
    chances = SVC(probability=True).fit(X, y).predict_proba(X)
    assert chances.shape == (5, 3) and chances.sum(axis=1) == pytest.approx(np.ones(5))
    with pytest.raises(NotFittedError):
        SVC().fit(X, y).set_params(probability=True).predict_proba(X)


@pytest.mark.filterwarnings("error")
def test_a_gram_matrix_from_float32():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    Z = scale(X).astype(np.float32)
    model, exact = SVC(kernel="precomputed").fit(Z @ Z.T, y), SVC(kernel="linear").fit(Z, y)
    assert model.duality_gap_ <= 1e-9
    assert model.decision_function(Z @ Z.T) == pytest.approx(exact.decision_function(Z), abs=1e-2)


@pytest.mark.parametrize("size", [60, 1200])
def test_an_indefinite_kernel_gets_a_stationary_point(size):
    X, y = noisy(size, 130 if size > 60 else 3)
    with pytest.warns(UserWarning, match="no duality gap to report"):
        model = SVC(kernel="sigmoid", gamma=1).fit(X, y)
    alpha, margins = np.zeros(size), y * model.decision_function(X)
    alpha[model.support_] = np.abs(model.dual_coef_[0])
    assert np.isnan(model.duality_gap_) and model.fit_status_ == 0
    assert margins[alpha > 0].max() <= 1 + 1e-6 and margins[alpha < 1].min() >= 1 - 1e-6
    with pytest.raises(ValueError, match="eigenvalue"):
        verify(X, y, kernel="sigmoid", gamma=1)


def test_a_kernel_on_strings():
    def shared_letters(left, right):
        return np.array([[len(set(a) & set(b)) for b in right] for a in left])

    model = SVC(kernel=shared_letters, C=10).fit(["ab", "abc", "xy", "yz"], [0, 0, 1, 1])
    assert model.predict(["a", "zx"]).tolist() == [0, 1]


def test_coef_cannot_be_changed():
    model = SVC(kernel="linear").fit([[0], [1], [2]], [0, 0, 1], [1, 0, 1])
    assert model.coef_[0] == pytest.approx([1])
    with pytest.raises(ValueError, match="read-only"):
        model.coef_[0] = 0


def test_advice_leaves_out_what_is_done():
    X = datasets.load_breast_cancer().data
    assert remedies(X, "rbf", Machine(), False) == "standardized features, or a smaller C"
    assert remedies(scale(X), "rbf", Machine(), True) == "a finite C"
