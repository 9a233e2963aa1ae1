"""The linear SVM with the squared hinge, by the finite Newton method of Keerthi and DeCoste.

The primal is piecewise quadratic in (w, b). A step solves the piece of the rows that fall short of
the margin, and β = 2C∘y∘ξ follows from it. Once those rows stay the same, the step is exact.
"""

import numpy as np

from duality.svm.kernels.dot_product import Linear
from duality.svm.kernels.rows import products
from duality.svm.problem.gap import Fit
from duality.svm.problem.general_form import SvmProblem
from duality.svm.solvers.feasible_rounding import feasible
from duality.svm.solvers.line_search import step_length
from duality.svm.solvers.newton_system import Factored, Iterative, system_for
from duality.svm.solvers.subproblem import BLOCKED
from duality.svm.solvers.watch import Monitor

#: The most steps, and the most in a row without progress.
_STEPS, _PATIENCE = 1000, 5


def finite_newton(problem: SvmProblem, monitor: Monitor, start: Fit) -> Fit:
    """Return the best fit that the method reaches from `start`."""
    assert isinstance(problem.gram, Linear) and problem.softness is not None and start.w is not None
    monitor.methods["finite Newton"] = None
    gram, prices, roots = problem.gram, 1 / problem.softness, problem.softness**-0.5
    system = system_for(gram.X, problem.has_intercept, monitor, prices)
    box = problem.box[0].clip(-BLOCKED), problem.box[1].clip(max=BLOCKED)
    w, b, best, idle, value = start.w, start.b, start, 0, np.inf
    spare = np.empty(gram.size + 1, dtype=np.int64)
    for _ in range(_STEPS):
        scores = products(gram.X, w)
        residuals = problem.targets - scores - b
        beta = prices * residuals.clip(*box)
        fit = Fit(problem, feasible(problem, beta), scores, b, w)
        monitor.record(fit.primal, fit.dual)
        idle = 0 if fit.gap < best.gap / 2 or fit.primal < value * (1 - 1e-12) else idle + 1
        best, value = fit if fit.gap <= best.gap else best, min(value, fit.primal)
        # The gap is the square of the error in w, so it goes on past `tol` for the digits of w.
        if monitor.is_spent or best.relative_gap <= monitor.tol**2 or idle >= _PATIENCE:
            break
        descent = np.append(gram.weights(beta) - w, problem.has_intercept * beta.sum())
        step = system.solve(beta != 0, 1.0, descent)
        if not (fall := float(step @ descent)) > 0:
            break
        dw, shift = step[:-1], products(gram.X, step[:-1]) + step[-1]
        length = step_length(roots * residuals, roots * shift, box, fall, float(dw @ dw), spare)
        w, b, monitor.iterations = w + length * dw, b + length * step[-1], monitor.iterations + 1
    return _polish(best, system, monitor.tol)


def _polish(fit: Fit, system: Factored | Iterative, tol: float) -> Fit:
    """Take one more step, in β too, so that w(β) = w.

    Without it, β = 2C∘y∘ξ would magnify the rounding in ξ.
    """
    problem, band = fit.problem, fit.beta != 0
    if fit.relative_gap > tol:
        return fit
    assert isinstance(problem.gram, Linear) and problem.softness is not None
    assert fit.w is not None and fit.dual_w is not None
    step = system.solve(band, 1.0, np.append(fit.dual_w - fit.w, 0.0))
    shift = band * (products(problem.gram.X, step[:-1]) + step[-1]) / problem.softness
    tidy = Fit.at(problem, feasible(problem, fit.beta - shift), fit.w + step[:-1], fit.b + step[-1])
    return tidy if tidy.relative_gap <= tol else fit
