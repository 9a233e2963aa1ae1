"""Curved constraints, and moving them inward to ask for a point strictly inside."""

import cvxpy as cp
import numpy as np
from cvxpy.constraints import PSD, SOC, Equality, ExpCone, Inequality, PowCone3D

from duality.model.arrays import Array
from duality.model.internals import constraint_with_args

#: A direction into each cone, by argument.
_INWARD = {SOC: (-1, 0), ExpCone: (1, -1, -1), PowCone3D: (-1, -1, 0), cp.PowConeND: (-1, 0)}


def is_polyhedral(constraint: cp.Constraint) -> bool:
    return isinstance(constraint, Inequality | Equality) and bool(constraint.expr.is_pwl())


def tightened(constraint: cp.Constraint, s: cp.Expression | Array) -> cp.Constraint:
    """The constraint, moved by s toward the inside of its cone. An array gives s for each row."""
    args = constraint.args
    if isinstance(constraint, Inequality):
        return constraint.expr + s <= 0
    if isinstance(constraint, PSD | cp.PowConeND) and not isinstance(s, cp.Expression):
        s = np.max(s)
    if isinstance(constraint, PSD):
        return args[0] - s * np.broadcast_to(np.eye(args[0].shape[-1]), args[0].shape) >> 0
    moves = zip(args, _INWARD[type(constraint)], strict=True)
    return constraint_with_args(constraint, [arg + m * s if m else arg for arg, m in moves])
