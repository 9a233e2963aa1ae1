"""The linear space that a variable lives in: real, complex, symmetric, diagonal or sparse."""

from collections.abc import Iterable, Mapping

import cvxpy as cp
import numpy as np

from duality.model.arrays import Array
from duality.model.atom_domains import hermitian_part


def is_self_adjoint(variable: cp.Variable) -> bool:
    """Check whether the variable is declared symmetric or Hermitian."""
    return bool(variable.attributes["symmetric"] or variable.attributes["hermitian"])


def pattern(variable: cp.Variable) -> tuple[Array, ...] | None:
    """Return the indices that may be nonzero in a diagonal or sparse variable, and else None."""
    if variable.attributes["diag"]:
        return tuple(np.diag_indices(variable.shape[0]))
    return None if variable.sparse_idx is None else tuple(variable.sparse_idx)


def is_plain(variable: cp.Variable) -> bool:
    """Check whether the variable's entries vary independently of each other."""
    return not is_self_adjoint(variable) and pattern(variable) is None


def space_text(variable: cp.Variable) -> str:
    """Return an adjective for the space, such as "symmetric ", or "" for plain real entries."""
    if is_self_adjoint(variable):
        return "Hermitian " if variable.is_complex() else "symmetric "
    if pattern(variable) is not None:
        return "diagonal " if variable.attributes["diag"] else "sparse "
    if variable.is_complex():
        return "imaginary " if variable.attributes["imag"] else "complex "
    return ""


def project(variable: cp.Variable, value: Array) -> Array:
    """Return the nearest value in the variable's space."""
    value = np.reshape(value, variable.shape, order="F")
    if variable.attributes["imag"]:
        value = 1j * np.imag(value)
    value = np.asarray(value, complex) if variable.is_complex() else np.real(value).astype(float)
    if is_self_adjoint(variable):
        return hermitian_part(value)
    entries = pattern(variable)
    if entries is not None:
        kept = np.zeros_like(value)
        kept[entries] = value[entries]
        return kept
    return np.asarray(value)


def complete(point: Mapping[int, Array], variables: Iterable[cp.Variable]) -> dict[int, Array]:
    """Project a point onto each variable's space, with 0 for a variable that it leaves out."""
    return {v.id: project(v, point.get(v.id, np.zeros(v.shape))) for v in variables}
