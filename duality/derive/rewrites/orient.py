"""Flip the sign of a free variable whose linear term is negative: −bᵀβ becomes bᵀν."""

import cvxpy as cp

from duality.derive.program import DualProgram, Step
from duality.derive.rewrites.tighten import MAX_REWRITTEN
from duality.model import algebra as al
from duality.model.internals import Equality, Inequality, given_name
from duality.model.trees import variables_in


def orient(program: DualProgram, sense: float) -> DualProgram:
    """The program with such signs flipped. `sense` is −1 if it is shown as a minimization."""
    if len(program.variables) > MAX_REWRITTEN:
        return program
    signs: dict[int, list[float]] = {}
    for factor, core in al.terms(program.objective, sense):
        if core is not None and core.is_affine():
            for variable in variables_in(core):
                signs.setdefault(variable.id, []).append(factor)
    changes = tuple(
        (v, -_twin(v))
        for v in program.variables
        if max(signs.get(v.id, [1.0])) < 0 and _is_free(program, v)
    )
    if not changes:
        return program
    return program.after(Step("orient signs", "the linear term reads with a plus sign", changes))


def _twin(variable: cp.Variable) -> cp.Variable:
    space = {key: variable.attributes[key] for key in ("complex", "symmetric", "hermitian")}
    return cp.Variable(variable.shape, name=given_name(variable), **space)


def _is_free(program: DualProgram, variable: cp.Variable) -> bool:
    """Whether no constraint holds the variable to a sign or a cone."""
    for condition in program.conditions:
        constraint = condition.constraint
        if isinstance(constraint, Inequality | cp.PSD):
            parts = al.terms(constraint.expr)
            if len(parts) == 1 and parts[0][1] is variable:
                return False
        elif type(constraint) is not Equality and any(v is variable for v in condition.variables):
            return False
    return True
