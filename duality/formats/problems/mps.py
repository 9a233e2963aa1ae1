"""Parse MPS and QPS files, in fixed and free format."""

import math
import re
from collections.abc import Callable, Iterator

from duality.formats.problems.mps_bounds import Bounds
from duality.formats.problems.mps_extensions import QUADRATIC, Extensions
from duality.formats.problems.mps_lines import NamedSets, fixed_fields, free_fields, number
from duality.formats.problems.named_program import NamedProgram, ProgramError, Row
from duality.formats.text import PathLike, numbered_lines
from duality.runtime.errors import InputError
from duality.runtime.messages import listed

#: The sections that declare rows. Lazy constraints and user cuts are rows like any other.
_ROWS = ("ROWS", "LAZYCONS", "USERCUTS")
#: The sections whose first field, in fixed format, is a type.
_TYPED = (*_ROWS, "BOUNDS", "SOS", "SETS", "INDICATORS")
#: PuLP's only record of the sense, unless it is asked for OBJSENSE.
_PULP_MAXIMIZES = "*SENSE:MAXIMIZE"
_BY_GLPK = re.compile(r"\s*\* Problem:.*\s+\* Class: .*\s+\* Rows: ")
_GUROBIS_NOTE = "* Note: variable lower bounds are 0 unless specified otherwise"


def parse_mps(path: PathLike, text: str) -> NamedProgram:
    """Parse an MPS file. Fixed format is tried only if free format fails."""
    failures = []
    for is_fixed in (False, True):
        reader = _Reader(text, is_fixed)
        try:
            return reader.read()
        except ProgramError as error:
            failures.append((reader.line, error))
    # The format that got further is the one that the file is in.
    line, failure = max(failures, key=lambda each: each[0])
    raise InputError(f"{path}, line {failure.line or line}: {failure}")


class _Reader:
    def __init__(self, text: str, is_fixed: bool) -> None:
        self._text, self._is_fixed = text, is_fixed
        self._program, self.line = NamedProgram(), 0
        self._bounds, self._extensions = Bounds(self._program), Extensions(self._program)
        self._section, self._objective, self._last_column = "", "", ""
        self._rows: dict[str, Row] = {}
        #: By the name of a row: its type, its right side and its range.
        self._kinds: dict[str, str] = {}
        self._sides: dict[str, dict[str, float]] = {"RHS": {}, "RANGES": {}}
        #: The line of each column that lies between the markers of integers.
        self._marked: dict[str, int] = {}
        #: The line of PuLP's comment, while it is all that gives the sense.
        self._sense_comment = 0
        self._sets = {section: NamedSets(section) for section in self._sides}
        #: The markers that are open: INT, SOS or both.
        self._markers: set[str] = set()
        self._handlers: dict[str, Callable[[list[str], int], None]] = {
            "OBJSENSE": self._sense,
            "OBJNAME": self._objective_name,
            **dict.fromkeys(_ROWS, self._row),
            "COLUMNS": self._column,
            **dict.fromkeys(self._sides, self._right_side),
            "BOUNDS": self._bounds.add,
            **dict.fromkeys(QUADRATIC, self._extensions.quadratic),
            **dict.fromkeys(("SOS", "SETS"), self._extensions.ordered_set),
            "INDICATORS": self._indicator,
            "CSECTION": self._extensions.cone_member,
        }

    def read(self) -> NamedProgram:
        for place, line in self._unusual_lines():
            words = line.split()
            if not self._section and "".join(words).upper() == _PULP_MAXIMIZES:
                self._sense_comment = place
            if not words or (words[0].startswith("*") and (line[0] == "*" or not self._section)):
                continue
            self.line, head = place, words[0].upper()
            is_header = not line[0].isspace() and (len(words) <= 2 or head in ("NAME", "CSECTION"))
            if head == "ENDATA" and len(words) == 1:
                return self._finish()
            if is_header and (head in self._handlers or (head == "NAME" and not self._rows)):
                self._start(head, words[1:])
            elif is_header and len(words) == 1 and self._section != "OBJSENSE":
                raise ProgramError(f"the section {words[0][:30]} is not supported")
            elif self._section not in self._handlers:
                raise ProgramError("expected a section such as ROWS; is this an MPS file?")
            elif fields := self._fields(line, words):
                self._handlers[self._section](fields, place)
        raise ProgramError("the file ends without ENDATA, so it is truncated")

    def _unusual_lines(self) -> Iterator[tuple[int, str]]:
        """Yield the numbered lines, but first take any that only adds new entries to a column.

        Most lines of a large file are such, and need none of the other tests.
        """
        rows, columns, is_finite = self._rows, self._program.columns, math.isfinite
        is_usual, column, j = False, "", -1
        for place, line in numbered_lines(self._text):
            if is_usual and len(words := line.split()) in (3, 5) and line[0] == " ":
                try:
                    first, a = rows[words[1]].linear, float(words[2])
                    last, b = (
                        (rows[words[3]].linear, float(words[4])) if len(words) == 5 else (first, a)
                    )
                except (KeyError, ValueError):
                    pass
                else:
                    if words[0] != column:
                        j = columns.get(column := words[0], len(columns))
                    is_plain = is_finite(a + b) and "_" not in words[2] and "_" not in words[-1]
                    is_twice = j in first or j in last or (first is last and len(words) == 5)
                    if is_plain and not is_twice and (not self._markers or column in self._marked):
                        columns[column], first[j], last[j] = j, a, b
                        continue
            yield place, line
            column, is_usual = "", self._section == "COLUMNS" and not self._is_fixed

    def _start(self, section: str, rest: list[str]) -> None:
        self._section = section
        if section in ("OBJSENSE", "OBJNAME") and rest:
            self._handlers[section](rest, self.line)
        elif section == "CSECTION":
            self._extensions.start_cone(rest, self.line)
        elif section == "QCMATRIX" and not rest:
            raise ProgramError("QCMATRIX must name a row")
        elif section in ("QSECTION", "QCMATRIX") and rest:
            self._extensions.start_quadratic(section, self._declared(rest[0]))
        elif section in QUADRATIC:
            row = self._rows.get(self._objective, self._program.objective)
            self._extensions.start_quadratic(section, row)

    def _finish(self) -> NamedProgram:
        program = self._program
        if not program.columns:
            raise ProgramError("ENDATA comes before any column")
        if self._objective and self._kinds.get(self._objective) != "N":
            raise ProgramError(f"OBJNAME is {self._objective[:30]}, which is not a row of type N")
        program.objective = self._rows.get(self._objective, program.objective)
        sides, ranges = self._sides["RHS"], self._sides["RANGES"]
        # GLPK alone writes and reads the constant with its own sign.
        sign = 1 if _BY_GLPK.match(self._text) else -1
        program.constant = 0.0 + sign * sides.get(self._objective, 0.0)
        for row in program.rows:
            kind, side = self._kinds[row.name], sides.get(row.name, 0.0)
            row.low, row.high = _limits(kind, side, ranges.get(row.name))
        for each in (*self._sets.values(), self._bounds.sets):
            program.notes += each.notes()
        self._bounds.finish(is_zero_stated=_GUROBIS_NOTE in self._text)
        self._follow_the_majority()
        self._extensions.finish()
        return program

    def _follow_the_majority(self) -> None:
        """Take the usual reading of what a few readers take otherwise, and make a note of it."""
        program, notes = self._program, self._program.notes
        if self._sense_comment:
            program.maximize = True
            notes.append(
                f"line {self._sense_comment}: the sense is maximize by PuLP's comment alone, which "
                "solvers ignore"
            )
        bounded, columns = self._bounds.bounded, program.columns
        if bare := {
            name: line for name, line in self._marked.items() if columns[name] not in bounded
        }:
            program.upper |= {columns[name]: 1.0 for name in bare}
            notes.append(
                f"line {min(bare.values())}: an integer column with no entry in BOUNDS is taken to "
                f"lie in [0, 1], where some older readers have [0, inf): {listed(bare)}"
            )
        if repeated := self._extensions.repeated:
            notes.append(
                f"line {repeated[0]}: {repeated[1]}. Such entries are added up, as by most "
                "solvers; CPLEX refuses them"
            )

    def _is_comment(self, word: str) -> bool:
        """Return whether a word starts a comment: it starts with $, and names no row or column."""
        return word.startswith("$") and word not in self._rows and word not in self._program.columns

    def _fields(self, line: str, words: list[str]) -> list[str]:
        is_free = self._section in ("OBJSENSE", "OBJNAME") or "'MARKER'" in line.upper()
        if is_free or not self._is_fixed:
            return free_fields(line, words, self._is_comment)
        return fixed_fields(line, self._is_comment)[self._section not in _TYPED :]

    def _sense(self, fields: list[str], line: int) -> None:
        sense = fields[0].upper()
        if sense not in ("MAX", "MAXIMIZE", "MIN", "MINIMIZE"):
            raise ProgramError(f"OBJSENSE must be MIN or MAX, not {fields[0][:30]}")
        self._program.maximize, self._sense_comment = sense.startswith("MAX"), 0

    def _objective_name(self, fields: list[str], line: int) -> None:
        self._objective = fields[0]

    def _row(self, fields: list[str], line: int) -> None:
        if len(fields) == 6 and fields[0].upper() == "N":
            raise ProgramError("a model with several objectives is not supported")
        if len(fields) != 2 or fields[0].upper() not in ("N", "E", "L", "G"):
            raise ProgramError("a row is a type (N, E, L or G) and a name")
        kind, name = fields[0].upper(), fields[1]
        if name in self._rows:
            raise ProgramError(f"the row {name} is declared twice")
        if kind == "N":
            self._objective = self._objective or name
        self._kinds[name] = kind
        self._rows[name] = Row(name)
        if kind != "N":
            self._program.rows.append(self._rows[name])

    def _declared(self, name: str) -> Row:
        """Return the row with this name. Of the N rows, only the objective is used."""
        if name not in self._rows:
            raise ProgramError(f"the row {name[:30]} was not declared in ROWS")
        return self._rows[name]

    def _pairs(self, fields: list[str]) -> list[tuple[str, str]]:
        """Return each row's name, with the text of its number."""
        if len(fields) not in (2, 4):
            raise ProgramError("expected one or two pairs of a row name and a number")
        for name in fields[::2]:
            self._declared(name)
        return list(zip(fields[::2], fields[1::2], strict=True))

    def _marker(self, fields: list[str]) -> None:
        """Read `[S1|S2] name 'MARKER' 'INTORG'`, or INTEND, SOSORG or SOSEND."""
        word = fields[-1].upper().strip("'")
        if word not in ("INTORG", "INTEND", "SOSORG", "SOSEND"):
            raise ProgramError(f"{word[:30]} is not a kind of marker")
        (self._markers.add if word.endswith("ORG") else self._markers.discard)(word[:3])
        if word == "SOSORG":
            kind = fields[0] if fields[0].upper() == "S2" and len(fields) == 4 else "S1"
            self._extensions.start_set(kind, fields[-3] if len(fields) > 2 else "", self.line)

    def _column(self, fields: list[str], line: int) -> None:
        if (
            len(fields) >= 2
            and fields[-2].upper().strip("'") == "MARKER"
            and (fields[-2] not in self._rows)
        ):
            self._marker(fields)
            return
        # In fixed format, a blank name continues the column above.
        if not (column := fields[0] or self._last_column):
            raise ProgramError("the first column has no name")
        pairs, is_new = self._pairs(fields[1:]), column not in self._program.columns
        j, self._last_column = self._program.column(column), column
        if "INT" in self._markers:
            self._program.integers.add(j)
            self._marked.setdefault(column, line)
        if "SOS" in self._markers and is_new:
            self._extensions.add_to_set(column)
        for name, text in pairs:
            row, value = self._rows[name], number(text)
            is_dropped = self._kinds[name] == "N" and name != self._objective
            # SCIP repeats entries of 0.
            if value and row.linear.get(j) and not is_dropped:
                raise ProgramError(f"the column {column} has two entries for one row")
            row.add(value, j)

    def _right_side(self, fields: list[str], line: int) -> None:
        named, given = len(fields) % 2, self._sides[self._section]
        pairs = self._pairs(fields[named:])
        for name, text in pairs:
            value = number(text, infinite=self._kinds[name] != "N")
            is_first = self._sets[self._section].is_first(fields[0] if named else "", name, line)
            if is_first and given.setdefault(name, value) != value:
                raise ProgramError(
                    f"the row {name} already has another value in {self._section}, and solvers "
                    "differ on which counts"
                )

    def _indicator(self, fields: list[str], line: int) -> None:
        if len(fields) != 4 or fields[0].upper() != "IF" or self._kinds.get(fields[1]) == "N":
            raise ProgramError("an indicator is IF, a constraint, a binary column, and 0 or 1")
        self._extensions.indicator(self._declared(fields[1]), fields[2], fields[3], line)


def _limits(kind: str, side: float, width: float | None) -> tuple[float, float]:
    """Return a row's (low, high), given its type, right side and range.

    A range R extends |R| from the right side: down for L, up for G, and by the sign of R for E.
    """
    if width is None:
        width = 0.0 if kind == "E" else math.inf
    if kind == "L" or (kind == "E" and width < 0):
        return -math.inf if math.isinf(width) else side - abs(width), side
    return side, math.inf if math.isinf(width) else side + abs(width)
