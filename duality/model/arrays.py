"""The array type and one ratio of arrays, in a module that does not load CVXPY."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def relative(misses: Array, terms: Array) -> Array:
    """Each miss over its row's terms. It is 0 for no miss, and inf where it cannot be told."""
    with np.errstate(all="ignore"):
        ratios = np.nan_to_num(misses / terms, nan=np.inf, posinf=np.inf)
    return np.where(misses == 0, 0.0, ratios)
