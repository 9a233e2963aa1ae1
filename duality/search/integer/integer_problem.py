"""The verdict on a mixed-integer linear problem: its Lagrangian bound beside HiGHS's optimum.

With every constraint priced, that bound is the optimum of the continuous relaxation, which is
verified as a convex problem. An integer point that reaches it is `verified`. Otherwise the verdict
is `gap`, and only HiGHS's search says that no integer point is better.
"""

from dataclasses import replace

import numpy as np

from duality.conic.budget import Budget
from duality.derive.derivation import derive_dual
from duality.judge.checks import Check, gap_checks, unmeasured
from duality.judge.claims import Nearness, unverified_bound
from duality.judge.evidence import Basis, Evidence
from duality.judge.points import PrimalDualPair, PrimalPoint, scale_of
from duality.judge.rays import integer_unboundedness_bound
from duality.judge.verdict import Verdict
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.convexity import require_convex
from duality.model.stacking import stack
from duality.model.standard_form import Model
from duality.model.trees import variables_in
from duality.model.values import Point
from duality.paper.exposition import Exposition
from duality.paper.typeset.document import Section, figure
from duality.report.report import Report
from duality.report.tables import binding_section
from duality.runtime.errors import DualityError, NotConvexError, UnsupportedError
from duality.search.dual_plot import dual_curve
from duality.search.flat_layout import Layout, flattened
from duality.search.integer import conditional_rows
from duality.search.integer.branch_and_bound import IntegerSearch
from duality.search.integer.conflict import integer_conflict
from duality.search.integer.cutting_planes import DualFunction
from duality.search.integer.integrality import fix_integers, fractionality, round_integers
from duality.search.primal_dual.active_rows import constraint_results
from duality.search.primal_dual.candidates import primal_candidates
from duality.search.primal_dual.given_point import evidence_on_given, given_summary
from duality.search.primal_dual.main_loop import Search
from duality.search.primal_dual.model_prover import Prover
from duality.search.primal_dual.nearest_point import nearness
from duality.search.primal_dual.outcome import Outcome
from duality.search.primal_dual.outcome_report import describe, gap_words, named_point
from duality.search.primal_dual.scaling_advice import scaling_note

ON_TRUST = (
    "p* rests on HiGHS's search. Its point was checked, but nothing here shows that no integer "
    "point is better."
)
RELAXED = (
    "With every constraint priced, integrality does not tighten the bound, so this is also the "
    "dual of the continuous relaxation, and the multipliers are the relaxation's."
)
#: The dual function is plotted for at most this many variables.
_PLOTTED = 2000


class IntegerProblem:
    """A MILP, with the dual of its relaxation.

    The model's variables are continuous, and `model.integers` lists the entries that must be whole.
    """

    def __init__(self, model: Model) -> None:
        self.model, self._linear = model, conditional_rows.left_out(model)
        self._is_conditional = bool(conditional_rows.positions(model))
        self.derivation = derive_dual(replace(model, blocks=tuple(stack(self._linear.blocks))))
        self.exposition = Exposition(self.derivation.model)

    def relax(self, budget: Budget, share: float) -> Outcome:
        """Solve the continuous relaxation, in this share of the remaining time."""
        own = replace(budget, deadline=budget.deadline.share(share))
        return Search(self.derivation, own, prover=Prover(self._linear)).run()

    def verify(
        self, budget: Budget, given: Point | None = None, start: Point | None = None
    ) -> Report:
        """Return the report on the problem, or on a `given` point. `start` is a good one."""
        model, relaxed = self.model, self.relax(budget, 0.5)
        optimum, count = None, len(budget.runs)
        # Without its conditional rows, a problem that has an optimum may be unbounded.
        is_unbounded = relaxed.verdict is Verdict.UNBOUNDED and not self._is_conditional
        if is_unbounded:
            optimum = IntegerSearch(replace(model, objective=al.number(0.0)), budget)
        elif relaxed.verdict is not Verdict.INFEASIBLE:
            optimum = IntegerSearch(model, budget, start)
        outcome = relaxed if optimum is None else _with_optimum(relaxed, optimum, is_unbounded)
        if given is not None:
            outcome = self._with_given(outcome, given, budget)
        if (point := given or (outcome.given.point if outcome.given else None)) is not None:
            checks = {
                **outcome.evidence.checks,
                "integrality": Check(fractionality(model, point), budget.tol),
            }
            outcome = replace(outcome, evidence=replace(outcome.evidence, checks=checks))
        outcome = replace(outcome, runs=(*relaxed.runs, *budget.runs[count:]))
        report = describe(
            replace(outcome, reason=outcome.reason or _summary(outcome)),
            self.exposition,
            budget.solver,
        )
        notes = [ON_TRUST] if report.evidence is Basis.SEARCH and point is not None else []
        if optimum is not None and (optimum.was_misled or not optimum.is_claimed):
            notes += scaling_note(self._linear)
        sections: list[Section] = []
        if relaxed.verdict is Verdict.VERIFIED and optimum and not self._is_conditional:
            sections = curve_of(DualFunction(model, (), budget), self.multipliers(relaxed), optimum)
        if report.verdict in (Verdict.VERIFIED, Verdict.GAP, Verdict.OPTIMAL) and point is not None:
            sections = [*self._binding(point, budget), *sections]
        elif report.verdict is Verdict.GAP:
            report = self._with_conflict(report, relaxed, budget)
        return replace(
            report,
            point=report.point if given is None else named_point(model, given),
            notes=tuple(dict.fromkeys((*notes, *report.notes, RELAXED))),
            _sections=(*sections, *report._sections),
        )

    def _binding(self, point: Point, budget: Budget) -> list[Section]:
        """Return the rows that bind the continuous variables, if any, with the integers fixed."""
        model = self.model
        if sum(len(places) for _, places in model.integers) == sum(v.size for v in model.variables):
            return []
        fixed = with_integers_fixed(model, point, budget)
        if fixed.verdict is not Verdict.VERIFIED or fixed.pair is None:
            return []
        results, sources = constraint_results(fixed.pair, budget.tol), fixed.pool.raw.model.sources
        priced = [replace(each, active=each.active & (each.price != 0)) for each in results]
        how = ", with the integers fixed at their optimal values"
        return binding_section(priced, [source for _, source in sources], model.sense, how)

    def _with_conflict(self, report: Report, relaxed: Outcome, budget: Budget) -> Report:
        """The report on a problem with no integer point. The rows in conflict count as active."""
        layout, conflict = Layout.of(self.model), integer_conflict(self.model, budget)
        unknown = np.full(len(conflict.rows), np.nan)
        finding = "By HiGHS's search, no point with whole values for the integers meets these rows."
        return replace(
            report,
            summary=f"{report.summary} {conflict.sentence(layout)}",
            constraints=layout.results(unknown, self.multipliers(relaxed), conflict.rows),
            _sections=(conflict.section(layout, "The conflict", finding), *report._sections),
        )

    def _with_given(self, ours: Outcome, given: Point, budget: Budget) -> Outcome:
        """Judge a given point, with its integer entries rounded and then fixed."""
        rounded, off = round_integers(self.model, given), fractionality(self.model, given)
        point, known = PrimalPoint(self.derivation.model, rounded), ours.evidence
        fixed = PrimalPoint(fix_integers(self.model, rounded), rounded)
        if off > budget.tol:
            near, fault = Nearness(False, off), f"an entry is {off:.3g} from a whole number"
        else:
            near, fault = nearness(fixed, primal_candidates(fixed.model, budget), budget), ""
        duals = [] if ours.pair is None else [ours.pair.dual]
        pair, evidence = evidence_on_given(known, point, near, duals)
        floor = known.primal_floor
        is_below = floor and floor.value - point.value > 2 * budget.tol * evidence.scale
        if is_below and near.is_feasible is not False:
            floor = None  # The point that was given beats the search.
        evidence = replace(evidence, primal_floor=floor, dual_ceiling=known.dual_ceiling)
        outcome = Outcome(evidence, ours.pool, (), pair, given=point)
        if known.lower is None and known.dual_ceiling and ours.values:
            outcome = replace(outcome, values=(point.value, ours.values[1]))
        is_own = outcome.verdict is Verdict.REFUTED or near.is_feasible is None
        return replace(outcome, reason=given_summary(evidence, fixed, fault) if is_own else "")

    def multipliers(self, relaxed: Outcome) -> Array:
        """Return the relaxation's multipliers, for the rows of the model that is not stacked."""
        pieces = [np.zeros(block.constraint.shape) for block in self.model.blocks]
        if relaxed.verdict is Verdict.VERIFIED and relaxed.pair is not None:
            stacked = self.derivation.model.sources
            for (i, own), (block, source) in zip(self.model.sources, stacked, strict=True):
                own.insert(pieces[i], source.extract(relaxed.pair.dual.multipliers(block)[0]))
        return flattened(pieces)


def with_integers_fixed(model: Model, point: Point, budget: Budget) -> Outcome:
    """Solve the convex problem that is left when the integers are fixed as in the point."""
    fixed = fix_integers(model, round_integers(model, point))
    try:
        require_convex(fixed.objective, fixed.sense, fixed.blocks)
    except NotConvexError:
        raise UnsupportedError("with its integers fixed, the problem is still not convex") from None
    # The bounds that an integer variable's attributes imply have nothing left to say.
    blocks = [
        b for b in fixed.blocks if b.sources[0].position is not None or variables_in(*b.sides)
    ]
    fixed = replace(fixed, blocks=tuple(stack(blocks)), integers=(), booleans=())
    return Search(derive_dual(fixed), replace(budget, runs=[])).run()


def _with_optimum(relaxed: Outcome, optimum: IntegerSearch, is_unbounded: bool) -> Outcome:
    """The relaxation's outcome, with what the integer search found in the place of its point."""
    known, tol, model = relaxed.evidence, relaxed.evidence.tol, relaxed.pool.raw.model
    if optimum.point is not None and known.upper and is_unbounded:
        upper = integer_unboundedness_bound(known.upper, PrimalPoint(model, optimum.point.point))
        return replace(relaxed, evidence=replace(known, upper=upper))
    is_settled = relaxed.verdict is Verdict.VERIFIED
    lower = known.lower if is_settled else None
    has_no_dual = relaxed.verdict is Verdict.UNBOUNDED and not is_unbounded
    evidence = Evidence(
        tol=tol,
        checks=unmeasured(tol),
        lower=lower,
        primal_floor=unverified_bound(optimum.floor),
        dual_ceiling=known.upper if is_settled or has_no_dual else None,
    )
    dual = -np.inf if has_no_dual else np.nan if lower is None else lower.value
    if optimum.point is None:
        primal = np.inf if optimum.floor == np.inf and evidence.dual_ceiling else np.nan
        evidence = replace(evidence, checks={**evidence.checks, **gap_checks(primal - dual, tol)})
        return Outcome(evidence, relaxed.pool, (), values=(primal, dual))
    point, pair = PrimalPoint(model, optimum.point.point), None
    checks = {**evidence.checks, "primal_feasibility": Check(point.error, tol)}
    if is_settled and relaxed.pair is not None:
        checks = (pair := PrimalDualPair(point, relaxed.pair.dual)).checks(tol)
    scale = scale_of(point, point.value if lower is None else dual)
    scale = max(scale, scale_of(point, point.value)) if point.value - dual > tol * scale else scale
    evidence = replace(evidence, scale=scale, checks=checks, upper=optimum.point.bound())
    return Outcome(evidence, relaxed.pool, (), pair, given=point, values=(point.value, dual))


def _summary(outcome: Outcome) -> str:
    """Return the verdict as a sentence, or "" where the relaxation's own sentence will do."""
    evidence, sense = outcome.evidence, outcome.pool.raw.model.sense
    if outcome.verdict in (Verdict.INFEASIBLE, Verdict.UNBOUNDED):
        return ""
    dual = np.nan if outcome.values is None else outcome.values[1]
    dual = dual if evidence.lower is None else evidence.lower.value
    bound = None if np.isnan(dual) else figure(sense * dual)
    if outcome.given is None:
        if outcome.verdict is Verdict.GAP:
            return f"HiGHS finds no feasible integer point, and the Lagrangian bound is {bound}."
        return "no feasible integer point was found."
    value = figure(sense * outcome.given.value)
    if outcome.verdict is Verdict.VERIFIED:
        gap = gap_words(evidence)
        return f"the integer optimum is {value}, and the Lagrangian bound reaches it with {gap}."
    if outcome.verdict is Verdict.GAP:
        return f"the integer optimum is {value}, and the Lagrangian bound {bound}."
    if outcome.verdict is Verdict.OPTIMAL:
        return (
            f"the integer optimum is {value}. Whether the Lagrangian bound reaches it is not shown."
        )
    if bound is None:
        return f"the best integer point has {value}, but the dual was not settled."
    return f"p* lies between {bound} and {value}; try a longer time limit."


def curve_of(function: DualFunction, multipliers: Array, optimum: IntegerSearch) -> list[Section]:
    """Return the plot of the dual function, for a small problem with one multiplier."""
    model, rows = function.model, function.rows
    if len(rows) != 1 or sum(v.size for v in model.variables) > _PLOTTED or optimum.point is None:
        return []

    def at(multiplier: float) -> float:
        try:
            is_late = function.budget.is_spent
            return (
                np.nan
                if is_late
                else function.at(multiplier * np.eye(1, len(multipliers), rows[0])[0])[0]
            )
        except DualityError:
            return np.nan

    name = "p*" if optimum.is_claimed else "the best value found"
    is_signed = not function.layout.is_equality[rows[0]]
    return dual_curve(
        at, float(multipliers[rows[0]]), is_signed, model.sense, (name, optimum.point.value)
    )
