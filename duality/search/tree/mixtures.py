"""A pool of points, and the best mixture of them that meets the rows on average (Dantzig, 1960).

    minimize Σ θₖ f(xₖ)   subject to   Σ θₖ g(xₖ) <= 0 or = 0,   Σ θₖ = 1,   θ >= 0

Its value is at least d*, and its multipliers are the next at which to minimize the Lagrangian.
"""

from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from flint import fmpq, fmpq_mat

from duality.conic.highs import Highs
from duality.judge.proof.checker import ZERO, Invalid, Vector, in_balls
from duality.judge.proof.rationals import nearest
from duality.judge.proof.tree.feasible_point import column_values, excess, holds
from duality.judge.proof.tree.intervals import ONE, enclosure
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline
from duality.search.exact.iterative_refinement import vertex
from duality.search.exact.simplex import Lp
from duality.search.tree.exact_point import rounded
from duality.search.tree.float_form import FloatForm, as_number
from duality.search.tree.local_problem import LocalProblem

#: A point with a value this many times the optimum's terms would only harm the LP.
_LARGEST = 1e9
_TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


class Mixture(NamedTuple):
    """The LP's value, its multipliers, and each point's weight. The value is inf if it has none."""

    value: float
    multipliers: Array
    weights: Array


class Pool:
    """Points of the domain, in rationals. Each row of `values` has f and then g at one of them."""

    def __init__(self, local: LocalProblem, x: Array) -> None:
        self._p, domain = local.program, replace(local.program, rows=())
        self._local = LocalProblem(domain, FloatForm(domain))
        self._rows = [(self._p.objective, "=", ZERO), *self._p.rows]
        self.is_equality = local.is_equality[: len(self._p.rows)]
        self.xs, self.values = list[Array](), np.zeros((0, len(self._rows)))
        slopes = abs(local.tape.jacobian(x, local.roots[: len(self._rows)]))
        terms = np.abs(local.probe(x)[: len(self._rows)]) + slopes @ np.maximum(np.abs(x), 1.0)
        self._most = _LARGEST * np.nan_to_num(terms, nan=1.0, posinf=1.0).clip(1e-3)
        self._exact: list[tuple[Vector, list[fmpq]]] = []

    def add(self, x: Array) -> None:
        """Add the simplest point near x, unless it is outside the domain or known."""
        if not np.isfinite(x).all():
            return
        point = rounded(self._local, np.where(self._local.is_integer, np.round(x), x), 1e-10)
        with suppress(Invalid, ArithmeticError), in_balls():
            z = column_values(self._p, point)
            values = [enclosure(excess(row, z))[1] for row in self._rows]
            is_new = all(point != known for known, _ in self._exact)
            is_usable = is_new and np.all(np.abs([*map(as_number, values)]) < self._most)
            if is_usable and all(holds(row, z) for row in self._p.domain):
                self._exact.append((point, values))
                self.xs.append(np.array([nearest(point[j]) for j in self._local.variables]))
                self.values = np.vstack([self.values, [*map(nearest, values)]])

    def lagrangian(self, y: Array) -> Array:
        """Return L at each point."""
        return np.asarray(self.values @ np.append(1.0, y))

    def best(self) -> Mixture:
        """Solve the LP in floats."""
        count, m = len(self.xs), len(self.is_equality)
        A = sp.csr_array(np.vstack([self.values[:, 1:].T, np.ones(count)]))
        limits = np.append(np.where(self.is_equality, 0.0, -inf), 1.0), np.append(np.zeros(m), 1.0)
        highs = Highs(self.values[:, 0], A, limits, (0.0, inf), settings=_TIGHT)
        if not count or highs.run(1.0) != "Optimal":
            return Mixture(inf, np.zeros(m), np.zeros(count))
        solution = highs.native.getSolution()
        weights, y = np.array(solution.col_value), -np.array(solution.row_dual[:m])
        y = np.where(self.is_equality, y, np.maximum(y, 0.0))
        return Mixture(float(weights @ self.values[:, 0]), y, weights)

    def witness(self, near: Mixture, deadline: Deadline) -> dict[str, Any] | None:
        """Solve the LP exactly on the points that matter, and return the checker's witness."""
        order = np.lexsort([self.lagrangian(near.multipliers), near.weights <= 0])
        points = [self._exact[k] for k in order[: 4 * len(self._rows) + 20]]
        cost, *rows = (
            {k: values[i] for k, (_, values) in enumerate(points) if values[i]}
            for i in range(len(self._rows))
        )
        ranges = [(ZERO if is_equality else None, ZERO) for is_equality in self.is_equality]
        total = dict.fromkeys(range(len(points)), ONE), (ONE, ONE)
        lp = Lp(cost, [(ZERO, None)] * len(points), [*zip(rows, ranges, strict=True), total])
        if (weights := vertex(lp, deadline).x) is None:
            return None
        used = [k for k, weight in weights.items() if weight]
        binding = [
            i for i, a in enumerate(rows) if not sum(a.get(k, ZERO) * weights[k] for k in used)
        ]
        lines = [[ONE, *(rows[i].get(k, ZERO) for i in binding)] for k in used]
        reduced, rank = fmpq_mat(lines).rref()
        pivots = [
            next(c for c, entry in enumerate(line) if entry) for line in reduced.tolist()[:rank]
        ]
        return {
            "points": [
                [[j, str(value)] for j, value in points[k][0].items() if value] for k in used
            ],
            "equations": [binding[c - 1] for c in pivots[1:]],
        }
