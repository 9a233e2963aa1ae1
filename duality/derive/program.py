"""The dual as it passes from rewrite to rewrite."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cvxpy as cp

from duality.model import algebra as al
from duality.model.trees import Substitution, variables_in

Replacement = tuple[cp.Variable, cp.Expression]


@dataclass(frozen=True, eq=False)
class Condition:
    """A constraint of the dual. At the optimum its own multiplier equals `reveals`, if given.

    `self_adjoint` marks an equation between Hermitian matrices.
    """

    constraint: cp.Constraint
    reveals: cp.Expression | None = None
    self_adjoint: bool = False

    @cached_property
    def variables(self) -> list[cp.Variable]:
        return variables_in(*self.constraint.args)


@dataclass(frozen=True, eq=False)
class Step:
    """One named rewrite. `changes` gives each variable that it removed, in those that remain."""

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

    def after(self, step: Step, dropping: Sequence[Condition] = ()) -> "DualProgram":
        """The program with the step's changes made throughout, all at once."""
        substitute = Substitution(step.changes, al.rebuild)
        dropped = set(map(id, dropping))
        conditions = []
        for condition in self.conditions:
            if id(condition) not in dropped:
                constraint = substitute.constraint(condition.constraint)
                same = constraint is condition.constraint
                conditions.append(condition if same else replace(condition, constraint=constraint))
        return DualProgram(substitute(self.objective), tuple(conditions), (*self.steps, step))
