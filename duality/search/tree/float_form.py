"""A factorable program in floats, with its rows numbered as the checker numbers them."""

from dataclasses import dataclass, field
from math import inf
from typing import Any

import numpy as np

from duality.judge.proof.checker import fraction
from duality.judge.proof.rationals import as_float, nearest
from duality.judge.proof.tree.branches import first_box, ranged_rows
from duality.judge.proof.tree.intervals import ABOVE, End, is_finite
from duality.judge.proof.tree.program import VARIABLES, Factorable
from duality.runtime.deadline import GaveUp
from duality.search.tree.float_functions import CURVES, HUGE, TINY, power

#: A step of a proof, as it is saved.
Step = list[Any]


@dataclass(eq=False)
class Box:
    """Bounds on each column, with the steps that led to them since the last split."""

    low: list[float]
    high: list[float]
    steps: list[Step] = field(default_factory=list)

    def copy(self) -> "Box":
        return Box(self.low[:], self.high[:])


def as_number(end: End) -> float:
    return nearest(end) if is_finite(end) else end.sign * inf


def _above(end: End) -> float:
    """Return the nearest float at or above the end, within the sizes that bounds may have."""
    x = as_float(fraction(end), upward=True) if is_finite(end) else end.sign * inf
    return inf if x > HUGE else max(x, -HUGE) if abs(x) > TINY else TINY * (x > 0)


class FloatForm:
    """Row 0 is the objective, whose upper limit the search lowers as it finds better points."""

    def __init__(self, p: Factorable) -> None:
        self.program, self.size, self.is_whole = p, len(p.columns), p.is_whole
        self.exact_rows = ranged_rows(p, ABOVE)
        self.entries = [[(j, nearest(v)) for j, v in a.items()] for a, _, _ in self.exact_rows]
        self.limits = [(as_number(low), as_number(high)) for _, low, high in self.exact_rows]
        if not all(1e-100 < abs(a) < 1e100 for row in self.entries for _, a in row):
            raise GaveUp("a coefficient is beyond 1e±100")
        self.constant, self.cost = nearest(p.constant), np.zeros(self.size)
        self.cost[list(p.objective)] = [a for _, a in self.entries[0]]
        self.variables = [k for k, each in enumerate(p.columns) if each.kind in VARIABLES]
        self.integers = [k for k in self.variables if self.is_whole[k]]
        #: The arguments of each column that is not linear, and the function of those with one.
        self.args = {k: c.args for k, c in enumerate(p.columns) if c.args and c.kind != "sum"}
        self.curves = {
            k: CURVES.get(p.columns[k].kind) or power(nearest(p.columns[k].numbers[0]))
            for k in p.functions
        }
        #: The argument of each curve that is convex in some places and concave in others.
        self.wavy = {
            k: self.args[k][0]
            for k, curve in self.curves.items()
            if (bends := curve.curvature(as_number(p.functions[k].least), inf))[0] < 0 < bends[1]
        }
        #: For each column, the rows that hold it; and as ~k, the nonlinear columns k that do.
        self.uses: list[list[int]] = [[] for _ in p.columns]
        for i, row in enumerate(self.entries):
            for j, _ in row if len(row) > 1 or i == 0 else ():
                self.uses[j].append(i)
        for k, args in self.args.items():
            for j in (k, *args):
                self.uses[j].append(~k)
        #: Each row's entries with their signs changed, for its upper limit.
        self.negated = [[(j, -a) for j, a in row] for row in self.entries]
        #: Whether it pays to narrow each column.
        self.is_narrowed = [True] * self.size
        self.exact_box = first_box(p, self.exact_rows)

    def first_box(self) -> Box:
        lows, highs = zip(*self.exact_box, strict=True) if self.exact_box else ((), ())
        return Box([0.0 - _above(-end) for end in lows], [*map(_above, highs)])
