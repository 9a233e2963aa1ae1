"""Convert a PuLP model to named rows and columns. PuLP itself is never imported."""

from itertools import count
from typing import Any

from duality.formats.problems.named_program import NamedProgram, Row
from duality.runtime.errors import InputError, UnsupportedError

#: PuLP's numbers for the senses of a problem and of a constraint.
_MAXIMIZE, _AT_MOST, _AT_LEAST = -1, -1, 1
#: PuLP adds this variable, held at 0, to an expression that has none.
_DUMMY = "__dummy"


def from_pulp(model: Any) -> tuple[NamedProgram, dict[str, float | None]]:
    """Return the program of an LpProblem, and the value that each of its variables holds."""
    # PuLP 4 has methods where PuLP 3 has dictionaries.
    has_sos = model.has_sos() if hasattr(model, "has_sos") else model.sos1 or model.sos2
    constraints = model.constraints() if callable(model.constraints) else model.constraints.values()
    if has_sos:
        raise UnsupportedError("the PuLP model has SOS constraints, which are not supported")
    program, values = NamedProgram(maximize=model.sense == _MAXIMIZE), {}
    for variable in model.variables():
        if variable.name in values:
            raise InputError(f"two variables of the PuLP model are named {variable.name}")
        j = program.column(variable.name)
        values[variable.name] = 0.0 if variable.name == _DUMMY else variable.varValue
        program.lower[j] = float("-inf" if variable.lowBound is None else variable.lowBound)
        program.upper[j] = float("inf" if variable.upBound is None else variable.upBound)
        if variable.cat != "Continuous":
            program.integers.add(j)

    def filled(row: Row, expression: Any) -> Row:
        for variable, coefficient in expression.items():
            row.add(float(coefficient), program.columns[variable.name])
        return row

    if model.objective is not None:
        filled(program.objective, model.objective)
        program.constant = float(model.objective.constant)
    unnamed = (f"_C{number}" for number in count(1))
    for constraint in constraints:
        row = filled(Row(constraint.name or next(unnamed)), constraint)
        if constraint.sense != _AT_MOST:
            row.low = 0.0 - constraint.constant
        if constraint.sense != _AT_LEAST:
            row.high = 0.0 - constraint.constant
        program.rows.append(row)
    return program, values
