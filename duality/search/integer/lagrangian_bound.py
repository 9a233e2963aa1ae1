"""The report for `Lagrangian.maximize`: the best bound when some constraints are kept unpriced."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from duality.conic.budget import Budget
from duality.judge.checks import Check, gap_checks
from duality.judge.claims import unverified_bound
from duality.judge.evidence import Evidence
from duality.judge.local_units import offset_of
from duality.judge.points import scale_of
from duality.judge.verdict import Verdict, decide
from duality.paper.typeset.document import figure
from duality.report.from_evidence import build_report
from duality.report.report import Report
from duality.report.tables import multipliers_section
from duality.search.integer.branch_and_bound import IntegerSearch
from duality.search.integer.cutting_planes import DualFunction, ascend
from duality.search.integer.integer_problem import ON_TRUST, IntegerProblem, curve_of
from duality.search.primal_dual.outcome_report import named_point


def best_lagrangian_bound(
    integers: IntegerProblem, kept: Collection[int], budget: Budget
) -> Report:
    """Return the report on the best bound, with the blocks `kept` left as constraints."""
    model, tol = integers.model, budget.tol
    relaxed = integers.relax(budget, 0.2)
    if relaxed.verdict is not Verdict.VERIFIED or relaxed.evidence.lower is None:
        return integers.verify(replace(budget, runs=[]))
    budget = replace(budget, runs=list(relaxed.runs))
    optimum = IntegerSearch(model, replace(budget, deadline=budget.deadline.share(0.4)))
    if optimum.point is None:
        return integers.verify(replace(budget, runs=[]))
    function, point = DualFunction(model, kept, budget), optimum.point
    layout = function.layout
    start = integers.multipliers(relaxed)
    ascent = ascend(function, np.where(layout.is_equality, start, start.clip(0.0)), point.point)
    scale = scale_of(point, point.value)
    rows, gap = function.cut(point.point)[1:], (point.value - ascent.value) / scale
    primal, dual, ceiling = (
        model.sense * v + 0.0 for v in (point.value, ascent.value, ascent.ceiling)
    )
    checks = {
        **gap_checks(gap, tol),
        "primal_feasibility": Check(point.error, tol),
        "complementary_slackness": Check(
            float(np.abs(ascent.multipliers * rows).sum()) / scale, tol
        ),
    }
    is_tight = ascent.ceiling - ascent.value <= tol * max(
        scale, abs(ascent.value - offset_of(model))
    )
    evidence = Evidence(
        tol=tol,
        scale=scale,
        checks=checks,
        upper=point.bound(),
        lower=unverified_bound(ascent.value),
        primal_floor=unverified_bound(optimum.floor),
        dual_ceiling=unverified_bound(ascent.ceiling) if is_tight else None,
    )
    verdict = decide(evidence).verdict
    summary = {
        Verdict.VERIFIED: f"the optimum is {figure(primal)}, and the dual function reaches it.",
        Verdict.GAP: f"the integer optimum is {figure(primal)}, and the bound {figure(dual)}.",
    }.get(verdict, f"d* lies between {figure(dual)} and {figure(ceiling)}.")
    results = layout.results(rows, ascent.multipliers, layout.is_equality | (rows >= -tol))
    labels = ", ".join(model.blocks[i].label for i in sorted(kept)) or "no constraint"
    how = (
        f"The Lagrangian keeps {labels}. Its {ascent.cuts} minimizations rest on HiGHS's "
        "search. "
        f"Pricing all constraints gives {figure(model.sense * relaxed.evidence.lower.value)}."
    )
    return build_report(
        Report,
        evidence,
        solver="cutting planes",
        summary=summary,
        values=(primal, dual),
        point=named_point(model, point.point),
        constraints=results,
        runs=tuple(budget.runs),
        notes=(how, ON_TRUST) if verdict is Verdict.GAP else (how,),
        sections=(
            *curve_of(function, ascent.multipliers, optimum),
            *multipliers_section(results, model.sense, is_relaxed=bool(model.integers)),
        ),
        _constraint_ids=model.constraint_ids,
    )
