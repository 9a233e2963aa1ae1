"""Short phrases for messages: a user's text made printable, a list, a count."""

from collections.abc import Iterable
from itertools import islice


def shown(cell: object) -> str:
    """Short, and on one line."""
    text = " ".join(str(cell).split())
    return text if len(text) <= 40 else text[:39] + "…"


def listed(items: Iterable[object], limit: int = 8) -> str:
    first = [shown(item) for item in islice(items, limit + 1)]
    return ", ".join(first[:limit]) + ", …" * (len(first) > limit)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
