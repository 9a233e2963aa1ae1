"""The commands on one problem, and `duality report`. CVXPY loads only when one runs."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import duality
from duality.cli.given_problem import (
    File,
    Maximize,
    Minimize,
    Parameters,
    SubjectTo,
    assignments,
    given_problem,
)
from duality.cli.shared import (
    Json,
    Output,
    Solvers,
    TimeLimit,
    Tol,
    output_to_stderr,
    print_and_save,
    require_output,
)
from duality.runtime.errors import InputError
from duality.runtime.progress import showing_steps

if TYPE_CHECKING:
    from duality.paper.typeset.document import Document

_Latex = Annotated[bool, typer.Option("--latex", help="Print a LaTeX document.")]
_Page = Annotated[
    Path | None, typer.Option("-o", "--output", help="Also save as .html, .md, .tex or .txt.")
]


def dual(
    file: File = None,
    minimize: Minimize = None,
    maximize: Maximize = None,
    subject_to: SubjectTo = None,
    parameters: Parameters = None,
    latex: _Latex = False,
    output: _Page = None,
) -> None:
    """Show the derivation of a problem's dual. Nothing is solved."""
    from duality.formats.problems.imported import imported

    require_output(output, suffixes=())
    with output_to_stderr():
        given = given_problem(file, minimize, maximize, subject_to, parameters)
        derived = duality.dualize(given.problem, namespace=given.namespace)
        document = derived._document(f"The dual of {given.name}")
    _show(replace(document, lead=(*document.lead, *imported(given.problem).notes)), latex, output)


def kkt(
    file: File = None,
    minimize: Minimize = None,
    maximize: Maximize = None,
    subject_to: SubjectTo = None,
    parameters: Parameters = None,
    time_limit: TimeLimit = 30,
    latex: _Latex = False,
    output: _Page = None,
) -> None:
    """Show a problem's KKT conditions, and list the points that meet them."""
    from duality.api.conditions import kkt_document

    require_output(output, suffixes=())
    with output_to_stderr():
        given = given_problem(file, minimize, maximize, subject_to, parameters)
        document = kkt_document(given.problem, time_limit)
    _show(document, latex, output)


def _show(document: "Document", latex: bool, output: Path | None) -> None:
    from duality.report.output import saving
    from duality.report.output.latex import to_latex
    from duality.report.output.terminal import to_text

    if output is not None:
        saving.save_document(output, document)
    sys.stdout.write(to_latex(document) if latex else to_text(document) + "\n")


def verify(
    file: File = None,
    minimize: Minimize = None,
    maximize: Maximize = None,
    subject_to: SubjectTo = None,
    parameters: Parameters = None,
    solver: Solvers = None,
    tol: Tol = 1e-6,
    time_limit: TimeLimit = None,
    output: Output = None,
    as_json: Json = False,
    prove: Annotated[
        bool, typer.Option("--prove", help="Also prove bounds on the optimum, in exact arithmetic.")
    ] = False,
) -> int:
    """Solve a problem and its dual, and check duality and the KKT conditions."""
    require_output(output)
    with output_to_stderr(), showing_steps():
        given = given_problem(file, minimize, maximize, subject_to, parameters)
        found = duality.verify(
            given.problem,
            solver=solver,
            dual=given.dual,
            tol=tol,
            time_limit=time_limit,
            prove=prove,
        )
    print_and_save(replace(found, title=given.name), output, as_json)
    return int(found.verdict != "verified" or bool(found.proved and found.proved.reasons))


def check(
    file: File = None,
    minimize: Minimize = None,
    maximize: Maximize = None,
    subject_to: SubjectTo = None,
    parameters: Parameters = None,
    point: Annotated[
        Path | None,
        typer.Option("--point", help="The solution: a solver's file, or JSON, NPZ or CSV."),
    ] = None,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help='In place of --point, such as "x=1, y=2".'),
    ] = None,
    convention: Annotated[
        Literal["lagrangian", "shadow"],
        typer.Option(
            help="The sign convention of multipliers in JSON, NPZ or CSV. "
            "shadow means d(optimum)/d(right side)."
        ),
    ] = "lagrangian",
    tol: Tol = 1e-6,
    time_limit: TimeLimit = None,
    output: Output = None,
    as_json: Json = False,
) -> int:
    """Check a solution that another program found.

    The exit status is 0 if the point is shown to be optimal.
    """
    require_output(output)
    if (point is None) == (at is None):
        raise InputError("give the point once: as a file with --point, or with --at")
    with output_to_stderr(), showing_steps():
        given = given_problem(file, minimize, maximize, subject_to, parameters)
        values = point or assignments(at or (), "--at")
        found = duality.check(
            given.problem, values, convention=convention, tol=tol, time_limit=time_limit
        )
    place = point.name if point else ", ".join(at or ())
    print_and_save(replace(found, title=f"{given.name} at {place}"), output, as_json)
    return int(not found.optimal)


def sensitivity(
    file: File = None,
    minimize: Minimize = None,
    maximize: Maximize = None,
    subject_to: SubjectTo = None,
    parameters: Parameters = None,
    tol: Tol = 1e-6,
    time_limit: TimeLimit = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="Also save as .csv, .html, .md, .tex or .txt."),
    ] = None,
) -> int:
    """Show each constraint's shadow price and its valid range.

    The exit status is 1 if the problem has no optimum.
    """
    require_output(output, suffixes=(".csv",))
    with output_to_stderr():
        given = given_problem(file, minimize, maximize, subject_to, parameters)
        found = duality.sensitivity(given.problem, tol=tol, time_limit=time_limit)
    is_priced = found._rows is not None
    print_and_save(
        replace(found, title=f"Sensitivity of {given.name}"), output if is_priced else None, False
    )
    return int(not is_priced)


def report(
    file: Annotated[Path, typer.Argument(help="A report or comparison that was saved as JSON.")],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="Save as .html, .md, .tex, .txt or .json; else print."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a saved report in another format. Nothing is solved."""
    saved = duality.load(file)
    if output is not None:
        saved.save(output)
    if as_json or output is None:
        print_and_save(saved, None, as_json)
