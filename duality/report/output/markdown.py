"""Write a document as Markdown: plain for a notebook, or with formulas and figures for GitHub."""

import re
from collections.abc import Callable, Sequence
from urllib.parse import quote

from duality.paper.typeset.boxes import Box
from duality.paper.typeset.document import Display, Document, Part, Plot, Table, plain
from duality.paper.typeset.notation import Math
from duality.report.output.latex import aligned
from duality.report.output.terminal import display_text

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
#: GitHub detects mathematics, addresses and emoji after it removes backslash escapes. Only an HTML
#: tag around the character that triggers them prevents that.
_TRIGGERS = re.compile(r"\\\$|@|:(?=//|(?:[\w+-]|\\_)+:)|(?<=www)\.", re.IGNORECASE)
#: GitHub's limits on opening braces, in one formula and in a page. Past them it draws no formula.
_BRACES_IN_FORMULA, _BRACES_IN_PAGE = 1000, 2000
#: Text that GitHub's MathJax is known to render unchanged, and the commands that it bans.
_PLAIN_TEXT = re.compile(r"[A-Za-z0-9 .,:;()'/=+-]*")
_PLAIN_NAME = re.compile(r"[A-Za-z0-9 _.,()\[\]]*")
_BANNED = re.compile(
    "phantom|operatorname|unicode|color|mathchoice|tagform|Declare|Newext|mmlToken"
)


def to_markdown(document: Document) -> str:
    """Return Markdown that any viewer shows, with formulas as text and no plots."""
    return _page(document.without_plots(), _escape, _as_text, ())


def to_github(document: Document, figures: Sequence[str]) -> str:
    """Return Markdown with formulas that GitHub draws. `figures` names each plot's file."""
    braces = 0

    def as_math(display: Display) -> str:
        nonlocal braces
        latex = _for_mathjax(display)
        cost = 1 + latex.count("{")
        if not latex or cost > _BRACES_IN_FORMULA or braces + cost > _BRACES_IN_PAGE:
            return _as_text(display)
        braces += cost
        return f"```math\n{latex}\n```"

    def escape(cell: str | Math) -> str:
        return _TRIGGERS.sub(lambda found: f"<span>{found[0][-1]}</span>", _escape(cell))

    return _page(document, escape, as_math, figures)


def _page(
    document: Document,
    escape: Callable[[str | Math], str],
    display: Callable[[Display], str],
    figures: Sequence[str],
) -> str:
    numbered = enumerate(figures, 1)

    def block(part: Part) -> str:
        if isinstance(part, Display):
            return display(part)
        if isinstance(part, Table):
            rule = ["---:" if i in part.numeric else "---" for i in range(len(part.headers))]
            head, *rows = ([*map(escape, row)] for row in (part.headers, *part.rows))
            return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))
        if isinstance(part, Plot):
            number, name = next(numbered)
            return f"![Figure {number}]({quote(name)})\n\nFigure {number}. {escape(part.caption)}"
        return re.sub(r"^(\d*)([-+.)=])", r"\1\\\2", escape(part).lstrip())

    chunks = [f"# {escape(document.title)}", *map(block, document.lead)]
    for section in document.sections:
        chunks += [f"## {escape(section.title)}", *map(block, section.parts)]
    return "\n\n".join(chunks) + "\n"


def _escape(cell: str | Math) -> str:
    """Escape markup. An underscore inside a word, as in weak_duality, needs no escape."""
    text = re.sub(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", plain(cell))
    return re.sub("[&<>]", lambda found: _ENTITIES[found[0]], text)


def _as_text(display: Display) -> str:
    text = display_text(display)
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"


def _for_mathjax(display: Display) -> str:
    """Return the display's LaTeX, or "" if GitHub might fail to draw it."""
    for line in display.lines:
        if not all(map(_is_plain, line.math.boxes)):
            return ""
        if not _PLAIN_TEXT.fullmatch(line.lead + line.note):
            return ""
    latex = aligned(display).replace(r"\operatorname{", r"\mathrm{").replace("{-}", "-")
    latex = latex.replace("<", r"\lt ").replace(">", r"\gt ")
    return "" if _BANNED.search(latex) else latex


def _is_plain(box: Box) -> bool:
    if box.kind == "text":
        return bool(_PLAIN_TEXT.fullmatch(box.text))
    if box.kind == "function" or box.kind.startswith("math"):
        return bool(_PLAIN_NAME.fullmatch(box.text))
    return all(map(_is_plain, box.parts))
