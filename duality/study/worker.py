"""The worker process of a sweep. It loads CVXPY once, and forks a fresh copy for each run.

It makes no run itself, so it is always free to end one: at the time limit, or when its standard
input closes, which happens however its parent dies. Tasks and results are sent as pickles.
"""

import contextlib
import gc
import multiprocessing
import os
import queue
import signal
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO, Any

from duality.runtime.deadline import Deadline
from duality.runtime.pipes import ending, relay, send
from duality.study.jobs import Result, Task

#: Seconds between checks for cancellation while waiting.
TICK = 0.05


def kill_run(pid: int) -> None:
    """Kill a run's process, and any that it started."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


def serve() -> None:
    """Send "ready", and then for each task the process id of its run, followed by its result."""
    private = os.dup(0), os.dup(1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1):
        os.dup2(nowhere, descriptor)
    _preload()
    os.dup2(nowhere, 2)
    tasks, replies = relay(os.fdopen(private[0], "rb")), os.fdopen(private[1], "wb")
    with contextlib.suppress(BrokenPipeError):
        send(replies, "ready")
        while (task := tasks.get()) is not None:
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
                result = _supervise(task, Path(scratch), tasks, replies, private)
            send(replies, result)
    os._exit(0)


def _preload() -> None:
    from duality.study.trial import warm_up

    warm_up()
    # Garbage collection in a fork would otherwise touch, and so duplicate, every page.
    gc.freeze()


def _supervise(
    task: Task,
    scratch: Path,
    tasks: "queue.SimpleQueue[Any]",
    replies: IO[bytes],
    private: Sequence[int],
) -> Result:
    can_fork = sys.platform != "win32"
    context: Any = multiprocessing.get_context("fork" if can_fork else "spawn")
    receiver, sender = context.Pipe(duplex=False)
    run = context.Process(target=_run, args=(task, scratch, sender, private if can_fork else ()))
    run.start()
    sender.close()
    deadline = Deadline.after(task.settings.time_limit)
    inputs: dict[str, str] = {}
    warned: list[str] = []
    found, is_final, is_late = None, False, False
    try:
        send(replies, run.pid)
        # Nothing arrives in `tasks` during a run but the news that the parent has gone.
        while not is_final and not is_late and tasks.empty():
            was_alive = run.is_alive()
            if not receiver.poll(TICK):
                is_late = deadline.has_passed
                if not was_alive:
                    break
            elif isinstance(message := receiver.recv(), str):
                warned.append(message)
                is_late = deadline.has_passed
            elif isinstance(message[0], Result):
                found, is_final = message
            else:
                inputs[message[0]] = message[1]
                is_late = deadline.has_passed
    except (EOFError, OSError):
        run.join(1)
    finally:
        kill_run(run.pid)
        run.kill()
        run.join()
        receiver.close()
    late = f"the run was stopped at the time limit of {task.settings.time_limit:g} s"
    cause = late if is_late else f"the run's process {ending(run.exitcode)}"
    if found is None:
        found = task.failed("timeout" if is_late else "crashed", cause)
    elif not is_final:
        reason = f"{found.row.reason} Its claims were not judged, because {cause}."
        found = replace(found, row=replace(found.row, reason=reason))
    notes = tuple(dict.fromkeys((*warned, *found.row.notes)))
    return replace(found, row=replace(found.row, notes=notes), inputs=inputs)


def _run(task: Task, scratch: Path, sender: Connection, inherited: Sequence[int]) -> None:
    from duality.study.trial import attempt

    if sys.platform != "win32":
        os.setpgid(0, 0)
    # While a run held these open, the worker's own death would go unnoticed.
    for descriptor in inherited:
        os.close(descriptor)
    attempt(task, scratch, sender.send)
