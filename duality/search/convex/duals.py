"""The explicit dual of a convex problem, checked; and the same with outer variables held as data.

While the dual is derived, each outer variable is replaced by a parameter, called its stand-in.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import cvxpy as cp

from duality.derive.derivation import Derivation, DualProblem, derive_dual
from duality.judge.guard.row_comparison import Mismatch, Translation
from duality.model.build import build_model
from duality.model.multiplier_names import with_symbols
from duality.model.outer_variables import stand_ins, with_stand_ins
from duality.model.standard_form import Model
from duality.model.trees import Substitution
from duality.paper.exposition import Exposition
from duality.paper.writer import expression_text
from duality.report.named_point import NamedPoint
from duality.runtime.errors import DualityError
from duality.search.dual import Dual
from duality.search.guarded_report import require_faithful
from duality.search.inner.outer_substitution import OuterSubstitution
from duality.search.inner.saddle_rules import is_saddle
from duality.search.primal_dual.other_side import recover_primal
from duality.search.primal_dual.outcome_report import named_point
from duality.search.user_input import inner_model


def checked_derivation(
    problem: cp.Problem, model: Model, names: Mapping[Any, str] | None
) -> Derivation:
    """Derive the dual and pass it through the guard. After a mismatch, retry with no stacking."""
    try:
        require_faithful(problem, Translation(model), derivation := derive_dual(model))
    except Mismatch:
        model = with_symbols(build_model(problem, freeze=False, stacks=False), names)
        require_faithful(problem, Translation(model), derivation := derive_dual(model))
    return derivation


class OuterDual(Dual):
    """The dual in the other variables. The `outer` ones are the user's own again in `problem`."""

    def __init__(
        self, problem: cp.Problem, outer: Sequence[cp.Variable], names: Mapping[Any, str] | None
    ) -> None:
        self._given, self._outer, self._names = problem, outer, names
        inner = with_stand_ins(problem, outer, whole_atoms=True)
        self._derivation = checked_derivation(inner, with_symbols(inner_model(inner), names), names)
        self._restoration = restoration = OuterSubstitution(self._derivation, is_saddle(inner))
        objective, constraints = restoration.restored()
        goal = cp.Maximize if self._derivation.model.sense > 0 else cp.Minimize
        self._problem = DualProblem(goal(objective), [*constraints, *restoration.links])

    def multiplier(
        self, constraint: cp.Constraint | int | str
    ) -> cp.Expression | list[cp.Expression]:
        found, restore = super().multiplier(constraint), Substitution(self._restoration.pairs)
        return [*map(restore, found)] if isinstance(found, list) else restore(found)

    def primal_point(self) -> NamedPoint:
        """Return the inner solution, at the values that the outer variables have."""
        for each in stand_ins(*self._derivation.model.roots):
            if (value := each.outer.value) is None:
                raise DualityError(f"primal_point needs a value for {expression_text(each.outer)}")
            each.project_and_assign(value)
        return named_point(self._derivation.model, recover_primal(self._derivation, self._problem))

    @cached_property
    def _exposition(self) -> Exposition:
        model = inner_model(with_stand_ins(self._given, self._outer))
        return Exposition(with_symbols(model, self._names))
