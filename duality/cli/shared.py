"""What the commands share: their common options, and what goes to which output stream."""

import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from duality.runtime.errors import InputError
from duality.runtime.messages import printable

Solvers = Annotated[
    list[str] | None,
    typer.Option("--solver", metavar="NAME", help="A solver to run. Repeat to compare several."),
]
Tol = Annotated[float, typer.Option("--tol", help="The relative tolerance of the checks.")]
TimeLimit = Annotated[
    float | None,
    typer.Option("--time-limit", metavar="SECONDS", help="Stop solving after this long."),
]
Output = Annotated[
    Path | None,
    typer.Option("-o", "--output", help="Also save as .html, .md, .tex, .txt or .json."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
BAD_INPUT = 2
_STYLES = {
    r"\bVERIFIED\b|(?<=  )(verified|pass)\b": "green",
    r"\b(REFUTED|INFEASIBLE|UNBOUNDED|GAP|FAIL)\b": "bold red",
    r"\b(INCONCLUSIVE|STATIONARY)\b": "bold yellow",
}


def print_message(kind: str, message: str) -> None:
    """Print one line on standard error."""
    print(f"duality: {kind}: {printable(message)}", file=sys.stderr)


def print_result(text: str) -> None:
    """Print a result, with its verdicts in colour on a terminal."""
    if not sys.stdout.isatty():
        print(text)
        return
    from rich.console import Console
    from rich.text import Text

    styled = Text(text)
    for pattern, style in _STYLES.items():
        styled.highlight_regex(pattern, style)
    Console(soft_wrap=True).print(styled)


@contextmanager
def output_to_stderr() -> Iterator[None]:
    """Send to standard error whatever a model file or a solver's C code prints, and warnings."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print_message("warning", str(message))
            yield
    finally:
        if os.name == "posix":
            import ctypes

            ctypes.CDLL(None).fflush(None)
        os.dup2(saved, 1)
        os.close(saved)


def require_output(path: Path | None, suffixes: tuple[str, ...] = (".json",)) -> None:
    """Raise if the path for -o could not be written, before any work is done."""
    from duality.report.output.saving import require_writable

    if path is not None:
        require_writable(path, suffixes)


def require_destination(path: Path, suffix: str, what: str, others: Iterable[Path | None]) -> None:
    """Raise if the path for `what` has the wrong suffix, or is one of the command's other files."""
    if path.suffix.lower() != suffix:
        raise InputError(f"cannot write {path}: the suffix of {what} must be {suffix}")
    require_output(path, (suffix,))
    if any(each is not None and each.resolve() == path.resolve() for each in others):
        raise InputError(f"{path} cannot be both {what} and another of the command's files")


def print_and_save(result: Any, output: Path | None, as_json: bool, shown: Any = None) -> None:
    """Print a result and then save it, so that a failure to save does not lose it.

    If `shown` is given, it is printed in place of the result's text.
    """
    if as_json:
        sys.stdout.write(result._json())
    else:
        print_result(str(result if shown is None else shown))
    if output is not None:
        result.save(output)
