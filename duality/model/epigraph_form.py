"""The epigraph form of a convex problem: conic constraints, and a linear or quadratic objective.

Its KKT conditions can be written as equations, which a nonsmooth atom's cannot. For example, |z|
becomes a new variable t with −t ≤ z ≤ t.
"""

import cvxpy as cp

from duality.model import algebra as al
from duality.model.counterpart import Counterpart
from duality.model.internals import conic_form, has_conic_form, same_constraint, with_args
from duality.model.names import atom_name
from duality.model.trees import is_linear_atom
from duality.model.walk import Walk
from duality.runtime.errors import UnsupportedError


def to_epigraph_form(problem: cp.Problem, keep_squares: bool) -> cp.Problem:
    """Return the problem's epigraph form, with the new constraints after the problem's own.

    With `keep_squares`, the objective's squares and quadratic forms are not replaced by cones.
    """
    to_cones = _Epigraphs()
    rewrite = _Epigraphs(to_cones) if keep_squares else to_cones
    objective = type(problem.objective)(rewrite(problem.objective.expr))
    own = [*map(to_cones.constraint, problem.constraints)]
    return cp.Problem(objective, [*own, *to_cones.constraints])


class _Epigraphs(Walk[cp.Expression]):
    """Replaces each nonlinear atom with its conic form, and collects the `constraints` of those.

    Given another such walk as `inner`, it keeps the outermost squares. That walk then rewrites
    whatever is inside a nonlinear atom, and collects all the constraints.
    """

    def __init__(self, inner: "_Epigraphs | None" = None) -> None:
        super().__init__()
        self._inner = inner
        self.constraints: list[cp.Constraint] = inner.constraints if inner else []

    def constraint(self, constraint: cp.Constraint) -> cp.Constraint:
        return same_constraint(constraint, [*map(self, constraint.args)])

    def visit(self, node: cp.Expression) -> cp.Expression:
        to_cones = self._inner or self
        if isinstance(node, Counterpart):
            self.constraints.extend([*map(to_cones.constraint, node.constraints)])
            return self(node.objective)
        if node.is_affine():
            return node
        if is_linear_atom(node):
            return with_args(node, [*map(self, node.args)])
        if not has_conic_form(type(node)) or any(arg.is_complex() for arg in node.args):
            raise UnsupportedError(f"kkt cannot write this {atom_name(type(node))} with cones")
        args = [*map(to_cones, node.args)]
        if self._inner and _is_square(node):
            return with_args(node, args)
        expression, constraints = conic_form(node, args)
        self.constraints += [c.set_label(f"inside {atom_name(type(node))}") for c in constraints]
        return al.reshape(expression, node.shape)


def _is_square(atom: cp.Expression) -> bool:
    if isinstance(atom, cp.quad_over_lin):
        return bool(atom.args[1].is_constant())
    return isinstance(atom, cp.QuadForm) or (isinstance(atom, cp.Power) and atom.p_used == 2)
