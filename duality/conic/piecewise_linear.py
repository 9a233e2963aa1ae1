"""Rewrite piecewise-linear constraints as linear ones, with a new variable for each atom."""

from collections.abc import Sequence

import cvxpy as cp
import numpy as np

from duality.model.arrays import Array
from duality.model.internals import constraint_with_args, with_args
from duality.model.values import Point, Values


class Lifting:
    """Piecewise-linear constraints, rewritten as the linear `constraints`.

    One that holds an atom with no rule here is left out. CVXPY's own rewriting would do, but gives
    no values for its new variables at a given point.
    """

    def __init__(self, constraints: Sequence[cp.Constraint]) -> None:
        self.constraints: list[cp.Constraint] = []
        self._definitions: list[tuple[cp.Variable, cp.Expression]] = []
        self._images: dict[int, tuple[cp.Expression, cp.Expression]] = {}
        for each in constraints:
            args = [self._linear(arg) for arg in each.args]
            if each.variables() and all(arg.is_affine() for arg in args):
                self.constraints.append(constraint_with_args(each, args))
        self.constraints = [each for each in self.constraints if each.expr.is_affine()]

    def lift(self, point: Point) -> dict[int, Array]:
        """Return the point, with each new variable set to the value of its atom."""
        lifted = dict(point)
        values = Values(lifted)
        for variable, atom in self._definitions:
            lifted[variable.id] = values(atom)
        return lifted

    def _linear(self, node: cp.Expression) -> cp.Expression:
        if id(node) not in self._images:
            image = node
            if node.args and not node.is_constant():
                args = [self._linear(arg) for arg in node.args]
                same = all(new is old for new, old in zip(args, node.args, strict=True))
                image = self._replaced(node if same else with_args(node, args))
            self._images[id(node)] = node, image
        return self._images[id(node)][1]

    def _replaced(self, atom: cp.Expression) -> cp.Expression:
        """Return an affine stand-in for the atom, or the atom itself if there is no rule for it."""
        z = atom.args[0]
        if isinstance(atom, cp.cumsum):
            return self._running_sums(atom)
        if isinstance(atom, cp.norm1):
            return cp.sum(self._replaced(cp.abs(z)), axis=atom.axis, keepdims=atom.keepdims)
        if isinstance(atom, cp.abs | cp.norm_inf) and z.is_real():
            return self._extreme(atom, [z, -z])
        if isinstance(atom, cp.max | cp.min | cp.maximum | cp.minimum):
            return self._extreme(atom, atom.args)
        if isinstance(atom, cp.sum_largest) and atom.axis is None and 1 < atom.k <= z.size:
            rank = int(np.ceil(atom.k))
            level = self._variable(cp.sum_largest(z, rank) - cp.sum_largest(z, rank - 1))
            return atom.k * level + cp.sum(self._replaced(cp.maximum(z - level, 0)))
        return atom

    def _variable(self, value: cp.Expression) -> cp.Variable:
        variable = cp.Variable(value.shape, complex=value.is_complex())
        self._definitions.append((variable, value))
        return variable

    def _extreme(self, atom: cp.Expression, pieces: Sequence[cp.Expression]) -> cp.Variable:
        """Return a new variable that bounds every piece of a maximum or a minimum."""
        level = spread = self._variable(atom)
        if getattr(atom, "axis", None) is not None:
            shape = np.zeros(pieces[0].shape).sum(axis=atom.axis, keepdims=True).shape
            spread = cp.reshape(level, shape, order="F")
        is_maximum = atom.is_atom_convex()
        self.constraints += [each <= spread if is_maximum else each >= spread for each in pieces]
        return level

    def _running_sums(self, atom: cp.Expression) -> cp.Variable:
        sums, z, axis = self._variable(atom), atom.args[0], atom.axis
        if axis is None or not z.ndim:
            z, axis = cp.reshape(z, atom.shape, order="C"), 0
        if not z.ndim or z.shape[axis] == 1:
            self.constraints.append(sums == z)
            return sums
        before = (slice(None),) * (axis % z.ndim)
        first, earlier, later = ((*before, slice(*ends)) for ends in ((1,), (-1,), (1, None)))
        self.constraints += [sums[first] == z[first], sums[later] == sums[earlier] + z[later]]
        return sums
