"""`duality dual`, `verify`, `check` and `report`. CVXPY is loaded only once one of them runs."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import duality
from duality.cli.shared import (
    File,
    Json,
    Output,
    Solvers,
    TimeLimit,
    Tol,
    deliver,
    output_to_stderr,
    require_output,
)


def dual(
    file: File,
    latex: Annotated[bool, typer.Option("--latex", help="Print a LaTeX document.")] = False,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Also save as .html, .md, .tex or .txt.")
    ] = None,
) -> None:
    """Show the derivation of a problem's dual. Nothing is solved."""
    from duality.render import files
    from duality.render.latex import to_latex
    from duality.render.terminal import to_text

    require_output(output, suffixes=())
    with output_to_stderr():
        document = duality.dualize(duality.read(file))._document(f"The dual of {file.name}")
    if output is not None:
        files.save_document(output, document)
    sys.stdout.write(to_latex(document) if latex else to_text(document) + "\n")


def verify(
    file: File,
    solver: Solvers = None,
    tol: Tol = 1e-6,
    time_limit: TimeLimit = None,
    output: Output = None,
    as_json: Json = False,
) -> int:
    """Solve a problem and its dual, and check duality and the KKT conditions."""
    from duality.formats.problems.reading import read_with_dual

    require_output(output)
    with output_to_stderr():
        problem, own = read_with_dual(file)
        found = duality.verify(problem, solver=solver, dual=own, tol=tol, time_limit=time_limit)
    deliver(replace(found, title=file.name), output, as_json)
    return int(found.verdict != "verified")


def check(
    file: File,
    point: Annotated[Path, typer.Option("--point", help="The solution, as JSON, NPZ or CSV.")],
    tol: Tol = 1e-6,
    time_limit: TimeLimit = None,
    output: Output = None,
    as_json: Json = False,
) -> int:
    """Judge a solution that came from another program."""
    from duality.formats.points.matching import in_variables
    from duality.formats.points.reading import read_point_file

    require_output(output)
    with output_to_stderr():
        saved, problem = read_point_file(point), duality.read(file)
        values = in_variables(problem, saved.values)
        found = duality.check(problem, values, saved.multipliers, tol=tol, time_limit=time_limit)
    deliver(replace(found, title=f"{file.name} at {point.name}"), output, as_json)
    return int(found.verdict != "verified")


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
        deliver(saved, None, as_json)
