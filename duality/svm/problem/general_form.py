"""The general form of which every kind of SVM here is a special case, and its dual.

    minimize    ½‖w‖² − mass·ρ + Σ Cᵢξᵢ
    subject to  yᵢ(w·φ(xᵢ) + b − tᵢ) >= ρ − ξᵢ,   ξ >= 0

With β = y∘α, its dual is

    maximize    tᵀβ − ½βᵀKβ
    subject to  0 <= α <= C,   Σ β = 0 if there is a b,   Σ α = mass if there is a ρ

The squared hinge has Σ Cᵢξᵢ² instead. Then α has no upper bound, and the dual loses Σ αᵢ²/4Cᵢ.
`machine.py` gives each kind's signs y, targets t and mass. A point's score is w·φ(xᵢ).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from duality.model.arrays import Array
from duality.svm.kernels.gram import KernelMatrix

#: Sums of upper bounds that differ by this share of the total are equal.
_TIE = 1e-14


@dataclass(frozen=True, eq=False)
class SvmProblem:
    """One SVM. `y` is ±1, and `upper_bounds` on α are all inf, or all finite."""

    gram: KernelMatrix
    y: Array
    upper_bounds: Array
    has_intercept: bool
    #: The targets t minus `level`. That is a regression's median, which would otherwise cancel
    #: digits.
    targets: Array
    level: float = 0.0
    #: The required Σ α, for the kinds with a ν. If it is None, ρ is 0.
    mass: float | None = None
    #: 1/2Cᵢ for the squared hinge, where ξ = softness∘α at the optimum.
    softness: Array | None = None

    @property
    def is_hard(self) -> bool:
        return self.softness is None and bool(np.isinf(self.upper_bounds[0]))

    @cached_property
    def has_unit_margin(self) -> bool:
        """Whether t = y, so that the constraints ask for a margin of 1."""
        return bool(np.array_equal(self.targets, self.y))

    @cached_property
    def box(self) -> tuple[Array, Array]:
        """The bounds on β."""
        is_positive, C = self.y > 0, self.upper_bounds
        return np.where(is_positive, 0.0, -C), np.where(is_positive, C, 0.0)

    @cached_property
    def equalities(self) -> list[tuple[Array | slice, float]]:
        """The dual's equalities, each as (rows, their Σ β). Of two, the negative class is first."""
        if self.mass is None:
            return [(slice(None), 0.0)] if self.has_intercept else []
        if not self.has_intercept:
            return [(slice(None), self.mass)]
        return [(self.y < 0, -self.mass / 2), (self.y > 0, self.mass / 2)]

    @cached_property
    def lengths(self) -> Array:
        """‖φ(xᵢ)‖"""
        return np.sqrt(np.abs(self.gram.diagonal))

    def kkt_violations(self, alpha: Array, surplus: Array) -> Array:
        """Return each row's violation of the KKT conditions on its margin.

        Its surplus over the margin must be at most 0 if α > 0, and at least 0 if α < C.
        """
        excess = surplus if self.softness is None else surplus + self.softness * alpha
        misses = np.maximum(excess * (alpha > 0), -excess * (alpha < self.upper_bounds))
        return np.asarray(misses.clip(0.0))

    def offsets(self, scores: Array) -> Array:
        """Return, for each equality, the interval of b − yρ that is best for these scores.

        Both ends fall as any score rises.
        """
        kinks = self.targets - scores
        if self.softness is not None and self.has_intercept:
            return np.full((1, 2), _squared_hinge_offset(kinks, self.y > 0, 1 / self.softness))
        intervals = [
            _hinge_interval(kinks[rows], self.y[rows] > 0, self.upper_bounds[rows], total)
            for rows, total in self.equalities
        ]
        return np.array(intervals).reshape(-1, 2)

    def b_and_rho(self, offsets: Array) -> tuple[float, float]:
        """Return b and ρ, from a value of b − yρ for each equality."""
        if len(offsets) == 2:
            return float(offsets[0] + offsets[1]) / 2, float(offsets[0] - offsets[1]) / 2
        offset = float(offsets.sum())
        return (offset, 0.0) if self.mass is None else (0.0, -offset)

    def best_b_and_rho(self, scores: Array) -> tuple[float, float]:
        """Return the b and ρ at the middle of the intervals that are best for these scores."""
        return self.b_and_rho(self.offsets(scores).mean(axis=1))


def _hinge_interval(kinks: Array, positive: Array, C: Array, total: float) -> tuple[float, float]:
    """Return the interval of c, among the kinks, that minimize total·c + Σ Cᵢ(yᵢ(kinkᵢ − c))₊.

    The slope is total − Σ Cᵢ over the positive rows at first, and gains Cᵢ at each row's kink.
    """
    if np.isinf(C[0]):
        return float(kinks[positive].max()), float(kinks[~positive].min())
    if C.min() == C.max():
        count = np.count_nonzero(positive) - total / C[0]
        slack = _TIE * len(C)
        ends = np.clip([math.ceil(count - slack) - 1, math.floor(count + slack)], 0, len(C) - 1)
        kinks = np.partition(kinks, ends[1])
        return float(kinks[: ends[0] + 1].max()), float(kinks[ends[1]])
    order = np.argsort(kinks)
    positive, C = positive[order], C[order]
    gained = np.cumsum(np.where(positive, 0.0, C))[:-1] + max(total, 0.0)
    left = np.cumsum(np.where(positive, C, 0.0)[::-1])[-2::-1] + max(-total, 0.0)
    low = np.count_nonzero(gained < left * (1 - _TIE))
    high = np.count_nonzero(gained <= left * (1 + _TIE))
    return float(kinks[order[low]]), float(kinks[order[high]])


def _squared_hinge_offset(kinks: Array, positive: Array, weights: Array) -> float:
    """Return the c that minimizes Σ weightᵢ(yᵢ(kinkᵢ − c))₊².

    It is a weighted mean of the kinks whose terms are not 0.
    """
    if (low := kinks[positive].max()) <= (high := kinks[~positive].min()):
        return float(low + high) / 2
    order = np.argsort(kinks)
    kinks, positive, weights = kinks[order], positive[order], weights[order]

    def active_sums(values: Array) -> Array:
        """Between each two kinks, sum over the negative rows below and the positive rows above."""
        above = np.cumsum((values * positive)[::-1])[-2::-1]
        return np.asarray(np.cumsum(values * ~positive)[:-1] + above)

    means = active_sums(weights * kinks) / active_sums(weights)
    return float(means[np.count_nonzero(means[:-1] > kinks[1:-1])])
