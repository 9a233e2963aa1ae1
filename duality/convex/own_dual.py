"""Comparing the author's own dual with the optimum."""

import math
from dataclasses import replace
from typing import TypeVar

from duality.optimality.verdict import Check, Verdict
from duality.render.document import Section, Table, figure
from duality.report.report import Report

R = TypeVar("R", bound=Report)

_SCOPE = (
    "This compares optimal values on the given data. It does not show that the two duals are the "
    "same problem, nor that yours is right for other data."
)


def compare(report: R, own: Report, sense: float, scale: float) -> R:
    """`own` is the report on the author's dual as a problem, so that its value is checked too."""
    runs = tuple(replace(run, side=f"your dual: {run.side}") for run in own.runs)
    theirs, optimum = own.primal_value, report.primal_value
    settled = (Verdict.VERIFIED, Verdict.INFEASIBLE, Verdict.UNBOUNDED)
    verdict, summary, checks = report.verdict, report.summary, dict(report.checks)
    if report.verdict is Verdict.GAP or report.verdict is Verdict.INFEASIBLE:
        expected = report.dual_value
    else:
        expected = optimum
    if own.verdict not in settled or report.verdict is Verdict.INCONCLUSIVE or math.isnan(expected):
        finding = "Your dual could not be compared, since one of the values was not established."
        if verdict is Verdict.VERIFIED:
            verdict, summary = Verdict.INCONCLUSIVE, f"your dual's value is open: {own.summary}"
    else:
        # Each of the two values may be off by the tolerance.
        excess, miss = (
            _relative(sense * theirs, sense * v, 2 * scale) for v in (optimum, expected)
        )
        for name, error in (("weak_duality", max(excess, 0.0)), ("strong_duality", abs(miss))):
            before = checks.get(name, Check(0.0, checks["primal_feasibility"].tolerance))
            checks[name] = Check(max(before.value, error), before.tolerance)
        tol = checks["weak_duality"].tolerance
        finding = "Your dual reaches the same value as the derived one."
        if abs(miss) > tol:
            fault = "breaks weak duality" if excess > tol else "leaves a gap"
            fault = "is tighter than the Lagrangian dual" if miss > 0 and excess <= tol else fault
            finding = (
                f"Your dual {fault}: its value is {figure(theirs)}, against {figure(expected)}."
            )
            if not (miss > 0 and excess <= tol):
                verdict, summary = Verdict.REFUTED, finding[0].lower() + finding[1:]
    values = (("primal", optimum), ("derived dual", report.dual_value), ("your dual", theirs))
    table = Table(("problem", "value"), tuple((n, figure(v)) for n, v in values), numeric=(1,))
    return replace(
        report,
        verdict=verdict,
        summary=summary,
        checks=checks,
        runs=report.runs + runs,
        solvers=tuple(replace(each, verdict=verdict, checks=checks) for each in report.solvers),
        sections=(Section("Your dual", (finding, table, _SCOPE)), *report.sections),
    )


def _relative(value: float, reference: float, scale: float) -> float:
    return 0.0 if value == reference else (value - reference) / scale
