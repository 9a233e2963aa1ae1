"""A part of the SVM's dual, with the other entries of β = y∘α held fixed.

maximize yᵀβ − ½βᵀKβ   subject to   low <= β <= high,  and Σ β fixed if `has_equality`
"""

from dataclasses import dataclass, replace

import numpy as np

from duality.model.arrays import Array
from duality.svm.gap import SUM_ROUNDING
from duality.svm.solvers.projection import balanced, snap_to_bounds
from duality.svm.solvers.smo_steps import pair_steps, single_steps
from duality.svm.solvers.watch import Monitor

#: A call of the compiled loop touches at most this many entries, so that Ctrl-C is heard.
_BURST = 100_000_000


@dataclass(eq=False)
class Subproblem:
    """Some entries of β, at the places `rows`, with their bounds and the gradient y − Kβ."""

    rows: Array
    low: Array
    high: Array
    beta: Array
    slope: Array
    has_equality: bool

    def part(self, places: Array) -> "Subproblem":
        """A copy of the subproblem at these places."""
        arrays = (self.rows, self.low, self.high, self.beta, self.slope)
        rows, low, high, beta, slope = (each[places] for each in arrays)
        return Subproblem(rows, low, high, beta, slope, self.has_equality)

    def copy(self) -> "Subproblem":
        return replace(self, beta=self.beta.copy(), slope=self.slope.copy())

    def gain_over(self, before: "Subproblem") -> float:
        """How much higher the dual's value is than it was `before`."""
        change, slope = self.beta - before.beta, (self.slope + before.slope) / 2
        # Σ change is 0 but for rounding, which a common level of the slopes would magnify.
        level = slope[np.argmax(np.abs(change))] if self.has_equality else 0.0
        return float(change @ (slope - level))

    def free(self) -> Array:
        """For each entry, whether it lies strictly between its bounds."""
        return np.asarray((self.low < self.beta) & (self.beta < self.high))

    def gradients(self) -> tuple[Array, Array]:
        """The slope of each entry that can rise, and minus that of each that can fall; or −inf."""
        return (
            np.where(self.beta < self.high, self.slope, -np.inf),
            np.where(self.beta > self.low, -self.slope, -np.inf),
        )

    def violation(self) -> float:
        """The steepest slope of a feasible step. It is 0 at the optimum."""
        up, down = (float(each.max(initial=-np.inf)) for each in self.gradients())
        return max(up + down if self.has_equality else max(up, down), 0.0)

    def take_steps(self, K: Array, accuracy: float, count: float, monitor: Monitor) -> None:
        """Up to `count` steps of SMO, until the violation is below `accuracy`."""
        flat = SUM_ROUNDING * (float(K.diagonal().max()) or 1.0)
        limits = np.array([accuracy, monitor.allowance(min(count, _BURST / len(K))), flat])
        steps, work = pair_steps if self.has_equality else single_steps, np.empty((3, len(K)))
        monitor.iterations += steps(K, (self.low, self.high), self.beta, self.slope, work, limits)

    def move_to(self, K: Array, beta: Array) -> None:
        """Set β, and update the gradient to match."""
        self.slope -= K @ (beta - self.beta)
        self.beta = beta

    def snap(self, K: Array, accuracy: float) -> None:
        """Put on its bound each entry that is nearly there."""
        beta = snap_to_bounds(self.beta, self.low, self.high, float(K.diagonal().max()), accuracy)
        if np.any(beta != self.beta):
            total = self.beta.sum()
            self.move_to(
                K, balanced(beta, self.low, self.high, total) if self.has_equality else beta
            )
