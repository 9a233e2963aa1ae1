"""Judging a point, and perhaps multipliers, that came from another program."""

from collections.abc import Sequence
from itertools import islice

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Inequality

from duality.convex.describe import worst_violation
from duality.convex.outcome import Outcome
from duality.derive.raw import RawDual
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.problem import Model
from duality.model.spaces import complete, project
from duality.model.trees import Substitution, variables_in
from duality.model.values import Point
from duality.optimality.feasibility import largest
from duality.optimality.points import (
    DualPoint,
    PrimalDualPair,
    PrimalPoint,
    into_cones,
    without_noise,
)
from duality.optimality.tolerances import LENIENT_FLOOR, ROUNDING
from duality.optimality.verdict import Verdict, judge, worst
from duality.render.document import figure
from duality.render.legend import space_text
from duality.solve.budget import Budget
from duality.solve.side import Side


def with_auxiliaries(model: Model, point: Point, budget: Budget) -> Point:
    """The user's point, with the best values for the variables that inlined atoms brought."""
    free = [variable for variable in model.variables if variable.id not in point]
    if not free:
        return point
    fix = Substitution((v, cp.Constant(point[v.id])) for v in model.variables if v.id in point)
    constraints = [fix.constraint(block.constraint) for block in model.blocks]
    own = [each for each in constraints if variables_in(*each.args)]
    problem = cp.Problem(cp.Minimize(model.sense * fix(model.objective)), own)
    return {**next(budget.points(Side("auxiliary", problem), free), complete({}, free)), **point}


def _measured(model: Model, point: Point, tol: float) -> PrimalPoint:
    """As given; or as 0, if it is all noise around 0 and has the same value."""
    given = PrimalPoint(model, point, tol, LENIENT_FLOOR)
    if given.error > tol and given.gauge.size <= tol:
        zero = PrimalPoint(model, complete({}, model.variables), tol, LENIENT_FLOOR)
        scale = max(abs(zero.value), min(1.0, zero.objective_size(1.0)))
        if zero.error <= tol and abs(given.value - zero.value) <= tol * scale:
            return zero
    return given


def _completions(
    raw: RawDual, primal: PrimalPoint, given: Sequence[Sequence[Array]], budget: Budget
) -> list[Point]:
    """Values for all that was not given, which close the gap at this point as far as it can be."""
    pins, cones = [], []
    for block, multiplier, parts in zip(raw.model.blocks, raw.multipliers, given, strict=True):
        for variable, part in zip(multiplier.parts, parts, strict=True):
            known = np.flatnonzero(~np.isnan(part).ravel(order="F"))
            values = part.ravel(order="F")[known]
            values = np.maximum(values, 0) if isinstance(block.constraint, Inequality) else values
            pins += [al.flat(variable)[known] == values] if len(known) else []
        if multiplier.cone is not None and np.isnan(parts[0]).any():
            cones.append(multiplier.cone)
    # This is f(x) less the Fenchel–Young and complementarity terms, less a charge on residuals.
    charge = 10 * max(1.0, primal.gauge.size)
    terms = [raw.objective]
    for each in raw.equations:
        at_point = al.inner(cp.Constant(primal.values(each.coordinates)), each.residual)
        parts = (
            [each.residual]
            if each.residual.is_real()
            else [cp.real(each.residual), cp.imag(each.residual)]
        )
        terms += [at_point, *(-charge * cp.sum(cp.abs(part)) for part in parts)]
    problem = cp.Problem(
        cp.Maximize(cp.sum(cp.hstack(terms))), [*pins, *cones, *raw.side_constraints]
    )
    return list(
        islice(budget.points(Side("missing multipliers", problem), raw.variables, tries=2), 2)
    )


def _as_given(
    raw: RawDual, point: Point, given: Sequence[Sequence[Array]], tol: float
) -> DualPoint:
    point = into_cones(raw, point)
    for multiplier, parts in zip(raw.multipliers, given, strict=True):
        for variable, part in zip(multiplier.parts, parts, strict=True):
            point[variable.id] = project(
                variable, np.where(np.isnan(part), point[variable.id], part)
            )
    return DualPoint(raw, point, tol, LENIENT_FLOOR)


def _sign_hints(
    model: Model, given: Sequence[Sequence[Array]], ours: DualPoint | None
) -> list[str]:
    flipped = []
    for i, source in model.sources:
        theirs = np.nan_to_num(source.extract(given[i][0]))
        is_signed = isinstance(model.blocks[i].constraint, Inequality)
        is_negative = is_signed and np.max(theirs) <= 1e-3 * -np.min(theirs) > 0
        if ours is not None and not is_negative:
            right = source.extract(ours.multipliers(i)[0])
            is_negative = np.linalg.norm(theirs + right) < 0.1 * np.linalg.norm(right)
        if is_negative and largest([theirs]) > 1e-6 * largest([np.nan_to_num(p[0]) for p in given]):
            flipped.append(source.label)
    if not flipped:
        return []
    names = ", ".join(flipped[:5]) + f" and {len(flipped) - 5} more" * (len(flipped) > 5)
    return [
        f"The sign of the multiplier looks flipped on {names}. Here a <= b and a == b add "
        "m·(a − b) to the objective that is minimized, a >= b adds m·(b − a), and m >= 0 on both "
        "kinds of inequality."
    ]


def judge_given(
    reference: Outcome, point: Point, given: Sequence[Sequence[Array]] | None, budget: Budget
) -> Outcome:
    """`reference` is our own search on the problem."""
    evidence, tol = reference.evidence, budget.tol
    raw, model = evidence.raw, evidence.raw.model
    inside = complete(point, model.variables)
    primal = _measured(model, inside, tol)
    ours = reference.balance.dual if reference.balance else None
    duals = [each for each in evidence.duals if evidence.believes(each)] or evidence.duals
    notes, before = [], len(budget.runs)
    bound = max((each.value for each in duals if evidence.believes(each)), default=None)
    recovered = _best(primal, duals, tol)
    if given is not None:
        points = [*(d.point for d in duals), *_completions(raw, primal, given, budget)]
        points += [clean for each in points[-1:] for clean in without_noise(each)]
        duals = [
            _as_given(raw, each, given, tol) for each in points or [complete({}, raw.variables)]
        ]
    balance = _best(primal, duals, tol)
    verdict, reason = _verdict(
        reference, primal, balance, _outside_space(model, point, inside, tol)
    )
    if verdict is not Verdict.VERIFIED and given is not None:
        notes += _sign_hints(model, given, ours)
        if verdict is Verdict.INCONCLUSIVE and _passes(reference, recovered):
            reason = "the point is optimal, but the multipliers that were given do not certify it."
    if bound is not None and primal.error <= tol:
        notes.append(
            f"The point's value is within {max(primal.value - bound, 0):.3g} of the optimum."
        )
    return Outcome(
        verdict,
        evidence,
        (*reference.runs, *budget.runs[before:]),
        balance,
        given=primal,
        notes=tuple(notes),
        reason=reason,
    )


def _best(primal: PrimalPoint, duals: Sequence[DualPoint], tol: float) -> PrimalDualPair | None:
    balances = (PrimalDualPair(primal, dual) for dual in duals)
    return min(
        balances, key=lambda each: (each.dual.error > tol, worst(judge(each, tol))), default=None
    )


def _outside_space(model: Model, point: Point, inside: Point, tol: float) -> str:
    for v in model.variables:
        if largest([point[v.id] - inside[v.id]]) > tol * largest([point[v.id]]):
            return f"{v.name()} is not {space_text(v).strip()}"
    return ""


def _passes(reference: Outcome, balance: PrimalDualPair | None) -> bool:
    """The lenient floor may be relied on only where our own, strict search agrees."""
    tol = reference.evidence.tol
    if balance is None or worst(judge(balance, tol)) > 1:
        return False
    if reference.verdict is Verdict.VERIFIED and reference.balance is not None:
        return abs(balance.primal.value - reference.balance.primal.value) <= 2 * tol * balance.scale
    primal, dual = balance.primal, balance.dual
    errors = (
        PrimalPoint(primal.model, primal.point, tol).error,
        DualPoint(dual.raw, dual.point, tol).error,
    )
    return reference.verdict is Verdict.INCONCLUSIVE and max(errors) <= tol


def _verdict(
    reference: Outcome, primal: PrimalPoint, balance: PrimalDualPair | None, outside_space: str
) -> tuple[Verdict, str]:
    evidence, tol, sense = reference.evidence, reference.evidence.tol, primal.model.sense
    value = figure(sense * primal.value)
    if outside_space or primal.error > tol:
        return (
            Verdict.REFUTED,
            f"the point is infeasible: {outside_space or worst_violation(primal)}.",
        )
    if reference.verdict in (Verdict.INFEASIBLE, Verdict.UNBOUNDED):
        return (
            Verdict.REFUTED,
            f"no point is optimal: a checked ray shows the problem {reference.verdict}.",
        )
    if _passes(reference, balance):
        return Verdict.VERIFIED, f"the point is optimal, with value {value}."
    scale = balance.scale if balance else max(1.0, abs(primal.value))
    if reference.verdict is Verdict.VERIFIED and reference.balance is not None:
        best = reference.balance.primal.value
        if best - primal.value > 2 * tol * scale:
            optimum, missed = figure(sense * best), worst_violation(primal)
            return Verdict.REFUTED, (
                f"the point is infeasible: its value {value} is beyond the optimum {optimum}, "
                f"which it reaches because {missed}."
            )
    else:
        # With no optimum to lean on, only a point that is feasible to rounding shows anything.
        sure = (
            each for each in evidence.primals if evidence.believes(each) and each.error <= ROUNDING
        )
        best = min((each.value for each in sure), default=np.inf)
    if primal.value - best > tol * scale:
        return Verdict.REFUTED, (
            f"the point is not optimal: its value is {value}, and a feasible point has "
            f"{figure(sense * best)}."
        )
    return Verdict.INCONCLUSIVE, ""
