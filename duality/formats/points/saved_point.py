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
    #: Whether it leaves out the continuous variables, whatever their values.
    omits_continuous: bool = False
    #: The value and the sense of the objective, where the file states them.
    objective: float | None = None
    is_maximized: bool | None = None
    #: How many significant digits its numbers have, if that is too few for the default tolerance.
    digits: int | None = None
    #: Whether the names are only positions, and then which row, if any, may be the objective.
    by_position: bool = False
    objective_row: str | None = None
    #: Whether those positions are the ones in an `.nl` file.
    is_for_nl: bool = False
    #: The position of each column and row in the solver's model, where the file gives it.
    column_places: dict[str, int] = field(default_factory=dict)
    row_places: dict[str, int] = field(default_factory=dict)
