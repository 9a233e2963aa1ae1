"""A heuristic for a quadratic problem in boolean variables: round, and then flip single entries."""

from collections.abc import Iterable

import numpy as np

from duality.model.arrays import Array
from duality.model.tolerances import ROUNDING
from duality.search.quadratic.matrices import QuadraticProblem

_FLIPS = 10_000


def best_by_rounding(problem: QuadraticProblem, starts: Iterable[Array]) -> Array | None:
    """Return the best of the rounded starts, improved by flipping one entry at a time."""
    points, value, best = np.array([start > 0.5 for start in starts], dtype=float), np.inf, None
    for _ in range(_FLIPS):
        if not (values := _values(problem, points)).min() < value:
            break
        value, best = values.min(), points[np.argmin(values)]
        points = np.abs(best - np.eye(len(best)))
    return best


def _values(problem: QuadraticProblem, points: Array) -> Array:
    """Return the objective at each row of `points`, and inf where that is not feasible."""
    Z, alive = np.column_stack([points, np.ones(len(points))]), np.ones(len(points), dtype=bool)
    for row, is_equality in enumerate(problem.is_equality, 1):
        form = problem.forms[[row]].tocoo()
        i, j = np.divmod(form.col, problem.side)
        products = Z[np.ix_(alive, i)] * Z[np.ix_(alive, j)]
        missed = products @ form.data
        alive[alive] = (np.abs(missed) if is_equality else missed) <= ROUNDING * (
            products @ abs(form.data)
        )
    own = problem.matrix(np.eye(1, problem.forms.shape[0])[0])
    return np.where(alive, np.sum(Z @ own * Z, axis=1), np.inf)
