"""`duality.svm.verify`: choose the solvers, run each, and put their reports together."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cache, partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.conic.budget import Budget, budgets, solver_names
from duality.conic.solver_process import sharing_a_process
from duality.judge.checks import Check
from duality.judge.verdict import Verdict
from duality.model.arrays import Array
from duality.model.hashes import digest
from duality.model.tolerances import DEFAULT_TOL
from duality.paper.typeset.document import Section, figure
from duality.report.from_evidence import merge_reports, with_checks
from duality.report.report import prepend_sections, with_provenance
from duality.runtime.errors import InputError
from duality.runtime.global_state import quietly
from duality.runtime.numba_cache import timing_compilation
from duality.svm.classifier import with_feature_map
from duality.svm.kernels.kernel import (
    FeatureMap,
    Kernel,
    KernelFunction,
    kernel_for,
    mapped,
    require_match,
)
from duality.svm.lecture import Lecture
from duality.svm.original.plain_kernels import PlainKernel
from duality.svm.original.textbook_svm import Original, prices_of
from duality.svm.prediction.accuracy import training_score
from duality.svm.problem.arguments import ClassWeight, as_points, labels_for, weights_of
from duality.svm.problem.gap import Fit
from duality.svm.problem.machine import NU_SVC, SVR, machine_for
from duality.svm.problem.overlap import find_overlap
from duality.svm.problem.sample import Sample, Training
from duality.svm.qp.formulations import require_table_fits
from duality.svm.qp.general_solvers import QpVerifier
from duality.svm.solvers.dispatch import NEWTON, SMO, fastest, require_suitable
from duality.svm.solvers.watch import memory_of
from duality.svm.svm_plots import boundary, hulls
from duality.svm.svm_report import (
    SvmReport,
    classifier_section,
    require_margin,
    with_features,
    with_section,
)
from duality.svm.threads import all_cores
from duality.svm.verification import own_solvers
from duality.svm.verification.fit_report import overlap_report
from duality.svm.verification.instance import Instance

#: General solvers take only seconds up to these sizes: the rows and the entries of data with the
#: linear kernel, and the rows with any other.
_SMALL_ROWS, _SMALL_ENTRIES, _SMALL_KERNEL = 2000, 250_000, 600
_OwnSolver = Callable[[Instance, Budget], tuple[SvmReport, Fit | None]]


def is_small(rows: int, features: int, is_linear: bool) -> bool:
    """Tell whether general solvers take only seconds on data of this size."""
    if is_linear:
        return rows <= _SMALL_ROWS and rows * features <= _SMALL_ENTRIES
    return rows <= _SMALL_KERNEL


@quietly()
@sharing_a_process()
def verify(
    X: Any,
    y: Any = None,
    *,
    kind: str = "svc",
    C: float = 1.0,
    nu: float | None = None,
    epsilon: float | None = None,
    loss: str = "hinge",
    kernel: str | KernelFunction = "linear",
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 0.0,
    feature_map: FeatureMap | None = None,
    sample_weight: Any = None,
    class_weight: ClassWeight = None,
    positive: object = None,
    fit_intercept: bool = True,
    solver: str | Sequence[str] | None = None,
    start: SvmReport | None = None,
    tol: float = DEFAULT_TOL,
    time_limit: float | None = None,
    cache_size: float = 200,
    verbose: bool = False,
) -> SvmReport:
    """Solve an SVM's primal and its dual, and check that they agree.

    The report has the derivation of the dual, the checks of duality and the KKT conditions, and
    the support vectors. Every answer is also checked against the data as given. A kernel whose
    matrix is not positive semidefinite has no primal, and is refused.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (rows, features)
        The points. The columns of a DataFrame name the features.
    y : array-like of shape (rows,), optional
        The labels, or a regression's values. "one-class" takes none.
    kind : "svc", "nu-svc", "svr" or "one-class", default "svc"
        The kind of SVM: classification with C or with ν, regression, or outlier detection.
    C : float, default 1.0
        The penalty on margin violations, for "svc" and "svr". For "svc", `inf` is the hard margin.
    nu : float, optional
        For "nu-svc" and "one-class", in place of `C`; 0.5 by default. For "nu-svc" it can be at
        most twice the lighter class's share. A ν so small that w is 0 is an error too.
    epsilon : float, optional
        For "svr", the largest error that has no penalty; 0.1 by default.
    loss : "hinge" or "squared_hinge", default "hinge"
        The loss of "svc".
    kernel : str or callable, default "linear"
        "linear", "poly", "rbf", "sigmoid", "precomputed" (X is then the kernel matrix), or a
        function that takes two tables of points and returns their kernel matrix.
    degree : int, default 3
        The degree of the polynomial kernel, (γ x·z + coef0)^degree.
    gamma : float, "scale" or "auto", default "scale"
        The kernel's γ. "scale" is 1 / (features × the variance of all entries), where sample
        weights count as repeats. "auto" is 1 / features.
    coef0 : float, default 0.0
        The constant in the polynomial and sigmoid kernels.
    feature_map : callable, optional
        φ, as a function of one point or of a table of them. The primal is then solved in its
        features. If a `kernel` is given too, it must equal φ(x)·φ(z).
    sample_weight : array-like of shape (rows,), optional
        Multiplies each row's C. A row of weight 0 is left out.
    class_weight : dict or "balanced", optional
        Multiplies each class's C. "balanced" gives all classes the same total weight.
    positive : label, optional
        The class to set against the rest. By default it is the greater of two labels.
    fit_intercept : bool, default True
        If false, b is fixed at 0. The kinds with a ν do not allow that.
    solver : str or sequence of str, optional
        General solvers such as "OSQP", or the built-in "SMO" and "NEWTON". NEWTON takes only the
        linear kernel, and not "nu-svc". By default small data goes to general solvers. Above
        2,000 rows or 250,000 entries, or 600 rows with a kernel, a built-in one runs alone.
    start : SvmReport, optional
        A report on the same rows, as at another C, from which the built-in solvers start.
    tol : float, default 1e-6
        The relative tolerance of the checks.
    time_limit : float, optional
        The most seconds for solving.
    cache_size : float, default 200
        The memory for kernel values in the built-in solvers, in MB.
    verbose : bool, default False
        Show the built-in solvers' progress, even when standard error is not a terminal.

    Returns
    -------
    SvmReport
        The verdict, both optimal values, and the fitted SVM as `svm`.

    Examples
    --------
    The widest margin between 0 and 2 has w = 1, so the optimum is ½.

    >>> import duality
    >>> report = duality.svm.verify([[0], [2], [3]], [0, 1, 1], C=float("inf"))
    >>> print(report.verdict, round(report.primal_value, 6), report.svm.support)
    verified 0.5 [0 1]
    """
    names, memory = solver_names(solver, own=(SMO, NEWTON)), memory_of(cache_size)
    machine = machine_for(kind, nu=nu, epsilon=epsilon, loss=loss)
    columns, X = getattr(X, "columns", ()), as_points(X)
    labels, weights = labels_for(machine.kind, y, X.shape[0]), weights_of(sample_weight, X.shape[0])
    if machine.has_nu and C != 1:
        raise InputError(f"the kind {machine.kind} has nu in the place of C")
    if positive is not None and not machine.has_classes:
        raise InputError(f"the kind {machine.kind} has no classes, so none can be positive")
    chosen = kernel_for(X, weights, kernel, gamma, degree, coef0)
    training = Training.of((X, labels, weights), chosen, machine, C, class_weight, fit_intercept)
    sample = given = training.binary(positive) if machine.has_classes else training.whole()
    if machine.kind == NU_SVC:
        machine.require_feasible(np.bincount(given.y > 0, given.upper_bounds), given.classes)
    prices = prices_of(labels, weights, C, class_weight)
    original = Original(
        *(X, labels, prices, PlainKernel.of(X, weights, kernel, gamma, degree, coef0)),
        positive=np.unique(labels[prices > 0])[-1] if positive is None else positive,
        fit_intercept=bool(fit_intercept),
        **asdict(machine),
    )
    with all_cores():
        if feature_map is not None:
            sample = _in_features(given, feature_map)
            original = _original_in_features(original, feature_map)
        for name in filter(None, names):
            (require_suitable if name in (SMO, NEWTON) else require_table_fits)(sample, name)
        instance = Instance.of(sample, original)
    ours = partial(
        own_solvers.fit_and_report, memory=memory, verbose=verbose, start=_warm_start(sample, start)
    )
    report = _with_time_to_compile(
        lambda: _run_solvers(instance, names, Budget.start(None, tol, time_limit), ours), time_limit
    )
    require_margin(report, machine)
    if feature_map is not None:
        report = _finish_feature_map(report, given, feature_map, tol)
    settings: dict[str, object] = {
        "kind": None if machine.kind == "svc" else machine.kind,
        "C": None if machine.has_nu else C,
        "nu": machine.nu if machine.has_nu else None,
        "epsilon": machine.epsilon if machine.kind == SVR else None,
        "loss": loss if machine.is_squared else None,
        "kernel": chosen,
        "class weight": class_weight,
        "positive class": given.classes[1] if machine.has_classes else None,
    }
    settings |= {
        "solver": ", ".join(filter(None, names)) or None,
        "tol": tol,
        "time limit": time_limit,
    }
    if feature_map is None and chosen.name != "precomputed" and len(columns):
        report = with_features(report, [str(each) for each in columns])
    weights_in_ray = report.constraints[0].price if report.overlap else None
    return replace(
        with_provenance(report, settings, digest([X, given.rows, given.y, weights])),
        title=sample.title(C),
        boundary=hulls(sample, weights_in_ray)
        if report.svm is None
        else boundary(given, report.svm),
    )


def _warm_start(sample: Sample, start: SvmReport | None) -> Array | None:
    """Return the β of an earlier report as a warm start, or None if it has none."""
    if start is None or (isinstance(start, SvmReport) and start.svm is None):
        return None
    svm = start.svm if isinstance(start, SvmReport) else None
    if svm is None or len(svm.alpha) != sample.size or svm.kind != sample.machine.kind:
        raise InputError("start must be a report on the same kind of SVM, and on the same rows")
    alpha = svm.alpha[sample.rows]
    return sample.machine.split(alpha) if svm.kind == SVR else sample.y * alpha


def _with_time_to_compile(run: Callable[[], SvmReport], time_limit: float | None) -> SvmReport:
    """Return the report, from another run if compiling our solvers took the first one's time."""
    total = 0.0
    while True:
        with timing_compilation() as seconds:
            report = run()
        total += sum(seconds)
        if time_limit is None or not total:
            return report
        if not seconds or all(each.verdict != "inconclusive" for each in report.solvers):
            note = (
                f"Compiling our solvers took {total:.0f} s, which the time limit does not count. "
                "That happens once for each installation."
            )
            return replace(report, notes=(*report.notes, note))


def _run_solvers(
    instance: Instance, names: list[str | None], whole: Budget, own_solver: _OwnSolver
) -> SvmReport:
    """Run the named solvers, or choose some if `names` is [None], and merge their reports."""
    sample, verifier = instance.sample, cache(partial(QpVerifier, instance))

    def solve(budget: Budget) -> SvmReport:
        if budget.solver not in (SMO, NEWTON):
            return verifier().solve(budget)
        with all_cores():
            return own_solver(instance, budget)[0]

    is_linear, ours, notes = sample.kernel.name == "linear", fastest(sample), []
    if sample.is_hard and (clash := find_overlap(sample, np.empty(0, dtype=int))):
        reports = [overlap_report(instance, clash, names[0] or ours, whole.tol)]
    elif names != [None]:
        reports = [*map(solve, budgets(names, whole))]
    elif is_small(len(sample.y), sample.X.shape[1], is_linear):
        turns = budgets([None, ours], whole)
        reports = [solve(next(turns))]
        reports += map(solve, turns if reports[0].verdict is Verdict.INCONCLUSIVE else ())
    else:
        reports = [solve(replace(whole, solver=ours))]
        linear = f"{_SMALL_ROWS:,} rows or {_SMALL_ENTRIES:,} entries"
        limit = linear if is_linear else f"{_SMALL_KERNEL} rows with a kernel"
        notes = [f"Above {limit}, our solver {ours} runs alone. Name others to run them too."]
    report = merge_reports(reports)
    history = next((each.history for each in reports if each.history), ())
    report = replace(report, history=history, notes=(*report.notes, *notes))
    lecture = Lecture(sample)
    sections = (*(s for s in report.sections if not s.detail), *lecture.sections())
    sections += tuple(each for each in report.sections if each.detail)
    report = replace(report, _sections=sections, _problems=lecture.side_by_side())
    if report.svm is None:
        return report
    accuracy, score = training_score(sample, report.svm)
    answers = [answer for each in reports for answer in each._answers]
    section = classifier_section(answers, report.svm, score, report.verdict is Verdict.VERIFIED)
    return prepend_sections(replace(report, training_accuracy=accuracy), section)


def _in_features(sample: Sample, feature_map: FeatureMap) -> Sample:
    """Map the sample's points through φ, and check φ against any kernel that was given too."""
    if not callable(feature_map) or sample.kernel.name == "precomputed":
        raise InputError("feature_map must be a function, and X must then hold points")
    features = as_points(mapped(feature_map, sample.X), "φ(X)")
    if sample.kernel.name != "linear":
        require_match(sample.problem.gram, features, sample.rows)
    return replace(sample, X=features, kernel=Kernel("linear"))


def _original_in_features(original: Original, feature_map: FeatureMap) -> Original:
    """Map the original's points through φ. A row of weight 0 is skipped, and gets features of 0."""
    features, rows = as_points(mapped(feature_map, original.X[original.rows])), original.rows
    places = sp.eye_array(len(original.labels), format="csr")[:, rows]
    return replace(original, X=places @ features, kernel=PlainKernel())


def _finish_feature_map(
    report: SvmReport, given: Sample, feature_map: FeatureMap, tol: float
) -> SvmReport:
    """Make the report predict through φ, and check the primal in φ against the kernel's dual."""
    if report.svm is None:
        return report
    beta, report = (
        _warm_start(given, report),
        replace(report, svm=with_feature_map(report.svm, feature_map)),
    )
    if given.kernel.name == "linear" or beta is None or np.isnan(report.dual_value):
        return report
    fit = Fit.at(given.problem, beta)
    dual = fit.dual
    apart = max(report.checks["strong_duality"].value, abs(report.primal_value - dual) / fit.scale)
    words = (
        f"The primal in the features φ(x) is {figure(report.primal_value)}. The dual in the "
        f"{given.kernel}, which never forms φ, is {figure(dual)}."
    )
    report = with_section(report, Section("Feature map", (words,)))
    checks = {"strong_duality": Check(float(np.nan_to_num(apart, nan=1)), tol)}
    return with_checks(report, checks, "the kernel's dual differs from the primal in φ.")
