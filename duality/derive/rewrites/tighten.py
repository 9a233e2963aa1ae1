"""Set a variable to its lower bound, where nothing is gained by raising it.

    max −rλ + h(u)  s.t.  ‖u‖ <= λ      becomes   max −r‖u‖ + h(u)
    max −‖α + μ‖²   s.t.  α, μ >= 0     has       μ = 0

The DCP rules give the proof: a program that stays DCP when a variable is replaced by a convex
function can only lose as that variable grows.
"""

import cvxpy as cp

from duality.derive.dual_program import Condition, DualProgram, Step
from duality.model import algebra as al
from duality.model.convexity import stays_dcp
from duality.model.internals import Inequality, nonneg_wrap
from duality.model.outer_variables import is_curved_in_outer
from duality.model.trees import Substitution, variables_in


def tighten(program: DualProgram) -> DualProgram:
    """Return the program with each such variable set to its lower bound."""
    for family in reversed(program.rewritable):
        program = _try_tighten(program, family) or program
    return program


def lower_bound(condition: Condition, variable: cp.Variable) -> cp.Expression | None:
    """Return e, if the condition says e <= variable and e is 0 or one nonnegative convex term."""
    if not isinstance(condition.constraint, Inequality):
        return None
    own = [factor for factor, core in condition.terms if _unreshaped(core) is variable]
    rest = [(factor, core) for factor, core in condition.terms if _unreshaped(core) is not variable]
    if len(own) != 1 or own[0] >= 0 or len(rest) > 1 or condition.constraint.size != variable.size:
        return None
    bound = al.combine(((factor / -own[0], core) for factor, core in rest), variable.shape)
    if not rest:
        return bound
    is_free = all(each is not variable for each in variables_in(bound))
    is_curved = not bound.is_affine() or is_curved_in_outer(bound)
    return bound if is_free and bound.is_nonneg() and is_curved else None


def _unreshaped(core: cp.Expression | None) -> cp.Expression | None:
    """Strip the reshape from a vector of one entry that is used as a scalar."""
    return core.args[0] if isinstance(core, cp.reshape) and core.size == 1 else core


def _bounds(program: DualProgram, variable: cp.Variable) -> list[tuple[Condition, cp.Expression]]:
    pairs = ((each, lower_bound(each, variable)) for each in program.conditions_on(variable))
    return [(each, bound) for each, bound in pairs if bound is not None]


def _try_tighten(program: DualProgram, family: list[cp.Variable]) -> DualProgram | None:
    own, dropped = {variable.id for variable in family}, []
    curved: dict[int, cp.Expression] = {}
    for variable in family:
        bounds = _bounds(program, variable)
        others = [bound for _, bound in bounds if not al.is_zero(bound)]
        if not bounds or len(others) > 1 or own & {v.id for v in variables_in(*others)}:
            return None
        if others:
            curved[variable.id] = others[0]
        dropped += [each for each, _ in bounds]
    if len(curved) < len(family) and (curved or not _only_inside_nonlinear_terms(program, own)):
        return None
    signed = [
        (other, nonneg_wrap(other))
        for other in program.variables
        if not curved and other.id not in own and _bounds(program, other)
    ]
    varying = {key: bound for key, bound in curved.items() if not bound.is_constant()}
    probe = Substitution(
        [*signed, *((v, varying[v.id] if v.id in varying else cp.pos(v)) for v in family)]
    )
    if not probe(program.objective).is_concave():
        return None
    kept = set(program.conditions).difference(dropped)
    if not all(stays_dcp(each.constraint, probe) for each in kept):
        return None
    changes = tuple((v, curved[v.id] if curved else al.number(0.0, v.shape)) for v in family)
    step = Step("tighten", "nothing is gained above the lower bound", changes)
    return program.after(step, dropping=dropped)


def _only_inside_nonlinear_terms(program: DualProgram, own: set[int]) -> bool:
    """Check that the variables with these ids only ever add to others inside a nonlinear term.

    One with a term of its own is a constraint's multiplier, and stays even if data make it 0.
    """
    holders = [(core, ids) for _, core, ids in program.terms if ids & own]
    return bool(holders) and all(not core.is_affine() and len(ids) > 1 for core, ids in holders)
