"""Move a quadratic objective into a cone, for a solver that takes only linear objectives.

    ½‖Rx‖² <= t      is      ‖(t/c − c/2, Rx)‖ <= t/c + c/2,      best conditioned at c = ‖Rx‖

CVXPY gives the argument of each sum of squares a new variable, defined by an equation. Those
variables are eliminated here, since inside a cone they only double its size.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from duality.conic.form import Form
from duality.model.arrays import Array
from duality.model.square_roots import square_root


@dataclass(frozen=True, eq=False)
class Linearized:
    """A form with a linear objective. `restore` takes its (x, z) to the original's."""

    form: Form
    restore: Callable[[Array, Array], tuple[Array, Array]]


def linearized(form: Form) -> Linearized:
    """Return the form with any quadratic objective moved into a second-order cone."""
    if not form.P.nnz:
        return Linearized(form, lambda x, z: (x, z))
    (height, n), cones, by_row = form.A.shape, form.cones, sp.csr_array(form.A)
    named, rows, pivots = _defined_variables(form)
    kept, others = np.setdiff1d(np.arange(n), named), np.setdiff1d(np.arange(height), rows)
    # x = shift + basis · x[kept]
    identity, shift = sp.eye_array(n, format="csc"), np.zeros(n)
    shift[named] = form.b[rows] / pivots
    solved = sp.diags_array(-1 / pivots) @ by_row[rows][:, kept] if len(rows) else by_row[:0, kept]
    basis = identity[:, kept] + identity[:, named] @ solved
    root = sp.csr_array(square_root(form.P))
    curved = form.P.diagonal() > 0
    pull = np.sum(form.q[curved] ** 2 / form.P.diagonal()[curved])
    c = float(np.clip(np.sqrt(pull + np.sum((root @ shift) ** 2)), 1.0, 100.0))
    cone = sp.block_array([[None, -np.ones((2, 1)) / c], [-root @ basis, None]], format="csr")
    rest = sp.hstack([by_row[others][:, kept], sp.csr_array((len(others), 1))], format="csr")
    at = cones.zero - len(rows) + cones.nonneg + sum(cones.soc)

    def restore(x: Array, z: Array) -> tuple[Array, Array]:
        whole, multipliers = shift + basis @ x[:-1], np.zeros(height)
        multipliers[others] = np.delete(z, np.s_[at : at + cone.shape[0]])
        multipliers[rows] = -(form.P @ whole + form.q)[named] / pivots
        return whole, multipliers

    conic = Form(
        sp.csc_array((len(kept) + 1,) * 2),
        np.append(basis.T @ form.q, 1.0),
        sp.csc_array(sp.vstack([rest[:at], cone, rest[at:]])),
        np.insert(form.b[others], at, [c / 2, -c / 2, *(root @ shift)]),
        replace(cones, zero=cones.zero - len(rows), soc=(*cones.soc, cone.shape[0])),
    )
    return Linearized(conic, restore)


def _defined_variables(form: Form) -> tuple[Array, Array, Array]:
    """Find the variables that occur only in their own square and in one equation.

    Returns their columns, the rows of those equations, and their coefficients there.
    """
    is_lone = (
        (np.diff(form.A.indptr) == 1) & (np.diff(form.P.indptr) == 1) & (form.P.diagonal() > 0)
    )
    columns = np.flatnonzero(is_lone)
    columns = columns[form.A.indices[form.A.indptr[columns]] < form.cones.zero]
    rows, first = np.unique(form.A.indices[form.A.indptr[columns]], return_index=True)
    return columns[first], rows, form.A.data[form.A.indptr[columns[first]]]
