"""A heuristic for a quadratic problem in boolean variables: round, and then flip single entries."""

from collections.abc import Iterable

import numpy as np

from duality.judge.quadratic_bounds import boolean_values
from duality.model.arrays import Array
from duality.search.quadratic.matrices import QuadraticProblem

_FLIPS = 10_000


def best_by_rounding(problem: QuadraticProblem, starts: Iterable[Array]) -> Array | None:
    """Return the best of the rounded starts, improved by flipping one entry at a time."""
    points, value, best = np.array([start > 0.5 for start in starts], dtype=float), np.inf, None
    for _ in range(_FLIPS):
        if not (values := boolean_values(problem, points)).min() < value:
            break
        value, best = values.min(), points[np.argmin(values)]
        points = np.abs(best - np.eye(len(best)))
    return best
