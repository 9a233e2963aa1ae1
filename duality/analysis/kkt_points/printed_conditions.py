"""Choose how a problem's KKT conditions are written: in its own scalar formulas, or in matrices."""

from contextlib import suppress

import cvxpy as cp

from duality.formats.problems.imported import imported
from duality.model.build import build_model
from duality.model.graph.atom import GraphAtom
from duality.model.names import entry_names
from duality.model.trees import nodes
from duality.paper.kkt_matrices import ConvexConditions, SmoothConditions
from duality.paper.writer import DisplayedFormulas
from duality.runtime.errors import InputError, UnsupportedError
from duality.search.smooth.smooth_atoms import why_not_differentiable
from duality.search.user_input import inner_model

#: A model with named columns is written entry by entry if it has at most this many.
_FEW = 20
_KINKS = "These conditions apply away from the kinks."
_STEP = "step(u) is 1 for u > 0, and 0 for u < 0."
Printed = tuple[DisplayedFormulas, tuple[str, ...]]


def printed_conditions(problem: cp.Problem, in_scalars: bool = False) -> Printed:
    """Return the conditions, and the sentences that follow them."""
    if in_scalars or _reads_as_scalars(problem):
        # A parameter with no value, or a large model, has no scalar form.
        with suppress(InputError, UnsupportedError):
            return _in_scalars(problem)
    convex = ConvexConditions(inner_model(problem)) if problem.is_dcp() else None
    if not convex or not all(term.conjugate.tangents for term in convex.derivation.raw.terms):
        with suppress(UnsupportedError):
            model = (
                inner_model(problem) if convex else build_model(problem, freeze=False, convex=False)
            )
            return SmoothConditions(model).conditions(), ()
    if convex:
        names = ", ".join(convex.derivation.raw.fallbacks)
        remark = f"The conditions on the subgradient of {names}, from its conic form, are left out."
        return convex.conditions(), (remark,) if names else ()
    try:
        return _in_scalars(problem)
    except UnsupportedError as error:
        raise UnsupportedError(
            f"the problem is not convex, and its conditions cannot be written: {error}"
        ) from None


def _reads_as_scalars(problem: cp.Problem) -> bool:
    variables = problem.variables()
    roots = [problem.objective.expr, *(arg for each in problem.constraints for arg in each.args)]
    if imported(problem).as_typed or any(isinstance(each, GraphAtom) for each in nodes(*roots)):
        return True
    if sum(each.size for each in variables) > _FEW:
        return False
    is_scalar = all(each.size == 1 for each in (*variables, *problem.constraints))
    return (is_scalar or all(map(entry_names, variables))) and not why_not_differentiable(
        build_model(problem, freeze=False, convex=False)
    )


def _in_scalars(problem: cp.Problem) -> Printed:
    from duality.paper.kkt_formulas import has_kinks, scalar_conditions
    from duality.search.symbolic.forms import form_of

    _, form = form_of(problem)
    shown = DisplayedFormulas(scalar_conditions(form))
    has_steps = any("step(" in line.math.text for line in shown.display.lines)
    return shown, (_KINKS,) * has_kinks(form) + (_STEP,) * has_steps
