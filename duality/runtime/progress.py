"""A status line on the terminal, which names the current step of a long run."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

#: A run shows nothing for this many seconds, and then refreshes its line at this interval.
_DELAY, _REFRESH = 2.0, 0.25

_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def report_step(step: str) -> None:
    """Report that a step has begun. Outside `showing_steps` this does nothing."""
    if (listener := _listener.get()) is not None:
        listener(step)


@contextmanager
def showing_steps() -> Iterator[None]:
    """Show the elapsed time and the current step on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    steps, is_over, start = ["reading the problem"], threading.Event(), time.monotonic()

    def show() -> None:
        if is_over.wait(_DELAY):
            return
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("") as status:
            while not is_over.is_set():
                status.update(Text(f"{time.monotonic() - start:.0f} s: {steps[-1]}"))
                is_over.wait(_REFRESH)

    thread, token = threading.Thread(target=show, daemon=True), _listener.set(steps.append)
    thread.start()
    try:
        yield
    finally:
        _listener.reset(token)
        is_over.set()
        thread.join()
