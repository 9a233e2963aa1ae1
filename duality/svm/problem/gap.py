"""The duality gap of an SVM, recomputed from the data. Nothing is solved or judged here.

The dual variable is β = y∘α, so that w(β) = Σ βᵢφ(xᵢ). With the problem of `general_form.py`, and
each row's surplus sᵢ = yᵢ(w·φ(xᵢ) + b − tᵢ) − ρ,

    primal − dual = ½‖w − w(β)‖² + Σ αᵢ(sᵢ)₊ + Σ (Cᵢ − αᵢ)(−sᵢ)₊ − b Σ βᵢ + ρ(Σ αᵢ − mass)

For the squared hinge, the third term is Σ Cᵢ((−sᵢ)₊ − αᵢ/2Cᵢ)². The gap is summed from these
terms, so that it is not the difference of two large numbers.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from duality.model.arrays import Array
from duality.model.tolerances import ROUNDING
from duality.svm.kernels.dot_product import Linear
from duality.svm.kernels.rows import products
from duality.svm.problem.general_form import SvmProblem

#: The rounding error of a sum of many products, relative to the root of the sum of their squares.
SUM_ROUNDING = 4 * float(np.finfo(float).eps)
_TINY = float(np.finfo(float).tiny)


@dataclass(frozen=True, eq=False)
class Fit:
    """A candidate answer: the dual point β, and the primal point (w, b, ρ).

    With a kernel, w = w(β).

    `scores` is w·φ(xᵢ). A linear fit keeps its own w, since on raw features w(β) cancels so many
    digits that its margins are useless.
    """

    problem: SvmProblem
    beta: Array
    scores: Array
    b: float
    w: Array | None = None
    rho: float = 0.0

    @classmethod
    def at(
        cls, problem: SvmProblem, beta: Array, w: Array | None = None, b: float | None = None
    ) -> "Fit":
        """Return the fit at β, with scores computed from the data, and the best b unless given."""
        if isinstance(problem.gram, Linear):
            w = problem.gram.weights(beta) if w is None else w
            scores = products(problem.gram.X, w)
        else:
            scores = problem.gram.scores(beta)
        if b is None or problem.mass is not None:
            return cls.scored(problem, beta, scores, w)
        return cls(problem, beta, scores, b, w)

    @classmethod
    def scored(
        cls, problem: SvmProblem, beta: Array, scores: Array, w: Array | None = None
    ) -> "Fit":
        """Return the fit with these scores, and the best b and ρ for them."""
        b, rho = problem.best_b_and_rho(scores)
        return cls(problem, beta, scores, b, w, rho)

    @property
    def shift(self) -> float:
        """The offset of b: b suits the centred data and targets, and b − shift the user's."""
        gram, level = self.problem.gram, self.problem.level
        if self.w is not None and isinstance(gram, Linear):
            return float(self.w @ gram.centre) - level
        return -level

    @cached_property
    def alpha(self) -> Array:
        return np.asarray(self.problem.y * self.beta + 0.0)

    @cached_property
    def surplus(self) -> Array:
        """How far each row is beyond the margin. It is negative on the wrong side."""
        problem = self.problem
        return np.asarray(problem.y * (self.scores + self.b - problem.targets) - self.rho)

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
        return np.asarray(np.maximum(-self.surplus, 0.0))

    @cached_property
    def stretch(self) -> float:
        """The factor on w and b that meets a hard margin exactly; inf if none does."""
        least = 1 - float(self.shortfalls.max()) if self.problem.is_hard else 1.0
        return 1 / least if least > 0 else np.inf

    @cached_property
    def primal(self) -> float:
        """An upper bound on the optimum."""
        problem, xi = self.problem, self.shortfalls
        if problem.is_hard:
            is_met = np.isfinite(self.stretch)
            return self.squared_length * self.stretch * self.stretch / 2 if is_met else np.inf
        prices = problem.upper_bounds if problem.softness is None else xi / problem.softness / 2
        return self.squared_length / 2 - (problem.mass or 0.0) * self.rho + float(prices @ xi)

    @cached_property
    def dual(self) -> float:
        """A lower bound on the optimum, if β is feasible."""
        problem, beta = self.problem, self.beta
        square = beta @ self.scores if self.dual_w is None else self.dual_w @ self.dual_w
        if problem.softness is not None:
            square += problem.softness @ beta**2
        return float(problem.targets @ beta - square / 2)

    @cached_property
    def complementarity(self) -> tuple[Array, Array]:
        """The gap's terms for complementary slackness: of each row's margin, and of its ξ >= 0."""
        problem, alpha, xi = self.problem, self.alpha, self.shortfalls
        if problem.is_hard:
            return alpha * np.abs(self.surplus), np.zeros(len(alpha))
        beyond = alpha * np.maximum(self.surplus, 0.0)
        if problem.softness is None:
            return beyond, (problem.upper_bounds - alpha) * xi
        return beyond, (xi - problem.softness * alpha) ** 2 / problem.softness / 2

    @cached_property
    def imbalances(self) -> tuple[float, float]:
        """How far β is from Σ β = 0 and from Σ α = mass, where the problem has those."""
        problem = self.problem
        return (
            abs(float(self.beta.sum())) if problem.has_intercept else 0.0,
            0.0 if problem.mass is None else abs(float(self.alpha.sum()) - problem.mass),
        )

    @cached_property
    def stationarity(self) -> tuple[float, float]:
        """The gap's terms for stationarity: in w, and in b and ρ."""
        miss = np.zeros(1) if self.w is None or self.dual_w is None else self.w - self.dual_w
        return float(miss @ miss / 2), float(np.abs([self.b, self.rho]) @ self.imbalances)

    @cached_property
    def gap(self) -> float:
        """primal − dual, summed from the terms at the top of this file."""
        terms = sum(float(np.abs(each).sum()) for each in self.complementarity)
        beyond = self.primal - self.squared_length / 2 if self.problem.is_hard else 0.0
        return terms + sum(self.stationarity) + beyond

    @cached_property
    def _terms(self) -> float:
        """The size of w(β) if its terms did not cancel."""
        return float(np.linalg.norm(self.beta * self.problem.lengths))

    @property
    def has_cancelled(self) -> bool:
        """Whether there is a ρ and w(β) is 0 to rounding, which shows that the optimum is 0."""
        return self.problem.mass is not None and abs(self.dual) <= ROUNDING * self._terms**2

    @property
    def scale(self) -> float:
        """The scale of errors in the objective: the optimum's size, or its terms' if it is 0."""
        if self.problem.mass is None:
            return max(self.dual, _TINY)
        return max(self._terms**2 if self.has_cancelled else abs(self.dual), _TINY)

    @cached_property
    def unit(self) -> float:
        """The scale of errors in a surplus: a margin of 1, or else the objective per unit of α."""
        if self.problem.has_unit_margin:
            return 1.0
        total = float(np.abs(self.beta).sum())
        return 2 * self.scale / total if total else float(np.ptp(self.problem.targets)) or 1.0

    @property
    def relative_gap(self) -> float:
        return self.gap / self.scale if self.gap < 1e300 * self.scale else np.inf

    @cached_property
    def score_errors(self) -> Array:
        """How far rounding can move each score that is computed from β."""
        return np.asarray(SUM_ROUNDING * self.problem.lengths * self._terms)

    @cached_property
    def margin_errors(self) -> Array:
        """How far rounding can move each surplus."""
        gram, sizes = self.problem.gram, np.abs(self.problem.targets) + abs(self.b) + abs(self.rho)
        if isinstance(gram, Linear) and self.w is not None:
            return np.asarray(SUM_ROUNDING * (sizes + gram.spreads @ np.abs(self.w)))
        return np.asarray(self.score_errors + SUM_ROUNDING * sizes)

    @cached_property
    def gap_error(self) -> float:
        """How far rounding can move the gap."""
        problem, alpha, errors = self.problem, self.alpha, self.margin_errors
        if not (self.primal or self.beta.any()):  # A constant that is within the tube.
            return 0.0
        if problem.softness is None:
            room = 0.0 if problem.is_hard else problem.upper_bounds - alpha
        else:
            room = (self.shortfalls + errors) / problem.softness
        slopes = np.maximum(alpha * (self.surplus > -errors), room * (self.surplus < errors))
        gap_error = float(np.abs(slopes) @ errors)
        if isinstance(problem.gram, Linear):
            error = SUM_ROUNDING * np.linalg.norm(problem.gram.spreads) * np.linalg.norm(self.beta)
            gap_error += float(error * (error / 2 + np.sqrt(2 * self.stationarity[0])))
        return gap_error
