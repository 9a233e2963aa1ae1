"""Read labels, and match other spellings of a class, such as +1 or "yes", to the known ones."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Literal, get_args

import numpy as np

from duality.formats.datasets.columns import Column
from duality.formats.numerals import MISSING_WORDS, is_missing, parse_number
from duality.model.arrays import Array
from duality.runtime.errors import InputError
from duality.runtime.messages import counted, listed, shown

#: What a label is: a class, a number for regression, or nothing for a one-class SVM.
Target = Literal["class", "number", "none"]
TARGETS: tuple[Target, ...] = get_args(Target)

#: NumPy gives every label the room of the longest.
MAX_LABEL_LENGTH = 200

_IS_POSITIVE: dict[float | str, bool] = {
    **dict.fromkeys((-1.0, 0.0, "-", "no", "n", "false", "neg", "negative"), False),
    **dict.fromkeys((1.0, "+", "yes", "y", "true", "pos", "positive"), True),
}


@dataclass(frozen=True, eq=False)
class Labelling:
    """How to read a second file's labels. It is a test file if `labelled`, else for prediction."""

    target: Target
    classes: Sequence[Any]
    labelled: bool

    @property
    def is_required(self) -> bool:
        """Whether a row must have a label to be kept."""
        return self.labelled and self.target != "none"

    def read(self, column: Column | None, count: int) -> tuple[Array, Array, list[str]]:
        """Return the labels of `count` rows, a mask of the unknown ones, and notes for the user."""
        if self.target == "none":
            return np.ones(count, int), np.full(count, not self.labelled), []
        if column is None:
            return (
                np.full(count, self.classes[0] if self.classes else 0.0),
                np.ones(count, bool),
                [],
            )
        if self.target == "class":
            return _match_classes(column, self.classes, self.labelled)
        values = column.numbers(booleans=False) if self.labelled else column.finite_numbers()
        unknown = np.isnan(values)
        words = [cell for cell in compress(column.cells, unknown.tolist()) if not is_missing(cell)]
        return np.nan_to_num(values), unknown, _unlabelled_note(words, "finite numbers")


def read_labels(
    column: Column | None, target: Target, count: int, hint: str = ""
) -> tuple[Array, Array]:
    """Return `count` training labels and a mask of the missing ones.

    `hint` is added to an error.
    """
    if column is None or target == "none":
        return np.ones(count, int), np.zeros(count, bool)
    if target == "class":
        return _read_classes(column, hint)
    values = column.numbers(hint, booleans=False)
    return np.nan_to_num(values), np.isnan(values)


def _read_classes(column: Column, hint: str) -> tuple[Array, Array]:
    spellings = set(column.cells) - MISSING_WORDS
    # Beside a single other label, None and - are a class: two are needed.
    is_pair = len(spellings) == 2 and sum(map(is_missing, spellings)) == 1
    if column.values is not None:
        values = _nominal_numbers(column)
    elif is_pair and not column.is_numeric:
        values = None
    else:
        values = column.numbers_unless_text(hint, booleans=False)
    if values is not None:
        missing = np.isnan(values)
        values[missing] = 0
        is_whole = np.all(values == np.round(values)) and np.all(np.abs(values) < 2**53)
        return values.astype(int) if is_whole else values, missing
    if len(longest := max(spellings, key=len, default="")) > MAX_LABEL_LENGTH:
        raise InputError(
            f"{column.place(column.cells.index(longest))}: the label is longer than the limit of "
            f"{MAX_LABEL_LENGTH} characters{hint}"
        )
    is_lone = len(spellings) == 1 and column.values is None
    absent = MISSING_WORDS - {"NA"} if is_lone else column.missing_words()
    return np.array(column.cells), column.marks(absent)


def _nominal_numbers(column: Column) -> Array | None:
    """Return a nominal attribute's cells as numbers, if its values are distinct numbers."""
    values, missing = column.finite_numbers(), column.marks(column.missing_words())
    known, count = values[~missing], len(set(compress(column.cells, (~missing).tolist())))
    return None if np.isnan(known).any() or len(np.unique(known)) < count else values


def look_alikes(classes: Sequence[Any]) -> list[Any]:
    """Return the classes, such as Yes and yes, that may be one class in several spellings.

    Single letters do not count, since a and A are different classes in data on characters.
    """
    counts = Counter(keys := [_key(str(each)) for each in classes])
    alike = [each for each, key in zip(classes, keys, strict=True) if counts[key] > 1]
    return alike if any(len(str(each)) > 1 for each in alike) else []


def class_finder(classes: Sequence[Any], decimal_comma: bool = False) -> Callable[[str], Any]:
    """Return a function that maps text to its class: an exact match, a unique near one, or None."""
    exact = set(classes)
    near: dict[float | str, Any] = {}
    for each in classes:
        key = _key(str(each))
        near[key] = None if key in near else each
    return lambda text: text if text in exact else near.get(_key(text, decimal_comma))


def _match_classes(
    column: Column, classes: Sequence[Any], is_strict: bool
) -> tuple[Array, Array, list[str]]:
    """Return the labels as training classes, a mask of the unknown ones, and notes.

    If `is_strict`, a label that matches no class is an error.
    """
    find = class_finder(classes, column.decimal_comma)
    matches = ((cell, find(cell)) for cell in dict.fromkeys(column.cells))
    found = {cell: match for cell, match in matches if match is not None or not is_missing(cell)}
    if unknown := [cell for cell, match in found.items() if match is None]:
        if by_side := _match_by_sign(list(found), classes):
            found, unknown = by_side, []
        elif is_strict:
            raise InputError(
                f"{column.place(column.cells.index(unknown[0]))}: the label {shown(unknown[0])} "
                f"is none of the training file's classes ({listed(classes)}); "
                "spell the labels alike in both files"
            )
    found = {cell: match for cell, match in found.items() if match is not None}
    respelled = [
        f"{shown(cell)} as {shown(match)}"
        for cell, match in sorted(found.items())
        if match not in (cell, parse_number(cell, column.decimal_comma))
    ]
    notes = [f"labels are read in the training file's spelling: {', '.join(respelled[:8])}"]
    labels = np.array([found.get(cell, classes[0]) for cell in column.cells])
    strays = list(filter(set(unknown).__contains__, column.cells))
    unmatched = _unlabelled_note(strays, "among the training file's classes")
    return labels, ~column.marks(frozenset(found)), notes + unmatched if respelled else unmatched


def _unlabelled_note(cells: list[str], wanted: str) -> list[str]:
    """Return a note on the unusable labels in a file for prediction."""
    if not cells:
        return []
    rows, distinct = counted(len(cells), "row"), listed(dict.fromkeys(cells))
    return [f"labels that are not {wanted} are taken as unknown in {rows}: {distinct}"]


def _key(text: str, decimal_comma: bool = False) -> float | str:
    text = unicodedata.normalize("NFKC", text).strip(" '\"")
    value = parse_number(text, decimal_comma)
    return text.rstrip(".").casefold() if value is None else value


def _match_by_sign(cells: list[str], classes: Sequence[Any]) -> dict[str, Any]:
    """Match two classes by sign, as among 0/1, -1/+1 and no/yes. Return {} for a pair like 1/2."""
    ours = {_IS_POSITIVE.get(_key(str(each))): each for each in classes}
    sides = [_IS_POSITIVE.get(key) for key in set(map(_key, cells))]
    is_pair = len(classes) == 2 and set(ours) == {False, True}
    if not is_pair or None in sides or len(set(sides)) < len(sides):
        return {}
    return {cell: ours[_IS_POSITIVE[_key(cell)]] for cell in cells}
