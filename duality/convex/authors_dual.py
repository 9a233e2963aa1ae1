"""Comparing the author's own dual with the optimum.

Its value must not pass p*, which would break weak duality, and should reach that of the derived
dual. `sense` is +1 if the primal minimizes, and −1 if it maximizes.
"""

import math
from dataclasses import replace

from duality.optimality.checks import Check
from duality.optimality.evidence import Basis, Bound, Claim
from duality.optimality.verdict import Verdict
from duality.render.document import Section, Table, figure
from duality.report.building import grounds_of, revised
from duality.report.report import Report

_SCOPE = (
    "This compares optimal values on the given data. It does not show that the two duals are the "
    "same problem, nor that yours is right for other data."
)


def with_authors_dual(report: Report, own: Report, sense: float) -> Report:
    """The report, with the value of the author's own dual held against the optimum.

    `own` is the report on that dual as a problem, so its value has been checked too.
    """
    is_dual_apart = report.verdict in (Verdict.GAP, Verdict.INFEASIBLE)
    expected = report.dual_value if is_dual_apart else report.primal_value
    if own.evidence is None or report.evidence is None or math.isnan(expected):
        finding = "Your dual could not be compared, since one of the values was not established."
        if report.verdict is Verdict.VERIFIED:
            unknown = replace(grounds_of(report), claim=Claim(math.nan, Basis.TOLERANCE, 0.0, None))
            report = revised(report, unknown, f"your dual's value is open: {own.summary}")
    else:
        report, finding = _compared(report, own, sense, expected)
    values = (
        ("primal", report.primal_value),
        ("derived dual", report.dual_value),
        ("your dual", own.primal_value),
    )
    table = Table(("problem", "value"), tuple((n, figure(v)) for n, v in values), numeric=(1,))
    return replace(
        report,
        runs=(*report.runs, *(replace(run, side=f"your dual: {run.side}") for run in own.runs)),
        _sections=(Section("Your dual", (finding, table, _SCOPE)), *report._sections),
    )


def _compared(report: Report, own: Report, sense: float, expected: float) -> tuple[Report, str]:
    """The report with the author's value among its evidence, and a sentence on that value."""
    assert own.evidence is not None and report.evidence is not None
    evidence, theirs = grounds_of(report), own.primal_value
    tol, checks = evidence.tol, dict(evidence.checks)
    # Each of the two values may be off by the tolerance.
    excess, miss = (
        _relative(sense * theirs, sense * value, 2 * evidence.scale)
        for value in (report.primal_value, expected)
    )
    for name, error in (("weak_duality", max(excess, 0.0)), ("strong_duality", abs(miss))):
        checks[name] = Check(max(checks.get(name, Check(0.0, tol)).value, error), tol)
    evidence = replace(evidence, checks=checks)
    if abs(miss) <= tol:
        return revised(report, evidence), "Your dual reaches the same value as the derived one."
    values = f"its value is {figure(theirs)}, against {figure(expected)}."
    if miss > 0 and excess <= tol:
        return revised(report, evidence), f"Your dual is tighter than the Lagrangian dual: {values}"
    fault = f"your dual {'breaks weak duality' if excess > tol else 'leaves a gap'}: {values}"
    target = Bound(sense * expected, report.evidence)
    claim = Claim(sense * theirs, own.evidence)
    refuted = replace(evidence, upper=target, lower=target, claim=claim)
    return revised(report, refuted, fault), fault.capitalize()


def _relative(value: float, reference: float, scale: float) -> float:
    return 0.0 if value == reference else (value - reference) / scale
