"""The state that all solves for one verdict share: solver, tolerance, deadline and log of runs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Real

import cvxpy as cp

from duality.conic.attempts import Attempt, attempts_for, solver_name
from duality.conic.compiled_problem import Side, Solution
from duality.conic.run import Run
from duality.model.arrays import Array
from duality.model.spaces import complete
from duality.runtime.deadline import Deadline
from duality.runtime.errors import InputError


@dataclass
class Budget:
    """The shared state of the solves for one verdict. With no `solver`, any may be chosen."""

    solver: str | None
    tol: float
    deadline: Deadline
    runs: list[Run] = field(default_factory=list)

    @classmethod
    def start(cls, solver: str | None, tol: float, time_limit: float | None = None) -> "Budget":
        """Check the user's arguments, and start the clock."""
        if not isinstance(tol, Real) or not 0 < tol < 1:
            raise InputError(f"tol must be a number between 0 and 1, not {tol}")
        deadline = Deadline.after(time_limit)
        return cls(None if solver is None else solver_name(solver), float(tol), deadline)

    @property
    def is_spent(self) -> bool:
        return self.deadline.has_passed

    def attempts(self, *sides: Side) -> list[Attempt]:
        """Return the solvers and settings to try on these compiled problems, in order."""
        return attempts_for(self.solver, {side.name: side.form for side in sides if side.form})

    def solutions(self, side: Side, tries: int = 4) -> Iterator[tuple[Attempt, Solution]]:
        """Yield ever more accurate solutions of an auxiliary problem, from at most `tries` solves.

        Each has a point. Every run is recorded in `runs`.
        """
        for attempt in self.attempts(side)[:tries]:
            if self.is_spent:
                return
            solution = side.solve(attempt, self.deadline.share(0.5))
            self.runs.append(solution.run)
            place, is_rough = len(self.runs) - 1, side.can_polish(solution)
            if solution.point is not None and not (is_rough and side.is_small):
                yield attempt, solution
            if is_rough:
                solution = side.polish(solution, self.deadline.share(0.5))
                self.runs[place] = solution.run
                yield attempt, solution
            if solution.is_exact:
                return

    def points(
        self, side: Side, variables: Sequence[cp.Variable], tries: int = 4
    ) -> Iterator[dict[int, Array]]:
        """Yield the points of `solutions`, with a value for each of the variables."""
        for _, solution in self.solutions(side, tries):
            yield complete(solution.point or {}, variables)


def budgets(names: Sequence[str | None], whole: Budget) -> Iterator[Budget]:
    """Yield a budget for each solver. Each starts in turn, with an equal share of the time left."""
    for done, name in enumerate(names):
        yield Budget(name, whole.tol, whole.deadline.share(1 / (len(names) - done)))


def solver_names(solver: str | Sequence[str] | None, own: Sequence[str] = ()) -> list[str | None]:
    """Return the names of the given solvers without repeats, or [None] if none was given.

    `own` has further names to accept: those of the solvers that a family of problems brings.
    """
    is_several = isinstance(solver, Iterable) and not isinstance(solver, str)
    given = [] if solver is None else solver if is_several else [solver]
    return [*dict.fromkeys(solver_name(name, own) for name in given)] or [None]
