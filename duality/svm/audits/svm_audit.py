"""The audit of one fitted SVM against the optimum of its own problem.

A built-in solver solves the same problem again. Below, `fit` is the model's answer and `best` is
that solver's.
"""

from dataclasses import replace

import numpy as np

from duality.conic.budget import Budget
from duality.judge import svm_bounds
from duality.judge.checks import Check
from duality.judge.evidence import Evidence
from duality.judge.verdict import Fault, Verdict, decide
from duality.paper.typeset.document import Section, Table, figure
from duality.report.from_evidence import build_report
from duality.svm.audits.findings import (
    MODEL,
    AuditReport,
    Effect,
    Finding,
    mismatch_finding,
    name_of_best,
    summary_of,
)
from duality.svm.audits.parts import SvmPart
from duality.svm.classifier import Classifier, classifier, with_feature_map
from duality.svm.original.answer_check import Mismatch
from duality.svm.problem.gap import SUM_ROUNDING, Fit
from duality.svm.problem.machine import ONE_CLASS, SVR
from duality.svm.problem.partition import BOUND, FREE, OUTSIDE, Partition
from duality.svm.solvers.dispatch import fastest
from duality.svm.solvers.feasible_rounding import feasible
from duality.svm.svm_plots import boundary
from duality.svm.svm_report import fit_gap_section, point_of, require_margin, rows_text
from duality.svm.verification import own_solvers
from duality.svm.verification.fit_checks import constraint_results, fit_checks
from duality.svm.verification.fit_report import ORIGINAL, inconclusive_report
from duality.svm.verification.instance import Instance

#: A free α of the best fit counts as nonzero if it moves w this many times as far as w may be off.
_CLEAR = 10.0


def judge_svm(part: SvmPart, budget: Budget) -> Finding:
    """Audit one SVM."""
    sample, fit, tol, notes = part.sample, part.fit, budget.tol, part.notes
    instance, title = Instance.of(sample, part.original), f"Audit of a fitted model. {part.title}"
    ours, best = own_solvers.fit_and_report(
        instance, replace(budget, solver=fastest(sample)), part.memory, verbose=False
    )
    require_margin(ours, sample.machine)
    if ORIGINAL in ours.checks:
        report = inconclusive_report(AuditReport, ours.summary, ours.checks, MODEL, tol)
        return Finding(replace(report, title=title), None)
    truth, evidence = instance.partition(best or fit), _evidence(instance, fit, best, tol)
    assert evidence.claim is not None
    value, name = evidence.claim.value, name_of_best(evidence)
    dual, mismatch = _own_dual(instance, fit, truth, evidence)
    if mismatch:
        return mismatch_finding(title, mismatch, tol)
    if not part.has_multipliers and best is not None:
        fit, dual = replace(fit, beta=best.beta), ours.dual_value
        notes += (f"The model keeps no multipliers, so α and the dual value are those of {name}.",)
    false, missing = _wrong_support(part, fit, best or fit, truth)
    checks, count = fit_checks(fit, tol), max(int(np.count_nonzero(fit.beta)), 1)
    checks["support_vectors"] = Check((len(false) + len(missing)) / count, tol)
    apart = max(checks["strong_duality"].value, (value - dual) / fit.scale)
    checks["strong_duality"] = Check(np.inf if instance.untested else apart, tol)
    if np.isnan(dual):
        checks |= dict.fromkeys(("weak_duality", "strong_duality"), Check(np.inf, tol))
    evidence = replace(evidence, checks=checks)
    svm, optimum = _with_input_map(part, classifier(sample, fit, truth, as_given=True)), ours.svm
    excess, distance, gap, effect = np.nan, np.nan, fit.relative_gap, None
    if best is not None and optimum is not None:
        optimum = _with_input_map(part, optimum)
        excess = (fit.primal - best.primal) / (
            abs(best.primal) if best.primal and not best.has_cancelled else best.scale
        )
        distance, effect = (
            _distance(fit, best),
            _effect(part, svm, optimum, len(false) + len(missing)),
        )
        # A dual value of the wrong sign cannot scale the gap, so the optimum does.
        gap = gap if fit.dual * best.dual > 0 and not best.has_cancelled else fit.gap / best.scale
    gap, summary = np.nan if np.isnan(dual) else gap, summary_of(evidence, dual, excess, effect)
    if decide(evidence).fault in (Fault.INFEASIBLE, Fault.NO_OPTIMUM):
        summary = f"the model misses the hard margin by {fit.shortfalls.max():.3g}."
    elif instance.untested:
        summary = f"{instance.untested} The model's objective is {figure(value)}."
    if best is None:
        notes += (
            f"In truth, {ours.summary}" if ours.overlap else f"In our own fit, {ours.summary}",
        )
    changed, results = (
        () if effect is None else effect.changed_rows,
        constraint_results(sample, fit, tol),
    )
    measures = (
        ("its own relative duality gap", "not known" if np.isnan(gap) else f"{gap:.2e}"),
        (f"its objective above {name}, relatively", f"{excess:.2e}"),
        ("‖w − w*‖ / ‖w*‖", f"{distance:.2e}"),
        ("false support vectors", rows_text(false)),
        ("missing support vectors", rows_text(missing)),
        (f"rows that {name} classifies otherwise", rows_text(changed)),
    )
    table = Table(("measure", "value"), measures[:-1] if svm.kind == SVR else measures)
    report = build_report(
        AuditReport,
        evidence,
        solver=MODEL,
        summary=summary,
        title=title,
        values=(value, dual),
        point=point_of(sample, fit),
        constraints=results,
        runs=ours.runs,
        notes=(*notes, *instance.notes),
        sections=(
            Section(f"The model against {name}", (table,)),
            *([] if np.isnan(dual) else [fit_gap_section(results, fit, is_closed=True)]),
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


def _with_input_map(part: SvmPart, svm: Classifier) -> Classifier:
    return svm if part.feature_map is None else with_feature_map(svm, part.feature_map)


def _wrong_support(part: SvmPart, fit: Fit, best: Fit, truth: Partition) -> list[tuple[int, ...]]:
    """Return the false and the missing support vectors, on which every optimal α disagrees.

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
    """Return ‖w − w*‖ / ‖w*‖."""
    if fit.w is not None and best.w is not None:
        square = (fit.w - best.w) @ (fit.w - best.w)
    else:
        square = max((fit.beta - best.beta) @ (fit.scores - best.scores), 0.0)
    return float(np.sqrt(square / np.float64(best.squared_length))) if square else 0.0


def _evidence(instance: Instance, fit: Fit, best: Fit | None, tol: float) -> Evidence:
    """Return the bounds from the best fit, with the model's objective as the claim to be judged."""
    known = instance.evidence(best, tol) if best else Evidence(tol=tol, scale=fit.scale)
    # A model holds b in the user's coordinates, and is not refuted for that number's last bit.
    last_bit, error, C = SUM_ROUNDING * abs(fit.shift), 0.0, fit.problem.upper_bounds
    if known.upper is not None and fit.primal > known.upper.value + tol * known.scale:
        error = last_bit * float(np.where(np.inf > C, C, fit.alpha).sum())
    allowed = tol + fit.margin_errors + last_bit
    return replace(known, claim=svm_bounds.claimed_value(instance.svm, fit, allowed, error))


def _own_dual(
    instance: Instance, fit: Fit, truth: Partition, evidence: Evidence
) -> tuple[float, Mismatch | None]:
    """Return the dual value of the model's multipliers, and any mismatch with the original.

    Multipliers that are feasible to tol are repaired first. Any others have no dual value.
    """
    assert evidence.claim is not None

    def mismatch(each: Fit, primal: float, dual: float) -> Mismatch | None:
        svm = classifier(instance.sample, each, truth, as_given=True)
        return instance.mismatch(each, svm, (primal, dual), evidence)

    lower = svm_bounds.lower_bound(instance.svm, fit)
    found = mismatch(fit, evidence.claim.value, lower.value if lower else np.nan)
    if lower is None and svm_bounds.dual_infeasibility(instance.svm, fit.beta) <= evidence.tol:
        repaired = Fit.at(fit.problem, feasible(fit.problem, fit.beta), fit.w)
        if lower := svm_bounds.lower_bound(instance.svm, repaired):
            found = found or mismatch(repaired, repaired.primal, lower.value)
    return lower.value if lower else np.nan, found
