"""One fitted SVM, held against the optimum of its own problem."""

from dataclasses import replace

import numpy as np

from duality.optimality.checks import Check
from duality.optimality.evidence import Claim, Evidence
from duality.optimality.verdict import Fault, Verdict, decide
from duality.render.document import Section, Table
from duality.report.building import build_report
from duality.solve.budget import Budget
from duality.svm import fitting
from duality.svm.auditors.findings import MODEL, AuditReport, Effect, Finding, summary_of
from duality.svm.auditors.parts import SvmPart
from duality.svm.charts import boundary
from duality.svm.checks import constraint_results, fit_checks, fit_evidence, kernel_basis
from duality.svm.classifier import Classifier, classifier, through
from duality.svm.gap import SUM_ROUNDING, Fit
from duality.svm.machine import ONE_CLASS, SVR
from duality.svm.partition import BOUND, FREE, OUTSIDE, Partition, partition_of
from duality.svm.report import fit_gap_section, point_of, rows_text
from duality.svm.sample import Sample
from duality.svm.solvers.training import fastest
from duality.svm.verification import TESTED_ROWS, UNTESTED

#: A free α of our fit counts as nonzero if it moves w this many times as far as w may be off.
_CLEAR = 10.0
_BORROWED = "The model keeps no multipliers, so the α shown, and the dual value, are the optimum's."


def judge_svm(part: SvmPart, budget: Budget) -> Finding:
    """The audit of one SVM."""
    sample, fit, tol, notes = part.sample, part.fit, budget.tol, part.notes
    is_psd = sample.test_kernel(TESTED_ROWS)
    ours, best = fitting.fit_and_report(
        sample, replace(budget, solver=fastest(sample)), part.memory, verbose=False
    )
    if not part.has_multipliers and best is not None:
        fit, notes = replace(fit, beta=best.beta), (*notes, _BORROWED)
    truth = partition_of(sample, fit if best is None else best)
    false, missing = _wrong_support(part, fit, best or fit, truth)
    checks, count = fit_checks(fit, tol), max(int(np.count_nonzero(fit.beta)), 1)
    checks["support_vectors"] = Check((len(false) + len(missing)) / count, tol)
    svm, optimum = _taking_inputs(part, classifier(sample, fit, truth, as_given=True)), ours.svm
    excess, distance, gap, effect = np.nan, np.nan, fit.relative_gap, None
    if best is not None and optimum is not None:
        optimum = _taking_inputs(part, optimum)
        excess = (fit.primal - best.primal) / (
            abs(best.primal) if best.primal and not best.has_cancelled else best.scale
        )
        distance, effect = (
            _distance(fit, best),
            _effect(part, svm, optimum, len(false) + len(missing)),
        )
        # A dual value of the wrong sign is no unit, so the optimum takes its place.
        gap = gap if fit.dual * best.dual > 0 and not best.has_cancelled else fit.gap / best.scale
    evidence = _evidence(sample, fit, best, checks)
    summary = summary_of(evidence, excess, effect)
    if decide(evidence).fault in (Fault.INFEASIBLE, Fault.NO_OPTIMUM):
        summary = f"the model misses the hard margin by {fit.shortfalls.max():.3g}."
    if not is_psd:
        summary = UNTESTED if decide(evidence).verdict is Verdict.VERIFIED else summary
        evidence = replace(evidence, lower=None)
    changed, results = (
        () if effect is None else effect.changed_rows,
        constraint_results(sample, fit, tol),
    )
    measures = (
        ("its own relative duality gap", f"{gap:.2e}"),
        ("its objective above the optimum, relatively", f"{excess:.2e}"),
        ("‖w − w*‖ / ‖w*‖", f"{distance:.2e}"),
        ("false support vectors", rows_text(false)),
        ("missing support vectors", rows_text(missing)),
        ("rows that the optimum classifies otherwise", rows_text(changed)),
    )
    table = Table(("measure", "value"), measures[:-1] if svm.kind == SVR else measures)
    report = build_report(
        AuditReport,
        evidence,
        solver=MODEL,
        summary=summary,
        title=f"Audit of a fitted model. {part.title}",
        values=(fit.primal, fit.dual),
        point=point_of(sample, fit),
        constraints=results,
        runs=ours.runs,
        notes=(*notes, f"In truth, {ours.summary}") if best is None else notes,
        sections=(
            Section("The model against the optimum", (table,)),
            fit_gap_section(results, fit, is_closed=True),
        ),
        svm=svm,
        boundary=None if part.feature_map else boundary(sample, svm),
        overlap=ours.overlap,
        history=ours.history,
        optimum=optimum if ours.verdict is Verdict.VERIFIED else None,
        optimal_value=np.nan if ours.verdict is Verdict.INCONCLUSIVE else ours.primal_value,
        gap=gap,
        excess=excess,
        distance=distance,
        false_support=false,
        missing_support=missing,
        changed_predictions=changed,
    )
    return Finding(replace(report, solvers=(*report.solvers, *ours.solvers)), effect)


def _taking_inputs(part: SvmPart, svm: Classifier) -> Classifier:
    return svm if part.feature_map is None else through(svm, part.feature_map)


def _wrong_support(part: SvmPart, fit: Fit, best: Fit, truth: Partition) -> list[tuple[int, ...]]:
    """The false and the missing vectors: rows where every optimal α disagrees with the model.

    Without multipliers, a model's vectors are the rows that fall short of its margin. Rows that lie
    on the true margin are then not named, since rounding decides their side.
    """
    sample, radius = part.sample, np.sqrt(2 * (best.gap + best.gap_error))
    is_clear = best.alpha * best.problem.lengths.max() > _CLEAR * radius
    is_needed = (truth.kinds == BOUND) | ((truth.kinds == FREE) & truth.is_determined & is_clear)
    is_used = fit.alpha > 0
    if not part.has_multipliers:
        is_used, is_needed = fit.surplus < 0, truth.bounds[:, 1] < 0
    masks = is_used & (truth.kinds == OUTSIDE), ~is_used & is_needed
    return [tuple(np.unique(sample.rows[sample.points[mask]]).tolist()) for mask in masks]


def _effect(part: SvmPart, svm: Classifier, optimum: Classifier, wrong_support: int) -> Effect:
    values = np.array([each.decision_function(part.X) for each in (svm, optimum)])
    changed = (values[0] > 0) != (values[1] > 0)
    if svm.kind == ONE_CLASS:  # A row on the boundary has no side.
        changed &= np.isin(optimum.partition, (OUTSIDE, BOUND))
    return Effect(values, None if svm.kind == SVR else changed, optimum.support, wrong_support)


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
    error = fit.gap_error
    if known.upper is not None and fit.primal > known.upper.value + tol * known.scale:
        # A model holds b in the user's coordinates, and is not refuted for that number's last bit.
        C = fit.problem.upper_bounds
        error += SUM_ROUNDING * abs(fit.shift) * float(np.where(np.inf > C, C, fit.alpha).sum())
    claim = Claim(fit.primal, kernel_basis(sample), error, not is_short)
    return replace(known, checks=checks, claim=claim)
