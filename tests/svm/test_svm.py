"""`svm.verify` on linear SVMs whose answers are worked out by hand."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import datasets
from sklearn.svm import SVC
from svm_reference import sample_of

import duality
from duality.derive.derivation import derive_dual
from duality.model.build import build_model
from duality.svm.qp import formulations
from duality.svm.qp.classifier_recovery import agreement_of
from duality.svm.qp.formulations import FeatureTable, compare_duals

BOTH = pytest.mark.parametrize("solver", ["OSQP", "ECOS"])
ALL = pytest.mark.parametrize("solver", ["OSQP", "ECOS", "SMO", "NEWTON"])
iris = datasets.load_iris()


def three_points(C):
    sample = sample_of([[-2], [0], [3]], [-1, 1, 1], C)
    return FeatureTable(sample, sample.X, np.zeros(1))


@BOTH
def test_iris_setosa_with_a_hard_margin(solver):
    report = duality.svm.verify(iris.data, iris.target == 0, C=np.inf, solver=solver)
    assert report.verdict == "verified"
    assert [report.primal_value, report.dual_value] == pytest.approx([0.7480579265] * 2, rel=1e-9)
    assert report.svm.support.tolist() == [23, 41, 98]
    assert report.svm.margin == pytest.approx((2 * 0.7480579265) ** -0.5)
    assert report.point["b"] == pytest.approx(report.svm.b)
    assert len(report.checks) == 7
    assert {(run.solver, run.side) for run in report.runs} == {(solver, "primal"), (solver, "dual")}


@ALL
@pytest.mark.parametrize(("C", "value"), [(1, 48.8757257145), (100, 2892.0885)])
def test_raw_breast_cancer_data(solver, C, value):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    report = duality.svm.verify(X, y, C=C, solver=solver)
    assert report.verdict == "verified"
    svm = report.svm
    hinge = np.maximum(1 - (2 * y - 1) * (X @ svm.w + svm.b), 0).sum()
    assert [report.dual_value, svm.w @ svm.w / 2 + C * hinge] == pytest.approx(
        [value] * 2, rel=1e-6
    )


def test_agrees_with_libsvm_where_that_is_accurate():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(80, 3)), rng.uniform(0.5, 2, 80)
    y = np.where(X[:, 0] + rng.normal(size=80) > 0, "yes", "no")
    theirs = SVC(kernel="linear", C=0.5, tol=1e-10).fit(X, y, sample_weight=weights)
    ours = duality.svm.verify(sp.csr_array(X), y, C=0.5, sample_weight=weights).svm
    assert ours.classes.tolist() == ["no", "yes"]
    assert ours.support.tolist() == sorted(theirs.support_)
    assert [*ours.w, ours.b] == pytest.approx([*theirs.coef_[0], *theirs.intercept_], abs=1e-5)
    assert np.array_equal(ours.partition == "bound", ours.alpha == 0.5 * weights)


#: name: (X, y, options, optimum, support, b, a remark)
SMALL = {
    "large_offset": ([1e5, 1e5 + 1, 1e5 + 3, 1e5 + 4], "--++", {"C": 10}, 0.5, [1, 2], -100002, ""),
    "zero_weight": (
        [9, 0, 2, 5],
        "+-++",
        {"C": 10, "sample_weight": [0, 1, 1, 1]},
        0.5,
        [1, 2],
        -1,
        "",
    ),
    "no_free_vector": ([0, 1, 4], "-++", {"C": 0.1}, 0.195, [0, 1], 0.75, "from 0.6 to 0.9"),
    "tiny_multipliers": ([0, 2000, 5000], "-++", {}, 5e-7, [0, 1], -1, ""),
    "idle_on_the_margin": ([[0, 0], [2, 0], [2, 1]], "-++", {"C": 10}, 0.5, [0, 1], -1, ""),
    "duplicate_rows": ([0, 2, 2], "-++", {"C": 10}, 0.5, None, -1, "α is not unique"),
    "thin_margin": ([0, 2e-5, 1], "-++", {"C": np.inf}, 5e9, [0, 1], -1, ""),
    "huge_C": ([0, 1, 2], "+-+", {"C": 1e10}, 2e10, [0, 1, 2], 1, "margin is undefined"),
    "two_points": ([0, 2], "-+", {"C": np.inf}, 0.5, [0, 1], -1, ""),
    "one_place": ([3, 3], "-+", {}, 2, [0, 1], 0, "from -1 to 1"),
}


@ALL
@pytest.mark.parametrize("name", SMALL)
def test_small_cases_worked_by_hand(name, solver):
    X, signs, options, value, support, b, remark = SMALL[name]
    y = [sign == "+" for sign in signs]
    report = duality.svm.verify(np.reshape(X, (len(y), -1)), y, solver=solver, **options)
    assert report.verdict == "verified", report
    assert (report.primal_value, report.svm.b) == (pytest.approx(value), pytest.approx(b, abs=1e-6))
    assert support is None or report.svm.support.tolist() == support
    assert remark in " ".join(report.notes)
    assert report.multiplier("margin") == pytest.approx(report.svm.alpha, rel=1e-6, abs=1e-12)


@ALL
def test_inseparable_data_names_the_overlap(solver):
    report = duality.svm.verify([[0], [1], [2]], [1, -1, 1], C=np.inf, solver=solver)
    assert (report.verdict, report.overlap, report.svm) == ("infeasible", (0, 1, 2), None)
    assert report.multiplier(0) / report.multiplier(0)[0] == pytest.approx([1, 2, 1])
    y = np.where(iris.target == 2, 1, -1)
    report = duality.svm.verify(iris.data, y, C=np.inf, solver=solver)
    assert 0 < len(report.overlap) <= 4 + 2
    assert (report.multiplier(0) * y) @ iris.data == pytest.approx(np.zeros(4), abs=1e-12)
    assert f"rows {report.overlap[0]}, " in report.summary


@pytest.mark.parametrize(
    ("w", "b", "alpha", "fault"),
    [
        (1.0, 1.0, [0.5, 0.5, 0], None),
        (1.001, 1.0, [0.5, 0.5, 0], "w"),
        (1.0, 1.001, [0.5, 0.5, 0], "b"),
        # This α gives the right w, from a point that is far outside the margin.
        (1.0, 1.0, [0.2, 0, 0.2], "classifier"),
        (0.5, 0.5, [0.25, 0.25, 0], "partition"),
    ],
)
def test_the_support_vector_check_can_fail(w, b, alpha, fault):
    sample = three_points(10.0)
    errors = agreement_of(sample, (np.array([w]), b, 0.0), np.array(alpha), 1e-6).errors
    assert errors[fault] > 1e-4 if fault else max(errors.values()) < 1e-12


def test_a_wrong_dual_by_hand_is_noticed(monkeypatch):
    right, wrong = three_points(10.0), three_points(9.0)
    derivation = derive_dual(build_model(formulations.primal_problem(right), freeze=True))
    alpha = np.array([0.5, 0.5, 0])
    assert compare_duals(right, derivation, alpha) == pytest.approx((0.5, 0))
    by_hand = formulations.dual_problem(wrong)
    monkeypatch.setattr(formulations, "dual_problem", lambda _: by_hand)
    report = duality.svm.verify([[-2], [0], [3]], [-1, 1, 1], C=10, solver="OSQP")
    assert (report.verdict, report.checks["strong_duality"].passed) == ("inconclusive", False)


@pytest.mark.parametrize(
    ("X", "y", "options", "words"),
    [
        ([[0], [np.nan]], [0, 1], {}, "NaN at row 1, column 0"),
        ([[0], [1]], [1, 1], {}, "one class"),
        ([[0], [1], [2]], [0, 1, 2], {}, "3 classes"),
        ([[0], [1]], [0, np.nan], {}, "y holds NaN at row 1"),
        ([[0], [1]], [0, 1, 1], {}, "2 rows, but y has 3"),
        ([0, 1], [0, 1], {}, "a row for each point"),
        ([["a"], ["b"]], [0, 1], {}, "real numbers"),
        ([[0], [1]], [0, 1], {"C": 0}, "C must be a positive"),
        ([[0], [1]], [0, 1], {"C": np.nan}, "C must be a positive"),
        ([[0], [1]], [0, 1], {"kernel": "cubic"}, "kernel cubic"),
        ([[0], [1]], [0, 1], {"sample_weight": [1, -1]}, "row 1"),
        (sp.eye_array(10**4), [0, 1] * 5000, {"solver": "OSQP"}, "past 50,000,000 entries"),
        (sp.csr_array([[0, 1], [np.inf, 0]]), [0, 1], {}, "inf at row 1, column 0"),
        ([[0], [1e200]], [0, 1], {}, "the limit is"),
        ([[0], [1]], [0, 1], {"solver": "SMOO"}, "NEWTON.*SMO"),
        ([[0], [1]], [0, 1], {"kernel": "rbf", "solver": "newton"}, "linear kernel only"),
        ([[0], [1]], [0, 1], {"kernel": "rbf", "gamma": -1}, "gamma must be"),
        ([[0], [1]], [0, 1], {"kernel": "poly", "degree": 1.5}, "degree must be"),
        ([[0], [1e90]], [0, 1], {"kernel": "poly", "gamma": 1}, "overflow"),
        ([[0], [1]], [0, 1], {"kernel": "precomputed"}, "must be square"),
        ([[1, 0], [0.5, 1]], [0, 1], {"kernel": "precomputed"}, "not symmetric"),
        ([[0], [1]], [0, 1], {"kernel": lambda a, b: 1.0}, "gave shape"),
        ([[0], [1]], [0, 1], {"kernel": lambda a: a}, "kernel function failed"),
        ([[0], [1]], [0, 1], {"class_weight": {2: 1}}, "names the class 2"),
        ([[0], [1]], [0, 1], {"positive": 7}, "no class 7"),
        ([[0], [1]], [0, 1], {"cache_size": 0}, "cache_size must be"),
    ],
)
def test_bad_input(X, y, options, words):
    with pytest.raises(duality.DualityError, match=words):
        duality.svm.verify(X, y, **options)


@ALL
def test_without_an_intercept(solver):
    """min ½w² s.t. 2w >= 1 and 4w >= 1, so w = ½ and α = (¼, 0). Centring would change it."""
    report = duality.svm.verify([[2], [-4]], [1, -1], C=10, fit_intercept=False, solver=solver)
    assert (report.verdict, report.svm.b) == ("verified", 0)
    assert [report.primal_value, *report.svm.alpha] == pytest.approx([1 / 8, 1 / 4, 0])
    report = duality.svm.verify([[1], [2]], [1, -1], C=np.inf, fit_intercept=False, solver=solver)
    assert report.verdict == "infeasible"
    assert report.multiplier(0) == pytest.approx([2 / 3, 1 / 3])


def test_one_class_against_the_rest():
    names = iris.target_names[iris.target]
    svm = duality.svm.verify(iris.data, names, C=np.inf, positive="setosa").svm
    assert svm.support.tolist() == [23, 41, 98]
    assert svm.predict(iris.data[[0, 60]]).tolist() == ["setosa", "not setosa"]
    lesser = duality.svm.verify([[0], [2]], ["a", "b"], positive="a").svm
    assert (lesser.classes.tolist(), lesser.w[0]) == (["b", "a"], pytest.approx(-1))


def test_large_data_gets_our_solver_alone_and_says_so():
    X, y = datasets.make_classification(2001, 5, random_state=0)
    report = duality.svm.verify(X, y)
    assert (report.verdict, [run.solver for run in report.runs]) == ("verified", ["NEWTON"])
    assert "NEWTON runs alone" in report.notes[-1]
    assert report.to_frame().gap.sum() <= 1e-9 * report.primal_value


@pytest.mark.parametrize("solver", ["SMO", "NEWTON"])
def test_a_time_limit_leaves_no_verdict(solver):
    report = duality.svm.verify(iris.data, iris.target == 1, solver=solver, time_limit=1e-9)
    assert (report.verdict, report.runs[0].status) == ("inconclusive", "stopped")
    assert "a longer time limit" in report.summary


@pytest.mark.parametrize("solver", ["SMO", "NEWTON"])
def test_a_very_thin_margin_is_no_overlap(solver):
    report = duality.svm.verify([[0], [2e-13], [1]], [-1, 1, 1], C=np.inf, solver=solver)
    assert report.verdict != "infeasible"


@ALL
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_timestamps(form, solver):
    X = form([[1.7e9], [1.7e9 + 2]])
    report = duality.svm.verify(X, [-1, 1], C=10, solver=solver)
    assert (report.verdict, report.primal_value) == ("verified", pytest.approx(0.5, rel=1e-12))
    assert report.svm.decision_function(X) == pytest.approx([-1, 1])
