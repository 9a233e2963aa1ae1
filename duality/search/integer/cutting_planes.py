"""Maximizing the dual function with some constraints kept, by Kelley's cutting planes.

Any point x that meets the kept constraints gives the cut  g(λ) <= f(x) + λ·rows(x).  The minimizer
of the Lagrangian makes it tight. The cuts' lower envelope is maximized within a box around the best
λ, and the box grows whenever it is in the way.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.conic.highs import solve_lp
from duality.judge.local_units import offset_of
from duality.judge.points import PrimalPoint
from duality.model.arrays import Array
from duality.model.standard_form import Block, Model
from duality.model.values import Point, Values
from duality.runtime.errors import DualityError
from duality.search.flat_layout import Layout, flattened
from duality.search.integer.branch_and_bound import IntegerSearch

_ROUNDS, _WIDENINGS = 500, 25
#: Where L is unbounded, a point this many times larger than the data's gives the cut.
_FAR = 1e5


class DualFunction:
    """g(λ), the least Lagrangian over the integer points that meet the kept constraints.

    `kept` has the places of those among the model's blocks, which are not stacked. The variables'
    attributes are always kept. `rows` are the constraint rows that get a multiplier.
    """

    def __init__(self, model: Model, kept: Collection[int], budget: Budget) -> None:
        self.model, self.layout, self.budget = model, Layout.of(model), budget
        flags = [
            i not in kept and b.sources[0].position is not None for i, b in enumerate(model.blocks)
        ]
        self._kept = [block for block, flag in zip(model.blocks, flags, strict=True) if not flag]
        self._dualized = np.flatnonzero(flags)
        pairs = zip(self.layout.groups, flags, strict=True)
        self.rows = np.flatnonzero(flattened([np.full(group.shape, flag) for group, flag in pairs]))

    def cut(self, point: Point) -> Array:
        """Return the cut that a point gives: f, and then every constraint row."""
        found = flattened([*map(Values(point), self.model.roots)])
        found[0] *= self.model.sense
        return found

    def at(self, multipliers: Array, box: float = np.inf) -> tuple[float, Array | None]:
        """g(λ), which is −inf where L is unbounded and inf where nothing is feasible; and a cut."""
        value, best = self.minimize(multipliers, box)
        return value, None if best is None else self.cut(best.point)

    def minimize(self, multipliers: Array, box: float = np.inf) -> tuple[float, PrimalPoint | None]:
        """Return g(λ), and the best point that was found if that is finite."""
        model, pieces = self.model, self.layout.split(multipliers)
        terms = [cp.sum(cp.multiply(pieces[i], model.blocks[i].sides[0])) for i in self._dualized]
        goal = cp.sum(cp.hstack([model.sense * model.objective, *terms]))
        found = self._least(goal, box)
        if found.point is not None and found.floor > -np.inf:
            return found.floor, found.point
        if found.status not in ("unbounded", "infeasible"):
            raise DualityError(f"HiGHS did not minimize the Lagrangian: it {found.status}")
        return np.inf if self._least(cp.Constant(0.0), box).point is None else -np.inf, None

    def _least(self, goal: cp.Expression, box: float) -> IntegerSearch:
        """Return the search over the kept constraints, with no entry larger than `box`."""
        blocks = list(self._kept)
        if box < np.inf:
            blocks += [Block.of(side <= box) for v in self.model.variables for side in (v, -v)]
        model = replace(self.model, objective=goal, sense=1.0, blocks=tuple(blocks))
        return IntegerSearch(model, replace(self.budget, runs=[]))


@dataclass(frozen=True, eq=False)
class Ascent:
    """d* lies between `value`, which `multipliers` reach, and `ceiling`."""

    multipliers: Array
    value: float
    ceiling: float
    cuts: int


def ascend(function: DualFunction, start: Array, feasible: Point | None) -> Ascent:
    """The best multipliers that cutting planes find. A `feasible` point bounds the envelope."""
    budget, rows = function.budget, function.rows
    multipliers = np.zeros(len(start))
    multipliers[rows] = start[rows]
    best, radius = (
        Ascent(multipliers, -np.inf, np.inf, 0),
        max(float(np.abs(multipliers).max(initial=0.0)), 1e-3) / 4,
    )
    cuts = [] if feasible is None else [function.cut(feasible)]
    far = _FAR * (1 + np.abs(flattened([*(feasible or {}).values()])).max(initial=0.0))
    floors = np.where(function.layout.is_equality[rows], -np.inf, 0.0)
    offset = offset_of(function.model)
    for count in range(1, _ROUNDS):
        try:
            value, cut = function.at(multipliers)
            cut = function.at(multipliers, far)[1] if value == -np.inf else cut
        except DualityError:
            break
        best = replace(best, multipliers=multipliers, value=value) if value > best.value else best
        if cut is None or budget.is_spent:
            return replace(best, ceiling=np.inf, cuts=count)
        cuts.append(cut)
        planes, centre = np.array(cuts)[:, np.append(0, rows + 1)], best.multipliers[rows]
        ceiling, _ = _top(planes, floors, np.full(len(rows), np.inf))
        best = replace(best, ceiling=max(ceiling, best.value), cuts=count)
        allowed = budget.tol / 10 * max(1.0, min(abs(best.value - each) for each in (0, offset)))
        if best.ceiling - best.value <= allowed < np.inf:
            break
        for _ in range(_WIDENINGS):
            top, step = _top(planes, np.maximum(centre - radius, floors), centre + radius)
            if step is None or top - best.value > allowed / 2 or allowed == np.inf:
                break
            radius *= 4
        if step is None or np.array_equal(step, multipliers[rows]):
            break
        radius *= 1.2 if value == best.value else 1.0
        multipliers = np.zeros(len(start))
        multipliers[rows] = step
    return best


def _top(planes: Array, low: Array, high: Array) -> tuple[float, Array | None]:
    """Return the highest point of the envelope within a box."""
    A = np.column_stack([np.ones(len(planes)), -planes[:, 1:]])
    box = np.append(-np.inf, low), np.append(np.inf, high)
    found = solve_lp(-np.eye(planes.shape[1])[0], A, (-np.inf, planes[:, 0]), box)
    return (np.inf, None) if found is None else (float(found[0]), np.clip(found[1:], low, high))
