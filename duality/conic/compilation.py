"""Rewrite a problem into an equivalent one that CVXPY compiles correctly and compactly."""

import cvxpy as cp

from duality.model.atom_domains import domain
from duality.model.internals import Equality, Inequality, with_args
from duality.model.quadratic_forms import Gram
from duality.model.safe_spelling import Respelling
from duality.model.trees import Substitution, is_linear_atom, nodes, variables_in

#: |z| compiles to two copies of z. With this many matrix entries to a row, one copy is worth a
#: variable.
_DENSE_ROW = 20


def lower(problem: cp.Problem) -> cp.Problem:
    """Return the equivalent problem. The given constraints come first, in their order."""
    objective = problem.objective.expr
    args = [arg for constraint in problem.constraints for arg in constraint.args]
    inside = [a for node in nodes(objective) if not is_linear_atom(node) for a in node.args]
    nested = set(map(id, nodes(*inside, *args)))
    pairs: list[tuple[cp.Expression, cp.Expression]] = []
    extra: list[cp.Constraint] = []
    for node in nodes(objective, *args):
        if node.args and not is_linear_atom(node) and not node.is_constant():
            better = _simpler(node, id(node) in nested, extra)
            pairs += [] if better is None else [(node, better)]
    # CVXPY's cones for some exponents, such as 4/3, leave out the domain that it documents.
    extra += [
        implied
        for atom, implied in domain(objective, *args)
        if isinstance(atom, cp.Power) and atom.p_used > 1 and atom.args[0].is_affine()
    ]
    rewrite = Substitution(pairs)
    own = [_as_bounds(rewrite.constraint(each), extra) for each in problem.constraints]
    constraints = [*own, *extra]
    if not any(variables_in(*each.args) for each in constraints):
        # The matrix form needs at least one constraint.
        constraints.append(cp.Variable() == 0)
    goal = type(problem.objective)(rewrite(objective))
    return cp.Problem(*Respelling().problem(goal, constraints))


def _as_bounds(constraint: cp.Constraint, extra: list[cp.Constraint]) -> cp.Constraint:
    """Move ‖z‖∞ <= c to `extra` as bounds on z, if z is a new variable for dense rows.

    OSQP stalls on CVXPY's epigraph there. The constraint that is returned in its place always
    holds, and so has no multiplier. Any other constraint is returned as it is.
    """
    if not isinstance(constraint, Inequality):
        return constraint
    norm, limit = constraint.args
    is_box = isinstance(norm, cp.norm_inf) and limit.is_constant() and constraint.size == 1
    if not is_box or not any(
        each.args[0] is norm.args[0] for each in extra if isinstance(each, Equality)
    ):
        return constraint
    extra += [norm.args[0] <= limit, -limit <= norm.args[0]]
    return cp.Constant(0.0) <= 1


def _simpler(
    atom: cp.Expression, is_nested: bool, definitions: list[cp.Constraint]
) -> cp.Expression | None:
    """Return an equivalent of the atom that compiles better, or None.

    `is_nested` says that it is inside another atom or a constraint. The equation that defines any
    new variable is appended to `definitions`.
    """
    z = atom.args[0]
    if isinstance(atom, cp.Power) and atom.p_used == 2 and isinstance(z, cp.Pnorm) and z.p == 2:
        # As a sum of squares, a QP solver takes it.
        squares = cp.sum_squares(z.args[0], axis=z.axis, keepdims=z.keepdims)
        return squares if z.args[0].is_affine() else None
    if not z.is_affine():
        return None
    if isinstance(atom, cp.QuadForm):
        # Directly in a real objective, a matrix goes to the solver whole; elsewhere we factor it.
        matrix = atom.args[1]
        if is_nested or z.is_complex() or matrix.is_complex():
            gram = matrix if isinstance(matrix, Gram) else Gram(matrix.args[0])
            return cp.sum_squares(gram.root @ z)
        return None
    if isinstance(atom, cp.abs | cp.norm1 | cp.norm_inf) and z.is_real():
        entries = sum(constant.value.size for constant in z.constants())
        if z.size > 1 and entries > _DENSE_ROW * z.size:
            name = cp.Variable(z.shape)
            definitions.append(name == z)
            return with_args(atom, [name])
    return None
