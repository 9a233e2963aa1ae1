"""Typeset indices: choose their letters, and write their ranges and subscripts.

A *key* is one subscript: a fixed label, an index such as i + 1, or a colon for a whole axis. A
*clause* gives an index its values, as in i = 0, …, 9 or (i, j) ∈ E.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from duality.paper.formula.glossary import Glossary, indexed_by
from duality.paper.formula.tree import ALL, Expr, Op, Symbol, walk
from duality.paper.typeset.boxes import NOTHING, WIDE, Box
from duality.paper.typeset.notation import (
    Math,
    fenced,
    group,
    joined,
    numeral,
    row,
    subscript,
    symbol,
    tag,
    words,
)


def subscripted(name: Math, labels: Math) -> Math:
    """Add labels to a name. They join any subscript that it already has, as in Λ₁₂,ᵢ."""
    *rest, last = name.boxes
    if last.kind != "scripts" or last.parts[2] != NOTHING:
        return subscript(name, labels)
    return subscript(row(*rest, last.parts[0]), row(*last.parts[1].parts, ",", labels))


class Subscripts:
    """Typesets keys and clauses. `name` typesets a symbol, and notes that it was used."""

    def __init__(self, glossary: Glossary, name: Callable[[Symbol], Math]) -> None:
        self._glossary, self._name = glossary, name
        self._letters: dict[int, Math] = {}

    @contextmanager
    def binding(self, over: Expr) -> Iterator[None]:
        """Choose letters for the indices of a sum or a line, for the length of the `with` block.

        The first choice is t for time, g for a group of positions, j for an index that only occurs
        second in a pair, and otherwise i.
        """
        before, seconds = dict(self._letters), _second_indices(over.args[0])
        for number in sorted(over.data.indices, key=seconds.__contains__):
            letters = "jiklmnpqrs" if number in seconds else "ijklmnpqrs"
            if indexed_by(number, over.args[0]) & self._glossary.sequences:
                letters = "ts" + "kijlmnpqr" if self._is_range(number, over) else letters
            if self._is_group(number, over):
                letters = "gh" + letters
            in_use = {each.text for each in self._letters.values()}
            names = itertools.chain(letters, (f"i_{k}" for k in itertools.count(1)))
            free = (n for n in names if self._glossary.is_free(n) and symbol(n).text not in in_use)
            self._letters[number] = symbol(next(free))
        yield
        self._letters = before

    @staticmethod
    def _is_range(number: int, over: Expr) -> bool:
        return any(c.op is Op.RANGE and c.args[0].data.number == number for c in over.args[1:])

    @staticmethod
    def _is_group(number: int, over: Expr) -> bool:
        return any(
            key.data.number == number and isinstance(first, tuple)
            for clause in over.args[1:]
            if clause.op is Op.AMONG
            for key, first in zip(clause.args, clause.data.members[()][0], strict=True)
        )

    def key(self, key: Expr) -> Math:
        """Typeset a key, counted from the glossary's base."""
        base = self._glossary.base
        if key.op is Op.ALL:
            return row(group(":"))
        if key.op is Op.LABEL:
            if isinstance(key.data, tuple):
                first, last = key.data[0], key.data[-1]
                if key.data == tuple(range(first, last + 1)):
                    dots = ["…"] * (last > first + 1)
                    return joined(",", [numeral(first + base), *dots, numeral(last + base)])
                return self._name(self._glossary.group_of(key.data))
            return row(tag(key.data)) if isinstance(key.data, str) else numeral(key.data + base)
        number, slope, offset = key.data
        offset += base * (1 - slope)
        multiple = row(numeral(abs(slope)) if abs(slope) > 1 else "", self._letters[number])
        if slope < 0:
            return row(numeral(offset), "−", multiple)
        return (
            row(multiple, "+" if offset > 0 else "−", numeral(abs(offset))) if offset else multiple
        )

    def on(self, base: Math, keys: Sequence[Expr], is_family: bool = False) -> Math:
        """Attach the keys to the base as subscripts: xᵢⱼ, but xᵢ,ⱼ₊₁ and x₀,₁."""
        pieces = [self.key(key) for key in keys]
        if len(keys) > 1:
            pieces = [fenced(p) if "," in p.text else p for p in pieces]
        are_letters = all(
            k.op is Op.INDEX and len(p.text) == 1 for k, p in zip(keys, pieces, strict=True)
        )
        attach = subscripted if is_family else subscript
        return attach(base, joined("" if are_letters else ",", pieces)) if keys else base

    def unit(self, key: Expr) -> Math:
        """Typeset eᵢ, or the matrix of several such columns."""
        if key.shape[0] == 1:
            named = self._glossary.convention(["e", "delta"], "the unit vector i")
        else:
            meaning = "the columns i of the identity"
            named = self._glossary.convention("EJMN", meaning)
        return self.on(self._name(named), [key])

    def entry(self, base: Math, node: Expr) -> tuple[Math, bool]:
        """Typeset an entry of the matrix `base`. Also return whether it still needs a transpose.

        A single subscript on a matrix means a column, or a row if a row was printed first. Such a
        row is defined as a column vector, hence the transpose.
        """
        matrix, rows, columns = node.args
        keys = [key for key in (rows, columns) if key != ALL]
        is_symbol = matrix.op is Op.SYMBOL and not matrix.args
        would_clash = is_symbol and base.text in self._glossary.numbered
        if len(keys) == 2 or min(matrix.shape) == 1:
            return self.on(fenced(base, "[]") if would_clash else base, keys), False
        is_row = columns == ALL
        if is_symbol and not would_clash and (not is_row or rows.shape[0] == 1):
            part = "row" if is_row else "column" if columns.shape[0] == 1 else "columns"
            named = self._glossary.shorthand(matrix.data, part)
            if named is not None:
                self._name(named)
                return self.on(base, keys), is_row
        return self.on(base, [rows, columns]), False

    def _range(self, clause: Expr) -> Math:
        """Typeset i = 0, …, 9."""
        key, first, last = clause.args
        values = [self.key(first)]
        if clause.data > 1:
            values.append(self.key(first._replace(data=first.data + clause.data)))
        is_pair = first.op is last.op is Op.LABEL and last.data - first.data == 1
        return row(
            self.key(key), "=", joined(",", [*values, *([] if is_pair else ["…"]), self.key(last)])
        )

    def _condition(self, clause: Expr) -> Math:
        keys = [self.key(key) for key in clause.args]
        if clause.op is Op.DIFFER:
            return joined("≠", keys)
        if clause.op is Op.AMONG:
            element = keys[0] if len(keys) == 1 else fenced(joined(",", keys))
            return row(element, "∈", self._name(clause.data))
        return self._range(clause)

    def ranges(self, clauses: Sequence[Expr]) -> Math:
        """Typeset the values that the indices of a line take."""
        if all(map(_is_whole, clauses)):
            return row(words("for all "), joined(",", (self.key(c.args[0]) for c in clauses)))
        pieces = [*map(self._condition, clauses)]
        are_apart = all(key.op is Op.LABEL for each in clauses for key in each.args[1:])
        return joined(row(",", WIDE), sorted(pieces, key=lambda p: p.text) if are_apart else pieces)

    def limits(self, operator: Box, clauses: Sequence[Expr], indices: Sequence[int]) -> list[Box]:
        """Return a Σ or a max with limits for each clause. A whole axis shows only its index."""
        if all(map(_is_whole, clauses)):
            below = joined(
                "" if operator.text == "∑" else ",", (self.key(c.args[0]) for c in clauses)
            )
            return [Box("scripts", parts=(operator, group(below), NOTHING))]
        boxes = []
        for clause, after in itertools.zip_longest(clauses, clauses[1:]):
            if clause.op is Op.DIFFER:
                continue
            below, above = self._condition(clause), NOTHING
            if clause.op is Op.RANGE and clause.data == 1 and operator.text == "∑":
                key, first, last = map(self.key, clause.args)
                below, above = row(key, "=", first), group(last)
            own = [
                self.key(k) for k in clause.args if k.op is Op.INDEX and k.data.number in indices
            ]
            if clause.op is Op.AMONG and len(own) < len(clause.args):
                below = row(joined(",", own), ":", below)
            if after is not None and after.op is Op.DIFFER:
                below = row(below, ",", self._condition(after))
            boxes.append(Box("scripts", parts=(operator, group(below), above)))
        return boxes


def _second_indices(body: Expr) -> set[int]:
    keys = ([k.data.number for k in node.args if k.op is Op.INDEX] for node in walk(body))
    pairs = [each for each in keys if len(each) == 2]
    return {second for _, second in pairs} - {first for first, _ in pairs}


def _is_whole(clause: Expr) -> bool:
    return clause.op is Op.RANGE and clause.data is None
