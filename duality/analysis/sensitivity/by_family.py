"""How each family of problems gets its shadow prices and its slopes in parameters.

| family | the prices are those of |
| --- | --- |
| convex | the verified optimum, refined to rounding |
| geometric | the convex problem in logarithms, converted back |
| with integers | the convex problem that is left when the integers are fixed |
| smooth, quadratic, plain functions | the KKT point that was found |
"""

from dataclasses import replace
from functools import singledispatch

import numpy as np

from duality.analysis.sensitivity.shadow_prices import NOT_LINEAR, PriceAnalysis
from duality.analysis.sensitivity.slopes import ConvexSlopes, IntegerSlopes, LocalSlopes, LogSlopes
from duality.conic.budget import Budget
from duality.judge.verdict import Verdict
from duality.report.from_evidence import evidence_of
from duality.report.report import Report
from duality.report.sensitivity import RowPrices, Sensitivity
from duality.report.tables import RIGHT_SIDE
from duality.runtime.deadline import Deadline
from duality.runtime.errors import UnsupportedError
from duality.search.convex.family import Convex
from duality.search.family import Family
from duality.search.flat_layout import Layout
from duality.search.geometric.family import Geometric
from duality.search.inner.inner_problem import optimum
from duality.search.integer.family import Integer
from duality.search.integer.integer_problem import with_integers_fixed
from duality.search.primal_dual.outcome import Outcome
from duality.search.quadratic.family import Quadratic
from duality.search.smooth.family import PlainFunctions, Smooth
from duality.search.smooth.function_problem import FunctionProblem

#: With no time limit, the intervals and ranges get this many seconds.
_SECONDS = 60.0
#: An infeasible convex problem has slopes too: those of its Farkas ray, for a feasibility cut.
_HAS_SLOPES = (Verdict.VERIFIED, Verdict.INFEASIBLE)
_FIXED = (
    "The integer variables are fixed at their optimal values, and the prices are those of the "
    "problem that is left. A change that makes other integers better is not seen."
)
_NOT_UNIQUE = "The optimum is not unique."
_LOCAL = "The problem is not convex, so these are the prices of this point, for small changes."
_DEPENDENT = (
    "The gradients of the active rows are dependent, so their prices may not be unique, and no "
    "intervals are given for them."
)
_NO_RADIUS = "A norm that is bounded by 0 has no price here, since its square has no gradient."


@singledispatch
def prices_of(family: Family, budget: Budget) -> Sensitivity:
    """Solve the problem in half of the time, and return its prices, if it has an optimum."""
    raise family.refusal("sensitivity")


@prices_of.register
def _convex(family: Convex, budget: Budget) -> Sensitivity:
    report, outcome = family.solve(_half(budget))
    prices = _at_optimum(report, outcome, budget) if report.optimal else Sensitivity(report)
    if report.verdict not in _HAS_SLOPES:
        return prices
    return replace(prices, _slopes=ConvexSlopes(family.problem, report, budget.tol))


@prices_of.register
def _geometric(family: Geometric, budget: Budget) -> Sensitivity:
    (report, outcome), prices = family.solve(_half(budget)), None
    if report.verdict is Verdict.VERIFIED:
        prices = _from_logarithms(family, outcome, _at_optimum(report, outcome, budget))
    if report.verdict not in _HAS_SLOPES:
        return Sensitivity(report)
    slopes = LogSlopes(family.program.form.problem, report, budget.tol)
    return replace(prices or Sensitivity(report), _slopes=slopes)


@prices_of.register
def _nonconvex(family: Integer | Quadratic | Smooth, budget: Budget) -> Sensitivity:
    report, model, tol = family.verify(_half(budget)), family.model, budget.tol
    if not model.integers:
        prices = _at_kkt_point(report, Layout.of(model), model.sense)
        if not _is_kkt_point(report):
            return prices
        return replace(prices, _slopes=LocalSlopes(family.problem, report, tol, model))
    if not (report.optimal and report.point):
        return Sensitivity(report)
    point = {twin.id: report.point[twin.name()] for _, twin in model.originals}
    outcome = with_integers_fixed(model, point, budget)
    miss = abs(optimum(outcome) - report.primal_value)
    if outcome.verdict is not Verdict.VERIFIED or miss > 2 * tol * evidence_of(report).scale:
        raise UnsupportedError("with its integers fixed, the problem was not verified")
    prices = _at_optimum(report, outcome, budget, (_FIXED,))
    # Other values of the integers may be optimal too.
    slopes, is_unique = IntegerSlopes(family.problem, report, tol), prices.is_unique and None
    return replace(prices, is_unique=is_unique, _slopes=slopes)


@prices_of.register
def _plain_functions(family: PlainFunctions, budget: Budget) -> Sensitivity:
    report = family.verify(_half(budget))
    return _at_kkt_point(report, FunctionProblem(family.problem).layout, 1.0)


def _half(budget: Budget) -> Budget:
    return replace(budget, deadline=budget.deadline.share(0.5))


def _at_optimum(
    report: Report, outcome: Outcome, budget: Budget, notes: tuple[str, ...] = ()
) -> Sensitivity:
    """Return the prices, intervals and ranges at a convex problem's verified optimum."""
    if outcome.verdict is not Verdict.VERIFIED or outcome.pair is None:
        return Sensitivity(report)
    if budget.deadline.left == np.inf:
        budget = replace(budget, deadline=Deadline.after(_SECONDS))
    analysis = PriceAnalysis(outcome, budget)
    rows, columns = analysis.rows(), analysis.columns()
    if any(source.is_reversible for _, source in outcome.pool.raw.model.sources):
        notes += (RIGHT_SIDE,)
    if (is_unique := analysis.is_unique) is False:
        notes += (
            _NOT_UNIQUE + " value_low and value_high give each variable's range." * bool(columns),
        )
    notes = (*notes, *analysis.notes)
    return Sensitivity(report, notes, is_unique=is_unique, _rows=rows, _columns=columns)


def _from_logarithms(family: Geometric, outcome: Outcome, logs: Sensitivity) -> Sensitivity:
    """Return the prices of a geometric program's rows, from those of their logarithms.

    A product is simpler in logarithms, so the other side of a row may count as its right side.
    """
    if logs._rows is None:
        return logs
    program, rows = family.program, list(logs._rows)
    for block, place in zip(family.model.blocks, program.form.places, strict=True):
        if place is None:
            continue
        if block.sources[0].direction != program.convex.sources[place][1].direction:
            own = rows[place]
            price, low, high = 0.0 - own.shadow_price, 0.0 - own.price_high, 0.0 - own.price_low
            rows[place] = replace(own, shadow_price=price, price_low=low, price_high=high)
    notes = tuple(dict.fromkeys((*logs.notes, NOT_LINEAR)))
    return replace(logs, notes=notes, _rows=program.prices(outcome, rows), _columns=())


def _is_kkt_point(report: Report) -> bool:
    is_stationary = report.optimal and evidence_of(report).stationary is not None
    return is_stationary or report.verdict in (Verdict.VERIFIED, Verdict.STATIONARY)


def _at_kkt_point(report: Report, layout: Layout, sense: float) -> Sensitivity:
    """Return the prices at a KKT point. They are unique if the active gradients are independent."""
    if not _is_kkt_point(report) or report.local is None:
        return Sensitivity(report)
    rows, notes = [], [_LOCAL]
    for group, result in zip(layout.groups, report.constraints, strict=True):
        source = group.source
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
