"""Evaluate a file's matrix, a PuLP model or a Pyomo model, without converting it to CVXPY."""

import math
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

#: From values by column name, and a share of noise for each operation, to a value.
Function = Callable[[Mapping[str, float], float], float]


class Range(NamedTuple):
    """low <= function <= high, for a row or for a column. A limit may be None."""

    name: str
    low: float | None
    function: Function
    high: float | None


@dataclass(frozen=True, eq=False)
class Written:
    """A problem with named rows and columns. The objective may be missing, and is then 0."""

    is_maximized: bool
    objective: Function | None
    rows: list[Range]
    columns: list[Range]
    integers: set[str]


def _column(name: str, low: float | None, high: float | None) -> Range:
    return Range(name, low, lambda x, _: x[name], high)


def _total(terms: list[float], noise: float) -> float:
    return math.fsum(terms) + (noise and noise * sum(map(abs, terms)))


def of_matrix(program: Any) -> Written:
    """Return the problem that a NamedProgram holds."""
    names = list(program.columns)

    def value(row: Any, constant: float, x: Mapping[str, float], noise: float) -> float:
        terms = [constant, *(a * x[names[j]] for j, a in row.linear.items())]
        terms += [a * x[names[i]] * x[names[j]] for (i, j), a in row.quadratic.items()]
        return _total(terms, noise)

    return Written(
        program.maximize,
        partial(value, program.objective, program.constant),
        [Range(row.name, row.low, partial(value, row, 0.0), row.high) for row in program.rows],
        [_column(n, program.lower.get(j, 0.0), program.upper.get(j)) for j, n in enumerate(names)],
        {names[j] for j in program.integers},
    )


def of_pulp(model: Any) -> Written:
    """Return the problem that an LpProblem holds. A row with no name gets the name ""."""

    def value(expression: Any, x: Mapping[str, float], noise: float) -> float:
        return _total([expression.constant, *(a * x[v.name] for v, a in expression.items())], noise)

    given = model.constraints() if callable(model.constraints) else model.constraints.values()
    # PuLP's senses are −1 for <= and for a maximum, and +1 for >=.
    limits = {-1: (None, 0.0), 0: (0.0, 0.0), 1: (0.0, None)}
    return Written(
        model.sense == -1,
        None if model.objective is None else partial(value, model.objective),
        [
            Range(c.name or "", limits[c.sense][0], partial(value, c), limits[c.sense][1])
            for c in given
        ],
        [_column(v.name, v.lowBound, v.upBound) for v in model.variables()],
        {v.name for v in model.variables() if v.cat != "Continuous"},
    )


def of_pyomo(model: Any, columns: set[str]) -> Written:
    """Return the problem in a model's active components. Variables not in `columns` must cancel."""
    from pyomo.core import Constraint, Objective, value
    from pyomo.core.expr import identify_variables

    names: dict[int, str] = {}
    rng = random.Random(0)

    def evaluate(node: Any, x: Mapping[str, float], noise: float) -> Any:
        if isinstance(node, int | float) or not getattr(node, "is_potentially_variable", bool)():
            found = value(node)
        elif node.is_variable_type():
            found = node.value if node.fixed else x.get(names[id(node)], 1.0)
        else:
            found = node._apply_operation([evaluate(arg, x, noise) for arg in node.args])
        # An exponent or a condition must stay as it is.
        is_noisy = noise and isinstance(found, float) and not found.is_integer()
        return found * (1 + noise * rng.gauss(0, 1)) if is_noisy else found

    objective = next(model.component_data_objects(Objective, active=True), None)
    rows = list(model.component_data_objects(Constraint, active=True))
    trees = [each.body for each in rows] + ([] if objective is None else [objective.expr])
    variables = {id(v): v for tree in trees for v in identify_variables(tree, include_fixed=False)}
    names |= {key: variable.name for key, variable in variables.items()}
    used = [v for key, v in variables.items() if names[key] in columns]
    return Written(
        objective is not None and not objective.is_minimizing(),
        None if objective is None else partial(evaluate, objective.expr),
        [Range(each.name, each.lb, partial(evaluate, each.body), each.ub) for each in rows],
        [_column(names[id(v)], v.lb, v.ub) for v in used],
        {names[id(v)] for v in used if v.is_integer()},
    )
