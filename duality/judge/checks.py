"""A check is one measured error with its tolerance. The six usual ones are in CHECK_NAMES."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf, isnan
from typing import Any

CHECK_NAMES = (
    "weak_duality",
    "strong_duality",
    "stationarity",
    "primal_feasibility",
    "dual_feasibility",
    "complementary_slackness",
)


@dataclass(frozen=True)
class Check:
    """A relative error and its tolerance. `value` is inf where it could not be measured."""

    value: float
    tolerance: float

    @property
    def passed(self) -> bool:
        return bool(self.value <= self.tolerance)


def as_checks(errors: Mapping[str, Any], tol: float) -> dict[str, Check]:
    """Return a check for each error. One that is NaN could not be measured, and so fails."""
    return {name: Check(inf if isnan(e) else float(e), tol) for name, e in errors.items()}


def unmeasured(tol: float) -> dict[str, Check]:
    """Return the six checks, all failed, for when there are no points to measure."""
    return {name: Check(inf, tol) for name in CHECK_NAMES}


def gap_checks(gap: float, tol: float) -> dict[str, Check]:
    """Return the checks of weak and strong duality. `gap` is (primal − dual)/scale, or NaN."""
    return as_checks(
        {"weak_duality": gap if isnan(gap) else max(-gap, 0.0), "strong_duality": abs(gap)}, tol
    )


def failures(checks: Mapping[str, Check]) -> list[str]:
    """Return the names of the checks that fail."""
    return [name for name, check in checks.items() if not check.passed]


def worst(checks: Mapping[str, Check]) -> float:
    """Return the largest ratio of an error to its tolerance."""
    return max((check.value / check.tolerance for check in checks.values()), default=0.0)
