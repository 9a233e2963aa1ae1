"""The LP of a node in the search on complementarity, solved from the last node's basis.

    minimize  qᵀx   subject to   l <= Mx <= u

The last rows of M pick the entries that are branched on. HiGHS's status counts for nothing: a bound
is recomputed from its multipliers y. If Mᵀy = q, then qᵀx = yᵀ(Mx), and each term of that is least
at one of its row's limits. With q = 0, a positive bound shows that no point is feasible.
"""

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.analysis.bilevel.big_m import Bilevel
from duality.conic.compiled_problem import Side
from duality.conic.highs import Highs
from duality.model.arrays import Array
from duality.model.standard_form import Model
from duality.runtime.deadline import Deadline
from duality.search.classification import family_as_written
from duality.search.flat_layout import flattened
from duality.search.integer.bound_tightening import Box
from duality.search.integer.family import is_piecewise_linear
from duality.search.integer.matrix_check import is_relaxation
from duality.search.model_family import ModelFamily

#: Multipliers may miss each equation by this share of its terms, as a simplex basis leaves them.
_ACCURACY = 1e-11
#: Entries below these shares of the largest multiplier are tried at 0.
_NOISE = (0.0, 1e-14, 1e-11)
#: A point is moved this many times its size along a ray, so that the ray decides how to branch.
_FAR = 1e6
_SETTINGS = {"presolve": "off", "solver": "simplex"}


class NodeLp:
    """Bounds the leader's problem on boxes. A box limits the members, and then the integers."""

    def __init__(self, side: Side, columns: Array) -> None:
        form = side.form
        assert form is not None
        self._columns, self._q, self._offset = columns, form.q, -side.level_of(0.0)
        picks = sp.eye_array(len(form.q), format="csr")[columns]
        matrix = sp.csr_array(sp.vstack([form.A, picks]))
        self._transposed, self._sizes = sp.csr_array(matrix.T), sp.csr_array(abs(matrix.T))
        below = np.where(np.arange(len(form.b)) < form.cones.zero, form.b, -np.inf)
        self._lower = np.append(below, np.full(len(columns), -np.inf))
        self._upper = np.append(form.b, np.full(len(columns), np.inf))
        self._own = len(form.b) + np.arange(len(columns))
        self._highs = Highs(form.q, matrix, (self._lower, self._upper), settings=_SETTINGS)

    @classmethod
    def of(cls, bilevel: Bilevel, deadline: Deadline) -> "NodeLp | None":
        """Return the LP, or None if the leader's problem is not piecewise linear."""
        if not bilevel.problem().objective.expr.is_pwl():
            return None
        members = cp.Variable(len(bilevel.bounds))
        family = family_as_written(bilevel.problem(None, members == bilevel.members))
        if not (isinstance(family, ModelFamily) and is_piecewise_linear(family.model)):
            return None
        side = Side("bilevel search", family.model.problem())
        if not is_relaxation(side, family.model, None, max(deadline.left, 1.0)):
            return None
        return cls(side, _columns(side, family.model, members))

    @property
    def size(self) -> int:
        """The number of entries in a box."""
        return len(self._columns)

    def solve(self, box: Box, deadline: Deadline) -> tuple[float, Array | None]:
        """Return a lower bound, or NaN if none passes its check; and the entries to branch on."""
        native, own = self._highs.native, self._own
        for k in np.flatnonzero((self._lower[own] != box.lower) | (self._upper[own] != box.upper)):
            native.changeRowBounds(int(own[k]), box.lower[k], box.upper[k])
        self._lower[own], self._upper[own] = box.lower, box.upper
        bound, values = self._run(deadline)
        if np.isnan(bound):
            return (np.inf, None) if self._is_empty(deadline) else self._run(deadline)
        return bound, values

    def _is_empty(self, deadline: Deadline) -> bool:
        """Start afresh with no objective. HiGHS often fails on an empty node if it has one."""
        native, every = self._highs.native, np.arange(len(self._q))
        native.clearSolver()
        native.changeColsCost(len(every), every, 0 * self._q)
        is_empty = self._highs.run(deadline.left) != "Optimal" and self._has_farkas_ray()
        native.changeColsCost(len(every), every, self._q)
        return is_empty

    def _has_farkas_ray(self) -> bool:
        ray = np.array(self._highs.native.getDualRay()[2])
        return any(self.checked_bound(0 * self._q, y) > 0 for y in (ray, -ray))

    def _run(self, deadline: Deadline) -> tuple[float, Array | None]:
        native, status = self._highs.native, self._highs.run(deadline.left)
        if status == "Infeasible":
            return (np.inf if self._has_farkas_ray() else np.nan), None
        x = np.array(native.getSolution().col_value)
        if status == "Optimal":
            y = np.array(native.getSolution().row_dual)
            return self.checked_bound(self._q, y) + self._offset, x[self._columns]
        if status != "Unbounded":
            return np.nan, None
        ray = np.array(native.getPrimalRay()[2])
        step = _FAR * (1 + np.abs(x).max()) / (np.abs(ray).max() or 1.0)
        return -np.inf, (x + step * ray)[self._columns]

    def checked_bound(self, q: Array, y: Array) -> float:
        """Return the bound on qᵀx that the multipliers give, less its error; or else NaN."""
        limits = np.where(y > 0, self._lower, self._upper)
        for noise in _NOISE:
            is_kept = np.isfinite(limits) & (np.abs(y) > noise * np.abs(y).max(initial=0.0))
            kept = np.where(is_kept, y, 0.0)
            terms = np.abs(q) + self._sizes @ np.abs(kept)
            if np.all(np.abs(q - self._transposed @ kept) <= _ACCURACY * terms):
                parts = kept[is_kept] * limits[is_kept]
                return float(parts.sum() - _ACCURACY * np.abs(parts).sum())
        return np.nan


def _columns(side: Side, model: Model, members: cp.Variable) -> Array:
    """Return the places, in the compiled vector, of the members and then the integer entries."""
    labels, twin = side.column_labels, next(t for own, t in model.originals if own is members)
    integers = (labels[v.id].ravel(order="F")[places] for v, places in model.integers)
    return np.asarray(flattened([labels[twin.id], *integers]).round() - 1, dtype=int)
