"""Which CVXPY models are smooth, and the constraints that their atoms' domains add."""

from dataclasses import replace

import cvxpy as cp

from duality.model.internals import Equality, Inequality
from duality.model.names import atom_name
from duality.model.spaces import is_plain
from duality.model.standard_form import Block, Model
from duality.model.trees import is_linear_atom, nodes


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
