"""`sensitivity`: what a unit more on each right side is worth."""

from dataclasses import replace

import numpy as np

from duality.analysis.inner_report import audited
from duality.analysis.sensitivity.shadow_prices import NOT_LINEAR, Analysis
from duality.analysis.sensitivity.slopes import (
    ConvexSlopes,
    IntegerSlopes,
    LocalSlopes,
    LogSlopes,
    Slopes,
)
from duality.conic.budget import Budget
from duality.conic.solver_process import sharing_a_process
from duality.formats.problems.other_tools import as_problem
from duality.judge.verdict import Verdict
from duality.model.standard_form import Source
from duality.model.tolerances import DEFAULT_TOL
from duality.report.from_evidence import grounds_of
from duality.report.report import Report, with_provenance
from duality.report.sensitivity import RowPrices, Sensitivity
from duality.report.tables import RIGHT_SIDE
from duality.runtime.deadline import Deadline
from duality.runtime.errors import UnsupportedError
from duality.runtime.global_state import quietly
from duality.search.classification import Problem, family_of
from duality.search.families import Convex, Family, Functions, Geometric, Integer, Local, Quadratic
from duality.search.flat_layout import Layout
from duality.search.inner.inner_problem import optimum
from duality.search.integer.integer_problem import with_integers_fixed
from duality.search.primal_dual.outcome import Outcome
from duality.search.smooth.function_problem import FunctionProblem

#: With no time limit, the intervals and ranges get this many seconds. Each takes two solves.
_SECONDS = 60.0
_FIXED = (
    "The integer variables are fixed at their optimal values, and the prices are those of the "
    "problem that is left. A change that makes other integers better is not seen."
)
_LOCAL = "The problem is not convex, so these are the prices of this point, for small changes."
_DEPENDENT = (
    "The gradients of the active rows are dependent, so their prices may not be unique, and no "
    "intervals are given for them."
)
_NO_RADIUS = "A norm that is bounded by 0 has no price here, since its square has no gradient."


@quietly()
@sharing_a_process()
def sensitivity(
    problem: Problem, *, tol: float = DEFAULT_TOL, time_limit: float | None = None
) -> Sensitivity:
    """Verify the problem, and find each row's shadow price, d(optimum)/d(right side).

    Where a price is not unique, its interval is found. An LP also gets the range of each right side
    over which the price holds, reduced costs, and cost ranges. Integers are fixed at the optimum.
    """
    budget, problem = Budget.start(None, tol, time_limit), as_problem(problem)
    family = family_of(problem)
    prices = _prices(family, budget, time_limit)
    report = audited(prices.report, family, problem, budget)
    if report.verdict is not prices.report.verdict:
        return Sensitivity(report)
    return replace(prices, report=report, _slopes=_slopes(problem, family, report, tol))


def _slopes(problem: Problem, family: Family, report: Report, tol: float) -> Slopes | None:
    is_solved = report.verdict in (Verdict.VERIFIED, Verdict.GAP) and bool(report.point)
    if isinstance(family, Convex | Geometric):
        if report.verdict not in (Verdict.VERIFIED, Verdict.INFEASIBLE):
            return None
        if isinstance(family, Geometric):
            return LogSlopes(family.program.form.problem, report, tol)
        return ConvexSlopes(problem, report, tol)
    if not isinstance(family, Integer | Quadratic | Local):
        return None
    if family.model.integers:
        return IntegerSlopes(problem, report, tol) if is_solved else None
    is_stationary = report.verdict in (Verdict.VERIFIED, Verdict.STATIONARY)
    return LocalSlopes(problem, report, tol, family.model) if is_stationary else None


def _prices(family: Family, budget: Budget, time_limit: float | None) -> Sensitivity:
    first, tol = replace(budget, deadline=budget.deadline.share(0.5)), budget.tol
    outcome, report = (
        family.solve(first)
        if isinstance(family, Convex | Geometric)
        else (None, family.verify(first))
    )
    report = with_provenance(report, {"tol": tol, "time limit": time_limit}, family.data_hash())
    notes: tuple[str, ...] = ()
    if isinstance(family, Convex | Integer | Quadratic) and family.model.integers:
        if report.verdict not in (Verdict.VERIFIED, Verdict.GAP) or not report.point:
            return Sensitivity(report)
        point = {twin.id: report.point[twin.name()] for _, twin in family.model.originals}
        outcome, notes = with_integers_fixed(family.model, point, budget), (_FIXED,)
        miss = abs(optimum(outcome) - report.primal_value)
        if outcome.verdict is not Verdict.VERIFIED or miss > 2 * tol * grounds_of(report).scale:
            raise UnsupportedError("with its integers fixed, the problem was not verified")
    if outcome is None:
        return _local(family, report)
    if not report.optimal or outcome.verdict is not Verdict.VERIFIED or outcome.pair is None:
        return Sensitivity(report)
    if time_limit is None:
        budget = replace(budget, deadline=Deadline.after(_SECONDS))
    prices = _convex(report, outcome, budget, notes)
    return _geometric(family, outcome, prices) if isinstance(family, Geometric) else prices


def _convex(
    report: Report, outcome: Outcome, budget: Budget, notes: tuple[str, ...]
) -> Sensitivity:
    analysis = Analysis(outcome, budget)
    rows, columns = analysis.rows(), analysis.columns()
    if any(source.is_reversible for _, source in outcome.pool.raw.model.sources):
        notes += (RIGHT_SIDE,)
    return Sensitivity(report, (*notes, *analysis.notes), _rows=rows, _columns=columns)


def _geometric(family: Geometric, outcome: Outcome, logs: Sensitivity) -> Sensitivity:
    """The prices of a geometric program's rows, from those of their logarithms.

    A product is simpler in logarithms, so a row's right side may be another one there.
    """
    program, rows = family.program, list(logs._rows or ())
    for block, place in zip(family.model.blocks, program.form.places, strict=True):
        if place is None:
            continue
        if block.sources[0].direction != program.convex.sources[place][1].direction:
            own = rows[place]
            price, low, high = 0.0 - own.shadow_price, 0.0 - own.price_high, 0.0 - own.price_low
            rows[place] = replace(own, shadow_price=price, price_low=low, price_high=high)
    notes = tuple(dict.fromkeys((*logs.notes, NOT_LINEAR)))
    return replace(logs, notes=notes, _rows=program.prices(outcome, rows), _columns=())


def _local(family: Family, report: Report) -> Sensitivity:
    """The prices at a KKT point, which are unique if the active gradients are independent."""
    if report.verdict not in (Verdict.VERIFIED, Verdict.STATIONARY) or report.local is None:
        return Sensitivity(report)
    if isinstance(family, Functions):
        layout, sense = FunctionProblem(family.problem).layout, 1.0
    else:
        assert isinstance(family, Quadratic | Local)
        layout, sense = Layout.of(family.model), family.model.sense
    rows, notes = [], [_LOCAL]
    for group, result in zip(layout.groups, report.constraints, strict=True):
        source: Source = group.source
        prices = sense * source.direction * result.price.ravel() + 0.0
        if not source.direction:
            prices, notes = prices + np.nan, [*notes, _NO_RADIUS]
        ends = np.where(report.local.licq | ~result.active.ravel(), prices, np.nan)
        unknown = np.full(len(prices), np.nan)
        rows.append(RowPrices(source.label, source.names, prices, ends, ends, unknown, unknown))
    if any(group.source.is_reversible for group in layout.groups):
        notes.append(RIGHT_SIDE)
    if not report.local.licq:
        notes.append(_DEPENDENT)
    return Sensitivity(report, (*dict.fromkeys(notes), NOT_LINEAR), _rows=rows)
