"""Work in pieces, spread over the cores.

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

#: In multiplications. A smaller piece costs more to hand over than to do. A larger one would keep
#: Ctrl-C waiting.
_LEAST_WORK, _MOST_WORK = 1_000_000, 200_000_000

_team: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("team", default=None)


@contextmanager
def all_cores() -> Iterator[None]:
    """Spread work over as many threads as BLAS and Numba may use, with BLAS held to one."""
    # Some solvers bring a BLAS of their own that is built for one thread, and says nothing.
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
    """The results of `work` on slices of range(size). An item takes `cost` multiplications."""
    pool, threads = _team.get() or (None, 1)
    total = size * cost
    count = 1 if total < threads * _LEAST_WORK else threads * -(-total // (threads * _MOST_WORK))
    step = unit * max(1, -int(-size // (count * unit)))
    pieces = [slice(start, min(start + step, size)) for start in range(0, size, step)]
    return map(work, pieces) if pool is None or count == 1 else pool.map(work, pieces)


def for_pieces(work: Callable[[slice], object], size: int, cost: float, unit: int = 1) -> None:
    """Do `work` on slices of range(size), for its effect."""
    for _ in in_pieces(work, size, cost, unit):
        pass
