"""Leaving out the entries of an array of suprema or infima that an expression never selects.

Each entry brings the constraints under which it is finite. In (2 · worst + 1)[0], those of the
other entries would restrict the variables needlessly.
"""

from functools import partial

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.counterpart import Counterpart
from duality.model.internals import diag_mat, index, special_index, with_args
from duality.model.trees import is_linear_atom
from duality.model.values import apply_atom
from duality.model.walk import Walk

#: The atoms that may leave some entries of their argument out.
SELECTIONS = frozenset((index, special_index, diag_mat, cp.upper_tri, cp.Trace))


class _Extrema(Walk[dict[int, Counterpart]]):
    """Finds the suprema and infima that reach a node through linear atoms alone, by their ids."""

    def visit(self, node: cp.Expression) -> dict[int, Counterpart]:
        if isinstance(node, Counterpart):
            return {id(node): node}
        found: dict[int, Counterpart] = {}
        for arg in node.args if node.args and is_linear_atom(node) else ():
            found |= self(arg)
        return found


class Pruner:
    """Rewrites a selection, with 0 for each entry of an extremum that does not reach it."""

    def __init__(self) -> None:
        self._extrema = _Extrema()

    def __call__(self, selection: cp.Expression) -> cp.Expression:
        for extremum in self._extrema(selection.args[0]).values():
            reaches = partial(self._marks, selection, extremum)
            used = [k for k in range(extremum.size) if np.isnan(reaches(k)).any()]
            if len(used) < extremum.size:
                selection = self._replace(selection, extremum, _keep_entries(extremum, used))
        return selection

    def _marks(self, node: cp.Expression, extremum: Counterpart, entry: int) -> Array:
        """Return an array like the node, with NaN wherever this entry of the extremum is a term."""
        if node is extremum:
            marks = np.where(np.arange(node.size) == entry, np.nan, 1.0)
            return marks.reshape(node.shape, order="F")
        if id(extremum) not in self._extrema(node):
            return np.ones(node.shape)
        return np.asarray(apply_atom(node, [self._marks(a, extremum, entry) for a in node.args]))

    def _replace(self, node: cp.Expression, old: Counterpart, new: cp.Expression) -> cp.Expression:
        if node is old:
            return new
        if id(old) not in self._extrema(node):
            return node
        return with_args(node, [self._replace(arg, old, new) for arg in node.args])


def _keep_entries(extremum: Counterpart, used: list[int]) -> cp.Expression:
    """Return the extremum at these column-major indices, and 0 at the others."""
    if not used:
        return al.number(0.0, extremum.shape)
    entries = extremum[np.unravel_index(used, extremum.shape, order="F")]
    spread = sp.eye_array(extremum.size, format="csc")[:, used]
    return cp.reshape(cp.Constant(spread) @ entries, extremum.shape, order="F")
