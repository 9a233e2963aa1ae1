"""Reduce a conic form with a linear objective to the shape that suits a Schur-complement solver.

Such a solver factors a dense matrix with a row for each variable. Where the variables are the
entries of a matrix, the dual has far fewer, and is solved instead.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from duality.conic.form import Form
from duality.conic.pivots import distinct_rows, independent_rows, pivots
from duality.model.arrays import Array

#: An entry that elimination leaves at this share of its terms is what rounding left of 0.
_CANCELLED = 1e-13
#: A dependent equation that is missed by this share of its terms contradicts the others.
_CONTRADICTION = 1e-8


class Contradiction(Exception):
    """The equations of one side have no solution. The argument is the status that this suggests."""


@dataclass(frozen=True, eq=False)
class Presolved:
    """A smaller form, with the map `restore` from its (x, z) to those of the original.

    `offset` is the constant that its objective leaves out.
    """

    form: Form
    restore: Callable[[Array, Array], tuple[Array, Array]]
    offset: float = 0.0


def _singleton_rows(form: Form) -> tuple[Array, Array]:
    """Return the cones' rows that hold a single variable, and those variables, without repeats."""
    A = sp.csr_array(form.A)
    rows = np.flatnonzero(np.diff(A.indptr) == 1)
    rows = rows[rows >= form.cones.zero][::-1]
    columns, first = np.unique(A.indices[A.indptr[rows]], return_index=True)
    return rows[first], columns


def schur_orders(form: Form) -> tuple[int, int]:
    """Return how many variables the form and its dual have once their equations are solved."""
    zero, A = form.cones.zero, sp.csr_array(form.A)
    equations, width = len(distinct_rows(A[:zero])), len(distinct_rows(A.T))
    return max(width - equations, 1), max(len(form.b) - zero + equations - width, 1)


def dual_of(form: Form) -> Presolved:
    """Return the dual as a form: minimize bᵀz subject to Aᵀz + q = 0, with z in K.

    K must be its own dual. A row that holds one variable alone has its z solved for, from that
    variable's equation.
    """
    (height, width), zero, A = form.A.shape, form.cones.zero, sp.csr_array(form.A)
    rows, columns = _singleton_rows(form)
    other_rows, other_columns = (
        np.delete(np.arange(height), rows),
        np.delete(np.arange(width), columns),
    )
    entries = A.data[A.indptr[rows]]
    # z = origin + basis · u, where u is z on the other rows.
    identity, origin = sp.eye_array(height, format="csc"), np.zeros(height)
    solved = sp.diags_array(1 / entries) @ A[other_rows][:, columns].T
    basis = sp.csr_array(identity[:, other_rows] - identity[:, rows] @ solved)
    origin[rows] = -form.q[columns] / entries
    dual = Form(
        sp.csc_array((len(other_rows),) * 2),
        basis.T @ form.b,
        sp.csc_array(sp.vstack([-A[other_rows][:, other_columns].T, -basis[zero:]])),
        np.append(form.q[other_columns], origin[zero:]),
        replace(form.cones, zero=len(other_columns)),
    )

    def restore(u: Array, multipliers: Array) -> tuple[Array, Array]:
        x, slacks = np.empty(width), multipliers[len(other_columns) :]
        x[other_columns] = multipliers[: len(other_columns)]
        x[columns] = (form.b[rows] - slacks[rows - zero]) / entries
        return x, origin + basis @ u

    return Presolved(dual, restore, float(form.b @ origin))


def without_equations(form: Form) -> Presolved:
    """Eliminate the form's equations, by the substitution x = origin + basis · ξ."""
    zero, width, A = form.cones.zero, len(form.q), sp.csr_array(form.A)
    if not zero:
        return Presolved(form, lambda x, z: (x, z))
    rows, columns = pivots(A[:zero])
    free, origin = np.delete(np.arange(width), columns), np.zeros(width)
    identity = sp.eye_array(width, format="csc")
    basis = identity[:, free]
    if len(rows):
        factor, rest = splu(sp.csc_array(A[rows][:, columns])), sp.csc_array(A[rows][:, free])
        origin[columns] = factor.solve(form.b[rows])
        blocks = [sp.csc_array((len(rows), 0))]
        for start in range(0, len(free), 256):
            solved = factor.solve(rest[:, start : start + 256].toarray())
            solved[np.abs(solved) < _CANCELLED * np.abs(solved).max(axis=0)] = 0.0
            blocks.append(sp.csc_array(solved))
        basis = basis - identity[:, columns] @ sp.hstack(blocks)
    slacks, terms = form.b - A @ origin, np.abs(form.b) + abs(A) @ np.abs(origin)
    if np.abs(slacks[:zero]).max() > _CONTRADICTION * terms[:zero].max():
        raise Contradiction("infeasible")
    matrix = sp.csc_array(A[zero:] @ basis)
    matrix = matrix.multiply(abs(matrix) > _CANCELLED * (abs(A[zero:]) @ abs(basis)))
    q = basis.T @ form.q
    reduced = Form(
        sp.csc_array((len(free),) * 2),
        np.where(np.abs(q) > _CANCELLED * (abs(basis).T @ np.abs(form.q)), q, 0.0),
        sp.csc_array(matrix),
        np.where(np.abs(slacks) > _CANCELLED * terms, slacks, 0.0)[zero:],
        replace(form.cones, zero=0),
    )

    def restore(xi: Array, z: Array) -> tuple[Array, Array]:
        z = np.append(np.zeros(zero), z)
        if len(rows):
            z[rows] = factor.solve(-(form.q + A.T @ z)[columns], "T")
        return origin + basis @ xi, z

    return Presolved(reduced, restore, float(form.q @ origin))


def without_dependent_columns(form: Form) -> Presolved:
    """Fix at 0, and drop, each variable whose column the others span."""
    kept = distinct_rows(form.A.T)
    kept = kept[independent_rows(form.A[:, kept].T)]

    def restore(xi: Array, z: Array) -> tuple[Array, Array]:
        x = np.zeros(len(form.q))
        x[kept] = xi
        return x, z

    empty = sp.csc_array((len(kept),) * 2)
    return Presolved(replace(form, P=empty, q=form.q[kept], A=form.A[:, kept]), restore)
