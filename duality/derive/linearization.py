"""The first-order expansion of a convex expression at a point, as an affine expression."""

import cvxpy as cp
import numpy as np

from duality.derive.derivatives import passed_down
from duality.model import algebra as al
from duality.model.internals import Elementwise, with_args
from duality.model.trees import is_linear_atom
from duality.model.values import Values
from duality.model.walk import Walk, are_same
from duality.runtime.errors import UnsupportedError


class Linearization(Walk[cp.Expression]):
    """Replaces each nonlinear atom by its tangent at `values`, or raises UnsupportedError.

    No two entries of an atom may share an entry of its argument, since one gradient must serve for
    all of them. That holds for an atom that is a scalar, is entrywise, or reduces along an axis.
    """

    def __init__(self, values: Values) -> None:
        super().__init__()
        self._values = values

    def visit(self, node: cp.Expression) -> cp.Expression:
        if not node.args or node.is_constant():
            return node
        if is_linear_atom(node):
            args = [self(arg) for arg in node.args]
            return node if are_same(args, node.args) else with_args(node, args)
        is_entrywise, axis = isinstance(node, Elementwise), getattr(node, "axis", None)
        is_reducing = axis is not None and node.size < node.args[0].size
        is_separable = is_entrywise or node.size == 1 or is_reducing
        if not is_separable or any(arg.is_complex() for arg in node.args):
            raise UnsupportedError("the atom has no tangent here")
        if is_entrywise:
            node = with_args(node, [al.fit(arg, node.shape) for arg in node.args])
        varying = [*{id(arg): arg for arg in node.args if not arg.is_constant()}.values()]
        if is_reducing and node.size > 1 and any(arg is not node.args[0] for arg in varying):
            raise UnsupportedError("the atom's entries share an argument")
        slopes = passed_down(node, np.ones(node.shape), self._values, varying)
        terms = [cp.Constant(self._values(node))]
        for arg, slope in zip(varying, slopes, strict=True):
            change = cp.multiply(
                np.where(np.isfinite(slope), slope, 0), self(arg) - self._values(arg)
            )
            terms.append(
                change
                if is_entrywise
                else al.reshape(cp.sum(change, axis if node.size > 1 else None), node.shape)
            )
        return sum(terms[1:], terms[0])
