"""Judge a solver's solution file as the solver meant it.

A file that prints six digits stands for every point that rounds to them. And a file that states its
objective makes a second claim, which shows whether its values are whole and fit the problem.
"""

from collections.abc import Callable
from dataclasses import replace
from math import nan

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.formats.points.saved_point import SavedPoint
from duality.formats.problems.imported import imported
from duality.judge.checks import Check
from duality.judge.evidence import Evidence
from duality.judge.points import PrimalPoint
from duality.judge.verdict import Verdict
from duality.model.arrays import Array
from duality.model.build import build_model
from duality.model.tolerances import GROSS
from duality.paper.typeset.document import figure
from duality.report.from_evidence import build_report
from duality.report.report import Report
from duality.search.classification import family_of
from duality.search.user_input import UserPoint, read_point
from duality.search.user_multipliers import GivenMultipliers

#: Judges a point, with any multipliers, at a tolerance.
Judge = Callable[[UserPoint, GivenMultipliers | None, float], Report]
#: Solvers print a value below this as 0.
_PRINTED_AS_ZERO = 1e-9


def judge_solution(
    problem: cp.Problem,
    saved: SavedPoint,
    point: UserPoint,
    given: GivenMultipliers | None,
    judge: Judge,
    budget: Budget,
) -> Report:
    """Return the report on a file's point and multipliers."""
    report = judge(point, given, budget.tol)
    if saved.digits and not report.optimal and len(problem.variables()) == 1:
        report = _allowing_for_digits(report, problem, saved.digits, point, given, judge, budget)
    if saved.objective is None:
        return report
    precision = max(budget.tol, 10.0 ** (1 - (saved.digits or 17)))
    value, miss = _stated_miss(problem, point, saved.objective)
    if not miss > precision:
        return report
    fault = (
        f"the file states the objective {figure(saved.objective)}, but its values give "
        f"{figure(value)}, so it is cut short, damaged or for another problem."
    )
    if report.verdict is Verdict.REFUTED:
        return replace(report, summary=f"{fault} As it stands, {report.summary}")
    return _withdrawn(report, "stated_objective", Check(miss, precision), fault)


def _stated_miss(problem: cp.Problem, point: UserPoint, stated: float) -> tuple[float, float]:
    """Return the point's value, and the stated one's distance from it relative to its terms.

    PuLP gives a solver the objective without its constant, and some tools negate a maximum.
    """
    model = build_model(cp.Problem(problem.objective), freeze=True, convex=False)
    own = {each.name() for each in problem.objective.variables()}
    values = read_point(model, {name: value for name, value in point.items() if name in own})
    if len(values) < len(model.variables):
        return nan, 0.0
    at, origin = (PrimalPoint(model, {k: c * x for k, x in values.items()}) for c in (1, 0))
    readings = np.array([at.value, at.value - origin.value])
    distance = np.nanmin(np.abs(np.abs(readings) - abs(stated)))
    return model.sense * at.value, float(distance / max(at.value_terms, abs(stated), 1.0))


def _allowing_for_digits(
    report: Report,
    problem: cp.Problem,
    digits: int,
    point: UserPoint,
    given: GivenMultipliers | None,
    judge: Judge,
    budget: Budget,
) -> Report:
    """Look for the best point that rounds to the file's, and judge that one at the full tolerance.

    Multipliers with few digits cannot certify it, so ours do, and theirs must be close to right.
    """
    (x,), alone = problem.variables(), judge(point, None, budget.tol) if given else report
    notes: tuple[str, ...] = ()
    if not alone.optimal:
        box = _rounding_box(problem, np.ravel(point[x.name()]), digits)
        boxed = cp.Problem(problem.objective, [*problem.constraints, *box])
        best = family_of(boxed).verify(replace(budget, runs=[]))
        if best.verdict in (Verdict.INCONCLUSIVE, Verdict.STATIONARY):
            fault = f"the file has only {digits} digits, too few to judge its point; save more."
            is_clear = judge(point, None, GROSS * 10.0**-digits).verdict is Verdict.REFUTED
            if is_clear or report.verdict is not Verdict.REFUTED:
                return report
            return _withdrawn(report, "digits", Check(10.0**-digits, 0.0), fault)
        if not best.optimal:
            return report
        point = {x.name(): best.point[x]}
        if not (alone := judge(point, None, budget.tol)).optimal:
            return report
        notes = (f"The file has {digits} digits. The point that was judged rounds to them.",)
    if given is not None:
        coarse = judge(point, given, max(budget.tol, GROSS * 10.0**-digits))
        if not coarse.optimal:
            return coarse
        notes += (f"The file's dual values are right to about its {digits} digits.",)
    return replace(alone, notes=(*notes, *alone.notes))


def _rounding_box(problem: cp.Problem, values: Array, digits: int) -> list[cp.Constraint]:
    """Return the constraints that x rounds to the values. Columns that were filled in are free."""
    (x,), rest = problem.variables(), imported(problem)
    places = np.setdiff1d(np.arange(x.size - rest.switch_count), list(rest.implied))
    entries, values = cp.vec(x, order="C")[places], values[places]
    exponents = np.floor(np.log10(np.maximum(np.abs(values), _PRINTED_AS_ZERO)))
    radius = 0.5 * 10.0 ** (exponents + 1 - digits) + _PRINTED_AS_ZERO
    return [entries >= values - radius, entries <= values + radius]


def _withdrawn(report: Report, name: str, check: Check, summary: str) -> Report:
    """Return an inconclusive report on the same point, in which this one check fails."""
    return build_report(
        Report,
        Evidence(tol=check.tolerance, checks={name: check}),
        solver=report.solvers[0].solver,
        summary=summary,
        values=(report.primal_value, nan),
        point=report.point,
        runs=report.runs,
    )
