"""Implied bounds, and the tightening of big-M coefficients that they allow.

In  a·x − Mz <= b  with a binary z, the row says nothing at z = 1 once M >= max(a·x) − b. Any larger
M only lets a solver's z = 1e-9 pass for 0, so it is cut down to that.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from duality.conic.form import Form
from duality.model.arrays import Array
from duality.model.tolerances import ROUNDING

_PASSES = 10
#: An integer's coefficient is a big M if it is this many times the smallest in its row.
BIG = 1e5
#: A bound is loosened by this share, so that no solver's tolerance cuts off a point on it.
_ROOM = 1e-6


@dataclass(frozen=True, eq=False)
class Box:
    """Bounds on each column."""

    lower: Array
    upper: Array

    def with_range(self, column: int, low: float, high: float) -> "Box":
        """Return the box, with one column held to this range as well."""
        lower, upper = self.lower.copy(), self.upper.copy()
        lower[column], upper[column] = max(low, lower[column]), min(high, upper[column])
        return Box(lower, upper)

    @property
    def is_empty(self) -> bool:
        return bool(np.any(self.lower > self.upper))


def _least_of_others(rows: sp.coo_array, box: Box) -> Array:
    """For each stored entry, a lower bound on the sum of the other terms of its row."""
    least = rows.data * np.where(rows.data > 0, box.lower[rows.col], box.upper[rows.col])
    is_free = np.isinf(least)
    least = np.where(is_free, 0.0, least)

    def by_row(values: Array) -> Array:
        return np.asarray(np.bincount(rows.row, values, rows.shape[0])[rows.row])

    others = by_row(least) - least - ROUNDING * by_row(np.abs(least))
    return np.where(by_row(is_free) - is_free > 0, -np.inf, others)


def implied_bounds(form: Form, is_integer: Array, box: Box, cutoff: float) -> Box:
    """Bounds that hold for every point of the box that meets the rows and has q·x <= cutoff."""
    A, zero = sp.csr_array(form.A), form.cones.zero
    rows = sp.coo_array(sp.vstack([A, -A[:zero], sp.csr_array(form.q[None])]))
    limits = np.concatenate([form.b, -form.b[:zero], [cutoff]])[rows.row]
    is_upper = rows.data > 0
    for _ in range(_PASSES):
        ends = (limits - _least_of_others(rows, box)) / rows.data
        ends += np.where(is_integer[rows.col], 0.0, np.sign(rows.data) * _ROOM * np.abs(ends))
        lower, upper = box.lower.copy(), box.upper.copy()
        np.minimum.at(upper, rows.col[is_upper], ends[is_upper])
        np.maximum.at(lower, rows.col[~is_upper], ends[~is_upper])
        lower[is_integer] = np.ceil(lower[is_integer] - _ROOM)
        upper[is_integer] = np.floor(upper[is_integer] + _ROOM)
        is_same = np.array_equal(lower, box.lower) and np.array_equal(upper, box.upper)
        box = Box(lower, upper)
        if is_same or box.is_empty:
            break
    return box


def without_fixed(form: Form, is_integer: Array, box: Box) -> Form:
    """Return the form with each integer that the box fixes moved to the right side."""
    is_fixed = is_integer & (box.lower == box.upper)
    values = np.where(is_fixed, box.lower, 0.0)
    A, b = sp.csc_array(form.A @ sp.diags_array(1.0 - is_fixed)), form.b - form.A @ values
    A.eliminate_zeros()
    return replace(form, A=A, b=b)


def big_entries(form: Form, is_integer: Array) -> tuple[sp.coo_array, Array]:
    """Return the matrix, and the places among its stored entries of those that are a big M."""
    rows, smallest = sp.coo_array(form.A), np.full(len(form.b), np.inf)
    np.minimum.at(smallest, rows.row, np.abs(rows.data))
    is_big = is_integer[rows.col] & (np.abs(rows.data) >= BIG * smallest[rows.row])
    return rows, np.flatnonzero(is_big)


def tighten_big_m(form: Form, is_integer: Array, box: Box) -> Form:
    """Return the same integer points within the box, with one big M of each inequality cut down."""
    rows, big = big_entries(form, is_integer)
    is_binary = (box.lower == 0) & (box.upper == 1)
    big = big[is_binary[rows.col[big]] & (rows.row[big] >= form.cones.zero)]
    big = big[np.unique(rows.row[big], return_index=True)[1]]
    # The greatest value of the rest of the row, with the entry's own size out of its rounding.
    rest = rows.copy()
    rest.data = -rest.data
    rest.data[big] = 0.0
    most = -_least_of_others(rest, box)[big]
    most += _ROOM * np.abs(most)
    data, b, M, at = rows.data.copy(), form.b.copy(), rows.data[big], rows.row[big]
    is_off_at_one, is_off_at_zero = (M < 0) & (most + M < b[at]), (M > 0) & (most < b[at])
    data[big[is_off_at_one]] = np.minimum(b[at] - most, 0.0)[is_off_at_one]
    data[big[is_off_at_zero]] = np.maximum((M - b[at]) + most, 0.0)[is_off_at_zero]
    b[at[is_off_at_zero]] = most[is_off_at_zero]
    A = sp.csc_array((data, (rows.row, rows.col)), shape=rows.shape)
    A.eliminate_zeros()
    return replace(form, A=A, b=b)
