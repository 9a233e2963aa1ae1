"""Primal and dual points of a logistic regression, for audits. Nothing is judged here.

`judge.svm_bounds.LogisticLoss` states the two problems.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression

from duality.judge.svm_bounds import LogisticLoss
from duality.model.arrays import Array

#: Up to this many unknowns, Newton's method factors its system.
_FACTORED = 1500
#: The number of Newton steps on b alone, after which the multipliers sum to 0 up to rounding.
_BALANCING = 3


@dataclass(frozen=True, eq=False)
class Logistic:
    """A logistic regression. `codes` are the labels, counted from 0, and `prices` has each Cᵢ."""

    X: Any
    codes: Array
    prices: Array
    has_intercept: bool

    @cached_property
    def _centre(self) -> Array:
        """The mean of dense data. Subtracting it changes only b, and keeps an offset's digits."""
        is_moved = self.has_intercept and not sp.issparse(self.X)
        return np.asarray(self.X.mean(axis=0)) if is_moved else np.zeros(self.X.shape[1])

    @cached_property
    def centred(self) -> LogisticLoss:
        """The problem on the centred data."""
        X = self.X - self._centre if self._centre.any() else self.X
        is_label = self.codes[:, None] == np.arange(self.codes.max() + 1)
        return LogisticLoss(X, is_label, self.prices, self.has_intercept)

    def centred_intercept(self, W: Array, b: Array) -> Array:
        """Return the intercept that gives the same decision values on the centred data."""
        return np.asarray(b + W @ self._centre)

    def dual_point(self, W: Array, b: Array) -> Array:
        """Return the probabilities that W gives, with b adjusted to make them dual feasible."""
        b, lines = self.centred_intercept(W, b), slice(-len(W), None)
        for _ in range(1 + _BALANCING * self.has_intercept):
            P = np.exp(self.centred.log_probabilities(W, b))
            excess, weighted = self.centred.multipliers(P).sum(axis=0), self.prices[:, None] * P
            curvature = (np.diag(weighted.sum(axis=0)) - weighted.T @ P)[lines, lines]
            b = b + np.linalg.lstsq(curvature, excess, rcond=1e-12)[0]
        return np.asarray(P)

    def search(self) -> tuple[Array, Array]:
        """Find a W and b near the optimum, by scikit-learn's Newton methods."""
        is_small = (self.X.shape[1] + 1) * self.codes.max() <= _FACTORED
        model = LogisticRegression(
            fit_intercept=self.has_intercept,
            solver="newton-cholesky" if is_small else "newton-cg",
            tol=1e-13,
            max_iter=200,
        ).fit(self.centred.X, self.codes, self.prices)
        return model.coef_, model.intercept_ - model.coef_ @ self._centre
