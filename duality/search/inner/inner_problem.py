"""A supremum or an infimum over some variables, as a function of the other, *outer* ones.

Its *robust counterpart* is its dual, which stands for it in an outer problem. While that is
derived, each outer variable or subexpression is replaced by a parameter, called its stand-in.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.derive.derivation import derive_dual
from duality.judge.guard.dual_check import validate_dual, validate_model
from duality.judge.guard.row_comparison import Translation
from duality.judge.verdict import Verdict
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.atom_domains import domain
from duality.model.build import build_model, build_with
from duality.model.convexity import require_objective
from duality.model.counterpart import Counterpart, is_auxiliary
from duality.model.names import fresh_names, names_in
from duality.model.outer_variables import StandIn, StandInCopier, restore_outer, stand_ins
from duality.model.private_copy import Copier
from duality.model.standard_form import Model
from duality.model.trees import nodes, variables_in
from duality.model.values import Point, Values, apply_atom, dense
from duality.paper.writer import expression_text
from duality.runtime.errors import InputError, NotConvexError
from duality.search.inner.outer_substitution import OuterSubstitution, fresh_like
from duality.search.inner.saddle_rules import require_saddle
from duality.search.primal_dual.duality_gap import search_and_explain
from duality.search.primal_dual.main_loop import Search
from duality.search.primal_dual.outcome import Outcome


@dataclass(frozen=True, eq=False)
class InnerProblem:
    """The supremum or infimum (`kind`) of `expression` over the variables `over`.

    An array has one for each entry, in column-major order. One derivation serves all the entries:
    it is of ⟨e, expression⟩, for a unit vector e.
    """

    kind: str
    expression: cp.Expression
    over: tuple[cp.Variable, ...]
    constraints: tuple[cp.Constraint, ...]

    @cached_property
    def _taken(self) -> set[str]:
        return names_in(self.expression, *(arg for each in self.constraints for arg in each.args))

    @cached_property
    def outer(self) -> list[cp.Variable]:
        """The user's other variables."""
        own = (v for v in self.expression.variables() if not is_auxiliary(v))
        return [v for v in own if all(v is not u for u in self.over)]

    @cached_property
    def selector(self) -> StandIn | None:
        """The unit vector e, unless the expression is a scalar."""
        if self.expression.size == 1:
            return None
        weights = cp.Variable(self.expression.shape, nonneg=True)
        return StandIn(weights, next(fresh_names("eE"[weights.ndim > 1], self._taken)))

    def _held(self, whole_atoms: bool) -> cp.Expression:
        """Return the expression with stand-ins for the outer variables or atoms."""
        inner = {variable.id for variable in self.over}
        hold = StandInCopier(
            lambda variable: variable.id not in inner, set(self._taken), whole_atoms
        )
        return hold(self.expression)

    def _posed(self, entries: cp.Expression) -> cp.Problem:
        """Return the inner problem for this expression as a CVXPY problem."""
        if self.selector is None:
            objective = al.fit(entries, ())
        elif all(factor for factor, _ in al.terms(entries)):
            objective = al.inner(self.selector, entries)
        else:
            # Simplifying would drop a term with no weight, and with it the term's domain.
            objective = cp.sum(cp.multiply(self.selector, entries))
        goal = cp.Maximize if self.kind == "supremum" else cp.Minimize
        return cp.Problem(goal(objective), list(self.constraints))

    @cached_property
    def _entries(self) -> cp.Expression:
        return self._held(whole_atoms=True)

    @cached_property
    def _problem(self) -> cp.Problem:
        return self._posed(self._entries)

    def printed(self) -> Model:
        """The model to print, in which stand-ins hold only the outer variables themselves."""
        return build_model(self._posed(self._held(whole_atoms=False)), freeze=False)

    def counterpart(self) -> tuple[cp.Expression, list[cp.Constraint]]:
        """Return the dual's objective, in the expression's shape, and its constraints."""
        derivation = derive_dual(self._model())
        point, given = validate_model(self._problem, Translation(derivation.model))
        validate_dual(derivation.cached_problem, derivation, point, given)
        left = [] if self.selector is None else [self.selector]
        restoration = OuterSubstitution(derivation, is_monotone=True, left=left)
        if not restoration.is_dcp():
            raise NotConvexError(
                f"the dual of the {self.kind} of {{}} is not convex in the outer variables",
                expression_text(self.expression),
            )
        entries, constraints = [], list(restoration.links)
        for entry in range(self.expression.size):
            fresh = [(each, fresh_like(each)) for each in derivation.program.variables]
            unit = [(each, cp.Constant(self._unit(entry))) for each in left]
            objective, own = restoration.restored([*fresh, *unit])
            entries.append(objective)
            constraints += own
        stacked = cp.hstack(entries) if left else entries[0]
        return al.reshape(stacked, self.expression.shape), constraints

    def _unit(self, entry: int) -> Array:
        unit = 1.0 * (np.arange(self.expression.size) == entry)
        return np.reshape(unit, self.expression.shape, order="F")

    def _model(self) -> Model:
        """Build the inner problem's model, or raise an error if it breaks the saddle rules."""
        problem, is_supremum = self._problem, self.kind == "supremum"
        for place, constraint in enumerate(self.constraints):
            own = (v for v in constraint.variables() if not is_auxiliary(v))
            if others := [v for v in own if all(v is not u for u in self.over)]:
                raise InputError(
                    f"constraint {place} of the {self.kind} holds {expression_text(others[0])}, "
                    "which is not in `over`; list it there, since the set cannot depend on an "
                    "outer variable"
                )
        try:
            require_saddle(self._entries, self.constraints, "convex" if is_supremum else "concave")
            require_objective(self._entries, -1.0 if is_supremum else 1.0)
            return build_model(problem, freeze=False)
        except NotConvexError as error:
            culprit = expression_text(restore_outer(error.expression)(error.expression))
            raise NotConvexError(f"in the {self.kind}, {error.template}", culprit) from None

    def solve(
        self, value_of: Callable[[cp.Expression], Array], entry: int, budget: Budget
    ) -> Outcome:
        """Solve one entry's problem. `value_of` gives any outer expression its value."""
        given = {
            each.id: self._unit(entry) if each is self.selector else each.value_from(value_of)
            for each in stand_ins(self._problem.objective.expr)
        }
        model = build_with(self._problem, Copier(freeze=True, given=given))
        outcome = Search(derivation := derive_dual(model), budget).run()
        is_open = outcome.verdict is Verdict.INCONCLUSIVE
        return search_and_explain(derivation, budget) if is_open else outcome

    def extent(self, budget: Budget) -> list[Outcome]:
        """Minimize and maximize a random linear function over the set.

        That shows whether the set is empty or unbounded: an unbounded convex set holds a ray, along
        which one of the two has no end.
        """
        rng, edges = np.random.default_rng(0), domain(self._problem.objective.expr)
        constraints = [*self.constraints, *(c for _, c in edges if not stand_ins(*c.args))]
        used = variables_in(self.expression, *(arg for c in constraints for arg in c.args))
        parts = (p for v in self.over if any(v is u for u in used) for p in al.real_parts(v))
        function = al.add(al.number(0.0), *(cp.vdot(rng.normal(size=p.shape), p) for p in parts))
        problems = (cp.Problem(goal(function), constraints) for goal in (cp.Minimize, cp.Maximize))
        return [Search(derive_dual(build_model(p, freeze=True)), budget).run() for p in problems]


def optimum(outcome: Outcome) -> float:
    """The optimal value in the user's sense: infinite if a ray shows so, and NaN if not settled."""
    values = {Verdict.INFEASIBLE: np.inf, Verdict.UNBOUNDED: -np.inf}
    if outcome.evidence.upper is not None:
        values |= dict.fromkeys((Verdict.VERIFIED, Verdict.GAP), outcome.evidence.upper.value)
    return outcome.pool.raw.model.sense * values.get(outcome.verdict, np.nan) + 0.0


def outer_value(point: Point, budget: Budget, node: cp.Expression) -> Array:
    """Return the value of an outer expression, for which any extremum inside it is solved."""
    if isinstance(node, Counterpart):
        value_of, entries = partial(outer_value, point, budget), range(node.size)
        own = (node.inner.solve(value_of, k, replace(budget, runs=[])) for k in entries)
        return np.reshape([*map(optimum, own)], node.shape, order="F")
    if not any(isinstance(each, Counterpart) for each in nodes(node)):
        return Values(point)(node)
    return dense(apply_atom(node, [outer_value(point, budget, arg) for arg in node.args]))
