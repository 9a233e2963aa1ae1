"""Changes to the dual variables that are no absorbers, by weighted least squares.

    minimize Σ Δₖ²/wₖ + Σ δᵢ²/cᵢ   subject to   MΔ + δ = −r   on some rows

So Δ = −WMᵀμ, where (MWMᵀ + C)μ = r. δ is left for the rows' smooth absorbers.
"""

from contextlib import suppress
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from duality.analysis.monitor.stationarity import DualValues, Stationarity
from duality.model.arrays import Array

#: This is not cheap for more rows than these, unless the matrix has few entries in each.
_MAX_ROWS, _FEW = 500, 10
#: A search for a strictly feasible point takes so many steps, and uses this share of each limit.
_STEPS, _SHARE = 30, 0.8


class LeastSquares:
    """Each method changes the point y in place."""

    def __init__(self, system: Stationarity) -> None:
        self._system = system
        self._factored: tuple[Array, Array] | None = None

    def _weights(self, y: DualValues, keys: list[int]) -> Array:
        """An entry moves in proportion to its distance from its lower limit, to stay above it."""
        above = np.concatenate([(y[key] - self._system.limits[key][0]).ravel() for key in keys])
        return np.where(above < np.inf, np.maximum(above, 0.0), 1.0)

    def _matrix(self, keys: list[int], rows: Array) -> sp.csr_array:
        return sp.csr_array(sp.hstack([self._system.blocks[key][rows] for key in keys]))

    @cached_property
    def _free(self) -> dict[int, Array]:
        """The coefficients of the rows with no absorber, for each variable that they hold."""
        rows = self._system.free
        blocks = self._system.blocks if 0 < len(rows) <= _MAX_ROWS else {}
        return {key: own.toarray() for key, block in blocks.items() if (own := block[rows]).nnz}

    @cached_property
    def _sufficient(self) -> set[int]:
        """The multipliers of equations that alone can meet all the rows with no absorber."""
        system, count = self._system, len(self._system.free)
        own = (
            key for key in self._free if key in system.priced and np.isinf(system.limits[key]).all()
        )
        return {key for key in own if np.linalg.matrix_rank(self._free[key]) == count}

    def meet_free_rows(self, y: DualValues, held: set[int]) -> Array:
        """Meet the rows with no absorber, such as an intercept's, and return the residual."""
        r, keys = self._system.residual(y), [key for key in self._free if key not in held]
        # A multiplier that was not given is no guess at all, so it moves first.
        blank = [key for key in keys if key in self._sufficient]
        if not (keys := blank or keys or [*self._free]):
            return r
        M, weights = np.hstack([self._free[key] for key in keys]), self._weights(y, keys)
        if self._factored is None or not np.array_equal(self._factored[0], weights):
            if not np.isfinite(gram := (M * weights) @ M.T).all():
                return r
            self._factored = weights, np.linalg.pinv(gram, hermitian=True)
        for _ in range(2):
            add(y, keys, -weights * (self._factored[1] @ r[self._system.free] @ M))
            r = self._system.residual(y)
        return r

    @cached_property
    def _guessed(self) -> tuple[list[int], sp.csr_array] | None:
        system = self._system
        keys = [
            k for k in system.guessed if k in system.blocks and np.isfinite(system.limits[k]).all()
        ]
        if not keys:
            return None
        M = self._matrix(keys, np.arange(system.blocks[keys[0]].shape[0]))
        return (keys, M) if M.shape[0] <= _MAX_ROWS or M.nnz <= _FEW * M.shape[0] else None

    def fit_kinks(self, y: DualValues, x: Array, stiffness: Array) -> None:
        """Move the subgradients that are near their kinks, where that widens the gap least."""
        if self._guessed is None:
            return
        system, (keys, M) = self._system, self._guessed
        low, high = np.hstack([system.limits[key].reshape(2, -1) for key in keys])
        costs = np.abs(np.concatenate([system.gains[key] for key in keys]) + x @ M)
        weights = (high - low) / (costs + 1e-9 * (costs.max() or 1.0))
        add(y, keys, _change(M, weights, system.residual(y), stiffness))
        y |= {key: np.clip(y[key], *system.limits[key]) for key in keys}

    def move_inside(self, y: DualValues) -> None:
        """Move y until no absorber has to use all of its limits."""
        system, rows = self._system, self._system.free
        for _ in range(_STEPS if (keys := [*system.blocks]) else 0):
            if not np.abs(left := system.overflow(y, _SHARE)).max() > 1e-9 * max(
                np.abs(y[k]).max() for k in keys
            ):
                return
            if len(rows := np.union1d(rows, np.flatnonzero(left))) > _MAX_ROWS:
                return
            weights = self._weights(y, keys)
            step = _change(self._matrix(keys, rows), weights, left[rows], np.zeros(len(rows)))
            is_limited = np.concatenate([np.isfinite(system.limits[k][0]).ravel() for k in keys])
            fall = np.max(-step / weights.clip(1e-300) * is_limited, initial=0.0)
            add(y, keys, step / max(1.0, fall / 0.9))


def _change(M: sp.csr_array, weights: Array, r: Array, stiffness: Array) -> Array:
    gram = M @ sp.diags_array(weights) @ M.T
    gram = gram + sp.diags_array(stiffness + 1e-14 * gram.diagonal() + 1e-300)
    with suppress(RuntimeError):
        return np.asarray(-weights * (splu(sp.csc_array(gram)).solve(r) @ M))
    return np.zeros(len(weights))


def add(y: DualValues, keys: list[int], step: Array) -> None:
    """Add a flat step to these variables."""
    parts = np.split(step, np.cumsum([y[key].size for key in keys]))
    y |= {key: y[key] + part.reshape(y[key].shape) for key, part in zip(keys, parts, strict=False)}
