"""The samples read from a table or a LIBSVM file, and which rows have a missing value."""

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
#: A message counts the missing values in this many columns.
_MOST_PLACES = 12


@dataclass(frozen=True, eq=False)
class Samples:
    """A row of `X` and a label in `y` for each data row of a file.

    A row that is not `kept` holds anything, even NaN. The label of an `unlabelled` one is a filler.
    `missing` describes the rows that are not kept, and is "" if all are.
    `Dataset` explains `beyond`.
    """

    X: Any
    y: Array
    kept: Array
    unlabelled: Array
    notes: list[str]
    missing: str
    beyond: Array | None = None


def rows_to_keep(
    path: PathLike,
    lines: Sequence[int],
    missing: list[tuple[str, Array]],
    advise: Callable[[], str] | None = None,
) -> tuple[Array, str]:
    """Return a mask of the rows that have no missing value, and a sentence on the others.

    `missing` pairs each place, such as "column age", with the rows that lack a value there, as
    a mask or as row numbers. `advise()` is appended to the sentence, or to the error
    if no row is complete.
    """
    kept = np.ones(len(lines), bool)
    for _, rows in missing:
        kept[rows] = False
    if kept.all():
        return kept, ""
    counts = sorted(((kept[rows].size, name) for name, rows in missing), key=lambda c: -c[0])
    causes = [f"{count:,} in {name}" for count, name in counts if count]
    more = f", and {len(causes) - _MOST_PLACES:,} more" if len(causes) > _MOST_PLACES else ""
    cause, advice = ", ".join(causes[:_MOST_PLACES]) + more, advise() if advise else ""
    if not kept.any():
        raise InputError(f"{path}: every row has a missing value ({cause}){advice}")
    lost = np.flatnonzero(~kept).tolist()
    plural, verb = ("s", "have") if len(lost) > 1 else ("", "has")
    return kept, (
        f"{len(lost):,} of {len(kept):,} rows {verb} a missing value ({cause}), on line{plural} "
        f"{listed((lines[i] for i in lost), 5)} (row{plural} {listed(lost, 5)}){advice}"
    )


def drop_flag(name: str) -> str:
    """Return the option that leaves this column out, as it would be typed."""
    return f"--drop {shlex.quote(name)}"


def drop_advice(gaps: Mapping[str, Array], width: int, unlabelled: Array) -> str:
    """Suggest --drop options that keep as many rows as possible, or return "".

    `gaps` maps each feature to the rows in which it is missing, and may omit complete features.
    There are `width` features, of which one must stay. The emptiest are dropped first.
    """
    lacking = unlabelled.astype(int)
    for rows in gaps.values():
        lacking[rows] += 1
    order = sorted(gaps, key=lambda name: -np.count_nonzero(~unlabelled[gaps[name]]))
    most, count = int(np.count_nonzero(lacking == 0)), 0
    for k, name in enumerate(order[: width - 1], 1):
        lacking[gaps[name]] -= 1
        if (complete := int(np.count_nonzero(lacking == 0))) > most:
            most, count = complete, k
    if not count:
        return ""
    flags = " ".join(map(drop_flag, order[: min(count, _MOST_FLAGS)]))
    more = f" and the next {count - _MOST_FLAGS:,} emptiest" if count > _MOST_FLAGS else ""
    return f"; {flags}{more} would keep {counted(most, 'row')}"
