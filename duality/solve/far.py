"""Reaching an optimum far from the origin: solve in a box, rescale by the answer, and repeat."""

import time
from collections.abc import Callable

import numpy as np

from duality.model.arrays import Array
from duality.solve.backends import Answer
from duality.solve.form import Form
from duality.solve.rescaling import at_scale, boxed, relaxed

#: One step may multiply or divide an entry by this, and there are at most so many steps.
_TRUST, _STEPS = 1e3, 14


class FarOptimum:
    """The search on one form. It keeps the entries' sizes, for a later solve to start from."""

    def __init__(self, form: Form) -> None:
        self._form, self._sizes, self._is_scaled = form, np.ones(len(form.q)), False

    def solve(
        self, solver: Callable[[Form], Answer], edit: Callable[[Form], Form], deadline: float
    ) -> Answer:
        """The last answer, in the form's own units. `edit` is applied to each rescaled form."""
        for _ in range(_STEPS):
            change = at_scale(self._form, self._sizes)
            box, own_rows = boxed(edit(change.form), _TRUST)
            found = solver(box)
            answer = Answer(found.status, *change.restore(found.x, found.z[own_rows]))
            if time.monotonic() > deadline or (found.has_point and self._has_settled(found.x)):
                break
            if found.has_point:
                self._rescale(found.x)
            elif (nearest := solver(relaxed(box))).has_point:
                # The feasible set lies beyond the box, in the direction of this point.
                self._rescale(nearest.x[:-1])
            else:
                break
        return answer

    def _has_settled(self, x: Array) -> bool:
        """Whether every entry is near its size, or is 0 and would shrink for ever."""
        is_near = (np.abs(x) > 0.1) & (np.abs(x) < 10)
        return self._is_scaled and bool(np.all(is_near | (np.abs(x) <= 1 / _TRUST)))

    def _rescale(self, x: Array) -> None:
        self._sizes, self._is_scaled = self._sizes * np.clip(np.abs(x), 1 / _TRUST, _TRUST), True
