"""The classifier that a fit gives, in the user's coordinates and rows."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from duality.errors import DualityError, InputError
from duality.model.arrays import Array
from duality.svm.gap import Fit
from duality.svm.kernels.kernel import FeatureMap, Kernel, mapped
from duality.svm.partition import OUTSIDE, UNDECIDED, Partition
from duality.svm.sample import Sample, as_points
from duality.svm.threads import all_cores

#: In units of the margin: scores below this are what solvers leave of 0, and so is an interval.
_NOTHING = 1e-9


@dataclass(frozen=True, eq=False)
class Classifier:
    """A positive decision value picks `classes[1]`. `w` is None unless the features are explicit.

    `support` holds the ascending 0-based input rows with α > 0. Every b in `b_interval` is optimal.
    `margin` is 1/‖w‖. For each row, `margins` is y times its decision value, `margin_bounds`
    encloses that at the true optimum, and `partition` says what follows: outside, free, bound or
    undecided. `alpha_is_unique` is None if that was not settled.
    """

    w: Array | None
    b: float
    alpha: Array
    margin: float
    classes: Array
    support: Array
    partition: Array
    b_interval: tuple[float, float]
    margins: Array
    margin_bounds: Array
    alpha_is_unique: bool | None
    _expansion: "Expansion | None" = field(default=None, repr=False)

    @property
    def undecided(self) -> Array:
        """The rows that the gap cannot place."""
        return np.flatnonzero(self.partition == UNDECIDED)

    def decision_function(self, X: Any) -> Array:
        """Σ αᵢyᵢK(xᵢ, z) + b over the support vectors, for each row z.

        With a precomputed kernel, z holds the kernel's values against all the input rows.
        """
        if self._expansion is None:
            raise DualityError("a saved report holds no points or kernel, so it cannot predict")
        return np.asarray(self._expansion.scores(X, self) + self.b)

    def predict(self, X: Any) -> Array:
        """The class of each row."""
        return np.asarray(self.classes[(self.decision_function(X) > 0).astype(int)])


@dataclass(frozen=True, eq=False)
class Expansion:
    """What prediction needs beyond the figures that a report saves."""

    kernel: Kernel
    vectors: Any
    coefficients: Array
    feature_map: FeatureMap | None = None

    def scores(self, X: Any, svm: Classifier) -> Array:
        """The decision value of each row, without b."""
        X, is_precomputed = as_points(X), self.kernel.name == "precomputed"
        if self.feature_map is not None:
            X = as_points(mapped(self.feature_map, X), "φ(X)")
        width = len(svm.alpha) if is_precomputed else self.vectors.shape[1]
        if X.shape[1] != width:
            raise InputError(f"X has {X.shape[1]} columns, where the classifier takes {width}")
        if svm.w is not None:
            return np.asarray(X @ svm.w)
        if not len(svm.support):
            return np.zeros(X.shape[0])
        with all_cores():
            gram = self.kernel.gram(X[:, svm.support] if is_precomputed else X, self.vectors)
            return gram.scores(self.coefficients)


def through(svm: Classifier, feature_map: FeatureMap) -> Classifier:
    """A classifier of features, made to take the points that they came from."""
    assert svm._expansion is not None
    return replace(svm, _expansion=replace(svm._expansion, feature_map=feature_map))


def classifier(sample: Sample, fit: Fit, partition: Partition) -> Classifier:
    """The classifier that a fit gives, in the user's rows and coordinates."""
    used, (low, high) = np.flatnonzero(fit.beta), fit.problem.intercepts(fit.scores)
    is_flat = np.abs(fit.scores).max() <= _NOTHING or not fit.squared_length
    # A free support vector fixes b.
    is_fixed = high - low <= _NOTHING or np.any(
        (fit.alpha > 0) & (fit.alpha < fit.problem.upper_bounds)
    )
    low, high = (fit.b, fit.b) if is_fixed else (low, high)
    return Classifier(
        w=None if fit.w is None else fit.w * (not is_flat) + 0.0,
        b=fit.b - fit.shift,
        alpha=sample.spread(fit.alpha),
        margin=np.inf if is_flat else fit.squared_length**-0.5,
        classes=sample.classes,
        support=sample.rows[used],
        partition=sample.spread(partition.kinds, OUTSIDE),
        b_interval=(low - fit.shift, high - fit.shift),
        margins=sample.spread(fit.margins, np.nan),
        margin_bounds=sample.spread(partition.bounds, np.nan),
        alpha_is_unique=partition.is_unique,
        _expansion=Expansion(
            sample.kernel,
            sample.X[used if sample.kernel.name not in ("linear", "precomputed") else []],
            fit.beta[used],
        ),
    )
