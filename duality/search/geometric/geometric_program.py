"""Solving a geometric program in logarithms, and reporting in the user's variables.

Values are the exponentials of those that the convex search finds. A multiplier λ of log f ≤ log g
becomes λ·f₀/g for f ≤ g, where f₀ is the objective.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from duality.conic.budget import Budget
from duality.derive.derivation import Derivation, derive_dual
from duality.judge.checks import unmeasured
from duality.judge.claims import outside_the_domain
from duality.judge.evidence import Evidence
from duality.judge.geometric_bounds import exponential, exponentiated
from duality.judge.points import PrimalPoint
from duality.judge.verdict import Verdict, decide
from duality.model.arrays import Array
from duality.model.build import build_model
from duality.model.standard_form import Block, Model
from duality.model.values import Point, Values
from duality.paper import primal as problems
from duality.paper.exposition import Exposition
from duality.paper.formula.tree import Op, walk
from duality.paper.printed_model import PaperModel
from duality.paper.typeset.document import Section
from duality.paper.writer import Writer
from duality.report.from_evidence import build_report
from duality.report.report import Report
from duality.report.results import ConstraintResult
from duality.report.sensitivity import RowPrices
from duality.report.tables import multipliers_section
from duality.search.geometric.log_form import LogForm
from duality.search.geometric.posynomials import standard_form
from duality.search.no_optimum import NO_OPTIMUM, with_no_optimum
from duality.search.primal_dual import active_rows
from duality.search.primal_dual.duality_gap import search_and_explain
from duality.search.primal_dual.given_point import given_summary, judge_given, with_auxiliaries
from duality.search.primal_dual.outcome import Outcome
from duality.search.primal_dual.outcome_report import named_point, reported_values, summary_of

IN_LOGARITHMS = (
    "This is a geometric program, which is convex in the logarithms x̃ = log x of its variables. "
    "The derivation is in those, and the bounds are global."
)


def program_section(form: LogForm) -> Section:
    """Return the section of a report that prints the program as the user wrote it."""
    kept = (b for b, place in zip(form.model.blocks, form.places, strict=True) if place is not None)
    paper = PaperModel.of(replace(form.model, blocks=tuple(kept)))
    writer = Writer(paper.model.roots, paper.roster, {})
    shown = problems.primal(writer, paper)
    return Section("Geometric program", (shown.display, IN_LOGARITHMS), detail=True)


def exposition_of(logs: Model) -> Exposition:
    """Return the derivation term by term; or if that needs index sets, with matrices."""
    own = Exposition(logs)
    has_sets = any(node.op is Op.AMONG for node in walk(*own.dual.formulas))
    standard = standard_form(logs) if has_sets else None
    return own if standard is None else Exposition(standard)


def log_ids(form: LogForm) -> dict[int, int]:
    """Map the id of each of the user's variables to that of its logarithm."""
    return {own.id: form.logs[twin.id].id for own, twin in form.model.originals}


class GeometricProgram:
    """A geometric program, at its parameters' present values."""

    def __init__(self, form: LogForm) -> None:
        self.form, self.model = form, form.model

    @cached_property
    def convex(self) -> Model:
        return build_model(self.form.problem, freeze=True)

    @cached_property
    def _derivation(self) -> Derivation:
        return derive_dual(self.convex)

    def search(self, budget: Budget) -> Outcome:
        """Solve the convex problem.

        An absolute error in its value is a relative one in the user's.
        """
        outcome = search_and_explain(self._derivation, budget)
        is_short = decide(self._evidence(outcome)).verdict is Verdict.INCONCLUSIVE
        if is_short and outcome.verdict is Verdict.VERIFIED:
            finer = replace(budget, tol=budget.tol / max(outcome.evidence.scale, 1.0) / 2)
            outcome = search_and_explain(self._derivation, finer)
        return replace(outcome, evidence=replace(outcome.evidence, tol=budget.tol))

    def check(
        self, point: Point, given: Sequence[Sequence[Array]] | None, budget: Budget
    ) -> Report:
        """The report on a point of the user's model, and on any multipliers for its blocks."""
        reference = self.search(budget)
        report = self._on_point(reference, point, given, budget)
        if reference.verdict in NO_OPTIMUM:
            return with_no_optimum(report, self.describe(reference, None))
        return report

    def _on_point(
        self,
        reference: Outcome,
        point: Point,
        given: Sequence[Sequence[Array]] | None,
        budget: Budget,
    ) -> Report:
        if outside := [v.name() for v in self.model.variables if np.any(point[v.id] <= 0)]:
            claim = outside_the_domain()
            return build_report(
                Report,
                Evidence(tol=budget.tol, checks=unmeasured(budget.tol), claim=claim),
                solver="none",
                summary=f"the point is infeasible: {outside[0]} is not positive.",
                values=(np.nan, np.nan),
                point=named_point(self.model, point),
            )
        twins = {own.id: twin.id for own, twin in self.convex.originals}
        logs = {twins[log.id]: np.log(point[key]) for key, log in self.form.logs.items()}
        whole = with_auxiliaries(self.convex, logs, budget)
        theirs = None if given is None else self._log_multipliers(given, point)
        outcome = judge_given(reference, whole, theirs, budget, scale=1.0)
        return self.describe(outcome, None)

    def _rows(self, point: Point) -> Iterator[tuple[Block, Array, int | None]]:
        """Yield each constraint, its factor f₀/g, and its position in the convex problem."""
        values = Values(point)
        for block, place in zip(self.model.blocks, self.form.places, strict=True):
            right = values(block.constraint.args[int(block.sources[0].direction < 0)])
            yield block, values(self.model.objective) / np.where(right > 0, right, 1.0), place

    def prices(self, outcome: Outcome, rows: Sequence[RowPrices]) -> list[RowPrices]:
        """Return the shadow prices of the user's rows, from those of their logarithms."""
        point, found = self.point_of(outcome), []
        assert point is not None
        for block, rate, place in self._rows(point):
            if place is not None:
                own, rates = rows[place], np.broadcast_to(rate, block.constraint.shape).ravel()
                price, low, high = (
                    rates * each for each in (own.shadow_price, own.price_low, own.price_high)
                )
                unknown = np.full(len(rates), np.nan)
                found.append(RowPrices(block.label, None, price, low, high, unknown, unknown))
        return found

    def _log_multipliers(self, given: Sequence[Sequence[Array]], point: Point) -> list[list[Array]]:
        """Convert the user's multipliers to those of the convex problem."""
        blocks = [
            [np.full(s.shape, np.nan, order="F") for s in b.sides] for b in self.convex.blocks
        ]
        for (own,), (_, rate, place) in zip(given, self._rows(point), strict=True):
            if place is not None:
                index, source = self.convex.sources[place]
                source.insert(blocks[index][0], np.asarray(own / rate))
        return blocks

    def point_of(self, outcome: Outcome) -> dict[int, Array] | None:
        """Return the outcome's point, in the user's variables."""
        start = outcome.descent.start if outcome.descent else outcome.given
        primal = outcome.pair.primal if outcome.pair else start
        return None if primal is None else self.form.exponentiated(self.convex, primal.point)

    def _evidence(self, outcome: Outcome) -> Evidence:
        gap = None if outcome.pair is None or outcome.values else outcome.pair.gap
        return exponentiated(outcome.evidence, self.model.sense, gap)

    def describe(self, outcome: Outcome, solver: str | None) -> Report:
        """Return the report, in the user's variables."""
        model, point, pair = self.model, self.point_of(outcome), outcome.pair
        evidence = self._evidence(outcome)
        logs = outcome.values or (np.nan, np.nan)
        if outcome.values is None and (primal := pair.primal if pair else outcome.given):
            logs = primal.value, pair.dual.value if pair else np.nan
            if pair and decide(evidence).verdict is not Verdict.VERIFIED:
                logs, checks = reported_values(pair, evidence)
                evidence = replace(evidence, checks=checks)
        value, bound = (model.sense * exponential(each, model.sense) for each in logs)
        constraints = self._constraints(outcome, point)
        summary = summary_of(replace(outcome, evidence=evidence), value, solver)
        if evidence.claim is not None and point is not None:
            # The reason for any other verdict would give the values as logarithms.
            reason = outcome.reason if outcome.verdict is Verdict.INCONCLUSIVE else ""
            summary = given_summary(evidence, PrimalPoint(model, point)) or reason or summary
        elif outcome.verdict is Verdict.UNBOUNDED and model.sense > 0:
            summary = "the objective falls toward 0 along a checked ray, and never reaches it."
        used = ", ".join(dict.fromkeys(run.solver for run in outcome.runs if run.side == "primal"))
        return build_report(
            Report,
            evidence,
            solver=solver or used or "none",
            summary=summary,
            values=(value, bound),
            point=named_point(model, point),
            constraints=constraints,
            runs=tuple(
                run if run.value is None else replace(run, value=float(np.exp(run.value)))
                for run in outcome.runs
            ),
            notes=(IN_LOGARITHMS, *(() if evidence.claim else outcome.notes)),
            sections=(
                program_section(self.form),
                *exposition_of(self.form.with_named_multipliers()).sections(),
                *(multipliers_section(constraints, model.sense) if pair else ()),
            ),
            _constraint_ids=model.constraint_ids,
        )

    def _constraints(self, outcome: Outcome, point: Point | None) -> tuple[ConstraintResult, ...]:
        """Return each constraint's slack and multiplier.

        A ray's weights stay those of the logarithms.
        """
        if outcome.pair is None or point is None:
            found = active_rows.at_ray(outcome.ray) if outcome.ray else ()
            return found[: len(self.model.constraint_ids)]
        found, values = (
            active_rows.constraint_results(outcome.pair, outcome.evidence.tol),
            Values(point),
        )
        results = []
        for block, rate, place in self._rows(point):
            slack = np.asarray(-values(block.sides[0]))
            price, never = np.zeros(slack.shape), np.zeros(slack.shape, dtype=bool)
            active, degenerate = never, never
            if place is not None:
                own = found[place]
                price = np.asarray(own.price * rate)
                active, degenerate = own.active, own.degenerate
            gap = np.asarray(price * slack)
            results.append(
                ConstraintResult(block.label, (price,), price, slack, gap, active, degenerate)
            )
        return tuple(results)
