"""A part of the SVM's dual, with the other entries of β = y∘α held fixed.

    maximize tᵀβ − ½βᵀKβ   subject to   low <= β <= high,  and Σ β fixed in each group

With one equality all entries are one group. With two, group 1 has those that may be positive.

The slope is the gradient t − Kβ. A group's level is the multiplier of its equality. An entry is
free if it lies strictly between its bounds. The violation is that of the KKT conditions: the
steepest slope of a feasible step.
"""

from typing import NamedTuple

import numpy as np

from duality.model.arrays import Array
from duality.svm.jit import bits_of, compiled, compiled_with_memory, float_of, ordered
from duality.svm.kernels.rows import weighted_sum

#: Stands for infinity, which compiled code does not have.
BLOCKED = 1e150


class Subproblem(NamedTuple):
    """Some entries of β, at the places `rows`, with their bounds and the gradient t − Kβ."""

    rows: Array
    low: Array
    high: Array
    beta: Array
    slope: Array
    equalities: int

    def part(self, places: Array) -> "Subproblem":
        """Return a copy of the entries at these places."""
        rows, low, high, beta, slope = (each[places] for each in self[:-1])
        return Subproblem(rows, low, high, beta, slope, self.equalities)

    def copy(self) -> "Subproblem":
        """Return a copy with its own β and slope."""
        return self._replace(beta=self.beta.copy(), slope=self.slope.copy())

    def groups(self) -> Array:
        """Return a mask for each equality, which marks the entries in it."""
        if self.equalities == 2:
            return np.array([self.high <= 0, self.high > 0])
        return np.ones((self.equalities, len(self.rows)), dtype=bool)

    def free(self) -> Array:
        """Return a mask of the entries that lie strictly between their bounds."""
        return np.asarray((self.low < self.beta) & (self.beta < self.high))

    def move_to(self, K: Array, beta: Array) -> None:
        """Set β, and update the gradient to match."""
        self.slope[:] -= kernel_product(K, beta - self.beta)
        self.beta[:] = beta


def kernel_product(K: Array, step: Array) -> Array:
    """Return K @ step, from the rows whose entry moves."""
    moved = np.flatnonzero(step)
    return weighted_sum(K, moved, step[moved])


@compiled_with_memory
def submatrix(K: Array, rows: Array, columns: Array) -> Array:
    """Return K[rows][:, columns], several times as fast as NumPy does."""
    part = np.empty((len(rows), len(columns)))
    for i in range(len(rows)):
        for j in range(len(columns)):
            part[i, j] = K[rows[i], np.uint64(columns[j])]
    return part


@compiled_with_memory
def part_at(block: Subproblem, places: Array) -> Subproblem:
    """Copy the entries at `places`, in compiled code. The copy's `rows` are those places."""
    lines = np.empty((4, len(places)))
    for k, t in enumerate(places):
        lines[0, k], lines[1, k] = block.low[t], block.high[t]
        lines[2, k], lines[3, k] = block.beta[t], block.slope[t]
    return Subproblem(places, lines[0], lines[1], lines[2], lines[3], block.equalities)


@compiled
def group_of(block: Subproblem, t: int) -> int:
    """Return the group of entry t: 0 or 1."""
    return int((block.equalities == 2) & (block.high[t] > 0))


@compiled
def steepest(block: Subproblem, group: int) -> tuple[float, float]:
    """Return a group's highest slope among entries that can rise, and lowest that can fall."""
    low, high, beta, slopes = block.low, block.high, block.beta, block.slope
    least, most = ordered(bits_of(-BLOCKED)), ordered(bits_of(BLOCKED))
    top, bottom = least, most
    for t in range(len(beta)):
        is_in, slope = group_of(block, t) == group, ordered(bits_of(slopes[t]))
        top = max(top, slope if is_in & (beta[t] < high[t]) else least)
        bottom = min(bottom, slope if is_in & (beta[t] > low[t]) else most)
    return float_of(ordered(top)), float_of(ordered(bottom))


@compiled
def levels_of(block: Subproblem) -> tuple[float, float]:
    """Estimate each group's multiplier. At the optimum it is the slope of its free entries."""
    first = last = 0.0
    for group in range(block.equalities):
        top, bottom = steepest(block, group)
        if top == -BLOCKED or bottom == BLOCKED:
            last = top if top > -BLOCKED else bottom if bottom < BLOCKED else 0.0
        else:
            last = (top + bottom) / 2
        first = last if group == 0 else first
    return first, last


@compiled
def violation_of(block: Subproblem) -> float:
    """Return the KKT violation: the steepest slope of a feasible step. It is 0 at the optimum."""
    worst = 0.0
    for group in range(max(block.equalities, 1)):
        top, bottom = steepest(block, group)
        worst = max(worst, top - bottom if block.equalities else max(top, -bottom))
    return worst


@compiled
def count_free(block: Subproblem) -> int:
    """Count the entries that lie strictly between their bounds."""
    count = 0
    for t in range(len(block.beta)):
        count += (block.low[t] < block.beta[t]) & (block.beta[t] < block.high[t])
    return count


@compiled
def fill_pulls(block: Subproblem, pulls: Array) -> None:
    """Write how far each slope is above its group's level in `pulls[0]`, and below in `pulls[1]`.

    An entry that cannot move in that direction gets −BLOCKED.
    """
    first, second = levels_of(block)
    for t in range(len(block.beta)):
        excess = block.slope[t] - (second if block.high[t] > 0 else first)
        pulls[0, t] = excess if block.beta[t] < block.high[t] else -BLOCKED
        pulls[1, t] = -excess if block.beta[t] > block.low[t] else -BLOCKED
