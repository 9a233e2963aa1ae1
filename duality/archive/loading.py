"""`duality.load`: a saved JSON report, as the object that saved it. Nothing in it is run."""

import json
from dataclasses import replace
from typing import Any

from cattrs import BaseValidationError, transform_error

from duality.archive.decoding import converter
from duality.errors import InputError
from duality.formats.text import PathLike, decode, read_bytes
from duality.render.document import Document, Plot
from duality.render.files import SCHEMA
from duality.render.terminal import to_text
from duality.report.collection import ReportSet
from duality.report.report import Report
from duality.study.comparison import Comparison
from duality.svm.auditing import AuditReport
from duality.svm.report import SvmReport

#: A report holds several numbers for each row of its problem, so it may be larger than any input.
_MAX_BYTES = 4 * 2**30
_REPORTS = {kind._KIND: kind for kind in (Report, SvmReport, AuditReport)}


def load(path: PathLike) -> Report | ReportSet | Comparison:
    """What `save`, `-o` or `--json` wrote as JSON. It can be saved again in any format."""
    text = decode(path, read_bytes(path, _MAX_BYTES))
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: this is not JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: the JSON is nested too deeply, or has a huge number") from None
    if not isinstance(data, dict) or "schema" not in data or "kind" not in data:
        raise InputError(f"{path}: this is not a report of duality's; it has no schema and kind")
    if data["schema"] != SCHEMA:
        raise InputError(
            f"{path}: the report has schema {data['schema']!r:.20}, and this version reads "
            f"{SCHEMA}; a newer duality may read it"
        )
    try:
        found = _built(data)
        _require_drawable(found._document())
    except BaseValidationError as error:
        raise InputError(f"{path}: the report is damaged: {transform_error(error)[0]}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: the report's parts do not fit together ({error})") from None
    return found


def _built(data: dict[str, Any]) -> Report | ReportSet | Comparison:
    if data["kind"] == "comparison":
        return Comparison.from_data(data)
    if data["kind"] == "set":
        empty = converter().structure({**data, "reports": []}, ReportSet)
        return replace(empty, reports=tuple(map(_report, data["reports"])))
    return _report(data)


def _report(data: dict[str, Any]) -> Report:
    if data["kind"] not in _REPORTS:
        raise InputError(f"there is no kind of report {data['kind']!r:.30}")
    return converter().structure(data, _REPORTS[data["kind"]])


def _require_drawable(document: Document) -> None:
    """Writing it as text tries every table and formula. Plots are not written there."""
    to_text(document)
    for plot in (p for s in document.sections for p in s.parts if isinstance(p, Plot)):
        sizes, surface = [(len(each.x), len(each.y)) for each in plot.series], plot.surface
        if surface is not None:
            sizes += [(len(surface.y), len(surface.values))]
            sizes += [(len(surface.x), len(line)) for line in surface.values]
        if any(a != b for a, b in sizes):
            raise ValueError("a plot's coordinates differ in number")
