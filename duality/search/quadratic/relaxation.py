"""Solving Shor's dual: its bounds on d*, its multipliers, and the points that it suggests."""

from dataclasses import dataclass, replace

import numpy as np

from duality.conic.budget import Budget
from duality.derive.derivation import derive_dual
from duality.judge.evidence import Bound, negated
from duality.judge.quadratic_bounds import dual_bound, moment_bound, ray_bound
from duality.judge.verdict import Verdict
from duality.model.arrays import Array
from duality.model.build import build_model
from duality.model.values import Point
from duality.runtime.errors import UnsupportedError
from duality.search.flat_layout import flattened
from duality.search.primal_dual.main_loop import Search
from duality.search.quadratic.matrices import QuadraticProblem
from duality.search.quadratic.shor import ShorDual
from duality.search.smooth.kkt import KktPoint

_ATTEMPTS = 3
#: Multipliers on the edge of the dual's domain are also tried these shares further in.
_INWARD = (1e-12, 1e-9)


@dataclass(frozen=True, eq=False)
class Relaxation:
    """lower <= d* <= upper, for the objective that is minimized, if the SDP was settled.

    `moments` is the multiplier of its matrix inequality: where there is no gap, zzᵀ at an optimum.
    """

    lower: Bound | None = None
    upper: Bound | None = None
    multipliers: Array | None = None
    moments: Array | None = None
    #: Multipliers along which the dual grows without end, if there are any.
    ray: Array | None = None

    @property
    def value(self) -> float:
        """d*, or NaN."""
        known = self.lower or self.upper
        return np.nan if known is None else known.value


def solve_dual(shor: ShorDual, budget: Budget) -> Relaxation:
    """Solve the SDP, and verify it as any other convex problem."""
    own = replace(budget, runs=[], deadline=budget.deadline.share(0.6))
    model = build_model(shor.problem, freeze=True)
    try:
        outcome = Search(derive_dual(model), own, attempts=_ATTEMPTS).run()
    except UnsupportedError as error:
        raise UnsupportedError(
            f"the problem is not convex, and its dual is an SDP, which {budget.solver} cannot take"
        ) from error
    sides = {"primal": "dual", "dual": "relaxation"}
    budget.runs += [replace(run, side=sides.get(run.side, run.side)) for run in outcome.runs]
    quadratics, twins = shor.quadratics, {own.id: twin.id for own, twin in model.originals}

    def multipliers_at(point: Point) -> Array:
        found = flattened([point[twins[multiplier.id]] for multiplier in shor.multipliers])
        return np.where(quadratics.is_equality, found, np.maximum(found, 0.0))

    if outcome.verdict is Verdict.INFEASIBLE:
        return Relaxation(upper=negated(outcome.evidence.lower))
    if outcome.descent is not None:
        ray = multipliers_at(outcome.descent.direction)
        return Relaxation(ray_bound(quadratics, ray), ray=ray)
    if (pair := outcome.pair) is None:
        return Relaxation()
    multipliers = multipliers_at(pair.primal.point)
    moments = pair.dual.multipliers(model.sources[0][0])[0]
    if outcome.verdict is Verdict.INCONCLUSIVE:
        return Relaxation(None, None, multipliers, moments)
    lower = dual_bound(quadratics, multipliers)
    upper = moment_bound(quadratics, moments)
    return Relaxation(lower if lower.value > -np.inf else None, upper, multipliers, moments)


def starts(problem: QuadraticProblem, relaxation: Relaxation, count: int) -> list[Array]:
    """Return starting points: the relaxation's mean, its two extremes, draws from it, and 0."""
    size, rng = problem.side - 1, np.random.default_rng(0)
    if relaxation.moments is None or not relaxation.moments[-1, -1] > 0:
        return [
            np.zeros(size),
            *(rng.normal(size=(count, size)) * np.geomspace(1, 30, count)[:, None]),
        ]
    moments = relaxation.moments / relaxation.moments[-1, -1]
    mean = moments[-1, :-1]
    values, vectors = np.linalg.eigh(moments[:-1, :-1] - np.outer(mean, mean))
    spread = vectors * np.sqrt(values.clip(0.0))
    ends = [mean + spread[:, -1], mean - spread[:, -1], mean]
    return [*ends, *(mean + rng.normal(size=(count, size)) @ spread.T), np.zeros(size)]


def best_dual_value(point: KktPoint, relaxation: Relaxation) -> tuple[Bound, Array]:
    """Return the greatest value that we can compute for the dual function, and its multipliers.

    Those of the point are exact, but may not be unique. The SDP's are right but rough, so they are
    also tried after the least change that makes the point stationary.
    """
    problem, tried = point.problem, [point.multipliers]
    assert isinstance(problem, QuadraticProblem)
    if (rough := relaxation.multipliers) is not None:
        rows, slopes, mended = point.active, point.derivatives[0], rough * point.active
        residual = slopes[0] + mended @ slopes[1:]
        mended[rows] -= np.linalg.lstsq(slopes[1:][rows].T, residual, rcond=1e-10)[0]
        tried += [np.where(problem.is_equality, mended, np.maximum(mended, 0.0)), rough]
    tried += [each * (1 + share) for share in _INWARD for each in tried[:2]]
    bounds = [dual_bound(problem, multipliers, point.x) for multipliers in tried]
    enough = max(each.value for each in bounds) - 1e-10 * point.scale
    return next(pair for pair in zip(bounds, tried, strict=True) if pair[0].value >= enough)
