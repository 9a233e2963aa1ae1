"""Deriving the dual of a model (a problem in standard form), from start to finish.

The raw dual has every multiplier and conjugate variable. Rewrites then simplify it, and a
`Derivation` keeps both duals, with the maps between their variables.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from duality.derive.dual_program import DualProgram
from duality.derive.raw_dual import RawDual, derive
from duality.derive.rewrites import simplify
from duality.derive.variable_names import name_dual_variables
from duality.model import algebra as al
from duality.model.abstract_functions import require_formulas
from duality.model.arrays import Array
from duality.model.internals import (
    SOLUTION_PRESENT,
    DivExpression,
    set_value,
)
from duality.model.safe_spelling import Respelling
from duality.model.spaces import complete, project
from duality.model.standard_form import Model
from duality.model.trees import Substitution, nodes
from duality.model.values import Point, Values
from duality.runtime.errors import InputError


@dataclass(frozen=True, eq=False)
class Derivation:
    """A model's raw dual, and the simplified `program` that the rewrites made of it."""

    raw: RawDual
    program: DualProgram

    @property
    def model(self) -> Model:
        return self.raw.model

    @cached_property
    def objective(self) -> cp.Expression:
        """The dual's objective in the user's sense: it is minimized when the primal maximizes."""
        return al.tidy(al.scale(self.model.sense, self.program.objective))

    def problem(self, with_constant_constraints: bool = True) -> cp.Problem:
        """Return the simplified dual as a CVXPY problem."""
        goal = cp.Maximize if self.model.sense > 0 else cp.Minimize
        kept = (c for c in self.program.conditions if with_constant_constraints or c.variables)
        return DualProblem(goal(self.objective), [condition.constraint for condition in kept])

    @cached_property
    def cached_problem(self) -> cp.Problem:
        """`problem()`, built once, so that the user gets the very object that was checked."""
        return self.problem()

    @cached_property
    def _substitutions(self) -> list[Substitution]:
        return [Substitution(step.changes, al.rebuild) for step in self.program.steps]

    def express(self, node: cp.Expression) -> cp.Expression:
        """Rewrite an expression of the raw dual's variables in those of the simplified dual."""
        for substitute in self._substitutions:
            node = substitute(node)
        return node

    def raw_point(
        self, solved: Point, room: float = 0.0, given: Point | None = None
    ) -> dict[int, Array]:
        """Map a point of the simplified dual to the raw dual. An undetermined variable is 0.

        A variable that a rewrite set to its lower bound is put at (1 + `room`) times that bound.
        `given` has values for parameters that have none.
        """
        everything = (*self.raw.variables, *self.program.introduced)
        point = complete(solved, everything)
        for step in reversed(self.program.steps):
            values, factor = (
                Values({**point, **(given or {})}),
                1 + room if step.name == "tighten" else 1.0,
            )
            point |= {v.id: project(v, factor * values(value)) for v, value in step.changes}
        return point


def derive_dual(model: Model) -> Derivation:
    """Derive the model's dual, simplify it and name its variables."""
    raw = derive(model)
    program = simplify(raw, raw.program())
    name_dual_variables(raw, program)
    return Derivation(raw, program)


class DualProblem(cp.Problem):  # type: ignore[misc]
    """A CVXPY problem that guards against the cases in which CVXPY is silently wrong."""

    def __init__(
        self, objective: cp.Minimize | cp.Maximize, constraints: Iterable[cp.Constraint] = ()
    ) -> None:
        super().__init__(*Respelling().problem(objective, constraints))

    def solve(self, *args: Any, **kwargs: Any) -> Any:
        """Solve, unless the dual divides by a parameter, such as the ridge's λ, that is 0."""
        require_formulas(self)
        sides = (arg for constraint in self.constraints for arg in constraint.args)
        if not self.parameters():
            return super().solve(*args, **kwargs)
        for node in nodes(self.objective.expr, *sides):
            divisor = node.args[-1] if isinstance(node, DivExpression | cp.log) else node
            if divisor is not node and divisor.is_constant() and not Values({})(divisor).all():
                names = ", ".join(parameter.name() for parameter in divisor.parameters())
                raise InputError(f"this dual holds only while {names} is not 0; verify allows 0")
        return super().solve(*args, **kwargs)

    def unpack(self, solution: Any) -> None:
        """Store a solution. If an entropy at −1e-12 makes the value −inf, use the solver's."""
        with np.errstate(all="ignore"):
            super().unpack(solution)
        if solution.status in SOLUTION_PRESENT and not np.isfinite(self.value):
            set_value(self, solution.opt_val)
