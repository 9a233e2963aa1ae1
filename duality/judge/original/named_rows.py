"""Evaluate a file's matrix, a PuLP model or a Pyomo model, without converting it to CVXPY."""

import math
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any, NamedTuple

from duality.judge.original import disjunctions as rules
from duality.judge.original.disjunctions import Disjunction
from duality.judge.original.formulas import node_values

#: From values by column name, and a share of noise for each operation, to a value.
Function = Callable[[Mapping[str, float], float], float]


class Range(NamedTuple):
    """low <= function <= high, for a row or for a column. A limit may be infinite."""

    name: str
    low: float
    function: Function
    high: float


@dataclass(frozen=True, eq=False)
class Written:
    """A problem with named rows and columns. The objective may be missing, and is then 0."""

    is_maximized: bool
    objective: Function | None
    rows: list[Range]
    columns: list[Range]
    integers: set[str]
    #: The semi-continuous columns, then the special ordered sets, and then the indicators.
    disjunctions: Sequence[Disjunction] = ()


def _column(name: str, low: float | None, high: float | None) -> Range:
    return _range(name, low, lambda x, _: x[name], high)


def _range(name: str, low: float | None, function: Function, high: float | None) -> Range:
    return Range(name, _limit(low, -1), function, _limit(high, 1))


def _total(terms: list[float], noise: float) -> float:
    return math.fsum(terms) + (noise and noise * sum(map(abs, terms)))


def row_value(
    names: Sequence[str], row: Any, constant: float, x: Mapping[str, float], noise: float
) -> float:
    """Return the value of a NamedProgram's row, plus a constant."""
    terms = [constant, *[a * x[names[j]] for j, a in row.linear.items()]]
    terms += [a * x[names[i]] * x[names[j]] for (i, j), a in row.quadratic.items()]
    return _total(terms, noise)


def of_matrix(program: Any) -> Written:
    """Return the problem that a NamedProgram holds, but for its cones."""
    names = list(program.columns)
    value, bounds = partial(row_value, names), {n: program.bounds(j) for j, n in enumerate(names)}

    def indicator(given: Any) -> Disjunction:
        row, terms = given.row, {names[j]: a for j, a in given.row.linear.items()}
        trigger = names[given.column], given.value
        return rules.indicator(row.name, trigger, terms, (row.low, row.high), bounds)

    semis, sets = program.semicontinuous.items(), program.ordered_sets
    return Written(
        program.maximize,
        partial(value, program.objective, program.constant),
        [Range(row.name, row.low, partial(value, row, 0.0), row.high) for row in program.rows],
        [_column(name, *own) for name, own in bounds.items()],
        {names[j] for j in program.integers},
        [
            *(rules.semicontinuous(names[j], near, bounds) for j, near in semis),
            *(rules.ordered_set([names[j] for j in s.members], s.order, bounds) for s in sets),
            *map(indicator, program.indicators),
        ],
    )


def extended(written: Written, more: Written) -> Written:
    """Return the problem with the rows of `more`, and with those of its columns that are new."""
    known = {each.name for each in written.columns}
    return replace(
        written,
        rows=[*written.rows, *more.rows],
        columns=[*written.columns, *(each for each in more.columns if each.name not in known)],
        integers=written.integers | (more.integers - known),
    )


def of_formulas(
    program: Any, graph: Any, objective: int | None, bodies: Mapping[int, int]
) -> Written:
    """Return the problem of a NamedProgram whose objective, or some rows, are a graph's nodes."""

    @lru_cache(4)
    def values(x: tuple[float, ...], noise: float) -> list[float]:
        return node_values(graph.nodes, x, noise)

    def value(node: int, x: Mapping[str, float], noise: float) -> float:
        return values(tuple(x[name] for name in program.columns), noise)[node]

    plain = of_matrix(program)
    rows = [
        row._replace(function=partial(value, bodies[k])) if k in bodies else row
        for k, row in enumerate(plain.rows)
    ]
    return replace(
        plain,
        rows=rows,
        objective=plain.objective if objective is None else partial(value, objective),
    )


def _ordered_sets(
    sets: Iterable[tuple[int, list[tuple[str, float]]]], columns: Sequence[Range]
) -> list[Disjunction]:
    """Return the sets that exclude something, from each one's order and its members' weights."""
    bounds = {each.name: (each.low, each.high) for each in columns}
    return [
        rules.ordered_set([name for name, _ in sorted(weights, key=itemgetter(1))], order, bounds)
        for order, weights in sets
        if len(weights) > order
    ]


def _limit(limit: float | None, sign: int) -> float:
    """Return a modelling tool's limit. Its solvers take one of 1e20 or more for none."""
    return sign * math.inf if limit is None or sign * limit >= 1e20 else limit


def pulp_sets(model: Any) -> list[tuple[str, int, dict[Any, float]]]:
    """Return the name, the order and the variables' weights of each special ordered set."""
    if not hasattr(model, "has_sos"):
        groups = {1: model.sos1.items(), 2: model.sos2.items()}
        return [(f"sos{k}[{key}]", k, weights) for k in groups for key, weights in groups[k]]
    if not model.has_sos():
        return []
    # PuLP 4 shows its sets only as lists, by the names of the variables.
    data, named = model.toDataclass(), {v.name: v for v in model.variables()}
    return [
        (f"sos{k}[{key}]", k, {named[name]: weight for name, weight in weights.items()})
        for k, listed in ((1, data.sos1), (2, data.sos2))
        for key, weights in enumerate(listed)
    ]


def of_pulp(model: Any) -> Written:
    """Return the problem that an LpProblem holds. Its rows are known by position, not by name."""

    def value(expression: Any, constant: float, x: Mapping[str, float], noise: float) -> float:
        return _total([constant, *(a * x[v.name] for v, a in expression.items())], noise)

    def row(given: Any) -> Range:
        # PuLP's senses are −1 for <= and for a maximum, and +1 for >=.
        low, high = (None if given.sense == other else -given.constant for other in (-1, 1))
        return _range("", low, partial(value, given, 0.0), high)

    given = model.constraints() if callable(model.constraints) else model.constraints.values()
    sets = [(order, weights) for _, order, weights in pulp_sets(model)]
    variables = {v.name: v for v in (*model.variables(), *(v for _, each in sets for v in each))}
    columns = [_column(name, v.lowBound, v.upBound) for name, v in variables.items()]
    objective = model.objective
    return Written(
        model.sense == -1,
        None if objective is None else partial(value, objective, objective.constant),
        [*map(row, given)],
        columns,
        {name for name, v in variables.items() if v.cat == "Integer"},
        _ordered_sets(((k, [(v.name, w) for v, w in each.items()]) for k, each in sets), columns),
    )


def of_pyomo(model: Any, columns: set[str]) -> Written:
    """Return the problem in a model's active components. Variables not in `columns` must cancel."""
    from pyomo.core import Constraint, Objective, SOSConstraint, value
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
    sets = list(model.component_data_objects(SOSConstraint, active=True))
    variables |= {id(v): v for each in sets for v, _ in each.get_items()}
    names |= {key: variable.name for key, variable in variables.items()}
    used = [v for key, v in variables.items() if names[key] in columns]
    bounds = [_column(names[id(v)], *((v.value,) * 2 if v.fixed else v.bounds)) for v in used]
    weights = ((s.level, [(v.name, value(w)) for v, w in s.get_items()]) for s in sets)
    return Written(
        objective is not None and not objective.is_minimizing(),
        None if objective is None else partial(evaluate, objective.expr),
        [_range(each.name, each.lb, partial(evaluate, each.body), each.ub) for each in rows],
        bounds,
        {names[id(v)] for v in used if v.is_integer() and not v.fixed},
        _ordered_sets(weights, bounds),
    )


def pyomo_values(expressions: Iterable[Any], point: Mapping[int, float]) -> list[float]:
    """Return each expression's value by Pyomo's own operations, or NaN where it has none.

    `point` has the variables' values by their ids.
    """

    def evaluate(node: Any) -> Any:
        if type(node) in (float, int):
            return node
        if id(node) in point:
            return point[id(node)]
        if getattr(node, "is_expression_type", bool)():
            return node._apply_operation([*map(evaluate, node.args)])
        return node() if callable(node) else node

    def value(expression: Any) -> float:
        try:
            return float(evaluate(expression))
        except (ArithmeticError, ValueError, TypeError):
            return math.nan

    return [*map(value, expressions)]
