"""Extra checks for a problem that holds suprema, or the KKT conditions of a follower.

A supremum enters the outer problem as its dual, the robust counterpart. That is never below the
supremum, and has it as its closure if the set is not empty. So bounds on the outer problem hold for
the true one, and solving the inner problem again at the reported point confirms it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np

from duality.analysis.bilevel.big_m import BigM
from duality.conic.budget import Budget
from duality.derive.derivation import derive_dual
from duality.judge.checks import Check, worst
from duality.judge.verdict import Verdict
from duality.model.build import build_with
from duality.model.internals import given_name
from duality.model.private_copy import Copier
from duality.model.spaces import complete
from duality.model.values import Point
from duality.paper.typeset.document import Section, Table, figure
from duality.paper.writer import expression_text
from duality.report.from_evidence import with_checks, withdraw_bounds
from duality.report.report import Report, prepend_sections
from duality.report.tables import SHOWN
from duality.runtime.messages import listed
from duality.search.inner.inner_problem import InnerProblem, optimum, outer_value
from duality.search.primal_dual.given_point import judge_given
from duality.search.primal_dual.main_loop import Search
from duality.search.primal_dual.outcome import Outcome
from duality.search.primal_dual.outcome_report import point_rows

#: The verdicts whose point is an optimum, or a local one.
_SOLVED = (Verdict.VERIFIED, Verdict.GAP, Verdict.OPTIMAL, Verdict.STATIONARY)


def _noted(report: Report, *notes: str) -> Report:
    return replace(report, notes=(*report.notes, *notes))


def _warned(report: Report, warning: str) -> Report:
    return replace(report, summary=f"{report.summary} {warning}")


def _title(inner: InnerProblem) -> str:
    names = [expression_text(variable) for variable in inner.over if given_name(variable)]
    return f"the {inner.kind} over {listed(names)}" if names else f"the {inner.kind}"


def with_inner_problems(
    report: Report, inners: Sequence[InnerProblem], point: Point, budget: Budget
) -> Report:
    """Check that each supremum's set is not empty, and solve each again at the point."""
    for inner in {
        (*map(id, each.over), *map(id, each.constraints)): each for each in inners
    }.values():
        searches = inner.extent(replace(budget, runs=[]))
        found = {each.verdict for each in searches}
        if Verdict.INFEASIBLE in found:
            value = "−inf" if inner.kind == "supremum" else "+inf"
            summary = (
                f"the set of {_title(inner)} is empty, as a checked ray shows, so it is {value}."
            )
            return withdraw_bounds(report, {"inner_feasibility": Check(inf, budget.tol)}, summary)
        has_point = any(each.evidence.upper or each.pool.primal.feasible() for each in searches)
        if not has_point and (report.verdict is not Verdict.INCONCLUSIVE or not report.point):
            summary = f"no point was found in the set of {_title(inner)}, which may be empty."
            return withdraw_bounds(report, {"inner_feasibility": Check(inf, budget.tol)}, summary)
        if Verdict.UNBOUNDED in found and report.verdict is Verdict.INFEASIBLE:
            warning = f"The set of {_title(inner)} is unbounded, so it may be infinite everywhere."
            report = _warned(report, warning)
        elif Verdict.UNBOUNDED in found and inner.constraints:
            report = _noted(
                report,
                f"The set of {_title(inner)} is unbounded. Any point at which that makes it "
                "infinite counts as infeasible.",
            )
    is_solved = report.verdict in _SOLVED and np.isfinite(report.primal_value)
    return _solved_again(report, inners, point, budget) if is_solved else report


def _solved_again(
    report: Report, inners: Sequence[InnerProblem], point: Point, budget: Budget
) -> Report:
    """Add each inner problem's worst case to the report. A duality gap withdraws the verdict."""
    solved = list(_outcomes(inners, point, budget))
    gaps = {name: _gap(outcome) for name, outcome in solved}
    known = {name: gap for name, gap in gaps.items() if not np.isnan(gap)}
    if unknown := [name for name in gaps if name not in known]:
        report = _noted(report, f"At this point, {listed(unknown)} could not be solved again.")
    rows = tuple((name, figure(optimum(each)), _worst_case(each)) for name, each in solved[:SHOWN])
    remark = "Each inner problem was solved again at this point, apart from its counterpart."
    table = Table(("inner problem", "value", "worst case"), rows, numeric=(1,))
    report = prepend_sections(report, Section("Worst cases", (remark, table)))
    if not known:
        return report
    widest = max(known, key=known.__getitem__)
    checks = {"inner_duality": Check(known[widest], budget.tol)}
    if worst(checks) <= 1:
        return with_checks(report, checks)
    return withdraw_bounds(report, checks, f"at this point, {widest} has a duality gap.")


def _outcomes(
    inners: Sequence[InnerProblem], point: Point, budget: Budget
) -> Iterator[tuple[str, Outcome]]:
    value_of = partial(outer_value, point, budget)
    for number, inner in enumerate(inners, 1):
        name = _title(inner) + (f" ({number})" if len(inners) > 1 else "")
        for entry in range(inner.expression.size):
            own = f"entry {entry} of {name}" if inner.selector is not None else name
            yield own, inner.solve(value_of, entry, replace(budget, runs=[]))


def _gap(outcome: Outcome) -> float:
    """Return the relative duality gap, or NaN if it is not known."""
    if outcome.verdict is Verdict.VERIFIED:
        return outcome.evidence.checks["strong_duality"].value
    return np.nan if outcome.verdict is Verdict.INCONCLUSIVE else inf


def _worst_case(outcome: Outcome) -> str:
    if outcome.verdict is not Verdict.VERIFIED or outcome.pair is None:
        return str(outcome.verdict)
    rows = point_rows(outcome.pool.raw.model, outcome.pair.primal.point)
    return "; ".join(f"{name} = {value}" for name, value in rows)


def with_followers(report: Report, forms: Sequence[BigM], point: Point, budget: Budget) -> Report:
    """Check that each follower's answer is optimal."""
    budget = replace(budget, runs=[])
    for form in forms if report.verdict in _SOLVED and point else ():
        outcome = _follower_at(form, point, budget)
        error = worst(outcome.evidence.checks) * budget.tol
        if outcome.verdict is not Verdict.VERIFIED:
            failed = {
                "follower_optimality": Check(error if error > budget.tol else inf, budget.tol)
            }
            reason = outcome.reason or "its answer could not be confirmed."
            return withdraw_bounds(report, failed, f"for the follower, {reason}")
        report = with_checks(report, {"follower_optimality": Check(error, budget.tol)})
    return report


def _follower_at(form: BigM, point: Point, budget: Budget) -> Outcome:
    """Judge the follower's variables as a solution of its problem, with the leader's fixed."""
    value_of = partial(outer_value, point, budget)
    given = {each.id: each.value_from(value_of) for each in form.stand_ins}
    model = build_with(form.follower, Copier(freeze=True, given=given))
    known = {twin.id: point[own.id] for own, twin in model.originals if own.id in point}
    answer = complete(known, model.variables)
    return judge_given(Search(derive_dual(model), budget).run(), answer, None, budget)
