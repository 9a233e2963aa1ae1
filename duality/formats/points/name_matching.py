"""Match the names in a saved point, or in a solver's duals, to a problem's variables and rows.

A problem from an LP or MPS file has one vector variable, whose named entries are its *columns*.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import cvxpy as cp
import numpy as np

from duality.formats.points.saved_point import Prices, SavedPoint
from duality.model.constraint_lookup import BOUND_LABELS
from duality.model.names import entry_names
from duality.model.nonlinear_problem import NonlinearProblem
from duality.runtime.errors import InputError
from duality.runtime.messages import listed, shown

_INDEXED = re.compile(r"(.+?)\s*\[([\d\s,]+)\]")
#: The columns that solvers add as they read a file: Gurobi and CPLEX for a range, and SCIP for a
#: quadratic objective.
_ADDED = re.compile(r"(MPS_)?Rg.+|qmatrixvar|quadobjvar|objconstant")
#: How an LP file's row is known if it has no name of its own.
_NUMBERED = re.compile(r"row \d+( \(.*\))?")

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


def name_of(key: Any) -> Any:
    """Return the name of a variable or constraint of Pyomo or PuLP.

    Any other key is returned as it is.
    """
    return key.name if isinstance(getattr(key, "name", None), str) else key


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
    if columns:
        values = dict(
            zip(_restore_names(list(values), list(columns), "c"), values.values(), strict=True)
        )
        values = {k: v for k, v in values.items() if k in columns or not _ADDED.fullmatch(k)}
    if "Constant" in columns and _is_fixed_at_one(problem, "Constant"):
        # Gurobi writes an objective's constant as a column that is fixed at 1, and reads it back.
        values = {"Constant": 1.0} | values
    if saved.omits_zeros:
        values = dict.fromkeys(columns, 0.0) | values
    return to_point(problem, values)


def _is_fixed_at_one(problem: _Problem, column: str) -> bool:
    assert isinstance(problem, cp.Problem)
    fixed = (each for each in problem.constraints if each.label == BOUND_LABELS[0])
    limits = (zip(entry_names(c) or (), np.ravel(c.args[1].value), strict=False) for c in fixed)
    return any((column, 1.0) in each for each in limits)


def to_point(problem: _Problem, given: Mapping[Any, Any]) -> dict[Any, Any]:
    """Convert named values to a point, with an array for each variable's name.

    A name is a variable's, an entry's such as x[2] or X[0,1], or a named column's. A flat list for
    a matrix is read row by row. Other keys are passed on as they are.
    """
    variables = _variables(problem)
    columns = _columns(variables)
    point: dict[Any, Any] = {}
    partial: dict[str, Any] = {}
    place: int | tuple[int, ...]
    for key, value in given.items():
        name = name_of(key)
        if not isinstance(name, str):
            point[key] = value
            continue
        indexed = _INDEXED.fullmatch(name)
        if name in columns and (name not in variables or _is_one_number(value)):
            variable, place = columns[name]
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
        if (missing := np.argwhere(np.isnan(entries))).size:
            names = entry_names(variables[name])
            entry = names[missing[0][0]] if names else f"{name}{missing[0].tolist()}"
            raise InputError(f"the point has no value for {entry}")
    return point | partial


def _is_one_number(value: Any) -> bool:
    is_array = isinstance(value, list | tuple | np.ndarray)
    return not is_array or len(np.atleast_1d(np.array(value, object))) == 1


def _reshape_row_major(value: Any, variable: cp.Variable) -> Any:
    is_flat = isinstance(value, list) and len(value) == variable.size
    is_flat = is_flat and all(isinstance(entry, int | float) for entry in value)
    return np.reshape(value, variable.shape) if is_flat else value


def _restore_names(theirs: list[str], ours: Sequence[str], letter: str) -> list[str]:
    """Return `ours` if HiGHS has replaced the names by c0, c1, … or r0, r1, …, else `theirs`."""
    is_numbered = theirs == [f"{letter}{k}" for k in range(len(ours))]
    return list(ours) if is_numbered and set(theirs).isdisjoint(ours) else theirs


def match_dual_names(problem: _Problem, prices: Prices) -> Prices:
    """Rename a solver's duals to the problem's own row and column names.

    Each solver has its own way to name an unnamed row, so such a row is matched by position.
    """
    names, columns = entry_names(problem) or (), list(_columns(_variables(problem)))
    known, theirs = set(names), _restore_names([name for name, _ in prices.rows], names, "r")
    if len(theirs) == len(names) and all(
        ours == name or _NUMBERED.fullmatch(ours) for ours, name in zip(names, theirs, strict=True)
    ):
        theirs = list(names)
    if unknown := [name for name in theirs if name not in known]:
        raise InputError(
            f"the solution has a dual for {shown(unknown[0])}, and the problem has no such row"
        )
    rows = [(name, price) for name, (_, price) in zip(theirs, prices.rows, strict=True)]
    costs = zip(
        _restore_names(list(prices.columns), columns, "c"), prices.columns.values(), strict=True
    )
    return Prices(rows, dict(costs))
