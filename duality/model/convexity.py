"""Checking the rules of disciplined convex programming (DCP).

A problem that breaks them raises NotConvexError, which names the smallest offending subexpression.
"""

from collections.abc import Iterable

import cvxpy as cp

from duality.model.internals import Equality, Inequality
from duality.model.standard_form import Block
from duality.model.trees import Substitution, nodes, sides
from duality.runtime.errors import NotConvexError


def require_convex(objective: cp.Expression, sense: float, blocks: Iterable[Block]) -> None:
    """Refuse an objective, or any of the blocks, that breaks the DCP rules."""
    require_objective(objective, sense)
    for block in blocks:
        require_constraint(block.constraint, block.label)


def require_objective(objective: cp.Expression, sense: float) -> None:
    """Refuse an objective that is not convex if `sense` is +1, or not concave if it is −1."""
    _require(objective, "convex" if sense > 0 else "concave", "the objective")


def require_constraint(constraint: cp.Constraint, label: str) -> None:
    """Refuse a constraint whose sides have the wrong curvature."""
    if isinstance(constraint, Inequality):
        if not constraint.expr.is_convex():
            _require(constraint.args[0], "convex", f"the smaller side of {label}")
            _require(constraint.args[1], "concave", f"the larger side of {label}")
        return
    where = f"each side of {label}" if isinstance(constraint, Equality) else label
    if not all(side.is_affine() for side in sides(constraint)):
        for arg in constraint.args:
            _require(arg, "affine", where)


def stays_dcp(constraint: cp.Constraint, substitute: Substitution) -> bool:
    """Check whether the constraint follows the DCP rules after the substitution.

    A cone takes only affine arguments, and CVXPY will not even build one on others.
    """
    if isinstance(constraint, Inequality):
        return bool(substitute.constraint(constraint).is_dcp())
    return all(substitute(arg).is_affine() for arg in constraint.args)


def _require(root: cp.Expression, curvature: str, where: str) -> None:
    if getattr(root, f"is_{curvature}")():
        return
    where = where.replace("{}", "{ }")
    start = f"the problem is not DCP: {where} must be {curvature}, but {{}}"
    for node in nodes(root):
        if not node.is_convex() and not node.is_concave():
            raise NotConvexError(f"{start} is neither convex nor concave by the DCP rules", node)
    raise NotConvexError(f"{start} is {'convex' if root.is_convex() else 'concave'}", root)
