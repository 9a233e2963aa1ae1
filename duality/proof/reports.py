"""Proved bounds in a report, apart from its numerical ones."""

from dataclasses import replace

from duality.checks.report import ProvedBounds, R
from duality.proof.rationals import as_float
from duality.proof.result import Proof


def with_proof(report: R, proof: Proof) -> R:
    lower, upper = as_float(proof.lower, upward=False), as_float(proof.upper, upward=True)
    proved = ProvedBounds(lower, upper, proof.reasons)
    return replace(report, proved=proved, sections=(proof._section(), *report.sections))
