"""The report on a Lagrangian that keeps some constraints, and so gives a tighter bound."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from duality.convex.describe import named, prices_section
from duality.convex.search import Search
from duality.nonconvex.milp.branching import Optimum
from duality.nonconvex.milp.cutting_planes import DualFunction, ascend
from duality.nonconvex.milp.verification import ON_TRUST, Integers, curve_of, dual_value
from duality.optimality.verdict import Check, Verdict, gap_checks
from duality.render.document import figure
from duality.report.report import Report
from duality.report.results import SolverResult
from duality.solve.budget import Budget


def tightened(integers: Integers, kept: Collection[int], budget: Budget) -> Report:
    """With the blocks `kept` left as constraints in the Lagrangian."""
    model, tol = integers.model, budget.tol
    relaxed = Search(integers.derivation, replace(budget, deadline=budget.share(0.2))).run()
    if relaxed.verdict is not Verdict.VERIFIED:
        return integers.verify(replace(budget, runs=[]))
    budget = replace(budget, runs=list(relaxed.runs))
    optimum = Optimum(model, replace(budget, deadline=budget.share(0.4)))
    if optimum.point is None:
        return integers.verify(replace(budget, runs=[]))
    function, point = DualFunction(model, kept, budget), optimum.point
    layout = function.layout
    start = integers.prices(relaxed)
    ascent = ascend(function, np.where(layout.is_equality, start, start.clip(0.0)), point.point)
    scale = max(abs(point.value), min(1.0, point.objective_size(1.0)) or 1.0)
    rows, gap = function.cut(point.point)[1:], (point.value - ascent.value) / scale
    primal, dual, ceiling = (
        model.sense * v + 0.0 for v in (point.value, ascent.value, ascent.ceiling)
    )
    verdict = Verdict.INCONCLUSIVE
    summary = f"d* lies between {figure(dual)} and {figure(ceiling)}."
    if abs(gap) <= tol:
        verdict, summary = (
            Verdict.VERIFIED,
            f"the optimum is {figure(primal)}, and the dual function reaches it.",
        )
    elif (
        optimum.is_claimed
        and gap > 2 * tol
        and ascent.ceiling - ascent.value <= tol * max(scale, abs(dual))
    ):
        verdict, summary = (
            Verdict.GAP,
            f"the integer optimum is {figure(primal)}, and the bound {figure(dual)}.",
        )
    checks = {
        **gap_checks(gap, tol),
        "primal_feasibility": Check(point.error, tol),
        "complementary_slackness": Check(float(np.abs(ascent.prices * rows).sum()) / scale, tol),
    }
    results = layout.results(rows, ascent.prices, layout.is_equality | (rows >= -tol))
    labels = ", ".join(model.blocks[i].label for i in sorted(kept)) or "no constraint"
    how = (
        f"The Lagrangian keeps {labels}. Its {ascent.cuts} minimizations rest on HiGHS's "
        "search. "
        f"Pricing all constraints gives {figure(model.sense * dual_value(relaxed))}."
    )
    return Report(
        verdict=verdict,
        summary=summary,
        primal_value=primal,
        dual_value=dual,
        checks=checks,
        point=named(model, point.point),
        constraints=results,
        runs=tuple(budget.runs),
        solvers=(SolverResult("cutting planes", verdict, primal, dual, checks),),
        notes=(how, *[ON_TRUST] * (verdict is Verdict.GAP)),
        sections=(
            *curve_of(function, ascent.prices, optimum),
            *prices_section(results, model.sense),
        ),
        _constraint_ids=model.constraint_ids,
    )
