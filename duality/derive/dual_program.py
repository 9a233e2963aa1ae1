"""The dual problem in the form that the rewrites take and return.

A family is a group of dual variables that rewrites treat alike: see `variable_groups`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cvxpy as cp

from duality.derive.variable_groups import families, is_kept
from duality.model import algebra as al
from duality.model.trees import Substitution, variables_in

Replacement = tuple[cp.Variable, cp.Expression]
#: Most rewrites skip a dual with more families. Each try reads all of it, and no person would.
_MAX_REWRITTEN = 24


@dataclass(frozen=True, eq=False)
class Condition:
    """A constraint of the dual.

    `reveals`, if given, is the primal expression that this constraint's own multiplier equals at
    the optimum. `self_adjoint` marks an equation between Hermitian matrices.
    """

    constraint: cp.Constraint
    reveals: cp.Expression | None = None
    self_adjoint: bool = False

    @cached_property
    def variables(self) -> list[cp.Variable]:
        return variables_in(*self.constraint.args)

    @cached_property
    def terms(self) -> list[al.Term]:
        """The terms of lhs − rhs, or of the matrix that is PSD."""
        return al.terms(self.constraint.expr)


@dataclass(frozen=True, eq=False)
class Step:
    """One named rewrite. `changes` expresses each variable that it removed in those that remain."""

    name: str
    reason: str
    changes: tuple[Replacement, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"


@dataclass(frozen=True, eq=False)
class DualProgram:
    """Maximize `objective` subject to `conditions`; `steps` leads back to the raw dual."""

    objective: cp.Expression
    conditions: tuple[Condition, ...]
    steps: tuple[Step, ...] = ()

    @cached_property
    def variables(self) -> list[cp.Variable]:
        args = (arg for condition in self.conditions for arg in condition.constraint.args)
        return variables_in(self.objective, *args)

    @cached_property
    def rewritable(self) -> list[list[cp.Variable]]:
        """The families that a rewrite may try to replace; none if there are too many."""
        found = families(self.variables)
        return [each for each in found if not is_kept(each[0]) and len(found) <= _MAX_REWRITTEN]

    @cached_property
    def terms(self) -> list[tuple[float, cp.Expression, set[int]]]:
        """(factor, expression, ids of its variables) for each objective term but a bare number."""
        return [
            (factor, core, {variable.id for variable in variables_in(core)})
            for factor, core in al.terms(self.objective)
            if core is not None
        ]

    @cached_property
    def _conditions_by_variable(self) -> dict[int, list[Condition]]:
        holders: dict[int, list[Condition]] = {}
        for condition in self.conditions:
            for variable in condition.variables:
                holders.setdefault(variable.id, []).append(condition)
        return holders

    def conditions_on(self, variable: cp.Variable) -> list[Condition]:
        """Return the conditions in which the variable occurs."""
        return self._conditions_by_variable.get(variable.id, [])

    @property
    def introduced(self) -> list[cp.Variable]:
        """The variables in terms of which the steps expressed those that they removed."""
        return variables_in(*(value for step in self.steps for _, value in step.changes))

    def after(self, step: Step, dropping: Sequence[Condition] = ()) -> "DualProgram":
        """Apply all the step's substitutions at once, and leave out the conditions `dropping`."""
        substitute = Substitution(step.changes, al.rebuild)
        dropped = set(map(id, dropping))
        conditions = []
        for condition in self.conditions:
            if id(condition) not in dropped:
                constraint = substitute.constraint(condition.constraint)
                same = constraint is condition.constraint
                conditions.append(condition if same else replace(condition, constraint=constraint))
        return DualProgram(substitute(self.objective), tuple(conditions), (*self.steps, step))
