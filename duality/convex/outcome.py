"""What a search established, and what it found of each solver's claim."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from duality.convex.certificates import Descent
from duality.convex.pool import Evidence
from duality.model.values import Point
from duality.optimality.points import DualPoint, PrimalDualPair, PrimalPoint
from duality.optimality.verdict import Verdict
from duality.solve.run import Run

#: What a status of the dual means for the primal.
MIRROR = {"infeasible": "unbounded", "unbounded": "infeasible"}


@dataclass(frozen=True, eq=False)
class Interior:
    """Whether Slater's condition holds, or None. `margin` is the point's least curved slack."""

    holds: bool | None
    point: Point | None = None
    margin: float = np.nan


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a search established. `balance` is its best pair of points, if it has any."""

    verdict: Verdict
    evidence: Evidence
    runs: tuple[Run, ...]
    balance: PrimalDualPair | None = None
    ray: DualPoint | None = None
    descent: Descent | None = None
    notes: tuple[str, ...] = ()
    #: The point under judgement, when it came from the user.
    given: PrimalPoint | None = None
    reason: str = ""
    interior: Interior | None = None
    ran_out_of_time: bool = False
    #: sense · (p*, d*), where they are known other than from `balance`.
    values: tuple[float, float] | None = None


def judged(
    run: Run, points: Sequence[PrimalPoint | DualPoint] | None, verdict: Verdict, evidence: Evidence
) -> Run:
    """The run with our finding beside its claim. The last of `points` is the best that it gave."""
    if run.side not in ("primal", "dual"):
        return run
    point = points[-1] if points else None
    value = (
        None if point is None or np.isnan(point.value) else evidence.raw.model.sense * point.value
    )
    if run.status in MIRROR:
        claim = run.status if run.side == "primal" else MIRROR[run.status]
        finding = "wrong" if verdict is Verdict.VERIFIED else "unconfirmed"
        finding = "confirmed" if claim == verdict else finding
    elif point is None or not evidence.believes(point):
        finding = "no point" if point is None else "not feasible"
    elif verdict is Verdict.VERIFIED and (best := evidence.best()) is not None:
        off = abs(point.value - best.primal.value) / best.scale
        finding = "optimal" if off <= 2 * evidence.tol else "not optimal"
    else:
        finding = "feasible"
    return replace(run, value=value, finding=finding)
