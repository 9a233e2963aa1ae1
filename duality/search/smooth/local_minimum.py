"""Minimizing a smooth Lagrangian locally, from a few starts. The result is no bound on d*."""

from collections.abc import Iterator, Sequence

import numpy as np

from duality.conic.budget import Budget
from duality.model.arrays import Array
from duality.model.standard_form import Source
from duality.model.tolerances import DEFAULT_TOL
from duality.search.flat_layout import Group, Layout
from duality.search.lagrangian_minimum import Infimum
from duality.search.smooth.local_verdict import descend, require_few_variables
from duality.search.smooth.saddle_test import MINIMUM, UNDECIDED
from duality.search.smooth.smooth_problem import SmoothProblem

#: Further starts are drawn around the first, up to this number in all.
_STARTS = 5
#: L is unbounded beyond doubt if it falls at each of these steps along a ray, and ends below
#: −`_ABYSS` times its size at the start.
_STEPS, _ABYSS = np.logspace(0, 150, 76), 1e50
#: Entries of a direction below these shares of the largest are tried at 0.
_DRIFT = (1.0, 1e-3, 0.0)


class _Relaxation(SmoothProblem):
    """The problem of minimizing L, subject to the inequalities whose weights are NaN."""

    def __init__(self, problem: SmoothProblem, weights: Array) -> None:
        self._problem, self._kept = problem, 1 + np.flatnonzero(np.isnan(weights))
        self.weights, shape = np.append(1.0, np.nan_to_num(weights)), self._kept.shape
        assert not problem.is_equality[self._kept - 1].any()
        super().__init__(Layout((Group(Source("domain", None, shape), shape, False),), ()), 1.0)
        self.start, self.basis = problem.start, problem.basis

    def _combined(self, functions: Array) -> Array:
        return np.concatenate([[self.weights @ functions], functions[self._kept]])

    def evaluate(self, x: Array) -> Array:
        return self._combined(self._problem.evaluate(x))

    def rough_jacobian(self, x: Array, size: Array) -> Array:
        return self._combined(self._problem.rough_jacobian(x, size))

    def jacobian(self, x: Array) -> tuple[Array, Array]:
        slopes, error = self._problem.jacobian(x)
        used = self.weights != 0
        error = np.concatenate([[np.abs(self.weights[used]) @ error[used]], error[self._kept]])
        return self._combined(slopes), error

    def curvature(self, x: Array, weights: Array, directions: Array) -> tuple[Array, float]:
        whole = weights[0] * self.weights
        whole[self._kept] = weights[1:]
        return self._problem.curvature(x, whole, directions)

    def is_significant(self, x: Array) -> bool:
        """Return whether L at x is more than what rounding leaves of its terms."""
        values = self._problem.probe(x)
        return bool(abs(self.weights @ values) > DEFAULT_TOL * np.abs(self.weights * values).sum())


@np.errstate(all="ignore")
def local_minimum(problem: SmoothProblem, weights: Array, starts: Sequence[Array]) -> Infimum:
    """Return the best local minimum of f + weightsᵀrows, with x as a flat vector.

    An inequality whose weight is NaN restricts x. The only global result is −inf.
    """
    require_few_variables(len(starts[0]))
    relaxation, found = _Relaxation(problem, weights), []
    for start in _with_more(relaxation, starts):
        finding = descend(relaxation, start, Budget.start(None, DEFAULT_TOL), ["SLSQP"])
        if finding is None:
            continue
        if finding.kind in (MINIMUM, UNDECIDED):
            found.append(Infimum(finding.point.value, finding.point.x, is_global=False))
        if finding.kind != MINIMUM and _is_unbounded(relaxation, start, finding.point.x):
            return Infimum(-np.inf)
    return min(found, key=lambda each: each.value, default=Infimum(np.nan, is_global=False))


def _with_more(problem: SmoothProblem, starts: Sequence[Array]) -> list[Array]:
    """Return the starts, and then seeded pairs of points on opposite sides of the first."""
    first, rng, found = starts[0], np.random.default_rng(0), list(starts)
    for spread in (1.0, 3.0, 1.0, 0.3, 0.3, 0.1, 0.01):
        step = rng.choice([-1, 1], len(first)) * rng.uniform(1, 2, len(first))
        step *= spread * np.maximum(np.abs(first), 1.0)
        found += [x for x in (first + step, first - step) if _is_inside(problem.probe(x))]
        if len(found) >= _STARTS:
            break
    return found


def _is_inside(values: Array) -> bool:
    return bool(np.isfinite(values).all() and np.all(values[1:] <= 0))


def _is_unbounded(relaxation: _Relaxation, start: Array, end: Array) -> bool:
    """Return whether L falls without limit in the direction in which a solver ran off."""
    return any(_falls(relaxation, start, direction) for direction in _directions(end - start))


def _directions(move: Array) -> Iterator[Array]:
    if 0 < (largest := np.abs(move).max()) < np.inf:
        yield from (np.where(np.abs(move) >= share * largest, move, 0.0) for share in _DRIFT)


def _falls(relaxation: _Relaxation, start: Array, direction: Array) -> bool:
    """Return whether L falls all along the ray until the numbers run out, and ends very low."""
    last, lowest = start, (first := relaxation.probe(start)[0])
    for step in _STEPS:
        values = relaxation.probe(x := start + step * direction)
        if not np.isfinite(values).all():
            break
        if not (_is_inside(values) and values[0] < lowest):
            return False
        last, lowest = x, values[0]
    return bool(lowest < -_ABYSS * max(abs(first), 1.0)) and relaxation.is_significant(last)
