"""Sentences and report sections on a fitted SVM's accuracy or error on a data set."""

from dataclasses import replace

import numpy as np

from duality.model.arrays import Array
from duality.paper.typeset.document import Section, Table, figure
from duality.svm.classifier import Classifier
from duality.svm.problem.machine import ONE_CLASS, SVR
from duality.svm.problem.partition import BOUND
from duality.svm.problem.sample import Sample
from duality.svm.svm_report import SvmReport, with_section


def scored_part(name: str, is_scored: Array) -> str:
    """Name the rows of a file that a score covers, so that it never passes for the whole file's."""
    count, size = int(is_scored.sum()), len(is_scored)
    return name if count == size else f"part of {name} ({count:,} of its {size:,} rows)"


def accuracy_sentence(is_right: Array, name: str) -> str:
    """State the share of rows that are classified correctly. `name` names the data."""
    right = int(is_right.sum())
    return (
        f"The accuracy on {name} is {right / len(is_right):.2%}: {right} of {len(is_right)} rows."
    )


def error_sentence(errors: Array, values: Array, name: str) -> str:
    """State a regression's root mean square error, and R² unless the values are all equal."""
    square, variance = float(np.mean(errors**2)), float(np.var(values))
    explained = f", and R² is {1 - square / variance:.4g}" if variance else ""
    return f"The root mean square error on {name} is {figure(square**0.5, 4)}{explained}."


def outlier_sentence(is_outlier: Array, name: str) -> str:
    """State the share of rows that a one-class SVM takes for outliers."""
    count, size = int(is_outlier.sum()), len(is_outlier)
    return f"Of the {size} rows of {name}, {count} are outliers: {count / size:.2%}."


def training_score(sample: Sample, svm: Classifier) -> tuple[float | None, str]:
    """Return the training accuracy, or None without classes, and a sentence on the fit."""
    margins, name = svm.margins[sample.rows], "the training data"
    if svm.kind == SVR:
        return None, error_sentence(sample.machine.epsilon - margins, sample.y, name)
    if svm.kind == ONE_CLASS:
        return None, outlier_sentence(svm.partition[sample.rows] == BOUND, name)
    is_right = (sample.y * margins > 0) == (sample.y > 0)
    return float(is_right.mean()), accuracy_sentence(is_right, name)


def with_test(report: SvmReport, values: Array, y: Array, name: str) -> SvmReport:
    """Return the report with a section on the score on test data, which `name` names.

    `values` has the decision value of each test row, and `y` its label.
    """
    if (svm := report.svm) is None:
        return report
    if svm.kind == SVR:
        return with_section(report, Section("Test", (error_sentence(values - y, y, name),)))
    if svm.kind == ONE_CLASS:
        return with_section(report, Section("Test", (outlier_sentence(values <= 0, name),)))
    said, is_positive, (negative, positive) = values > 0, y == svm.classes[1], map(str, svm.classes)
    rows = tuple(
        (label, *(str(np.sum((is_positive == truth) & (said == each))) for each in (True, False)))
        for label, truth in ((positive, True), (negative, False))
    )
    table = Table(("true class", f"taken for {positive}", f"taken for {negative}"), rows, (1, 2))
    section = Section("Test", (accuracy_sentence(said == is_positive, name), table))
    return replace(with_section(report, section), test_accuracy=float(np.mean(said == is_positive)))
