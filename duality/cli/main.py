"""The commands and their arguments. CVXPY is loaded only once a command runs."""

import io
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from duality.cli.console import BAD_INPUT, complain

app = typer.Typer(
    help="Derive Lagrangian duals, solve both sides, and check that duality and KKT really hold.",
    epilog="Exit status: 0 verified, 1 any other verdict, 2 bad input.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

File = Annotated[
    Path, typer.Argument(help="A Python model file (reading it runs it), or MPS, QPS or SDPA.")
]
Solvers = Annotated[
    list[str] | None,
    typer.Option("--solver", metavar="NAME", help="Solves both sides. Repeat it to compare."),
]
Tol = Annotated[float, typer.Option("--tol", help="The relative accuracy that verified means.")]
TimeLimit = Annotated[
    float | None, typer.Option("--time-limit", metavar="SECONDS", help="Stop solving after this.")
]
Output = Annotated[
    Path | None, typer.Option("-o", "--output", help="Also save as .md, .tex, .txt or .json.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"duality {version('duality-toolkit')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def svm(
    data: Annotated[
        Path | None, typer.Argument(help="A LIBSVM or CSV file. Without one, built-in real data.")
    ] = None,
    C: Annotated[
        float | None, typer.Option("--C", "-C", help="The soft margin's price; 1 by default.")
    ] = None,
    hard: Annotated[bool, typer.Option("--hard", help="Use a hard margin.")] = False,
    kernel: Annotated[str, typer.Option(help="The kernel: linear.")] = "linear",
    label: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="The label's title, or its number from 0; else the last."
        ),
    ] = None,
    solver: Solvers = None,
    tol: Tol = 1e-6,
    time_limit: TimeLimit = None,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Solve an SVM's primal and dual, with OSQP and ECOS by default, and check that they agree."""
    from duality.cli import commands

    options = commands.Options(solver, tol, time_limit, output, as_json)
    raise typer.Exit(commands.svm(data, label, C, hard, kernel, options))


@app.command()
def dual(
    file: File,
    latex: Annotated[bool, typer.Option("--latex", help="Print a LaTeX document.")] = False,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Also save as .md, .tex or .txt.")
    ] = None,
) -> None:
    """Show the derivation of a problem's dual. Nothing is solved."""
    from duality.cli import commands

    commands.dual(file, latex, output)


@app.command()
def verify(
    file: File,
    solver: Solvers = None,
    tol: Tol = 1e-6,
    time_limit: TimeLimit = None,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Solve a problem and its dual, and check duality and the KKT conditions."""
    from duality.cli import commands

    raise typer.Exit(
        commands.verify(file, commands.Options(solver, tol, time_limit, output, as_json))
    )


@app.command()
def check(
    file: File,
    point: Annotated[Path, typer.Option("--point", help="The solution, as JSON, NPZ or CSV.")],
    tol: Tol = 1e-6,
    time_limit: TimeLimit = None,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Judge a solution that came from another program."""
    from duality.cli import commands

    options = commands.Options(None, tol, time_limit, output, as_json)
    raise typer.Exit(commands.check(file, point, options))


def main() -> None:
    from duality.errors import DualityError

    for stream in (sys.stdout, sys.stderr):
        # Mathematics needs Unicode, whatever the locale of a pipe or a Windows console.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status = app(sys.argv[1:] or ["--help"], prog_name="duality", standalone_mode=False)
    except typer.TyperException as error:
        complain("error", f"{getattr(error, 'format_message', error.__str__)()} (see --help)")
        status = BAD_INPUT
    except (DualityError, MemoryError) as error:
        complain("error", str(error) or "the problem does not fit in memory")
        status = BAD_INPUT
    sys.exit(status or 0)
