"""A solver's limits on accuracy, time and memory, and the record of its progress.

Pickled estimators name `Progress` in this module, so neither may be renamed.
"""

import math
import sys
import time
from dataclasses import dataclass, field
from numbers import Real

from duality.runtime.deadline import Deadline
from duality.runtime.errors import InputError

#: Progress is first shown after this many seconds, and then as often, or more often on a terminal.
_PATIENCE = 3.0


@dataclass(frozen=True)
class Progress:
    """The best bounds on the optimum after this many iterations."""

    iteration: int
    primal: float
    dual: float


@dataclass
class Monitor:
    """A solver's limits and progress. `tol` is on the relative gap; `memory` is in bytes."""

    tol: float
    memory: float
    deadline: Deadline = field(default_factory=Deadline)
    max_iterations: float = math.inf
    verbose: bool = False
    name: str = ""
    #: SMO records its bounds each time that the violation falls, or its steps grow, by this factor.
    stride: float = 30.0
    iterations: int = 0
    factorizations: int = 0
    history: list[Progress] = field(default_factory=list)
    #: The methods that ran, in order, as keys.
    methods: dict[str, None] = field(default_factory=dict)
    _started: float = field(default_factory=time.monotonic)
    _shown: float | None = None

    @property
    def is_spent(self) -> bool:
        """Whether the iterations or the time have run out."""
        return self.iterations >= self.max_iterations or self.deadline.has_passed

    def allowance(self, wanted: float) -> int:
        """Return how many of the `wanted` iterations the limit still allows."""
        return int(max(min(wanted, self.max_iterations - self.iterations), 0))

    def record(self, primal: float = math.inf, dual: float = -math.inf) -> None:
        """Add the best bounds so far to the history, and show them if that is wanted."""
        if self.history:
            last = self.history[-1]
            primal, dual = min(primal, last.primal), max(dual, last.dual)
            if last.iteration == self.iterations:
                self.history.pop()
        self.history.append(Progress(self.iterations, primal, dual))
        self._show(self.history[-1])

    def _show(self, reached: Progress) -> None:
        now = time.monotonic()
        if now - self._started < _PATIENCE or not (self.verbose or _is_terminal()):
            return
        if self._shown is None or now - self._shown >= (0.2 if _is_terminal() else _PATIENCE):
            self._shown = now
            line = (
                f"{self.name}: {now - self._started:.0f} s, {reached.iteration:,} iterations, "
                f"optimum between {reached.dual:.10g} and {reached.primal:.10g}"
            )
            sys.stderr.write(f"\r{line:<79}" if _is_terminal() else line + "\n")
            sys.stderr.flush()

    def close(self) -> None:
        """End the line of progress on a terminal."""
        if self._shown is not None and _is_terminal():
            sys.stderr.write("\n")


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def memory_of(cache_size: object) -> float:
    """Check the user's `cache_size` in megabytes, and return it in bytes."""
    if (
        isinstance(cache_size, bool)
        or not isinstance(cache_size, Real)
        or not float(cache_size) > 0
    ):
        raise InputError(f"cache_size must be a positive number of megabytes, not {cache_size}")
    return min(float(cache_size) * 2**20, 1e12)
