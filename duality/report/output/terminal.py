"""A document as plain text."""

import textwrap

from rich.cells import cell_len

from duality.paper.typeset.document import Display, Document, Part, Plot, Table, plain

_WIDTH = 100


def to_text(document: Document) -> str:
    """Return the document as plain text, without its plots."""
    chunks = [plain(document.title), *map(_part, document.lead)]
    for section in document.without_plots().sections:
        body = "\n\n".join(textwrap.indent(_part(part), "  ") for part in section.parts)
        chunks.append(f"{plain(section.title)}\n{body}")
    return "\n\n".join(chunk for chunk in chunks if chunk)


def _part(part: Part) -> str:
    if isinstance(part, Display):
        return display_text(part)
    if isinstance(part, Table):
        rows = [list(map(plain, row)) for row in (part.headers, *part.rows)]
        rule = ["─" * max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        return _columns([rows[0], rule, *rows[1:]], part.numeric)
    assert not isinstance(part, Plot)
    return textwrap.fill(plain(part), _WIDTH - 2, break_long_words=False, break_on_hyphens=False)


def display_text(display: Display) -> str:
    """Return the display's lines as plain text, with their leads and notes in columns."""
    lead = max((cell_len(line.lead) for line in display.lines), default=0)
    noted = max((cell_len(line.math.text) for line in display.lines if line.note), default=0)
    return "\n".join(
        (
            _padded(plain(line.lead), lead + 2 * bool(lead))
            + _padded(plain(line.math), noted)
            + (f"    ({plain(line.note)})" if line.note else "")
        ).rstrip()
        for line in display.lines
    )


def _padded(text: str, width: int, right: bool = False) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if right else text + padding


def _columns(rows: list[list[str]], numeric: tuple[int, ...]) -> str:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(_padded(cell, widths[i], i in numeric) for i, cell in enumerate(row)).rstrip()
        for row in rows
    )
