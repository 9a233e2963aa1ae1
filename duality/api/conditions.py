"""`kkt`: a problem's optimality conditions, to print, to solve, or to use in an outer problem."""

import math
from collections.abc import Iterable
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import cvxpy as cp

from duality.analysis.bilevel.big_m import BigM
from duality.analysis.bilevel.follower import FollowerModel
from duality.analysis.kkt_points.printed_conditions import Printed, printed_conditions
from duality.derive.constraint_multiplier import multiplier_in
from duality.formats.problems.other_tools import as_problem
from duality.model.internals import Equality, Inequality
from duality.model.names import fresh_names, names_in
from duality.model.outer_variables import StandIn, variables_of, with_stand_ins
from duality.paper.typeset.document import Document, Section
from duality.paper.writer import DisplayedFormulas, expression_text
from duality.report.output.terminal import display_text
from duality.runtime.deadline import Deadline
from duality.runtime.errors import InputError, UnsupportedError
from duality.runtime.global_state import deep_stack, gc_paused
from duality.search.dual import Displayed
from duality.search.user_input import inner_model

if TYPE_CHECKING:
    from duality.report.kkt_points import KKTPoints

#: The seconds that a search for KKT points may take, unless it is told otherwise.
TIME_LIMIT = 30.0


@gc_paused()
def kkt(problem: Any, *, outer: cp.Variable | Iterable[cp.Variable] = ()) -> "Conditions":
    """Return a problem's KKT conditions: to print, to solve, or to use in a bilevel problem.

    Parameters
    ----------
    problem
        A CVXPY problem, a `SymbolicProblem`, or a model of Pyomo or PuLP, with no integer
        variable. It is not changed.
    outer
        Variables to treat as data, such as a leader's. With them, the problem must be convex.

    Returns
    -------
    Conditions
        The conditions, in the problem's own variables and new multipliers.

    Examples
    --------
    >>> import cvxpy as cp, duality
    >>> problem = duality.SymbolicProblem(minimize="x^2 + y^2", subject_to=["x*y >= 1"])
    >>> [each.point for each in duality.kkt(problem).points()]
    [{'x': -1, 'y': -1}, {'x': 1, 'y': 1}]
    >>> x, y = cp.Variable(), cp.Variable()
    >>> follower = duality.kkt(cp.Problem(cp.Minimize(y), [y >= x]), outer=[x])
    >>> leader = cp.Problem(cp.Maximize(y), [x <= 2, *follower.with_binaries(10)])
    >>> print(round(leader.solve(solver="HIGHS"), 6))
    2.0
    """
    return Conditions(as_problem(problem), variables_of(outer, "outer"))


def kkt_document(problem: Any, time_limit: float | None = TIME_LIMIT) -> Document:
    """Return the conditions, and the KKT points or why they cannot be listed."""
    Deadline.after(time_limit)
    conditions = kkt(problem)
    try:
        parts, is_listed = conditions.points(time_limit=time_limit)._parts(), True
    except (InputError, UnsupportedError) as error:
        parts, is_listed = (f"{str(error)[0].upper()}{str(error)[1:]}.",), False
    # The table of points names a multiplier for each entry, and so must the conditions above it.
    shown, remarks = printed_conditions(conditions._problem, in_scalars=is_listed)
    sections = Section("Conditions", (shown.defined(), *remarks)), Section("Points", parts)
    return Document("KKT conditions", (), sections)


class Conditions(Displayed):
    """A problem's KKT conditions. `kkt` makes them.

    `str()` and `latex()` give them as mathematics, and Jupyter typesets them. `points` solves them.
    The other members give them as CVXPY objects, and need a convex problem.

    Examples
    --------
    >>> import cvxpy as cp, duality
    >>> y = cp.Variable(name="y")
    >>> conditions = duality.kkt(cp.Problem(cp.Minimize(y), [y >= 1]))
    >>> print(conditions)
    Lagrangian               L(y, α) = y + α(1 − y)
    stationarity             ∂L/∂y:  1 − α = 0
    primal feasibility       y ≥ 1    (multiplier α)
    dual feasibility         α ≥ 0
    complementary slackness  α(1 − y) = 0
    >>> len(conditions.constraints), len(conditions.complementarity)
    (3, 1)
    """

    def __init__(self, problem: cp.Problem, outer: list[cp.Variable]) -> None:
        self._follower = with_stand_ins(problem, outer)
        self._problem = self._follower if outer else problem
        if outer:
            inner_model(self._follower)
        for each in self._follower.variables():
            if each.attributes["integer"] or each.attributes["boolean"]:
                raise UnsupportedError(
                    f"the variable {each.name()} is boolean or integer, so the KKT conditions "
                    "do not apply"
                )

    @deep_stack()
    def points(self, *, time_limit: float | None = TIME_LIMIT) -> "KKTPoints":
        """Find all the KKT points of a problem in a few variables.

        Parameters and outer variables have their present values.

        Parameters
        ----------
        time_limit
            In seconds, or None for no limit. When it ends, the list so far is returned as
            incomplete.

        Returns
        -------
        KKTPoints
            A list by increasing value, which says whether it `is_complete`.

        Examples
        --------
        >>> import duality
        >>> problem = duality.SymbolicProblem(minimize="x^3 - 3x")
        >>> [(each.value, each.kind) for each in duality.kkt(problem).points()]
        [(-2, 'minimum'), (2, 'maximum')]
        """
        from duality.analysis.kkt_points.search import kkt_points

        deadline = Deadline.after(time_limit)
        for each in (each for each in self._problem.parameters() if isinstance(each, StandIn)):
            if each.outer.value is None:
                raise InputError(f"the outer variable {each.name()} has no value")
            each.value = each.value_from(lambda variable: variable.value)
        return kkt_points(self._problem, deadline)

    def __str__(self) -> str:
        """Unlike a dual's, this text also says which constraint each multiplier belongs to."""
        with deep_stack():
            return "\n".join([display_text(self._shown().defined()), *self._remarks()])

    def __repr__(self) -> str:
        try:
            return str(self)
        except UnsupportedError:
            return "<KKT conditions>"

    @cached_property
    def _printed(self) -> Printed:
        return printed_conditions(self._problem)

    def _shown(self) -> DisplayedFormulas:
        return self._printed[0]

    def _remarks(self) -> tuple[str, ...]:
        return self._printed[1]

    @cached_property
    def _convex(self) -> FollowerModel:
        return FollowerModel(self._follower)

    @property
    def constraints(self) -> list[cp.Constraint]:
        """Stationarity, and primal and dual feasibility."""
        return self._convex.constraints

    @property
    def complementarity(self) -> list[tuple[cp.Expression, cp.Expression]]:
        """The pairs (multiplier, slack) whose inner product must be 0 as well."""
        return self._convex.complementarity

    def multiplier(
        self, constraint: cp.Constraint | int | str
    ) -> cp.Expression | list[cp.Expression]:
        """Return a constraint's multiplier, which may be used in an outer problem.

        Parameters
        ----------
        constraint
            The constraint, its position or its label.

        Returns
        -------
        Expression or list of Expression
            A cone with several arguments has a list.
        """
        return multiplier_in(self._convex.raw, constraint)

    def with_binaries(self, bound: float) -> list[cp.Constraint]:
        """Write all the conditions of an LP or a QP as mixed-integer linear constraints.

        Parameters
        ----------
        bound
            The big M. It must exceed every multiplier and slack at the optimum. `verify` gives a
            verdict only if it shows that the bound cuts off no better point.

        Returns
        -------
        list of Constraint
            With a boolean variable for each complementary pair.
        """
        if not isinstance(bound, Real) or not 0 < bound < math.inf:
            raise InputError(f"the bound must be a positive number, not {bound!r}")
        for each in self.constraints:
            if not isinstance(each, Inequality | Equality):
                raise UnsupportedError(
                    f"with_binaries takes an LP or a QP, and {each.label} is a cone"
                )
            if not each.expr.is_affine():
                raise UnsupportedError(
                    f"with_binaries needs linear conditions, and {each.label} holds "
                    f"{expression_text(each.expr)}"
                )
        taken = names_in(*(arg for each in self.constraints for arg in each.args))
        limit = cp.Constant(float(bound), name=next(fresh_names("M", taken)))
        form = BigM(self._follower, self._convex.pairs, limit)
        return form.constraints(self.constraints, fresh_names((), taken, "z"))
