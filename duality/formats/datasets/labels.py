"""Class labels, and the other ways in which a user or a test file may spell them."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from duality.errors import InputError
from duality.formats.datasets.columns import Column
from duality.formats.numerals import MISSING_WORDS, is_missing, parse_number
from duality.model.arrays import Array
from duality.wording import listed, shown

#: NumPy gives every label the room of the longest.
MAX_LABEL_LENGTH = 200

_SIDES: dict[float | str, bool] = {
    **dict.fromkeys((-1.0, 0.0, "-", "no", "n", "false", "neg", "negative"), False),
    **dict.fromkeys((1.0, "+", "yes", "y", "true", "pos", "positive"), True),
}


def read_labels(column: Column, hint: str = "") -> tuple[Array, Array]:
    """The labels, and which of them are missing."""
    # Beside a single other label, None and - are a class: there is no SVM for one class.
    spellings = set(column.cells) - MISSING_WORDS
    is_pair = len(spellings) == 2 and sum(map(is_missing, spellings)) == 1
    values = None if is_pair else column.numbers_unless_text(hint, booleans=False)
    if values is not None:
        missing = np.isnan(values)
        values[missing] = 0
        is_whole = np.all(values == np.round(values)) and np.all(np.abs(values) < 2**53)
        return values.astype(int) if is_whole else values, missing
    if len(longest := max(spellings, key=len)) > MAX_LABEL_LENGTH:
        raise InputError(
            f"{column.place(column.cells.index(longest))}: the label is longer than the limit of "
            f"{MAX_LABEL_LENGTH} characters; --label names another column"
        )
    absent = MISSING_WORDS - {"NA"} if len(spellings) == 1 else column.missing_words()
    return np.array(column.cells), column.marks(absent)


def look_alikes(classes: Sequence[Any]) -> list[str]:
    """A note on classes such as Yes and yes, which are kept apart."""
    counts = Counter(keys := [_key(str(each)) for each in classes])
    alike = [each for each, key in zip(classes, keys, strict=True) if counts[key] > 1]
    return [f"labels that look alike are separate classes: {listed(alike)}"] if alike else []


def class_finder(classes: Sequence[Any], decimal_comma: bool = False) -> Callable[[str], Any]:
    """Finds the class that is spelled so, or else the only one spelled nearly so, or else None."""
    exact = set(classes)
    near: dict[float | str, Any] = {}
    for each in classes:
        key = _key(str(each))
        near[key] = None if key in near else each
    return lambda text: text if text in exact else near.get(_key(text, decimal_comma))


def match_labels(column: Column, classes: Sequence[Any]) -> tuple[Array, Array, list[str]]:
    """A test file's labels as training classes, which of them are missing, and notes."""
    find = class_finder(classes, column.decimal_comma)
    matches = ((cell, find(cell)) for cell in dict.fromkeys(column.cells))
    found = {cell: match for cell, match in matches if match is not None or not is_missing(cell)}
    if unknown := [cell for cell, match in found.items() if match is None]:
        if not (by_side := _by_side(list(found), classes)):
            raise InputError(
                f"{column.place(column.cells.index(unknown[0]))}: the label {shown(unknown[0])} "
                f"is none of the training file's classes ({listed(classes)}); "
                "spell the labels alike in both files"
            )
        found = by_side
    respelled = [
        f"{shown(cell)} as {shown(match)}"
        for cell, match in sorted(found.items())
        if match not in (cell, parse_number(cell, column.decimal_comma))
    ]
    notes = [f"labels are read in the training file's spelling: {', '.join(respelled[:8])}"]
    labels = np.array([found.get(cell, classes[0]) for cell in column.cells])
    return labels, ~column.marks(frozenset(found)), notes if respelled else []


def _key(text: str, decimal_comma: bool = False) -> float | str:
    text = unicodedata.normalize("NFKC", text).strip(" '\"")
    value = parse_number(text, decimal_comma)
    return text.rstrip(".").casefold() if value is None else value


def _by_side(cells: list[str], classes: Sequence[Any]) -> dict[str, Any]:
    """Pairs such as 0/1, -1/+1 and no/yes agree on which is which. 1/2 does not say."""
    ours = {_SIDES.get(_key(str(each))): each for each in classes}
    sides = [_SIDES.get(key) for key in set(map(_key, cells))]
    is_pair = len(classes) == 2 and set(ours) == {False, True}
    if not is_pair or None in sides or len(set(sides)) < len(sides):
        return {}
    return {cell: ours[_SIDES[_key(cell)]] for cell in cells}
