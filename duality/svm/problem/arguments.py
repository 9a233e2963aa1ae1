"""Validation of the user's points, labels, weights and C."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.runtime.errors import InputError
from duality.svm.problem.machine import ONE_CLASS, SVR

#: Squares and their sums must not overflow.
_LARGEST = 1e100
ClassWeight = Mapping[Any, float] | str | None


def as_points(X: Any, name: str = "X") -> Any:
    """Check X, and return it as a C-ordered float64 array or a sorted CSR matrix.

    X itself is not changed. `name` is what an error calls it.
    """
    try:
        raw = sp.csr_array(X) if sp.issparse(X) else np.asarray(X)
        casting: Any = "same_kind" if raw.dtype.kind == "c" else "unsafe"
        table: Any = raw.astype(float, casting=casting, copy=False)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"{name} must be a table of real numbers, with rows of one length"
        ) from None
    if table.ndim != 2 or 0 in table.shape:
        raise InputError(
            f"{name} needs a row for each point and a column for each feature, "
            f"not shape {table.shape}"
        )
    if sp.issparse(table) and not table.has_canonical_format:
        table = table.copy()
        table.sum_duplicates()
    values = table.data if sp.issparse(table) else table
    if values.size and not -_LARGEST < values.min() <= values.max() < _LARGEST:
        entries = sp.coo_array(table)
        k = np.flatnonzero(~(np.abs(entries.data) < _LARGEST))[0]
        what = "NaN" if np.isnan(entries.data[k]) else f"{entries.data[k]:g}"
        limit = f"; the limit is {_LARGEST:g}" if np.isfinite(entries.data[k]) else ""
        raise InputError(
            f"{name} holds {what} at row {entries.row[k]}, column {entries.col[k]}{limit}"
        )
    return table if sp.issparse(table) else np.ascontiguousarray(table)


def labels_of(y: Any, size: int) -> Array:
    """Check that y has one label for each of `size` points, and return it as a vector."""
    labels = np.asarray(y)
    labels = labels.ravel() if labels.ndim == 2 and labels.shape[1] == 1 else labels
    if labels.ndim != 1:
        raise InputError(f"y needs one label for each point, not shape {labels.shape}")
    if len(labels) != size:
        raise InputError(f"X has {size} rows, but y has {len(labels)} labels")
    if labels.dtype.kind in "fO":
        import pandas as pd

        if (missing := np.flatnonzero(pd.isna(labels))).size:
            raise InputError(f"y holds NaN at row {missing[0]}")
    return np.array(labels.tolist()) if labels.dtype == object else labels


def values_of(y: Any, size: int) -> Array:
    """Check a regression's target values, and return them as a vector of floats."""
    labels = labels_of(y, size)
    if labels.dtype.kind not in "biuf":
        raise InputError(f"a regression needs numbers in y, not {str(labels[0])!r:.40}")
    values = labels.astype(float)
    if (bad := np.flatnonzero(np.abs(values) >= _LARGEST)).size:
        raise InputError(f"y holds {values[bad[0]]:g} at row {bad[0]}; the limit is {_LARGEST:g}")
    return values


def labels_for(kind: str, y: Any, size: int) -> Array:
    """Check y for this kind of SVM, and return classes, target values, or for one class all 1."""
    if (y is None) != (kind == ONE_CLASS):
        raise InputError(f"the kind {kind} {'needs' if y is None else 'takes no'} y")
    return np.ones(size) if y is None else (values_of if kind == SVR else labels_of)(y, size)


def weights_of(sample_weight: Any, size: int) -> Array:
    """Check the sample weights, and return them as a vector. They are all 1 if none are given."""
    try:
        weights = np.asarray(1.0 if sample_weight is None else sample_weight, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InputError("sample_weight must hold numbers") from None
    if weights.shape not in ((size,), ()):
        raise InputError(f"sample_weight has shape {weights.shape}, where ({size},) is needed")
    weights = np.full(size, weights)
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise InputError(f"sample_weight must be finite and at least 0, and is not at row {bad[0]}")
    if not weights.any():
        raise InputError("every sample weight is zero")
    return weights


def class_factors(class_weight: ClassWeight, classes: Array, codes: Array, weights: Array) -> Array:
    """Return the factor on C for each class. "balanced" gives all classes the same total weight.

    `codes` has each row's index in `classes`, and `weights` its sample weight.
    """
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(codes, weights)
        return np.asarray(
            totals.sum() / np.count_nonzero(totals) / np.where(totals, totals, np.inf)
        )
    given = {} if class_weight is None else class_weight
    if not isinstance(given, Mapping):
        raise InputError(f"class_weight must be balanced, or a weight by label, not {class_weight}")
    names = classes.tolist()
    if (unknown := [each for each in given if each not in names]) and set(names) - set(given):
        raise InputError(f"class_weight names the class {unknown[0]!r}, which y does not have")
    factors = [given.get(name, 1.0) for name in names]
    if not all(isinstance(each, Real) and 0 <= float(each) < np.inf for each in factors):
        raise InputError(f"each class weight must be a finite number, at least 0: {class_weight}")
    return np.array(factors, dtype=float)


def upper_bounds_of(C: object, labels: Array, weights: Array, class_weight: ClassWeight) -> Array:
    """Return each row's upper bound on α: C times its sample weight and its class's weight."""
    if isinstance(C, bool) or not isinstance(C, Real) or not float(C) > 0:
        raise InputError(f"C must be a positive number, or inf for the hard margin, not {C}")
    if class_weight is not None:
        classes, codes = np.unique(labels, return_inverse=True)
        weights = weights * class_factors(class_weight, classes, codes, weights)[codes]
    upper_bounds = np.where(weights > 0, float(C), 0.0) * weights
    if np.isfinite(float(C)) and upper_bounds.max() > _LARGEST:
        raise InputError(f"C times a weight is past {_LARGEST:g}; use inf for the hard margin")
    return np.asarray(upper_bounds)
