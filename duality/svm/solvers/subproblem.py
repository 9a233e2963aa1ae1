"""A part of the dual, with the other entries of β held fixed."""

from dataclasses import dataclass, replace

import numpy as np

from duality.model.arrays import Array
from duality.svm.gap import ROUNDING
from duality.svm.solvers.projection import balanced, snapped
from duality.svm.solvers.smo_steps import pair_steps, single_steps
from duality.svm.solvers.watch import Watch

#: A call of the compiled loop touches at most this many entries, so that Ctrl-C is heard.
_BURST = 100_000_000


@dataclass(eq=False)
class Block:
    """`rows` are places in the whole task. `slope` is y − Kβ there. `tied` holds Σ β fixed."""

    rows: Array
    low: Array
    high: Array
    beta: Array
    slope: Array
    tied: bool

    def part(self, places: Array) -> "Block":
        arrays = (self.rows, self.low, self.high, self.beta, self.slope)
        rows, low, high, beta, slope = (each[places] for each in arrays)
        return Block(rows, low, high, beta, slope, self.tied)

    def copy(self) -> "Block":
        return replace(self, beta=self.beta.copy(), slope=self.slope.copy())

    def gain_over(self, before: "Block") -> float:
        """In the dual's value, which is quadratic."""
        change, slope = self.beta - before.beta, (self.slope + before.slope) / 2
        # Σ change is 0 but for rounding, which a common level of the slopes would magnify.
        level = slope[np.argmax(np.abs(change))] if self.tied else 0.0
        return float(change @ (slope - level))

    def free(self) -> Array:
        return np.asarray((self.low < self.beta) & (self.beta < self.high))

    def pulls(self) -> tuple[Array, Array]:
        """The slope of each entry that can rise, and minus that of each that can fall; or −inf."""
        return (
            np.where(self.beta < self.high, self.slope, -np.inf),
            np.where(self.beta > self.low, -self.slope, -np.inf),
        )

    def violation(self) -> float:
        """The steepest slope of a feasible step. It is 0 at the optimum."""
        up, down = (float(each.max(initial=-np.inf)) for each in self.pulls())
        return max(up + down if self.tied else max(up, down), 0.0)

    def take_steps(self, K: Array, accuracy: float, count: float, watch: Watch) -> None:
        flat = ROUNDING * (float(K.diagonal().max()) or 1.0)
        limits = np.array([accuracy, watch.allowance(min(count, _BURST / len(K))), flat])
        steps, work = pair_steps if self.tied else single_steps, np.empty((3, len(K)))
        watch.iterations += steps(K, (self.low, self.high), self.beta, self.slope, work, limits)

    def move_to(self, K: Array, beta: Array) -> None:
        self.slope -= K @ (beta - self.beta)
        self.beta = beta

    def snap(self, K: Array, accuracy: float) -> None:
        beta = snapped(self.beta, self.low, self.high, float(K.diagonal().max()), accuracy)
        if np.any(beta != self.beta):
            total = self.beta.sum()
            self.move_to(K, balanced(beta, self.low, self.high, total) if self.tied else beta)
