"""A report on what one of our own solvers finds. We trust it no more than any other."""

import time
from dataclasses import replace

from duality.optimality.checks import failures
from duality.optimality.verdict import Verdict, decide
from duality.render.document import figure
from duality.report.building import build_report
from duality.solve.budget import Budget
from duality.solve.run import Run
from duality.svm.checks import constraints, evidence_of
from duality.svm.classifier import classifier
from duality.svm.gap import Fit
from duality.svm.overlap import Overlap
from duality.svm.partition import place
from duality.svm.report import (
    Answer,
    SvmReport,
    gap_section,
    inseparable,
    point_of,
    remarks,
    verified_summary,
)
from duality.svm.sample import Sample
from duality.svm.solvers.training import SMO, train
from duality.svm.solvers.watch import Watch

#: The solvers aim at this share of tol, and at least this low, since support vectors show only
#: at a small gap.
_SHARP, _AIM = 1e-3, 1e-9
#: A report plots the history, so that is recorded finely.
_STRIDE = 1.6


def solve(
    sample: Sample, budget: Budget, memory: float, verbose: bool
) -> tuple[SvmReport, Fit | None]:
    """The report, and the fit that it is about."""
    solver, tol, start = str(budget.solver), budget.tol, time.monotonic()
    watch = Watch(min(tol * _SHARP, _AIM), memory, budget.deadline, verbose=verbose, name=solver)
    watch.stride = _STRIDE
    found = train(sample, solver, watch)
    run = _run(solver, watch, time.monotonic() - start)
    if isinstance(found, Overlap):
        run = replace(run, status="infeasible", finding="confirmed")
        return replace(inseparable(sample, found, solver, tol), runs=(run,)), None
    fit = Fit.at(sample.task, found.beta, found.w, found.b)
    evidence, svm = evidence_of(sample, fit, tol), classifier(sample, fit, place(sample, fit))
    results = constraints(sample, fit, tol)
    is_verified = decide(evidence).verdict is Verdict.VERIFIED
    failed = failures(evidence.checks) or ["dual_feasibility"]
    run = replace(
        run,
        status="optimal" if found.relative_gap <= watch.tol else run.status,
        value=fit.dual,
        finding="optimal" if evidence.checks["strong_duality"].passed else "feasible",
    )
    advice = "a longer time limit" if watch.is_spent else "standardized features, or a smaller C"
    doubt = (
        f"the optimum lies between {figure(fit.dual)} and {figure(fit.primal)}, and the best "
        f"points found fail {', '.join(failed)}. Try {advice}."
    )
    return build_report(
        SvmReport,
        evidence,
        solver=solver,
        summary=verified_summary(fit.primal, svm) if is_verified else doubt,
        values=(fit.primal, fit.dual),
        point=point_of(sample, fit),
        constraints=results,
        sections=(gap_section(results, fit, is_closed=is_verified),),
        runs=(run,),
        notes=remarks(svm) if is_verified else (),
        svm=svm,
        history=tuple(watch.history),
        _answers=(Answer(solver, run.side, svm.margin, svm.b, svm.w, svm.partition),),
    ), fit


def _run(solver: str, watch: Watch, seconds: float) -> Run:
    settings = {"methods": ", then ".join(watch.methods), "tol": watch.tol}
    return Run(
        side="dual" if solver == SMO else "both",
        solver=solver,
        settings={**settings, "iterations": watch.iterations},
        status="stopped" if watch.is_spent else "inaccurate",
        time=seconds,
        polish_steps=watch.factorizations if solver == SMO else 0,
    )
