"""A point for one side from the other side's multipliers, for when its own solve falls short."""

import cvxpy as cp
from cvxpy.constraints import Equality

from duality.derive.derivation import Derivation
from duality.derive.raw import RawDual
from duality.model import algebra as al
from duality.model.spaces import project
from duality.model.values import Point, Values
from duality.solve.side import Solution


def dual_from(primal: Solution, raw: RawDual) -> Point | None:
    """Only where every conjugate variable follows from the point, as for a quadratic."""
    if primal.point is None or not primal.multipliers or not all(primal.multipliers):
        return None
    values = Values(primal.point)
    point = {v.id: project(v, values(best)) for t in raw.terms for v, best in t.conjugate.tangents}
    for multiplier, (value,) in zip(raw.multipliers, primal.multipliers, strict=True):
        point[multiplier.parts[0].id] = project(multiplier.parts[0], value)
    return point if all(variable.id in point for variable in raw.variables) else None


def primal_from(dual: Solution, derivation: Derivation) -> Point | None:
    """Only where every stationarity equation is still a constraint of the dual."""
    point = {}
    conditions = [each for each in derivation.program.conditions if each.variables]
    for condition, parts in zip(conditions, dual.multipliers or (), strict=False):
        if parts and condition.reveals is not None and isinstance(condition.constraint, Equality):
            factor, core = al.split(condition.reveals)
            if isinstance(core, cp.Variable) and core.size == parts[0].size:
                point[core.id] = parts[0] / factor
    return point if point and len(point) == len(derivation.model.variables) else None
