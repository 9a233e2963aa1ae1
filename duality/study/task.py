"""What is sent to the process that makes a run, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from duality.study.row import Failure, Row, one_line

#: This is in the environment of every run.
INSIDE_A_RUN = "DUALITY_INSIDE_A_RUN"


@dataclass(frozen=True)
class Settings:
    """`defaults` leaves each solver at its own settings. `time_limit` may be inf."""

    defaults: bool
    tol: float
    time_limit: float


@dataclass(frozen=True)
class Result:
    """`inputs` has the hash of each further file that a model file read.

    A result that is not `lasting` may have a passing cause, so a resumed sweep tries again.
    """

    row: Row
    inputs: Mapping[str, str] = field(default_factory=dict)
    lasting: bool = True


@dataclass(frozen=True)
class Task:
    """`contents` is the file at `path` or, with no path, a packed problem."""

    problem: str
    solver: str
    settings: Settings
    path: str | None
    contents: bytes = field(repr=False)

    def failed(self, failure: Failure, reason: object, *, lasting: bool = True) -> Result:
        row = Row(self.problem, self.solver, failure, reason=one_line(reason))
        return Result(row, lasting=lasting)
