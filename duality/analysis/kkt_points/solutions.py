"""What a method returns for a system of equations."""

from dataclasses import dataclass

import sympy as sp

from duality.analysis.kkt_points.point import Point


@dataclass(frozen=True, eq=False)
class Continuum:
    """A smooth set of solutions, of this dimension, on which these expressions are 0.

    If it `is_cell`, no constraint, multiplier or slope of the objective changes sign near a sample.
    """

    dimension: int
    equations: tuple[sp.Expr, ...]
    is_cell: bool


@dataclass(frozen=True, eq=False)
class Solution:
    """A real solution. It may stand for a `continuum`, and lie on cuts of those `within`."""

    point: Point
    continuum: Continuum | None = None
    within: tuple[Continuum, ...] = ()


#: A method yields solutions, and a sentence wherever it may have missed some.
Finding = Solution | str
