"""The family of nonconvex quadratic problems, whose Lagrangian dual is Shor's SDP.

Boolean variables are allowed, as the quadratic rows z² = z.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from duality.conic.budget import Budget
from duality.derive.constraint_multiplier import multiplier_of
from duality.derive.dual_program import Step
from duality.judge.guard.dual_check import validate_model, validate_shor
from duality.judge.guard.row_comparison import Translation
from duality.judge.quadratic_bounds import infimum
from duality.judge.verdict import Verdict
from duality.model.multiplier_names import with_symbols
from duality.model.standard_form import Model
from duality.model.tolerances import DEFAULT_TOL, GIVEN_NOISE
from duality.model.values import Point
from duality.paper.typeset.document import Document
from duality.paper.writer import DisplayedFormulas
from duality.report.named_point import NamedPoint
from duality.report.report import Report
from duality.runtime.errors import DualityError
from duality.runtime.global_state import quietly
from duality.search.dual import Dual
from duality.search.family import Candidate, Family, Kept
from duality.search.lagrangian_minimum import Infimum
from duality.search.quadratic.matrices import QuadraticProblem, as_polynomials, quadratic_forms
from duality.search.quadratic.printed_dual import ShorExposition
from duality.search.quadratic.quadratic_verdict import verify_quadratic
from duality.search.quadratic.relaxation import solve_dual
from duality.search.quadratic.shor import MAX_ORDER, ShorDual
from duality.search.smooth.family import Smooth, with_wrong_multipliers
from duality.search.smooth.graph_problem import GraphProblem
from duality.search.smooth.smooth_atoms import why_not_differentiable
from duality.search.smooth.smooth_problem import MAX_DENSE
from duality.search.tree.family import TreeFamily
from duality.search.user_multipliers import GivenMultipliers, UserMultipliers


@dataclass(eq=False)
class Quadratic(TreeFamily):
    """A problem whose objective and constraints are all quadratic, and not all convex."""

    shor: ShorDual
    notes: tuple[str, ...] = ()

    @classmethod
    def recognize(cls, candidate: Candidate) -> Family | None:
        """One that is too large for Shor's dual is solved locally."""
        model, problem = candidate.model, candidate.problem
        size = sum(variable.size for variable in model.variables)
        if size > MAX_DENSE or why_not_differentiable(model) or not _are_integers_boolean(model):
            return None
        squared, notes = as_polynomials(model)
        if (forms := quadratic_forms(squared)) is None or (size > MAX_ORDER and model.integers):
            return None
        if size <= MAX_ORDER:
            return cls(squared, problem, ShorDual(QuadraticProblem(squared, forms)), (*notes,))
        why = f"the dual is derived for at most {MAX_ORDER} variables, and there are {size}"
        return Smooth(
            squared,
            problem,
            GraphProblem(squared),
            why,
            (*notes, f"{why.capitalize()}."),
            not notes,
        )

    @property
    def has_tree_dual(self) -> bool:
        """Shor's dual also prices the variables' attributes, and the squares of norms."""
        return not self.notes and all(s.position is not None for _, s in self.model.sources)

    @property
    def translation(self) -> Translation:
        return Translation(self.model, smooth=self.shor.quadratics)

    def _verify(self, budget: Budget) -> Report:
        self._relaxation = solve_dual(self.shor, budget)
        return verify_quadratic(self.shor, self._relaxation, budget)

    def _verify_from(self, start: Point, budget: Budget) -> Report:
        x = self.shor.quadratics.layout.flat(start)
        return verify_quadratic(self.shor, self._relaxation, budget, start=x)

    def _check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]:
        x, given = self._flat_point(point, multipliers)
        report = verify_quadratic(self.shor, solve_dual(self.shor, budget), budget, (x, given))
        smooth = self.shor.quadratics
        return with_wrong_multipliers(report, smooth, x, given, multipliers, budget), x

    @quietly()
    def dual(self, names: Mapping[Any, str] | None) -> Dual:
        model = with_symbols(self.model, names)
        smooth = QuadraticProblem(model, self.shor.quadratics.forms)
        shor, (point, _) = ShorDual(smooth), validate_model(self.problem, self.translation)
        x = smooth.layout.flat(point.point)
        validate_shor(smooth, x, shor.problem, shor.multipliers, ~smooth.layout.is_equality)
        return _SemidefiniteDual(replace(self, model=model, shor=shor))

    def printed_lagrangian(self, kept: Kept) -> DisplayedFormulas:
        return ShorExposition(self.shor).lagrangian

    def lagrangian_notes(self) -> tuple[str, ...]:
        return self.notes

    def lagrangian_infimum(self, multipliers: UserMultipliers, kept: Kept) -> Infimum:
        quadratics, weights = self.shor.quadratics, self._row_weights(multipliers, kept)
        value, x = infimum(quadratics, np.append(1.0, weights), None, GIVEN_NOISE)
        return Infimum(value, None if x is None else quadratics.layout.values(x))


def _are_integers_boolean(model: Model) -> bool:
    integers, booleans = (sum(len(p) for _, p in each) for each in (model.integers, model.booleans))
    return integers == booleans


class _SemidefiniteDual(Dual):
    """Shor's SDP. It is not derived atom by atom, so it has no fallbacks, and one step."""

    def __init__(self, family: Quadratic) -> None:
        self._family, self._shor, self._problem = family, family.shor, family.shor.problem

    @property
    def fallbacks(self) -> tuple[str, ...]:
        return ()

    @property
    def steps(self) -> tuple[Step, ...]:
        return (Step("lift", "a quadratic is bounded exactly when its bordered matrix is PSD"),)

    def multiplier(self, constraint: Any) -> Any:
        return multiplier_of(self._family.model, constraint, lambda i: [self._shor.multipliers[i]])

    @quietly()
    def primal_point(self) -> NamedPoint:
        """Return a global optimum, if the dual has no gap."""
        self._require_solved()
        report = self._family.verify(Budget.start(None, DEFAULT_TOL))
        if report.verdict is not Verdict.VERIFIED:
            raise DualityError(f"the dual gives no primal point: {report.summary}")
        return report.point

    @cached_property
    def _exposition(self) -> ShorExposition:
        return ShorExposition(self._shor)

    def _remarks(self) -> tuple[str, ...]:
        return self._family.notes

    def _document(self, title: str) -> Document:
        return Document(title, self._family.notes, tuple(self._exposition.sections()))
