"""All the extents over a polyhedron, from one factored basis.

The polyhedron is that of `polyhedron.py`: each row of Md, and each entry of d, is fixed at 0 or has
one limit. With B a basis of the fixed rows, the points that move one fixed row i by t are

    d = t · B⁻¹eᵢ + Zy,     where Z spans the null space of the fixed rows.

At a vertex that is not degenerate there is no Z, and the extent of t is a ratio test. Otherwise it
is still that, unless a limit that y can move is the first to block. Only then is an LP solved, in
(t, y), with each set of parallel limits reduced to the tightest.
"""

from functools import cache, cached_property

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from duality.analysis.sensitivity.polyhedron import Polyhedron
from duality.conic.highs import independent_part
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline, GaveUp

#: A product is 0 below this share of its terms, and the inverse must be right to the second share.
_NOISE, _ACCURACY = 1e-11, 1e-9
#: The most entries of the inverse that are kept, and that are computed at once.
_MAX_ENTRIES, _BLOCK = 30_000_000, 500_000
#: With more distinct limits than this on y, a warm start on the whole polyhedron is quicker.
_MAX_LIMITS = 5_000


class Tableau:
    """Extents over `whole`. Making one raises GaveUp if the basis is too dense or too inaccurate.

    Rows are numbered as in `whole.rows`, where the entries of d follow the rows of M.
    """

    def __init__(self, whole: Polyhedron, deadline: Deadline) -> None:
        self._deadline, (lower, upper) = deadline, whole.limits
        height, is_fixed = whole.rows.shape[0] - whole.rows.shape[1], lower == upper
        rows = sp.csr_array(sp.csc_array(whole.rows)[:, ~is_fixed[height:]])
        fixed = np.flatnonzero(is_fixed[:height])
        own, columns = independent_part(rows[fixed])
        basic, by_column = fixed[own], sp.csc_array(rows)
        others = sp.csr_array(by_column[:, np.setdiff1d(np.arange(rows.shape[1]), columns)])
        within = sp.csr_array(by_column[:, columns])
        inverse = _inverse(within[basic], deadline)
        null_space = sp.vstack([-_product(inverse, others[basic]), sp.eye_array(others.shape[1])])
        #: How each row moves with y.
        self._free = _product(sp.hstack([within, others]), null_space)
        if self._free[fixed].nnz:
            raise GaveUp("the rank of the fixed rows is in doubt")
        is_limited = ~is_fixed & (np.isfinite(lower) | np.isfinite(upper))
        signs = sp.diags_array(np.where(np.isfinite(upper), 1.0, -1.0)[is_limited])
        # The limits are then  moves · t + slopes · y <= room.
        self._room = np.where(np.isfinite(upper), upper, -lower)[is_limited]
        self._moves = sp.csc_array(_product(signs @ within[is_limited], inverse))
        self._slopes = sp.csr_array(signs @ self._free[is_limited])
        self._limited, self._signs = np.flatnonzero(is_limited), signs.diagonal()
        self._groups, self._sizes = _directions(self._free)
        #: Each fixed row's column of `moves`; −1 for one that the other fixed rows hold at 0.
        self._places = np.full(height, -1)
        is_tied = abs(_product(within[np.setdiff1d(fixed, basic)], inverse)).sum(axis=0) > 0
        self._places[basic[~is_tied]] = np.flatnonzero(~is_tied)
        self._tests = {sign: self._ratio_test(sign) for sign in (1, -1)}
        self._least_along = cache(self._solve_along)
        self._first = np.unique(self._groups, return_index=True)[1]

    def least(self, row: int, sign: int) -> float:
        """Return the minimum of sign · that row, or NaN if it was not found."""
        if not self._sizes[row]:
            return 0.0
        return float(self._sizes[row] * self._least_along(int(self._groups[row]), sign))

    def _solve_along(self, group: int, sign: int) -> float:
        if self._reduced is None:
            return np.nan
        row = self._free[[first := self._first[group]]]
        return float(self._reduced.least(row.indices, sign * row.data).value / self._sizes[first])

    @cached_property
    def _distinct(self) -> Array:
        """The tightest of each set of parallel limits on y."""
        return self._tightest(np.flatnonzero(self._sizes[self._limited]))

    @cached_property
    def _by_kind(self) -> tuple[Array, Array]:
        """The limits on y in parallel sets, tightest first; and the number of each one's set."""
        limits = np.flatnonzero(self._sizes[self._limited])
        kinds = 2 * self._groups[self._limited[limits]] + (self._signs[limits] > 0)
        order = np.lexsort([self._room[limits] / self._sizes[self._limited[limits]], kinds])
        return limits[order], kinds[order]

    def _tightest(self, limits: Array, moves: Array | float = 0.0) -> Array:
        sizes, groups = self._sizes[self._limited[limits]], self._groups[self._limited[limits]]
        keys = np.array([(moves / sizes).round(11), groups, self._signs[limits]])
        order = np.lexsort([self._room[limits] / sizes, *keys])
        return np.asarray(limits[order[np.diff(keys[:, order], prepend=np.nan).any(axis=0)]])

    @cached_property
    def _reduced(self) -> Polyhedron | None:
        return self._polyhedron(self._slopes[self._distinct], self._distinct)

    def _polyhedron(self, matrix: sp.sparray, limits: Array) -> Polyhedron | None:
        if len(limits) > _MAX_LIMITS or self._deadline.has_passed:
            return None
        free, rows = np.full(matrix.shape[1], np.inf), np.full(len(limits), -np.inf)
        return Polyhedron(matrix, (rows, self._room[limits]), (-free, free), self._deadline)

    def _ratio_test(self, sign: int) -> tuple[Array, Array]:
        """Return how far each t can go with y = 0, and how far the limits without y allow."""
        moves, is_rigid = self._moves, self._sizes[self._limited] == 0
        steps = np.where(sign * moves.data > 0, self._room[moves.indices] / abs(moves.data), np.inf)
        near, far = np.full((2, moves.shape[1]), np.inf)
        used = np.flatnonzero(np.diff(moves.indptr))
        near[used] = np.minimum.reduceat(steps, moves.indptr[used])
        steps[~is_rigid[moves.indices]] = np.inf
        far[used] = np.minimum.reduceat(steps, moves.indptr[used])
        return near, far

    def reach(self, row: int, sign: int) -> float:
        """Return the maximum of sign · a fixed row, once it is set free, or else NaN."""
        if (place := self._places[row]) < 0:
            return 0.0
        near, far = (float(each[place]) for each in self._tests[sign])
        if near == far:
            return near
        span = slice(*self._moves.indptr[place : place + 2])
        limits, moves = self._moves.indices[span], sign * self._moves.data[span]
        has_y = self._sizes[self._limited[limits]] > 0
        limits, moves = limits[has_y], moves[has_y]
        if len(limits) == 1:
            least = self.least(self._limited[limits[0]], int(self._signs[limits[0]]))
            return float(np.minimum(far, (self._room[limits[0]] - least) / moves[0]))
        return float(np.minimum(far, self._solve_reach(limits, moves)))

    def _solve_reach(self, limits: Array, moves: Array) -> float:
        column = np.zeros(len(self._room))
        column[limits] = moves
        order, kinds = self._by_kind
        is_still = column[order] == 0
        still = order[is_still][np.diff(kinds[is_still], prepend=-1) != 0]
        kept = np.append(still, self._tightest(limits, moves))
        matrix = sp.hstack([sp.csr_array(column[kept, None]), self._slopes[kept]])
        if (small := self._polyhedron(matrix, kept)) is None:
            return np.nan
        return -small.least(np.array([0]), -np.ones(1)).value


def _product(left: sp.sparray, right: sp.sparray) -> sp.csr_array:
    """Return left · right, without the entries that are only rounding."""
    left, right = sp.csr_array(left), sp.csr_array(right)
    found = left @ right
    if np.diff(left.indptr).max(initial=0) <= 1 or np.bincount(right.indices).max(initial=0) <= 1:
        return found  # No entry is a sum.
    return sp.csr_array(found.multiply(abs(found) > _NOISE * (abs(left) @ abs(right))))


def _inverse(B: sp.csr_array, deadline: Deadline) -> sp.csr_array:
    """Return B⁻¹. The bounds on variables, which have one entry each, are eliminated first."""
    is_single = np.diff(B.indptr) == 1
    if is_single.sum() < np.sum(np.bincount(B.indices, minlength=B.shape[0]) == 1):
        return sp.csr_array(_inverse(sp.csr_array(B.T), deadline).T)
    singles, rest = B[is_single], sp.csc_array(B[~is_single])
    columns = np.append(singles.indices, np.setdiff1d(np.arange(B.shape[0]), singles.indices))
    first = sp.diags_array(1 / singles.data, shape=(len(singles.data),) * 2)
    kernel = _solved(rest[:, columns[len(singles.data) :]], deadline)
    corner = -_product(kernel, rest[:, singles.indices] @ first)
    whole = sp.block_array([[first, None], [corner, kernel]], format="csr")
    return sp.csr_array(
        whole[np.argsort(columns)][:, np.argsort(np.argsort(~is_single, stable=True))]
    )


def _solved(K: sp.csc_array, deadline: Deadline) -> sp.csc_array:
    n, blocks = K.shape[0], []
    try:
        factors = splu(K) if n else None
    except RuntimeError:
        raise GaveUp("the basis is singular") from None
    for start in range(0, n, width := max(1, _BLOCK // max(n, 1))):
        deadline.check()
        assert factors is not None
        units = np.eye(n, min(width, n - start), -start, order="F")
        block = factors.solve(units)
        block[abs(block) <= _NOISE / 100 * abs(block).max(axis=0)] = 0.0
        blocks.append(sp.csc_array(block))
        miss = abs(K @ blocks[-1] - sp.eye_array(*units.shape, k=-start)).max()
        if not miss <= _ACCURACY or sum(each.nnz for each in blocks) > _MAX_ENTRIES:
            raise GaveUp("the basis is too dense, or too badly conditioned")
    return sp.csc_array(sp.hstack(blocks) if blocks else (0, 0))


def _directions(rows: sp.csr_array) -> tuple[Array, Array]:
    """Return a number that rows share if they are positive multiples, and each row's length."""
    sizes = np.sqrt(rows.multiply(rows).sum(axis=1))
    marks = rows @ np.random.default_rng(0).normal(size=(rows.shape[1], 2))
    marks = (marks / np.where(sizes > 0, sizes, 1.0)[:, None]).round(11)
    return np.unique(marks[:, 0] + 1j * marks[:, 1], return_inverse=True)[1], sizes
