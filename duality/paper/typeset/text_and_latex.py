"""Write a row of boxes, the layout of a formula (see `boxes.py`), as Unicode text or as LaTeX."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from duality.model.greek import GREEK
from duality.paper.typeset.boxes import (
    NOTHING,
    QUAD,
    THIN,
    Box,
    is_operand,
    on_one_line,
    outermost,
    role,
    sign,
    stand_apart,
)
from duality.paper.typeset.characters import (
    LOWERED,
    SIGNS,
    SUBSCRIPTS,
    SUPERSCRIPTS,
    VULGAR,
    latex_text,
    math_text,
)

#: Each accent's combining character.
ACCENTS = {"hat": "\u0302", "bar": "\u0304", "tilde": "\u0303"}
BLACKBOARD = {"R": "ℝ", "C": "ℂ", "S": "𝕊", "H": "ℍ"}
_RAISED = {"⊤": "ᵀ", "H": "ᴴ", "†": "†", "∗": "*", "′": "′", "⋆": "⋆"}
_FUNCTIONS = ("log", "exp", "det", "tanh")
_LIMITS = ("sup", "inf", "max", "min")
#: The boxes that LaTeX has a command of its own for.
COMMANDS: dict[Box, str] = {
    **{Box("letter", letter): rf"\{name}" for name, letter in GREEK.items()},
    **{sign(character): rf"\{name}" for name, character in SIGNS.items()},
    **{Box("function", name): rf"\{name}" for name in _FUNCTIONS},
    **{Box("limit", name): rf"\{name}" for name in _LIMITS},
    Box("letter", "ℓ"): r"\ell",
    Box("open", "‖"): r"\lVert",
    Box("close", "‖"): r"\rVert",
    Box("open", "|"): r"\lvert",
    Box("close", "|"): r"\rvert",
    Box("comma", ":"): r"\colon",
    Box("space", "0.17"): r"\,",
    Box("space", "0.28"): r"\;",
    Box("space", "0.33"): "\\ ",
    Box("space", "1"): r"\quad",
    Box("space", "2"): r"\qquad",
    sign("{"): r"\{",
    sign("}"): r"\}",
    sign("‖"): r"\|",
    sign("−"): "-",
    sign("∗"): "*",
}


def as_text(row: Sequence[Box], tight: bool = False) -> str:
    """Write the row as Unicode text.

    `tight` is for scripts, where signs have no space around them.
    """
    texts: list[str] = []
    before = None
    boxes = on_one_line(row)
    for box, after in zip_longest(boxes, boxes[1:]):
        text = _box_text(box)
        starts = _ends_a_term(before) or (before is not None and before.kind == "open")
        ends = _ends_a_term(after) or (after is not None and role(after) == "close")
        if box.kind == "tfrac" and len(boxes) > 1 and starts and ends:
            text = text.strip("()")
        is_spaced = box.kind == "relation" or (box.kind == "binary" and box.text in "+−⊗")
        if is_spaced and is_operand(before) and not tight:
            text = f" {text} "
        elif before is not None and _has_gap(before, box, texts[-1], tight):
            text = f" {text}"
        texts.append(text)
        before = box
    return "".join(texts)


def _ends_a_term(box: Box | None) -> bool:
    """Return whether a fraction needs no parentheses on the side of this neighbour."""
    return box is None or box.kind in ("relation", "comma") or box.text in ("+", "−")


def _has_gap(left: Box, right: Box, left_text: str, tight: bool) -> bool:
    if left.kind == "comma":
        return not tight and right.kind != "space"
    # Text does not show where the subscript of f_max ends.
    runs_on = re.search(r"_[A-Za-z0-9]+$", left_text) and role(right) in ("letter", "mathbf")
    return bool(runs_on) or (stand_apart(left, right) and not left_text.endswith(("ᵀ", " ")))


def _box_text(box: Box) -> str:
    if box.kind == "scripts":
        base, below, above = box.parts
        return _box_text(base) + _subscript_text(below) + _superscript_text(above)
    if box.kind == "group":
        return as_text(box.parts, tight=len(box.parts) == 1)
    if box.kind == "tfrac":
        ratio = "/".join(map(_box_text, box.parts))
        return VULGAR.get(ratio, f"({ratio})")
    if box.kind == "sqrt":
        return "√" + _enclosed(box.parts[0], "({})")
    if box.kind == "accent":
        return _box_text(box.parts[0]) + ACCENTS[box.text]
    if box.kind == "matrix":
        return "[" + "; ".join(", ".join(map(_box_text, each.parts)) for each in box.parts) + "]"
    if box.kind == "space":
        return "  " if box == QUAD else " "
    if box.kind == "mathbb":
        return BLACKBOARD[box.text]
    return "Σ" if box.text == "∑" else box.text


def _enclosed(group: Box, template: str, tight: bool = False) -> str:
    """Return a group's text, put into the template unless it is a single item."""
    text = as_text(group.parts, tight)
    return text if len(outermost(on_one_line(group.parts))) == 1 else template.format(text)


def _subscript_text(script: Box) -> str:
    text = as_text(script.parts, tight=True)
    is_word = any(
        box.kind not in ("letter", "number", "binary", "relation", "comma") for box in script.parts
    )
    if text in ("", "∞", "∗") or (not is_word and set(text) <= {*LOWERED, ","}):
        return text.translate(SUBSCRIPTS)
    return f"_{text}" if len(script.parts) == 1 and text.isalnum() else f"_{{{text}}}"


def _superscript_text(script: Box) -> str:
    text = as_text(script.parts, tight=True)
    if re.fullmatch(r"−?\d*", text):
        return text.translate(SUPERSCRIPTS)
    return _RAISED.get(text) or "^" + _enclosed(script, "({})", tight=True)


def as_latex(row: Sequence[Box], tight: bool = False) -> str:
    """Write the row as LaTeX.

    Whatever text its boxes hold is escaped, so it is safe to hand to TeX.
    """
    latex: list[str] = []
    before, is_prefix = None, False
    for box in row:
        clings = box.kind == "comma" or (role(box) == "close" and _base(box).text in ")]")
        heads = ("function", "mathrm")
        is_call = (
            box.text == "(" and before is not None and (role(before) in heads or before.text == "L")
        )
        is_attached = tight or is_prefix or clings or is_call or box == THIN
        if latex and (not is_attached or _would_extend_command(latex[-1], box)):
            latex.append(" ")
        latex.append(_box_latex(box))
        is_prefix = box.text in ("(", "[") or (box.kind == "binary" and not is_operand(before))
        before = box
    return "".join(latex)


def _base(box: Box) -> Box:
    return box.parts[0] if box.kind == "scripts" else box


def _would_extend_command(latex: str, box: Box) -> bool:
    """Return whether the box's letter would be read as part of the LaTeX command before it."""
    return bool(re.search(r"\\[A-Za-z]+$", latex)) and _base(box).kind == "letter"


def _box_latex(box: Box) -> str:
    kind, parts = box.kind, box.parts
    if box.is_tall:
        return (r"\Bigl" if kind == "open" else r"\Bigr") + _box_latex(Box(kind, box.text))
    if kind == "scripts":
        return _box_latex(parts[0]) + _script("_", parts[1]) + _script("^", parts[2])
    if kind == "group":
        return f"{{{as_latex(parts)}}}"
    if kind in ("frac", "tfrac", "sqrt", "accent"):
        return f"\\{box.text or kind}" + "".join(map(_box_latex, parts))
    if kind == "matrix":
        rows = (" & ".join(as_latex(cell.parts) for cell in each.parts) for each in parts)
        return r"\begin{bmatrix} " + r" \\ ".join(rows) + r" \end{bmatrix}"
    if box in COMMANDS:
        return COMMANDS[box]
    if kind == "text":
        return rf"\text{{{latex_text(box.text)}}}"
    if kind == "function" or kind.startswith("math"):
        return rf"\{'operatorname' if kind == 'function' else kind}{{{math_text(box.text)}}}"
    return box.text


def _script(mark: str, script: Box) -> str:
    if script == NOTHING:
        return ""
    if script.parts == (sign("⊤"),):
        return mark + r"\top"
    return f"{mark}{{{as_latex(script.parts, tight=True)}}}"
