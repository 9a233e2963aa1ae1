"""Decide whether a table has a header, which column a name means, and which holds the labels.

Each cell of the first row votes, by how it compares with the cells below it: a word above numbers
is a title, and a number above numbers, or a category that is seen again, is data.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

from duality.formats.datasets.arff import Relation
from duality.formats.datasets.columns import Column
from duality.formats.grid import Grid
from duality.formats.numerals import MISSING_WORDS, has_decimal_comma, is_missing, is_number
from duality.runtime.errors import InputError
from duality.runtime.messages import listed, shown

#: Titles that indicate the label column, the most certain first.
_LABEL_TITLES = (
    *("label", "labels", "classlabel", "target", "y", "outcome", "survived", "diagnosis"),
    *("class", "classes", "species"),
)
#: A column with more values than this is a measurement, whatever its title.
_MANY_CLASSES = 100
_SAMPLE_ROWS = 500
_TYPING_ROWS = 15


@dataclass(frozen=True, eq=False)
class DataTable:
    """A table whose first row is known to be titles, or known to be data."""

    table: Grid
    has_header: bool

    def __post_init__(self) -> None:
        if not self.lines:
            raise InputError(f"{self.table.path}: there is a header, and no data")

    @cached_property
    def lines(self) -> list[int]:
        """The line in the file of each data row."""
        return self.table.lines[self.has_header :]

    @cached_property
    def titles(self) -> list[str]:
        return first_row(self.table) if self.has_header else [""] * self.table.width

    @cached_property
    def names(self) -> list[str]:
        """Each column's title, or its number where that is needed to tell it from the others."""
        counts = Counter(self.titles)
        return [
            " ".join(title.split()) if title and counts[title] == 1 else str(j)
            for j, title in enumerate(self.titles)
        ]

    def cells(self, j: int) -> list[str]:
        """Return the data cells of column j."""
        return self.table.columns[j].split("\0")[self.has_header :]

    def is_empty(self, j: int) -> bool:
        top = self.table.top(j, 2)[self.has_header :]
        return MISSING_WORDS.issuperset(top) and MISSING_WORDS.issuperset(self.cells(j))

    def place(self, row: int, j: int) -> str:
        """Describe where a data cell is in the file, for an error message."""
        return self.table.place(row + self.has_header, j, shown(self.names[j]))

    def column(self, j: int, decimal_comma: bool, is_strict: bool = True) -> Column:
        """Return column j. If `is_strict`, a value that its ARFF attribute omits is an error."""
        cells, place = self.cells(j), partial(self.place, j=j)
        if not isinstance(self.table, Relation):
            return Column(cells, decimal_comma, place)
        attribute = self.table.attributes[j]
        if attribute.is_numeric:
            return Column(cells, decimal_comma, place, is_numeric=True)
        values = frozenset(cells) if attribute.values is None else attribute.values
        if is_strict and (strays := set(cells) - values - MISSING_WORDS):
            row = next(i for i, cell in enumerate(cells) if cell in strays)
            raise InputError(
                f"{place(row)}: {shown(cells[row])} is not among the values that its @attribute "
                f"declares ({listed(sorted(values))})"
            )
        return Column(cells, decimal_comma, place, values=values)

    def has_decimal_comma(self, used: Sequence[int]) -> bool:
        """Return whether the numbers in the columns that are used have a decimal comma."""
        whole = [self.table.columns[j] for j in used]
        if isinstance(self.table, Relation) or not any("," in column for column in whole):
            return False
        groups = [column.partition("\0")[2] for column in whole] if self.has_header else whole
        return has_decimal_comma(groups, self.table.separator, lambda k, i: self.place(i, used[k]))

    def find(self, name: str) -> int:
        """Find a column by title, or else by number, counting from 0 or from the end."""
        path, width = self.table.path, self.table.width
        name = unicodedata.normalize("NFC", name).strip()
        found = [j for j, title in enumerate(self.titles) if title and title == name] or [
            j for j, title in enumerate(self.titles) if title and folded(title) == folded(name)
        ]
        if len(found) > 1:
            raise InputError(
                f"{path}: columns {listed(found)} are all titled {shown(name)}; give a number"
            )
        if found:
            return found[0]
        if re.fullmatch(r"-?\d{1,9}", name) and -width <= int(name) < width:
            return int(name) % width
        other = f"or a title ({listed(self.titles)})" if self.has_header else "as it has no header"
        raise InputError(
            f"{path}: there is no column {shown(name)}; "
            f"give a number from 0 to {width - 1}, {other}"
        )

    def says_label(self, j: int) -> bool:
        """Return whether column j has a title such as "label" or "target"."""
        return _label_key(self.titles[j]) in _LABEL_TITLES

    def guess_label(self, among: Sequence[int]) -> int:
        """Choose the last column as the label, unless only another column has a label's title."""
        if self.says_label(among[-1]):
            return among[-1]
        keys = {j: _label_key(self.titles[j]) for j in among}
        for title in _LABEL_TITLES:
            for j in (j for j in among if keys[j] == title):
                values = set(self.cells(j)) - MISSING_WORDS
                is_coordinate = title == "y" and "x" in keys.values() and len(values) > 2
                is_measured = len(values) > 2 and any(
                    re.search(r"\d[.,]0*[1-9]", v) for v in values
                )
                if 1 < len(values) <= _MANY_CLASSES and not is_coordinate and not is_measured:
                    return j
        return among[-1]


def first_row(table: Grid) -> list[str]:
    """Return the cells of the grid's first row."""
    return [table.top(j, 1)[0] for j in range(table.width)]


def folded(title: str) -> str:
    """Normalize a title's letter case and spacing, for comparison."""
    return " ".join(title.casefold().split())


def _label_key(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold())


def find_header(
    table: Grid, named: Sequence[str] = (), hint: str = ""
) -> tuple[DataTable, list[str]]:
    """Decide whether the first row is a header. Return the table, and a note if that is uncertain.

    `named` has the columns that the user named. `hint` is appended to a note that the row is data.
    """
    if isinstance(table, Relation):
        return DataTable(table, True), []
    first = first_row(table)
    if {folded(name) for name in named if name and not is_number(name)} & set(map(folded, first)):
        return DataTable(table, True), []
    has_header, is_sure = _count_votes(table, first)
    note = f"line {table.lines[0]} ({listed(first, 4)}) is read as " + (
        "a header" if has_header else f"data{hint}"
    )
    return DataTable(table, has_header), [] if is_sure else [note]


def _count_votes(table: Grid, first: list[str]) -> tuple[bool, bool]:
    """Return whether the first row is a header, and whether that is certain."""
    if len(table.lines) == 1:
        return not any(map(is_number, first)), True
    votes = [_vote(cell, table.top(j, _SAMPLE_ROWS)[1:]) for j, cell in enumerate(first)]
    count = Counter(votes)
    says_label = any(
        _label_key(cell) in _LABEL_TITLES and vote != "seen"
        for cell, vote in zip(first, votes, strict=True)
    )
    if count["number"]:
        if says_label and (count["word"] or len(first[-1]) > 1 or not count["seen"]):
            return True, True
        if _are_positions(table, first, votes):
            return True, False
        is_long = len(table.lines) > _TYPING_ROWS
        if is_long and votes[-1] in ("word", "new") and _are_years(first, votes):
            return True, False
        is_header = count["word"] > count["number"] + count["seen"] and votes[-1] != "number"
        return is_header, not is_header and not (is_long and votes[-1] == "new")
    if count["word"]:
        ends_as_label = _label_key(first[-1]) in _LABEL_TITLES
        return count["word"] + count["new"] + ends_as_label > count["seen"], True
    if not count["seen"]:
        return True, says_label or count["new"] > 1
    return count["new"] + says_label > count["seen"], not count["new"]


def _vote(cell: str, below: list[str]) -> str:
    """Classify a first cell: "number" or "word" above numbers, "seen" or "new" above categories."""
    below = [each for each in below if each not in MISSING_WORDS]
    if is_missing(cell) or not below:
        return ""
    top = below[:_TYPING_ROWS]
    if 2 * sum(map(is_number, top)) >= len(top):
        return "number" if is_number(cell) else "seen" if below.count(cell) > 1 else "word"
    if cell in below:
        return "seen"
    return "number" if is_number(cell) else "new" if 2 * len(set(below)) <= len(below) else ""


def _are_years(first: list[str], votes: list[str]) -> bool:
    """Detect titles such as years or wavelengths: integers that rise in equal steps."""
    cells = [cell for cell, vote in zip(first, votes, strict=True) if vote == "number"]
    if "seen" in votes or not all(re.fullmatch(r"[1-9]\d{2,3}", cell) for cell in cells):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(cells)}
    return len(steps) == 1 and min(steps) > 0 and (len(cells) > 2 or steps == {1})


def _are_positions(table: Grid, first: list[str], votes: list[str]) -> bool:
    """Detect the titles 0, 1, 2, … that pandas writes, which a short row of data can resemble."""
    numbers = [cell for cell, vote in zip(first, votes, strict=True) if vote == "number"]
    if numbers != [str(j) for j in range(len(numbers))] or "seen" in votes or len(numbers) < 2:
        return False
    last = set(table.top(table.width - 1, len(table.lines))[1:]) - MISSING_WORDS
    return len(numbers) > 4 or (len(last) == 2 and first[-1] not in last)
