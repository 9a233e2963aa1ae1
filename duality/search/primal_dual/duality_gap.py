"""Find out why strong duality holds or fails: Slater's condition, a gap, or weak infeasibility.

If the search is inconclusive and no strictly feasible point is known, the primal and the dual are
each reduced to a face of their cone, in exact arithmetic. The two reduced problems then bound p*
and d* separately.
"""

import time
from dataclasses import replace
from functools import cache, partial

import numpy as np

from duality.conic.budget import Budget
from duality.conic.run import Run
from duality.derive.derivation import Derivation
from duality.judge.checks import Check, gap_checks, unmeasured
from duality.judge.evidence import Basis, Bound, Evidence, negated
from duality.judge.points import DualPoint, PrimalDualPair, PrimalPoint, scale_of
from duality.judge.verdict import Verdict
from duality.model.spaces import complete
from duality.paper.typeset.document import figure
from duality.search.primal_dual.main_loop import Search
from duality.search.primal_dual.model_prover import Prover
from duality.search.primal_dual.outcome import Outcome
from duality.search.primal_dual.ray_search import dual_model
from duality.search.primal_dual.slater import find_interior, interior_at, interior_near


def search_and_explain(
    derivation: Derivation,
    budget: Budget,
    prover: Prover | None = None,
    attempts: int | None = None,
) -> Outcome:
    """Run the search, then examine Slater's condition and, if need be, the faces.

    If `attempts` limits the search and it is inconclusive, nothing more is examined.
    """
    more, prover = replace(budget, runs=[]), prover or Prover(derivation.model)
    slater = cache(partial(find_interior, derivation.model, more))
    own = prover if attempts is None else None
    search = Search(derivation, budget, prover=own, slater=slater, attempts=attempts)
    outcome = search.run()
    is_given_up = attempts is not None and outcome.verdict is Verdict.INCONCLUSIVE
    if is_given_up or outcome.verdict in (Verdict.INFEASIBLE, Verdict.UNBOUNDED):
        return outcome
    # A solve that was worth giving to QICS is not worth repeating for a wider margin.
    is_costly = any(run.solver == "QICS" for run in outcome.runs)
    known = interior_at(outcome.pool.primal.anchor) if is_costly else None
    known = known or interior_near(outcome.pool.primal, budget)
    outcome = replace(outcome, interior=(interior := known or slater()))
    if outcome.verdict is Verdict.INCONCLUSIVE and not interior.holds:
        if search.primal.is_small and not budget.is_spent:
            outcome = _reduce_to_faces(outcome, prover, more)
    elif outcome.verdict is Verdict.INCONCLUSIVE and outcome.pool.primal.feasible():
        note = "Slater's condition rules out a duality gap, so what remains is the solvers' error"
        outcome = replace(outcome, notes=(*outcome.notes, f"{note}, or an optimum at infinity."))
    is_proved = outcome.decision.basis is Basis.EXACT
    if outcome.pair is not None and not is_proved and _improves_outward(outcome.pair.primal):
        note = "The value still improves as the point moves outward, so the optimum is not attained"
        outcome = replace(outcome, notes=(*outcome.notes, f"{note} at any point near this one."))
    return replace(outcome, runs=(*outcome.runs, *more.runs))


def _improves_outward(point: PrimalPoint) -> bool:
    """Check whether the largest entries can be doubled twice, with a gain each time."""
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


def _proved_lower_bound(prover: Prover, side: str, budget: Budget) -> Bound | None:
    """Return the best proved lower bound on a side's minimum, from its face or its own dual."""
    start, floor = time.monotonic(), prover.floor(budget.deadline.share(0.5))
    finding, spent = "no face" if floor is None else "bound proved", time.monotonic() - start
    budget.runs.append(Run(f"facial reduction: {side}", "prover", {}, "finished", spent))
    budget.runs[-1] = replace(budget.runs[-1], finding=finding)
    proof = prover.result(budget.deadline.share(0.5))
    bounds = [each for each in (floor, proof and proof.lower) if each and each.value > -np.inf]
    return max(bounds, key=lambda each: each.value, default=None)


def _reduce_to_faces(outcome: Outcome, prover: Prover, budget: Budget) -> Outcome:
    """Add to the outcome what exact facial reduction shows of p*, and then of d*."""
    pool, tol = outcome.pool, budget.tol
    if (floor := _proved_lower_bound(prover, "primal", budget)) is None:
        return outcome
    if floor.value == np.inf:
        reason = (
            "no point satisfies the constraints, as facial reduction proves in exact arithmetic. "
            "No Farkas ray was found, and points may come arbitrarily close to feasible."
        )
        evidence = Evidence(tol=tol, primal_floor=floor)
        return Outcome(evidence, pool, outcome.runs, reason=reason, values=(np.inf, np.nan))
    proof = prover.result(budget.deadline)
    uppers = [each for each in (proof and proof.upper, pool.primal.best_bound()) if each]
    upper = min(uppers, key=lambda each: each.high, default=None)
    if upper is None or not isinstance(point := upper.witness, PrimalPoint):
        return outcome
    scale = scale_of(point, floor.value)
    if upper.high - floor.low > tol * scale:
        return outcome
    evidence = Evidence(tol=tol, scale=scale, upper=upper, primal_floor=floor)
    return _with_dual_optimum(outcome, evidence, point, budget)


def _with_dual_optimum(
    outcome: Outcome, evidence: Evidence, point: PrimalPoint, budget: Budget
) -> Outcome:
    """Add bounds on d* to an outcome whose p* is known, and is attained at `point`.

    The dual is reduced to a face as a problem of its own.
    """
    raw, tol = outcome.pool.raw, evidence.tol
    prover = Prover(dual_model(raw))
    ceiling, proof = (
        negated(_proved_lower_bound(prover, "dual", budget)),
        prover.result(budget.deadline),
    )
    pair, checks = None, {**unmeasured(tol), "primal_feasibility": Check(point.coarse_error, tol)}
    reached = -np.inf
    if proof is not None and proof.point is not None:
        pair = PrimalDualPair(point, DualPoint(raw, complete(proof.point.point, raw.variables)))
        checks, reached = pair.checks(tol, is_given=True), -proof.upper.value
    elif ceiling is not None:
        checks |= gap_checks((point.value - ceiling.value) / evidence.scale, tol)
    evidence = replace(evidence, checks=checks, dual_ceiling=ceiling)

    def shown(value: float) -> str:
        is_noise = abs(value) < tol * evidence.scale / 10
        return figure(0.0 if is_noise else raw.model.sense * value, 7)

    gap = replace(outcome, evidence=evidence, pair=pair, given=point)
    if gap.verdict is Verdict.GAP and ceiling is not None:
        is_known = ceiling.value == reached or ceiling.value - reached <= tol * evidence.scale
        relation = "=" if is_known else "≤" if raw.model.sense > 0 else "≥"
        both = f"p* = {shown(point.value)} and d* {relation} {shown(ceiling.value)}"
        values = point.value, ceiling.value if is_known else np.nan
        return replace(gap, reason=f"strong duality fails: {both}.", values=values)
    has_failed = outcome.interior is not None and outcome.interior.holds is False
    reason = (
        f"Slater's condition {'fails' if has_failed else 'was not shown to hold'}. By facial "
        f"reduction p* = {shown(point.value)}, but no multipliers were found that reach it, and "
        "there may be none."
    )
    return replace(outcome, reason=reason)
