"""How far the prices, right sides and costs of an LP or QP can move.

The problem is: minimize ½xᵀPx + qᵀx subject to s = b − Ax >= 0, with s = 0 on its first rows. Let
(x, z) be optimal. By complementary slackness the optimal points of the dual and of an LP are

    z + d,  where  Aᵀd = 0,  z + d >= 0 on the inequalities,  and d = 0 wherever s > 0
    x + d,  where  Ad <= s,  and Ad = 0 wherever z ≠ 0 and on the equalities

A price's interval is the extent of dᵢ in the first set. With equation j left out of it, the extent
of −(Aᵀd)ⱼ is how far qⱼ can move while x stays optimal. With row i left out of the second, the
extent of (Ad)ᵢ is how far bᵢ can move while z does. These do not depend on a basis, so degeneracy
does not shorten a range.
"""

from contextlib import suppress
from functools import cached_property
from math import isnan

import numpy as np
import scipy.sparse as sp

from duality.analysis.sensitivity.polyhedron import Polyhedron
from duality.analysis.sensitivity.tableau import Tableau
from duality.conic.form import Form
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline, GaveUp

#: The least and the greatest change; NaN where it was not found.
Extent = tuple[float, float]
#: In the equilibrated problem, what is below this share of its terms is noise.
_NOISE = 1e-10
#: A row with no multiplier is active only if its slack is below this share of its terms.
_TIGHT = 1e-12
#: An equation's residual is measured against its terms plus this, since they may all be noise.
_LEAST_TERMS = 1e-3


def _without_noise(values: Array, matrix: sp.sparray, constants: Array) -> Array:
    """Return the values, with 0 for each that is tiny and matters to no row of matrix · values."""
    sizes = sp.csr_array(abs(matrix) @ sp.diags_array(np.abs(values)))
    is_kept, entries = np.abs(values) > _NOISE, sizes.tocoo()
    while True:
        terms = (constants + sizes @ is_kept)[entries.row]
        matters = entries.col[(terms > 0) & (entries.data > _NOISE * terms)]
        if is_kept[matters].all():
            return np.where(is_kept, values, 0.0)
        is_kept[matters] = True


class Ranging:
    """The ranges about a pair (x, z) of an equilibrated LP or QP. All are changes.

    They are valid if `error` is as small as rounding leaves it.
    """

    def __init__(self, form: Form, x: Array, z: Array, deadline: Deadline) -> None:
        self._form, self._deadline = form, deadline
        self._is_equality = np.arange(len(z)) < form.cones.zero
        #: The pair, with 0 in the place of noise.
        self.x = x = _without_noise(x, form.A, np.abs(form.b))
        costs = np.abs(form.q) + abs(form.P) @ np.abs(x)
        slack, terms = form.b - form.A @ x, abs(form.A) @ np.abs(x) + np.abs(form.b)
        z = np.where(
            self._is_equality | ((z > 0) & (slack <= _NOISE * (terms + _LEAST_TERMS))), z, 0
        )
        self.z = z = _without_noise(z, form.A.T, costs)
        self._is_priced = self._is_equality | (z > 0)
        self._is_active = self._is_priced | (slack <= _TIGHT * terms)
        self._slack = np.where(self._is_active, 0.0, slack)
        misses = np.append(slack - self._slack, form.P @ x + form.q + form.A.T @ z)
        terms = np.append(terms, costs + abs(form.A.T) @ np.abs(z))
        #: The largest relative residual of the KKT conditions.
        self.error = float(np.max(np.abs(misses) / (terms + _LEAST_TERMS), initial=0.0))
        sizes = np.abs(np.concatenate([self._slack, z]))
        #: Whether the simplex method can tell every slack and multiplier from 0.
        self.is_well_scaled = bool(np.all((sizes == 0) | (sizes > _NOISE)))

    @cached_property
    def duals(self) -> Polyhedron:
        """The changes in z that keep it optimal."""
        zeros = np.zeros(len(self._form.q))
        lower = np.where(self._is_equality, -np.inf, -self.z)
        upper = np.where(self._is_active, np.inf, 0.0)
        return Polyhedron(self._form.A.T, (zeros, zeros), (lower, upper), self._deadline)

    @cached_property
    def primals(self) -> Polyhedron:
        """The changes in x that keep it optimal. In a QP they also have Pd = 0."""
        form, free = self._form, np.full(len(self._form.q), np.inf)
        curved = sp.csr_array(form.P)[np.unique(form.P.indices)]
        lower, zeros = np.where(self._is_priced, 0.0, -np.inf), np.zeros(curved.shape[0])
        rows = np.append(lower, zeros), np.append(self._slack, zeros)
        return Polyhedron(sp.vstack([form.A, curved]), rows, (-free, free), self._deadline)

    @cached_property
    def _of_duals(self) -> "_Extents":
        return _Extents(self.duals, self._deadline)

    @cached_property
    def _of_primals(self) -> "_Extents":
        return _Extents(self.primals, self._deadline)

    def multiplier(self, i: int, held: Array) -> Extent:
        """How far zᵢ can move and stay optimal. An end that moves a `held` entry of z is NaN."""
        if not self._is_active[i]:
            return 0.0, 0.0
        if (found := self._of_duals.of_entry(i)) == (0, 0) or not held.any():
            return found
        low, high = (
            np.nan if end.witness is not None and _moves(end.witness, held) else end.value
            for end in self.duals.of_entry(i)
        )
        return low, -high

    def value(self, j: int) -> Extent:
        """How far xⱼ can move and stay optimal."""
        return self._of_primals.of_entry(j)

    def right_side(self, i: int) -> Extent:
        """In an LP, how far bᵢ can move while z stays optimal."""
        if not self._is_priced[i]:
            return self._of_primals.least(i) - self._slack[i], np.inf
        return self._of_primals.of_fixed_row(i)

    def cost(self, j: int) -> Extent:
        """In an LP, how far qⱼ can move while x stays optimal."""
        low, high = self._of_duals.of_fixed_row(j)
        return -high, -low


class _Extents:
    """Extents over a polyhedron: from its tableau, and by an LP for each end that is left."""

    def __init__(self, whole: Polyhedron, deadline: Deadline) -> None:
        self._whole, self._deadline = whole, deadline
        self._height = whole.rows.shape[0] - whole.rows.shape[1]
        self._tableau: Tableau | None = None
        with suppress(GaveUp):
            deadline.check()
            self._tableau = Tableau(whole, deadline)

    def _is_left(self, value: float) -> bool:
        return isnan(value) and not self._deadline.has_passed

    def of_entry(self, j: int) -> Extent:
        low = high = np.nan
        if self._tableau is not None:
            low, high = (self._tableau.least(self._height + j, sign) for sign in (1, -1))
        if self._is_left(low + high):
            low, high = (end.value for end in self._whole.of_entry(j))
        return low, -high

    def least(self, i: int) -> float:
        low = np.nan if self._tableau is None else self._tableau.least(i, 1)
        return self._whole.of_row(i, signs=(1,))[0].value if self._is_left(low) else low

    def of_fixed_row(self, i: int) -> Extent:
        down = up = np.nan
        if self._tableau is not None:
            down, up = self._tableau.reach(i, -1), self._tableau.reach(i, 1)
        if self._is_left(down + up):
            down, up = (-end.value for end in self._whole.of_row(i))
        return -down, up


def _moves(change: Array, entries: Array) -> bool:
    return bool(np.any(np.abs(change[entries]) > _NOISE * np.abs(change).max()))
