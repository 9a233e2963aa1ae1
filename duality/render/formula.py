"""A reader for the small dialect of LaTeX that formulas are written in.

A report loaded from a file can hold any string as a formula, so no writer passes one on unread.
What is not in the dialect, such as \\input or \\href, is written from its plain text instead.
"""

import itertools
import re
import string
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from duality.model.greek import GREEK
from duality.render.notation import SIGNS, Math, latex_text, math_text

Kind = Literal[
    "letter", "number", "sign", "binary", "relation", "open", "close", "comma", "space", "function",
    "limit", "text", "mathit", "mathrm", "mathsf", "mathbf", "group", "frac", "tfrac", "sqrt",
    "scripts",
]  # fmt: skip


@dataclass(frozen=True)
class Node:
    """The `parts` of `scripts` are the base, the subscript and the superscript."""

    kind: Kind
    text: str = ""
    parts: tuple["Node", ...] = ()
    source: str = ""


NOTHING = Node("group")
_CLASSES: dict[Kind, str] = {
    "binary": "+−×·∘±",
    "relation": "=<>:≤≥≠≈∈→↦⪯⪰⇒",
    "open": "([⟨",
    "close": ")]⟩",
    "comma": ",;",
    "limit": "∑",
}


def _sign(sign: str) -> Node:
    return next(
        (Node(k, sign) for k, signs in _CLASSES.items() if sign in signs), Node("sign", sign)
    )


_FUNCTIONS: dict[str, Kind] = {
    **dict.fromkeys(("log", "exp", "det", "tanh"), "function"),
    **dict.fromkeys(("sup", "inf", "max", "min"), "limit"),
}
#: In em.
_THIN = "0.17"
_SPACES = {r"\,": _THIN, r"\;": "0.28", "\\ ": "0.33", r"\quad": "1", r"\qquad": "2"}
_TOKENS = {
    **{letter: Node("letter", letter) for letter in string.ascii_letters},
    **{rf"\{name}": Node("letter", letter) for name, letter in GREEK.items()},
    **{rf"\{name}": _sign(sign) for name, sign in SIGNS.items()},
    **{sign: _sign(sign) for sign in "+=<>:()[],;/|.!"},
    **{rf"\{name}": Node(kind, name) for name, kind in _FUNCTIONS.items()},
    **{command: Node("space", width) for command, width in _SPACES.items()},
    **{
        name: Node("open", sign)
        for name, sign in (("\\lVert", "‖"), ("\\lvert", "|"), ("\\{", "{"))
    },
    **{
        name: Node("close", sign)
        for name, sign in (("\\rVert", "‖"), ("\\rvert", "|"), ("\\}", "}"))
    },
    "-": _sign("−"),
    "*": _sign("∗"),
    r"\|": _sign("‖"),
    r"\dots": _sign("…"),
    r"\colon": Node("comma", ":"),
}
_WORDS: dict[str, Kind] = {
    r"\text": "text",
    r"\operatorname": "function",
    r"\mathit": "mathit",
    r"\mathrm": "mathrm",
    r"\mathsf": "mathsf",
    r"\mathbf": "mathbf",
}
_LAYOUTS: dict[str, tuple[Kind, int]] = {
    r"\frac": ("frac", 2),
    r"\tfrac": ("tfrac", 2),
    r"\sqrt": ("sqrt", 1),
}
_TOKEN = re.compile(r" *(\\[A-Za-z]+|\\.|[0-9]+(?:\.[0-9]+)?|.|$)", re.DOTALL)
#: TeX allows 255 groups inside one another, and a fraction opens several.
_DEEPEST = 40
_BEFORE_OPERAND = ("binary", "relation", "open", "comma", "space", "limit")


class _NotInDialectError(Exception):
    pass


def parse(math: Math) -> tuple[Node, ...] | None:
    """The formula's LaTeX as nodes. None if anything in it is unknown or out of place."""
    try:
        return _Reader(math).row(until="", depth=0)
    except _NotInDialectError:
        return None


class _Reader:
    def __init__(self, math: Math) -> None:
        self._latex, self._at = math.latex, 0
        self._alphabet = [*sorted(set(math.text)), *map(chr, range(32, 127))]

    def row(self, until: str, depth: int) -> tuple[Node, ...]:
        nodes = []
        while self._peek() != until:
            start, node = self._at, self._scripted(depth)
            nodes.append(replace(node, source=self._latex[start : self._at]))
        self._take()
        return tuple(nodes)

    def _peek(self) -> str:
        start, token = self._at, self._take()
        self._at = start
        return token

    def _take(self) -> str:
        found = _TOKEN.match(self._latex, self._at)
        assert found
        self._at = found.end()
        return found[1]

    def _scripted(self, depth: int) -> Node:
        base, scripts = self._atom(depth), dict[str, Node]()
        while self._peek() in {"_", "^"} - scripts.keys():
            mark = self._take()
            scripts[mark] = self._argument(depth)
        if not scripts:
            return base
        return Node("scripts", parts=(base, scripts.get("_", NOTHING), scripts.get("^", NOTHING)))

    def _argument(self, depth: int) -> Node:
        """Without braces, TeX takes one character or one plain command."""
        if not re.fullmatch(r"[{*\w]|\\(top|infty|ast|star)", self._peek()):
            raise _NotInDialectError
        return self._atom(depth)

    def _atom(self, depth: int) -> Node:
        token = self._take()
        if token in _TOKENS:
            return _TOKENS[token]
        if token.isascii() and token[:1].isdigit():
            return Node("number", token)
        if token == "{" and depth < _DEEPEST:
            return Node("group", parts=self.row("}", depth + 1))
        if token in _LAYOUTS:
            kind, count = _LAYOUTS[token]
            return Node(kind, parts=tuple(self._argument(depth) for _ in range(count)))
        if token in _WORDS and self._take() == "{":
            return Node(_WORDS[token], self._word(latex_text if token == r"\text" else math_text))
        raise _NotInDialectError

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


def role(node: Node) -> Kind:
    """The kind that decides a node's spacing. A base with its scripts counts as the base."""
    return node.parts[0].kind if node.kind == "scripts" else node.kind


def is_operand(node: Node | None) -> bool:
    """Whether a sign that follows it stands between two things, as in a − b and not in (−b)."""
    if node is not None and node.kind == "group" and node.parts:
        return is_operand(node.parts[-1])
    return node is not None and role(node) not in _BEFORE_OPERAND


def _breaks(nodes: Sequence[Node]) -> Iterator[tuple[int, int]]:
    """Each place that a new line may start at, and how many brackets are open there."""
    depth, before = 0, None
    for place, node in enumerate(nodes):
        is_sign = node.kind == "relation" or (node.kind == "binary" and node.text in "+−")
        is_item = before is not None and role(before) in ("comma", "space") and before.text != _THIN
        if (is_sign and is_operand(before)) or (is_item and node.kind != "space"):
            yield place, depth
        depth += (role(node) == "open") - (role(node) == "close")
        before = node


def length(nodes: Sequence[Node]) -> float:
    """About how many characters wide they are when set."""
    total = 0.0
    for node in nodes:
        parts = [length([part]) for part in node.parts]
        if node.kind == "scripts":
            total += parts[0] + 0.75 * max(parts[1:])
        elif node.kind == "space":
            total += 2 * float(node.text)
        elif parts:
            total += 1 + max(parts) if "frac" in node.kind else sum(parts)
        else:
            total += len(node.text) + 1.4 * (node.kind in ("binary", "relation"))
    return total


def pieces(nodes: Sequence[Node], room: float) -> list[Sequence[Node]]:
    """Cut at the outermost signs, and again inside each piece that is longer than `room`."""
    places = list(_breaks(nodes)) if length(nodes) > room else []
    if not places:
        return [nodes]
    outermost = min(depth for _, depth in places)
    cuts = [0, *(place for place, depth in places if depth == outermost), len(nodes)]
    return [piece for a, b in itertools.pairwise(cuts) for piece in pieces(nodes[a:b], room)]


def lines(math: Math, room: float) -> list[str]:
    """The formula's LaTeX, in lines of about `room` characters. Always safe to hand to TeX."""
    nodes = parse(math)
    if nodes is None:
        rows = textwrap.wrap(math.text, int(room)) or [""]
        return [rf"\text{{{latex_text(row)}}}" for row in rows]
    filled: list[list[Node]] = [[]]
    for piece in pieces(nodes, room):
        if filled[-1] and length([*filled[-1], *piece]) > room:
            filled.append([])
        filled[-1] += piece
    return ["".join(node.source for node in line) for line in filled]
