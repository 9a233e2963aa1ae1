"""Keep the symbols that the formulas of one derivation share, and choose letters for new ones.

A *family* is a symbol with subscripts, such as A₁, A₂, A₃, and a *label* is one such subscript.
"""

import itertools
from collections.abc import Hashable, Iterable, Iterator

from duality.paper.formula.tree import Expr, Index, Label, Labels, Op, Symbol, walk
from duality.paper.typeset.notation import Math, superscript, symbol

#: A definition lists at most this many of a set's elements or a family's numbers.
MOST_LISTED = 12
#: The same, where there is nothing else to describe them by.
MOST_SPELLED_OUT = 60


class Glossary:
    """Chooses letters that print differently from the names in `taken`.

    Printed subscripts count from `base`. `hidden` has names of the user's that no formula shows.
    """

    def __init__(self, taken: Iterable[str], base: int = 0, hidden: Iterable[str] = ()) -> None:
        self.base = base
        #: Every symbol that has been typeset, in order.
        self.symbols: dict[Symbol, None] = {}
        self.sets: dict[frozenset[Labels], Symbol] = {}
        #: The symbols whose index steps through time.
        self.sequences: set[Symbol] = set()
        self._companions: list[set[Symbol]] = []
        self._groups: dict[tuple[int, ...], Symbol] = {}
        self._conventions: dict[str, Symbol] = {}
        self._operators: dict[Hashable, Symbol] = {}
        self._picks_rows: dict[Symbol, bool] = {}
        printed = [symbol(name).text for name in taken]
        #: The letters that carry a number already, as x does in x₀.
        self.numbered = {text.rstrip("₀₁₂₃₄₅₆₇₈₉,") for text in printed if text[-1] in "₀₁₂₃₄₅₆₇₈₉"}
        self._taken = {*printed, "I", *(symbol(name).text for name in hidden)}
        self._counts: dict[str, itertools.count[int]] = {}

    def is_free(self, name: str) -> bool:
        """Return whether no symbol prints as this name, nor as it with a number."""
        text = symbol(name).text
        return text not in self._taken and text not in self.numbered

    def fresh(self, letters: Iterable[str]) -> str:
        """Reserve and return the first free letter, or else the first letter with a number."""
        letters = list(letters)
        name = next(filter(self.is_free, letters), None)
        if name is None:
            count = self._counts.setdefault(letters[0], itertools.count(1))
            self.numbered.add(symbol(letters[0]).text)
            name = next(filter(self.is_free, (f"{letters[0]}_{k}" for k in count)))
        self._taken.add(symbol(name).text)
        return name

    def convention(self, letters: Iterable[str], meaning: str) -> Symbol:
        """Return the one symbol for a notation such as eᵢ.

        Its `meaning` is phrased in terms of i.
        """
        if meaning not in self._conventions:
            self._conventions[meaning] = Symbol(self.fresh(letters), meaning, {(0,): None})
        return self._conventions[meaning]

    def operator(self, key: Hashable, meaning: str, notation: Math | str) -> Symbol:
        """Return the symbol for the map or cone that `key` identifies.

        `notation` is its usual notation, or a string of letters to choose from. A notation that
        another operator already has gets a prime.
        """
        if key not in self._operators:
            if isinstance(notation, str):
                self._operators[key] = Symbol(self.fresh(notation), meaning)
                return self._operators[key]
            primes = sum(each.name == notation.text for each in self._operators.values())
            marked = superscript(notation, "′" * primes) if primes else notation
            self._operators[key] = Symbol(notation.text, meaning, notation=marked)
        return self._operators[key]

    def shorthand(self, matrix: Symbol, part: str) -> Symbol | None:
        """Define Aᵢ as a "row", a "column" or some "columns" of a matrix. Return that symbol.

        The result is None if a single subscript on this matrix already has the other meaning.
        """
        is_row, text = part == "row", symbol(matrix.name).text
        if self._picks_rows.setdefault(matrix, is_row) != is_row:
            return None
        meaning = f"{part} i of {text}" + ", as a column" * is_row
        return self._conventions.setdefault(meaning, Symbol(matrix.name, meaning, {(0,): None}))

    def set_of(self, elements: frozenset[Labels], families: Iterable[Symbol] = ()) -> Symbol:
        """Return the symbol for a set of tuples. A long one is described by its family, if any."""
        if elements not in self.sets:
            listed = sorted(elements, key=lambda each: [(type(k).__name__, k) for k in each])
            first = listed[0]
            letters = "EFGH" if len(first) > 1 else "GH" if isinstance(first[0], tuple) else "STJK"
            owners = [each for each in families if each.members.keys() == elements]
            if len(listed) > (MOST_LISTED if owners else MOST_SPELLED_OUT):
                what = "pairs" if len(first) == 2 else "subscripts"
                whose = (
                    f"that index {symbol(owners[0].name).text}"
                    if owners
                    else "that the model uses here"
                )
                meaning = f"the {len(listed)} {what} {whose}"
                meaning += (
                    f", the {owners[0].meaning}" if owners and owners[0].is_multiplier else ""
                )
            else:
                meaning = f"{{{', '.join(map(self._tuple_text, listed))}}}"
            self.sets[elements] = Symbol(self.fresh(letters), meaning, {(): listed})
        return self.sets[elements]

    def group_of(self, positions: tuple[int, ...]) -> Symbol:
        """Return the symbol for a group of positions."""
        if positions not in self._groups:
            meaning = f"the positions {self._label_text(positions)}"
            self._groups[positions] = Symbol(self.fresh("STJK"), meaning)
        return self._groups[positions]

    def note_indices(self, body: Expr) -> None:
        """Record which symbols are time series: those that share an index with both xₜ and xₜ₊₁."""
        keys = {*_keys(body)}
        for number in {key.number for _, key in keys}:
            self._companions.append({bearer for bearer, key in keys if key.number == number})
            if len(self._companions[-1]) < sum(key.number == number for _, key in keys):
                self.sequences |= self._companions[-1]
        while linked := [s for s in self._companions if s & self.sequences and s - self.sequences]:
            self.sequences.update(*linked)

    def _tuple_text(self, labels: Labels) -> str:
        texts = ", ".join(map(self._label_text, labels))
        return texts if len(labels) == 1 else f"({texts})"

    def _label_text(self, value: Label) -> str:
        if not isinstance(value, tuple):
            return value if isinstance(value, str) else str(value + self.base)
        texts = [str(each + self.base) for each in value]
        steps = {after - before for before, after in itertools.pairwise(value)}
        if len(value) > 4 and len(steps) == 1:
            texts[1 if steps == {1} else 2 : -1] = ["…"]
        return f"({', '.join(texts)})"


def indexed_by(number: int, body: Expr) -> set[Symbol]:
    """Return the symbols that carry this index."""
    return {bearer for bearer, key in _keys(body) if key.number == number}


def _keys(body: Expr) -> Iterator[tuple[Symbol, Index]]:
    for node in walk(body):
        bearer = node.args[0] if node.op is Op.ENTRY else node
        if bearer.op is Op.SYMBOL:
            yield from ((bearer.data, key.data) for key in node.args if key.op is Op.INDEX)
