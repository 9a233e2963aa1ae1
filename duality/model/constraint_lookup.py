"""Finding a constraint or a named row by its object, position or name. This loads no CVXPY."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from duality.runtime.errors import InputError

#: The labels of the constraints on the rows and on the columns of a problem such as an MPS file's.
ROW_LABELS = ("equal", "at most", "at least")
BOUND_LABELS = ("fixed", "upper bound", "lower bound")
#: Where a named row's limits are, the upper one first: each one's constraint, and its row in that.
Places = list[tuple[int, int]]


class Name(str):
    """The name of a row or a column, with the object of PuLP or Pyomo that it stands for.

    The object stays in this process: a pickled name is a plain string.
    """

    owner: Any

    def __new__(cls, text: str, owner: Any) -> Self:
        name = super().__new__(cls, text)
        name.owner = owner
        return name

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str.__str__(self),)


class NameIndex:
    """Turns the user's objects, and the names of Pyomo's indexed components, into these names."""

    def __init__(self, names: Iterable[str]) -> None:
        self._owned = {id(name.owner): name for name in names if isinstance(name, Name)}

    def name_of(self, key: Any) -> Any:
        """Return the name of an object of PuLP or Pyomo, and any other key as it is."""
        if id(key) in self._owned:
            return self._owned[id(key)]
        if isinstance(getattr(key, "name", None), str) and key.name:
            return key.name
        # PuLP 4 copies a constraint into its model, so the user's own object is known by its terms.
        return self._by_terms.get(_terms(key), key) if _is_of_pulp(key) else key

    @cached_property
    def _by_terms(self) -> dict[object, str]:
        rows = (name for name in reversed(self._owned.values()) if _is_of_pulp(name.owner))
        return {_terms(name.owner): name for name in rows}

    def members(self, key: Any) -> Mapping[Any, Any] | None:
        """Return the objects in an indexed component or a dictionary by their index, or None."""
        key = self._components.get(key, key) if isinstance(key, str) else key
        if hasattr(key, "parent_component"):
            return dict(key.items()) if key.is_indexed() else None
        return key if isinstance(key, dict) and not _is_of_pulp(key) else None

    @cached_property
    def _components(self) -> dict[str, Any]:
        owners = (name.owner for name in self._owned.values())
        parents = (each.parent_component() for each in owners if hasattr(each, "parent_component"))
        return {each.name: each for each in {id(each): each for each in parents}.values()}


def _is_of_pulp(key: object) -> bool:
    return all(hasattr(key, each) for each in ("sense", "constant", "items"))


def _terms(row: Any) -> object:
    return row.sense, row.constant, frozenset((v.name, a) for v, a in row.items())


class Directory:
    """An index of a problem's constraints, from their labels, CVXPY ids and row names."""

    def __init__(
        self, labels: Sequence[str], ids: Sequence[int], names: Sequence[Sequence[str] | None] = ()
    ) -> None:
        self._count, self._labels, self._names = len(labels), labels, names
        self._places: dict[str | int, list[int]] = {}
        keys: list[tuple[int, str | int]] = [*enumerate(labels), *enumerate(ids)]
        for place, key in keys:
            self._places.setdefault(key, []).append(place)

    def find(self, constraint: object) -> list[int]:
        """Return the constraint's positions: more than one if the same object was listed twice."""
        constraint = self.index.name_of(constraint)
        if isinstance(constraint, int | np.integer):
            places = [int(constraint)] if 0 <= constraint < self._count else []
        elif isinstance(constraint, str):
            places = self._places.get(constraint, [])
            if len(places) > 1:
                raise InputError(f"{len(places)} constraints are labelled {constraint}")
        else:
            places = self._places.get(getattr(constraint, "id", id(constraint)), [])
        if not places:
            name = constraint if isinstance(constraint, int | str) else "that was given"
            raise InputError(f"the problem has no constraint {name}")
        return places

    def limits_of(self, key: object) -> Places:
        """Return the places of a named row, or else of a column's bounds. There may be none.

        A constraint's label wins over the same name of a row, but not over that row's own object.
        """
        name = self.index.name_of(key)
        if not isinstance(name, str) or (name is key and name in self._places):
            return []
        is_variable = hasattr(key, "lowBound") or getattr(key, "is_variable_type", bool)()
        return (not is_variable and self.rows.get(name)) or self.columns.get(name, [])

    def members(self, key: object) -> dict[Any, Any] | None:
        """Return the members of an indexed component that have limits here, or None."""
        if self.limits_of(key) or (members := self.index.members(key)) is None:
            return None
        return {index: each for index, each in members.items() if self.limits_of(each)} or None

    @cached_property
    def index(self) -> NameIndex:
        return NameIndex(name for names in self._names for name in names or ())

    @cached_property
    def rows(self) -> dict[str, Places]:
        """The places of each named row."""
        return self._named(are_bounds=False)

    @cached_property
    def columns(self) -> dict[str, Places]:
        """The places of each named column's bounds."""
        return self._named(are_bounds=True)

    def _named(self, are_bounds: bool) -> dict[str, Places]:
        found: dict[str, Places] = {}
        for place, (label, names) in enumerate(zip(self._labels, self._names, strict=False)):
            for row, name in enumerate(
                names or () if (label in BOUND_LABELS) == are_bounds else ()
            ):
                found.setdefault(name, []).append((place, row))
        return found


def by_index(members: Mapping[Any, Any], given: Any, what: str) -> list[tuple[Any, Any]]:
    """Pair the members of an indexed component with values, given by index or in order."""
    if hasattr(given, "items"):
        if unknown := [index for index, _ in given.items() if index not in members]:
            raise InputError(f"{what} has no index {unknown[0]!r}")
        return [(members[index], value) for index, value in given.items()]
    if len(values := np.ravel(np.asarray(given, object))) != len(members):
        raise InputError(f"{what} needs {len(members)} numbers, or a mapping from its indices")
    return list(zip(members.values(), values, strict=True))
