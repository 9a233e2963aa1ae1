"""One-against-one classification, in scikit-learn's layout for the SVMs of each pair of classes.

Support vectors are grouped by class. For classes i < j, `dual_coef_[j − 1]` holds the coefficients
of i's vectors and `dual_coef_[i]` those of j's. The positive class of a pair is i, but with only
two classes it is j.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array


@dataclass(frozen=True)
class ClassPair:
    """Two classes, by index. `number` is the pair's place in `intercept_` and `coef_`."""

    number: int
    negative: int
    positive: int

    def lines(self) -> Iterator[tuple[int, int]]:
        """Yield each of the two classes, with the row of `dual_coef_` that it has for this pair."""
        for own, other in (self.negative, self.positive), (self.positive, self.negative):
            yield own, other - (other > own)


def pair_classes(count: int) -> Array:
    """Return two rows: each pair's negative class and its positive, in scikit-learn's order."""
    return np.array([[0], [1]] if count == 2 else np.triu_indices(count, 1)[::-1])


def pairs(count: int) -> list[ClassPair]:
    """List every pair among `count` classes."""
    return [ClassPair(k, *sides) for k, sides in enumerate(pair_classes(count).T.tolist())]


def groups(n_support: Array) -> list[Array]:
    """Return, for each class, the places of its support vectors."""
    return np.split(np.arange(n_support.sum()), np.cumsum(n_support)[:-1])


def votes(decisions: Array, count: int) -> Array:
    """Count, for each row and class, the pairs that the class wins."""
    negative, positive = _memberships(count)
    return np.asarray((decisions > 0) @ positive + (decisions <= 0) @ negative)


def ranks(decisions: Array, count: int) -> Array:
    """Return the votes, plus less than ⅓ from the class's summed decision values to break ties."""
    negative, positive = _memberships(count)
    sums = decisions @ (positive - negative)
    return np.asarray(votes(decisions, count) + sums / (3 * (np.abs(sums) + 1)))


def _memberships(count: int) -> list[sp.csr_array]:
    """Return two matrices of pairs by classes, which mark the negative class and the positive."""
    return [sp.eye_array(count, format="csr")[side] for side in pair_classes(count)]
