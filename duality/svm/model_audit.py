"""`duality.svm.audit`: compare a fitted model with the true optimum of its own problem."""

from dataclasses import replace
from typing import Any

import numpy as np

from duality.conic.budget import Budget
from duality.judge.checks import worst
from duality.judge.verdict import Decision, Verdict, combine_parts
from duality.model.arrays import Array
from duality.model.hashes import digest
from duality.model.tolerances import DEFAULT_TOL
from duality.paper.typeset.document import Section, Table, figure
from duality.report.from_evidence import build_report, evidence_of
from duality.report.named_point import NamedPoint
from duality.report.report import with_provenance
from duality.runtime.errors import InputError, UnsupportedError
from duality.runtime.global_state import quietly
from duality.svm.audits.findings import MODEL, Effect, Finding, percent
from duality.svm.audits.findings import AuditReport as AuditReport
from duality.svm.audits.logistic_audit import judge_logistic
from duality.svm.audits.parts import Data, Ensemble, LogisticPart, Part, SvmPart
from duality.svm.audits.svm_audit import judge_svm
from duality.svm.audits.wrappers import read_model
from duality.svm.problem.arguments import weights_of
from duality.svm.svm_report import with_gap
from duality.svm.threads import all_cores


@quietly()
def audit(
    fitted_model: Any,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    tol: float = DEFAULT_TOL,
    time_limit: float | None = None,
) -> AuditReport:
    """Check how far a fitted model is from the optimum of its own training problem.

    The problem is solved again to high accuracy. The verdict is `refuted` if another model is
    better by more than `tol`, or if a hard margin is missed. The summary then says how many
    predictions and support vectors change at the optimum.

    Parameters
    ----------
    fitted_model : estimator
        An `SVC`, `NuSVC`, `SVR` or `OneClassSVM`, from duality or scikit-learn; or a `LinearSVC`,
        `SGDClassifier` or `LogisticRegression` with the l2 penalty. It may be inside a
        `Pipeline`, a search, a `FrozenEstimator`, a `OneVsRestClassifier` or a
        `CalibratedClassifierCV`.
    X : array-like or sparse matrix of shape (rows, features)
        The rows that the model was fitted to, in the same order.
    y : array-like of shape (rows,), optional
        Their labels or target values. A one-class SVM has none.
    sample_weight : array-like of shape (rows,), optional
        The sample weights that were given to `fit`. If a wrapper kept them from the model
        inside, that model is audited without them, and a note says so.
    tol : float, default 1e-6
        The relative tolerance of the checks.
    time_limit : float, optional
        The most seconds for solving. It does not apply to a logistic regression.

    Returns
    -------
    AuditReport
        The verdict on the model, and its distance from the optimum.

    Examples
    --------
    `LinearSVC` with its intercept fixed at 0 minimizes ½w² + 2(1 − w)² on these two points, which
    is 0.4 at w = 0.8. A model with another w is refuted.

    >>> import duality
    >>> from sklearn.svm import LinearSVC
    >>> X, y = [[-1], [1]], [0, 1]
    >>> model = LinearSVC(fit_intercept=False).fit(X, y)
    >>> model.coef_[:] = 0.5
    >>> report = duality.svm.audit(model, X, y)
    >>> print(report.verdict, round(report.primal_value, 6), round(report.optimal_value, 6))
    refuted 0.625 0.4
    """
    budget = Budget.start(None, tol, time_limit)
    if not hasattr(X, "shape") and not hasattr(X, "__len__"):
        raise InputError("X must be a table, with a row for each point")
    size = X.shape[0] if hasattr(X, "shape") else len(X)
    data = Data(X, y, weights_of(sample_weight, size), np.arange(size))
    whole = read_model(fitted_model, data)
    with all_cores():
        report = _audit_part(whole, budget).report
    model = " ".join(repr(fitted_model).split())
    settings = {"model": model, "tol": tol, "time limit": time_limit}
    return with_provenance(report, settings, digest(list(whole.contents)))


def _audit_part(part: Part, budget: Budget) -> Finding:
    """Audit one problem, or each part of an ensemble."""
    if isinstance(part, SvmPart):
        finding = judge_svm(part, budget)
    elif isinstance(part, LogisticPart):
        finding = judge_logistic(part, budget.tol)
    else:
        finding = _combine_findings(part, [_audit_part(each, budget) for each in part.parts])
    if part.doubts and finding.report.verdict is not Verdict.VERIFIED:
        raise UnsupportedError(f"audit cannot confirm which problem was fitted: {part.doubts[0]}")
    return finding


def _combine_findings(ensemble: Ensemble, findings: list[Finding]) -> Finding:
    """Combine the audits of an ensemble's parts into one."""
    reports, names = [each.report for each in findings], [each.name for each in ensemble.parts]
    lead = max(reports, key=lambda each: (each.verdict is Verdict.REFUTED, worst(each.checks)))
    checks = {
        name: max(
            (r.checks[name] for r in reports if name in r.checks),
            key=lambda check: check.value / check.tolerance,
        )
        for name in dict.fromkeys(name for r in reports for name in r.checks)
    }
    rows = tuple(
        (name, str(r.verdict), figure(r.primal_value), figure(r.optimal_value), _share(r.gap))
        for name, r in zip(names, reports, strict=True)
    )
    table = Table(("fit", "verdict", "the model", "optimum", "relative gap"), rows, (2, 3, 4))
    false = {row for r in reports for row in r.false_support}
    missing = {row for r in reports for row in r.missing_support}
    effect = _joint_effect(ensemble, findings, len(false | missing))
    passed = sum(r.verdict is Verdict.VERIFIED for r in reports)
    gap, excess, distance = np.max([(r.gap, r.excess, r.distance) for r in reports], axis=0)
    values = sum(r.primal_value for r in reports), sum(r.dual_value for r in reports)
    optimum = sum(r.optimal_value for r in reports)
    is_open = any(r.verdict is Verdict.INCONCLUSIVE for r in reports)
    summary = (
        f"{passed} of the {len(reports)} {ensemble.noun} are {'shown to be ' * is_open}fitted "
        f"optimally. The objectives sum to {with_gap(*values)}."
    )
    if lead.verdict is Verdict.REFUTED and effect is not None and 0 < excess < np.inf:
        best = "the best fits that were found" if np.isnan(optimum) else "their optima"
        matter = f"the model's objectives are {_amount(reports, excess)} above {best}"
        summary = f"{matter}, at which {effect}. {summary}"
    elif lead.verdict is not Verdict.VERIFIED:
        summary += f" For the worst, {names[reports.index(lead)]}, {lead.summary}"
    shared = [note for note in lead.notes if all(note in r.notes for r in reports)]
    own = [
        f"{name}: {note}"
        for name, r in zip(names, reports, strict=True)
        for note in r.notes
        if note not in shared
    ]
    report = build_report(
        AuditReport,
        replace(evidence_of(lead), checks=checks),
        decision=combine_parts(Decision(each.verdict, each.evidence) for each in reports),
        solver=MODEL,
        summary=summary,
        title=f"Audit of a fitted model, for each of {len(reports)} {ensemble.noun}",
        values=values,
        point=NamedPoint({}),
        runs=tuple(run for r in reports for run in r.runs),
        notes=(*shared, *ensemble.notes, *own),
        sections=(Section(f"The {ensemble.noun}", (table,)),),
        optimal_value=optimum,
        gap=float(gap),
        excess=float(excess),
        distance=float(distance),
        false_support=tuple(sorted(false)),
        missing_support=tuple(sorted(missing)),
        changed_predictions=() if effect is None else effect.changed_rows,
        pairs=tuple(reports),
    )
    return Finding(report, effect)


def _amount(reports: list[AuditReport], excess: float) -> str:
    """Format the largest excess as a share, or in units of the objective if an optimum is 0."""
    if any(r.optimum is not None and np.isinf(r.optimum.margin) for r in reports):
        return f"up to {np.nanmax([r.primal_value - r.optimal_value for r in reports]):.2g}"
    return f"up to {percent(excess)}"


def _share(gap: float) -> str:
    return "–" if np.isnan(gap) else f"{gap:.1e}"


def _joint_effect(ensemble: Ensemble, findings: list[Finding], wrong_support: int) -> Effect | None:
    effects = [each.effect for each in findings if each.effect is not None]
    if len(effects) < len(findings):
        return None
    values: Array = np.stack([each.values for each in effects], axis=-1)
    if ensemble.predict is None:
        changed = np.any([each.changed for each in effects if each.changed is not None], axis=0)
    else:
        changed = ensemble.predict(values[0]) != ensemble.predict(values[1])
    supports = [each.support for each in effects if each.support is not None]
    support = np.unique(np.concatenate(supports)) if supports else None
    return Effect(values.mean(axis=-1), changed, support, wrong_support)
