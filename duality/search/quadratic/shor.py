"""The Lagrangian dual of a quadratic problem, convex or not. It is exact, and an SDP.

L(x) = zᵀ(M₀ + Σ λᵢMᵢ)z with z = (x, 1). That is at least γ for every x exactly when

    M₀ + Σ λᵢMᵢ − γE ⪰ 0,    where E is 0 but for a 1 in its last corner
"""

from collections import Counter

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.model.names import fresh_names, names_in
from duality.search.quadratic.matrices import QuadraticProblem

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
