"""The LP of a box: the program's rows, and cuts on each nonlinear column.

Each column has a fixed number of cuts, so that a parent's basis can start its children. HiGHS gets
the LP in units of the box, which keeps a tiny box well conditioned, and a big M on a fixed column
out of the matrix.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.conic.highs import Highs
from duality.model.arrays import Array
from duality.search.tree.cuts import Cut, curve_cuts, hypot_cuts
from duality.search.tree.float_form import Box, FloatForm
from duality.search.tree.float_functions import MARGIN

#: By column, where its tangents touch: values of its argument, or angles for a hypot.
Places = Mapping[int, Sequence[float]]
_SETTINGS = {
    "presolve": "off",
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
    "simplex_scale_strategy": 0,
    "simplex_dual_edge_weight_strategy": 1,
    "simplex_iteration_limit": 20_000,
}
#: HiGHS is not told of a bound or a limit that is this many of its units away.
_FAR = 1e13


@dataclass(frozen=True, eq=False)
class Lp:
    """least <= Az <= most and low <= z <= high. A has the `values`; `cuts` has each a and b."""

    values: Array
    least: Array
    most: Array
    low: Array
    high: Array
    cuts: Array


@dataclass(frozen=True, eq=False)
class Answer:
    """A point and the rows' multipliers. With no point they are a Farkas ray, or all 0."""

    x: Array | None
    y: Array


class Relaxation:
    """The pattern that all the LPs share, and the solver. The cuts come after the `static` rows."""

    def __init__(self, form: FloatForm, places: Places) -> None:
        self.form, kinds = form, [each.kind for each in form.program.columns]
        self.static = [i for i, row in enumerate(form.entries) if len(row) > 1 or not i]
        self._products = np.array([k for k in form.args if kinds[k] == "product"], int)
        self._factors = np.array([form.args[k] for k in self._products], int).reshape(-1, 2).T
        slots = {k: len(own) + (3 if k in form.curves else 1) for k, own in places.items()}
        #: The column that each cut is about.
        self.owners = np.append(
            np.tile(self._products, 4), np.repeat([*slots], [*slots.values()])
        ).astype(int)
        lines = [[j for j, _ in form.entries[i]] for i in self.static]
        self._static_values = np.array([a for i in self.static for _, a in form.entries[i]], float)
        lines += [[k, *form.args[k]] for k in self.owners.tolist()]
        self._has_entry = (
            np.arange(3) <= np.array([len(form.args[k]) for k in self.owners])[:, None]
        )
        self.columns = np.array([j for line in lines for j in line], np.int32)
        self.starts = np.cumsum([0, *map(len, lines)], dtype=np.int32)
        self.rows = np.repeat(np.arange(len(lines)), np.diff(self.starts))
        self.count, self._limits = len(lines), np.array([form.limits[i] for i in self.static])
        self._cache: dict[int, tuple[object, list[Cut]]] = {}
        self._highs = Highs(np.zeros(1), sp.csr_array((0, 1)), (0, 0), settings=_SETTINGS)

    def lp(self, box: Box, places: Places) -> Lp:
        """Return the LP of the box. Its first row is the objective, up to the cutoff."""
        low, high = np.array(box.low), np.array(box.high)
        self._limits[0] = self.form.limits[0]
        others = [cut for k, own in places.items() for cut in self._cuts(k, box, own)]
        cuts = np.concatenate([self._mccormick(low, high), np.reshape(others, (-1, 4))])
        entries = np.column_stack([np.ones(len(cuts)), -cuts[:, :2]])[self._has_entry]
        least, most = np.concatenate([self._limits, cuts[:, 2:]]).T
        values = np.concatenate([self._static_values, entries])
        return Lp(values, least, most, low, high, cuts[:, :2])

    def _cuts(self, k: int, box: Box, places: Sequence[float]) -> list[Cut]:
        args = self.form.args[k]
        key = [(box.low[j], box.high[j]) for j in args], places
        if (known := self._cache.get(k)) is None or known[0] != key:
            if k in self.form.curves:
                is_whole = self.form.is_whole[args[0]]
                cuts = curve_cuts(self.form.curves[k], *key[0][0], places, is_whole)
            else:
                cuts = hypot_cuts(key[0][0], key[0][1], places)
            known = self._cache[k] = key, cuts
        return known[1]

    def _mccormick(self, low: Array, high: Array) -> Array:
        """xy − ax − by = (x − b)(y − a) − ab, and each corner (b, a) gives the product a sign."""
        (x, y), count = self._factors, len(self._products)
        a = np.concatenate([low[y], high[y], low[y], high[y]])
        b = np.concatenate([low[x], high[x], high[x], low[x]])
        # Beside a fixed factor, any slope will do for one that has no bound.
        a = np.where(np.tile(low[x] == high[x], 4) & np.isinf(a), 0.0, a)
        b = np.where(np.tile(low[y] == high[y], 4) & np.isinf(b), 0.0, b)
        is_used = np.abs(a) + np.abs(b) < 1e14
        cuts = np.column_stack([a, b, a, b])
        cuts[~is_used] = 0.0
        level = np.where(is_used, -cuts[:, 0] * cuts[:, 1], np.nan)
        cuts[:, 2], cuts[:, 3] = np.fmax(level - MARGIN * np.abs(level), -inf), inf
        cuts[2 * count :, 2] = -inf
        cuts[2 * count :, 3] = np.fmin(level + MARGIN * np.abs(level), inf)[2 * count :]
        return cuts

    def load(self, lp: Lp, basis: Any, with_cutoff: bool = False) -> None:
        """Give the LP to HiGHS, in u = (z − origin)/unit, with each row scaled by its terms."""
        self._origin = origin = np.clip(0.0, lp.low, lp.high)
        width, size = lp.high - lp.low, np.abs(origin)
        unit = np.clip(width, 1e-6 * size + 1e-9, 100 * np.maximum(size, 1.0))
        self._unit = unit = np.where(width == 0, 0.0, np.where(width < inf, unit, 1 + size))
        values = lp.values * unit[self.columns]
        shift = np.bincount(self.rows, lp.values * origin[self.columns], self.count)
        norms: Array = np.bincount(self.rows, np.abs(values), self.count)
        self._norms = norms = np.maximum(norms / 4, 1e-6 * np.abs(shift)) + 1e-30
        ends = np.concatenate(
            [lp.low - origin, lp.least - shift, lp.high - origin, lp.most - shift]
        )
        ends = ends.reshape(2, -1) / np.concatenate([np.where(unit, unit, 1.0), norms])
        ends[0][np.abs(ends[0]) > _FAR], ends[1][np.abs(ends[1]) > _FAR] = -inf, inf
        n = self.form.size
        ends[1, n] = ends[1, n] if with_cutoff else inf
        matrix = self.starts, self.columns, values / norms[self.rows]
        self._highs.reload(matrix, (ends[0, n:], ends[1, n:]), (ends[0, :n], ends[1, :n]), basis)

    def solve(self, cost: Array, seconds: float) -> Answer:
        """Minimize cost·z on the LP that is loaded."""
        scaled = cost * self._unit
        weight = np.abs(scaled).max(initial=0.0) or 1.0
        native, n = self._highs.native, self.form.size
        native.changeColsCost(n, np.arange(n, dtype=np.int32), scaled / weight)
        status = self._highs.run(seconds)
        if status == "Optimal":
            solution = native.getSolution()
            x = self._origin + self._unit * np.array(solution.col_value)
            return Answer(x, weight * _cleaned(solution.row_dual) / self._norms)
        _, has_ray, ray = native.getDualRay() if status == "Infeasible" else (None, False, None)
        return Answer(None, _cleaned(ray) / self._norms if has_ray else np.zeros(self.count))

    def basis(self) -> Any:
        return self._highs.native.getBasis()


def _cleaned(multipliers: Any) -> Array:
    y = np.array(multipliers)
    return np.where(np.abs(y) > 1e-14 * np.abs(y).max(), y, 0.0)
