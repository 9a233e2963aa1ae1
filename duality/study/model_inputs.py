"""Track what a Python model file reads, so that a sweep notices when its data changes.

An *input* is named by a file's absolute path, or by `$` and the name of an environment variable.
"""

import hashlib
import os
import site
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from duality.runtime.pipes import INSIDE_A_RUN

#: A worker sets these itself, so they say nothing of the caller's environment.
_WORKERS_OWN = ("_THREADS", "PYTHONHASHSEED", "PYTHONPATH", INSIDE_A_RUN)


def input_hash(name: str) -> str:
    """Return the SHA-256 that an input has now, or "" if it is missing."""
    return _text_hash(os.environ.get(name[1:])) if name.startswith("$") else _file_hash(name)


def _text_hash(text: str | None) -> str:
    return "" if text is None else hashlib.sha256(os.fsencode(text)).hexdigest()


def _file_hash(path: str) -> str:
    """Return the file's SHA-256, or "" if it is missing, so that creating it is a change."""
    try:
        if not Path(path).is_file():
            return ""
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, ValueError):
        return ""


def watch_opened_files(tell: Callable[[str, str], None]) -> Callable[[], None]:
    """Call `tell(path, hash)` when each file is first read. Return a function that stops this.

    Python cannot remove an audit hook, so use this only in a process that ends with its run.
    """
    homes = (Path(os.__file__).parent, Path(__file__).parents[1], "/proc", "/sys", "/dev")
    libraries = (*homes, *site.getsitepackages(), site.getusersitepackages())
    ignored = tuple(f"{folder}{os.sep}" for folder in libraries)
    seen: set[str] = set()
    is_watching = True

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not is_watching or isinstance(arguments[0], int):
            return
        path = Path(os.fsdecode(arguments[0])).absolute()
        if path.parent.name == "__pycache__":
            # A module with current bytecode is imported without opening its source.
            path = path.parent.with_name(f"{path.name.partition('.')[0]}.py")
        if str(path) not in seen and not str(path).startswith(ignored):
            seen.add(str(path))
            if not arguments[2] & (os.O_WRONLY | os.O_TRUNC):
                tell(str(path), _file_hash(str(path)))

    def stop() -> None:
        nonlocal is_watching
        is_watching = False

    sys.addaudithook(hook)
    return stop


@contextmanager
def watching_environment(tell: Callable[[str, str], None]) -> Iterator[None]:
    """Call `tell("$NAME", hash)` when each environment variable is first read.

    This changes `os.environ` for all threads, so use it only in a run's own process.
    """
    plain: Any = type(os.environ)
    before, seen = dict(os.environ), set[str]()

    def read(environment: Any, name: str) -> Any:
        if isinstance(name, str) and name not in seen and not name.endswith(_WORKERS_OWN):
            seen.add(name)
            tell(f"${name}", _text_hash(before.get(name)))
        return plain.__getitem__(environment, name)

    os.environ.__class__ = type("Watched", (plain,), {"__getitem__": read})
    try:
        yield
    finally:
        os.environ.__class__ = plain
