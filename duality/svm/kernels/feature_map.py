"""An explicit feature map φ, and the test that a kernel is its inner product."""

from collections.abc import Callable
from typing import Any

import numpy as np

from duality.errors import InputError
from duality.model.arrays import Array
from duality.svm.kernels.gram import Gram, as_dense

FeatureMap = Callable[[Any], Any]
#: The kernel is compared with φ on at most this many rows, and may differ by this share.
_MOST_ROWS, _NOISE = 1000, 1e-9


def mapped(feature_map: FeatureMap, X: Any) -> Any:
    """φ may take one point, or else a whole table of them."""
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


def require_match(gram: Gram, features: Any, names: Array) -> None:
    """`names` are the input rows that the features stand for."""
    rows = np.sort(np.random.default_rng(0).permutation(gram.size)[:_MOST_ROWS])
    K, products = gram.block(rows, rows), as_dense(features[rows] @ features[rows].T)
    i, j = np.unravel_index(np.argmax(np.abs(K - products)), K.shape)
    if abs(K[i, j] - products[i, j]) > _NOISE * np.abs(K).max():
        raise InputError(
            f"the kernel is not the feature map's: for rows {names[rows[i]]} and {names[rows[j]]} "
            f"it is {K[i, j]:.10g}, where φ·φ is {products[i, j]:.10g}"
        )
