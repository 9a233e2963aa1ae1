"""Worker processes as their parent sees them.

They are plain subprocesses. Those of multiprocessing would run an unguarded script again, and may
not be started by a Dask worker.
"""

import contextlib
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any

from joblib import Parallel, delayed

from duality.errors import DualityError
from duality.study.jobs import INSIDE_A_RUN, Finish, Job, Result, Task
from duality.study.worker import TICK, ending, kill_run, relay, send

_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "BLIS", "RAYON", "NUMBA")
#: A worker that is not used for this many seconds is ended, in case nobody is left to end it.
_PATIENCE = 10.0


class Worker:
    """One worker, which makes one run at a time."""

    def __init__(self) -> None:
        environment = {
            **os.environ,
            **{f"{library}_NUM_THREADS": "1" for library in _ONE_THREAD},
            "VECLIB_MAXIMUM_THREADS": "1",
            "PYTHONHASHSEED": "0",
            "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
            INSIDE_A_RUN: "1",
        }
        # In a process group of its own, so that Ctrl-C is not mistaken for a solver's crash.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from duality.study.worker import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            process_group=0,
        )
        assert self._process.stdin is not None and self._process.stdout is not None
        self._tasks, self._replies = self._process.stdin, relay(self._process.stdout)
        self._is_ready = False
        self._run: int | None = None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, task: Task, is_cancelled: Callable[[], bool]) -> Result:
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
    """As many workers as there are threads that ask for one at the same time."""

    def __init__(self) -> None:
        self._idle: dict[Worker, threading.Timer] = {}
        self._busy = 0
        self._changed = threading.Condition()

    def run(self, task: Task, is_cancelled: Callable[[], bool]) -> Result:
        """Raises CancelledError, with the run ended, once `is_cancelled` holds."""
        with self._changed:
            if is_cancelled():
                raise CancelledError
            runner = next((each for each in self._idle if each.is_alive), None) or Worker()
            if timer := self._idle.pop(runner, None):
                timer.cancel()
            self._busy += 1
        try:
            return runner.run(task, is_cancelled)
        except BaseException:
            runner.close()
            raise
        finally:
            with self._changed:
                timer = self._idle[runner] = threading.Timer(_PATIENCE, self._retire, [runner])
                timer.daemon = True
                timer.start()
                self._busy -= 1
                self._changed.notify_all()

    def _retire(self, runner: Worker) -> None:
        with self._changed:
            if timer := self._idle.pop(runner, None):
                timer.cancel()
                runner.close()

    def close(self) -> None:
        """Once the runs in progress have ended, as they do when they are cancelled."""
        with self._changed:
            self._changed.wait_for(lambda: not self._busy)
            for runner in list(self._idle):
                self._retire(runner)


def run_locally(jobs: Sequence[Job], finish: Finish, at_once: int) -> None:
    """Each of joblib's threads minds one worker process.

    joblib's own processes would not do: one that hangs cannot be ended alone, and one that dies
    takes the others' runs with it.
    """
    pool, stop = WorkerPool(), threading.Event()

    def run(job: Job) -> None:
        task = job.task()
        finish(job, pool.run(task, stop.is_set) if isinstance(task, Task) else task)

    try:
        Parallel(at_once, backend="threading", batch_size=1)(delayed(run)(job) for job in jobs)
    finally:
        stop.set()
        pool.close()
