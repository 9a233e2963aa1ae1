"""The Lagrangian dual of a quadratic problem, convex or not. It is exact, and an SDP.

L(x) = zᵀ(M₀ + Σ λᵢMᵢ)z with z = (x, 1). That is at least γ for every x exactly when

    M₀ + Σ λᵢMᵢ − γE ⪰ 0,    where E is 0 but for a 1 in its last corner
"""

from collections import Counter

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.model.names import fresh_names, names_in
from duality.nonconvex.qcqp.forms import QuadraticProblem
from duality.optimality.tolerances import ROUNDING

#: The SDP is solved for at most this many variables.
MAX_ORDER = 150


class ShorDual:
    """Shor's SDP, as `problem`. `multipliers` has a variable for each constraint."""

    def __init__(self, quadratics: QuadraticProblem) -> None:
        self.quadratics, model, side = quadratics, quadratics.model, quadratics.side
        groups, forms, taken = quadratics.layout.groups, quadratics.forms, names_in(*model.roots)
        counts = {flag: sum(g.is_equality == flag for g in groups) for flag in (False, True)}
        pools = {
            flag: fresh_names(letters if counts[flag] <= len(letters) else (), taken, letters[0])
            for flag, letters in ((False, ("alpha", "mu")), (True, ("beta", "nu")))
        }
        symbols = Counter(group.source.symbol for group in groups)
        own_pools = {
            s: fresh_names([s] if n == 1 else (), taken, s) for s, n in symbols.items() if s
        }
        names = {id(g): next(own_pools[g.source.symbol]) for g in groups if g.source.symbol}
        self.multipliers = [
            cp.Variable(g.shape, name=names.get(id(g)) or next(pools[g.is_equality]))
            for g in groups
        ]
        self.level = cp.Variable(name=next(fresh_names(("gamma", "t"), taken, "gamma")))
        letter = next(
            c for c in ("M", "N", "W", "MM") if not any(n.startswith(f"{c}_") for n in taken)
        )
        corner = sp.csr_array(([1.0], ([side - 1], [side - 1])), shape=(side, side))
        E = cp.Constant(corner, name=next(fresh_names(("E", "J"), taken, "E")))
        own = cp.Constant(
            model.sense * quadratics.matrix(np.eye(1, forms.shape[0])[0]), name=f"{letter}_0"
        )
        total = own - self.level * E if model.sense > 0 else self.level * E - own
        rows = quadratics.layout.split(np.arange(1, forms.shape[0]))
        terms = []
        for k, (multiplier, own_rows) in enumerate(zip(self.multipliers, rows, strict=True), 1):
            lines = forms[own_rows.ravel(order="F")]
            if multiplier.shape:
                M = cp.Constant(sp.csc_array(lines.T), name=f"{letter}_{k}")
                flat = multiplier if multiplier.ndim == 1 else cp.vec(multiplier, order="F")
                terms.append(cp.reshape(M @ flat, (side, side), order="F"))
            else:
                M = cp.Constant(sp.csr_array(lines.reshape((side, side))), name=f"{letter}_{k}")
                terms.append(multiplier * M)
        signs = [p >= 0 for p, g in zip(self.multipliers, groups, strict=True) if not g.is_equality]
        goal = (cp.Maximize if model.sense > 0 else cp.Minimize)(self.level)
        self.problem = cp.Problem(goal, [sum(terms, total) >> 0, *signs])


def dual_function(
    quadratics: QuadraticProblem,
    multipliers: Array,
    near: Array | None = None,
    noise: float = ROUNDING,
) -> float:
    """The infimum of L over all x, for the objective that is minimized; −inf if it has none.

    L is expanded around `near`. Each variable is scaled by the size of the terms in its own row, so
    that a curvature of −1e-12 that nothing cancels counts in full. A curvature or a slope is 0 if
    it is below the share `noise` of the terms that cancel in it.
    """
    weights = np.append(1.0, multipliers)
    x = np.zeros(quadratics.side - 1) if near is None else near
    M, sizes = quadratics.matrix(weights), quadratics.matrix(np.abs(weights), absolute=True)
    diagonal, slope = sizes.diagonal()[:-1], M[:-1] @ np.append(x, 1.0)
    squares = np.where(diagonal > 0, diagonal, sizes[:-1, :-1].sum(axis=1))
    is_curved = squares > 0
    # Along a flat direction the slope is the same everywhere, so it is read at 0: far out, the
    # rounding of large terms could hide it.
    tilt, terms = M[:-1, -1], sizes[:-1, -1]
    if np.any(np.abs(tilt[~is_curved]) > noise * terms[~is_curved]):
        return -np.inf
    units = np.sqrt(squares[is_curved])
    values, vectors = np.linalg.eigh(M[:-1, :-1][is_curved][:, is_curved] / units / units[:, None])
    along, is_flat = (slope[is_curved] / units) @ vectors, values <= noise
    tilts = np.abs((tilt[is_curved] / units) @ vectors[:, is_flat])
    is_tilted = np.any(tilts > noise * np.linalg.norm(terms[is_curved] / units))
    if values.min(initial=0.0) < -noise or is_tilted:
        return -np.inf
    return float(weights @ quadratics.evaluate(x) - np.sum(along[~is_flat] ** 2 / values[~is_flat]))
