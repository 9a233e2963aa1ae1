"""Measure near dependence among a problem's columns, which magnifies a dual point's rounding.

Stationarity is Ey = c, with a row of E for each variable. If y violates that by a relative error ε,
the nearest y that satisfies it may be ε/σ away, where σ is the least singular value of E once its
rows and columns are scaled to 1. The dual bound moves by as much.
"""

from weakref import WeakKeyDictionary

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.derive.raw_dual import RawDual
from duality.model.internals import coefficients
from duality.model.tolerances import DEPENDENT_COLUMNS, LAST_BITS
from duality.model.trees import is_matrix_form, variables_in

#: The singular values are computed where that takes at most about this many operations.
_MOST_WORK = 3 * 10**8
_KNOWN: WeakKeyDictionary[RawDual, float] = WeakKeyDictionary()


def magnification(raw: RawDual) -> float:
    """Return 1/σ if columns are nearly dependent, and else 0. Exact dependence does no harm."""
    if raw not in _KNOWN:
        least = _least_singular_value(raw)
        _KNOWN[raw] = 1 / least if least < DEPENDENT_COLUMNS else 0.0
    return _KNOWN[raw]


def _least_singular_value(raw: RawDual) -> float:
    residuals = [each.residual for each in raw.equations]
    height, width = sum(r.size for r in residuals), sum(v.size for v in raw.variables)
    if height < 2 or not 0 < height**2 * width <= _MOST_WORK or not is_matrix_form(*residuals):
        return 1.0
    matrix = coefficients(residuals, raw.variables)[0]
    sizes, matrix = [each.size for each in raw.variables], sp.csc_array(matrix)
    # A bound on one variable may be too far off to tell two columns apart.
    multipliers = {part.id for each in raw.multipliers for part in each.parts}
    is_bound = np.repeat([v.id in multipliers for v in raw.variables], sizes)
    is_bound &= np.diff(matrix.indptr) == 1
    # A quadratic form is taken as definite to rounding, which tells its columns apart.
    slopes = (
        u for t in raw.terms if isinstance(t.atom, cp.QuadForm) for _, u in t.conjugate.slopes
    )
    curved = {each.id for each in variables_in(*slopes)}
    is_curved = abs(matrix) @ np.repeat([1.0 * (v.id in curved) for v in raw.variables], sizes) > 0
    unit = sp.csr_array(matrix[:, ~is_bound])[~is_curved].toarray()
    unit = unit[np.ix_(unit.any(axis=1), unit.any(axis=0))]
    if len(unit) < 2:
        return 1.0
    for axis in (1, 0):
        unit /= np.abs(unit).max(axis=axis, keepdims=True)
    try:
        squares = np.linalg.eigvalsh(unit @ unit.T)
        if squares[0] > DEPENDENT_COLUMNS * squares[-1]:
            return 1.0
        values = np.linalg.svd(unit, compute_uv=False) / np.sqrt(squares[-1])
    except np.linalg.LinAlgError:
        return 1.0
    return float(values[(values > LAST_BITS) & (values < DEPENDENT_COLUMNS)].min(initial=1.0))
