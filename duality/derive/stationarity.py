"""The stationarity equations of the dual.

Once each nonlinear atom is replaced by its conjugate, the Lagrangian is affine in every primal
variable. The variable's coefficient, called its weight, must vanish for the infimum to be finite.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cvxpy as cp
import numpy as np

from duality.derive.adjoints import Piece
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.internals import diag_mat, index_key
from duality.model.spaces import is_plain, is_self_adjoint, pattern
from duality.model.trees import nodes

#: Each slice repeats the rest of the equation. Past this many numbers, one equation is cheaper.
_MAX_REPEATED = 10**7
#: The atoms that index one expression, each with its weight.
Picks = Sequence[tuple[cp.Expression, Piece]]


@dataclass(frozen=True, eq=False)
class Equation:
    """The Lagrangian holds Re⟨weight, target⟩, where `target` is the variable or a slice of it."""

    variable: cp.Variable
    target: cp.Expression
    weight: cp.Expression

    @cached_property
    def residual(self) -> cp.Expression:
        """The weight projected onto the variable's space, which the dual sets to 0."""
        variable, w = self.variable, self.weight
        if variable.attributes["imag"]:
            w = cp.imag(w) if w.is_complex() else al.number(0.0, w.shape)
        if is_self_adjoint(variable):
            return al.symmetric(w)
        entries = pattern(variable)
        if entries is None:
            return w
        return diag_mat(w) if variable.attributes["diag"] else al.take(w, entries)

    @cached_property
    def coordinates(self) -> cp.Expression:
        """What the residual multiplies in the Lagrangian."""
        x = cp.imag(self.target) if self.variable.attributes["imag"] else self.target
        entries = pattern(self.variable)
        return x if entries is None else x[entries]

    def place(self, whole: Array, coordinates: Array) -> None:
        """Write values of `coordinates` into an array for the whole variable."""
        where = ... if self.target is self.variable else index_key(self.target)
        entries = pattern(self.variable)
        unit = 1j if self.variable.attributes["imag"] else 1
        whole[where if entries is None else entries] = unit * coordinates


def by_slice(variable: cp.Variable, whole: cp.Expression, picks: Picks) -> list[Equation]:
    """Return one equation for each disjoint slice, so that a slice's own weight can be solved for.

    `whole` is the weight on the unsliced variable. The list is empty if the slices overlap, or if
    one equation is simpler.
    """
    if not is_plain(variable) or any(isinstance(node, cp.upper_tri) for node, _ in picks):
        return []
    if any(isinstance(core, cp.Variable) and core.size > 1 for _, core in al.terms(whole)):
        return []
    groups: dict[object, list[tuple[cp.Expression, Piece]]] = {}
    for node, (picked, w) in picks:
        groups.setdefault((picked.shape, picked.tobytes()), []).append((node, (picked, w)))
    covered = np.concatenate([group[0][1][0].ravel() for group in groups.values()])
    data = (node.value for node in nodes(whole) if isinstance(node, cp.Constant))
    numbers = sum(value.size for value in data)
    if len(np.unique(covered)) < len(covered) or len(groups) * numbers > _MAX_REPEATED:
        return []
    found = []
    for group in groups.values():
        where = index_key(group[0][0])
        weight = al.add(al.take(whole, where), *(w for _, (_, w) in group))
        found.append(Equation(variable, variable[where], weight))
    others = np.setdiff1d(np.arange(variable.size), covered)
    if len(others):
        where = np.unravel_index(others, variable.shape, order="F")
        if variable.ndim == 1:
            is_range = others[-1] - others[0] + 1 == len(others)
            where = slice(int(others[0]), int(others[-1]) + 1) if is_range else others
        found.append(Equation(variable, variable[where], al.take(whole, where)))
    return found
