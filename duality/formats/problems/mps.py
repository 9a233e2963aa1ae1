"""Parse MPS and QPS files, in fixed and free format."""

import math
import warnings
from collections.abc import Callable
from itertools import pairwise

from duality.formats.problems.named_program import NamedProgram, Row, as_limit
from duality.formats.text import PathLike
from duality.runtime.errors import InputError
from duality.runtime.messages import listed

_FIELDS = ((1, 3), (4, 12), (14, 22), (24, 36), (39, 47), (49, 61))
_VALUED_BOUNDS = ("UP", "LO", "FX", "LI", "UI", "SC")
_PLAIN_BOUNDS = ("FR", "MI", "PL", "BV")
_UNSUPPORTED = ("CSECTION", "SOS", "INDICATORS")
#: What an entry q for x and y adds, in units of q·xy: on the diagonal, and off it. The first two
#: sections list one triangle of Q in ½xᵀQx, the third all of it, and the last all of Q in xᵀQx.
_QUADRATIC = {"QUADOBJ": (0.5, 1), "QSECTION": (0.5, 1), "QMATRIX": (0.5, 0.5), "QCMATRIX": (1, 1)}
_ADDED = "Such entries are added up, as by most solvers; CPLEX refuses them"
#: PuLP's only record of the sense, unless it is asked for OBJSENSE.
_PULP_MAXIMIZES = "*SENSE:MAXIMIZE"


class _LineError(Exception):
    """What is wrong with the line that is being read."""


def parse_mps(path: PathLike, text: str) -> NamedProgram:
    """Parse an MPS file. Fixed format is tried only if free format fails."""
    failures = []
    for is_fixed in (False, True):
        reader = _Reader(is_fixed)
        try:
            reader.read(text.split("\n"))
        except _LineError as error:
            failures.append((reader.line, str(error)))
            continue
        for line, message in reader.warnings:
            warnings.warn(f"{path}, line {line}: {message}", stacklevel=2)
        return reader.program
    # The format that got further is the one that the file is in.
    line, message = max(failures, key=lambda failure: failure[0])
    raise InputError(f"{path}, line {line}: {message}")


def _number(text: str, infinite: bool = False) -> float:
    try:
        value = float(text.lower().replace("d", "e").replace("_", "?"))
    except ValueError:
        raise _LineError(f"expected a number, not {text[:30] or 'nothing'}") from None
    if infinite and not math.isnan(value):
        return as_limit(value)
    if not math.isfinite(value):
        raise _LineError(f"expected a finite number, not {text[:30]}")
    return value


class _Reader:
    def __init__(self, is_fixed: bool) -> None:
        self._is_fixed = is_fixed
        self.program, self.line = NamedProgram(), 0
        self.warnings: list[tuple[int, str]] = []
        self._section, self._objective = "", ""
        self._rows: dict[str, Row] = {}
        #: By the name of a row: its type, its right side and its range.
        self._kinds: dict[str, str] = {}
        self._sides: dict[str, dict[str, float]] = {"RHS": {}, "RANGES": {}}
        #: The line of each integer column that has had no entry in BOUNDS.
        self._unbounded: dict[str, int] = {}
        #: The line of PuLP's comment, while it is all that gives the sense.
        self._sense_comment = 0
        #: The row that a quadratic section is about, and the entries that it has had.
        self._quadratic_row = self.program.objective
        self._entries: set[tuple[int, int]] = set()
        self._sets: dict[str, str] = {}
        self._is_integer = False
        self._handlers: dict[str, Callable[[list[str]], None]] = {
            "OBJSENSE": self._sense,
            "OBJNAME": self._objective_name,
            "ROWS": self._row,
            "COLUMNS": self._column,
            "RHS": self._right_side,
            "RANGES": self._right_side,
            "BOUNDS": self._bound,
            **dict.fromkeys(_QUADRATIC, self._quadratic),
        }

    def read(self, lines: list[str]) -> None:
        for number, line in enumerate(lines, start=1):
            words = line.split()
            if not self._section and "".join(words).upper() == _PULP_MAXIMIZES:
                self._sense_comment = number
            if not words or (words[0].startswith("*") and (line[0] == "*" or not self._section)):
                continue
            self.line, head = number, words[0].upper()
            is_header = not line[0].isspace() and (len(words) <= 2 or head == "NAME")
            if head == "ENDATA" and len(words) == 1:
                self._finish()
                return
            if is_header and (head in self._handlers or (head == "NAME" and not self._rows)):
                self._start(head, words[1:])
            elif (is_header and len(words) == 1 and self._section != "OBJSENSE") or (
                head in _UNSUPPORTED and is_header
            ):
                raise _LineError(f"the section {words[0][:30]} is not supported")
            elif self._section not in self._handlers:
                raise _LineError("expected a section such as ROWS; is this an MPS file?")
            else:
                self._handlers[self._section](self._fields(line, words))
        raise _LineError("the file ends without ENDATA, so it is truncated")

    def _start(self, section: str, rest: list[str]) -> None:
        self._section = section
        if section in ("OBJSENSE", "OBJNAME") and rest:
            self._handlers[section](rest)
        elif section in _QUADRATIC:
            if section == "QCMATRIX" and not rest:
                raise _LineError("QCMATRIX must name a row")
            if rest and section in ("QSECTION", "QCMATRIX"):
                self._quadratic_row = self._declared(rest[0])
            else:
                self._quadratic_row = self._rows.get(self._objective, self.program.objective)
            self._entries = set()

    def _finish(self) -> None:
        program = self.program
        if not program.columns:
            raise _LineError("ENDATA comes before any column")
        if self._objective and self._kinds.get(self._objective) != "N":
            raise _LineError(f"OBJNAME is {self._objective[:30]}, which is not a row of type N")
        program.objective = self._rows.get(self._objective, program.objective)
        sides, ranges = self._sides["RHS"], self._sides["RANGES"]
        program.constant = 0.0 - sides.get(self._objective, 0.0)
        for row in program.rows:
            kind, side = self._kinds[row.name], sides.get(row.name, 0.0)
            row.low, row.high = _limits(kind, side, ranges.get(row.name))
        if self._sense_comment:
            program.maximize = True
            message = "the sense is maximize by PuLP's comment alone, which solvers ignore"
            self.warnings.append((self._sense_comment, message))
        if self._unbounded:
            program.upper |= {program.columns[name]: 1.0 for name in self._unbounded}
            message = (
                f"an integer column with no entry in BOUNDS is taken to lie in [0, 1], where some "
                f"older readers have [0, inf): {listed(self._unbounded)}"
            )
            self.warnings.append((min(self._unbounded.values()), message))

    def _is_comment(self, word: str) -> bool:
        """Return whether a word starts a comment: it starts with $, and names no row or column."""
        return word.startswith("$") and word not in self._rows and word not in self.program.columns

    def _fields(self, line: str, words: list[str]) -> list[str]:
        if (
            not self._is_fixed
            or self._section in ("OBJSENSE", "OBJNAME")
            or "'MARKER'" in line.upper()
        ):
            comments = (i for i, word in enumerate(words) if i > 1 and self._is_comment(word))
            return words[: next(comments, None) if "$" in line else None]
        for start, end in (_FIELDS[2], _FIELDS[4]):
            if self._is_comment(line[start:end].rstrip()):
                line = line[:start]
        gaps = (line[end:start] for (_, end), (start, _) in pairwise(_FIELDS))
        if "".join(gaps).strip() or line[0] != " ":
            raise _LineError("the fields do not fit the fixed columns")
        fields = [line[start:end].strip() for start, end in _FIELDS]
        while fields and not fields[-1]:
            fields.pop()
        return fields if self._section in ("ROWS", "BOUNDS") else fields[1:]

    def _sense(self, fields: list[str]) -> None:
        sense = fields[0].upper()
        if sense not in ("MAX", "MAXIMIZE", "MIN", "MINIMIZE"):
            raise _LineError(f"OBJSENSE must be MIN or MAX, not {fields[0][:30]}")
        self.program.maximize, self._sense_comment = sense.startswith("MAX"), 0

    def _objective_name(self, fields: list[str]) -> None:
        self._objective = fields[0]

    def _row(self, fields: list[str]) -> None:
        if len(fields) != 2 or fields[0].upper() not in ("N", "E", "L", "G"):
            raise _LineError("a row is a type (N, E, L or G) and a name")
        kind, name = fields[0].upper(), fields[1]
        if name in self._rows:
            raise _LineError(f"the row {name} is declared twice")
        if kind == "N":
            self._objective = self._objective or name
        self._kinds[name] = kind
        self._rows[name] = Row(name)
        if kind != "N":
            self.program.rows.append(self._rows[name])

    def _declared(self, name: str) -> Row:
        """Return the row with this name.

        An N row other than the objective is read, but not used.
        """
        if name not in self._rows:
            raise _LineError(f"the row {name[:30]} was not declared in ROWS")
        return self._rows[name]

    def _pairs(self, fields: list[str]) -> list[tuple[str, str]]:
        """Return each row's name, with the text of its number."""
        if len(fields) not in (2, 4):
            raise _LineError("expected one or two pairs of a row name and a number")
        for name in fields[::2]:
            self._declared(name)
        return list(zip(fields[::2], fields[1::2], strict=True))

    def _column(self, fields: list[str]) -> None:
        if (
            len(fields) >= 3
            and fields[-2].upper().strip("'") == "MARKER"
            and "INT" in fields[-1].upper()
        ):
            self._is_integer = "INTORG" in fields[-1].upper()
            return
        pairs, column = self._pairs(fields[1:]), self.program.column(fields[0])
        if self._is_integer:
            self.program.integers.add(column)
            self._unbounded.setdefault(fields[0], self.line)
        for name, text in pairs:
            row, value = self._rows[name], _number(text)
            is_dropped = self._kinds[name] == "N" and name != self._objective
            # SCIP repeats entries of 0.
            if value and row.linear.get(column) and not is_dropped:
                raise _LineError(f"the column {fields[0]} has two entries for one row")
            row.add(value, column)

    def _is_first_set(self, name: str) -> bool:
        """Return whether this is the section's first named set.

        Later sets are ignored, with a warning.
        """
        first = self._sets.setdefault(self._section, name)
        if first != name and f"{self._section} {name}" not in self._sets:
            self._sets[f"{self._section} {name}"] = name
            self.warnings.append((self.line, f"the second {self._section} set, {name}, is ignored"))
        return first == name

    def _right_side(self, fields: list[str]) -> None:
        named = len(fields) % 2
        pairs = self._pairs(fields[named:])
        values = {name: _number(text, infinite=self._kinds[name] != "N") for name, text in pairs}
        if self._is_first_set(fields[0] if named else ""):
            self._sides[self._section] |= values

    def _index(self, name: str) -> int:
        if name not in self.program.columns:
            raise _LineError(f"the column {name[:30]} was not declared in COLUMNS")
        return self.program.columns[name]

    def _bound(self, fields: list[str]) -> None:
        kind, rest, program = fields[0].upper(), fields[1:], self.program
        if kind not in _VALUED_BOUNDS + _PLAIN_BOUNDS:
            raise _LineError(f"{fields[0][:30]} is not a type of bound")
        if kind == "SC":
            raise _LineError("a semicontinuous variable (bound SC) is not convex, so not supported")
        has_value = kind in _VALUED_BOUNDS or len(rest) == 3
        has_value |= (
            len(rest) == 2 and rest[1] not in program.columns and rest[0] in program.columns
        )
        if not 1 + has_value <= len(rest) <= 2 + has_value:
            raise _LineError(
                "a bound is a type, a set name, a column and, for most types, a number"
            )
        value = _number(rest.pop(), infinite=True) if has_value else 0.0
        column = self._index(rest[-1])
        if not self._is_first_set(rest[0] if len(rest) == 2 else ""):
            return
        self._unbounded.pop(rest[-1], None)
        lower = {"LO": value, "LI": value, "FX": value, "FR": -math.inf, "MI": -math.inf, "BV": 0.0}
        upper = {"UP": value, "UI": value, "FX": value, "FR": math.inf, "PL": math.inf, "BV": 1.0}
        if kind in ("UP", "UI") and value < 0 and column not in program.lower:
            program.lower[column] = -math.inf
            message = f"{rest[-1]} has a negative UP bound and no lower one, which is taken as -inf"
            self.warnings.append((self.line, message))
        if kind in lower:
            program.lower[column] = lower[kind]
        if kind in upper:
            program.upper[column] = upper[kind]
        if kind in ("BV", "LI", "UI"):
            program.integers.add(column)

    def _quadratic(self, fields: list[str]) -> None:
        if len(fields) not in (3, 5):
            raise _LineError("a quadratic entry is two column names and a number")
        i, (on_diagonal, off_diagonal) = self._index(fields[0]), _QUADRATIC[self._section]
        for name, text in zip(fields[1::2], fields[2::2], strict=True):
            j = self._index(name)
            is_triangle = on_diagonal != off_diagonal
            entry = (min(i, j), max(i, j)) if is_triangle else (i, j)
            is_repeated = entry in self._entries and self._section != "QCMATRIX"
            if is_repeated and not any(_ADDED in text for _, text in self.warnings):
                message = f"{self._section} has a second entry for {fields[0]} and {name}. {_ADDED}"
                self.warnings.append((self.line, message))
            self._entries.add(entry)
            self._quadratic_row.add(_number(text) * (on_diagonal if i == j else off_diagonal), i, j)


def _limits(kind: str, side: float, width: float | None) -> tuple[float, float]:
    """Return a row's (low, high), given its type, right side and range.

    A range R extends |R| from the right side: down for L, up for G, and by the sign of R for E.
    """
    if width is None:
        width = 0.0 if kind == "E" else math.inf
    if kind == "L" or (kind == "E" and width < 0):
        return -math.inf if math.isinf(width) else side - abs(width), side
    return side, math.inf if math.isinf(width) else side + abs(width)
