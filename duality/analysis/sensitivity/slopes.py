"""The slopes of a problem's optimum in its parameters, behind `Sensitivity.gradient` and `cut`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from duality.analysis.sensitivity import kinks
from duality.analysis.sensitivity.envelope_theorem import (
    Probed,
    Tracer,
    enters_linearly,
    require_probed,
)
from duality.analysis.sensitivity.other_optima import FINE, MOVES, Found, global_optimum, moved
from duality.derive import derivatives
from duality.derive.derivatives import Term
from duality.judge.feasibility import distance
from duality.judge.verdict import Verdict
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.build import build_with
from duality.model.counterpart import is_auxiliary
from duality.model.standard_form import Model
from duality.model.values import Point, dense, inner_terms, parameter_value
from duality.report.report import Report
from duality.runtime.errors import InputError, UnsupportedError
from duality.runtime.global_state import quietly
from duality.search.inner.inner_problem import optimum
from duality.search.smooth.smooth_atoms import with_domains


class Slopes(ABC):
    """The slopes at the values that the parameters had when the report was made."""

    def __init__(self, problem: cp.Problem, report: Report, tol: float) -> None:
        # A problem that was solved holds its solver, which cannot be pickled.
        self._problem = cp.Problem(problem.objective, problem.constraints)
        self._report, self._tol = report, tol
        self._given = {each.id: parameter_value(each).copy() for each in problem.parameters()}

    def _find(self, parameter: Any) -> cp.Parameter:
        """Return the parameter, which may be given by its name."""
        own = self._problem.parameters()
        key = parameter if isinstance(parameter, str) else None
        found = [each for each in own if each is parameter or each.name() == key]
        if len(found) != 1:
            name = key or (parameter.name() if isinstance(parameter, cp.Parameter) else "like that")
            raise InputError(f"the problem has {len(found) or 'no'} parameters {name}")
        require_probed(self._problem, found[0])
        return found[0]

    @quietly()
    def gradient(self, parameter: Any) -> Array:
        """Return the slope of the optimum, in the parameter's shape."""
        return np.asarray(self._gradient(self._find(parameter)) + 0.0)

    @quietly()
    def is_differentiable(self, parameter: Any) -> bool:
        """Return whether the gradient is shown to be the only subgradient."""
        parameter = self._find(parameter)
        try:
            return self._is_smooth(parameter)
        except derivatives.InfiniteSlopeError:
            return False

    @abstractmethod
    def _gradient(self, parameter: cp.Parameter) -> Array: ...

    @abstractmethod
    def _is_smooth(self, parameter: cp.Parameter) -> bool: ...

    def cut(self, variables: Mapping[Any, Any]) -> cp.Expression:
        """Return the optimum's tangent, with an expression in place of each of these parameters."""
        raise UnsupportedError("only a convex problem's optimum has a cut that is valid everywhere")


class ConvexSlopes(Slopes):
    """The slopes of a convex problem, by the envelope theorem."""

    @cached_property
    def _probed(self) -> Probed:
        return Probed(self._problem, self._given, self._tol)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the solved problem, since HiGHS's objects cannot be pickled."""
        return {name: value for name, value in vars(self).items() if name != "_probed"}

    def _gradient(self, parameter: cp.Parameter) -> Array:
        return derivatives.gradient(self._probed.terms(parameter), parameter, self._given)

    def _is_smooth(self, parameter: cp.Parameter) -> bool:
        probed = self._probed
        return probed.outcome.verdict is not Verdict.INFEASIBLE and kinks.is_smooth(
            probed.optimum, probed.probes(parameter), parameter, self._given
        )

    @quietly()
    def cut(self, variables: Mapping[Any, Any]) -> cp.Expression:
        if not isinstance(variables, Mapping):
            raise InputError("cut takes a mapping from each parameter to the variable in its place")
        pairs = [(self._find(key), variable) for key, variable in variables.items()]
        outcome, terms = self._probed.outcome, []
        offset = 1.0 if outcome.pair is None else optimum(outcome)
        for parameter, variable in pairs:
            others = [each for each, _ in pairs if each is not parameter]
            if not enters_linearly(self._probed.probes(parameter), parameter, others):
                raise UnsupportedError(
                    f"{parameter.name()} is a coefficient, or enters other than linearly, so the "
                    "optimum's tangent need not be a valid cut"
                )
            if np.shape(variable) != parameter.shape:
                raise InputError(
                    f"{parameter.name()} has shape {parameter.shape}, and what takes its place has "
                    f"{np.shape(variable)}"
                )
            slope = self.gradient(parameter)
            offset -= float(inner_terms(slope, dense(self._given[parameter.id])).sum())
            terms.append(al.inner(cp.Constant(slope), cp.Expression.cast_to_const(variable)))
        return al.add(*terms, al.number(offset))


class IntegerSlopes(ConvexSlopes):
    """The slopes of a problem that is convex once its integers are fixed as in the report."""

    cut = Slopes.cut

    @cached_property
    def _probed(self) -> Probed:
        return Probed(self._problem, self._given, self._tol, _point_of(self._problem, self._report))

    def _is_smooth(self, parameter: cp.Parameter) -> bool:
        return super()._is_smooth(parameter) and not any(
            self._may_have_rival(parameter, way) for way in (1, -1)
        )

    def _may_have_rival(self, parameter: cp.Parameter, way: int) -> bool:
        """Whether other integers, with another slope, may be as good here and better beside."""
        ours, slope = self._probed.outcome, self._gradient(parameter)
        for length in MOVES:
            given = moved(self._given, parameter, way * length)
            if (found := global_optimum(self._problem, given, self._tol)) is None:
                continue
            rival = Probed(self._problem, self._given, self._tol, found.point)
            # If they are not optimal here, they took over on the way, and a shorter move is tried.
            if abs(optimum(rival.outcome) - optimum(ours)) <= FINE * ours.evidence.scale:
                terms = rival.terms(parameter)
                return not derivatives.is_near(slope, terms, parameter, self._given, self._tol)
        return True


class LogSlopes(ConvexSlopes):
    """The slopes of a geometric program.

    `problem` is its logarithm; the report is on the program.
    """

    cut = Slopes.cut

    def _gradient(self, parameter: cp.Parameter) -> Array:
        value = self._report.primal_value if self._report.verdict is Verdict.VERIFIED else 1.0
        return value * super()._gradient(parameter)


class LocalSlopes(Slopes):
    """For a KKT point of a smooth problem, whose Lagrangian is differentiated as it stands.

    `model` is the one that the report is on, in which a norm's constraint may have been squared.
    """

    def __init__(self, problem: cp.Problem, report: Report, tol: float, model: Model) -> None:
        super().__init__(problem, report, tol)
        self._found = Found(report, model, _point_of(problem, report))

    @cached_property
    def _traced(self) -> Model:
        return build_with(self._problem, Tracer())

    def _lagrangian(self, found: Found, parameter: cp.Parameter) -> tuple[list[Term], Any, Point]:
        """The arguments for `derivatives`, at the point and the multipliers that were found."""
        model = self._traced
        rows = [block.sides[0] for block in with_domains(model).blocks]
        pairs = zip(found.model.sources, found.report.constraints, strict=True)
        weights = [model.sense * abs(source.direction) * each.price for (_, source), each in pairs]
        if len(rows) != len(weights):
            # The parameters' values decide which domains are constraints, so they cannot be paired.
            if any(np.any(each) for each in weights[len(model.blocks) :]):
                raise UnsupportedError("the point is on the edge of a domain, so no slope is known")
            rows = rows[: len(model.blocks)]
        point = {twin.id: found.point[own.id] for own, twin in model.originals}
        terms = [(np.ones(()), model.objective), *zip(weights, rows, strict=False)]
        return terms, parameter, {**self._given, **point}

    def _gradient(self, parameter: cp.Parameter) -> Array:
        return derivatives.gradient(*self._lagrangian(self._found, parameter))

    def _is_smooth(self, parameter: cp.Parameter) -> bool:
        local = self._report.local
        strict = "minimum" if isinstance(self._problem.objective, cp.Minimize) else "maximum"
        if local is None or not local.licq or local.second_order != strict:
            return False
        if derivatives.has_kink(*self._lagrangian(self._found, parameter)):
            return False
        is_global = self._report.verdict is Verdict.VERIFIED
        return not (is_global and any(self._may_have_rival(parameter, way) for way in (1, -1)))

    def _may_have_rival(self, parameter: cp.Parameter, way: int) -> bool:
        """Whether, as a move shrinks, the optimum tends neither to this point nor to its slope."""
        far, near = (
            global_optimum(self._problem, moved(self._given, parameter, way * length), self._tol)
            for length in MOVES
        )
        if far is None or near is None:
            return True
        ours, shrinks = self._found.point, (MOVES[1] / MOVES[0]) ** 0.5
        if distance(ours, near.point) <= shrinks * distance(ours, far.point):
            return False
        slope = self._gradient(parameter)
        return not derivatives.is_near(slope, *self._lagrangian(near, parameter), MOVES[0])


def _point_of(problem: cp.Problem, report: Report) -> Point:
    return {v.id: report.point[v] for v in problem.variables() if not is_auxiliary(v)}
