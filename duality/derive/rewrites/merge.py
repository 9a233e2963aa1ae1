"""Merge two nonnegative variables that enter only through their difference.

0 <= α <= a,  0 <= μ <= b,  u = α − μ      gives   −b <= u <= a
"""

from dataclasses import replace
from itertools import combinations

import cvxpy as cp

from duality.derive.program import Condition, DualProgram, Step
from duality.derive.rewrites.tighten import MAX_REWRITTEN
from duality.model import algebra as al
from duality.model.internals import Inequality


def merge_pairs(program: DualProgram) -> DualProgram:
    """The program with each such pair of variables merged into one."""
    if len(program.variables) <= MAX_REWRITTEN:
        for first, second in combinations(sorted(program.variables, key=lambda v: v.id), 2):
            if first.shape == second.shape:
                program = _merged(program, first, second) or program
    return program


def _box(
    program: DualProgram, v: cp.Variable
) -> tuple[list[Condition], list[cp.Expression]] | None:
    """The conditions v >= 0 and v <= b with each such b, if there is the first."""
    own = [each for each in program.conditions if isinstance(each.constraint, Inequality)]
    signs = [c for c in own if c.constraint.args[1] is v and al.is_zero(c.constraint.args[0])]
    upper_bounds = [
        c for c in own if c.constraint.args[0] is v and c.constraint.args[1].is_constant()
    ]
    return (
        (signs + upper_bounds, [each.constraint.args[1] for each in upper_bounds])
        if signs
        else None
    )


def _merged(program: DualProgram, first: cp.Variable, second: cp.Variable) -> DualProgram | None:
    above, below = _box(program, first), _box(program, second)
    if above is None or below is None:
        return None
    u = cp.Variable(first.shape)
    trial = program.after(Step("", "", ((first, u + second),)), dropping=above[0] + below[0])
    if any(each is second for each in trial.variables):
        return None
    bounds = [
        *(u <= bound for bound in above[1]),
        *(u >= al.scale(-1, bound) for bound in below[1]),
    ]
    step = Step(
        "merge", "only their difference matters", ((first, cp.pos(u)), (second, cp.pos(-u)))
    )
    conditions = (*trial.conditions, *map(Condition, bounds))
    return replace(trial, conditions=conditions, steps=(*program.steps, step))
