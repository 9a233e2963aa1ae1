"""Parse one column of a table, and decide whether it holds numbers or text."""

import math
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from duality.formats.numerals import MISSING_WORDS, is_missing, parse_number
from duality.model.arrays import Array
from duality.runtime.errors import InputError
from duality.runtime.messages import shown

_BOOLEANS = {"false": 0.0, "true": 1.0}
#: Up to this many distinct integers may be the names of categories, as in 2, 3, 4, 5more.
_FEW_CODES = 10
#: A word that fills this many cells is taken to be a category, and not a typo.
_REPEATS = 5


@dataclass(frozen=True, eq=False)
class Column:
    """The cells of one column, below any header. `place(row)` names a cell in an error.

    An ARFF file declares that a column `is_numeric`, or else that it is text with these `values`.
    """

    cells: list[str]
    decimal_comma: bool
    place: Callable[[int], str]
    is_numeric: bool = False
    values: frozenset[str] | None = None

    def numbers(self, hint: str = "", booleans: bool = True) -> Array:
        """Return the cells as numbers, with NaN where one is missing. A word is an error."""
        values, words = self._parse()
        return self._checked(values, words, hint, booleans)

    def finite_numbers(self) -> Array:
        """Return the cells as numbers, with NaN for anything that is not a finite one."""
        values, _ = self._parse()
        return np.where(np.isfinite(values), values, math.nan)

    def numbers_unless_text(self, hint: str = "", booleans: bool = True) -> Array | None:
        """Return the cells as numbers, or None for a text column.

        `hint` is appended to an error.
        """
        if self.values is not None:
            return None
        values, words = self._parse()
        is_boolean = booleans and all(word.lower() in _BOOLEANS for word in words)
        if words and not is_boolean and not self.is_numeric and _is_text(values, words):
            return None
        return self._checked(values, words, hint, booleans)

    def missing_words(self) -> frozenset[str]:
        """Return the words that mean "missing". Among codes such as EU and AS, NA is not one."""
        if self.values is not None:
            return (MISSING_WORDS - self.values) | {""}
        others = set(self.cells) - MISSING_WORDS
        are_codes = len(others) > 1 and all(re.fullmatch("[A-Z]{2}", cell) for cell in others)
        return MISSING_WORDS - {"NA"} if are_codes else MISSING_WORDS

    def marks(self, words: frozenset[str]) -> Array:
        """Return a mask of the cells that are among the words."""
        return np.fromiter(map(words.__contains__, self.cells), bool, len(self.cells))

    def _parse(self) -> tuple[Array, Counter[str]]:
        """Return the values, with NaN where a cell is not a number, and each word's count."""
        joined = "\0".join(self.cells)
        if "_" not in joined:
            plain = joined.replace(",", ".").split("\0") if self.decimal_comma else self.cells
            for cells in (plain, ("nan" if cell in MISSING_WORDS else cell for cell in plain)):
                with suppress(ValueError):
                    return np.fromiter(map(float, cells), float, len(plain)), Counter()
        known = {cell: parse_number(cell, self.decimal_comma) for cell in set(self.cells)}
        words = {cell for cell, value in known.items() if value is None and not is_missing(cell)}
        values = np.array([known[cell] for cell in self.cells], float)
        return values, Counter(filter(words.__contains__, self.cells))

    def _checked(
        self, values: Array, words: Counter[str], hint: str, booleans: bool = True
    ) -> Array:
        if booleans and words and np.isnan(values).all():
            values = np.array([_BOOLEANS.get(cell.lower(), math.nan) for cell in self.cells])
            words = Counter({word: 1 for word in words if word.lower() not in _BOOLEANS})
        if words:
            word = next(iter(words))
            where = self.place(self.cells.index(word))
            raise InputError(f"{where}: {shown(word)} is not a number, in a column of them{hint}")
        if np.isinf(values).any():
            row = int(np.argmax(np.isinf(values)))
            raise InputError(f"{self.place(row)}: {shown(self.cells[row])} is not a finite number")
        return values


def _is_text(values: Array, words: Counter[str]) -> bool:
    """Return whether the words are categories, and not stray entries in a numeric column."""
    numbers = values[np.isfinite(values)]
    distinct = np.unique(numbers)
    are_most = words.total() > len(numbers)
    if len(distinct) > _FEW_CODES or np.any(distinct != np.round(distinct)):
        return are_most and len(words) > 2 * len(distinct)
    are_common = 4 * words.total() >= len(numbers)
    are_ranges = all(re.fullmatch(r"[<>≤≥]=?\s?\d+|\d+\s?(\+|-\d+|more)", word) for word in words)
    return are_most or (min(words.values()) >= _REPEATS and (are_common or are_ranges))
