"""`duality compare`. CVXPY is loaded only once the command runs."""

from pathlib import Path
from typing import Annotated

import typer

import duality
from duality.cli.shared import (
    Json,
    Solvers,
    Tol,
    output_to_stderr,
    print_and_save,
    print_message,
    require_output,
)
from duality.runtime.errors import InputError

#: What a shell reports for a command that Ctrl-C ended.
INTERRUPTED = 130


def compare(
    files: Annotated[
        list[Path],
        typer.Argument(help="Problem files (reading a Python one runs it), or folders of them."),
    ],
    solver: Solvers = None,
    defaults: Annotated[
        bool, typer.Option("--defaults", help="Judge each solver at its own default settings.")
    ] = False,
    jobs: Annotated[
        int, typer.Option("--jobs", "-j", metavar="N", help="Parallel runs; -1 uses every core.")
    ] = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    tol: Tol = 1e-6,
    time_limit: Annotated[
        float, typer.Option(metavar="SECONDS", help="The limit for each run; inf for none.")
    ] = 60.0,
    results: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Keep finished runs here, and resume from it. With -o R.html it is R.runs.jsonl.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="Also save as .csv, .html, .md, .tex, .txt or .json."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Compare solvers over many problems, checking every claim.

    With no solver named, all the open ones that are installed run.
    """
    if output is not None and results is None and output.name:
        results = output.with_suffix(".runs.jsonl")
    try:
        from duality.study.comparison import SUFFIXES

        require_output(output, SUFFIXES)
        if output and results and results.resolve() == output.resolve():
            raise InputError(f"{output} cannot be both the report and the results file")
        with output_to_stderr():
            comparison = duality.compare(
                files,
                solver or None,
                jobs=jobs,
                defaults=defaults,
                tol=tol,
                time_limit=time_limit,
                scheduler=scheduler,
                results=results,
                progress=True,
            )
    except KeyboardInterrupt:
        print_message(
            "interrupted",
            f"the finished runs are in {results}; run the same command again to resume"
            if results
            else "nothing was saved; with -o PATH or --results FILE, a sweep can resume",
        )
        raise typer.Exit(INTERRUPTED) from None
    print_and_save(comparison, output, as_json)
