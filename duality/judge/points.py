"""A primal point, a dual point, and the six checks on the two together.

The *model* is our private copy of the problem, whose constraints are stacked into *blocks*. Its
`sense` is +1 for a minimum and −1 for a maximum. The *raw dual* is its Lagrangian dual before any
simplification. The *terms* of a value are the sum of the magnitudes that were added to give it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cvxpy as cp
import numpy as np

from duality.conic import cones
from duality.derive.raw_dual import RawDual
from duality.judge.checks import Check, as_checks
from duality.judge.evidence import Basis, Bound
from duality.judge.feasibility import Faces, Residuals, largest
from duality.judge.local_units import Variation, offset_of
from duality.judge.near_dependence import magnification
from duality.model.arrays import Array
from duality.model.standard_form import Model
from duality.model.tolerances import CONSTANT_SHARE, EPSILON, ROUNDING, ZERO_OPTIMUM
from duality.model.values import Point, inner_terms


class MeasuredPoint(Residuals):
    """A primal or dual point, with its residuals, its objective value and that value's terms."""

    value: float
    _objective: cp.Expression

    @cached_property
    def value_terms(self) -> float:
        return float(self.terms(self._objective))

    @cached_property
    def coarse_error(self) -> float:
        """The largest coarse violation; inf where the objective is not finite."""
        return largest(self.coarse_violations) if np.isfinite(self.value) else np.inf

    @property
    def doubt(self) -> float:
        """The error that rounding may have left in the bound."""
        return EPSILON * self.value_terms + ROUNDING * self.face_terms

    @cached_property
    def face_terms(self) -> float:
        """On a face, the objective's terms with every entry as large as the largest; else 0.

        The step to a point that is exactly on the face may move the small entries as far as any.
        """
        sizes = {key: np.full(x.shape, self.size) for key, x in self.point.items()}
        return float(self._sizes(sizes)(self._objective)) if self._faces else 0.0

    def bound(self) -> Bound | None:
        """Return the bound that the point gives on its problem's optimum, if it is feasible."""
        if not (np.isfinite(self.value) and self.is_feasible):
            return None
        return Bound(self.value, Basis.ROUNDING, self.doubt, self)


class PrimalPoint(MeasuredPoint):
    """A point of the model. `value` is sense · f, so that lower is better."""

    def __init__(self, model: Model, point: Point, faces: Faces | None = None) -> None:
        super().__init__(model.conditions, point, faces, model.shared)
        self.model = model
        self.value = model.sense * float(self.values(model.objective))
        self._objective = model.objective

    @property
    def is_in_domain(self) -> bool:
        """Whether every atom is defined at the point."""
        return not any(self.misses(each).any() for _, each in self.model.domain)

    def objective_size(self, step: float) -> float:
        """Return how much the objective can change if each entry moves by its size plus `step`."""
        sizes = {key: np.abs(value) + step for key, value in self.point.items()}
        return self.variation(Variation(self.values, sizes))

    def variation(self, measure: Variation) -> float:
        """Return the size of the objective's terms, without its constant."""
        return 0.0 if self._objective.is_constant() else float(measure(self._objective))


class DualPoint(MeasuredPoint):
    """Values of all the raw dual's variables. If feasible, `value` bounds sense · f from below."""

    def __init__(self, raw: RawDual, point: Point, faces: Faces | None = None) -> None:
        super().__init__(raw.conditions, point, faces, raw.model.shared)
        self.raw = raw
        self.value = float(self.values(raw.objective))
        self._objective = raw.objective

    @property
    def doubt(self) -> float:
        """The error in the bound, including the shift that nearly dependent columns allow.

        A dual with only equations is smooth, so there the shift counts squared.
        """
        shift = EPSILON * magnification(self.raw)
        return super().doubt + (shift if self.raw.constraints else shift**2) * self.value_terms

    def multipliers(self, block: int) -> list[Array]:
        """Return a block's multiplier, with a part for each argument of its cone."""
        return [self.point[part.id] for part in self.raw.multipliers[block].parts]


@dataclass(frozen=True, eq=False)
class PrimalDualPair:
    """A primal and a dual point, with the terms of their gap. Feasible or not,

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
        return scale_of(self.primal, self.dual.value, self.dual)

    def checks(
        self, tol: float, is_given: bool = False, scale: float | None = None
    ) -> dict[str, Check]:
        """Return the six checks. Errors are summed by magnitude, so that one cannot hide another.

        `is_given` is for another program's points. They are not feasible to rounding, so their
        coarse violations are used. `scale` replaces the pair's own unit of errors in value.
        """
        primal, dual = (
            each.coarse_violations if is_given else each.violations
            for each in (self.primal, self.dual)
        )
        count, scale = len(self.dual.raw.equations), scale or self.scale
        # The terms of the gap do not hold the objective's constant, so nor does their unit.
        unit = scale
        if scale <= CONSTANT_SHARE * abs(offset_of(self.primal.model)):
            unit = min(scale, _scale_without_constant(self.primal, self.dual.value, self.dual))
        inexact = _total([*self.fenchel_young, *self.stationarity])
        errors = {
            "weak_duality": np.maximum(-self.gap, 0.0) / scale,
            "strong_duality": (abs(self.gap) + self.rounding_error) / scale,
            "stationarity": np.maximum(largest(dual[:count]), inexact / unit),
            "primal_feasibility": largest(primal) if np.isfinite(self.primal.value) else np.inf,
            "dual_feasibility": largest(dual[count:]) if np.isfinite(self.dual.value) else np.inf,
            "complementary_slackness": _total(size for _, size in self._pairings) / unit,
        }
        return as_checks(errors, tol)


def scale_of(primal: PrimalPoint, bound: float, dual: DualPoint | None = None) -> float:
    """Return the unit of errors in value, for a p* between the point's value and the bound.

    It is max(1, |p*|), with or without the objective's constant, whichever is less; and less
    again when all terms are small. `dual` is the point that gave the bound, if one did.
    """
    return max(
        _scale_without_constant(primal, bound, dual), CONSTANT_SHARE * abs(offset_of(primal.model))
    )


def _scale_without_constant(primal: PrimalPoint, bound: float, dual: DualPoint | None) -> float:
    if not np.isfinite(primal.value + bound):
        return 1.0
    offset = offset_of(primal.model)
    return min(_scale_from_origin(primal, bound, dual, origin) for origin in {0.0, offset})


def _scale_from_origin(
    primal: PrimalPoint, bound: float, dual: DualPoint | None, origin: float
) -> float:
    """Return the unit of errors in value, with values measured from this origin."""
    value, bound = primal.value - origin, bound - origin
    if (size := min(abs(value), abs(bound))) >= 1:
        return size
    if (unit := min(1.0, primal.objective_size(1.0))) == 0:
        return 1.0
    if abs(bound) < ZERO_OPTIMUM * unit:
        terms = abs(origin) + (0.0 if dual is None else dual.value_terms)
        if min(bound, value) <= ROUNDING * terms and value >= -ROUNDING * (
            terms + primal.value_terms
        ):
            return unit
    terms = min(1.0, primal.objective_size(0.0))
    return float(max(min(abs(bound), 1.0), terms, np.finfo(float).tiny))


def _total(terms: Iterable[Array | float]) -> float:
    return float(sum(np.abs(term).sum() for term in terms))
