"""The report on a solver's answer: a fit, or an overlap that rules out a hard margin.

The bounds come from `judge.svm_bounds`. Before an answer is reported, it is also compared with the
original, which is the problem exactly as the user gave it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from duality.conic.run import Run
from duality.judge.checks import Check, failures, unmeasured
from duality.judge.evidence import Evidence
from duality.judge.verdict import Verdict, decide
from duality.model.tolerances import ROUNDING
from duality.paper.typeset.document import Section, Table, figure
from duality.report.from_evidence import build_report
from duality.report.named_point import NamedPoint
from duality.report.report import R
from duality.report.results import ConstraintResult
from duality.svm.classifier import classifier
from duality.svm.original.answer_check import Mismatch, overlap_mismatch
from duality.svm.problem.gap import Fit
from duality.svm.problem.overlap import Overlap, certify
from duality.svm.svm_report import (
    SvmReport,
    fit_gap_section,
    point_of,
    remarks,
    rows_text,
    verified_summary,
)
from duality.svm.verification.fit_checks import constraint_results
from duality.svm.verification.instance import Instance

#: The name of the check that fails when an answer differs from the original.
ORIGINAL = "original"
_LISTED = 20


def report_on_fit(
    instance: Instance, fit: Fit, evidence: Evidence, solver: str, advice: str
) -> SvmReport:
    """Build the report on a fit. `advice` ends the summary if the fit is not verified."""
    sample, upper, lower = instance.sample, evidence.upper, evidence.lower
    svm = classifier(sample, fit, instance.partition(fit))
    values = upper.value if upper else np.inf, lower.value if lower else np.nan
    if mismatch := instance.mismatch(fit, svm, values, evidence):
        return mismatch_report(SvmReport, mismatch, solver, evidence.tol)
    is_verified = decide(evidence).verdict is Verdict.VERIFIED
    unverified = f"{_enclosure(evidence, fit.gap_error)} {advice}"
    summary = verified_summary(*values, svm) if is_verified else unverified
    if instance.untested:
        summary = f"{instance.untested} The best fit found has the value {figure(values[0])}."
    results = constraint_results(sample, fit, evidence.tol)
    return build_report(
        SvmReport,
        evidence,
        solver=solver,
        summary=summary,
        values=values,
        point=point_of(sample, fit),
        constraints=results,
        sections=(fit_gap_section(results, fit, is_closed=is_verified),) if lower else (),
        notes=(*instance.notes, *(remarks(svm) if is_verified else ())),
        svm=svm,
    )


def _enclosure(evidence: Evidence, rounding: float) -> str:
    """Say what the bounds show of an optimum that is not verified, and which checks fail."""
    low = evidence.lower.low - rounding if evidence.lower else -np.inf
    high = evidence.upper.high if evidence.upper else np.inf
    failed = f"the solver's answer fails {', '.join(failures(evidence.checks))}."
    if np.isfinite(low) and np.isfinite(high):
        return f"the optimum lies between {figure(low)} and {figure(high)}, and {failed}"
    if np.isfinite(high):
        return f"the optimum is at most {figure(high)}, and {failed}"
    return f"any optimum is at least {figure(low)}, and {failed}" if np.isfinite(low) else failed


def overlap_report(instance: Instance, found: Overlap | None, solver: str, tol: float) -> SvmReport:
    """Build the report that no hard margin exists, if the overlap `found` passes its check.

    The report's multipliers are the overlap's weights. Otherwise it is inconclusive.
    """
    sample = instance.sample
    if found is None or (certified := certify(sample, found)) is None:
        words = (
            "no margin was found that float64 can compute, and the classes are not shown to "
            "overlap. A finite C gives a soft margin."
        )
        return inconclusive_report(SvmReport, words, unmeasured(tol), solver, tol)
    overlap, bound, error = certified
    shares = overlap.weights / overlap.weights.sum() * (1 + sample.has_intercept)
    rows, multiplier = tuple(sample.rows[overlap.rows].tolist()), np.zeros(sample.size)
    multiplier[list(rows)] = shares
    if mismatch := overlap_mismatch(instance.original, np.array(rows), shares):
        return mismatch_report(SvmReport, mismatch, solver, tol)
    labels = sample.classes[(sample.y[overlap.rows] > 0).astype(int)]
    cells = [(str(r), str(c), f"{s:.6g}") for r, c, s in zip(rows, labels, shares, strict=True)]
    remark = (
        "With these weights, from the dual ray, each class's rows average to the same point. "
        "No hyperplane can put that point on both of its sides."
        if sample.has_intercept
        else "With these weights, from the dual ray, the two classes' rows have the same sum. "
        "No hyperplane through the origin can put it on both of its sides."
    )
    more = [f"The first {_LISTED} of {len(rows)} rows are shown."] if len(rows) > _LISTED else []
    table = Table(("row", "class", "weight"), tuple(cells[:_LISTED]), (0, 2))
    checks = {"primal_feasibility": Check(np.inf, tol), "ray": Check(error, ROUNDING)}
    how = "linearly separable" if sample.kernel.name == "linear" else "separable by this kernel"
    notes = ["A finite C gives a soft margin."]
    if not sample.kernel.is_always_psd:
        notes.append("This holds for the kernel's values as float64 gives them.")
    nothing = np.zeros(sample.size)
    ray = ConstraintResult(
        "margin",
        (multiplier,),
        multiplier,
        nothing + np.nan,
        nothing,
        multiplier > 0,
        multiplier < 0,
    )
    return build_report(
        SvmReport,
        Evidence(tol=tol, checks=checks, lower=bound),
        solver=solver,
        summary=f"the classes are not {how}: rows {rows_text(rows)} overlap.",
        values=(np.inf, np.inf),
        point=NamedPoint({}),
        constraints=(ray,),
        notes=tuple(notes),
        sections=(Section("The overlap", (remark, *more, table)),),
        overlap=rows,
    )


def inconclusive_report(
    kind: type[R], summary: str, checks: Mapping[str, Check], solver: str, tol: float
) -> R:
    """Build an inconclusive report of the class `kind`, with no bounds, values or points."""
    evidence, values = Evidence(tol=tol, checks=checks), (np.nan, np.nan)
    return build_report(
        kind, evidence, solver=solver, summary=summary, values=values, point=NamedPoint({})
    )


def mismatch_report(kind: type[R], mismatch: Mismatch, solver: str, tol: float) -> R:
    """Build the report on an answer that fails on the original problem. It keeps no figures."""
    summary = (
        f"the answer does not hold for the data as given, where {mismatch.words}. Either a "
        "function that you gave is not repeatable, or this is a fault in duality."
    )
    return inconclusive_report(kind, summary, {ORIGINAL: mismatch.check}, solver, tol)


def with_runs(report: SvmReport, runs: Sequence[Run]) -> SvmReport:
    """Attach the solvers' runs. If the report keeps no answer, mark every run as unconfirmed."""
    if report.svm is None and not report.overlap:
        runs = [replace(run, value=None, finding="unconfirmed") for run in runs]
    return replace(report, runs=tuple(runs))
