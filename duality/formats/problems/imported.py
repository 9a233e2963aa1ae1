"""What a reader knows of a problem, beyond the CVXPY problem that it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp

from duality.formats.problems.disjunctions import Formulation
from duality.model.arrays import Array


@dataclass(frozen=True, eq=False)
class Imported:
    """The remainder of a file, or of another tool's model. Columns go by their positions."""

    #: Where readers differ, the reading that was taken. Every report carries these.
    notes: tuple[str, ...] = ()
    #: The switches of the disjunctions. They are the last columns, and no point need give them.
    formulations: Sequence[Formulation] = ()
    #: The columns that a writer added for a range or a constant, which a solution may lack. Each
    #: is a constant plus a multiple of each of some other columns.
    implied: Mapping[int, tuple[float, Mapping[int, float]]] = field(default_factory=dict)
    #: The model's variables that are not columns: the value of a fixed one, or None if unused.
    others: Mapping[str, float | None] = field(default_factory=dict)
    #: For a `SymbolicProblem`: the problem as it was typed, in the same variables and with the same
    #: constraints in order; and by name, any symbols of SymPy's that it was written with.
    as_typed: cp.Problem | None = None
    symbols: Mapping[str, Any] = field(default_factory=dict)
    #: The point that the model held, with NaN where it had no value.
    start: Array | None = None
    #: Whether it came from an `.nl` file, whose order of rows and columns a solver's answer has.
    is_from_nl: bool = False

    @property
    def switch_count(self) -> int:
        return sum(len(each.switches) for each in self.formulations)

    def attach(self, problem: cp.Problem) -> cp.Problem:
        """Store this on the problem, for `imported`. Returns the problem."""
        problem.imported = self
        return problem


def imported(problem: object) -> Imported:
    """Return what a reader stored on the problem. It is empty for any other problem."""
    return getattr(problem, "imported", Imported())
