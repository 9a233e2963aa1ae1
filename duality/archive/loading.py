"""`duality.load`: rebuild a report or comparison from its JSON. No code in the file is run."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from duality.archive.saved_formulas import SavedMath, restored
from duality.formats.text import PathLike, read_json
from duality.model.arrays import Array
from duality.paper.typeset.document import Display, Document, Part, Plot, Section, Table
from duality.paper.typeset.notation import Math
from duality.report.named_point import NamedPoint
from duality.report.output.serialization import (
    CONVERTER,
    SCHEMA,
    array_from_data,
    from_data,
    reader_of,
)
from duality.report.output.terminal import to_text
from duality.report.report import Report
from duality.report.report_set import ReportSet
from duality.report.results import ConstraintResult
from duality.runtime.errors import InputError
from duality.study.comparison import Comparison
from duality.svm.classifier import Classifier
from duality.svm.model_audit import AuditReport
from duality.svm.svm_report import SvmReport

#: A report holds several numbers for each row of its problem, so it may be larger than any input.
_MAX_BYTES = 4 * 2**30
_REPORTS = {kind._KIND: kind for kind in (Report, SvmReport, AuditReport)}


@dataclass(frozen=True)
class _Printed:
    """The parts that a live report computes on demand, and that a file stores in full."""

    sections: tuple[Section, ...] = ()
    problems: Table | None = None


def load(path: PathLike) -> Report | ReportSet | Comparison:
    """Load a result that `save`, `-o` or `--json` wrote as JSON.

    Parameters
    ----------
    path : str or path-like
        The JSON file. No code in it is run.

    Returns
    -------
    Report, set of reports, or Comparison
        The kind of object that was saved. It can be saved again in any format.

    Raises
    ------
    DualityError
        If the file is not such a result, is damaged, or has a newer schema.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import duality
    >>> x = cp.Variable()
    >>> duality.verify(cp.Problem(cp.Minimize(x), [x >= 2])).save("report.json")
    >>> report = duality.load("report.json")
    >>> print(report.verdict, round(report.primal_value, 6))
    verified 2.0
    """
    data = read_json(path, _MAX_BYTES)
    if not isinstance(data, dict) or "schema" not in data or "kind" not in data:
        raise InputError(f"{path}: this is not a report of duality's; it has no schema and kind")
    if data["schema"] != SCHEMA:
        raise InputError(
            f"{path}: the report has schema {data['schema']!r:.20}, and this version reads "
            f"{SCHEMA}; a newer duality may read it"
        )
    try:
        found = Comparison.from_data(data) if data["kind"] == "comparison" else _report(data)
        _require_drawable(found._document())
    except InputError as error:
        raise InputError(f"{path}: the report is damaged: {error}") from None
    except (
        LookupError,
        TypeError,
        ValueError,
        ArithmeticError,
        AttributeError,
        RecursionError,
    ) as error:
        raise InputError(f"{path}: the report's parts do not fit together ({error})") from None
    return found


def _report(data: dict[str, Any]) -> Any:
    if data["kind"] == "set":
        empty = from_data({**data, "reports": []}, ReportSet)
        return replace(empty, reports=tuple(map(_report, data["reports"])))
    if data["kind"] not in _REPORTS:
        raise InputError(f"there is no kind of report {data['kind']!r:.30}")
    printed = from_data(data, _Printed)
    report = from_data(data, _REPORTS[data["kind"]])
    return replace(report, _sections=printed.sections, _problems=printed.problems)


def _require_drawable(document: Document) -> None:
    """Raise if the document cannot be written. Text output skips plots, so check those apart."""
    to_text(document)
    for plot in (p for s in document.sections for p in s.parts if isinstance(p, Plot)):
        sizes, surface = [(len(each.x), len(each.y)) for each in plot.series], plot.surface
        if surface is not None:
            sizes += [(len(surface.y), len(surface.values))]
            sizes += [(len(surface.x), len(line)) for line in surface.values]
        if any(a != b for a, b in sizes):
            raise ValueError("a plot's coordinates differ in number")


def _part(data: Any, _: object) -> Any:
    """Read a part of a section. Its class is known by a key that only that class has."""
    kinds = {"lines": Display, "headers": Table, "series": Plot}
    if isinstance(data, str):
        return data
    return CONVERTER.structure(data, kinds[(kinds.keys() & data).pop()])


def _cell(data: Any, _: object) -> str | Math:
    return data if isinstance(data, str) else CONVERTER.structure(data, Math)


def _point(data: Any, _: object) -> NamedPoint:
    return NamedPoint({name: array_from_data(value) for name, value in data.items()})


def _labels(data: list[Any], _: object) -> Array:
    """Read class labels. A string stays a string, even "inf"."""
    return np.array(data, dtype=None if len({*map(type, data)}) == 1 else object)


def _constraint(data: Any, kind: type) -> Any:
    """Read a constraint's result. A multiplier with one part is saved without its list."""
    parts = [data["multiplier"]] if data["parts"] == 1 else data["multiplier"]
    return _read_constraint({**data, "multiplier": parts}, kind)


CONVERTER.register_structure_hook(
    Math, lambda data, _: restored(CONVERTER.structure(data, SavedMath))
)
CONVERTER.register_structure_hook(Part, _part)
CONVERTER.register_structure_hook(str | Math, _cell)
CONVERTER.register_structure_hook(NamedPoint, _point)
CONVERTER.register_structure_hook(
    Classifier, reader_of(Classifier, classes=_labels, partition=_labels)
)
_read_constraint = reader_of(ConstraintResult)
CONVERTER.register_structure_hook(ConstraintResult, _constraint)
CONVERTER.register_structure_hook(
    AuditReport, reader_of(AuditReport, pairs=lambda data, _: tuple(map(_report, data)))
)
