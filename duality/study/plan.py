"""The runs that a sweep consists of, each with the key under which its result is saved."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass

from duality.errors import InputError
from duality.formats.text import suffix
from duality.report.provenance import provenance
from duality.study.row import Failure, Row, one_line
from duality.study.sources import Source
from duality.study.task import Result, Settings, Task


def versions(solver: str) -> Mapping[str, str]:
    """Of the packages that decide a result: ours, CVXPY and the solver's."""
    found = provenance([solver], {}, "").versions
    return {name: found[name] for name in found if name not in ("python", "numpy", "scipy")}


@dataclass(frozen=True)
class Job:
    source: Source
    solver: str
    settings: Settings

    @property
    def key(self) -> str:
        path = self.source.path
        kind = "memory" if path is None else suffix(path)
        # The same model file in another folder may read other data.
        place = str(path) if kind == ".py" else ""
        what = [self.source.digest, kind, place, self.solver, astuple(self.settings)]
        return hashlib.sha256(json.dumps([*what, versions(self.solver)]).encode()).hexdigest()

    def task(self) -> Task | Result:
        """A result at once, if there is no problem to send."""
        source = self.source
        path = None if source.path is None else str(source.path)
        try:
            return Task(source.name, self.solver, self.settings, path, source.contents())
        except InputError as error:
            return self.failed("unreadable", error)

    def failed(self, failure: Failure, reason: object) -> Result:
        """For a run that could not be made, and so is left to a resumed sweep."""
        row = Row(self.source.name, self.solver, failure, reason=one_line(reason))
        return Result(row, lasting=False)


#: Called once for each job, as soon as it has its result, perhaps from several threads.
Finish = Callable[[Job, Result], None]
