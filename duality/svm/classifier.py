"""The fitted decision function, with its support vectors, in the user's coordinates and rows."""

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

#: Scores and intervals of b that are smaller than this, in units of the margin, count as 0.
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True, eq=False)
class Classifier:
    """A fitted SVM with its support vectors, as found in `SvmReport.svm`.

    Rows count from 0 among the input rows. A positive decision value means `classes[1]`, or for
    one class an inlier.

    Attributes
    ----------
    w : ndarray or None
        The weight vector. It is `None` with a kernel, unless a feature map was given.
    b : float
        The intercept. For one class it is −ρ.
    b_interval : tuple of float
        Every b in this interval is optimal, and `b` is its midpoint.
    margin : float
        The margin's width: 1/‖w‖, or ρ/‖w‖ for a kind with a ν. It is `inf` if w is 0.
    kind, loss : str
        The kind of SVM and its loss, as given to `verify`.
    classes : ndarray
        The negative label, then the positive.
    alpha : ndarray
        The multiplier α of each input row. In a regression it is negative for a row that lies
        below the function.
    support : ndarray
        The rows whose α is not 0, ascending.
    alpha_is_unique : bool or None
        Whether the optimal α is unique, or `None` if that was not settled.
    margins : ndarray
        For each row, y times its decision value. In a regression it is ε minus the size of the
        row's error. A row of weight 0 has NaN.
    edge : float
        The value of `margins` on the margin: 1 for "svc", ρ for "nu-svc", and else 0.
    margin_bounds : ndarray of shape (rows, 2)
        An interval that holds each row's value of `margins` at the true optimum.
    partition : ndarray of str
        What those intervals show of each row: "outside" the margin, so that α = 0 in every
        optimum; "bound", on the wrong side of it, so that α = C; "free", on it with 0 < α < C;
        or "undecided". A row of weight 0 is outside. With the squared hinge α has no upper bound,
        and a row on the wrong side is free.
    undecided : ndarray
        The rows that are "undecided": they may lie on the margin, or just beside it.

    Examples
    --------
    >>> import duality
    >>> svm = duality.svm.verify([[0], [2], [3]], [0, 1, 1], C=10).svm
    >>> svm.w.round(6).tolist(), round(svm.b, 6), svm.support.tolist()
    ([1.0], -1.0, [0, 1])
    >>> svm.partition.tolist()
    ['free', 'free', 'outside']
    >>> svm.predict([[0.5], [1.5]]).tolist()
    [0, 1]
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
        """The rows that may lie on the margin or just beside it, as far as the gap shows."""
        return np.flatnonzero(self.partition == UNDECIDED)

    def decision_function(self, X: Any) -> Array:
        """Return Σ αᵢyᵢK(xᵢ, z) + b, summed over the support vectors, for each point z.

        This is not available on a loaded report, which holds no points.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The points. With a precomputed kernel, their kernel values against all input rows.

        Returns
        -------
        ndarray of shape (rows,)
            The decision values.
        """
        if self._expansion is None:
            raise DualityError("a saved report holds no points or kernel, so it cannot predict")
        return np.asarray(self._expansion.scores(X, self) + self.b)

    def predict(self, X: Any) -> Array:
        """Predict the class of each point, or a regression's value.

        This is not available on a loaded report, which holds no points.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The points. With a precomputed kernel, their kernel values against all input rows.

        Returns
        -------
        ndarray of shape (rows,)
            The predictions. For one class, 1 is an inlier and −1 an outlier.
        """
        values = self.decision_function(X)
        return values if self.kind == SVR else np.asarray(self.classes[(values > 0).astype(int)])


@dataclass(frozen=True, eq=False)
class Expansion:
    """The kernel and support vectors that prediction needs, and that a saved report lacks."""

    kernel: Kernel
    vectors: Any
    coefficients: Array
    feature_map: FeatureMap | None = None

    def scores(self, X: Any, svm: Classifier) -> Array:
        """Return the decision value of each row, without b."""
        X, is_precomputed = as_points(X), self.kernel.name == "precomputed"
        if self.feature_map is not None:
            X = as_points(mapped(self.feature_map, X), "φ(X)")
        width = len(svm.alpha) if is_precomputed else self.vectors.shape[1]
        if X.shape[1] != width:
            raise InputError(f"X has {X.shape[1]} columns, where the classifier takes {width}")
        if svm.w is not None:
            return np.asarray(X @ svm.w)
        return self.kernel.expansion(X, self.vectors, svm.support, self.coefficients)


def with_feature_map(svm: Classifier, feature_map: FeatureMap) -> Classifier:
    """Return a classifier of features, changed to take the points and apply the map itself."""
    assert svm._expansion is not None
    return replace(svm, _expansion=replace(svm._expansion, feature_map=feature_map))


def classifier(
    sample: Sample, fit: Fit, partition: Partition, as_given: bool = False
) -> Classifier:
    """Build the classifier of a fit, in the user's rows and coordinates.

    An audited model is kept `as_given`. Otherwise a w that is 0 up to rounding becomes 0, and one
    class's ρ is lowered by a rounding error.
    """
    kind, coefficients = sample.machine.kind, sample.machine.net(fit.beta)
    used, shown = np.flatnonzero(coefficients), _binding_constraints(sample, fit, partition)
    is_flat = np.abs(fit.scores).max() <= _NEGLIGIBLE * fit.unit or not fit.squared_length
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


def _binding_constraints(sample: Sample, fit: Fit, partition: Partition) -> Array:
    """Return each row's constraint with the larger α, or else the one that may be tighter."""
    keys = np.where(fit.alpha > 0, -np.inf, partition.bounds[:, 0].clip(-1e300))
    order = np.lexsort((-fit.alpha, keys, sample.points))
    return order[:: sample.machine.copies]


def _intercept(fit: Fit, kind: str, as_given: bool) -> tuple[float, tuple[float, float]]:
    """Return the decision function's constant, and the interval of those that are optimal."""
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
    return b, (b, b) if high - low <= _NEGLIGIBLE * fit.unit else (float(low), float(high))
