"""Find the rows whose given multipliers are wrong, and correct ones to show beside them.

If m is a correct multiplier, so is m + d whenever Σ dᵢ∇gᵢ = 0 over the active rows and no sign
changes. So that a row is not blamed for a choice among these, the nearest to those given is shown.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from duality.conic.budget import Budget
from duality.conic.highs import solve_lp
from duality.judge.points import PrimalDualPair
from duality.judge.verdict import Verdict
from duality.model.arrays import Array
from duality.model.internals import Equality, Inequality, coefficients
from duality.model.spaces import is_plain
from duality.model.trees import is_matrix_form
from duality.report.correction_table import Correction, corrections
from duality.search.primal_dual.active_rows import activity
from duality.search.primal_dual.given_point import judge_given
from duality.search.primal_dual.outcome import Outcome


def wrong_rows(
    reference: Outcome, given: Sequence[Sequence[Array]], budget: Budget
) -> list[Correction]:
    """Return the rows whose given multipliers are wrong; none if they certify our optimum."""
    pair, tol = reference.pair, budget.tol
    if pair is None or reference.verdict is not Verdict.VERIFIED or budget.is_spent:
        return []
    at_optimum = judge_given(reference, pair.primal.point, given, replace(budget, runs=[]))
    if at_optimum.verdict is Verdict.VERIFIED:
        return []
    model = pair.primal.model
    right = _nearest(pair, given, tol)
    return corrections(
        [
            (source, source.extract(given[i][0], np.nan), source.extract(right[i]))
            for i, source in model.sources
            if source.direction
        ],
        tol,
    )


def _nearest(pair: PrimalDualPair, given: Sequence[Sequence[Array]], tol: float) -> list[Array]:
    """Return correct multipliers for each block: on affine rows, the nearest in the 1-norm."""
    model = pair.primal.model
    right = [pair.dual.multipliers(i)[0] for i in range(len(model.blocks))]
    affine = {
        i: block.constraint
        for i, block in enumerate(model.blocks)
        if isinstance(block.constraint, Inequality | Equality) and _is_affine(block.constraint)
    }
    if not affine or not all(is_plain(v) and v.is_real() for v in model.variables):
        return right

    def flat(arrays: Sequence[Array]) -> Array:
        return np.concatenate([np.ravel(arrays[i], order="F") for i in affine])

    ours, theirs = flat(right), flat([parts[0] for parts in given])
    is_active = flat([active for _, active in activity(pair.primal, tol)])
    is_signed = np.concatenate(
        [np.full(c.size, isinstance(c, Inequality)) for c in affine.values()]
    )
    slopes = sp.csr_array(coefficients([c.expr for c in affine.values()], model.variables)[0])
    wanted = np.nan_to_num(theirs - ours)
    # The variables are d and then t >= |d − wanted|, of which the entries that were given count.
    eye = sp.eye_array(len(ours))
    rows = sp.block_array([[slopes.T, None], [eye, eye], [-eye, eye]])
    zeros, free = np.zeros(slopes.shape[1]), np.full(len(ours), np.inf)
    lower = np.where(is_active, np.where(is_signed, -ours, -np.inf), 0.0)
    found = solve_lp(
        np.concatenate([0 * ours, 1.0 * ~np.isnan(theirs)]),
        rows,
        (np.concatenate([zeros, wanted, -wanted]), np.concatenate([zeros, free, free])),
        (np.append(lower, -free), np.append(np.where(is_active, np.inf, 0.0), free)),
    )
    if found is not None:
        ends = np.cumsum([constraint.size for constraint in affine.values()])
        for i, change in zip(affine, np.split(found, ends), strict=False):
            right[i] = right[i] + change.reshape(right[i].shape, order="F")
    return right


def _is_affine(constraint: Inequality | Equality) -> bool:
    return constraint.expr.is_real() and is_matrix_form(constraint.expr)
