"""Convert a program with named rows and columns to a CVXPY problem, and check the result."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.formats.problems.cone_constraints import cone_constraints, matrix_of
from duality.formats.problems.disjunctions import with_switches
from duality.formats.problems.imported import Imported
from duality.formats.problems.named_program import Indicator, NamedProgram, Row
from duality.judge.guard.conversion_check import validate_conversion
from duality.judge.guard.disjunction_check import validate_disjunctions
from duality.judge.original.named_rows import Written, extended, of_matrix
from duality.model.arrays import Array
from duality.model.constraint_lookup import BOUND_LABELS, ROW_LABELS
from duality.model.defined_names import ArrayNames
from duality.model.names import name_entries
from duality.runtime.errors import InputError

#: The columns that writers add for a range: CPLEX's and Gurobi's, and GLPK's.
_RANGE_COLUMN = re.compile(r"Rg.+|~r_\d+")
#: Those that Gurobi and Pyomo add, and fix at 1, for a constant in the objective.
_CONSTANT_COLUMNS = ("Constant", "ONE_VAR_CONSTANT")
#: Past this many columns, a quadratic row that has fewer is written in those alone.
_FEW_COLUMNS = 100


def checked_problem(
    program: NamedProgram,
    letter: str = "x",
    written: Written | None = None,
    others: Mapping[str, float | None] = {},
) -> cp.Problem:
    """Convert to CVXPY, and check the result against the original at random points.

    The original is `written`, an independent reading of another tool's model, or else the program
    itself. `others` has that model's variables that are not columns.
    """
    written = written or of_matrix(program)
    rest = Imported(tuple(program.notes), implied=dict(_added_by_writers(program)), others=others)
    if written.disjunctions or program.semicontinuous or program.ordered_sets or program.indicators:
        program, formulations = with_switches(program)
        validate_disjunctions(written.disjunctions, formulations, list(program.columns))
        added = replace(program, rows=[row for each in formulations for row in each.rows])
        written, rest = (
            extended(written, of_matrix(added)),
            replace(rest, formulations=formulations),
        )
    problem = to_problem(program, letter)
    validate_conversion(written, problem, [row.name for row in program.rows])
    (x,) = problem.variables()
    curved = [*cone_constraints(program.cones, x), *_conditional(program.indicators, x)]
    problem = cp.Problem(problem.objective, [*problem.constraints, *curved])
    return rest.attach(name_entries(problem, (row.name for row in program.rows)))


def _added_by_writers(
    program: NamedProgram,
) -> Iterator[tuple[int, tuple[float, dict[int, float]]]]:
    """Yield the columns that stand for a constant or a range, as `Imported.implied` has them."""
    for j in (program.columns[name] for name in _CONSTANT_COLUMNS if name in program.columns):
        if program.bounds(j) == (1, 1):
            yield j, (1.0, {})
    ranges = {j for name, j in program.columns.items() if _RANGE_COLUMN.fullmatch(name)}
    rows = (program.objective, *program.rows) if ranges else ()
    uses = Counter(j for row in rows for j in row.linear if j in ranges and row.linear[j])
    for row in rows:
        own = [j for j, a in row.linear.items() if uses[j] == 1 and abs(a) == 1]
        if len(own) == 1 and row.low == row.high and not row.quadratic:
            sign = row.linear[own[0]]
            terms = {j: -sign * a for j, a in row.linear.items() if j != own[0]}
            yield own[0], (sign * row.low, terms)


def _conditional(indicators: list[Indicator], x: cp.Variable) -> Iterator[cp.Constraint]:
    """Yield (1 − w)(Ax − b) <= 0, for the rows of one limit that hold where a switch w is 0."""
    if not indicators:
        return
    rows = [each.row for each in indicators]
    signs = np.array([1.0 if row.low == -math.inf else -1.0 for row in rows])
    limits = np.array([row.high if row.low == -math.inf else -row.low for row in rows])
    if np.isinf(limits).any():
        name = rows[np.argmax(np.isinf(limits))].name
        raise InputError(f"{name} has an infinite bound on the wrong side")
    excess = cp.Constant(sp.diags_array(signs) @ matrix_of(rows, x.size)) @ x - limits
    constraint = cp.multiply(1 - x[np.array([each.column for each in indicators])], excess) <= 0
    yield name_entries(constraint.set_label("conditional"), (row.name for row in rows))


def to_problem(program: NamedProgram, letter: str = "x") -> cp.Problem:
    """Build the CVXPY problem of the rows and bounds. Its one variable holds all the columns.

    The linear rows make up to three constraints, as do the bounds. A quadratic row has its own.
    """
    n, names = len(program.columns), list(program.columns)
    lower, upper = _vector(program.lower, n, 0.0), _vector(program.upper, n, np.inf)
    symbols = ArrayNames([*names, *(row.name for row in (program.objective, *program.rows))])
    x = name_entries(_variable(program, symbols.variable(names, letter), lower, upper), names)
    objective = (
        cp.Constant(_vector(program.objective.linear, n, 0.0), name=symbols.constant("c", n)) @ x
    )
    objective += program.constant
    if program.objective.quadratic:
        hessian = cp.Constant(_hessian(program.objective, n), name=symbols.constant("Q", n))
        objective = cp.quad_form(x, hessian) / 2 + objective
    linear = [row for row in program.rows if not any(row.quadratic.values())]
    curved = [row for row in program.rows if any(row.quadratic.values())]
    matrix = matrix_of(linear, n)

    def left(picked: Array, letter: str) -> cp.Expression:
        name = symbols.constant(letter, len(picked) * n, [linear[i].name for i in picked])
        return cp.Constant(matrix[picked], name=name) @ x

    constraints = [*named_rows(linear, left, symbols)]
    for row in curved:
        constraints += _quadratic_constraints(row, x, lower)
    for kind, picked, limit, own in _group_by_relation(names, lower, upper):
        right = _named(limit, symbols.constant("ful"[kind], len(own), own))
        constraint = _relation(kind, x if len(picked) == n else x[picked], right)
        constraints.append(name_entries(constraint.set_label(BOUND_LABELS[kind]), own))
    return cp.Problem((cp.Maximize if program.maximize else cp.Minimize)(objective), constraints)


def named_rows(
    rows: list[Row],
    left: Callable[[Array, str], cp.Expression],
    symbols: ArrayNames,
    prefix: str = "",
) -> Iterator[cp.Constraint]:
    """Yield up to three constraints, for the rows' equations, upper limits and lower limits.

    `left` gives the expression of the rows at some positions, from a letter for their matrix.
    """
    limits = np.array([(row.low, row.high) for row in rows], float).reshape(-1, 2).T
    for kind, picked, limit, own in _group_by_relation([row.name for row in rows], *limits):
        A, b = ("Ab", "Gh", "Hg")[kind]
        constraint = _relation(
            kind, left(picked, A), _named(limit, symbols.constant(b, len(own), own))
        )
        yield name_entries(constraint.set_label(prefix + ROW_LABELS[kind]), own)


def _variable(program: NamedProgram, letter: str, lower: Array, upper: Array) -> cp.Variable:
    """Create the variable. In a problem with products, integers in [0, 1] become boolean.

    The dual of a quadratic problem can handle booleans, but not general integers.
    """
    places = np.array(sorted(program.integers), int)
    has_products = any(row.quadratic for row in (program.objective, *program.rows))
    is_boolean = (lower[places] >= 0) & (upper[places] <= 1)
    is_boolean &= has_products or bool(program.indicators)
    marked = {"boolean": places[is_boolean], "integer": places[~is_boolean]}
    kinds = {kind: (own,) for kind, own in marked.items() if len(own)}
    return cp.Variable(len(lower), name=letter, **kinds)


def _vector(values: dict[int, float], size: int, default: float) -> Array:
    vector = np.full(size, default)
    vector[list(values)] = list(values.values())
    return vector


def _hessian(row: Row, size: int) -> sp.csr_array:
    """Return the symmetric Q for which the row's quadratic part is ½xᵀQx."""
    places = tuple(np.array(list(row.quadratic), int).T)
    triangle = sp.csr_array((np.array([*row.quadratic.values()], float), places), (size, size))
    return sp.csr_array(triangle + triangle.T)


def _named(limit: Array, name: str | None) -> cp.Constant | int:
    return cp.Constant(limit, name=name) if limit.any() else 0


def _group_by_relation(
    names: list[str], low: Array, high: Array
) -> Iterator[tuple[int, Array, Array, list[str]]]:
    """Yield (kind, positions, limits, names) for ==, <= and >=, whose kinds are 0, 1 and 2."""
    if (impossible := (low == np.inf) | (high == -np.inf)).any():
        raise InputError(f"{names[np.argmax(impossible)]} has an infinite bound on the wrong side")
    chosen = low == high, (low != high) & (high < np.inf), (low != high) & (low > -np.inf)
    for kind, picked in enumerate(map(np.flatnonzero, chosen)):
        if len(picked):
            yield kind, picked, (high if kind == 1 else low)[picked], [names[i] for i in picked]


def _relation(kind: int, left: cp.Expression, right: object) -> cp.Constraint:
    return left == right if kind == 0 else left <= right if kind == 1 else left >= right


def _quadratic_constraints(row: Row, x: cp.Variable, lower: Array) -> Iterator[cp.Constraint]:
    if (cone := _as_cone(row, x, lower)) is not None:
        yield cone.set_label(f"{row.name} as a cone")
        return
    used = sorted({j for pair in row.quadratic for j in pair}.union(row.linear))
    if x.size > _FEW_COLUMNS >= len(used):
        # In the row's own columns, its cost does not grow with the number of the others.
        place = {j: k for k, j in enumerate(used)}
        products = {(place[i], place[j]): a for (i, j), a in row.quadratic.items()}
        row = replace(row, linear={place[j]: a for j, a in row.linear.items()}, quadratic=products)
        x, matrix = x[np.array(used)], _hessian(row, len(used)).toarray()
    else:
        matrix = _hessian(row, x.size)
    left = cp.quad_form(x, cp.Constant(matrix / 2))
    if row.linear:
        left += cp.Constant(_vector(row.linear, x.size, 0.0)) @ x
    yield from limited(row, left)


def limited(row: Row, left: cp.Expression) -> Iterator[cp.Constraint]:
    """Yield a constraint for each of the row's limits on this expression."""
    sides = list(_group_by_relation([row.name], np.array([row.low]), np.array([row.high])))
    for kind, _, (limit,), names in sides:
        label = row.name if len(sides) == 1 else f"{row.name}, {ROW_LABELS[kind]}"
        yield name_entries(_relation(kind, left, limit).set_label(label), names)


def _as_cone(row: Row, x: cp.Variable, lower: Array) -> cp.Constraint | None:
    """Rewrite Σ dᵢxᵢ² <= c·yz as a norm, if d, c > 0 and y, z >= 0 (y may be z). Else return None.

    That is how these formats write a second-order cone, though the function is not convex.
    """
    sign = {(-math.inf, 0.0): 1.0, (0.0, math.inf): -1.0}.get((row.low, row.high))
    if sign is None or any(row.linear.values()):
        return None
    squares = {i: sign * d for (i, j), d in row.quadratic.items() if i == j and sign * d > 0}
    others = [(i, j, -sign * c) for (i, j), c in row.quadratic.items() if c]
    others = [(i, j, c) for i, j, c in others if i != j or i not in squares]
    if len(others) != 1 or not squares:
        return None
    ((y, z, c),) = others
    if c < 0 or min(lower[y], lower[z]) < 0:
        return None
    entries = cp.multiply(np.sqrt(np.array([*squares.values()]) / c), x[np.array([*squares])])
    if y == z:
        return cp.norm2(entries) <= x[y]
    return cp.norm2(cp.hstack([2 * entries, x[y] - x[z]])) <= x[y] + x[z]
