"""Bounds on p* and d* of an integer or nonconvex problem, from checked witnesses."""

from collections.abc import Callable
from math import inf
from typing import Any

from duality.judge.evidence import Basis, Bound
from duality.judge.proof.checker import ExactBound
from duality.judge.proof.rationals import nearest
from duality.judge.proof.tree.program import Factorable
from duality.judge.proof.tree.proof_file import WITNESSES, Bounds, bound_from, combined


class CheckedTree:
    """The witnesses that were accepted for `program`, by name, as they are saved."""

    def __init__(self, program: Factorable) -> None:
        self.program, self._minimized = program, program.minimizing()
        self.witnesses: dict[str, Any] = dict.fromkeys(WITNESSES)
        self._shown: dict[str, ExactBound] = {}

    def add(self, name: str, witness: Any, poll: Callable[[], None] = lambda: None) -> None:
        """Check a witness, and keep it in the place of any earlier one. Raises if it does not hold.

        `poll` is called between steps, and may raise to end the check.
        """
        self._shown[name] = bound_from(self._minimized, name, witness, poll)
        self.witnesses[name] = witness

    @property
    def bounds(self) -> Bounds:
        """The bounds in the problem's own sense."""
        return combined(self._shown, self.program.sense)

    @property
    def minimized(self) -> Bounds:
        """The bounds for the objective that is minimized."""
        return combined(self._shown, "minimize")

    def bound(self, name: str) -> Bound | None:
        """Return one of `minimized` by its name, as evidence; None if it says nothing."""
        end, nothing = getattr(self.minimized, name), getattr(Bounds(), name)
        is_beyond_floats = abs(end) != inf and abs(nearest(end)) == inf
        return None if end == nothing or is_beyond_floats else Bound(nearest(end), Basis.EXACT)
