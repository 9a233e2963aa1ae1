"""Polish a solver's answer to an LP or QP on its active set.

With the right rows active, the optimum solves one linear system:

    P x + Aᵀz = −q,    A x = b      (active rows only)

The rows are first read off the solver's answer. If that guess is wrong, Newton steps on the
proximal augmented Lagrangian

    ½xᵀPx + qᵀx + ‖x − x̄‖²/(2σ) + ‖(z + σ(Ax − b))₊‖²/(2σ)

correct it. Each step solves the same system, and an exact line search keeps them from cycling.
"""

from dataclasses import dataclass

import numpy as np
import qdldl
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, gmres

from duality.conic.form import Form, regularized
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline

#: A relative KKT error that rounding alone explains.
EXACT = 1e-13
_MAX_STEPS = 400
_PENALTIES = (1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8)
_ROUNDS_AT_LAST_PENALTY = 12
_REFINEMENTS = 30


@dataclass(frozen=True, eq=False)
class Polished:
    """A point, its multipliers and relative KKT error, and the factorizations that it took."""

    x: Array
    z: Array
    error: float
    steps: int = 0


def polish(form: Form, x: Array, z: Array, deadline: Deadline) -> Polished:
    """Return the pair (x, z) with the least KKT error found. `form` should be equilibrated."""
    return _Polisher(form, deadline).run(x, z)


class _Polisher:
    def __init__(self, form: Form, deadline: Deadline) -> None:
        self.P, self.q, self.A, self.b = form.P, form.q, sp.csr_array(form.A), form.b
        self.abs_P, self.abs_A = abs(self.P), abs(self.A)
        self.equal = np.arange(len(form.b)) < form.cones.zero
        self.deadline, self.steps = deadline, 0
        self._factored: tuple[bytes, float] | None = None

    def run(self, x: Array, z: Array) -> Polished:
        z = self._clip(z)
        found = [self._scored(x, z)]
        try:
            found.append(self._solve_active_set(x, z, self.equal | (z > self.b - self.A @ x)))
            for sigma in (*_PENALTIES, *_PENALTIES[-1:] * _ROUNDS_AT_LAST_PENALTY):
                if min(each.error for each in found) <= EXACT or self._must_stop():
                    break
                x, z = self._minimize(x, z, sigma)
                found += [self._scored(x, z), self._solve_active_set(x, z, self.equal | (z > 0))]
        except (RuntimeError, ValueError):
            pass  # A zero pivot: keep the best pair so far.
        best = min(found, key=lambda each: each.error)
        return Polished(best.x, best.z, best.error, self.steps)

    def _must_stop(self) -> bool:
        return self.steps >= _MAX_STEPS or self.deadline.has_passed

    def _clip(self, z: Array) -> Array:
        return np.where(self.equal, z, np.maximum(z, 0.0))

    def _scored(self, x: Array, z: Array) -> Polished:
        """Return the pair with its largest KKT residual, relative to the terms summed in it."""
        excess = self.A @ x - self.b
        gradient = self.P @ x + self.q + self.A.T @ z
        rows = self.abs_A @ np.abs(x) + np.abs(self.b)
        columns = self.abs_P @ np.abs(x) + np.abs(self.q) + self.abs_A.T @ np.abs(z)
        violation = np.where(self.equal | (z > 0), np.abs(excess), np.maximum(excess, 0.0))
        error = max(_relative(violation, rows), _relative(np.abs(gradient), columns))
        return Polished(x, z, error if np.isfinite(error) else np.inf)

    def _solve(self, active: Array, sigma: float, top: Array, bottom: Array) -> tuple[Array, Array]:
        """Solve [P + I/σ, Aᵀ; A, −I/σ] [dx; dz] = [top; bottom] on the active rows."""
        if self._factored != (active.tobytes(), sigma):
            self._matrix = regularized(self.P, self.A[active], 1 / sigma)
            self._factor = qdldl.Solver(self._matrix)
            self._factored, self.steps = (active.tobytes(), sigma), self.steps + 1
        target = np.concatenate([top, bottom])
        step = self._factor.solve(target)
        # The factorization does not pivot, and needs refinement for its accuracy.
        step = step + self._factor.solve(target - self._matrix @ step)
        dz = np.zeros(len(self.b))
        dz[active] = step[len(top) :]
        return step[: len(top)], dz

    def _solve_active_set(self, x: Array, z: Array, active: Array) -> Polished:
        """Solve the linear system by refinement, which stays near (x, z) where it is singular."""
        z, previous = np.where(active, z, 0.0), np.inf
        for _ in range(_REFINEMENTS):
            top, bottom = -(self.P @ x + self.q + self.A.T @ z), (self.b - self.A @ x)[active]
            size = float(np.hypot(np.linalg.norm(top), np.linalg.norm(bottom)))
            if not 0 < size < 0.9 * previous:
                break
            dx, dz = self._solve(active, _PENALTIES[-1], top, bottom)
            x, z, previous = x + dx, z + dz, size
        refined = self._scored(x, self._clip(z))
        if refined.error <= EXACT or previous == np.inf:
            return refined
        return min(refined, self._refine_with_gmres(x, z, active), key=lambda each: each.error)

    def _refine_with_gmres(self, x: Array, z: Array, active: Array) -> Polished:
        """Refine by GMRES on the same factors, which is quick even on nearly dependent rows."""
        n, z = len(x), z.copy()
        shift = np.where(np.arange(self._matrix.shape[0]) < n, 1.0, -1.0) / _PENALTIES[-1]

        def apply(v: Array) -> Array:
            step = self._factor.solve(v)
            return np.asarray(self._matrix @ step - shift * step)

        operator = LinearOperator(self._matrix.shape, apply, dtype=float)
        for _ in range(2):
            target = np.append(-(self.P @ x + self.q + self.A.T @ z), (self.b - self.A @ x)[active])
            step = self._factor.solve(gmres(operator, target, rtol=1e-10, restart=20, maxiter=1)[0])
            x = x + step[:n]
            z[active] += step[n:]
        return self._scored(x, self._clip(z))

    def _minimize(self, x: Array, z: Array, sigma: float) -> tuple[Array, Array]:
        """Minimize the augmented Lagrangian, and update the multipliers."""
        centre = x
        for _ in range(_MAX_STEPS):
            excess = self.A @ x - self.b
            estimate = z + sigma * excess
            active = self.equal | (estimate > 0)
            kept = np.where(active, z, 0.0)
            gradient = self.P @ x + self.q + (x - centre) / sigma
            dx, dz = self._solve(active, sigma, -(gradient + self.A.T @ kept), -excess[active])
            change = sigma * (self.A @ dx)
            if np.array_equal(active, self.equal | (estimate + change > 0)):
                return x + dx, self._clip(kept + dz)
            curvature = dx @ (self.P @ dx) + dx @ dx / sigma
            length = self._line_search(sigma * (gradient @ dx), sigma * curvature, estimate, change)
            moved = x + length * dx
            is_stuck = np.array_equal(active, self.equal | (estimate + length * change > 0))
            if self._must_stop() or is_stuck or np.array_equal(moved, x):
                return moved, self._clip(kept + dz)
            x = moved
        return x, z

    def _line_search(self, slope: float, curvature: float, start: Array, change: Array) -> float:
        """Return the root in t of slope + t · curvature + change · (start + t · change)₊."""
        with np.errstate(divide="ignore", invalid="ignore"):
            crossing = -start / change
        on = self.equal | (start > 0) | ((start == 0) & (change > 0))
        turns = np.flatnonzero(~self.equal & (crossing > 0) & np.isfinite(crossing))
        turns = turns[np.argsort(crossing[turns])]
        sign = np.sign(change[turns])
        offsets = np.cumsum([slope + change[on] @ start[on], *(sign * (change * start)[turns])])
        rates = np.cumsum([curvature + change[on] @ change[on], *(sign * change[turns] ** 2)])
        piece = np.argmax(np.append(offsets[:-1] + rates[:-1] * crossing[turns] >= 0, True))
        return max(float(-offsets[piece] / max(rates[piece], curvature)), 0.0)


def _relative(residuals: Array, sizes: Array) -> float:
    floor = 1e-3 * sizes.max(initial=0.0) + np.finfo(float).tiny
    return float(np.max(residuals / (sizes + floor), initial=0.0))
