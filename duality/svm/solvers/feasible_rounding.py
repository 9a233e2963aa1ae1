"""Small corrections that make a nearly optimal β = y∘α exactly feasible."""

from dataclasses import replace

import numpy as np

from duality.model.arrays import Array
from duality.svm.problem.gap import Fit
from duality.svm.problem.general_form import SvmProblem
from duality.svm.solvers.subproblem import Subproblem

#: A multiplier that changes no margin by more than this is taken for 0.
SNAP = 1e-10


def balanced(beta: Array, low: Array, high: Array, total: float = 0.0) -> Array:
    """Return β adjusted so that Σ β = total.

    The free entries move if they can; otherwise the heavier class shrinks.
    """
    excess = beta.sum() - total
    room = np.minimum(beta - low, high - beta)
    if (whole := room.sum()) > abs(excess):
        return np.asarray(beta - room * (excess / whole))
    if abs(excess) <= 1e-15 * np.abs(beta).sum():
        return beta
    if not (heavier := beta * excess > 0).any():  # Σ α is too small, so all entries must grow.
        room = (low if excess > 0 else high) - beta
        return np.asarray(beta + room * min(abs(excess) / (abs(room.sum()) or 1.0), 1.0))
    return np.where(heavier, beta * max(1 - excess / beta[heavier].sum(), 0.0), beta)


def feasible(problem: SvmProblem, beta: Array) -> Array:
    """Return β moved into its bounds and onto the dual's equalities."""
    low, high = problem.box
    beta = np.clip(beta, low, high)
    for rows, total in problem.equalities:
        beta[rows] = balanced(beta[rows], low[rows], high[rows], total)
    return beta


def rebalanced(block: Subproblem, beta: Array) -> Array:
    """Return β adjusted so that each group has the same sum as in `block.beta`."""
    beta = beta.copy()
    for rows in block.groups():
        if rows.any():
            total = float(block.beta[rows].sum())
            beta[rows] = balanced(beta[rows], block.low[rows], block.high[rows], total)
    return beta


def scale_to_margin(fit: Fit) -> Fit:
    """Scale the fit up until every margin is at least 1, if no α is at its upper bound.

    That costs ‖w‖² times the shortfall, where the hinge would cost C times it.
    """
    if not fit.problem.has_unit_margin or fit.problem.softness is not None:
        return fit
    least = 1 + float((fit.surplus - 2 * fit.margin_errors).min())
    if not 0.5 < least < 1 or np.any(fit.alpha >= least * fit.problem.upper_bounds):
        return fit
    w = None if fit.w is None else fit.w / least
    wider = replace(fit, beta=fit.beta / least, scores=fit.scores / least, b=fit.b / least, w=w)
    return wider if wider.gap + wider.gap_error < fit.gap + fit.gap_error else fit
