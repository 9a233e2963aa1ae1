"""MPS and QPS files, in fixed and free format."""

import math
import warnings
from collections.abc import Callable
from itertools import pairwise

from duality.errors import InputError
from duality.formats.problems.program import NamedProgram
from duality.formats.text import PathLike

#: A bound or right-hand side of this size stands for infinity.
INFINITE = 1e20
_FIELDS = ((1, 3), (4, 12), (14, 22), (24, 36), (39, 47), (49, 61))
_VALUED_BOUNDS = ("UP", "LO", "FX", "LI", "UI", "SC")
_PLAIN_BOUNDS = ("FR", "MI", "PL", "BV")


class _LineError(Exception):
    """What is wrong with the line that is being read."""


def parse_mps(path: PathLike, text: str) -> NamedProgram:
    """The program in an MPS file. Fixed columns are tried only if free format fails."""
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
    if infinite and abs(value) >= INFINITE:
        return math.copysign(math.inf, value)
    if not math.isfinite(value):
        raise _LineError(f"expected a finite number, not {text[:30]}")
    return value


class _Reader:
    def __init__(self, is_fixed: bool) -> None:
        self._is_fixed = is_fixed
        self.program, self.line = NamedProgram(), 0
        self.warnings: list[tuple[int, str]] = []
        self._section, self._objective = "", ""
        self._free_rows: set[str] = set()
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
            "QUADOBJ": self._quadratic,
            "QSECTION": self._quadratic,
            "QMATRIX": self._quadratic,
        }

    def read(self, lines: list[str]) -> None:
        for number, line in enumerate(lines, start=1):
            words = line.split()
            if not words or (words[0].startswith("*") and (line[0] == "*" or not self._section)):
                continue
            self.line, head = number, words[0].upper()
            is_header = not line[0].isspace() and (len(words) <= 2 or head == "NAME")
            if head == "ENDATA" and len(words) == 1:
                if not self.program.columns:
                    raise _LineError("ENDATA comes before any column")
                return
            if is_header and (head in self._handlers or (head == "NAME" and not self._section)):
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
        elif section == "QSECTION" and rest and rest[0] != self._objective:
            raise _LineError("quadratic constraints are not supported")

    def _fields(self, line: str, words: list[str]) -> list[str]:
        if (
            not self._is_fixed
            or self._section in ("OBJSENSE", "OBJNAME")
            or "'MARKER'" in line.upper()
        ):
            comment = next((i for i, word in enumerate(words) if i > 1 and word == "$"), None)
            return words[:comment]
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
        self.program.maximize = sense.startswith("MAX")

    def _objective_name(self, fields: list[str]) -> None:
        self._objective = fields[0]

    def _row(self, fields: list[str]) -> None:
        if len(fields) != 2 or fields[0].upper() not in ("N", "E", "L", "G"):
            raise _LineError("a row is a type (N, E, L or G) and a name")
        kind, name = fields[0].upper(), fields[1]
        if name in self.program.rows or name in self._free_rows:
            raise _LineError(f"the row {name} is declared twice")
        if kind == "N":
            self._objective = self._objective or name
            self._free_rows.add(name)
        else:
            self.program.rows[name] = len(self.program.kinds)
            self.program.kinds.append(kind)

    def _pairs(self, fields: list[str], infinite: bool = False) -> list[tuple[int | None, float]]:
        """Each row's index, or None for the objective, with its value. Other N rows are dropped."""
        if len(fields) not in (2, 4):
            raise _LineError("expected one or two pairs of a row name and a number")
        pairs = []
        for name, text in zip(fields[::2], fields[1::2], strict=True):
            if name not in self.program.rows and name not in self._free_rows:
                raise _LineError(f"the row {name[:30]} was not declared in ROWS")
            value = _number(text, infinite and name in self.program.rows)
            if name in self.program.rows or name == self._objective:
                pairs.append((self.program.rows.get(name), value))
        return pairs

    def _column(self, fields: list[str]) -> None:
        if (
            len(fields) >= 3
            and fields[-2].upper().strip("'") == "MARKER"
            and "INT" in fields[-1].upper()
        ):
            self._is_integer = "INTORG" in fields[-1].upper()
            return
        program, pairs = self.program, self._pairs(fields[1:])
        column = program.columns.setdefault(fields[0], len(program.columns))
        if self._is_integer:
            program.integers.add(column)
        for row, value in pairs:
            if (row, column) in program.entries:
                raise _LineError(f"the column {fields[0]} has two entries for one row")
            program.entries[row, column] = value

    def _is_first_set(self, name: str) -> bool:
        """A section may hold several named sets, of which the first is the problem's."""
        first = self._sets.setdefault(self._section, name)
        if first != name and f"{self._section} {name}" not in self._sets:
            self._sets[f"{self._section} {name}"] = name
            self.warnings.append((self.line, f"the second {self._section} set, {name}, is ignored"))
        return first == name

    def _right_side(self, fields: list[str]) -> None:
        named = len(fields) % 2
        pairs = self._pairs(fields[named:], infinite=True)
        if not self._is_first_set(fields[0] if named else ""):
            return
        for row, value in pairs:
            if row is not None:
                (self.program.rhs if self._section == "RHS" else self.program.ranges)[row] = value
            elif self._section == "RHS":
                self.program.constant = -value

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
        """QMATRIX lists all of Q. QUADOBJ lists one triangle, and each entry stands for both."""
        if len(fields) not in (3, 5):
            raise _LineError("a quadratic entry is two column names and a number")
        i = self._index(fields[0])
        for name, text in zip(fields[1::2], fields[2::2], strict=True):
            j, value = self._index(name), _number(text)
            for place in {(i, j)} if self._section == "QMATRIX" else {(i, j), (j, i)}:
                if self.program.quadratic.setdefault(place, value) != value:
                    raise _LineError(
                        f"the entry for {fields[0]} and {name} was given another value"
                    )


_UNSUPPORTED = ("QCMATRIX", "CSECTION", "SOS", "INDICATORS")
