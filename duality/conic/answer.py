"""The types that every solver's adapter shares: its settings, its answer and its errors."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from duality.model.arrays import Array

Settings = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Answer:
    """A solver's claim, with its point x and its multipliers z.

    `status` is optimal, inaccurate, infeasible, unbounded, stopped or failed. `inner` is an x
    well inside the cones, if the solver passed one on its way.
    """

    status: str
    x: Array
    z: Array
    inner: Array | None = None

    @property
    def has_point(self) -> bool:
        """Whether the vectors are finite, and a solution rather than a ray."""
        is_finite = np.isfinite(self.x).all() and np.isfinite(self.z).all()
        return self.status not in ("infeasible", "unbounded") and bool(is_finite)


class SolverError(Exception):
    """An exception that a solver raised, reduced to one line."""


@contextlib.contextmanager
def failing_softly() -> Iterator[None]:
    """Turn whatever a solver raises into a SolverError."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in Clarabel is not an Exception.
        raise SolverError(str(error).strip().split("\n")[0] or type(error).__name__) from error
