"""Verdicts with integer variables: the Lagrangian bound beside the optimum that HiGHS finds."""

from dataclasses import replace

import cvxpy as cp
import numpy as np

from duality.convex.describe import describe, named, worst_violation
from duality.convex.outcome import Outcome
from duality.convex.search import Search
from duality.derive.derivation import derive_dual
from duality.derive.exposition import Exposition
from duality.errors import DualityError
from duality.model.arrays import Array
from duality.model.problem import Model
from duality.model.stacking import stack
from duality.nonconvex.curve import dual_curve
from duality.nonconvex.layout import flattened
from duality.nonconvex.milp.branching import Optimum, fraction, whole
from duality.nonconvex.milp.cutting_planes import DualFunction
from duality.optimality.points import PrimalDualPair, PrimalPoint
from duality.optimality.tolerances import LENIENT_FLOOR
from duality.optimality.verdict import Check, Verdict, judge, worst
from duality.render.document import Section, figure
from duality.report.report import Report
from duality.solve.budget import Budget

ON_TRUST = (
    "p* rests on HiGHS's search. Its point was checked, but nothing here shows that no integer "
    "point is better."
)
RELAXED = (
    "With every constraint priced, integrality does not tighten the bound, so this is also the "
    "dual of the continuous relaxation."
)
#: The dual function is plotted for at most this many variables.
_PLOTTED = 2000


class Integers:
    """`model` is not stacked, and holds no trace of integrality but its list."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.derivation = derive_dual(replace(model, blocks=tuple(stack(model.blocks))))
        self.exposition = Exposition(self.derivation)

    def verify(self, budget: Budget, given: dict[int, Array] | None = None) -> Report:
        model = self.derivation.model
        relaxed = Search(self.derivation, replace(budget, deadline=budget.share(0.5))).run()
        optimum, count = None, len(budget.runs)
        if relaxed.verdict is not Verdict.INFEASIBLE:
            goal = cp.Constant(0.0) if relaxed.verdict is Verdict.UNBOUNDED else None
            optimum = Optimum(model, budget, goal)
        outcome = replace(relaxed, runs=(*relaxed.runs, *budget.runs[count:]))
        point = None if optimum is None else optimum.point
        if optimum is not None:
            outcome = _with_point(outcome, optimum, point, budget.tol)
        if given is not None:
            point = PrimalPoint(model, whole(model, given), budget.tol, LENIENT_FLOOR)
            outcome = _with_given(
                replace(relaxed, runs=outcome.runs), optimum, point, fraction(model, given)
            )
        report = describe(outcome, self.exposition, budget.solver)
        checks = dict(report.checks)
        if point is not None:
            checks["integrality"] = Check(fraction(model, given or dict(point.point)), budget.tol)
            report = replace(report, point=named(model, given or point.point))
        curve: list[Section] = []
        if (
            relaxed.verdict is Verdict.VERIFIED
            and optimum is not None
            and optimum.point is not None
        ):
            function = DualFunction(self.model, (), budget)
            curve = curve_of(function, self.prices(relaxed), optimum)
        return replace(
            report,
            checks=checks,
            solvers=(replace(report.solvers[0], checks=checks),),
            notes=(*[ON_TRUST] * (outcome.verdict is Verdict.GAP), *report.notes, RELAXED),
            sections=(*curve, *report.sections),
        )

    def prices(self, relaxed: Outcome) -> Array:
        """The relaxation's multipliers, for the rows of the model that is not stacked."""
        pieces = [np.zeros(block.constraint.shape) for block in self.model.blocks]
        if relaxed.verdict is Verdict.VERIFIED and relaxed.balance is not None:
            stacked = self.derivation.model.sources
            for (i, own), (block, source) in zip(self.model.sources, stacked, strict=True):
                found = source.extract(relaxed.balance.dual.multipliers(block)[0])
                if own.rows is None:
                    pieces[i] = found
                else:
                    pieces[i].reshape(-1, order="F")[own.rows[own.rows >= 0]] = found[own.rows >= 0]
        return flattened(pieces)


def dual_value(relaxed: Outcome) -> float:
    return np.nan if relaxed.balance is None else relaxed.balance.dual.value


def _with_point(
    relaxed: Outcome, optimum: Optimum, point: PrimalPoint | None, tol: float
) -> Outcome:
    """The relaxation's outcome, with an integer point in the place of its own."""
    sense, is_settled = relaxed.evidence.raw.model.sense, relaxed.verdict is Verdict.VERIFIED
    if relaxed.verdict is Verdict.UNBOUNDED and point is not None:
        # For rational data, a ray of the relaxation can be scaled to join integer points (Meyer).
        return relaxed
    dual = dual_value(relaxed) if is_settled else np.nan
    bound = figure(sense * dual)
    if point is None:
        is_gap = optimum.is_empty and is_settled
        reason = (
            f"HiGHS finds that no integer point is feasible, while the Lagrangian bound is {bound}."
        )
        return Outcome(
            Verdict.GAP if is_gap else Verdict.INCONCLUSIVE,
            replace(relaxed.evidence, primals=[]),
            relaxed.runs,
            reason=reason if is_gap else "no feasible integer point was found.",
            values=(np.inf if is_gap else np.nan, dual),
        )
    value = figure(sense * point.value)
    outcome = Outcome(Verdict.INCONCLUSIVE, relaxed.evidence, relaxed.runs, given=point)
    if not is_settled or relaxed.balance is None:
        return replace(
            outcome, reason=f"the best integer point has {value}, but the dual was not settled."
        )
    balance = PrimalDualPair(point, relaxed.balance.dual)
    outcome = replace(outcome, balance=balance)
    if worst(judge(balance, tol)) <= 1:
        reason = f"the integer optimum is {value}, and the Lagrangian bound reaches it."
        return replace(outcome, verdict=Verdict.VERIFIED, reason=reason)
    is_best = optimum.point is not None and point.value - optimum.point.value <= tol * balance.scale
    if optimum.is_claimed and is_best and balance.gap > 2 * tol * balance.scale:
        reason = f"the integer optimum is {value}, and the Lagrangian bound {bound}."
        return replace(outcome, verdict=Verdict.GAP, reason=reason)
    return replace(outcome, reason=f"p* lies between {bound} and {value}; try a longer time limit.")


def _with_given(
    relaxed: Outcome, optimum: Optimum | None, point: PrimalPoint, fraction: float
) -> Outcome:
    tol, sense = relaxed.evidence.tol, point.model.sense
    outcome = Outcome(Verdict.REFUTED, relaxed.evidence, relaxed.runs, given=point)
    if relaxed.verdict is Verdict.VERIFIED and relaxed.balance is not None:
        outcome = replace(outcome, balance=PrimalDualPair(point, relaxed.balance.dual))
    if fraction > tol:
        return replace(
            outcome,
            reason=f"the point is infeasible: an entry is {fraction:.3g} from a whole number.",
        )
    if point.error > tol:
        return replace(outcome, reason=f"the point is infeasible: {worst_violation(point)}.")
    if optimum is None or relaxed.verdict is Verdict.UNBOUNDED:
        return replace(
            outcome,
            reason=f"no point is optimal: a checked ray shows the problem {relaxed.verdict}.",
        )
    best, scale = (
        optimum.point,
        outcome.balance.scale if outcome.balance else max(1.0, abs(point.value)),
    )
    if best is not None and point.value - best.value > tol * scale:
        values = (figure(sense * each.value) for each in (point, best))
        return replace(
            outcome,
            reason="the point is not optimal: its value is {}, and a feasible point has {}.".format(
                *values
            ),
        )
    if best is None or best.value - point.value > 2 * tol * scale:
        optimum.is_claimed = False  # The point that was given beats HiGHS's search.
    return _with_point(relaxed, optimum, point, tol)


def curve_of(function: DualFunction, prices: Array, optimum: Optimum) -> list[Section]:
    model, rows = function.model, function.rows
    if len(rows) != 1 or sum(v.size for v in model.variables) > _PLOTTED or optimum.point is None:
        return []

    def at(price: float) -> float:
        try:
            is_late = function.budget.is_spent
            return np.nan if is_late else function.at(price * np.eye(1, len(prices), rows[0])[0])[0]
        except DualityError:
            return np.nan

    name = "p*" if optimum.is_claimed else "the best value found"
    is_signed = not function.layout.is_equality[rows[0]]
    return dual_curve(
        at, float(prices[rows[0]]), is_signed, model.sense, (name, optimum.point.value)
    )
