"""Match the names in a point to a problem's variables.

A problem from an LP or MPS file has one vector variable, whose named entries are its *columns*.
"""

import math
import re
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any, TypeAlias

import cvxpy as cp
import numpy as np

from duality.formats.points.saved_point import SavedPoint
from duality.formats.problems.imported import Imported, imported
from duality.model.arrays import Array
from duality.model.constraint_lookup import NameIndex, by_index
from duality.model.names import entry_names
from duality.model.nonlinear_problem import NonlinearProblem
from duality.model.tolerances import AGREEMENT
from duality.runtime.errors import InputError
from duality.runtime.messages import listed, shown

_INDEXED = re.compile(r"(.+?)\s*\[([\d\s,]+)\]")

_Problem: TypeAlias = cp.Problem | NonlinearProblem


def _variables(problem: _Problem) -> dict[str, cp.Variable]:
    if isinstance(problem, NonlinearProblem):
        return {"x": cp.Variable(problem.start.shape, name="x")}
    return {variable.name(): variable for variable in problem.variables()}


def _columns(variables: Mapping[str, cp.Variable]) -> dict[str, tuple[cp.Variable, int]]:
    return {
        name: (variable, place)
        for variable in variables.values()
        for place, name in enumerate(entry_names(variable) or ())
    }


def from_file(problem: _Problem, saved: SavedPoint) -> dict[Any, Any]:
    """Convert a file's values to a point, as `to_point` does. A table must fit its matrix."""
    variables, values, shapes = _variables(problem), dict(saved.values), dict(saved.shapes)
    columns = _columns(variables)
    if any(title in variables or title in columns for title in saved.titles):
        width = len(saved.titles)
        values = {title: values[""][j::width] for j, title in enumerate(saved.titles)}
    elif set(values) == {""}:
        if len(variables) != 1:
            raise InputError(
                f"the point has no names, and the problem has {len(variables)} variables"
            )
        values = dict.fromkeys(variables, values[""])
        shapes = dict.fromkeys(variables, shapes[""]) if shapes else {}
    for name, shape in shapes.items():
        wanted = variables[name].shape if name in variables else ()
        if len(wanted) == 2 and min(shape) > 1 and shape != wanted:
            raise InputError(f"the value of {name} has shape {shape}, where {wanted} is needed")
    return to_point(problem, values)


def to_point(problem: _Problem, given: Mapping[Any, Any]) -> dict[Any, Any]:
    """Convert named values to a point, with an array for each variable's name.

    A name is a variable's, an entry's such as x[2] or X[0,1], or a named column's. A variable of
    PuLP or Pyomo stands for its name. A flat list for a matrix is read row by row. Other keys are
    passed on as they are.
    """
    variables = _variables(problem)
    columns = _columns(variables)
    point: dict[Any, Any] = {}
    partial: dict[str, Any] = {}
    place: int | tuple[int, ...]
    rest = imported(problem)
    for name, value in _by_name(given, NameIndex([*columns, *rest.others]), rest.others):
        if rest.formulations and isinstance(name, cp.Variable):
            name = name.name()
        if not isinstance(name, str):
            point[name] = value
            continue
        indexed = _INDEXED.fullmatch(name)
        if name in columns and (name not in variables or _is_one_number(value)):
            variable, place = columns[name]
        elif name in variables and _lacks_switches(value, variables[name], rest):
            partial[name] = np.append(np.asarray(value, float), np.full(rest.switch_count, np.nan))
            continue
        elif name in variables:
            point[name] = _reshape_row_major(value, variables[name])
            continue
        elif indexed and indexed[1] in variables:
            variable = variables[indexed[1]]
            place = tuple(map(int, re.findall(r"\d+", indexed[2])))
        elif columns:
            raise InputError(f"the problem has no variable {shown(name)}; it has {listed(columns)}")
        else:
            point[name] = value
            continue
        if variable.name() not in partial:
            partial[variable.name()] = np.full(variable.shape, np.nan)
        try:
            partial[variable.name()][place] = (
                np.asarray(value, float).item() if np.size(place) == variable.ndim else None
            )
        except (IndexError, ValueError, TypeError):
            raise InputError(
                f"{name} must be one number, and an entry of {variable.name()}"
            ) from None
    for name, entries in partial.items():
        _fill_in(entries, rest)
        if (missing := np.argwhere(np.isnan(entries))).size:
            names = entry_names(variables[name])
            entry = names[missing[0][0]] if names else f"{name}{missing[0].tolist()}"
            raise InputError(f"the point has no value for {entry}")
    return point | partial


def _by_name(
    given: Mapping[Any, Any], index: NameIndex, others: Mapping[str, float | None]
) -> Iterator[tuple[Any, Any]]:
    """Yield each name and value, with an indexed variable's members in its place.

    The variables in `others` are not in the problem. A fixed one must have its value.
    """
    for key, whole in given.items():
        members = index.members(key)
        pairs = [(key, whole)] if members is None else by_index(members, whole, index.name_of(key))
        for name, value in ((index.name_of(each), value) for each, value in pairs):
            if not isinstance(name, str) or name not in others:
                yield name, value
            elif (fixed := others[name]) is not None and not _is_close(value, fixed):
                raise InputError(f"{name} is fixed at {fixed:g}, and the point has {shown(value)}")


def _is_close(value: Any, fixed: float) -> bool:
    return isinstance(value, Real) and math.isclose(
        value, fixed, rel_tol=AGREEMENT, abs_tol=AGREEMENT
    )


def _lacks_switches(value: Any, variable: cp.Variable, rest: Imported) -> bool:
    """Return whether the value is a list of numbers for all columns but the switches."""
    is_list = bool(rest.formulations) and isinstance(value, list | tuple | np.ndarray)
    is_list = is_list and all(
        isinstance(each, Real) for each in np.atleast_1d(np.array(value, object))
    )
    return is_list and np.size(value) == variable.size - rest.switch_count


def _fill_in(entries: Array, rest: Imported) -> None:
    """Give a value to each column that a writer or our reader added, and that the point lacks."""
    for j, (constant, terms) in rest.implied.items():
        if np.isnan(entries[j]):
            entries[j] = constant + sum(a * entries[k] for k, a in terms.items())
    if rest.formulations and np.isnan(entries[len(entries) - rest.switch_count :]).any():
        values = dict(enumerate(np.nan_to_num(entries).tolist()))
        for each in rest.formulations:
            each.set_switches(values)
            entries[each.switches] = [values[j] for j in each.switches]


def _is_one_number(value: Any) -> bool:
    is_array = isinstance(value, list | tuple | np.ndarray)
    return not is_array or len(np.atleast_1d(np.array(value, object))) == 1


def _reshape_row_major(value: Any, variable: cp.Variable) -> Any:
    is_flat = isinstance(value, list) and len(value) == variable.size
    is_flat = is_flat and all(isinstance(entry, int | float) for entry in value)
    return np.reshape(value, variable.shape) if is_flat else value
