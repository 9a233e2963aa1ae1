"""What each command does. Those with a verdict return the exit status."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from duality.api import verdicts
from duality.api.dual import dualize
from duality.api.saved import in_variables
from duality.checks.judge import Verdict
from duality.checks.report import Report
from duality.cli.console import show, working
from duality.formats.points import read_point_file
from duality.formats.problems import read, read_with_dual
from duality.render import files
from duality.render.document import Document, Section
from duality.render.latex import to_latex
from duality.render.terminal import to_text


@dataclass(frozen=True)
class Options:
    solvers: Sequence[str] | None
    tol: float
    time_limit: float | None
    output: Path | None
    as_json: bool

    def __post_init__(self) -> None:
        if self.output is not None:
            files.require_writable(self.output)

    @property
    def limits(self) -> dict[str, Any]:
        return {"tol": self.tol, "time_limit": self.time_limit}


def dual(file: Path, latex: bool, output: Path | None) -> None:
    if output is not None:
        files.require_writable(output, suffixes=())
    with working():
        document = dualize(read(file))._document(f"The dual of {file.name}")
    if output is not None:
        files.save(output, document, None)
    sys.stdout.write(to_latex(document) if latex else to_text(document) + "\n")


def verify(file: Path, options: Options) -> int:
    with working():
        problem, own = read_with_dual(file)
        report = verdicts.verify(problem, solver=options.solvers, dual=own, **options.limits)
    return deliver([replace(report, title=file.name)], options)


def check(file: Path, point: Path, options: Options) -> int:
    with working():
        saved, problem = read_point_file(point), read(file)
        values = in_variables(problem, saved.values)
        report = verdicts.check(problem, values, saved.multipliers, **options.limits)
    return deliver([replace(report, title=f"{file.name} at {point.name}")], options)


def deliver(reports: Sequence[Report], options: Options) -> int:
    """Print first: a file that cannot be written must not cost the result."""
    doubtful = [report for report in reports if report.verdict is not Verdict.VERIFIED]
    document = reports[0]._document() if len(reports) == 1 else _joined(reports)

    def data() -> dict[str, Any]:
        if len(reports) == 1:
            return reports[0]._data()
        each = [{"schema": files.SCHEMA, **report._data()} for report in reports]
        return {"verdict": (doubtful or reports)[0].verdict, "reports": each}

    if options.as_json:
        sys.stdout.write(files.to_json(data()))
    else:
        show(f"\n\n{'═' * 100}\n\n".join(map(str, reports)))
    if options.output is not None:
        files.save(options.output, document, data)
    return 1 if doubtful else 0


def _joined(reports: Sequence[Report]) -> Document:
    sections: list[Section] = []
    for document in (report._document() for report in reports):
        sections += [Section(document.title, document.lead), *document.sections]
    lead = tuple(f"{report.title}: {report.verdict}." for report in reports)
    return Document("Support vector machines, both ways", lead, tuple(sections))
