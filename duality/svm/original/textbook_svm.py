"""The SVM on the user's own rows, with each kind's objectives written as in a textbook."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from duality.model.arrays import Array
from duality.svm.original.plain_kernels import PlainKernel


@dataclass(frozen=True, eq=False)
class Original:
    """The problem as given. `prices` has each input row's Cᵢ, which is 0 for a row of weight 0.

    `labels` are classes, of which one is `positive`; or a regression's values; or all 1.
    """

    X: Any
    labels: Array
    prices: Array
    kernel: PlainKernel
    positive: object = 1
    kind: str = "svc"
    nu: float = 0.5
    epsilon: float = 0.1
    is_squared: bool = False
    fit_intercept: bool = True

    @cached_property
    def rows(self) -> Array:
        """The rows that have weight."""
        return np.flatnonzero(self.prices)

    @cached_property
    def signs(self) -> Array:
        """What turns α into the coefficients of w. A regression's α has its own sign."""
        if self.kind in ("svr", "one-class"):
            return np.ones(len(self.labels))
        return np.where(self.labels == self.positive, 1.0, -1.0)

    @property
    def is_hard(self) -> bool:
        return bool(np.isinf(self.prices).any())

    @property
    def has_intercept(self) -> bool:
        """Whether there is a b. One class has only ρ."""
        return self.fit_intercept and self.kind != "one-class"

    @cached_property
    def mass(self) -> float:
        """ν times the total weight, or the most that the lighter class allows; 0 without a ν."""
        if self.kind not in ("nu-svc", "one-class"):
            return 0.0
        whole, lead = self.prices.sum(), abs(self.prices @ self.signs)
        return float(min(self.nu * whole, whole - lead if self.kind == "nu-svc" else whole))

    def margins(self, values: Array) -> Array:
        """Return y times each decision value, or in a regression ε minus the size of each error."""
        if self.kind == "svr":
            return np.asarray(self.epsilon - np.abs(self.labels - values))
        return np.asarray(self.signs * values)

    def primal(self, square: float, margins: Array, rho: float) -> float:
        """Return the objective, from ‖w‖² and the margins. Scaling w and b meets a hard margin."""
        margins, prices = margins[self.rows], self.prices[self.rows]
        if self.is_hard:
            least = min(float(margins.min()), 1.0)
            return square / least / least / 2 if least > 0 else np.inf
        edge = {"svc": 1.0, "nu-svc": rho}.get(self.kind, 0.0)
        losses = np.maximum(edge - margins, 0.0) ** (2 if self.is_squared else 1)
        return square / 2 - self.mass * rho + float(prices @ losses)

    def dual(self, square: float, alpha: Array) -> tuple[float, float]:
        """Return the dual's objective, from ‖w(α)‖², and the sum of the sizes of its terms."""
        labels, prices, alpha = self.labels[self.rows], self.prices[self.rows], alpha[self.rows]
        terms = [np.array([-square / 2])]
        if self.kind == "svr":
            terms += [labels * alpha, -self.epsilon * np.abs(alpha)]
        elif self.kind == "svc":
            terms += [alpha, -(alpha**2) / (4 * prices) * self.is_squared]
        every = np.concatenate(terms)
        return float(every.sum()), float(np.abs(every).sum())


def class_shares(
    labels: Array, weights: Array, class_weight: Mapping[Any, float] | str | None
) -> Array:
    """Return the weight of each row's class. "balanced" gives all classes the same total weight."""
    shares = np.ones(len(labels))
    classes = [] if class_weight is None else np.unique(labels[weights > 0]).tolist()
    for label in classes:
        own = labels == label
        if isinstance(class_weight, Mapping):
            shares[own] = class_weight.get(label, 1.0)
        else:
            shares[own] = weights.sum() / len(classes) / weights[own].sum()
    return shares


def prices_of(
    labels: Array, weights: Array, C: float, class_weight: Mapping[Any, float] | str | None
) -> Array:
    """Return each row's Cᵢ: C times its sample weight and its class's weight."""
    prices = weights * class_shares(labels, weights, class_weight)
    prices[prices > 0] *= float(C)
    return np.asarray(prices)
