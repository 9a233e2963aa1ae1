"""Keep the primal and dual points that were found so far, repaired, and choose the best pair.

A point gives a *bound* if it is feasible to rounding. An *anchor* is a strictly feasible point,
toward which others are moved to get them inside their curved constraints (see `repair.py`).
"""

from collections.abc import Callable
from functools import partial
from typing import Generic

import numpy as np

from duality.conic.budget import Budget
from duality.derive.raw_dual import RawDual
from duality.judge.checks import Check, unmeasured, worst
from duality.judge.evidence import Bound, Evidence
from duality.judge.points import DualPoint, PrimalDualPair, PrimalPoint
from duality.judge.verdict import Verdict, decide
from duality.model.spaces import complete
from duality.model.standard_form import Model
from duality.model.tolerances import ROUNDING
from duality.model.values import Point
from duality.search.primal_dual.repair import M, Repair, faces_at

#: The share of the remaining time that one repair may take.
_TIME_SHARE = 0.3
#: So many of each side's best points are tried in pairs.
_PAIRED = 3
Lift = Callable[[Point, float], Point]


class Candidates(Generic[M]):
    """The points of the primal or the dual. `sign` is +1 if lower values are better, else −1.

    `lift` extends a solver's values to all the variables. Its second argument is the relative
    margin to leave in any constraint that defines one of the others.
    """

    def __init__(self, repair: Repair[M], lift: Lift, sign: int, budget: Budget) -> None:
        self.repair, self.lift, self._sign, self._budget = repair, lift, sign, budget
        self.points: list[M] = []
        #: What `add` last returned.
        self.latest: M
        #: A strictly feasible point, toward which others are moved.
        self.anchor: M | None = None
        #: True once such a point was sought, or there was no time to.
        self.is_anchor_sought = False

    def add(self, point: Point, may_snap: bool = True) -> M:
        """Repair the point, and keep the results.

        Returns a feasible repair with nearly the same value, or else the projection onto the linear
        rows. With `may_snap`, setting small entries to 0 is tried too.
        """
        deadline = self._budget.deadline.share(_TIME_SHARE)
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
        """Take the point as the anchor, if it is strictly inside its cones or their faces."""
        deadline = self._budget.deadline.share(_TIME_SHARE)
        found = self.repair.projected(point, deadline)
        if found.bound() is None and self.anchor is None and (faces := faces_at(found)):
            on_faces = self.repair.on_faces(faces)
            if (found := on_faces.projected(point, deadline)).bound():
                self.repair = on_faces
        if found.bound() is None:
            return None
        self.anchor = found
        self.points.append(found)
        return found

    @property
    def lacks_anchor(self) -> bool:
        """Whether a strictly feasible point was sought, and none was found."""
        return self.is_anchor_sought and self.anchor is None

    def feasible(self) -> list[M]:
        """Return the points that give a bound, best first, counting rounding error against each."""
        found = [each for each in reversed(self.points) if each.bound()]
        return sorted(found, key=lambda p: self._sign * p.value + ROUNDING * p.value_terms)

    def best_bound(self) -> Bound | None:
        """Return the best bound that any of the points gives."""
        bounds = filter(None, (each.bound() for each in self.points))
        return min(bounds, key=lambda each: self._sign * each.value + each.error, default=None)

    def leading(self) -> list[M]:
        """Return the few points worth reporting: the best feasible ones, or else the nearest."""
        return (self.feasible() or self.nearest())[:_PAIRED]

    def likely(self) -> list[M]:
        """Return the leading points and, if no anchor was found, the latest ones too.

        Those may be optimal, but on the edge of a cone.
        """
        return self.points[-_PAIRED:] * self.lacks_anchor + self.leading()

    def nearest(self) -> list[M]:
        """Return the points, sorted by how much they violate their constraints."""
        return sorted(self.points, key=lambda each: each.coarse_error)


def primal_candidates(model: Model, budget: Budget) -> Candidates[PrimalPoint]:
    """Return an empty set of candidates for points of the model."""
    repair = Repair(model.conditions, partial(PrimalPoint, model))
    return Candidates(repair, lambda point, _: complete(point, model.variables), 1, budget)


def dual_candidates(
    raw: RawDual, budget: Budget, lift: Lift | None = None
) -> Candidates[DualPoint]:
    """Return an empty set of candidates for points of the raw (not simplified) dual."""
    repair = Repair(raw.conditions, partial(DualPoint, raw))
    return Candidates(repair, lift or (lambda point, _: complete(point, raw.variables)), -1, budget)


class Pool:
    """The candidates of both sides, and the evidence that they give together."""

    def __init__(self, raw: RawDual, budget: Budget, lift: Lift | None = None) -> None:
        self.raw, self.tol = raw, budget.tol
        self.primal = primal_candidates(raw.model, budget)
        self.dual = dual_candidates(raw, budget, lift)
        self._pairs: dict[tuple[int, int], tuple[PrimalDualPair, dict[str, Check]]] = {}

    def add_primal(self, point: Point) -> PrimalPoint:
        """Keep the repairs of a primal point, and return the best of them."""
        return self.primal.add(complete(point, self.raw.model.variables))

    def _checks(self, pair: PrimalDualPair) -> dict[str, Check]:
        """Return the pair's checks. Each point must be feasible, and respect every known bound."""
        key = id(pair.primal), id(pair.dual)
        if key not in self._pairs:
            self._pairs[key] = pair, pair.checks(self.tol)
        pair, checks = self._pairs[key][0], dict(self._pairs[key][1])
        upper, lower = self.primal.best_bound(), self.dual.best_bound()
        crossings = [pair.dual.value - upper.high] if upper else []
        crossings += [lower.low - pair.primal.value] if lower else []
        if (crossing := max(crossings, default=0.0) / pair.scale) > checks["weak_duality"].value:
            checks["weak_duality"] = Check(crossing, self.tol)
        for name, point in ("primal_feasibility", pair.primal), ("dual_feasibility", pair.dual):
            checks[name] = _feasibility(point, checks[name])
        return checks

    def best(self) -> PrimalDualPair | None:
        """Return the pair whose worst check is best."""
        pairs = (PrimalDualPair(x, y) for x in self.primal.leading() for y in self.dual.leading())
        best = min(pairs, key=lambda pair: worst(self._checks(pair)), default=None)
        return best and self._pairs[id(best.primal), id(best.dual)][0]

    def evidence(self) -> Evidence:
        """Return the evidence that the best pair gives."""
        if (pair := self.best()) is None:
            checks = unmeasured(self.tol)
            for best in self.primal.leading()[:1]:
                checks["primal_feasibility"] = Check(best.coarse_error, self.tol)
            upper, lower = self.primal.best_bound(), self.dual.best_bound()
            return Evidence(tol=self.tol, checks=checks, upper=upper, lower=lower)
        upper, lower = pair.primal.bound(), pair.dual.bound()
        checks = self._checks(pair)
        return Evidence(tol=self.tol, scale=pair.scale, checks=checks, upper=upper, lower=lower)

    def passes(self) -> bool:
        """Check whether the judge calls the best pair verified."""
        return decide(self.evidence()).verdict is Verdict.VERIFIED

    def on_an_edge(self) -> PrimalDualPair | None:
        """Return a pair with small residuals, if a side seems to have no interior.

        On the edge of a cone small residuals prove nothing, so the pair is only an estimate.
        """
        if not (self.primal.lacks_anchor or self.dual.lacks_anchor):
            return None
        pairs = (PrimalDualPair(x, y) for x in self.primal.likely() for y in self.dual.likely())
        return next((p for p in pairs if worst(p.checks(self.tol, is_given=True)) <= 1), None)


def _feasibility(point: PrimalPoint | DualPoint, check: Check) -> Check:
    """Fail the check if the point could not be repaired, however small its error is."""
    if point.bound() or not check.passed:
        return check
    return Check(point.error if point.error > ROUNDING else np.inf, ROUNDING)
