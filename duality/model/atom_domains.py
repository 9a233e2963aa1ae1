"""The domains of CVXPY's atoms, and their values at points a rounding error outside them."""

from collections.abc import Sequence

import cvxpy as cp
import numpy as np
from scipy.special import entr

from duality.model.arrays import Array
from duality.model.internals import geo_mean_factors
from duality.model.symmetry import conjugate_transpose, is_hermitian
from duality.model.trees import is_linear_atom, nodes

#: With a larger exponent than this, a power of an ordinary number may overflow or underflow.
LARGE_EXPONENT = 16
_SPECTRAL = (cp.lambda_max, cp.log_det, cp.tr_inv, cp.von_neumann_entr, cp.quantum_rel_entr)


def is_even_power(atom: cp.Power) -> bool:
    """Check that the exponent is 2, 4, 8, ... Only then does CVXPY define z^p for z < 0."""
    return bool((atom.p_used or 0) > 1 and np.log2(float(atom.p_used)).is_integer())


def _nonnegative_args(atom: cp.Expression) -> tuple[int, ...]:
    if isinstance(atom, cp.Power):
        return () if atom.p_used in (0, 1) or is_even_power(atom) else (0,)
    if isinstance(atom, cp.rel_entr | cp.kl_div):
        return (0, 1)
    if isinstance(atom, cp.quad_over_lin):
        return (1,)
    if type(atom) in (cp.log, cp.entr, cp.xexp) or isinstance(atom, cp.GeoMean):
        return (0,)
    return (0,) if isinstance(atom, cp.Pnorm) and atom.p < 1 else ()


def domain(*roots: cp.Expression) -> list[tuple[cp.Expression, cp.Constraint]]:
    """Return (atom, constraint) for each domain constraint of the atoms in these trees."""
    return [
        (atom, constraint)
        for atom in nodes(*roots)
        if atom.args and not is_linear_atom(atom) and not atom.is_constant()
        for constraint in _domain_of(atom)
    ]


def _domain_of(atom: cp.Expression) -> list[cp.Constraint]:
    args = atom.args
    if isinstance(atom, cp.GeoMean) and not geo_mean_factors(atom).all():
        return list(atom.domain[:1])
    # On a convex argument, an increasing atom is extended to the left by its value at 0.
    found = [
        args[i] >= 0
        for i in _nonnegative_args(atom)
        if args[i].is_concave() and not args[i].is_constant()
    ]
    if isinstance(atom, cp.log1p):
        found.append(args[0] >= -1)
    matrices = args if isinstance(atom, _SPECTRAL) else []
    if isinstance(atom, cp.MatrixFrac):
        matrices = args[1:]
    for matrix in matrices:
        if not isinstance(atom, cp.lambda_max):
            found.append(matrix >> 0)
        if not isinstance(atom, cp.log_det | cp.tr_inv) and not is_hermitian(matrix):
            found.append(matrix == conjugate_transpose(matrix))
    return found


def numeric(atom: cp.Expression, values: Sequence[Array]) -> Array:
    """Evaluate the atom at the nearest arguments inside its domain.

    A solver returns −1e-12 where 0 is meant, and an entropy there should not be −inf. The distance
    moved still counts as infeasibility, through the constraints from `domain`.
    """
    values = list(values)
    for i in _nonnegative_args(atom):
        # A denominator is reflected, since at exactly 0 the atom is infinite.
        values[i] = np.abs(values[i]) if i == 1 else np.maximum(values[i], 0.0)
    if isinstance(atom, cp.log1p):
        values[0] = np.maximum(values[0], -1.0)
    if isinstance(atom, _SPECTRAL):
        values = [hermitian_part(value) for value in values]
    if isinstance(atom, cp.von_neumann_entr):
        return np.asarray(entr(np.maximum(np.linalg.eigvalsh(values[0]), 0.0)).sum())
    if isinstance(atom, cp.tr_inv):
        # CVXPY's own value drops the imaginary part.
        eigenvalues = np.linalg.eigvalsh(values[0])
        return np.asarray(np.sum(1 / eigenvalues) if eigenvalues[0] > 0 else np.inf)
    if isinstance(atom, cp.MatrixFrac):
        return _matrix_fraction(values[0], hermitian_part(values[1]))
    if isinstance(atom, cp.Pnorm) and abs(atom.p) > LARGE_EXPONENT:
        sizes = np.abs(values[0])
        unit = sizes.max() if atom.p > 0 else sizes.min()
        return np.asarray(unit * atom.numeric([sizes / unit]) if 0 < unit < np.inf else unit)
    if isinstance(atom, cp.quad_over_lin) and not np.any(values[1]):
        values[1] = np.ones_like(values[1])
        return np.where(atom.numeric(values) > 0, np.inf, 0.0)
    return np.asarray(atom.numeric(values))


def hermitian_part(matrix: Array) -> Array:
    """Return (M + Mᴴ)/2, over the last two axes."""
    return np.asarray((matrix + np.conj(np.swapaxes(matrix, -1, -2))) / 2)


def _matrix_fraction(z: Array, matrix: Array) -> Array:
    eigenvalues, vectors = np.linalg.eigh(matrix)
    squares = np.abs(vectors.conj().T @ z.reshape(len(matrix), -1)) ** 2
    ratios = squares / np.abs(eigenvalues)[:, None]
    return np.asarray(np.where(squares > 0, ratios, 0.0).sum())
