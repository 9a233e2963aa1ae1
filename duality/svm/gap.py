"""The duality gap of an SVM, recomputed from the data. Nothing is solved or judged here.

The dual variable is β = y∘α, so that w(β) = Σ βᵢφ(xᵢ). With margins mᵢ = yᵢ(w·φ(xᵢ) + b),

    primal − dual = ½‖w − w(β)‖² + Σ αᵢ(mᵢ − 1)₊ + Σ (Cᵢ − αᵢ)(1 − mᵢ)₊ − b Σ βᵢ

The gap is summed from these terms, so that it is not the difference of two large numbers.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from duality.model.arrays import Array
from duality.svm.kernels.gram import KernelMatrix
from duality.svm.kernels.linear import Linear
from duality.svm.kernels.rows import products

#: What a sum of many products loses to rounding, against the root of the sum of their squares.
SUM_ROUNDING = 4 * float(np.finfo(float).eps)
#: Sums of upper bounds that differ by this share of the total are equal.
_TIE = 1e-14


@dataclass(frozen=True, eq=False)
class SvmProblem:
    """One SVM. `y` is ±1, and `upper_bounds` has each row's Cᵢ: all inf, or all finite."""

    gram: KernelMatrix
    y: Array
    upper_bounds: Array
    has_intercept: bool

    @property
    def is_hard(self) -> bool:
        return bool(np.isinf(self.upper_bounds[0]))

    @cached_property
    def box(self) -> tuple[Array, Array]:
        """The bounds on β."""
        return np.where(self.y > 0, 0.0, -self.upper_bounds), np.where(
            self.y > 0, self.upper_bounds, 0.0
        )

    @cached_property
    def lengths(self) -> Array:
        """‖φ(xᵢ)‖"""
        return np.sqrt(np.abs(self.gram.diagonal))

    def misplacement(self, alpha: Array, margins: Array) -> Array:
        """How far each margin is from suiting its α: at most 1 if α > 0, at least 1 if α < C."""
        excess = margins - 1
        misses = np.maximum(excess * (alpha > 0), -excess * (alpha < self.upper_bounds))
        return np.asarray(misses.clip(0.0))

    def intercepts(self, scores: Array) -> tuple[float, float]:
        """The interval of b that is best for these scores. Both ends fall as any score rises.

        Row i is on the margin at b = yᵢ − scoreᵢ. The loss has slope −Σ Cᵢ over the positive rows
        at first, and gains Cᵢ as b passes each row's value.
        """
        if not self.has_intercept:
            return 0.0, 0.0
        kinks, positive = self.y - scores, self.y > 0
        if self.is_hard:
            return float(kinks[positive].max()), float(kinks[~positive].min())
        if self.upper_bounds.min() == self.upper_bounds.max():
            count = np.count_nonzero(positive)
            kinks.partition(count)
            return float(kinks[:count].max()), float(kinks[count])
        order = np.argsort(kinks)
        signs, upper_bounds = positive[order], self.upper_bounds[order]
        gained = np.cumsum(np.where(signs, 0.0, upper_bounds))[:-1]
        left = np.cumsum(np.where(signs, upper_bounds, 0.0)[::-1])[-2::-1]
        low = np.count_nonzero(gained < left * (1 - _TIE))
        high = np.count_nonzero(gained <= left * (1 + _TIE))
        return float(kinks[order[low]]), float(kinks[order[high]])


@dataclass(frozen=True, eq=False)
class Fit:
    """A dual point β, and a primal point: w with b, or for a kernel w(β) with b.

    `scores` is w·φ(xᵢ). A linear fit keeps its own w, since on raw features w(β) cancels so many
    digits that its margins are useless.
    """

    problem: SvmProblem
    beta: Array
    scores: Array
    b: float
    w: Array | None = None

    @classmethod
    def at(
        cls, problem: SvmProblem, beta: Array, w: Array | None = None, b: float | None = None
    ) -> "Fit":
        """The fit at β, with its scores computed from the data. b is the best, unless given."""
        if isinstance(problem.gram, Linear):
            w = problem.gram.weights(beta) if w is None else w
            scores = products(problem.gram.X, w)
        else:
            scores = problem.gram.scores(beta)
        return cls(
            problem, beta, scores, sum(problem.intercepts(scores)) / 2 if b is None else b, w
        )

    @property
    def shift(self) -> float:
        """w·centre. b is for the centred data, and b − shift for the user's."""
        gram = self.problem.gram
        return (
            float(self.w @ gram.centre) if self.w is not None and isinstance(gram, Linear) else 0.0
        )

    @cached_property
    def alpha(self) -> Array:
        return np.asarray(self.problem.y * self.beta + 0.0)

    @cached_property
    def margins(self) -> Array:
        return np.asarray(self.problem.y * (self.scores + self.b))

    @cached_property
    def dual_w(self) -> Array | None:
        """w(β), for the linear kernel."""
        gram = self.problem.gram
        return gram.weights(self.beta) if isinstance(gram, Linear) else None

    @cached_property
    def squared_length(self) -> float:
        """‖w‖²"""
        return max(float(self.beta @ self.scores if self.w is None else self.w @ self.w), 0.0)

    @cached_property
    def shortfalls(self) -> Array:
        """ξ, or with a hard margin how far each constraint is missed."""
        return np.asarray(np.maximum(1 - self.margins, 0.0))

    @cached_property
    def stretch(self) -> float:
        """The factor on w and b that meets a hard margin exactly; inf if none does."""
        least = float(self.margins.min()) if self.problem.is_hard else 1.0
        return 1 / min(least, 1.0) if least > 0 else np.inf

    @cached_property
    def primal(self) -> float:
        """An upper bound on the optimum."""
        if self.problem.is_hard:
            is_met = np.isfinite(self.stretch)
            return self.squared_length * self.stretch * self.stretch / 2 if is_met else np.inf
        return self.squared_length / 2 + float(self.problem.upper_bounds @ self.shortfalls)

    @cached_property
    def dual(self) -> float:
        """A lower bound on the optimum, if β is feasible."""
        square = self.squared_length if self.dual_w is None else self.dual_w @ self.dual_w
        return float(self.alpha.sum() - square / 2)

    @cached_property
    def complementarity(self) -> tuple[Array, Array]:
        """Multiplier × slack for each margin constraint, and for each ξᵢ >= 0."""
        if self.problem.is_hard:
            return self.alpha * np.abs(self.margins - 1), np.zeros(len(self.beta))
        room = self.problem.upper_bounds - self.alpha
        return self.alpha * np.maximum(self.margins - 1, 0.0), room * self.shortfalls

    @cached_property
    def stationarity(self) -> tuple[float, float]:
        """The gap's terms for w and for b."""
        miss = np.zeros(1) if self.w is None or self.dual_w is None else self.w - self.dual_w
        return float(miss @ miss / 2), abs(self.b * float(self.beta.sum()))

    @cached_property
    def gap(self) -> float:
        """primal − dual, summed from the terms at the top of this file."""
        terms = sum(float(np.abs(each).sum()) for each in self.complementarity)
        beyond = self.primal - self.squared_length / 2 if self.problem.is_hard else 0.0
        return terms + sum(self.stationarity) + beyond

    @property
    def scale(self) -> float:
        """The unit of errors in value. An SVM's optimum is never 0."""
        return max(self.dual, float(np.finfo(float).tiny))

    @property
    def relative_gap(self) -> float:
        return self.gap / self.scale if self.gap < 1e300 * self.scale else np.inf

    @cached_property
    def score_errors(self) -> Array:
        """How far rounding can move each score that is computed from β."""
        lengths = self.problem.lengths
        return np.asarray(SUM_ROUNDING * lengths * np.linalg.norm(self.beta * lengths))

    @cached_property
    def margin_errors(self) -> Array:
        """How far rounding can move each margin."""
        gram, floor = self.problem.gram, SUM_ROUNDING * (1 + abs(self.b))
        if isinstance(gram, Linear) and self.w is not None:
            return np.full(gram.size, floor + SUM_ROUNDING * gram.spreads @ np.abs(self.w))
        return self.score_errors + floor

    @cached_property
    def gap_error(self) -> float:
        """How far rounding can move the gap."""
        gram, excess = self.problem.gram, self.margins - 1
        room = 0.0 if self.problem.is_hard else self.problem.upper_bounds - self.alpha
        slopes = np.maximum(
            self.alpha * (excess > -self.margin_errors), room * (excess < self.margin_errors)
        )
        gap_error = float(np.abs(slopes) @ self.margin_errors)
        if isinstance(gram, Linear):
            error = SUM_ROUNDING * np.linalg.norm(gram.spreads) * np.linalg.norm(self.beta)
            gap_error += float(error * (error / 2 + np.sqrt(2 * self.stationarity[0])))
        return gap_error
