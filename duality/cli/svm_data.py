"""Fitting what `duality svm` was given: a file, or the built-in examples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from duality.cli.shared import print_message
from duality.cli.svm_examples import examples
from duality.formats.datasets.labels import look_alikes
from duality.formats.datasets.training_file import Dataset
from duality.report.report_set import ReportSet
from duality.runtime.deadline import Deadline
from duality.runtime.errors import InputError
from duality.runtime.messages import listed
from duality.svm.prediction.accuracy import scored_part, with_test
from duality.svm.prediction.predictor import Predictor
from duality.svm.problem.arguments import as_points
from duality.svm.problem.machine import ONE_CLASS, Machine
from duality.svm.report_sets.class_pairs import Score, combine_pairs, pair_names, pair_settings
from duality.svm.svm_report import SvmReport, with_features

#: More classes than this are more likely a regression's values, or the wrong column.
_MOST_CLASSES = 100
#: A function of X, y, the number of rows that have weight, and arguments for `verify`.
Solve = Callable[[Any, Any, int, dict[str, Any]], SvmReport]


@dataclass(frozen=True)
class DataOptions:
    """Where the data comes from, and how it is to be read."""

    path: Path | None
    label: str | None
    drop: Sequence[str]
    positive: str | None
    standardize: bool
    test: Path | None
    skip_incomplete: bool


@dataclass(frozen=True, eq=False)
class Outcome:
    """The fit at one C. Several classes have a report on each pair, and `scores` of their votes."""

    result: SvmReport | ReportSet
    predictor: Predictor | None = None
    scores: Sequence[Score] = ()


def fit_examples(
    source: DataOptions, values: list[float], model: dict[str, Any], solve: Solve
) -> tuple[str, list[Outcome]]:
    """Fit the examples: each at its own C, or else the one that suits the least C given."""
    for flag in ("label", "drop", "positive", "test", "skip_incomplete"):
        if getattr(source, flag):
            raise InputError(f"--{flag.replace('_', '-')} needs a data file")
    cases, outcomes = examples(source.standardize, model["kind"]), []
    if len(cases) > 1 and values:
        cases = [case for case in cases if math.isinf(case.C) == math.isinf(values[0])]
    for case in cases:
        report = None
        for C in values or [case.C]:
            report = solve(case.X, case.y, len(case.X), {**model, "C": C, "start": report})
            titled = replace(report, title=f"{case.name}. {report.title}")
            outcomes.append(Outcome(with_features(titled, case.features)))
    return cases[0].name, outcomes


class FileFitter:
    """Fits SVMs to a data file. A test file is read first, so that its errors show at once."""

    def __init__(self, data: Dataset, source: DataOptions, machine: Machine) -> None:
        assert source.path is not None
        self.name = scored_part(source.path.name, data.kept)
        self.name += ", standardized" if source.standardize else ""
        self.warnings = _accept(source.path, data, source)
        self._data, self._machine, self._test = data, machine, None
        if source.test is not None:
            test = data.read_test(source.test)
            self._test = scored_part(source.test.name, test.kept), test
            self.warnings += _accept(source.test, test, source)
        if alike := look_alikes(data.encoding.classes):
            raise InputError(
                f"{source.path}: the labels {listed(alike)} look alike; spell them the same if "
                "they are one class, or else rename them"
            )
        self._positive = None if source.positive is None else data.class_named(source.positive)
        self._classes, self._last = np.array(data.encoding.classes), dict[int, SvmReport]()
        self.has_pairs = len(self._classes) > 2 and self._positive is None
        if machine.has_classes and (fault := self._fault_in_classes(source)):
            hint = "" if source.label else ". If the labels are in another column, use --label"
            raise InputError(f"{source.path}: {fault}{hint}")

    def _fault_in_classes(self, source: DataOptions) -> str:
        count, kind = len(self._classes), self._classes.dtype.kind
        if count < 2:
            return "the labels have one class, where two are needed; --kind one-class takes none"
        is_many = count > min(_MOST_CLASSES, max(10, self._data.kept.sum() / 2))
        if not self.has_pairs or not (is_many or kind == "f"):
            return ""
        advice = "--kind svr fits a regression, and " if kind in "if" else ""
        return (
            f"the labels have {count} different values, which do not look like classes (the limit "
            f"is {_MOST_CLASSES}); {advice}--positive sets one against the rest"
        )

    def fit(self, model: dict[str, Any], solve: Solve) -> Outcome:
        """Fit with these arguments for `verify`. Each SVM is warm-started from its last fit."""
        data, model = self._data, _as_if_centred(self._data, self._machine, model)
        if self.has_pairs:
            return self._fit_pairs(model, solve)
        settings = model | {"positive": self._positive, "sample_weight": data.kept}
        report = self._fit_one(0, settings, solve)
        predictor = self._predictor([report])
        if self._test is not None and predictor is not None:
            name, test = self._test
            values = predictor.decisions(as_points(test.X[test.kept]), test.beyond[test.kept])[:, 0]
            report = with_test(report, values, test.y[test.kept], name)
        return Outcome(replace(report, title=f"{self.name}. {report.title}"), predictor)

    def _fit_one(self, number: int, settings: dict[str, Any], solve: Solve) -> SvmReport:
        data, rows = self._data, np.count_nonzero(settings["sample_weight"])
        y = None if data.encoding.target == "none" else data.y
        report = solve(data.X, y, int(rows), settings | {"start": self._last.get(number)})
        self._last[number] = report
        report = replace(report, notes=(*report.notes, *self.warnings))
        return report if data.is_kernel else with_features(report, data.features)

    def _fit_pairs(self, model: dict[str, Any], solve: Solve) -> Outcome:
        data, names, deadline = (
            self._data,
            pair_names(self._classes),
            Deadline.after(model["time_limit"]),
        )
        reports = []
        for number, settings in enumerate(pair_settings(data.X, data.y, data.kept * 1.0, model)):
            if model["time_limit"] is not None:
                settings["time_limit"] = max(deadline.left, 1e-9)
            report = self._fit_one(number, settings, solve)
            reports.append(replace(report, title=f"{names[number]}. {report.title}"))
        predictor, scores = self._predictor(reports), []
        for name, each in [("the training data", data), *filter(None, [self._test])]:
            if predictor is not None:
                found = predictor.predict(each.X[each.kept], each.beyond[each.kept])
                scores.append(Score(name, each.y[each.kept], found))
        machine = self._machine.named(model["C"])
        kernel = (
            ""
            if predictor is None or predictor.kernel.name == "linear"
            else f", {predictor.kernel}"
        )
        size = f"{data.kept.sum()} points, {len(self._classes)} classes"
        title = f"{self.name}. {machine}{kernel}: {size}"
        return Outcome(combine_pairs(title, self._classes, reports, scores), predictor, scores)

    def _predictor(self, reports: list[SvmReport]) -> Predictor | None:
        svms = [report.svm for report in reports if report.svm is not None]
        return (
            Predictor.of(svms, self._data.X, self._classes) if len(svms) == len(reports) else None
        )


def _accept(path: Path, data: Dataset, source: DataOptions) -> list[str]:
    """Print the warnings on a file, and return them as a report's notes.

    Leaving out a row changes the problem, or what a score covers, so the user must ask for that.
    """
    if data.missing and not source.skip_incomplete:
        raise InputError(
            f"{path}: {data.missing}. Fill in the values, leave out their columns with --drop, "
            "or leave out those rows with --skip-incomplete"
        )
    left_out = [f"--skip-incomplete leaves rows out: {data.missing}"] if data.missing else []
    notes = [f"{path.name}: {note}" for note in (*data.notes, *left_out)]
    for note in notes:
        print_message("warning", note)
    return [f"{note.rstrip('.')}." for note in notes]


def _as_if_centred(data: Dataset, machine: Machine, model: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments that give the standardized data's SVM, if it could only be scaled.

    A shift changes no distance, and a free intercept absorbs it from a linear function. Any other
    SVM would change, and is refused.
    """
    if data.encoding.scaling is None or data.encoding.scaling.mean is not None:
        return model
    kernel = model["kernel"].lower()
    if kernel == "linear" and model["fit_intercept"] and machine.kind != ONE_CLASS:
        return model
    if kernel != "rbf":
        raise InputError(
            "the data is too large for --standardize to centre it, and this SVM depends on the "
            "centring; omit --standardize, or use the RBF kernel, or a linear SVM with a free b"
        )
    if model["gamma"] != "scale":
        return model
    X = data.X[data.kept]
    # Once centred, each feature that is not constant has variance 1 about a common mean of 0.
    varying = (X.max(axis=0) - X.min(axis=0)).count_nonzero()
    return model | {"gamma": 1 / max(varying, 1)}
