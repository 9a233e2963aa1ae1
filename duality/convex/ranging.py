"""How far the prices, right sides and costs of an LP or QP can move.

The problem is: minimize ½xᵀPx + qᵀx subject to s = b − Ax >= 0, with s = 0 on its first rows. Let
(x, z) be optimal. By complementary slackness the optimal points of the dual and of an LP are

    z + d,  where  Aᵀd = 0,  z + d >= 0 on the inequalities,  and d = 0 wherever s > 0
    x + d,  where  Ad <= s,  and Ad = 0 wherever z ≠ 0 and on the equalities

A price's interval is the extent of dᵢ in the first set. With equation j left out of it, the extent
of −(Aᵀd)ⱼ is how far qⱼ can move while x stays optimal. With row i left out of the second, the
extent of (Ad)ᵢ is how far bᵢ can move while z does. No basis enters, so degeneracy does not
shorten a range.
"""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from duality.deadline import Deadline
from duality.model.arrays import Array
from duality.solve.form import Form, equilibrate
from duality.solve.highs import Highs

#: The least and the greatest change; NaN where it was not found.
Extent = tuple[float, float]
#: In the equilibrated problem, what is below this share of its terms is noise.
_NOISE = 1e-10
_SETTINGS = {
    "presolve": "off",
    "simplex_strategy": 4,  # The primal method, since the objective is what changes.
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
}


class _Polyhedron:
    """The d with limits on each entry of d and of Md. It holds 0."""

    def __init__(
        self,
        M: sp.sparray,
        rows: tuple[Array, Array],
        columns: tuple[Array, Array],
        deadline: Deadline,
    ) -> None:
        self._M, self._rows, self._deadline = sp.csr_array(M), rows, deadline
        self._highs = Highs(np.zeros(M.shape[1]), M, rows, columns, settings=_SETTINGS)

    def of_entry(self, j: int) -> Extent:
        """The extent of dⱼ."""
        return self._extent(np.array([j]), np.ones(1))

    def of_row(self, i: int, has_greatest: bool = True) -> Extent:
        """The extent of (Md)ᵢ without its own limits. Unless it `has_greatest`, that is inf."""
        entries, native = slice(*self._M.indptr[i : i + 2]), self._highs.native
        native.changeRowBounds(i, -np.inf, np.inf)
        extent = self._extent(self._M.indices[entries], self._M.data[entries], has_greatest)
        native.changeRowBounds(i, self._rows[0][i], self._rows[1][i])
        return extent

    def _extent(self, places: Array, weights: Array, has_greatest: bool = True) -> Extent:
        least = self._least(places, weights)
        return least, -self._least(places, -weights) if has_greatest else np.inf

    def _least(self, places: Array, weights: Array) -> float:
        """The minimum of Σ weights · d[places]."""
        if not len(places):
            return 0.0
        if self._deadline.has_passed:
            return np.nan
        native, status = self._highs.native, ""
        native.changeColsCost(len(places), places, weights / np.abs(weights).max())
        for _ in range(2):
            status = self._highs.run(self._deadline.left)
            if status == "Optimal" or "nbounded" in status:
                break
            native.clearSolver()
        d = self._highs.point() if status == "Optimal" else None
        native.changeColsCost(len(places), places, 0 * weights)
        if d is None:
            return -np.inf if "nbounded" in status else np.nan
        least = float(weights @ d[places])
        return least if least < -_NOISE * (np.abs(weights) @ np.abs(d[places]) + 0.1) else 0.0


def _without_noise(values: Array, matrix: sp.sparray, constants: Array) -> Array:
    """The values, with 0 for each that is tiny and matters to no row of matrix · values."""
    sizes = sp.csr_array(abs(matrix) @ sp.diags_array(np.abs(values)))
    is_kept, entries = np.abs(values) > _NOISE, sizes.tocoo()
    while True:
        terms = (constants + sizes @ is_kept)[entries.row]
        matters = entries.col[(terms > 0) & (entries.data > _NOISE * terms)]
        if is_kept[matters].all():
            return np.where(is_kept, values, 0.0)
        is_kept[matters] = True


class Ranging:
    """The ranges about an optimal pair (x, z) of a form with no curved cone. All are changes."""

    def __init__(self, form: Form, x: Array, z: Array, deadline: Deadline) -> None:
        self._deadline, self._scaling = deadline, equilibrate(form, with_data=True)
        self._form = form = self._scaling.form
        x = _without_noise(x / self._scaling.columns, form.A, np.abs(form.b))
        z = _without_noise(
            z / self._scaling.rows, form.A.T, np.abs(form.q) + abs(form.P) @ np.abs(x)
        )
        slack, terms = form.b - form.A @ x, abs(form.A) @ np.abs(x) + np.abs(form.b)
        self._is_equality = np.arange(len(z)) < form.cones.zero
        self._is_active = self._is_equality | (slack <= _NOISE * terms)
        self._is_priced = self._is_equality | (self._is_active & (z > 0))
        self._slack = np.where(self._is_active, 0.0, slack)
        self._z = np.where(self._is_priced, z, 0.0)
        #: The pair, with 0 in the place of noise.
        self.x, self.z = self._scaling.restore(x, self._z)
        sizes = np.abs(np.concatenate([self._slack, self._z]))
        #: Whether the simplex method can tell every slack and multiplier from 0.
        self.is_well_scaled = bool(np.all((sizes == 0) | (sizes > _NOISE)))

    @cached_property
    def _duals(self) -> _Polyhedron:
        zeros = np.zeros(len(self._form.q))
        lower = np.where(self._is_equality, -np.inf, -self._z)
        upper = np.where(self._is_active, np.inf, 0.0)
        return _Polyhedron(self._form.A.T, (zeros, zeros), (lower, upper), self._deadline)

    @cached_property
    def _primals(self) -> _Polyhedron:
        free, lower = np.full(len(self._form.q), np.inf), np.where(self._is_priced, 0.0, -np.inf)
        return _Polyhedron(self._form.A, (lower, self._slack), (-free, free), self._deadline)

    def multiplier(self, i: int) -> Extent:
        """How far zᵢ can move and stay optimal."""
        low, high = self._duals.of_entry(i) if self._is_active[i] else (0.0, 0.0)
        return low * self._scaling.rows[i], high * self._scaling.rows[i]

    def right_side(self, i: int) -> Extent:
        """In an LP, how far bᵢ can move while z stays optimal."""
        low, high = self._primals.of_row(i, has_greatest=self._is_priced[i])
        unit = self._scaling.cost * self._scaling.rows[i]
        return (low - self._slack[i]) / unit, high / unit

    def cost(self, j: int) -> Extent:
        """In an LP, how far qⱼ can move while x stays optimal."""
        low, high = self._duals.of_row(j)
        unit = self._scaling.cost * self._scaling.columns[j]
        return -high / unit, -low / unit
