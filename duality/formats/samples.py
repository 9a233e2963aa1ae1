"""What the readers of tables and of LIBSVM files have in common."""

from dataclasses import dataclass
from typing import Any

from duality.model.arrays import Array

#: A matrix that could be sparse is made dense only up to this many entries (200 MB).
DENSE_ENTRIES = 25_000_000


@dataclass(frozen=True, eq=False)
class Samples:
    """A row of `X` and a label for each data row. Those not `kept` hold anything, even NaN."""

    X: Any
    y: Array
    kept: Array
    notes: list[str]
