"""A CVXPY model that breaks the DCP rules, as one vector function with exact sparse derivatives."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.judge.evidence import Basis
from duality.model.arrays import Array
from duality.model.graph.from_cvxpy import GraphWriter
from duality.model.graph.tape import Tape
from duality.model.standard_form import Model
from duality.model.tolerances import EPSILON
from duality.runtime.errors import InputError
from duality.search.flat_layout import Layout, flattened
from duality.search.smooth.smooth_problem import MAX_DENSE, SmoothProblem, spelled


class GraphProblem(SmoothProblem):
    """`roots` has the graph's node for the objective that is minimized, and then for each row."""

    basis = Basis.ROUNDING

    def __init__(self, model: Model) -> None:
        super().__init__(Layout.of(model), model.sense)
        writer = GraphWriter(model.variables, model.roots)
        self.graph, self.roots = (
            writer.graph,
            flattened([*map(writer.entries, model.roots)]).astype(int),
        )
        self.roots[0] = self.graph.scaled(model.sense, int(self.roots[0]))
        self.tape = Tape(self.graph)
        self.is_dense = self.graph.inputs <= MAX_DENSE
        marks = {v.id: np.zeros(v.size, bool) for v in model.variables}
        for variable, places in model.integers:
            marks[variable.id][places] = True
        self.is_integer = flattened([*marks.values()]).astype(bool)

    def evaluate(self, x: Array) -> Array:
        found = self.tape.values(x)[self.roots]
        if (bad := np.flatnonzero(~np.isfinite(found))).size:
            name = self.layout.row_name(bad[0] - 1) if bad[0] else "the objective"
            raise InputError(f"{name} is {found[bad[0]]} where the variables are {spelled(x)}")
        return np.asarray(found)

    def probe(self, x: Array, is_trial: bool = False) -> Array:
        if is_trial and self.failure is None:
            return super().probe(x, is_trial)
        found = self.tape.values(x)[self.roots]
        return found if np.isfinite(found).all() else np.full(len(found), np.nan)

    def slopes(self, x: Array) -> sp.csr_array:
        """Return the Jacobian. An entry is NaN or infinite where there is no derivative."""
        return self.tape.jacobian(x, self.roots)

    def hessian(self, x: Array, weights: Array) -> sp.csr_array:
        """Return the Hessian of Σ weightᵢ functionᵢ."""
        return self.tape.hessian(x, self.roots, weights)

    def rough_jacobian(self, x: Array, size: Array) -> Any:
        """It is sparse for a large problem. Differences stand in for a slope that is infinite."""
        slopes = self.slopes(x)
        if not self.is_dense:
            slopes.data[~np.isfinite(slopes.data)] = 0.0
            return slopes
        if np.isfinite(slopes.data).all():
            return slopes.toarray()
        exact = slopes.toarray()
        return np.where(np.isfinite(exact), exact, super().rough_jacobian(x, size))

    def jacobian(self, x: Array) -> tuple[Array, Array]:
        slopes = self.slopes(x).toarray()
        if np.isfinite(slopes).all():
            return slopes, EPSILON * np.abs(slopes)
        # Such as that of z log z or of a norm near 0, where the chain rule meets 0 · ∞.
        return super().jacobian(x)

    def curvature(self, x: Array, weights: Array, directions: Array) -> tuple[Array, float]:
        hessian = self.hessian(x, weights)
        if not np.isfinite(hessian.data).all():
            return np.zeros((directions.shape[1],) * 2), np.inf
        terms = np.abs(directions).T @ (abs(self.hessian(x, np.abs(weights))) @ np.abs(directions))
        return directions.T @ (hessian @ directions), len(x) * EPSILON * float(
            np.linalg.norm(terms)
        )

    @cached_property
    def bounds(self) -> tuple[Array, Array, Array]:
        """The lower and upper bounds that rows in one variable state, and which rows those are."""
        origin, is_affine = np.zeros(self.graph.inputs), self.tape.is_affine[self.roots[1:]]
        rows = np.flatnonzero(is_affine)
        matrix = self.tape.jacobian(origin, self.roots[1:][rows])
        matrix.eliminate_zeros()
        is_single = np.diff(matrix.indptr) == 1
        rows, matrix = rows[is_single], matrix[is_single]
        limits = -self.tape.values(origin)[self.roots[1:][rows]] / matrix.data + 0.0
        lower, upper = np.full(len(origin), -np.inf), np.full(len(origin), np.inf)
        for ends, combine, sign in (lower, np.maximum, -1), (upper, np.minimum, 1):
            is_own = self.is_equality[rows] | (sign * matrix.data > 0)
            combine.at(ends, matrix.indices[is_own], limits[is_own])
        return lower, upper, np.isin(np.arange(len(is_affine)), rows)
