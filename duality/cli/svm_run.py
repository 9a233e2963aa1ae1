"""The work of `duality svm`: read the data, fit and verify, then print and save the results."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from numba.core import event

from duality.cli.shared import (
    output_to_stderr,
    print_and_save,
    print_message,
    require_destination,
    require_output,
)
from duality.cli.svm_data import DataOptions, FileFitter, Outcome, fit_examples
from duality.conic.attempts import is_installed
from duality.formats.datasets.training_file import Dataset, read_dataset
from duality.paper.typeset.document import Section
from duality.report.proof import Proof
from duality.report.proved_bounds import with_proved_bounds
from duality.report.report_set import ReportSet
from duality.runtime.errors import InputError
from duality.svm.prediction.model_file import TARGETS, SavedModel, save_model
from duality.svm.problem.machine import NU_SVC, machine_for
from duality.svm.report_sets.class_pairs import pairs_along_C
from duality.svm.report_sets.regularization_path import along_C
from duality.svm.solvers.dispatch import NEWTON, SMO
from duality.svm.svm_proofs import exact_svm, prove_svm, require_provable
from duality.svm.svm_report import SvmReport
from duality.svm.svm_verify import is_small, verify

#: With more classes than this, one of our solvers runs alone on each pair.
_FEW_CLASSES = 4


@dataclass(frozen=True)
class Options:
    """The options that `svm` has in common with `verify`, and where to save the model."""

    solvers: Sequence[str] | None
    tol: float
    time_limit: float | None
    output: Path | None
    as_json: bool
    model_path: Path | None = None


@dataclass(frozen=True)
class Proving:
    """Where a proof is to be saved, and the proofs so far: one for each report."""

    path: Path | None
    proofs: list[Proof] = field(default_factory=list)


def run(
    source: DataOptions,
    C: str | None,
    hard: bool,
    model: dict[str, Any],
    options: Options,
    proving: Proving | None = None,
) -> int:
    """Solve, print, save, and return the exit status. `model` has more arguments for `verify`."""
    require_output(options.output)
    machine = machine_for(**{key: model[key] for key in ("kind", "nu", "epsilon", "loss")})
    if hard and C is not None:
        raise InputError("give --C or --hard, not both")
    if machine.has_nu and (hard or C is not None):
        raise InputError(f"the kind {machine.kind} has --nu in the place of --C and --hard")
    values = [math.inf] if hard else [] if C is None else _values_of_C(C)
    data = on_file = None
    if source.path is not None:
        reading: dict[str, Any] = {"drop": source.drop, "standardize": source.standardize}
        data = read_dataset(source.path, source.label, target=TARGETS[machine.kind], **reading)
        on_file, values = FileFitter(data, source, machine), values or [1.0]
    model = model | {"kind": machine.kind, "kernel": _kernel(model["kernel"], data)}
    model |= {"tol": options.tol, "time_limit": options.time_limit}
    has_pairs = on_file is not None and on_file.has_pairs
    if proving is not None:
        require_provable(model)
    _require_savable(source, options, proving.path if proving else None, len(values), has_pairs)
    if not options.solvers and not is_installed("ECOS"):
        missing = "ECOS is not installed (no wheels after Python 3.12)"
        print_message("note", f"{missing}, so CLARABEL runs instead")
    is_many = has_pairs and data is not None and len(data.encoding.classes) > _FEW_CLASSES
    solve = partial(_verify_one, named=options.solvers, is_many=is_many, proving=proving)
    with output_to_stderr(), _announcing_compilation():
        if on_file is None:
            name, outcomes = fit_examples(source, values, model, solve)
        else:
            name, outcomes = on_file.name, [on_file.fit(model | {"C": C}, solve) for C in values]
    proofs = [] if proving is None else proving.proofs
    result = _combine_outcomes(name, values, outcomes, proofs)
    print_and_save(
        result,
        options.output,
        options.as_json,
        _drop_warnings(result, on_file.warnings if on_file else []),
    )
    if proving is not None and proving.path is not None:
        proofs[0].save(proving.path)
    if options.model_path is not None and data is not None:
        if (predictor := outcomes[0].predictor) is None:
            print_message(
                "warning", f"there is no fit to save, so {options.model_path} is not written"
            )
        else:
            save_model(options.model_path, SavedModel(predictor, data.encoding, result.verdict))
    is_unproved = any(proof.reasons or proof.upper == math.inf for proof in proofs)
    return int(result.verdict != "verified" or is_unproved)


def _kernel(named: str | None, data: Dataset | None) -> str:
    """Return the kernel that was named, or else the one that the file calls for."""
    if data is None or not data.is_kernel:
        return "linear" if named is None else named
    if named is not None and named.lower() != "precomputed":
        raise InputError(f"the file holds a precomputed kernel, so --kernel {named} does not apply")
    return "precomputed"


def _require_savable(
    source: DataOptions, options: Options, proof: Path | None, values: int, has_pairs: bool
) -> None:
    """Raise if the proof or the model could not be saved. `values` counts the values of C."""
    others, one_C = [source.path, source.test, options.output], "a single value of C"
    if proof is not None:
        require_destination(proof, ".json", "the proof", [*others, options.model_path])
        if values != 1 or has_pairs:
            needed = "two classes, or --positive" if has_pairs else one_C
            raise InputError(f"--proof saves the proof of one SVM, so it needs {needed}")
    if options.model_path is not None:
        require_destination(options.model_path, ".json", "the model", others)
        if source.path is None or values != 1:
            raise InputError(f"--save needs {'a data file' if source.path is None else one_C}")


def _combine_outcomes(
    name: str, values: list[float], outcomes: list[Outcome], proofs: list[Proof]
) -> SvmReport | ReportSet:
    """Combine the outcomes for all values of C into one report or set of reports."""
    results = [each.result for each in outcomes]
    reports = [each for each in results if isinstance(each, SvmReport)]
    sets = [each for each in results if isinstance(each, ReportSet)]
    if len(values) > 1 and sets:
        whole = pairs_along_C(name, values, sets, [each.scores for each in outcomes])
    elif len(values) > 1 or sets:
        whole = sets[0] if sets else along_C(name, values, reports)
    else:
        summary = f"the two are {' and '.join(report.verdict for report in reports)}."
        both = ReportSet("Support vector machines, both ways", summary, (*reports,))
        return reports[0] if len(reports) == 1 else both
    if not proofs:
        return whole
    lines, (first, *others) = [line for each in proofs for line in each._lines()], whole.sections
    return replace(whole, sections=(first, Section("Proved bounds", tuple(lines)), *others))


def _drop_warnings(result: SvmReport | ReportSet, said: list[str]) -> SvmReport | ReportSet:
    """Remove the warnings that standard error has already shown. A saved report keeps them."""
    if isinstance(result, SvmReport):
        return replace(result, notes=tuple(note for note in result.notes if note not in said))
    sections = (
        replace(each, parts=tuple(part for part in each.parts if part not in said))
        for each in result.sections
    )
    return replace(result, sections=tuple(sections))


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


def _verify_one(
    X: Any,
    y: Any,
    rows: int,
    model: dict[str, Any],
    named: Sequence[str] | None,
    is_many: bool,
    proving: Proving | None,
) -> SvmReport:
    """Verify one SVM with the `named` solvers or the default ones, and prove it if asked."""
    is_linear, solvers = model["kernel"].lower() == "linear", named
    ours = [SMO, NEWTON] if is_linear and model["kind"] != NU_SVC else [SMO]
    if not named and is_small(rows, X.shape[1], is_linear):
        second = "ECOS" if is_installed("ECOS") else "CLARABEL"
        solvers = ours[-1:] if is_many else ["OSQP", second, *ours]
    report = verify(X, y, **model, solver=solvers, verbose=True)
    if proving is None:
        return report
    proving.proofs.append(prove_svm(exact_svm(X, y, model), report, model["time_limit"]))
    return with_proved_bounds(report, proving.proofs[-1])


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    """Prints one note when Numba starts to compile."""

    has_spoken = False

    def on_start(self, _: object) -> None:
        if not self.has_spoken:
            print_message("note", "compiling our solvers; this takes about 20 s, and only once")
        self.has_spoken = True

    def on_end(self, _: object) -> None:
        """Do nothing. Numba requires this method."""


@contextmanager
def _announcing_compilation() -> Iterator[None]:
    with event.install_listener("numba:compile", _CompilationNotice()):
        yield
