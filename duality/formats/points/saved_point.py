"""What a file says of a point and its multipliers, before it is matched to a problem."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class Prices:
    """A solver's duals: each row's shadow price, in its order, and each column's reduced cost."""

    rows: list[tuple[str, float]]
    columns: dict[str, float]


@dataclass(frozen=True, eq=False)
class SavedPoint:
    """A file's values by name, and any multipliers. Bare numbers have the one name ""."""

    values: dict[str, Any]
    multipliers: list[Any] | dict[Any, Any] | Prices | None = None
    #: Whether a variable that the file leaves out is 0.
    omits_zeros: bool = False
    #: The rows and columns of each name's numbers, where a CSV file has them as a rectangle.
    shapes: dict[str, tuple[int, int]] = field(default_factory=dict)
    #: The words of a comment above bare numbers, one for each column. They may be its name.
    titles: list[str] = field(default_factory=list)
