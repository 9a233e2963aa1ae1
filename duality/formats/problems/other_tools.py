"""Convert models of Pyomo and PuLP to CVXPY problems."""

import math
from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from duality.formats.problems.conversion import checked_problem
from duality.formats.problems.named_program import NamedProgram, ProgramError
from duality.formats.problems.pulp import from_pulp
from duality.formats.problems.pyomo import from_pyomo, other_variables
from duality.judge.original.named_rows import of_pulp, of_pyomo
from duality.model.names import fresh_names
from duality.runtime.errors import InputError

#: By the package and the name of a model's class, so that neither package need be imported.
_CONVERTERS = {("pulp", "LpProblem"): from_pulp, ("pyomo", "BlockData"): from_pyomo}


@dataclass(frozen=True, eq=False)
class Converted:
    """Another tool's model as a problem, and the value, or None, that each variable holds."""

    problem: cp.Problem
    values: dict[str, float | None]


def _kind(model: object) -> tuple[str, str] | None:
    classes = ((each.__module__.partition(".")[0], each.__name__) for each in type(model).__mro__)
    return next((each for each in classes if each in _CONVERTERS), None)


def is_foreign(model: object) -> bool:
    """Return whether this is a model of Pyomo or PuLP."""
    return _kind(model) is not None


def convert(model: object) -> Converted:
    """Convert a Pyomo or PuLP model with its current data, without changing it."""
    kind = _kind(model)
    assert kind is not None
    try:
        program, values = _CONVERTERS[kind](model)
    except ProgramError as error:
        raise InputError(str(error)) from None
    if not program.columns:
        raise InputError("the model has no variable in its objective or its constraints")
    _require_numbers(program)
    if kind[0] == "pulp":
        written, others = of_pulp(model), {}
    else:
        written, others = of_pyomo(model, set(program.columns)), other_variables(model, program)
    # The vector of all the columns must not hide a variable of the user's.
    taken = {name.partition("[")[0] for name in (*program.columns, *others)}
    letter = next(fresh_names("xzv", taken))
    return Converted(checked_problem(program, letter, written, others), values)


def as_problem(given: Any) -> Any:
    """Return the CVXPY problem for a model of Pyomo or PuLP. Anything else is returned as it is."""
    return convert(given).problem if is_foreign(given) else given


def _require_numbers(program: NamedProgram) -> None:
    """Refuse NaN and infinite coefficients. A NaN limit would otherwise be read as no limit."""
    for row in (program.objective, *program.rows):
        coefficients = (*row.linear.values(), *row.quadratic.values())
        if math.isnan(row.low) or math.isnan(row.high) or not all(map(math.isfinite, coefficients)):
            raise InputError(f"{row.name} holds NaN, or an infinite coefficient")
    for name, j in program.columns.items():
        if math.isnan(program.lower[j]) or math.isnan(program.upper[j]):
            raise InputError(f"a bound of {name} is NaN")
