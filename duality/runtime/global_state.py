"""Temporary changes to the calling program's global state, as thread-safe context managers.

They cover the recursion limit, the garbage collector, BLAS threads, warnings and standard output.
Python's own context managers save such state and restore it, so from several threads at once they
leave behind whatever the last one happened to save. Here the threads that use a change are counted,
and the last to finish undoes it.
"""

import gc
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np


class Shared:
    """A change that the first thread to enter makes, and the last to leave undoes."""

    def __init__(self, change: Callable[[], AbstractContextManager[Any]]) -> None:
        self._change, self._lock = change, threading.RLock()
        self._users, self._undo = 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._change())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()


@contextmanager
def _set(variable: ContextVar[bool]) -> Iterator[None]:
    token = variable.set(True)
    try:
        yield
    finally:
        variable.reset(token)


# The recursion limit

_deepest = 0


@Shared
@contextmanager
def _stack() -> Iterator[None]:
    own = sys.getrecursionlimit()
    raise_recursion_limit(0)
    try:
        yield
    finally:
        if sys.getrecursionlimit() == _deepest:
            sys.setrecursionlimit(own)


def raise_recursion_limit(frames: int) -> None:
    """Raise the recursion limit to at least `frames`, in this `deep_stack` and all later ones."""
    global _deepest
    if frames > sys.getrecursionlimit():
        _deepest = frames
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _deepest))


@contextmanager
def deep_stack() -> Iterator[None]:
    """Raise the recursion limit to what the deepest expression so far has needed."""
    with _stack:
        yield


# The garbage collector


@Shared
@contextmanager
def _no_collector() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause the cycle collector while many nodes are made, none of which is garbage.

    It would walk them again and again, and make the time grow faster than the problem.
    """
    with _stack, _no_collector:
        yield


# Threads of BLAS

#: Importing threadpoolctl sets this environment variable, which child processes would inherit.
_OPENMP_SWITCH = "KMP_DUPLICATE_LIB_OK"


@cache
def blas() -> Any:
    """Return threadpoolctl's controller of NumPy's and SciPy's BLAS libraries."""
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the libraries are listed)

    was_set = _OPENMP_SWITCH in os.environ
    from threadpoolctl import ThreadpoolController

    if not was_set:
        os.environ.pop(_OPENMP_SWITCH, None)
    return ThreadpoolController().select(user_api="blas")


one_blas_thread = Shared(lambda: blas().limit(limits=1))


# Warnings

_is_quiet = ContextVar("is_quiet", default=False)


class _WhileQuiet:
    """A warning filter's pattern, which matches every warning of a thread inside `quietly`."""

    #: scikit-learn copies each filter to its workers by this text. There it matches nothing.
    pattern = "(?!)"

    def match(self, _: str) -> bool:
        return _is_quiet.get()


_FILTER: Any = ("ignore", _WhileQuiet(), Warning, None, 0)


@Shared
@contextmanager
def _filter() -> Iterator[None]:
    filters: Any = warnings.filters
    filters.insert(0, _FILTER)
    try:
        yield
    finally:
        # Another thread may have put a copy of the list in its place.
        lists: list[Any] = [filters, warnings.filters]
        for each in lists:
            with suppress(ValueError):
                each.remove(_FILTER)


@contextmanager
def quietly() -> Iterator[None]:
    """Ignore this thread's warnings. Those of CVXPY concern accuracy, which we check ourselves."""
    with _stack, _filter, _set(_is_quiet), np.errstate(all="ignore"):
        yield


# Standard output

_is_muted = ContextVar("is_muted", default=False)


class _Output:
    """A stream that drops what a muted thread writes."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        is_dropped = _is_muted.get() or self._stream is None
        return len(text) if is_dropped else int(self._stream.write(text) or 0)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@Shared
@contextmanager
def _output() -> Iterator[None]:
    own = sys.stdout
    sys.stdout = ours = _Output(own)
    try:
        yield
    finally:
        if sys.stdout is ours:
            sys.stdout = own


@contextmanager
def muted() -> Iterator[None]:
    """Drop what this thread prints to sys.stdout. Other threads print as before."""
    with _output, _set(_is_muted):
        yield
