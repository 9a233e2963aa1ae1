"""A fault in any rewrite of an SVM must not become a wrong verdict.

The right answers are LIBSVM's, on data that is prepared here by hand.
"""

import ast
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from sklearn import svm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from svm_reference import noisy

import duality
from duality.svm import svm_verify
from duality.svm.audits import linear_models, logistic_problem
from duality.svm.kernels import dot_product, gram, kernel
from duality.svm.original.plain_kernels import PlainKernel
from duality.svm.problem import duplicates, overlap, sample
from duality.svm.problem.machine import Machine
from duality.svm.problem.sample import Sample, Training
from duality.svm.qp import general_solvers
from duality.svm.solvers import dispatch

pytestmark = pytest.mark.filterwarnings("ignore")
X, y = noisy(24, 2, noise=1)
X = X + 30
X[21:], y[21:] = X[:3], y[:3]
TARGET, WEIGHTS = 10 + X[:, 0] - y, np.array([1, 2, 3, 1, 0, 2.0] * 4)
POLY = {"kernel": "poly", "gamma": 1e-3, "degree": 2, "coef0": 1}
#: name: scikit-learn's class and the arguments that it shares with `verify`
CASES = {
    "linear": (svm.SVC, {"kernel": "linear", "class_weight": {1: 2}}),
    "rbf": (svm.SVC, {"kernel": "rbf"}),
    "poly": (svm.SVC, POLY),
    "svr": (svm.SVR, {"kernel": "linear", "epsilon": 0.3}),
    "svr rbf": (svm.SVR, {"kernel": "rbf", "epsilon": 0.3}),
    "nu": (svm.NuSVC, {"kernel": "rbf", "nu": 0.6}),
    "one class": (svm.OneClassSVM, {"kernel": "rbf", "nu": 0.4}),
}
KINDS = {svm.SVC: "svc", svm.SVR: "svr", svm.NuSVC: "nu-svc", svm.OneClassSVM: "one-class"}


def labels_of(kind):
    return {svm.SVR: TARGET, svm.OneClassSVM: None}.get(kind, y)


@cache
def libsvm(name):
    """The model. γ is that of the data with each row repeated as often as its weight says."""
    kind, options = CASES[name]
    gamma = 1 / (2 * np.repeat(X, WEIGHTS.astype(int), axis=0).var())
    return kind(**{"gamma": gamma} | options, tol=1e-10).fit(X, labels_of(kind), WEIGHTS)


def is_right(name, report):
    """Whether a verified function is LIBSVM's, up to the factor that a ν leaves open."""
    model, ours = libsvm(name), report.svm.decision_function(X)
    theirs = model.predict(X) if name.startswith("svr") else model.decision_function(X)
    return np.allclose(ours / (report.svm.edge if name == "nu" else 1), theirs, atol=2e-3)


def solved(name, solver):
    kind, options = CASES[name]
    options = options | {"kind": KINDS[kind], "sample_weight": WEIGHTS, "solver": solver}
    return duality.svm.verify(X, labels_of(kind), **options)


def after(owner, name, change):
    """The fault that changes what a function returns."""

    def plant(monkeypatch):
        right = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, **named: change(right(*given, **named)))

    return plant


def swapped(values):
    """Two entries that differ change places."""
    order = np.arange(len(values))
    other = next((i for i in order if not np.array_equal(values[i], values[0])), 0)
    order[[0, other]] = other, 0
    return values[order]


def without_first_row(s):
    return replace(s, X=s.X[1:], y=s.y[1:], upper_bounds=s.upper_bounds[1:], rows=s.rows[1:])


def with_a_wrong_entry(matrix):
    every = np.arange(matrix.size)
    K = matrix.block(every, every)
    K[0, 0] *= 1.5
    return gram.Stored(K)


def wrong_centre(monkeypatch):
    """The intercept is moved back by another centre than the data was moved by."""
    right = dot_product.Linear.__init__

    def build(self, X, movable):
        right(self, X, movable)
        self.centre = self.centre + 0.1

    monkeypatch.setattr(dot_product.Linear, "__init__", build)


def in_sample(change):
    return after(Training, "sample", change)


def in_problem(change):
    return after(Sample, "problem_on", change)


def in_targets(change):
    return after(Machine, "signs_and_targets", lambda found: change(*found))


def in_table(change):
    return after(general_solvers, "feature_table", lambda table: replace(table, X=change(table.X)))


#: name: the fault, and the cases that go through its rewrite
FAULTS = {
    "a dropped row": (in_sample(without_first_row), ["linear", "rbf", "svr"]),
    "swapped rows": (in_sample(lambda s: replace(s, X=s.X[::-1].copy())), ["linear", "rbf"]),
    "swapped row numbers": (in_sample(lambda s: replace(s, rows=swapped(s.rows))), ["rbf"]),
    "the labels' sign": (in_sample(lambda s: replace(s, y=-s.y)), ["linear", "nu", "svr"]),
    "swapped labels": (in_sample(lambda s: replace(s, y=swapped(s.y))), ["linear", "rbf"]),
    "swapped classes": (in_sample(lambda s: replace(s, classes=s.classes[::-1])), ["linear"]),
    "a lost intercept": (in_sample(lambda s: replace(s, has_intercept=False)), ["linear", "rbf"]),
    "a wrong mass": (in_sample(lambda s: replace(s, mass=s.mass * 0.9)), ["nu", "one class"]),
    "high bounds": (after(sample, "upper_bounds_of", lambda C: 1.1 * C), ["linear", "svr"]),
    "low bounds": (after(sample, "upper_bounds_of", lambda C: 0.9 * C), ["rbf", "one class"]),
    "swapped bounds": (after(sample, "upper_bounds_of", swapped), ["linear", "rbf"]),
    "a row of weight 0": (after(sample, "upper_bounds_of", lambda C: C + (C == 0)), ["linear"]),
    "a wrong centre": (wrong_centre, ["linear", "svr"]),
    "centring's sign": (after(dot_product, "centred", lambda table: -table), ["linear", "svr"]),
    "a lost level": (in_targets(lambda signs, t, level: (signs, t, 0.0)), ["svr", "svr rbf"]),
    "epsilon's sign": (
        in_targets(lambda signs, t, level: (signs, t + 0.6 * signs, level)),
        ["svr", "svr rbf"],
    ),
    "swapped copies": (after(Machine, "repeated", swapped), ["svr", "svr rbf"]),
    "a wrong gamma": (after(kernel, "_variance", lambda v: 2 * v), ["rbf", "nu", "one class"]),
    "a wrong power": (after(kernel, "_power", lambda K: 1.1 * K), ["poly"]),
    "a kernel entry": (after(kernel, "rbf", with_a_wrong_entry), ["rbf", "svr rbf", "nu"]),
    "a wrong box": (in_problem(lambda p: replace(p, upper_bounds=2 * p.upper_bounds)), ["rbf"]),
}
#: These rewrites only serve the search. Its answer is measured again without them.
FAULTS_OF_THE_SEARCH = {
    "merged strangers": (after(dispatch, "first_equal_rows", lambda first: first // 2), "SMO"),
    "a merged bound": (
        after(
            duplicates.Merged,
            "of",
            lambda m: replace(
                m, problem=replace(m.problem, upper_bounds=m.problem.upper_bounds / 2)
            ),
        ),
        "SMO",
    ),
    "a scaled factor": (in_table(lambda table: 1.1 * table), "ECOS"),
    "a swapped factor": (in_table(swapped), "ECOS"),
}


def is_stopped(report):
    if "original" not in report.checks:
        return False
    assert (report.verdict, report.checks["original"].passed) == ("inconclusive", False)
    assert "does not hold for the data as given" in report.summary
    assert np.isnan([report.primal_value, report.dual_value]).all()
    return True


@pytest.mark.parametrize("solver", ["SMO", "ECOS"])
@pytest.mark.parametrize("name", CASES)
def test_without_a_fault_all_is_verified(name, solver):
    report = solved(name, solver)
    assert (report.verdict, len(report.checks), is_right(name, report)) == ("verified", 7, True)


@pytest.mark.parametrize("fault", FAULTS)
def test_the_original_stops_a_fault(fault, monkeypatch):
    plant, names = FAULTS[fault]
    plant(monkeypatch)
    runs = [(name, "SMO") for name in names] + [(names[0], "ECOS")]
    reports = [(name, solved(name, solver)) for name, solver in runs]
    for name, report in reports:
        assert report.verdict == "inconclusive" or is_right(name, report), report
    assert sum(is_stopped(report) for _, report in reports) > 0


@pytest.mark.parametrize("fault", FAULTS_OF_THE_SEARCH)
def test_the_gap_stops_a_fault_of_the_search(fault, monkeypatch):
    plant, solver = FAULTS_OF_THE_SEARCH[fault]
    plant(monkeypatch)
    report = solved("rbf", solver)
    assert (report.verdict, report.checks["strong_duality"].passed) == ("inconclusive", False)


@pytest.mark.parametrize("fault", ["swapped labels", "high bounds", "a wrong centre"])
@pytest.mark.parametrize("kind", [svm.SVC, svm.LinearSVC])
def test_an_optimal_model_is_not_refuted(kind, fault, monkeypatch):
    data, options = (X - 30, y), {"kernel": "linear"} if kind is svm.SVC else {}
    model = kind(tol=1e-12, **options).fit(*data, WEIGHTS)
    assert duality.svm.audit(model, *data, sample_weight=WEIGHTS, tol=1e-4).verdict == "verified"
    FAULTS[fault][0](monkeypatch)
    report = duality.svm.audit(model, *data, sample_weight=WEIGHTS, tol=1e-4)
    # LinearSVC's bounds take another way, which `test_a_fault_in_class_weights` has.
    is_untouched = kind is svm.LinearSVC and fault == "high bounds"
    assert report.verdict == "verified" if is_untouched else is_stopped(report)


@pytest.mark.parametrize("kind", [svm.LinearSVC, LogisticRegression])
def test_a_fault_in_class_weights(kind, monkeypatch):
    labels = np.arange(24) % 3
    model = kind(class_weight={1: 2}, tol=1e-12).fit(X - 30, labels)
    after(linear_models, "class_factors", lambda factors: np.roll(factors, 1))(monkeypatch)
    report = duality.svm.audit(model, X - 30, labels)
    assert (report.verdict, report.checks["original"].passed) == ("inconclusive", False)


def test_a_fault_in_centring_a_logistic_regression(monkeypatch):
    model = LogisticRegression(tol=1e-12, solver="newton-cholesky").fit(X, y)
    assert duality.svm.audit(model, X, y).verdict == "verified"
    after(logistic_problem.Logistic, "centred_intercept", lambda b: b + 1)(monkeypatch)
    assert is_stopped(duality.svm.audit(model, X, y))


def test_a_fault_in_a_feature_map(monkeypatch):
    after(svm_verify, "_in_features", lambda s: replace(s, X=2 * s.X))(monkeypatch)
    assert is_stopped(duality.svm.verify(X - 30, y, feature_map=lambda x: x**2, solver="SMO"))


@pytest.mark.parametrize("solver", ["SMO", "ECOS"])
@pytest.mark.parametrize(
    ("plant", "options"),
    [
        (in_sample(lambda s: replace(s, y=s.y[[0, 2, 1, 3]])), {}),
        (in_sample(lambda s: replace(s, X=s.X[[0, 2, 1, 3]])), {}),
        (in_sample(lambda s: replace(s, X=s.X[[0, 2, 1, 3]])), {"kernel": lambda A, B: A @ B.T}),
        (in_sample(lambda s: replace(s, X=s.X // 10)), {"kernel": "rbf"}),
        (in_sample(lambda s: replace(s, X=s.X // 10)), {"kernel": "poly"}),
        (in_sample(lambda s: replace(s, has_intercept=False)), {}),
        (after(overlap, "first_equal_rows", lambda first: 0 * first), {}),
    ],
)
def test_separable_data_is_not_called_infeasible(plant, options, solver, monkeypatch):
    """2.5 parts the classes."""
    plant(monkeypatch)
    points, labels = [[1], [2], [3], [4]], [0, 0, 1, 1]
    assert is_stopped(duality.svm.verify(points, labels, C=np.inf, solver=solver, **options))


def test_a_soft_margin_is_not_called_infeasible(monkeypatch):
    after(sample, "upper_bounds_of", lambda C: np.inf * C)(monkeypatch)
    assert is_stopped(duality.svm.verify([[0], [1], [2]], [1, 0, 1], solver="SMO"))


@pytest.mark.parametrize("fault", ["a wrong gamma", "swapped labels", "a dropped row"])
def test_large_data_is_checked_on_a_sample(fault, monkeypatch):
    points, labels = noisy(700, 2)
    FAULTS[fault][0](monkeypatch)
    assert is_stopped(duality.svm.verify(points, labels, kernel="rbf"))


def test_the_check_of_large_data_takes_few_kernel_values(monkeypatch):
    counts = []
    after(PlainKernel, "matrix", lambda K: counts.append(K.size) or K)(monkeypatch)
    report = duality.svm.verify(*noisy(1000, 2), kernel=rbf_kernel)
    assert (report.verdict, sum(counts)) == ("verified", 50 * len(report.svm.support))


def test_the_original_imports_no_rewrite():
    for path in (Path(duality.svm.__file__).parent / "original").glob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        ours = [name for name in modules if name.startswith("duality.svm")]
        assert all(name.startswith("duality.svm.original") for name in ours), path
