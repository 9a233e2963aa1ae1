"""Combine the floating-point result with an exact proof. If they disagree, the proof wins.

`found` is the outcome of the search in floats, and `exact` the outcome from the proof alone.
"""

from dataclasses import replace

import numpy as np

from duality.conic.budget import Budget
from duality.derive.raw_dual import RawDual, derive
from duality.judge.checks import CHECK_NAMES, as_checks, failures
from duality.judge.evidence import Evidence
from duality.judge.feasibility import largest
from duality.judge.points import DualPoint, PrimalDualPair, scale_of
from duality.judge.rays import Descent
from duality.judge.verdict import Verdict
from duality.model.spaces import complete
from duality.model.standard_form import Block, Model
from duality.model.tolerances import EPSILON, LAST_BITS
from duality.paper.typeset.document import figure
from duality.runtime.deadline import Deadline
from duality.search.primal_dual.model_prover import Proved, Prover
from duality.search.primal_dual.outcome import Outcome
from duality.search.primal_dual.ray_search import dual_model, feasibility_model, ray_problem


def with_proof(found: Outcome, proof: Proved | None, budget: Budget) -> Outcome:
    """Return the outcome, as the proof confirms, settles or overrules it.

    Exception: if the certificate's relative error is within LAST_BITS, keep its verdict and add a
    note.
    """
    exact = None if proof is None else _outcome_from_proof(found, proof)
    if proof is None or exact is None:
        return found
    if exact.verdict is Verdict.INCONCLUSIVE:
        is_overruled = _contradicts(found.evidence, proof) and not _is_off_by_last_bits(found)
        return exact if is_overruled else found
    if exact.verdict is found.verdict and _agree(found.evidence, exact.evidence):
        evidence = replace(found.evidence, upper=exact.evidence.upper, lower=exact.evidence.lower)
        confirmed = replace(found, evidence=evidence, values=found.values or exact.values)
        if confirmed.verdict is found.verdict:
            return confirmed
    if found.verdict not in (exact.verdict, Verdict.INCONCLUSIVE) and _is_off_by_last_bits(found):
        value = found.pool.raw.model.sense * proof.upper.value
        fact = f"has the optimum {figure(value)}" if np.isfinite(value) else f"is {exact.verdict}"
        note = (
            f"In exact arithmetic the problem {fact}. The verdict holds for data that differ from "
            "yours in their last bits."
        )
        return replace(found, notes=(*found.notes, note))
    return _with_multipliers(exact, budget)


def _contradicts(found: Evidence, proof: Proved) -> bool:
    """Check whether a bound from the search contradicts a proved one."""
    allowed = found.tol * found.scale
    is_too_high = found.lower is not None and found.lower.low > proof.upper.value + allowed
    return is_too_high or (
        found.upper is not None and found.upper.high < proof.lower.value - allowed
    )


def _agree(found: Evidence, exact: Evidence) -> bool:
    if found.upper is None or exact.upper is None or found.upper.value == exact.upper.value:
        return True
    return abs(found.upper.value - exact.upper.value) <= found.tol * found.scale


def _is_off_by_last_bits(found: Outcome) -> bool:
    """Check that the certificate is exact for data that differ from the user's by rounding.

    A ray rules out every point, so it is allowed a smaller error than a pair of points is.
    """
    if found.pair is not None:
        return (
            found.verdict is not Verdict.INCONCLUSIVE
            and max(found.pair.primal.error, found.pair.dual.error) <= LAST_BITS
        )
    ray = found.descent or found.ray
    return ray is not None and ray.error <= EPSILON


def _outcome_from_proof(found: Outcome, proof: Proved) -> Outcome | None:
    """Return the outcome that the proof shows alone, or None if it has no point or ray."""
    pool, tol = found.pool, found.evidence.tol
    lower, upper = proof.lower, proof.upper
    if proof.is_infeasible:
        values = (np.inf, np.inf if pool.dual.feasible() else np.nan)
        return Outcome(Evidence(tol=tol, lower=lower), pool, found.runs, values=values)
    if (point := proof.point) is None:
        return None
    if proof.direction is not None:
        length = largest(proof.direction.values())
        direction = {key: each / length for key, each in proof.direction.items()}
        descent = Descent(point, direction, np.nan)
        evidence = Evidence(tol=tol, upper=upper)
        return Outcome(evidence, pool, found.runs, descent=descent, values=(-np.inf, -np.inf))
    scale, own = scale_of(point, lower.value, next(iter(pool.dual.feasible()), None)), None
    if found.verdict is Verdict.INCONCLUSIVE and upper.value - lower.value > tol * scale:
        own = pool.dual.best_bound()
    if own is not None and lower.value < own.low <= upper.value:
        # The prover has the point on its face, and the search a better one of the dual.
        lower, scale = own, scale_of(point, own.value)
    # Both witnesses are feasible, so each term of the gap is at most the whole of it.
    width = (upper.value - lower.value) / scale
    errors = dict.fromkeys(CHECK_NAMES, 0.0)
    errors |= dict.fromkeys(("strong_duality", "stationarity", "complementary_slackness"), width)
    checks = as_checks(errors, tol)
    evidence = Evidence(tol=tol, scale=scale, checks=checks, upper=upper, lower=lower)
    return Outcome(evidence, pool, found.runs, given=point, values=(upper.value, lower.value))


def _with_multipliers(exact: Outcome, budget: Budget) -> Outcome:
    """Add multipliers for the user's constraints to an outcome from a proof.

    The proof's own belong to its translated rows, so these come from the pool or a second proof.
    """
    pool, deadline = exact.pool, budget.deadline
    if exact.verdict is Verdict.INFEASIBLE:
        return replace(exact, ray=exact_ray(pool.raw.model, deadline))
    if exact.given is None:
        return exact
    is_curved = pool.raw.model.is_curved or bool(pool.dual.points and pool.dual.latest.curved)
    pool.primal.points.append(exact.given)
    duals = [*pool.dual.leading(), *pool.dual.nearest()[: 3 * is_curved]]
    pairs = [PrimalDualPair(exact.given, dual) for dual in duals]
    closed = [pair for pair in pairs if not failures(pair.checks(pool.tol, is_given=is_curved))]
    if not closed and (dual := _exact_optimum(pool.raw, dual_model(pool.raw), deadline)):
        pool.dual.points.append(dual)
        closed = [PrimalDualPair(exact.given, dual)]
    return replace(exact, pair=closed[0]) if closed else exact


def _exact_optimum(raw: RawDual, model: Model, deadline: Deadline) -> DualPoint | None:
    """Return the proved optimum of a model whose variables are those of this dual."""
    found = Prover(model).result(deadline)
    if found is None or found.point is None or found.is_unbounded:
        return None
    return DualPoint(raw, complete(found.point.point, raw.variables))


def exact_ray(model: Model, deadline: Deadline) -> DualPoint | None:
    """Return a Farkas ray from the prover, which finds one however small the infeasibility is."""
    raw = derive(feasibility_model(model))
    if not raw.variables:
        return None
    rows = tuple(map(Block.of, ray_problem(raw).constraints))
    found = _exact_optimum(raw, Model(raw.objective, -1.0, rows), deadline)
    return found if found is not None and found.value > 0 else None
