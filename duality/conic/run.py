"""The record of one solver's attempt, in a module that does not load CVXPY."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Run:
    """One solver's attempt at one side.

    `status` is the solver's claim and `finding` is ours. `value` is recomputed from the point.
    `polish_steps` counts the linear systems that were factored to finish it on its active set.
    """

    side: str
    solver: str
    settings: Mapping[str, Any]
    status: str
    time: float
    polish_steps: int = 0
    value: float | None = None
    finding: str = ""
