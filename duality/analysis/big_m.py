"""Complementarity as mixed-integer constraints, and the test of whether its big M was too small.

    α·s = 0  with  α, s ≥ 0      becomes      α ≤ Mz,  s ≤ M(1 − z),  z ∈ {0, 1}

That is right only if M is above the multipliers and the slacks of some true optimum.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.derive.derivation import derive_dual
from duality.model.build import build_model
from duality.model.internals import same_constraint
from duality.model.outer_variables import StandIn
from duality.model.trees import Substitution, variables_in
from duality.model.values import Point, Values
from duality.search.inner.inner_problem import optimum
from duality.search.primal_dual.main_loop import Search


class Complementary(NamedTuple):
    """A multiplier and a slack whose inner product is 0. `label` names their constraint."""

    multiplier: cp.Expression
    slack: cp.Expression
    label: str


@dataclass(frozen=True, eq=False)
class BigM:
    """The mixed-integer form of the KKT conditions of a bilevel problem's `follower`."""

    follower: cp.Problem
    stationarity: Sequence[cp.Constraint]
    pairs: Sequence[Complementary]
    bound: cp.Constant

    def constraints(
        self, others: Sequence[cp.Constraint], names: Iterable[str]
    ) -> list[cp.Constraint]:
        """Return copies of the other conditions, and the big-M rows, each marked for `big_ms`."""
        found = [same_constraint(each, each.args) for each in others]
        for (multiplier, slack, label), name in zip(self.pairs, names, strict=False):
            switch = cp.Variable(multiplier.shape, boolean=True, name=name)
            found += [
                (multiplier <= self.bound * switch).set_label(
                    f"bound on the multiplier of {label}"
                ),
                (slack <= self.bound * (1 - switch)).set_label(f"bound on the slack of {label}"),
            ]
        for each in found:
            each.big_m = self
        return found

    def reached(self, problem: cp.Problem, point: Point, budget: Budget) -> list[str]:
        """Name the multipliers and slacks that lie on the bound M at the point."""
        values, limit = Values(point), (1 - budget.tol) * float(self.bound.value)
        slacks = [pair.label for pair in self.pairs if values(pair.slack).max() >= limit]
        prices = [pair.label for pair in self.pairs if values(pair.multiplier).max() >= limit]
        if prices and not self._are_priced(problem) and self._least(point, budget) < limit:
            prices = []
        return [
            *(f"the multiplier of {label}" for label in prices),
            *(f"the slack of {label}" for label in slacks),
        ]

    def _multipliers(self) -> list[cp.Variable]:
        return variables_in(*(pair.multiplier for pair in self.pairs))

    def _are_priced(self, problem: cp.Problem) -> bool:
        """Return whether the leader uses the multipliers, so that others would not do as well."""
        own = (c for c in problem.constraints if getattr(c, "big_m", None) is not self)
        used = variables_in(problem.objective.expr, *(arg for each in own for arg in each.args))
        return not {v.id for v in used}.isdisjoint(v.id for v in self._multipliers())

    def _least(self, point: Point, budget: Budget) -> float:
        """Return the least bound that some valid multipliers meet. They need not be unique."""
        values, largest = Values(point), cp.Variable()
        primal = (v for pair in self.pairs for v in variables_in(pair.slack))
        fixed = [*primal, *self.follower.variables(), *(each.outer for each in self.stand_ins)]
        fix = Substitution((v, cp.Constant(point[v.id])) for v in fixed if v.id in point)
        rows = [fix.constraint(each) for each in self.stationarity]
        for multiplier, slack, _ in self.pairs:
            is_tight = values(slack) <= budget.tol * max(1.0, np.abs(values(slack)).max())
            rows += [multiplier >= 0, multiplier <= largest * (1.0 * is_tight)]
        model = build_model(cp.Problem(cp.Minimize(largest), [*rows, largest >= 0]), freeze=True)
        return optimum(Search(derive_dual(model), budget).run())

    @property
    def stand_ins(self) -> list[StandIn]:
        """What the follower has in place of the leader's variables."""
        return [each for each in self.follower.parameters() if isinstance(each, StandIn)]


def big_ms(problem: cp.Problem) -> list[BigM]:
    """Return the mixed-integer forms whose constraints the problem holds."""
    found = (getattr(each, "big_m", None) for each in problem.constraints)
    return [each for each in dict.fromkeys(found) if each is not None]


def widened(problem: cp.Problem, factor: float) -> cp.Problem:
    """Return the problem, with the bound of each of its mixed-integer forms times the factor."""
    wider = Substitution((m.bound, cp.Constant(factor * m.bound.value)) for m in big_ms(problem))
    return cp.Problem(problem.objective, [*map(wider.constraint, problem.constraints)])
