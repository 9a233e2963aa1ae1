"""A document as LaTeX that pdflatex compiles with the standard packages."""

import re

from duality.render.document import Display, Document, Part, Table, plain
from duality.render.notation import Math, latex_text

_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[margin=2.2cm]{geometry}
\usepackage{amsmath,amssymb,array,longtable,textcomp}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\allowdisplaybreaks
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.6em}
\begin{document}"""
#: About how many characters of mathematics, and of a table row, fit across the page.
_LINE, _ROW = 70, 105


def to_latex(document: Document) -> str:
    title = rf"{{\Large\bfseries {latex_text(document.title)}}}"
    chunks = [_PREAMBLE, title, *map(_part, document.lead)]
    for section in document.without_plots().sections:
        chunks += [rf"\subsection*{{{latex_text(section.title)}}}", *map(_part, section.parts)]
    return (
        "\n\n".join([*chunks, r"\end{document}"]).replace("\n\n\\begin{align", "\n\\begin{align")
        + "\n"
    )


def aligned(display: Display, environment: str = "aligned") -> str:
    rows = []
    for line in display.lines:
        lead = rf"\text{{{latex_text(line.lead)}}} \quad " if line.lead else ""
        note = rf" && \text{{({latex_text(line.note)})}}" if line.note else ""
        rows.append(f"{lead}& {_broken(line.math)}{note}")
    body = " \\\\\n".join(rows)
    return f"\\begin{{{environment}}}\n{body}\n\\end{{{environment}}}"


def _broken(math: Math) -> str:
    """A long formula, continued on further lines at signs that no brace encloses."""
    if len(math.text) <= _LINE:
        return math.latex
    room = len(math.latex) * _LINE / len(math.text)
    pieces = [
        part
        for piece in _terms(math.latex, "{(", "})")
        for part in (_terms(piece, "{", "}") if len(piece) > room else [piece])
    ]
    lines = [""]
    for piece in pieces:
        if lines[-1] and len(lines[-1]) + len(piece) > room:
            lines.append("")
        lines[-1] += piece
    return " \\\\\n& \\qquad".join(lines)


def _terms(latex: str, opening: str, closing: str) -> list[str]:
    """Cut before each sign that stands outside these brackets."""
    terms, depth = [""], 0
    for piece in re.split(r"(?= [-+=] )", latex):
        if depth == 0:
            terms.append("")
        terms[-1] += piece
        depth += sum((c in opening) - (c in closing) for c in re.sub(r"\\.", "", piece))
    return terms


def _cell(cell: str | Math) -> str:
    return latex_text(cell) if isinstance(cell, str) else f"${cell.latex}$"


def _part(part: Part) -> str:
    if isinstance(part, Display):
        return aligned(part, "align*")
    if not isinstance(part, Table):
        return latex_text(part)
    widths = [
        max(len(plain(c)) for c in column) for column in zip(part.headers, *part.rows, strict=True)
    ]
    columns = ["r" if i in part.numeric else "l" for i in range(len(widths))]
    if (excess := sum(widths) + 3 * len(widths) - _ROW) > 0:
        widest = widths.index(max(widths))
        share = max(widths[widest] - excess, 15) / _ROW
        columns[widest] = rf">{{\raggedright\arraybackslash}}p{{{share:.2f}\linewidth}}"
    head, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in (part.headers, *part.rows))
    start = rf"{{\small\begin{{longtable}}[l]{{{''.join(columns)}}}"
    return "\n".join([start, rf"{head} \hline \endhead", *rows, r"\end{longtable}}"])
