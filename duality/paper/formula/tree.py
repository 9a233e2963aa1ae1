"""The tree of a printed formula.

As on paper, every value is a matrix: a scalar is 1 × 1, and a vector is a column.

- A *label* is a concrete subscript. Labels count from 0 here; typesetting may add 1.
- A *key* is a node that selects along one axis: a label, an index such as i + 1, or all.
- A *clause* is a node that gives indices their values, such as i = 0, …, 9.
- A *family* is a symbol whose *members* differ by their labels, such as A₁, A₂, A₃.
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
    """The kind of a node. Each comment describes its `args` and, after a semicolon, its `data`."""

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
    TAGGED = auto()  # keys that identify a relation, then the relation; a note to print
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
    """A name in a formula: of one array, of a family of arrays, or of a set.

    `members` maps each member's labels to the object that it denotes. A single array has the labels
    (). `is_introduced` means that the user did not write the name, so its `meaning` must be
    printed.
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
    #: A document defines it beside the primal and the dual, and not only in its table of symbols.
    is_defined_beside: bool = False


@dataclass(frozen=True)
class Function:
    """A function with its own `evaluate` and `notation`. Two are equal if their keys are.

    `symbol` holds its definition for the reader, if it needs one. `evaluate` is None for pure
    notation.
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
    """Return the key for a label. Its height is the number of positions that it picks."""
    return Expr(Op.LABEL, (), (len(value), 1) if isinstance(value, tuple) else SCALAR, value)


def index(number: int, slope: int = 1, offset: int = 0) -> Expr:
    """Return the key slope · i + offset."""
    return Expr(Op.INDEX, data=Index(number, slope, offset))


def walk(*roots: Expr) -> Iterator[Expr]:
    """Yield every node of the trees, in the order of reading."""
    stack = list(roots[::-1])
    while stack:
        node = stack.pop()
        yield node
        stack += node.args[::-1]


def unused_index(*roots: Expr) -> int:
    """Return a number above that of every index in the trees. Like trees get the same one."""
    return 1 + max((node.data.number for node in walk(*roots) if node.op is Op.INDEX), default=0)


def bound(node: Expr, number: int, key: Expr) -> Expr:
    """Substitute a key, which selects one position, for the index with this number."""
    if node.op is Op.INDEX and node.data.number == number:
        _, slope, offset = node.data
        if key.op is Op.LABEL:
            return label(slope * key.data + offset)
        return index(key.data.number, slope * key.data.slope, slope * key.data.offset + offset)
    if node.op is Op.OVER and number in node.data.indices:
        return node
    return node._replace(args=tuple(bound(arg, number, key) for arg in node.args))
