"""Write each constraint the way people do, and drop constant ones that always hold.

C − α >= 0   becomes   α <= C,  next to  α >= 0
"""

from dataclasses import replace

import cvxpy as cp

from duality.derive.dual_program import Condition, DualProgram, Step
from duality.model import algebra as al
from duality.model.internals import Equality, Inequality, NegExpression, Promote, Shape
from duality.model.trees import literal, structure


def arrange(program: DualProgram) -> DualProgram:
    """Return the program with its constraints written and ordered as people write them."""
    steps = list(program.steps)
    conditions = [_arrange_sides(each) for each in program.conditions if not _always_holds(each)]
    if len(conditions) < len(program.conditions):
        steps.append(Step("fold constants", "a constraint that always holds is dropped"))
    groups: dict[object, list[Condition]] = {}
    for condition in conditions:
        groups.setdefault(_bounded_expression(condition.constraint) or id(condition), []).append(
            condition
        )
    if any(len(group) > 1 for group in groups.values()):
        steps.append(Step("merge bounds", "bounds on one expression are written together"))
    ordered = sorted(groups.values(), key=lambda group: _sort_key(group[0].constraint))
    merged = (
        each
        for group in ordered
        for each in sorted(group, key=lambda c: not c.constraint.args[0].is_constant())
    )
    return DualProgram(al.tidy(program.objective), tuple(merged), tuple(steps))


def _always_holds(condition: Condition) -> bool:
    if condition.variables or not isinstance(condition.constraint, Inequality | Equality):
        return False
    value = literal(al.combine(al.terms(condition.constraint.expr), condition.constraint.shape))
    return value == 0 or (
        value is not None and value < 0 and type(condition.constraint) is Inequality
    )


def _bounded_expression(constraint: cp.Constraint) -> object:
    """Return a key for the expression that an inequality bounds by a constant, or None."""
    if not isinstance(constraint, Inequality):
        return None
    varying = [arg for arg in constraint.args if not arg.is_constant()]
    return ("bounds", structure(varying[0])) if len(varying) == 1 else None


def _sort_key(constraint: cp.Constraint) -> int:
    """Put equations first, and the signs of multipliers last."""
    is_sign = any(isinstance(arg, cp.Variable) for arg in constraint.args)
    return 0 if isinstance(constraint, Equality) else 1 + is_sign


def _arrange_sides(condition: Condition) -> Condition:
    constraint = condition.constraint
    if isinstance(constraint, cp.PSD):
        return replace(condition, constraint=cp.PSD(al.tidy(constraint.expr)))
    if not isinstance(constraint, Inequality | Equality):
        return condition
    if isinstance(constraint, Inequality) and all(map(_is_simple, constraint.args)):
        return condition
    parts = al.merged(al.terms(constraint.expr))
    varying = [(f, core) for f, core in parts if core is not None and not core.is_constant()]
    data = [(f, core) for f, core in parts if core is None or core.is_constant()]
    flipped = bool(varying) and all(factor < 0 for factor, _ in varying)
    if flipped:
        varying, data = _negated(varying), _negated(data)
    if isinstance(constraint, Inequality) and not all(factor > 0 for factor, _ in varying):
        left, right = ([t for t in parts if t[0] > 0], _negated([t for t in parts if t[0] < 0]))
    else:
        # Data stays on the left only where moving it would give it a minus sign: Aᵀα + c = 0.
        left = varying + [(f, core) for f, core in data if core is not None and f > 0]
        right = _negated([(f, core) for f, core in data if core is None or f < 0])
    lhs, rhs = _side(left, constraint.shape), _side(right, constraint.shape)
    if lhs.shape != constraint.shape and rhs.shape != constraint.shape:
        lhs = al.fit(lhs, constraint.shape)
    if isinstance(constraint, Inequality):
        return replace(condition, constraint=rhs <= lhs if flipped else lhs <= rhs)
    reveals = condition.reveals
    reveals = al.scale(-1, reveals) if flipped and reveals is not None else reveals
    return replace(condition, constraint=Equality(lhs, rhs), reveals=reveals)


def _is_simple(side: cp.Expression) -> bool:
    return not isinstance(side, cp.AddExpression | NegExpression | cp.multiply | Promote)


def _negated(parts: list[al.Term]) -> list[al.Term]:
    return [(-factor, core) for factor, core in parts]


def _side(parts: list[al.Term], shape: Shape) -> cp.Expression:
    is_scalar = all(core is None or core.size == 1 for _, core in parts)
    return al.tidy(al.combine(parts, () if is_scalar else shape))
