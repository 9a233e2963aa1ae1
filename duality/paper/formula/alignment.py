"""Compare trees of the same shape, to find the indices of the loop that wrote them.

A *label* is a concrete subscript, such as the 3 of x₃. Two trees are *alike* if they have the same
`outline`: they differ only in their labels, and in how often a kind of term is repeated in a sum. A
*column* lists the label at one position in each of several like trees. So x₁ − x₀, x₂ − x₁, x₃ − x₂
have the columns (1, 2, 3) and (0, 1, 2), which one index explains.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from duality.paper.formula.tree import Label

Tree = TypeVar("Tree")
Column = list[Label]
#: The fewest like trees that are printed with an index, as a family.
FAMILY = 3


@dataclass
class Strand(Generic[Tree]):
    """Like terms taken from several sums.

    `terms[k]` is at position `places[k]` of the sum numbered `owners[k]`. If `is_repeated`, the
    terms need a summation index of their own. Otherwise each sum holds exactly one of them.
    """

    terms: list[Tree] = field(default_factory=list)
    owners: list[int] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    is_repeated: bool = True

    def part(self, chosen: Sequence[int], is_repeated: bool) -> "Strand[Tree]":
        """Return the strand of the terms at the `chosen` positions."""
        terms, owners = [self.terms[k] for k in chosen], [self.owners[k] for k in chosen]
        return Strand(terms, owners, [self.places[k] for k in chosen], is_repeated)

    def one_by_one(self) -> list["Strand[Tree]"]:
        """Split into the first terms of the sums, the second terms, and so on.

        The sums must be equally long.
        """
        count = len(self.terms) // len(set(self.owners))
        return [self.part(range(k, len(self.terms), count), False) for k in range(count)]


class Aligner(Generic[Tree]):
    """Compares like trees.

    A subclass defines `head`, `args`, `labels` and `is_sum` for its nodes.
    """

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}
        self._known: dict[int, tuple[Tree, int]] = {}

    def head(self, node: Tree) -> object:
        """Return what the node is, apart from its labels and its arguments."""
        raise NotImplementedError

    def args(self, node: Tree) -> Sequence[Tree]:
        """Return the node's arguments."""
        raise NotImplementedError

    def labels(self, node: Tree) -> Sequence[Label]:
        """Return the labels on the node itself."""
        raise NotImplementedError

    def is_sum(self, node: Tree) -> bool:
        """Return whether the order and the number of its arguments do not matter to its outline."""
        raise NotImplementedError

    def outline(self, node: Tree) -> int:
        """Return a number that is equal for like trees. A sum of like terms is like one of them."""
        if id(node) not in self._known:
            parts = [self.outline(arg) for arg in self.args(node)]
            if self.is_sum(node) and len(set(parts)) == 1:
                number = parts[0]
            else:
                key = self.head(node), frozenset(parts) if self.is_sum(node) else tuple(parts)
                number = self._numbers.setdefault(key, len(self._numbers))
            self._known[id(node)] = node, number
        return self._known[id(node)][1]

    def strands(self, sums: Sequence[Sequence[Tree]]) -> list[Strand[Tree]]:
        """Group the terms of like sums by their outlines."""
        kinds: dict[int, Strand[Tree]] = {}
        for owner, terms in enumerate(sums):
            for place, term in enumerate(terms):
                strand = kinds.setdefault(self.outline(term), Strand())
                strand.terms.append(term)
                strand.owners.append(owner)
                strand.places.append(place)
        found = []
        for strand in kinds.values():
            counts = set(Counter(strand.owners).values())
            is_short = len(counts) == 1 and max(counts) < FAMILY
            found += strand.one_by_one() if is_short else [strand]
        return sorted(found, key=lambda strand: (strand.owners[0], strand.places[0]))

    def terms(self, node: Tree) -> Sequence[Tree]:
        """Return the terms of a sum, or the node alone."""
        return self.args(node) if self.is_sum(node) else [node]

    def columns(self, nodes: Sequence[Tree]) -> list[Column]:
        """Return the columns of like trees, except those that vary within one tree's own sum."""
        if not any(map(self.is_sum, nodes)):
            own = [list(each) for each in zip(*map(self.labels, nodes), strict=True)]
            args = zip(*map(self.args, nodes), strict=True)
            return own + [column for each in args for column in self.columns(each)]
        found = []
        for strand in self.strands([self.terms(node) for node in nodes]):
            for column in self.columns(strand.terms):
                by_owner = dict(zip(strand.owners, column, strict=True))
                is_steady = all(
                    by_owner[o] == v for o, v in zip(strand.owners, column, strict=True)
                )
                if is_steady and len(by_owner) == len(nodes):
                    found.append(list(by_owner.values()))
        return found


def affine(column: Column, given: Column) -> tuple[int, int] | None:
    """Return integers (slope, offset) with column = slope · given + offset, or None."""
    if column == given:
        return 1, 0
    pairs = [
        (g, c)
        for g, c in zip(given, column, strict=True)
        if isinstance(g, int) and isinstance(c, int)
    ]
    other = next((pair for pair in pairs if pair[0] != pairs[0][0]), None)
    if len(pairs) < len(column) or other is None:
        return None
    slope = (other[1] - pairs[0][1]) // (other[0] - pairs[0][0])
    offset = pairs[0][1] - slope * pairs[0][0]
    if not slope or any(c != slope * g + offset for g, c in pairs):
        return None
    # Any two points lie on a line, so another slope than 1 needs more evidence.
    return (slope, offset) if slope == 1 or len(set(given)) >= FAMILY else None


def new_indices(columns: Sequence[Column], known: Sequence[Column]) -> list[Column]:
    """Choose the fewest columns to serve as new indices, beside the `known` ones.

    Every column that is not constant is then an affine function of one index. Among columns that
    are affine functions of each other, the most frequent is chosen, or else the lowest.
    """
    uses = Counter(tuple(column) for column in columns if len(set(column)) > 1)
    left = [list(each) for each in uses if not any(affine(list(each), given) for given in known)]
    chosen = []
    while left:
        followers = {
            tuple(base): [each for each in left if affine(each, base)]
            for base in left
            if affine(left[0], base)
        }
        best = min(followers, key=lambda base: (-len(followers[base]), -uses[base], base[0]))
        chosen.append(list(best))
        left = [each for each in left if each not in followers[best]]
    return chosen


def distinguish(columns: Sequence[Column], count: int) -> bool:
    """Return whether the columns give each of `count` trees a different tuple of labels."""
    return count == 1 or len(set(zip(*columns, strict=True))) == count


def counted(groups: Sequence[Hashable]) -> Column:
    """Return each item's position among those of its own group."""
    seen: Counter[Hashable] = Counter()
    positions: Column = []
    for each in groups:
        positions.append(seen[each])
        seen[each] += 1
    return positions
