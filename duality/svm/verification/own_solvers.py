"""Running a built-in solver, SMO or NEWTON, and judging its answer like any other solver's."""

import time
from dataclasses import replace

from duality.conic.budget import Budget
from duality.conic.run import Run
from duality.model.arrays import Array
from duality.svm.problem.gap import Fit
from duality.svm.problem.overlap import Overlap
from duality.svm.solvers.dispatch import SMO, train
from duality.svm.solvers.fit_advice import remedies
from duality.svm.solvers.watch import Monitor
from duality.svm.svm_report import SideResult, SvmReport
from duality.svm.verification.fit_report import overlap_report, report_on_fit, with_runs
from duality.svm.verification.instance import Instance

#: The solvers aim at this share of tol, and at most at the second gap, since support vectors can be
#: told apart only at a small gap.
_SHARP, _AIM = 1e-3, 1e-9
#: A report plots the history, so that is recorded finely.
_STRIDE = 1.6


def fit_and_report(
    instance: Instance, budget: Budget, memory: float, verbose: bool, start: Array | None = None
) -> tuple[SvmReport, Fit | None]:
    """Solve, and return the report and the fit that it describes, if there is one.

    `budget` names the solver, tolerance and deadline. `memory` is in bytes, and `start` is a β to
    warm-start from.
    """
    solver, tol, began = str(budget.solver), budget.tol, time.monotonic()
    monitor = Monitor(
        min(tol * _SHARP, _AIM), memory, budget.deadline, verbose=verbose, name=solver
    )
    monitor.stride = _STRIDE
    sample = instance.sample
    found = train(sample, solver, monitor, start)
    run = _run(solver, monitor, time.monotonic() - began)
    if isinstance(found, Overlap):
        run = replace(run, status="infeasible", finding="confirmed")
        return with_runs(overlap_report(instance, found, solver, tol), [run]), None
    fit = Fit.at(sample.problem, found.beta, found.w, found.b)
    evidence = instance.evidence(fit, tol)
    finding = "optimal" if evidence.checks["strong_duality"].passed else "feasible"
    run = replace(
        run,
        status="optimal" if found.relative_gap <= monitor.tol else run.status,
        value=evidence.lower.value if evidence.lower else None,
        finding=finding if evidence.lower else "not feasible",
    )
    advice = (
        "a longer time limit"
        if monitor.is_spent
        else remedies(sample.X, sample.kernel.name, sample.machine, sample.is_hard)
    )
    report = with_runs(report_on_fit(instance, fit, evidence, solver, f"Try {advice}."), [run])
    if (svm := report.svm) is None:
        return report, None
    answer = SideResult(solver, run.side, svm.margin, svm.b, svm.w, svm.partition)
    return replace(report, history=tuple(monitor.history), _answers=(answer,)), fit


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
