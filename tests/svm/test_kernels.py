"""Kernel SVMs, both ways, and the kernels' values."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import laplacian_kernel, pairwise_kernels
from sklearn.svm import SVC
from svm_reference import noisy, objectives

import duality
from duality.svm.kernels import rows
from duality.svm.kernels.centring import centred_sparse
from duality.svm.kernels.fast_exp import exponentiate
from duality.svm.kernels.kernel import Kernel, kernel_for
from duality.svm.problem.arguments import as_points
from duality.svm.verification import instance

SOLVERS = pytest.mark.parametrize("solver", ["OSQP", "ECOS", "SMO"])
XOR = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]]), [1, 1, -1, -1]
KERNELS = {
    "rbf": {"gamma": 0.7},
    "poly": {"gamma": 0.5, "degree": 3, "coef0": 1.0},
    "sigmoid": {"gamma": 0.001, "coef0": 0.0},
}


@SOLVERS
@pytest.mark.parametrize("name", KERNELS)
def test_soft_margins_agree_with_libsvm(name, solver):
    # With more features than points and a small γ, the sigmoid's matrix is PSD.
    X, y = noisy(40, 80 if name == "sigmoid" else 3)
    options, weights = KERNELS[name], np.linspace(0.5, 2, 40)
    given = {"kernel": name, "C": 2, "class_weight": {1: 3}, **options}
    report = duality.svm.verify(X, y, sample_weight=weights, solver=solver, **given)
    assert report.verdict == "verified", report
    K, svm = pairwise_kernels(X, metric=name, **options), report.svm
    values = objectives(K, y, svm.alpha, svm.b, 2 * weights * np.where(y > 0, 3, 1))
    assert values == pytest.approx((report.primal_value, report.primal_value), rel=1e-7)
    theirs, Z = SVC(tol=1e-9, **given).fit(X, y, weights), noisy(9, X.shape[1], seed=1)[0]
    assert svm.support.tolist() == sorted(theirs.support_)
    assert svm.decision_function(Z) == pytest.approx(theirs.decision_function(Z), abs=1e-4)


@SOLVERS
def test_xor_with_a_hard_margin(solver):
    """With K = (x·z + 1)², each α is ⅛ and the decision value is x₁x₂."""
    options = {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1, "C": np.inf}
    report = duality.svm.verify(*XOR, solver=solver, **options)
    assert (report.verdict, report.svm.w) == ("verified", None)
    assert [report.primal_value, *report.svm.alpha] == pytest.approx([1 / 4] + [1 / 8] * 4)
    assert report.svm.decision_function([[2, 3]]) == pytest.approx([6])


@SOLVERS
@pytest.mark.parametrize("far", [[], [0.1, 1.1]])
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_timestamps(form, far, solver):
    """Two points at distance 1 give 1/(1 − 1/e), and another such pair far away as much again."""
    X, y = form(np.c_[[1.7e9, 1.7e9 + 1, *far]]), [-1, 1] * (1 + bool(far))
    report = duality.svm.verify(X, y, C=10, kernel="rbf", gamma=1, solver=solver)
    assert report.verdict == "verified"
    assert report.primal_value == pytest.approx(len(y) / 2 / (1 - 1 / np.e), rel=1e-10)
    assert report.svm.decision_function(X) == pytest.approx(y)


@SOLVERS
def test_an_indefinite_kernel_is_refused_with_its_eigenvalue(solver):
    with pytest.raises(duality.DualityError, match=r"eigenvalue -0\.09"):
        duality.svm.verify([[1], [2]], [-1, 1], C=10, kernel="sigmoid", gamma=1, solver=solver)
    with pytest.raises(duality.DualityError, match="eigenvalue -1,"):
        duality.svm.verify([[1, 2], [2, 1]], [-1, 1], kernel="precomputed", solver=solver)


def test_a_kernel_that_is_tested_in_part_gives_no_verdict(monkeypatch):
    monkeypatch.setattr(instance, "TESTED_ROWS", 10)
    report = duality.svm.verify(*noisy(30, 2), kernel=laplacian_kernel, solver="SMO")
    assert (report.verdict, "PSD" in report.summary) == ("inconclusive", True)


@SOLVERS
def test_precomputed_and_callable_kernels(solver):
    (X, y), Z, weights = noisy(30, 2), noisy(5, 2, seed=1)[0], np.arange(30) % 7
    options = {"solver": solver, "sample_weight": weights}
    called = duality.svm.verify(X, y, kernel=laplacian_kernel, **options)
    stored = duality.svm.verify(laplacian_kernel(X), y, kernel="precomputed", **options)
    assert called.verdict == stored.verdict == "verified"
    expected = SVC(kernel="precomputed", tol=1e-9).fit(
        laplacian_kernel(X[weights > 0]), y[weights > 0], weights[weights > 0]
    )
    values = expected.decision_function(laplacian_kernel(Z, X[weights > 0]))
    assert called.svm.decision_function(Z) == pytest.approx(values, abs=1e-5)
    assert stored.svm.decision_function(laplacian_kernel(Z, X)) == pytest.approx(values, abs=1e-5)


def test_prediction_uses_the_support_vectors_only():
    seen = []

    def kernel(A, B):
        seen.append(len(B))
        return laplacian_kernel(A, B)

    svm = duality.svm.verify(*noisy(60, 2, noise=0), kernel=kernel, C=50, solver="SMO").svm
    seen.clear()
    svm.predict([[0, 0]])
    assert sum(seen) == len(svm.support) < 50


@SOLVERS
@pytest.mark.parametrize("phi", [lambda x: (*x, x[0] ** 2, x[1] ** 2), lambda X: np.c_[X, X**2]])
def test_a_feature_map_and_its_kernel(phi, solver):
    """Radius 1 inside and 2 outside: the plane (5 − 2x₁² − 2x₂²)/3 has ½‖w‖² = 4/9."""
    cross = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
    X, y, options = np.vstack([cross, 2 * cross]), [1] * 4 + [-1] * 4, {"solver": solver}

    def kernel(A, B):
        return A @ B.T + A**2 @ B.T**2

    assert duality.svm.verify(X, y, C=np.inf, **options).verdict == "infeasible"
    report = duality.svm.verify(X, y, C=np.inf, feature_map=phi, kernel=kernel, **options)
    assert (report.verdict, report.primal_value) == ("verified", pytest.approx(4 / 9))
    assert report.svm.w == pytest.approx([0, 0, -2 / 3, -2 / 3], abs=1e-8)
    assert report.svm.decision_function([[0, 0]]) == pytest.approx([5 / 3])
    assert "which never forms φ, is 0.44444444" in " ".join(str(report).split())
    with pytest.raises(duality.DualityError, match="not the feature map's"):
        duality.svm.verify(X, y, feature_map=phi, kernel="rbf", **options)


@SOLVERS
def test_what_a_kernel_cannot_separate(solver):
    options = {"C": np.inf, "solver": solver}
    line, signs = np.c_[0:4], [1, -1, 1, -1]
    report = duality.svm.verify(line, signs, kernel="poly", degree=2, coef0=1, **options)
    assert report.verdict == "infeasible"
    # The third difference of a parabola is 0.
    assert 4 * report.multiplier(0) == pytest.approx([1, 3, 3, 1])
    report = duality.svm.verify([[0], [1], [0]], [1, -1, -1], kernel="rbf", **options)
    assert (report.verdict, report.overlap) == ("infeasible", (0, 2))
    assert duality.svm.verify(*XOR, kernel=lambda A, B: A @ B.T, **options).verdict == "infeasible"


@SOLVERS
@pytest.mark.parametrize("kernel", ["rbf", lambda A, B: np.exp(-cdist(A, B, "sqeuclidean"))])
def test_distinct_points_never_overlap_under_an_rbf_kernel(kernel, solver):
    X, y = np.c_[np.linspace(0, 1, 24)], [1, -1] * 12
    report = duality.svm.verify(X, y, C=np.inf, kernel=kernel, gamma=1, solver=solver)
    assert report.verdict == "inconclusive"


def test_the_exponential():
    x = -np.append(np.geomspace(1e-18, 229, 10_000), 0)
    exponentiate(values := x.copy())
    assert values == pytest.approx(np.exp(x), rel=5e-16, abs=0)
    exponentiate(values := np.array([0, -1e300, -np.inf]))
    assert values == pytest.approx([1, 0, 0], abs=1e-99)


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize(
    ("width", "density", "offset"),
    [(3, 1, 1e6), (60, 1, 0), (60, 0.1, 5), (5000, 0.002, 0), (3, 0.5, "apart")],
)
def test_each_way_to_the_rbf_kernel(form, width, density, offset):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(300, width)) * (rng.random((300, width)) < density)
    A += 1e7 * (np.arange(300) % 2)[:, None] if offset == "apart" else offset
    B, K = A[:140] + 0.0, np.exp(-0.05 * cdist(A, A[:140], "sqeuclidean"))
    gram = Kernel("rbf", 0.05).gram(as_points(form(A)), as_points(form(B)))
    down, across, weights = rng.permutation(300)[:270], rng.permutation(140), rng.random((140, 2))
    assert np.abs(gram.block(down, across) - K[down][:, across]).max() < 1e-14
    assert gram.scores(weights) == pytest.approx(K @ weights, rel=1e-13)
    assert gram.scores(weights[:, 0].copy()) == pytest.approx(K @ weights[:, 0], rel=1e-13)


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_sums_over_rows(form):
    rng = np.random.default_rng(0)
    A = rng.integers(-1, 3, (50, 7)).astype(float)
    X, some, v = as_points(form(A)), rng.permutation(50)[:20], rng.normal(size=20)
    assert rows.products(X, v[:7]) == pytest.approx(A @ v[:7])
    assert rows.weighted_sum(X, some, v) == pytest.approx(v @ A[some])
    assert rows.squared_norms(X, axis=0) == pytest.approx((A**2).sum(axis=0))
    moved, B = centred_sparse(X, A[0]), np.c_[A - A[0], np.ones(50)][some]
    assert np.array_equal(moved.toarray(), A - A[0])
    for table in (moved, moved.toarray()):
        assert np.tril(rows.moments(table, some)) == pytest.approx(np.tril(B.T @ B))


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_gamma_scale_counts_a_weight_as_repeats(form, offset):
    A, weights = np.array([[0.0, 1], [2, 0], [5, 3]]) + offset, np.array([2.0, 0, 3])
    kernel = kernel_for(as_points(form(A)), weights, "rbf", "scale", 3, 0)
    assert kernel.gamma == pytest.approx(1 / (2 * np.repeat(A, [2, 0, 3], axis=0).var()))
