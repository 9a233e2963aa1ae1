"""The report on an SVM, and the sentences and sections that it adds to a general `Report`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from duality.judge.verdict import Verdict
from duality.model.arrays import Array
from duality.paper.typeset.document import Axis, Plot, Section, Table, figure
from duality.report import tables
from duality.report.named_point import NamedPoint
from duality.report.report import Report
from duality.report.results import ConstraintResult
from duality.report.tables import entries
from duality.runtime.messages import abridged, counted
from duality.svm.classifier import Classifier
from duality.svm.problem.gap import Fit
from duality.svm.problem.machine import NU_SVC, ONE_CLASS, SLACKS, SVC, SVR, Machine
from duality.svm.problem.partition import BOUND, FREE, UNDECIDED
from duality.svm.problem.sample import Sample
from duality.svm.solvers.dispatch import NEWTON, SMO
from duality.svm.solvers.watch import Progress
from duality.svm.svm_plots import alpha_against_margin, convergence

_LISTED = 20
_WITHOUT_W = {
    SVC: "all points get one class and the margin is undefined",
    SVR: "the function is a constant",
}


@dataclass(frozen=True, eq=False)
class SideResult:
    """The classifier that one solver found on one `side`: the primal, the dual, or both."""

    solver: str
    side: str
    margin: float
    b: float
    w: Array | None
    partition: Array | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SvmReport(Report):
    """The result of `svm.verify`: a `Report`, with the fitted SVM.

    Its `point` has `w`, and those of `b`, `rho`, `xi` and `zeta` that the kind of SVM has. With a
    kernel, `beta` = y∘α takes the place of `w`.

    Attributes
    ----------
    svm : Classifier or None
        The fitted SVM, or `None` if there is none.
    overlap : tuple of int
        The rows that rule out a hard margin: with some weights, those of each class average to
        the same point.
    history : tuple
        From the built-in solvers, records of `iteration`, `primal` and `dual`: the best bounds
        on the optimum during the run.
    features : tuple of str
        The names of X's columns, from a file or a DataFrame.
    training_accuracy, test_accuracy : float or None
        With classes, the share of rows that are classified correctly: in the training data, and
        in the file given to `duality svm --test`.
    boundary : Plot or None
        The data of the decision boundary's plot for two features, or of a regression's for one.
        With no hard margin, it has the classes' hulls.

    Examples
    --------
    >>> import duality
    >>> report = duality.svm.verify([[0], [1], [2]], [1, -1, 1], C=float("inf"))
    >>> print(report.verdict, report.overlap, report.svm)
    infeasible (0, 1, 2) None
    """

    svm: Classifier | None = None
    overlap: tuple[int, ...] = ()
    history: tuple[Progress, ...] = ()
    features: tuple[str, ...] = ()
    test_accuracy: float | None = None
    training_accuracy: float | None = None
    boundary: Plot | None = None
    _answers: tuple[SideResult, ...] = ()
    _KIND: ClassVar[str] = "svm"

    def _plots(self) -> list[Plot]:
        plots = [] if self.boundary is None else [self.boundary]
        if self.boundary is not None and len(self.features) in (1, 2):
            x, y, *_ = *map(Axis, self.features), self.boundary.y
            plots = [replace(self.boundary, x=x, y=y)]
        plots += [] if self.svm is None else alpha_against_margin(self.svm)
        ours = next((run.solver for run in self.runs if run.solver in (SMO, NEWTON)), SMO)
        return [*plots, *super()._plots(), *convergence(self.history, ours)]


def rows_text(rows: Array | tuple[int, ...]) -> str:
    """Format the first few row numbers, with their count if there are more."""
    return abridged([*rows], _LISTED) or "none"


def noun_of(found: Classifier) -> str:
    """Return the word for the fitted function: "classifier", or "function" in a regression."""
    return "function" if found.kind == SVR else "classifier"


def with_gap(value: float, dual: float) -> str:
    """Format a value, with its distance from the dual's value if that is known."""
    gap = abs(value - dual)
    return figure(value) + (f", with a gap of {gap:.1g}" if np.isfinite(gap) else "")


def verified_summary(primal: float, dual: float, found: Classifier) -> str:
    """Write the summary of a verified SVM."""
    held, count = "strong duality and the KKT conditions hold", len(found.support)
    alone = f"the {counted(count, 'support vector')} alone give{'s' * (count == 1)}"
    vectors = f"{alone} the {noun_of(found)}" if count else "no row is a support vector"
    return f"the optimum is {with_gap(primal, dual)}; {held}, and {vectors}."


def require_margin(report: SvmReport, machine: Machine) -> None:
    """Raise if the report shows that a kind with a ν has its optimum at w = 0.

    With a C, such an optimum still has a meaningful b. With a ν, b and ρ are 0 too.
    """
    found = report.svm if report.verdict is Verdict.VERIFIED else None
    if machine.has_nu and found is not None and np.isinf(found.margin):
        raise machine.no_margin(found.classes)


def point_of(sample: Sample, fit: Fit) -> NamedPoint:
    """Return the fit as w, b, ρ and ξ. With a kernel, β takes the place of w = Σ βᵢφ(xᵢ)."""
    values = (
        {"beta": sample.spread(sample.machine.net(fit.beta))} if fit.w is None else {"w": fit.w}
    )
    if sample.machine.kind != ONE_CLASS:
        values["b"] = np.asarray(fit.b - fit.shift)
    if sample.mass is not None:
        values["rho"] = np.asarray(fit.rho)
    shortfalls = () if sample.is_hard else fit.shortfalls.reshape(-1, len(sample.y))
    return NamedPoint(values | dict(zip(SLACKS, map(sample.spread, shortfalls), strict=False)))


def remarks(found: Classifier) -> tuple[str, ...]:
    """Return notes on what is not unique or not defined in the classifier."""
    low, high = found.b_interval
    others, notes = "w is unique, but another optimal α may have other support vectors.", []
    if low < high:
        whose = " of one class" if found.kind == NU_SVC else ""
        notes.append(
            f"b is not unique: no support vector{whose} is free, "
            f"so every b from {low:.6g} to {high:.6g} is optimal. The midpoint is used."
        )
    if np.isinf(found.margin) and found.kind in _WITHOUT_W:
        notes.append(f"w is 0, so {_WITHOUT_W[found.kind]}.")
    if found.alpha_is_unique is None:
        notes.append(
            "α may not be unique: the points that may lie on the margin are not shown to be "
            f"affinely independent. {others}"
        )
    elif not found.alpha_is_unique:
        notes.append(f"α is not unique: the points on the margin are affinely dependent. {others}")
    return tuple(notes)


def classifier_section(
    answers: Sequence[SideResult], best: Classifier, score: str, is_optimal: bool
) -> Section:
    """Tabulate each solver's primal and dual answers. `score` is a sentence on the accuracy."""
    kinds = (FREE, BOUND, UNDECIDED)

    def row(each: SideResult) -> tuple[str, ...]:
        margin = figure(each.margin if each.margin < np.inf else None, 7)
        counts = ["" if each.partition is None else str(np.sum(each.partition == k)) for k in kinds]
        cells = each.solver, each.side, margin, figure(each.b, 7), *counts
        return cells if each.w is None else (*cells, entries(each.w, 2))

    rows = tuple(map(row, answers))
    width, b = "1/‖w‖" if best.kind == SVR else "margin", "−ρ" if best.kind == ONE_CLASS else "b"
    headers = ("solver", "from", width, b, *kinds, "w")[: len(rows[0])]
    vectors = (
        "The support vectors"
        if is_optimal
        else "This fit is not shown to be optimal. Its rows with α ≠ 0"
    )
    words = f"{score} {vectors}, counting rows from 0, are {rows_text(best.support)}."
    if best.kind in (SVC, NU_SVC):
        words = f"Class {best.classes[1]} is positive and class {best.classes[0]} negative. {words}"
    if is_optimal and len(best.undecided):
        words += (
            " The gap cannot tell whether these rows are on the margin or just beside it: "
            f"{rows_text(best.undecided)}."
        )
    return Section(noun_of(best).capitalize(), (Table(headers, rows, (2, 3, 4, 5, 6)), words))


def with_features(report: SvmReport, names: Sequence[str]) -> SvmReport:
    """Add the names of X's columns to the report, and a table of w's largest entries by name."""
    report, w = replace(report, features=tuple(names)), report.svm and report.svm.w
    if not isinstance(w, np.ndarray) or len(w) != len(names) or not w.any():
        return report
    order = np.argsort(-np.abs(w), kind="stable")[:_LISTED]
    table = Table(("feature", "w"), tuple((names[j], figure(w[j], 7)) for j in order), (1,))
    more = [f"These are the {_LISTED} largest of {len(w):,} entries."] if len(w) > _LISTED else []
    return with_section(report, Section("Weights", (table, *more)))


def with_section(report: SvmReport, section: Section) -> SvmReport:
    """Insert a section after the report's first."""
    return replace(report, _sections=(report.sections[0], section, *report.sections[1:]))


def fit_gap_section(results: Sequence[ConstraintResult], fit: Fit, is_closed: bool) -> Section:
    """Tabulate the largest terms of a fit's duality gap."""
    rest = "b" if fit.problem.mass is None else "b, ρ" if fit.problem.has_intercept else "ρ"
    residuals = zip(fit.stationarity, ["stationarity residual"] * 2, ("w", rest), strict=True)
    return tables.gap_section(results, residuals, is_closed)
