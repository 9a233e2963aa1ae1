"""The verdict on a nonconvex quadratic problem: p* lies between d* and the best point found.

The dual is an SDP (see `shor.py`). Solving it bounds d*, and suggests where local solves should
start. If the best point's value meets that bound, the point is a global optimum.
"""

from dataclasses import replace
from itertools import chain

import numpy as np

from duality.conic.budget import Budget
from duality.judge.checks import Check, gap_checks
from duality.judge.evidence import Bound, Evidence
from duality.judge.quadratic_bounds import dual_function
from duality.judge.verdict import Verdict, decide
from duality.model.arrays import Array
from duality.model.tolerances import GIVEN_NOISE
from duality.paper.typeset.document import Section, Table, figure
from duality.report.from_evidence import build_report
from duality.report.named_point import NamedPoint
from duality.report.report import Report
from duality.search.dual_plot import dual_curve
from duality.search.no_optimum import with_no_optimum
from duality.search.primal_dual.outcome_report import gap_words
from duality.search.quadratic import boolean_rounding
from duality.search.quadratic.conflict import with_conflict
from duality.search.quadratic.matrices import QuadraticProblem
from duality.search.quadratic.printed_dual import ShorExposition
from duality.search.quadratic.relaxation import Relaxation, best_dual_value, starts
from duality.search.quadratic.shor import ShorDual
from duality.search.smooth import local_verdict as local
from duality.search.smooth.graph_problem import GraphProblem
from duality.search.smooth.kkt import KktPoint
from duality.search.smooth.local_solvers import (
    RUNAWAY,
    find_kkt_point,
    made_feasible,
    polished_if_no_worse,
)
from duality.search.smooth.local_verdict import LocalFinding
from duality.search.smooth.multistart import local_answers, random_starts

_STARTS, _ROUNDINGS = 12, 200
#: The title of the section with the two bounds on the optimum.
BRACKET = "The bracket on p*"
#: A point to judge, and any multipliers for it.
Given = tuple[Array, Array | None]


def _is_boolean(problem: QuadraticProblem) -> bool:
    return sum(len(places) for _, places in problem.model.integers) == problem.side - 1


def _lower(point: KktPoint, relaxation: Relaxation) -> Bound | None:
    """Return the best bound on d*, from the dual function or from the SDP.

    Far from the origin, rounding can hide a slope, so the first counts only if the SDP agrees.
    """
    ours, allowed = best_dual_value(point, relaxation)[0], point.tol * point.scale
    if relaxation.upper is not None and relaxation.upper.high < ours.low - allowed:
        return relaxation.lower or (relaxation.upper if relaxation.upper.value == -np.inf else None)
    if relaxation.lower is not None and relaxation.lower.value > ours.value + allowed / 2:
        return relaxation.lower
    return ours if ours.value > -np.inf else None


def _closes(point: KktPoint, relaxation: Relaxation) -> bool:
    """Return whether the point is feasible, and its value meets the bound on d*."""
    lower = _lower(point, relaxation)
    is_near = lower is not None and abs(point.value - lower.value) <= point.tol * point.scale
    return bool(is_near and np.abs(point.x).max() < RUNAWAY and point.is_feasible_beyond_doubt())


def best_point(
    problem: QuadraticProblem, relaxation: Relaxation, budget: Budget, start: Array | None = None
) -> KktPoint | None:
    """The best feasible point from the start, or else from those that the relaxation suggests."""
    if start is not None:
        found = KktPoint(problem, start, budget.tol)
        return found if _is_boolean(problem) else polished_if_no_worse(found, budget)
    if _is_boolean(problem):
        x = boolean_rounding.best_by_rounding(problem, starts(problem, relaxation, _ROUNDINGS))
        return None if x is None else KktPoint(problem, x, budget.tol)
    best = None
    for start in chain(starts(problem, relaxation, _STARTS), [None]):
        if best is not None and (
            budget.is_spent or _closes(best, relaxation) or best.value < -RUNAWAY
        ):
            break
        start = _from_many_starts(problem, budget) if start is None else start
        point = find_kkt_point(problem, start, budget, ["SLSQP"])
        if point is not None and point.infeasibility <= budget.tol:
            is_tidier = (
                best is not None
                and point.error <= budget.tol < best.error
                and not best.beats(point)
            )
            best = point if best is None or is_tidier or point.beats(best) else best
    return best


def _from_many_starts(problem: QuadraticProblem, budget: Budget) -> Array:
    """Return Ipopt's best point, for when the relaxation's own starts leave a gap."""
    graph = GraphProblem(problem.model)
    answers = local_answers(graph, random_starts(graph, None), budget)
    return answers[0].x if answers and answers[0].is_feasible else np.zeros(problem.side - 1)


def _against_given(
    problem: QuadraticProblem, given: Given, best: KktPoint | None, budget: Budget
) -> tuple[LocalFinding, KktPoint | None]:
    """Examine a given point. Return the finding, and the best point that is now known."""
    finding = local.examine_given(problem, *given, budget)
    point, ours = finding.point, made_feasible(KktPoint(problem, given[0], budget.tol))
    if best is not None:
        is_lower = point.value - best.value > point.tol * point.scale
        if best.beats(point) or (is_lower and _is_boolean(problem)):
            finding = replace(finding, better=best)
    is_best = ours.is_feasible_beyond_doubt() and (best is None or ours.value < best.value)
    return finding, ours if is_best else best


def verify_quadratic(
    shor: ShorDual,
    relaxation: Relaxation,
    budget: Budget,
    given: Given | None = None,
    start: Array | None = None,
) -> Report:
    """Return the report on the problem, or on a point that is given for it."""
    problem = shor.quadratics
    best = best_point(problem, relaxation, budget, start)
    if best is not None and relaxation.value == np.inf:
        relaxation = Relaxation()  # A feasible point is better evidence than a ray.
    if given is not None:
        finding, best = _against_given(problem, given, best, budget)
    elif best is None:
        return _without_a_point(shor, relaxation, budget)
    elif np.abs(best.x).max() >= RUNAWAY or _is_boolean(problem):
        finding = LocalFinding(best, None, np.nan, None)
    else:
        finding = local.examine_point(best, budget)
        if finding.better is not None:
            finding = local.descend(problem, finding.better.x, budget, ["SLSQP"]) or finding
        best = finding.point
    has_own_multipliers = given is not None and given[1] is not None
    is_closed = best is not None and _closes(best, relaxation)
    if best is not None and is_closed and not has_own_multipliers:
        point = KktPoint(problem, finding.point.x, budget.tol, best_dual_value(best, relaxation)[1])
        finding = replace(finding, point=min(point, finding.point, key=lambda p: p.error > p.tol))
    lower = relaxation.lower if best is None else _lower(best, relaxation)
    evidence = local.local_evidence(finding, is_given=given is not None)
    evidence = _with_bounds(evidence, finding.point, best, lower, relaxation, has_own_multipliers)
    value = relaxation.value if lower is None else lower.value
    summary = _summary(finding, evidence, value, is_closed)
    report = local.describe_finding(finding, budget, evidence, summary, problem.sense * value)
    report = _with_sections(report, shor, finding.point, relaxation)
    if given is not None and best is None:
        return with_no_optimum(report, _without_a_point(shor, relaxation, budget))
    if given is not None and best is not None and best.value < -RUNAWAY:
        far = figure(problem.sense * best.value)
        summary = f"{report.summary} The problem looks unbounded: the value reaches {far}."
        return replace(report, summary=summary)
    return report


def _with_bounds(
    evidence: Evidence,
    point: KktPoint,
    best: KktPoint | None,
    lower: Bound | None,
    relaxation: Relaxation,
    has_own_multipliers: bool,
) -> Evidence:
    """Return the local evidence on the point, with what is known of p* and d*."""
    problem = point.problem
    assert isinstance(problem, QuadraticProblem)
    is_unbounded = relaxation.value == -np.inf and lower is None
    value = -np.inf if is_unbounded else np.nan if lower is None else lower.value
    if has_own_multipliers and lower is not None:
        # Multipliers that are given must show the bound themselves.
        value = dual_function(problem, point.multipliers, point.x, noise=GIVEN_NOISE)
    checks = {**gap_checks((point.value - value) / point.scale, point.tol), **evidence.checks}
    # On a cusp, a point that is feasible to rounding may be far from any that is feasible.
    is_sure = best is not None and (_is_boolean(problem) or best.is_feasible_beyond_doubt())
    evidence = replace(evidence, checks=checks, lower=lower if is_sure else None)
    evidence = replace(evidence, dual_ceiling=relaxation.upper)
    return replace(evidence, stationary=None) if _is_boolean(problem) else evidence


def _summary(finding: LocalFinding, evidence: Evidence, lower: float, is_closed: bool) -> str:
    point, problem, verdict = finding.point, finding.point.problem, decide(evidence).verdict
    assert isinstance(problem, QuadraticProblem)
    value, dual = figure(problem.sense * point.value), figure(problem.sense * lower)
    low, high = (dual, value) if problem.sense > 0 else (value, dual)
    if verdict is Verdict.VERIFIED:
        gap = gap_words(evidence)
        return f"the global optimum is {value}, with {gap}, though the problem is not convex."
    if verdict is Verdict.STATIONARY and not np.isnan(lower):
        return f"the KKT conditions hold at {value}, and p* lies between {low} and {high}."
    if verdict is Verdict.INCONCLUSIVE and finding.near.is_feasible:
        if is_closed and abs(point.value - lower) <= point.tol * point.scale:
            return "the value is the global optimum, but the point's multipliers do not show it."
        if _is_boolean(problem):
            return f"p* lies between {low} and {high}."
    return local.local_summary(finding, evidence)


def _with_sections(
    report: Report, shor: ShorDual, point: KktPoint, relaxation: Relaxation
) -> Report:
    """Add the bracket on p*, the plot of the dual function and the derivation to the report."""
    problem, dual = shor.quadratics, report.dual_value
    ends = (("the dual's bound", figure(dual)), ("the point's value", figure(report.primal_value)))
    sections = [Section(BRACKET, (Table(("from", "value"), ends, (1,)),))]
    if len(problem.is_equality) == 1 and np.isfinite(dual) and point.infeasibility <= point.tol:
        name = "p*" if report.verdict is Verdict.VERIFIED else "the point's value"
        sections += dual_curve(
            lambda multiplier: dual_function(problem, np.array([multiplier]), point.x),
            float(best_dual_value(point, relaxation)[1][0]),
            not problem.is_equality[0],
            problem.sense,
            (name, point.value),
        )
    unbounded = "The Lagrangian is unbounded for all multipliers, so the dual gives no bound."
    return replace(
        report,
        notes=(unbounded,) if problem.sense * dual == -np.inf else (),
        _sections=(*sections, *ShorExposition(shor).sections(), *report._sections),
    )


def _without_a_point(shor: ShorDual, relaxation: Relaxation, budget: Budget) -> Report:
    """Return the report for a problem in which no feasible point was found."""
    problem, lower = shor.quadratics, relaxation.lower
    dual = problem.sense * relaxation.value
    summary = (
        f"no feasible point was found, and the dual, at {figure(dual)}, does not rule one out."
    )
    if relaxation.value == np.inf:
        summary = "no point satisfies the constraints, as a checked ray of the dual shows."
    checks = {"primal_feasibility": Check(np.inf, budget.tol)}
    is_empty = lower is not None and lower.value == np.inf
    report = build_report(
        Report,
        Evidence(tol=budget.tol, checks=checks, lower=lower),
        solver=budget.solver or ", ".join(dict.fromkeys(run.solver for run in budget.runs)),
        summary=summary,
        values=(problem.sense * np.inf if is_empty else np.nan, dual),
        point=NamedPoint({}),
        runs=tuple(budget.runs),
        sections=tuple(ShorExposition(shor).sections()),
    )
    return with_conflict(report, problem, relaxation, budget) if is_empty else report
