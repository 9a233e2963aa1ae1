"""Inspecting, comparing and substituting in CVXPY expression trees.

`==` on an expression builds a constraint, so nodes are always compared and keyed by identity.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.model.internals import (
    AffAtom,
    Equality,
    Inequality,
    Promote,
    Wrap,
    constraint_with_args,
    given_name,
    with_args,
)
from duality.model.walk import Walk, are_same

Rebuild = Callable[[cp.Expression, Sequence[cp.Expression]], cp.Expression]


class Operator(cp.Constant):  # type: ignore[misc]
    """A matrix that we introduced. `meaning` describes it in the legend of a printed problem."""

    def __init__(self, value: Any, meaning: str) -> None:
        super().__init__(value)
        self.meaning = meaning


class Transposed(cp.Constant):  # type: ignore[misc]
    """The transpose of a sparse constant. CVXPY would compile its own `.T` as a dense matrix."""

    def __init__(self, value: Any, source: cp.Expression) -> None:
        super().__init__(value)
        self.source = source


def transpose_source(node: cp.Expression) -> cp.Expression | None:
    """Return A if the node is Aᵀ, and else None."""
    if isinstance(node, Transposed):
        return node.source
    return node.args[0] if isinstance(node, cp.transpose) and node.axes is None else None


def nodes(*roots: cp.Expression) -> list[cp.Expression]:
    """List every node once, with arguments before the atoms that use them."""
    seen: set[int] = set()
    order = []
    stack = [(None, iter(roots))]
    while stack:
        for node in stack[-1][1]:
            if id(node) not in seen:
                seen.add(id(node))
                if node.args:
                    stack.append((node, iter(node.args)))
                    break
                order.append(node)
        else:
            order.append(stack.pop()[0])
    return order[:-1]


def variables_in(*roots: cp.Expression) -> list[cp.Variable]:
    """List the variables of these trees, each once, in the order in which they are met."""
    return [node for node in nodes(*roots) if not node.args and isinstance(node, cp.Variable)]


def has_parameters(*roots: cp.Expression) -> bool:
    """Check whether any of the trees holds a Parameter."""
    return any(isinstance(node, cp.Parameter) for node in nodes(*roots))


def sides(constraint: cp.Constraint) -> list[cp.Expression]:
    """Return what multipliers multiply: [lhs − rhs] for <= and ==, or else the cone's arguments."""
    if isinstance(constraint, Inequality | Equality):
        return [constraint.expr]
    return list(constraint.args)


def is_polyhedral(constraint: cp.Constraint) -> bool:
    """Check whether the constraint is linear or piecewise linear."""
    if not isinstance(constraint, Inequality | Equality):
        return False
    if constraint.expr.is_affine():
        return True
    # CVXPY calls the largest of some complex moduli piecewise linear, though its sets are discs.
    atoms = (node for node in nodes(constraint.expr) if isinstance(node, cp.norm_inf))
    return bool(constraint.expr.is_pwl()) and not any(atom.args[0].is_complex() for atom in atoms)


def is_linear_atom(node: cp.Expression) -> bool:
    """Check whether the node is an affine function of its non-constant arguments."""
    if isinstance(node, cp.Power):
        return bool(node.p_used == 1 and not node.approx_error)
    return isinstance(node, AffAtom) and not isinstance(node, cp.cumprod)


def literal(node: cp.Expression) -> float | None:
    """Return the number that fills an unnamed real constant, or None for any other node."""
    if type(node) is Promote:
        node = node.args[0]
    if type(node) is not cp.Constant or given_name(node) or node.is_complex() or not node.size:
        return None
    value = node.value
    if sp.issparse(value):
        return None if value.nnz else 0.0
    first = value.flat[0]
    if value.size == 1 or (value.flat[-1] == first and np.all(value == first)):
        return float(first)
    return None


def is_identity(node: cp.Expression) -> bool:
    """Check whether the node is an unnamed identity matrix."""
    if type(node) is not cp.Constant or given_name(node) or node.shape != node.shape[:1] * 2:
        return False
    value = node.value
    return bool(
        node.shape and np.all(value.diagonal() == 1) and (value != 0).sum() == len(value.diagonal())
    )


def unwrapped(node: cp.Expression) -> cp.Expression:
    """Strip the atoms, such as `psd_wrap`, that only declare a property of their argument."""
    while isinstance(node, Wrap):
        node = node.args[0]
    return node


def structure(node: cp.Expression) -> Hashable:
    """Return a key that is equal for two trees with the same atoms on the same leaves."""
    if type(node) is Transposed:
        return "transposed", structure(node.source)
    if not node.args:
        number = literal(node)
        return id(node) if number is None else (number, node.shape)
    return (id(type(node)), node.shape, atom_data(node), *map(structure, node.args))


def atom_data(node: cp.Expression) -> Hashable:
    """Return a key for what an atom holds besides its arguments, such as an axis or an exponent."""
    return tuple(
        structure(item) if isinstance(item, cp.Expression) else _frozen(item)
        for item in (node.get_data() or ())
    )


def _frozen(item: object) -> Hashable:
    if isinstance(item, np.ndarray):
        return item.shape, item.tobytes()
    if isinstance(item, list | tuple):
        return tuple(map(_frozen, item))
    return repr(item)


class Substitution(Walk[cp.Expression]):
    """Replaces nodes in many trees, sharing the work and leaving untouched subtrees as they are.

    `pairs` lists (old, new). `rebuild(atom, args)` builds an atom whose arguments have changed.
    """

    def __init__(
        self,
        pairs: Iterable[tuple[cp.Expression, cp.Expression]],
        rebuild: Rebuild = with_args,
    ) -> None:
        super().__init__(pairs)
        self._rebuild = rebuild

    def visit(self, node: cp.Expression) -> cp.Expression:
        args = [self(arg) for arg in node.args]
        return node if are_same(args, node.args) else self._rebuild(node, args)

    def constraint(self, constraint: cp.Constraint) -> cp.Constraint:
        """Return the constraint with the nodes replaced in its arguments."""
        args = [self(arg) for arg in constraint.args]
        if are_same(args, constraint.args):
            return constraint
        return constraint_with_args(constraint, args)


def is_matrix_form(*roots: cp.Expression) -> bool:
    """Check whether `internals.coefficients` can take these trees."""
    return not any(
        node.is_complex()
        or isinstance(node, cp.Parameter | cp.cumsum | cp.Power)
        or (node.args and not is_linear_atom(node) and not node.is_constant())
        for node in nodes(*roots)
    )
