"""Write a document as LaTeX that pdflatex compiles with the standard packages."""

import re
from collections.abc import Iterator, Sequence

from duality.paper.typeset.boxes import lines
from duality.paper.typeset.characters import latex_text
from duality.paper.typeset.document import Display, Document, Part, Plot, Table, plain
from duality.paper.typeset.notation import Math
from duality.paper.typeset.text_and_latex import as_latex

_PREAMBLE = r"""\documentclass[fleqn]{article}
\usepackage[T1]{fontenc}
\usepackage[margin=2.2cm]{geometry}
\usepackage{amsmath,amssymb,array,graphicx,longtable,textcomp}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\allowdisplaybreaks
\raggedright
\renewcommand{\arraystretch}{1.15}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.6em}
\newcommand{\plot}[2]{\begin{minipage}[t]{0.48\linewidth}\vspace{0pt}\raggedright
  \IfFileExists{#1}{\includegraphics[width=\linewidth]{#1}}{\fbox{The figure's file is missing.}}
  \par\small #2\par\bigskip\end{minipage}\hspace{0.015\linewidth}}
\begin{document}"""
#: About how many characters of mathematics fit across our page, and across a standard article's.
_LINE, ARTICLE_LINE = 80, 62
#: The sizes of type for a table, and about how many characters of each fit across the page.
_SIZES = {r"\small": 100, r"\footnotesize": 110, r"\scriptsize": 122}
#: The room between two columns, in characters.
_GUTTER = 2
#: A longer word, such as a hash, may break anywhere.
_LONGEST_WORD = 24


def to_latex(document: Document, figures: Sequence[str] | None = None) -> str:
    """Return the LaTeX file's text. `figures` names each plot's file; None omits the plots."""
    if figures is None:
        document = document.without_plots()
    numbered = enumerate(figures or (), 1)
    lead = [rf"\textbf{{{_text(first)}}}" for first in document.lead[:1]]
    title = rf"{{\Large\bfseries {_text(document.title)}\par}}"
    chunks = [_PREAMBLE, title, *lead, *map(_text, document.lead[1:])]
    for section in document.sections:
        chunks.append(rf"\subsection*{{{_text(section.title)}}}")
        chunks += [_part(part, numbered) for part in section.parts]
    text = "\n\n".join([*chunks, r"\end{document}"]) + "\n"
    # A display continues its paragraph, and plots go two to a line.
    text = re.sub(r"(?m)^(\\plot\{.*)\n\n(?=\\plot\{)(.*)", r"\1\n\2", text)
    return text.replace("\n\n\\begin{align", "\n\\begin{align")


def aligned(display: Display, environment: str = "aligned", width: int = _LINE) -> str:
    """Write the display as an amsmath environment, with long formulas broken into lines."""
    beside = sum(
        max((len(getattr(line, side)) for line in display.lines), default=0)
        for side in ("lead", "note")
    )
    rows = []
    for line in display.lines:
        lead = rf"\text{{{latex_text(line.lead)}}} \quad " if line.lead else ""
        note = rf" && \text{{({latex_text(line.note)})}}" if line.note else ""
        math = " \\\\\n& \\qquad ".join(_break_lines(line.math, max(width - beside, width / 3)))
        rows.append(f"{lead}& {math}{note}")
    body = " \\\\\n".join(rows)
    return f"\\begin{{{environment}}}\n{body}\n\\end{{{environment}}}"


def _break_lines(math: Math, room: float) -> list[str]:
    return [as_latex(line) for line in lines(math.boxes, room)]


def _text(text: str, longest: int = _LONGEST_WORD) -> str:
    return " ".join(
        r"\allowbreak{}".join(map(latex_text, word)) if len(word) > longest else latex_text(word)
        for word in plain(text).split(" ")
    )


def _part(part: Part, numbered: Iterator[tuple[int, str]]) -> str:
    if isinstance(part, Display):
        return aligned(part, "align*")
    if isinstance(part, Plot):
        number, name = next(numbered)
        return rf"\plot{{{name}}}{{\textbf{{Figure {number}.}} {_text(part.caption)}}}"
    if not isinstance(part, Table):
        return _text(part)
    return "\n\n".join(_table(part, columns) for columns in _panels(part))


def _widths(table: Table, column: int) -> tuple[int, int]:
    """Return a column's least width, and its width with no cell wrapped, in characters."""
    cells = [plain(row[column]) for row in table.rows]
    header = plain(table.headers[column])
    least = min(max(map(len, [*cells, *header.split(), " "])), _LONGEST_WORD)
    return least, max(map(len, [*cells, header, " "]))


def _panels(table: Table) -> list[list[int]]:
    """Split the columns into groups that fit the page. Each group repeats the first column."""
    least = [_widths(table, column)[0] + _GUTTER for column in range(len(table.headers))]
    panels = [[0]] if least else []
    for column in range(1, len(least)):
        if sum(least[each] for each in [*panels[-1], column]) > max(_SIZES.values()):
            panels.append([0])
        panels[-1].append(column)
    return panels


def _table(table: Table, columns: list[int]) -> str:
    least, full = zip(*(_widths(table, column) for column in columns), strict=True)
    needed = sum(least) + _GUTTER * len(columns)
    size, room = next((size, room) for size, room in _SIZES.items() if room >= needed)
    # Spare width goes to the columns in proportion to how much each would otherwise wrap.
    share = min(1, (room - needed) / max(sum(full) - sum(least), 1))
    widths = [low + share * (high - low) for low, high in zip(least, full, strict=True)]
    layout = ""
    for column, width, high in zip(columns, widths, full, strict=True):
        side = r"\raggedleft" if column in table.numeric else r"\raggedright"
        wrapped = rf">{{{side}\arraybackslash}}p{{{width / room:.3f}\linewidth}}"
        layout += wrapped if width < high else "r" if column in table.numeric else "l"
    head, *rows = (
        " & ".join(_cell(row[c], width) for c, width in zip(columns, widths, strict=True)) + r" \\"
        for row in (table.headers, *table.rows)
    )
    start = (
        rf"{{{size}\setlength{{\tabcolsep}}{{0.5em}}\begin{{longtable}}[l]{{@{{}}{layout}@{{}}}}"
    )
    # As a row of the body, the first header lines up with it in a single run of TeX.
    heads = [rf"{head} \hline \endhead", r"\endfirsthead", rf"{head}* \hline"]
    return "\n".join([start, *heads, *rows, r"\end{longtable}}"])


def _cell(cell: str | Math, width: float) -> str:
    if isinstance(cell, str):
        return _text(cell, min(int(width), _LONGEST_WORD))
    first, *rest = _break_lines(cell, width if len(cell.text) > width else _LINE)
    return " ".join([f"${first or '{}'}$", *(f"${{}}{line}$" for line in rest)])
