"""Judge a point, and perhaps multipliers, that came from another program.

Our own search gives the bounds on the optimum. The given point is a claim, which the judge compares
with them. Given multipliers, with NaN where one is missing, are completed to a point of the dual.
They come as a list for each block (stack of constraints) of the model.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.conic.compiled_problem import Side
from duality.derive.raw_dual import RawDual
from duality.judge.checks import CHECK_NAMES, Check, gap_checks, unmeasured, worst
from duality.judge.claims import Nearness, claim_of, claim_scale
from duality.judge.evidence import Basis, Evidence
from duality.judge.feasibility import distance, largest
from duality.judge.points import DualPoint, PrimalDualPair, PrimalPoint
from duality.judge.verdict import Fault, Verdict, decide
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.internals import Inequality
from duality.model.names import atom_name
from duality.model.spaces import complete, project, space_text
from duality.model.standard_form import Model
from duality.model.tolerances import EPSILON, ROUNDING
from duality.model.trees import Substitution, variables_in
from duality.model.values import Point
from duality.paper.typeset.document import figure
from duality.report.results import row_name
from duality.runtime.deadline import Deadline
from duality.search.primal_dual.model_prover import value_of
from duality.search.primal_dual.nearest_point import nearness
from duality.search.primal_dual.outcome import Outcome
from duality.search.primal_dual.outcome_report import gap_words
from duality.search.primal_dual.repair import without_noise


def with_auxiliaries(model: Model, point: Point, budget: Budget) -> Point:
    """Return the user's point, with the best values for the variables that atoms added.

    Those of a robust counterpart are optimized first and alone, since the point may violate the
    user's constraints.
    """
    if model.counterparts and not model.inlined:
        own = [block.constraint for block in model.blocks if block.sources[0].position is None]
        values = (al.scale(1 if c.kind == "supremum" else -1, v) for c, v in model.counterparts)
        point = _minimized(al.add(*map(al.total, values)), own, point, budget)
    constraints = [block.constraint for block in model.blocks]
    if all(variable.id in point for variable in model.variables):
        return point
    point = _minimized(model.sense * model.objective, constraints, point, budget)
    return {**complete({}, model.variables), **point}


def _minimized(
    objective: cp.Expression, constraints: Sequence[cp.Constraint], point: Point, budget: Budget
) -> Point:
    """Extend the point by minimizing over the variables of this problem that it lacks."""
    variables = variables_in(objective, *(arg for each in constraints for arg in each.args))
    if not (free := [variable for variable in variables if variable.id not in point]):
        return point
    fix = Substitution((v, cp.Constant(point[v.id])) for v in variables if v.id in point)
    own = [each for each in map(fix.constraint, constraints) if variables_in(*each.args)]
    side = Side("auxiliary", cp.Problem(cp.Minimize(fix(objective)), own))
    return {**next(budget.points(side, free), complete({}, free)), **point}


def _completions(
    raw: RawDual, primal: PrimalPoint, given: Sequence[Sequence[Array]], budget: Budget
) -> list[Point]:
    """Return dual points that keep the given multipliers, and minimize the gap at this point."""
    if budget.is_spent:
        return []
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
    charge = 10 * max(1.0, primal.size)
    terms = [raw.objective]
    for each in raw.equations:
        at_point = al.inner(cp.Constant(primal.values(each.coordinates)), each.residual)
        parts = al.real_parts(each.residual)
        terms += [at_point, *(-charge * cp.sum(cp.abs(part)) for part in parts)]
    problem = cp.Problem(
        cp.Maximize(cp.sum(cp.hstack(terms))), [*pins, *cones, *raw.side_constraints]
    )
    return list(
        islice(budget.points(Side("missing multipliers", problem), raw.variables, tries=2), 2)
    )


def _as_given(raw: RawDual, point: Point, given: Sequence[Sequence[Array]]) -> DualPoint:
    """Return the dual point with the given multipliers in place of its own."""
    point = dict(point)
    for multiplier, parts in zip(raw.multipliers, given, strict=True):
        for variable, part in zip(multiplier.parts, parts, strict=True):
            point[variable.id] = project(
                variable, np.where(np.isnan(part), point[variable.id], part)
            )
    return DualPoint(raw, point)


def _sign_hints(
    model: Model, given: Sequence[Sequence[Array]], ours: DualPoint | None
) -> list[str]:
    """Return a note on multipliers whose sign seems to follow another convention."""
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
    names = ", ".join(flipped[:5]) + (f" and {len(flipped) - 5} more" if len(flipped) > 5 else "")
    return [
        f"The sign of the multiplier looks flipped on {names}. Here a <= b and a == b add "
        "m·(a − b) to the objective that is minimized, a >= b adds m·(b − a), and m >= 0 on both "
        "kinds of inequality. For d(optimum)/d(right side), give the convention as shadow."
    ]


def judge_given(
    reference: Outcome,
    point: Point,
    given: Sequence[Sequence[Array]] | None,
    budget: Budget,
    is_lagrangian: bool = True,
    scale: float | None = None,
) -> Outcome:
    """Return the outcome for a point and any multipliers. `reference` is our own search's.

    `is_lagrangian` says that the user gave the multipliers in our convention. `scale` is the unit
    of errors in value, if the objective has a fixed one, as a logarithm does.
    """
    pool, tol = reference.pool, budget.tol
    raw, model, before = pool.raw, pool.raw.model, len(budget.runs)
    primal = PrimalPoint(model, complete(point, model.variables))
    outside = _outside_space(model, point, primal.point, tol)
    near = Nearness(False, np.inf)
    if not outside:
        near = nearness(primal, pool.primal, budget, reference.evidence.upper)
    duals = [reference.pair.dual] if reference.pair else []
    duals += [each for each in pool.dual.leading() if each not in duals]
    known = reference.evidence
    if reference.verdict is Verdict.INCONCLUSIVE:
        # The optimum is not known, so each side's best bound is used.
        known = replace(known, upper=pool.primal.best_bound(), lower=pool.dual.best_bound())
    pair, evidence = evidence_on_given(known, primal, near, duals, scale=scale)
    notes, reason = [], ""
    if given is not None:
        is_optimal = decide(evidence).verdict is Verdict.VERIFIED
        theirs = [_as_given(raw, each.point, given) for each in duals]
        pair, evidence = evidence_on_given(known, primal, near, theirs, True, scale)
        if not theirs or decide(evidence).verdict is not Verdict.VERIFIED:
            points = _completions(raw, primal, given, budget) or [each.point for each in duals[-1:]]
            points += [clean for each in points[-1:] for clean in without_noise(each)]
            theirs += [
                _as_given(raw, each, given) for each in points or [complete({}, raw.variables)]
            ]
            pair, evidence = evidence_on_given(known, primal, near, theirs, True, scale)
        if is_lagrangian and decide(evidence).verdict is not Verdict.VERIFIED:
            notes += _sign_hints(model, given, duals[0] if duals else None)
        if is_optimal and decide(evidence).verdict is Verdict.INCONCLUSIVE:
            reason = "the point is optimal, but the multipliers that were given do not certify it."
    if near.is_feasible and evidence.lower and np.isfinite(evidence.lower.value):
        excess = max(primal.value - evidence.lower.value, 0)
        notes.append(f"The point's value is within {excess:.3g} of the optimum.")
    return Outcome(
        evidence,
        pool,
        (*reference.runs, *budget.runs[before:]),
        pair,
        given=primal,
        notes=tuple(notes),
        reason=reason or given_summary(evidence, primal, outside),
    )


def evidence_on_given(
    known: Evidence,
    primal: PrimalPoint,
    near: Nearness,
    duals: Sequence[DualPoint],
    are_given: bool = False,
    scale: float | None = None,
) -> tuple[PrimalDualPair | None, Evidence]:
    """Return the given point paired with the best of `duals`, and the evidence on it.

    `known` has our own bounds, and `near` says whether the point is feasible. `are_given` says that
    the dual points hold the user's multipliers.
    """
    upper, lower, tol = known.upper, known.lower, known.tol
    scale = scale or claim_scale(primal, known, next(filter(DualPoint.bound, duals), None))
    claim = claim_of(primal, near)
    pairs = (PrimalDualPair(primal, dual) for dual in duals)
    pair, checks = min(
        ((each, each.checks(tol, True, scale if lower else None)) for each in pairs),
        key=lambda both: (largest(both[0].dual.coarse_violations) > tol, worst(both[1])),
        default=(None, unmeasured(tol)),
    )
    is_lost_in_rounding = pair is None or 10 * pair.rounding_error > tol * scale
    if is_lost_in_rounding and lower and lower.basis is Basis.EXACT and not are_given:
        # Rounding hides the point's value, so the prover computes it with the variables fixed.
        exact = value_of(primal, Deadline.after(10.0)) if np.isfinite(lower.value) else None
        if exact is not None:
            claim, gap = claim_of(primal, near, exact), (exact.value - lower.value) / scale
            checks = dict.fromkeys(CHECK_NAMES, Check(abs(gap), tol)) | gap_checks(gap, tol)
            checks["dual_feasibility"] = Check(0.0, tol)
    # A dual point that is feasible to rounding bounds this point only to the rounding of its terms.
    if pair and lower and lower.basis is not Basis.EXACT and claim.value < lower.low < np.inf:
        is_explained = lower.low - claim.value <= ROUNDING / EPSILON * pair.rounding_error
        is_far_below = lower.low - claim.value > tol * scale
        lower = None if is_far_below and (is_explained or primal.bound()) else lower
    checks["primal_feasibility"] = Check(near.distance, tol)
    evidence = Evidence(tol=tol, scale=scale, checks=checks, upper=upper, lower=lower, claim=claim)
    return pair, evidence


def _outside_space(model: Model, point: Point, inside: Point, tol: float) -> str:
    for v in model.variables:
        if distance({v.id: point[v.id]}, inside) > tol:
            return f"{v.name()} is not {space_text(v).strip()}"
    return ""


def given_summary(evidence: Evidence, primal: PrimalPoint, violation: str = "") -> str:
    """Return the verdict on a given point as a sentence, or "" if there is nothing to say."""
    decision, sense = decide(evidence), primal.model.sense
    assert evidence.claim is not None
    value = figure(sense * evidence.claim.value)
    if decision.fault is Fault.INFEASIBLE:
        return f"the point is infeasible: {violation or _worst_violation(primal)}."
    if decision.fault is Fault.NO_OPTIMUM:
        kind = decide(replace(evidence, claim=None)).verdict
        return f"no point is optimal: a checked ray shows the problem {kind}."
    if decision.fault is Fault.BEATEN and evidence.upper:
        better = figure(sense * evidence.upper.value)
        return f"the point is not optimal: its value is {value}, and a feasible point has {better}."
    if decision.fault is Fault.BEYOND_OPTIMUM and evidence.lower:
        return (
            f"the point is infeasible: its value {value} is beyond the optimum "
            f"{figure(sense * evidence.lower.value)}, which it reaches because "
            f"{_worst_violation(primal)}."
        )
    if decision.verdict is Verdict.VERIFIED:
        return f"the point is optimal, with value {value} and {gap_words(evidence)}."
    if evidence.claim.is_feasible is None:
        return "no feasible point was found near this one, and none was ruled out."
    return ""


def _worst_violation(primal: PrimalPoint) -> str:
    """Say which row the point violates most, relative to its size, and by how much."""
    model, violations = primal.model, primal.coarse_violations
    found = []
    for i, source in model.sources:
        rows = source.extract(violations[i])
        if np.size(rows):
            found.append((float(np.max(rows)), i, source, int(np.argmax(rows))))
    outside = [float(np.max(each, initial=0.0)) for each in violations[len(model.blocks) :]]
    worst = max((each[0] for each in found), default=0.0)
    if max(outside, default=0.0) > worst:
        atom, _ = model.domain[np.argmax(outside)]
        return f"it lies outside the domain of {atom_name(type(atom))}"
    if not worst:
        is_finite = np.isfinite(primal.value)
        return (
            "no feasible point lies near it" if is_finite else "the objective is not finite there"
        )
    _, i, source, place = max(found, key=lambda each: each[0])
    missed = source.extract(primal.misses(model.blocks[i].constraint))
    name = row_name(source.label, np.shape(missed), place, source.names)
    return f"it violates {name} by {np.ravel(missed)[place]:.3g}"
