"""The commands and their arguments. CVXPY is loaded only once a command runs."""

import gc
import io
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from duality.cli.commands import check, dual, report, sensitivity, verify
from duality.cli.compare import compare
from duality.cli.prove import prove, recheck
from duality.cli.shared import BAD_INPUT, Json, Output, Solvers, TimeLimit, Tol, complain
from duality.errors import DualityError

_YOUNG_OBJECTS = 200_000

app = typer.Typer(
    help="Derive Lagrangian duals, solve both sides, and check that duality and KKT really hold.",
    epilog="Exit status: 0 verified, 1 any other verdict, 2 bad input.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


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


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


@app.command()
def svm(
    data: Annotated[
        Path | None,
        typer.Argument(
            help="CSV, TSV, xlsx or LIBSVM, compressed or not. Without it, built-in data."
        ),
    ] = None,
    C: Annotated[
        str | None,
        typer.Option(
            "--C",
            "-C",
            metavar="C",
            help="The soft margin's price, 1 by default; or a list: 0.1,1,10.",
        ),
    ] = None,
    hard: Annotated[bool, typer.Option("--hard", help="Use a hard margin.")] = False,
    kernel: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="linear (the default), poly, rbf, sigmoid or precomputed."
        ),
    ] = None,
    gamma: Annotated[str, typer.Option(metavar="VALUE", help="A number, scale or auto.")] = "scale",
    degree: Annotated[int, typer.Option(help="Of the polynomial kernel.")] = 3,
    coef0: Annotated[float, typer.Option(help="The constant in poly and sigmoid.")] = 0.0,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Give the two classes equal total weight.")
    ] = False,
    no_intercept: Annotated[bool, typer.Option("--no-intercept", help="Hold b at 0.")] = False,
    label: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="The label's title, or its number from 0; else the last."
        ),
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The class to set against the rest.")
    ] = None,
    drop: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Leave a column out. Repeatable.")
    ] = None,
    standardize: Annotated[
        bool, typer.Option("--standardize", help="Give each feature mean 0 and variance 1.")
    ] = False,
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Report the accuracy on this file.")
    ] = None,
    solver: Solvers = None,
    cache_size: Annotated[
        float, typer.Option(metavar="MB", help="The memory for kernel values in our solvers.")
    ] = 200,
    wants_proof: Annotated[
        bool, typer.Option("--prove", help="Also prove bounds on the optimum, with no rounding.")
    ] = False,
    proof: Annotated[
        Path | None, typer.Option(metavar="PROOF.json", help="Prove, and save the proof here.")
    ] = None,
    tol: Tol = 1e-6,
    time_limit: TimeLimit = None,
    output: Output = None,
    as_json: Json = False,
) -> int:
    """Solve an SVM's primal and dual, and check that they agree.

    With no solver named, OSQP, ECOS and our own SMO and NEWTON run on small data, and on large
    data one of ours alone.
    """
    from duality.cli.svm import DataOptions, Options, Proving, run

    options = Options(solver, tol, time_limit, output, as_json)
    model = {
        "kernel": kernel,
        "gamma": _number_or_word(gamma),
        "degree": degree,
        "coef0": coef0,
        "class_weight": "balanced" if balanced else None,
        "fit_intercept": not no_intercept,
        "cache_size": cache_size,
    }
    source = DataOptions(data, label, drop or (), positive, standardize, test)
    proving = Proving(proof) if wants_proof or proof else None
    return run(source, C, hard, model, options, proving)


for command in (dual, verify, check, sensitivity, compare, prove, recheck, report):
    app.command()(command)


def main() -> None:
    """Run the command line. An error in the input is one line, and exit status 2."""
    for stream in (sys.stdout, sys.stderr):
        # Mathematics needs Unicode, whatever the locale of a pipe or a Windows console.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Most of a short run is imports, whose objects the collector would walk again and again.
    thresholds = gc.get_threshold()
    gc.set_threshold(_YOUNG_OBJECTS)
    try:
        status = app(sys.argv[1:] or ["--help"], prog_name="duality", standalone_mode=False)
    except typer.TyperException as error:
        complain("error", f"{getattr(error, 'format_message', error.__str__)()} (see --help)")
        status = BAD_INPUT
    except (DualityError, MemoryError) as error:
        complain("error", str(error) or "the problem does not fit in memory")
        status = BAD_INPUT
    finally:
        gc.set_threshold(*thresholds)
    sys.exit(status or 0)


def script() -> None:
    """`main`, in a process that then ends, and so need not collect what it leaves."""
    try:
        main()
    finally:
        gc.freeze()
