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

from duality.model.square_roots import MAX_CONDITION, square_root
from duality.model.tolerances import ROUNDING
from duality.model.trees import has_parameters
from duality.model.values import Values, dense


def is_psd(matrix: Any) -> bool:
    """Check whether a Hermitian matrix is PSD, up to a rounding error in each entry.

    At a unit diagonal, a relative change of ROUNDING in each entry moves an eigenvalue by at most
    ROUNDING times a row's absolute sum. A zero on the diagonal must have a row of zeros.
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


class Gram(cp.psd_wrap):  # type: ignore[misc]
    """A matrix P to be tested for being PSD, with the factors that its quadratic form needs."""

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
