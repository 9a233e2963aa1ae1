"""A primal point, a dual point, and the six checks on the two together."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from duality.derive.raw import RawDual
from duality.model.arrays import Array
from duality.model.problem import Model
from duality.model.values import Point, Sizes, inner_terms
from duality.optimality import cones
from duality.optimality.checks import Check, as_checks
from duality.optimality.evidence import Basis, Bound
from duality.optimality.feasibility import Residuals, largest
from duality.optimality.tolerances import EPSILON, NO_INTERIOR, ROUNDING, ZERO_OPTIMUM


class MeasuredPoint(Residuals):
    """A point of either side, with its objective's value and the size of that value's terms."""

    value: float
    value_terms: float

    @cached_property
    def coarse_error(self) -> float:
        """The largest coarse violation; inf where the objective is not finite."""
        return largest(self.coarse_violations) if np.isfinite(self.value) else np.inf

    def bound(self, allows_edge: bool = False) -> Bound | None:
        """The bound that the point gives on its side's optimum, if it is feasible.

        `allows_edge` is for a side on which no strictly feasible point was found.
        """
        if not np.isfinite(self.value) or self.linear_error > ROUNDING:
            return None
        error = EPSILON * self.value_terms
        if self.is_inside:
            return Bound(self.value, Basis.ROUNDING, error)
        if allows_edge and self.drift <= NO_INTERIOR:
            return Bound(self.value, Basis.TOLERANCE, error)
        return None


class PrimalPoint(MeasuredPoint):
    """A point of the model. `value` is sense · f, so that lower is better."""

    def __init__(self, model: Model, point: Point) -> None:
        super().__init__(model.conditions, point)
        self.model = model
        self.value = model.sense * float(self.values(model.objective))
        self.value_terms = float(self.terms(model.objective))

    def objective_size(self, step: float) -> float:
        """How much the objective can change when each entry moves by its size plus `step`."""
        sizes = {key: np.abs(value) + step for key, value in self.point.items()}
        return float(Sizes(self.values, sizes, step=1.0)(self.model.objective))


class DualPoint(MeasuredPoint):
    """Values of all the raw dual's variables. If feasible, `value` bounds sense · f from below."""

    def __init__(self, raw: RawDual, point: Point) -> None:
        super().__init__(raw.conditions, point)
        self.raw = raw
        self.value = float(self.values(raw.objective))
        self.value_terms = float(self.terms(raw.objective))

    def multipliers(self, block: int) -> list[Array]:
        """The multiplier of one of the model's blocks, in a part for each side."""
        return [self.point[part.id] for part in self.raw.multipliers[block].parts]


@dataclass(frozen=True, eq=False)
class PrimalDualPair:
    """Two points, and where the gap between them comes from. Feasible or not,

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
            float(inner_terms(y(term.weight), x(term.atom)).sum())
            - sum(float(inner_terms(y(slope), x(z)).sum()) for z, slope in term.conjugate.slopes)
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

    @cached_property
    def stationarity(self) -> list[Array]:
        """For each entry of each equation, residual × variable."""
        return [
            inner_terms(self.dual.values(each.residual), self.primal.values(each.coordinates))
            for each in self.dual.raw.equations
        ]

    @cached_property
    def rounding_error(self) -> float:
        """How far a change in the last bit of every term of the Lagrangian could move its value."""
        terms = self.primal.value_terms + self.dual.value_terms
        for i, block in enumerate(self.primal.model.blocks):
            for multiplier, side in zip(self.dual.multipliers(i), block.sides, strict=True):
                terms += float(inner_terms(np.abs(multiplier), self.primal.terms(side)).sum())
        return EPSILON * terms

    @cached_property
    def scale(self) -> float:
        """The unit of errors in value."""
        return scale_of(self.primal, self.dual.value)

    def checks(self, tol: float, is_given: bool = False) -> dict[str, Check]:
        """The six checks. Errors are summed by magnitude, so that one cannot hide another.

        Another program's points are not feasible to rounding, and are measured coarsely here.
        """
        primal, dual = (
            each.coarse_violations if is_given else each.violations
            for each in (self.primal, self.dual)
        )
        count, scale = len(self.dual.raw.equations), self.scale
        inexact = _total([*self.fenchel_young, *self.stationarity])
        errors = {
            "weak_duality": np.maximum(-self.gap, 0.0) / scale,
            "strong_duality": (abs(self.gap) + self.rounding_error) / scale,
            "stationarity": np.maximum(largest(dual[:count]), inexact / scale),
            "primal_feasibility": largest(primal) if np.isfinite(self.primal.value) else np.inf,
            "dual_feasibility": largest(dual[count:]) if np.isfinite(self.dual.value) else np.inf,
            "complementary_slackness": _total(size for _, size in self._pairings) / scale,
        }
        return as_checks(errors, tol)


def scale_of(primal: PrimalPoint, bound: float) -> float:
    """max(1, |p*|), or less when all terms are small, for a p* between the point and the bound."""
    size = min(abs(primal.value), abs(bound))
    if not np.isfinite(primal.value + bound):
        return 1.0
    if size >= 1:
        return size
    unit = min(1.0, primal.objective_size(1.0))
    if unit == 0:
        return 1.0
    is_zero = abs(bound) < ZERO_OPTIMUM * unit
    terms = unit if is_zero else min(1.0, primal.objective_size(0.0))
    return float(max(min(abs(bound), 1.0), terms, np.finfo(float).tiny))


def _total(terms: Iterable[Array | float]) -> float:
    return float(sum(np.abs(term).sum() for term in terms))
