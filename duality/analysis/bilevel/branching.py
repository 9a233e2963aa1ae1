"""Branch and bound on complementarity, with no big M (Bard and Moore, 1990).

A node holds some multipliers and slacks at 0, and drops the other complementarity conditions. Its
two children hold one more pair's multiplier, or its slack. A *piece* is a node that holds a member
of every pair, so each of its points is feasible for the bilevel problem. Values are those of the
objective that is minimized.
"""

from dataclasses import dataclass, replace

import numpy as np

from duality.analysis.bilevel.big_m import Bilevel, smaller_members
from duality.analysis.bilevel.node_lp import NodeLp
from duality.conic.budget import Budget
from duality.judge.evidence import Basis, weakest
from duality.model.arrays import Array
from duality.report.from_evidence import evidence_of
from duality.runtime.errors import DualityError
from duality.search.classification import family_as_written
from duality.search.integer.bound_tightening import Box

#: A member, or a distance from a whole number, counts as 0 below this. That only guides the search.
_SMALL = 1e-9


@dataclass(frozen=True, eq=False)
class Better:
    """A checked point of the bilevel problem. If a ray starts from it, `value` is −inf."""

    value: float
    members: Array


class ComplementaritySearch:
    """Seeks a point whose value is below `value` by more than `allowed`.

    After `run`, `better` is the best one found. `basis` is the weakest evidence by which a node was
    ruled out.
    """

    def __init__(self, bilevel: Bilevel, value: float, allowed: float, budget: Budget) -> None:
        self._bilevel, self._budget, self._allowed = bilevel, budget, allowed
        self._cutoff, self._count = value - allowed, len(bilevel.bounds)
        self._verified: dict[bytes, tuple[float, Array | None]] = {}
        self.better: Better | None = None
        self.basis = Basis.EXACT

    def run(self) -> bool:
        """Search depth first. Return whether every node was settled."""
        if self._verify(np.zeros(self._count, bool))[0] >= self._cutoff:
            return True
        lp = NodeLp.of(self._bilevel, self._budget.deadline)
        size, is_settled = self._count if lp is None else lp.size, True
        waiting = [Box(np.full(size, -np.inf), np.full(size, np.inf))]
        while waiting and self._cutoff > -np.inf and not self._budget.is_spent:
            children = self._node(waiting.pop(), lp)
            waiting += children or []
            is_settled &= children is not None
        return is_settled and not waiting

    def _node(self, box: Box, lp: NodeLp | None) -> list[Box] | None:
        """Return the parts of the box that are left to search; None if it cannot be settled."""
        is_zero = box.upper[: self._count] == 0
        floor, values = (np.nan, None) if lp is None else lp.solve(box, self._budget.deadline)
        if np.isnan(floor):
            floor, values = self._verify(is_zero)
        else:
            self.basis = weakest(self.basis, Basis.SEARCH)
        if floor >= self._cutoff:
            return []
        values = np.zeros(self._count) if values is None else values
        members, integers = np.split(values, [self._count])
        members = np.where(is_zero, -np.inf, members)
        overlap = np.minimum(*np.split(members, 2))
        if overlap.max() <= _SMALL:
            off = np.abs(integers - integers.round())
            if floor > -np.inf and off.max(initial=0.0) > _SMALL:
                k = self._count + int(np.argmax(off))
                ranges = (np.ceil(values[k]), np.inf), (-np.inf, np.floor(values[k]))
                return [c for c in (box.with_range(k, *each) for each in ranges) if not c.is_empty]
            piece_floor = self._verify(smaller_members(members))[0]
            if floor >= self._cutoff:
                return []
            if overlap.max() == -np.inf:
                return [] if piece_floor >= self._cutoff else None
        pair = int(np.argmax(overlap)) + np.array([0, self._count // 2])
        return [box.with_range(k, -np.inf, 0.0) for k in sorted(pair, key=lambda k: -members[k])]

    def _verify(self, is_zero: Array) -> tuple[float, Array | None]:
        """Return the judge's lower bound on a node, and the members at its point, if it has one."""
        if (key := is_zero.tobytes()) not in self._verified:
            try:
                self._verified[key] = self._judged(is_zero)
            except DualityError:
                self._verified[key] = -np.inf, None
        return self._verified[key]

    def _judged(self, is_zero: Array) -> tuple[float, Array | None]:
        problem = self._bilevel.problem(is_zero)
        report = family_as_written(problem).verify(replace(self._budget, runs=[]))
        evidence, members = evidence_of(report), None
        if report.point:
            point = {v.id: report.point[v] for v in problem.variables() if v in report.point}
            members = self._bilevel.members_at(point)
        is_piece, upper = np.logical_or(*np.split(is_zero, 2)).all(), evidence.upper
        if is_piece and members is not None and upper and upper.high < self._cutoff:
            self.better, self._cutoff = Better(upper.value, members), upper.value - self._allowed
        floors = (evidence.lower, evidence.primal_floor)
        sure = [each for each in floors if each and each.basis is not Basis.TOLERANCE]
        if (floor := max(sure, key=lambda each: each.low, default=None)) is None:
            return -np.inf, members
        if floor.low >= self._cutoff:
            self.basis = weakest(self.basis, floor.basis)
        return floor.low, members
