"""Splitting a loop into pieces that run on several threads.

Plain threads run the pieces, since compiled loops and BLAS release the interpreter. Unlike Numba's
own parallel loops they are safe after a fork and from several callers at once, and the waiting
thread still hears Ctrl-C.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import numba

from duality.runtime.global_state import blas, one_blas_thread

T = TypeVar("T")

#: The least and the most multiplications in a piece. A smaller piece costs more to hand over than
#: to do, and a larger one would delay Ctrl-C.
_LEAST_WORK, _MOST_WORK = 1_000_000, 200_000_000

_team: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("team", default=None)


@contextmanager
def all_cores() -> Iterator[None]:
    """Let `in_pieces` use as many threads as BLAS and Numba may, and limit BLAS itself to one."""
    # Some solvers bring a BLAS of their own that is built for one thread, hence the maximum.
    allowed = [library.num_threads or 1 for library in blas().lib_controllers]
    count = min(numba.config.NUMBA_NUM_THREADS, max(allowed, default=1 << 30))
    if count == 1 or _team.get() is not None:
        yield
        return
    pool = ThreadPoolExecutor(count)
    token = _team.set((pool, count))
    try:
        with one_blas_thread:
            yield
    finally:
        _team.reset(token)
        pool.shutdown(cancel_futures=True)


def in_pieces(work: Callable[[slice], T], size: int, cost: float, unit: int = 1) -> Iterator[T]:
    """Yield the results of `work` on slices of range(size), in order.

    An item takes `cost` multiplications, and a slice's length is a multiple of `unit`.
    """
    pool, threads = _team.get() or (None, 1)
    total = size * cost
    count = 1 if total < threads * _LEAST_WORK else threads * -(-total // (threads * _MOST_WORK))
    step = unit * max(1, -int(-size // (count * unit)))
    pieces = [slice(start, min(start + step, size)) for start in range(0, size, step)]
    return map(work, pieces) if pool is None or count == 1 else pool.map(work, pieces)


def for_pieces(work: Callable[[slice], object], size: int, cost: float, unit: int = 1) -> None:
    """Run `work` on slices of range(size), as `in_pieces` does, and discard the results."""
    for _ in in_pieces(work, size, cost, unit):
        pass
