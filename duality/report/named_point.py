"""A report's point, whose keys are the user's variables or their names."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from duality.model.arrays import Array
from duality.model.constraint_lookup import NameIndex


class NamedPoint(Mapping[str, Array]):
    """Values by variable name. The user's variables work as keys too, as do a file's columns."""

    def __init__(
        self,
        values: Mapping[str, Array],
        names: Mapping[int | str, str] = {},
        columns: Mapping[str, Sequence[str]] = {},
    ) -> None:
        """`names` maps variable ids and aliases to keys. `columns` names their entries."""
        self._values, self._names = dict(values), dict(names)
        self._columns = {c: (name, j) for name in columns for j, c in enumerate(columns[name])}

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and key in self._values:
            return self._values[key]
        name = self._index.name_of(key)
        if isinstance(name, str) and name in self._columns:
            variable, place = self._columns[name]
            return np.asarray(self._values[variable][place])
        if (members := self._index.members(key)) is not None:
            return series({index: self[each] for index, each in members.items() if each in self})
        if getattr(key, "fixed", None) is True:
            # A variable that Pyomo has fixed is data, and no column.
            return np.asarray(float(key.value))
        own = name if isinstance(name, str) else getattr(key, "id", -1)
        if own not in self._names:
            raise KeyError(name)
        return self._values[self._names[own]]

    def _as_named(self) -> Iterator[tuple[str, Array]]:
        """Yield each value under the name that the user knows: a column's, if it has columns."""
        packed = {variable for variable, _ in self._columns.values()}
        yield from ((name, value) for name, value in self._values.items() if name not in packed)
        for column, (variable, place) in self._columns.items():
            yield column, self._values[variable][place]

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(self._columns)

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)


def series(values: Mapping[Any, Any]) -> Any:
    """Return numbers by index as a pandas Series, which serves as a mapping and as an array."""
    import pandas as pd

    return pd.Series({index: float(value) for index, value in values.items()}, dtype=float)
