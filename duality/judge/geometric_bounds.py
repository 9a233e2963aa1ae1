"""Convert evidence on the logarithm of a geometric program into evidence on the program.

`sense` is +1 for a minimum and −1 for a maximum.
"""

from dataclasses import replace

import numpy as np

from duality.judge.checks import gap_checks
from duality.judge.evidence import Bound, Claim, Evidence


def exponential(log: float, sense: float) -> float:
    """Convert a value of the minimized logarithm into one of the minimized objective."""
    with np.errstate(over="ignore"):
        return float(sense * np.exp(sense * log))


def exponentiated(e: Evidence, sense: float, gap: float | None) -> Evidence:
    """Return the evidence in the program's values. `gap` is the duality gap in logarithms."""

    def mapped(bound: Bound | None) -> Bound | None:
        if bound is None or not np.isfinite(bound.value):
            return bound
        value = exponential(bound.value, sense)
        return Bound(value, bound.basis, abs(value) * float(np.expm1(bound.error)), bound.witness)

    upper, lower, claim = mapped(e.upper), mapped(e.lower), e.claim
    if claim is not None and (given := mapped(claim)) is not None:
        claim = Claim(given.value, given.basis, given.error, claim.is_feasible, given.witness)
    sizes = [abs(b.value) for b in (lower, upper, claim) if b and np.isfinite(b.value)]
    return replace(
        e,
        scale=min(sizes, default=1.0),
        checks={**e.checks, **({} if gap is None else gap_checks(float(np.expm1(gap)), e.tol))},
        upper=upper,
        lower=lower,
        claim=claim,
        primal_floor=mapped(e.primal_floor),
        dual_ceiling=mapped(e.dual_ceiling),
    )
