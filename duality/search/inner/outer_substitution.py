"""Putting the outer variables back into a dual, in the place of the parameters that stood in."""

from collections.abc import Sequence

import cvxpy as cp

from duality.derive.derivation import Derivation
from duality.derive.rules.conjugate import Pair
from duality.model.atom_domains import domain
from duality.model.convexity import stays_dcp
from duality.model.counterpart import auxiliary
from duality.model.internals import given_name
from duality.model.outer_variables import StandIn, stand_ins
from duality.model.trees import Substitution

_SPACES = ("complex", "imag", "symmetric", "hermitian")


class OuterSubstitution:
    """The replacement for each stand-in (`pairs`), and the constraints that this needs (`links`).

    A nonlinear atom goes in as it is, if the DCP rules allow. Else a variable t does, with t >=
    atom if the dual's value `is_monotone` in it, and with t == atom otherwise. The stand-ins in
    `left` are not replaced.
    """

    def __init__(
        self, derivation: Derivation, is_monotone: bool, left: Sequence[StandIn] = ()
    ) -> None:
        self.objective = derivation.objective
        self.constraints = [each.constraint for each in derivation.program.conditions]
        self._is_minimized = derivation.model.sense < 0
        kept = {id(each) for each in left}
        held = [each for each in stand_ins(*derivation.model.roots) if id(each) not in kept]
        self.pairs: list[Pair] = [(each, each.signed) for each in held]
        self.links: list[cp.Constraint] = []
        if not all(isinstance(each.outer, cp.Variable) for each in held) and not self.is_dcp():
            self.pairs = [(each, self._linked(each, is_monotone)) for each in held]
        else:
            # An outer atom with no weight is gone from the dual, but its domain still holds.
            args = (arg for each in self.constraints for arg in each.args)
            present = set(map(id, stand_ins(self.objective, *args)))
            lost = (each.outer for each in held if id(each) not in present)
            self.links += [constraint for _, constraint in domain(*lost)]

    def is_dcp(self) -> bool:
        """Whether the dual is a convex problem in its own variables and the outer ones together."""
        restore = Substitution(self.pairs)
        objective = restore(self.objective)
        is_convex = objective.is_convex() if self._is_minimized else objective.is_concave()
        return is_convex and all(stays_dcp(each, restore) for each in self.constraints)

    def _linked(self, stand_in: StandIn, is_monotone: bool) -> cp.Expression:
        atom = stand_in.outer
        if isinstance(atom, cp.Variable):
            return stand_in.signed
        t = auxiliary(atom.shape, given_name(stand_in), nonneg=bool(atom.is_nonneg()))
        if not is_monotone:
            self.links.append(t == atom)
        else:
            self.links.append(atom <= t if atom.is_convex() else t <= atom)
        return t

    def restored(self, more: Sequence[Pair] = ()) -> tuple[cp.Expression, list[cp.Constraint]]:
        """The dual's objective and constraints, but for the links, with `more` replaced too."""
        restore = Substitution([*self.pairs, *more])
        return restore(self.objective), [*map(restore.constraint, self.constraints)]


def fresh_like(variable: cp.Variable) -> cp.Variable:
    """Return an auxiliary variable like this one of a dual."""
    space = {key: variable.attributes[key] for key in _SPACES}
    return auxiliary(variable.shape, given_name(variable), **space)
