"""The raw dual of a model: every multiplier and conjugate variable, before any simplification.

A model is a problem in standard form, whose constraints are called blocks. For any primal point x
and any values of the raw dual's variables,

    f(x) − objective = Σ Fenchel–Young gaps + Σ complementarity terms + Σ ⟨residual, x⟩

where the residuals are those of the stationarity equations.
"""

from dataclasses import dataclass
from functools import cached_property

import cvxpy as cp

from duality.derive.dual_program import Condition, DualProgram
from duality.derive.multipliers import Multiplier
from duality.derive.push import AtomTerm, Pusher
from duality.derive.stationarity import Equation
from duality.derive.variable_groups import keep
from duality.model import algebra as al
from duality.model.atom_domains import domain
from duality.model.internals import Inequality
from duality.model.names import atom_name
from duality.model.spaces import is_self_adjoint
from duality.model.standard_form import Model
from duality.model.trees import variables_in


@dataclass(frozen=True, eq=False)
class RawDual:
    """The dual before any rewrite. Where it is feasible, `objective` bounds sense · f below.

    `sense` is +1 to minimize and −1 to maximize. There is one multiplier for each block.
    """

    model: Model
    objective: cp.Expression
    multipliers: tuple[Multiplier, ...]
    terms: tuple[AtomTerm, ...]
    equations: tuple[Equation, ...]

    @property
    def fallbacks(self) -> tuple[str, ...]:
        """The names of the atoms that had no rule, and were dualized through their conic form."""
        names = (atom_name(type(term.atom)) for term in self.terms if term.is_fallback)
        return tuple(dict.fromkeys((*self.model.inlined, *names)))

    @property
    def side_constraints(self) -> list[cp.Constraint]:
        """The constraints that the atoms' conjugates bring."""
        return [each for term in self.terms for each in term.conjugate.constraints]

    @cached_property
    def constraints(self) -> list[cp.Constraint]:
        """The dual's constraints other than stationarity."""
        cones = [each.cone for each in self.multipliers if each.cone is not None]
        return [*cones, *self.side_constraints, *self.edges]

    @cached_property
    def conditions(self) -> list[cp.Constraint]:
        """All the dual's constraints: stationarity, then the rest."""
        return [*(each.residual == 0 for each in self.equations), *self.constraints]

    @cached_property
    def edges(self) -> list[cp.Constraint]:
        """The domain constraints of the atoms in the conjugates."""
        args = (arg for constraint in self.side_constraints for arg in constraint.args)
        return [each for _, each in domain(self.objective, *args)]

    @cached_property
    def variables(self) -> list[cp.Variable]:
        """The multipliers in order, then the conjugate variables."""
        parts = (part for multiplier in self.multipliers for part in multiplier.parts)
        slopes = (slope for term in self.terms for _, slope in term.conjugate.slopes)
        others = (arg for constraint in self.side_constraints for arg in constraint.args)
        return variables_in(*parts, *slopes, self.objective, *others)

    def program(self) -> DualProgram:
        """Return the dual in the form that the rewrites work on."""
        conditions = [
            Condition(each.residual == 0, -each.coordinates, is_self_adjoint(each.variable))
            for each in self.equations
        ]
        for block, multiplier in zip(self.model.blocks, self.multipliers, strict=True):
            if multiplier.cone is not None:
                conditions.append(Condition(multiplier.cone, _slack(block.constraint)))
        conditions += map(Condition, self.side_constraints)
        return DualProgram(self.objective, tuple(conditions))


def _slack(constraint: cp.Constraint) -> cp.Expression | None:
    if isinstance(constraint, Inequality) and constraint.expr.is_affine():
        return -constraint.expr
    return al.symmetric(constraint.expr) if isinstance(constraint, cp.PSD) else None


def derive(model: Model, pusher: Pusher | None = None) -> RawDual:
    """Derive the raw dual of a model."""
    pusher = pusher or Pusher()
    pusher.add(model.objective, al.number(model.sense))
    multipliers = tuple(pusher.add_constraint(block.constraint) for block in model.blocks)
    for block, multiplier in zip(model.blocks, multipliers, strict=True):
        if (name := block.sources[0].symbol) is not None:
            for variable in variables_in(*multiplier.parts):
                keep(variable, name)
    pusher.run()
    penalties = (al.scale(-1, term.conjugate.penalty) for term in pusher.terms)
    objective = al.add(al.number(0.0), *pusher.constant, *penalties)
    return RawDual(model, objective, multipliers, tuple(pusher.terms), tuple(pusher.equations))
