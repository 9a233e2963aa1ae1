"""From measurements to the six checks."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from duality.model.arrays import Array
from duality.optimality.points import PrimalDualPair

NAMES = (
    "weak_duality",
    "strong_duality",
    "stationarity",
    "primal_feasibility",
    "dual_feasibility",
    "complementary_slackness",
)


class Verdict(StrEnum):
    VERIFIED = "verified"
    REFUTED = "refuted"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    GAP = "gap"
    STATIONARY = "stationary"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Check:
    """`value` is a relative error, and inf where it could not be measured."""

    value: float
    tolerance: float

    @property
    def passed(self) -> bool:
        return bool(self.value <= self.tolerance)


def judge(balance: PrimalDualPair, tol: float) -> dict[str, Check]:
    """Errors are summed by magnitude, so that one cannot hide another."""
    scale = balance.scale
    inexact = _total([*balance.fenchel_young, *balance.stationarity])
    errors = {
        "weak_duality": np.maximum(-balance.gap, 0.0) / scale,
        "strong_duality": abs(balance.gap) / scale,
        "stationarity": np.maximum(balance.dual.stationarity, inexact / scale),
        "primal_feasibility": balance.primal.error,
        "dual_feasibility": balance.dual.infeasibility,
        "complementary_slackness": _total(balance.complementarity_sizes) / scale,
    }
    return as_checks(errors, tol)


def as_checks(errors: Mapping[str, Any], tol: float) -> dict[str, Check]:
    """An error that is NaN could not be measured, and so fails."""
    return {name: Check(np.inf if np.isnan(e) else float(e), tol) for name, e in errors.items()}


def gap_checks(gap: float, tol: float) -> dict[str, Check]:
    """Weak and strong duality, from primal less dual over the scale."""
    return as_checks({"weak_duality": max(-gap, 0.0), "strong_duality": abs(gap)}, tol)


def _total(terms: Iterable[Array | float]) -> float:
    return float(sum(np.abs(term).sum() for term in terms))


def worst(checks: Mapping[str, Check]) -> float:
    """The largest ratio of an error to its tolerance."""
    return max(check.value / check.tolerance for check in checks.values())
