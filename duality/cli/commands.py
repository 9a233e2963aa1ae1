"""What each command does. Those with a verdict return the exit status."""

import math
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
from duality.cli.console import complain, show, working
from duality.errors import InputError
from duality.formats.points import read_point_file
from duality.formats.problems import read, read_with_dual
from duality.render import files
from duality.render.document import Document, Section
from duality.render.latex import to_latex
from duality.render.terminal import to_text
from duality.solve.ladder import is_installed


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


def svm(
    data: Path | None, label: str | None, C: float | None, hard: bool, kernel: str, options: Options
) -> int:
    from duality.formats.datasets import read_dataset
    from duality.svm import verify
    from duality.svm.examples import Example, examples

    if hard and C is not None:
        raise InputError("give --C or --hard, not both")
    C = math.inf if hard else C
    solvers = options.solvers or ["OSQP", "ECOS" if is_installed("ECOS") else "CLARABEL"]
    if not options.solvers and "ECOS" not in solvers:
        complain(
            "note", "ECOS is not installed (no wheels after Python 3.12), so CLARABEL runs instead"
        )
    with working():
        if data is not None:
            dataset = read_dataset(data, label)
            cases = [Example(data.name, dataset.X, dataset.y, 1.0 if C is None else C)]
        elif label is not None:
            raise InputError("--label needs a data file")
        else:
            cases = examples()
            if C is not None:
                cases = [
                    replace(case, C=C) for case in cases if (math.inf == case.C) == (math.inf == C)
                ]
        reports = []
        for case in cases:
            report = verify(
                case.X, case.y, C=case.C, kernel=kernel, solver=solvers, **options.limits
            )
            reports.append(replace(report, title=f"{case.name}. {report.title}"))
    return _deliver(reports, options)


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
    return _deliver([replace(report, title=file.name)], options)


def check(file: Path, point: Path, options: Options) -> int:
    with working():
        saved, problem = read_point_file(point), read(file)
        values = in_variables(problem, saved.values)
        report = verdicts.check(problem, values, saved.multipliers, **options.limits)
    return _deliver([replace(report, title=f"{file.name} at {point.name}")], options)


def _deliver(reports: Sequence[Report], options: Options) -> int:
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
