"""The result of an audit, and the summary that says whether a fitted model's error matters."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from duality.judge.checks import failures
from duality.judge.evidence import Evidence
from duality.judge.verdict import Fault, Verdict, decide
from duality.model.arrays import Array
from duality.paper.typeset.document import figure
from duality.runtime.messages import counted
from duality.svm.classifier import Classifier
from duality.svm.original.answer_check import Mismatch
from duality.svm.svm_report import SvmReport, with_gap
from duality.svm.verification.fit_report import mismatch_report

MODEL = "the model"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AuditReport(SvmReport):
    """The result of `svm.audit`: an `SvmReport` on a fitted model, compared with the optimum.

    The values, checks, `point` and `svm` are those of the fitted model. A logistic regression has
    no `svm`.

    Attributes
    ----------
    optimum : Classifier or None
        The optimal classifier. It is `None` for a logistic regression, or if it was not verified.
    optimal_value : float
        The optimum's objective, or NaN if it was not verified.
    gap : float
        The model's own relative duality gap. It and `dual_value` are NaN if the model's
        multipliers are infeasible.
    excess : float
        How far the model's objective is above the optimum, relatively.
    distance : float
        ‖w − w*‖ / ‖w*‖, where w* is the optimum's.
    false_support, missing_support : tuple of int
        The rows that the model wrongly takes for support vectors, and those that it wrongly
        leaves out. A row is named only if every optimal α disagrees with the model.
    changed_predictions : tuple of int
        The rows that the optimum puts in another class.
    pairs : tuple of AuditReport
        With several problems, a report on each pair of classes, class against the rest, or fold.
        The values are then their sums, the relative figures are their worst, and `svm` is `None`.

    Examples
    --------
    >>> import duality
    >>> X, y = [[0], [2], [4]], ["a", "b", "c"]
    >>> report = duality.svm.audit(duality.svm.SVC(kernel="linear").fit(X, y), X, y)
    >>> print(report.verdict, len(report.pairs), round(report.optimal_value, 6))
    verified 3 1.125
    """

    optimum: Classifier | None = None
    optimal_value: float = np.nan
    gap: float = np.nan
    excess: float = np.nan
    distance: float = np.nan
    false_support: tuple[int, ...] = ()
    missing_support: tuple[int, ...] = ()
    changed_predictions: tuple[int, ...] = ()
    pairs: tuple["AuditReport", ...] = ()
    _KIND: ClassVar[str] = "audit"

    def _data(self) -> dict[str, Any]:
        return super()._data() | {"pairs": [each._data() for each in self.pairs]}


@dataclass(frozen=True, eq=False)
class Effect:
    """What would change if the model were replaced by the optimum.

    `values` has the decision values of all rows: the model's, and the optimum's. A regression has
    no `changed` rows, and a logistic regression no `support`, which lists the optimum's vectors.
    """

    values: Array
    changed: Array | None
    support: Array | None = None
    wrong_support: int = 0

    @property
    def changed_rows(self) -> tuple[int, ...]:
        return () if self.changed is None else tuple(np.flatnonzero(self.changed).tolist())

    def __str__(self) -> str:
        if self.changed is None:
            most = np.abs(self.values[0] - self.values[1]).max()
            words = f"no prediction moves by more than {most:.2g}"
        else:
            words = _changing(int(self.changed.sum()), len(self.changed), "prediction")
        if self.support is None:
            return words
        total = len(self.support)
        if self.wrong_support > total:
            return f"{words}, and so do {counted(self.wrong_support, 'support vector')}"
        return f"{words}, and {_changing(self.wrong_support, total, 'support vector')}"


def _changing(count: int, total: int, noun: str) -> str:
    return f"{count or 'none'} of {counted(total, noun)} change{'s' * (count < 2)}"


@dataclass(frozen=True, eq=False)
class Finding:
    """An audit's report, and its effect on predictions, which is None if no optimum was found."""

    report: AuditReport
    effect: Effect | None


def percent(share: float) -> str:
    """Format a share as a percentage with two significant digits and no exponent."""
    digits = np.format_float_positional(100 * share, 2, fractional=False, trim="-")
    return f"{int(digits):,}%" if digits.isdigit() else f"{digits}%"


def summary_of(evidence: Evidence, dual: float, excess: float, effect: Effect | None) -> str:
    """Write the summary for one problem. Its first sentence says how much any error matters.

    `dual` is the dual value that is reported for the model, or NaN.
    """
    decision, claim, upper = decide(evidence), evidence.claim, evidence.upper
    assert claim is not None
    value = with_gap(claim.value, dual)
    if decision.verdict is Verdict.VERIFIED:
        return f"the model is optimal, at {value}."
    if decision.fault is Fault.BEATEN and upper is not None and effect is not None:
        # No share can be taken of an optimum that is 0 to rounding.
        is_zero = abs(upper.value) <= evidence.tol * evidence.scale
        amount = f"{claim.value - upper.value:.2g}" if is_zero else percent(excess)
        return (
            f"the model's objective is {amount} above {name_of_best(evidence)}, at which "
            f"{effect}. It is {value}, against {figure(upper.value)}."
        )
    failed = ", ".join(failures(evidence.checks))
    fault = f"it fails {failed}" if failed else "rounding errors are too large to confirm its gap"
    hint = " If it was fitted with sample weights, give them." * ("dual_feasibility" in failed)
    is_near = upper is not None and abs(claim.value - upper.value) <= evidence.tol * evidence.scale
    if effect is None or not (is_near and is_settled(evidence)):
        return f"no clearly better model was found, but {fault}. Its objective is {value}.{hint}"
    return (
        f"the model's objective is within tol of the optimum, at which {effect}. "
        f"It is {value}, but {fault}.{hint}"
    )


def is_settled(evidence: Evidence) -> bool:
    """Tell whether the bounds from the audit's own fit meet, so that it is the optimum."""
    upper, lower = evidence.upper, evidence.lower
    return bool(upper and lower and upper.high - lower.low <= evidence.tol * evidence.scale)


def name_of_best(evidence: Evidence) -> str:
    """Return the words for the audit's own fit: "the optimum" only if that is shown."""
    return "the optimum" if is_settled(evidence) else "the best fit that was found"


def mismatch_finding(title: str, mismatch: Mismatch, tol: float) -> Finding:
    """Return the inconclusive finding for a figure that fails on the problem as given."""
    report = mismatch_report(AuditReport, mismatch, MODEL, tol)
    return Finding(replace(report, title=title), None)
