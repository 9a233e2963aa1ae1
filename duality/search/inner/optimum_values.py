"""Evaluating an atom that is itself an optimum, by solving its problem at a point.

Such atoms are suprema, support functions and `partial_optimize`. The guard needs their values.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.derive.derivation import derive_dual
from duality.judge.guard.probes import flat
from duality.judge.original.cvxpy_values import outer_parts, outer_variables
from duality.judge.verdict import Verdict
from duality.model.arrays import Array
from duality.model.build import build_model
from duality.model.internals import PartialProblem, SuppFuncAtom, supported_set
from duality.model.trees import Substitution
from duality.model.values import Point
from duality.runtime.errors import DualityError
from duality.search.inner.inner_problem import InnerProblem, optimum, outer_value
from duality.search.primal_dual.duality_gap import search_and_explain
from duality.search.primal_dual.main_loop import Search
from duality.search.primal_dual.outcome import Outcome


class Optima:
    """A function of an atom and a point. It returns the value, NaN if unknown, and its error."""

    def __init__(self, budget: Budget) -> None:
        self._budget = replace(budget, solver=None)
        self._known: dict[tuple[int, bytes], tuple[Array, Array]] = {}

    def __call__(self, node: cp.Expression, point: Point) -> tuple[Array, Array]:
        key = id(node), flat([point[each.id] for each in outer_variables(node)]).tobytes()
        if key not in self._known:
            try:
                outcomes = self._solved(node, point)
                doubts = [each.evidence.tol * each.evidence.scale for each in outcomes]
                found = np.array([[*map(optimum, outcomes)], doubts])
            except DualityError:
                found = np.full((2, node.size), np.nan)
            value, doubt = (each.reshape(node.shape, order="F") for each in found)
            self._known[key] = value, doubt
        return self._known[key]

    def _solved(self, node: cp.Expression, point: Point) -> list[Outcome]:
        budget = replace(self._budget, runs=[])
        value_of = partial(outer_value, point, budget)
        if isinstance(node, SuppFuncAtom):
            x, constraints = supported_set(node)
            slopes = np.ravel(value_of(node.args[0]), "F")
            problem = cp.Problem(cp.Maximize(slopes @ cp.vec(x, order="F")), constraints)
        elif isinstance(node, PartialProblem):
            held = [each == point[each.id] for each in node.dont_opt_vars]
            problem = cp.Problem(node.args[0].objective, [*node.args[0].constraints, *held])
        else:
            return [_optimum_of(each, budget) for each in _posed(node.inner, value_of)]
        return [_optimum_of(problem, budget)]


def _posed(inner: InnerProblem, value_of: Callable[[cp.Expression], Array]) -> list[cp.Problem]:
    """Each entry's problem, from the user's own expression, with numbers for its outer parts."""
    parts = outer_parts(inner.expression, {each.id for each in inner.over})
    fixed = Substitution((part, cp.Constant(value_of(part))) for part in parts)(inner.expression)
    goal = cp.Maximize if inner.kind == "supremum" else cp.Minimize
    entries = cp.vec(fixed, order="F")
    return [cp.Problem(goal(entries[k]), list(inner.constraints)) for k in range(entries.size)]


def _optimum_of(problem: cp.Problem, budget: Budget) -> Outcome:
    outcome = Search(dual := derive_dual(build_model(problem, freeze=True)), budget).run()
    return search_and_explain(dual, budget) if outcome.verdict is Verdict.INCONCLUSIVE else outcome
