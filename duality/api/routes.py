"""Which kind of problem this is, and so which method it gets."""

from contextlib import suppress
from dataclasses import dataclass, replace

import cvxpy as cp

from duality.api.inputs import model_of
from duality.errors import DualityError, NotConvexError, UnsupportedError
from duality.model.build import build_model
from duality.model.convexity import require_constraint, require_objective
from duality.model.functions import NonlinearProblem
from duality.model.internals import Equality, Inequality
from duality.model.problem import Block, Model, Source
from duality.nonconvex.nlp.expressions import ExpressionProblem, obstacle, with_domains
from duality.nonconvex.nlp.smooth import SmoothProblem
from duality.nonconvex.nlp.verification import MAX_SMOOTH_VARIABLES
from duality.nonconvex.qcqp.forms import (
    QuadraticProblem,
    as_polynomials,
    entries_of,
    quadratic_forms,
)
from duality.nonconvex.qcqp.shor import MAX_ORDER, ShorDual

Problem = cp.Problem | NonlinearProblem


@dataclass(frozen=True, eq=False)
class Integer:
    """Piecewise linear and convex, but for its integer variables."""

    model: Model


@dataclass(frozen=True, eq=False)
class Quadratic:
    shor: ShorDual
    notes: tuple[str, ...]

    @property
    def model(self) -> Model:
        return self.shor.quadratics.model


@dataclass(frozen=True, eq=False)
class Local:
    """`reason` says why it has no explicit dual."""

    model: Model
    smooth: SmoothProblem
    reason: str
    notes: tuple[str, ...]


Route = Model | Integer | Quadratic | Local


def route_of(problem: cp.Problem, *, freeze: bool) -> Route:
    """A convex problem is a Model. Any other has its parameters fixed at their present values."""
    try:
        return model_of(problem, freeze=freeze)
    except NotConvexError as error:
        refusal = error
    if not freeze and problem.parameters():
        # Their signs or values may be all that the DCP rules lack, and a dual must hold for any.
        with suppress(DualityError):
            if not isinstance(frozen := route_of(problem, freeze=True), Model):
                return frozen
        raise refusal
    model = build_model(problem, freeze=True, convex=False)
    if model.integers and is_piecewise_linear(model):
        return Integer(_with_unit_box(model))
    size = sum(variable.size for variable in model.variables)
    why_not = obstacle(model)
    why_not = why_not or (
        f"it has {size:,} variables, past the limit of {MAX_SMOOTH_VARIABLES}"
        if size > MAX_SMOOTH_VARIABLES
        else None
    )
    if why_not is None and (not model.integers or _is_boolean(model)):
        squared, notes = as_polynomials(model)
        if (forms := quadratic_forms(squared)) is not None:
            quadratics = QuadraticProblem(squared, forms)
            if size <= MAX_ORDER:
                return Quadratic(ShorDual(quadratics), tuple(notes))
            if not model.integers:
                reason = (
                    f"the dual is derived for at most {MAX_ORDER} variables, and there are {size}"
                )
                return Local(squared, quadratics, reason, (*notes, f"T{reason[1:]}."))
    if model.integers:
        raise UnsupportedError(
            "with integer variables a problem must be piecewise linear, or else quadratic in at "
            f"most {MAX_ORDER} variables of which the integer ones are boolean"
        )
    if why_not is not None:
        raise NotConvexError(
            f"{refusal.template}; nor can it be solved locally, since {why_not}", refusal.expression
        )
    whole = with_domains(model)
    labels = ", ".join(dict.fromkeys(block.label for block in whole.blocks[len(model.blocks) :]))
    note = f"CVXPY defines x³ for x ≥ 0 only, and so on. That adds these constraints: {labels}."
    return Local(
        whole,
        ExpressionProblem(whole),
        f"{refusal}, and it is not quadratic",
        (note,) * bool(labels),
    )


def is_piecewise_linear(model: Model) -> bool:
    try:
        require_objective(model.objective, model.sense)
        for block in model.blocks:
            require_constraint(block.constraint, block.label)
    except NotConvexError:
        return False
    is_plain = all(isinstance(block.constraint, Inequality | Equality) for block in model.blocks)
    is_real = not any(root.is_complex() for root in (*model.roots, *model.variables))
    return is_plain and is_real and not model.inlined and all(r.is_pwl() for r in model.roots)


def _is_boolean(model: Model) -> bool:
    integers, booleans = (sum(len(p) for _, p in each) for each in (model.integers, model.booleans))
    return integers == booleans


def _with_unit_box(model: Model) -> Model:
    blocks = []
    for variable, places in model.booleans:
        entries = entries_of(variable, places)
        for side, bound in ("lower", entries >= 0), ("upper", entries <= 1):
            source = Source(f"boolean {side} bound of {variable.name()}", None, entries.shape)
            blocks.append(Block(bound, (source,)))
    return replace(model, blocks=(*model.blocks, *blocks))
