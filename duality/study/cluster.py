"""Runs on a Dask cluster."""

import contextlib
import time
import uuid
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from typing import Any

from duality.errors import DualityError, InputError, UnsupportedError
from duality.study.plan import Finish, Job, versions
from duality.study.row import one_line
from duality.study.runners import Pool
from duality.study.task import Result, Task

#: Seconds to wait for the scheduler to answer, and for a cluster with no workers to get one.
_TO_CONNECT, _FOR_A_WORKER = 5, 120
#: The processes of the Dask worker that has imported this module.
_POOL = Pool()


def run_on_cluster(jobs: Sequence[Job], finish: Finish, address: str) -> None:
    """A Dask worker that dies takes all its runs with it, so each of those is tried again alone."""
    with _connected(address) as client:
        lost = []
        for job, result in _results(client, jobs):
            if result is None:
                lost.append(job)
            else:
                finish(job, result)
        for job in lost:
            ((_, result),) = _results(client, [job])
            cause = "the Dask worker died during this run, and again when it ran alone"
            finish(job, result or job.failed("crashed", cause))


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise UnsupportedError(
            "a scheduler needs Dask: pip install 'duality-toolkit[dask]'"
        ) from None
    try:
        client = Client(address, timeout=_TO_CONNECT, set_as_default=False)
    except Exception as error:  # A malformed address raises one of many kinds.
        raise InputError(f"no Dask scheduler answers at {address}: {one_line(error)}") from None
    try:
        with client.as_current():
            yield client
    except DualityError:
        raise
    except (Exception, CancelledError) as error:
        said = one_line(f"{type(error).__name__}: {error}")
        raise DualityError(f"the Dask cluster at {address} failed: {said}") from None
    finally:
        with contextlib.suppress(OSError):
            client.close()


def _results(client: Any, jobs: Sequence[Job]) -> Iterator[tuple[Job, Result | None]]:
    """As they finish, with None where the worker died. Problems are sent as they are needed."""
    from distributed import Event, KilledWorker, wait

    waiting, running = deque(jobs), dict[Any, Job]()
    staffed = time.monotonic()
    while waiting or running:
        threads = sum(client.nthreads().values())
        if threads:
            staffed = time.monotonic()
        elif time.monotonic() - staffed > _FOR_A_WORKER:
            raise DualityError(f"the Dask cluster has had no workers for {_FOR_A_WORKER} s")
        while waiting and len(running) < max(2 * threads, 1):
            job = waiting.popleft()
            task, key = job.task(), f"duality-{uuid.uuid4().hex}"
            if isinstance(task, Result):
                yield job, task
            else:
                run = _Remote(task, key, versions(job.solver))
                running[client.submit(run, key=key)] = job
        if running:
            with contextlib.suppress(TimeoutError):
                wait(list(running), timeout=1, return_when="FIRST_COMPLETED")
        for future in [each for each in running if each.done()]:
            try:
                result = future.result(timeout=1)
            except TimeoutError:  # Its worker has died since.
                continue
            except KilledWorker:
                result = None
            yield running.pop(future), result
            Event(future.key, client).clear()


class _Remote:
    """A run as a Dask task. Dask would take a dataclass apart, were it passed as an argument."""

    def __init__(self, task: Task, key: str, expected: Mapping[str, str]) -> None:
        self._task, self._key, self._expected = task, key, expected

    def __call__(self) -> Result | None:
        from distributed import Event, get_client, get_worker

        found = versions(self._task.solver)
        for package, version in self._expected.items():
            if found.get(package) != version:
                raise UnsupportedError(
                    f"a Dask worker has {package} {found.get(package, 'missing')}, "
                    f"and this machine has {version}"
                )
        # Dask gives a dead worker's tasks to the next worker, which they might kill too.
        started = Event(self._key, get_client())
        if started.is_set():
            return None
        started.set()
        tasks = get_worker().state.tasks

        def is_cancelled() -> bool:
            return getattr(tasks.get(self._key), "state", "cancelled") == "cancelled"

        try:
            return _POOL.run(self._task, is_cancelled)
        except CancelledError:
            return None
