"""Turn a table's columns into features: numbers as they are, and text one-hot encoded."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.formats.datasets import samples
from duality.formats.datasets.columns import Column
from duality.formats.datasets.labels import class_finder
from duality.formats.datasets.samples import drop_flag
from duality.formats.text import PathLike
from duality.model.arrays import Array
from duality.runtime.errors import InputError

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
        """The name of each of its columns of X."""
        if self.categories is None:
            return [self.name]
        return [f"{self.name}={' '.join(category.split())}" for category in self.categories]

    def respelled(self, column: Column) -> Array:
        """Respell another file's cells as training categories, such as 1.0 as 1 and male as Male.

        A cell that is near to no category, or to several, stays as it is.
        """
        find = class_finder(self.categories or (), column.decimal_comma)
        spelling = {cell: find(cell) or cell for cell in set(column.cells) - self.missing_words}
        return np.array([spelling.get(cell, cell) for cell in column.cells], object)

    def encoded(self, values: Array) -> Any:
        """Return this feature's columns of X. A category not seen in training is all zeros."""
        if self.categories is None:
            return values[:, None]
        from sklearn.preprocessing import OneHotEncoder

        encoder = OneHotEncoder(categories=[list(self.categories)], handle_unknown="ignore")
        return encoder.fit_transform(values[:, None])


def categories_of(path: PathLike, name: str, column: Column, kept: Array) -> tuple[str, ...]:
    """Return a text column's distinct values in the kept rows, sorted. Too many are an error."""
    distinct = set(compress(column.cells, kept.tolist()))
    if len(distinct) > max(MAX_DISTINCT_TEXTS, kept.sum() / 2):
        raise InputError(
            f"{path}: column {name} has {len(distinct):,} different texts in {kept.sum():,} rows, "
            f"too many to one-hot encode; leave it out with {drop_flag(name)}"
        )
    return tuple(sorted(distinct))


def looks_like_id(feature: Feature, values: Array) -> bool:
    """Return whether a column seems to be an ID, by its title or by how seldom values repeat."""
    if feature.categories is None and np.any(values != np.round(values)):
        return False
    share = len(feature.categories or np.unique(values)) / len(values)
    if _ID_TITLE.search(feature.name):
        return share > 0.5
    if len(values) < _ID_ROWS or share < 0.9:
        return False
    if feature.categories is not None:
        return True
    is_serial = feature.position == 0 and (values.min() >= 10_000 or np.all(np.diff(values) > 0))
    return bool(is_serial or np.all(np.diff(values) == 1))


def encode(features: Sequence[Feature], values: Sequence[Array]) -> Any:
    """Build X from each feature's numbers or texts.

    It is sparse if one-hot columns make it large.
    """
    blocks = [feature.encoded(each) for feature, each in zip(features, values, strict=True)]
    width = sum(block.shape[1] for block in blocks)
    if len(values[0]) * width > samples.DENSE_ENTRIES and width > 2 * len(features):
        return sp.hstack(blocks, format="csr")
    return np.hstack([block.toarray() if sp.issparse(block) else block for block in blocks])
