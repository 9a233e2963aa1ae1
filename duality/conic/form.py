"""The matrix form that every solver is given:

    minimize ½xᵀPx + qᵀx   subject to   b − Ax in K,      with multipliers z in the dual of K

K is a product of zero, nonnegative, second-order, PSD, exponential and power cones, in that
order and in SCS's conventions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.conic.cones.cone import Cone
from duality.conic.cones.exponential import Exponential
from duality.conic.cones.linear import Nonnegative, Zero
from duality.conic.cones.power import Power
from duality.conic.cones.second_order import SecondOrder
from duality.conic.cones.semidefinite import Semidefinite
from duality.model.arrays import Array

_EQUILIBRATION_PASSES = 12


@dataclass(frozen=True)
class Cones:
    """The product K. `zero` and `nonneg` count rows, and `exp` counts cones.

    `soc` has each cone's length, `psd` each matrix's order, and `power` each cone's exponent.
    """

    zero: int
    nonneg: int
    soc: tuple[int, ...] = ()
    psd: tuple[int, ...] = ()
    exp: int = 0
    power: tuple[float, ...] = ()

    @classmethod
    def of(cls, zero: int, nonneg: int, curved: Sequence[Cone]) -> "Cones":
        """Return the product of so many linear rows and these cones, which must be in order."""
        return cls(
            zero,
            nonneg,
            tuple(cone.size for cone in curved if isinstance(cone, SecondOrder)),
            tuple(cone.order for cone in curved if isinstance(cone, Semidefinite)),
            sum(isinstance(cone, Exponential) for cone in curved),
            tuple(cone.exponent for cone in curved if isinstance(cone, Power)),
        )

    def _curved_cones(self) -> list[Cone]:
        return [
            *map(SecondOrder, self.soc),
            *(Semidefinite(n * (n + 1) // 2) for n in self.psd),
            *[Exponential(3)] * self.exp,
            *(Power(3, exponent) for exponent in self.power),
        ]

    @property
    def kinds(self) -> frozenset[str]:
        """The names of the curved (not polyhedral) cones that are present."""
        present = {
            SecondOrder.name: self.soc,
            Semidefinite.name: self.psd,
            Exponential.name: self.exp,
            Power.name: self.power,
        }
        return frozenset(name for name, cones in present.items() if cones)

    @property
    def sizes(self) -> list[int]:
        """The number of rows in each cone, where a linear row counts as a cone of its own."""
        return [1] * (self.zero + self.nonneg) + [cone.size for cone in self._curved_cones()]

    def factors(self) -> Iterator[tuple[Cone, slice]]:
        """Yield each factor of K with its rows. The first two are the linear cones."""
        start = 0
        for cone in Zero(self.zero), Nonnegative(self.nonneg), *self._curved_cones():
            yield cone, slice(start, start + cone.size)
            start += cone.size

    def curved(self) -> Iterator[tuple[str, slice, float]]:
        """Yield each curved cone's name, its rows, and its order or exponent."""
        for cone, rows in islice(self.factors(), 2, None):
            yield cone.name, rows, cone.parameter

    @property
    def linear(self) -> slice:
        """The rows of the nonnegative cone."""
        return slice(self.zero, self.zero + self.nonneg)


@dataclass(frozen=True, eq=False)
class Form:
    """A problem's matrices, in the notation at the top of this file."""

    P: sp.csc_array
    q: Array
    A: sp.csc_array
    b: Array
    cones: Cones

    @classmethod
    def from_cvxpy(cls, data: dict[str, Any]) -> "Form":
        """Read the form from the data that CVXPY compiles for SCS."""
        dims, n = data["dims"], len(data["c"])
        cones = Cones(
            dims.zero, dims.nonneg, tuple(dims.soc), tuple(dims.psd), dims.exp, tuple(dims.p3d)
        )
        matrix, quadratic = sp.csc_array(data["A"]), sp.csc_array(data.get("P", (n, n)))
        matrix.eliminate_zeros()
        quadratic.eliminate_zeros()
        return cls(quadratic, data["c"], matrix, data["b"], cones)

    @property
    def entries(self) -> int:
        """The number of nonzeros in P and A."""
        return int(self.P.nnz + self.A.nnz)


@dataclass(frozen=True, eq=False)
class Scaling:
    """A rescaled form, whose solution (x', z') gives x = columns ∘ x' and z = rows ∘ z'.

    Its objective is `cost` times the original one.
    """

    form: Form
    columns: Array
    rows: Array
    cost: float = 1.0

    def restore(self, x: Array, z: Array) -> tuple[Array, Array]:
        """Return the original form's solution."""
        return self.columns * x, self.rows * z


def equilibrate(form: Form, *, with_data: bool) -> Scaling:
    """Bring the largest entry of every row and column near 1, by Ruiz's method.

    `with_data` also chooses the units of x and of the objective, from the sizes of b and q.
    """
    sizes = form.cones.sizes
    starts = np.cumsum([0, *sizes[:-1]])
    columns, rows = np.ones(len(form.q)), np.ones(len(form.b))
    quadratic, matrix = abs(form.P).tocoo(), abs(form.A).tocoo()
    for _ in range(_EQUILIBRATION_PASSES):
        by_column, by_row = np.zeros(len(columns)), np.zeros(len(rows))
        entries = matrix.data * rows[matrix.row] * columns[matrix.col]
        np.maximum.at(by_column, matrix.col, entries)
        np.maximum.at(by_row, matrix.row, entries)
        curvature = quadratic.data * columns[quadratic.row] * columns[quadratic.col]
        np.maximum.at(by_column, quadratic.col, curvature)
        if sizes:
            # The rows of one curved cone must share a factor.
            by_row = np.repeat(np.maximum.reduceat(by_row, starts), sizes)
        columns /= np.sqrt(np.where(by_column > 0, by_column, 1.0))
        rows /= np.sqrt(np.where(by_row > 0, by_row, 1.0))
    cost = 1.0
    if with_data:
        unit = _typical(rows * form.b) or (_typical(columns * form.q) if form.P.nnz else 0) or 1.0
        columns, rows = columns * unit, rows / unit
        curvature = form.P.diagonal() * columns**2
        cost = 1 / (max(_typical(columns * form.q), _typical(curvature)) or 1.0)
    scaled = replace(
        form,
        P=scaled_by(form.P, cost * columns, columns),
        q=cost * columns * form.q,
        A=scaled_by(form.A, rows, columns),
        b=rows * form.b,
    )
    return Scaling(scaled, columns, rows / cost, cost)


def scaled_by(matrix: sp.csc_array, rows: Array, columns: Array) -> sp.csc_array:
    """Return diag(rows) · matrix · diag(columns)."""
    data = matrix.data * rows[matrix.indices] * np.repeat(columns, np.diff(matrix.indptr))
    return sp.csc_array((data, matrix.indices.copy(), matrix.indptr.copy()), shape=matrix.shape)


def regularized(top: sp.sparray, rows: sp.sparray, shift: float) -> sp.csc_matrix:
    """Return the quasidefinite matrix [top + shift · I, rowsᵀ; rows, −shift · I]."""
    top, rows = top.tocoo(), rows.tocoo()
    height, width = rows.shape
    diagonal, below = np.arange(width + height), rows.row + width
    data = [top.data, rows.data, rows.data, np.where(diagonal < width, shift, -shift)]
    i, j = [top.row, below, rows.col, diagonal], [top.col, rows.col, below, diagonal]
    entries = np.concatenate(data), (np.concatenate(i), np.concatenate(j))
    return sp.csc_matrix(entries, shape=(width + height,) * 2)


def _typical(values: Array) -> float:
    """Return the geometric mean of the largest and the median nonzero magnitude, or 0."""
    sizes = np.abs(values[values != 0])
    return float(np.sqrt(sizes.max() * np.median(sizes))) if len(sizes) else 0.0
