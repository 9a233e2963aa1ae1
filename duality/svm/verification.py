"""`duality.svm.verify`: choose the solvers, run each, and put their reports together."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from duality.errors import InputError
from duality.host import quietly
from duality.model.digest import digest
from duality.optimality.checks import Check
from duality.optimality.tolerances import DEFAULT_TOL
from duality.optimality.verdict import Verdict
from duality.render.document import Section, figure
from duality.report.building import merge_reports, with_checks
from duality.report.report import led_by, with_provenance
from duality.solve.budget import Budget, budgets, solver_names
from duality.solve.isolation import sharing_a_process
from duality.svm import fitting
from duality.svm.charts import boundary
from duality.svm.classifier import through
from duality.svm.gap import Fit
from duality.svm.kernels.kernel import (
    FeatureMap,
    Kernel,
    KernelFunction,
    kernel_for,
    mapped,
    require_match,
)
from duality.svm.qp.formulations import require_table_fits
from duality.svm.qp.verification import QpVerifier, derivation_for
from duality.svm.report import SvmReport, classifier_section, without_dual_bound
from duality.svm.sample import (
    ClassWeight,
    Sample,
    Training,
    as_points,
    labels_of,
    upper_bounds_of,
    weights_of,
)
from duality.svm.solvers.training import NEWTON, SMO, fastest, require_suitable
from duality.svm.solvers.watch import memory_of
from duality.svm.threads import all_cores

#: Up to these sizes, general solvers take seconds: rows and entries of linear data; kernel rows.
_SMALL_ROWS, _SMALL_ENTRIES, _SMALL_KERNEL = 2000, 250_000, 600
#: A kernel that theory does not vouch for has its whole matrix tested, up to this many rows.
TESTED_ROWS = 10_000
UNTESTED = (
    f"the kernel matrix was shown to be PSD on {TESTED_ROWS:,} rows only, and the bounds need all."
)
_PHI = "Row i of Φ is φ(xᵢ). The kernel matrix is K = ΦΦᵀ, which is all that the dual needs of Φ."


def is_small(rows: int, features: int, is_linear: bool) -> bool:
    """Whether general solvers take only seconds on data of this size."""
    if is_linear:
        return rows <= _SMALL_ROWS and rows * features <= _SMALL_ENTRIES
    return rows <= _SMALL_KERNEL


@quietly()
@sharing_a_process()
def verify(
    X: Any,
    y: Any,
    *,
    C: float = 1.0,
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
    tol: float = DEFAULT_TOL,
    time_limit: float | None = None,
    cache_size: float = 200,
    verbose: bool = False,
) -> SvmReport:
    """Solve an SVM's primal and its dual, and check that they agree. `C=inf` is the hard margin.

    The class `positive` is set against the rest; by default it is the greater of two labels. With a
    `feature_map` the primal is solved in its features, and a `kernel` given too must be its own.
    """
    names, memory = solver_names(solver, own=(SMO, NEWTON)), memory_of(cache_size)
    X = as_points(X)
    labels, weights = labels_of(y, X.shape[0]), weights_of(sample_weight, X.shape[0])
    upper_bounds = upper_bounds_of(C, labels, weights, class_weight)
    chosen = kernel_for(X, weights, kernel, gamma, degree, coef0)
    sample = given = Training(X, labels, upper_bounds, chosen, bool(fit_intercept)).binary(positive)
    with all_cores():
        if feature_map is not None:
            sample = _in_features(given, feature_map)
        for name in filter(None, names):
            (require_suitable if name in (SMO, NEWTON) else require_table_fits)(sample, name)
        is_psd = sample.test_kernel(TESTED_ROWS)
    report = _solved(sample, names, Budget.start(None, tol, time_limit), memory, verbose)
    if feature_map is not None:
        report = _mapped(report, given, feature_map, tol)
    if not is_psd and report.verdict is Verdict.VERIFIED:
        report = without_dual_bound(report, UNTESTED)
    settings: dict[str, object] = {
        "C": C,
        "kernel": chosen,
        "class weight": class_weight,
        "positive class": given.classes[1],
    }
    settings |= {
        "solver": ", ".join(filter(None, names)) or None,
        "tol": tol,
        "time limit": time_limit,
    }
    return replace(
        with_provenance(report, settings, digest([X, given.rows, given.y, weights])),
        title=title(sample, C),
        boundary=None if report.svm is None else boundary(given, report.svm),
    )


def title(sample: Sample, C: float) -> str:
    """The report's title: the kind of SVM and the size of its data."""
    parts = ["Hard-margin SVM"] if sample.is_hard else ["Soft-margin SVM", f"C = {C:g}"]
    if sample.kernel.name != "linear":
        parts.append(str(sample.kernel))
    if not sample.has_intercept:
        parts.append("no intercept")
    features = f", {sample.X.shape[1]} features" if sample.kernel.name != "precomputed" else ""
    return f"{', '.join(parts)}: {len(sample.y)} points{features}"


def _solved(
    sample: Sample, names: list[str | None], whole: Budget, memory: float, verbose: bool
) -> SvmReport:
    verifier = cache(partial(QpVerifier, sample))

    def solve(budget: Budget) -> SvmReport:
        if budget.solver not in (SMO, NEWTON):
            return verifier().solve(budget)
        with all_cores():
            return fitting.fit_and_report(sample, budget, memory, verbose)[0]

    is_linear, ours, notes = sample.kernel.name == "linear", fastest(sample), []
    if names != [None]:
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
    if not any(section.title == "Lagrangian" for section in report.sections):
        sections, problems = derivation_for(sample)
        report = replace(report, _sections=(*sections, *report.sections), _problems=problems)
    if not is_linear:
        sections = [
            replace(each, parts=(*each.parts, _PHI)) if each.title == "Primal" else each
            for each in report.sections
        ]
        report = replace(report, _sections=tuple(sections))
    if report.svm is None:
        return report
    section = classifier_section([a for each in reports for a in each._answers], report.svm)
    return led_by(report, section)


def _in_features(sample: Sample, feature_map: FeatureMap) -> Sample:
    if not callable(feature_map) or sample.kernel.name == "precomputed":
        raise InputError("feature_map must be a function, and X must then hold points")
    features = as_points(mapped(feature_map, sample.X), "φ(X)")
    if sample.kernel.name != "linear":
        require_match(sample.problem.gram, features, sample.rows)
    return replace(sample, X=features, kernel=Kernel("linear"))


def _mapped(report: SvmReport, given: Sample, feature_map: FeatureMap, tol: float) -> SvmReport:
    """Predictions go through φ. The primal in φ is held against the dual in the kernel."""
    if report.svm is None:
        return report
    beta = given.y * report.svm.alpha[given.rows]
    report = replace(report, svm=through(report.svm, feature_map))
    if given.kernel.name == "linear":
        return report
    dual = Fit.at(given.problem, beta).dual
    apart = max(report.checks["strong_duality"].value, abs(1 - dual / report.primal_value))
    words = (
        f"The primal in the features φ(x) is {figure(report.primal_value)}. The dual in the "
        f"{given.kernel}, which never forms φ, is {figure(dual)}."
    )
    report = replace(
        report,
        _sections=(report.sections[0], Section("Feature map", (words,)), *report.sections[1:]),
    )
    checks = {"strong_duality": Check(float(np.nan_to_num(apart, nan=1)), tol)}
    return with_checks(report, checks, "the kernel's dual differs from the primal in φ.")
