"""Labelled data for an SVM, from LIBSVM and CSV files."""

import io
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from duality.errors import InputError
from duality.formats.tables import Cells, read_cells
from duality.formats.text import PathLike, read_text
from duality.model.arrays import Array

_LIBSVM_LINE = re.compile(
    r"^[ \t]*[^\s#,;]+[ \t]+(qid:\d+[ \t]+)?\d+:[^\s,;:]*(\s|$)", re.MULTILINE
)
_MISSING = {"", "?", "na", "n/a", "nan", "null", "none", "#n/a", "#div/0!", "#value!", "#ref!"}


@dataclass(frozen=True, eq=False)
class Dataset:
    """`X` is sparse for a LIBSVM file."""

    X: Any
    y: Array


def read_dataset(path: PathLike, label: str | None = None) -> Dataset:
    """`label` names a table's label column, or counts to it from 0. It is the last by default."""
    text = read_text(path)
    if not _LIBSVM_LINE.search(text, 0, 100_000):
        return _from_table(read_cells(path, text), label)
    if label is not None:
        raise InputError(f"{path}: a LIBSVM file has its label first, so --label does not apply")
    return _from_libsvm(path, text)


def _from_libsvm(path: PathLike, text: str) -> Dataset:
    from sklearn.datasets import load_svmlight_file

    def parse(lines: list[str]) -> Dataset | None:
        try:
            X, y = load_svmlight_file(io.BytesIO("\n".join(lines).encode()))
        except (ValueError, OverflowError):
            return None
        return Dataset(X, _whole(y)) if np.isfinite(X.data).all() and np.isfinite(y).all() else None

    lines = text.split("\n")
    if (dataset := parse(lines)) is not None:
        return dataset
    # The library does not say where, so the line is found by halving.
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if parse(lines[low:middle]) is None else (middle, high)
    fault = (
        "holds NaN or inf"
        if re.search("nan|inf", lines[low], re.IGNORECASE)
        else ("is not a label followed by index:value pairs in ascending order")
    )
    raise InputError(f"{path}, line {low + 1} {fault}: {lines[low][:40].strip()}")


def _whole(labels: Array) -> Array:
    is_whole = np.all(labels == np.round(labels)) and np.all(np.abs(labels) < 2**53)
    return labels.astype(int) if is_whole else labels


def _from_table(cells: Cells, label: str | None) -> Dataset:
    if cells.width < 2:
        raise InputError(
            f"{cells.path}: there is one column, where features and a label are needed"
        )
    named = label is not None and label.strip() in cells.rows[0] and cells.number(label) is None
    column = _label_column(cells, label, cells.rows[0] if named else [])
    features = [j for j in range(cells.width) if j != column]
    has_header = named or _is_header(cells, features, column)
    header = cells.rows[0] if has_header else [str(j) for j in range(cells.width)]
    rows, lines = cells.rows[has_header:], cells.lines[has_header:]
    if not rows:
        raise InputError(f"{cells.path}: there is a header, and no data")
    if has_header and header[0] in ("", "Unnamed: 0") and column and len(features) > 1:
        features.remove(0)  # pandas and R save the row names as a first column with no title.

    def fault(i: int, j: int, what: str) -> InputError:
        return InputError(f"{cells.path}, line {lines[i]}, column {header[j]}: {what}")

    X = np.empty((len(rows), len(features)))
    for i, row in enumerate(rows):
        for j in (*features, column):
            if row[j].lower() in _MISSING - ({"none"} if j == column else set()):
                raise fault(i, j, f"the value is missing or NaN ({row[j] or 'the cell is empty'})")
        values = [cells.number(row[j]) for j in features]
        for j, value in zip(features, values, strict=True):
            if value is None or not np.isfinite(value):
                hint = "; if this column is the label, say so with --label" * (i == 0)
                raise fault(i, j, f"{row[j][:30]} is not a finite number{hint}")
        X[i] = values
    numbers = [cells.number(row[column]) for row in rows]
    y = np.array([row[column] for row in rows]) if None in numbers else _whole(np.array(numbers))
    return Dataset(X, y)


def _is_header(cells: Cells, features: list[int], column: int) -> bool:
    """Titles are words, or else the numbers 0, 1, 2, … that pandas gives unnamed columns."""
    first = cells.rows[0]
    titles = [first[j] for j in features if first[j].lower() not in _MISSING]
    if titles and all(cells.number(title) is None for title in titles):
        return True
    others = {row[column] for row in cells.rows[1:]}
    is_third_label = len(others) == 2 and first[column] not in others
    counts = [first[j] for j in features] == [str(j) for j in range(len(features))]
    return is_third_label and (counts or cells.number(first[column]) is None)


def _label_column(cells: Cells, label: str | None, header: list[str]) -> int:
    if label is None:
        return cells.width - 1
    if header:
        if header.count(label.strip()) > 1:
            raise InputError(f"{cells.path}: more than one column is titled {label}")
        return header.index(label.strip())
    if re.fullmatch(r"-?\d+", label) and -cells.width <= int(label) < cells.width:
        return int(label) % cells.width
    titles = ", ".join(cells.rows[0][:8]) + ", …" * (cells.width > 8)
    raise InputError(
        f"{cells.path}: there is no column {label}; give a number from 0 to {cells.width - 1}, "
        f"or a title from the first row ({titles})"
    )
