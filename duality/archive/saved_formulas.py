"""Restore the formulas of a saved report, which stores them as text and as LaTeX.

A file can hold any string as LaTeX, so that string is never copied into a document. It is parsed
into boxes, the layout of `paper/typeset/boxes.py`. A formula with LaTeX that this package does not
write, such as \\input or \\href, is shown as its plain text instead.
"""

import re
import string
import textwrap
from collections.abc import Callable
from dataclasses import dataclass

from duality.paper.typeset.boxes import MOST_COLUMNS, NOTHING, WIDE, Box, Kind, Row, sign
from duality.paper.typeset.characters import latex_text, math_text
from duality.paper.typeset.notation import Binding, Math, joined, words
from duality.paper.typeset.text_and_latex import ACCENTS, BLACKBOARD, COMMANDS

_TOKENS = {
    **{letter: Box("letter", letter) for letter in string.ascii_letters},
    **{character: sign(character) for character in "+=<>:()[],;/|.!"},
    **{command: box for box, command in COMMANDS.items()},
    r"\ast": sign("∗"),
}
_WORDS: dict[str, Kind] = {
    r"\text": "text",
    r"\operatorname": "function",
    r"\mathit": "mathit",
    r"\mathrm": "mathrm",
    r"\mathsf": "mathsf",
    r"\mathbf": "mathbf",
    r"\mathbb": "mathbb",
}
#: The commands that arrange their arguments, and how many those are.
_LAYOUTS: dict[str, tuple[Box, int]] = {
    r"\frac": (Box("frac"), 2),
    r"\tfrac": (Box("tfrac"), 2),
    r"\sqrt": (Box("sqrt"), 1),
    **{rf"\{name}": (Box("accent", name), 1) for name in ACCENTS},
}
_BEGIN, _END = r"\begin{bmatrix}", r"\end{bmatrix}"
_TOKEN = re.compile(
    r" *(\\(?:begin|end)\{bmatrix\}|\\[A-Za-z]+|\\.|[0-9]+(?:\.[0-9]+)?|.|$)", re.DOTALL
)
#: TeX allows 255 groups inside one another, and a fraction opens several.
_DEEPEST = 40
#: Text that stands in for a formula may break after this many characters.
_STRETCH = 25


@dataclass(frozen=True)
class SavedMath:
    """A formula as a report's JSON holds it."""

    text: str
    latex: str
    binding: Binding = Binding.ATOM
    wordy: bool = False


def restored(saved: SavedMath) -> Math:
    """Lay the formula out again.

    It keeps its saved text and LaTeX, so saving it changes nothing.
    """
    boxes = parse(saved)
    if boxes is None:
        boxes = joined(WIDE, map(words, textwrap.wrap(saved.text, _STRETCH))).boxes
    math = Math(boxes, saved.binding, saved.wordy)
    vars(math).update(text=saved.text, latex=saved.latex)
    return math


def parse(saved: SavedMath) -> Row | None:
    """Parse the formula's LaTeX into boxes. Return None if any of it is unknown or misplaced."""
    try:
        return _Reader(saved).row(("",), depth=0)[0]
    except _NotInDialectError:
        return None


class _NotInDialectError(Exception):
    pass


class _Reader:
    def __init__(self, saved: SavedMath) -> None:
        self._latex, self._at = saved.latex, 0
        self._alphabet = [*sorted(set(saved.text)), *map(chr, range(32, 127))]

    def row(self, ends: tuple[str, ...], depth: int) -> tuple[Row, str]:
        """Read boxes up to one of the `ends` tokens. Return them and that token."""
        boxes = []
        while self._peek() not in ends:
            boxes.append(self._scripted(depth))
        return tuple(boxes), self._take()

    def _peek(self) -> str:
        start, token = self._at, self._take()
        self._at = start
        return token

    def _take(self) -> str:
        found = _TOKEN.match(self._latex, self._at)
        assert found
        self._at = found.end()
        return found[1]

    def _scripted(self, depth: int) -> Box:
        base, scripts = self._atom(depth), dict[str, Box]()
        while self._peek() in {"_", "^"} - scripts.keys():
            mark = self._take()
            scripts[mark] = self._argument(depth)
        if not scripts:
            return base
        return Box("scripts", parts=(base, scripts.get("_", NOTHING), scripts.get("^", NOTHING)))

    def _argument(self, depth: int) -> Box:
        """Read an argument. Without braces, TeX takes one character or one plain command."""
        if not re.fullmatch(r"[{*\w]|\\(top|infty|ast|star)", self._peek()):
            raise _NotInDialectError
        box = self._atom(depth)
        return box if box.kind == "group" else Box("group", parts=(box,))

    def _atom(self, depth: int) -> Box:
        token = self._take()
        if token in _TOKENS:
            return _TOKENS[token]
        if token.isascii() and token[:1].isdigit():
            return Box("number", token)
        if token == "{" and depth < _DEEPEST:
            return Box("group", parts=self.row(("}",), depth + 1)[0])
        if token == _BEGIN and depth < _DEEPEST:
            return self._matrix(depth + 1)
        if token in (r"\Bigl", r"\Bigr"):
            bracket = _TOKENS.get(self._take(), NOTHING)
            if bracket.kind == ("open" if token == r"\Bigl" else "close"):
                return bracket._replace(is_tall=True)
        if token in _LAYOUTS:
            box, count = _LAYOUTS[token]
            return box._replace(parts=tuple(self._argument(depth) for _ in range(count)))
        if token in _WORDS and self._take() == "{":
            text = self._word(latex_text if token == r"\text" else math_text)
            if token != r"\mathbb" or text in BLACKBOARD:
                return Box(_WORDS[token], text)
        raise _NotInDialectError

    def _matrix(self, depth: int) -> Box:
        rows: list[list[Box]] = []
        end = "\\\\"
        while end != _END:
            if end != "&":
                rows.append([])
            cell, end = self.row(("&", "\\\\", _END), depth)
            rows[-1].append(Box("group", parts=cell))
        if len({len(cells) for cells in rows}) > 1 or len(rows[0]) > MOST_COLUMNS:
            raise _NotInDialectError
        return Box("matrix", parts=tuple(Box("group", parts=tuple(cells)) for cells in rows))

    def _word(self, spell: Callable[[str], str]) -> str:
        """Undo `spell` up to the closing brace. Only what it could have written is accepted."""
        meanings = {spell(c): c for c in self._alphabet}
        spellings = sorted(meanings, key=len, reverse=True)
        word = ""
        while not self._latex.startswith("}", self._at):
            found = next((s for s in spellings if self._latex.startswith(s, self._at)), None)
            if found is None:
                raise _NotInDialectError
            word, self._at = word + meanings[found], self._at + len(found)
        self._at += 1
        return word
