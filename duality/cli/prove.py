"""`duality prove` and `duality recheck`. CVXPY is loaded only where there is a model to read."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import duality
from duality.cli.given_problem import (
    File,
    Maximize,
    Minimize,
    Parameters,
    SubjectTo,
    given_problem,
)
from duality.cli.shared import (
    Json,
    TimeLimit,
    output_to_stderr,
    print_and_save,
    print_message,
    require_output,
)
from duality.formats.text import read_bytes
from duality.runtime.errors import InputError
from duality.runtime.progress import showing_steps

if TYPE_CHECKING:
    from duality.judge.proof.checker import Program, Statement, Svm
    from duality.judge.proof.tree.program import Factorable

_MAX_BYTES = 2**30
_DATA = "For an SVM's data file: the same as was given to `duality svm`."


def prove(
    file: File = None,
    minimize: Minimize = None,
    maximize: Maximize = None,
    subject_to: SubjectTo = None,
    parameters: Parameters = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            help="Save the proof as .json or .vipr, or its statement as .html, .md or .tex.",
        ),
    ] = None,
    time_limit: TimeLimit = None,
    as_json: Json = False,
    reading: Annotated[
        Literal["float", "decimal"],
        typer.Option(help="decimal takes 0.1 for 1/10, and 0.3333333333333333 for 1/3."),
    ] = "float",
) -> int:
    """Prove bounds on the global optimum, in exact arithmetic.

    The exit status is 1 if a side could not be proved, or the search did not finish.
    """
    require_output(output, (".json", ".vipr"))
    with output_to_stderr(), showing_steps():
        given = given_problem(file, minimize, maximize, subject_to, parameters)
        proof = duality.prove(given.problem, time_limit=time_limit, reading=reading)
    print_and_save(proof, output, as_json)
    return int(bool(proof.reasons))


def recheck(
    proof: Annotated[Path, typer.Argument(help="A proof that was saved as JSON.")],
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[MODEL]",
            help="The model (reading a Python one runs it), or the SVM's data, that it is about.",
        ),
    ] = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="The same as MODEL.")] = None,
    label: Annotated[str | None, typer.Option(metavar="COLUMN", help=_DATA)] = None,
    positive: Annotated[str | None, typer.Option(metavar="LABEL", help=_DATA)] = None,
    drop: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help=_DATA)] = None,
    standardize: Annotated[bool, typer.Option("--standardize", help=_DATA)] = False,
) -> None:
    """Check a proof file, with no solver. Nothing in it is run.

    The exit status is 0 if it is valid, 1 if it is not, and 2 if it is malformed.
    """
    from duality.judge.proof import checker
    from duality.judge.proof.tree import proof_file
    from duality.report.proof_statement import claim, dual_claim, subject

    if file is not None and model is not None:
        raise InputError("give the model once: as the second argument, or with --model")
    file = file or model
    try:
        data, remarks = checker.read_json(read_bytes(proof, _MAX_BYTES)), tuple[str, ...]()
        problem: Program | Svm | Factorable
        if isinstance(data, dict) and data.get("format") == proof_file.FORMAT:
            read_as, problem, bounds = proof_file.examine(data)
            statement, remarks = checker.Statement(1, read_as), dual_claim(problem, bounds)
            lower, upper = bounds[:2]
        else:
            statement, problem, lower, upper = checker.examine(data)
    except checker.Malformed as error:
        raise InputError(f"{proof}: {error}") from None
    except checker.Invalid as error:
        print(f"INVALID: {error}.")
        raise typer.Exit(1) from None
    reading = {"label": label, "positive": positive, "drop": drop or (), "standardize": standardize}
    if any(reading.values()) and (file is None or not isinstance(problem, checker.Svm)):
        raise InputError("--label, --positive, --drop and --standardize need an SVM's data file")
    about = "It was not compared with any model or data."
    if file is not None:
        if not _matches_file(statement, problem, file, reading):
            print(f"INVALID: the proof holds, but it is not about {file}.")
            raise typer.Exit(1)
        what = "points and labels" if isinstance(problem, checker.Svm) else "numbers"
        how = "floating point" if statement.reading == "float" else "decimals and simple fractions"
        about = f"Its {what} are exactly those of {file}, as that is read into {how}."
    elif statement.reading == "decimal":
        about += " It says that its numbers were read as decimals and simple fractions."
    print(f"VALID: {claim(problem, lower, upper)}.", *remarks)
    print(f"The problem in the file is {subject(problem)}.\n{about}")


def _matches_file(
    statement: "Statement",
    problem: "Program | Svm | Factorable",
    file: Path,
    reading: dict[str, Any],
) -> bool:
    """Tell whether the proof's problem has exactly the numbers of the model or data in `file`."""
    from duality.formats.datasets.training_file import read_dataset
    from duality.formats.problems.other_tools import as_problem
    from duality.judge.proof.checker import Program, Svm
    from duality.judge.proof.translation.factorable import factorable_program
    from duality.judge.proof.translation.translator import Translator
    from duality.report.proof_statement import is_lifted

    with output_to_stderr():
        if isinstance(problem, Program):
            translator = Translator(statement.reading, is_lifted(problem), statement.version)
            return translator.program(duality.read(file)) == problem
        if not isinstance(problem, Svm):
            return (
                factorable_program(as_problem(duality.read(file)), statement.reading).program
                == problem
            )
        from duality.svm.svm_proofs import exact_svm

        label, positive = reading.pop("label"), reading.pop("positive")
        data = read_dataset(file, label, **reading)
        if data.missing:
            print_message("warning", f"{file.name}: {data.missing}. Such rows are left out")
        named = None if positive is None else data.class_named(positive)
        given = exact_svm(data.X, data.y, {"positive": named, "sample_weight": data.kept}).problem
        return (given.points, given.labels) == (problem.points, problem.labels)
