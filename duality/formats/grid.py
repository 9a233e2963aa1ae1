"""Arrange rows of cells as a rectangle, without title rows above or empty columns beside it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise

from duality.formats.delimited import NumberedRow, split_rows
from duality.formats.numerals import has_decimal_comma, is_missing, is_number, parse_number
from duality.formats.text import PathLike
from duality.runtime.errors import InputError
from duality.runtime.messages import listed

#: The layout is judged on this many rows, and the rest are stored this many at a time.
_BATCH = 256


@dataclass(frozen=True, eq=False)
class Grid:
    """A table of text. A column is its cells joined by NUL, which takes far less memory.

    `lines` gives each row's line in the file, and `margin` counts the empty columns on the left. A
    sheet of a workbook has no `separator`.
    """

    path: PathLike
    columns: list[str]
    lines: list[int]
    separator: str | None
    margin: int
    notes: tuple[str, ...]

    @property
    def width(self) -> int:
        return len(self.columns)

    def top(self, column: int, count: int) -> list[str]:
        """Return the first `count` cells of a column."""
        return self.columns[column].split("\0", count)[:count]

    def place(self, row: int, column: int, title: str) -> str:
        """Describe where a cell is in the file, for an error message."""
        if self.separator is not None:
            return f"{self.path}, line {self.lines[row]}, column {title}"
        from openpyxl.utils import get_column_letter

        cell = f"{get_column_letter(self.margin + column + 1)}{self.lines[row]}"
        return f"{self.path}, cell {cell}, column {title}"


def to_grid(
    path: PathLike, rows: Iterable[NumberedRow], separator: str | None, notes: tuple[str, ...] = ()
) -> Grid:
    """Return the rows as a grid, without title rows or empty margins. A ragged row is an error."""
    rest = iter(rows)
    head = _stripped(path, islice(rest, _BATCH))
    count = _count_titles([row for _, row in head])
    if count and _is_header_from_r([row for _, row in head[count - 1 :]]):
        count -= 1
        head[count][1].insert(0, "")
    notes += tuple(
        f"line {line} ({listed(filter(None, row), 4)}) is left out as a title"
        for line, row in head[:count]
        if len(row) - row.count("") > 1
    )
    head = head[count:]
    width = max(_commonest(len(row) for _, row in head), len(_trimmed(head[0][1])))
    needed = min(width, max(len(_trimmed(row)) for _, row in head))
    pieces: list[list[str]] = [[] for _ in range(width)]
    lines: list[int] = []
    for batch in _batches(chain(head, rest)):
        for line, row in batch:
            if len(row) < needed or any(map(str.strip, row[width:])):
                raise InputError(
                    f"{path}, line {line}: {len(row)} cells, where the table has {needed}"
                )
            row[width:] = [""] * (width - len(row))
            lines.append(line)
        for piece, cells in zip(pieces, zip(*(row for _, row in batch), strict=True), strict=True):
            piece.append("\0".join(map(str.strip, cells)))
    columns = ["\0".join(piece) for piece in pieces]
    filled = [j for j, column in enumerate(columns) if len(column) >= len(lines)]
    return Grid(path, columns[filled[0] : filled[-1] + 1], lines, separator, filled[0], notes)


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows that may differ in length, without their trailing empty cells."""

    rows: list[list[str]]
    lines: list[int]
    separator: str
    decimal_comma: bool

    def number(self, cell: str) -> float | None:
        return parse_number(cell, self.decimal_comma)


def read_cells(path: PathLike, text: str) -> Cells:
    """Return the rows of delimited text that need not be a rectangle, without title rows."""
    separator, found = split_rows(path, text)
    numbered = _stripped(path, found)
    for _ in range(_count_titles([row for _, row in numbered])):
        if any(map(is_number, numbered[0][1])):
            break
        numbered.pop(0)
    start = min(_indent(row) for _, row in numbered)
    rows, lines = [_trimmed(row)[start:] for _, row in numbered], [line for line, _ in numbered]
    groups = ["\0".join(row) for row in rows]
    comma = has_decimal_comma(groups, separator, lambda i, _: f"{path}, line {lines[i]}")
    return Cells(rows, lines, separator, comma)


def _stripped(path: PathLike, rows: Iterable[NumberedRow]) -> list[NumberedRow]:
    if stripped := [(line, [cell.strip() for cell in row]) for line, row in rows]:
        return stripped
    raise InputError(f"{path}: the file is empty")


def _batches(rows: Iterator[NumberedRow]) -> Iterator[list[NumberedRow]]:
    return iter(lambda: list(islice(rows, _BATCH)), [])


def _commonest(values: Iterable[int]) -> int:
    """Return the most common value. A tie goes to the last, since title rows come first."""
    return Counter(list(values)[::-1]).most_common(1)[0][0]


def _indent(row: list[str]) -> int:
    return next(j for j, cell in enumerate(row) if cell)


def _trimmed(row: list[str]) -> list[str]:
    return row[: len(row) - _indent(row[::-1])]


def _count_titles(rows: list[list[str]]) -> int:
    """Count the title rows: those above the header that do not end where the table does.

    If there is no header, a title row starts with a word and is much shorter than the table.
    """
    lower = rows[len(rows) // 2 :]
    end = _commonest(len(_trimmed(row)) for row in lower)
    width = end - min(map(_indent, lower))
    if width < 2:
        return 0
    length = _commonest(map(len, lower))
    for k, (row, below) in enumerate(pairwise(rows)):
        if end <= len(_trimmed(row)) <= length and len(row) - row.count("") > 1:
            if _is_header_above_numbers(row, below):
                return k
            break
    for k, row in enumerate(rows[:-1]):
        start, filled = _indent(row), len(row) - row.count("")
        is_sparse = filled == 1 or 2 * filled < width
        is_short = len(row) < end or (is_sparse and len(_trimmed(row)) < end)
        is_category = any(other[start : start + 1] == [row[start]] for other in lower)
        if not is_short or is_number(row[start]) or (is_category and len(row) >= end):
            return k
    return len(rows) - 1


def _is_header_above_numbers(row: list[str], below: list[str]) -> bool:
    pairs = zip(row, below, strict=False)
    is_above = any(not is_missing(cell) and is_number(under) for cell, under in pairs)
    return is_above and not any(map(is_number, row))


def _is_header_from_r(rows: list[list[str]]) -> bool:
    """Detect R's write.table, which numbers the rows in a first column that has no title cell."""
    header, *body = rows
    is_numbered = all(row[0] == str(k) for k, row in enumerate(body, 1))
    return is_numbered and all(header) and 2 < len(header) + 1 == len(body[0])
