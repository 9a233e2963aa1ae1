"""One SVM that is to be judged: as the solvers see it, and as the user gave it."""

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
from duality.svm.verification.fit_checks import fit_checks, for_the_judge

#: A kernel that theory does not vouch for has its whole matrix tested, up to this many rows.
TESTED_ROWS = 10_000
#: Beyond rounding, a value may differ from the original's by this share of what tol allows.
_SLACK = 0.1


@dataclass(frozen=True, eq=False)
class Instance:
    """`distance` bounds how far the kernel matrix is from PSD, and is inf if that is not known."""

    sample: Sample
    original: Original
    distance: float

    @classmethod
    def of(cls, sample: Sample, original: Original) -> "Instance":
        """Test the kernel, and refuse one that is not PSD."""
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
        return for_the_judge(self.sample.problem, self.sample.machine.copies * self.distance)

    @property
    def untested(self) -> str:
        """Why the kernel allows no verdict; or "" if it does."""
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
        """The judge's bounds from a fit of ours, and the fit's checks."""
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
        """Where each row lies at the optimum, as far as the judge's bounds show."""
        upper, lower = svm_bounds.upper_bound(self.svm, fit), svm_bounds.lower_bound(self.svm, fit)
        doubt = upper.error - fit.gap_error + lower.error if upper and lower else np.inf
        return partition_of(self.sample, fit, doubt)

    def mismatch(
        self, fit: Fit, svm: Classifier, values: tuple[float, float], evidence: Evidence
    ) -> Mismatch | None:
        """How a classifier, and the values reported for it, differ from the original."""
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
    """How far a value may differ from the original's, beyond rounding."""
    return _SLACK * evidence.tol * evidence.scale
