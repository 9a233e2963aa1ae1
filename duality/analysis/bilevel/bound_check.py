"""Keep a verdict on a bilevel problem only if it does not depend on the big M.

The big M only removes points. So a better point or a ray holds without it, while an optimum, a lack
of feasible points, and the infeasibility of a given point each have to be shown again.
"""

from dataclasses import replace
from math import inf, nan

import cvxpy as cp
import numpy as np

from duality.analysis.bilevel.big_m import Bilevel, smaller_members
from duality.analysis.bilevel.branching import Better, ComplementaritySearch
from duality.conic.budget import Budget
from duality.judge.checks import Check
from duality.judge.evidence import weakened
from duality.judge.verdict import Fault, Verdict, decide
from duality.model.values import Point
from duality.paper.typeset.document import figure
from duality.report.from_evidence import evidence_of, rejudge, withdraw_bounds
from duality.report.report import Report
from duality.runtime.deadline import Deadline
from duality.runtime.messages import listed
from duality.search.classification import family_as_written
from duality.search.quadratic.quadratic_verdict import BRACKET
from duality.search.tree.global_verdict import without_proved_bounds

#: The check that fails if the big M was not shown to lose nothing.
BIG_M = "big_m"
#: With no time limit, the search gets this many seconds.
_SECONDS = 30.0


def with_bound_checked(report: Report, problem: cp.Problem, point: Point, budget: Budget) -> Report:
    """Return the report; or an inconclusive one that names the bound, if that may be at fault."""
    bilevel, evidence = Bilevel(problem), evidence_of(report)
    report = without_proved_bounds(report) if len(bilevel.bounds) else report
    if not len(bilevel.bounds) or report.verdict is Verdict.UNBOUNDED:
        return report
    if budget.deadline.left == inf:
        budget = replace(budget, deadline=Deadline.after(_SECONDS))
    sense = 1.0 if isinstance(problem.objective, cp.Minimize) else -1.0
    is_empty = any(each and each.value == inf for each in (evidence.lower, evidence.primal_floor))
    is_open = report.verdict is Verdict.INCONCLUSIVE
    if is_open and (evidence.upper is None or evidence.claim is not None):
        return _without_lower_bounds(report, bilevel)
    if report.verdict is Verdict.REFUTED:
        report = _on_refuted_point(report, bilevel, point, budget)
        if report.verdict is not Verdict.REFUTED or not is_empty:
            return report
    if report.verdict is Verdict.STATIONARY and not _is_active(bilevel, point, budget.tol):
        return _without_lower_bounds(report, bilevel)
    value = inf if is_empty else sense * report.primal_value
    search = ComplementaritySearch(bilevel, value, evidence.tol * evidence.scale, budget)
    is_settled = search.run()
    if (better := search.better) is not None and _is_cut_off(bilevel, better):
        return _withdrawn(report, _too_small(bilevel, better, sense))
    if is_open:
        return _without_lower_bounds(report, bilevel)
    if better is not None:
        found = figure(sense * better.value)
        summary = f"the search within {_named(bilevel)} missed a point with the value {found}."
        return _withdrawn(report, summary)
    if not is_settled:
        advice = " Try a longer time limit." if budget.is_spent else ""
        found = "no point is feasible" if is_empty else f"the value is {figure(sense * value)}"
        summary = f"within {_named(bilevel)}, {found}; but a better point may lie beyond it."
        return _withdrawn(report, summary + advice)
    lower, floor = (weakened(b, search.basis) for b in (evidence.lower, evidence.primal_floor))
    checks = {**evidence.checks, BIG_M: Check(0.0, evidence.tol)}
    report = rejudge(report, replace(evidence, lower=lower, primal_floor=floor, checks=checks))
    note = f"A search with no big M shows that {_named(bilevel)} cuts off no better point."
    return replace(report, notes=(*report.notes, note))


def _is_active(bilevel: Bilevel, point: Point, tol: float) -> bool:
    return bool(np.any(bilevel.members_at(point) >= (1 - tol) * bilevel.bounds))


def _is_cut_off(bilevel: Bilevel, better: Better) -> bool:
    return better.value == -inf or bool(np.any(better.members > bilevel.bounds))


def _named(bilevel: Bilevel) -> str:
    return f"the bound {listed(map(figure, dict.fromkeys(bilevel.bounds)))} of with_binaries"


def _too_small(bilevel: Bilevel, better: Better, sense: float) -> str:
    if better.value == -inf:
        return (
            f"{_named(bilevel)} hides a checked ray, along which the follower stays optimal and "
            "the objective improves without end. No bound is large enough."
        )
    k = int(np.argmax(better.members / bilevel.bounds))
    return (
        f"the bound {figure(bilevel.bounds[k])} of with_binaries is too small: it cuts off a point "
        f"with the value {figure(sense * better.value)}, where {bilevel.names[k]} is "
        f"{figure(better.members[k])}. Use a larger bound."
    )


def _on_refuted_point(report: Report, bilevel: Bilevel, point: Point, budget: Budget) -> Report:
    """Withdraw the refutation of a given point, if only the big M makes that infeasible."""
    members = bilevel.members_at(point)
    is_outside = decide(evidence_of(report)).fault in (Fault.INFEASIBLE, Fault.BEYOND_OPTIMUM)
    if not is_outside or np.all(members <= bilevel.bounds):
        return report
    piece = bilevel.problem(smaller_members(members))
    given = {v: point[v.id] for v in piece.variables() if v.id in point}
    if family_as_written(piece).check(given, None, budget)[0].verdict is Verdict.REFUTED:
        return report
    k = int(np.argmax(members / bilevel.bounds))
    summary = (
        f"the bound {figure(bilevel.bounds[k])} of with_binaries is too small to judge this point, "
        f"where {bilevel.names[k]} is {figure(members[k])}. Use a larger bound."
    )
    return _withdrawn(report, summary)


def _withdrawn(report: Report, summary: str) -> Report:
    failed = {BIG_M: Check(inf, evidence_of(report).tol)}
    return _without_dual_value(withdraw_bounds(report, failed, summary))


def _without_lower_bounds(report: Report, bilevel: Bilevel) -> Report:
    """Drop the bracket on p* from a report that claims no global optimum."""
    evidence = evidence_of(report)
    if evidence.lower is None and evidence.primal_floor is None:
        return report
    where = f"a better point may lie within {_named(bilevel)} or beyond it"
    summary = f"no optimum was shown, and {where}."
    if report.verdict is Verdict.STATIONARY:
        summary = f"the KKT conditions hold at {figure(report.primal_value)}, but {where}."
    report = replace(_without_dual_value(report), summary=summary)
    return rejudge(report, replace(evidence, lower=None, primal_floor=None), summary)


def _without_dual_value(report: Report) -> Report:
    """Drop the values that hold only within the big M: the dual's, and an infinite optimum."""
    primal = report.primal_value if np.isfinite(report.primal_value) else nan
    solvers = tuple(replace(s, primal_value=primal, dual_value=nan) for s in report.solvers)
    sections = tuple(s for s in report._sections if getattr(s, "title", "") != BRACKET)
    return replace(report, primal_value=primal, dual_value=nan, solvers=solvers, _sections=sections)
