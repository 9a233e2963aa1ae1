"""Refine a Farkas ray of linear constraints, until it is exact to rounding and irreducible.

Both take pivoting, so they are done by the simplex method, whichever solver found the ray.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from duality.conic.highs import solve_lp
from duality.derive.raw_dual import RawDual
from duality.model.arrays import Array
from duality.model.internals import coefficients
from duality.model.spaces import project
from duality.model.tolerances import ROUNDING
from duality.model.trees import is_matrix_form
from duality.model.values import Point

_CORRECTIONS = 3
#: The largest dense least-squares problem, in entries.
_MAX_DENSE = 10**7


def sharpened(raw: RawDual, point: Point) -> Iterator[Point]:
    """Yield candidates for a ray near `point`, extreme rays first.

    The rows of an extreme ray are an irreducible infeasible set (Gleeson and Ryan, 1990).
    """
    expressions = [raw.objective, *(equation.residual for equation in raw.equations)]
    if raw.terms or raw.model.is_curved or not is_matrix_form(*expressions):
        return
    matrix, _ = coefficients(expressions, raw.variables)
    signed = np.concatenate([np.full(m.parts[0].size, m.cone is not None) for m in raw.multipliers])
    ray = np.concatenate([np.ravel(point[v.id], order="F") for v in raw.variables])
    ray = np.where(np.where(signed, ray, np.abs(ray)) > ROUNDING * np.abs(ray).max(), ray, 0.0)

    def as_point(entries: Array) -> Point:
        edges = np.cumsum([v.size for v in raw.variables])
        pieces = zip(raw.variables, np.split(entries / np.abs(entries).sum(), edges), strict=False)
        return {v.id: project(v, piece) for v, piece in pieces}

    for attempt in range(1 + _CORRECTIONS):
        if not (matrix @ ray)[0] > 0:
            return
        if (vertex := _extreme(matrix, ray)) is not None:
            yield as_point(vertex)
        if attempt:
            yield as_point(ray)
        if (corrected := _corrected(matrix[1:], ray, signed)) is None:
            return
        ray = corrected


def _extreme(matrix: sp.csc_array, ray: Array) -> Array | None:
    """Return an extreme ray among those that use the same rows as this one.

    Row 0 of the matrix gives a ray's value, and the other rows must give 0.
    """
    used = np.flatnonzero(ray)
    # In units of the ray itself, it is all ones, and every column is comparable.
    columns = sp.csr_array(matrix[:, used] @ sp.diags_array(ray[used]))
    norms = abs(columns).sum(axis=1)
    norms[0] = columns[[0]].sum()
    rows = sp.diags_array(1 / norms[norms > 0]) @ columns[norms > 0]
    target = np.eye(1, rows.shape[0]).ravel()
    if (vertex := solve_lp(np.ones(len(used)), rows, (target, target), (0, np.inf))) is None:
        return None
    kept, entries = used[vertex > 0], np.zeros(len(ray))
    entries[kept] = _cancelling(matrix[1:, kept], (ray[used] * vertex)[vertex > 0])
    return entries


def _cancelling(matrix: sp.csc_array, weights: Array) -> Array:
    """Correct the weights, in relative terms, until matrix · weights = 0 to rounding."""
    scaled = sp.csr_array(matrix @ sp.diags_array(weights))
    norms = abs(scaled).sum(axis=1)
    if len(weights) < 2 or not 0 < np.count_nonzero(norms) * len(weights) <= _MAX_DENSE:
        return weights
    rows = scaled[norms > 0].toarray() / norms[norms > 0, None]
    try:
        correction = np.linalg.lstsq(rows[:, 1:], -rows.sum(axis=1))[0]
    except np.linalg.LinAlgError:
        return weights
    return np.asarray(weights * (1 + np.append(0.0, correction)))


def _corrected(matrix: sp.csc_array, ray: Array, signed: Array) -> Array | None:
    """Apply the least change that cancels the residual, solving at the residual's own scale."""
    residual = matrix @ ray
    size = np.abs(residual).max(initial=0.0)
    if not size:
        return None
    most_down = np.where(signed, np.minimum(ray / size, 1e9), 1e9)
    most, target = np.append(np.full(len(ray), 1e9), most_down), -residual / size
    change = solve_lp(np.ones(len(most)), sp.hstack([matrix, -matrix]), (target, target), (0, most))
    if change is None:
        return None
    moved = ray + size * (change[: len(ray)] - change[len(ray) :])
    return np.where(np.abs(moved) > ROUNDING * np.abs(ray), moved, 0.0)
