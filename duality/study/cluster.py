"""Make the runs of a sweep on a Dask cluster. Each Dask thread drives a worker process."""

import contextlib
import time
import uuid
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from duality.runtime.deadline import Deadline
from duality.runtime.errors import DualityError, InputError, UnsupportedError
from duality.runtime.messages import one_line
from duality.study.builds import Build, current_build
from duality.study.jobs import Finish, Job, Result, Task
from duality.study.processes import WorkerPool

#: Seconds to wait for the scheduler to answer, and for a cluster with no workers to get one.
_TO_CONNECT, _FOR_A_WORKER = 5, 120
#: Seconds between looks at which workers are alive.
_POLL_INTERVAL = 0.5
#: The processes of the Dask worker that has imported this module.
_POOL = WorkerPool()


def run_on_cluster(jobs: Sequence[Job], finish: Finish, address: str) -> None:
    """Run the jobs on the cluster, calling `finish` with each result.

    A Dask worker that dies loses all its runs, so each of those is tried again alone.
    """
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
        from distributed.comm import resolve_address
    except ImportError:
        raise UnsupportedError(
            "a scheduler needs Dask: pip install 'duality-toolkit[dask]'"
        ) from None
    try:
        # A client that was given a malformed address hangs as it is collected.
        resolve_address(address)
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
            client.run(_close_idle_workers, on_error="ignore")
        with contextlib.suppress(OSError):
            client.close()


def _close_idle_workers() -> None:
    _POOL.close()


def _results(client: Any, jobs: Sequence[Job]) -> Iterator[tuple[Job, Result | None]]:
    """Yield each job with its result as it finishes, or with None if its Dask worker died.

    Each run is tied to one worker. Otherwise Dask would pass a run that kills its worker on to the
    next worker, and the next.
    """
    from distributed import KilledWorker, wait

    waiting, running = deque(jobs), dict[Any, tuple[Job, str]]()
    deadline = Deadline.after(_FOR_A_WORKER)
    while waiting or running:
        threads = Counter(client.nthreads())
        if threads:
            deadline = Deadline.after(_FOR_A_WORKER)
        elif deadline.has_passed:
            raise DualityError(f"the Dask cluster has had no workers for {_FOR_A_WORKER} s")
        for future, (job, worker) in list(running.items()):
            result = None
            if worker in threads:
                if not future.done():
                    continue
                try:
                    result = future.result(timeout=_POLL_INTERVAL)
                except TimeoutError:
                    continue
                except KilledWorker:
                    pass
            del running[future]
            future.release()
            yield job, result
        free = [*(threads - Counter(worker for _, worker in running.values())).elements()]
        while waiting and free:
            job = waiting.popleft()
            task, key = job.task(), f"duality-{uuid.uuid4().hex}"
            if isinstance(task, Result):
                yield job, task
            else:
                run, worker = _Remote(task, key, job.build), free.pop()
                running[client.submit(run, key=key, workers=[worker])] = job, worker
        if running:
            with contextlib.suppress(TimeoutError):
                wait(list(running), timeout=_POLL_INTERVAL, return_when="FIRST_COMPLETED")
        elif waiting:
            time.sleep(_POLL_INTERVAL)


class _Remote:
    """A run as a Dask task. It refuses a worker whose build differs from the client's.

    It is a callable object because Dask takes apart a dataclass that is passed as an argument.
    """

    def __init__(self, task: Task, key: str, expected: Build) -> None:
        self._task, self._key, self._expected = task, key, expected

    def __call__(self) -> Result | None:
        from distributed import get_worker

        found = current_build(self._task.solver.name)
        for package, version in self._expected.items():
            if found.get(package) != version:
                raise UnsupportedError(
                    f"a Dask worker has {package} {found.get(package, 'missing')}, "
                    f"and this machine has {version}"
                )
        tasks = get_worker().state.tasks

        def is_cancelled() -> bool:
            return getattr(tasks.get(self._key), "state", "cancelled") == "cancelled"

        try:
            return _POOL.run(self._task, is_cancelled)
        except CancelledError:
            return None
