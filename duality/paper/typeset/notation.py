"""`Math`, a piece of typeset mathematics, and the functions that build and combine pieces.

A piece is a row of boxes (see `boxes.py`) with a precedence, which decides its parentheses.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction
from functools import cached_property

from duality.model.greek import ALIASES, GREEK
from duality.paper.typeset.boxes import NOTHING, Box, Kind, Row, on_one_line, role, sign
from duality.paper.typeset.characters import VULGAR
from duality.paper.typeset.text_and_latex import ACCENTS, as_latex, as_text

_LETTERS = GREEK | {"ell": "ℓ"}


class Binding(IntEnum):
    """Operator precedence. A piece needs parentheses inside an operator of higher precedence."""

    SUM = 1
    OPERATOR = 2  # y∘α, u/C, Σᵢ uᵢ, log u
    PRODUCT = 3
    POWER = 4
    ATOM = 5


@dataclass(frozen=True, eq=False)
class Math:
    """A piece of mathematics, laid out. Two are equal if they are written alike."""

    boxes: Row
    binding: Binding = Binding.ATOM
    #: Whether it ends, or starts, in a name of several letters, which needs a dot beside it.
    wordy: bool = False

    @cached_property
    def text(self) -> str:
        return as_text(self.boxes)

    @cached_property
    def latex(self) -> str:
        return as_latex(self.boxes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Math) and (self.text, self.latex) == (other.text, other.latex)

    def __hash__(self) -> int:
        return hash(self.text)

    def within(self, binding: Binding) -> "Math":
        """Return the piece, in parentheses if its precedence is below `binding`."""
        return self if self.binding >= binding else fenced(self)


#: A piece, a box, or a string in which each character is one sign or letter.
Material = Math | Box | str


def row(*parts: Material, binding: Binding = Binding.ATOM) -> Math:
    """Return the parts, side by side."""
    boxes: list[Box] = []
    for part in parts:
        if isinstance(part, str):
            boxes += (Box("letter", c) if c.isalpha() else sign(c) for c in part)
        else:
            boxes += part.boxes if isinstance(part, Math) else [part]
    return Math(tuple(boxes), binding)


def group(*parts: Material) -> Box:
    """Return the parts as one box."""
    return Box("group", parts=row(*parts).boxes)


def joined(separator: Material, parts: Iterable[Material], binding: Binding = Binding.SUM) -> Math:
    """Return the parts, with the separator between them."""
    return row(*[each for part in parts for each in (separator, part)][1:], binding=binding)


def fenced(inside: Math, brackets: str = "()") -> Math:
    """Return the piece between two brackets."""
    is_tall = any(
        box.is_tall or (box.kind == "scripts" and role(box) == "limit" and box.parts[2] != NOTHING)
        for box in inside.boxes
    )
    left, right = Box("open", brackets[0], (), is_tall), Box("close", brackets[1], (), is_tall)
    return Math((left, *on_one_line(inside.boxes), right))


def juxtapose(left: Math, right: Math) -> Math:
    """Return the product of two pieces, with a dot only where it would otherwise be misread."""
    first, last = right.boxes[0], left.boxes[-1]
    is_digit = role(first) in ("number", "tfrac") or (role(first), last.kind) == (
        "mathbf",
        "number",
    )
    wordy = left.wordy or right.wordy
    product = row(left, "·" if wordy or is_digit else "", right)
    return Math(product.boxes, min(Binding.PRODUCT, right.binding), wordy)


def fraction(above: Math, below: Math) -> Math:
    """Return above / below."""
    parts = (Box("group", parts=on_one_line(each.boxes)) for each in (above, below))
    return row(Box("frac", parts=tuple(parts)), binding=Binding.OPERATOR)


def matrix(cells: Iterable[Iterable[Math]]) -> Math:
    """Return a matrix, from its rows of cells."""
    return row(Box("matrix", parts=tuple(group(*map(group, each)) for each in cells)))


def subscript(base: Math, index: Material) -> Math:
    """Return the base with an index below it."""
    base = base.within(Binding.ATOM)
    *rest, last = base.boxes
    if last.kind == "scripts":
        *rest, last = fenced(base).boxes
    return Math((*rest, Box("scripts", parts=(last, group(index), NOTHING))), wordy=base.wordy)


def superscript(base: Math, exponent: Material) -> Math:
    """Return base^exponent."""
    base = base.within(Binding.ATOM)
    *rest, last = base.boxes
    nucleus, below, _ = last.parts if last.kind == "scripts" else (last, NOTHING, NOTHING)
    above = Box("group", parts=on_one_line(row(exponent).boxes))
    return Math((*rest, Box("scripts", parts=(nucleus, below, above))), Binding.POWER, base.wordy)


def word(name: str, kind: Kind = "function") -> Math:
    """Return an upright word, such as the name of a function."""
    return row(Box(kind, name))


def words(text: str) -> Math:
    """Return ordinary text within a formula."""
    return word(text, "text")


def call(head: Math, *args: Math) -> Math:
    """Return head(args)."""
    return row(head, fenced(joined(",", args)))


def fraction_of(value: float, largest_denominator: int = 9) -> Fraction | None:
    """Return the fraction with a small denominator that equals the value, or None."""
    if not 0 < abs(value) < 1e6:
        return None
    found = Fraction(value).limit_denominator(largest_denominator)
    return found if abs(found - Fraction(value)) <= 1e-14 * abs(value) else None


def numeral(value: complex) -> Math:
    """Typeset a number to six digits, or as a small fraction or a power of ten."""
    if value.imag:
        size = row("" if abs(value.imag) == 1 else numeral(abs(value.imag)), word("i", "mathrm"))
        parts: Sequence[Material] = [numeral(value.real)] if value.real else []
        between = "−" if value.imag < 0 else "+" if value.real else ""
        return row(*parts, between, size, binding=Binding.SUM if between else Binding.PRODUCT)
    value = float(value.real)
    if value < 0:
        return row("−", numeral(-value), binding=Binding.SUM)
    if value == float("inf"):
        return row("∞")
    digits, _, exponent = f"{value + 0.0:.6g}".partition("e")
    # A fraction is used where it has a sign of its own, or where six digits would round it.
    exact = fraction_of(value, 100)
    if exact and (str(exact) in VULGAR or (float(digits) != round(value, 12) and not exponent)):
        terms = (group(Box("number", str(each))) for each in exact.as_integer_ratio())
        return row(Box("tfrac", parts=tuple(terms)), binding=Binding.POWER)
    if not exponent:
        return row(Box("number", digits))
    power = superscript(numeral(10), numeral(int(exponent)))
    if digits == "1":
        return Math(power.boxes, Binding.POWER, wordy=True)
    return Math(row(Box("number", digits), "×", power).boxes, Binding.PRODUCT, wordy=True)


def letter(name: str) -> Box | None:
    """Return the single letter that a name spells, such as ξ for xi and x̂ for x_hat, or None."""
    spelled = _LETTERS.get(ALIASES.get(name, name), name)
    if re.fullmatch("[A-Za-z]", spelled) or spelled in _LETTERS.values():
        return Box("letter", spelled)
    accented = re.fullmatch(rf"(\w+?)_?({'|'.join(ACCENTS)})", name)
    if accented and (base := letter(accented[1])):
        return Box("accent", accented[2], (group(base),))
    return None


def symbol(name: str) -> Math:
    """Typeset a user's name: xi as ξ, x1 as x₁, f_max with its subscript, and any other as text."""
    name = " ".join(name.split()) or "?"
    if base := letter(name):
        return row(base)
    for pattern in (r"([^\W\d]+?)_?(\d+|max|min)", r"(\w+)_([A-Za-z\d]+)", r"(\w+?)_(\w+)"):
        parts = re.fullmatch(pattern, name)
        if parts and parts[2].isascii() and (base := letter(parts[1])):
            return subscript(row(base), joined(",", map(tag, parts[2].split("_"))))
    binding = Binding.ATOM if re.fullmatch(r"\w+", name) else Binding.OPERATOR
    return Math((Box("mathit", name),), binding, wordy=True)


def tag(text: str) -> Box:
    """Typeset a name's subscript: a number, a letter, or an upright word."""
    if re.fullmatch("[0-9]+", text):
        return Box("number", text)
    return letter(text) or Box("mathrm", text)
