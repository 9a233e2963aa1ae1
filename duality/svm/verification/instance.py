"""An SVM under verification, in both forms: rewritten for the solvers, and as the user gave it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from duality.judge import svm_bounds
from duality.judge.checks import Check
from duality.judge.evidence import Evidence
from duality.model.arrays import Array
from duality.model.tolerances import ROUNDING
from duality.svm.classifier import Classifier
from duality.svm.kernels.definiteness import not_psd, require_symmetric
from duality.svm.original.answer_check import Answer, Mismatch, answer_mismatch
from duality.svm.original.textbook_svm import Original
from duality.svm.problem.gap import Fit
from duality.svm.problem.machine import ONE_CLASS
from duality.svm.problem.partition import Partition, partition_of
from duality.svm.problem.sample import Sample
from duality.svm.verification.fit_checks import as_judge_problem, fit_checks

#: A kernel that is not known to be positive semidefinite (PSD) is tested on up to this many rows.
TESTED_ROWS = 10_000
#: Beyond rounding, a value may differ from the original's by this share of what tol allows.
_SLACK = 0.1


@dataclass(frozen=True, eq=False)
class Instance:
    """The rewritten `sample` and the `original` problem.

    `distance` bounds how far the kernel matrix is from PSD, and is inf if that is not known.
    """

    sample: Sample
    original: Original
    distance: float

    @classmethod
    def of(cls, sample: Sample, original: Original) -> "Instance":
        """Build an instance. Raise if the kernel matrix is not symmetric and PSD."""
        if sample.kernel.is_always_psd:
            return cls(sample, original, 0.0)
        rows = np.sort(np.random.default_rng(0).permutation(len(sample.y))[:TESTED_ROWS])
        K = sample.problem.gram.block(rows, rows)
        require_symmetric(K, sample.rows[rows])
        diagonal = K.diagonal().copy()
        if (distance := svm_bounds.distance_from_psd(K)) is None:
            np.fill_diagonal(K, diagonal)
            raise not_psd(K)
        return cls(sample, original, distance if len(rows) == len(sample.y) else np.inf)

    @cached_property
    def svm(self) -> svm_bounds.Svm:
        """The problem for the judge. A regression has each row twice, which doubles distances."""
        return as_judge_problem(self.sample.problem, self.sample.machine.copies * self.distance)

    @property
    def untested(self) -> str:
        """A sentence if the kernel was too large to test, which rules out a verdict; else ""."""
        words = (
            f"the kernel matrix was shown to be PSD on {TESTED_ROWS:,} rows only, and the bounds "
            "need all."
        )
        return words if np.isinf(self.distance) else ""

    @property
    def notes(self) -> tuple[str, ...]:
        """A note if the kernel matrix is further from PSD than rounding."""
        words = (
            f"The kernel matrix is within {self.distance:.1g} of a PSD matrix, in norm. The bounds "
            "allow for that, and hold for the PSD one."
        )
        return (words,) if 0 < self.distance < np.inf else ()

    def evidence(self, fit: Fit, tol: float) -> Evidence:
        """Return the judge's bounds from a fit, together with the fit's checks."""
        upper, lower = svm_bounds.upper_bound(self.svm, fit), svm_bounds.lower_bound(self.svm, fit)
        checks = fit_checks(fit, tol)
        evidence = Evidence(tol=tol, scale=fit.scale, checks=checks, upper=upper, lower=lower)
        width = abs(upper.high - lower.low) / fit.scale if upper and lower else np.inf
        more = {"strong_duality": Check(max(checks["strong_duality"].value, width), tol)}
        if lower is None:
            miss = checks["dual_feasibility"].value
            more["dual_feasibility"] = Check(miss if miss > ROUNDING else np.inf, ROUNDING)
            more["weak_duality"] = Check(np.inf, tol)
        return replace(evidence, checks=checks | more)

    def partition(self, fit: Fit) -> Partition:
        """Classify each row as a support vector or not, as far as the judge's bounds show."""
        upper, lower = svm_bounds.upper_bound(self.svm, fit), svm_bounds.lower_bound(self.svm, fit)
        extra_gap = upper.error - fit.gap_error + lower.error if upper and lower else np.inf
        return partition_of(self.sample, fit, extra_gap)

    def mismatch(
        self, fit: Fit, svm: Classifier, values: tuple[float, float], evidence: Evidence
    ) -> Mismatch | None:
        """Check a classifier and its (primal, dual) `values` on the original.

        Return any difference.
        """
        sample, is_flat = self.sample, svm.w is not None and not svm.w.any()
        scores: Array = sample.spread(fit.scores[: len(sample.y)], np.nan)
        answer = Answer(
            svm.classes[-1] if len(svm.classes) else None,
            # The values are those of w before its rounding was set to 0.
            fit.w if is_flat else svm.w,
            0.0 if svm.kind == ONE_CLASS else svm.b,
            fit.rho,
            *(svm.alpha, scores, svm.margins, *values),
        )
        return answer_mismatch(self.original, answer, slack_of(evidence))


def slack_of(evidence: Evidence) -> float:
    """Return how far a value may differ from the original's, beyond rounding."""
    return _SLACK * evidence.tol * evidence.scale
