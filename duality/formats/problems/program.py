"""An LP or QP with named rows and columns, and its CVXPY problem."""

from dataclasses import dataclass, field

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.errors import InputError
from duality.model.arrays import Array
from duality.model.names import name_entries


@dataclass
class NamedProgram:
    """Optimize cᵀx + ½xᵀQx + constant. In `entries`, the row None is c."""

    maximize: bool = False
    constant: float = 0.0
    rows: dict[str, int] = field(default_factory=dict)
    kinds: list[str] = field(default_factory=list)
    columns: dict[str, int] = field(default_factory=dict)
    entries: dict[tuple[int | None, int], float] = field(default_factory=dict)
    quadratic: dict[tuple[int, int], float] = field(default_factory=dict)
    rhs: dict[int, float] = field(default_factory=dict)
    ranges: dict[int, float] = field(default_factory=dict)
    lower: dict[int, float] = field(default_factory=dict)
    upper: dict[int, float] = field(default_factory=dict)
    integers: set[int] = field(default_factory=set)


def _vector(values: dict[int, float], size: int, default: float) -> Array:
    vector = np.full(size, default)
    vector[list(values)] = list(values.values())
    return vector


def _matrix(entries: dict[tuple[int, int], float], shape: tuple[int, int]) -> sp.csr_array:
    places = np.array(list(entries), dtype=int).reshape(-1, 2).T
    return sp.csr_array((np.array(list(entries.values()), float), tuple(places)), shape=shape)


def _row_limits(program: NamedProgram) -> tuple[Array, Array]:
    """A range R reaches |R| from the right side: down for L, up for G, by its sign for E."""
    kinds, size = np.array(program.kinds, dtype="U1"), len(program.kinds)
    rhs, ranges = _vector(program.rhs, size, 0.0), _vector(program.ranges, size, np.nan)
    width = np.where(np.isnan(ranges), np.where(kinds == "E", 0.0, np.inf), np.abs(ranges))
    goes_down = (kinds == "L") | ((kinds == "E") & (ranges < 0))
    with np.errstate(invalid="ignore"):
        low = np.where(goes_down, np.where(np.isinf(width), -np.inf, rhs - width), rhs)
        high = np.where(goes_down, rhs, np.where(np.isinf(width), np.inf, rhs + width))
    return low, high


def to_problem(program: NamedProgram) -> cp.Problem:
    """The CVXPY problem: one variable x, and =, <= and >= on the rows and on the columns."""
    n, m = len(program.columns), len(program.rows)
    columns, rows = np.array(list(program.columns), object), np.array(list(program.rows), object)
    integers = (np.array(sorted(program.integers)),) if program.integers else False
    x = name_entries(cp.Variable(n, name="x", integer=integers), columns)
    costs = {j: value for (i, j), value in program.entries.items() if i is None}
    matrix = _matrix({(i, j): v for (i, j), v in program.entries.items() if i is not None}, (m, n))
    objective = cp.Constant(_vector(costs, n, 0.0), name="c") @ x + program.constant
    if program.quadratic:
        Q = _matrix(program.quadratic, (n, n))
        objective = cp.quad_form(x, cp.Constant((Q + Q.T) / 2, name="Q")) / 2 + objective
    bounds = _vector(program.lower, n, 0.0), _vector(program.upper, n, np.inf)
    constraints = []
    for names, (low, high), labels, letters in (
        (rows, _row_limits(program), ("equal", "at most", "at least"), ("Ab", "Gh", "Hg")),
        (columns, bounds, ("fixed", "upper bound", "lower bound"), (" f", " u", " l")),
    ):
        if (impossible := (low == np.inf) | (high == -np.inf)).any():
            raise InputError(f"{names[impossible][0]} has an infinite bound on the wrong side")
        chosen = low == high, (low != high) & (high < np.inf), (low != high) & (low > -np.inf)
        for kind, picked in enumerate(map(np.flatnonzero, chosen)):
            if not len(picked):
                continue
            limit = (high if kind == 1 else low)[picked]
            rhs = cp.Constant(limit, name=letters[kind][1]) if limit.any() else 0
            if names is rows:
                lhs = cp.Constant(matrix[picked], name=letters[kind][0]) @ x
            else:
                lhs = x if len(picked) == n else x[picked]
            constraint = lhs == rhs if kind == 0 else lhs <= rhs if kind == 1 else lhs >= rhs
            constraints.append(name_entries(constraint.set_label(labels[kind]), names[picked]))
    return cp.Problem((cp.Maximize if program.maximize else cp.Minimize)(objective), constraints)
