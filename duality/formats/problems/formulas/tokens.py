"""Split a typed formula into numbers, names and signs. It is never run as code."""

import re
from typing import NamedTuple

from duality.runtime.errors import InputError
from duality.runtime.messages import one_line, shown

#: The limit on the length of one formula.
MAX_CHARACTERS = 20_000
_SUPERSCRIPTS, _SUBSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "₀₁₂₃₄₅₆₇₈₉"
_LETTER = rf"[^\W\d_{_SUPERSCRIPTS}{_SUBSCRIPTS}¼-¾⅐-⅞]"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<name>{_LETTER}(?:{_LETTER}|_\{{\w+\}}|[0-9_{_SUBSCRIPTS}])*(?:\[[0-9, ]+\])?)
      | (?P<raised>[{_SUPERSCRIPTS}]+)
      | (?P<sign>\*\*|<=|=<|>=|=>|==|!=|\S)""",
    re.VERBOSE,
)
_SAME = {
    **dict.fromkeys(("=<", "≤", "⩽", "≦"), "<="),
    **dict.fromkeys(("=>", "≥", "⩾", "≧"), ">="),
    **dict.fromkeys("−–", "-"),
    **dict.fromkeys("·×⋅∙", "*"),
    "**": "^",
    "=": "==",
    "÷": "/",
    ";": ",",
}
_PLAIN = str.maketrans(_SUPERSCRIPTS + _SUBSCRIPTS, "0123456789-0123456789", "{} ")


class Token(NamedTuple):
    """`kind` is number, name, end, or the sign itself. `place` counts characters from 0."""

    kind: str
    text: str
    place: int


class Text:
    """One formula and its tokens. `what` names it in an error."""

    def __init__(self, text: str, what: str) -> None:
        self.text, self.what = text, what
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"{what} is longer than the limit of {MAX_CHARACTERS:,} characters")
        self.tokens = [each for found in _TOKEN.finditer(text) for each in _tokens(found)]
        self.tokens.append(Token("end", "the end", len(text)))

    def error(self, token: Token, message: str) -> InputError:
        """Return an error that quotes the formula, and says where in it the fault is."""
        start = max(token.place - 30, 0) if len(self.text) > 70 else 0
        quoted = "…" * bool(start) + one_line(self.text[start:], 70)
        return InputError(f'in {self.what}, "{quoted}", at character {token.place + 1}: {message}')

    def unexpected(self, token: Token, wanted: str) -> InputError:
        return self.error(token, f"expected {wanted}, not {shown(token.text)}")


def _tokens(found: re.Match[str]) -> list[Token]:
    kind, text, place = str(found.lastgroup), found[0], found.start()
    if kind == "sign":
        return [Token(_SAME.get(text, text), text, place)]
    if kind != "raised":
        return [Token(kind, text.translate(_PLAIN), place)]
    digits = text.translate(_PLAIN)
    signs = ["^", "(", *"-"[: digits.startswith("-")]]
    number = Token("number" if digits.lstrip("-").isdigit() else text, digits.lstrip("-"), place)
    return [*(Token(each, text, place) for each in signs), number, Token(")", text, place)]
