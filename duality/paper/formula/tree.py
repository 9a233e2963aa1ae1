"""The tree of a formula.

As on paper, every value is a matrix: a scalar is 1 × 1, and a vector is a column. Positions and
labels count from 0 here; typesetting adds the formula's base.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from duality.model.arrays import Array
from duality.paper.typeset.notation import Math

Shape = tuple[int, ...]
SCALAR = (1, 1)
#: What a subscript stands for: a position, a word, or a group of positions.
Label = int | str | tuple[int, ...]
Labels = tuple[Label, ...]


class Op(Enum):
    """What a node is. Each comment gives its `args`, and then its `data`."""

    NUMBER = auto()  # ; the value, which fills the shape only if it is 0
    SYMBOL = auto()  # the keys of a family's member; the Symbol
    ONES = auto()
    IDENTITY = auto()
    UNIT = auto()  # a key: those columns of the identity
    SUM = auto()  # the terms
    PRODUCT = auto()  # scalars, then arrays that multiply entry by entry; a number
    CHAIN = auto()  # the factors of a matrix product
    POWER = auto()  # the base; the exponent of each entry
    TRANSPOSE = auto()
    CONJUGATE = auto()
    CALL = auto()  # the arguments; a known function's name, or a Function
    ENTRY = auto()  # a matrix, the key of its rows and the key of its columns
    BLOCKS = auto()  # the blocks, row by row; how many make a row
    OVER = auto()  # a body, then the clauses that give its indices their values; an Over
    RELATION = auto()  # the sides; the sign between them
    TAGGED = auto()  # keys, then a relation, which they tell from its fellows; a note
    AND = auto()  # the relations
    # Keys.
    LABEL = auto()  # ; the Label
    INDEX = auto()  # ; an Index
    ALL = auto()
    # Clauses.
    RANGE = auto()  # an index, its first and its last key; the step, or None along a whole axis
    AMONG = auto()  # indices; the Symbol of the set that holds their tuple
    DIFFER = auto()  # two indices

    # An Enum's own hash is written in Python, and a tree's hash takes one for each node.
    __hash__ = object.__hash__


class Expr(NamedTuple):
    """One node. Within OVER, `shape` is that for the first value of the indices."""

    op: Op
    args: tuple["Expr", ...] = ()
    shape: Shape = SCALAR
    data: Any = None

    @property
    def is_scalar(self) -> bool:
        return self.shape == SCALAR


class Index(NamedTuple):
    """slope · i + offset, for the index i that has this number."""

    number: int
    slope: int = 1
    offset: int = 0


class Over(NamedTuple):
    """How a body's values are combined: sum, max, min, all, rows or columns (which stack them)."""

    kind: str
    indices: tuple[int, ...]


@dataclass(eq=False)
class Symbol:
    """A name in a formula: of one array, of a family of them, or of a set.

    `members` has what each member stands for, by its labels; one that is alone has no labels.
    `is_introduced` says that the user did not write the name, so that it needs its `meaning`.
    """

    name: str
    meaning: str
    members: dict[Labels, Any] = field(default_factory=dict)
    shapes: set[Shape] = field(default_factory=set)
    is_introduced: bool = True
    is_multiplier: bool = False
    is_real: bool = True
    is_hermitian: bool = False
    #: How it is printed, if its name cannot say.
    notation: Math | None = None


@dataclass(frozen=True)
class Function:
    """A function that brings its own value and notation. Two are the same if their `key`s are.

    `symbol` defines it for the reader, where it needs that. A mere notation has no `evaluate`.
    """

    key: object
    evaluate: Callable[..., Array] | None = field(compare=False)
    notation: Callable[..., Math] = field(compare=False)
    symbol: Symbol | None = None
    is_real: bool = False
    keeps_hermitian: bool = False


ALL = Expr(Op.ALL)
ONE = Expr(Op.NUMBER, data=1.0)


def label(value: Label) -> Expr:
    """The key for a label. Its height is the number of positions that it picks."""
    return Expr(Op.LABEL, (), (len(value), 1) if isinstance(value, tuple) else SCALAR, value)


def index(number: int, slope: int = 1, offset: int = 0) -> Expr:
    """The key slope · i + offset."""
    return Expr(Op.INDEX, data=Index(number, slope, offset))


def walk(*roots: Expr) -> Iterator[Expr]:
    """Every node of the trees, in the order of reading."""
    stack = list(roots[::-1])
    while stack:
        node = stack.pop()
        yield node
        stack += node.args[::-1]


def unused_index(*roots: Expr) -> int:
    """A number above that of every index in the trees. Like trees get the same one."""
    return 1 + max((node.data.number for node in walk(*roots) if node.op is Op.INDEX), default=0)


def bound(node: Expr, number: int, key: Expr) -> Expr:
    """The tree with a key of one position in place of an index."""
    if node.op is Op.INDEX and node.data.number == number:
        _, slope, offset = node.data
        if key.op is Op.LABEL:
            return label(slope * key.data + offset)
        return index(key.data.number, slope * key.data.slope, slope * key.data.offset + offset)
    if node.op is Op.OVER and number in node.data.indices:
        return node
    return node._replace(args=tuple(bound(arg, number, key) for arg in node.args))
