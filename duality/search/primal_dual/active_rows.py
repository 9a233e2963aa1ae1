"""Report each row's slack, multiplier and activity, in terms of the user's own constraints.

The model stacks the user's constraints into *blocks*, and a *source* is one constraint's part of a
block. A *row* is an entry of `<=` or `==`, or one whole cone.
"""

from collections.abc import Sequence
from contextlib import suppress

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.conic import cones
from duality.conic.highs import solve_lp
from duality.judge.feasibility import largest
from duality.judge.points import DualPoint, PrimalDualPair, PrimalPoint
from duality.model.arrays import Array
from duality.model.internals import Equality, Inequality, coefficients
from duality.model.spaces import is_plain, project
from duality.model.standard_form import Source
from duality.model.tolerances import ACTIVE
from duality.model.trees import is_matrix_form, nodes
from duality.model.values import Sizes, Values
from duality.report.results import ConstraintResult

#: Dependence among active rows is looked for in a dense matrix of at most this many entries,
#: and with differences in at most this many variables.
_MAX_ENTRIES = 10**6
_MAX_DIFFERENCES = 200
#: Unit gradients count as dependent below this singular value: the square root of rounding.
_DEPENDENT = 1e-7


def _row_multipliers(constraint: cp.Constraint, multipliers: Sequence[Array]) -> Array:
    if isinstance(constraint, Inequality | Equality):
        return multipliers[0]
    return np.asarray(np.linalg.norm(cones.by_row(constraint, multipliers), axis=-1))


def constraint_result(
    source: Source, parts: Sequence[Array], columns: Sequence[Array]
) -> ConstraintResult:
    """Extract one constraint's result from those of its block.

    `parts` is the block's multiplier. `columns` has five arrays, with each row's multiplier, slack,
    term of the gap, activity and degeneracy. A sixth may mark multipliers that may not be unique.
    """
    size, slack, gap, active, degenerate, *doubtful = (
        np.asarray(source.extract(column, missing), dtype=column.dtype)
        for column, missing in zip(columns, (0, np.inf, 0, 0, 0, 0), strict=False)
    )
    own = tuple(map(source.extract, parts))
    rows = size, slack, gap, active, degenerate
    return ConstraintResult(source.label, own, *rows, source.names, *doubtful)


def _results(dual: DualPoint, columns: list[list[Array]]) -> tuple[ConstraintResult, ...]:
    sources = dual.raw.model.sources
    return tuple(constraint_result(each, dual.multipliers(i), columns[i]) for i, each in sources)


def at_ray(ray: DualPoint) -> tuple[ConstraintResult, ...]:
    """Return each constraint's weights in a Farkas ray. The rows that it uses count as active."""
    model, columns = ray.raw.model, []
    for i, block in enumerate(model.blocks):
        weight = _row_multipliers(block.constraint, ray.multipliers(i))
        nothing = np.zeros(weight.shape)
        columns.append([weight, nothing + np.nan, nothing, np.asarray(weight != 0), nothing > 0])
    return _results(ray, columns)


def activity(primal: PrimalPoint, tol: float) -> list[tuple[Array, Array]]:
    """Return, for each block, the slack of each row and whether the row is active."""
    least = min(primal.size, 1.0)
    sizes = Sizes(primal.values, {key: np.abs(x) + least for key, x in primal.point.items()})
    found = []
    for block in primal.model.blocks:
        constraint = block.constraint
        slack = np.asarray(cones.slack(constraint, [*map(primal.values, block.sides)]))
        scale = cones.by_row(constraint, [*map(sizes, block.sides)]).max(axis=-1)
        is_active = (slack <= ACTIVE * tol * scale) | isinstance(constraint, Equality)
        found.append((slack, np.asarray(is_active)))
    return found


def constraint_results(pair: PrimalDualPair, tol: float) -> tuple[ConstraintResult, ...]:
    """Return each constraint's slack, multiplier and activity at a pair of points."""
    primal, dual, columns = pair.primal, pair.dual, []
    change = primal.objective_size(1.0) - primal.objective_size(0.0)
    for i, (slack, active) in enumerate(activity(primal, tol)):
        constraint = primal.model.blocks[i].constraint
        weight = _row_multipliers(constraint, dual.multipliers(i))
        # An interior-point method leaves a binding row a small slack, even if the row's terms are
        # smaller still. Then its multiplier, in the same units, is the larger of the two.
        unit = primal.row_units(constraint)
        carries = (slack <= ACTIVE * tol * unit) & (np.abs(weight) * unit**2 > slack * change)
        gap = np.asarray(pair.complementarity[i])
        columns.append([weight, slack, gap, np.asarray(active | carries)])
    noise = tol * largest([column[0] for column in columns])
    idle = [
        np.asarray(column[3] & (np.abs(column[0]) <= noise) & isinstance(b.constraint, Inequality))
        for b, column in zip(primal.model.blocks, columns, strict=True)
    ]
    dependent = _dependent(primal, [column[3] for column in columns], idle)
    for column, is_idle, flags in zip(columns, idle, dependent, strict=True):
        column += [np.asarray(flags | is_idle), flags]
    return _results(dual, columns)


def _dependent(primal: PrimalPoint, active: list[Array], idle: list[Array]) -> list[Array]:
    """Mark the active rows whose multipliers can change together. An `idle` one can only rise."""
    flags = [np.zeros(each.shape, dtype=bool) for each in active]
    blocks = primal.model.blocks
    used = [
        i
        for i, block in enumerate(blocks)
        if active[i].any() and isinstance(block.constraint, Inequality | Equality)
    ]
    mask = np.concatenate([np.empty(0, bool), *(active[i].ravel(order="F") for i in used)])
    width = sum(variable.size for variable in primal.model.variables)
    if not 0 < mask.sum() * width <= _MAX_ENTRIES:
        return flags
    jacobian = _jacobian(primal, [blocks[i].sides[0] for i in used])
    if jacobian is None:
        return flags
    rows = jacobian[np.flatnonzero(mask)].toarray()
    rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(np.finfo(float).tiny)
    is_idle = np.concatenate([idle[i].ravel(order="F") for i in used])[mask]
    found = _in_a_dependence(rows)
    if is_idle[found].any():
        found[found] = _can_move(rows[found], is_idle[found])
        found[found] = _in_a_dependence(rows[found])
    mask[np.flatnonzero(mask)] = found
    pieces = np.split(mask, np.cumsum([active[i].size for i in used]))
    for i, piece in zip(used, pieces, strict=False):
        flags[i] = piece.reshape(active[i].shape, order="F")
    return flags


def _in_a_dependence(rows: Array) -> Array:
    """Mark the unit rows that depend on the others. One that is alone in a column does not."""
    is_used = rows != 0
    found = ~is_used[:, is_used.sum(axis=0) == 1].any(axis=1)
    if (count := found.sum()) <= rows.shape[1]:
        with suppress(np.linalg.LinAlgError):
            # Rows that are clearly independent show it by a factorization that is far cheaper.
            np.linalg.cholesky(rows[found] @ rows[found].T - _DEPENDENT * np.eye(count))
            return np.zeros(len(rows), bool)
    try:
        left, singular_values, _ = np.linalg.svd(rows[found], full_matrices=False)
    except np.linalg.LinAlgError:
        return np.zeros(len(rows), bool)
    found[found] = np.sum(left[:, singular_values > _DEPENDENT] ** 2, axis=1) < 1 - _DEPENDENT
    return np.asarray(found)


def _can_move(rows: Array, is_idle: Array) -> Array:
    """Unmark each idle row whose weight d is 0 in every sum Σ d·row = 0 that has idle d >= 0."""
    count, matrix = int(is_idle.sum()), sp.csr_array(rows.T)
    # An idle row's weight has two parts, and the sum of those that are capped at 1 is maximized.
    cost = np.append(np.zeros(len(rows)), -np.ones(count))
    lower, upper = (
        np.append(np.where(is_idle, 0, -np.inf), np.zeros(count)),
        np.where(cost, 1, np.inf),
    )
    best = solve_lp(cost, sp.hstack([matrix, matrix[:, is_idle]]), (0.0, 0.0), (lower, upper))
    found = np.ones(len(rows), bool)
    found[is_idle] = best is None or best[len(rows) :] > 0.5
    return found


def _jacobian(primal: PrimalPoint, sides: list[cp.Expression]) -> sp.csr_array | None:
    variables = primal.model.variables
    everything = nodes(*sides, *variables)
    if any(node.is_complex() for node in everything):
        return None
    if all(map(is_plain, variables)) and is_matrix_form(*sides):
        return sp.csr_array(coefficients(sides, variables)[0])
    if sum(v.size for v in variables) > _MAX_DIFFERENCES or len(everything) > _MAX_DIFFERENCES:
        return None
    step, columns = 1e-5 * (primal.size or 1.0), []
    for variable in variables:
        for unit in np.eye(variable.size):
            move = step * project(variable, unit)
            ends = (
                Values({**primal.point, variable.id: primal.point[variable.id] + sign * move})
                for sign in (1, -1)
            )
            ahead, behind = (
                np.concatenate([end(s).ravel(order="F") for s in sides]) for end in ends
            )
            columns.append((ahead - behind) / (2 * step))
    return sp.csr_array(np.nan_to_num(np.column_stack(columns), posinf=0.0, neginf=0.0))
