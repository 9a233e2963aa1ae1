"""Lines along which a problem or its Lagrangian is unbounded, for the checker to confirm."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import Any

import numpy as np

from duality.model.arrays import Array
from duality.search.tree.exact_point import simplest
from duality.search.tree.local_problem import LocalProblem

_MAX_DIRECTIONS, _MAX_RAYS = 200, 12
#: The objective is compared at these two distances, to see whether it falls for good.
_NEAR, _FAR = 1e4, 1e6


def falling_rays(local: LocalProblem, starts: Sequence[Array]) -> Iterator[dict[str, Any]]:
    """Yield witnesses for lines on which the objective falls, the steepest first."""
    found: list[tuple[float, int, Array, Array]] = []
    for start in starts:
        for direction in islice(_directions(len(start), starts), _MAX_DIRECTIONS):
            near, far = (local.probe(start + t * direction) for t in (_NEAR, _FAR))
            if far[0] < 10 * min(near[0], 0.0):
                against = np.nan_to_num(local.misses(far[1:]), nan=np.inf).max(initial=0.0)
                found.append((against / -far[0], len(found), start, direction))
    for _, _, start, direction in sorted(found)[:_MAX_RAYS]:
        yield {"start": listed(local, start, 1e-9), "direction": listed(local, direction, 1e-6)}


def _directions(size: int, far_points: Sequence[Array]) -> Iterator[Array]:
    """Yield the directions toward the points, the axes, and then diagonals."""
    axes = np.eye(size)
    toward = [x / np.abs(x).max() for x in far_points if np.abs(x).max(initial=0.0) > _NEAR]
    for direction in (*toward, *axes, np.ones(size)):
        yield from (direction, -direction)
    for u, v in combinations(axes, 2):
        yield from (u - v, v - u, u + v, -u - v)


def listed(local: LocalProblem, x: Array, share: float) -> list[list[Any]]:
    """Return simple fractions within a share of x, as a witness lists them."""
    values = (simplest(value, share * max(abs(value), 1.0)) for value in x.tolist())
    return [[j, str(value)] for j, value in zip(local.variables, values, strict=True) if value]
