"""Merge two nonnegative variables that enter only through their difference.

0 <= α <= a,  0 <= μ <= b,  u = α − μ      gives   −b <= u <= a
"""

from dataclasses import replace
from itertools import combinations

import cvxpy as cp

from duality.derive.dual_program import Condition, DualProgram, Step
from duality.derive.variable_groups import membership, successor
from duality.model import algebra as al
from duality.model.internals import Inequality
from duality.model.spaces import is_self_adjoint


def merge_pairs(program: DualProgram) -> DualProgram:
    """Return the program with each such pair of variables merged into one."""
    for first, second in combinations(program.rewritable, 2):
        if [*map(_pairing_key, first)] == [*map(_pairing_key, second)]:
            program = _try_merge(program, [*zip(first, second, strict=True)]) or program
    return program


def _pairing_key(variable: cp.Variable) -> tuple[object, ...]:
    """Return a key that is equal for two variables that could make a pair."""
    member = membership(variable)
    return variable.shape, is_self_adjoint(variable), member and member.labels


def _box(
    program: DualProgram, v: cp.Variable
) -> tuple[list[Condition], list[cp.Expression]] | None:
    """Return the conditions v >= 0 and v <= b, and each such b; or None if v >= 0 is absent."""
    own = [each for each in program.conditions_on(v) if isinstance(each.constraint, Inequality)]
    signs = [c for c in own if c.constraint.args[1] is v and al.is_zero(c.constraint.args[0])]
    upper_bounds = [
        c for c in own if c.constraint.args[0] is v and c.constraint.args[1].is_constant()
    ]
    return (
        (signs + upper_bounds, [each.constraint.args[1] for each in upper_bounds])
        if signs
        else None
    )


def _try_merge(
    program: DualProgram, pairs: list[tuple[cp.Variable, cp.Variable]]
) -> DualProgram | None:
    shifts, changes, dropped, bounds = [], [], [], []
    for first, second in pairs:
        above, below = _box(program, first), _box(program, second)
        if above is None or below is None:
            return None
        u = successor(cp.Variable(first.shape, symmetric=is_self_adjoint(first)), first, "merge")
        shifts.append((first, u + second))
        changes += [(first, cp.pos(u)), (second, cp.pos(-u))]
        dropped += above[0] + below[0]
        bounds += [u <= bound for bound in above[1]]
        bounds += [u >= al.scale(-1, bound) for bound in below[1]]
    trial = program.after(Step("", "", tuple(shifts)), dropping=dropped)
    if {second.id for _, second in pairs} & {each.id for each in trial.variables}:
        return None
    step = Step("merge", "only their difference matters", tuple(changes))
    conditions = (*trial.conditions, *map(Condition, bounds))
    return replace(trial, conditions=conditions, steps=(*program.steps, step))
