"""Testing and factoring the matrices of quadratic forms.

CVXPY refuses valid Gram matrices, drops small pivots and factors near-singular matrices wrongly,
so none of that is left to it. Everything here works on the matrix scaled to a unit diagonal.
"""

from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
import qdldl
import scipy.linalg as la
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.model.trees import has_parameters
from duality.model.values import Values, dense
from duality.optimality.tolerances import ROUNDING

#: A matrix is still factored with a negative eigenvalue of this share of its largest.
_FAR_FROM_PSD = 1e-10
#: Beyond this condition number, an explicit inverse would cost the checks their accuracy.
MAX_CONDITION = 1e8
#: Added to the unit diagonal of a singular sparse matrix, in turn, until it can be factored.
_SHIFTS = (0.0, 1e-14, 1e-12, _FAR_FROM_PSD)


def is_psd(matrix: Any) -> bool:
    """Whether a Hermitian matrix is PSD to rounding, entry by entry.

    At a unit diagonal, a change of ROUNDING in each entry moves an eigenvalue by at most that share
    of a row's sum. A zero on the diagonal must have a row of zeros.
    """
    diagonal = np.real(matrix.diagonal())
    used = np.flatnonzero(np.ravel(abs(matrix).sum(axis=0)))
    if np.any(diagonal[used] <= 0) or not len(used):
        return not len(used)
    scale = sp.diags_array(diagonal[used] ** -0.5)
    is_sparse = sp.issparse(matrix) and not np.iscomplexobj(matrix)
    unit = scale @ (sp.csr_array(matrix) if is_sparse else dense(matrix))[used][:, used] @ scale
    raised = unit + sp.diags_array(ROUNDING * abs(unit).sum(axis=0))
    try:
        if is_sparse:
            return bool(qdldl.Solver(sp.csc_matrix(raised)).factors()[1].min() > 0)
        la.cholesky(raised)
    except (RuntimeError, ValueError, la.LinAlgError):
        return False
    return True


def square_root(matrix: Any) -> Any | None:
    """R with RᴴR near the matrix, sparse if that is; None if it is far from PSD."""
    diagonal = np.real(matrix.diagonal())
    noise = np.finfo(float).eps * np.abs(diagonal).max(initial=0.0)
    if np.any(diagonal < -noise):
        return None
    scale = np.sqrt(np.where(diagonal > 0, diagonal, max(noise, np.finfo(float).tiny)))
    if sp.issparse(matrix) and not np.iscomplexobj(matrix):
        root = _sparse_root(sp.csc_array(sp.diags(1 / scale) @ matrix @ sp.diags(1 / scale)))
        return None if root is None else sp.csr_array(root @ sp.diags(scale))
    matrix = matrix.toarray() if sp.issparse(matrix) else matrix
    root = _dense_root(matrix / scale / scale[:, None])
    if root is None:
        # Scaling magnifies the rounding in rows that are zero but for it.
        return _dense_root(matrix)
    return root * scale


def _dense_root(matrix: Array) -> Array | None:
    try:
        root = np.asarray(la.cholesky(matrix))
        if np.abs(root.diagonal()).min() ** 2 > 1 / MAX_CONDITION:
            return root
    except la.LinAlgError:
        pass
    eigenvalues, vectors = la.eigh(matrix)
    if eigenvalues[0] < -_FAR_FROM_PSD * eigenvalues[-1]:
        return None
    kept = eigenvalues > len(matrix) * np.finfo(float).eps * eigenvalues[-1]
    kept[-1] = True
    return np.asarray((vectors[:, kept] * np.sqrt(np.abs(eigenvalues[kept]))).conj().T)


def _sparse_root(matrix: sp.csc_array) -> sp.csr_array | None:
    used = np.flatnonzero(abs(matrix).sum(axis=0))
    if not len(used):
        return sp.csr_array((1, matrix.shape[0]))
    block, identity = matrix[used][:, used], sp.eye_array(len(used))
    for shift in _SHIFTS:
        try:
            lower, pivots, order = qdldl.Solver(sp.csc_matrix(block + shift * identity)).factors()
        except (RuntimeError, ValueError):
            continue
        if pivots.min() > 0:
            columns = sp.eye_array(matrix.shape[0], format="csr")[used[order]]
            return sp.csr_array(sp.diags(np.sqrt(pivots)) @ (lower + identity).T @ columns)
    return None


class Gram(cp.psd_wrap):  # type: ignore[misc]
    """A matrix P that we tested to be PSD, with the factors that its quadratic form needs."""

    @property
    def matrix(self) -> cp.Expression:
        return self.args[0]

    @cached_property
    def root(self) -> cp.Constant | None:
        """R with RᵀR = P. None when P is not PSD, or depends on a parameter."""
        if has_parameters(self.matrix):
            return None
        matrix = Values({}).raw(self.matrix)
        root = square_root(matrix) if is_psd(matrix) else None
        return None if root is None else self._constant(root, 0.5)

    @cached_property
    def inverse_root(self) -> cp.Constant | None:
        """R⁻ᵀ. None when P is badly conditioned, or when it would fill in a sparse P."""
        if not isinstance(self.root, Factor) or self.root.shape != self.shape:
            return None
        root = self.root.value
        if sp.issparse(root):
            if root.nnz != self.shape[0]:
                return None
            return self._constant(sp.csr_array(root).power(-1), -0.5)
        singular_values = la.svdvals(root / la.norm(root, axis=0).clip(np.finfo(float).tiny))
        if singular_values[0] ** 2 >= MAX_CONDITION * singular_values[-1] ** 2:
            return None
        return self._constant(np.linalg.inv(root).T, -0.5)

    @cached_property
    def inverse(self) -> cp.Constant | None:
        """P⁻¹, where `inverse_root` exists."""
        if self.inverse_root is None:
            return None
        return self._constant(self.inverse_root.value.T @ self.inverse_root.value, -1.0)

    def _constant(self, value: Any, power: float) -> cp.Constant:
        # CVXPY splits a complex constant into real parts only if its type is exactly Constant.
        return cp.Constant(value) if np.iscomplexobj(value) else Factor(value, self, power)


class Factor(cp.Constant):  # type: ignore[misc]
    """R, R⁻ᵀ or P⁻¹ (power ½, −½ or −1), which remembers its P so that ‖Rv‖² prints as vᵀPv."""

    def __init__(self, value: Any, gram: Gram, power: float) -> None:
        super().__init__(value)
        self.gram, self.power = gram, power
