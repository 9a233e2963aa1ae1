"""Running the judge's guard on a report or on a derived dual.

The guard compares our rewritten model with the problem as the user wrote it. If they differ, the
report is replaced by an inconclusive one that names the place.
"""

from collections.abc import Callable
from dataclasses import replace
from math import inf, nan

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.derive.derivation import Derivation
from duality.judge.checks import Check
from duality.judge.evidence import Evidence, without_witnesses
from duality.judge.guard.dual_check import validate_dual, validate_model
from duality.judge.guard.evidence_check import validate
from duality.judge.guard.row_comparison import Mismatch, Translation
from duality.judge.original.cvxpy_problem import Original
from duality.model.abstract_functions import standing_in
from duality.report.from_evidence import build_report, evidence_of
from duality.report.named_point import NamedPoint
from duality.report.report import Report
from duality.runtime.global_state import gc_paused, quietly
from duality.search.inner.optimum_values import Optima

#: The check that fails in a report whose model differs from the original.
ORIGINAL = "original"


def guarded(
    report: Report, problem: cp.Problem, translation: Translation, budget: Budget
) -> Report:
    """Return the report if its evidence holds for the user's own expressions; else withdraw it."""

    def run(evidence: Evidence) -> None:
        original = Original(problem, Optima(budget))
        point = {v.id: report.point[v] for v in original.variables if v in report.point}
        validate(original, translation, evidence, point, report.primal_value)

    return guarded_by(report, run)


@gc_paused()
def guarded_by(report: Report, run: Callable[[Evidence], None]) -> Report:
    """Return the report; or, if `run` raises Mismatch, an inconclusive one that says where."""
    evidence = evidence_of(report)
    try:
        with np.errstate(all="ignore"):
            run(evidence)
    except Mismatch as where:
        return build_report(
            Report,
            Evidence(tol=evidence.tol, checks={ORIGINAL: Check(inf, evidence.tol)}),
            solver=report.solvers[0].solver,
            summary=f"{where}, so nothing is concluded. Try writing that another way.",
            values=(nan, nan),
            point=NamedPoint({}),
            runs=tuple(replace(each, finding="unconfirmed") for each in report.runs),
        )
    return replace(report, _grounds=without_witnesses(evidence))


@quietly()
def require_faithful(
    problem: cp.Problem, translation: Translation, dual: Derivation | None = None
) -> None:
    """Raise Mismatch unless the model is the problem, and `dual` is that model's dual."""
    with standing_in():
        point, given = validate_model(problem, translation)
        if dual is not None:
            validate_dual(dual.cached_problem, dual, point, given)
