"""Standardize features: subtract each one's mean, and divide by its standard deviation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.formats.datasets import samples
from duality.formats.text import PathLike
from duality.model.arrays import Array
from duality.runtime.errors import InputError

#: A test file is centred as its training file was, so it may be this many times as large.
_TEST_ALLOWANCE = 10


@dataclass(frozen=True, eq=False)
class Standardizer:
    """Each feature's mean and deviation. Data that must stay sparse has no `mean`."""

    mean: Array | None
    deviation: Array

    def apply(self, path: PathLike, X: Any) -> Any:
        """Standardize X, possibly in place. `path` names the file in an error."""
        is_dense = isinstance(X, np.ndarray)
        if self.mean is not None and not is_dense:
            if X.shape[0] * X.shape[1] > (limit := _TEST_ALLOWANCE * samples.DENSE_ENTRIES):
                raise InputError(
                    f"{path}: centred, {X.shape[0]:,} rows of {X.shape[1]:,} features are past "
                    f"the limit of {limit:,} entries; split it, or train without --standardize"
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
    """Compute the mean and the deviation of the rows that are kept.

    A constant column is not scaled.
    """
    from sklearn.preprocessing import StandardScaler

    stays_sparse = sp.issparse(X) and X.shape[0] * X.shape[1] > samples.DENSE_ENTRIES
    X = X[kept].toarray() if sp.issparse(X) and not stays_sparse else X[kept]
    ends = X.min(axis=0), X.max(axis=0)
    low, high = (np.ravel(each.toarray() if stays_sparse else each) for each in ends)
    # Dividing by a power of two near each column's size is exact, and keeps its squares finite.
    unit = np.ldexp(0.5, np.frexp(np.maximum(-low, high))[1])
    scaler = StandardScaler(with_mean=not stays_sparse).fit(X / unit)
    # Rounding gives a constant column a tiny deviation, which must not be blown up to 1.
    is_constant = (low == high) | (scaler.var_ == 0)
    mean = None if stays_sparse else np.where(low == high, low, scaler.mean_ * unit)
    return Standardizer(mean, np.where(is_constant, 1.0, np.sqrt(scaler.var_) * unit))
