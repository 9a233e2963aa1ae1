"""Test a point on the problem as the user wrote it, which shares no code with its SymPy form."""

from collections.abc import Sequence

import cvxpy as cp
import numpy as np

from duality.judge.original.cvxpy_problem import Original
from duality.model.arrays import Array
from duality.model.graph.symbolic_form import SymbolicRow
from duality.model.standard_form import Model

#: The relative steps of the difference quotients. One that suits the problem's scale is enough.
_STEPS = (1e-5, 1e-8, 1e-3)
#: The relative error that is allowed in a value, and in a difference quotient.
_VALUE, _SLOPE = 1e-8, 1e-5


class OriginalCheck:
    """Evaluates the objective and the user's own among these rows, at a flat vector."""

    def __init__(self, problem: cp.Problem, model: Model, rows: Sequence[SymbolicRow]) -> None:
        self._original, self._model = Original(problem), model
        self._own = [i for i, row in enumerate(rows) if not row.is_implied]
        self._rows = [rows[i] for i in self._own]

    def _sides(self, x: Array) -> Array:
        """Return a pair for the objective and for each row: the smaller side, and the larger."""
        variables = self._model.variables
        parts = np.split(x, np.cumsum([v.size for v in variables]))
        by_twin = {
            v.id: part.reshape(v.shape, order="F")
            for v, part in zip(variables, parts, strict=False)
        }
        reading = self._original.at(
            {own.id: by_twin[twin.id] for own, twin in self._model.originals}
        )
        pairs = [[self._original.sense * reading.objective, 0.0]]
        for row in self._rows:
            (source,) = self._model.blocks[row.block].sources
            kept = slice(None) if source.rows is None else source.rows.ravel("F") >= 0
            pairs.append(
                [np.ravel(side, "F")[kept][row.place] for side in reading.sides[row.block]]
            )
        return np.array(pairs, float)

    def _values(self, x: Array) -> Array:
        return np.asarray(self._sides(x) @ [1.0, -1.0])

    @np.errstate(all="ignore")
    def has_values(self, x: Array, value: float, active: Sequence[int], is_on_edge: bool) -> bool:
        """Check the objective's value, feasibility, and that the active rows are tight.

        On an edge, rounding may leave the domain, so there a value may be missing.
        """
        sides = self._sides(x)
        errors = sides @ [1.0, -1.0] - [value, *[0.0] * len(self._rows)]
        is_tight = np.array([True, *(i in active for i in self._own)])
        errors = np.where(is_tight, np.abs(errors), errors)
        allowed = (1e-3 if is_on_edge else _VALUE) * (1 + np.abs(sides).sum(axis=1))
        if np.any(errors > allowed):
            # Large terms may cancel. They show in what a small change of each variable does.
            moves = [self._values(x + step) - self._values(x) for step in np.diag(1e-10 * x)]
            allowed += np.nansum(np.abs(moves), axis=0)
        return bool(np.all((errors <= allowed) | (is_on_edge & ~np.isfinite(errors))))

    @np.errstate(all="ignore")
    def is_stationary(self, x: Array, multipliers: Sequence[float], implied: Array) -> bool:
        """Check ∇L = 0 by differences. `implied` is the gradient of the implied rows' terms."""
        weights = np.array([1.0, *(multipliers[i] for i in self._own)])
        used = weights != 0
        centre, size = (
            self._values(x),
            np.abs(weights[used]) @ np.abs(self._sides(x)[used]).sum(axis=1),
        )

        def is_flat(j: int, h: float) -> bool:
            steps = (k * h * np.eye(len(x))[j] for k in (1, -1, 2))
            slopes = np.array(
                [(weights * (self._values(x + d) - centre))[used] / d[j] for d in steps]
            )
            totals = slopes.sum(axis=1) + implied[j]
            allowed = _SLOPE * np.abs(slopes).sum() + 2 * np.ptp(totals) + 1e-14 * (1 + size) / h
            return bool(abs(totals[0] + totals[1]) / 2 <= allowed)

        return all(any(is_flat(j, h * (abs(z) or 1.0)) for h in _STEPS) for j, z in enumerate(x))
