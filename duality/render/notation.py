"""A piece of mathematics in both of its spellings, and the spelling of numbers and names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction
from functools import cache

from duality.model.greek import ALIASES, GREEK


class Binding(IntEnum):
    """How tightly a piece holds together. It needs parentheses inside a tighter one."""

    SUM = 1
    OPERATOR = 2  # y∘α, u/C, Σᵢ uᵢ, log u
    PRODUCT = 3
    POWER = 4
    ATOM = 5


@dataclass(frozen=True)
class Math:
    """A piece of mathematics, as Unicode text and as LaTeX."""

    text: str
    latex: str
    binding: Binding = Binding.ATOM
    #: Whether it ends, or starts, in a name of several letters, which needs a dot beside it.
    wordy: bool = False

    def within(self, binding: Binding) -> "Math":
        """The piece, in parentheses if it holds together less tightly than `binding`."""
        return self if self.binding >= binding else form("(#)", "(#)", self)


def form(text: str, latex: str, *parts: Math, binding: Binding = Binding.ATOM) -> Math:
    """Two templates, with the parts put in turn where `#` stands."""

    def fill(template: str, fillers: Iterable[str]) -> str:
        first, *rest = template.split("#")
        return first + "".join(a + b for a, b in zip(fillers, rest, strict=True))

    return Math(fill(text, (p.text for p in parts)), fill(latex, (p.latex for p in parts)), binding)


def join(text: str, latex: str, parts: Iterable[Math], binding: Binding = Binding.SUM) -> Math:
    """The parts with a separator between, which is given in both spellings."""
    parts = list(parts)
    return Math(text.join(p.text for p in parts), latex.join(p.latex for p in parts), binding)


def comma_list(parts: Iterable[Math], most: int = 8) -> Math:
    """The parts with commas between, and dots for the middle of a long list."""
    parts = list(parts)
    if len(parts) > most:
        parts = [*parts[: most - 2], Math("…", r"\dots"), parts[-1]]
    return join(", ", ", ", parts)


def juxtapose(left: Math, right: Math) -> Math:
    """The product, side by side, with a dot or a space where it would else be misread."""
    left, right = left.within(Binding.PRODUCT), right.within(Binding.PRODUCT)
    if left.wordy or right.wordy or right.text[0].isdigit():
        joined = form("#·#", r"# \cdot #", left, right)
    else:
        spaced = re.match(r"[a-z]{2}|Σ", right.text) and not right.latex[1:2].isspace()
        joined = form("# #" if spaced else "##", r"#\, #" if spaced else "# #", left, right)
    return Math(joined.text, joined.latex, Binding.PRODUCT, left.wordy or right.wordy)


def word(name: str) -> Math:
    """An upright word, such as the name of a function."""
    return Math(name, rf"\operatorname{{{math_text(name)}}}")


def words(text: str) -> Math:
    """Ordinary text within a formula."""
    return Math(text, rf"\text{{{latex_text(text)}}}")


_VULGAR = {(1, 2): "½", (1, 3): "⅓", (2, 3): "⅔", (1, 4): "¼", (3, 4): "¾", (1, 8): "⅛"}
SUPERSCRIPTS = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
_SUBSCRIPTS = str.maketrans("0123456789ij", "₀₁₂₃₄₅₆₇₈₉ᵢⱼ")


def fraction_of(value: float) -> Fraction | None:
    """The small fraction that a number is, if it is one."""
    if not 0 < abs(value) < 1e6:
        return None
    fraction = Fraction(value).limit_denominator(9)
    return fraction if abs(fraction - Fraction(value)) <= 1e-14 * abs(value) else None


def numeral(value: complex) -> Math:
    """A number to six digits, or as a small fraction or a power of ten."""
    if value.imag:
        unit = Math("i", r"\mathrm{i}")
        size = unit if abs(value.imag) == 1 else form("##", "##", numeral(abs(value.imag)), unit)
        sign = ("−", "-") if value.imag < 0 else ("+", "+")
        if not value.real:
            return size if value.imag > 0 else form("−#", "-#", size, binding=Binding.SUM)
        return join(f" {sign[0]} ", f" {sign[1]} ", [numeral(value.real), size])
    value = float(value.real)
    if value < 0:
        return form("−#", "-#", numeral(-value), binding=Binding.SUM)
    if value == float("inf"):
        return Math("∞", r"\infty")
    fraction = fraction_of(value)
    if fraction is not None and (pair := fraction.as_integer_ratio()) in _VULGAR:
        return Math(_VULGAR[pair], rf"\tfrac{{{pair[0]}}}{{{pair[1]}}}", Binding.POWER)
    digits, _, exponent = f"{value + 0.0:.6g}".partition("e")
    if not exponent:
        return Math(digits, digits)
    power = superscript(Math("10", "10"), Math(str(int(exponent)), str(int(exponent))))
    if digits == "1":
        return Math(power.text, power.latex, Binding.POWER, wordy=True)
    return Math(f"{digits}×{power.text}", rf"{digits} \times {power.latex}", Binding.PRODUCT, True)


def superscript(base: Math, exponent: Math) -> Math:
    """base^exponent"""
    base = base.within(Binding.ATOM)
    if re.fullmatch(r"[-−]?\d+", exponent.text):
        raised = exponent.text.translate(SUPERSCRIPTS)
    else:
        raised = "^" + exponent.within(Binding.POWER).text
    return Math(base.text + raised, f"{base.latex}^{{{exponent.latex}}}", Binding.POWER, base.wordy)


def subscript(base: Math, index: str) -> Math:
    """The base with an index, which holds only letters, digits, points and commas."""
    base = base.within(Binding.ATOM)
    if re.search(r"_\{[^{}]*\}$", base.latex):
        base = form("(#)", "(#)", base)
    lowered = index.translate(_SUBSCRIPTS) if re.fullmatch(r"[\dij,]+", index) else f"_{index}"
    return Math(base.text + lowered, f"{base.latex}_{{{index}}}", wordy=base.wordy)


def symbol(name: str) -> Math:
    """A user's name: xi as ξ, x1 as x₁, and anything else as the text that it is."""
    name = " ".join(name.split()) or "?"
    spelled = ALIASES.get(name, name)
    if spelled in GREEK:
        return Math(GREEK[spelled], rf"\{spelled}")
    if re.fullmatch("[A-Za-z]", name):
        return Math(name, name)
    for greek, letter in GREEK.items():
        if name == letter:
            return symbol(greek)
    match = re.fullmatch(r"([^\W\d_]+)_?(\d+)", name)
    if match and not (stem := symbol(match[1])).wordy:
        return subscript(stem, match[2])
    binding = Binding.ATOM if re.fullmatch(r"\w+", name) else Binding.OPERATOR
    return Math(name, rf"\mathit{{{math_text(name)}}}", binding, wordy=True)


_MATH_ESCAPES = {
    **{sign: "\\" + sign for sign in "_%$&#{} "},
    "\\": r"\backslash ",
    "^": r"\wedge ",
    "~": r"\sim ",
    "'": r"\text{'}",
}


def math_text(name: str) -> str:
    """Text for math mode."""
    return "".join(
        _MATH_ESCAPES.get(c, c) if " " <= c <= "~" else rf"\text{{{latex_text(c)}}}" for c in name
    )


#: The signs that formulas may use, by the name of their LaTeX command.
SIGNS = {
    "le": "≤", "ge": "≥", "ne": "≠", "approx": "≈", "in": "∈", "to": "→", "mapsto": "↦",
    "preceq": "⪯", "succeq": "⪰", "Rightarrow": "⇒", "times": "×", "cdot": "·", "circ": "∘",
    "pm": "±", "infty": "∞", "partial": "∂", "nabla": "∇", "top": "⊤", "ast": "∗", "star": "⋆",
    "ell": "ℓ", "langle": "⟨", "rangle": "⟩", "cdots": "⋯", "vdots": "⋮", "sum": "∑",
}  # fmt: skip
_TEXT_SIGNS = {
    **{letter: rf"\ensuremath{{\{name}}}" for name, letter in GREEK.items()},
    **{sign: rf"\ensuremath{{\tfrac{{{a}}}{{{b}}}}}" for (a, b), sign in _VULGAR.items()},
    **{c.translate(SUPERSCRIPTS): rf"\ensuremath{{{{}}^{{{c}}}}}" for c in "0123456789-"},
    **{c.translate(_SUBSCRIPTS): rf"\ensuremath{{{{}}_{{{c}}}}}" for c in "0123456789ij"},
    **{sign: rf"\ensuremath{{\{name}}}" for name, sign in SIGNS.items()},
    "√": r"\ensuremath{\surd}",
    "ᴴ": r"\ensuremath{{}^{\mathsf{H}}}",
    "−": r"\ensuremath{-}",
    "‖": r"\ensuremath{\|}",
    "ᵀ": r"\ensuremath{^\top}",
    "…": r"\dots{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "-": "{-}",
    "`": r"\textasciigrave{}",
    '"': r"\textquotedbl{}",
    "ŉ": "'n",
}


def latex_text(text: str) -> str:
    """Text as pdflatex takes it. A character that it has no glyph for shows as its code point."""
    return "".join(c if c.isascii() and c.isalnum() else _spell(c) for c in text)


@cache
def _spell(c: str) -> str:
    if c in _TEXT_SIGNS or c.isspace():
        return _TEXT_SIGNS.get(c, " ")
    from pylatexenc.latexencode import unicode_to_latex

    # Beyond Latin-1 and common punctuation, the usual macros need packages of their own.
    is_safe = " " <= c <= "~" or "À" <= c <= "ž" or c in "‘’“”–—°"
    spelled = unicode_to_latex(c, unknown_char_policy="keep") if is_safe else c
    return str(spelled) if is_safe and spelled.isascii() else f"U+{ord(c):04X}"
