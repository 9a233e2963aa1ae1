"""The CVXPY atom that stands for some nodes of an expression graph.

With it, a problem of any formulas is a CVXPY problem like the others: its points, multipliers and
reports need no code of their own. CVXPY can evaluate it, and cannot solve it.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from duality.model.arrays import Array
from duality.model.graph.graph import Graph
from duality.model.graph.tape import Tape
from duality.model.hashes import digest
from duality.model.internals import NumericAtom, Shape


class Formulas:
    """A graph that is complete, and its tape. Its `repr` is a hash, which a sweep's key holds."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    @cached_property
    def tape(self) -> Tape:
        return Tape(self.graph)

    def __repr__(self) -> str:
        return digest(self.tape.arrays())


class GraphAtom(NumericAtom):
    """The values of `roots`, a node or a vector of them, at the input that it is given."""

    def __init__(self, inputs: cp.Expression, formulas: Formulas, roots: int | Array) -> None:
        self.formulas, self.roots = formulas, np.asarray(roots)
        super().__init__(inputs)

    def get_data(self) -> list[Any]:
        return [self.formulas, self.roots]

    def shape_from_args(self) -> Shape:
        return tuple(self.roots.shape)

    def is_atom_convex(self) -> bool:
        return False

    def is_atom_smooth(self) -> bool:
        return True

    def numeric(self, values: Sequence[Array]) -> Array:
        return np.asarray(self.formulas.tape.values(np.ravel(values[0], "F"))[self.roots])

    def name(self) -> str:
        return "a nonlinear formula"
