"""Residuals of a primal point, of a dual point, and of the two together. Nothing is judged here."""

from dataclasses import dataclass
from functools import cached_property

import cvxpy as cp
import numpy as np
from cvxpy.constraints import SOC, Inequality

from duality.derive.raw import RawDual
from duality.model.arrays import Array
from duality.model.problem import Model
from duality.model.trees import literal
from duality.model.values import Point, Sizes, Values, inner
from duality.optimality import cones
from duality.optimality.feasibility import Gauge, floor_for, largest
from duality.optimality.tolerances import ROUNDING, RUNAWAY, STRICT_FLOOR, ZERO_OPTIMUM


class PrimalPoint:
    """`value` is sense · f, so that lower is better."""

    def __init__(self, model: Model, point: Point, tol: float, floor: float = STRICT_FLOOR) -> None:
        self.model, self.point, self.values = model, point, Values(point)
        self.gauge = Gauge(self.values, tol, floor, RUNAWAY if model.is_curved else np.inf)
        self.value = model.sense * float(self.values(model.objective))
        #: Relative violations, for each block and then for each atom's domain.
        self.violations = [self.gauge.violation(block.constraint) for block in model.blocks]
        self.outside = [self.gauge.violation(constraint) for _, constraint in model.domain]
        self.error = largest(self.violations + self.outside)
        if not np.isfinite(self.value):
            self.error = np.inf

    def objective_size(self, step: float) -> float:
        sizes = {key: np.abs(value) + step for key, value in self.point.items()}
        return float(Sizes(self.values, sizes, step=1.0)(self.model.objective))


class DualPoint:
    """Values of all the raw dual's variables. `value` bounds sense · f from below."""

    def __init__(self, raw: RawDual, point: Point, tol: float, floor: float = STRICT_FLOOR) -> None:
        self.raw, self.point, self.values = raw, point, Values(point)
        self.gauge = Gauge(self.values, tol, floor)
        self.value = float(self.values(raw.objective))
        self.residuals = [self.values(equation.residual) for equation in raw.equations]
        self.terms = [self.gauge.terms(equation.residual) for equation in raw.equations]
        whole = largest(self.terms)
        #: Each stationarity residual, against the size of the terms that should cancel in it.
        self.imbalances = []
        reach, rounding = min(whole, 1.0), ROUNDING / tol * whole
        if raw.model.is_curved:
            self.gauge.runaway = RUNAWAY * max(whole, 1.0)
        if self.gauge.size > self.gauge.runaway:
            reach, rounding = reach * self.gauge.runaway / self.gauge.size, 0.0
        for equation, residual, terms in zip(
            raw.equations, self.residuals, self.terms, strict=True
        ):
            borrowed = floor_for(self.gauge.data(equation.residual), floor * reach, whole)
            scale = terms + borrowed + rounding + np.finfo(float).tiny
            with np.errstate(invalid="ignore"):
                self.imbalances.append(np.abs(residual) / scale)
        self.stationarity = largest(self.imbalances)
        self.infeasibility = largest([self.gauge.violation(each) for each in raw.constraints])
        if not np.isfinite(self.value):
            self.infeasibility = np.inf
        self.error = max(self.stationarity, self.infeasibility)

    def multipliers(self, block: int) -> list[Array]:
        return [self.point[part.id] for part in self.raw.multipliers[block].parts]


def into_cones(raw: RawDual, point: Point) -> dict[int, Array]:
    """A dual point with its multipliers moved into their cones, so that they need no excuse.

    A matrix is left as it is: projecting it would disturb every entry, and so every equation.
    """
    moved = dict(point)
    for constraint in raw.constraints:
        args = constraint.args
        if isinstance(constraint, Inequality) and literal(args[0]) == 0:
            args = args[1:]
        elif not isinstance(constraint, SOC):
            continue
        if all(isinstance(arg, cp.Variable) and np.isfinite(moved[arg.id]).all() for arg in args):
            values = cones.nearest(constraint, [moved[arg.id] for arg in args])
            moved |= {arg.id: value for arg, value in zip(args, values, strict=True)}
    return moved


def without_noise(point: Point) -> list[Point]:
    """The point with its smallest entries set to 0, at a few levels. Each is judged afresh."""
    size, seen = largest(point), {sum(int(np.count_nonzero(v)) for v in point.values())}
    cleaned: list[Point] = []
    for level in (1e-13 * size, 1e-10 * size, 1e-8 * size, 1e-6 * max(size, 1.0)):
        each = {key: np.where(np.abs(value) > level, value, 0) for key, value in point.items()}
        count = sum(int(np.count_nonzero(value)) for value in each.values())
        if count not in seen:
            seen.add(count)
            cleaned.append(each)
    return cleaned


@dataclass(frozen=True, eq=False)
class PrimalDualPair:
    """Where the gap comes from. At any two points, whether feasible or not,

    primal value − dual value = Σ fenchel_young + Σ complementarity + Σ stationarity
    """

    primal: PrimalPoint
    dual: DualPoint

    @property
    def gap(self) -> float:
        return self.primal.value - self.dual.value

    @cached_property
    def fenchel_young(self) -> list[float]:
        """For each nonlinear atom, ⟨w, φ(z)⟩ − ⟨u, z⟩ + (wφ)*(u): 0 when u is a subgradient."""
        x, y = self.primal.values, self.dual.values
        return [
            float(inner(y(term.weight), x(term.atom)).sum())
            - sum(float(inner(y(slope), x(z)).sum()) for z, slope in term.conjugate.slopes)
            + float(y(term.conjugate.penalty))
            for term in self.dual.raw.terms
        ]

    @cached_property
    def _pairings(self) -> list[tuple[Array, Array]]:
        return [
            cones.pairing(
                block.constraint, self.dual.multipliers(i), [*map(self.primal.values, block.sides)]
            )
            for i, block in enumerate(self.primal.model.blocks)
        ]

    @property
    def complementarity(self) -> list[Array]:
        """For each row of each block, multiplier × slack."""
        return [signed for signed, _ in self._pairings]

    @property
    def complementarity_sizes(self) -> list[Array]:
        return [size for _, size in self._pairings]

    @cached_property
    def stationarity(self) -> list[Array]:
        """For each entry of each equation, residual × variable."""
        return [
            inner(residual, self.primal.values(equation.coordinates))
            for equation, residual in zip(self.dual.raw.equations, self.dual.residuals, strict=True)
        ]

    @cached_property
    def scale(self) -> float:
        """The unit of errors in value: max(1, |value|), or less when all terms are small."""
        primal, dual = self.primal.value, self.dual.value
        size = min(abs(primal), abs(dual))
        if not np.isfinite(primal + dual):
            return 1.0
        if size >= 1:
            return size
        unit = min(1.0, self.primal.objective_size(1.0))
        if unit == 0:
            return 1.0
        is_zero = abs(dual) < ZERO_OPTIMUM * unit
        terms = unit if is_zero else min(1.0, self.primal.objective_size(0.0))
        return float(max(min(abs(dual), 1.0), terms, np.finfo(float).tiny))
