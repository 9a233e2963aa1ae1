"""The samples that a table or a LIBSVM file gives, and which of its rows are kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from duality.errors import InputError
from duality.formats.text import PathLike
from duality.model.arrays import Array
from duality.wording import listed

#: A matrix that could be sparse is made dense only up to this many entries (200 MB).
DENSE_ENTRIES = 25_000_000


@dataclass(frozen=True, eq=False)
class Samples:
    """A row of `X` and a label for each data row. Those not `kept` hold anything, even NaN."""

    X: Any
    y: Array
    kept: Array
    notes: list[str]


def rows_to_keep(
    path: PathLike, lines: Sequence[int], missing: list[tuple[str, Array]]
) -> tuple[Array, list[str]]:
    """Which rows have no missing value, and a note on the others.

    `missing` marks the rows that lack a value, for each place such as "column age".
    """
    kept = np.ones(len(lines), bool)
    for _, mask in missing:
        kept &= ~mask
    if kept.all():
        return kept, []
    counts = sorted(((int(m.sum()), name) for name, m in missing), key=lambda c: -c[0])
    causes = [f"{count:,} in {name}" for count, name in counts if count]
    cause = ", ".join(causes[:4]) + (", …" if len(causes) > 4 else "")
    if not kept.any():
        raise InputError(
            f"{path}: every row has a missing value ({cause}); --drop leaves out a column"
        )
    rows = np.flatnonzero(~kept).tolist()
    plural = "s" if len(rows) > 1 else ""
    return kept, [
        f"{len(rows):,} of {len(kept):,} rows left out for missing values ({cause}): "
        f"row{plural} {listed(rows, 5)} (line{plural} {listed((lines[i] for i in rows), 5)})"
    ]
