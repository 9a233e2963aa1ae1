"""The BOUNDS section of an MPS file. What solvers read in different ways is refused."""

import math

from duality.formats.problems.mps_lines import NamedSets, declared_column, number
from duality.formats.problems.named_program import NamedProgram, ProgramError

_VALUED = ("UP", "LO", "FX", "LI", "UI", "SC", "SI")
_PLAIN = ("FR", "MI", "PL", "BV")
#: The bounds that each type sets.
_SIDES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("LO", "LI", "MI"), ("lower",)),
    **dict.fromkeys(("UP", "UI", "SC", "SI", "PL"), ("upper",)),
    **dict.fromkeys(("FX", "FR"), ("lower", "upper")),
    "BV": (),
}


class Bounds:
    """The entries so far. A bound depends on all of its column's, so `finish` completes them."""

    def __init__(self, program: NamedProgram) -> None:
        self._program, self.sets = program, NamedSets("BOUNDS")
        #: The columns that have had an entry, and those that have had BV.
        self.bounded: set[int] = set()
        self._binary: set[int] = set()
        #: By column, the line of a negative upper bound, and that of SC or SI.
        self._negative: dict[int, int] = {}
        self._semi: dict[int, int] = {}

    def add(self, fields: list[str], line: int) -> None:
        """Read one entry."""
        kind, rest, program = fields[0].upper(), fields[1:], self._program
        if kind not in _SIDES:
            raise ProgramError(f"{fields[0][:30]} is not a type of bound")
        has_value = kind in _VALUED or len(rest) == 3
        has_value |= (
            len(rest) == 2 and rest[1] not in program.columns and rest[0] in program.columns
        )
        if not 1 + has_value <= len(rest) <= 2 + has_value:
            raise ProgramError(
                "a bound is a type, a set name, a column and, for most types, a number"
            )
        value = number(rest.pop(), infinite=True) if has_value else 0.0
        declared_column(program, rest[-1])
        if self.sets.is_first(rest[0] if len(rest) == 2 else "", rest[-1], line):
            self._apply(kind, rest[-1], value, line)

    def _apply(self, kind: str, name: str, value: float, line: int) -> None:
        program, j = self._program, declared_column(self._program, name)
        for side in _SIDES[kind]:
            given, endless = (
                (program.lower, -math.inf) if side == "lower" else (program.upper, math.inf)
            )
            limit = endless if kind in _PLAIN else value
            is_wider = j in self._binary and not 0 <= limit <= 1
            if given.setdefault(j, limit) != limit or is_wider:
                raise ProgramError(
                    f"{name} already has another {side} bound, and solvers differ on which counts"
                )
        self.bounded.add(j)
        if value < 0 and kind in _VALUED and "upper" in _SIDES[kind]:
            self._negative[j] = line
        if kind in ("SC", "SI"):
            self._semi[j] = line
        if kind in ("LI", "UI", "SI"):
            program.integers.add(j)
        if kind == "BV":
            self._binary.add(j)

    def finish(self, is_zero_stated: bool) -> None:
        """Complete the bounds. `is_zero_stated` means that the file says the default is 0."""
        program, names = self._program, list(self._program.columns)
        for j, line in self._negative.items():
            if j not in program.lower:
                raise ProgramError(
                    f"{names[j]} has a negative upper bound and no lower one, which some solvers "
                    "take as 0 and others as -inf; add an entry MI or LO for it",
                    line,
                )
        for j in self._binary:
            program.make_binary(j)
        for j, line in self._semi.items():
            if not (j in program.lower or j in program.integers or is_zero_stated):
                raise ProgramError(
                    f"the semi-continuous {names[j]} has no lower bound, which some solvers take "
                    "as 0 and others as 1; add an entry LO for it",
                    line,
                )
            if program.upper[j] == 0 < program.bounds(j)[0]:
                raise ProgramError(
                    f"the semi-continuous {names[j]} has the upper bound 0, which some solvers "
                    "take as none; write 1e30 for none",
                    line,
                )
            program.make_semicontinuous(j)
