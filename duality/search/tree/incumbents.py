"""The best point so far, and the searches for better ones. None of them need be trusted."""

from functools import cached_property
from math import inf

import numpy as np
import scipy.sparse as sp

from duality.conic.budget import Budget
from duality.conic.highs import Highs
from duality.judge.proof.rationals import nearest
from duality.model.arrays import Array
from duality.model.tolerances import DEFAULT_TOL
from duality.runtime.deadline import Deadline
from duality.search.ipopt import Ipopt
from duality.search.tree.exact_point import ProvedPoint, proved_point
from duality.search.tree.float_form import Box, FloatForm
from duality.search.tree.local_problem import LocalProblem
from duality.search.tree.propagation import EmptyBox, propagate

#: A point is worth proving if no row is missed by more than this share of its terms.
_NEARLY = 1e-6
#: One that cannot be proved still serves as a cutoff, if it misses by less than this.
_CLOSELY = 1e-9


class Incumbents:
    """`value` is the objective at `x`, without its constant. `proved` may be a worse point."""

    def __init__(self, local: LocalProblem, form: FloatForm, deadline: Deadline) -> None:
        self.local, self._form, self._deadline = local, form, deadline
        self.x: Array | None = None
        #: The first point that was kept, which is not far out even if the problem is unbounded.
        self.first: Array | None = None
        self.value, self._tried = inf, set[bytes]()
        self.proved: ProvedPoint | None = None

    def offer(self, x: Array) -> bool:
        """Keep the point if it is feasible and better. Returns whether it was kept."""
        local = self.local
        x = np.clip(np.where(local.is_integer, np.round(x), x), *local.bounds[:2])
        values, is_linear = local.probe(x), not self._form.args
        is_new = values[0] < self.value - 1e-9 * abs(self.value) or self.value == inf
        is_as_good = self.proved is None and values[0] <= self.value + 1e-7 * abs(self.value)
        if not (is_new or is_as_good) or not np.isfinite([*values, *local.columns(x)]).all():
            return False
        terms = abs(local.tape.jacobian(x, local.roots[1:])) @ np.maximum(np.abs(x), 1.0)
        miss = np.max(local.misses(values[1:]) / np.nan_to_num(terms).clip(1e-3), initial=0.0)
        key = (x[local.is_integer] if is_linear else x.round(9)).tobytes()
        if miss > _NEARLY or key in self._tried:
            return False
        self._tried.add(key)
        value = inf if is_linear or miss > _CLOSELY else float(values[0])
        if (found := proved_point(local, x, self._deadline.whole)) is not None:
            if self.proved is None or found.value < self.proved.value:
                self.proved = found
            x, value = found.x, nearest(found.value - local.program.constant)
        if is_better := value < self.value:
            self.x, self.value, self.first = x, value, x if self.first is None else self.first
        return is_better

    @cached_property
    def _ipopt(self) -> Ipopt:
        return Ipopt(self.local, Budget(None, DEFAULT_TOL, self._deadline))

    def from_start(self, x: Array, box: Box | None = None) -> bool:
        """Round and fix the integers, and solve the rest locally within the box."""
        local, (lower, upper, _) = self.local, self.local.bounds
        if box is not None:
            lower = np.maximum(lower, np.array(box.low)[local.variables])
            upper = np.minimum(upper, np.array(box.high)[local.variables])
        x = np.clip(np.where(local.is_integer, np.round(x), x), lower, upper)
        lower, upper = (np.where(local.is_integer, x, ends) for ends in local.bounds[:2])
        if local.is_integer.any() and self._form.args:
            try:
                lower, upper = self._with_fixed(x, lower, upper)
            except EmptyBox:
                return False
            x = np.clip(x, lower, upper)
        if np.any(lower < upper):
            if not self._form.args:
                return self.from_highs(self._deadline.left, (lower, upper))
            x = self._ipopt.solve(x, lower, upper).x
        return self.offer(x)

    def _with_fixed(self, x: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
        """Return the bounds, with the variables that the integers leave no room fixed as well."""
        form, box = self._form, self._form.first_box()
        for j, value in zip(form.integers, x[self.local.is_integer].tolist(), strict=True):
            box.low[j] = box.high[j] = value
        propagate(form, box, (i for j in form.integers for i in form.uses[j]))
        low, high = np.array([box.low, box.high])[:, form.variables]
        at = np.clip(np.clip(0.0, low, high), lower, upper)
        return np.where(high - low < 1e-14, at, lower), np.where(high - low < 1e-14, at, upper)

    def from_highs(self, seconds: float, box: tuple[Array, Array]) -> bool:
        """Offer HiGHS's point for a linear program, within a box."""
        local, origin = self.local, np.zeros(len(self.local.variables))
        slopes, limits = local.tape.jacobian(origin, local.roots), -local.probe(origin)[1:]
        rows = np.where(local.is_equality, limits, -inf), limits
        settings = {"mip_rel_gap": 0.0, "mip_abs_gap": 0.0, "mip_feasibility_tolerance": 1e-9}
        cost, matrix = slopes[[0]].toarray()[0], sp.csr_array(slopes[1:])
        highs = Highs(cost, matrix, rows, box, is_integer=local.is_integer, settings=settings)
        highs.run(seconds)
        return (x := highs.point()) is not None and self.offer(x)
