"""The kernel that the user asks for, by name, as a function, or as an explicit feature map φ.

Pickled estimators name `Kernel` and its fields in this module, so these must keep their names.
"""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.runtime.errors import InputError, UnsupportedError
from duality.svm.kernels.gram import (
    CallableMatrix,
    DotProductMatrix,
    KernelMatrix,
    Stored,
    as_dense,
)
from duality.svm.kernels.rbf import rbf
from duality.svm.threads import all_cores

KernelFunction = Callable[[Any, Any], Any]
_NAMES = ("linear", "poly", "rbf", "sigmoid", "precomputed")
FeatureMap = Callable[[Any], Any]
#: The kernel is compared with φ on at most this many rows, and may differ by this share.
_MOST_ROWS, _NOISE = 1000, 1e-9


@dataclass(frozen=True)
class Kernel:
    """A kernel's name and parameters, or the user's `function`.

    linear   x·z
    poly     (γ x·z + coef0)^degree
    rbf      exp(−γ‖x − z‖²)
    sigmoid  tanh(γ x·z + coef0)
    """

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0
    function: KernelFunction | None = None

    @property
    def is_always_psd(self) -> bool:
        """Whether the kernel's matrix is known to be positive semidefinite on any points."""
        return self.name in ("linear", "rbf") or (self.name == "poly" and self.coef0 >= 0)

    def gram(self, left: Any, right: Any) -> KernelMatrix:
        """Return the matrix K(leftᵢ, rightⱼ). With a precomputed kernel, `left` is that matrix."""
        if self.function is not None:
            return CallableMatrix(left, right, self.function)
        if self.name == "precomputed":
            return Stored(as_dense(left))
        if self.name == "rbf":
            return rbf(left, right, self.gamma)
        return DotProductMatrix(left, right, self._shape)

    def against(self, X: Any, vectors: Any, support: Array) -> KernelMatrix:
        """Return the matrix of new points X against the support `vectors`.

        `support` has their training rows, which a precomputed kernel needs.
        """
        return self.gram(X[:, support] if self.name == "precomputed" else X, vectors)

    def expansion(self, X: Any, vectors: Any, support: Array, coefficients: Array) -> Array:
        """Return Σ coefficientⱼ K(x, vectorⱼ) for each row x of X."""
        if not len(support):
            return np.zeros(X.shape[0])
        with all_cores():
            return self.against(X, vectors, support).scores(coefficients)

    def fading(self, beyond: Array) -> Array:
        """Return the factor on K(x, ·) for more features of x, which are 0 in all other points.

        `beyond` has their sum of squares for each x. They add to distances, but not to products.
        """
        return np.asarray(
            np.exp(-self.gamma * beyond) if self.name == "rbf" else np.ones(len(beyond))
        )

    def _shape(self, products: Array) -> Array:
        if self.name == "linear":
            return products
        base = self.gamma * products + self.coef0
        return np.asarray(np.tanh(base)) if self.name == "sigmoid" else _power(base, self.degree)

    def __str__(self) -> str:
        gamma, coef0 = f"γ = {self.gamma:.6g}", f"coef0 = {self.coef0:g}"
        return {
            "poly": f"polynomial kernel (degree {self.degree}, {gamma}, {coef0})",
            "rbf": f"RBF kernel ({gamma})",
            "sigmoid": f"sigmoid kernel ({gamma}, {coef0})",
        }.get(self.name, f"{self.name} kernel")


def _power(base: Array, degree: int) -> Array:
    """Raise to a whole power by squaring. NumPy's general power is ten times slower."""
    if degree < 2:
        return base if degree else np.ones_like(base)
    square = np.square(_power(base, degree // 2))
    return np.asarray(square * base if degree % 2 else square)


def kernel_for(
    X: Any, weights: Array, kernel: object, gamma: object, degree: object, coef0: object
) -> Kernel:
    """Check the user's kernel arguments, and return the kernel with γ as a number."""
    if callable(kernel):
        return Kernel("callable", function=kernel)
    name = {"polynomial": "poly"}.get(str(kernel).lower(), str(kernel).lower())
    if name not in _NAMES:
        raise UnsupportedError(f"there is no kernel {kernel}; there are {', '.join(_NAMES)}")
    if not isinstance(degree, Integral) or int(degree) < 0:
        raise InputError(f"degree must be a whole number, at least 0, not {degree}")
    if not isinstance(coef0, Real) or not np.isfinite(float(coef0)):
        raise InputError(f"coef0 must be a finite number, not {coef0}")
    if isinstance(gamma, Real) and 0 <= float(gamma) < np.inf:
        value = float(gamma)
    elif not isinstance(gamma, str) or gamma not in ("scale", "auto"):
        raise InputError(f"gamma must be scale, auto or a number that is at least 0, not {gamma}")
    elif gamma == "auto" or name in ("linear", "precomputed"):
        value = 1 / X.shape[1]
    else:
        value = 1 / (X.shape[1] * variance) if (variance := _variance(X, weights)) else 1.0
    return Kernel(name, value, int(degree), float(coef0))


def _variance(X: Any, weights: Array) -> float:
    """Return the variance of all entries of X together. A row of weight 2 counts as two rows."""
    count, shift = weights.sum() * X.shape[1], 0.0
    if sp.issparse(X):
        counts = np.repeat(weights, np.diff(X.indptr))
        mean = counts @ X.data / count
        zeros = weights @ (X.shape[1] - np.diff(X.indptr))
        return float((counts @ (X.data - mean) ** 2 + zeros * mean**2) / count)
    while True:
        moved = X - shift if shift else X
        mean = (weights @ moved).sum() / count
        square = weights @ np.einsum("ij,ij->i", moved, moved) / count
        # A mean that is large against the spread cancels digits, so it is taken out first.
        if shift or not mean**2 > 0.9 * square:
            return max(float(square - mean**2), 0.0)
        shift = mean


def mapped(feature_map: FeatureMap, X: Any) -> Any:
    """Return φ(X), where φ may take either one point or a whole table of them."""
    try:
        takes_a_point = np.ndim(feature_map(as_dense(X[:1])[0])) == 1
    except Exception:
        takes_a_point = False
    try:
        features = [*map(feature_map, as_dense(X))] if takes_a_point else feature_map(X)
        count = np.shape(features)[0]
    except Exception as error:
        raise InputError(f"the feature map failed: {error!r}") from error
    if count != X.shape[0]:
        raise InputError(f"the feature map gave {count} rows for {X.shape[0]} points")
    return features


def require_match(gram: KernelMatrix, features: Any, names: Array) -> None:
    """Raise unless K(x, z) = φ(x)·φ(z) on a sample of rows. `names` has the user's row numbers."""
    rows = np.sort(np.random.default_rng(0).permutation(gram.size)[:_MOST_ROWS])
    K, products = gram.block(rows, rows), as_dense(features[rows] @ features[rows].T)
    i, j = np.unravel_index(np.argmax(np.abs(K - products)), K.shape)
    if abs(K[i, j] - products[i, j]) > _NOISE * np.abs(K).max():
        raise InputError(
            f"the kernel is not the feature map's: for rows {names[rows[i]]} and {names[rows[j]]} "
            f"it is {K[i, j]:.10g}, where φ·φ is {products[i, j]:.10g}"
        )
