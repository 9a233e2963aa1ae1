"""Convert models of Pyomo and PuLP to CVXPY problems."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from duality.formats.problems.conversion import checked_problem
from duality.formats.problems.formulas.symbolic_problem import SymbolicProblem
from duality.formats.problems.imported import imported
from duality.formats.problems.named_program import NamedProgram, ProgramError
from duality.formats.problems.nonlinear_program import NonlinearProgram, nonlinear_problem
from duality.formats.problems.pulp import from_pulp
from duality.formats.problems.pyomo import (
    Converter,
    NeedsGraphError,
    from_pyomo,
    has_many_curved_equations,
    other_variables,
)
from duality.formats.problems.pyomo_formulas import FormulaConverter
from duality.judge.guard.formula_check import points_within, validate_values
from duality.judge.original.named_rows import of_pulp, of_pyomo, pyomo_values
from duality.model.graph.atom import Formulas
from duality.model.names import entry_names, fresh_names
from duality.runtime.errors import InputError
from duality.runtime.global_state import gc_paused

#: By the package and the name of a model's class, so that neither package need be imported.
_MODELS = (("pulp", "LpProblem"), ("pyomo", "BlockData"))


@dataclass(frozen=True, eq=False)
class Converted:
    """Another tool's model as a problem, and the value, or None, that each variable holds."""

    problem: cp.Problem
    values: dict[str, float | None]


def _kind(model: object) -> tuple[str, str] | None:
    classes = ((each.__module__.partition(".")[0], each.__name__) for each in type(model).__mro__)
    return next((each for each in classes if each in _MODELS), None)


def is_foreign(model: object) -> bool:
    """Return whether this is a model of Pyomo or PuLP."""
    return _kind(model) is not None


@gc_paused()
def convert(model: object) -> Converted:
    """Convert a Pyomo or PuLP model with its current data, without changing it."""
    try:
        if _kind(model) == _MODELS[1]:
            return _from_pyomo(model)
        program, values = from_pulp(model)
    except ProgramError as error:
        raise InputError(str(error)) from None
    return Converted(checked_problem(program, _letter(program, {}), of_pulp(model)), values)


def held_prices(model: Any, problem: cp.Problem) -> list[tuple[str, float]]:
    """Return each row's dual that a solver left in the model, or nothing if any is missing.

    PuLP keeps them in `pi`, and Pyomo in a suffix named `dual`. `problem` is the converted model.
    """
    if _kind(model) == _MODELS[1]:
        suffix = model.component("dual")
        price = suffix.get if hasattr(suffix, "import_enabled") else lambda _: None
    else:
        price = lambda row: getattr(row, "pi", None)  # noqa: E731
    owners = [(name, getattr(name, "owner", None)) for name in entry_names(problem) or ()]
    rows = [(name, None if owner is None else price(owner)) for name, owner in owners]
    known = [(name, float(value)) for name, value in rows if value is not None]
    return known if len(known) == len(rows) else []


def _from_pyomo(model: Any) -> Converted:
    try:
        converter = FormulaConverter() if has_many_curved_equations(model) else Converter()
        from_pyomo(model, converter)
    except NeedsGraphError:
        from_pyomo(model, converter := FormulaConverter())
    program, values = converter.program, converter.values
    others = other_variables(model, program)
    letter = _letter(program, others)
    if isinstance(converter, FormulaConverter):
        nonlinear = converter.finish()
        problem = nonlinear_problem(nonlinear, letter, others, _checked_formulas(nonlinear))
    else:
        problem = checked_problem(program, letter, of_pyomo(model, set(program.columns)), others)
    start = np.array([values[name] for name in program.columns], float)
    return Converted(replace(imported(problem), start=start).attach(problem), values)


def _checked_formulas(given: NonlinearProgram) -> Formulas:
    """Return the graph's formulas, once their values at a seeded point are Pyomo's own."""
    program, formulas, x = given.program, Formulas(given.graph), next(points_within(given.box))
    columns: Any = program.columns
    names: list[Any] = [program.rows[k].name for k in given.bodies]
    bodies = [name.owner.to_bounded_expression()[1] for name in names]
    if given.objective is not None:
        names.insert(0, program.objective.name)
        bodies.insert(0, names[0].owner.expr)
    right = pyomo_values(bodies, {id(c.owner): v for c, v in zip(columns, x.tolist(), strict=True)})
    found = formulas.tape.values(x)[given.roots]
    validate_values(given.graph, x, given.roots, np.array(right), found)
    return formulas


def _letter(program: NamedProgram, others: Mapping[str, object]) -> str:
    """Check the program's numbers, and return a name for its vector that is not the user's."""
    if not program.columns:
        raise InputError("the model has no variable in its objective or its constraints")
    _require_numbers(program)
    return next(
        fresh_names("xzv", {name.partition("[")[0] for name in (*program.columns, *others)})
    )


def as_problem(given: Any) -> Any:
    """Return the CVXPY problem for a SymbolicProblem or another tool's model, or else `given`."""
    if isinstance(given, SymbolicProblem):
        return given._problem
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
