"""The slopes of a problem's optimum in its parameters, behind `Sensitivity.gradient` and `cut`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from duality.convex.outcome import Outcome
from duality.convex.search import Search
from duality.derive.derivation import derive_dual
from duality.errors import DualityError, InputError, UnsupportedError
from duality.host import quietly
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.build import build_with
from duality.model.copying import Copier
from duality.model.problem import Model
from duality.model.trees import Substitution
from duality.model.values import Values, dense, inner_terms, parameter_value
from duality.modelling import kinks
from duality.modelling.inner import optimum
from duality.modelling.slopes import Probe, Prober, differences, gradient_of, in_space, weighed
from duality.nonconvex.milp.verification import with_integers_fixed
from duality.optimality.tolerances import ROUNDING
from duality.optimality.verdict import Verdict
from duality.report.report import Report
from duality.solve.budget import Budget


class Slopes(ABC):
    """The slopes at the values that the parameters had when the report was made."""

    def __init__(self, problem: cp.Problem, report: Report) -> None:
        # A problem that was solved holds its solver, which cannot be pickled.
        self._problem, self._report = cp.Problem(problem.objective, problem.constraints), report
        self._given = {each.id: parameter_value(each).copy() for each in problem.parameters()}

    def _find(self, parameter: Any) -> cp.Parameter:
        """The parameter, which may be given by its name."""
        own = self._problem.parameters()
        key = parameter if isinstance(parameter, str) else None
        found = [each for each in own if each is parameter or each.name() == key]
        if len(found) != 1:
            name = key or (parameter.name() if isinstance(parameter, cp.Parameter) else "like that")
            raise InputError(f"the problem has {len(found) or 'no'} parameters {name}")
        return found[0]

    @quietly()
    def gradient(self, parameter: Any) -> Array:
        """The slope of the optimum, in the parameter's shape."""
        parameter = self._find(parameter)
        return in_space(parameter, self._gradient(parameter))

    @abstractmethod
    def _gradient(self, parameter: cp.Parameter) -> Array: ...

    @abstractmethod
    def is_differentiable(self, parameter: Any) -> bool:
        """Whether the gradient is the only subgradient."""

    def cut(self, variables: Mapping[Any, Any]) -> cp.Expression:
        """The optimum's tangent, with an expression in place of each of these parameters."""
        raise UnsupportedError("only a convex problem's optimum has a cut that is valid everywhere")


class ConvexSlopes(Slopes):
    """For a problem that is convex, once any integer variables are fixed as in the report."""

    def __init__(self, problem: cp.Problem, report: Report, tol: float) -> None:
        super().__init__(problem, report)
        self._tol, self._is_convex = tol, not problem.is_mixed_integer()

    def _solve(self, copy: Copier) -> Outcome:
        model, budget = build_with(self._problem, copy), Budget.start(None, self._tol)
        if self._is_convex:
            return Search(derive_dual(model), budget).run()
        point = {twin.id: self._report.point[own] for own, twin in model.originals}
        return with_integers_fixed(model, point, budget)

    @cached_property
    def _probed(self) -> tuple[list[Probe], Outcome]:
        prober = Prober(self._given, self._is_convex)
        outcome = self._solve(prober)
        has_ray = outcome.verdict is Verdict.INFEASIBLE and outcome.ray is not None
        if outcome.verdict is not Verdict.VERIFIED and not has_ray:
            raise DualityError(
                "no multipliers were found that pass the checks, so no slope is known"
            )
        return prober.probes, outcome

    def _gradient(self, parameter: cp.Parameter) -> Array:
        probes, outcome = self._probed
        own = [each for each in probes if each.holds(parameter)]
        if outcome.pair is None and not all(each.node.is_constant() for each in own):
            raise UnsupportedError(
                f"the problem is infeasible, and {parameter.name()} is a coefficient in it; a ray "
                "gives a slope only in right sides"
            )
        slopes = (gradient_of(w, node, parameter, self._given) for w, node in weighed(own, outcome))
        sense = 1.0 if outcome.pair is None else outcome.pool.raw.model.sense
        return np.asarray(sense * sum(slopes, np.zeros(parameter.shape)))

    @quietly()
    def is_differentiable(self, parameter: Any) -> bool:
        parameter = self._find(parameter)

        def optimum_at(value: Array) -> kinks.Optimum:
            given = {**self._given, parameter.id: value}
            outcome = self._solve(Copier(freeze=True, convex=self._is_convex, given=given))
            upper, lower = outcome.evidence.upper, outcome.evidence.lower
            if upper is None or lower is None:
                return np.nan, np.nan
            error = abs(upper.value - lower.value) + upper.error + lower.error
            return optimum(outcome), error + ROUNDING * outcome.evidence.scale

        at, slope = dense(self._given[parameter.id]), ConvexSlopes._gradient(self, parameter)
        return self._probed[1].pair is not None and kinks.is_smooth(
            optimum_at, parameter, at, slope
        )

    @quietly()
    def cut(self, variables: Mapping[Any, Any]) -> cp.Expression:
        if not self._is_convex:
            return super().cut(variables)
        if not isinstance(variables, Mapping):
            raise InputError("cut takes a mapping from each parameter to the variable in its place")
        pairs = [(self._find(key), variable) for key, variable in variables.items()]
        probes, outcome = self._probed
        free = Substitution((p, cp.Variable(p.shape)) for p, _ in pairs)
        terms, offset = [], 1.0 if outcome.pair is None else optimum(outcome)
        for parameter, variable in pairs:
            own = [each.node for each in probes if each.holds(parameter)]
            # An exponent is no argument of its atom, so it stays a parameter when they are freed.
            is_exponent = any(p is parameter for node in own for p in free(node).parameters())
            if is_exponent or not all(n.is_constant() and free(n).is_affine() for n in own):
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


class LogSlopes(ConvexSlopes):
    """For a geometric program. The problem is its logarithm, and the report is on the program."""

    def _gradient(self, parameter: cp.Parameter) -> Array:
        value = self._report.primal_value if self._report.verdict is Verdict.VERIFIED else 1.0
        return value * super()._gradient(parameter)

    def cut(self, variables: Mapping[Any, Any]) -> cp.Expression:
        return Slopes.cut(self, variables)


class LocalSlopes(Slopes):
    """For a KKT point of a smooth problem, whose Lagrangian is differentiated as it stands.

    `model` is the one that the report is on, in which a norm's constraint may have been squared.
    """

    def __init__(self, problem: cp.Problem, report: Report, model: Model) -> None:
        super().__init__(problem, report)
        pairs = zip(model.sources, report.constraints, strict=True)
        self._weights = [abs(source.direction) * each.price for (_, source), each in pairs]

    def _gradient(self, parameter: cp.Parameter) -> Array:
        def lagrangian(value: Array) -> float:
            copy = Copier(freeze=True, convex=False, given={**self._given, parameter.id: value})
            model = build_with(self._problem, copy)
            values = Values({twin.id: self._report.point[own] for own, twin in model.originals})
            rows = (values(model.blocks[i].sides[0]) for i, _ in model.sources)
            terms = (np.vdot(w, row) for w, row in zip(self._weights, rows, strict=False))
            return float(values(model.objective) + model.sense * sum(terms))

        return differences(lagrangian, dense(self._given[parameter.id]))

    def is_differentiable(self, parameter: Any) -> bool:
        self._find(parameter)
        local = self._report.local
        strict = "minimum" if isinstance(self._problem.objective, cp.Minimize) else "maximum"
        return local is not None and local.licq and local.second_order == strict
