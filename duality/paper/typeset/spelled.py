"""Typeset mathematics that is spelled out in Unicode, alone or within a phrase."""

import re

from duality.model.greek import GREEK
from duality.paper.typeset.boxes import QUAD, Box
from duality.paper.typeset.characters import LOWERED, SIGNS, SUBSCRIPTS, SUPERSCRIPTS
from duality.paper.typeset.notation import Math, numeral, row, subscript, superscript, words

_BELOW, _ABOVE = LOWERED.translate(SUBSCRIPTS), "0123456789−".translate(SUPERSCRIPTS)
_PLAIN = str.maketrans(_BELOW + _ABOVE + "ᵀ*", LOWERED + "0123456789−⊤∗")
_LETTERS = "A-Za-z" + "".join(GREEK.values())
_SIGNS = re.escape("".join(SIGNS.values()) + _BELOW + _ABOVE + "ᵀ½‖−+=<>/|*()[]")
#: A word of single letters, numbers and signs. Two Latin letters in a row make it text.
_FORMULA = re.compile(rf"(?!.*[A-Za-z][a-z](?![{_BELOW})]))[{_LETTERS}0-9{_SIGNS}]+")
_TOKEN = re.compile(rf"[{_BELOW}]+|[{_ABOVE}]+|[0-9]+|  |\S")


def spelled(text: str) -> Math:
    """Typeset a formula such as ½‖w‖² + ∑ᵢξᵢ, in which each letter is a symbol."""
    pieces: list[Math] = []
    opened: set[str] = set()
    for token in _TOKEN.findall(text):
        if pieces and token[0] in _BELOW + _ABOVE + "ᵀ*":
            attach = subscript if token[0] in _BELOW else superscript
            pieces.append(attach(pieces.pop(), spelled(token.translate(_PLAIN))))
        elif token in "‖|":
            pieces.append(row(Box("close" if token in opened else "open", token)))
            opened ^= {token}
        elif token == "½" or (token.isascii() and token.isdigit()):
            pieces.append(numeral(0.5) if token == "½" else row(Box("number", token)))
        else:
            pieces.append(row(QUAD if token == "  " else token.translate(_PLAIN)))
    return row(*pieces)


def phrase(text: str) -> Math:
    """Typeset words, with the symbols and formulas among them as mathematics."""
    parts: list[Math] = []
    run = ""
    for word, after in re.findall(r"([^\s,;:]*)([\s,;:]*)", text):
        if word != "a" and _FORMULA.fullmatch(word) and any(map(str.isalpha, word)):
            parts += [words(run), spelled(word)] if run else [spelled(word)]
            run = after
        else:
            run += word + after
    return row(*parts, *([words(run)] if run else []))
