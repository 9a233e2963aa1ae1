"""Wording that the readers share."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from duality.errors import InputError
from duality.formats.text import PathLike
from duality.model.arrays import Array


def shown(cell: object) -> str:
    """Short, and on one line."""
    text = " ".join(str(cell).split())
    return text if len(text) <= 40 else text[:39] + "…"


def listed(items: Iterable[object], limit: int = 8) -> str:
    first = [shown(item) for item in islice(items, limit + 1)]
    return ", ".join(first[:limit]) + ", …" * (len(first) > limit)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def rows_to_keep(
    path: PathLike, lines: Sequence[int], missing: list[tuple[str, Array]]
) -> tuple[Array, list[str]]:
    """`missing` marks the rows that lack a value, for each place such as "column age"."""
    kept = np.ones(len(lines), bool)
    for _, mask in missing:
        kept &= ~mask
    if kept.all():
        return kept, []
    counts = sorted(((int(m.sum()), name) for name, m in missing), key=lambda c: -c[0])
    causes = [f"{count:,} in {name}" for count, name in counts if count]
    cause = ", ".join(causes[:4]) + ", …" * (len(causes) > 4)
    if not kept.any():
        raise InputError(
            f"{path}: every row has a missing value ({cause}); --drop leaves out a column"
        )
    rows = np.flatnonzero(~kept).tolist()
    plural = "s" * (len(rows) > 1)
    return kept, [
        f"{len(rows):,} of {len(kept):,} rows left out for missing values ({cause}): "
        f"row{plural} {listed(rows, 5)} (line{plural} {listed((lines[i] for i in rows), 5)})"
    ]
