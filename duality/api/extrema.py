"""`supremum` and `infimum`: the optimal value of an inner problem, as a CVXPY expression.

The inner variables are those that it optimizes over, and all others are outer. A solver sees the
inner problem's dual, which robust optimization calls the counterpart.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeAlias

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.judge.verdict import Verdict
from duality.model.arrays import Array
from duality.model.counterpart import Counterpart
from duality.model.cvxpy_hooks import is_unpacking
from duality.model.outer_variables import variables_of
from duality.model.tolerances import DEFAULT_TOL
from duality.model.values import dense
from duality.paper.exposition import Exposition
from duality.paper.writer import DisplayedFormulas, expression_text
from duality.report.named_point import NamedPoint
from duality.runtime.errors import DualityError, InputError
from duality.runtime.global_state import gc_paused, quietly
from duality.search.dual import Displayed
from duality.search.inner.inner_problem import InnerProblem, optimum, outer_value
from duality.search.primal_dual.outcome import Outcome
from duality.search.primal_dual.outcome_report import named_point
from duality.search.user_input import UserPoint, read_array

Variables: TypeAlias = cp.Variable | Iterable[cp.Variable]
Constraints: TypeAlias = cp.Constraint | Iterable[cp.Constraint]


def supremum(
    expression: cp.Expression, over: Variables, subject_to: Constraints = ()
) -> "Extremum":
    """Return the supremum over some variables, as a convex CVXPY expression of the others.

    A solver sees the dual of this inner problem (its robust counterpart), so the result can be used
    in any problem that follows the DCP rules, even one with integer variables.

    Parameters
    ----------
    expression : cvxpy.Expression
        A real expression that is concave in the variables of `over` and convex in the others. The
        two kinds may meet in sums and products, as in `u @ A @ x`. An array has one supremum for
        each of its entries.
    over : cvxpy.Variable or iterable of cvxpy.Variable
        The inner variables, over which to maximize.
    subject_to : cvxpy.Constraint or iterable of cvxpy.Constraint, optional
        Convex constraints, which hold only the inner variables and parameters.

    Returns
    -------
    Extremum
        A convex CVXPY expression, with the shape of `expression`.

    Examples
    --------
    The nearest point to (2, 0) at which uᵀx ≤ 1 for every u in the unit ball:

    >>> import cvxpy as cp
    >>> import duality
    >>> x, u = cp.Variable(2, name="x"), cp.Variable(2, name="u")
    >>> worst = duality.supremum(u @ x, over=u, subject_to=[cp.norm(u) <= 1])
    >>> print(worst)
    ‖x‖₂
    >>> problem = cp.Problem(cp.Minimize(cp.sum_squares(x - [2, 0])), [worst <= 1])
    >>> print(f"{problem.solve(solver='CLARABEL'):.3f}")
    1.000
    """
    return _extremum("supremum", expression, over, subject_to)


def infimum(expression: cp.Expression, over: Variables, subject_to: Constraints = ()) -> "Extremum":
    """Return the infimum over some variables, as a concave CVXPY expression of the others.

    It mirrors `supremum`: a solver sees the dual of this inner problem.

    Parameters
    ----------
    expression : cvxpy.Expression
        A real expression that is convex in the variables of `over` and concave in the others. The
        two kinds may meet in sums and products. An array has one infimum for each of its entries.
    over : cvxpy.Variable or iterable of cvxpy.Variable
        The inner variables, over which to minimize.
    subject_to : cvxpy.Constraint or iterable of cvxpy.Constraint, optional
        Convex constraints, which hold only the inner variables and parameters.

    Returns
    -------
    Extremum
        A concave CVXPY expression, with the shape of `expression`.

    Examples
    --------
    The infimum of uᵀx over the simplex is the least entry of x:

    >>> import cvxpy as cp
    >>> import duality
    >>> x, u = cp.Variable(3, name="x"), cp.Variable(3, name="u")
    >>> least = duality.infimum(u @ x, over=u, subject_to=[u >= 0, cp.sum(u) == 1])
    >>> x.value = [4, 2, 3]
    >>> print(least.is_concave(), f"{least.value:.3f}")
    True 2.000
    """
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


class _PrintedCounterpart(Displayed):
    def __init__(self, inner: InnerProblem) -> None:
        self._inner, self._exposition = inner, Exposition(inner.printed())

    def _shown(self) -> DisplayedFormulas:
        return self._exposition.dual

    def _remarks(self) -> tuple[str, ...]:
        selector = self._inner.selector
        if selector is None:
            return ()
        return (f"For each entry, {selector.name()} has a 1 in its place, and is 0 elsewhere.",)


class Extremum(Counterpart):
    """The CVXPY expression that `supremum` and `infimum` return.

    A solver sees its counterpart, which is the dual of the inner problem. `str()` gives that on one
    line.

    Attributes
    ----------
    value : float, numpy.ndarray or None
        The inner problem's optimum, found by solving it at the outer variables' values. It is ±inf
        if the set is empty or the problem is unbounded, NaN if the solve is inconclusive, and None
        if an outer variable has no value.
    counterpart : object
        The dual of the inner problem as mathematics, for `print` and Jupyter.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import duality
    >>> x, u = cp.Variable(2, name="x"), cp.Variable(2, name="u")
    >>> worst = duality.supremum(u @ x, over=u, subject_to=[cp.norm(u) <= 1])
    >>> x.value = [3, 4]
    >>> print(f"{worst.value:.3f}", worst.worst_case()["u"].round(3))
    5.000 [0.6 0.8]
    """

    def __init__(self, inner: InnerProblem) -> None:
        self.inner = inner
        super().__init__(inner.kind, *inner.counterpart())

    @cached_property
    def counterpart(self) -> Displayed:
        """The dual of the inner problem, for `print`, `latex()` and Jupyter."""
        return _PrintedCounterpart(self.inner)

    def latex(self) -> str:
        """Return the counterpart as LaTeX.

        Returns
        -------
        str
            An `aligned` environment.
        """
        return self.counterpart.latex()

    def name(self) -> str:
        """Return the counterpart on one line, as `str()` does.

        Returns
        -------
        str
            For example, `min{dᵀα : Dᵀα = x, α ≥ 0}`.
        """
        shown, goal = self.counterpart._shown(), "min" if self.kind == "supremum" else "max"
        objective, *conditions = (line.math.text for line in shown.display.lines)
        if not any(each.is_multiplier for each in shown.symbols) and not conditions:
            return objective
        where = ("; " if any("," in each for each in conditions) else ", ").join(conditions)
        return f"{goal}{{{objective} : {where}}}" if where else f"{goal}{{{objective}}}"

    def __getitem__(self, key: Any) -> "Extremum":
        """Return the extremum of these entries alone. The others may then be infinite."""
        return Extremum(replace(self.inner, expression=self.inner.expression[key]))

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "counterpart"}

    def _value_impl(self) -> Any:
        if is_unpacking():
            # At a solver's optimum the counterpart equals the extremum, in each entry that affects
            # the objective. But an entropy just outside its domain is infinite, and is of no use.
            with np.errstate(all="ignore"):
                if np.isfinite(value := self.args[0].value).all():
                    return value
        if any(variable.value is None for variable in self.inner.outer):
            return None
        values = [optimum(each) for each in self._solve_entries(None)]
        return np.reshape(values, self.shape, order="F")[()]

    def worst_case(self, point: UserPoint | None = None) -> NamedPoint | list[NamedPoint]:
        """Solve the inner problem, and return the values of the inner variables at its optimum.

        Parameters
        ----------
        point : mapping, optional
            Values of the outer variables, by variable or by name, such as a report's `point`. By
            default, each variable's own `value` is used.

        Returns
        -------
        mapping or list of mappings
            The inner variables' values, by variable or by name. An array gives a list, with one
            mapping for each entry in column-major order.

        Raises
        ------
        DualityError
            If the set is empty, the extremum is infinite, or the solve is inconclusive.
        """
        cases = [self._optimal_point(each) for each in self._solve_entries(point)]
        return cases if self.shape else cases[0]

    @quietly()
    def _solve_entries(self, point: UserPoint | None) -> list[Outcome]:
        values = {each.id: _outer_value(each, point) for each in self.inner.outer}
        budget = partial(Budget.start, None, DEFAULT_TOL)
        value_of = partial(outer_value, values, budget())
        return [self.inner.solve(value_of, entry, budget()) for entry in range(self.size)]

    def _optimal_point(self, outcome: Outcome) -> NamedPoint:
        if outcome.verdict is Verdict.VERIFIED and outcome.pair is not None:
            return named_point(outcome.pool.raw.model, outcome.pair.primal.point)
        reason = {
            Verdict.INFEASIBLE: "its set is empty",
            Verdict.UNBOUNDED: "its set is unbounded, and the value is infinite at this point",
        }.get(outcome.verdict, "the inner problem was not settled at this point")
        raise DualityError(f"the {self.kind} has no worst case: {reason}")


def _outer_value(variable: cp.Variable, point: UserPoint | None) -> Array:
    keys = (variable, variable.name())
    given = [variable.value] if point is None else [point.get(key) for key in keys]
    value = next((each for each in given if each is not None), None)
    if value is None:
        raise InputError(f"the outer variable {expression_text(variable)} has no value")
    what = f"the value of {variable.name()}"
    return read_array(dense(value), variable.shape, what, variable.is_complex())
