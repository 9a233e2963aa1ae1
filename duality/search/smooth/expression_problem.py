"""A CVXPY problem that breaks the DCP rules, as one smooth vector function for a local solver."""

from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from duality.model.arrays import Array
from duality.model.internals import DivExpression, Equality, Inequality
from duality.model.names import atom_name
from duality.model.spaces import is_plain
from duality.model.standard_form import Block, Model
from duality.model.trees import is_linear_atom, nodes
from duality.model.values import Values
from duality.runtime.errors import InputError
from duality.search.flat_layout import Layout, flattened
from duality.search.smooth.smooth_problem import SmoothProblem, spelled


def why_not_differentiable(model: Model) -> str | None:
    """Return why the model is not a smooth one in real numbers, if it is not."""
    if model.inlined:
        return f"{model.inlined[0]} is not smooth"
    if not all(is_plain(variable) and variable.is_real() for variable in model.variables):
        return "it has a complex, symmetric, diagonal or sparse variable"
    if not all(isinstance(block.constraint, Inequality | Equality) for block in model.blocks):
        return "it has a cone constraint"
    for atom in _atoms(model):
        # A p-norm has one kink, at 0, and a point there passes no check by accident.
        is_norm = isinstance(atom, cp.Pnorm) and atom.p > 1
        if atom.is_complex() or not (
            atom.is_atom_smooth() or is_norm or isinstance(atom, cp.huber)
        ):
            return f"{atom_name(type(atom))} is not smooth"
        if not all(isinstance(each, Inequality) for each in atom.domain):
            return f"the domain of {atom_name(type(atom))} is a cone"
    return None


def _atoms(model: Model) -> list[cp.Expression]:
    return [
        n for n in nodes(*model.roots) if n.args and not is_linear_atom(n) and not n.is_constant()
    ]


def with_domains(model: Model) -> Model:
    """Add the domain of each atom as a constraint.

    CVXPY defines x³ for x >= 0 only, for instance.
    """
    blocks = [
        Block.of(each, f"domain of {atom_name(type(atom))}")
        for atom in _atoms(model)
        for each in atom.domain
        if each.variables() and not each.expr.is_nonpos()
    ]
    return replace(model, blocks=(*model.blocks, *blocks))


class _Unclipped(Values):
    """An atom outside its domain is NaN, and not its value on the edge, which has no slope."""

    def _compute(self, node: cp.Expression) -> Any:
        if isinstance(node, DivExpression) and not (divisor := node.args[1]).is_constant():
            # Beyond a pole lies a branch that the variables' signs rule out.
            is_beyond = self(divisor) * (int(divisor.is_nonneg()) - int(divisor.is_nonpos())) < 0
            return np.where(is_beyond, np.nan, super()._compute(node))
        if node.args and not is_linear_atom(node) and not isinstance(node, cp.QuadForm):
            return np.reshape(node.numeric([self(arg) for arg in node.args]), node.shape)
        return super()._compute(node)


class ExpressionProblem(SmoothProblem):
    """A smooth problem whose functions are CVXPY expressions."""

    def __init__(self, model: Model) -> None:
        super().__init__(Layout.of(model), model.sense)
        self._roots = model.roots

    def evaluate(self, x: Array) -> Array:
        found = flattened([*map(_Unclipped(self.layout.values(x)), self._roots)])
        if (bad := np.flatnonzero(~np.isfinite(found))).size:
            name = self.layout.row_name(bad[0] - 1) if bad[0] else "the objective"
            raise InputError(f"{name} is {found[bad[0]]} where the variables are {spelled(x)}")
        found[0] *= self.sense
        return found
