"""The record of one solver's attempt, in a module that does not load CVXPY."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Run:
    """One solver's attempt at one problem. `side` names it: primal, dual, or an auxiliary one.

    `status` is what the solver claims, and `finding` is what checking its answer showed. `value` is
    recomputed from the point. `polish_steps` counts the linear systems that were factored to refine
    the point on its active set.
    """

    side: str
    solver: str
    settings: Mapping[str, Any]
    status: str
    time: float
    polish_steps: int = 0
    value: float | None = None
    finding: str = ""
