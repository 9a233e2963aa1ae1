"""Complementarity as mixed-integer constraints, and the problem without those constraints.

    α·s = 0  with  α, s ≥ 0      becomes      α ≤ Mz,  s ≤ M(1 − z),  z ∈ {0, 1}

That is right only if M is above the multipliers and the slacks of some true optimum.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.internals import same_constraint
from duality.model.outer_variables import StandIn
from duality.model.values import Point, Values
from duality.search.flat_layout import flattened


class Complementary(NamedTuple):
    """A multiplier and a slack whose inner product is 0. `label` names their constraint."""

    multiplier: cp.Expression
    slack: cp.Expression
    label: str


@dataclass(frozen=True, eq=False)
class BigM:
    """The mixed-integer form of the KKT conditions of a bilevel problem's `follower`."""

    follower: cp.Problem
    pairs: Sequence[Complementary]
    bound: cp.Constant

    def constraints(
        self, others: Sequence[cp.Constraint], names: Iterable[str]
    ) -> list[cp.Constraint]:
        """Return copies of the other conditions, and the big-M rows, each marked for `big_ms`."""
        rows = []
        for (multiplier, slack, label), name in zip(self.pairs, names, strict=False):
            switch = cp.Variable(multiplier.shape, boolean=True, name=name)
            rows += [
                (multiplier <= self.bound * switch).set_label(
                    f"bound on the multiplier of {label}"
                ),
                (slack <= self.bound * (1 - switch)).set_label(f"bound on the slack of {label}"),
            ]
        found = [*(same_constraint(each, each.args) for each in others), *rows]
        for place, each in enumerate(found):
            each.big_m, each.holds_big_m = self, place >= len(others)
        return found

    @property
    def stand_ins(self) -> list[StandIn]:
        """What the follower has in place of the leader's variables."""
        return [each for each in self.follower.parameters() if isinstance(each, StandIn)]


def big_ms(problem: cp.Problem) -> list[BigM]:
    """Return the mixed-integer forms whose constraints the problem holds."""
    found = (getattr(each, "big_m", None) for each in problem.constraints)
    return [each for each in dict.fromkeys(found) if each is not None]


class Bilevel:
    """The leader's problem with no big-M rows, and so with no complementarity yet.

    `members` is one vector of all the pairs' multipliers, and then all their slacks. `bounds` and
    `names` have the big M and the name of each member.
    """

    def __init__(self, problem: cp.Problem) -> None:
        self._objective = problem.objective
        self._kept = [c for c in problem.constraints if not getattr(c, "holds_big_m", False)]
        self._parts, bounds, self.names = [], list[float](), list[str]()
        for kind in ("multiplier", "slack"):
            for form, pair in ((f, pair) for f in big_ms(problem) for pair in f.pairs):
                part = getattr(pair, kind)
                self._parts.append(al.flat(part))
                bounds += [float(form.bound.value)] * part.size
                self.names += [f"the {kind} of {pair.label}"] * part.size
        self.bounds = np.array(bounds)

    @property
    def members(self) -> cp.Expression:
        return cp.hstack(self._parts)

    def members_at(self, point: Point) -> Array:
        """Return the members' values."""
        return flattened([*map(Values(point), self._parts)])

    def problem(self, is_zero: Array | None = None, *more: cp.Constraint) -> cp.Problem:
        """Return the leader's problem, with these members held at 0."""
        held = np.flatnonzero([] if is_zero is None else is_zero)
        rows = [self.members[held] == 0] if len(held) else []
        return cp.Problem(self._objective, [*self._kept, *rows, *more])


def smaller_members(values: Array) -> Array:
    """Mark the smaller member of each pair."""
    multipliers, slacks = np.split(values, 2)
    return np.append(multipliers <= slacks, multipliers > slacks)
