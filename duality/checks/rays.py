"""Certificates of infeasibility and unboundedness: finding them, and checking them.

A Farkas ray is a dual point of the problem "minimize 0" with a positive value: the constraints,
each times its multiplier, sum to "a positive number <= 0".
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.constraints import PSD, Inequality
from scipy.optimize import linprog

from duality.checks import cones
from duality.checks.budget import Budget
from duality.checks.gauge import Gauge, largest
from duality.checks.judge import Check
from duality.checks.measure import DualPoint, PrimalPoint, into_cones, without_noise
from duality.checks.tolerances import RAY_CURVED, RAY_MARGIN, RAY_POLYHEDRAL, RAY_REACH, ROUNDING
from duality.derive.raw import RawDual, derive
from duality.model import algebra as al
from duality.model.domains import domain
from duality.model.internals import Array, coefficients
from duality.model.problem import Block, Model, Source
from duality.model.spaces import complete, project
from duality.model.trees import is_matrix_form, sides
from duality.model.values import Point, Sizes, Values
from duality.solve.side import Side


def feasibility_model(model: Model) -> Model:
    """The constraints alone, with the domain of the objective among them."""
    implied = [
        Block(each, (Source(f"domain of {type(atom).__name__} in the objective", None, each.shape),))
        for atom, each in domain(model.objective)
        if each.is_dcp()
    ]
    return replace(model, objective=al.number(0.0), sense=1.0, blocks=(*model.blocks, *implied))


def is_ray(ray: DualPoint) -> bool:
    """Whether the variables cancel and the contradiction remains, both beyond doubt."""
    tol = ray_tolerance(ray.raw.model)
    if not ray.error <= tol:
        return False
    loose = sum(
        np.abs(residual)[np.abs(residual) > tol * terms].sum()
        for residual, terms in zip(ray.residuals, ray.terms, strict=True)
    )
    doubt = max(RAY_MARGIN * ray.error, 10 * ROUNDING) * float(ray.gauge.terms(ray.raw.objective))
    if ray.raw.model.is_curved:
        # On a curved cone, a residual of ε can buy a contradiction of √ε from nothing.
        unaided = Gauge(ray.values, np.inf, floor=0.0)
        if largest([unaided.violation(each) for each in ray.raw.constraints]) > tol:
            loose += max(ray.error, ROUNDING) * ray.gauge.size
        doubt += RAY_MARGIN * np.sqrt(loose)
    return bool(ray.value > doubt + RAY_REACH * loose)


def ray_tolerance(model: Model) -> float:
    return RAY_CURVED if model.is_curved else RAY_POLYHEDRAL


def _checked(raw: RawDual, point: Point) -> DualPoint | None:
    """The cleanest copy of the point that is a ray, so that it names the fewest rows."""
    for each in reversed([point, *without_noise(point)]):
        ray = DualPoint(raw, into_cones(raw, each), ray_tolerance(raw.model))
        if is_ray(ray):
            return ray
    return None


def farkas_ray(model: Model, budget: Budget, name: str = "infeasibility ray") -> DualPoint | None:
    """A checked ray, if one is found. It is the best one among multipliers of total size 1."""
    raw = derive(feasibility_model(model))
    if not raw.variables:
        return None
    sizes = [
        _size(block.constraint, part)
        for block, multiplier in zip(raw.model.blocks, raw.multipliers, strict=True)
        for part in multiplier.parts
    ]
    conditions = [each.constraint for each in raw.program().conditions if each.variables]
    problem = cp.Problem(cp.Maximize(raw.objective), [*conditions, cp.sum(cp.hstack(sizes)) <= 1])
    for point in budget.points(Side(name, problem), raw.variables):
        ray = _extreme(raw, point) or _checked(raw, point)
        if ray is not None:
            budget.runs[-1] = replace(budget.runs[-1], finding="ray checked")
            return ray
    return None


def _size(constraint: cp.Constraint, part: cp.Variable) -> cp.Expression:
    if isinstance(constraint, PSD):
        return cp.sum(al.real(cp.trace(part)))
    if isinstance(constraint, Inequality):
        return cp.sum(part)
    pieces = [cp.real(part), cp.imag(part)] if part.is_complex() else [part]
    return sum(cp.sum(cp.abs(piece)) for piece in pieces)


def _extreme(raw: RawDual, point: Point) -> DualPoint | None:
    """For linear constraints, an extreme ray within the rows that `point` uses.

    Its rows are an irreducible conflict (Gleeson and Ryan, 1990). Reaching a vertex is a matter
    of pivoting, so this is left to the simplex method whichever solver found the ray.
    """
    expressions = [raw.objective, *(equation.residual for equation in raw.equations)]
    if raw.terms or raw.model.is_curved or not is_matrix_form(*expressions):
        return None
    matrix, _ = coefficients(expressions, raw.variables)
    start = np.concatenate([np.ravel(point[v.id], order="F") for v in raw.variables])
    signed = np.concatenate([np.full(m.parts[0].size, m.cone is not None) for m in raw.multipliers])
    used = np.flatnonzero(np.where(signed, start, np.abs(start)) > ROUNDING * largest([start]))
    # In units of the start, the start is all ones and every column is comparable.
    columns = sp.csr_array(matrix[:, used] @ sp.diags_array(start[used]))
    norms = abs(columns).sum(axis=1)
    if not len(used) or not columns[[0]].sum() > 0:
        return None
    norms[0] = columns[[0]].sum()
    rows = sp.diags_array(1 / norms[norms > 0]) @ columns[norms > 0]
    target = np.eye(1, rows.shape[0]).ravel()
    vertex = linprog(np.abs(start[used]) ** -0.5, A_eq=rows, b_eq=target, method="highs-ds")
    if not vertex.success:
        return None
    kept = used[vertex.x > 0]
    entries = np.zeros(len(start))
    entries[kept] = _cancelling(matrix[1:, kept], (start[used] * vertex.x)[vertex.x > 0])
    pieces = np.split(entries / np.abs(entries).sum(), np.cumsum([v.size for v in raw.variables]))
    return _checked(raw, {v.id: project(v, p) for v, p in zip(raw.variables, pieces, strict=False)})


def _cancelling(matrix: sp.csc_array, weights: Array) -> Array:
    """The weights, corrected in relative terms until matrix · weights = 0 to rounding."""
    scaled = sp.csr_array(matrix @ sp.diags_array(weights))
    norms = abs(scaled).sum(axis=1)
    if not norms.any() or np.count_nonzero(norms) * len(weights) > 10**7:
        return weights
    rows = scaled[norms > 0].toarray() / norms[norms > 0, None]
    correction = np.linalg.lstsq(rows[:, 1:], -rows.sum(axis=1))[0] if len(weights) > 1 else []
    return np.asarray(weights * (1 + np.append(0.0, correction)))


@dataclass(frozen=True, eq=False)
class Descent:
    """A feasible point, and a direction along which it stays so and improves by `rate` a step."""

    start: PrimalPoint
    direction: Point
    rate: float
    check: Check


def dual_model(raw: RawDual) -> Model:
    """The raw dual as a problem in its own right. Its first blocks are the equations."""
    constraints = [condition.constraint for condition in raw.program().conditions]
    blocks = tuple(Block(each, (Source("", None, each.shape),)) for each in constraints)
    return Model(raw.objective, -1.0, blocks)


def descent_ray(raw: RawDual, feasible: Sequence[PrimalPoint], budget: Budget) -> Descent | None:
    """A direction of descent is a Farkas ray of the dual: its multipliers of stationarity."""
    ray = farkas_ray(dual_model(raw), budget, "unbounded ray")
    if ray is None:
        return None
    direction = complete({}, raw.model.variables)
    for i, equation in enumerate(raw.equations):
        equation.place(direction[equation.variable.id], -ray.multipliers(i)[0])
    length = largest(direction)
    start = min(feasible, key=lambda each: each.error) if feasible else feasible_point(raw.model, budget)
    if start is None or not length > 0:
        return None
    direction = {v.id: project(v, direction[v.id] / length) for v in raw.model.variables}
    descent = Descent(start, direction, ray.value / length, Check(ray.error, ray_tolerance(ray.raw.model)))
    return descent if is_descent(descent, budget.tol) else None


def feasible_point(
    model: Model, budget: Budget, name: str = "feasibility", tries: int = 4
) -> PrimalPoint | None:
    origin = PrimalPoint(model, complete({}, model.variables), budget.tol)
    if origin.error == 0:
        return origin
    side = Side(name, feasibility_model(model).problem())
    for point in budget.points(side, model.variables, tries):
        for each in (point, *without_noise(point)):
            if (measured := PrimalPoint(model, each, budget.tol)).error <= budget.tol:
                return measured
    return None


def is_descent(descent: Descent, tol: float) -> bool:
    """Walk along the ray in the user's own expressions, out to a million times the start."""
    start, model = descent.start, descent.start.model
    constraints = [*(b.constraint for b in model.blocks), *(each for _, each in model.domain)]
    for distance in max(1.0, start.gauge.size) * np.array([1.0, 1e3, 1e6]):
        values = Values({k: x + distance * descent.direction[k] for k, x in start.point.items()})
        sizes = Sizes(values, {k: np.full(x.shape, distance) for k, x in start.point.items()})
        gain = start.value - model.sense * float(values(model.objective))
        if not gain >= descent.rate * distance / 2 > 0:
            return False
        for constraint in constraints:
            parts = sides(constraint)
            allowed = tol * cones.by_row(constraint, [*map(sizes, parts)]).max(axis=-1)
            if np.any(cones.violation(constraint, [*map(values, parts)]) > allowed):
                return False
    return True
