"""Turn formulas into displayed lines, with definitions of the symbols that they use.

Repeated lines are merged into one with an index, which `formula/indexed_sums.py` calls rolling.
"""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import cvxpy as cp

from duality.paper.formula.indexed_sums import rolled
from duality.paper.formula.subscripts import subscripted
from duality.paper.formula.to_boxes import Typesetter
from duality.paper.formula.tree import Expr, Op, Symbol
from duality.paper.formula_builder import Transcriber
from duality.paper.indexed_data import FamilyIndex
from duality.paper.legend import Legend, shape_text
from duality.paper.typeset.boxes import QUAD, WIDE, Box, length
from duality.paper.typeset.document import Display, Line, Section, Table
from duality.paper.typeset.notation import Math, joined, row, superscript, symbol, word, words
from duality.paper.typeset.spelled import phrase

#: A definition breaks into lines of at most about this many characters.
_PHRASE = 46


@dataclass(frozen=True)
class DisplayedFormulas:
    """A display, the formulas that its lines were set from, and the symbols that it used."""

    display: Display
    formulas: tuple[Expr, ...] = ()
    symbols: tuple[Symbol, ...] = ()

    def __add__(self, other: "DisplayedFormulas") -> "DisplayedFormulas":
        return DisplayedFormulas(
            Display(self.display.lines + other.display.lines),
            self.formulas + other.formulas,
            tuple(dict.fromkeys(self.symbols + other.symbols)),
        )

    @property
    def invented(self) -> list[str]:
        """A few words on each symbol that is neither the user's nor a dual variable."""
        own = (each for each in self.symbols if each.is_introduced and not each.is_multiplier)
        return [f"{_name(each).text}: {_definition(each)}" for each in own]

    def essentials(self) -> "DisplayedFormulas":
        """Return the same formulas, with only the symbols that a document defines beside them."""
        return replace(self, symbols=tuple(s for s in self.symbols if s.is_defined_beside))

    def defined(self) -> Display:
        """Return the display, followed by the definition of every symbol that it introduces."""
        lines: list[Line] = []
        for each in (each for each in self.symbols if each.is_introduced):
            head = row(_name(each), *_space(each), Box("comma", ":"))
            meaning = each.meaning if _space(each) else _definition(each)
            room = _PHRASE - int(length(head.boxes))
            first, *rest = textwrap.wrap(meaning, max(room, 20), break_long_words=False) or [""]
            lines.append(Line(row(head, WIDE, phrase(first)), "" if lines else "where"))
            lines += [Line(row(QUAD, QUAD, phrase(text))) for text in rest]
        return Display((*self.display.lines, *lines))


NOTHING_SHOWN = DisplayedFormulas(Display(()))


def _name(named: Symbol) -> Math:
    labels = next(iter(named.members), ())
    name = named.notation or symbol(named.name)
    return subscripted(name, row("ijklmnpq"[: len(labels)])) if labels else name


def _space(named: Symbol) -> list[Math | str]:
    """Return "∈ ℝ¹⁰", if all the symbol's members have one shape."""
    if len(named.shapes) != 1:
        return []
    (shape,), field = named.shapes, word("R" if named.is_real else "C", "mathbb")
    return ["∈", superscript(field, joined("×", map(_whole, shape))) if shape else field]


def _whole(number: int) -> Box:
    return Box("number", str(number))


def _definition(named: Symbol) -> str:
    is_vector = {len(shape) for shape in named.shapes} == {1}
    size = "of length " * is_vector + shape_text(named.shapes)
    return ", ".join(filter(None, [named.meaning, size]))


class Writer:
    """Writes formulas for some expressions.

    A symbol means the same in everything that it writes.
    """

    def __init__(
        self, roots: Sequence[cp.Expression], roster: FamilyIndex, meanings: Mapping[int, str]
    ) -> None:
        self.legend = Legend(roots, roster, meanings)
        self.write = Transcriber(self.legend)

    def lines(self, formulas: Iterable[Expr], lead: str = "") -> DisplayedFormulas:
        """Display the formulas, with one line for each indexed group. `lead` precedes the first."""
        return self._typeset(self._rolled(formulas), lead)

    def _rolled(self, formulas: Iterable[Expr]) -> tuple[Expr, ...]:
        formulas = tuple(formulas)
        return formulas and rolled(Expr(Op.AND, formulas), self.legend.glossary).args

    def _typeset(self, formulas: tuple[Expr, ...], lead: str) -> DisplayedFormulas:
        typeset = Typesetter(self.legend.glossary)
        lines = (Line(typeset(f), "" if k else lead, _note(f)) for k, f in enumerate(formulas))
        return DisplayedFormulas(Display(tuple(lines)), formulas, tuple(typeset.used))

    def problem(
        self, sense: float, objective: Expr, constraints: Iterable[Expr]
    ) -> DisplayedFormulas:
        """Display a minimization if `sense` is +1, and otherwise a maximization."""
        # Rolling shows which indices step through time, so it comes before any typesetting.
        below, above = self._rolled(constraints), self._rolled([objective])
        goal = "minimize" if sense > 0 else "maximize"
        return self._typeset(above, goal) + self._typeset(below, "subject to")

    def remark(self, word: str, formulas: Iterable[Expr]) -> DisplayedFormulas:
        """Display conditions after a word, as in "with α ≥ 0, μ ≥ 0".

        An indexed one gets a line.
        """
        shown = self.lines(formulas)
        pairs = list(zip(shown.formulas, shown.display.lines, strict=True))
        alone = [line.math for formula, line in pairs if formula.op is not Op.OVER]
        pieces = [joined(row(",", WIDE, WIDE), alone)] if alone else []
        pieces += [line.math for formula, line in pairs if formula.op is Op.OVER]
        lines = (Line(row(words("and " if k else f"{word} "), p)) for k, p in enumerate(pieces))
        return replace(shown, display=Display(tuple(lines)))

    def show(self, node: cp.Expression) -> Math:
        """Typeset one expression."""
        return self.lines([self.write(node)]).display.lines[0].math

    def symbols(self) -> Section:
        """Return the table of the symbols that have been written so far."""
        symbols = self.legend.glossary.symbols
        rows = tuple((_name(each), shape_text(each.shapes), each.meaning) for each in symbols)
        return Section("Symbols", (Table(("symbol", "shape", "meaning"), rows),), detail=True)


def _note(formula: Expr) -> str:
    while formula.op is Op.OVER:
        formula = formula.args[0]
    return str(formula.data) if formula.op is Op.TAGGED else ""


def expression_text(node: cp.Expression) -> str:
    """Return one expression as text, with symbols chosen for it alone."""
    return Writer([node], FamilyIndex([node]), {}).show(node).text
