"""The results file: a header and then one line of JSON for each run, only ever appended to."""

import hashlib
import json
import os
import site
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from duality.errors import InputError
from duality.render.files import to_json
from duality.study.jobs import Result
from duality.study.row import Row, rebuilt

_KIND = "comparison runs"
_HEADER = json.dumps({"schema": 1, "kind": _KIND}).encode() + b"\n"


@dataclass(frozen=True)
class _Entry:
    key: str
    inputs: Mapping[str, str]
    row: Row


class Journal:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        """A file that is there already must be a results file."""
        self.path = Path(path)
        self._entries: dict[str, list[_Entry]] = {}
        self._hash = cache(file_hash)
        try:
            self._load()
        except OSError as error:
            raise InputError(f"cannot keep results in {path}: {error.strerror}") from None

    def _load(self) -> None:
        if self.path.exists() and not self.path.is_file():
            raise InputError(f"cannot keep results in {self.path}: it is not a file")
        with self.path.open("a+b") as file:
            file.seek(0)
            header = file.readline(1000)
            if not _HEADER.startswith(header):
                what = "is from another version" if _KIND.encode() in header else "holds other data"
                raise InputError(f"cannot keep results in {self.path}: it {what}; name another")
            file.write(_HEADER[len(header) :])
            for line in file:
                try:
                    entry = rebuilt(json.loads(line), _Entry)
                except (ValueError, RecursionError):
                    continue  # A torn line costs its own run and no other.
                self._entries.setdefault(entry.key, []).append(entry)

    def find(self, key: str) -> Row | None:
        """The saved row, unless a file that its model read has changed since."""
        for entry in self._entries.get(key, ()):
            if all(self._hash(path) == digest for path, digest in entry.inputs.items()):
                return entry.row
        return None

    def add(self, key: str, result: Result) -> None:
        """In one write, which is on the disk before this returns."""
        line = to_json(vars(_Entry(key, result.inputs, result.row))).encode()
        try:
            with self.path.open("a+b") as file:
                size = file.seek(0, os.SEEK_END)
                file.seek(max(size - 1, 0))
                start = {b"": _HEADER, b"\n": b""}.get(file.read(1), b"\n")
                file.write(start + line)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise InputError(f"cannot keep results in {self.path}: {error.strerror}") from None


def file_hash(path: str) -> str:
    """Empty where there is no such file, since one that appears later is a change too."""
    try:
        if not Path(path).is_file():
            return ""
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, ValueError):
        return ""


def watch(tell: Callable[[str, str], None]) -> Callable[[], None]:
    """Tell the path and hash of each file as it is first opened for reading. Returns the way to
    stop. Python cannot remove such a hook, so this is for a process that ends with its run."""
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
