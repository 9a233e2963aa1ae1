"""A smooth problem as one vector function: the objective to minimize, then each constraint row."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.differentiate import jacobian

from duality.judge.evidence import Basis
from duality.model.arrays import Array
from duality.model.tolerances import CERTAIN, EPSILON
from duality.runtime.errors import InputError
from duality.search.flat_layout import Layout
from duality.search.smooth.variable_scales import Scales, scales_at

#: Dense derivatives are used for at most this many variables. By differences, second ones take the
#: square of this many evaluations.
MAX_DENSE = 300
#: Steps, against the size of x, for a cheap first difference and for a difference of those.
_FIRST, _SECOND = 1e-5, 1e-3
#: The accurate differences start from these steps in turn, and last of all look to one side only.
_TRIES = ((0.03, 0), (1e-3, 0), (3e-5, 0), (1e-7, 0), (1e-9, 0), (1e-3, 1), (1e-3, -1))
#: A first derivative that is off by more than the first share is taken again, and so for a second.
_ACCURATE, _ROUGH = 1e-10, 1e-2


def spelled(x: Array) -> str:
    """Return the point as short text, for an error."""
    return np.array2string(x, precision=10, separator=", ", threshold=12, max_line_width=1000)


class SmoothProblem(ABC):
    """A smooth problem. Derivatives are numerical unless a subclass knows better."""

    #: What a statement about a point's feasibility or value rests on.
    basis = Basis.TOLERANCE

    def __init__(self, layout: Layout, sense: float) -> None:
        self.layout, self.sense, self.is_equality = layout, sense, layout.is_equality
        #: The first point at which a solver's trial failed, as an error that can be raised.
        self.failure: InputError | None = None
        #: Where the user started, which hints at the variables' units.
        self.start: Array | None = None
        self._scales: tuple[bytes, Scales] | None = None

    @abstractmethod
    def evaluate(self, x: Array) -> Array:
        """Return the objective to minimize and then each row.

        Raise InputError if a function fails.
        """

    def objective(self, x: Array) -> float:
        """Return the objective's value, as accurately as it can be had."""
        return float(self.evaluate(x)[0])

    def probe(self, x: Array, is_trial: bool = False) -> Array:
        """The functions' values, or NaN where one fails, since a step may leave its domain."""
        try:
            return self.evaluate(x)
        except InputError as error:
            if is_trial and self.failure is None:
                self.failure = error
            return np.full(1 + len(self.is_equality), np.nan)

    def misses(self, rows: Array) -> Array:
        """By how much each constraint is missed, where the rows have these values."""
        return np.where(self.is_equality, np.abs(rows), np.maximum(rows, 0.0))

    def typical(self, x: Array) -> Array:
        """Return each variable's size where nothing else tells it: that of its start, up to 1."""
        if self.start is None:
            return np.ones(len(x))
        return np.where(self.start == 0, 1.0, np.minimum(np.abs(self.start), 1.0))

    def scales(self, x: Array) -> Scales:
        """Return each variable's own scale at x."""
        if self._scales is None or self._scales[0] != x.tobytes():
            self._scales = x.tobytes(), scales_at(self.probe, x, self.typical(x))
        return self._scales[1]

    def terms(self, x: Array, slopes: Array) -> Array:
        """Return the size of each function's terms at x: |a||x| + |b| for its tangent ax + b."""
        return np.asarray(abs(slopes) @ np.abs(x) + np.abs(self.evaluate(x) - slopes @ x))

    def rough_jacobian(self, x: Array, size: Array) -> Array:
        """Return a Jacobian that is good enough for a solver, for variables of this size."""
        return np.nan_to_num(_differences(self.probe, x, _FIRST * np.maximum(size, np.abs(x))))

    def jacobian(self, x: Array) -> tuple[Array, Array]:
        """Return the Jacobian, and an estimate of each entry's error."""
        scales = self.scales(x)
        best, error = self._slopes(x, scales.size, np.arange(len(x)))
        if (faint := np.flatnonzero(scales.stride > scales.size)).size:
            # A long step sees a faint slope, and is taken where the short one bears it out.
            found, doubt = self._slopes(x, scales.stride, faint)
            is_better = (doubt < error) & (np.abs(found - best) <= CERTAIN * error)
            best, error = np.where(is_better, found, best), np.where(is_better, doubt, error)
        is_flat = scales.is_flat & (best == 0)
        return best, np.where(is_flat, 0.0, error)

    def _slopes(self, x: Array, size: Array, todo: Array) -> tuple[Array, Array]:
        """The columns `todo` of the Jacobian and of its error, from steps in units of `size`."""
        values = self.evaluate(x)
        best, error = np.zeros((len(values), len(x))), np.full((len(values), len(x)), np.inf)
        for step, side in _TRIES:
            changes = partial(self._change, x, values, np.diag(size)[:, todo])
            found = jacobian(
                partial(np.apply_along_axis, changes, 0),
                np.zeros(len(todo)),
                initial_step=step,
                step_direction=side,
                order=6,
                maxiter=2,
                tolerances={"atol": 0, "rtol": 0},
            )
            # Two estimates can agree by chance, so the error is never taken below rounding.
            doubt = found.error + EPSILON * np.abs(values)[:, None] / step
            is_better = np.isfinite(found.df) & (doubt < error[:, todo])
            best[:, todo] = np.where(is_better, found.df, best[:, todo])
            error[:, todo] = np.where(is_better, doubt, error[:, todo])
            whole = np.abs(best).max(axis=1) + np.abs(values)
            is_rough = error[:, todo] > _ACCURATE * whole[:, None]
            if not len(todo := todo[is_rough.any(axis=0)]):
                break
        return best / size, error / size

    def _change(self, x: Array, values: Array, directions: Array, amounts: Array) -> Array:
        """Return each function's change from x.

        Subtracting first makes a constant's slope exactly 0.
        """
        return np.asarray(self._moved(x, directions, amounts) - values)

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
        error = np.linalg.norm(found.error) + 32 * count * EPSILON * terms / step**2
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
