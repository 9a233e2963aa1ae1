"""The cone of positive semidefinite (PSD) matrices, which is its own dual.

A constraint holds the Hermitian part of its side in the cone. The matrix form holds the upper
triangle, line by line, with √2 on the entries off the diagonal so that inner products are kept.

The face that is orthogonal to a PSD matrix Z has Su = 0 for each u in the range of Z. If those u
are the rows of a *kernel* matrix that contains an identity block, then S is PSD exactly when the
part of S without that block's rows and columns is.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

import cvxpy as cp
import numpy as np
import scipy.linalg as la
import scipy.sparse as sp

from duality.conic.cones.cone import NOISE, Cone, ConeFace, are_finite, nearest_simple
from duality.model.algebra import real
from duality.model.arrays import Array
from duality.model.atom_domains import hermitian_part
from duality.model.tolerances import LAST_BITS, ROUNDING, SIMPLE

#: Only an eigenvalue below this share of the largest can belong to a matrix's null space.
_SINGULAR = 1e-8


class Semidefinite(Cone):
    """The cone of PSD matrices. `size` counts the entries of a triangle."""

    name, constraint_type = "semidefinite", cp.PSD
    is_self_dual = is_matrix = has_lipschitz_violation = True

    @classmethod
    def by_row(cls, constraint: cp.Constraint, arrays: Sequence[Array]) -> Array:
        return np.reshape(arrays[0], (*arrays[0].shape[:-2], -1))

    @classmethod
    def _finite_violation(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        return np.maximum(-cls._margin(constraint, sides), 0.0)

    @classmethod
    def slack(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        if not are_finite(sides):
            return -cls.violation(constraint, sides)
        return cls._margin(constraint, sides)

    @classmethod
    def _margin(cls, constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
        """Return each matrix's least eigenvalue."""
        return np.asarray(np.linalg.eigvalsh(hermitian_part(sides[0]))[..., 0])

    @classmethod
    def is_inside(
        cls,
        constraint: cp.Constraint,
        sides: Sequence[Array],
        terms: Sequence[Array],
        kernel: Array | None = None,
    ) -> bool:
        if not are_finite(terms):
            return False
        matrices, sizes = hermitian_part(sides[0]), hermitian_part(terms[0])
        if kernel is not None and _is_on_face(matrices, sizes, kernel):
            return True
        shape = (-1, *matrices.shape[-2:])
        return all(map(_is_definite, matrices.reshape(shape), sizes.reshape(shape)))

    @classmethod
    def pairing(
        cls, constraint: cp.Constraint, multipliers: Sequence[Array], sides: Sequence[Array]
    ) -> tuple[Array, Array]:
        """Return ⟨Z, S⟩, and Σ |λᵢ vᵢᴴZvᵢ| over the eigenvalues λᵢ and eigenvectors vᵢ of S."""
        if not are_finite(sides):
            return super().pairing(constraint, multipliers, sides)
        eigenvalues, vectors = np.linalg.eigh(hermitian_part(sides[0]))
        weights = np.real(np.conj(vectors) * (multipliers[0] @ vectors)).sum(axis=-2)
        signed = cls._inner_products(constraint, multipliers, sides)
        return signed, np.abs(eigenvalues * weights).sum(axis=-1)

    @classmethod
    def dual_constraint(
        cls, constraint: cp.Constraint, parts: Sequence[cp.Expression]
    ) -> cp.Constraint:
        return parts[0] >> 0

    @classmethod
    def tightened(cls, constraint: cp.Constraint, margin: cp.Expression) -> cp.Constraint:
        matrix = constraint.args[0]
        return matrix - margin * np.broadcast_to(np.eye(matrix.shape[-1]), matrix.shape) >> 0

    @classmethod
    def multiplier_size(cls, part: cp.Expression) -> cp.Expression:
        return cp.sum(real(cp.trace(part)))

    @classmethod
    def rational_dual_map(cls, size: int, exponent: Fraction) -> list[dict[int, Fraction]]:
        """Return the map that halves each entry off the diagonal, which ⟨Y, S⟩ counts twice."""
        one, half = Fraction(1), Fraction(1, 2)
        return [{k: one if flag else half} for k, flag in enumerate(cls(size).centre().tolist())]

    @property
    def order(self) -> int:
        return int(np.sqrt(2 * self.size))

    @property
    def parameter(self) -> float:
        return self.order

    def centre(self) -> Array:
        return np.asarray(np.equal(*np.triu_indices(self.order)), float)

    def packing_factors(self) -> Array:
        return np.where(self.centre(), 1.0, np.sqrt(2))

    def contains(self, s: Array, error: Array) -> bool:
        matrix, errors = unpacked(s), unpacked(error)
        if not np.all((roots := np.sqrt(errors.diagonal())) > 0):
            return False
        margins = np.diag(roots * (errors @ (1 / roots)))
        return bool(la.lapack.dpotrf(matrix - margins)[1] == 0)

    def row_scales(self, sizes: Array) -> Array:
        """Return √(SᵢᵢSⱼⱼ) for the entry Sᵢⱼ."""
        i, j = np.triu_indices(self.order)
        roots = np.sqrt(sizes[i == j])
        return np.asarray(roots[i] * roots[j])

    def _proper_face(self, z: Array, slack: Array) -> ConeFace:
        order, (values, vectors) = self.order, la.eigh(unpacked(z))
        kernel = vectors[:, values > NOISE * min(values[-1], 1.0)].T
        dropped = _pivot_columns(kernel)
        # Where equations alone make S singular, its null space is far more accurate than Z's range.
        values, vectors = la.eigh(unpacked(slack))
        null = vectors[:, : max(len(kernel), np.count_nonzero(values < NOISE * values[-1]))]
        guesses = [la.solve(each[:, dropped], each) for each in (kernel, kernel @ null @ null.T)]
        kernel = next((k for k in map(nearest_simple, guesses) if k is not None), guesses[-1])
        whole = (unpacking(order) != 0).astype(float)
        equations = sp.csr_array(sp.kron(sp.csr_array(kernel), sp.eye_array(order)) @ whole)
        i, j = np.triu_indices(order)
        kept = np.flatnonzero(~np.isin(i, dropped) & ~np.isin(j, dropped))
        return ConeFace(equations, (), Semidefinite(len(kept)) if len(kept) else None, kept)


@lru_cache(16)
def unpacking(order: int) -> sp.csr_array:
    """Return the isometry from a triangle of the matrix form to the whole matrix, flattened."""
    i, j = np.triu_indices(order)
    places, weights = np.arange(len(i)), np.where(i == j, 0.5, np.sqrt(0.5))
    cells = np.append(i * order + j, j * order + i), np.tile(places, 2)
    return sp.csr_array((np.tile(weights, 2), cells), shape=(order**2, len(i)))


def unpacked(rows: Array) -> Array:
    """Return the symmetric matrix that a triangle of the matrix form stands for."""
    order = int(np.sqrt(2 * len(rows)))
    return np.asarray(unpacking(order) @ rows).reshape(order, order)


def simple_kernel(S: Array, small: float = _SINGULAR) -> Array | None:
    """Return a kernel in simple fractions for a nearly singular PSD matrix, or None.

    The null space ends at the largest jump in the small eigenvalues.
    """
    values, vectors = la.eigh(S)
    sizes = np.maximum(np.abs(values), 1e-16 * values[-1])
    jumps = np.where(sizes[:-1] < small * values[-1], sizes[1:] / sizes[:-1], 0.0)
    if not jumps.max(initial=0.0) > 1:
        return None
    kernel = vectors[:, : 1 + np.argmax(jumps)].T
    return nearest_simple(la.solve(kernel[:, _pivot_columns(kernel)], kernel))


def _pivot_columns(rows: Array) -> Array:
    """Return columns on which the rows form a well-conditioned square matrix."""
    return np.asarray(la.qr(rows, mode="r", pivoting=True)[1][: len(rows)])


def _is_on_face(matrix: Array, terms: Array, kernel: Array) -> bool:
    """Check that Su = 0 to rounding for each row u of the kernel, and that the rest is definite.

    The kernel comes from a search, so its identity block and its simple fractions are checked too.
    """
    is_unit = (np.count_nonzero(kernel, axis=0) == 1) & (kernel == 1)
    entries = np.unique(kernel).tolist()
    is_simple = all(float(Fraction(each).limit_denominator(SIMPLE)) == each for each in entries)
    if not (is_simple and is_unit.any(axis=1).all()):
        return False
    if np.any(np.abs(kernel @ matrix) > ROUNDING * (np.abs(kernel) @ terms)):
        return False
    kept = np.delete(np.arange(len(matrix)), is_unit.argmax(axis=1))
    return _is_definite(matrix[np.ix_(kept, kept)], terms[np.ix_(kept, kept)])


def _is_definite(matrix: Array, terms: Array) -> bool:
    """Check one matrix, scaled to a unit diagonal so that no large entry hides a small block."""
    used = terms.diagonal() > 0
    if not np.all(np.abs(matrix[~used]) <= ROUNDING * terms[~used]):
        return False
    root = np.sqrt(terms.diagonal()[used])
    matrix, terms = (each[np.ix_(used, used)] / root / root[:, None] for each in (matrix, terms))
    if not (np.isfinite(matrix).all() and np.isfinite(terms).all()):
        return False
    margin = LAST_BITS * terms.sum(axis=1)
    return not used.any() or bool(np.linalg.eigvalsh(matrix - np.diag(margin))[0] >= 0)
