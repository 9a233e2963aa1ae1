"""One against one: scikit-learn's layout for the SVMs of each pair of classes.

Support vectors are grouped by class. For classes i < j, `dual_coef_[j − 1]` holds the coefficients
of i's vectors and `dual_coef_[i]` those of j's. The positive class of a pair is i, but with only
two classes it is j.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from duality.model.arrays import Array


@dataclass(frozen=True)
class ClassPair:
    """Two classes, by index. `number` is the pair's place in `intercept_` and `coef_`."""

    number: int
    negative: int
    positive: int

    def lines(self) -> Iterator[tuple[int, int]]:
        """Each of the two classes, with the line of `dual_coef_` that it has for this pair."""
        for own, other in (self.negative, self.positive), (self.positive, self.negative):
            yield own, other - (other > own)


def pairs(count: int) -> list[ClassPair]:
    """Every pair among this many classes, in scikit-learn's order."""
    if count == 2:
        return [ClassPair(0, 0, 1)]
    return [ClassPair(number, j, i) for number, (i, j) in enumerate(combinations(range(count), 2))]


def groups(n_support: Array) -> list[Array]:
    """For each class, the places of its support vectors."""
    return np.split(np.arange(n_support.sum()), np.cumsum(n_support)[:-1])


def votes(decisions: Array, count: int) -> tuple[Array, Array]:
    """For each class, how many pairs it wins, and its decision values summed."""
    wins, sums = np.zeros((2, len(decisions), count))
    for pair in pairs(count):
        values = decisions[:, pair.number]
        wins[:, pair.positive] += values > 0
        wins[:, pair.negative] += values <= 0
        sums[:, pair.positive] += values
        sums[:, pair.negative] -= values
    return wins, sums
