"""Formulas as MathML Core, the part of MathML that every browser draws.

The input is a row of boxes, the layout of `paper/typeset/boxes.py`.
"""

from collections.abc import Sequence
from html import escape

from duality.paper.typeset.boxes import NOTHING, Box, is_operand, pieces, role, stand_apart
from duality.paper.typeset.document import plain
from duality.paper.typeset.notation import Math
from duality.paper.typeset.text_and_latex import ACCENTS, BLACKBOARD

#: About how many characters of mathematics fit across a phone.
_NARROWEST = 30
#: The space on each side of a sign, in em, as TeX sets it.
_AROUND = {"binary": (0.22, 0.22), "relation": (0.28, 0.28), "comma": (0, 0.17)}
_THIN = '<mspace width="0.17em"></mspace>'
#: MathML Core has no bold or sans-serif variants, so page.css supplies them.
_WORDS = ("mathit", "mathsf", "mathbf")
_BOLD_DIGITS = str.maketrans("0123456789", "𝟎𝟏𝟐𝟑𝟒𝟓𝟔𝟕𝟖𝟗")


def to_mathml(math: Math, *, display: bool = False) -> str:
    """Write a formula. A long one becomes several <math> elements, as browsers never break one."""
    start = '<math displaystyle="true">' if display else "<math>"
    elements, before = [], None
    for piece in filter(None, pieces(math.boxes, _NARROWEST)):
        elements.append(f"{start}{_row(piece, before)}</math>")
        before = piece[-1]
    return "<wbr>".join(elements)


def _row(boxes: Sequence[Box], before: Box | None = None, *, tight: bool = False) -> str:
    """Write a row of boxes. `tight` is for scripts, where signs have no space around them."""
    elements = []
    for box in boxes:
        if before and stand_apart(before, box):
            elements.append(_THIN)
        is_unary = role(box) == "binary" and not is_operand(before)
        elements.append(_element(box, tight or is_unary))
        before = box
    return "".join(elements)


def _element(box: Box, tight: bool) -> str:
    kind, text = box.kind, escape(plain(box.text)).replace(" ", "\N{NO-BREAK SPACE}")
    if kind == "scripts":
        return _scripts(box, tight)
    if kind == "group":
        # Alone in braces, as in x[1{:}2], a sign is an ordinary symbol.
        return f"<mrow>{_row(box.parts, tight=tight or len(box.parts) == 1)}</mrow>"
    if kind in ("frac", "tfrac", "sqrt"):
        tag = "msqrt" if kind == "sqrt" else "mfrac"
        small = ' displaystyle="false"' if kind == "tfrac" else ""
        return f"<{tag}{small}>{''.join(_element(part, tight) for part in box.parts)}</{tag}>"
    if kind == "accent":
        mark = f"<mo>\N{NO-BREAK SPACE}{ACCENTS[box.text]}</mo>"
        return f'<mover accent="true">{_element(box.parts[0], tight)}{mark}</mover>'
    if kind == "matrix":
        rows = (
            "".join(f"<mtd>{_row(cell.parts)}</mtd>" for cell in each.parts) for each in box.parts
        )
        table = "".join(f"<mtr>{cells}</mtr>" for cells in rows)
        return f"<mrow><mo>[</mo><mtable>{table}</mtable><mo>]</mo></mrow>"
    if kind == "mathbb":
        return f"<mi>{BLACKBOARD[box.text]}</mi>"
    if kind == "space":
        return f'<mspace width="{text}em"></mspace>'
    if kind == "mathbf" and text.isdecimal():
        return f"<mn>{text.translate(_BOLD_DIGITS)}</mn>"
    if kind in _WORDS:
        return f'<mi mathvariant="normal" class="{kind}">{text}</mi>'
    if kind in ("number", "text"):
        return f"<mn>{text}</mn>" if kind == "number" else f"<mtext>{text}</mtext>"
    if kind in ("letter", "function", "mathrm"):
        # Capital Greek letters are upright in TeX.
        is_italic = kind == "letter" and (text.isascii() or text.islower())
        return f"<mi>{text}</mi>" if is_italic else f'<mi mathvariant="normal">{text}</mi>'
    left, right = (0, 0) if tight else _AROUND.get(kind, (0, 0))
    fixed = ' stretchy="false"' if kind in ("open", "close", "sign") else ""
    return f'<mo lspace="{left}em" rspace="{right}em"{fixed}>{text}</mo>'


def _scripts(box: Box, tight: bool) -> str:
    base, below, above = box.parts
    tags = (
        ("munder", "mover", "munderover") if base.kind == "limit" else ("msub", "msup", "msubsup")
    )
    tag = tags[0 if above == NOTHING else 1 if below == NOTHING else 2]
    scripts = "".join(_element(each, True) for each in (below, above) if each != NOTHING)
    inside = _element(base, tight)
    if base.kind == "limit":
        inside = inside.replace("<mo ", '<mo movablelimits="true" ', 1)
    return f"<{tag}>{inside}{scripts}</{tag}>"
