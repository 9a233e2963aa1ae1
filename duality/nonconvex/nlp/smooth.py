"""A smooth problem as one vector function: the objective to minimize, then each constraint row."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.differentiate import jacobian

from duality.errors import InputError
from duality.model.arrays import Array
from duality.nonconvex.layout import Layout

_EPS = float(np.finfo(float).eps)
#: Steps, against the size of x, for a cheap first difference and for a difference of those.
_FIRST, _SECOND = 1e-5, 1e-3
#: The accurate differences start from these steps in turn, and last of all look to one side only.
_TRIES = ((0.03, 0), (1e-3, 0), (3e-5, 0), (1e-7, 0), (1e-9, 0), (1e-3, 1), (1e-3, -1))
#: A first derivative that is off by more than the first share is taken again, and so for a second.
_ACCURATE, _ROUGH = 1e-10, 1e-2


def size_of(x: Array) -> Array:
    return np.asarray(np.maximum(np.abs(x), 1.0))


def spelled(x: Array) -> str:
    return np.array2string(x, precision=10, separator=", ", threshold=12, max_line_width=1000)


class Smooth(ABC):
    """Derivatives are numerical unless a subclass knows better. `sense` is the user's."""

    def __init__(self, layout: Layout, sense: float) -> None:
        self.layout, self.sense, self.is_equality = layout, sense, layout.is_equality
        #: The first point at which a solver's trial failed, as an error that can be raised.
        self.failure: InputError | None = None

    @abstractmethod
    def evaluate(self, x: Array) -> Array:
        """Raises InputError, with the point, where a function fails or is not finite."""

    def probe(self, x: Array, is_trial: bool = False) -> Array:
        """NaN where a function fails, since a step may leave its domain."""
        try:
            return self.evaluate(x)
        except InputError as error:
            if is_trial and self.failure is None:
                self.failure = error
            return np.full(1 + len(self.is_equality), np.nan)

    def rough_jacobian(self, x: Array) -> Array:
        """Good enough for a solver."""
        return np.nan_to_num(_differences(self.probe, x, _FIRST * size_of(x)))

    def jacobian(self, x: Array) -> tuple[Array, Array]:
        """The Jacobian, and an estimate of each entry's error."""
        size, values = size_of(x), self.evaluate(x)
        best, error = np.zeros((len(values), len(x))), np.full((len(values), len(x)), np.inf)
        todo = np.arange(len(x))
        for step, side in _TRIES:
            scaled = partial(self._moved, x, np.diag(size)[:, todo])
            found = jacobian(
                partial(np.apply_along_axis, scaled, 0),
                np.zeros(len(todo)),
                initial_step=step,
                step_direction=side,
                order=6,
                maxiter=2,
                tolerances={"atol": 0, "rtol": 0},
            )
            # Two estimates can agree by chance, so the error is never taken below rounding.
            doubt = found.error + _EPS * np.abs(values)[:, None] / step
            is_better = np.isfinite(found.df) & (doubt < error[:, todo])
            best[:, todo] = np.where(is_better, found.df, best[:, todo])
            error[:, todo] = np.where(is_better, doubt, error[:, todo])
            whole = np.abs(best).max(axis=1) + np.abs(values)
            todo = np.flatnonzero(np.any(error > _ACCURATE * whole[:, None] + 1e-14, axis=0))
            if not len(todo):
                break
        return best / size, error / size

    def _moved(self, x: Array, directions: Array, amounts: Array) -> Array:
        return self.probe(x + directions @ amounts)

    def curvature(self, x: Array, weights: Array, directions: Array) -> tuple[Array, float]:
        """The Hessian of Σ weightᵢ functionᵢ along the columns of `directions`, and its error."""
        best = self._curvature(x, weights, directions, _SECOND)
        for step in (_SECOND / 30, _SECOND / 1000):
            if best[1] > _ROUGH * np.abs(best[0]).max():
                best = min(best, self._curvature(x, weights, directions, step), key=lambda f: f[1])
        return best

    def _curvature(
        self, x: Array, weights: Array, directions: Array, step: float
    ) -> tuple[Array, float]:
        count = directions.shape[1]

        def total(amounts: Array) -> Array:
            return np.asarray(weights @ self._moved(x, directions, amounts))[None]

        def slope(amounts: Array) -> Array:
            return np.asarray(_differences(total, amounts, np.full(count, step / 4))[0])

        slopes = partial(np.apply_along_axis, slope, 0)
        found = jacobian(slopes, np.zeros(count), initial_step=step, order=2, maxiter=2)
        terms = float(np.abs(weights) @ np.abs(self.evaluate(x)))
        error = np.linalg.norm(found.error) + 32 * count * _EPS * terms / step**2
        return np.nan_to_num(found.df + found.df.T) / 2, float(np.nan_to_num(error, nan=np.inf))


def _differences(function: Callable[[Array], Array], x: Array, steps: Array) -> Array:
    """Central differences, or one-sided ones at the edge of the domain."""
    moves = np.diag(steps)
    ahead, behind = (np.array([function(x + way * move) for move in moves]).T for way in (1, -1))
    slopes = (ahead - behind) / (2 * steps)
    if np.isnan(slopes).any():
        here = function(x)[:, None]
        sided = np.where(np.isnan(ahead), here - behind, ahead - here) / steps
        slopes = np.where(np.isnan(slopes), sided, slopes)
    return np.asarray(slopes)
