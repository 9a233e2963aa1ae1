"""Running long solves in a child process, which can be killed.

A compiled factorization responds neither to Ctrl-C nor to a time limit, and a solver that aborts
takes its process with it. Starting a process costs about half a second, so all the solves of one
public call share one.
"""

import os
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import IO, Any, TypeVar

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import reverse_cuthill_mckee

from duality.conic.answer import SolverError, failing_softly
from duality.conic.form import Form
from duality.runtime import pipes
from duality.runtime.deadline import Deadline

T = TypeVar("T")

#: A factorization of this many multiplications takes about half a second.
_SLOW_FACTOR = 1e9
#: Before the envelope is measured, nodes up to this degree are eliminated, in so many rounds.
_LOW_DEGREE, _ELIMINATIONS = 24, 8
#: A solver has this many seconds past its deadline to stop and return its point.
_GRACE = 0.4


class OutOfTime(SolverError):
    """The process was killed because its deadline had passed."""


def is_slow_to_factor(form: Form, has_dense_blocks: bool) -> bool:
    """Estimate whether the KKT matrix is slow to factor, by its envelope in Cuthill–McKee order.

    Set `has_dense_blocks` for an interior-point method, whose KKT matrix has a dense block for each
    semidefinite cone.
    """
    blocks = [n * (n + 1) / 2 for n in form.cones.psd] if has_dense_blocks else []
    if sum(size**3 for size in blocks) / 3 > _SLOW_FACTOR:
        return True
    if sum(form.A.shape) ** 3 / 3 <= _SLOW_FACTOR or _frontal_work(form) <= _SLOW_FACTOR:
        return False
    graph = sp.block_array([[form.P, form.A.T], [form.A, None]], format="csr")
    # Dense rows would be eliminated last, where each adds one to every width.
    sparse = np.flatnonzero(np.diff(graph.indptr) <= 10 * np.sqrt(graph.shape[0]))
    dense, graph = graph.shape[0] - len(sparse), graph[sparse][:, sparse]
    graph = _without_low_degrees(graph)
    widths = np.zeros(graph.shape[0])
    if graph.nnz:
        places, cells = np.argsort(reverse_cuthill_mckee(graph, True)), graph.tocoo()
        np.maximum.at(widths, cells.row, places[cells.row] - places[cells.col])
    first = (len(sparse) - len(widths)) * (_LOW_DEGREE + dense) ** 2
    return bool((first + np.sum((widths + dense) ** 2)) / 2 + dense**3 / 3 > _SLOW_FACTOR)


def _without_low_degrees(graph: sp.csr_array) -> sp.csr_array:
    """Eliminate nodes that have few neighbours, as a solver's own ordering does first."""
    graph, rng = sp.csr_array(graph + graph.T != 0), np.random.default_rng(0)
    for _ in range(_ELIMINATIONS):
        degrees, cells = np.diff(graph.indptr), graph.tocoo()
        rank = degrees + rng.random(len(degrees))
        is_next = degrees <= _LOW_DEGREE
        is_next[cells.row[rank[cells.col] < rank[cells.row]]] = False
        if not is_next.any() or is_next.all():
            break
        rest = graph[~is_next]
        graph = sp.csr_array(rest[:, ~is_next] + rest[:, is_next] @ rest[:, is_next].T)
    return graph


def _frontal_work(form: Form) -> float:
    """Return a quick bound on the work of a frontal factorization, in the rows' given order.

    Each row costs the square of the number of columns that have begun and not yet ended there.
    """
    matrix = sp.csc_array(sp.vstack([form.A, form.P]) if form.P.nnz else form.A)
    rows, starts = matrix.indices, matrix.indptr[:-1][np.diff(matrix.indptr) > 0]
    # A bound, which is alone in its row, is eliminated at no cost.
    is_bound, height = np.bincount(rows)[rows] == 1, matrix.shape[0]
    if not len(rows):
        return 0.0
    first = np.minimum.reduceat(np.where(is_bound, height, rows), starts)
    last = np.maximum(np.maximum.reduceat(np.where(is_bound, 0, rows), starts), first)
    opened, closed = (np.bincount(each, minlength=height + 1) for each in (first, last))
    return float(np.sum(np.cumsum(opened - closed, dtype=float) ** 2))


def _send(stream: IO[bytes], call: object) -> None:
    with suppress(OSError, ValueError):
        pipes.send(stream, call)


class _Process:
    """A solver's process, started when it is first needed and again after it was ended."""

    def __init__(self) -> None:
        self._child: Any = None

    def call(self, function: Callable[..., T], args: tuple[Any, ...], deadline: Deadline) -> T:
        try:
            reply = self._reply(function, args, deadline)
        except BaseException:
            self.close()
            raise
        if isinstance(reply, Exception):
            raise reply
        result: T = reply[0]
        return result

    def _reply(self, function: Callable[..., T], args: tuple[Any, ...], deadline: Deadline) -> Any:
        if self._child is None:
            self._child = pipes.start(serve, {})
            self._replies = pipes.relay(self._child.stdout)
        # A large message is taken only once the process has started, which may be too late.
        threading.Thread(
            target=_send, args=(self._child.stdin, (function, args)), daemon=True
        ).start()
        last = Deadline(deadline.end + _GRACE)
        while not last.has_passed:
            with suppress(queue.Empty):
                if (reply := self._replies.get(timeout=min(last.left, 0.1))) is None:
                    raise SolverError(f"its process {pipes.ending(self._child.wait())}")
                return reply
        raise OutOfTime

    def close(self) -> None:
        if (child := self._child) is not None:
            self._child = None
            child.kill()
            child.wait()
            with suppress(OSError, ValueError):
                child.stdin.close()


_process: ContextVar[_Process | None] = ContextVar("process", default=None)


@contextmanager
def sharing_a_process() -> Iterator[_Process]:
    """Let the isolated solves inside share one process, which is ended afterwards."""
    if (known := _process.get()) is not None:
        yield known
        return
    token = _process.set(process := _Process())
    try:
        yield process
    finally:
        _process.reset(token)
        process.close()


def isolated(deadline: Deadline, function: Callable[..., T], *args: Any) -> T:
    """Return function(*args), computed in a child. A crash or an overrun is a SolverError."""
    if pipes.INSIDE_A_RUN in os.environ:
        return function(*args)
    with sharing_a_process() as process:
        return process.call(function, args, deadline)


def serve() -> None:
    """Answer calls in the child process, and exit as soon as the parent closes the pipe."""
    calls, replies = pipes.relay(os.fdopen(os.dup(0), "rb")), os.fdopen(os.dup(1), "wb")
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)

    def answer(function: Callable[..., Any], args: tuple[Any, ...]) -> None:
        try:
            with failing_softly():
                pipes.send(replies, [function(*args)])
        except SolverError as error:
            pipes.send(replies, error)

    while (call := calls.get()) is not None:
        threading.Thread(target=answer, args=call, daemon=True).start()
    os._exit(0)
