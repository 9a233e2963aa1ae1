"""The names that a problem's variables, data and constraints have in the user's code.

Variables, parameters and constraints are known by their ids. CVXPY copies arrays, so those are
matched by value, and a value that two different arrays have gets no name.
"""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.model.internals import given_name
from duality.runtime.errors import InputError

#: A number with at most this many digits may equal a name's value by chance.
_TYPED_DIGITS = 7
#: Longer lists and dictionaries are not looked into.
_LONGEST = 100_000
#: Outside a loop, an array is compared with the rows of tables that have at most so many.
_FEW = 12
Labels = tuple[Any, ...]


class CodeNames:
    """An index of a mapping such as `locals()`. Names that start with `_` are not used."""

    def __init__(self, namespace: Mapping[str, Any]) -> None:
        if not isinstance(namespace, Mapping):
            raise InputError("namespace must map names to objects, as locals() does")
        self._of_objects: dict[int, str] = {}
        self._arrays: list[tuple[str, Any]] = []
        self._tables: list[tuple[str, Any]] = []
        items = [(k, v) for k, v in namespace.items() if isinstance(k, str) and k.isidentifier()]
        items = sorted((p for p in items if p[0][0] != "_"), key=lambda p: (len(p[0]), p[0]))
        # A list's name comes before that of the loop variable that is left on its last member.
        for name, value in items:
            for labels, member in _members(value) if _is_list(value) else ():
                if isinstance(member, cp.Variable | cp.Parameter):
                    self._of_objects.setdefault(member.id, "_".join(map(str, (name, *labels))))
        seen: set[int] = set()
        for name, value in items:
            if isinstance(value, cp.Variable | cp.Parameter | cp.Constraint):
                self._of_objects.setdefault(value.id, name)
            elif id(value) not in seen:
                seen.add(id(value))
                array = _as_array(value)
                self._arrays += [] if array is None else [(name, array)]
                if _is_list(value) or isinstance(array, np.ndarray):
                    self._tables.append((name, value if _is_list(value) else array))

    def attach(self, problem: cp.Problem) -> cp.Problem:
        """Return a shallow copy of the problem that carries these names."""
        named = copy.copy(problem)
        named.code_names = self
        return named

    def of(self, owner: Any) -> str | None:
        """Return the name of a variable or a parameter: its own, or else the code's."""
        return given_name(owner) or self._of_objects.get(owner.id)

    def of_constraint(self, key: int) -> str | None:
        """Return the name of the constraint with this id."""
        return self._of_objects.get(key)

    def of_value(self, value: Any) -> tuple[str, int, bool] | None:
        """Return the one name that has this value, a sign, and whether it is transposed.

        Row 2 of the array a has the name a_2.
        """
        if value.size == 1 and complex(f"{value.sum():.{_TYPED_DIGITS}g}") == value.sum():
            return None
        for sign, is_turned in ((1, False), (1, True), (-1, False), (-1, True)):
            wanted = value.T if is_turned else value
            if found := [name for name, own in self._arrays if _are_equal(own, wanted, sign)]:
                return (found[0], sign, is_turned) if len(found) == 1 else None
        found = [
            f"{name}_{k}"
            for name, table in self._tables
            if not isinstance(table, dict)
            and (_is_list(table) or table.ndim)
            and len(table) <= _FEW
            for k in range(len(table))
            if _are_equal(_entry(table, [k]), value)
        ]
        return (found[0], 1, False) if len(found) == 1 else None

    def of_family(self, members: Mapping[Labels, Any]) -> str | None:
        """Return the one name whose entries at these subscripts have these values."""
        found = [
            name
            for name, table in self._tables
            if all(_are_equal(_entry(table, labels), value) for labels, value in members.items())
        ]
        return found[0] if len(found) == 1 else None


def code_names_of(problem: object) -> CodeNames | None:
    """Return what `CodeNames.attach` stored on the problem, if anything."""
    return getattr(problem, "code_names", None)


def with_code_names(problem: Any, namespace: Mapping[str, Any] | None) -> Any:
    """Return the problem with the names in the namespace, if it is one of CVXPY's."""
    names = None if namespace is None else CodeNames(namespace)
    is_own = isinstance(problem, cp.Problem) and not hasattr(problem, "imported")
    return names.attach(problem) if names is not None and is_own else problem


def _is_list(value: Any) -> bool:
    return type(value) in (list, tuple, dict) and 1 < len(value) <= _LONGEST


def _members(value: Any, outer: Labels = ()) -> Iterator[tuple[Labels, Any]]:
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        labels = (*outer, *(key if isinstance(key, tuple) else [key]))
        if _is_list(member) and not outer:
            yield from _members(member, labels)
        else:
            yield labels, member


def _as_array(value: Any) -> Any:
    """Return the numbers that CVXPY would take this for, or None."""
    if sp.issparse(value):
        return value
    if isinstance(value, cp.Constant):
        return value.value
    is_flat = type(value) in (list, tuple) and all(isinstance(v, int | float) for v in value)
    is_pandas = type(value).__module__.startswith("pandas.") and hasattr(value, "to_numpy")
    if is_flat or is_pandas or isinstance(value, float | np.ndarray | np.floating):
        array = np.asarray(value)
        return array if array.dtype.kind in "biufc" else None
    return None


def _entry(table: Any, labels: Sequence[Any]) -> Any:
    try:
        if isinstance(table, dict) and len(labels) > 1 and tuple(labels) in table:
            return _as_array(table[tuple(labels)] + 0.0)
        for key in labels:
            table = table[key]
        return _as_array(float(table) if isinstance(table, int | np.integer) else table)
    except (LookupError, TypeError, ValueError):
        return None


def _are_equal(own: Any, value: Any, sign: int = 1) -> bool:
    """Compare two arrays. A row, a column and a vector are alike."""
    if own is None or [n for n in own.shape if n > 1] != [n for n in value.shape if n > 1]:
        return False
    if sp.issparse(own) or sp.issparse(value):
        return (
            own.shape == value.shape and not (sp.csr_array(own) != sign * sp.csr_array(value)).nnz
        )
    is_near = own.size and own.flat[0] == sign * value.flat[0]
    return bool(is_near and np.array_equal(own.squeeze(), sign * value.squeeze()))
