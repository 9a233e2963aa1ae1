"""Users' text made fit for one line of a message, and the short phrases that messages share."""

from collections.abc import Iterable, Sequence
from itertools import islice


def printable(text: str) -> str:
    """The text with a blank for each line break, control character or other unprintable one."""
    return "".join(c if c.isprintable() else " " for c in text)


def one_line(text: object, most: int = 500) -> str:
    """Printable text with single blanks, cut to `most` characters."""
    line = " ".join(str(text).split())
    return printable(line if len(line) <= most else line[: most - 1] + "…")


def shown(cell: object) -> str:
    """A cell or a name of the user's, short enough to quote."""
    return one_line(cell, 40)


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items with commas between, and then … if there are more."""
    first = [shown(item) for item in islice(items, most + 1)]
    return ", ".join(first if len(first) <= most else [*first[:most], "…"])


def counted(count: int, noun: str) -> str:
    """A number with its noun: 1 row, 2,000 rows."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def abridged(items: Sequence[object], most: int, total: int | None = None) -> str:
    """The first few items with commas between, and how many there are if that is more."""
    text, total = ", ".join(map(str, items[:most])), total or len(items)
    return text if total <= most else f"{text}, … ({total} in all)"
