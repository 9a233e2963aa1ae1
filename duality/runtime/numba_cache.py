"""Numba's cache on disk, made harmless when it fails, and a clock of the time spent compiling."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A damaged entry is compiled again, and one that cannot be written is kept in memory only."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # Saving reads the index first, which may still be damaged.
            super().save_overload(signature, compiled)


def cached_jit(function: Callable[..., Any], **options: Any) -> Any:
    """Return `numba.njit(function, cache=True)`, except that the cache never breaks a call."""
    dispatcher = numba.njit(**options)(function)
    with suppress(RuntimeError):  # No folder can be written to, so each process compiles afresh.
        dispatcher._cache = _ForgivingCache(function)
    return dispatcher


@contextmanager
def timing_compilation() -> Iterator[list[float]]:
    """Yield a list that afterwards holds the seconds spent compiling, or nothing if none were."""
    seconds: list[float] = []
    with event.install_timer("numba:compile", seconds.append):
        yield seconds
