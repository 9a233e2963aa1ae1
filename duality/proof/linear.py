"""An LP in rationals, and its answer."""

from dataclasses import dataclass

from flint import fmpq

from duality.proof.checker import Vector

#: The least and the greatest value, where None is no limit.
Range = tuple[fmpq | None, fmpq | None]
FREE: Range = (None, None)


@dataclass(frozen=True)
class Lp:
    """Minimize cost·x, with each x in its range in `columns` and each row·x in its own.

    A feasible point whose cost is at most `enough` need not be bettered.
    """

    cost: Vector
    columns: list[Range]
    rows: list[tuple[Vector, Range]]
    enough: fmpq | None = None


@dataclass(frozen=True)
class Vertex:
    """`x` is exactly feasible. `y` is exactly dual feasible, for the reduced costs c + Aᵀy."""

    x: Vector | None = None
    y: Vector | None = None
    is_final: bool = False
