"""The family of mixed-integer linear problems, which may have piecewise-linear convex atoms."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.formats.points.saved_point import Prices
from duality.judge.guard.row_comparison import Translation
from duality.judge.verdict import Verdict
from duality.model.convexity import require_convex
from duality.model.hashes import model_digest
from duality.model.internals import Equality, Inequality
from duality.model.multiplier_names import with_symbols
from duality.model.standard_form import Model
from duality.model.tolerances import DEFAULT_TOL
from duality.model.values import Point
from duality.paper.exposition import Exposition
from duality.paper.typeset.document import Display, Line
from duality.paper.typeset.notation import joined, row, words
from duality.paper.writer import DisplayedFormulas
from duality.report.from_evidence import evidence_of
from duality.report.named_point import NamedPoint
from duality.report.report import Report
from duality.report.tables import SHOWN
from duality.runtime.deadline import Deadline
from duality.runtime.errors import DualityError, InputError, NotConvexError, UnsupportedError
from duality.runtime.messages import listed
from duality.search.dual import Dual
from duality.search.family import Candidate, ConstraintKey, Family, Kept
from duality.search.guarded_report import require_faithful
from duality.search.integer import conditional_rows
from duality.search.integer.cutting_planes import DualFunction
from duality.search.integer.integer_problem import ON_TRUST, RELAXED, IntegerProblem
from duality.search.integer.integrality import with_unit_box
from duality.search.integer.lagrangian_bound import best_lagrangian_bound
from duality.search.lagrangian_minimum import Infimum, reaches
from duality.search.model_family import as_nonnegative, lagrangian_multipliers
from duality.search.no_optimum import with_no_optimum
from duality.search.primal_dual.given_point import with_auxiliaries
from duality.search.tree.branch_and_bound import Goal
from duality.search.tree.family import TreeFamily
from duality.search.user_input import read_point
from duality.search.user_multipliers import GivenMultipliers, UserMultipliers

#: The limits on a tree that only confirms HiGHS's optimum.
_SOLVES, _SECONDS = 600, 2.0


class Integer(TreeFamily):
    """A problem that is piecewise linear and convex, but for its integer variables."""

    #: The positions of the user's constraints that the relaxation lacks.
    _left_out = frozenset[int]()
    _doubts = (ON_TRUST,)

    @property
    def has_tree_dual(self) -> bool:
        """Our relaxation has no conditional rows, and has an integer's declared bounds rounded."""
        whole = (v for v in self.problem.variables() if v.attributes["integer"])
        ends = (end for v in whole for end in v.attributes["bounds"] or ())
        is_rounded = any(isinstance(e, cp.Expression) or np.any(e != np.round(e)) for e in ends)
        return not self._left_out and not is_rounded

    def _own_share(self, budget: Budget) -> Budget:
        return budget

    def _goal(self, report: Report, budget: Budget) -> Goal | None:
        """If HiGHS has settled the problem, a proof is worth only a short try."""
        goal = super()._goal(report, budget)
        if goal is None or (not report.optimal and report.verdict is not Verdict.REFUTED):
            return goal
        return replace(
            goal, deadline=min(goal.deadline, Deadline.after(_SECONDS)), max_solves=_SOLVES
        )

    @classmethod
    def recognize(cls, candidate: Candidate) -> Family | None:
        model = candidate.model
        if model.integers and is_piecewise_linear(conditional_rows.left_out(model)):
            family = _Conditional if conditional_rows.positions(model) else cls
            return family(with_unit_box(model), candidate.problem)
        return None

    @property
    def translation(self) -> Translation:
        return Translation(conditional_rows.left_out(self.model), left_out=self._left_out)

    def _verify(self, budget: Budget) -> Report:
        return IntegerProblem(self.model).verify(budget)

    def _verify_from(self, start: Point, budget: Budget) -> Report:
        start = with_auxiliaries(self.model, start, budget)
        return IntegerProblem(self.model).verify(replace(budget, runs=[]), start=start)

    def _check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]:
        values = with_auxiliaries(self.model, read_point(self.model, point), budget)
        if multipliers is not None and not isinstance(multipliers.values, Prices):
            raise InputError(
                "with integer variables, multipliers are recovered and cannot be given"
            )
        problem = IntegerProblem(self.model)
        report = problem.verify(budget, values)
        known = evidence_of(report)
        if any(
            each and abs(each.value) == np.inf
            for each in (known.lower, known.upper, known.primal_floor)
        ):
            report = with_no_optimum(report, problem.verify(replace(budget, runs=[])))
        return report, [values[variable.id] for variable in self.model.variables]

    def dual(self, names: Mapping[Any, str] | None) -> Dual:
        derivation = IntegerProblem(with_symbols(self.model, names)).derivation
        require_faithful(self.problem, Translation(derivation.model), derivation)
        return _RelaxationDual(derivation)

    def positions_of(self, keep: Sequence[ConstraintKey]) -> Kept:
        return {place for each in keep for place in self.model.directory.find(each)}

    def printed_lagrangian(self, kept: Kept) -> DisplayedFormulas:
        exposition, integers = Exposition(self.model, kept), self.model.integers
        is_few = len(integers) <= SHOWN and all(len(places) == v.size for v, places in integers)
        names = [joined(",", [exposition.show(v) for v, _ in integers])] if is_few else []
        text = " integer" if is_few else "the integer variables at whole values"
        integrality = Line(row(words("for "), *names, words(text)))
        return exposition.lagrangian + DisplayedFormulas(Display((integrality,)))

    def lagrangian_infimum(self, multipliers: UserMultipliers, kept: Kept) -> Infimum:
        model = self.model
        given = lagrangian_multipliers(model, multipliers, kept)
        for block, parts in zip(model.blocks, given, strict=True):
            if not block.sides[0].is_affine():
                as_nonnegative(np.nan_to_num(parts[0]), block)
        function = DualFunction(model, kept, Budget.start(None, DEFAULT_TOL))
        value, best = function.minimize(self._row_weights(multipliers, kept))
        return Infimum(value, best.point if best is not None and reaches(best, value) else None)

    def _unpriced(self, kept: Kept) -> Kept:
        return kept | {place for place, source in self.model.sources if source.position is None}

    def best_bound(self, kept: Kept, budget: Budget) -> tuple[Report, str]:
        report = best_lagrangian_bound(IntegerProblem(self.model), kept, budget)
        return self._guard(report, budget), model_digest(self.model)


class _Conditional(Integer):
    """One with conditional rows, which its relaxation lacks. So only `verify` and `check` apply."""

    def __init__(self, model: Model, problem: cp.Problem) -> None:
        super().__init__(model, problem)
        sources = [model.blocks[i].sources[0] for i in conditional_rows.positions(model)]
        self._left_out = frozenset(each.position for each in sources if each.position is not None)
        names = listed(dict.fromkeys(name for s in sources for name in s.names or [s.label]), 4)
        self.reason = f"no bounds on the variables justify a big M for {names}"
        self.notes = (
            f"N{self.reason[1:]}. The search branches on such rows, and the relaxation and its "
            "dual leave them out.",
        )

    def dual(self, names: Mapping[Any, str] | None) -> Dual:
        raise self._needs_bounds()

    def lagrangian_infimum(self, multipliers: UserMultipliers, kept: Kept) -> Infimum:
        raise self._needs_bounds()

    def best_bound(self, kept: Kept, budget: Budget) -> tuple[Report, str]:
        raise self._needs_bounds()

    def _needs_bounds(self) -> UnsupportedError:
        return UnsupportedError(f"{self.reason}; give them bounds, or use verify")


class _RelaxationDual(Dual):
    """The dual with every constraint priced, which is that of the continuous relaxation."""

    def _remarks(self) -> tuple[str, ...]:
        return (*super()._remarks(), RELAXED)

    def primal_point(self) -> NamedPoint:
        raise DualityError(
            "with integer variables the dual gives no primal point; verify finds one"
        )


def is_piecewise_linear(model: Model) -> bool:
    """Return whether the model is an LP once its maxima and norms are written out."""
    try:
        require_convex(model.objective, model.sense, model.blocks)
    except NotConvexError:
        return False
    is_plain = all(isinstance(block.constraint, Inequality | Equality) for block in model.blocks)
    is_real = not any(root.is_complex() for root in (*model.roots, *model.variables))
    return is_plain and is_real and not model.inlined and all(r.is_pwl() for r in model.roots)
