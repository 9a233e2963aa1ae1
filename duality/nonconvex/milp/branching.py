"""HiGHS's search over the integer points of a piecewise-linear model."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np

from duality.model.arrays import Array
from duality.model.problem import Block, Model
from duality.model.spaces import complete
from duality.model.trees import Substitution
from duality.optimality.points import PrimalPoint
from duality.optimality.tolerances import LENIENT_FLOOR
from duality.solve.budget import Budget
from duality.solve.run import Run


@dataclass(frozen=True, eq=False)
class Searched:
    """`status` is HiGHS's claim, and `bound` what it says no point goes below."""

    status: str
    point: dict[int, Array] | None
    bound: float
    run: Run


def search(
    model: Model, goal: cp.Expression, blocks: Sequence[Block], budget: Budget, box: float = np.inf
) -> Searched:
    """Minimize `goal` subject to `blocks` and integrality, with no entry larger than `box`."""
    marked = {variable.id: places for variable, places in model.integers}
    twins = {v.id: _twin(v, marked.get(v.id)) for v in model.variables}
    swap, start = Substitution((v, twins[v.id]) for v in model.variables), time.monotonic()
    constraints = [swap.constraint(block.constraint) for block in blocks]
    constraints += [side <= box for v in twins.values() for side in (v, -v) if box < np.inf]
    # A variable that does not appear would get no value.
    anchor = sum(0 * cp.sum(twin) for twin in twins.values())
    problem = cp.Problem(cp.Minimize(swap(goal) + anchor), constraints)
    settings = {
        "mip_rel_gap": budget.tol / 100,
        "mip_abs_gap": 0.0,
        "mip_feasibility_tolerance": 1e-9,
    }
    seconds = max(budget.deadline - start, 1e-2)
    try:
        problem.solve("HIGHS", **settings, **({"time_limit": seconds} if seconds < np.inf else {}))
        status = {"user_limit": "stopped"}.get(problem.status, problem.status.replace("_", " "))
    except cp.SolverError:
        status = "failed"
    run = Run("integer search", "HIGHS", settings, status, time.monotonic() - start)
    if any(twin.value is None for twin in twins.values()) or not np.isfinite(problem.value):
        return Searched(status, None, -np.inf, run)
    info = problem.solver_stats.extra_stats
    slack = info.objective_function_value - info.mip_dual_bound if marked else 0.0
    point = complete(
        {key: np.asarray(twin.value, float) for key, twin in twins.items()}, model.variables
    )
    return Searched(status, whole(model, point), float(problem.value - max(slack, 0.0)), run)


def _twin(variable: cp.Variable, places: Array | None) -> cp.Variable:
    if places is None:
        space = {key: variable.attributes[key] for key in ("symmetric", "diag")}
        return cp.Variable(variable.shape, sparsity=variable.sparse_idx or False, **space)
    if len(places) == variable.size:
        return cp.Variable(variable.shape, integer=True)
    return cp.Variable(variable.shape, integer=np.unravel_index(places, variable.shape, order="F"))


def whole(model: Model, point: dict[int, Array]) -> dict[int, Array]:
    """With its integer entries rounded, so that 1e-7 cannot switch on a big-M constraint."""
    rounded = dict(point)
    for variable, places in model.integers:
        entries = np.array(point[variable.id], dtype=float).ravel(order="F")
        entries[places] = np.round(entries[places]) + 0.0
        rounded[variable.id] = entries.reshape(variable.shape, order="F")
    return rounded


def fraction(model: Model, point: dict[int, Array]) -> float:
    """How far the integer entries are from whole numbers."""
    rounded = whole(model, point)
    return max((float(np.abs(point[key] - rounded[key]).max()) for key in point), default=0.0)


class Optimum:
    """HiGHS's answer, checked. `is_claimed` means that it says nothing is better."""

    def __init__(self, model: Model, budget: Budget, goal: cp.Expression | None = None) -> None:
        found = search(
            model, model.sense * model.objective if goal is None else goal, model.blocks, budget
        )
        point = (
            None
            if found.point is None
            else PrimalPoint(model, found.point, budget.tol, LENIENT_FLOOR)
        )
        self.point = point if point is not None and point.error <= budget.tol else None
        self.is_empty, self.is_claimed = found.status == "infeasible", False
        run = replace(found.run, finding="no point" if point is None else "not feasible")
        if self.point is not None:
            value = self.point.value
            is_tight = value - found.bound <= budget.tol * max(1.0, abs(value))
            self.is_claimed = found.status == "optimal" and is_tight
            run = replace(run, finding="feasible", value=model.sense * value)
        budget.runs.append(run)
