"""Flip the sign of a free variable whose linear term is negative: −bᵀβ becomes bᵀν."""

import cvxpy as cp

from duality.derive.dual_program import DualProgram, Replacement, Step
from duality.derive.variable_groups import successor
from duality.model.internals import Equality, Inequality, given_name


def orient(program: DualProgram, sense: float) -> DualProgram:
    """Flip such signs. `sense` is −1 if the dual is shown as a minimization."""
    changes: list[Replacement] = []
    for family in program.rewritable:
        own = {variable.id for variable in family}
        signs = [sense * f for f, core, ids in program.terms if ids & own and core.is_affine()]
        if signs and max(signs) < 0 and all(_is_free(program, v) for v in family):
            changes += [(v, -successor(_twin(v), v, "orient")) for v in family]
    if not changes:
        return program
    return program.after(
        Step("orient signs", "the linear term reads with a plus sign", tuple(changes))
    )


def _twin(variable: cp.Variable) -> cp.Variable:
    space = {key: variable.attributes[key] for key in ("complex", "symmetric", "hermitian")}
    return cp.Variable(variable.shape, name=given_name(variable), **space)


def _is_free(program: DualProgram, variable: cp.Variable) -> bool:
    """Check that no constraint restricts the variable to a sign or a cone."""
    for condition in program.conditions_on(variable):
        constraint = condition.constraint
        if isinstance(constraint, Inequality | cp.PSD):
            parts = condition.terms
            if len(parts) == 1 and parts[0][1] is variable:
                return False
        elif type(constraint) is not Equality:
            return False
    return True
