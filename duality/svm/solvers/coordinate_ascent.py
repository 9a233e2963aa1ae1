"""Dual coordinate ascent for sparse data with many columns, after Hsieh and others (2008).

A step maximizes over one βᵢ, and keeps w = Xᵀβ. It costs only that row's entries. The intercept's
equality is met by the method of multipliers: with s = Σ β, the dual loses b·s + ½ penalty·s², and
after each pass b gains penalty·s.

This is fast where rows are nearly orthogonal, as documents are, and gives up where it is not.
"""

import numpy as np

from duality.model.arrays import Array
from duality.svm.jit import compiled
from duality.svm.kernels.dot_product import Linear
from duality.svm.problem.gap import Fit
from duality.svm.problem.general_form import SvmProblem
from duality.svm.solvers.feasible_rounding import feasible, scale_to_margin
from duality.svm.solvers.subproblem import BLOCKED
from duality.svm.solvers.watch import Monitor

#: The penalty, as a share of the mean ‖x‖².
_PENALTY = 0.1
#: The method gives up unless the KKT violation falls tenfold in the work of this many full passes.
_PATIENCE = 40
#: The least KKT violation that it aims for.
_EXACT = 1e-14


def coordinate_ascent(problem: SvmProblem, monitor: Monitor, start: Fit) -> Fit:
    """Return the fit that the method reaches from `start`. The problem must have no ν."""
    assert isinstance(problem.gram, Linear) and start.w is not None
    monitor.methods["dual coordinate ascent"] = None
    X, squares, size = problem.gram.X, problem.gram.diagonal, len(problem.y)
    softness = np.zeros(size) if problem.softness is None else problem.softness
    penalty = _PENALTY * float(squares.mean()) * problem.has_intercept
    low, high = problem.box[0].clip(-BLOCKED), problem.box[1].clip(max=BLOCKED)
    lines = np.column_stack([start.beta, low, high, problem.targets, squares + penalty, softness])
    w, b, fit, rng = start.w.copy(), start.b, start, np.random.default_rng(0)
    active, violation, aim, mark, work = np.arange(size), BLOCKED, monitor.tol / 2, np.inf, 0.0
    while not monitor.is_spent and work < _PATIENCE * size:
        rng.shuffle(active)
        level, count = b + penalty * float(lines[:, 0].sum()), len(active)
        kept, violation, b = _sweep(
            (X.data, X.indices, X.indptr), active, lines, w, level, penalty, violation
        )
        active, monitor.iterations = active[:kept], monitor.iterations + 1
        mark, work = (violation, 0.0) if violation < mark / 10 else (mark, work + count + size / 20)
        if violation <= max(aim, _EXACT) * start.unit:
            fit = scale_to_margin(Fit.at(problem, feasible(problem, lines[:, 0])))
            monitor.record(fit.primal, fit.dual)
            if fit.relative_gap <= monitor.tol or aim <= _EXACT:
                return fit
            if problem.kkt_violations(fit.alpha, fit.surplus).max() > 100 * violation:
                active, violation, mark = np.arange(size), BLOCKED, np.inf
            aim /= 4
    return Fit.at(problem, feasible(problem, lines[:, 0]))


@compiled
def _sweep(
    X: tuple[Array, Array, Array],
    active: Array,
    lines: Array,
    w: Array,
    level: float,
    penalty: float,
    settled: float,
) -> tuple[int, float, float]:
    """Make one pass over the `active` rows.

    `level` is b + penalty·s. `lines` has, for each row, β, its bounds, its target, and two terms of
    its curvature. A row whose gradient pushes it against its bound by more than `settled` leaves
    `active`. Return how many rows stay, the largest violation, and the new level.
    """
    (values, columns, starts), kept, violation = X, 0, 0.0
    for i in active:
        beta, low, high, target, curvature, softness = lines[i]
        slope = target - level - softness * beta
        for p in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            slope -= values[p] * w[np.uint64(columns[p])]
        is_blocked = beta == (high if slope > 0 else low)
        if not (is_blocked and abs(slope) > settled):
            active[kept], kept = i, kept + 1
        if is_blocked:
            continue
        violation = max(violation, abs(slope))
        lines[i, 0] = min(max(beta + slope / max(curvature + softness, 1e-150), low), high)
        change = lines[i, 0] - beta
        level += penalty * change
        for p in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            w[np.uint64(columns[p])] += change * values[p]
    return kept, violation, level
