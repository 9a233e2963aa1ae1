"""Rewriting a private problem into one that CVXPY compiles faithfully."""

from collections.abc import Sequence

import cvxpy as cp
from cvxpy.atoms.elementwise.power import Power
from cvxpy.atoms.pnorm import Pnorm

from duality.model.domains import domain
from duality.model.internals import with_args
from duality.model.quadratic import Gram
from duality.model.trees import Substitution, is_linear_atom, nodes, variables_in


def lower(problem: cp.Problem) -> cp.Problem:
    """The same problem, with its constraints first and in order."""
    objective = problem.objective.expr
    args = [arg for constraint in problem.constraints for arg in constraint.args]
    inside = [a for node in nodes(objective) if not is_linear_atom(node) for a in node.args]
    # Directly in a real objective, a matrix goes to the solver whole; elsewhere it is factored.
    factored = {id(node) for node in nodes(*inside, *args)}
    forms = [node for node in nodes(objective, *args) if isinstance(node, cp.QuadForm)]

    def rebuild(node: cp.Expression, new: Sequence[cp.Expression]) -> cp.Expression:
        if isinstance(node, cp.QuadForm):
            gram = node.args[1] if isinstance(node.args[1], Gram) else Gram(node.args[1].args[0])
            is_complex = any(arg.is_complex() for arg in new)
            if (is_complex or id(node) in factored) and new[0].is_affine():
                return cp.sum_squares(gram.root @ new[0])
        if isinstance(node, Power) and node.p_used == 2 and _is_euclidean(norm := new[0]):
            return cp.sum_squares(norm.args[0], axis=norm.axis, keepdims=norm.keepdims)
        return with_args(node, new)

    wraps = {id(form.args[1]): form.args[1] for form in forms if not form.is_constant()}
    pairs = [(wrap, cp.psd_wrap(wrap.args[0])) for wrap in wraps.values()]
    # ‖z‖² becomes a sum of squares, which a QP solver takes. A fresh norm gets its user rebuilt.
    squared = (node.args[0] for node in nodes(objective, *args) if isinstance(node, Power))
    pairs += [(norm, with_args(norm, norm.args)) for norm in squared if _is_euclidean(norm)]
    rewrite = Substitution(pairs, rebuild)
    constraints = [rewrite.constraint(each) for each in problem.constraints]
    # CVXPY's cones for some exponents, such as 4/3, leave out the domain that it documents.
    constraints += [
        rewrite.constraint(implied)
        for atom, implied in domain(objective, *args)
        if isinstance(atom, Power) and atom.p_used > 1 and atom.args[0].is_affine()
    ]
    if not any(variables_in(*each.args) for each in constraints):
        # The matrix form needs at least one constraint.
        constraints.append(cp.Variable() == 0)
    return cp.Problem(type(problem.objective)(rewrite(objective)), constraints)


def _is_euclidean(node: cp.Expression) -> bool:
    return bool(isinstance(node, Pnorm) and node.p == 2 and node.args[0].is_affine())
