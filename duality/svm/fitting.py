"""A report on what one of our own solvers finds. We trust it no more than any other."""

import time
from dataclasses import replace

from duality.model.arrays import Array
from duality.optimality.checks import failures
from duality.optimality.verdict import Verdict, decide
from duality.render.document import figure
from duality.report.building import build_report
from duality.solve.budget import Budget
from duality.solve.run import Run
from duality.svm.advice import remedies
from duality.svm.checks import constraint_results, fit_evidence
from duality.svm.classifier import classifier
from duality.svm.gap import Fit
from duality.svm.overlap import Overlap
from duality.svm.partition import partition_of
from duality.svm.report import (
    SideResult,
    SvmReport,
    fit_gap_section,
    inseparable,
    point_of,
    remarks,
    verified_summary,
)
from duality.svm.sample import Sample
from duality.svm.solvers.training import SMO, train
from duality.svm.solvers.watch import Monitor

#: The solvers aim at this share of tol, and at least this low, since support vectors show only
#: at a small gap.
_SHARP, _AIM = 1e-3, 1e-9
#: A report plots the history, so that is recorded finely.
_STRIDE = 1.6


def fit_and_report(
    sample: Sample, budget: Budget, memory: float, verbose: bool, start: Array | None = None
) -> tuple[SvmReport, Fit | None]:
    """The report, and the fit that it is about. `start` is a β to go on from."""
    solver, tol, began = str(budget.solver), budget.tol, time.monotonic()
    monitor = Monitor(
        min(tol * _SHARP, _AIM), memory, budget.deadline, verbose=verbose, name=solver
    )
    monitor.stride = _STRIDE
    found = train(sample, solver, monitor, start)
    run = _run(solver, monitor, time.monotonic() - began)
    if isinstance(found, Overlap):
        run = replace(run, status="infeasible", finding="confirmed")
        return replace(inseparable(sample, found, solver, tol), runs=(run,)), None
    fit = Fit.at(sample.problem, found.beta, found.w, found.b)
    evidence, svm = (
        fit_evidence(sample, fit, tol),
        classifier(sample, fit, partition_of(sample, fit)),
    )
    results = constraint_results(sample, fit, tol)
    is_verified = decide(evidence).verdict is Verdict.VERIFIED
    failed = failures(evidence.checks) or ["dual_feasibility"]
    run = replace(
        run,
        status="optimal" if found.relative_gap <= monitor.tol else run.status,
        value=fit.dual,
        finding="optimal" if evidence.checks["strong_duality"].passed else "feasible",
    )
    advice = (
        "a longer time limit"
        if monitor.is_spent
        else remedies(sample.X, sample.kernel.name, sample.machine, sample.is_hard)
    )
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
        sections=(fit_gap_section(results, fit, is_closed=is_verified),),
        runs=(run,),
        notes=remarks(svm) if is_verified else (),
        svm=svm,
        history=tuple(monitor.history),
        _answers=(SideResult(solver, run.side, svm.margin, svm.b, svm.w, svm.partition),),
    ), fit


def _run(solver: str, monitor: Monitor, seconds: float) -> Run:
    settings = {"methods": ", then ".join(monitor.methods), "tol": monitor.tol}
    return Run(
        side="dual" if solver == SMO else "both",
        solver=solver,
        settings={**settings, "iterations": monitor.iterations},
        status="stopped" if monitor.is_spent else "inaccurate",
        time=seconds,
        polish_steps=monitor.factorizations if solver == SMO else 0,
    )
