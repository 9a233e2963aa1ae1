"""The layout of a formula: a row of boxes, from which its text, LaTeX and MathML are written.

As in TeX, a box's kind (binary, relation, open, …) decides the spacing and the line breaks.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

Kind = Literal[
    "letter", "number", "sign", "binary", "relation", "open", "close", "comma", "space", "function",
    "limit", "text", "mathit", "mathrm", "mathsf", "mathbf", "mathbb", "group", "frac", "tfrac",
    "sqrt", "accent", "scripts", "matrix",
]  # fmt: skip


class Box(NamedTuple):
    """One sign or word, or an arrangement of `parts`.

    The parts of `scripts` are the base, the subscript and the superscript. Those of a `matrix` are
    its rows, each a group of cells. A bracket `is_tall` if it holds a sum with limits.
    """

    kind: Kind
    text: str = ""
    parts: tuple["Box", ...] = ()
    is_tall: bool = False


Row = tuple[Box, ...]
NOTHING = Box("group")
#: Spaces, by their width in em. A line never breaks at a thin one.
THIN, WIDE, QUAD = Box("space", "0.17"), Box("space", "0.33"), Box("space", "1")
#: The most columns that LaTeX's matrix environments take.
MOST_COLUMNS = 10
_CLASSES: dict[Kind, str] = {
    "binary": "+−×·∘±⊗",
    "relation": "=<>:≤≥≠≈∈→↦⪯⪰⇒",
    "open": "([⟨{",
    "close": ")]⟩}",
    "comma": ",;",
    "limit": "∑",
}
_BEFORE_OPERAND = ("binary", "relation", "open", "comma", "space", "limit")


def sign(character: str) -> Box:
    """Return the box for a sign, of the kind that decides the space around it."""
    kinds = (kind for kind, signs in _CLASSES.items() if character in signs)
    return Box(next(kinds, "sign"), character)


def role(box: Box) -> Kind:
    """Return the kind that decides a box's spacing. A base with its scripts counts as the base."""
    return box.parts[0].kind if box.kind == "scripts" else box.kind


def is_operand(box: Box | None) -> bool:
    """Return whether a sign after this box is binary, as in a − b, and not unary, as in (−b)."""
    if box is not None and box.kind == "group" and box.parts:
        return is_operand(box.parts[-1])
    return box is not None and role(box) not in _BEFORE_OPERAND


def stand_apart(left: Box, right: Box) -> bool:
    """Return whether a function name needs a space here: x log x and Σᵢ (x), but not log(x)."""
    named = ("function", "limit")
    if role(left) not in named:
        return role(right) in named and is_operand(left)
    is_call = role(right) == "open" and not (left.kind == "scripts" and role(left) == "limit")
    return not is_call and role(right) not in ("close", "space", "binary", "relation", "comma")


def outermost(row: Sequence[Box]) -> list[Box]:
    """Return the boxes outside all brackets. A bracketed part is represented by its closing one."""
    found, depth = [], 0
    for box in row:
        depth += (role(box) == "open") - (role(box) == "close")
        if not depth:
            found.append(box)
    return found


def slashed(fraction: Box) -> Row:
    """Return the fraction on one line, as a/b, with the parentheses that this needs."""
    above, below = (part.parts if part.kind == "group" else (part,) for part in fraction.parts)
    if any(role(box) == "limit" or box.text in ("+", "−") for box in outermost(above)):
        above = (sign("("), *above, sign(")"))
    if len(outermost(below)) > 1:
        below = (sign("("), *below, sign(")"))
    return (*above, sign("/"), *below)


def on_one_line(row: Sequence[Box]) -> Row:
    """Write the row's fractions with slashes. A dot marks where a denominator ends."""
    boxes: list[Box] = []
    for box, after in itertools.zip_longest(row, row[1:]):
        boxes += slashed(box) if box.kind == "frac" else [box]
        is_factor = after and role(after) not in ("close", "space", "binary", "relation", "comma")
        if box.kind == "frac" and is_factor:
            boxes.append(sign("·"))
    return tuple(boxes)


def length(row: Sequence[Box]) -> float:
    """Estimate the typeset width of the boxes, in characters."""
    total = 0.0
    for box in row:
        parts = [length([part]) for part in box.parts]
        if box.kind == "scripts" and role(box) == "limit":
            total += 1 + max(parts[0] + 1, 0.7 * max(parts[1:]))
        elif box.kind == "scripts":
            total += parts[0] + 0.75 * max(parts[1:])
        elif box.kind == "space":
            total += 2 * float(box.text)
        elif box.kind == "matrix":
            columns = zip(*(each.parts for each in box.parts), strict=True)
            total += sum(2 + max(length([cell]) for cell in column) for column in columns)
        elif parts:
            total += 1 + max(parts) if "frac" in box.kind else sum(parts)
        else:
            total += len(box.text) + 1.4 * (box.kind in ("binary", "relation"))
    return total


def _breaks(row: Sequence[Box]) -> Iterator[tuple[int, int]]:
    """Yield each position where a new line may start, with the number of brackets open there."""
    depth, before = 0, None
    for place, box in enumerate(row):
        is_sign = box.kind == "relation" or (box.kind == "binary" and box.text in "+−")
        is_item = before is not None and role(before) in ("comma", "space") and before != THIN
        if (is_sign and is_operand(before)) or (is_item and box.kind != "space"):
            yield place, depth
        depth += (role(box) == "open") - (role(box) == "close")
        before = box


def pieces(row: Sequence[Box], room: float) -> list[Sequence[Box]]:
    """Cut at the outermost signs, and again inside each piece that is longer than `room`."""
    places = list(_breaks(row)) if length(row) > room else []
    if not places:
        return [row]
    shallowest = min(depth for _, depth in places)
    cuts = [0, *(place for place, depth in places if depth == shallowest), len(row)]
    # Break between a formula and its index range before breaking inside either.
    if quads := [place for place in cuts[1:-1] if row[place - 1] == QUAD]:
        cuts = [0, *quads, len(row)]
    return [piece for a, b in itertools.pairwise(cuts) for piece in pieces(row[a:b], room)]


def lines(row: Sequence[Box], room: float) -> list[list[Box]]:
    """Break the row into lines of about `room` characters."""
    filled: list[list[Box]] = [[]]
    for piece in pieces(row, room):
        if filled[-1] and length([*filled[-1], *piece]) > room:
            filled.append([])
        filled[-1] += piece
    return filled
