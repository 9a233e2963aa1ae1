"""Running one of our solvers on a sample, with a soft margin or a hard one."""

from dataclasses import replace

import numpy as np

from duality.errors import UnsupportedError
from duality.svm.gap import Fit, Task
from duality.svm.kernels.linear import Linear
from duality.svm.overlap import Overlap, find_overlap
from duality.svm.sample import Sample
from duality.svm.solvers.duplicates import Merged, twins
from duality.svm.solvers.newton import newton
from duality.svm.solvers.projection import stretched
from duality.svm.solvers.smo import smo
from duality.svm.solvers.watch import Watch

SMO, NEWTON = "SMO", "NEWTON"
#: A hard margin is a soft one whose C is never reached. C rises by this factor, this many times.
_RISE, _RISES = 1e3, 9


def fastest(sample: Sample) -> str:
    """With more features than points, the kernel matrix is the smaller thing to work on."""
    size, width = sample.X.shape
    return NEWTON if sample.kernel.name == "linear" and (width < size or size > 2500) else SMO


def require_suitable(sample: Sample, solver: str) -> None:
    if solver == NEWTON and sample.kernel.name != "linear":
        raise UnsupportedError(f"NEWTON takes the linear kernel only; SMO takes a {sample.kernel}")


def train(sample: Sample, solver: str, watch: Watch) -> Fit | Overlap:
    """The best fit that was reached, or the rows that rule out a hard margin."""
    try:
        with np.errstate(all="ignore"):
            solve = _hard if sample.is_hard else _soft
            return solve(sample, sample.task, solver, watch)
    finally:
        watch.close()


def _soft(sample: Sample, task: Task, solver: str, watch: Watch) -> Fit:
    if solver == NEWTON:
        return newton(task, watch)
    if isinstance(task.gram, Linear):
        fit = smo(task, watch)
        # On raw features, w(β) loses too many digits for any β to close the gap. So w is let go.
        return fit if fit.relative_gap <= watch.tol or watch.is_spent else newton(task, watch, fit)
    merged = Merged.of(task, twins(sample.X))
    return merged.spread(smo(merged.task, watch))


def _hard(sample: Sample, task: Task, solver: str, watch: Watch) -> Fit | Overlap:
    if overlap := find_overlap(sample, np.empty(0, dtype=int)):
        return overlap
    cap, name = 1 / (float(task.gram.diagonal.mean()) or 1.0), watch.name
    for _ in range(_RISES):
        cap *= _RISE
        # A soft margin's primal values do not bound the hard one's, if C is reached.
        watch.history, watch.name = [], f"{name}, trying C = {cap:.0e}"
        soft = _soft(sample, replace(task, caps=np.full(len(task.y), cap)), solver, watch)
        fit = stretched(replace(soft, task=task))
        if soft.alpha.max() < cap:
            return fit
        watch.history = []
        watch.record(fit.primal, fit.dual)
        if overlap := find_overlap(sample, np.flatnonzero(soft.beta)):
            return overlap
        # A kernel's margins are sums over α, so a far larger α would leave no digit of them.
        if watch.is_spent or not soft.relative_gap < 1e-2 or soft.blur.max() * _RISE > 1e-3:
            break
    return fit
