"""The sections that solvers have added to MPS: quadratic terms, sets, indicators and cones."""

from dataclasses import dataclass, field

from duality.formats.problems.cone_constraints import checked_cone
from duality.formats.problems.mps_lines import declared_column, number
from duality.formats.problems.named_program import (
    Affine,
    NamedProgram,
    ProgramError,
    Row,
    at_line,
)

#: What an entry q for x and y adds, in units of q·xy: on the diagonal, and off it. The first two
#: sections list one triangle of Q in ½xᵀQx, the third all of it, and the last all of Q in xᵀQx.
QUADRATIC = {"QUADOBJ": (0.5, 1), "QSECTION": (0.5, 1), "QMATRIX": (0.5, 0.5), "QCMATRIX": (1, 1)}
#: MOSEK's names for cones. It lists the entries of an exponential cone in the reverse of our order.
_CONES = {
    "QUAD": "second-order",
    "RQUAD": "rotated",
    "PEXP": "exponential",
    "DEXP": "dual exponential",
    "PPOW": "power",
    "DPOW": "dual power",
}


@dataclass
class _Group:
    """A set or a cone: its first line, its name and kind, and each member's column and weight."""

    line: int
    name: str
    kind: str
    members: list[tuple[int, float]] = field(default_factory=list)
    exponent: float = 0.0


class Extensions:
    """Reads the entries of these sections. `finish` adds those that depend on the bounds."""

    def __init__(self, program: NamedProgram) -> None:
        self._program = program
        self._sets: list[_Group] = []
        self._cones: list[_Group] = []
        self._indicators: dict[str, tuple[int, int, float, Row]] = {}
        self._section, self._quadratic_row = "", program.objective
        self._entries: set[tuple[int, int]] = set()
        #: The line of the first quadratic entry that repeats another, and its description.
        self.repeated: tuple[int, str] | None = None

    def start_quadratic(self, section: str, row: Row) -> None:
        """Begin a section of quadratic terms for the row."""
        self._section, self._quadratic_row, self._entries = section, row, set()

    def quadratic(self, fields: list[str], line: int) -> None:
        """Read a column, and one or two pairs of a column and a coefficient."""
        if len(fields) not in (3, 5):
            raise ProgramError("a quadratic entry is two column names and a number")
        i, (diagonal, other) = declared_column(self._program, fields[0]), QUADRATIC[self._section]
        for name, text in zip(fields[1::2], fields[2::2], strict=True):
            j = declared_column(self._program, name)
            entry = (i, j) if diagonal == other else (min(i, j), max(i, j))
            if entry in self._entries and self._section != "QCMATRIX" and not self.repeated:
                self.repeated = (
                    line,
                    f"{self._section} has a second entry for {fields[0]} and {name}",
                )
            self._entries.add(entry)
            self._quadratic_row.add(number(text) * (diagonal if i == j else other), i, j)

    def start_set(self, kind: str, name: str, line: int) -> None:
        """Begin a special ordered set, of the kind S1 or S2."""
        self._sets.append(_Group(line, name or f"sos{len(self._sets) + 1}", kind.upper()))

    def add_to_set(self, name: str, weight: float | None = None) -> None:
        """Add a column to the latest set. With no weight, it follows the others."""
        if not self._sets:
            raise ProgramError("a set starts with S1 or S2")
        members = self._sets[-1].members
        own = len(members) if weight is None else weight
        members.append((declared_column(self._program, name), own))

    def ordered_set(self, fields: list[str], line: int) -> None:
        """Read `S1 [SOS] [name] [priority]`, or a member: `[set] column [weight]`."""
        words = [each for each in fields if each]
        columns, head = self._program.columns, words[0]
        if head.upper() in ("S1", "S2") and not (head in columns and self._is_member(words)):
            names = words[2:] if words[1:2] == ["SOS"] and len(words) > 2 else words[1:]
            self.start_set(head, names[0].partition(":")[0] if names else "", line)
            return
        if words[-1] not in columns and ":" in words[-1]:
            words[-1:] = words[-1].rsplit(":", 1)
        if len(words) > 3:
            raise ProgramError("a member of a set is a column and a weight")
        self.add_to_set(*((words[0], None) if len(words) == 1 else (words[-2], number(words[-1]))))

    def _is_member(self, words: list[str]) -> bool:
        """Return whether a line that starts with a column named S1 or S2 gives it a weight."""
        return bool(self._sets) and len(words) == 2 and words[1][0] in "0123456789.-+"

    def indicator(self, row: Row, column: str, value: str, line: int) -> None:
        """Make a row hold only where the column has the value."""
        if row.name in self._indicators:
            raise ProgramError(f"the row {row.name} has two indicators")
        self._indicators[row.name] = (
            line,
            declared_column(self._program, column),
            number(value),
            row,
        )

    def start_cone(self, words: list[str], line: int) -> None:
        """Read `name [exponent] kind`, which follows CSECTION."""
        if len(words) not in (2, 3) or words[-1].upper() not in _CONES:
            raise ProgramError(f"CSECTION needs a name, and one of {', '.join(_CONES)}")
        exponent = number(words[1]) if len(words) == 3 else 0.0
        self._cones.append(_Group(line, words[0], _CONES[words[-1].upper()], exponent=exponent))

    def cone_member(self, fields: list[str], line: int) -> None:
        """Read the next column of the latest cone."""
        if len(fields) != 1:
            raise ProgramError("a member of a cone is one column")
        self._cones[-1].members.append((declared_column(self._program, fields[0]), 1.0))

    def finish(self) -> None:
        """Add the sets, the indicators and the cones to the program."""
        program = self._program
        for each in self._sets:
            with at_line(each.line):
                program.add_ordered_set(each.name, int(each.kind[1]), each.members)
        for line, column, value, row in self._indicators.values():
            with at_line(line):
                program.add_indicator(column, value, row)
        program.rows = [row for row in program.rows if row.name not in self._indicators]
        for each in self._cones:
            entries = [Affine({j: a}) for j, a in each.members]
            entries = entries[::-1] if "exponential" in each.kind else entries
            exponents = (each.exponent, 1 - each.exponent) if "power" in each.kind else ()
            with at_line(each.line):
                program.cones.append(checked_cone(each.name, each.kind, entries, exponents))
