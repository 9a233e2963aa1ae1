"""Show a sweep's progress on standard error: a bar on a terminal, and plain lines elsewhere."""

import itertools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from duality.runtime.messages import one_line
from duality.study.row import Row


def note(text: str) -> None:
    """Print one line on standard error."""
    print(f"duality: {one_line(text)}", file=sys.stderr, flush=True)


def _describe(row: Row) -> str:
    return one_line(f"{row.problem}, {row.solver}: {row.verdict}")


@contextmanager
def showing_progress(done: int, total: int) -> Iterator[Callable[[Row], None]]:
    """Show progress. It yields the function to call with each new row."""
    if not sys.stderr.isatty():
        counts = itertools.count(done + 1)
        yield lambda row: note(f"[{next(counts)}/{total}] {_describe(row)}")
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        refresh_per_second=4,
        transient=True,
        redirect_stdout=False,
    )
    with bar:
        sweep = bar.add_task("", total=total, completed=done)
        yield lambda row: bar.update(sweep, advance=1, description=_describe(row))
