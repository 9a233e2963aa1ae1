"""Each variable's own scale at a point, read from how the functions respond to it.

`probe(x)` gives the objective and then each constraint row, or NaN where one is undefined. A change
in a function is measured against its magnitude: its value, plus what moving x by its size does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from duality.model.arrays import Array
from duality.model.tolerances import ROUNDING, WHOLE_CHANGE

#: Steps are tried over this many powers of 10, down and up.
_DECADES = 24
#: A step is long enough to show a slope once it changes a function by this share of its size.
_VISIBLE = 1e-3


@dataclass(frozen=True, eq=False)
class Scales:
    """Each variable's unit `size`, and its `stride`: a step, no shorter, that functions notice.

    `is_flat` marks, for each function and variable, that no step changed the function at all.
    """

    size: Array
    stride: Array
    is_flat: Array


def scales_at(probe: Callable[[Array], Array], x: Array, typical: Array) -> Scales:
    """The scales at x. A size is |x|; near 0 it is `typical`, or less if that changes much."""
    values, identity = probe(x), np.eye(len(x))

    def change(j: int, step: float) -> Array:
        """For each function, the larger change in the two directions; NaN if both are undefined."""
        ends = (np.abs(probe(x + way * step * identity[j]) - values) for way in (1, -1))
        return np.asarray(np.fmax(*ends))

    near = [np.nan_to_num(change(j, abs(x[j]) / 2)) for j in range(len(x)) if x[j]]
    magnitudes = np.abs(values) + 4 * np.sum([0 * values, *near], axis=0)
    size, stride, is_flat = np.abs(x), np.abs(x), np.zeros((len(values), len(x)), bool)
    for j in range(len(x)):
        along = cache(partial(change, j))
        if size[j] < typical[j]:
            size[j] = max(size[j], _length(along, magnitudes, typical[j], size[j]))
        stride[j], is_flat[:, j] = _stride(along, magnitudes, size[j])
    return Scales(size, stride, is_flat)


def _length(
    change: Callable[[float], Array], magnitudes: Array, step: float, least: float
) -> float:
    """The longest step that changes the objective, or else some constraint, by its size at most."""
    first = change(step)
    counts = (first != 0) & (magnitudes > 0)
    if counts[0]:
        counts[1:] = False
    for _ in range(_DECADES):
        if (
            step <= least
            or not counts.any()
            or np.any(counts & (change(step) <= WHOLE_CHANGE * magnitudes))
        ):
            break
        step /= 10
    return step


def _stride(
    change: Callable[[float], Array], magnitudes: Array, step: float
) -> tuple[float, Array]:
    """Return a step that grows until its changes can be seen, and which functions never changed."""
    start, found = step, change(step)
    is_flat = (found == 0) & (change(step * _VISIBLE) == 0)
    for _ in range(_DECADES // 2):
        if not np.all(found <= _VISIBLE * magnitudes):
            break
        further = change(100 * step)
        is_noise = np.all(found <= ROUNDING * magnitudes)
        if np.isnan(further).any() or not (is_noise or np.any(further > 30 * found)):
            break
        step, found, is_flat = 100 * step, further, is_flat & (further == 0)
    return start if is_flat.all() else step, is_flat
