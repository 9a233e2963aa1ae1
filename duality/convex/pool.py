"""The points met so far on each side, repaired, and the pair of them that does best."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Generic

import numpy as np

from duality.convex.repair import M, Repair
from duality.derive.derivation import Derivation
from duality.derive.raw import RawDual
from duality.model.problem import Model
from duality.model.spaces import complete
from duality.model.values import Point
from duality.optimality.checks import NAMES, Check, worst
from duality.optimality.evidence import Basis, Bound, Evidence
from duality.optimality.feasibility import largest
from duality.optimality.points import DualPoint, PrimalDualPair, PrimalPoint
from duality.optimality.tolerances import ROUNDING
from duality.optimality.verdict import Verdict, decide
from duality.solve.budget import Budget

#: The share of the remaining time that one repair may take.
_TIME_SHARE = 0.3
#: So many of each side's best points are tried in pairs.
_PAIRED = 3
Lift = Callable[[Point, float], Point]


class Candidates(Generic[M]):
    """The points of one side. `sign` is +1 where lower values are better, and −1 otherwise.

    `lift` takes a solver's values to a whole point, leaving a given share of room where it can.
    """

    def __init__(self, repair: Repair[M], lift: Lift, sign: int, budget: Budget) -> None:
        self.repair, self.lift, self._sign, self._budget = repair, lift, sign, budget
        self.points: list[M] = []
        #: What `add` last returned.
        self.latest: M
        #: A strictly feasible point, toward which others are moved.
        self.anchor: M | None = None
        #: False once a strictly feasible point was sought in vain, or there was no time to.
        self.has_interior = True

    def add(self, point: Point, may_snap: bool = True) -> M:
        """Keep the point's repairs. Returns one that kept its value, or else its projection."""
        deadline = self._budget.share(_TIME_SHARE)
        projected = self.latest = self.repair.projected(point, deadline)
        self.points.append(projected)
        if projected.bound() or projected.linear_error > ROUNDING:
            return projected
        allowed = self._budget.tol / 4 * max(abs(projected.value), min(projected.value_terms, 1e-2))
        for moved in self.repair.moved_inside(projected, self.anchor, may_snap, deadline):
            if moved.bound():
                self.points.append(moved)
                if not self._sign * (moved.value - projected.value) > allowed:
                    self.latest = moved
                    break
        return self.latest

    def add_anchor(self, point: Point) -> M | None:
        """Take the point as the anchor, if it is strictly feasible."""
        found = self.repair.projected(point, self._budget.share(_TIME_SHARE))
        if found.bound() is None:
            return None
        self.anchor, self.has_interior = found, True
        self.points.append(found)
        return found

    def bound(self, point: M) -> Bound | None:
        return point.bound(self.has_interior)

    def feasible(self) -> list[M]:
        """The points that give a bound, the best first, allowing for what rounding could buy."""
        found = [each for each in reversed(self.points) if self.bound(each)]
        return sorted(found, key=lambda p: self._sign * p.value + ROUNDING * p.value_terms)

    def best_bound(self) -> Bound | None:
        """The best bound of a point that is feasible to rounding, or else of any."""
        feasible = self.feasible()
        best = [each for each in feasible if each.is_inside] or feasible
        return self.bound(best[0]) if best else None

    def leading(self) -> list[M]:
        """The few points that are worth reporting: the best feasible ones, or else the nearest."""
        return (self.feasible() or sorted(self.points, key=_largest_miss))[:_PAIRED]


def primal_candidates(model: Model, budget: Budget) -> Candidates[PrimalPoint]:
    """An empty pool for points of the model."""
    repair = Repair(model.conditions, partial(PrimalPoint, model))
    return Candidates(repair, lambda point, _: complete(point, model.variables), 1, budget)


def dual_candidates(
    raw: RawDual, budget: Budget, lift: Lift | None = None
) -> Candidates[DualPoint]:
    """An empty pool for points of the raw dual."""
    repair = Repair(raw.conditions, partial(DualPoint, raw))
    return Candidates(repair, lift or (lambda point, _: complete(point, raw.variables)), -1, budget)


def _largest_miss(point: M) -> float:
    return largest(point.coarse_violations) if np.isfinite(point.value) else np.inf


class Pool:
    """Both sides' points, and the evidence that they add up to."""

    def __init__(self, derivation: Derivation, budget: Budget) -> None:
        self.raw, self.tol = derivation.raw, budget.tol
        self.primal = primal_candidates(derivation.model, budget)
        self.dual = dual_candidates(derivation.raw, budget, derivation.raw_point)
        self._pairs: dict[tuple[int, int], tuple[PrimalDualPair, dict[str, Check]]] = {}

    def add_primal(self, point: Point) -> PrimalPoint:
        return self.primal.add(complete(point, self.raw.model.variables))

    def _candidates(self) -> Iterator[tuple[PrimalDualPair, dict[str, Check]]]:
        for x in self.primal.leading():
            for y in self.dual.leading():
                if (id(x), id(y)) not in self._pairs:
                    pair = PrimalDualPair(x, y)
                    self._pairs[id(x), id(y)] = pair, pair.checks(self.tol)
                yield self._pairs[id(x), id(y)]

    def best(self) -> PrimalDualPair | None:
        """The pair with the least error. A point that another one's bound refutes is not in it."""
        upper, lower = self.primal.best_bound(), self.dual.best_bound()

        def rank(candidate: tuple[PrimalDualPair, dict[str, Check]]) -> tuple[bool, bool, float]:
            pair, error = candidate[0], worst(candidate[1])
            allowed = self.tol * pair.scale
            is_beaten = upper and pair.primal.value - upper.high > allowed
            is_beaten = is_beaten or (lower and lower.low - pair.dual.value > allowed)
            is_firm = error <= 1 and pair.primal.is_inside and pair.dual.is_inside
            return bool(is_beaten), not is_firm, error

        return min(self._candidates(), key=rank, default=(None,))[0]

    def evidence(self, pair: PrimalDualPair | None = None) -> Evidence:
        """What the pair shows; by default the best one."""
        if (pair := pair or self.best()) is None:
            checks = {name: Check(np.inf, self.tol) for name in NAMES}
            for best in self.primal.leading()[:1]:
                checks["primal_feasibility"] = Check(_largest_miss(best), self.tol)
            upper, lower = self.primal.best_bound(), self.dual.best_bound()
            return Evidence(tol=self.tol, checks=checks, upper=upper, lower=lower)
        known = self._pairs.get((id(pair.primal), id(pair.dual)))
        checks = dict(known[1]) if known else pair.checks(self.tol)
        upper, lower = self.primal.bound(pair.primal), self.dual.bound(pair.dual)
        for name, point, bound in (("primal", pair.primal, upper), ("dual", pair.dual, lower)):
            checks[f"{name}_feasibility"] = _feasibility(
                point, bound, checks[f"{name}_feasibility"]
            )
        return Evidence(tol=self.tol, scale=pair.scale, checks=checks, upper=upper, lower=lower)

    def passes(self) -> bool:
        return decide(self.evidence()).verdict is Verdict.VERIFIED


def _feasibility(point: PrimalPoint | DualPoint, bound: Bound | None, check: Check) -> Check:
    """A point that could not be repaired fails, however small its error is against `tol`."""
    if bound is not None:
        return replace(check, value=point.drift) if bound.basis is Basis.TOLERANCE else check
    if not check.passed:
        return check
    return Check(point.error if point.error > ROUNDING else np.inf, ROUNDING)
