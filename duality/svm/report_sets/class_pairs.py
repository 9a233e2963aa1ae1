"""Several classes, as an SVM for each pair: the arguments for each, and one report on all."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from duality.judge.verdict import Verdict
from duality.model.arrays import Array
from duality.paper.typeset.document import Section, Table, figure
from duality.report.report_set import ReportSet
from duality.svm.kernels.kernel import kernel_for
from duality.svm.prediction.accuracy import accuracy_sentence
from duality.svm.prediction.one_vs_one import pair_classes
from duality.svm.problem.arguments import as_points, class_factors
from duality.svm.svm_report import SvmReport

#: A table of true against predicted classes is shown for at most this many.
_TABLED = 12


@dataclass(frozen=True, eq=False)
class Score:
    """The true and the predicted classes of some data, which has this `name`."""

    name: str
    y: Array
    predicted: Array


def pair_settings(
    X: Any, y: Array, weights: Array, settings: Mapping[str, Any]
) -> Iterator[dict[str, Any]]:
    """Yield the arguments of `verify` for each pair. γ and class weights come from all rows."""
    classes, codes = np.unique(y, return_inverse=True)
    named = (settings[key] for key in ("kernel", "gamma", "degree", "coef0"))
    shared = {**settings, "gamma": kernel_for(as_points(X), weights, *named).gamma}
    if settings["class_weight"] is not None:
        factors = class_factors(settings["class_weight"], classes, codes, weights)
        shared["class_weight"] = dict(zip(classes.tolist(), factors.tolist(), strict=True))
    for sides in pair_classes(len(classes)).T:
        own = weights * np.isin(codes, sides)
        yield shared | {"sample_weight": own, "positive": classes[sides[1]].item()}


def pair_names(classes: Array) -> list[str]:
    """Return the name of each pair, such as "a against b"."""
    return [
        f"{positive} against {negative}"
        for negative, positive in classes[pair_classes(len(classes))].T
    ]


def combine_pairs(
    title: str, classes: Array, reports: Sequence[SvmReport], scores: Sequence[Score]
) -> ReportSet:
    """Combine the pairs' reports into one, with the accuracy of their votes."""
    headers = ("classes", "verdict", "primal", "dual", "margin", "support vectors")
    named = list(zip(pair_names(classes), reports, strict=True))
    table = Table(headers, tuple(_row(*each) for each in named), (2, 3, 4, 5))
    faults = [f"{name}: {r.summary}" for name, r in named if r.verdict is not Verdict.VERIFIED]
    shared = [note for note in reports[0].notes if all(note in r.notes for r in reports)]
    sections = [Section("Each pair of classes", (table, *faults, *shared))]
    if own := [f"{name}: {note}" for name, r in named for note in r.notes if note not in shared]:
        sections.append(Section("Notes on single pairs", tuple(own), detail=True))
    if scores:
        parts = (part for each in scores for part in _confusion(classes, each))
        sections.insert(0, Section("The votes of the pairs", tuple(parts)))
    if (origin := reports[0].provenance) is not None:
        settings = {k: v for k, v in origin.settings.items() if k != "positive class"}
        sections.append(replace(origin, settings=settings).section())
    passed = len(reports) - len(faults)
    summary = f"{passed} of the {len(reports)} pairs of classes are solved to a verified optimum."
    return ReportSet(title, summary, tuple(reports), tuple(sections))


def _row(name: str, report: SvmReport) -> tuple[str, ...]:
    head = (name, str(report.verdict), figure(report.primal_value), figure(report.dual_value))
    if (svm := report.svm) is None:
        return (*head, "–", "–")
    return (*head, figure(svm.margin if svm.margin < np.inf else None, 6), str(len(svm.support)))


def _confusion(classes: Array, score: Score) -> list[str | Table]:
    sentence = accuracy_sentence(score.predicted == score.y, score.name)
    if len(classes) > _TABLED:
        return [sentence]
    rows = tuple(
        (str(true), *(str(np.sum((score.y == true) & (score.predicted == c))) for c in classes))
        for true in classes
    )
    headers = ("true class", *(f"as {each}" for each in classes))
    return [sentence, Table(headers, rows, tuple(range(1, len(headers))))]


def pairs_along_C(
    name: str, values: Sequence[float], sets: Sequence[ReportSet], scores: Sequence[Sequence[Score]]
) -> ReportSet:
    """Combine the results of `combine_pairs` for several `values` of C into one report."""
    names = [each.name for each in max(scores, key=len)]
    headers = ("C", "verdict", *(f"accuracy on {each}" for each in names))
    rows, faults = [], []
    for C, whole, own in zip(values, sets, scores, strict=True):
        shares = [f"{np.mean(each.predicted == each.y):.2%}" for each in own] or ["–"] * len(names)
        rows.append((f"{C:g}", str(whole.verdict), *shares))
        if whole.verdict is not Verdict.VERIFIED:
            faults.append(f"C = {C:g}: {whole.summary}")
    sections = [Section("Along C", (Table(headers, tuple(rows), (0, 2, 3)), *faults))]
    for C, whole in zip(values, sets, strict=True):
        sections += [replace(s, title=f"C = {C:g}. {s.title}", detail=True) for s in whole.sections]
    passed = len(sets) - len(faults)
    summary = f"{passed} of the {len(sets)} values of C are solved to a verified optimum."
    reports = tuple(report for whole in sets for report in whole.reports)
    return ReportSet(f"{name}, along C", summary, reports, tuple(sections))
