"""The value of each atom: CVXPY's own `numeric`, except for the few atoms where that is wrong."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np

from duality.model.arrays import Array
from duality.model.internals import with_args

Numeric = Callable[[list[Array]], Any]


def numeric_of(atom: cp.Expression) -> Numeric:
    """Return the function from the values of the atom's arguments to the atom's value."""
    if isinstance(atom, cp.PnormApprox | cp.GeoMeanApprox) and atom.approx_error:
        atom = _as_given(atom)
    own = _OWN.get(type(atom))
    return atom.numeric if own is None else partial(own, atom)


def _as_given(atom: cp.Expression) -> cp.Expression:
    """Return the atom with the user's exponents, in place of CVXPY's fractions for them."""
    clone = with_args(atom, atom.args)
    if isinstance(atom, cp.PnormApprox):
        clone.p = atom.original_p
    else:
        clone.w = np.asarray(atom.p, float) / float(sum(atom.p))
    return clone


def _tr_inv(atom: cp.Expression, args: list[Array]) -> float:
    """Return tr X⁻¹. CVXPY's version drops the imaginary part of X."""
    is_definite = np.linalg.eigvalsh(args[0])[0] > 0
    return float(np.trace(np.linalg.inv(args[0])).real) if is_definite else np.inf


def _matrix_frac(atom: cp.Expression, args: list[Array]) -> Any:
    """Return the value, or NaN outside the domain, where CVXPY still gives a number."""
    return np.real(atom.numeric(args)) if np.linalg.eigvalsh(args[1])[0] > 0 else np.nan


def _quad_over_lin(atom: cp.Expression, args: list[Array]) -> Any:
    """Return the value, or NaN for a negative divisor, where CVXPY still gives a number."""
    return np.nan if np.any(args[1] < 0) else atom.numeric(args)


def _relative_entropy(atom: cp.Expression, args: list[Array]) -> Any:
    """CVXPY gives inf outside the domain, which an atom around it may turn into a number."""
    return np.where(args[1] < 0, np.nan, atom.numeric(args))


def _eye_minus_inv(atom: cp.Expression, args: list[Array]) -> Any:
    """Return I + X + X² + …, or NaN unless X's spectral radius is below 1, so that it converges."""
    return atom.numeric(args) if np.abs(np.linalg.eigvals(args[0])).max() < 1 else np.nan


_OWN: dict[type, Callable[[cp.Expression, list[Array]], Any]] = {
    cp.tr_inv: _tr_inv,
    cp.rel_entr: _relative_entropy,
    cp.kl_div: _relative_entropy,
    cp.eye_minus_inv: _eye_minus_inv,
    cp.MatrixFrac: _matrix_frac,
    cp.quad_over_lin: _quad_over_lin,
}
