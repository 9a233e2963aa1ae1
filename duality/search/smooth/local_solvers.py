"""Solving a smooth problem locally with SciPy, and finishing by Newton's method.

A point is a KktPoint: x, with its multipliers and the `error` of its KKT conditions. Steps are in
units of each variable's `size`. The last part of the file looks for a better point near a given
one.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.optimize import minimize

from duality.conic.budget import Budget
from duality.conic.run import Run
from duality.model.arrays import Array, relative
from duality.model.tolerances import EPSILON, ROUNDING
from duality.runtime.errors import InputError
from duality.search.smooth.kkt import KktPoint
from duality.search.smooth.smooth_problem import SmoothProblem

METHODS = {"SLSQP": "SLSQP", "TRUST-CONSTR": "trust-constr"}
_SETTINGS: dict[str, dict[str, Any]] = {
    "SLSQP": {"maxiter": 500, "ftol": 1e-14},
    "TRUST-CONSTR": {"maxiter": 150, "gtol": 1e-10, "xtol": 1e-12},
}
#: A point this far out has run off to infinity.
RUNAWAY = 1e15
#: What a solver is told where a function fails, so that it steps back.
WALL = 1e30
_NEWTON_STEPS, _CREEPS, _SHARP = 40, 40, 1e-12
#: Entries below these shares of their typical size are tried at 0.
_NOISE = (1e-12, 1e-7, 1e-3)


class _OutOfTimeError(Exception):
    """Carries the point that was reached."""


def solve_locally(
    problem: SmoothProblem, start: Array, method: str, budget: Budget, radius: float = np.inf
) -> KktPoint | None:
    """Run a SciPy method once, within `radius` times x's size, and polish its answer.

    The method sees the problem in units that bring x and the slopes near 1.
    """
    size, began, is_equality = problem.scales(start).stride, time.monotonic(), problem.is_equality
    here, units = (
        problem.probe(start),
        np.abs(problem.rough_jacobian(start, size) * size).max(axis=1),
    )
    # At a stationary start the slope says nothing, and a long step must.
    far = np.nan_to_num(np.abs(problem.probe(start + size / 2) - here))
    units = np.where(units > 1e-6 * far, units, far)
    units = np.where(units > 0, units, 1.0)
    units[0] = max(units[0], min(abs(np.nan_to_num(here[0])), 1.0))

    @lru_cache(1)
    def values(key: bytes) -> Array:
        found = problem.probe(np.frombuffer(key) * size, is_trial=True) / units
        return np.asarray(np.nan_to_num(found, nan=WALL))

    @lru_cache(1)
    def slopes(key: bytes) -> Array:
        if budget.is_spent or np.abs(np.frombuffer(key) * size).max() > RUNAWAY:
            raise _OutOfTimeError(np.frombuffer(key))
        return np.asarray(
            problem.rough_jacobian(np.frombuffer(key) * size, size) * size / units[:, None]
        )

    def constraint(kind: str, rows: Array) -> dict[str, Any]:
        return {
            "type": kind,
            "fun": lambda z: -values(z.tobytes())[1:][rows],
            "jac": lambda z: -slopes(z.tobytes())[1:][rows],
        }

    settings = _SETTINGS[method] | ({"maxiter": 40} if radius < np.inf else {})
    kinds, z = (("eq", is_equality), ("ineq", ~is_equality)), start / size
    try:
        result = minimize(
            lambda z: values(z.tobytes())[0],
            z,
            jac=lambda z: slopes(z.tobytes())[0].copy(),
            method=METHODS[method],
            bounds=np.column_stack([z - radius, z + radius]) if radius < np.inf else None,
            constraints=[constraint(kind, rows) for kind, rows in kinds if rows.any()],
            options=settings,
        )
        z, status = result.x, "optimal" if result.success else "inaccurate"
    except _OutOfTimeError as stop:
        z, status = stop.args[0], "stopped"
    except InputError:
        raise
    except (ValueError, np.linalg.LinAlgError):
        status = "failed"
    point = point_at(problem, z * size, budget.tol)
    run = Run("primal" if radius == np.inf else "nearby", method, settings, status, 0.0)
    steps = 0
    if point is not None and np.abs(point.x).max() < RUNAWAY:
        point, steps = polished(point, budget) if radius == np.inf else (made_feasible(point), 0)
    run = replace(run, time=time.monotonic() - began, polish_steps=steps, finding=_finding(point))
    budget.runs.append(run if point is None else replace(run, value=problem.sense * point.value))
    return point


def _finding(point: KktPoint | None) -> str:
    if point is None:
        return "no point"
    if point.error <= point.tol:
        return "stationary"
    return "feasible" if point.infeasibility <= point.tol else "not feasible"


def point_at(problem: SmoothProblem, x: Array, tol: float) -> KktPoint | None:
    """Return the KktPoint at x, or None where a function fails."""
    is_defined = np.isfinite(x).all() and np.isfinite(problem.probe(x, is_trial=True)).all()
    return KktPoint(problem, x, tol) if is_defined else None


def _onto(point: KktPoint, rows: Array) -> Array:
    """Return the shortest step, in units of x's size, that meets these rows to first order."""
    missed = point.rows[rows] / point.row_scale[1:][rows]
    return np.asarray(-np.linalg.lstsq(point.normals[rows], missed, rcond=1e-10)[0])


def made_feasible(point: KktPoint) -> KktPoint:
    """The point moved onto the rows that it misses, to rounding if Newton's method gets there."""
    if point.rounding_violation <= 2 * EPSILON:
        return point
    problem, size, row_scale = point.problem, point.size, point.row_scale[1:]
    x, values, slopes = point.x, point.rows, point.derivatives[0] / size
    rows, least, best = problem.is_equality.copy(), point.rounding_violation, point.x
    for _ in range(_NEWTON_STEPS):
        rows |= values > 0
        normals = slopes[1:][rows] * size / row_scale[rows, None]
        missed = values[rows] / row_scale[rows]
        if not (np.isfinite(normals).all() and np.isfinite(missed).all()):
            break
        step = -np.linalg.lstsq(normals, missed, rcond=1e-10)[0]
        # An entry that one step shrinks this much is on its way to 0, where rounding cannot help.
        noise = 1e-4 * np.abs(x) + ROUNDING * size * np.abs(step).max()
        moved = np.where(np.abs(x + size * step) > noise, x + size * step, 0.0)
        before, values = problem.misses(values), problem.probe(moved, is_trial=True)[1:]
        if np.isnan(values).any() or np.array_equal(moved, x):
            break
        x, misses = moved, problem.misses(values)
        if np.abs(step).max() > 1e-6:
            slopes = problem.rough_jacobian(x, size)
        error = relative(misses, problem.terms(x, slopes)[1:]).max()
        least, best = (error, x) if error <= least else (least, best)
        is_stalled = np.max(misses[rows] / row_scale[rows]) > 0.9 * np.max(before / row_scale)
        if error <= 2 * EPSILON or is_stalled:
            break
    return KktPoint(problem, best, point.tol)


def snap_to_zero(point: KktPoint, share: float) -> KktPoint | None:
    """The point with each entry below this share of its typical size set to 0, if there is one."""
    is_noise = (np.abs(point.x) <= share * point.problem.typical(point.x)) & (point.x != 0)
    return (
        point_at(point.problem, np.where(is_noise, 0.0, point.x), point.tol)
        if is_noise.any()
        else None
    )


def polished_if_no_worse(point: KktPoint, budget: Budget) -> KktPoint:
    """Return the point after `polished`, unless that costs its feasibility or its value."""
    moved = polished(point, budget)[0]
    return point if point.beats(moved) or moved.infeasibility > budget.tol else moved


def polished(point: KktPoint, budget: Budget) -> tuple[KktPoint, int]:
    """Apply Newton's method to the KKT conditions of the active rows, for as long as it helps."""
    best, steps, idle = point, 0, 0
    while steps < _NEWTON_STEPS and best.error > _SHARP and idle < 2 and not budget.is_spent:
        rows = point.problem.is_equality | (point.multipliers > 0) | (point.rows > 0)
        step, tangents = _onto(point, rows), point.tangents(rows)
        if tangents.size:
            directions = point.size[:, None] * tangents
            hessian, _ = point.problem.curvature(point.x, point.weights, directions)
            slope = point.weights @ point.derivatives[0] @ tangents
            step -= tangents @ np.linalg.lstsq(hessian, slope, rcond=1e-11)[0]
        # A long step could land on any stationary point, a maximum too.
        moved = point_at(point.problem, point.x + point.size * step, point.tol)
        if moved is None or np.abs(step).max() > 0.1:
            break
        point, steps, idle = moved, steps + 1, 0 if moved.error < 0.8 * best.error else idle + 1
        best = point if point.error < best.error else best
    # Near 0 a variable's own size is no measure of its error, so 0 itself is tried.
    for share in _NOISE:
        is_open = best.error > _SHARP and not budget.is_spent
        if is_open and (zeroed := snap_to_zero(best, share)) is not None:
            is_better = zeroed.error <= best.tol and zeroed.error < best.error
            best = zeroed if is_better and not best.beats(zeroed) else best
    return made_feasible(best), steps


def find_kkt_point(
    problem: SmoothProblem, start: Array, budget: Budget, methods: list[str]
) -> KktPoint | None:
    """Try the methods until a point passes, and return the best.

    SLSQP restarts where it stopped.
    """
    found: list[KktPoint] = []
    for method in methods:
        x = start
        for _ in range(3 if method == "SLSQP" else 1):
            if (found and budget.is_spent) or (
                point := solve_locally(problem, x, method, budget)
            ) is None:
                break
            found.append(point)
            if point.error <= budget.tol or np.abs(x := point.x).max() >= RUNAWAY:
                return point
    origin = point_at(problem, start, budget.tol)
    is_lost = all(point.infeasibility > budget.tol for point in found)
    if is_lost and origin is not None and origin.infeasibility <= budget.tol:
        return _creep(origin, budget)
    return min(found, key=lambda p: (max(p.infeasibility, p.tol), p.error), default=None)


def _creep(point: KktPoint, budget: Budget) -> KktPoint:
    """Descend in short feasible steps, for when long ones ended at an infeasible point."""
    for _ in range(_CREEPS):
        step = solve_locally(point.problem, point.x, "SLSQP", budget, radius=0.1)
        if step is None or not step.beats(point):
            break
        point = step
    finished, _ = polished(point, budget)
    return finished if finished.infeasibility <= budget.tol else point


def better_nearby(point: KktPoint, directions: Array, budget: Budget) -> KktPoint | None:
    """A feasible point with a lower value, from runs that start at or just beside this one."""
    for direction in directions[:1]:
        if (found := _far_along(point, direction)) is not None:
            return found
    for start in _beside(point, directions):
        if budget.is_spent:
            break
        found = solve_locally(point.problem, start, "SLSQP", budget, radius=0.5)
        if found is not None and found.beats(point):
            return found
    return None


def _far_along(point: KktPoint, direction: Array) -> KktPoint | None:
    """The best feasible point on a line, where a slight curvature needs a long way to show."""
    problem, best, least = point.problem, point.x, point.value
    for sign in (1, -1):
        for length in 2.0 ** np.arange(40):
            values = problem.probe(x := point.x + sign * length * direction)
            if problem.is_equality.any() or not (values[0] < least and np.all(values[1:] <= 0)):
                break
            best, least = x, values[0]
    found = KktPoint(problem, best, point.tol)
    return found if found.beats(point) else None


def _beside(point: KktPoint, directions: Array) -> Iterator[Array]:
    if point.error > point.tol:
        yield point.x
    random = np.random.default_rng(0).normal(size=(2, len(point.x))) * point.size
    for direction in (*directions[:2], *random):
        for sign in (1, -1):
            start = point.x + sign * 0.05 * direction / np.abs(direction / point.size).max()
            if np.isfinite(point.problem.probe(start)).all():
                yield start
