"""The linear SVM, dense or sparse, by Newton's method on the augmented Lagrangian.

The dual variable is β = y∘α, with bounds low and high, and t holds the targets of
`problem/general_form.py`. Around a dual point β₀, with a penalty σ, each row has

    u = β₀ + σ(t − Xw − b),    β = clip(u, low, high)

The augmented Lagrangian is a smoothed hinge loss in (w, b), with gradient (w − Xᵀβ, total − Σ β),
where the dual's equality is Σ β = total. For one class, −ρ takes the place of b. Only the rows that
are not clipped, called the band, give it curvature. A stage minimizes it; then β becomes β₀, and σ
grows. The band narrows to the free support vectors, and the gap then falls faster at every stage.
Rows on a bound are exactly on it, however many are tied on the margin.
"""

import numpy as np

from duality.model.arrays import Array
from duality.svm.kernels.dot_product import Linear
from duality.svm.kernels.rows import products, weighted_sum
from duality.svm.problem.gap import Fit
from duality.svm.problem.general_form import SvmProblem
from duality.svm.solvers.feasible_rounding import SNAP, feasible, scale_to_margin
from duality.svm.solvers.line_search import clip_multipliers, step_length
from duality.svm.solvers.newton_system import system_for
from duality.svm.solvers.stopping import snap_to_bounds
from duality.svm.solvers.watch import Monitor

#: σ grows by the first factor while the band changes, and by the second once it stands still.
_GROWTH, _LEAP = 4.0, 30.0
#: The first σ is at most this over the mean ‖x‖², or the first steps would see only kinks.
_STIFFEST_START = 100.0
#: A stage ends when its own error is this share of the distance that β has moved in it.
_INEXACTNESS = 0.2
#: Once the gap is below `tol`, a stage costs one step and sharpens the set of support vectors. So
#: up to this many more follow, unless the gap is below the second number.
_EXTRA_STAGES, _EXACT = 3, 1e-14
#: The most stages, the most steps in one, and the most stages in a row without progress.
_STAGES, _STEPS, _PATIENCE = 300, 200, 8


def newton(problem: SvmProblem, monitor: Monitor, start: Fit) -> Fit:
    """Return the best fit that the method reaches from `start`."""
    monitor.methods["augmented Lagrangian"] = None
    return _AugmentedLagrangian(problem, monitor, start).run()


class _AugmentedLagrangian:
    def __init__(self, problem: SvmProblem, monitor: Monitor, start: Fit) -> None:
        assert isinstance(problem.gram, Linear) and start.w is not None
        self.problem, self.monitor, self.gram = problem, monitor, problem.gram
        size = len(problem.y)
        self.has_equality, self.total = bool(problem.equalities), problem.mass or 0.0
        self.system = system_for(problem.gram.X, self.has_equality, monitor)
        self.w, self.beta = start.w, start.beta.copy()
        # At β = 0, the best b would put a whole class on the margin.
        self.b = start.b - start.rho if start.beta.any() else 0.0
        self.rows, self.changes = np.empty(size + 1, dtype=np.int64), np.empty(size + 1)

    def run(self) -> Fit:
        monitor, typical = self.monitor, float(np.mean(self.gram.diagonal)) or 1.0
        fit = best = self._measure()
        sigma = min(float(self.problem.upper_bounds.mean()) / fit.unit, _STIFFEST_START / typical)
        idle, extra_stages, dual = 0, 0, fit.dual
        for _ in range(_STAGES):
            if monitor.is_spent or idle >= _PATIENCE or extra_stages > _EXTRA_STAGES:
                break
            before = monitor.iterations
            is_solved = self._stage(fit, sigma)
            fit = self._measure()
            wider = scale_to_margin(fit)
            is_better = wider.relative_gap < best.relative_gap / 2 or fit.dual > dual + 1e-9 * abs(
                dual
            )
            is_young = sigma * fit.unit < 100 * fit.alpha.max()
            idle, dual = 0 if is_better or is_young else idle + 1, max(dual, fit.dual)
            best = wider if wider.relative_gap <= best.relative_gap else best
            if best.relative_gap <= monitor.tol:
                extra_stages += (
                    1 if best.relative_gap > max(_EXACT, monitor.tol**1.5) else _EXTRA_STAGES + 1
                )
            if is_solved:
                is_still = monitor.iterations - before == 1 and best.relative_gap < 1e-3
                sigma *= _LEAP if is_still else _GROWTH
        best = self._polish(best, sigma)
        monitor.record(best.primal, best.dual)
        return best

    def _measure(self) -> Fit:
        fit = Fit.at(self.problem, feasible(self.problem, self.beta), self.w, self.b)
        self.monitor.record(fit.primal, fit.dual)
        return fit

    def _polish(self, fit: Fit, sigma: float) -> Fit:
        """Return the fit with the best b, negligible multipliers set to 0, and w = w(β).

        A small w − w(β) hardly changes the gap, but a user who forms w from α would see it. So one
        more step moves the free multipliers until that difference is at rounding level.
        """
        problem, allowed = self.problem, max(fit.relative_gap, self.monitor.tol)
        beta, largest = fit.beta.copy(), float(self.gram.diagonal.max())
        snap_to_bounds(beta, *problem.box, largest, SNAP * min(fit.unit, 1.0))
        band = self._band(beta)
        if band.any() and fit.w is not None and allowed == self.monitor.tol:
            self.w = fit.w
            step = self.system.solve(band, sigma, self._descent(beta))
            beta[band] -= sigma * (products(self.gram.X, step[:-1])[band] + step[-1])
            tidy = scale_to_margin(Fit.at(problem, feasible(problem, beta), fit.w + step[:-1]))
        else:
            tidy = scale_to_margin(Fit.at(problem, feasible(problem, beta), fit.w))
        return (
            tidy
            if tidy.relative_gap <= allowed
            else scale_to_margin(Fit.at(problem, fit.beta, fit.w))
        )

    def _band(self, u: Array) -> Array:
        low, high = self.problem.box
        return np.asarray((low < u) & (u < high))

    def _descent(self, beta: Array) -> Array:
        """Return minus the gradient in (w, b)."""
        return np.append(
            self.gram.weights(beta) - self.w, self.has_equality * (beta.sum() - self.total)
        )

    def _stage(self, fit: Fit, sigma: float) -> bool:
        """Minimize the augmented Lagrangian at this σ. Return whether it came near enough."""
        problem, beta, origin = self.problem, self.beta, self.beta.copy()
        band, u = self._band(beta), beta + sigma * (problem.targets - fit.scores - self.b)
        # A larger σ throws rows out of the band that will mostly return, so the first step
        # supposes that they stay.
        guess = self.system.solve(band, sigma, self._descent(np.where(band, u, beta)))
        np.clip(u, *problem.box, out=beta)
        descent = self._descent(beta)
        for count in range(self.monitor.allowance(_STEPS)):
            is_guess = count == 0 and bool(band.any()) and guess @ descent > 0
            step = guess if is_guess else self.system.solve(self._band(u), sigma, descent)
            fall = float(step @ descent)
            if not fall > 0 or self.monitor.is_spent:
                return True
            self._advance(u, descent, step, sigma)
            moved = beta - origin
            allowed = _INEXACTNESS * float(moved @ moved) / sigma
            is_balanced = abs(descent[-1]) <= _INEXACTNESS * np.abs(moved).sum()
            if is_balanced and descent[:-1] @ descent[:-1] <= allowed:
                return True
            # On raw features rounding keeps the gradient large, but not what a step can gain.
            if not is_guess and fall <= 1e-6 * allowed + 1e-28 * fit.scale:
                return True
        return False

    def _advance(self, u: Array, descent: Array, step: Array, sigma: float) -> None:
        """Move to the lowest point along `step`.

        u and `descent` are updated rather than recomputed, since σ would magnify the rounding in
        Xw.
        """
        X, box, dw = self.gram.X, self.problem.box, step[:-1]
        shift = products(X, sigma * dw)
        shift += sigma * step[-1]
        length = step_length(u, shift, box, sigma * (step @ descent), sigma * (dw @ dw), self.rows)
        self.monitor.iterations += 1
        self.w, self.b = self.w + length * dw, self.b + length * float(step[-1])
        shift *= length
        u -= shift
        count = clip_multipliers(u, box, self.beta, self.rows, self.changes)
        descent[:-1] += weighted_sum(X, self.rows[:count], self.changes[:count]) - length * dw
        descent[-1] += self.has_equality * self.changes[:count].sum()
