"""A document as GitHub-flavoured Markdown."""

import re

from duality.render.document import Display, Document, Part, Table, plain
from duality.render.notation import Math
from duality.render.terminal import display_text

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


def to_markdown(document: Document) -> str:
    chunks = [f"# {_escape(document.title)}", *map(_part, document.lead)]
    for section in document.without_plots().sections:
        chunks += [f"## {_escape(section.title)}", *map(_part, section.parts)]
    return "\n\n".join(chunks) + "\n"


def _escape(cell: str | Math) -> str:
    """An underscore inside a word is never markup, so names such as weak_duality keep theirs."""
    text = re.sub(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", plain(cell))
    return re.sub("[&<>]", lambda found: _ENTITIES[found[0]], text)


def _part(part: Part) -> str:
    if isinstance(part, Display):
        text = display_text(part)
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
        return f"{fence}text\n{text}\n{fence}"
    if isinstance(part, Table):
        rule = ["---:" if i in part.numeric else "---" for i in range(len(part.headers))]
        rows = [[*map(_escape, part.headers)], rule, *([*map(_escape, row)] for row in part.rows)]
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return re.sub(r"^(\d*)([-+.)=])", r"\1\\\2", _escape(part).lstrip())
