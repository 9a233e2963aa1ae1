"""A fresh multiplier for a constraint, and the dual cone that it must lie in."""

from dataclasses import dataclass

import cvxpy as cp

from duality.conic.cones import cone_of
from duality.derive.rules.conjugate import hermitian_like, like
from duality.model.trees import sides


@dataclass(frozen=True, eq=False)
class Multiplier:
    """A constraint's multiplier: a variable for each side, and their cone unless they are free.

    The sides are lhs − rhs for `<=` and `==`, and otherwise the arguments of the constraint's cone.
    """

    parts: tuple[cp.Expression, ...]
    cone: cp.Constraint | None


def multiplier_of(constraint: cp.Constraint) -> Multiplier:
    """Return a fresh multiplier for the constraint, in the dual of the constraint's cone."""
    cone = cone_of(constraint)
    parts = tuple(map(hermitian_like if cone.is_matrix else like, sides(constraint)))
    return Multiplier(parts, cone.dual_constraint(constraint, parts))
