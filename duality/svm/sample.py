"""The user's training data, checked and centred."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.errors import InputError, UnsupportedError
from duality.model.arrays import Array

#: The features are held as a dense matrix of at most this many entries.
MAX_ENTRIES = 50_000_000


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows that count, as X − centre. `rows` gives their places among the `size` input rows.

    `y` is −1 for `classes[0]` and +1 for `classes[1]`. `caps` is each row's upper bound on α.
    """

    X: Array
    y: Array
    caps: Array
    C: float
    centre: Array
    rows: Array
    size: int
    classes: Array

    @property
    def is_hard(self) -> bool:
        return bool(np.isinf(self.C))

    def spread(self, values: Array, fill: object = 0.0) -> Array:
        """One value for each input row."""
        whole = np.full(self.size, fill, dtype=values.dtype)
        whole[self.rows] = values
        return whole


def prepare(X: Any, y: Any, C: float, sample_weight: Any = None) -> Sample:
    if isinstance(C, bool) or not isinstance(C, Real) or not float(C) > 0:
        raise InputError(f"C must be a positive number, or inf for the hard margin, not {C}")
    features, labels = _features(X), _labels(y)
    if len(labels) != len(features):
        raise InputError(f"X has {len(features)} rows, but y has {len(labels)} labels")
    weights = (
        np.ones(len(labels)) if sample_weight is None else _weights(sample_weight, len(labels))
    )
    rows = np.flatnonzero(weights)
    classes = np.unique(labels[rows])
    if len(classes) != 2:
        shown = ", ".join(map(str, classes[:5])) + ", …" * (len(classes) > 5)
        found = "one class" if len(classes) == 1 else f"{len(classes)} classes"
        raise InputError(f"an SVM needs two classes, and the labels have {found}: {shown}")
    features = features[rows]
    # Moving the origin changes only b, and spares the solvers a large common offset. A column that
    # is mostly zeros stays as it is, and so stays sparse.
    is_dense = 2 * np.count_nonzero(features, axis=0) > len(features)
    centre = np.where(is_dense, np.median(features, axis=0), 0.0)
    signs = np.where(labels[rows] == classes[1], 1.0, -1.0)
    caps = float(C) * weights[rows]
    return Sample(features - centre, signs, caps, float(C), centre, rows, len(labels), classes)


def _features(X: Any) -> Array:
    if sp.issparse(X) and X.shape[0] * X.shape[1] > MAX_ENTRIES:
        raise UnsupportedError(f"X is {X.shape[0]} × {X.shape[1]}, past {MAX_ENTRIES:,} entries")
    try:
        raw = np.asarray(X.toarray() if sp.issparse(X) else X)
        features = raw.astype(float, casting="same_kind" if raw.dtype.kind == "c" else "unsafe")
    except (TypeError, ValueError):
        raise InputError("X must be a table of real numbers, with rows of one length") from None
    if features.ndim != 2 or not features.size:
        raise InputError(
            f"X needs a row for each point and a column for each feature, not shape {raw.shape}"
        )
    if not np.isfinite(features).all():
        row, column = np.argwhere(~np.isfinite(features))[0]
        what = "NaN" if np.isnan(features[row, column]) else "inf"
        raise InputError(f"X holds {what} at row {row}, column {column}")
    return features


def _labels(y: Any) -> Array:
    import pandas as pd

    labels = np.asarray(y)
    labels = labels.ravel() if labels.ndim == 2 and labels.shape[1] == 1 else labels
    if labels.ndim != 1:
        raise InputError(f"y needs one label for each point, not shape {labels.shape}")
    if (missing := np.flatnonzero(pd.isna(labels))).size:
        raise InputError(f"y holds NaN at row {missing[0]}")
    return np.array(labels.tolist()) if labels.dtype == object else labels


def _weights(sample_weight: Any, size: int) -> Array:
    try:
        weights = np.asarray(sample_weight, dtype=float)
    except (TypeError, ValueError):
        raise InputError("sample_weight must hold numbers") from None
    if weights.shape != (size,):
        raise InputError(f"sample_weight has shape {weights.shape}, where ({size},) is needed")
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise InputError(f"sample_weight must be finite and at least 0, and is not at row {bad[0]}")
    return weights
