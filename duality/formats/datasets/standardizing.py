"""Standardizing: each feature less its mean, over its standard deviation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from duality.errors import InputError
from duality.formats.datasets import samples
from duality.formats.text import PathLike
from duality.model.arrays import Array

#: A test file is centred as its training file was, so it may be this many times as large.
_TEST_ALLOWANCE = 10


@dataclass(frozen=True, eq=False)
class Standardizer:
    """There is no `mean` for data that must stay sparse."""

    mean: Array | None
    deviation: Array

    def apply(self, path: PathLike, X: Any) -> Any:
        """May overwrite X."""
        is_dense = isinstance(X, np.ndarray)
        if self.mean is not None and not is_dense:
            if X.shape[0] * X.shape[1] > (limit := _TEST_ALLOWANCE * samples.DENSE_ENTRIES):
                raise InputError(
                    f"{path}: centred, {X.shape[0]:,} rows of {X.shape[1]:,} features are past "
                    f"the limit of {limit:,} entries; leave out --standardize"
                )
            X, is_dense = X.toarray(), True
        values = X if is_dense else X.data
        with np.errstate(over="ignore"):
            values -= 0 if self.mean is None else self.mean
            values /= self.deviation if is_dense else self.deviation[X.indices]
        if np.isinf(values).any():
            raise InputError(f"{path}: a value is too large to standardize")
        return X


def fit_standardizer(X: Any, kept: Array) -> Standardizer:
    """From the rows that are kept. A constant column is not scaled."""
    is_large = X.shape[0] * X.shape[1] > samples.DENSE_ENTRIES
    X = X[kept]
    if not isinstance(X, np.ndarray) and is_large:
        return Standardizer(None, _sparse_deviation(X))
    X = X if isinstance(X, np.ndarray) else X.toarray()
    low, high = X.min(axis=0), X.max(axis=0)
    unit = _unit(low, high)
    X /= unit
    mean, deviation = X.mean(axis=0) * unit, X.std(axis=0) * unit
    return Standardizer(np.where(low == high, low, mean), _usable(deviation, low, high))


def _sparse_deviation(X: Any) -> Array:
    from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis

    low, high = min_max_axis(X, axis=0)
    unit = _unit(low, high)
    X.data /= unit[X.indices]
    return _usable(np.sqrt(mean_variance_axis(X, axis=0)[1]) * unit, low, high)


def _unit(low: Array, high: Array) -> Array:
    """A power of two near each column's size: dividing by it is exact, and squares stay finite."""
    return np.asarray(np.ldexp(0.5, np.frexp(np.maximum(-low, high))[1]))


def _usable(deviation: Array, low: Array, high: Array) -> Array:
    """Rounding gives a constant column a tiny deviation, which must not be blown up to 1."""
    return np.where((low == high) | (deviation == 0), 1.0, deviation)
