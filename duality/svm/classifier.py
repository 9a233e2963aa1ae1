"""The decision function that a fit gives, in the user's coordinates and rows."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from duality.model.arrays import Array
from duality.runtime.errors import DualityError, InputError
from duality.svm.kernels.kernel import FeatureMap, Kernel, mapped
from duality.svm.problem.arguments import as_points
from duality.svm.problem.gap import Fit
from duality.svm.problem.machine import NU_SVC, ONE_CLASS, SVC, SVR
from duality.svm.problem.partition import OUTSIDE, UNDECIDED, Partition
from duality.svm.problem.sample import Sample

#: In units of the margin: scores below this are what solvers leave of 0, and so is an interval.
_NOTHING = 1e-9


@dataclass(frozen=True, eq=False)
class Classifier:
    """A fitted SVM. A positive decision value picks `classes[1]`, or for one class an inlier.

    `w` is None unless the features are explicit. `support` holds the ascending 0-based input rows
    with α > 0. Every b in `b_interval` is optimal. `margin` is 1/‖w‖, or with a ν, ρ/‖w‖.

    For each row, `margins` is y times its decision value, which is `edge` on the margin.
    `margin_bounds` encloses that at the true optimum, and `partition` says what follows: outside,
    free, bound or undecided. `alpha_is_unique` is None if that was not settled.

    In a regression, `margins` is ε less the size of the row's error, and `alpha` is negative for a
    row that lies below the function.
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
    kind: str = SVC
    loss: str = "hinge"
    edge: float = 1.0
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
        """The class of each row, or a regression's value."""
        values = self.decision_function(X)
        return values if self.kind == SVR else np.asarray(self.classes[(values > 0).astype(int)])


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
        return self.kernel.expansion(X, self.vectors, svm.support, self.coefficients)


def through(svm: Classifier, feature_map: FeatureMap) -> Classifier:
    """A classifier of features, made to take the points that they came from."""
    assert svm._expansion is not None
    return replace(svm, _expansion=replace(svm._expansion, feature_map=feature_map))


def classifier(
    sample: Sample, fit: Fit, partition: Partition, as_given: bool = False
) -> Classifier:
    """The decision function that a fit gives, in the user's rows and coordinates.

    Another's fit is kept `as_given`. In ours, what is only rounding is tidied away.
    """
    kind, coefficients = sample.machine.kind, sample.machine.net(fit.beta)
    used, shown = np.flatnonzero(coefficients), binding(sample, fit, partition)
    is_flat = np.abs(fit.scores).max() <= _NOTHING * fit.unit or not fit.squared_length
    is_flat = is_flat or fit.has_cancelled
    b, b_interval = _intercept(fit, kind, as_given)
    edge, width = {SVC: 1.0, NU_SVC: fit.rho}.get(kind, 0.0), fit.rho if sample.mass else 1.0
    return Classifier(
        w=None if fit.w is None else fit.w * (as_given or not is_flat) + 0.0,
        b=b,
        alpha=sample.spread(coefficients if kind == SVR else fit.alpha),
        margin=np.inf if is_flat else width * fit.squared_length**-0.5,
        classes=sample.classes,
        support=sample.rows[used],
        partition=sample.spread(partition.kinds[shown], OUTSIDE),
        b_interval=b_interval,
        margins=sample.spread(fit.surplus.reshape(-1, len(sample.y)).min(axis=0) + edge, np.nan),
        margin_bounds=sample.spread(partition.bounds[shown] + edge, np.nan),
        alpha_is_unique=partition.is_unique,
        kind=kind,
        loss="hinge" if fit.problem.softness is None else "squared_hinge",
        edge=edge,
        _expansion=Expansion(
            sample.kernel,
            sample.X[used if sample.kernel.name not in ("linear", "precomputed") else []],
            coefficients[used],
        ),
    )


def binding(sample: Sample, fit: Fit, partition: Partition) -> Array:
    """For each row, the one of its constraints that has the larger α, or else may be tighter."""
    keys = np.where(fit.alpha > 0, -np.inf, partition.bounds[:, 0].clip(-1e300))
    order = np.lexsort((-fit.alpha, keys, sample.points))
    return order[:: sample.machine.copies]


def _intercept(fit: Fit, kind: str, as_given: bool) -> tuple[float, tuple[float, float]]:
    """The decision function's constant, and the interval of those that are optimal."""
    problem, b = fit.problem, fit.b - fit.shift
    is_free = (fit.alpha > 0) & (fit.alpha < problem.upper_bounds)
    if kind == ONE_CLASS:  # Rounding must not make outliers of the rows on the margin.
        b = np.max((fit.margin_errors - fit.surplus)[is_free], initial=0.0) * (not as_given)
        b = float(b) - fit.rho
    offsets = problem.offsets(fit.scores)
    for interval, (rows, _) in zip(offsets, problem.equalities, strict=True):
        if is_free[rows].any():  # A free support vector fixes its group's offset.
            interval[:] = interval.mean()
    low, high = offsets.mean(axis=0) - fit.shift if len(offsets) else (b, b)
    return b, (b, b) if high - low <= _NOTHING * fit.unit else (float(low), float(high))
