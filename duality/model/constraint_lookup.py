"""Finding a constraint by its object, position or label. This module does not load CVXPY."""

from collections.abc import Sequence

import numpy as np

from duality.runtime.errors import InputError

#: The labels of the constraints on the rows and on the columns of a problem such as an MPS file's.
ROW_LABELS = ("equal", "at most", "at least")
BOUND_LABELS = ("fixed", "upper bound", "lower bound")


class Directory:
    """An index of a problem's constraints, from their labels and their CVXPY ids in order."""

    def __init__(self, labels: Sequence[str], ids: Sequence[int]) -> None:
        self._count = len(labels)
        self._places: dict[str | int, list[int]] = {}
        keys: list[tuple[int, str | int]] = [*enumerate(labels), *enumerate(ids)]
        for place, key in keys:
            self._places.setdefault(key, []).append(place)

    def find(self, constraint: object) -> list[int]:
        """Return the constraint's positions: more than one if the same object was listed twice."""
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
