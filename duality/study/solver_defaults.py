"""Judge a solver at its default settings: one solve of the primal and one of the dual.

Its answers are not polished or repaired. The full search of `verify` also solves the problem, but
that *reference* serves only as evidence for or against the solver's claims.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import cvxpy as cp

from duality.conic.attempts import default_attempt
from duality.conic.budget import Budget
from duality.conic.run import Run
from duality.derive.derivation import derive_dual
from duality.formats.problems.imported import imported
from duality.judge.checks import Check, failures
from duality.judge.claims import claim_of_dual, claim_of_status
from duality.judge.feasibility import largest
from duality.judge.guard.row_comparison import Translation
from duality.judge.points import DualPoint, PrimalDualPair, PrimalPoint
from duality.judge.verdict import UNDECIDED, Decision, Verdict, decide
from duality.paper.typeset.document import figure
from duality.search.guarded_report import require_faithful
from duality.search.primal_dual.given_point import evidence_on_given, judge_given
from duality.search.primal_dual.main_loop import Search
from duality.search.primal_dual.model_prover import Prover
from duality.search.primal_dual.nearest_point import nearness
from duality.search.primal_dual.outcome import DUAL_STATUS, Outcome
from duality.search.primal_dual.outcome_sections import domain_note
from duality.search.user_input import model_of


@dataclass(frozen=True)
class Judgement:
    """What one solver's answers showed. `values` are the primal and dual objective values.

    One that is not `is_final` is provisional, and is reported if the run is stopped before the
    next.
    """

    decision: Decision
    reason: str
    values: tuple[float, float]
    checks: Mapping[str, Check]
    runs: Sequence[Run]
    false_claim: bool = False
    is_final: bool = True
    notes: tuple[str, ...] = ()


def at_own_defaults(problem: cp.Problem, solver: str, tol: float) -> Iterator[Judgement]:
    """Yield a provisional judgement of the answers alone, then a final one using the reference."""
    derivation, budget = derive_dual(model_of(problem, freeze=True)), Budget.start(None, tol)
    require_faithful(problem, Translation(derivation.model), derivation)
    search = Search(derivation, budget, prover=Prover(derivation.model, problem))
    runs, primal, dual = search.once(
        default_attempt(solver, {s.name: s.form for s in search.sides if s.form})
    )
    alone = _measure_answers(runs, primal, dual, derivation.model.sense, tol)
    alone = replace(alone, notes=(*domain_note(derivation.model), *imported(problem).notes))
    yield replace(alone, is_final=False)
    reference = search.run()
    given = None if primal is None else judge_given(reference, primal.point, None, budget)
    for run in runs:
        if (fault := _refute(run, reference, given, dual)) is not None:
            reason = f"it claimed that the {run.side} is {run.status}, but {fault[1]}"
            yield replace(alone, decision=fault[0], reason=reason, false_claim=True)
            return
    if primal is not None and dual is not None:
        near = nearness(primal, reference.pool.primal, budget, reference.evidence.upper)
        _, evidence = evidence_on_given(reference.evidence, primal, near, [dual], are_given=True)
        if (decision := decide(evidence)).verdict is Verdict.VERIFIED:
            reason = (
                f"the optimum is {figure(alone.values[0])}; its own two answers pass every check."
            )
            yield replace(alone, decision=decision, reason=reason, checks=evidence.checks)
            return
    if runs[0].status in DUAL_STATUS and runs[0].status == reference.verdict:
        reason = f"a checked ray confirms that the problem is {reference.verdict}."
        upper, lower = (derivation.model.sense * each for each in reference.values or ())
        yield Judgement(reference.decision, reason, (upper, lower), {}, runs, notes=alone.notes)
    else:
        yield replace(alone, reason=f"{alone.reason} No claim was shown to be false.")


def _measure_answers(
    runs: Sequence[Run],
    primal: PrimalPoint | None,
    dual: DualPoint | None,
    sense: float,
    tol: float,
) -> Judgement:
    """Measure the answers' residuals, as `check` does for another program's answers."""
    checks: dict[str, Check] = {}
    if primal is not None and dual is not None:
        checks = PrimalDualPair(primal, dual).checks(tol, is_given=True)
        failed = ", ".join(failures(checks))
        reason = f"its answers fail {failed}." if failed else "its answers were not certified."
    else:
        reason = f"it gave no point for the {'primal' if primal is None else 'dual'}."
        for name, point in (("primal", primal), ("dual", dual)):
            if point is not None:
                checks[f"{name}_feasibility"] = Check(largest(point.coarse_violations), tol)
    upper, lower = (math.nan if each is None else sense * each.value for each in (primal, dual))
    return Judgement(UNDECIDED, reason, (upper, lower), checks, runs)


def _refute(
    run: Run, reference: Outcome, given: Outcome | None, dual: DualPoint | None
) -> tuple[Decision, str] | None:
    """Refute a run's claim, giving (decision, reason) or None. "Inaccurate" is not a claim."""
    known, sense = reference.evidence, reference.pool.raw.model.sense
    is_verified = reference.verdict is Verdict.VERIFIED
    optimum = figure(sense * known.upper.value) if known.upper else ""
    if run.status in DUAL_STATUS and is_verified:
        claim = claim_of_status(run.status)
        why = f"the problem has the verified optimum {optimum}."
    elif run.status != "optimal":
        return None
    elif reference.verdict in (Verdict.INFEASIBLE, Verdict.UNBOUNDED):
        claim, why = (
            claim_of_status(run.status),
            f"a checked ray shows the problem {reference.verdict}.",
        )
    elif run.side == "primal":
        return (given.decision, given.reason) if given and given.decision.fault else None
    elif dual is not None and (miss := largest(dual.coarse_violations)) > known.tol:
        claim = claim_of_dual(dual, known.tol, known.scale)
        why = f"the point is infeasible, by a relative error of {miss:.3g}."
    elif dual is not None and is_verified:
        claim = claim_of_dual(dual, known.tol, known.scale)
        why = f"its value is {figure(sense * dual.value)}, and the verified optimum is {optimum}."
    else:
        return None
    decision = decide(replace(known, claim=claim))
    return (decision, why) if decision.fault else None
