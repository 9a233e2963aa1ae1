"""The array type and relative residuals, in a module that does not load CVXPY."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def relative(misses: Array, terms: Array) -> Array:
    """Return the residuals `misses` over the sizes `terms`, with 0/0 = 0 and inf for NaN."""
    with np.errstate(all="ignore"):
        ratios = np.fmin(misses / terms, np.inf)
    return np.where(misses == 0, 0.0, ratios)
