"""The runs of a sweep, each one problem with one solver.

A `Job` is a planned run, a `Task` is what a worker process is sent, and a `Result` is what it
returns. A job's key identifies its result in the results file.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass, field

from duality.formats.text import suffix
from duality.runtime.errors import InputError
from duality.runtime.messages import one_line
from duality.study.builds import Build
from duality.study.row import Failure, Row
from duality.study.sources import ProblemSource


@dataclass(frozen=True)
class RunSettings:
    """How each run is made. `defaults` leaves a solver at its own settings."""

    defaults: bool
    tol: float
    time_limit: float


@dataclass(frozen=True)
class Entrant:
    """A solver in a comparison, under the `label` that its rows show.

    It is an installed solver with this `name`, or a pickled `function`, or both: a function that
    runs that solver with these `options`. Only a solver with a name has runs that can be saved.
    """

    label: str
    name: str
    function: bytes = field(default=b"", repr=False)
    options: str = ""


@dataclass(frozen=True)
class Result:
    """A run's row in the comparison. `inputs` has a hash of all that its model file read.

    A result that is not `lasting` may have a temporary cause. It is not saved, so that a resumed
    sweep tries again.
    """

    row: Row
    inputs: Mapping[str, str] = field(default_factory=dict)
    lasting: bool = True


@dataclass(frozen=True)
class Task:
    """What a worker is sent. `contents` is the file at `path`, or else a pickled problem."""

    problem: str
    solver: Entrant
    settings: RunSettings
    path: str | None
    contents: bytes = field(repr=False)

    def failed(self, failure: Failure, reason: object, *, lasting: bool = True) -> Result:
        """Return the result of this run, if it ends with no verdict."""
        row = Row(self.problem, self.solver.label, failure, reason=one_line(reason))
        return Result(row, lasting=lasting)


@dataclass(frozen=True)
class Job:
    """One problem with one solver, as the sweep plans it."""

    source: ProblemSource
    solver: Entrant
    settings: RunSettings
    build: Build

    @property
    def names(self) -> tuple[str, str]:
        """The problem and the solver, as the row names them."""
        return self.source.name, self.solver.label

    @property
    def key(self) -> str:
        """The hash under which the run is saved: of its problem, solver, settings and build."""
        path = self.source.path
        kind = "memory" if path is None else suffix(path)
        # The same model file in another folder may read other data.
        place = str(path) if kind == ".py" else ""
        solver = self.solver.name + self.solver.options
        what = [self.source.digest, kind, place, solver, astuple(self.settings)]
        return hashlib.sha256(json.dumps([*what, self.build]).encode()).hexdigest()

    def task(self) -> Task | Result:
        """Return the task to send to a worker, or a failed result if the problem cannot be read."""
        source = self.source
        path = None if source.path is None else str(source.path)
        try:
            return Task(source.name, self.solver, self.settings, path, source.contents())
        except InputError as error:
            return self.failed("unreadable", error)

    def failed(self, failure: Failure, reason: object) -> Result:
        """Return the result of a run that could not be made. A resumed sweep tries it again."""
        row = Row(*self.names, failure, reason=one_line(reason))
        return Result(row, lasting=False)


#: Called once for each job, as soon as it has its result.
Finish = Callable[[Job, Result], None]
