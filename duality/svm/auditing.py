"""`duality.svm.audit`: a fitted model, held against the true optimum of its own problem."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from duality.host import quietly
from duality.model.arrays import Array
from duality.model.digest import digest
from duality.optimality.checks import Check, failures, worst
from duality.optimality.evidence import Claim, Evidence
from duality.optimality.tolerances import DEFAULT_TOL
from duality.optimality.verdict import Decision, Fault, Verdict, decide, jointly
from duality.render.document import Section, Table, figure
from duality.report.building import build_report, grounds_of
from duality.report.report import NamedPoint, with_provenance
from duality.solve.budget import Budget
from duality.svm import fitting
from duality.svm.charts import boundary
from duality.svm.checks import constraint_results, fit_checks, fit_evidence, kernel_basis
from duality.svm.classifier import Classifier, classifier
from duality.svm.fitted import Fitted, unwrapped
from duality.svm.gap import Fit
from duality.svm.one_vs_one import pairs
from duality.svm.partition import BOUND, FREE, OUTSIDE, Partition, partition_of
from duality.svm.report import SvmReport, fit_gap_section, point_of, rows_text
from duality.svm.sample import Sample
from duality.svm.solvers.training import fastest
from duality.svm.solvers.watch import memory_of
from duality.svm.threads import all_cores
from duality.svm.verification import TESTED_ROWS, UNTESTED, title

_MODEL = "the model"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AuditReport(SvmReport):
    """The values, checks, point and `svm` are the model's. `optimum` is the best classifier.

    `gap` is the model's own relative duality gap. `excess` is how far its objective is above
    `optimal_value`, relatively, and `distance` is ‖w − w*‖/‖w*‖. `false_support` has the rows that
    it takes for support vectors and are shown not to be, and `missing_support` the converse.
    With several classes, `pairs` has a report for each pair, the values are their sums, and the
    relative figures are their worst.
    """

    optimum: Classifier | None = None
    optimal_value: float = np.nan
    gap: float = np.nan
    excess: float = np.nan
    distance: float = np.nan
    false_support: tuple[int, ...] = ()
    missing_support: tuple[int, ...] = ()
    pairs: tuple["AuditReport", ...] = ()
    _KIND: ClassVar[str] = "audit"

    def _data(self) -> dict[str, Any]:
        return super()._data() | {"pairs": [each._data() for each in self.pairs]}


@quietly()
def audit(
    fitted_model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    tol: float = DEFAULT_TOL,
    time_limit: float | None = None,
) -> AuditReport:
    """Judge a fitted SVC on the data, and any sample weights, that it was fitted with."""
    budget = Budget.start(None, tol, time_limit)
    model, X = unwrapped(fitted_model, X)
    fitted, memory = Fitted(model, X, y, sample_weight), memory_of(model.cache_size)
    with all_cores():
        reports = [
            _audit(*fitted.point(pair), budget, memory, model.C)
            for pair in pairs(len(model.classes_))
        ]
    training = fitted.training
    data = [training.X, np.unique(training.labels, return_inverse=True)[1], training.upper_bounds]
    settings = {"model": " ".join(repr(model).split()), "tol": tol, "time limit": time_limit}
    report = reports[0] if len(reports) == 1 else _joined(reports)
    return with_provenance(report, settings, digest([*data, model.dual_coef_, model.intercept_]))


def _audit(sample: Sample, fit: Fit, budget: Budget, memory: float, C: float) -> AuditReport:
    is_psd, tol = sample.test_kernel(TESTED_ROWS), budget.tol
    ours, best = fitting.fit_and_report(
        sample, replace(budget, solver=fastest(sample)), memory, verbose=False
    )
    checks, truth = fit_checks(fit, tol), partition_of(sample, fit if best is None else best)
    false, missing = (sample.rows[wrong] for wrong in _wrong(fit, truth))
    count = max(int(np.count_nonzero(fit.beta)), 1)
    checks["support_vectors"] = Check((len(false) + len(missing)) / count, tol)
    excess = np.nan if best is None else fit.primal / best.primal - 1
    # A dual value below 0 is no unit, so the optimum takes its place.
    gap = fit.relative_gap if fit.dual > 0 or best is None else fit.gap / best.primal
    distance = np.nan if best is None else _distance(fit, best)
    evidence = _evidence(sample, fit, best, checks)
    summary = _summary(fit, evidence)
    if not is_psd:
        summary = UNTESTED if decide(evidence).verdict is Verdict.VERIFIED else summary
        evidence = replace(evidence, lower=None)
    flips = [] if best is None else sample.rows[(fit.margins > 0) != (best.margins > 0)]
    rows = (
        ("its own relative duality gap", f"{gap:.2e}"),
        ("its objective above the optimum, relatively", f"{excess:.2e}"),
        ("‖w − w*‖ / ‖w*‖", f"{distance:.2e}"),
        ("false support vectors", rows_text(false)),
        ("missing support vectors", rows_text(missing)),
        ("rows that the optimum classifies otherwise", rows_text(tuple(flips))),
    )
    svm, results = classifier(sample, fit, truth), constraint_results(sample, fit, tol)
    report = build_report(
        AuditReport,
        evidence,
        solver=_MODEL,
        summary=summary,
        title=f"Audit of a fitted model. {title(sample, C)}",
        values=(fit.primal, fit.dual),
        point=point_of(sample, fit),
        constraints=results,
        runs=ours.runs,
        notes=(f"In truth, {ours.summary}",) if best is None else (),
        sections=(
            Section("The model against the optimum", (Table(("measure", "value"), rows),)),
            fit_gap_section(results, fit, is_closed=True),
        ),
        svm=svm,
        boundary=boundary(sample, svm),
        overlap=ours.overlap,
        history=ours.history,
        optimum=ours.svm if ours.verdict is Verdict.VERIFIED else None,
        optimal_value=np.nan if ours.verdict is Verdict.INCONCLUSIVE else ours.primal_value,
        gap=gap,
        excess=excess,
        distance=distance,
        false_support=tuple(false.tolist()),
        missing_support=tuple(missing.tolist()),
    )
    return replace(report, solvers=(*report.solvers, *ours.solvers))


def _wrong(fit: Fit, truth: Partition) -> tuple[Array, Array]:
    """A row is named only where every optimal α disagrees with the model."""
    is_needed = (truth.kinds == BOUND) | ((truth.kinds == FREE) & truth.is_determined)
    return (fit.alpha > 0) & (truth.kinds == OUTSIDE), (fit.alpha <= 0) & is_needed


def _distance(fit: Fit, best: Fit) -> float:
    if fit.w is not None and best.w is not None:
        square = (fit.w - best.w) @ (fit.w - best.w)
    else:
        square = max((fit.beta - best.beta) @ (fit.scores - best.scores), 0.0)
    return float(np.sqrt(square / np.float64(best.squared_length))) if square else 0.0


def _evidence(sample: Sample, fit: Fit, best: Fit | None, checks: dict[str, Check]) -> Evidence:
    """The model's objective, against the bounds of our own fit."""
    tol = checks["strong_duality"].tolerance
    known = fit_evidence(sample, fit if best is None else best, tol)
    is_short = fit.problem.is_hard and np.any(fit.shortfalls > tol + fit.margin_errors)
    claim = Claim(fit.primal, kernel_basis(sample), fit.gap_error, not is_short)
    return replace(known, checks=checks, claim=claim)


def _summary(fit: Fit, evidence: Evidence) -> str:
    decision = decide(evidence)
    if decision.verdict is Verdict.VERIFIED:
        return f"the model is optimal, at {figure(fit.primal)}."
    if decision.fault is Fault.BEATEN and evidence.upper is not None:
        return (
            f"the model's objective is {figure(fit.primal)}, and another classifier reaches "
            f"{figure(evidence.upper.value)}."
        )
    if decision.fault:
        return f"the model misses the hard margin by {fit.shortfalls.max():.3g}."
    failed = ", ".join(failures(evidence.checks)) or "strong_duality"
    hint = (
        " If it was fitted with sample weights, give them." if "dual_feasibility" in failed else ""
    )
    return f"no clearly better classifier was found, but it fails {failed}.{hint}"


def _joined(reports: list[AuditReport]) -> AuditReport:
    lead = max(reports, key=lambda each: (each.verdict is Verdict.REFUTED, worst(each.checks)))
    checks = {
        name: max((r.checks[name] for r in reports), key=lambda c: c.value) for name in lead.checks
    }
    primal, dual = sum(r.primal_value for r in reports), sum(r.dual_value for r in reports)
    names = [" against ".join(map(str, r.svm.classes[::-1])) for r in reports if r.svm]
    rows = tuple(
        (name, str(r.verdict), figure(r.primal_value), figure(r.optimal_value), f"{r.gap:.1e}")
        for name, r in zip(names, reports, strict=True)
    )
    table = Table(("classes", "verdict", "the model", "optimum", "relative gap"), rows, (2, 3, 4))
    passed = sum(r.verdict is Verdict.VERIFIED for r in reports)
    return build_report(
        AuditReport,
        replace(grounds_of(lead), checks=checks),
        decision=jointly(Decision(each.verdict, each.evidence) for each in reports),
        solver=_MODEL,
        summary=f"{passed} of the {len(reports)} pairs of classes are fitted optimally. For the "
        f"worst, {names[reports.index(lead)]}, {lead.summary}",
        title="Audit of a fitted model, one class against another",
        values=(primal, dual),
        point=NamedPoint({}),
        runs=tuple(run for r in reports for run in r.runs),
        sections=(Section("Each pair of classes", (table,)),),
        optimal_value=sum(r.optimal_value for r in reports),
        gap=max(r.gap for r in reports),
        excess=max(r.excess for r in reports),
        distance=max(r.distance for r in reports),
        false_support=tuple(sorted({row for r in reports for row in r.false_support})),
        missing_support=tuple(sorted({row for r in reports for row in r.missing_support})),
        pairs=tuple(reports),
    )
