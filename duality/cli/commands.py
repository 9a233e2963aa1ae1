"""What each command does. Those with a verdict return the exit status."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from duality.api import verdicts
from duality.api.dual import dualize
from duality.cli.console import output_to_stderr, print_result
from duality.formats.points.matching import in_variables
from duality.formats.points.reading import read_point_file
from duality.formats.problems.reading import read, read_with_dual
from duality.optimality.verdict import Verdict
from duality.render import files
from duality.render.latex import to_latex
from duality.render.terminal import to_text
from duality.report.collection import ReportSet
from duality.report.report import Report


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
    with output_to_stderr():
        document = dualize(read(file))._document(f"The dual of {file.name}")
    if output is not None:
        files.save(output, document, None)
    sys.stdout.write(to_latex(document) if latex else to_text(document) + "\n")


def verify(file: Path, options: Options) -> int:
    with output_to_stderr():
        problem, own = read_with_dual(file)
        report = verdicts.verify(problem, solver=options.solvers, dual=own, **options.limits)
    return deliver(replace(report, title=file.name), options)


def check(file: Path, point: Path, options: Options) -> int:
    with output_to_stderr():
        saved, problem = read_point_file(point), read(file)
        values = in_variables(problem, saved.values)
        report = verdicts.check(problem, values, saved.multipliers, **options.limits)
    return deliver(replace(report, title=f"{file.name} at {point.name}"), options)


def deliver(result: Report | ReportSet, options: Options) -> int:
    """Print first: a file that cannot be written must not cost the result."""
    if options.as_json:
        sys.stdout.write(files.to_json(result._data()))
    else:
        print_result(str(result))
    if options.output is not None:
        result.save(options.output)
    return int(result.verdict is not Verdict.VERIFIED)


def report(file: Path, output: Path | None, as_json: bool) -> None:
    from duality.archive.loading import load

    saved = load(file)
    if output is not None:
        saved.save(output)
    if as_json:
        sys.stdout.write(files.to_json(saved._data()))
    elif output is None:
        print_result(str(saved))
