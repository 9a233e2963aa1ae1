"""Add a proof's bounds to a report."""

from dataclasses import replace

from duality.judge.proof.rationals import as_float
from duality.report.proof import PROVED_BOUNDS, Proof
from duality.report.report import ProvedBounds, R


def with_proved_bounds(report: R, proof: Proof) -> R:
    """Return the report with the proved bounds beside its numerical ones."""
    lower, upper = as_float(proof.lower, upward=False), as_float(proof.upper, upward=True)
    proved = ProvedBounds(lower, upper, proof.reasons)
    others = tuple(s for s in report._sections if getattr(s, "title", "") != PROVED_BOUNDS)
    return replace(report, proved=proved, _sections=(proof._section(), *others))
