"""Why strong duality holds or fails: Slater's condition, a true gap, or an optimum not attained.

Where the search stays open and no strictly feasible point is known, each side is reduced to a face
of its cone that has an interior. The two reduced problems then give p* and d* separately.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from duality.convex.exact import Prover
from duality.convex.faces import Empty, capped, reduce_faces
from duality.convex.outcome import Outcome
from duality.convex.pool import Pool
from duality.convex.repair import without_noise
from duality.convex.search import Search
from duality.convex.slater import find_interior, interior_at
from duality.derive.derivation import Derivation, derive_dual
from duality.host import quietly
from duality.model.build import build_model
from duality.model.spaces import complete
from duality.model.values import Point
from duality.optimality.checks import Check, unmeasured
from duality.optimality.evidence import Basis, Bound, Evidence
from duality.optimality.points import DualPoint, PrimalDualPair, PrimalPoint, scale_of
from duality.optimality.tolerances import FACE_DOUBT, FACE_NOISE
from duality.optimality.verdict import Verdict
from duality.render.document import figure
from duality.solve.budget import Budget
from duality.solve.run import Run
from duality.solve.side import Side


def search_and_explain(
    derivation: Derivation,
    budget: Budget,
    prover: Prover | None = None,
    attempts: int | None = None,
) -> Outcome:
    """The search, and then the reason for what it found. With few `attempts`, only a success."""
    more = replace(budget, runs=[])
    slater = cache(partial(find_interior, derivation.model, more))
    search = Search(derivation, budget, prover=prover, slater=slater, attempts=attempts)
    outcome = search.run()
    is_given_up = attempts is not None and outcome.verdict is Verdict.INCONCLUSIVE
    if is_given_up or outcome.verdict in (Verdict.INFEASIBLE, Verdict.UNBOUNDED):
        return outcome
    # A solve that was worth giving to QICS is not worth repeating for a wider margin.
    is_costly = any(run.solver == "QICS" for run in outcome.runs)
    known = interior_at(outcome.pool.primal.anchor) if is_costly else None
    outcome = replace(outcome, interior=(interior := known or slater()))
    if outcome.verdict is Verdict.INCONCLUSIVE and not interior.holds:
        outcome = _by_facial_reduction(outcome, derivation, search.sides, more)
    elif outcome.verdict is Verdict.INCONCLUSIVE and outcome.pool.primal.feasible():
        note = "Slater's condition rules out a duality gap, so what remains is the solvers' error"
        outcome = replace(outcome, notes=(*outcome.notes, f"{note}, or an optimum at infinity."))
    is_proved = outcome.decision.basis is Basis.EXACT
    if outcome.pair is not None and not is_proved and _improves_outward(outcome.pair.primal):
        note = "The value still improves as the point moves outward, so the optimum is not attained"
        outcome = replace(outcome, notes=(*outcome.notes, f"{note} at any point near this one."))
    return replace(outcome, runs=(*outcome.runs, *more.runs))


def _improves_outward(point: PrimalPoint) -> bool:
    """Whether the largest entries can be doubled twice, with a gain each time."""
    size, value = point.size, point.value
    if size <= 5:
        return False
    for factor in (2, 4):
        moved = {k: np.where(np.abs(x) > size / 2, factor * x, x) for k, x in point.point.items()}
        further = PrimalPoint(point.model, moved)
        is_level = factor == 2 and further.value == value
        if not further.is_feasible or further.value > value or is_level:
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
        return _Optimum(only if only.coarse_error <= FACE_NOISE else None)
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
    outcome = Search(derive_dual(model), replace(budget, solver=None, runs=[]), attempts=6).run()
    budget.runs += [
        replace(each, side=f"reduced {side.name}: {each.side}") for each in outcome.runs
    ]
    if outcome.verdict is Verdict.INFEASIBLE:
        return _Optimum(None)
    if outcome.verdict is not Verdict.VERIFIED or outcome.pair is None:
        return None
    x = reduced.lift(outcome.pair.primal.point[model.variables[0].id])
    point = side.point_at(x)
    found = min(map(measure, [point, *without_noise(point)]), key=lambda p: p.coarse_error)
    return _Optimum(found) if found.coarse_error <= 10 * FACE_NOISE else None


def _by_facial_reduction(
    outcome: Outcome, derivation: Derivation, sides: tuple[Side, Side], budget: Budget
) -> Outcome:
    raw, model, pool = derivation.raw, derivation.model, outcome.pool
    primal = _optimum(sides[0], lambda p: PrimalPoint(model, complete(p, model.variables)), budget)
    if primal is None:
        return outcome
    if not isinstance(primal.point, PrimalPoint):
        reason = (
            "facial reduction finds no feasible point, yet no ray proves it: the problem looks "
            "weakly infeasible, and points come arbitrarily close to feasible."
        )
        return replace(outcome, reason=reason)
    dual = _optimum(sides[1], lambda p: DualPoint(raw, derivation.raw_point(p)), budget)
    upper = primal.point.value
    lower = -np.inf if dual is None or dual.point is None else dual.point.value
    # An objective of 0 has d* = 0 too, at multipliers of 0.
    doubt = FACE_DOUBT * (primal.point.objective_size(1.0) or np.inf)
    shown = [
        figure(model.sense * v if abs(v) >= FACE_NOISE * doubt else 0.0, 7) for v in (upper, lower)
    ]
    if dual is not None and not _contradicted(pool, upper - doubt, lower + doubt):
        gap = _with_both_optima(outcome, primal.point, dual.point, doubt)
        if gap.verdict is Verdict.GAP:
            return replace(
                gap, reason=f"strong duality fails: p* = {shown[0]} and d* = {shown[1]}."
            )
    if budget.solver is None:
        # With no solver named, the reduced problems' answers are candidates like any other.
        pool.add_primal(primal.point.point)
        pool.primal.allows_edge = pool.primal.anchor is None
        if dual is not None and dual.point is not None:
            pool.dual.add(dual.point.point)
            pool.dual.allows_edge = pool.dual.anchor is None
        if pool.passes():
            return replace(outcome, evidence=pool.evidence(), pair=pool.best())
    has_failed = outcome.interior is not None and outcome.interior.holds is False
    slater = "fails" if has_failed else "was not shown to hold"
    reason = f"Slater's condition {slater}. By facial reduction p* = {shown[0]}"
    bounds = (each.value for each in pool.dual.points if each.coarse_error <= budget.tol)
    if dual is None and upper - max(bounds, default=-np.inf) > 2 * doubt:
        return replace(outcome, reason=f"{reason}, but d* was not settled.")
    cause = (
        "the dual optimum is not attained, so no multiplier exists"
        if _is_unattained(sides[1], model.sense * upper, budget)
        else "either the dual optimum is not attained, or the solvers fall short of it"
    )
    return replace(outcome, reason=f"{reason} and no gap shows, but {cause}.")


def _contradicted(pool: Pool, primal_floor: float, dual_ceiling: float) -> bool:
    """Whether a strictly feasible point shows that a side was reduced to too small a face."""
    upper, lower = pool.primal.best_bound(), pool.dual.best_bound()
    if upper and upper.basis is Basis.ROUNDING and upper.high < primal_floor:
        return True
    return bool(lower and lower.basis is Basis.ROUNDING and lower.low > dual_ceiling)


def _with_both_optima(
    outcome: Outcome, primal: PrimalPoint, dual: PrimalPoint | DualPoint | None, doubt: float
) -> Outcome:
    """With p* and d* as the reduced problems give them. `dual` is None where it has no point."""
    tol, pair = outcome.evidence.tol, None
    checks = unmeasured(tol)
    checks["primal_feasibility"] = Check(primal.coarse_error, tol)
    if isinstance(dual, DualPoint):
        pair = PrimalDualPair(primal, dual)
        checks = pair.checks(tol, is_given=True)
    optimum = Bound(primal.value, Basis.TOLERANCE, doubt)
    ceiling = Bound(-np.inf if dual is None else dual.value, Basis.TOLERANCE, doubt)
    evidence = Evidence(
        tol=tol,
        scale=scale_of(primal, primal.value),
        checks=checks,
        upper=optimum,
        primal_floor=optimum,
        dual_ceiling=ceiling,
    )
    values = primal.value, ceiling.value
    return replace(outcome, evidence=evidence, pair=pair, given=primal, values=values)


def _is_unattained(side: Side, value: float, budget: Budget) -> bool:
    """Whether facial reduction shows that no feasible point of this side reaches the value."""
    if side.form is None or side.form.P.nnz:
        return False
    level = side.level_of(value)
    try:
        with quietly():
            reduce_faces(
                capped(side.form, level if abs(level) > FACE_NOISE else 0.0), budget.deadline
            )
    except Empty:
        return True
    return False
