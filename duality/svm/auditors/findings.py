"""What an audit finds, and the sentence that says whether it matters."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from duality.model.arrays import Array
from duality.optimality.checks import failures
from duality.optimality.evidence import Evidence
from duality.optimality.verdict import Fault, Verdict, decide
from duality.render.document import figure
from duality.svm.classifier import Classifier
from duality.svm.report import SvmReport
from duality.wording import counted

MODEL = "the model"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AuditReport(SvmReport):
    """The values, checks, point and `svm` are the model's. `optimum` is the best classifier.

    `gap` is the model's own relative duality gap. `excess` is how far its objective is above
    `optimal_value`, relatively, and `distance` is ‖w − w*‖/‖w*‖. `false_support` has the rows that
    it takes for support vectors and are shown not to be, and `missing_support` the converse.
    `changed_predictions` has the rows that the optimum puts in another class.

    With several problems, as for each pair of classes or each fold, `pairs` has a report on each.
    The values are then their sums, and the relative figures are their worst.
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
    """What would change, were the model its optimum.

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
    """A report, and the effect unless no optimum was found."""

    report: AuditReport
    effect: Effect | None


def percent(share: float) -> str:
    """A share as a percentage of two digits, with no exponent."""
    digits = np.format_float_positional(100 * share, 2, fractional=False, trim="-")
    return f"{int(digits):,}%" if digits.isdigit() else f"{digits}%"


def summary_of(evidence: Evidence, excess: float, effect: Effect | None) -> str:
    """The summary for one problem. Its first sentence says how much a fault matters."""
    decision, claim = decide(evidence), evidence.claim
    assert claim is not None
    if decision.verdict is Verdict.VERIFIED:
        return f"the model is optimal, at {figure(claim.value)}."
    if decision.fault is Fault.BEATEN and evidence.upper is not None and effect is not None:
        best = "the optimum" if _is_settled(evidence) else "the best that was found"
        return (
            f"the model's objective is {percent(excess)} above {best}, at which {effect}. It is "
            f"{figure(claim.value)}, against {figure(evidence.upper.value)}."
        )
    failed = ", ".join(failures(evidence.checks)) or "strong_duality"
    hint = " If it was fitted with sample weights, give them." * ("dual_feasibility" in failed)
    if effect is None or not _is_settled(evidence):
        return f"no clearly better model was found, but it fails {failed}.{hint}"
    return (
        f"the model's objective is within tol of the optimum, at which {effect}. "
        f"But it fails {failed}.{hint}"
    )


def _is_settled(evidence: Evidence) -> bool:
    """Whether the bounds of our own fit meet."""
    upper, lower = evidence.upper, evidence.lower
    return bool(upper and lower and upper.high - lower.low <= evidence.tol * evidence.scale)
