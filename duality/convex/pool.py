"""The primal and dual points met so far, and the pair of them that does best."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from duality.derive.raw import RawDual
from duality.model.spaces import complete
from duality.model.values import Point
from duality.optimality.points import (
    DualPoint,
    PrimalDualPair,
    PrimalPoint,
    into_cones,
    without_noise,
)
from duality.optimality.tolerances import SHARP
from duality.optimality.verdict import judge, worst

Measured = TypeVar("Measured", PrimalPoint, DualPoint)


def cleanest(point: Point, measure: Callable[[Point], Measured], good: float) -> list[Measured]:
    """The point, and a copy with its noise set to 0 if that is nearer to feasible."""
    found = [measure(point)]
    for cleaned in without_noise(point):
        if found[-1].error <= good:
            break
        if (other := measure(cleaned)).error < found[-1].error:
            found[1:] = [other]
    return found


@dataclass
class Evidence:
    raw: RawDual
    tol: float
    primals: list[PrimalPoint] = field(default_factory=list)
    duals: list[DualPoint] = field(default_factory=list)
    _pairs: list[tuple[float, PrimalDualPair]] = field(default_factory=list)
    _discredited: set[int] = field(default_factory=set)

    def add_primal(self, point: Point) -> list[PrimalPoint]:
        model = self.raw.model
        whole = complete(point, model.variables)
        found = cleanest(whole, lambda p: PrimalPoint(model, p, self.tol), SHARP * self.tol)
        self.primals += found
        self._pair([PrimalDualPair(x, y) for x in found for y in self.duals])
        return found

    def add_dual(self, point: Point) -> list[DualPoint]:
        def measure(each: Point) -> DualPoint:
            return DualPoint(self.raw, into_cones(self.raw, each), self.tol)

        found = cleanest(point, measure, SHARP * self.tol)
        self.duals += found
        self._pair([PrimalDualPair(x, y) for x in self.primals for y in found])
        return found

    def _pair(self, balances: list[PrimalDualPair]) -> None:
        for balance in balances:
            self._pairs.append((worst(judge(balance, self.tol)), balance))
            self._blame(balance)

    def _blame(self, balance: PrimalDualPair) -> None:
        """Two points that both pass as feasible, yet cross, show that one of them is not.

        The identity says which: the excess is either multiplier × violation or residual × variable.
        That point is then not believed beside any partner.
        """
        excess = -balance.gap
        if max(balance.primal.error, balance.dual.error) > self.tol:
            return
        if not excess > 2 * self.tol * balance.scale:
            return
        violations = -sum(np.minimum(terms, 0.0).sum() for terms in balance.complementarity)
        residuals = sum(np.abs(terms).sum() for terms in balance.stationarity)
        residuals -= sum(min(term, 0.0) for term in balance.fenchel_young)
        if residuals < excess / 10:
            self._discredited.add(id(balance.primal))
        elif violations < excess / 10:
            self._discredited.add(id(balance.dual))

    def believes(self, point: PrimalPoint | DualPoint) -> bool:
        return point.error <= self.tol and id(point) not in self._discredited

    def best(self) -> PrimalDualPair | None:
        """The pair with the least error, leaving out those that pass by a discredited point."""
        sound = [
            (score, balance)
            for score, balance in self._pairs
            if score > 1 or (self.believes(balance.primal) and self.believes(balance.dual))
        ]
        return min(sound, key=lambda pair: pair[0])[1] if sound else None

    def passes(self, sharply: bool = False) -> bool:
        best = self.best()
        if best is None or worst(judge(best, self.tol)) > 1:
            return False
        return not sharply or max(best.primal.error, best.dual.error) <= SHARP * self.tol
