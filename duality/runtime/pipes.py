"""Starting a child process, and exchanging pickles through its standard input and output."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from typing import IO, Any

#: Set in each child's environment. Its parent can kill it, so it need not isolate its own solves.
INSIDE_A_RUN = "DUALITY_INSIDE_A_RUN"


def start(server: Callable[[], None], variables: Mapping[str, str]) -> subprocess.Popen[bytes]:
    """Start a new Python that calls `server`, with these environment variables added.

    A `multiprocessing` child would run an unguarded script again, and cannot be started by a Dask
    worker. This child has its own process group, so that Ctrl-C is not mistaken for a crash.
    """
    call = f"from {server.__module__} import {server.__name__} as serve; serve()"
    path = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), INSIDE_A_RUN: "1"}
    return subprocess.Popen(
        [sys.executable, "-P", "-c", call],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, **variables, **path},
        process_group=0,
    )


def send(stream: IO[bytes], message: object) -> None:
    """Write one message for `relay` to read."""
    pickle.dump(message, stream)
    stream.flush()


def relay(stream: IO[bytes]) -> "queue.SimpleQueue[Any]":
    """Return a queue that receives the stream's pickles, then None. It can wait with a timeout."""
    messages: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def read() -> None:
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError), stream:
            while True:
                messages.put(pickle.load(stream))
        messages.put(None)

    threading.Thread(target=read, daemon=True).start()
    return messages


def ending(code: int | None) -> str:
    """Describe in words how a process with this return code ended."""
    if code is not None and code < 0:
        return f"was ended by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}"
