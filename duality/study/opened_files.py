"""Track the files that a Python model file reads, so that a sweep notices when its data changes."""

import hashlib
import os
import site
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def file_hash(path: str) -> str:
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
                tell(str(path), file_hash(str(path)))

    def stop() -> None:
        nonlocal is_watching
        is_watching = False

    sys.addaudithook(hook)
    return stop
