"""Split delimited text, such as CSV or TSV, into rows of cells, detecting the separator."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from duality.formats.numerals import is_missing, is_number
from duality.formats.text import PathLike
from duality.runtime.errors import InputError

#: A line number, counting from 1, and the cells of the row that ends on it.
NumberedRow = tuple[int, list[str]]

#: The candidates. A tie goes to the earlier one, which is less likely to be part of a cell.
_SEPARATORS = "\t;|, "
#: These are tried only when none of those splits the lines.
_RARE_SEPARATORS = ":~^\x01\x1f"
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 100_000
#: A spreadsheet's #DIV/0! and a first column titled # start no comment.
_COMMENT = re.compile(r'\s*#( +[^\s,;]|\s*$|[a-z][^,;\t]*$)|"?sep=."?\s*$')
_DECLARED = re.compile(r'"?sep=([^"\n])"?\n')


def split_rows(path: PathLike, text: str) -> tuple[str, Iterator[NumberedRow]]:
    """Return the separator, and the rows that are not blank or comments. Cells are not stripped."""
    lines = unicodedata.normalize("NFC", text).split("\n")
    lines = ["" if _COMMENT.match(line) else line for line in lines]
    declared = _DECLARED.match(text)
    separator = declared[1] if declared else _detect_separator(lines)
    return separator, _rows(path, lines, separator)


def commented_header(text: str, separator: str, first: NumberedRow) -> list[str] | None:
    """Return the titles in a comment above a first row of numbers, as `numpy.savetxt` writes.

    There must be one title for each cell, or the result is None. NumPy may separate the titles
    differently from the numbers.
    """
    line, cells = first
    above = text.split("\n", line)[line - 2].strip() if line > 1 else ""
    if not above.startswith("#") or not all(
        is_number(c) or is_missing(c) for c in map(str.strip, cells)
    ):
        return None
    comment = unicodedata.normalize("NFC", above.lstrip("# "))
    for mark in (separator.strip() or ",", ",", "\t", None):
        titles = [title.strip().strip('"') for title in comment.split(mark)]
        if len(titles) == len(cells) and not any(map(is_number, titles)):
            return titles
    return None


def _rows(path: PathLike, lines: list[str], separator: str) -> Iterator[NumberedRow]:
    is_past_end = False

    def feed() -> Iterator[str]:
        nonlocal is_past_end
        for line in lines:
            yield (line.strip().replace("\t", " ") if separator == " " else line) + "\n"
        is_past_end = True

    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for row in reader:
            if is_past_end:
                raise InputError(f"{path}, line {start}: a quotation mark is never closed")
            if any(map(str.strip, row)):
                yield reader.line_num, row
            start = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path}, line {start}: a quotation mark is never closed, "
            f"or a cell is longer than {csv.field_size_limit():,} characters"
        ) from None


def _detect_separator(lines: list[str]) -> str:
    sample: list[str] = []
    size = 0
    for line in filter(str.strip, lines):
        sample.append(line)
        size += len(line)
        if len(sample) == _SAMPLE_LINES or (size > _SAMPLE_CHARACTERS and len(sample) >= 5):
            break
    for candidates in (_SEPARATORS, _RARE_SEPARATORS):
        if fits := {each: fit for each in candidates if (fit := _score_separator(sample, each))}:
            return max(fits, key=fits.__getitem__)
    return _SEPARATORS[0]


def _score_separator(sample: list[str], separator: str) -> tuple[int, int] | None:
    """Score a separator on the sample, or return None if it does not split the lines.

    The score is (numbers found minus cells cut wrongly, rows of the most common length).
    """
    rows: list[list[str]] = []
    with suppress(InputError):  # The sample may end inside a quoted cell.
        rows.extend([cell.strip() for cell in row] for _, row in _rows("", sample, separator))
    if not any(sum(map(bool, row)) > 1 for row in rows):
        return None
    width, count = Counter(map(len, rows[::-1])).most_common(1)[0]
    if not (width > 1 and 2 * count >= len(rows)) and any(len(row) == 1 for row in rows[-3:]):
        return None
    # Blanks and tabs may be mixed between numbers, but between words a tab outranks a blank.
    cuts_words = separator == " " and any("\t" in line.strip() for line in sample)
    stronger = set(_SEPARATORS.partition(separator)[0])
    score = sum(
        1 if is_number(cell) else -(cuts_words or not stronger.isdisjoint(cell))
        for row in rows
        if len(row) > 1
        for cell in row
    )
    return score, count
