"""Columns of a table as features: numbers as they are, and text one-hot encoded."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from duality.errors import InputError
from duality.formats.datasets import samples
from duality.formats.datasets.columns import Column
from duality.formats.text import PathLike
from duality.model.arrays import Array

#: A text column may have more values than this only if they repeat.
MAX_DISTINCT_TEXTS = 1000
#: With fewer rows, a measurement may well never repeat, or rise from row to row.
_ID_ROWS = 20
_ID_TITLE = re.compile(r"(?i:(^|[\W_])(id|uuid)($|[\W_])|^(index|row|no\.?|#)$)|[a-z]I[dD]$")


@dataclass(frozen=True, eq=False)
class Feature:
    """A column of the training table. A column of numbers has no `categories`."""

    position: int
    name: str
    categories: tuple[str, ...] | None = None
    missing_words: frozenset[str] = frozenset()

    @property
    def names(self) -> list[str]:
        if self.categories is None:
            return [self.name]
        return [f"{self.name}={' '.join(category.split())}" for category in self.categories]

    def codes(self, column: Column) -> Array:
        """The position of each cell among the categories, or -1."""
        index = {category: k for k, category in enumerate(self.categories or ())}
        return np.array([index.get(cell, -1) for cell in column.cells])


def drop_flag(name: str) -> str:
    return f"--drop {shlex.quote(name)}"


def categories_of(path: PathLike, name: str, column: Column, kept: Array) -> tuple[str, ...]:
    distinct = set(compress(column.cells, kept.tolist()))
    if len(distinct) > max(MAX_DISTINCT_TEXTS, kept.sum() / 2):
        raise InputError(
            f"{path}: column {name} has {len(distinct):,} different texts in {kept.sum():,} rows, "
            f"too many to one-hot encode; leave it out with {drop_flag(name)}"
        )
    return tuple(sorted(distinct))


def looks_like_id(feature: Feature, values: Array) -> bool:
    """`values` are the numbers, or the codes, of the rows that are kept."""
    if np.any(values != np.round(values)):
        return False
    share = len(np.unique(values)) / len(values)
    if _ID_TITLE.search(feature.name):
        return share > 0.5
    if len(values) < _ID_ROWS or share < 0.9:
        return False
    is_serial = feature.position == 0 and (values.min() >= 10_000 or np.all(np.diff(values) > 0))
    return bool(feature.categories is not None or is_serial or np.all(np.diff(values) == 1))


def encode(features: Sequence[Feature], values: Sequence[Array]) -> Any:
    """From each feature's numbers or codes. Sparse, if one-hot columns would make it large."""
    count = len(values[0])
    widths = [1 if each.categories is None else len(each.categories) for each in features]
    starts = np.cumsum([0, *widths])
    is_dense = count * starts[-1] <= samples.DENSE_ENTRIES or starts[-1] <= 2 * len(features)
    X = np.zeros((count, starts[-1] if is_dense else len(features)))
    if is_dense:
        for feature, start, column in zip(features, starts, values, strict=False):
            if feature.categories is None:
                X[:, start] = column
            else:
                rows = np.flatnonzero(column >= 0)
                X[rows, start + column[rows]] = 1
        return X
    from scipy.sparse import csr_matrix

    # Each feature puts one entry in each row, so X holds the entries and `where` their columns.
    where = np.tile(starts[:-1], (count, 1))
    for k, (feature, column) in enumerate(zip(features, values, strict=True)):
        X[:, k] = column if feature.categories is None else column >= 0
        if feature.categories is not None:
            where[:, k] += column.clip(0)
    bounds = np.arange(count + 1) * len(features)
    return csr_matrix((X.ravel(), where.ravel(), bounds), (count, starts[-1]))
