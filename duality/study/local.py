"""Runs on this machine, through joblib."""

import threading
from collections.abc import Sequence

from joblib import Parallel, delayed

from duality.study.plan import Finish, Job
from duality.study.runners import Pool
from duality.study.task import Task


def run_locally(jobs: Sequence[Job], finish: Finish, at_once: int) -> None:
    """Each of joblib's threads minds one worker process.

    joblib's own processes would not do: one that hangs cannot be ended alone, and one that dies
    takes the others' runs with it.
    """
    pool, stop = Pool(), threading.Event()

    def run(job: Job) -> None:
        task = job.task()
        finish(job, pool.run(task, stop.is_set) if isinstance(task, Task) else task)

    try:
        Parallel(at_once, backend="threading", batch_size=1)(delayed(run)(job) for job in jobs)
    finally:
        stop.set()
        pool.close()
