"""Passing Ctrl-C (SIGINT) from compiled solvers to Python, and from Python to them."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from duality.conic.answer import SolverError
from duality.runtime.deadline import Deadline

#: OSQP, SCS and ECOS each install a handler for SIGINT, and then restore the one that they found.
#: Two at once could leave a solver's handler installed permanently.
_HANDLER = threading.Lock()


def pass_on() -> None:
    """Hand a SIGINT that a solver caught to the program's own handler."""
    signal.raise_signal(signal.SIGINT)


@contextmanager
def own_handler(deadline: Deadline) -> Iterator[None]:
    """Wait until no other thread is in a solver that handles SIGINT itself."""
    if not _HANDLER.acquire(timeout=min(deadline.left + 1e-3, threading.TIMEOUT_MAX)):
        raise SolverError("another thread had the solver until the time limit")
    try:
        yield
    finally:
        _HANDLER.release()


@contextmanager
def deferred() -> Iterator[Callable[[], bool]]:
    """Postpone SIGINT until the block ends, and yield a function that tells whether one has come.

    A solver's callback polls that function, since an exception raised there would be swallowed.
    """
    heard: list[int] = []
    own = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(own):
        yield lambda: False
        return
    signal.signal(signal.SIGINT, lambda number, _: heard.append(number))
    try:
        yield lambda: bool(heard)
    finally:
        signal.signal(signal.SIGINT, own)
        if heard:
            pass_on()
