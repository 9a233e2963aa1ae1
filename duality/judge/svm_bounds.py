"""Bounds on the optimum of an SVM or of a logistic regression, from witnesses checked here.

Every SVM is a case of

    minimize  ½‖w‖² − mass·ρ + Σ Cᵢξᵢ   subject to  yᵢ(w·φ(xᵢ) + b − tᵢ) >= ρ − ξᵢ,  ξ >= 0
    maximize  tᵀβ − ½βᵀKβ               subject to  0 <= y∘β <= C,  Σ β = 0,  Σ y∘β = mass

Any classifier bounds the optimum from above, and a feasible β from below, if K is PSD. Where K is
only within a distance δ of a PSD matrix, the bounds are for that matrix: no score Kβ moves by more
than δ‖β‖, nor βᵀKβ by more than δ‖β‖², and their errors include that.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.linalg import lapack
from scipy.special import entr, log_softmax

from duality.judge.evidence import Basis, Bound, Claim
from duality.model.arrays import Array
from duality.model.tolerances import KERNEL_NOISE, ROUNDING

#: A kernel matrix is read this many rows at a time, so that it is never copied.
_BATCH = 256


@dataclass(frozen=True, eq=False)
class Svm:
    """The data in the problem above. `softness` is 1/2Cᵢ for the squared hinge, whose α has no cap.

    Without `mass` there is no ρ. `distance` is δ, and inf if K is not known to be near PSD.
    """

    y: Array
    targets: Array
    upper_bounds: Array
    has_intercept: bool
    mass: float | None
    softness: Array | None
    distance: float = 0.0

    @property
    def is_hard(self) -> bool:
        return self.softness is None and bool(np.isinf(self.upper_bounds[0]))


class Witness(Protocol):
    """A classifier, by its scores w·φ(xᵢ), and a dual point β. With a kernel, w is w(β)."""

    @property
    def beta(self) -> Array: ...
    @property
    def scores(self) -> Array: ...
    @property
    def b(self) -> float: ...
    @property
    def rho(self) -> float: ...
    @property
    def w(self) -> Array | None: ...
    @property
    def dual_w(self) -> Array | None:
        """w(β), where features are explicit."""

    @property
    def gap_error(self) -> float:
        """How far rounding can move the difference of the two values."""


def upper_bound(svm: Svm, fit: Witness) -> Bound | None:
    """Return the classifier's objective value. None if no multiple of it meets a hard margin."""
    value, error = _primal(svm, fit)
    return Bound(value, Basis.ROUNDING, error) if value < np.inf else None


def claimed_value(svm: Svm, fit: Witness, allowed: Array, doubt: float = 0.0) -> Claim:
    """Return the value of a given classifier, which may violate a hard margin by `allowed`.

    `doubt` is a further error in that value.
    """
    value, error = _primal(svm, fit)
    is_short = svm.is_hard and bool(np.any(_surplus(svm, fit) < -allowed))
    return Claim(value, Basis.ROUNDING, error + doubt if value < np.inf else 0.0, not is_short)


def lower_bound(svm: Svm, fit: Witness) -> Bound | None:
    """Return the dual's value at β. None unless β is feasible to rounding."""
    beta = fit.beta
    if np.any(svm.y * beta < 0) or not dual_infeasibility(svm, beta) <= ROUNDING:
        return None
    square = beta @ fit.scores if fit.dual_w is None else fit.dual_w @ fit.dual_w
    if svm.softness is not None:
        square += svm.softness @ beta**2
    error = svm.distance * float(beta @ beta) / 2 if beta.any() else 0.0
    return Bound(float(svm.targets @ beta - square / 2), Basis.ROUNDING, error)


def dual_infeasibility(svm: Svm, beta: Array) -> float:
    """Return the largest relative violation of the box and of the equalities on β."""
    alpha = svm.y * beta
    total = float(np.abs(alpha).sum()) or 1.0
    outside = np.maximum(-alpha, alpha - svm.upper_bounds) / np.minimum(svm.upper_bounds, total)
    imbalance = abs(beta.sum()) if svm.has_intercept else 0.0
    missing = 0.0 if svm.mass is None else abs(alpha.sum() - svm.mass)
    return float(np.max([outside.max(), imbalance / total, missing / total]))


def _surplus(svm: Svm, fit: Witness) -> Array:
    return np.asarray(svm.y * (fit.scores + fit.b - svm.targets) - fit.rho)


def _primal(svm: Svm, fit: Witness) -> tuple[float, float]:
    """Return the objective and its error. The classifier is scaled to meet a hard margin."""

    def objective(square: float, surplus: Array) -> float:
        xi = np.maximum(-surplus, 0.0)
        if svm.is_hard:
            least = 1 - float(xi.max())
            return square / least / least / 2 if least > 0 else np.inf
        prices = svm.upper_bounds if svm.softness is None else xi / svm.softness / 2
        return square / 2 - (svm.mass or 0.0) * fit.rho + float(prices @ xi)

    square = max(float(fit.beta @ fit.scores if fit.w is None else fit.w @ fit.w), 0.0)
    surplus, length = _surplus(svm, fit), float(np.linalg.norm(fit.beta))
    value = objective(square, surplus)
    if not (svm.distance and length):
        return value, fit.gap_error
    worst = objective(square + svm.distance * length**2, surplus - svm.distance * length)
    return value, fit.gap_error + worst - value


def distance_from_psd(K: Array) -> float | None:
    """Bound K's distance from a PSD matrix; None if that is more than KERNEL_NOISE of ‖K‖.

    The bound is 0 if K is symmetric and PSD after a relative change of ROUNDING in each entry, at a
    unit diagonal, which is the test of `model/quadratic_forms.py`. Else it is the least δ of a few
    for which K + δI has a Cholesky factor, plus the norm of K − Kᵀ. K is overwritten.
    """
    diagonal, size = K.diagonal().copy(), float(np.linalg.norm(K.reshape(-1)))
    lengths = np.sqrt(diagonal.clip(0.0))
    scales = np.divide(1, lengths, out=np.zeros(len(K)), where=lengths > 0)
    raised, skew, is_symmetric = np.empty(len(K)), 0.0, True
    for start in range(0, len(K), _BATCH):
        rows = slice(start, start + _BATCH)
        sizes, apart = np.abs(K[rows]), np.abs(K[rows] - K[:, rows].T)
        # No entry of a PSD matrix passes its limit. A row of zeros has no part in the test.
        limits = np.outer(lengths[rows], lengths)
        sums = lengths[rows] * (np.minimum(sizes, limits) @ scales)
        raised[rows] = np.where(sizes.any(axis=1), ROUNDING * sums, 1.0)
        is_symmetric &= bool(np.all(apart <= ROUNDING * limits))
        skew += float(np.sum(apart**2))
    skew = 0.0 if is_symmetric else skew**0.5
    for ridge in (0.0, *(KERNEL_NOISE * size * np.logspace(-4, 0, 5)).tolist()):
        np.fill_diagonal(K, diagonal + raised + ridge)
        if not lapack.dpotrf(K.T, lower=True, overwrite_a=True, clean=False)[1]:
            return ridge + skew
        for i in range(len(K)):  # The factorization has overwritten the upper triangle.
            K[i, i + 1 :] = K[i + 1 :, i]
    return None


def overlap_error(features: Array, sizes: Array, beta: Array, has_intercept: bool) -> float:
    """Return the relative residual of Σ βᵢ featuresᵢ = 0 and, with an intercept, of Σ βᵢ = 0.

    `sizes` has, for each entry of `features`, the sum of the magnitudes that were added to give it.
    """
    left, terms = np.abs(beta @ features), np.abs(beta) @ sizes
    shares = np.divide(left, terms, out=np.where(left == 0, 0.0, np.inf), where=terms > 0)
    return float(shares.max(initial=has_intercept * abs(beta.sum()) / np.abs(beta).sum()))


def overlap_bound(
    features: Array, sizes: Array, y: Array, weights: Array, has_intercept: bool
) -> Bound | None:
    """Return +inf for a hard margin, if the weighted rows yᵢfᵢ >= 1 sum to 0 >= Σ weights."""
    is_ray = len(weights) > 0 and bool(np.all(weights > 0))
    if is_ray and overlap_error(features, sizes, y * weights, has_intercept) <= ROUNDING:
        return Bound(np.inf, Basis.ROUNDING)
    return None


@dataclass(frozen=True, eq=False)
class LogisticLoss:
    """minimize ½‖W‖² + Σ Cᵢ(log Σₖ exp fᵢₖ − fᵢ,yᵢ), where fᵢ = W xᵢ + b, and its dual.

    `is_label` has the labels Y one-hot, and `prices` each Cᵢ. Of two classes, the first has f = 0
    and no row of W. The dual has probabilities Pᵢ for each row. With Bᵢ = Cᵢ(Yᵢ − Pᵢ), it is

        maximize  Σ Cᵢ entropy(Pᵢ) − ½‖BᵀX‖²   subject to   Σ Bᵢ = 0 if there is a b
    """

    X: Any
    is_label: Array
    prices: Array
    has_intercept: bool

    def log_probabilities(self, W: Array, b: Array) -> Array:
        values = self.X @ W.T + b
        values = np.column_stack([np.zeros(len(values)), values]) if len(W) == 1 else values
        return np.asarray(log_softmax(values, axis=1))

    def multipliers(self, P: Array) -> Array:
        """Return B, for the classes that have a row of W. A label's 1 − P is the others' sum."""
        others = np.where(self.is_label, 0.0, P)
        B = self.prices[:, None] * (self.is_label * others.sum(axis=1)[:, None] - others)
        return np.asarray(B[:, 1:] if B.shape[1] == 2 else B)

    def imbalance(self, P: Array) -> float:
        """Return the relative residual of Σ Bᵢ = 0."""
        B = self.multipliers(P)
        return float(np.abs(B.sum(axis=0)).max() / (np.abs(B).sum() or 1.0) * self.has_intercept)

    def upper_bound(self, W: Array, b: Array) -> Claim:
        """Return the objective's value. Every W and b is feasible."""
        losses = -self.log_probabilities(W, b)[self.is_label]
        value = float(np.sum(W**2) / 2 + self.prices @ losses)
        return Claim(value, Basis.ROUNDING, ROUNDING * value, True)

    def lower_bound(self, P: Array) -> Bound | None:
        """Return the dual's value. None unless P is feasible to rounding."""
        is_distribution = np.all(P >= 0) and np.all(np.abs(P.sum(axis=1) - 1) <= ROUNDING)
        if not (is_distribution and self.imbalance(P) <= ROUNDING):
            return None
        square = np.sum(np.asarray(self.X.T @ self.multipliers(P)) ** 2)
        return Bound(float(self.prices @ entr(P).sum(axis=1) - square / 2), Basis.ROUNDING, 0.0)
