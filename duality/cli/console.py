"""What goes to standard output, and what to standard error."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from duality.wording import printable

BAD_INPUT = 2
_STYLES = {
    r"\bVERIFIED\b|(?<=  )(verified|pass)\b": "green",
    r"\b(REFUTED|INFEASIBLE|UNBOUNDED|GAP|FAIL)\b": "bold red",
    r"\b(INCONCLUSIVE|STATIONARY)\b": "bold yellow",
}


def complain(kind: str, message: str) -> None:
    """One line on standard error."""
    print(f"duality: {kind}: {printable(message)}", file=sys.stderr)


def print_result(text: str) -> None:
    """With the verdicts in colour, on a terminal."""
    from rich.console import Console
    from rich.text import Text

    styled = Text(text)
    for pattern, style in _STYLES.items():
        styled.highlight_regex(pattern, style)
    Console(soft_wrap=True).print(styled)


@contextmanager
def output_to_stderr() -> Iterator[None]:
    """Whatever a model file or a solver's C code prints goes to standard error meanwhile."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: complain("warning", str(message))
            yield
    finally:
        if os.name == "posix":
            import ctypes

            ctypes.CDLL(None).fflush(None)
        os.dup2(saved, 1)
        os.close(saved)
