"""The derivative of each nonlinear atom, as the weights that it passes to its arguments.

A rule takes the atom, its weight w, a `Spread` and its arguments' values. It returns the gradient
of ⟨w, atom⟩ in each argument. For complex entries that is ∂/∂Re + i ∂/∂Im.

At a kink a rule returns the central subgradient, plus `spread` in the directions in which the
subgradients differ. Where there is no finite slope, it returns inf or NaN. CVXPY's own gradients
are not used: they hide kinks, and are missing for several atoms and for every exponent.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, softmax, xlogy

from duality.model.arrays import Array
from duality.model.atom_domains import hermitian_part
from duality.model.internals import Shape, geo_mean_factors

#: Gives an array of any shape: zeros for the central subgradient, or random numbers to show a kink.
Spread = Callable[[Shape], Array]
Rule = Callable[..., list[Array]]
#: Eigenvalues or singular values are equal if they differ by less than this share of the largest.
_EQUAL = 1e-13


def _entrywise(slope: Callable[[Array], Any]) -> Rule:
    return lambda atom, w, spread, z: [w * slope(z)]


def _along_axis(slope: Callable[[Any, Spread, Array], Array]) -> Rule:
    """The rule of an atom that reduces each line along its axis, from its gradient on one line."""

    def rule(atom: Any, w: Array, spread: Spread, z: Array) -> list[Array]:
        axes = range(z.ndim) if atom.axis is None else np.atleast_1d(atom.axis) % z.ndim
        moved = np.moveaxis(z, list(axes), range(len(axes)))
        lines = moved.reshape((-1, atom.size), order="F").T
        slopes = np.transpose([slope(atom, spread, line) for line in lines]) * w.ravel("F")
        return [np.moveaxis(slopes.reshape(moved.shape, order="F"), range(len(axes)), list(axes))]

    return rule


def _sign(z: Array, spread: Spread) -> Array:
    """Return the slope of |z|."""
    return np.where(z == 0, spread(z.shape), z / np.abs(z))


def _ranked(z: Array, weights: Array, spread: Spread, tie: float = 0.0) -> Array:
    """The gradient of Σ weightsₖ · (the kth largest entry of z). Ties share their weights."""
    order = np.argsort(-z, kind="stable")
    group = np.append(0, np.cumsum(-np.diff(z[order]) > tie))

    def mean(values: Array) -> Array:
        return np.asarray((np.bincount(group, values) / np.bincount(group))[group])

    noise, is_uneven = (
        spread(z.shape),
        mean(1.0 * (weights != weights[np.searchsorted(group, group)])) > 0,
    )
    slopes = np.empty(z.shape)
    slopes[order] = mean(weights) + is_uneven * (noise - mean(noise))
    return slopes


def _top(count: float, length: int) -> Array:
    """The weights by rank of the sum of the `count` largest, where that may be a fraction."""
    return np.asarray(np.clip(count - np.arange(length), 0.0, 1.0))


def _largest(z: Array, spread: Spread) -> Array:
    return _ranked(z, _top(1, len(z)), spread)


def _extreme(sign: float) -> Rule:
    """Return the entrywise maximum of several arguments, or with the sign −1 their minimum."""

    def rule(atom: Any, w: Array, spread: Spread, *args: Array) -> list[Array]:
        stacked = sign * np.stack(np.broadcast_arrays(*args))
        is_top = stacked == stacked.max(axis=0)
        shares = is_top * np.exp(spread(stacked.shape))
        return list(w * (shares / shares.sum(axis=0)))

    return rule


def _power(atom: Any, w: Array, spread: Spread, z: Array, p: Array) -> list[Array]:
    """p zᵖ⁻¹, and zᵖ log z in the exponent."""
    return [w * (p * z ** (p - 1.0) if p else 0.0), w * xlogy(z**p, z)]


def _huber(atom: Any, w: Array, spread: Spread, z: Array, M: Array) -> list[Array]:
    """CVXPY's is z² up to M, and 2M|z| − M² beyond."""
    return [2 * w * np.clip(z, -M, M), 2 * w * np.maximum(np.abs(z) - M, 0)]


def _pnorm(atom: Any, spread: Spread, z: Array) -> Array:
    """sign(z) (|z|/‖z‖)ᵖ⁻¹"""
    p = float(atom.original_p)
    if not z.any():
        return spread(z.shape) if p > 1 else np.full(z.shape, np.nan)
    sizes = np.abs(z) / np.abs(z).max()
    return np.asarray(_sign(z, spread) * (sizes / np.linalg.norm(sizes, p)) ** (p - 1))


def _repeated(atom: Any, values: Array, z: Array) -> Array:
    """Return what is shaped like a reducing atom, so that it broadcasts against its argument."""
    return np.reshape(values, np.zeros(z.shape).sum(axis=atom.axis, keepdims=True).shape)


def _norm(atom: Any, w: Array, spread: Spread, z: Array) -> list[Array]:
    """Take all the Euclidean norms at once, unless one is at its kink."""
    lengths = np.sqrt(np.sum(np.abs(z) ** 2, axis=atom.axis, keepdims=True))
    if atom.p == 2 and lengths.all() and np.isfinite(lengths).all():
        return [_repeated(atom, w, z) * z / lengths]
    return _along_axis(_pnorm)(atom, w, spread, z)


def _geo_mean(atom: Any, spread: Spread, z: Array) -> Array:
    """aᵢ Π zᵃ / zᵢ"""
    shares = np.zeros(len(z))
    shares[geo_mean_factors(atom)] = np.array(atom.p, float) / float(sum(atom.p))
    return np.where(shares > 0, shares * np.prod(z**shares) / z, 0.0)


def _product_of_others(z: Array) -> Array:
    before, after = np.cumprod(np.append(1, z[:-1])), np.cumprod(np.append(1, z[:0:-1]))
    return np.asarray(before * after[::-1])


def _cumulative(slope: Callable[[Array, Spread], Array]) -> Rule:
    """Return the rule of a running reduction, from the gradient of one prefix's."""

    def rule(atom: Any, w: Array, spread: Spread, z: Array) -> list[Array]:
        lines = z.ravel() if atom.axis is None or not z.ndim else np.moveaxis(z, atom.axis, -1)
        weights = w.ravel() if lines.ndim == 1 else np.moveaxis(w, atom.axis, -1)
        slopes = np.zeros(lines.shape)
        for place in zip(*np.nonzero(weights), strict=True):
            prefix = (*place[:-1], slice(place[-1] + 1))
            slopes[prefix] += weights[place] * slope(lines[prefix], spread)
        return [slopes.reshape(z.shape) if lines.ndim == 1 else np.moveaxis(slopes, -1, atom.axis)]

    return rule


def _dotsort(atom: Any, w: Array, spread: Spread, z: Array, weights: Array) -> list[Array]:
    """⟨sort z, sort W⟩, where W is padded with zeros."""
    flat, padded = z.ravel(), np.pad(weights.ravel(), (0, z.size - weights.size))
    in_z, in_weights = (
        _ranked(a, -np.sort(-b), spread) for a, b in ((flat, padded), (padded, flat))
    )
    return [w * in_z.reshape(z.shape), w * in_weights[: weights.size].reshape(weights.shape)]


def _quad_over_lin(atom: Any, w: Array, spread: Spread, z: Array, y: Array) -> list[Array]:
    """2z/y, and −‖z‖²/y²"""
    (weights,) = _along_axis(lambda *_: np.ones(z.size // atom.size))(atom, w, spread, z)
    return [2 * weights * z / y, -np.sum(weights * np.abs(z) ** 2) / y**2]


def _quad_form(atom: Any, w: Array, spread: Spread, z: Array, P: Array) -> list[Array]:
    """(P + Pᴴ)z, and zzᴴ"""
    slope = 2 * hermitian_part(P) @ z.ravel()
    return [w * slope.reshape(z.shape), w * np.outer(z, z.conj())]


def _matrix_frac(atom: Any, w: Array, spread: Spread, z: Array, P: Array) -> list[Array]:
    """2P⁻¹Z, and −P⁻¹ZZᴴP⁻¹"""
    solved = np.linalg.solve(hermitian_part(P), z.reshape(len(P), -1))
    return [2 * w * solved.reshape(z.shape), -w * solved @ solved.conj().T]


def _spectral(slope: Callable[[Any, Spread, Array], Array]) -> Rule:
    """U diag(∇f(λ)) Uᴴ, for a symmetric function f of the eigenvalues."""

    def rule(atom: Any, w: Array, spread: Spread, z: Array) -> list[Array]:
        values, U = np.linalg.eigh(hermitian_part(z))
        slopes = np.zeros(z.shape, U.dtype)
        for k in np.ndindex(z.shape[:-2]):
            inner = _diagonal(lambda each: slope(atom, each, values[k]), spread)  # noqa: B023
            slopes[k] = np.reshape(w, z.shape[:-2])[k] * U[k] @ inner @ U[k].conj().T
        return [slopes]

    return rule


def _diagonal(slope: Callable[[Spread], Array], spread: Spread) -> Array:
    """diag(slope). Tied values have no fixed vectors, so the spread fills their whole block."""
    central, spread_out = slope(np.zeros), slope(spread)
    is_tied = central != spread_out
    across = np.triu(np.outer(is_tied, is_tied) * spread((len(central),) * 2), 1)
    return np.asarray(np.diag(spread_out) + across + across.T)


def _top_values(count: float, spread: Spread, values: Array) -> Array:
    return _ranked(values, _top(count, len(values)), spread, _EQUAL * np.abs(values).max())


def _sigma_max(atom: Any, w: Array, spread: Spread, z: Array) -> list[Array]:
    """uvᴴ, for the leading singular vectors."""
    U, values, V = np.linalg.svd(z, full_matrices=False)
    inner = _diagonal(lambda each: _top_values(1, each, values), spread)
    return [w * (U @ inner @ V if values[0] else spread(z.shape))]


def _nuclear_norm(atom: Any, w: Array, spread: Spread, z: Array) -> list[Array]:
    """UVᴴ, and any small matrix between the two null spaces."""
    U, values, V = np.linalg.svd(z)
    rank, inner = int(np.sum(values > _EQUAL * values[0])), spread(z.shape)
    inner[:rank], inner[:, :rank] = 0.0, 0.0
    inner[:rank, :rank] = np.eye(rank)
    return [w * U @ inner @ V]


def _eye_minus_inv(atom: Any, w: Array, spread: Spread, z: Array) -> list[Array]:
    """YᵀWYᵀ, with Y = (I − Z)⁻¹"""
    inverse = np.linalg.inv(np.eye(len(z)) - z).T
    return [inverse @ w @ inverse]


def _flat_between_whole_numbers(z: Array) -> Array:
    return np.where(z == np.round(z), np.nan, 0.0)


#: By the name of the atom's class, since CVXPY does not export them all.
RULES: dict[str, Rule] = {
    "exp": _entrywise(np.exp),
    "log": _entrywise(lambda z: np.where(z > 0, 1 / z, np.nan)),
    "log1p": _entrywise(lambda z: np.where(z > -1, 1 / (1 + z), np.nan)),
    "entr": _entrywise(lambda z: -np.log(z) - 1),
    "xexp": _entrywise(lambda z: (1 + z) * np.exp(z)),
    "logistic": _entrywise(expit),
    "sin": _entrywise(np.cos),
    "cos": _entrywise(lambda z: -np.sin(z)),
    "tan": _entrywise(lambda z: np.cos(z) ** -2),
    "sinh": _entrywise(np.cosh),
    "tanh": _entrywise(lambda z: np.cosh(z) ** -2),
    "asinh": _entrywise(lambda z: 1 / np.hypot(1, z)),
    "atanh": _entrywise(lambda z: 1 / ((1 - z) * (1 + z))),
    "normcdf": _entrywise(lambda z: np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)),
    "one_minus_pos": _entrywise(lambda z: -1.0),
    "floor": _entrywise(_flat_between_whole_numbers),
    "ceil": _entrywise(_flat_between_whole_numbers),
    "sign": _entrywise(lambda z: np.where(z == 0, np.nan, 0.0)),
    "abs": lambda atom, w, spread, z: [w * _sign(z, spread)],
    "maximum": _extreme(1.0),
    "minimum": _extreme(-1.0),
    "Power": _power,
    "huber": _huber,
    "rel_entr": lambda atom, w, spread, x, y: [w * (np.log(x / y) + 1), -w * x / y],
    "kl_div": lambda atom, w, spread, x, y: [w * np.log(x / y), w * (1 - x / y)],
    "max": _along_axis(lambda atom, spread, z: _largest(z, spread)),
    "min": _along_axis(lambda atom, spread, z: _largest(-z, spread)),
    "sum_largest": _along_axis(lambda atom, spread, z: _ranked(z, _top(atom.k, len(z)), spread)),
    "norm1": lambda atom, w, spread, z: [_repeated(atom, w, z) * _sign(z, spread)],
    "norm_inf": _along_axis(lambda atom, spread, z: _largest(abs(z), spread) * _sign(z, spread)),
    "Pnorm": _norm,
    "log_sum_exp": _along_axis(lambda atom, spread, z: softmax(z)),
    "GeoMean": _along_axis(_geo_mean),
    "Prod": _along_axis(lambda atom, spread, z: _product_of_others(z)),
    "cummax": _cumulative(_largest),
    "cumprod": _cumulative(lambda z, spread: _product_of_others(z)),
    "dotsort": _dotsort,
    "quad_over_lin": _quad_over_lin,
    "QuadForm": _quad_form,
    "MatrixFrac": _matrix_frac,
    "lambda_max": _spectral(lambda atom, spread, z: _top_values(1, spread, z)),
    "lambda_sum_largest": _spectral(lambda atom, spread, z: _top_values(atom.k, spread, z)),
    "log_det": _spectral(lambda atom, spread, z: 1 / z),
    "tr_inv": _spectral(lambda atom, spread, z: -1 / z**2),
    "von_neumann_entr": _spectral(lambda atom, spread, z: -np.log(z) - 1),
    "sigma_max": _sigma_max,
    "normNuc": _nuclear_norm,
    "eye_minus_inv": _eye_minus_inv,
}
