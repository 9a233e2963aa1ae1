"""The family of convex problems: those that follow the DCP rules.

The primal and the derived dual are solved separately, by the search in `primal_dual`. A model that
was written with long loops is first tried *packed*, as a few large expressions.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from duality.conic.budget import Budget
from duality.derive.derivation import Derivation, derive_dual
from duality.derive.raw_dual import derive
from duality.judge.verdict import Verdict
from duality.model.build import build_model
from duality.model.hashes import model_digest
from duality.model.multiplier_names import with_symbols
from duality.model.packing import packed
from duality.model.standard_form import Model
from duality.model.values import Point
from duality.paper.exposition import Exposition
from duality.paper.writer import DisplayedFormulas
from duality.report.correction_table import with_corrections
from duality.report.report import Report, prepend_sections
from duality.report.tables import binding_section
from duality.runtime.errors import UnsupportedError
from duality.runtime.global_state import gc_paused
from duality.search.convex.dual_function import infimum
from duality.search.convex.duals import checked_derivation
from duality.search.dual import Dual
from duality.search.family import LOCAL_SOLVERS, Candidate, ConstraintKey, Family, Kept
from duality.search.integer.family import Integer, is_piecewise_linear
from duality.search.lagrangian_minimum import Infimum
from duality.search.model_family import ModelFamily, lagrangian_multipliers, lagrangian_relaxation
from duality.search.no_optimum import NO_OPTIMUM, with_no_optimum
from duality.search.primal_dual.duality_gap import search_and_explain
from duality.search.primal_dual.given_point import judge_given, with_auxiliaries
from duality.search.primal_dual.main_loop import Search
from duality.search.primal_dual.model_prover import Prover
from duality.search.primal_dual.no_solve_check import certified
from duality.search.primal_dual.outcome import Outcome
from duality.search.primal_dual.outcome_report import describe
from duality.search.primal_dual.wrong_multipliers import wrong_rows
from duality.search.user_input import read_point
from duality.search.user_multipliers import GivenMultipliers, UserMultipliers, read_multipliers

#: A packed model gets so many attempts, before the search starts again on the model as written.
_PACKED_ATTEMPTS = 4


@dataclass(eq=False)
class Convex(ModelFamily):
    """A problem that follows the DCP rules."""

    may_pack: bool = True

    @classmethod
    def recognize(cls, candidate: Candidate) -> Family | None:
        model = candidate.as_convex
        return cls(model, candidate.problem) if isinstance(model, Model) else None

    @cached_property
    def _exposition(self) -> Exposition:
        return Exposition(self.model)

    @cached_property
    def _derivation(self) -> Derivation:
        return derive_dual(self.model)

    @cached_property
    def _prover(self) -> Prover:
        return Prover(self.model, self.problem)

    @cached_property
    def _packed(self) -> Model | None:
        with gc_paused():
            return packed(self.model) if self.may_pack else None

    def _with_fewer_rewrites(self) -> Self | None:
        if self._packed is not None:
            return replace(self, may_pack=False)
        if all(len(block.sources) == 1 for block in self.model.blocks):
            return None
        unstacked = build_model(self.problem, freeze=True, stacks=False)
        return replace(self, model=unstacked, may_pack=False)

    def _verify(self, budget: Budget) -> Report:
        return self._solve(budget)[0]

    def solve(self, budget: Budget) -> tuple[Report, Outcome]:
        """Return the report and the search's outcome, which counts only if the report agrees."""
        return self._with_guard(Convex._solve, budget)

    def _solve(self, budget: Budget) -> tuple[Report, Outcome]:
        # A ray or a gap has to name the user's own terms, which packing has merged.
        if self._packed is not None:
            own = replace(budget, runs=[])
            outcome = search_and_explain(derive_dual(self._packed), own, attempts=_PACKED_ATTEMPTS)
            if outcome.verdict is Verdict.VERIFIED or (
                outcome.verdict is Verdict.INCONCLUSIVE and own.is_spent
            ):
                return self._describe(outcome, budget.solver), outcome
        outcome = search_and_explain(self._derivation, budget, self._prover)
        return self._describe(outcome, budget.solver), outcome

    def search(self, budget: Budget) -> Report:
        """As `verify`, but with no search for the reason of a gap."""
        outcome = Search(self._derivation, budget, prover=self._prover).run()
        return self._guard(describe(outcome, self._exposition, budget.solver), budget)

    @gc_paused()
    def _describe(self, outcome: Outcome, solver: str | None) -> Report:
        """Return the report on an outcome. A verified one starts with its binding rows."""
        report = describe(outcome, self._exposition, solver)
        if report.verdict is not Verdict.VERIFIED:
            return report
        sources = [source for _, source in self.model.sources]
        return prepend_sections(
            report, *binding_section(report.constraints, sources, self.model.sense)
        )

    def _check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]:
        values = read_point(self.model, point)
        given = None if multipliers is None else read_multipliers(self.model, multipliers)
        are_prices = multipliers is not None and multipliers.are_prices
        read = [values[twin.id] for _, twin in self.model.originals]
        if multipliers is not None and (quick := self._certify(values, multipliers, budget)):
            return self._describe(quick, None), read
        whole = with_auxiliaries(self.model, values, budget)
        if self._packed is not None and (reference := self._packed_reference(budget)):
            whole = self._packed.pack(whole)
            given = None if multipliers is None else read_multipliers(self._packed, multipliers)
        else:
            reference = Search(self._derivation, budget, prover=self._prover).run()
        outcome = judge_given(reference, whole, given, budget, is_lagrangian=not are_prices)
        report = self._describe(outcome, None)
        if given and report.verdict is not Verdict.VERIFIED:
            wrong = wrong_rows(reference, given, budget)
            report = with_corrections(report, wrong, self.model.sense, are_prices)
        is_open = reference.verdict is Verdict.INCONCLUSIVE and not budget.is_spent
        if is_open and reference.pool.primal.best_bound() is None:
            # Only facial reduction shows a weakly infeasible problem to be so.
            reference = search_and_explain(self._derivation, replace(budget, runs=[]), self._prover)
        if reference.verdict in NO_OPTIMUM:
            report = with_no_optimum(report, self._describe(reference, None))
        return report, read

    def _packed_reference(self, budget: Budget) -> Outcome | None:
        """Return the packed model's outcome, if it is verified or there is no time for another."""
        assert self._packed is not None
        own = replace(budget, runs=[])
        outcome = Search(derive_dual(self._packed), own, attempts=_PACKED_ATTEMPTS).run()
        is_late = outcome.verdict is Verdict.INCONCLUSIVE and budget.is_spent
        return outcome if outcome.verdict is Verdict.VERIFIED or is_late else None

    def is_certified(self, point: Any, multipliers: GivenMultipliers, budget: Budget) -> bool:
        if self.model.counterparts:
            return False  # A supremum has to be solved again at the point.
        outcome = self._certify(read_point(self.model, point), multipliers, budget)
        if outcome is None:
            return False
        return self._guard(describe(outcome, self._exposition, None), budget).optimal

    def _certify(
        self, values: Point, multipliers: GivenMultipliers, budget: Budget
    ) -> Outcome | None:
        """Return a verified outcome, if the point and the multipliers meet once repaired."""
        if not all(variable.id in values for variable in self.model.variables):
            return None
        model = self._packed or self.model
        point, given = model.pack(values), read_multipliers(model, multipliers)
        if (reference := certified(derive(model), point, given, budget)) is None:
            return None
        outcome = judge_given(reference, point, given, budget)
        return outcome if outcome.verdict is Verdict.VERIFIED else None

    def dual(self, names: Mapping[Any, str] | None) -> Dual:
        return Dual(checked_derivation(self.problem, with_symbols(self.model, names), names))

    def positions_of(self, keep: Sequence[ConstraintKey]) -> Kept:
        return {place for each in keep for place in self.model.directory.find(each)}

    def _lagrangian_model(self, kept: Kept) -> Model:
        return self._unstacked if kept else self.model

    @cached_property
    def _unstacked(self) -> Model:
        return build_model(self.problem, freeze=True, convex=False)

    def printed_lagrangian(self, kept: Kept) -> DisplayedFormulas:
        model = build_model(self.problem, freeze=False, stacks=False) if kept else self.model
        return Exposition(model, kept or None).lagrangian

    def lagrangian_infimum(self, multipliers: UserMultipliers, kept: Kept) -> Infimum:
        model = self._lagrangian_model(kept)
        given = lagrangian_multipliers(model, multipliers, kept)
        return infimum(lagrangian_relaxation(model, given, kept, convex=True))

    def best_bound(self, kept: Kept, budget: Budget) -> tuple[Report, str]:
        if not is_piecewise_linear(self.model):
            raise self.refusal("maximize")
        return Integer(self._unstacked, self.problem).best_bound(kept, budget)

    def data_hash(self) -> str:
        with gc_paused():
            return model_digest(self.model)

    def require_solver(self, name: str) -> None:
        if name in LOCAL_SOLVERS:
            raise UnsupportedError(
                f"{name} is a local solver; this problem is convex, and has a dual"
            )
