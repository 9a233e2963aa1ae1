"""Bounds on d* from both sides, by column generation.

Local minimizations of the Lagrangian L fill a pool of points, whose best mixture bounds d* from
above. When that settles, a tree on L at the mixture's multipliers bounds d* from below. If the tree
finds a lower point, that joins the pool.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import inf
from typing import Any

import numpy as np
from scipy.optimize import lsq_linear

from duality.conic.budget import Budget
from duality.judge.proof.checker import ZERO, Invalid, Vector, combination
from duality.judge.proof.rationals import nearest
from duality.judge.proof.translation.column_builder import ColumnBuilder
from duality.judge.proof.translation.linear_forms import constant, difference, form_sum
from duality.judge.proof.tree.dual_optimum import lagrangian
from duality.judge.proof.tree_bounds import CheckedTree
from duality.model.arrays import Array
from duality.model.tolerances import DEFAULT_TOL
from duality.runtime.deadline import GaveUp
from duality.runtime.progress import report_step
from duality.search.ipopt import Ipopt
from duality.search.tree.branch_and_bound import Goal, TreeSearch
from duality.search.tree.exact_point import simplest
from duality.search.tree.float_form import FloatForm
from duality.search.tree.local_problem import LocalProblem
from duality.search.tree.mixtures import Mixture, Pool
from duality.search.tree.rays import falling_rays

_ROUNDS, _TREES, _SAMPLES = 60, 6, 24
#: Points are sought no further from the optimum than this many times its size.
_FARTHEST = 1e6
#: The search ends once the gap is shown to be this many times the optimum's size.
_HOPELESS = 1e4


class DualSearch:
    """Adds witnesses on d* to `tree`. `x` is the best point of the problem itself."""

    def __init__(self, tree: CheckedTree, local: LocalProblem, x: Array, goal: Goal) -> None:
        self._tree, self._local, self._x, self._goal = tree, local, x, goal
        self._p, self._pool, self._radius = local.program, Pool(local, x), 4.0
        self._rng, self._value = np.random.default_rng(0), float(local.probe(x)[0])

    def run(self, keep: Callable[[str, Any], bool]) -> None:
        """Search until the bounds meet. `keep` checks a witness, and says whether it holds."""
        self._keep, pool = keep, self._pool
        report_step("bounding the dual optimum")
        starts = [self._x, np.round(self._x) + 1]
        if any(keep("ray", each) for each in falling_rays(self._local, starts)):
            return
        pool.add(self._x)
        self._sample()
        if not pool.xs:
            return
        y = self._kkt_multipliers()
        self._size = np.abs(y).max(initial=0.0)
        for _ in range(_TREES):
            y, best = self._generate(y)
            if best.value < self._value - self._gap(self._value):
                with suppress(GaveUp):
                    keep("mixture", pool.witness(best, self._goal.deadline.whole))
            count = len(pool.xs)
            if self._is_settled or self._is_over(best.value):
                return
            self._bound_below(y, min(best.value, self._value))
            if self._is_settled or (len(pool.xs) == count and self._radius > 100):
                return
            if len(pool.xs) == count:
                self._widen()

    def _is_over(self, ceiling: float) -> bool:
        is_far_below = self._value - ceiling > _HOPELESS * self._gap(self._value) / self._goal.tol
        return is_far_below or self._radius > _FARTHEST or self._goal.deadline.has_passed

    def _widen(self) -> None:
        self._radius *= 16
        self._sample()

    def _gap(self, value: float) -> float:
        return self._goal.gap(value + nearest(self._p.constant))

    @property
    def _is_settled(self) -> bool:
        _, _, low, high = map(nearest, self._tree.minimized)
        return high == -inf or high - low <= 3 * self._goal.gap(min(high, 1e300))

    def _box(self) -> tuple[Array, Array]:
        (lower, upper, _), reach = (
            self._pricer[0].bounds,
            self._radius * np.maximum(abs(self._x), 1),
        )
        n = len(reach)
        return np.maximum(lower[:n], self._x - reach), np.minimum(upper[:n], self._x + reach)

    def _sample(self) -> None:
        """Add random points at several distances, and some on the axes."""
        low, high = self._box()
        for k in range(_SAMPLES):
            self._pool.add(self._x + (self._rng.uniform(low, high) - self._x) / 4 ** (k % 3))
        self._pool.add(origin := np.clip(0.0, low, high))
        for j in self._rng.permutation(len(low))[: _SAMPLES // 4]:
            for end in (low, high):
                self._pool.add(np.where(np.arange(len(low)) == j, end, origin))

    def _kkt_multipliers(self) -> Array:
        """Return the multipliers that come nearest to making the best point stationary."""
        local, is_equality = self._local, self._pool.is_equality
        J = np.nan_to_num(local.tape.jacobian(self._x, local.roots).toarray(), posinf=0, neginf=0)
        J[:, local.is_integer] = 0.0
        terms = np.abs(J[1:]) @ np.maximum(np.abs(self._x), 1.0)
        y, binding = np.zeros(len(terms)), np.flatnonzero(local.probe(self._x)[1:] >= -1e-7 * terms)
        if len(binding):
            least = np.where(local.is_equality[binding], -inf, 0.0)
            y[binding] = lsq_linear(J[1:][binding].T, -J[0], (least, inf), method="bvls").x
        return y[: len(is_equality)]

    @cached_property
    def _pricer(self) -> tuple[LocalProblem, Ipopt]:
        """The problem of minimizing L, with the multipliers as its last variables."""
        builder = ColumnBuilder(self._p.columns)
        rows = (difference(a, constant(b)) for a, _, b in self._p.rows)
        terms = [builder.product(builder.variable(), row) for row in rows]
        objective = form_sum([self._p.objective, *terms])
        p = replace(self._p, objective=objective, columns=tuple(builder.columns), rows=())
        local = LocalProblem(p, FloatForm(p))
        return local, Ipopt(local, Budget(None, DEFAULT_TOL, self._goal.deadline))

    def _minimize(self, y: Array) -> float:
        """Add local minima of L to the pool, and return the least value of L in it."""
        pool, is_integer, n = self._pool, self._local.is_integer, len(self._x)
        low, high = box = self._box()
        best = [pool.xs[k] for k in np.argsort(pool.lagrangian(y))[:1]]
        for x in (*best, self._rng.uniform(low, high)):
            for ends in (box, None) if is_integer.any() else (box,):
                x = np.clip(x if ends else np.where(is_integer, np.round(x), x), low, high)
                lower, upper = ends or (np.where(is_integer, x, low), np.where(is_integer, x, high))
                if np.any(lower < upper):
                    x = self._pricer[1].solve(*(np.append(v, y) for v in (x, lower, upper))).x[:n]
            pool.add(x)
        return float(pool.lagrangian(y).min(initial=inf))

    def _generate(self, y: Array) -> tuple[Array, Mixture]:
        """Return multipliers at which no lower point of L is found than the best mixture's value.

        The next trial lies between the mixture's multipliers and the best so far (Wentges, 1997).
        """
        pool, tried, before = self._pool, list[Array](), inf
        for done in range(_ROUNDS):
            self._minimize(y)
            tried.append(y)
            floors = [pool.lagrangian(each).min(initial=inf) for each in tried]
            y, best = tried[int(np.argmax(floors))], pool.best()
            ceiling = min(best.value, self._value)
            if self._is_over(ceiling):
                break
            if ceiling - max(floors) <= self._gap(ceiling) / 4:
                # A minimum that leans on the edge of the search's box may not be one.
                away = np.abs(np.array(pool.xs) - self._x) / np.maximum(abs(self._x), 1)
                is_far = away >= 0.99 * self._radius
                is_leaning = np.any(is_far.any(axis=1) & (best.weights > 0))
                if (
                    not is_leaning
                    or before - ceiling <= self._gap(ceiling)
                    or self._radius > _FARTHEST
                ):
                    break
                before, tried = ceiling, []
                self._widen()
            elif best.value < inf:
                y = best.multipliers if done % 3 == 0 else (y + best.multipliers) / 2
            else:
                y = y + np.abs(y).max(initial=1.0) * self._violations(y)
        return y, pool.best()

    def _violations(self, y: Array) -> Array:
        """Return the direction in which to move y, while no mixture meets the rows."""
        rows = (
            self._pool.values[np.argmin(self._pool.lagrangian(y)), 1:] if self._pool.xs else 0 * y
        )
        rows = np.where(self._pool.is_equality, rows, np.maximum(rows, 0.0))
        return np.asarray(rows / (np.abs(rows).max() or 1.0))

    def _bound_below(self, y: Array, target: float) -> None:
        """Try a tree on L at simple fractions near y, the simplest first."""
        pool = self._pool
        for multipliers in self._fractions(y, target):
            near = np.array([nearest(multipliers.get(i, ZERO)) for i in range(len(y))])
            with suppress(GaveUp, Invalid):
                goal = replace(self._goal, deadline=self._goal.deadline.share(0.5))
                search = TreeSearch(lagrangian(self._p, multipliers), goal)
                search.run([pool.xs[k] for k in np.argsort(pool.lagrangian(near))[:2]])
                if search.floor + search.form.constant > self._tree.minimized.dual_lower:
                    listed = [[i, str(each)] for i, each in multipliers.items()]
                    self._keep("dual", {"multipliers": listed, "tree": search.witness()})
                if (x := search.points.x) is not None and not self._is_settled:
                    pool.add(x)
            is_beaten = pool.lagrangian(y).min(initial=inf) < target - self._gap(target)
            if self._is_settled or is_beaten or self._goal.deadline.has_passed:
                return

    def _fractions(self, y: Array, target: float) -> Iterator[Vector]:
        """Yield roundings of y that the pool does not rule out. L may be bounded at only one."""
        seen, size = [], np.abs(y).max(initial=self._size)
        for share in (1e-2, 1e-4, 1e-7, 1e-12):
            errors = share * np.maximum(np.abs(y), 1e-3 * size)
            own = [*map(simplest, y.tolist(), errors.tolist())]
            least = self._pool.lagrangian(np.array([*map(nearest, own)])).min(initial=inf)
            if own not in seen and (least >= target - self._gap(target) or share < 1e-10):
                seen.append(own)
                yield combination([(1, dict(enumerate(own)))])
