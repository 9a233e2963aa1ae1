"""`duality dual`, `verify`, `check`, `sensitivity` and `report`. CVXPY loads only when one runs."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

import duality
from duality.cli.shared import (
    File,
    Json,
    Output,
    Solvers,
    TimeLimit,
    Tol,
    output_to_stderr,
    print_and_save,
    require_output,
)
from duality.runtime.progress import showing_steps


def dual(
    file: File,
    latex: Annotated[bool, typer.Option("--latex", help="Print a LaTeX document.")] = False,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Also save as .html, .md, .tex or .txt.")
    ] = None,
) -> None:
    """Show the derivation of a problem's dual. Nothing is solved."""
    from duality.formats.problems.imported import imported
    from duality.report.output import saving
    from duality.report.output.latex import to_latex
    from duality.report.output.terminal import to_text

    require_output(output, suffixes=())
    with output_to_stderr():
        problem = duality.read(file)
        document = duality.dualize(problem)._document(f"The dual of {file.name}")
    document = replace(document, lead=(*document.lead, *imported(problem).notes))
    if output is not None:
        saving.save_document(output, document)
    sys.stdout.write(to_latex(document) if latex else to_text(document) + "\n")


def verify(
    file: File,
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
    from duality.formats.problems.problem_file import read_with_dual

    require_output(output)
    with output_to_stderr(), showing_steps():
        problem, own = read_with_dual(file)
        found = duality.verify(
            problem, solver=solver, dual=own, tol=tol, time_limit=time_limit, prove=prove
        )
    print_and_save(replace(found, title=file.name), output, as_json)
    return int(found.verdict != "verified" or bool(found.proved and found.proved.reasons))


def check(
    file: File,
    point: Annotated[
        Path, typer.Option("--point", help="The solution: a solver's file, or JSON, NPZ or CSV.")
    ],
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
    with output_to_stderr(), showing_steps():
        found = duality.check(
            duality.read(file), point, convention=convention, tol=tol, time_limit=time_limit
        )
    print_and_save(replace(found, title=f"{file.name} at {point.name}"), output, as_json)
    return int(not found.optimal)


def sensitivity(
    file: File,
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
        found = duality.sensitivity(duality.read(file), tol=tol, time_limit=time_limit)
    is_priced = found._rows is not None
    print_and_save(
        replace(found, title=f"Sensitivity of {file.name}"), output if is_priced else None, False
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
