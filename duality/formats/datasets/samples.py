"""The samples read from a table or a LIBSVM file, and the dropping of rows with missing values."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from duality.formats.text import PathLike
from duality.model.arrays import Array
from duality.runtime.errors import InputError
from duality.runtime.messages import counted, listed

#: A matrix that could be sparse is made dense only up to this many entries (200 MB).
DENSE_ENTRIES = 25_000_000
#: Advice spells out this many --drop options.
_MOST_FLAGS = 40


@dataclass(frozen=True, eq=False)
class Samples:
    """A row of `X` and a label in `y` for each data row of a file.

    A row that is not `kept` holds anything, even NaN. The label of an `unlabelled` one is a filler.
    """

    X: Any
    y: Array
    kept: Array
    unlabelled: Array
    notes: list[str]


def rows_to_keep(
    path: PathLike,
    lines: Sequence[int],
    missing: list[tuple[str, Array]],
    advise: Callable[[], str] | None = None,
) -> tuple[Array, list[str]]:
    """Return a mask of the rows that have no missing value, and a note on the others.

    `missing` pairs each place, such as "column age", with a mask of the rows that lack a value
    there. If most rows are lost, `advise()` is appended to the note or the error.
    """
    kept = np.ones(len(lines), bool)
    for _, mask in missing:
        kept &= ~mask
    if kept.all():
        return kept, []
    counts = sorted(((int(m.sum()), name) for name, m in missing), key=lambda c: -c[0])
    causes = [f"{count:,} in {name}" for count, name in counts if count]
    cause = ", ".join(causes[:4]) + (", …" if len(causes) > 4 else "")
    advice = advise() if advise is not None and 2 * kept.sum() < len(kept) else ""
    if not kept.any():
        raise InputError(f"{path}: every row has a missing value ({cause}){advice}")
    rows = np.flatnonzero(~kept).tolist()
    plural = "s" if len(rows) > 1 else ""
    return kept, [
        f"{len(rows):,} of {len(kept):,} rows left out for missing values ({cause}): "
        f"row{plural} {listed(rows, 5)} (line{plural} {listed((lines[i] for i in rows), 5)})"
        f"{advice}"
    ]


def drop_flag(name: str) -> str:
    """Return the option that leaves this column out, as it would be typed."""
    return f"--drop {shlex.quote(name)}"


def drop_advice(gaps: Mapping[str, Array], width: int, unlabelled: Array) -> str:
    """Suggest --drop options that keep half of the rows, or as many as possible. Else return "".

    `gaps` maps each feature to the rows in which it is missing, and may omit complete features.
    There are `width` features, of which one must stay. The emptiest are dropped first.
    """
    lacking = unlabelled.astype(int)
    for rows in gaps.values():
        lacking[rows] += 1
    order = sorted(gaps, key=lambda name: -np.count_nonzero(~unlabelled[gaps[name]]))
    most, count = int(np.count_nonzero(lacking == 0)), 0
    labelled = np.count_nonzero(~unlabelled)
    # No --drop wins back a row with no label, so if most have none the goal is half of the rest.
    goal = (len(lacking) if 2 * labelled >= len(lacking) else labelled) / 2
    for k, name in enumerate(order[: width - 1], 1):
        if most >= goal:
            break
        lacking[gaps[name]] -= 1
        if (complete := int(np.count_nonzero(lacking == 0))) > most:
            most, count = complete, k
    if not count:
        return ""
    flags = " ".join(map(drop_flag, order[: min(count, _MOST_FLAGS)]))
    more = f" and the next {count - _MOST_FLAGS:,} emptiest" if count > _MOST_FLAGS else ""
    return f"; {flags}{more} would keep {counted(most, 'row')}"
