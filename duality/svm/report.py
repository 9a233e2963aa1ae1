"""What a Report on an SVM holds beyond the generic one."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from duality.checks.describe import entries
from duality.checks.report import Report
from duality.model.arrays import Array
from duality.render.document import Section, Table, figure
from duality.svm.sample import Sample
from duality.svm.support import BOUND, FREE, OUTSIDE, Support


@dataclass(frozen=True, eq=False)
class Classifier:
    """Recovered from α: the sign of w·z + b picks `classes[1]` if positive, else `classes[0]`.

    `support` holds the ascending 0-based input rows with α > 0. `partition` gives each row as
    outside, free or bound. Every b in `b_interval` is optimal. `margin` is 1/‖w‖.
    """

    w: Array
    b: float
    alpha: Array
    margin: float
    classes: Array
    support: Array
    partition: Array
    b_interval: tuple[float, float]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SvmReport(Report):
    """`svm` is None without a classifier. `overlap` has the rows that rule out a hard margin."""

    svm: Classifier | None = None
    overlap: tuple[int, ...] = ()


def classifier(sample: Sample, support: Support) -> Classifier:
    """In the user's coordinates and rows."""
    shift, length = float(support.w @ sample.centre), float(np.linalg.norm(support.w))
    return Classifier(
        w=support.w,
        b=support.b - shift,
        alpha=sample.spread(support.alpha),
        margin=1 / length if length else np.inf,
        classes=sample.classes,
        support=sample.rows[support.kinds != OUTSIDE],
        partition=sample.spread(support.kinds.astype("U7"), OUTSIDE),
        b_interval=(support.b_interval[0] - shift, support.b_interval[1] - shift),
    )


def rows_text(rows: Array | tuple[int, ...], most: int = 20) -> str:
    return ", ".join(map(str, rows[:most])) + f", … ({len(rows)} in all)" * (len(rows) > most)


def remarks(found: Classifier, support: Support) -> tuple[str, ...]:
    low, high = found.b_interval
    said = {
        f"No support vector is free, so every b from {low:.6g} to {high:.6g} is optimal. "
        "The midpoint is used.": low < high,
        "w is 0, so all points get one class and the margin is undefined.": not found.w.any(),
        "α may not be unique: the points on the margin are not affinely independent. w is "
        "unique, but another optimal α may have other support vectors.": not support.is_unique,
    }
    return tuple(text for text, applies in said.items() if applies)


def classifier_section(reports: Mapping[str, SvmReport], best: Classifier) -> Section:
    """Each solver's primal answer beside what its dual answer gives."""
    rows: list[tuple[str, ...]] = []
    for solver, report in reports.items():
        if (found := report.svm) is not None:
            w, b = report.point["w"], float(report.point["b"])
            counts = [str(np.sum(found.partition == kind)) for kind in (FREE, BOUND)]
            margin = 1 / np.linalg.norm(w) if found.w.any() and w.any() else None
            rows.append((solver, "primal", figure(margin, 7), figure(b, 7), "", "", entries(w, 3)))
            margin = found.margin if found.w.any() else None
            rows.append(
                (
                    solver,
                    "dual",
                    figure(margin, 7),
                    figure(found.b, 7),
                    *counts,
                    entries(found.w, 3),
                )
            )
    table = Table(
        ("solver", "from", "margin", "b", "free", "bound", "w"), tuple(rows), (2, 3, 4, 5)
    )
    negative, positive = best.classes
    return Section(
        "Classifier",
        (
            table,
            f"Class {positive} is positive and class {negative} negative. The support vectors, "
            f"counting rows from 0, are {rows_text(best.support)}.",
        ),
    )
