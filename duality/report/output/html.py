"""Write a document as one web page, which runs no script and fetches nothing."""

import itertools
import re
from collections.abc import Iterator
from html import escape
from importlib import resources

from duality.paper.typeset.document import Display, Document, Part, Plot, Section, Table, plain
from duality.paper.typeset.notation import Math
from duality.report.output import plots, svg
from duality.report.output.mathml import to_mathml

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"
_TONES = {
    "verified": "good",
    "optimal": "good",
    "refuted": "bad",
    "infeasible": "finding",
    "unbounded": "finding",
    "gap": "finding",
    "inconclusive": "doubt",
    "stationary": "doubt",
}
#: A longer cell of a table may wrap.
_SHORT = 24
#: About how many characters of a table's row fit across a printed page.
_PRINTED = 90


def to_html(document: Document) -> str:
    """Return the document as a whole page, with its style and plots inside it."""
    numbers = itertools.count(1)
    sections = "".join(_section(section, numbers) for section in document.sections)
    lead = [*map(_verdict, document.lead[:1]), *(f"<p>{_text(p)}</p>" for p in document.lead[1:])]
    style = resources.files("duality.report.output").joinpath("page.css").read_text("utf-8")
    # Without an icon of its own, a page makes the browser ask its server for one.
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{_text(document.title)}</title>
<style>
{style}</style>
</head>
<body>
<main>
<header>
<h1>{_text(document.title)}</h1>
{"".join(lead)}
</header>
{sections}</main>
</body>
</html>
"""


def _text(text: str) -> str:
    return escape(plain(text))


def _verdict(lead: str) -> str:
    word, _, sentence = lead.partition(": ")
    if not (word.isupper() and word.lower() in _TONES):
        return f'<p class="lead">{_text(lead)}</p>'
    return f'<p class="lead {_TONES[word.lower()]}"><strong>{word}:</strong> {_text(sentence)}</p>'


def _section(section: Section, numbers: Iterator[int]) -> str:
    blocks = [f"<h2>{_text(section.title)}</h2>"]
    for are_plots, parts in itertools.groupby(section.parts, lambda part: isinstance(part, Plot)):
        run = "\n".join(_part(part, numbers) for part in parts)
        blocks.append(f'<div class="figures">\n{run}\n</div>' if are_plots else run)
    return "\n".join(["<section>", *blocks, "</section>\n"])


def _part(part: Part, numbers: Iterator[int]) -> str:
    if isinstance(part, Plot):
        return _figure(part, next(numbers))
    if isinstance(part, Display):
        return _display(part)
    return _table(part) if isinstance(part, Table) else f"<p>{_text(part)}</p>"


def _figure(plot: Plot, number: int) -> str:
    colours = plots.NEUTRALS | {f"series{i}": colour for i, colour in enumerate(plots.COLOURS)}
    drawing = svg.inline(plots.draw(plot, "svg", in_page=True), f"f{number}-", colours)
    caption = f"<b>Figure {number}.</b> {_text(plot.caption)}"
    return f'<figure>{drawing}<figcaption id="f{number}-caption">{caption}</figcaption></figure>'


def _display(display: Display) -> str:
    rows = []
    for line in display.lines:
        lead = f'<div class="role">{_text(line.lead)}</div>' if line.lead else ""
        note = f' <span class="note">({_text(line.note)})</span>' if line.note else ""
        rows.append(f'{lead}<div class="formula">{to_mathml(line.math, display=True)}{note}</div>')
    return "\n".join(['<div class="display">', *rows, "</div>"])


def _table(table: Table) -> str:
    def classes(column: int, cell: str | Math) -> str:
        names = ["number"] if column in table.numeric else []
        if len(plain(cell)) > _SHORT:
            names.append("long")
        return f' class="{" ".join(names)}"' if names else ""

    head = "".join(
        f'<th scope="col"{classes(i, "")}>{_text(name)}</th>'
        for i, name in enumerate(table.headers)
    )
    rows = (
        "".join(f"<td{classes(i, cell)}>{_cell(cell, i, table)}</td>" for i, cell in enumerate(row))
        for row in table.rows
    )
    body = "".join(f"<tr>{row}</tr>\n" for row in rows)
    width = max((sum(min(len(plain(c)), _SHORT) + 3 for c in row) for row in table.rows), default=0)
    fit = " wide widest" if width > 1.5 * _PRINTED else " wide" if width > _PRINTED else ""
    return (
        f'<div class="scroll{fit}" tabindex="0"><table>\n<thead><tr>{head}</tr></thead>\n'
        f"<tbody>\n{body}</tbody></table></div>"
    )


def _cell(cell: str | Math, column: int, table: Table) -> str:
    """Write a cell, highlighting results.

    The first column holds names, so "pass" is plain there.
    """
    if isinstance(cell, Math):
        return to_mathml(cell)
    if column and (found := re.fullmatch("(pass|FAIL)(  .*)?", cell)):
        tone = "good" if found[1] == "pass" else "bad"
        return f'<span class="mark {tone}">{found[1]}</span>{_text(found[2] or "")}'
    # A solver may claim "infeasible" too, but only a checked verdict is highlighted.
    if table.headers[column : column + 1] == ("verdict",) and cell in _TONES:
        return f'<span class="mark {_TONES[cell]}">{cell}</span>'
    return _text(cell)
