"""Building a `Model`, the private standard-form copy of the user's CVXPY problem.

The problem is copied onto new variables, attributes such as `nonneg` become constraints, convexity
is checked, and similar rows are stacked into blocks. The user's problem is never modified.
"""

from dataclasses import replace

import cvxpy as cp
import numpy as np

from duality.model.arrays import Array
from duality.model.code_names import code_names_of
from duality.model.convexity import require_constraint, require_convex, require_objective
from duality.model.counterpart import is_auxiliary
from duality.model.internals import Equality, Inequality, NegExpression, given_name
from duality.model.names import entry_names, name_variables
from duality.model.overflow import may_overflow, overflows
from duality.model.private_copy import Copier
from duality.model.stacking import stack
from duality.model.standard_form import Block, Model, Source
from duality.model.trees import Substitution, nodes, sides, variables_in
from duality.model.values import Values, dense, is_finite
from duality.runtime.errors import InputError, UnsupportedError
from duality.runtime.global_state import gc_paused, raise_recursion_limit

#: CVXPY itself cannot build a problem this deep, unless the recursion limit was raised.
MAX_DEPTH = 1000
_FRAMES_PER_LEVEL = 30


@gc_paused()
def build_model(
    problem: cp.Problem, *, freeze: bool, convex: bool = True, stacks: bool = True
) -> Model:
    """Return the standard form of the user's problem, on private variables.

    With `freeze`, parameters are fixed at their current values; otherwise they stay symbolic. With
    `convex`, the DCP rules are enforced. Similar constraints are stacked into one block only if
    both `convex` and `stacks` are set.
    """
    if not isinstance(problem, cp.Problem):
        raise InputError(f"expected a cvxpy.Problem, not {type(problem).__name__}")
    _raise_recursion_limit(problem)
    return build_with(problem, Copier(freeze, convex=convex), stacks)


def _raise_recursion_limit(problem: cp.Problem) -> None:
    """Allow for the deepest tree, since both CVXPY and we walk trees by recursion."""
    layer = [problem.objective.expr, *(arg for each in problem.constraints for arg in each.args)]
    depth = 0
    while layer := list(
        {id(arg): arg for node in layer for arg in getattr(node, "args", ())}.values()
    ):
        depth += 1
        if depth > MAX_DEPTH:
            raise UnsupportedError(
                f"an expression is nested more than {MAX_DEPTH} deep; "
                "give its intermediate results variables"
            )
    raise_recursion_limit(_FRAMES_PER_LEVEL * depth)


def build_with(problem: cp.Problem, copy: Copier, stacks: bool = True) -> Model:
    """Return the standard form of the problem, with its trees copied by `copy`."""
    sense = 1.0 if isinstance(problem.objective, cp.Minimize) else -1.0
    if (code_names := code_names_of(problem)) is not None:
        copy.name_of = code_names.of
    objective = copy(problem.objective.expr)
    if objective.shape:
        objective = cp.sum(objective)
    blocks = []
    for i, each in enumerate(problem.constraints):
        private = copy.constraint(each)
        source = Source.of(private, each.label or f"constraint {i}", i)
        source = replace(
            source, shape=each.shape, labelled=bool(each.label), names=entry_names(each)
        )
        blocks.append(Block(private, (source,)))
    twins = [pair for pair in copy.twins if not is_auxiliary(pair[0])]
    if copy.inlined:
        own = {variable.id for variable in problem.variables()}
        twins = [pair for pair in twins if pair[0].id in own]
    roots = [objective, *(side for block in blocks for side in block.sides)]
    name_variables([twin for _, twin in copy.twins], roots)
    for owner, kind, constraint in copy.implied:
        label = f"{kind} of {owner.name()}" if isinstance(owner, cp.Variable) else f"inside {kind}"
        blocks.append(Block.of(constraint, label))
    if copy.counterparts or (copy.inlined and copy.convex):
        # An atom's conic form is affine, so only the user's own trees can show a DCP error.
        require_objective(problem.objective.expr, sense)
        for constraint, block in zip(problem.constraints, blocks, strict=False):
            require_constraint(constraint, block.label)
    if copy.convex:
        require_convex(objective, sense, blocks)
    if copy.met_non_finite:
        if _non_finite_constants(objective):
            raise InputError("the objective holds NaN or inf")
        blocks = [_without_infinite_bounds(block) for block in blocks]
    blocks = [*map(_with_a_row, blocks)]
    if may_overflow(objective, *(side for block in blocks for side in block.sides)):
        places = [("the objective", [objective]), *((each.label, each.sides) for each in blocks)]
        if name := next((name for name, own in places if overflows(own)), None):
            raise InputError(f"a coefficient of {name} overflows: it is above 1e308; rescale it")
    ids = tuple(constraint.id for constraint in problem.constraints)
    inlined = tuple(dict.fromkeys(copy.inlined))
    marked = tuple(copy.integers), tuple(copy.booleans), tuple(copy.counterparts)
    blocks = stack(blocks) if copy.convex and stacks else blocks
    parts = tuple(blocks), tuple(twins), ids, inlined, *marked
    return Model(objective, sense, *parts, code_names=code_names)


def _with_a_row(block: Block) -> Block:
    """Replace a constraint that has no rows by one that always holds."""
    if block.constraint.size or not isinstance(block.constraint, Inequality | Equality):
        return block
    rows = np.zeros(block.constraint.shape, int)
    return Block(cp.Constant(0.0) <= 1, (replace(block.sources[0], rows=rows),))


def _non_finite_constants(*roots: cp.Expression) -> list[cp.Constant]:
    constants = (node for node in nodes(*roots) if isinstance(node, cp.Constant))
    return [node for node in constants if not is_finite(node.value)]


def _without_infinite_bounds(block: Block) -> Block:
    """Leave out the rows `... <= inf`. They hold everywhere, and their multipliers are 0."""
    constraint, (source,) = block.constraint, block.sources
    constants = _non_finite_constants(*sides(constraint))
    if not constants:
        return block
    if any(np.isnan(dense(constant.value)).any() for constant in constants):
        raise InputError(f"{source.label} holds NaN")
    misplaced = InputError(f"{source.label} holds inf, other than as a bound that always holds")
    if not isinstance(constraint, Inequality):
        raise misplaced
    leaves = [*variables_in(constraint.expr), *constraint.parameters()]
    probe = Values({leaf.id: np.ones(leaf.shape) for leaf in leaves})
    finite = Substitution(
        (c, cp.Constant(np.nan_to_num(dense(c.value), posinf=0, neginf=0), name=given_name(c)))
        for c in constants
    )
    bounds = [arg for arg in _summands(constraint.expr) if _non_finite_constants(arg)]
    if not all(bound.is_constant() for bound in bounds):
        raise misplaced
    offset = np.broadcast_to(sum(map(probe, bounds)), constraint.shape)
    if np.any(np.isnan(offset) | (offset == np.inf)):
        raise misplaced
    kept = np.flatnonzero(np.isfinite(offset).ravel(order="F"))
    rows = np.full(constraint.size, -1)
    rows[kept] = np.arange(len(kept))
    source = replace(source, rows=rows.reshape(constraint.shape, order="F"))
    if not len(kept):
        return Block(cp.Constant(0.0) <= 1, (source,))
    return Block(
        Inequality(*(_entries(finite(a), constraint, kept) for a in constraint.args)), (source,)
    )


def _summands(node: cp.Expression) -> list[cp.Expression]:
    if isinstance(node, cp.AddExpression):
        return [part for arg in node.args for part in _summands(arg)]
    if isinstance(node, NegExpression):
        return [-part for part in _summands(node.args[0])]
    return [node]


def _entries(side: cp.Expression, constraint: cp.Constraint, kept: Array) -> cp.Expression:
    if side.size == 1:
        return side
    if side.shape != constraint.shape:
        side = cp.broadcast_to(side, constraint.shape)
    return (side if side.ndim == 1 else cp.vec(side, order="F"))[kept]
