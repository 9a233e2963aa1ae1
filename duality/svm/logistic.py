"""Logistic regression and its dual, for audits. Nothing is judged here.

    minimize  ½‖W‖² + Σ Cᵢ(log Σₖ exp fᵢₖ − fᵢ,yᵢ),   where fᵢ = W xᵢ + b

Of two classes, the first has f = 0 and no line of W. The dual has probabilities Pᵢ for each row.
With Y the labels one-hot and Bᵢ = Cᵢ(Yᵢ − Pᵢ), it is

    maximize  Σ Cᵢ entropy(Pᵢ) − ½‖BᵀX‖²   subject to   Σ Bᵢ = 0 if there is a b
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import entr, log_softmax
from sklearn.linear_model import LogisticRegression

from duality.model.arrays import Array

#: Up to this many unknowns, Newton's method factors its system.
_FACTORED = 1500
#: Newton steps on b alone, after which Σ B is all rounding.
_BALANCING = 3


@dataclass(frozen=True, eq=False)
class DualPoint:
    """The dual's value, BᵀX, and Σ B as a share of its terms."""

    value: float
    W: Array
    imbalance: float


@dataclass(frozen=True, eq=False)
class Logistic:
    """One problem. `codes` are the labels, counted from 0, and `prices` has each row's Cᵢ."""

    X: Any
    codes: Array
    prices: Array
    has_intercept: bool

    @cached_property
    def _centre(self) -> Array:
        """Taking it off dense data changes only b, and spares the digits of a large offset."""
        is_moved = self.has_intercept and not sp.issparse(self.X)
        return np.asarray(self.X.mean(axis=0)) if is_moved else np.zeros(self.X.shape[1])

    @cached_property
    def _centred(self) -> Any:
        return self.X - self._centre if self._centre.any() else self.X

    @cached_property
    def _is_label(self) -> Array:
        return np.asarray(self.codes[:, None] == np.arange(self.codes.max() + 1))

    def _logarithms(self, values: Array) -> Array:
        """Of each row's probabilities, from its decision values."""
        values = (
            np.column_stack([np.zeros(len(values)), values]) if values.shape[1] == 1 else values
        )
        return np.asarray(log_softmax(values, axis=1))

    def primal(self, W: Array, b: Array) -> float:
        """The objective, which is an upper bound on the optimum."""
        values = self._centred @ W.T + (b + W @ self._centre)
        return float(np.sum(W**2) / 2 - self.prices @ self._logarithms(values)[self._is_label])

    def _multipliers(self, P: Array) -> Array:
        """B. A label's 1 − P is the sum of the others, which keeps its digits."""
        others = np.where(self._is_label, 0.0, P)
        return np.asarray(self.prices[:, None] * (self._is_label * others.sum(1)[:, None] - others))

    def dual(self, W: Array, b: Array) -> DualPoint:
        """At the probabilities that W gives, with the b near this one that makes them feasible."""
        values, lines = self._centred @ W.T + (b + W @ self._centre), slice(-len(W), None)
        for _ in range(1 + _BALANCING * self.has_intercept):
            P = np.exp(self._logarithms(values))
            B, weighted = self._multipliers(P)[:, lines], self.prices[:, None] * P
            curvature = (np.diag(weighted.sum(axis=0)) - weighted.T @ P)[lines, lines]
            values = values + np.linalg.lstsq(curvature, B.sum(axis=0), rcond=1e-12)[0]
        dual_W = np.asarray(self._centred.T @ B).T
        imbalance = np.abs(B.sum(axis=0)).max() / (np.abs(B).sum() or 1.0) * self.has_intercept
        value = self.prices @ entr(P).sum(axis=1) - np.sum(dual_W**2) / 2
        return DualPoint(float(value), dual_W, float(imbalance))

    def search(self) -> tuple[Array, Array]:
        """A W and b near the optimum, by scikit-learn's Newton methods at a tight tolerance."""
        is_small = (self.X.shape[1] + 1) * self.codes.max() <= _FACTORED
        model = LogisticRegression(
            fit_intercept=self.has_intercept,
            solver="newton-cholesky" if is_small else "newton-cg",
            tol=1e-13,
            max_iter=200,
        ).fit(self._centred, self.codes, self.prices)
        return model.coef_, model.intercept_ - model.coef_ @ self._centre
