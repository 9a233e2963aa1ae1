"""Regression, ν, one class and the squared hinge: by hand, against LIBSVM, and by every solver."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from sklearn import datasets, svm
from sklearn.metrics.pairwise import rbf_kernel
from svm_reference import noisy

import duality
from duality.svm import verify
from duality.svm.kernels.kernel import Kernel
from duality.svm.problem.gap import Fit
from duality.svm.problem.machine import Machine
from duality.svm.problem.partition import partition_of
from duality.svm.problem.sample import Training
from duality.svm.solvers.dispatch import suitable, train
from duality.svm.solvers.watch import Monitor
from duality.svm.verification.fit_checks import fit_checks

MACHINES = {
    "svr": Machine("svr", epsilon=0.2),
    "nu-svc": Machine("nu-svc", nu=0.6),
    "one-class": Machine("one-class", nu=0.3),
    "squared": Machine(is_squared=True),
}

#: name: (x, y, options, optimum, w, b, α). Each is worked from its KKT conditions.
BY_HAND = {
    # The flattest line within ½ of (0, 0) and (2, 3) has slope 1.
    "svr": ([0, 2], [0, 3], {"kind": "svr", "epsilon": 0.5, "C": 9}, 0.5, 1, 0.5, [-0.5, 0.5]),
    # Each class has mass ½, all on its nearest point: w = ½·3 − ½·1, and ρ = 1.
    "nu-svc": (
        *([0, 1, 3, 5], [0, 0, 1, 1], {"kind": "nu-svc", "nu": 0.25}),
        *(-0.5, 1, -2, [0, 0.5, 0.5, 0]),
    ),
    # A mass of 1.5 fills the points from the origin outward: w = 1 + ½·2, and ρ = 2w.
    "one-class": ([1, 2, 4], None, {"kind": "one-class"}, -2, 2, -4, [1, 0.5, 0]),
    # min ½w² + 2(1 − w)² has w = 0.8, and α = 2Cξ.
    "squared": ([-1, 1], [0, 1], {"loss": "squared_hinge"}, 0.4, 0.8, 0, [0.4, 0.4]),
}


@pytest.mark.parametrize("solver", ["OSQP", "ECOS", "SMO", "NEWTON"])
@pytest.mark.parametrize("name", BY_HAND)
def test_each_machine_by_hand(name, solver):
    x, y, options, value, w, b, alpha = BY_HAND[name]
    if (name, solver) == ("nu-svc", "NEWTON"):
        with pytest.raises(duality.DualityError, match="two equalities"):
            verify(np.c_[x], y, solver=solver, **options)
        return
    report = verify(np.c_[x], y, solver=solver, **options)
    assert (report.verdict, len(report.checks)) == ("verified", 7), report
    found = [report.primal_value, report.dual_value, *report.svm.w, report.svm.b, *report.svm.alpha]
    assert found == pytest.approx([value, value, w, b, *alpha], abs=1e-7)
    assert report.svm.support.tolist() == np.flatnonzero(alpha).tolist()
    assert len(report.constraints) == {"svr": 4, "squared": 1}.get(name, 2)


@pytest.mark.parametrize(
    ("name", "formulas"),
    [
        ("svr", ["wᵀxᵢ + b ≥ yᵢ − ε − ξᵢ", "Σᵢ yᵢ(αᵢ − λᵢ) − ε Σᵢ (αᵢ + λᵢ)", "0 ≤ λᵢ ≤ C"]),
        ("nu-svc", ["½‖w‖² − νnρ + Σᵢ ξᵢ", "Σᵢ αᵢ = νn", "Σᵢ αᵢyᵢ = 0", "0 ≤ αᵢ ≤ 1"]),
        ("one-class", ["wᵀxᵢ ≥ ρ − ξᵢ", "−½ Σᵢ Σⱼ αᵢαⱼK(xᵢ, xⱼ)", "Σᵢ αᵢ = νn"]),
        ("squared", ["Σᵢ αᵢ − ½ Σᵢ Σⱼ αᵢαⱼyᵢyⱼK(xᵢ, xⱼ) − Σᵢ αᵢ²/(4C)", "αᵢ ≥ 0"]),
    ],
)
def test_each_dual_is_printed_and_saved(name, formulas, tmp_path):
    x, y, options, *_ = BY_HAND[name]
    report = verify(np.c_[x], y, solver="SMO", **options)
    report.save(tmp_path / "report.json")
    loaded = duality.load(tmp_path / "report.json")
    loaded.save(tmp_path / "report.txt")
    assert all(formula in (tmp_path / "report.txt").read_text("utf-8") for formula in formulas)
    assert (loaded.svm.kind, loaded.svm.edge) == (report.svm.kind, report.svm.edge)


def data_for(name, size, seed=0):
    X, y = noisy(size, 3, seed)
    return X + 2, {"svr": X[:, 0] ** 2 + y, "one-class": np.ones(size)}.get(name, y)


def sample_for(name, X, y, weights, kernel):
    training = Training.of((X, y, weights), Kernel(kernel, 0.5), MACHINES[name])
    return training.binary() if MACHINES[name].has_classes else training.whole()


def objectives(name, K, y, C, beta, b, rho):
    """The primal and the dual as the papers have them, where β is net of a row's constraints."""
    f, square, machine = K @ beta + b, beta @ K @ beta, MACHINES[name]
    if name == "svr":
        loss = C @ np.maximum(np.abs(y - f) - machine.epsilon, 0)
        return square / 2 + loss, y @ beta - machine.epsilon * np.abs(beta).sum() - square / 2
    if name == "squared":
        loss = C @ np.maximum(1 - y * f, 0) ** 2
        return square / 2 + loss, y @ beta - square / 2 - np.sum(beta**2 / C) / 4
    assert y @ beta == pytest.approx(machine.nu * C.sum(), rel=1e-12)
    return square / 2 - machine.nu * C.sum() * rho + C @ np.maximum(rho - y * f, 0), -square / 2


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", MACHINES)
@pytest.mark.parametrize(("size", "form"), [(40, sp.csr_array), (900, np.array)])
def test_our_solvers_close_each_gap(name, kernel, size, form):
    (X, y), C = data_for(name, size), np.random.default_rng(0).choice([0.5, 1, 2], size)
    X[:5], y[:5] = X[5:10], y[5:10]
    sample = sample_for(name, form(X), y, C, kernel)
    K = X @ X.T if kernel == "linear" else rbf_kernel(X, gamma=0.5)
    for solver in suitable(sample):
        fit = train(sample, solver, Monitor(1e-9, 2**27))
        beta = sample.machine.net(fit.beta)
        primal, dual = objectives(name, K, y, C, beta, fit.b - fit.shift, fit.rho)
        assert beta.any() and (name == "squared" or np.all(np.abs(beta) <= C))
        assert name == "one-class" or abs(beta.sum()) < 1e-11
        assert [primal, fit.primal, fit.dual] == pytest.approx([dual] * 3, rel=3e-9)


@given(seed=st.integers(0, 10**6), steps=st.integers(1, 40), name=st.sampled_from([*MACHINES]))
def test_a_rough_fit_has_its_true_gap_and_encloses_the_optimum(seed, steps, name):
    (X, y), C = data_for(name, 14, seed), np.random.default_rng(seed).choice([1, 1.3], 14)
    sample = sample_for(name, X, y, C, "rbf")
    rough, best = (
        train(sample, "SMO", Monitor(1e-9, 2**20, max_iterations=n)) for n in (steps, 1e9)
    )
    assert rough.gap == pytest.approx(rough.primal - rough.dual, abs=1e-12)
    low, high = partition_of(sample, rough).bounds.T
    assert np.all((low <= best.surplus + 1e-6) & (best.surplus <= high + 1e-6))


@pytest.mark.parametrize("name", ["svr", "one-class", "squared"])
def test_the_best_offset(name):
    (X, y), C = data_for(name, 31), np.random.default_rng(0).uniform(1, 2, 31)
    for prices in (C, np.ones(31)):
        problem, scores = sample_for(name, X, y, prices, "rbf").problem, np.sin(np.arange(62))
        scores, zero = scores[: len(problem.y)], np.zeros(len(problem.y))

        def primal(c, problem=problem, scores=scores, zero=zero):
            b, rho = problem.b_and_rho(np.array([c]))
            return Fit(problem, zero, scores, b, rho=rho).primal

        least = minimize_scalar(primal, bounds=(-9, 9), options={"xatol": 1e-10}).fun
        assert Fit.scored(problem, zero, scores).primal <= least + 1e-12


def test_a_wrong_mass_fails_its_check():
    problem = sample_for("one-class", np.c_[[1.0, 2, 4]], np.ones(3), np.ones(3), "linear").problem
    assert all(c.passed for c in fit_checks(Fit.at(problem, np.array([0.9, 0, 0])), 1e-6).values())
    assert not fit_checks(Fit.at(problem, np.array([0.8, 0, 0])), 1e-6)["dual_feasibility"].passed


@pytest.mark.parametrize("solver", ["OSQP", "ECOS"])
@pytest.mark.parametrize("name", MACHINES)
def test_general_solvers_with_a_kernel_and_weights(name, solver):
    (X, y), weights, machine = data_for(name, 30), np.arange(30) % 3, MACHINES[name]
    own = {"svr": {"epsilon": 0.2}, "squared": {"loss": "squared_hinge"}}.get(
        name, {"nu": machine.nu}
    )
    report = verify(
        *(X, None if name == "one-class" else y),
        **{"kind": machine.kind, "kernel": "rbf", "sample_weight": weights, **own},
        solver=[solver, "SMO"],
    )
    assert [each.verdict for each in report.solvers] == ["verified"] * 2
    assert report.solvers[0].primal_value == pytest.approx(report.solvers[1].dual_value, rel=1e-7)
    assert not report.svm.alpha[weights == 0].any()


@pytest.mark.parametrize("scale", [1e-6, 1e6])
@pytest.mark.parametrize("solver", ["SMO", "NEWTON", "ECOS"])
def test_a_regression_has_no_unit(scale, solver):
    y = scale * np.array([1000, 1003])
    report = verify([[0], [2]], y, kind="svr", epsilon=scale / 2, C=9 * scale, solver=solver)
    assert (report.verdict, report.primal_value) == ("verified", pytest.approx(scale**2 / 2))
    assert report.svm.predict([[1]]) == pytest.approx([1001.5 * scale], rel=1e-9)


@pytest.mark.parametrize("solver", ["OSQP", "SMO"])
def test_an_optimum_of_zero(solver):
    report = verify([[-1], [0.3], [2]], [3, 3.1, 3], kind="svr", solver=solver)
    assert (report.verdict, report.primal_value) == ("verified", pytest.approx(0, abs=1e-9)), report
    assert "the function is a constant" in " ".join(report.notes)


@pytest.mark.parametrize(
    ("y", "options", "words"),
    [
        ([0, 1, 1], {"kind": "svm"}, "no kind of SVM svm"),
        ([0, 1, 1], {"loss": "log"}, "no loss log"),
        ([0, 1, 1], {"nu": 0.5}, "nu is for the kind nu-svc or one-class"),
        ([0, 1, 1], {"kind": "nu-svc", "nu": 0}, "nu must be"),
        ([0, 1, 1], {"kind": "nu-svc", "nu": 0.7}, "at most 0.6666"),
        ([0, 1, 1], {"kind": "nu-svc", "C": 2}, "in the place of C"),
        ([0, 1, 1], {"kind": "nu-svc", "fit_intercept": False}, "without its intercept"),
        ([0, 1, 1], {"kind": "one-class"}, "takes no y"),
        (None, {"kind": "svr"}, "needs y"),
        (list("abc"), {"kind": "svr"}, "needs numbers"),
        ([0, 1, np.inf], {"kind": "svr"}, "inf at row 2"),
        ([0, 1, 1], {"kind": "svr", "epsilon": -1}, "epsilon must be"),
        ([0, 1, 1], {"kind": "svr", "C": np.inf}, "finite C"),
        ([0, 1, 1], {"kind": "svr", "positive": 1}, "no classes"),
        ([0, 1, 1], {"kind": "svr", "class_weight": "balanced"}, "need classes"),
        ([0, 1, 1], {"start": "last"}, "start must be"),
    ],
)
def test_bad_input(y, options, words):
    with pytest.raises(duality.DualityError, match=words):
        verify([[0], [1], [2]], y, **options)


@pytest.mark.parametrize("form", [np.array, sp.csr_matrix])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("name", ["NuSVC", "SVR", "OneClassSVM"])
def test_the_estimators_agree_with_libsvm(name, kernel, form):
    X, y = datasets.make_blobs(90, 3, centers=3, cluster_std=3, random_state=1)
    X, y, weights = (
        form(X / 5 + 2 * (name == "OneClassSVM") + 1),
        X[:, 0] if name == "SVR" else y,
        1 + np.arange(90) % 2,
    )
    gamma = 0.5  # Ours counts weights in "scale".
    ours = getattr(duality.svm, name)(kernel=kernel, gamma=gamma).fit(X, y, weights)
    theirs = getattr(svm, name)(kernel=kernel, gamma=gamma, tol=1e-9).fit(X, y, weights)
    method = "predict" if name == "SVR" else "decision_function"
    assert getattr(ours, method)(X) == pytest.approx(getattr(theirs, method)(X), rel=1e-5, abs=1e-3)
    assert ours.intercept_ == pytest.approx(theirs.intercept_, rel=1e-4, abs=1e-3)
    assert np.array_equal(ours.support_, theirs.support_)
    assert np.array_equal(ours.n_support_, theirs.n_support_)
    assert 0 <= ours.duality_gap_ <= 1e-9
    assert set(ours.get_params()) == set(theirs.get_params())


def test_at_most_nu_are_outliers():
    X = noisy(200, 2)[0]
    for model in (
        duality.svm.OneClassSVM(nu=0.1).fit(X),
        verify(X, kind="one-class", nu=0.1, kernel="rbf", solver="SMO").svm,
    ):
        assert 0 < np.sum(model.predict(X) < 0) <= 20


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_path_starts_from_the_last_fit(kernel):
    X, y = noisy(500, 4)
    options = {"kernel": kernel, "solver": "SMO"}
    cold, last = verify(X, y, C=1.2, **options), verify(X, y, **options)
    warm = verify(X, y, C=1.2, start=last, **options)
    assert (warm.verdict, warm.dual_value) == ("verified", pytest.approx(cold.dual_value))
    assert cold.history[0].dual == 0 < last.dual_value < warm.history[0].dual
    assert verify(X, y, C=0.1, start=last, **options).verdict == "verified"


def test_the_report_has_the_accuracy_and_names_w():
    X = pd.DataFrame({"age": [0, 2, 3, 1.9], "<b>": [0, 0, 0, 0]})
    report = verify(X, [0, 1, 1, 0], C=0.01, solver="SMO", sample_weight=[3, 1, 1, 3])
    assert (report.training_accuracy, report.features) == (0.5, ("age", "<b>"))
    assert "50.00%: 2 of 4 rows" in " ".join(str(report).split())
    assert next(s for s in report.sections if s.title == "Weights").parts[0].rows[0][0] == "age"


def test_one_point_with_both_labels_needs_no_solver():
    X, y = noisy(300, 3)
    X[7], y[7] = X[200], -y[200]
    report = verify(X, y, C=np.inf, kernel="rbf", solver=["OSQP", "ECOS"])
    assert (report.verdict, report.overlap, report.runs) == ("infeasible", (7, 200), ())


@pytest.mark.parametrize("solver", ["SMO", "NEWTON"])
@pytest.mark.parametrize("C", [1, 1000])
def test_the_squared_hinge_on_raw_features(C, solver):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    report = verify(X, y, C=C, loss="squared_hinge", solver=solver)
    w, b = report.svm.w, report.svm.b
    value = w @ w / 2 + C * np.sum(np.maximum(1 - (2 * y - 1) * (X @ w + b), 0) ** 2)
    assert (report.verdict, report.dual_value) == ("verified", pytest.approx(value, rel=1e-9))
