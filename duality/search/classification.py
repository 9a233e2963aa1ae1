"""Which family a problem belongs to, and so which method it gets."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

import cvxpy as cp

from duality.model.build import build_model
from duality.model.convexity import require_convex
from duality.model.internals import Equality, Inequality
from duality.model.nonlinear_problem import NonlinearProblem
from duality.model.standard_form import Block, Model
from duality.runtime.errors import DualityError, NotConvexError, UnsupportedError
from duality.search.families import Convex, Family, Functions, Geometric, Integer, Local, Quadratic
from duality.search.geometric.geometric_program import GeometricProgram
from duality.search.geometric.log_form import LogForm
from duality.search.quadratic.matrices import (
    QuadraticProblem,
    as_polynomials,
    entries_of,
    quadratic_forms,
)
from duality.search.quadratic.shor import MAX_ORDER, ShorDual
from duality.search.smooth.expression_problem import ExpressionProblem, obstacle, with_domains
from duality.search.smooth.local_verdict import MAX_SMOOTH_VARIABLES
from duality.search.user_input import model_of

#: The last is a model of Pyomo or PuLP, whose types are not imported.
Problem: TypeAlias = cp.Problem | NonlinearProblem | Any


#: The families whose problems are CVXPY's, and so have a `model`.
Modelled = Convex | Integer | Quadratic | Local


def family_of(problem: Problem, *, freeze: bool = True) -> Family:
    """The problem in its family. `freeze` is as in `classify`."""
    if isinstance(problem, NonlinearProblem):
        return Functions(problem)
    try:
        family = classify(problem, freeze=freeze)
    except NotConvexError:
        if not _is_geometric(problem):
            raise
        return Geometric(GeometricProgram(LogForm.of(problem)), None, problem)
    if isinstance(family, Quadratic | Local) and _is_geometric(problem):
        return Geometric(GeometricProgram(LogForm.of(problem)), family, problem)
    return family


def _is_geometric(problem: cp.Problem) -> bool:
    """Whether the problem follows the DGP rules, and not the DCP rules."""
    is_positive = all(variable.is_pos() for variable in problem.variables())
    return is_positive and problem.is_dgp() and not (problem.is_dcp() or problem.is_mixed_integer())


def classify(problem: cp.Problem, *, freeze: bool = True) -> Modelled:
    """A CVXPY problem's family. Without `freeze`, a convex one keeps its parameters symbolic."""
    try:
        return Convex(model_of(problem, freeze=freeze), problem)
    except NotConvexError as error:
        refusal = error
    if freeze or not problem.parameters():
        try:
            model = build_model(problem, freeze=True, convex=False)
        except NotConvexError:
            raise refusal from None
        return _nonconvex(model, problem, refusal)
    # The parameters' values may be all that the DCP rules lack, and a dual must hold for any.
    with suppress(DualityError):
        if not isinstance(frozen := classify(problem), Convex):
            return frozen
    raise refusal


def _nonconvex(model: Model, problem: cp.Problem, refusal: NotConvexError) -> Modelled:
    """The first family that takes the model. `refusal` says why it is not convex."""
    if model.integers and is_piecewise_linear(model):
        return Integer(_with_unit_box(model), problem)
    size, why_not_smooth = sum(variable.size for variable in model.variables), obstacle(model)
    if why_not_smooth is None and size > MAX_SMOOTH_VARIABLES:
        why_not_smooth = f"it has {size:,} variables, past the limit of {MAX_SMOOTH_VARIABLES}"
    if why_not_smooth is None and _are_integers_boolean(model):
        squared, notes = as_polynomials(model)
        forms = quadratic_forms(squared)
        if forms is not None and size <= MAX_ORDER:
            return Quadratic(
                squared, problem, ShorDual(QuadraticProblem(squared, forms)), tuple(notes)
            )
        if forms is not None and not model.integers:
            reason = f"the dual is derived for at most {MAX_ORDER} variables, and there are {size}"
            notes.append(f"{reason.capitalize()}.")
            return Local(squared, problem, QuadraticProblem(squared, forms), reason, tuple(notes))
    if model.integers:
        raise UnsupportedError(
            "with integer variables a problem must be piecewise linear, or else quadratic in at "
            f"most {MAX_ORDER} variables of which the integer ones are boolean"
        )
    if why_not_smooth is not None:
        template = f"{refusal.template}; nor can it be solved locally, since {why_not_smooth}"
        raise NotConvexError(template, refusal.expression)
    whole, reason = with_domains(model), f"{refusal}, and it is not quadratic"
    labels = ", ".join(dict.fromkeys(block.label for block in whole.blocks[len(model.blocks) :]))
    note = f"CVXPY defines x³ for x ≥ 0 only, and so on. That adds these constraints: {labels}."
    return Local(whole, problem, ExpressionProblem(whole), reason, (note,) if labels else ())


def is_piecewise_linear(model: Model) -> bool:
    """Whether the model is an LP once its maxima and norms are written out, integers aside."""
    try:
        require_convex(model.objective, model.sense, model.blocks)
    except NotConvexError:
        return False
    is_plain = all(isinstance(block.constraint, Inequality | Equality) for block in model.blocks)
    is_real = not any(root.is_complex() for root in (*model.roots, *model.variables))
    return is_plain and is_real and not model.inlined and all(r.is_pwl() for r in model.roots)


def _are_integers_boolean(model: Model) -> bool:
    integers, booleans = (sum(len(p) for _, p in each) for each in (model.integers, model.booleans))
    return integers == booleans


def _with_unit_box(model: Model) -> Model:
    blocks = []
    for variable, places in model.booleans:
        entries = entries_of(variable, places)
        for side, bound in ("lower", entries >= 0), ("upper", entries <= 1):
            blocks.append(Block.of(bound, f"boolean {side} bound of {variable.name()}"))
    return replace(model, blocks=(*model.blocks, *blocks))
