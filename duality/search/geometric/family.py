"""The family of geometric programs: problems that follow the DGP rules and not the DCP rules."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cvxpy as cp

from duality.conic.budget import Budget
from duality.derive.derivation import Derivation, derive_dual
from duality.judge.guard.row_comparison import Translation
from duality.model.hashes import model_digest
from duality.model.standard_form import Model
from duality.paper.typeset.document import Document
from duality.report.named_point import NamedPoint
from duality.report.report import Report
from duality.runtime.errors import NotConvexError
from duality.search.dual import Dual, PrintedDerivation
from duality.search.family import LOCAL_SOLVERS, Candidate, Family
from duality.search.flat_layout import Layout
from duality.search.geometric.geometric_program import (
    GeometricProgram,
    exposition_of,
    log_ids,
    program_section,
)
from duality.search.geometric.log_form import ExponentialProblem, LogForm
from duality.search.guarded_report import guarded, require_faithful
from duality.search.primal_dual.other_side import recover_primal
from duality.search.primal_dual.outcome import Outcome
from duality.search.primal_dual.outcome_report import named_point
from duality.search.user_input import read_point
from duality.search.user_multipliers import GivenMultipliers, read_multipliers


@dataclass(eq=False)
class Geometric(Family):
    """A geometric program, which is solved as a convex problem in logarithms.

    `local` is the same problem in a nonconvex family, if one takes it. It serves a local solver.
    """

    program: GeometricProgram
    local: Family | None
    problem: cp.Problem

    @classmethod
    def recognize(cls, candidate: Candidate) -> Family | None:
        problem = candidate.problem
        is_positive = all(variable.is_pos() for variable in problem.variables())
        if not (is_positive and problem.is_dgp()) or problem.is_dcp() or problem.is_mixed_integer():
            return None
        try:
            local = candidate.classify(after=cls)
        except NotConvexError:
            local = None
        return cls(GeometricProgram(LogForm.of(problem)), local, problem)

    @property
    def model(self) -> Model:
        """The model in the user's variables."""
        return self.program.model

    def verify(self, budget: Budget) -> Report:
        if self.local is not None and budget.solver in LOCAL_SOLVERS:
            return self.local.verify(budget)
        return super().verify(budget)

    def _guard(self, report: Report, budget: Budget) -> Report:
        translation = Translation(self.program.convex, log_ids(self.program.form))
        return guarded(report, self.problem, translation, budget)

    def _verify(self, budget: Budget) -> Report:
        return self.program.describe(self.program.search(budget), budget.solver)

    def solve(self, budget: Budget) -> tuple[Report, Outcome]:
        """Return the report in the user's variables, and the search's outcome in logarithms."""
        outcome = self.program.search(budget)
        return self._guard(self.program.describe(outcome, budget.solver), budget), outcome

    def _check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]:
        values = read_point(self.model, point)
        given = None if multipliers is None else read_multipliers(self.model, multipliers)
        return self.program.check(values, given, budget), Layout.of(self.model).flat(values)

    def dual(self, names: Mapping[Any, str] | None) -> Dual:
        form = self.program.form
        derivation = derive_dual(form.with_named_multipliers(names))
        require_faithful(self.problem, Translation(derivation.model, log_ids(form)), derivation)
        return _LogarithmicDual(derivation, form)

    def data_hash(self) -> str:
        return model_digest(self.program.convex) if self.local is None else self.local.data_hash()

    def require_solver(self, name: str) -> None:
        if self.local is not None and name in LOCAL_SOLVERS:
            self.local.require_solver(name)
        else:
            super().require_solver(name)


class _LogarithmicDual(Dual):
    """The dual of the problem in logarithms. Its `problem.value` is exponentiated, and so is d*."""

    def __init__(self, derivation: Derivation, form: LogForm) -> None:
        super().__init__(derivation)
        self._form = form
        self._problem = ExponentialProblem(self._problem.objective, self._problem.constraints)

    def primal_point(self) -> NamedPoint:
        self._require_solved()
        logs = recover_primal(self._derivation, self._problem)
        return named_point(self._form.model, self._form.exponentiated(self._derivation.model, logs))

    @cached_property
    def _exposition(self) -> PrintedDerivation:
        return exposition_of(self._derivation.model)

    def _remarks(self) -> tuple[str, ...]:
        return (*super()._remarks(), "Its optimum is the logarithm of the geometric program's.")

    def _document(self, title: str) -> Document:
        return Document(title, (), (program_section(self._form), *self._exposition.sections()))
