"""The report on a problem, with the verdict on the author's own dual.

That dual must reach the optimum, agree with the derived dual away from it, and reach the optimum
at other values of the parameters too. `sense` is +1 if the primal minimizes, and else −1.
"""

import math
from dataclasses import replace

from duality.analysis.authors_dual.form_comparison import Finding, FormComparison
from duality.analysis.authors_dual.other_parameters import Trials
from duality.judge.checks import Check
from duality.judge.counterexamples import UNSETTLED, counterexample, dual_evidence
from duality.judge.verdict import Verdict
from duality.paper.typeset.document import Section, Table, figure
from duality.report.from_evidence import evidence_of, rejudge
from duality.report.report import Report
from duality.runtime.deadline import GaveUp
from duality.runtime.errors import DualityError

_ONLY_VALUES = "Only the optimal values on the given data were compared."


def with_authors_dual(
    report: Report, own: Report, sense: float, comparison: FormComparison, trials: Trials
) -> Report:
    """Return the report, judged again. `own` is the report on the author's dual as a problem."""
    is_dual_apart = report.verdict in (Verdict.GAP, Verdict.INFEASIBLE)
    expected = report.dual_value if is_dual_apart else report.primal_value
    if own.evidence is None or report.evidence is None or math.isnan(expected):
        findings = [Finding(f"your dual's value is open: {own.summary}")]
        if own.evidence is not None:
            findings = [
                Finding("your dual was not compared, since the derived one's value is open.")
            ]
    else:
        report, finding = _by_value(report, own, sense, expected)
        findings = [finding]
        if finding.claim and (fault := comparison.fault()):
            findings = [replace(finding, text=f"{finding.text} {_capital(fault)}.")]
        elif finding.agrees and report.verdict is Verdict.VERIFIED:
            findings += _beyond_the_optimum(comparison, trials)
    faults = [each for each in findings if each.claim]
    faults = faults or [each for each in findings if each.agrees is False]
    if faults and (faults[0].claim or report.verdict is Verdict.VERIFIED):
        evidence = replace(evidence_of(report), claim=faults[0].claim or UNSETTLED)
        report = rejudge(report, evidence, faults[0].text)
    values = (
        ("primal", report.primal_value),
        ("derived dual", report.dual_value),
        ("your dual", own.primal_value),
    )
    table = Table(("problem", "value"), tuple((n, figure(v)) for n, v in values), numeric=(1,))
    first, *others = (_capital(each.text) for each in findings)
    others = others or [_ONLY_VALUES] * bool(findings[0].agrees)
    return replace(
        report,
        runs=(*report.runs, *(replace(run, side=f"your dual: {run.side}") for run in own.runs)),
        _sections=(Section("Your dual", (first, table, *others)), *report._sections),
    )


def _by_value(report: Report, own: Report, sense: float, expected: float) -> tuple[Report, Finding]:
    """Return the report with the author's value in its checks, and the finding on that value."""
    evidence, theirs = evidence_of(report), own.primal_value
    tol, checks = evidence.tol, dict(evidence.checks)
    # Each of the two values may be off by the tolerance.
    excess, miss = (
        _relative(sense * theirs, sense * value, 2 * evidence.scale)
        for value in (report.primal_value, expected)
    )
    for name, error in (("weak_duality", max(excess, 0.0)), ("strong_duality", abs(miss))):
        checks[name] = Check(max(checks.get(name, Check(0.0, tol)).value, error), tol)
    values = f"its value is {figure(theirs)}, against {figure(expected)}."
    if abs(miss) <= tol:
        finding = Finding("your dual reaches the same value as the derived one.", True)
    elif miss > 0 and excess <= tol:
        finding = Finding(f"your dual is tighter than the Lagrangian dual: {values}")
    else:
        fault = f"your dual {'breaks weak duality' if excess > tol else 'leaves a gap'}: {values}"
        finding = Finding(fault, False, counterexample(evidence_of(own), dual_evidence(evidence)))
    return rejudge(report, replace(evidence, checks=checks), finding.text), finding


def _beyond_the_optimum(comparison: FormComparison, trials: Trials) -> list[Finding]:
    """Return the findings away from the optimum, and at other values of the parameters."""
    try:
        try:
            form = comparison.finding()
        except DualityError as error:
            form = Finding(f"it could not be compared with the derived dual: {error}.", None)
        tried = None if form.claim else trials.finding()
    except GaveUp as error:
        return [Finding(f"your dual has the right value, but {error} before it was compared.")]
    if form.agrees is None:
        text = f"your dual has the right value, but {form.text}"
        form = Finding(text, None if tried and tried.agrees else False)
    return [form, *([tried] if tried else [])]


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _relative(value: float, reference: float, scale: float) -> float:
    return 0.0 if value == reference else (value - reference) / scale
