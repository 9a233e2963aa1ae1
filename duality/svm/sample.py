"""The user's training data, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.errors import InputError
from duality.model.arrays import Array
from duality.svm.gap import SvmProblem
from duality.svm.kernels.gram import require_psd
from duality.svm.kernels.kernel import Kernel
from duality.svm.kernels.linear import Linear
from duality.wording import listed

#: Squares and their sums must not overflow.
_LARGEST = 1e100
ClassWeight = Mapping[Any, float] | str | None


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows that count, of two classes. `rows` gives their places among the `size` input rows.

    `X` is a C-ordered array or a CSR matrix; with a precomputed kernel it is the kernel matrix.
    `y` is −1 for `classes[0]` and +1 for `classes[1]`. `upper_bounds` has each row's Cᵢ.
    """

    X: Any
    y: Array
    upper_bounds: Array
    rows: Array
    size: int
    classes: Array
    kernel: Kernel
    has_intercept: bool

    @property
    def is_hard(self) -> bool:
        return bool(np.isinf(self.upper_bounds[0]))

    @cached_property
    def problem(self) -> SvmProblem:
        """The SVM on these rows, with its kernel matrix."""
        is_linear, X = self.kernel.name == "linear", self.X
        gram = Linear(X, self.has_intercept) if is_linear else self.kernel.gram(X, X)
        return SvmProblem(gram, self.y, self.upper_bounds, self.has_intercept)

    def spread(self, values: Array, fill: object = 0.0) -> Array:
        """Values for the rows that count, spread over all input rows with `fill` between."""
        whole = np.full((self.size, *values.shape[1:]), fill, dtype=values.dtype)
        whole[self.rows] = values
        return whole

    def test_kernel(self, most: int) -> bool:
        """Refuse a kernel that is not PSD. Returns False if only `most` rows could be tested."""
        if self.kernel.is_always_psd:
            return True
        rows = np.sort(np.random.default_rng(0).permutation(len(self.y))[:most])
        require_psd(self.problem.gram.block(rows, rows), self.rows[rows])
        return len(rows) == len(self.y)


@dataclass(frozen=True, eq=False)
class Training:
    """All input rows, of any number of classes. A row whose upper bound is 0 does not count."""

    X: Any
    labels: Array
    upper_bounds: Array
    kernel: Kernel
    has_intercept: bool = True

    @cached_property
    def classes(self) -> Array:
        """The labels of the rows that count, sorted."""
        return np.unique(self.labels[self.upper_bounds > 0])

    def pair(self, negative: object, positive: object) -> Sample:
        """The sample of just these two classes."""
        is_positive = self.labels == positive
        counts = (is_positive | (self.labels == negative)) & (self.upper_bounds > 0)
        return self._sample(counts, is_positive, np.array([negative, positive]))

    def binary(self, positive: object = None) -> Sample:
        """The sample of `positive` against the rest; by default, the greater of two labels."""
        classes = self.classes
        shown = listed(classes, 5)
        if len(classes) < 2 or (len(classes) > 2 and positive is None):
            found = "one class" if len(classes) == 1 else f"{len(classes)} classes"
            hint = "; name the positive one, to set it against the rest" if len(classes) > 2 else ""
            raise InputError(
                f"an SVM needs two classes, and the labels have {found}: {shown}{hint}"
            )
        places = [i for i, each in enumerate(classes.tolist()) if each == positive]
        if positive is not None and not places:
            raise InputError(f"there is no class {positive}; the labels are {shown}")
        place = places[0] if places else 1
        if len(classes) == 2:
            return self.pair(classes[1 - place], classes[place])
        names = np.array([f"not {classes[place]}", classes[place].item()], dtype=object)
        return self._sample(self.upper_bounds > 0, self.labels == classes[place], names)

    def _sample(self, counts: Array, is_positive: Array, classes: Array) -> Sample:
        rows, X = np.flatnonzero(counts), self.X
        if len(rows) < len(counts):
            X = X[np.ix_(rows, rows)] if self.kernel.name == "precomputed" else X[rows]
        y, upper_bounds = np.where(is_positive[rows], 1.0, -1.0), self.upper_bounds[rows]
        return Sample(
            X, y, upper_bounds, rows, len(counts), classes, self.kernel, self.has_intercept
        )

    def __post_init__(self) -> None:
        if self.kernel.name == "precomputed" and self.X.shape[0] != self.X.shape[1]:
            raise InputError(f"a precomputed kernel matrix must be square, not {self.X.shape}")


def as_points(X: Any, name: str = "X") -> Any:
    """X, checked, as a C-ordered float64 array or a sorted CSR matrix. X is left as it is."""
    try:
        raw = sp.csr_array(X) if sp.issparse(X) else np.asarray(X)
        casting: Any = "same_kind" if raw.dtype.kind == "c" else "unsafe"
        table: Any = raw.astype(float, casting=casting, copy=False)
    except (TypeError, ValueError):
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
    """The labels, checked, as a vector."""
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


def weights_of(sample_weight: Any, size: int) -> Array:
    """The sample weights, checked, as a vector; all 1 if none are given."""
    try:
        weights = np.asarray(1.0 if sample_weight is None else sample_weight, dtype=float)
    except (TypeError, ValueError):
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
    """The factor on C for each class. Balanced gives each class one total weight."""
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
    """Each row's upper bound on α: C times its weight and its class's weight."""
    if isinstance(C, bool) or not isinstance(C, Real) or not float(C) > 0:
        raise InputError(f"C must be a positive number, or inf for the hard margin, not {C}")
    if class_weight is not None:
        classes, codes = np.unique(labels, return_inverse=True)
        weights = weights * class_factors(class_weight, classes, codes, weights)[codes]
    upper_bounds = np.where(weights > 0, float(C), 0.0) * weights
    if np.isfinite(float(C)) and upper_bounds.max() > _LARGEST:
        raise InputError(f"C times a weight is past {_LARGEST:g}; use inf for the hard margin")
    return np.asarray(upper_bounds)
