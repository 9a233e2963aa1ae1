"""The result of a search on a convex problem, and its finding on each solver's claim."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from duality.conic.run import Run
from duality.judge.evidence import Evidence
from duality.judge.points import DualPoint, MeasuredPoint, PrimalDualPair, PrimalPoint
from duality.judge.rays import Descent
from duality.judge.verdict import Decision, Verdict, decide
from duality.model.values import Point
from duality.search.primal_dual.candidates import Pool

#: What a status of the dual means for the primal.
DUAL_STATUS = {"infeasible": "unbounded", "unbounded": "infeasible"}


@dataclass(frozen=True, eq=False)
class Interior:
    """Whether Slater's condition holds; None if unknown.

    `point` is strictly feasible, and `margin` is its least slack in a curved constraint.
    """

    holds: bool | None
    point: Point | None = None
    margin: float = np.nan


@dataclass(frozen=True, eq=False)
class Outcome:
    """The evidence on a convex problem, with the points and rays that a report shows for it."""

    evidence: Evidence
    pool: Pool
    runs: tuple[Run, ...]
    pair: PrimalDualPair | None = None
    ray: DualPoint | None = None
    descent: Descent | None = None
    notes: tuple[str, ...] = ()
    #: The point to show where there is no pair: one that was given, or an optimum with no dual.
    given: PrimalPoint | None = None
    reason: str = ""
    interior: Interior | None = None
    ran_out_of_time: bool = False
    #: sense · (p*, d*), where they are known other than from `pair`.
    values: tuple[float, float] | None = None

    @cached_property
    def decision(self) -> Decision:
        return decide(self.evidence)

    @property
    def verdict(self) -> Verdict:
        return self.decision.verdict


def with_finding(run: Run, point: MeasuredPoint | None, outcome: Outcome) -> Run:
    """Return the run with our finding on its claim. `point` is the run's, before any repair."""
    if run.side not in ("primal", "dual"):
        return run
    verdict, evidence = outcome.verdict, outcome.evidence
    sense = outcome.pool.raw.model.sense
    value = None if point is None or np.isnan(point.value) else sense * point.value
    if run.status in DUAL_STATUS:
        claim = run.status if run.side == "primal" else DUAL_STATUS[run.status]
        finding = "wrong" if verdict is Verdict.VERIFIED else "unconfirmed"
        finding = "confirmed" if claim == verdict else finding
    elif point is None:
        finding = "no point"
    elif point.coarse_error > evidence.tol:
        finding = "not feasible"
    elif verdict is Verdict.VERIFIED and evidence.upper is not None:
        off = abs(point.value - evidence.upper.value) / evidence.scale
        finding = "optimal" if off <= 2 * evidence.tol else "not optimal"
    else:
        finding = "feasible"
    return replace(run, value=value, finding=finding)
