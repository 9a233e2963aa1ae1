"""Choosing a built-in solver, and running it on a sample: the rows that one SVM is fitted to."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.runtime.errors import UnsupportedError
from duality.svm.kernels.dot_product import Linear
from duality.svm.kernels.gram import Ridged
from duality.svm.problem.duplicates import Merged, first_equal_rows
from duality.svm.problem.gap import Fit
from duality.svm.problem.general_form import SvmProblem
from duality.svm.problem.machine import NU_SVC
from duality.svm.problem.overlap import Overlap, find_overlap
from duality.svm.problem.sample import Sample
from duality.svm.solvers.augmented_lagrangian import newton
from duality.svm.solvers.coordinate_ascent import coordinate_ascent
from duality.svm.solvers.feasible_rounding import feasible, scale_to_margin
from duality.svm.solvers.finite_newton import finite_newton
from duality.svm.solvers.newton_system import WIDEST
from duality.svm.solvers.smo import smo
from duality.svm.solvers.starts import cold_start, rescaled
from duality.svm.solvers.watch import Monitor

SMO, NEWTON = "SMO", "NEWTON"
#: A hard margin is solved as a soft one whose C no multiplier reaches. C rises by this factor, at
#: most this many times.
_RISE, _RISES = 1e3, 9


def suitable(sample: Sample) -> list[str]:
    """List the built-in solvers that can solve this sample."""
    is_linear = sample.kernel.name == "linear"
    return [SMO, NEWTON] if is_linear and sample.machine.kind != NU_SVC else [SMO]


def fastest(sample: Sample) -> str:
    """Name the built-in solver that should be fastest. For wide data, that is SMO."""
    size, width = sample.X.shape
    return suitable(sample)[-1] if width < size or size > 2500 else SMO


def require_suitable(sample: Sample, solver: str) -> None:
    """Raise if this built-in solver cannot solve the sample."""
    if solver in suitable(sample):
        return
    if sample.kernel.name == "linear":
        raise UnsupportedError("NEWTON does not take the two equalities of nu-svc; SMO does")
    raise UnsupportedError(f"NEWTON takes the linear kernel only; SMO takes a {sample.kernel}")


def train(
    sample: Sample, solver: str, monitor: Monitor, start: Array | None = None
) -> Fit | Overlap:
    """Return the best fit that the solver reaches, or the overlap that rules out a hard margin.

    `start` is a β to warm-start from, which may be the answer for another C.
    """
    try:
        with np.errstate(all="ignore"):
            if sample.is_hard:
                return _train_hard_margin(sample, sample.problem, solver, monitor)
            return _train_soft_margin(sample, sample.problem, solver, monitor, start)
    finally:
        monitor.close()


def _train_soft_margin(
    sample: Sample, problem: SvmProblem, solver: str, monitor: Monitor, start: Array | None = None
) -> Fit:
    """Solve a problem with a finite C."""
    beta = cold_start(problem) if start is None else rescaled(problem, start)
    if not isinstance(problem.gram, Linear):
        if problem.softness is not None:
            return _run_smo(problem, monitor, beta)
        merged = Merged.of(problem, first_equal_rows(sample.X))
        return merged.spread(smo(merged.problem, monitor, merged.gather(beta)))

    def is_over(fit: Fit) -> bool:
        # With the squared hinge, the gap is only the square of the error in the margins.
        miss = (
            0.0
            if problem.softness is None
            else problem.kkt_violations(fit.alpha, fit.surplus).max()
        )
        return bool(max(fit.relative_gap, miss / 10) <= monitor.tol) or monitor.is_spent

    fit, X = Fit.at(problem, beta), problem.gram.X
    is_like_text = sp.issparse(X) and X.shape[1] > WIDEST and problem.mass is None
    if is_like_text and is_over(fit := coordinate_ascent(problem, monitor, fit)):
        return fit
    # On raw features, w(β) loses too many digits for any β to close the gap. NEWTON then goes on
    # with a w of its own.
    if solver == SMO and is_over(fit := _run_smo(problem, monitor, fit.beta)):
        return fit
    if NEWTON not in suitable(sample):
        return fit
    return (newton if problem.softness is None else finite_newton)(problem, monitor, fit)


def _run_smo(problem: SvmProblem, monitor: Monitor, start: Array) -> Fit:
    """Solve by SMO. The squared hinge is solved as a hard margin on K + diag(softness).

    Its loss is at most that of w = 0, which gives α an upper bound that is never reached.
    """
    if problem.softness is None:
        return smo(problem, monitor, start)
    prices = 1 / problem.softness
    gram, beyond = Ridged(problem.gram, problem.softness), 2 * np.sqrt(prices * prices.sum())
    ridged = replace(problem, gram=gram, upper_bounds=beyond, softness=None)
    fit = Fit.at(problem, smo(ridged, monitor, feasible(ridged, start)).beta)
    monitor.record(fit.primal, fit.dual)
    return fit


def _train_hard_margin(
    sample: Sample, problem: SvmProblem, solver: str, monitor: Monitor
) -> Fit | Overlap:
    """Solve a hard margin by raising C until no multiplier reaches it, or the classes overlap."""
    if overlap := find_overlap(sample, np.empty(0, dtype=int)):
        return overlap
    C, name = 1 / (float(problem.gram.diagonal.mean()) or 1.0), monitor.name
    for _ in range(_RISES):
        C *= _RISE
        # A soft margin's primal values do not bound the hard one's, if C is reached.
        monitor.history, monitor.name = [], f"{name}, trying C = {C:.0e}"
        soft = _train_soft_margin(
            sample, replace(problem, upper_bounds=np.full(len(problem.y), C)), solver, monitor
        )
        fit = scale_to_margin(replace(soft, problem=problem))
        if soft.alpha.max() < C:
            return fit
        monitor.history = []
        monitor.record(fit.primal, fit.dual)
        if overlap := find_overlap(sample, np.flatnonzero(soft.beta)):
            return overlap
        # A kernel's margins are sums over α, so a far larger α would leave no digit of them.
        if (
            monitor.is_spent
            or not soft.relative_gap < 1e-2
            or soft.margin_errors.max() * _RISE > 1e-3
        ):
            break
    return fit
