"""The primal-dual active-set method: guess which entries of β end on a bound, solve, and repeat.

It moves hundreds of entries on and off their bounds with one factorization, but may cycle where K
is near singular, so its answer is only a proposal.

K on the entries that start free is factored once, as LLᵀ. Each departure from that start borders
the system with a column of U: a unit vector for an entry that is pinned, a column of K for one that
is released, and ones for Σ d = 0 in a group. With Z = L⁻¹U and h = L⁻¹slope,

    (D − ZᵀZ) v = c − Zᵀh,    d = L⁻ᵀ(h − Zv)

where D and c are the border's own block and right side, and v holds its unknowns.
"""

import numpy as np
from scipy.linalg.lapack import dgesv, dtrtrs

from duality.model.arrays import Array
from duality.svm.solvers.cholesky import factor, typical_entry
from duality.svm.solvers.feasible_rounding import rebalanced
from duality.svm.solvers.subproblem import Subproblem, kernel_product, levels_of, submatrix
from duality.svm.solvers.watch import Monitor

_GUESSES = 12
#: A step that is this many times the largest entry of β lies along a flat direction of K.
_HUGE_STEP = 100
#: The method gives up once the border is larger than this share of the factor's order, plus this
#: many columns. The start was then too far from the optimum.
_BORDER, _SMALL = 0.5, 100


def primal_dual_optimum(K: Array, block: Subproblem, monitor: Monitor) -> Array | None:
    """Propose a feasible β for the block, or return None if the method fails."""
    system = _Bordered(K, block)
    monitor.factorizations += 1
    # −1 for an entry that is pinned low, +1 for one that is pinned high, and 0 for a free one.
    sides, beta, slope = system.start, block.beta, system.slope
    for count in range(_GUESSES):
        mended = _next_guess(block, sides, beta, slope)
        if count and np.array_equal(mended, sides):
            break
        if monitor.is_spent or (solved := system.solve(sides := mended)) is None:
            return None
        beta, slope = solved
    return rebalanced(block, np.clip(beta, block.low, block.high))


def _next_guess(block: Subproblem, sides: Array, beta: Array, slope: Array) -> Array:
    """Return the next guess: pin what left its bounds, and release what pulls away from one.

    A huge step lies along a flat direction, as between two points that nearly coincide. Only the
    first bound that such a step meets is pinned.
    """
    beyond, step = (beta > block.high).astype(int) - (beta < block.low), beta - block.beta
    if np.abs(step).max() <= _HUGE_STEP * np.abs(block.beta).max() or not beyond.any():
        return np.where(sides * slope < 0, 0, sides + beyond)
    places, mended = np.flatnonzero(beyond), sides.copy()
    room = np.clip(beta, block.low, block.high) - block.beta
    first = places[np.argmin(room[places] / step[places])]
    mended[first] = beyond[first]
    return mended


class _Bordered:
    """The bordered system at the top of this file."""

    def __init__(self, K: Array, block: Subproblem) -> None:
        self._K, self._block, self._columns = K, block, dict[int, Array]()
        self.start = np.where(block.free(), 0, np.where(block.beta == block.low, -1, 1))
        self._base = np.flatnonzero(self.start == 0)
        self._groups, has_equality = block.groups().astype(float), block.equalities > 0
        levels = np.array(levels_of(block)[: block.equalities])
        self.slope = block.slope - levels @ self._groups
        face = submatrix(K, self._base, self._base)
        self._shift, R = has_equality * typical_entry(face), np.empty_like(face)
        self._factor = R if factor(face, R, has_equality) else None
        if self._factor is not None:
            self._h, *self._ones = self._divide(
                np.vstack([self.slope, self._groups])[:, self._base]
            )

    def _divide(self, vectors: Array, transposed: bool = False) -> Array:
        """Multiply each row by L⁻¹, or if `transposed` by L⁻ᵀ."""
        assert self._factor is not None
        return np.asarray(dtrtrs(self._factor.T, vectors.T, lower=True, trans=transposed)[0].T)

    def _border(self, places: Array) -> Array:
        """Return Zᵀ, for the entries at `places` and for the equalities."""
        new = np.array([k for k in places.tolist() if k not in self._columns], dtype=int)
        if len(new):
            U = submatrix(self._K, new, self._base) + self._shift
            U[self.start[new] == 0] = new[self.start[new] == 0, None] == self._base
            self._columns.update(zip(new.tolist(), self._divide(U), strict=True))
        lines = [self._columns[k] for k in places.tolist()] + self._ones
        return np.array(lines).reshape(-1, len(self._base))

    def solve(self, sides: Array) -> tuple[Array, Array] | None:
        """Return β with the entries pinned as `sides` says and the rest optimal, and its slope."""
        block, places = self._block, np.flatnonzero(sides != self.start)
        if (
            self._factor is None
            or max(len(places), len(self._columns)) > _BORDER * len(self._base) + _SMALL
        ):
            return None
        Z, count = self._border(places), len(places)
        bounds = np.where(sides > 0, block.high, block.low)
        outer, is_pinned = np.flatnonzero(self.start[places]), sides[places] != 0
        jumps, matrix, right = (bounds - block.beta)[places], -Z @ Z.T, -Z @ self._h
        matrix[np.ix_(outer, outer)] += self._K[np.ix_(places[outer], places[outer])] + self._shift
        matrix[outer, count:] += self._groups[:, places[outer]].T
        matrix[count:, outer] += self._groups[:, places[outer]]
        right[:count] += np.where(is_pinned, jumps, self.slope[places])
        # An entry that goes from one bound to the other has its step given, and no equation.
        across = outer[is_pinned[outer]]
        matrix[across], right[across] = 0.0, jumps[across]
        matrix[across, across] = 1.0
        v, failure = dgesv(matrix, right)[2:] if len(right) else (right, 0)
        if failure or not np.isfinite(v).all():
            return None
        step = np.zeros(len(sides))
        step[self._base] = self._divide(self._h - v @ Z, transposed=True)
        step[places[outer]] = v[outer]
        slope = self.slope - kernel_product(self._K, step) - v[count:] @ self._groups
        return np.where(sides == 0, block.beta + step, bounds), slope
