"""Why strong duality holds or fails: Slater's condition, a true gap, or an optimum not attained."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from duality.convex.outcome import Outcome
from duality.convex.search import Search
from duality.convex.slater import find_interior
from duality.derive.derivation import Derivation, derive_dual
from duality.model.build import build_model
from duality.model.spaces import complete
from duality.model.values import Point
from duality.optimality.points import (
    DualPoint,
    PrimalDualPair,
    PrimalPoint,
    into_cones,
    without_noise,
)
from duality.optimality.tolerances import CLEAR_GAP, LENIENT_FLOOR
from duality.optimality.verdict import Verdict
from duality.render.document import figure
from duality.solve.budget import Budget
from duality.solve.faces import NOISE, Empty, capped, reduce_faces
from duality.solve.run import Run
from duality.solve.side import Side, quietly


def examine(derivation: Derivation, budget: Budget) -> Outcome:
    """The search, and then the reason for what it found."""
    search = Search(derivation, budget)
    outcome = search.run()
    if outcome.verdict in (Verdict.INFEASIBLE, Verdict.UNBOUNDED):
        return outcome
    more = replace(budget, runs=[])
    interior = find_interior(derivation.model, more)
    if outcome.verdict is Verdict.INCONCLUSIVE and not interior.holds:
        outcome = _by_facial_reduction(
            replace(outcome, interior=interior), derivation, search.sides, more
        )
    elif outcome.verdict is Verdict.INCONCLUSIVE and any(
        map(outcome.evidence.believes, outcome.evidence.primals)
    ):
        note = "Slater's condition rules out a duality gap, so what remains is the solvers' error"
        outcome = replace(outcome, notes=(*outcome.notes, f"{note}, or an optimum at infinity."))
    if outcome.balance is not None and _improves_outward(outcome.balance.primal, budget.tol):
        note = "The value still improves as the point moves outward, so the optimum is not attained"
        outcome = replace(outcome, notes=(*outcome.notes, f"{note} at any point near this one."))
    return replace(outcome, runs=(*outcome.runs, *more.runs), interior=interior)


def _improves_outward(point: PrimalPoint, tol: float) -> bool:
    """Whether the largest entries can be doubled twice, with a gain each time."""
    size, value = point.gauge.size, point.value
    if size <= 5:
        return False
    for factor in (2, 4):
        moved = {k: np.where(np.abs(x) > size / 2, factor * x, x) for k, x in point.point.items()}
        further = PrimalPoint(point.model, moved, tol)
        if further.error > tol or further.value > value or (factor == 2 and further.value == value):
            return False
        value = further.value
    return True


@dataclass(frozen=True, eq=False)
class _Optimum:
    """One side's optimal point, found on its reduced form; None when that side is infeasible."""

    point: PrimalPoint | DualPoint | None


def _optimum(
    side: Side, measure: Callable[[Point], PrimalPoint | DualPoint], budget: Budget
) -> _Optimum | None:
    if side.form is None:
        only = measure({})
        return _Optimum(only if only.error <= NOISE else None)
    start = time.monotonic()
    run = Run(f"facial reduction: {side.name}", "CLARABEL", {}, "finished", 0.0)
    try:
        with quietly():
            reduced = reduce_faces(side.form, budget.deadline)
    except Empty:
        budget.runs.append(replace(run, time=time.monotonic() - start, finding="no feasible point"))
        return _Optimum(None)
    if reduced is None:
        return None
    budget.runs.append(
        replace(run, time=time.monotonic() - start, finding=f"faces: {reduced.rounds}")
    )
    model = build_model(reduced.problem(), freeze=True)
    outcome = Search(derive_dual(model), replace(budget, solver=None, runs=[]), rungs=4).run()
    budget.runs += [
        replace(each, side=f"reduced {side.name}: {each.side}") for each in outcome.runs
    ]
    if outcome.verdict is Verdict.INFEASIBLE:
        return _Optimum(None)
    if outcome.verdict is not Verdict.VERIFIED or outcome.balance is None:
        return None
    x = reduced.lift(outcome.balance.primal.point[model.variables[0].id])
    point = side.point_at(x)
    found = min(map(measure, [point, *without_noise(point)]), key=lambda each: each.error)
    return _Optimum(found) if found.error <= 10 * NOISE else None


def _by_facial_reduction(
    outcome: Outcome, derivation: Derivation, sides: tuple[Side, Side], budget: Budget
) -> Outcome:
    raw, model, tol = derivation.raw, derivation.model, budget.tol
    primal = _optimum(
        sides[0],
        lambda p: PrimalPoint(model, complete(p, model.variables), tol, LENIENT_FLOOR),
        budget,
    )
    if primal is None:
        return outcome
    if not isinstance(primal.point, PrimalPoint):
        reason = (
            "facial reduction finds no feasible point, yet no ray proves it: the problem looks "
            "weakly infeasible, and points come arbitrarily close to feasible."
        )
        return replace(outcome, reason=reason)
    dual = _optimum(
        sides[1],
        lambda p: DualPoint(raw, into_cones(raw, derivation.raw_point(p)), tol, LENIENT_FLOOR),
        budget,
    )
    lower, upper = (
        -np.inf if dual is None or dual.point is None else dual.point.value,
        primal.point.value,
    )
    # An objective of 0 has d* = 0 too, at multipliers of 0.
    clear = CLEAR_GAP * (primal.point.objective_size(1.0) or np.inf)
    shown = [
        figure(model.sense * (v if abs(v) >= NOISE * clear else 0.0), 7) for v in (upper, lower)
    ]
    if dual is not None and upper - lower > clear:
        balance = (
            PrimalDualPair(primal.point, dual.point) if isinstance(dual.point, DualPoint) else None
        )
        reason = f"strong duality fails: p* = {shown[0]} and d* = {shown[1]}."
        return replace(
            outcome,
            verdict=Verdict.GAP,
            balance=balance,
            given=primal.point,
            values=(upper, lower),
            reason=reason,
        )
    evidence = outcome.evidence
    if budget.solver is None:
        # With no solver named, the reduced problems' answers are candidates like any other.
        evidence.add_primal(primal.point.point)
        if dual is not None and dual.point is not None:
            evidence.add_dual(dual.point.point)
        if evidence.passes():
            return replace(outcome, verdict=Verdict.VERIFIED, balance=evidence.best())
    has_failed = outcome.interior is not None and outcome.interior.holds is False
    slater = "fails" if has_failed else "was not shown to hold"
    reason = f"Slater's condition {slater}. By facial reduction p* = {shown[0]}"
    bounds = (each.value for each in evidence.duals if evidence.believes(each))
    if dual is None and upper - max(bounds, default=-np.inf) > clear:
        return replace(outcome, reason=f"{reason}, but d* was not settled.")
    cause = (
        "the dual optimum is not attained, so no multiplier exists"
        if _is_unattained(sides[1], model.sense * upper, budget)
        else "either the dual optimum is not attained, or the solvers fall short of it"
    )
    return replace(outcome, reason=f"{reason} and no gap shows, but {cause}.")


def _is_unattained(side: Side, value: float, budget: Budget) -> bool:
    """Whether facial reduction shows that no feasible point of this side reaches the value."""
    if side.form is None or side.form.P.nnz:
        return False
    level = side.level_of(value)
    try:
        with quietly():
            reduce_faces(capped(side.form, level if abs(level) > NOISE else 0.0), budget.deadline)
    except Empty:
        return True
    return False
