"""A problem with named rows and columns, as in an LP or MPS file, and its conversion to CVXPY."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.judge.guard.conversion_check import validate_conversion
from duality.judge.original.named_rows import Written, of_matrix
from duality.model.arrays import Array
from duality.model.constraint_lookup import BOUND_LABELS, ROW_LABELS
from duality.model.names import name_entries
from duality.runtime.errors import InputError

#: A bound or a right side of this size stands for infinity.
INFINITE = 1e20


@dataclass
class Row:
    """low <= Σ linear[j] xⱼ + Σ quadratic[i, j] xᵢxⱼ <= high, or an objective with no limits."""

    name: str
    low: float = -math.inf
    high: float = math.inf
    linear: dict[int, float] = field(default_factory=dict)
    quadratic: dict[tuple[int, int], float] = field(default_factory=dict)

    def add(self, coefficient: float, i: int, j: int | None = None) -> None:
        """Add a term in xᵢ, or in xᵢxⱼ."""
        if j is None:
            self.linear[i] = self.linear.get(i, 0.0) + coefficient
        else:
            pair = min(i, j), max(i, j)
            self.quadratic[pair] = self.quadratic.get(pair, 0.0) + coefficient


@dataclass
class NamedProgram:
    """Optimize objective + constant, subject to the rows. A column lies in [0, ∞) by default."""

    maximize: bool = False
    objective: Row = field(default_factory=lambda: Row("the objective"))
    constant: float = 0.0
    rows: list[Row] = field(default_factory=list)
    columns: dict[str, int] = field(default_factory=dict)
    lower: dict[int, float] = field(default_factory=dict)
    upper: dict[int, float] = field(default_factory=dict)
    integers: set[int] = field(default_factory=set)

    def column(self, name: str) -> int:
        """Return the index of the column with this name, which is added if it is new."""
        return self.columns.setdefault(name, len(self.columns))


def as_limit(value: float) -> float:
    """Return a bound or a right side, with ±inf for what the formats count as infinite."""
    return math.copysign(math.inf, value) if abs(value) >= INFINITE else value


def checked_problem(
    program: NamedProgram, letter: str = "x", written: Written | None = None
) -> cp.Problem:
    """Convert to CVXPY, and check the result against the original at random points.

    The original is `written`, an independent reading of another tool's model, or else the program
    itself.
    """
    problem = to_problem(program, letter)
    validate_conversion(written or of_matrix(program), problem, [row.name for row in program.rows])
    return problem


def to_problem(program: NamedProgram, letter: str = "x") -> cp.Problem:
    """Build the CVXPY problem, whose one variable has an entry for each column.

    The linear rows make up to three constraints, as do the bounds. A quadratic row has its own.
    The problem's entry names are those of all the rows, in the program's order.
    """
    n, names = len(program.columns), list(program.columns)
    lower, upper = _vector(program.lower, n, 0.0), _vector(program.upper, n, np.inf)
    x = name_entries(_variable(program, letter, lower, upper), names)
    objective = cp.Constant(_vector(program.objective.linear, n, 0.0), name="c") @ x
    objective += program.constant
    if program.objective.quadratic:
        hessian = cp.Constant(_hessian(program.objective, n), name="Q")
        objective = cp.quad_form(x, hessian) / 2 + objective
    linear = [row for row in program.rows if not any(row.quadratic.values())]
    curved = [row for row in program.rows if any(row.quadratic.values())]
    limits = np.array([(row.low, row.high) for row in linear], float).reshape(-1, 2).T
    matrix, constraints = _matrix(linear, n), []
    for kind, picked, limit, own in _group_by_relation([row.name for row in linear], *limits):
        A, b = ("Ab", "Gh", "Hg")[kind]
        constraint = _relation(kind, cp.Constant(matrix[picked], name=A) @ x, _named(limit, b))
        constraints.append(name_entries(constraint.set_label(ROW_LABELS[kind]), own))
    for row in curved:
        constraints += _quadratic_constraints(row, x, lower)
    for kind, picked, limit, own in _group_by_relation(names, lower, upper):
        constraint = _relation(
            kind, x if len(picked) == n else x[picked], _named(limit, "ful"[kind])
        )
        constraints.append(name_entries(constraint.set_label(BOUND_LABELS[kind]), own))
    problem = cp.Problem((cp.Maximize if program.maximize else cp.Minimize)(objective), constraints)
    return name_entries(problem, (row.name for row in program.rows))


def _variable(program: NamedProgram, letter: str, lower: Array, upper: Array) -> cp.Variable:
    """Create the variable. In a quadratic problem, integers in [0, 1] become boolean.

    The dual of a quadratic problem can handle booleans, but not general integers.
    """
    if not program.integers:
        return cp.Variable(len(lower), name=letter)
    places = np.array(sorted(program.integers))
    is_quadratic = any(row.quadratic for row in (program.objective, *program.rows))
    if is_quadratic and lower[places].min() >= 0 and upper[places].max() <= 1:
        return cp.Variable(len(lower), name=letter, boolean=(places,))
    return cp.Variable(len(lower), name=letter, integer=(places,))


def _vector(values: dict[int, float], size: int, default: float) -> Array:
    vector = np.full(size, default)
    vector[list(values)] = list(values.values())
    return vector


def _matrix(rows: list[Row], width: int) -> sp.csr_array:
    i = np.repeat(np.arange(len(rows)), [len(row.linear) for row in rows])
    j = np.array([column for row in rows for column in row.linear], int)
    values = np.array([value for row in rows for value in row.linear.values()], float)
    return sp.csr_array((values, (i, j)), shape=(len(rows), width))


def _hessian(row: Row, size: int) -> sp.csr_array:
    """Return the symmetric Q for which the row's quadratic part is ½xᵀQx."""
    places = tuple(np.array(list(row.quadratic), int).T)
    triangle = sp.csr_array((np.array([*row.quadratic.values()], float), places), (size, size))
    return sp.csr_array(triangle + triangle.T)


def _named(limit: Array, name: str) -> cp.Constant | int:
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
    left = cp.quad_form(x, cp.Constant(_hessian(row, x.size) / 2))
    if row.linear:
        left += cp.Constant(_vector(row.linear, x.size, 0.0)) @ x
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
