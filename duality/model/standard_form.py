"""The model: a private copy of the user's problem, as an objective and blocks of constraints.

A block is one private constraint. It may stack several of the user's constraints, which are its
sources. A point maps the ids of variables to arrays.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import cvxpy as cp
import numpy as np

from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.atom_domains import domain
from duality.model.code_names import CodeNames
from duality.model.constraint_lookup import Directory
from duality.model.internals import Equality, Inequality, Shape, Wrap
from duality.model.trees import is_polyhedral, sides, variables_in
from duality.model.values import Shared


def is_right_side_first(constraint: Inequality | Equality) -> bool:
    """Check whether the first argument is the right side. CVXPY stores a >= b as b <= a.

    The right side is the simpler one: data, or in an inequality a sum of whole variables, as in
    y∘(Xw + b) ≥ 1 − ξ. If neither side is simpler, it is the second argument.
    """
    first, second = constraint.args
    if first.is_constant() or second.is_constant():
        return not second.is_constant()
    return isinstance(constraint, Inequality) and _is_simple(first) and not _is_simple(second)


def _is_simple(side: cp.Expression) -> bool:
    varying = (core for _, core in al.terms(side) if core is not None and not core.is_constant())
    return all(not core.args or isinstance(core, Wrap) for core in varying)


@dataclass(frozen=True, eq=False)
class Source:
    """One constraint as the user wrote it, and its place in a block.

    `position` is its index in `problem.constraints`, or None if a variable's attribute or an atom
    implies it. `rows`, shaped like the constraint, gives each entry's column-major index in the
    block, or −1 for an entry left out for its infinite bound. It is None if the constraint is the
    whole block. In a block of second-order cones, `vectors` does the same for the cones' vectors.
    `labelled` says that the user chose the label, and `names` names the rows.

    `direction` is the Lagrangian's derivative in the right side, per unit of the multiplier: −1 for
    a <= b and a == b, +1 for a >= b, and 0 for a cone; or 2r times that, if ‖z‖ <= r was squared.
    The right side is the one that is printed on the right: see `is_right_side_first`. `written` is
    the private constraint before any stacking, if there is one. `symbol` is the name that the user
    gave to its multiplier.
    """

    label: str
    position: int | None
    shape: Shape
    rows: Array | None = None
    labelled: bool = False
    names: tuple[str, ...] | None = None
    direction: float = -1.0
    written: cp.Constraint | None = None
    symbol: str | None = None
    vectors: Array | None = None

    @classmethod
    def of(cls, constraint: cp.Constraint, label: str, position: int | None = None) -> "Source":
        """Return the source for a private constraint that is a whole block."""
        direction = 0.0
        if isinstance(constraint, Inequality | Equality):
            direction = 1.0 if is_right_side_first(constraint) else -1.0
        return cls(label, position, constraint.shape, direction=direction, written=constraint)

    @property
    def is_reversible(self) -> bool:
        """Whether it is an inequality with variables on both sides."""
        written = self.written
        return isinstance(written, Inequality) and not any(a.is_constant() for a in written.args)

    def extract(self, entries: Array, missing: float = 0.0) -> Array:
        """Return this constraint's entries of an array that is shaped like the block."""
        if (places := self.places_in(entries)) is None:
            return entries
        return np.asarray(np.append(np.ravel(entries, order="F"), missing)[places])

    def insert(self, entries: Array, own: Array) -> None:
        """Write this constraint's entries `own` into an array that is shaped like the block."""
        if (places := self.places_in(entries)) is None:
            entries[...] = own
        else:
            entries.T.flat[places[places >= 0]] = own[places >= 0]

    def places_in(self, side: Array | cp.Expression) -> Array | None:
        """Return this constraint's places in something that is shaped like a side of the block."""
        return self.vectors if self.vectors is not None and side.ndim == 2 else self.rows


@dataclass(frozen=True, eq=False)
class Block:
    """One private constraint, which represents one or many of the user's."""

    constraint: cp.Constraint
    sources: tuple[Source, ...]

    @classmethod
    def of(cls, constraint: cp.Constraint, label: str = "") -> "Block":
        """Return the block for a constraint that the user did not write."""
        return cls(constraint, (Source.of(constraint, label),))

    @property
    def sides(self) -> list[cp.Expression]:
        return sides(self.constraint)

    @property
    def sign(self) -> float:
        """The sign in the block's term of the Lagrangian, sign · ⟨multiplier, sides⟩."""
        return 1.0 if isinstance(self.constraint, Inequality | Equality) else -1.0

    @property
    def label(self) -> str:
        first, last = self.sources[0].label, self.sources[-1].label
        return first if len(self.sources) == 1 else f"{first} … {last}"


@dataclass(frozen=True, eq=False)
class Model:
    """A problem in standard form. `sense` is +1 to minimize `objective`, and −1 to maximize.

    `originals` pairs each of the user's variables with its private copy. Any other variable is
    auxiliary: it came with an atom listed in `inlined`, which was replaced by its conic form, or
    with one of the `counterparts` of suprema.
    """

    objective: cp.Expression
    sense: float
    blocks: tuple[Block, ...]
    originals: tuple[tuple[cp.Variable, cp.Variable], ...] = ()
    constraint_ids: tuple[int, ...] = ()
    inlined: tuple[str, ...] = ()
    #: Each variable with integer entries, and their column-major places; then the boolean ones.
    integers: tuple[tuple[cp.Variable, Array], ...] = ()
    booleans: tuple[tuple[cp.Variable, Array], ...] = ()
    #: Each supremum or infimum of the user's, and the dual objective that replaces it here.
    counterparts: tuple[tuple[cp.Expression, cp.Expression], ...] = ()
    #: The positions of the user's constraints whose two sides were squared.
    squared: tuple[int, ...] = ()
    #: If `packing` made this model, the one that it was made from. This model's single variable
    #: then concatenates all the variables of that one.
    written: "Model | None" = None
    #: The names in the user's code, for printing.
    code_names: CodeNames | None = None

    def pack(self, point: Mapping[int, Array]) -> Mapping[int, Array]:
        """Convert a point of the `written` model to a point of this one."""
        if self.written is None:
            return point
        entries = [np.ravel(point[each.id], "F") for each in self.written.variables]
        return {self.variables[0].id: np.concatenate(entries)}

    def unpack(self, point: Mapping[int, Array]) -> Mapping[int, Array]:
        """Convert a point of this model to a point of the `written` one."""
        if self.written is None:
            return point
        own = self.written.variables
        parts = np.split(point[self.variables[0].id], np.cumsum([each.size for each in own]))
        return {v.id: part.reshape(v.shape, order="F") for v, part in zip(own, parts, strict=False)}

    @property
    def roots(self) -> list[cp.Expression]:
        """The objective, and then every side of every block."""
        return [self.objective, *(side for block in self.blocks for side in block.sides)]

    @cached_property
    def variables(self) -> list[cp.Variable]:
        twins = [twin for _, twin in self.originals]
        return variables_in(*twins, *self.roots)

    @cached_property
    def domain(self) -> list[tuple[cp.Expression, cp.Constraint]]:
        """The constraints that the atoms imply, each beside its atom."""
        return domain(*self.roots)

    @cached_property
    def conditions(self) -> list[cp.Constraint]:
        """Every constraint on a feasible point: the blocks, then the domains of the atoms."""
        return [*(block.constraint for block in self.blocks), *(each for _, each in self.domain)]

    @cached_property
    def shared(self) -> Shared:
        """What the measurements of all its points, and of its dual's, have in common."""
        return {}

    @cached_property
    def is_curved(self) -> bool:
        """Whether the feasible set may be other than a polyhedron."""
        return not all(map(is_polyhedral, self.conditions))

    def problem(self) -> cp.Problem:
        """Return the model as a CVXPY problem, for a solver."""
        goal = cp.Minimize if self.sense > 0 else cp.Maximize
        return cp.Problem(goal(self.objective), [block.constraint for block in self.blocks])

    @cached_property
    def sources(self) -> list[tuple[int, Source]]:
        """Every constraint with the index of its block: the user's in order, then implied ones."""
        pairs = [(i, source) for i, block in enumerate(self.blocks) for source in block.sources]
        return sorted(pairs, key=lambda pair: (pair[1].position is None, pair[1].position or 0))

    @cached_property
    def directory(self) -> Directory:
        labels, names = ([getattr(s, key) for _, s in self.sources] for key in ("label", "names"))
        return Directory(labels, self.constraint_ids, names)
