"""Evidence that a matrix M is PSD: a basis T in which TMTᵀ is diagonally dominant.

Where M is clearly definite, T is a rounded inverse of its Cholesky factor. The rest is eliminated
exactly, which leaves a Schur complement to treat in the same way, or zeros.
"""

import numpy as np
import scipy.linalg as la
from flint import fmpq, fmpq_mat

from duality.judge.proof.checker import Basis
from duality.model.arrays import Array

#: With a unit diagonal, a pivot below the first of these that works is left to exact arithmetic.
_UNCLEAR = (1e-14, 1e-11)
#: The bits that are kept of T after the point. Its diagonal is at least 1.
_BITS = 30
_REFINEMENTS = 3


def basis_for(matrix: fmpq_mat) -> Basis | None:
    """Return a basis T in which each vector uses a new index; None if M is not found PSD."""
    change = _change_of_basis(matrix)
    if change is None:
        return None
    return [{j: entry for j, entry in enumerate(line) if entry != 0} for line in change.tolist()]


def is_dominant(matrix: fmpq_mat) -> bool:
    """Check whether the matrix is diagonally dominant, and so needs no basis."""
    lines = matrix.numer_denom()[0].tolist()
    return all(2 * line[i] >= sum(map(abs, line)) for i, line in enumerate(lines))


def _change_of_basis(matrix: fmpq_mat) -> fmpq_mat | None:
    n = matrix.nrows()
    if is_dominant(matrix):
        return _identity_rows(list(range(n)), n)
    if (unit := _unit_diagonal(matrix)) is None:
        return None
    for level in _UNCLEAR:
        _, order, rank, _ = la.lapack.dpstrf(unit[0], tol=level, lower=True)
        clear, rest = (
            _identity_rows((part - 1).tolist(), n) for part in (order[:rank], order[rank:])
        )
        block = clear * matrix * clear.transpose()
        if (first := _inverse_factor(block)) is not None:
            break
    else:
        return None
    if rank == n:
        return first * clear
    # These vectors are orthogonal to the clear ones, in the inner product that M defines.
    rest -= block.solve(clear * matrix * rest.transpose()).transpose() * clear
    if (second := _change_of_basis(rest * matrix * rest.transpose())) is None:
        return None
    return fmpq_mat((first * clear).tolist() + (second * rest).tolist())


def _identity_rows(indices: list[int], width: int) -> fmpq_mat:
    """Return these rows of the identity matrix."""
    rows = fmpq_mat(len(indices), width)
    for k, j in enumerate(indices):
        rows[k, j] = 1
    return rows


def _unit_diagonal(matrix: fmpq_mat) -> tuple[Array, list[int]] | None:
    """Return SMS in floats, with a diagonal near 1 or at 0, and the powers of 2 in S.

    S is diagonal. Returns None if a minor of order 1 or 2 is negative.
    """
    lines = [list(map(int, line)) for line in matrix.numer_denom()[0].tolist()]
    diagonal = [line[i] for i, line in enumerate(lines)]
    halves = [entry.bit_length() // 2 for entry in diagonal]
    if min(diagonal) < 0 or any(
        entry * entry > diagonal[i] * diagonal[j]
        for i, line in enumerate(lines)
        for j, entry in enumerate(line[:i])
    ):
        return None
    pairs = zip(lines, halves, strict=True)
    near = [
        [entry / (1 << (h + k)) for entry, k in zip(line, halves, strict=True)] for line, h in pairs
    ]
    return np.array(near), [max(halves) - h for h in halves]


def _inverse_factor(matrix: fmpq_mat) -> fmpq_mat | None:
    """Return a lower triangular T for a definite matrix. Each round brings TMTᵀ nearer to I."""
    change = _identity_rows(list(range(matrix.nrows())), matrix.nrows())
    for _ in range(_REFINEMENTS):
        if (unit := _unit_diagonal(matrix)) is None:
            return None
        (near, powers), identity = unit, np.eye(matrix.nrows())
        try:
            inverse = la.solve_triangular(la.cholesky(near, lower=True), identity, lower=True)
        except la.LinAlgError:
            return None
        lines = np.rint(np.ldexp(inverse, _BITS)).tolist()
        step = fmpq_mat(
            [[fmpq(int(v) << k) for v, k in zip(line, powers, strict=True)] for line in lines]
        )
        change, matrix = step * change, step * matrix * step.transpose()
        if is_dominant(matrix):
            return change
    return None
