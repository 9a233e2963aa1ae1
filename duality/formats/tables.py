"""Delimited text as a rectangle of cells, as spreadsheets and people save it."""

import csv
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

from duality.errors import InputError
from duality.formats.text import PathLike

_SEPARATORS = ("\t", ";", "|", ",", " ")
_SAMPLE_LINES = 200
#: A spreadsheet's #DIV/0! and a first column titled # start no comment.
_COMMENT = re.compile(r'\s*#(\s+[^\s,;]|\s*$|[a-z][^,;\t]*$)|"?sep=."?\s*$')
_DECIMAL_COMMA = re.compile(r"[-+−]?\d*,\d+([eE][-+]?\d+)?")
_DECIMAL_POINT = re.compile(r"[-+−]?\d*\.\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True, eq=False)
class Cells:
    """`lines` gives the line of the file on which each row ends, counting from 1."""

    path: PathLike
    rows: list[list[str]]
    lines: list[int]
    decimal_comma: bool

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def number(self, cell: str) -> float | None:
        return _number(cell.replace(",", ".") if self.decimal_comma else cell)


def _number(cell: str) -> float | None:
    try:
        return None if "_" in cell else float(cell.replace("−", "-"))
    except ValueError:
        return None


def read_cells(path: PathLike, text: str, ragged: bool = False) -> Cells:
    """Blank lines, comment lines, title rows and empty columns at the edges are left out.

    With `ragged`, rows may differ in length, and lose their empty cells at the end.
    """
    lines = unicodedata.normalize("NFC", text).split("\n")
    lines = ["" if _COMMENT.match(line) else line for line in lines]
    sample = [line for line in lines if line.strip()][:_SAMPLE_LINES]
    separator = max(_SEPARATORS, key=lambda each: _fit(path, sample, each))
    numbered = _split(path, lines, separator)
    if not numbered:
        raise InputError(f"{path}: the file is empty")
    filled = Counter(j for _, row in numbered for j, cell in enumerate(row) if cell)
    width = Counter(len(_trimmed(row)) for _, row in numbered[::-1]).most_common(1)[0][0]
    # A title is a lone cell of words above the table.
    while len(numbered) > 1 and width - min(filled) > 1 and _is_title(numbered[0][1], width):
        if ragged and any(_number(cell) is not None for cell in numbered[0][1]):
            break
        numbered.pop(0)
    start = min(next(j for j, cell in enumerate(row) if cell) for _, row in numbered)
    width = max(width, len(_trimmed(numbered[0][1])))
    for line, row in numbered:
        if not ragged and not len(_trimmed(row)) <= width <= len(row):
            raise InputError(f"{path}, line {line}: {len(row)} cells, where the table has {width}")
    rows = [_trimmed(row)[start:] if ragged else row[start:width] for _, row in numbered]
    places = [line for line, _ in numbered]
    return Cells(path, rows, places, _has_decimal_comma(path, rows, places, separator))


def _split(path: PathLike, lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    if separator == " ":
        lines = [line.strip().replace("\t", " ") for line in lines]
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None
    return [(line, row) for line, row in rows if any(row)]


def _fit(path: PathLike, sample: list[str], separator: str) -> tuple[bool, bool, bool]:
    """Whether the separator gives most lines one number of cells, and some of those are numbers."""
    rows = [row for _, row in _split(path, sample, separator)]
    width, count = Counter(map(len, rows[::-1])).most_common(1)[0] if rows else (0, 0)
    has_numbers = any(_number(cell.replace(",", ".")) is not None for row in rows for cell in row)
    is_regular = width > 1 and 2 * count >= len(rows)
    is_clean = not any(re.search(r"\d \s*[-+]?\d", cell) for row in rows[-3:] for cell in row)
    return (
        is_regular and has_numbers and is_clean,
        all(len(row) > 1 for row in rows[-3:]) and is_clean,
        is_regular,
    )


def _trimmed(row: list[str]) -> list[str]:
    return row[: max(j for j, cell in enumerate(row) if cell) + 1]


def _is_title(row: list[str], width: int) -> bool:
    cells = [cell for cell in row if cell]
    is_short = len(_trimmed(row)) < width and (
        len(cells) == 1 or len(row) < width or 2 * len(cells) < width
    )
    return is_short and _number(cells[0]) is None


def _has_decimal_comma(
    path: PathLike, rows: list[list[str]], lines: list[int], separator: str
) -> bool:
    commas = [
        (line, cell)
        for line, row in zip(lines, rows, strict=True)
        for cell in row
        if "," in cell and _DECIMAL_COMMA.fullmatch(cell)
    ]
    if not commas:
        return False
    has_points = any(_DECIMAL_POINT.fullmatch(cell) for row in rows for cell in row)
    if has_points or (separator != ";" and all(_THOUSANDS.fullmatch(cell) for _, cell in commas)):
        line, cell = commas[0]
        raise InputError(
            f"{path}, line {line}: the comma in {cell} could mark decimals or thousands; "
            "save the numbers with one kind of decimal mark and no thousands separator"
        )
    return True
