"""The bound that any multipliers y give (Neumaier and Shcherbina, 2004), less its rounding error.

    c·z = y·Az + r·z >= y·limits + Σ min(rⱼ lowⱼ, rⱼ highⱼ),   with r = c − Aᵀy

If column j has no bound, a rounded rⱼ spoils that. Then y is corrected in rationals, to make it 0.
"""

from functools import cached_property
from math import inf
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from duality.judge.proof.checker import ZERO, Vector
from duality.judge.proof.rationals import exact, nearest
from duality.model.arrays import Array
from duality.search.tree.float_functions import MARGIN
from duality.search.tree.relaxation import Lp, Relaxation

#: A larger share of its terms in rⱼ is no rounding error.
_NOISE = 1e-7
_MAX_CORRECTED = 300


class SafeBound:
    """`value` <= cost·z on the LP. `costs` has the exact cost."""

    def __init__(
        self, relaxation: Relaxation, lp: Lp, y: Array, costs: Vector, cost: Array
    ) -> None:
        self._relaxation, self._cuts, self._corrected = relaxation, lp.cuts, dict[int, fmpq]()
        self._spans = {k: (lp.low[j], lp.high[j]) for k, j in relaxation.form.wavy.items()}
        limits = np.where(y > 0, lp.least, lp.most)
        self._y = np.where(np.abs(limits) < inf, y, 0.0)
        r, error = self._residual(lp, cost)
        is_open = ((r > -error) & (lp.low == -inf)) | ((r < error) & (lp.high == inf))
        is_open &= error > 0
        self.value, self.residual = -inf, r
        if is_open.any():
            is_noise = np.abs(r) * MARGIN <= _NOISE * error
            is_free = (lp.high - lp.low == inf) & is_noise & (error > 0)
            if np.any(is_open & ~is_noise) or not self._correct(lp, np.flatnonzero(is_free), costs):
                return
            r, error = self._residual(lp, cost)
            r[is_free] = error[is_free] = 0.0
        self._error = error
        with np.errstate(invalid="ignore"):
            corners = [slope * end for slope in (r - error, r + error) for end in (lp.low, lp.high)]
            least = np.where(error > 0, np.fmin.reduce(corners), 0.0)
            terms = np.where(self._y, self._y * limits, 0.0)
        self.value = float(terms.sum() + least.sum() - MARGIN * np.abs(terms).sum())
        self.residual = np.sign(r) * np.maximum(np.abs(r) - error, 0.0)

    def _residual(self, lp: Lp, cost: Array) -> tuple[Array, Array]:
        columns, terms = self._relaxation.columns, lp.values * self._y[self._relaxation.rows]
        sizes = np.abs(cost) + np.bincount(columns, np.abs(terms), len(cost))
        return cost - np.bincount(columns, terms, len(cost)), MARGIN * sizes

    def _correct(self, lp: Lp, free: Array, costs: Vector) -> bool:
        """Make rⱼ exactly 0 for these columns, by tiny changes to the largest multipliers."""
        pattern, y, form = self._relaxation, self._y, self._relaxation.form
        if len(free) > _MAX_CORRECTED:
            return False
        hits = np.flatnonzero(np.isin(pattern.columns, free) & (y[pattern.rows] != 0))
        used = np.unique(pattern.rows[hits])
        weights = np.bincount(pattern.rows[hits], np.abs(lp.values[hits]), len(y)) * np.abs(y)
        used = used[np.argsort(-weights[used], kind="stable")].tolist()
        line, place = ({key: k for k, key in enumerate(each)} for each in (free.tolist(), used))
        system, exact_y = fmpq_mat(len(free), len(used) + 1), {i: exact(y[i]) for i in used}
        for j, k in line.items():
            system[k, len(used)] = costs.get(j, ZERO)
        cells = (each[hits].tolist() for each in (pattern.rows, pattern.columns, lp.values))
        for i, j, value in zip(*cells, strict=True):
            is_static = i < len(pattern.static)
            entry = form.exact_rows[pattern.static[i]][0][j] if is_static else exact(value)
            system[line[j], place[i]] = entry
            system[line[j], len(used)] -= entry * exact_y[i]
        reduced, rank = system.rref()
        for row in reduced.tolist()[:rank]:
            if (pivot := next(k for k, entry in enumerate(row) if entry)) == len(used):
                return False
            i = used[pivot]
            self._corrected[i] = exact_y[i] + row[-1]
            if self._corrected[i] * exact_y[i] < 0:
                return False
            y[i] = nearest(self._corrected[i])
        return True

    @cached_property
    def witness(self) -> list[Any]:
        """The multipliers, as a step has them."""
        pattern, support = self._relaxation, np.flatnonzero(self._y)
        count, rows, cuts = len(pattern.static), [], []
        for i, y in zip(support.tolist(), self._y[support].tolist(), strict=True):
            weight = str(self._corrected[i]) if i in self._corrected else y
            if i < count:
                rows.append([pattern.static[i], weight])
            else:
                span = self._spans.get(k := int(pattern.owners[i - count]), (0.0, inf))
                own = [*map(float, span)] if span[1] - span[0] < inf else []
                cuts.append([k, weight, *self._cuts[i - count].tolist(), *own])
        return [rows, cuts]

    @property
    def pull(self) -> Array:
        """For each column, the sizes of the multipliers on its cuts."""
        pattern = self._relaxation
        sizes = np.abs(self._y[len(pattern.static) :])
        return np.bincount(pattern.owners, sizes, pattern.form.size)
