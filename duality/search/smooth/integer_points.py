"""The verdict on a nonlinear problem with integers. It has no lower bound until a tree adds one.

A point is judged with its integers rounded and then fixed, so that 1e-7 cannot switch on a big M.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from duality.conic.budget import Budget
from duality.judge.checks import Check
from duality.judge.claims import Nearness
from duality.judge.evidence import Evidence
from duality.judge.smooth_bounds import smooth_bound, smooth_claim
from duality.judge.verdict import Verdict, decide
from duality.model.arrays import Array
from duality.paper.typeset.document import figure
from duality.report.from_evidence import build_report
from duality.report.named_point import NamedPoint
from duality.report.report import Report
from duality.report.tables import point_section
from duality.search.integer.integrality import fix_integers
from duality.search.ipopt import IPOPT
from duality.search.smooth.graph_problem import GraphProblem
from duality.search.smooth.kkt import KktPoint
from duality.search.smooth.local_solvers import made_feasible
from duality.search.smooth.local_verdict import LocalFinding, local_summary
from duality.search.smooth.sparse_point import SparseFinding, SparsePoint


def integer_report(
    problem: GraphProblem, answers: Sequence[Array], given: Array | None, budget: Budget
) -> Report:
    """Return the report on the best of the search's answers, or on a point that is given."""
    found = (_repaired(problem, each, budget.tol) for each in answers)
    point = next((each for each in found if smooth_bound(each)), None)
    evidence = Evidence(tol=budget.tol, checks={}, upper=smooth_bound(point) if point else None)
    if point:
        checks = {"primal_feasibility": Check(point.infeasibility, budget.tol)}
        evidence = replace(evidence, scale=point.scale, checks=checks)
    summary = "" if point else "no feasible point with whole values for the integers was found."
    if given is not None:
        point = _with_integers_fixed(problem, given, budget.tol)
        off = float(np.abs(given - point.x).max())
        evidence, summary = _on_given(point, off, evidence)
    value = np.nan if point is None else problem.sense * point.value
    named = NamedPoint({}) if point is None else problem.layout.point(point.x)
    feasible = (
        f"a feasible point has the value {figure(value)}, and a local search found none better. "
        "With integers and nonlinear terms, it is not shown to be optimal."
    )
    return build_report(
        Report,
        evidence,
        solver=IPOPT,
        summary=summary or feasible,
        values=(value, np.nan),
        point=named,
        runs=tuple(budget.runs),
        sections=point_section(named),
    )


def _with_integers_fixed(problem: GraphProblem, x: Array, tol: float) -> KktPoint:
    x, model = np.where(problem.is_integer, np.round(x) + 0.0, x), problem.layout.model
    assert model is not None
    fixed = GraphProblem(fix_integers(model, problem.layout.values(x)))
    return (KktPoint if problem.is_dense else SparsePoint)(fixed, x, tol)


def _repaired(problem: GraphProblem, x: Array, tol: float) -> KktPoint:
    point = _with_integers_fixed(problem, x, tol)
    moved = point.made_feasible() if isinstance(point, SparsePoint) else made_feasible(point)
    return type(point)(point.problem, np.where(problem.is_integer, point.x, moved.x), tol)


def _on_given(point: KktPoint, off: float, known: Evidence) -> tuple[Evidence, str]:
    """Return the evidence on a point that was `off` from whole values, and any fault in it."""
    kind = SparseFinding if isinstance(point, SparsePoint) else LocalFinding
    finding, tol = kind(point, None, np.nan, None), point.tol  # type: ignore[arg-type]
    near = Nearness(False, off, point.basis) if off > tol else finding.near
    checks = {"primal_feasibility": Check(near.distance, tol), "integrality": Check(off, tol)}
    evidence = replace(known, checks=checks, scale=point.scale, claim=smooth_claim(point, near))
    if off > tol:
        return evidence, f"the point is infeasible: an entry is {off:.3g} from a whole number."
    if decide(evidence).verdict is Verdict.REFUTED:
        return evidence, local_summary(finding, evidence)
    doubt = "no feasible point was found near this one, and none was ruled out."
    return evidence, "" if near.is_feasible else doubt
