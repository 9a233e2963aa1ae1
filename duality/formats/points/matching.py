"""Matching the names in a saved point to a problem's variables."""

import re
from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np

from duality.errors import InputError
from duality.model.functions import NonlinearProblem
from duality.model.names import entry_names

_INDEXED = re.compile(r"(.+?)\s*\[([\d\s,]+)\]")


def in_variables(
    problem: cp.Problem | NonlinearProblem, saved: Mapping[str, Any]
) -> dict[Any, Any]:
    """The saved values as a point: an array for each variable's name.

    A name is a variable's, an entry's such as x[2] or X[0,1], or an MPS column's. A flat list for a
    matrix is read row by row. Names that match nothing are passed on as they are.
    """
    if isinstance(problem, NonlinearProblem):
        variables = [cp.Variable(problem.start.shape, name="x")]
    else:
        variables = problem.variables()
    by_name = {variable.name(): variable for variable in variables}
    if set(saved) == {""}:
        if len(variables) != 1:
            raise InputError(
                f"the point has no names, and the problem has {len(variables)} variables"
            )
        saved = {variables[0].name(): saved[""]}
    columns = {name: (v, (i,)) for v in variables for i, name in enumerate(entry_names(v) or ())}
    point: dict[Any, Any] = {}
    partial: dict[str, Any] = {}
    place: tuple[int, ...]
    for name, value in saved.items():
        is_one = (
            not isinstance(value, list | np.ndarray)
            or len(np.atleast_1d(np.array(value, object))) == 1
        )
        indexed = _INDEXED.fullmatch(name)
        if name in columns and (is_one or name not in by_name):
            variable, place = columns[name]
        elif name not in by_name and indexed and indexed[1] in by_name:
            variable, place = by_name[indexed[1]], tuple(map(int, re.findall(r"\d+", indexed[2])))
        else:
            is_flat = (
                isinstance(value, list) and name in by_name and len(value) == by_name[name].size
            )
            is_flat = is_flat and all(isinstance(entry, int | float) for entry in value)
            point[name] = np.reshape(value, by_name[name].shape) if is_flat else value
            continue
        entries = partial.setdefault(variable.name(), np.full(variable.shape, np.nan))
        try:
            entries[place] = (
                np.asarray(value, float).item() if len(place) == variable.ndim else None
            )
        except (IndexError, ValueError, TypeError):
            raise InputError(
                f"{name} must be one number, and an entry of {variable.name()}"
            ) from None
    for name, entries in partial.items():
        if (missing := np.argwhere(np.isnan(entries))).size:
            names = entry_names(by_name[name])
            entry = names[missing[0][0]] if names else f"{name}{missing[0].tolist()}"
            raise InputError(f"the point has no value for {entry}")
    return point | partial
