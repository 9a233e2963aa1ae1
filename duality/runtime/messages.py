"""Helpers for error messages: shortening the user's text to one line, and listing items."""

from collections.abc import Iterable, Sequence
from itertools import islice


def printable(text: str) -> str:
    """Replace each line break, control character or other unprintable one with a space."""
    return "".join(c if c.isprintable() else " " for c in text)


def one_line(text: object, most: int = 500) -> str:
    """Return the text as one printable line with single spaces, cut to `most` characters."""
    line = " ".join(str(text).split())
    return printable(line if len(line) <= most else line[: most - 1] + "…")


def shown(cell: object) -> str:
    """Return a table cell or a name from the user, shortened so that it can be quoted."""
    return one_line(cell, 40)


def listed(items: Iterable[object], most: int = 8) -> str:
    """Join the first `most` items with commas, and add … if there are more."""
    first = [shown(item) for item in islice(items, most + 1)]
    return ", ".join(first if len(first) <= most else [*first[:most], "…"])


def counted(count: int, noun: str) -> str:
    """Return a number with its noun, as in "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def abridged(items: Sequence[object], most: int, total: int | None = None) -> str:
    """Join the first `most` items with commas, and add their total number if there are more."""
    text, total = ", ".join(map(str, items[:most])), total or len(items)
    return text if total <= most else f"{text}, … ({total} in all)"
