"""The results file of a sweep: a header, and then one line of JSON for each finished run.

The file is only ever appended to, so no row is lost. A row is reused only under its own key, which
covers the build that judged it (see `builds.py`). Rows of other builds stay, and are ignored.
"""

import json
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from duality.report.output.serialization import from_data, to_json
from duality.runtime.errors import InputError
from duality.runtime.files import require_replaceable
from duality.study.builds import UNRECORDED, Build
from duality.study.jobs import Job, Result
from duality.study.model_inputs import input_hash
from duality.study.row import Row

_KIND = "comparison runs"
_HEADER = json.dumps({"schema": 1, "kind": _KIND}).encode() + b"\n"


@dataclass(frozen=True)
class _Entry:
    key: str
    inputs: Mapping[str, str]
    row: Row
    build: Build | None = None


class Journal:
    """A sweep's finished runs on disk, by key."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        """Open or create the file. An existing file must be a results file."""
        self.path = Path(path)
        self._entries: dict[str, list[_Entry]] = {}
        #: The builds that the file records, by the problem's name and the solver, oldest first.
        self._builds: dict[tuple[str, str], list[Build | None]] = {}
        self._hash = cache(input_hash)
        try:
            self._load()
        except OSError as error:
            raise InputError(f"cannot keep results in {path}: {error.strerror}") from None

    def _load(self) -> None:
        if self.path.exists() and not self.path.is_file():
            raise InputError(f"cannot keep results in {self.path}: it is not a file")
        require_replaceable(self.path)
        with self.path.open("a+b") as file:
            file.seek(0)
            header = file.readline(1000)
            if not _HEADER.startswith(header):
                what = "is from another version" if _KIND.encode() in header else "holds other data"
                raise InputError(f"cannot keep results in {self.path}: it {what}; name another")
            file.write(_HEADER[len(header) :])
            for number, line in enumerate(file, 2):
                try:
                    entry = from_data(json.loads(line), _Entry)
                except (ValueError, RecursionError):
                    place = f"{self.path}, line {number}"
                    warnings.warn(f"{place} is unreadable, so its run is not reused", stacklevel=1)
                else:
                    self._entries.setdefault(entry.key, []).append(entry)
                    run = entry.row.problem, entry.row.solver
                    self._builds.setdefault(run, []).append(entry.build)

    def find(self, job: Job) -> Row | None:
        """Return the job's saved row, or None if it has none or one of its inputs has changed."""
        for entry in self._entries.get(job.key, ()):
            if all(self._hash(path) == digest for path, digest in entry.inputs.items()):
                return entry.row
        return None

    def other_build(self, job: Job) -> Build | None:
        """Return the build that saved this job's row, if only another build has saved one.

        The key of a row that records no build cannot be recomputed. Such a row is matched by the
        names of its problem and solver, until a row with a build follows it.
        """
        builds = self._builds.get(job.names)
        if not builds or job.key in self._entries:
            return None
        if builds[-1] is None:
            return UNRECORDED
        recorded = (build for build in reversed(builds) if build is not None)
        return next((b for b in recorded if replace(job, build=b).key in self._entries), None)

    def add(self, job: Job, result: Result) -> None:
        """Append a run, in one write that is on the disk before this returns."""
        line = to_json(vars(_Entry(job.key, result.inputs, result.row, job.build))).encode()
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
