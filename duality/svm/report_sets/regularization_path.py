"""One report on the fits to one data set at several values of C."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from duality.judge.verdict import Verdict
from duality.paper.typeset.document import Axis, Plot, Section, Series, Table, figure
from duality.report import tables
from duality.report.report_set import ReportSet
from duality.svm.problem.machine import SVR
from duality.svm.problem.partition import BOUND, FREE
from duality.svm.svm_report import SvmReport


def along_C(name: str, values: Sequence[float], reports: Sequence[SvmReport]) -> ReportSet:
    """Combine the reports, with a table and plots. `values` has each one's C, ascending."""
    is_tested = any(report.test_accuracy is not None for report in reports)
    is_regression = any(report.svm and report.svm.kind == SVR for report in reports)
    width = "1/‖w‖" if is_regression else "margin"
    headers: tuple[str, ...] = ("C", "verdict", "primal", "dual", width, "support vectors")
    headers += ("free", "bound") if is_regression else ("free", "bound", "training errors")
    if is_tested:
        headers += ("test accuracy",)
    rows = tuple(_row(C, r)[: len(headers)] for C, r in zip(values, reports, strict=True))
    passed = sum(report.verdict is Verdict.VERIFIED for report in reports)
    pairs = [(f"C = {C:g}", report) for C, report in zip(values, reports, strict=True)]
    shared = [note for note in reports[0].notes if all(note in r.notes for r in reports)]
    notes = [f"{C}: {r.summary}" for C, r in pairs if r.verdict is not Verdict.VERIFIED]
    notes += [f"{C}: {note}" for C, r in pairs for note in r.notes if note not in shared]
    solvers = [replace(s, solver=f"{s.solver}, {C}") for C, r in pairs for s in r.solvers]
    sections = [
        Section("Along C", (Table(headers, rows, (0, *range(2, len(headers)))), *shared, *notes)),
        Section("Plots", tuple(_plots(values, reports, width)), detail=True),
        *(replace(section, detail=True) for section in tables.side_by_side(solvers)),
    ]
    if (origin := reports[0].provenance) is not None:
        settings = {**origin.settings, "C": ", ".join(f"{C:g}" for C in values)}
        sections.append(replace(origin, settings=settings).section())
    summary = f"{passed} of the {len(reports)} values of C are solved to a verified optimum."
    return ReportSet(f"{name}, along C", summary, (*reports,), (*(s for s in sections if s.parts),))


def _row(C: float, report: SvmReport) -> tuple[str, ...]:
    head = (f"{C:g}", str(report.verdict), figure(report.primal_value), figure(report.dual_value))
    if (svm := report.svm) is None:
        return (*head, *["–"] * 6)
    counts = (svm.alpha != 0, svm.partition == FREE, svm.partition == BOUND, svm.margins <= 0)
    margin, accuracy = figure(svm.margin if svm.margin < np.inf else None, 6), report.test_accuracy
    return (*head, margin, *(str(each.sum()) for each in counts), f"{accuracy or 0:.2%}")


def _plots(values: Sequence[float], reports: Sequence[SvmReport], width: str) -> list[Plot]:
    """Plot the verified optima at finite C. `width` is the label for 1/‖w‖."""
    found = [
        (C, report.primal_value, report.svm.margin, float(len(report.svm.support)))
        for C, report in zip(values, reports, strict=True)
        if report.svm is not None and report.verdict is Verdict.VERIFIED and np.inf > C
    ]
    if len(found) < 2:
        return []
    C, optima, margins, counts = zip(*found, strict=True)
    plan: list[tuple[str, Literal["linear", "log"], tuple[float, ...]]] = [
        ("optimum", "log", optima),
        (width, "log", margins),
        ("number of support vectors", "linear", counts),
    ]
    return [
        Plot(
            f"The {what} along C.",
            Axis("C", "log"),
            Axis(what, scale),
            (Series(what, "line", C, y),),
        )
        for what, scale, y in plan
    ]
