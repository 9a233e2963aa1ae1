"""Convert a PuLP model to named rows and columns. PuLP itself is never imported."""

import math
from itertools import count
from typing import Any

from duality.formats.problems.named_program import NamedProgram, Row, as_limit
from duality.judge.original.named_rows import pulp_sets
from duality.model.constraint_lookup import Name
from duality.runtime.errors import InputError

#: PuLP's numbers for the senses of a problem and of a constraint.
_MAXIMIZE, _AT_MOST, _AT_LEAST = -1, -1, 1
#: PuLP adds this variable, held at 0, to an expression that has none.
_DUMMY = "__dummy"


def from_pulp(model: Any) -> tuple[NamedProgram, dict[str, float | None]]:
    """Return the program of an LpProblem, and the value that each of its variables holds."""
    program, values = NamedProgram(maximize=model.sense == _MAXIMIZE), {}
    sets = pulp_sets(model)
    members = (variable for _, _, weights in sets for variable in weights)
    listed = {variable.name for variable in model.variables()}
    for variable in (
        *model.variables(),
        *{v.name: v for v in members if v.name not in listed}.values(),
    ):
        if variable.name in values:
            raise InputError(f"two variables of the PuLP model are named {variable.name}")
        _add_column(program, variable)
        values[variable.name] = 0.0 if variable.name == _DUMMY else variable.varValue

    def filled(row: Row, expression: Any) -> Row:
        for variable, coefficient in expression.items():
            row.add(float(coefficient), program.columns[variable.name])
        return row

    if model.objective is not None:
        filled(program.objective, model.objective)
        program.constant = float(model.objective.constant)
    for name, constraint in _constraints(model):
        row = filled(Row(Name(name, constraint)), constraint)
        if constraint.sense != _AT_MOST:
            row.low = as_limit(0.0 - constraint.constant)
        if constraint.sense != _AT_LEAST:
            row.high = as_limit(0.0 - constraint.constant)
        program.rows.append(row)
    for name, order, weights in sets:
        pairs = [(program.columns[variable.name], weight) for variable, weight in weights.items()]
        program.add_ordered_set(name, order, pairs)
    return program, values


def _add_column(program: NamedProgram, variable: Any) -> None:
    if variable.cat not in ("Continuous", "Integer"):
        # PuLP's solvers take any other word for continuous, even "integer" and "binary".
        raise InputError(
            f"{variable.name} has the category {variable.cat!r}, which PuLP does not know; give "
            'cat as "Continuous", "Integer" or "Binary"'
        )
    j = program.column(Name(variable.name, variable))
    program.lower[j] = (
        -math.inf if variable.lowBound is None else as_limit(float(variable.lowBound))
    )
    program.upper[j] = math.inf if variable.upBound is None else as_limit(float(variable.upBound))
    if variable.cat == "Integer":
        program.integers.add(j)


def _constraints(model: Any) -> list[tuple[str, Any]]:
    """Return each constraint with the name that PuLP writes for it.

    Before PuLP 4, that is its key in the model's dictionary, which need not be its own name.
    """
    keyed = getattr(model, "_constraints", None) or model.constraints
    if isinstance(keyed, dict):
        return [(str(key), constraint) for key, constraint in keyed.items()]
    unnamed = (f"_C{number}" for number in count(1))
    return [(each.name or next(unnamed), each) for each in model.constraints()]
