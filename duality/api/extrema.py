"""`supremum` and `infimum`: an inner problem, as an expression of the outer variables."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeAlias

import cvxpy as cp
import numpy as np

from duality.api.dual import Displayed
from duality.conic.budget import Budget
from duality.judge.verdict import Verdict
from duality.model.arrays import Array
from duality.model.counterpart import Counterpart
from duality.model.cvxpy_hooks import is_unpacking
from duality.model.outer_variables import variables_of
from duality.model.tolerances import DEFAULT_TOL
from duality.model.values import dense
from duality.paper.exposition import Exposition
from duality.paper.writer import Shown, spelled
from duality.report.report import NamedPoint
from duality.runtime.errors import DualityError, InputError
from duality.runtime.global_state import gc_paused, quietly
from duality.search.inner.inner_problem import InnerProblem, optimum, outer_value
from duality.search.primal_dual.outcome import Outcome
from duality.search.primal_dual.outcome_report import named
from duality.search.user_input import UserPoint, read_array

Variables: TypeAlias = cp.Variable | Iterable[cp.Variable]
Constraints: TypeAlias = cp.Constraint | Iterable[cp.Constraint]


def supremum(
    expression: cp.Expression, over: Variables, subject_to: Constraints = ()
) -> "Extremum":
    """The supremum over some variables, as a convex expression of the others.

    The expression is concave in the first and convex in the others, and they meet in products.
    The constraints hold only the first. An array has a supremum for each of its entries.
    """
    return _extremum("supremum", expression, over, subject_to)


def infimum(expression: cp.Expression, over: Variables, subject_to: Constraints = ()) -> "Extremum":
    """The infimum over some variables, as a concave expression of the others. See `supremum`."""
    return _extremum("infimum", expression, over, subject_to)


@gc_paused()
def _extremum(kind: str, expression: Any, over: Variables, subject_to: Any) -> "Extremum":
    if not isinstance(expression, cp.Expression):
        raise InputError(f"{kind} takes a CVXPY expression, not {type(expression).__name__}")
    if expression.is_complex() or not expression.size:
        raise InputError(f"the expression of a {kind} must be real, and have an entry")
    constraints = tuple(subject_to) if isinstance(subject_to, Iterable) else (subject_to,)
    if wrong := [each for each in constraints if not isinstance(each, cp.Constraint)]:
        raise InputError(f"subject_to takes constraints, not {type(wrong[0]).__name__}")
    if not (variables := variables_of(over, "over")):
        raise InputError(f"over must hold at least one variable of the {kind}")
    return Extremum(InnerProblem(kind, expression, tuple(variables), constraints))


class _Printed(Displayed):
    def __init__(self, inner: InnerProblem) -> None:
        self._inner, self._exposition = inner, Exposition(inner.printed())

    def _shown(self) -> Shown:
        return self._exposition.dual

    def _remarks(self) -> tuple[str, ...]:
        selector = self._inner.selector
        if selector is None:
            return ()
        return (f"For each entry, {selector.name()} has a 1 in its place, and is 0 elsewhere.",)


class Extremum(Counterpart):
    """A supremum or an infimum. A solver sees its dual, and `value` solves the inner problem."""

    def __init__(self, inner: InnerProblem) -> None:
        self.inner = inner
        super().__init__(inner.kind, *inner.counterpart())

    @cached_property
    def counterpart(self) -> Displayed:
        """The dual of the inner problem, for `print`, `latex()` and Jupyter."""
        return _Printed(self.inner)

    def latex(self) -> str:
        """The counterpart, as an `aligned` environment."""
        return self.counterpart.latex()

    def name(self) -> str:
        """The counterpart on one line: min{dᵀα : Dᵀα = x, α ≥ 0}."""
        shown, goal = self.counterpart._shown(), "min" if self.kind == "supremum" else "max"
        objective, *conditions = (line.math.text for line in shown.display.lines)
        if not any(each.is_multiplier for each in shown.symbols) and not conditions:
            return objective
        where = ("; " if any("," in each for each in conditions) else ", ").join(conditions)
        return f"{goal}{{{objective} : {where}}}" if where else f"{goal}{{{objective}}}"

    def __getitem__(self, key: Any) -> "Extremum":
        """The extremum of these entries alone. The others may then be infinite."""
        return Extremum(replace(self.inner, expression=self.inner.expression[key]))

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "counterpart"}

    def _value_impl(self) -> Any:
        if is_unpacking():
            # The solver has made the dual's value the optimum, wherever its objective feels it.
            # But an entropy that is a rounding error outside of its domain is infinite.
            with np.errstate(all="ignore"):
                if np.isfinite(value := self.args[0].value).all():
                    return value
        if any(variable.value is None for variable in self.inner.outer):
            return None
        values = [optimum(each) for each in self._solved(None)]
        return np.reshape(values, self.shape, order="F")[()]

    def worst_case(self, point: UserPoint | None = None) -> NamedPoint | list[NamedPoint]:
        """The inner variables that attain it, at the outer ones' values or at a report's point.

        An array gives a list, with its entries in column-major order.
        """
        cases = [self._attained(each) for each in self._solved(point)]
        return cases if self.shape else cases[0]

    @quietly()
    def _solved(self, point: UserPoint | None) -> list[Outcome]:
        values = {each.id: _value(each, point) for each in self.inner.outer}
        budget = partial(Budget.start, None, DEFAULT_TOL)
        value_of = partial(outer_value, values, budget())
        return [self.inner.solve(value_of, entry, budget()) for entry in range(self.size)]

    def _attained(self, outcome: Outcome) -> NamedPoint:
        if outcome.verdict is Verdict.VERIFIED and outcome.pair is not None:
            return named(outcome.pool.raw.model, outcome.pair.primal.point)
        reason = {
            Verdict.INFEASIBLE: "its set is empty",
            Verdict.UNBOUNDED: "its set is unbounded, and the value is infinite at this point",
        }.get(outcome.verdict, "the inner problem was not settled at this point")
        raise DualityError(f"the {self.kind} has no worst case: {reason}")


def _value(variable: cp.Variable, point: UserPoint | None) -> Array:
    keys = (variable, variable.name())
    given = [variable.value] if point is None else [point.get(key) for key in keys]
    value = next((each for each in given if each is not None), None)
    if value is None:
        raise InputError(f"the outer variable {spelled(variable)} has no value")
    what = f"the value of {variable.name()}"
    return read_array(dense(value), variable.shape, what, variable.is_complex())
