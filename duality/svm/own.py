"""A report on what one of our own solvers finds. We trust it no more than any other."""

import time
from dataclasses import replace

from duality.optimality.tolerances import SHARP
from duality.optimality.verdict import Verdict
from duality.render.document import figure
from duality.report.results import SolverResult
from duality.solve.budget import Budget
from duality.solve.run import Run
from duality.svm.classifier import classifier
from duality.svm.gap import Fit
from duality.svm.judging import constraints, judge
from duality.svm.overlap import Overlap
from duality.svm.placement import place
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

#: The solvers aim at least this low, since support vectors show only at a small gap.
_AIM = 1e-9
#: A report plots the history, so that is recorded finely.
_STRIDE = 1.6


def solve(
    sample: Sample, budget: Budget, memory: float, verbose: bool
) -> tuple[SvmReport, Fit | None]:
    """The report, and the fit that it is about."""
    solver, tol, start = str(budget.solver), budget.tol, time.monotonic()
    watch = Watch(min(tol * SHARP, _AIM), memory, budget.deadline, verbose=verbose, name=solver)
    watch.stride = _STRIDE
    found = train(sample, solver, watch)
    run = _run(solver, watch, time.monotonic() - start)
    if isinstance(found, Overlap):
        run = replace(run, status="infeasible", finding="confirmed")
        return replace(inseparable(sample, found, solver, tol), runs=(run,)), None
    fit = Fit.at(sample.task, found.beta, found.w, found.b)
    checks, svm = judge(fit, tol), classifier(sample, fit, place(sample, fit))
    results = constraints(sample, fit, tol)
    failed = [name for name, check in checks.items() if not check.passed]
    verdict = Verdict.INCONCLUSIVE if failed else Verdict.VERIFIED
    run = replace(
        run,
        status="optimal" if found.relative_gap <= watch.tol else run.status,
        value=fit.dual,
        finding="optimal" if checks["strong_duality"].passed else "feasible",
    )
    advice = "a longer time limit" if watch.is_spent else "standardized features, or a smaller C"
    doubt = (
        f"the optimum lies between {figure(fit.dual)} and {figure(fit.primal)}, and the best "
        f"points found fail {', '.join(failed)}. Try {advice}."
    )
    return SvmReport(
        verdict=verdict,
        summary=doubt if failed else verified_summary(fit.primal, svm),
        primal_value=fit.primal,
        dual_value=fit.dual,
        checks=checks,
        point=point_of(sample, fit),
        constraints=results,
        sections=(gap_section(results, fit, is_closed=not failed),),
        runs=(run,),
        solvers=(SolverResult(solver, verdict, fit.primal, fit.dual, checks),),
        notes=() if failed else remarks(svm),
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
