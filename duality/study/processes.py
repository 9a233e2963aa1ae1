"""Start, reuse and stop the worker processes of a sweep. `worker.py` is the code that they run.

They are plain subprocesses. In a library's process pool, a run that hangs cannot be ended alone,
and one that dies takes the others with it.
"""

import contextlib
import queue
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from typing import Any

from duality.runtime.errors import DualityError
from duality.runtime.pipes import ending, relay, send, start
from duality.study.jobs import Finish, Job, Result, Task
from duality.study.worker import TICK, kill_run, serve

_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "BLIS", "RAYON", "NUMBA")


class Worker:
    """A worker process, which makes one run at a time."""

    def __init__(self) -> None:
        environment = {
            **{f"{library}_NUM_THREADS": "1" for library in _ONE_THREAD},
            "VECLIB_MAXIMUM_THREADS": "1",
            "PYTHONHASHSEED": "0",
        }
        self._process = start(serve, environment)
        assert self._process.stdin is not None and self._process.stdout is not None
        self._tasks, self._replies = self._process.stdin, relay(self._process.stdout)
        self._is_ready = False
        self._run: int | None = None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, task: Task, is_cancelled: Callable[[], bool]) -> Result:
        """Run the task. If the worker itself dies, return a crash that a resumed sweep retries."""
        if not self._is_ready and self._reply(is_cancelled) is None:
            raise DualityError(f"a worker process {ending(self._process.wait())} as it started")
        self._is_ready = True
        with contextlib.suppress(OSError):
            send(self._tasks, task)
        self._run = self._reply(is_cancelled)
        result: Result | None = None if self._run is None else self._reply(is_cancelled)
        if result is None:
            self.close()
            cause = f"the worker process {ending(self._process.returncode)}"
            return task.failed("crashed", cause, lasting=False)
        self._run = None
        return result

    def _reply(self, is_cancelled: Callable[[], bool]) -> Any:
        while True:
            try:
                return self._replies.get(timeout=TICK)
            except queue.Empty:
                if is_cancelled():
                    raise CancelledError from None

    def close(self) -> None:
        """End the worker, with any run that it is making."""
        if self._run is not None:
            kill_run(self._run)
            self._run = None
        with contextlib.suppress(OSError):
            self._tasks.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(5 if self._is_ready else 0)
        self._process.kill()
        self._process.wait()


class WorkerPool:
    """Reuses idle workers, and starts another whenever a thread finds none."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []

    def run(self, task: Task, is_cancelled: Callable[[], bool]) -> Result:
        """Run the task. Once `is_cancelled()` is true, end the run and raise CancelledError."""
        worker = self._take() or Worker()
        try:
            result = worker.run(task, is_cancelled)
        except BaseException:
            worker.close()
            raise
        self._idle.append(worker)
        return result

    def _take(self) -> Worker | None:
        with contextlib.suppress(IndexError):
            while not (worker := self._idle.pop()).is_alive:
                worker.close()
            return worker
        return None

    def close(self) -> None:
        """End the workers that are idle."""
        while worker := self._take():
            worker.close()


def run_locally(jobs: Sequence[Job], finish: Finish, at_once: int) -> None:
    """Run the jobs on this machine. Each thread drives one worker process."""
    pool, stop, threads = WorkerPool(), threading.Event(), ThreadPoolExecutor(at_once)

    def run(job: Job) -> Result:
        task = job.task()
        return pool.run(task, stop.is_set) if isinstance(task, Task) else task

    try:
        futures = {threads.submit(run, job): job for job in jobs}
        for future in as_completed(futures):
            finish(futures[future], future.result())
    finally:
        stop.set()
        threads.shutdown(cancel_futures=True)
        pool.close()
