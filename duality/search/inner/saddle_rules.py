"""Rules that show an expression concave in the inner variables and convex in the outer ones.

They are written for a supremum; for an infimum the two words change places. Parameters, called
stand-ins, take the place of the outer variables. The expression must be linear in those: each is a
term, or a factor of one.
"""

from collections.abc import Hashable, Sequence

import cvxpy as cp

from duality.model.atom_domains import domain
from duality.model.internals import Inequality
from duality.model.outer_variables import restore_outer, stand_ins
from duality.model.trees import Substitution, nodes, structure, unwrapped, variables_in
from duality.runtime.errors import NotConvexError


def require_saddle(
    expression: cp.Expression, constraints: Sequence[cp.Constraint], curvature: str
) -> None:
    """Refuse an expression that lacks this curvature in the outer variables, for fixed inner ones.

    The error holds the smallest subexpression that is at fault, in the user's variables.
    """
    restore, everything = restore_outer(expression), nodes(expression)
    inner = [(each, _parameter(each)) for each in variables_in(expression)]
    outer = [(each, cp.Variable(each.shape)) for each in stand_ins(expression)]
    linear = Substitution([*inner, *outer])
    if (node := next((n for n in everything if not linear(n).is_affine()), None)) is not None:
        raise NotConvexError(
            "inner and outer variables may meet only in a sum or a product, of which one factor is "
            "in the inner variables and one in the outer; {} is neither",
            restore(node),
        )
    if all(isinstance(each.outer, cp.Variable) for each, _ in outer):
        return
    known = _nonnegative(expression, constraints)
    weights = [(n, _parameter(n, True)) for n in everything if structure(n) in known]
    signed = Substitution([*inner, *weights, *((each, each.signed) for each, _ in outer)])
    if not getattr(signed(expression), f"is_{curvature}")():
        unknown = (
            n for n in everything if not signed(n).is_convex() and not signed(n).is_concave()
        )
        raise NotConvexError(
            f"the expression must be {curvature} in the outer variables, and by the DCP rules {{}} "
            "is not. A weight on a nonlinear term needs a sign: declare it nonneg, or add the "
            "constraint that it is >= 0",
            restore(next(unknown, expression)),
        )


def is_saddle(problem: cp.Problem) -> bool:
    """Return whether the objective of a problem with stand-ins follows these rules."""
    curvature = "convex" if isinstance(problem.objective, cp.Maximize) else "concave"
    try:
        require_saddle(problem.objective.expr, problem.constraints, curvature)
    except NotConvexError:
        return False
    return not stand_ins(*(arg for each in problem.constraints for arg in each.args))


def _parameter(node: cp.Expression, is_nonneg: bool = False) -> cp.Parameter:
    if is_nonneg or node.is_nonneg():
        return cp.Parameter(node.shape, nonneg=True)
    return cp.Parameter(node.shape, nonpos=bool(node.is_nonpos()))


def _nonnegative(expression: cp.Expression, constraints: Sequence[cp.Constraint]) -> set[Hashable]:
    """The inner expressions that a constraint, a bound or an atom's domain holds at 0 or above."""
    roots = [expression, *(arg for each in constraints for arg in each.args)]
    rows = [*constraints, *(each for _, each in domain(*roots))]
    rows += [each for variable in variables_in(*roots) for each in variable.domain]
    bounded = [each.args[0] for each in rows if isinstance(each, cp.NonNeg)]
    bounded += [c.args[1] for c in rows if isinstance(c, Inequality) and c.args[0].is_nonneg()]
    return {structure(unwrapped(each)) for each in bounded if not stand_ins(each)}
