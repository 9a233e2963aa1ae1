"""How each family of problems measures an iterate."""

from functools import singledispatch
from math import nan
from typing import Any, NamedTuple, Protocol

import numpy as np

from duality.analysis.monitor.dual_points import DualPoints
from duality.conic import cones
from duality.formats.points.name_matching import to_point
from duality.judge.evidence import Bound
from duality.judge.feasibility import largest
from duality.model.arrays import Array
from duality.model.spaces import complete, project
from duality.model.tolerances import DEFAULT_TOL
from duality.model.trees import sides
from duality.model.values import Point, Values
from duality.runtime.errors import InputError, UnsupportedError
from duality.search.convex.duals import checked_derivation
from duality.search.convex.family import Convex
from duality.search.family import Family
from duality.search.integer.integrality import fractionality
from duality.search.model_family import ModelFamily
from duality.search.quadratic.family import Quadratic
from duality.search.smooth.family import PlainFunctions, Smooth
from duality.search.smooth.function_problem import FunctionProblem
from duality.search.smooth.kkt import KktPoint
from duality.search.smooth.smooth_problem import MAX_DENSE, SmoothProblem
from duality.search.user_input import function_point, read_point
from duality.search.user_multipliers import GivenMultipliers, UserMultipliers, read_multipliers


class Reading(NamedTuple):
    """An iterate's value and any bound from it, for the objective that is minimized.

    `stationarity` is the largest entry of the Lagrangian's gradient. It is measured only where
    there is no bound.
    """

    value: float
    infeasibility: float
    bound: Bound | None = None
    stationarity: float = nan


class Gauge(Protocol):
    #: Why an iterate may give no bound.
    reason: str

    def read(self, x: Any, multipliers: UserMultipliers | None, best: Bound | None) -> Reading: ...


@singledispatch
def gauge_of(family: Family) -> Gauge:
    """Return the gauge for a problem."""
    assert isinstance(family, ModelFamily)
    return _ModelGauge(family)


class _ModelGauge:
    """The value and the infeasibility alone."""

    reason = "the problem is not convex"

    def __init__(self, family: ModelFamily) -> None:
        if family.model.inlined or family.model.counterparts:
            raise UnsupportedError(
                "a monitor cannot evaluate a supremum or a partial optimum without a solve"
            )
        family.require_faithful()
        self._family, self._model = family, family.model

    def _point(self, x: Any) -> Point:
        model, problem = self._model, self._family.problem
        if hasattr(x, "items"):
            return complete(read_point(model, to_point(problem, x)), model.variables)
        if len(model.originals) != 1:
            names = ", ".join(twin.name() for _, twin in model.originals[:5])
            raise InputError(f"the problem has several variables, so give a mapping from {names}")
        ((own, twin),) = model.originals
        if type(x) is np.ndarray and x.shape in (twin.shape, (twin.size,)) and x.dtype == float:
            return {twin.id: project(twin, x.reshape(twin.shape))}
        return complete(read_point(model, to_point(problem, {own.name(): x})), model.variables)

    def _measure(self, values: Values) -> Reading:
        model = self._model
        misses = (cones.violation(each, [*map(values, sides(each))]) for each in model.conditions)
        off = fractionality(model, values.point) if model.integers else 0.0
        return Reading(model.sense * float(values(model.objective)), max(largest(misses), off))

    def read(self, x: Any, multipliers: UserMultipliers | None, best: Bound | None) -> Reading:
        return self._measure(Values(self._point(x)))


@gauge_of.register(Convex)
class _ConvexGauge(_ModelGauge):
    reason = "no feasible point of the dual was reached without a solve. Multipliers may help"

    def __init__(self, family: Convex) -> None:
        super().__init__(family)
        self._raw = checked_derivation(family.problem, family.model, None).raw
        self._model = self._raw.model
        is_real = not any(v.is_complex() for v in (*self._raw.variables, *self._model.variables))
        self._points = DualPoints(self._raw) if is_real else None
        self.reason = self.reason if is_real else "the problem is in complex numbers"

    def read(self, x: Any, multipliers: UserMultipliers | None, best: Bound | None) -> Reading:
        values, given = Values(self._point(x)), self._given(multipliers)
        found = self._measure(values)
        if self._points is None or np.isnan(found.value):
            return found
        if (bound := self._points.bound(values, given, best)) or best:
            return found._replace(bound=bound)
        return found._replace(stationarity=self._points.imbalance(values, given))

    def _given(self, multipliers: UserMultipliers | None) -> dict[int, Array]:
        if multipliers is None:
            return {}
        blocks = read_multipliers(self._model, GivenMultipliers(multipliers))
        return {
            variable.id: project(variable, np.nan_to_num(part))
            for each, parts in zip(self._raw.multipliers, blocks, strict=True)
            for variable, part in zip(each.parts, parts, strict=True)
            if not np.isnan(part).all()
        }


def _stationarity(problem: SmoothProblem, x: Array, multipliers: Array | None) -> float:
    """Multipliers that are not given come from least squares."""
    if len(x) > MAX_DENSE:
        if multipliers is None and len(problem.is_equality):
            return nan
        weights = np.zeros(0) if multipliers is None else np.nan_to_num(multipliers)
    else:
        weights = KktPoint(problem, x, DEFAULT_TOL, multipliers).multipliers
    return largest(
        [np.append(1.0, weights) @ problem.rough_jacobian(x, np.maximum(np.abs(x), 1.0))]
    )


@gauge_of.register(Smooth)
@gauge_of.register(Quadratic)
class _SmoothGauge(_ModelGauge):
    def read(self, x: Any, multipliers: UserMultipliers | None, best: Bound | None) -> Reading:
        family, found = self._family, self._measure(Values(point := self._point(x)))
        if not np.isfinite(found.value + found.infeasibility) or self._model.integers:
            return found
        smooth = family.translation.smooth
        assert isinstance(smooth, SmoothProblem)
        given = None
        if multipliers is not None:
            blocks = read_multipliers(self._model, GivenMultipliers(multipliers))
            given = np.concatenate([[], *(parts[0].ravel("F") for parts in blocks)])
        return found._replace(stationarity=_stationarity(smooth, smooth.layout.flat(point), given))


@gauge_of.register(PlainFunctions)
class _FunctionGauge:
    reason = "the problem is given as plain functions"

    def __init__(self, family: PlainFunctions) -> None:
        self._family, self._smooth = family, FunctionProblem(family.problem)

    def read(self, x: Any, multipliers: UserMultipliers | None, best: Bound | None) -> Reading:
        family, smooth = self._family, self._smooth
        start = family.problem.start
        x = function_point(
            family.problem, np.reshape(x, start.shape) if np.size(x) == start.size else x
        )
        if not np.isfinite(values := smooth.probe(x)).all():
            return Reading(nan, nan)
        given = None if multipliers is None else family.weights(multipliers, smooth)
        return Reading(
            float(values[0]),
            largest([smooth.misses(values[1:])]),
            None,
            _stationarity(smooth, x, given),
        )
