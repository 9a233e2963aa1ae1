"""The commands and their arguments. CVXPY is loaded only once a command runs."""

import gc
import io
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from duality.cli.commands import check, dual, kkt, report, sensitivity, verify
from duality.cli.compare import compare
from duality.cli.predict import predict
from duality.cli.prove import prove, recheck
from duality.cli.shared import BAD_INPUT, print_message
from duality.cli.svm_command import svm
from duality.runtime.errors import DualityError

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


for command in (
    svm,
    predict,
    dual,
    kkt,
    verify,
    check,
    sensitivity,
    compare,
    prove,
    recheck,
    report,
):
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
        sys.stdout.flush()
    except typer.TyperException as error:
        print_message("error", f"{getattr(error, 'format_message', error.__str__)()} (see --help)")
        status = BAD_INPUT
    except (DualityError, MemoryError) as error:
        print_message("error", str(error) or "the problem does not fit in memory")
        status = BAD_INPUT
    except OSError as error:
        where = error.filename or "cannot write the output"
        print_message("error", f"{where}: {error.strerror or error}")
        _discard_output()
        status = BAD_INPUT
    finally:
        gc.set_threshold(*thresholds)
    sys.exit(status or 0)


def _discard_output() -> None:
    """Drop whatever standard output cannot take, or Python would fail on it again at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def script() -> None:
    """Run `main` as the whole process, and skip the garbage collection at exit."""
    try:
        main()
    finally:
        gc.freeze()
