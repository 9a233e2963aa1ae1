"""One solver's result on one problem."""

import math
from dataclasses import dataclass
from typing import Literal

#: Why a run has no verdict on its problem.
Failure = Literal["unreadable", "unsupported", "timeout", "crashed"]
RowVerdict = Literal[
    "verified",
    "refuted",
    "infeasible",
    "unbounded",
    "gap",
    "optimal",
    "stationary",
    "inconclusive",
    Failure,
]


@dataclass(frozen=True)
class Row:
    """One solver's result on one problem.

    The two statuses are the solver's claims, and everything else is measured independently. NaN
    means unknown. `evidence` is as in a Report. The gap and the residuals are the relative errors
    of the checks. Times are in seconds, and leave out reading, deriving and checking, which are the
    same work for every solver. `notes` has the warnings from reading the problem, and then the
    notes of its report.
    """

    problem: str
    solver: str
    verdict: RowVerdict
    primal_status: str = ""
    dual_status: str = ""
    false_claim: bool = False
    primal_value: float = math.nan
    dual_value: float = math.nan
    gap: float = math.nan
    primal_residual: float = math.nan
    dual_residual: float = math.nan
    stationarity: float = math.nan
    complementarity: float = math.nan
    primal_time: float = math.nan
    dual_time: float = math.nan
    time: float = math.nan
    reason: str = ""
    evidence: Literal["exact", "rounding", "search", "tolerance"] | None = None
    notes: tuple[str, ...] = ()
