"""The value of an atom that is itself an optimum, by solving its problem at a point."""

from dataclasses import replace
from functools import partial

import cvxpy as cp
import numpy as np

from duality.convex.facial_reduction import search_and_explain
from duality.convex.outcome import Outcome
from duality.derive.derivation import derive_dual
from duality.errors import DualityError
from duality.model.arrays import Array
from duality.model.build import build_model
from duality.model.internals import PartialProblem, SuppFuncAtom, supported_set
from duality.model.values import Point
from duality.modelling.inner import optimum, outer_value
from duality.optimality.probes import flat
from duality.original.trees import outer_variables
from duality.solve.budget import Budget


class Optima:
    """Calling it gives an atom's value, NaN if that is not settled, and how far it may be off."""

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
            return [node.inner.solve(value_of, k, budget) for k in range(node.size)]
        return [search_and_explain(derive_dual(build_model(problem, freeze=True)), budget)]
