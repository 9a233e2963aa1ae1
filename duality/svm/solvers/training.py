"""Running one of our solvers on a sample, with a soft margin or a hard one."""

from dataclasses import replace

import numpy as np

from duality.errors import UnsupportedError
from duality.svm.gap import Fit, SvmProblem
from duality.svm.kernels.linear import Linear
from duality.svm.overlap import Overlap, find_overlap
from duality.svm.sample import Sample
from duality.svm.solvers.duplicates import Merged, first_equal_rows
from duality.svm.solvers.newton import newton
from duality.svm.solvers.projection import stretched
from duality.svm.solvers.smo import smo
from duality.svm.solvers.watch import Monitor

SMO, NEWTON = "SMO", "NEWTON"
#: A hard margin is a soft one whose C is never reached. C rises by this factor, this many times.
_RISE, _RISES = 1e3, 9


def fastest(sample: Sample) -> str:
    """The solver that suits the sample. With more features than points, that is SMO."""
    size, width = sample.X.shape
    return NEWTON if sample.kernel.name == "linear" and (width < size or size > 2500) else SMO


def require_suitable(sample: Sample, solver: str) -> None:
    """Refuse NEWTON for any kernel but the linear."""
    if solver == NEWTON and sample.kernel.name != "linear":
        raise UnsupportedError(f"NEWTON takes the linear kernel only; SMO takes a {sample.kernel}")


def train(sample: Sample, solver: str, monitor: Monitor) -> Fit | Overlap:
    """The best fit that was reached, or the rows that rule out a hard margin."""
    try:
        with np.errstate(all="ignore"):
            solve = _hard if sample.is_hard else _soft
            return solve(sample, sample.problem, solver, monitor)
    finally:
        monitor.close()


def _soft(sample: Sample, problem: SvmProblem, solver: str, monitor: Monitor) -> Fit:
    if solver == NEWTON:
        return newton(problem, monitor)
    if isinstance(problem.gram, Linear):
        fit = smo(problem, monitor)
        # On raw features, w(β) loses too many digits for any β to close the gap. So w is let go.
        return (
            fit
            if fit.relative_gap <= monitor.tol or monitor.is_spent
            else newton(problem, monitor, fit)
        )
    merged = Merged.of(problem, first_equal_rows(sample.X))
    return merged.spread(smo(merged.problem, monitor))


def _hard(sample: Sample, problem: SvmProblem, solver: str, monitor: Monitor) -> Fit | Overlap:
    if overlap := find_overlap(sample, np.empty(0, dtype=int)):
        return overlap
    C, name = 1 / (float(problem.gram.diagonal.mean()) or 1.0), monitor.name
    for _ in range(_RISES):
        C *= _RISE
        # A soft margin's primal values do not bound the hard one's, if C is reached.
        monitor.history, monitor.name = [], f"{name}, trying C = {C:.0e}"
        soft = _soft(
            sample, replace(problem, upper_bounds=np.full(len(problem.y), C)), solver, monitor
        )
        fit = stretched(replace(soft, problem=problem))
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
