"""A convex problem with only cones and a quadratic objective, whose KKT conditions are equations.

A kink has no gradient, so |z| becomes a variable t with −t ≤ z ≤ t, and so on for every atom.
"""

import cvxpy as cp

from duality.model import algebra as al
from duality.model.counterpart import Counterpart
from duality.model.internals import conic_form, has_conic_form, same_constraint, with_args
from duality.model.names import atom_name
from duality.model.trees import is_linear_atom
from duality.runtime.errors import UnsupportedError


def lowered(problem: cp.Problem, keep_squares: bool) -> cp.Problem:
    """The same problem, with the constraints that its atoms bring after its own."""
    lower = _Lowering()
    objective = type(problem.objective)(lower(problem.objective.expr, keep_squares))
    own = [*map(lower.constraint, problem.constraints)]
    return cp.Problem(objective, [*own, *lower.constraints])


class _Lowering:
    def __init__(self) -> None:
        self.constraints: list[cp.Constraint] = []
        self._known: dict[tuple[int, bool], cp.Expression] = {}

    def __call__(self, node: cp.Expression, keep_squares: bool) -> cp.Expression:
        if (id(node), keep_squares) not in self._known:
            self._known[id(node), keep_squares] = self._lower(node, keep_squares)
        return self._known[id(node), keep_squares]

    def constraint(self, constraint: cp.Constraint) -> cp.Constraint:
        return same_constraint(constraint, [self(arg, False) for arg in constraint.args])

    def _lower(self, node: cp.Expression, keep_squares: bool) -> cp.Expression:
        if isinstance(node, Counterpart):
            self.constraints.extend([*map(self.constraint, node.constraints)])
            return self(node.objective, keep_squares)
        if node.is_affine():
            return node
        if is_linear_atom(node):
            return with_args(node, [self(arg, keep_squares) for arg in node.args])
        if not has_conic_form(type(node)) or any(arg.is_complex() for arg in node.args):
            raise UnsupportedError(f"kkt cannot write this {atom_name(type(node))} with cones")
        args = [self(arg, False) for arg in node.args]
        if keep_squares and _is_square(node):
            return with_args(node, args)
        expression, constraints = conic_form(node, args)
        self.constraints += [c.set_label(f"inside {atom_name(type(node))}") for c in constraints]
        return al.reshape(expression, node.shape)


def _is_square(atom: cp.Expression) -> bool:
    if isinstance(atom, cp.quad_over_lin):
        return bool(atom.args[1].is_constant())
    return isinstance(atom, cp.QuadForm) or (isinstance(atom, cp.Power) and atom.p_used == 2)
