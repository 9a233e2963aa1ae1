"""What `duality svm` does."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numba.core import event

from duality.cli.shared import complain, deliver, output_to_stderr, require_output
from duality.errors import InputError
from duality.formats.datasets.reading import Dataset, read_dataset
from duality.proof.reporting import with_proved_bounds
from duality.proof.result import Proof
from duality.render.document import Section
from duality.render.files import require_writable
from duality.report.collection import ReportSet
from duality.solve.attempts import is_installed
from duality.svm.examples import examples
from duality.svm.path import along_C
from duality.svm.proofs import exact_svm, prove_svm, require_provable
from duality.svm.report import SvmReport, with_test
from duality.svm.solvers.training import NEWTON, SMO
from duality.svm.verification import is_small, verify


@dataclass(frozen=True)
class DataOptions:
    """Where the data comes from, and how it is to be read."""

    path: Path | None
    label: str | None
    drop: Sequence[str]
    positive: str | None
    standardize: bool
    test: Path | None


@dataclass(frozen=True)
class Options:
    """The options that `svm` has in common with `verify`."""

    solvers: Sequence[str] | None
    tol: float
    time_limit: float | None
    output: Path | None
    as_json: bool


@dataclass(frozen=True)
class Proving:
    """Where a proof is to be saved, and the proofs so far: one for each report."""

    path: Path | None
    proofs: list[Proof] = field(default_factory=list)


#: Takes X, y, the number of rows that count, and arguments for `verify`.
Solve = Callable[[Any, Any, int, dict[str, Any]], SvmReport]


def run(
    source: DataOptions,
    C: str | None,
    hard: bool,
    model: dict[str, Any],
    options: Options,
    proving: Proving | None = None,
) -> int:
    """Solve, print and save. Returns the exit status. `model` has more arguments for `verify`."""
    require_output(options.output)
    if hard and C is not None:
        raise InputError("give --C or --hard, not both")
    values = [math.inf] if hard else [] if C is None else _values_of_C(C)
    data = None
    if source.path is not None:
        data = read_dataset(
            source.path, source.label, drop=source.drop, standardize=source.standardize
        )
    model = {**model, "kernel": _kernel(model["kernel"], data)}
    if proving is not None:
        require_provable(model)
        is_single = len(values) == 1 or (not values and source.path is not None)
        _require_savable(proving.path, is_single, options.output)
    if not options.solvers and not is_installed("ECOS"):
        missing = "ECOS is not installed (no wheels after Python 3.12)"
        complain("note", f"{missing}, so CLARABEL runs instead")
    solve = partial(_verified, options=options, proving=proving)
    with output_to_stderr(), _announcing_compilation():
        if source.path is None or data is None:
            name, reports = _on_examples(source, values, model, solve)
        else:
            name, reports = _on_file(source.path, data, source, values or [1.0], model, solve)
    proofs = [] if proving is None else proving.proofs
    result = _together(name, values, reports, proofs)
    deliver(result, options.output, options.as_json)
    if proving is not None and proving.path is not None:
        proofs[0].save(proving.path)
    is_unproved = any(proof.reasons or proof.upper == math.inf for proof in proofs)
    return int(result.verdict != "verified" or is_unproved)


def _kernel(named: str | None, data: Dataset | None) -> str:
    """The kernel that was named, or else the one that the file calls for."""
    if data is None or not data.is_kernel:
        return "linear" if named is None else named
    if named is not None and named.lower() != "precomputed":
        raise InputError(f"the file holds a precomputed kernel, so --kernel {named} does not apply")
    return "precomputed"


def _require_savable(path: Path | None, is_single: bool, output: Path | None) -> None:
    if path is None:
        return
    if path.suffix.lower() != ".json":
        raise InputError(f"cannot write {path}: a proof's suffix must be .json")
    if not is_single:
        raise InputError("--proof saves the proof of one SVM, so give one --C, or --hard")
    require_writable(path)
    if output is not None and output.resolve() == path.resolve():
        raise InputError(f"{path} cannot be both the report and the proof")


def _together(
    name: str, values: list[float], reports: list[SvmReport], proofs: list[Proof]
) -> SvmReport | ReportSet:
    if len(values) > 1:
        along = along_C(name, values, reports)
        if not proofs:
            return along
        lines = tuple(line for proof in proofs for line in proof._lines())
        first, *others = along.sections
        return replace(along, sections=(first, Section("Proved bounds", lines), *others))
    verdicts = " and ".join(report.verdict for report in reports)
    both = ReportSet("Support vector machines, both ways", f"the two are {verdicts}.", (*reports,))
    return reports[0] if len(reports) == 1 else both


def _values_of_C(text: str) -> list[float]:
    try:
        values = [float(each) for each in text.split(",")]
    except ValueError:
        raise InputError(
            f"--C takes a number, or several with commas between, not {text}"
        ) from None
    if bad := [each for each in values if not each > 0]:
        raise InputError(f"C must be a positive number, or inf for the hard margin, not {bad[0]:g}")
    return sorted(set(values))


def _verified(
    X: Any, y: Any, rows: int, model: dict[str, Any], options: Options, proving: Proving | None
) -> SvmReport:
    is_linear, solvers = model["kernel"].lower() == "linear", options.solvers
    if not solvers and is_small(rows, X.shape[1], is_linear):
        second = "ECOS" if is_installed("ECOS") else "CLARABEL"
        solvers = ["OSQP", second, SMO, NEWTON] if is_linear else ["OSQP", second, SMO]
    limits: dict[str, Any] = {"tol": options.tol, "time_limit": options.time_limit}
    report = verify(X, y, **model, **limits, solver=solvers, verbose=True)
    if proving is None:
        return report
    proving.proofs.append(prove_svm(exact_svm(X, y, model), report, options.time_limit))
    return with_proved_bounds(report, proving.proofs[-1])


def _on_examples(
    source: DataOptions, values: list[float], model: dict[str, Any], solve: Solve
) -> tuple[str, list[SvmReport]]:
    """Both at their own C, or the one that suits the least C given."""
    for flag in ("label", "drop", "positive", "test"):
        if getattr(source, flag):
            raise InputError(f"--{flag} needs a data file")
    cases, reports = examples(source.standardize), []
    cases = [case for case in cases if not values or math.isinf(case.C) == math.isinf(values[0])]
    for case in cases:
        for C in values or [case.C]:
            report = solve(case.X, case.y, len(case.y), {**model, "C": C})
            reports.append(replace(report, title=f"{case.name}. {report.title}"))
    return cases[0].name, reports


def _on_file(
    path: Path,
    data: Dataset,
    source: DataOptions,
    values: list[float],
    model: dict[str, Any],
    solve: Solve,
) -> tuple[str, list[SvmReport]]:
    """Both files are read before anything is solved, so that a fault in either shows at once."""
    notes = _warned(path, data)
    test = None if source.test is None else data.read_test(source.test)
    notes += [] if source.test is None or test is None else _warned(source.test, test)
    positive = None if source.positive is None else data.class_named(source.positive)
    if (count := len(np.unique(data.y))) != 2 and (positive is None or count < 2):
        found = (
            "one class" if count == 1 else f"{count} classes; --positive sets one against the rest"
        )
        raise InputError(
            f"{path}: an SVM needs two classes, and the labels have {found}. "
            "If they are in another column, name it with --label"
        )
    name, reports = path.name + (", standardized" if source.standardize else ""), []
    for C in values:
        settings = {**model, "C": C, "positive": positive, "sample_weight": data.kept}
        report = solve(data.X, data.y, int(data.kept.sum()), settings)
        if source.test is not None and test is not None and report.svm is not None:
            is_positive = test.y[test.kept] == report.svm.classes[1]
            report = with_test(report, test.X[test.kept], is_positive, source.test.name)
        title, said = f"{name}. {report.title}", (*report.notes, *notes)
        reports.append(replace(report, title=title, notes=said, features=data.features))
    return name, reports


def _warned(path: Path, data: Dataset) -> list[str]:
    notes = [f"{path.name}: {note}" for note in data.notes]
    for note in notes:
        complain("warning", note)
    return [f"{note.rstrip('.')}." for note in notes]


class _Announcer(event.Listener):  # type: ignore[misc]
    has_spoken = False

    def on_start(self, _: object) -> None:
        if not self.has_spoken:
            complain("note", "compiling our solvers; later runs reuse the result")
        self.has_spoken = True

    def on_end(self, _: object) -> None:
        """Nothing more is said."""


@contextmanager
def _announcing_compilation() -> Iterator[None]:
    with event.install_listener("numba:compile", _Announcer()):
        yield
