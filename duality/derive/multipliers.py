"""A fresh multiplier for a constraint, and the dual cone that it must lie in."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from duality.derive.rules.conjugate import hermitian_like, like
from duality.model.internals import Equality, Inequality
from duality.model.trees import sides


@dataclass(frozen=True, eq=False)
class Multiplier:
    """A constraint's multiplier: a variable for each side, and their cone unless it is free."""

    parts: tuple[cp.Expression, ...]
    cone: cp.Constraint | None


def multiplier_of(constraint: cp.Constraint) -> Multiplier:
    """A fresh multiplier for the constraint, in the dual of the constraint's cone."""
    if isinstance(constraint, cp.PSD):
        matrix = hermitian_like(constraint.expr)
        return Multiplier((matrix,), matrix >> 0)
    m = tuple(map(like, sides(constraint)))
    if isinstance(constraint, Equality):
        return Multiplier(m, None)
    if isinstance(constraint, Inequality):
        return Multiplier(m, m[0] >= 0)
    if isinstance(constraint, cp.SOC):
        return Multiplier(m, cp.SOC(*m, axis=constraint.axis))
    if isinstance(constraint, cp.ExpCone):
        return Multiplier(m, cp.ExpCone(-m[1], -m[0], np.e * m[2]))
    share = np.reshape(constraint.alpha.value, m[0].shape)
    if isinstance(constraint, cp.PowCone3D):
        return Multiplier(m, cp.PowCone3D(m[0] / share, m[1] / (1 - share), m[2], share))
    return Multiplier(m, cp.PowConeND(m[0] / share, m[1], share, axis=constraint.axis))
