"""A certificate that no hard margin exists: weights λ >= 0, not all 0, with Σ λᵢyᵢφ(xᵢ) = 0.

With an intercept, also Σ λᵢyᵢ = 0. Then each class's rows average to the same point.

The weights are a ray of the dual, and the rows that have weight are called the overlap.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.judge.evidence import Bound
from duality.judge.svm_bounds import overlap_bound, overlap_error
from duality.model.arrays import Array
from duality.model.tolerances import KERNEL_SIGNAL, ROUNDING
from duality.svm.kernels.gram import as_dense
from duality.svm.problem.duplicates import first_equal_rows
from duality.svm.problem.sample import Sample

#: The search takes at most this many rows and this many features.
_MOST_ROWS, _MOST_FEATURES = 3000, 3000


@dataclass(frozen=True, eq=False)
class Overlap:
    """The weights λ on some `rows` of the sample."""

    rows: Array
    weights: Array


def find_overlap(sample: Sample, suspects: Array) -> Overlap | None:
    """Look for one point with both labels, and then for an overlap among the `suspects`."""
    first = first_equal_rows(sample.X)
    if (clashes := np.flatnonzero(sample.y != sample.y[first])).size:
        return Overlap(np.array([first[clashes[0]], clashes[0]]), np.ones(2))
    rows = np.sort(np.random.default_rng(0).permutation(suspects)[:_MOST_ROWS])
    features = _features(sample, rows) if len(rows) else None
    if features is None:
        return None
    # The second search is on the few rows that the first one kept, at their own scale.
    for _ in range(2):
        found = _convex_weights(_overlap_equations(features, sample.y[rows], sample.has_intercept))
        if found is None:
            return None
        kept = found > 100 * ROUNDING * found.max()
        rows, features, weights = rows[kept], features[kept], found[kept]
    columns = _overlap_equations(features, sample.y[rows], sample.has_intercept)
    error = float(np.max(np.abs(columns @ weights) / (np.abs(columns) @ weights), initial=0.0))
    return Overlap(rows, weights) if error <= ROUNDING else None


def certify(sample: Sample, overlap: Overlap) -> tuple[Overlap, Bound, float] | None:
    """Have the judge check an overlap. Return it with its bound and error, or None if it fails."""
    rows, has_intercept = overlap.rows, sample.has_intercept
    if (found := _coordinates(sample, rows)) is None:
        return None
    (features, sizes), y, weights = found, sample.y[rows], overlap.weights
    if overlap_error(features, sizes, y * weights, has_intercept) > ROUNDING:
        # The weights may be for other coordinates, whose rounding is another.
        terms = weights @ sizes
        lines = (features[:, terms > 0] / terms[terms > 0]).T
        lines = np.vstack([lines, np.full((int(has_intercept), len(y)), 1 / weights.sum())])
        if (factors := _convex_weights(lines * y * weights)) is None:
            return None
        weights = weights * factors
    if (bound := overlap_bound(features, sizes, y, weights, has_intercept)) is None:
        return None
    return Overlap(rows, weights), bound, overlap_error(features, sizes, y * weights, has_intercept)


def _coordinates(sample: Sample, rows: Array) -> tuple[Array, Array] | None:
    """Return the coordinates that must cancel on these rows, and the size of each entry's terms.

    For a kernel that is not known to be PSD, the coordinates are its values against all rows. If
    those cancel, no w = Σ γⱼφ(xⱼ) separates these rows. The size of a dot product's terms is the
    product of the two lengths.
    """
    if not first_equal_rows(sample.X[rows]).any():
        return np.ones((len(rows), 1)), np.ones((len(rows), 1))
    if not sample.kernel.is_always_psd:
        gram, lengths = sample.problem.gram, sample.problem.lengths
        return gram.block(rows, np.arange(gram.size)), np.outer(lengths[rows], lengths)
    if (features := _features(sample, rows, most=np.inf)) is None:
        return None
    features = features - np.sort(features, 0)[len(rows) // 2] * sample.has_intercept
    return features, np.abs(features)


def _convex_weights(lines: Array) -> Array | None:
    """Return the weights λ >= 0, summing to 1, that minimize ‖lines @ λ‖, by NNLS."""
    from scipy.optimize import nnls

    system = np.vstack([lines, np.ones(lines.shape[1])])
    try:
        target = np.eye(1, len(system), len(lines))[0]
        return np.asarray(nnls(system, target, maxiter=9 * lines.shape[1])[0])
    except (RuntimeError, np.linalg.LinAlgError):
        return None


def _overlap_equations(features: Array, y: Array, has_intercept: bool) -> Array:
    """Return the matrix A for which an overlap has Aλ = 0, with each row scaled to size 1.

    With an intercept the features are centred first, since an offset could hide a difference.
    """
    if has_intercept:
        features = np.column_stack([features - np.sort(features, 0)[len(y) // 2], np.ones(len(y))])
    sizes = np.abs(features).max(axis=0)
    return np.asarray((features[:, sizes > 0] / sizes[sizes > 0]).T * y)


def _features(sample: Sample, rows: Array, most: float = _MOST_FEATURES) -> Array | None:
    """Return coordinates with the same linear dependences as φ, or None if none can be trusted.

    An RBF kernel has none between distinct points, however singular its matrix looks in floats.
    """
    kernel = sample.kernel
    if kernel.name == "rbf":
        return np.ones((len(rows), 1)) if kernel.gamma == 0 else None
    if kernel.name == "linear" or kernel.is_always_psd:
        X = _used_columns(sample.X[rows], most)
        return X if X is None or kernel.name == "linear" else _monomials(X, sample)
    values, vectors = np.linalg.eigh(sample.problem.gram.block(rows, rows))
    is_signal = values > KERNEL_SIGNAL * values[-1]
    if np.any(np.abs(values[~is_signal]) > ROUNDING * values[-1]):
        return None
    # Rotated at random, since a coordinate that is 0 but for rounding could never cancel.
    turn = np.random.default_rng(0).normal(size=(is_signal.sum(),) * 2)
    return np.asarray(vectors[:, is_signal] @ np.linalg.qr(turn)[0])


def _used_columns(X: Any, most: float) -> Array | None:
    X = X[:, np.unique(X.indices)] if sp.issparse(X) else X
    return as_dense(X) if X.shape[1] <= most else None


def _monomials(X: Array, sample: Sample) -> Array | None:
    from sklearn.preprocessing import PolynomialFeatures

    degree, is_full = sample.kernel.degree, sample.kernel.coef0 > 0
    if not (degree and sample.kernel.gamma and X.shape[1]):
        return np.full((len(X), 1), float(is_full or not degree))
    if math.comb(X.shape[1] + degree, degree) > _MOST_FEATURES:
        return None
    X = X - np.sort(X, axis=0)[len(X) // 2] if is_full else X
    powers = PolynomialFeatures((0 if is_full else degree, degree), include_bias=is_full)
    return np.asarray(powers.fit_transform(X / np.abs(X).max(axis=0).clip(1e-300)))
