"""Build and revise reports. Each verdict is decided by `judge.verdict`, and never here.

`Evidence` holds the checked bounds on the optimum and the KKT checks. A `Decision` is a verdict
with its basis: exact, rounding, search or tolerance.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from duality.judge.checks import Check, worst
from duality.judge.evidence import Basis, Evidence
from duality.judge.verdict import Decision, Verdict, combine_runs, decide
from duality.paper.typeset.document import Section
from duality.report.deferred import Deferred
from duality.report.report import R, Report
from duality.report.results import SolverResult

_CAVEAT = " This rests on small residuals alone, not on a certificate."


def build_report(
    kind: type[R],
    evidence: Evidence,
    *,
    solver: str,
    summary: str,
    values: tuple[float, float],
    decision: Decision | None = None,
    sections: Sequence[Section | Deferred[Sequence[Section]]] = (),
    **parts: Any,
) -> R:
    """Build a report of class `kind` from the evidence.

    `values` are the primal and dual objective values, with the signs of the user's problem. Pass
    `decision` only for a report on several problems, which were judged one by one. `parts` are the
    report's other fields.
    """
    decision = decision or decide(evidence)
    primal, dual = (value + 0.0 for value in values)
    row = SolverResult(solver, decision.verdict, primal, dual, evidence.checks, decision.basis)
    return kind(
        verdict=decision.verdict,
        evidence=decision.basis,
        summary=_with_caveat(summary, decision),
        primal_value=primal,
        dual_value=dual,
        checks=evidence.checks,
        solvers=(row,),
        _sections=tuple(sections),
        _grounds=evidence,
        **parts,
    )


def _with_caveat(summary: str, decision: Decision) -> str:
    if decision.basis is not Basis.TOLERANCE:
        return summary.replace(_CAVEAT, "")
    return summary if _CAVEAT in summary else summary + _CAVEAT


def evidence_of(report: Report) -> Evidence:
    """Return the evidence that a report was built from."""
    assert report._grounds is not None
    return report._grounds


def rejudge(report: R, evidence: Evidence, if_changed: str = "") -> R:
    """Judge the report again on new evidence.

    `if_changed` is the summary if the verdict changes.
    """
    decision = decide(evidence)
    summary = report.summary if decision.verdict is report.verdict else if_changed
    changes: dict[str, Any] = {"verdict": decision.verdict, "evidence": decision.basis}
    solvers = tuple(
        replace(
            each, checks=evidence.checks if each.checks is report.checks else each.checks, **changes
        )
        if each.verdict is report.verdict
        else each
        for each in report.solvers
    )
    return replace(
        report,
        summary=_with_caveat(summary, decision),
        checks=evidence.checks,
        solvers=solvers,
        _grounds=evidence,
        **changes,
    )


def with_checks(report: R, more: Mapping[str, Check], if_changed: str = "") -> R:
    """Judge the report again, with more checks added to its evidence."""
    evidence = evidence_of(report)
    return rejudge(report, replace(evidence, checks={**evidence.checks, **more}), if_changed)


def withdraw_bounds(report: R, failed: Mapping[str, Check], summary: str) -> R:
    """Drop the report's bounds, since the `failed` checks show that they bound another problem."""
    evidence = evidence_of(report)
    bare = Evidence(tol=evidence.tol, checks={**evidence.checks, **failed})
    return replace(rejudge(report, bare), summary=summary)


def merge_reports(reports: Sequence[R]) -> R:
    """Merge the reports of several solvers on one problem. The best-supported verdict is used."""
    if len(reports) == 1:
        return reports[0]
    joint = combine_runs(Decision(each.verdict, each.evidence) for each in reports)
    agreeing = [each for each in reports if Decision(each.verdict, each.evidence) == joint]
    best = min(agreeing or reports, key=lambda each: worst(each.checks) > 1)
    solvers = tuple(result for report in reports for result in report.solvers)
    best = replace(best, solvers=solvers, runs=tuple(run for each in reports for run in each.runs))
    others = [each for each in solvers if each.verdict is not joint.verdict]
    said = ", ".join(f"{each.solver} alone gives {each.verdict}" for each in others)
    if others and joint.verdict is Verdict.INCONCLUSIVE:
        summary = f"the solvers' evidence conflicts, at the edge of the tolerance: {said}."
        return replace(best, verdict=joint.verdict, evidence=joint.basis, summary=summary)
    return replace(best, notes=(*best.notes, f"{said}.")) if others else best
