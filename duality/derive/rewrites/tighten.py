"""Set a variable to its lower bound, where nothing is gained by raising it.

    max −rλ + h(u)  s.t.  ‖u‖ <= λ      becomes   max −r‖u‖ + h(u)
    max −‖α + μ‖²   s.t.  α, μ >= 0     has       μ = 0

The DCP rules give the proof: a program that stays DCP when a variable is replaced by a convex
function can only lose as that variable grows.
"""

import cvxpy as cp

from duality.derive.program import Condition, DualProgram, Step
from duality.model import algebra as al
from duality.model.internals import Inequality, nonneg_wrap
from duality.model.trees import Substitution, variables_in

#: Each attempt reads the whole program, and a dual with more variables is not read by people.
MAX_REWRITTEN = 24


def tighten(program: DualProgram) -> DualProgram:
    """The program with each such variable set to its lower bound."""
    if len(program.variables) <= MAX_REWRITTEN:
        for variable in sorted(program.variables, key=lambda v: -v.id):
            program = _tightened(program, variable) or program
    return program


def lower_bound(condition: Condition, variable: cp.Variable) -> cp.Expression | None:
    """e, if the condition says e <= variable and e is 0 or one nonnegative convex term."""
    if not isinstance(condition.constraint, Inequality):
        return None
    parts = al.terms(condition.constraint.expr)
    own = [factor for factor, core in parts if core is variable]
    rest = [(factor, core) for factor, core in parts if core is not variable]
    if len(own) != 1 or own[0] >= 0 or len(rest) > 1 or condition.constraint.size != variable.size:
        return None
    bound = al.combine(((factor / -own[0], core) for factor, core in rest), variable.shape)
    if not rest:
        return bound
    is_free = all(each is not variable for each in variables_in(bound))
    return bound if is_free and bound.is_nonneg() and not bound.is_affine() else None


def _tightened(program: DualProgram, variable: cp.Variable) -> DualProgram | None:
    bounds = [(each, lower_bound(each, variable)) for each in program.conditions]
    bounds = [(each, bound) for each, bound in bounds if bound is not None]
    curved = [bound for _, bound in bounds if not al.is_zero(bound)]
    if not bounds or len(curved) > 1 or not (curved or _is_idle(program, variable)):
        return None
    signed = [
        (other, nonneg_wrap(other))
        for other in program.variables
        if other is not variable
        and not curved
        and any(lower_bound(each, other) is not None for each in program.conditions)
    ]
    probe = Substitution([*signed, (variable, curved[0] if curved else cp.pos(variable))])
    dropped = [each for each, _ in bounds]
    kept = (each for each in program.conditions if each not in dropped)
    if not probe(program.objective).is_concave():
        return None
    if not all(_stays_dcp(each.constraint, probe) for each in kept):
        return None
    value = curved[0] if curved else al.number(0.0, variable.shape)
    step = Step("tighten", "nothing is gained above the lower bound", ((variable, value),))
    return program.after(step, dropping=dropped)


def _stays_dcp(constraint: cp.Constraint, probe: Substitution) -> bool:
    """A cone takes only affine arguments, and CVXPY will not even build one on others."""
    if isinstance(constraint, Inequality):
        return bool(probe.constraint(constraint).is_dcp())
    return all(probe(arg).is_affine() for arg in constraint.args)


def _is_idle(program: DualProgram, variable: cp.Variable) -> bool:
    """Whether the variable only ever adds to others inside a nonlinear term.

    One with a term of its own is a constraint's multiplier, and stays even if data make it 0.
    """
    cores = (core for _, core in al.terms(program.objective) if core is not None)
    holders = [core for core in cores if any(each is variable for each in variables_in(core))]
    return bool(holders) and all(
        not core.is_affine() and len(variables_in(core)) > 1 for core in holders
    )
