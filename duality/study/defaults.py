"""Judging a solver as it ships: one solve of each side, with no help of any kind.

Our own search supplies the evidence against a claim, and never a part of the answer.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import cvxpy as cp

from duality.api.inputs import model_of
from duality.convex.given import judge_given
from duality.convex.outcome import MIRROR, Outcome
from duality.convex.search import Search
from duality.derive.derivation import derive_dual
from duality.optimality.points import DualPoint, PrimalDualPair, PrimalPoint
from duality.optimality.tolerances import LENIENT_FLOOR
from duality.optimality.verdict import Check, Verdict, judge, worst
from duality.render.document import figure
from duality.solve.budget import Budget
from duality.solve.ladder import at_defaults
from duality.solve.run import Run


@dataclass(frozen=True)
class Judgement:
    """`values` are the primal's and the dual's, in the user's sense."""

    verdict: Verdict
    reason: str
    values: tuple[float, float]
    checks: Mapping[str, Check]
    runs: Sequence[Run]
    false_claim: bool = False
    is_final: bool = True


def at_own_defaults(problem: cp.Problem, solver: str, tol: float) -> Iterator[Judgement]:
    """What the answers show by themselves and then, unless they pass, beside our own search."""
    derivation = derive_dual(model_of(problem, freeze=True))
    search = Search(derivation, Budget.start(None, tol))
    own = search.once(at_defaults(solver, {s.name: s.form for s in search.sides if s.form}))
    if own.verdict is Verdict.VERIFIED and own.balance is not None:
        yield _verified(_measured(own, own.balance.primal, own.balance.dual))
        return
    primal, dual = _leniently(own)
    alone = _measured(own, primal, dual)
    yield replace(alone, is_final=False)
    budget = Budget.start(None, tol)
    reference = own if own.verdict is Verdict.INFEASIBLE else Search(derivation, budget).run()
    given = None if primal is None else judge_given(reference, primal.point, None, budget)
    faults = [
        f"it claimed that the {run.side} is {run.status}, but {fault}"
        for run in alone.runs
        if (fault := _fault(run, reference, given, dual))
    ]
    if faults:
        yield replace(alone, verdict=Verdict.REFUTED, reason=faults[0], false_claim=True)
    elif _is_confirmed(alone, reference, given):
        yield _verified(alone)
    elif alone.runs[0].status in MIRROR and alone.runs[0].status == reference.verdict:
        reason = f"a checked ray confirms that the problem is {reference.verdict}."
        values = tuple(derivation.model.sense * each for each in reference.values or ())
        yield Judgement(reference.verdict, reason, (values[0], values[1]), {}, alone.runs)
    else:
        yield replace(alone, reason=f"{alone.reason} No claim was shown to be false.")


def _leniently(own: Outcome) -> tuple[PrimalPoint | None, DualPoint | None]:
    """The answers, measured as `check` measures another program's."""
    evidence = own.evidence
    raw, tol = evidence.raw, evidence.tol
    primals = [PrimalPoint(raw.model, x.point, tol, LENIENT_FLOOR) for x in evidence.primals]
    duals = [DualPoint(raw, y.point, tol, LENIENT_FLOOR) for y in evidence.duals]
    # The solver's very point comes first, and gives way to its denoised copy only if it must.
    return (
        min(primals, key=lambda x: max(x.error, tol), default=None),
        min(duals, key=lambda y: max(y.error, tol), default=None),
    )


def _measured(own: Outcome, primal: PrimalPoint | None, dual: DualPoint | None) -> Judgement:
    tol, sense = own.evidence.tol, own.evidence.raw.model.sense
    checks: dict[str, Check] = {}
    if primal is not None and dual is not None:
        checks = judge(PrimalDualPair(primal, dual), tol)
        failed = ", ".join(name for name, check in checks.items() if not check.passed)
        reason = f"its answers fail {failed or 'the strict form of the checks'}."
    else:
        reason = f"it gave no point for the {'primal' if primal is None else 'dual'}."
        if primal is not None:
            checks["primal_feasibility"] = Check(primal.error, tol)
        if dual is not None:
            checks["dual_feasibility"] = Check(dual.infeasibility, tol)
    upper, lower = (math.nan if each is None else sense * each.value for each in (primal, dual))
    return Judgement(Verdict.INCONCLUSIVE, reason, (upper, lower), checks, own.runs[:2])


def _verified(found: Judgement) -> Judgement:
    reason = f"the optimum is {figure(found.values[0])}; its own two answers pass every check."
    return replace(found, verdict=Verdict.VERIFIED, reason=reason)


def _is_confirmed(alone: Judgement, reference: Outcome, given: Outcome | None) -> bool:
    """A lenient pass counts only at an optimum that was checked strictly."""
    if given is None or "strong_duality" not in alone.checks:
        return False
    return worst(alone.checks) <= 1 and given.verdict is reference.verdict is Verdict.VERIFIED


def _fault(run: Run, reference: Outcome, given: Outcome | None, dual: DualPoint | None) -> str:
    """The evidence against a run's claim, if there is any. "Inaccurate" claims nothing."""
    best = reference.balance if reference.verdict is Verdict.VERIFIED else None
    tol, sense = reference.evidence.tol, reference.evidence.raw.model.sense
    if run.status in MIRROR and best is not None:
        return f"the problem has the verified optimum {figure(sense * best.primal.value)}."
    if run.status != "optimal":
        return ""
    if reference.verdict in (Verdict.INFEASIBLE, Verdict.UNBOUNDED):
        return f"a checked ray shows the problem {reference.verdict}."
    if run.side == "primal":
        return given.reason if given is not None and given.verdict is Verdict.REFUTED else ""
    if dual is not None and dual.error > tol:
        return f"the point is infeasible, by a relative error of {dual.error:.3g}."
    if dual and best and abs(dual.value - best.primal.value) > 2 * tol * best.scale:
        value, optimum = figure(sense * dual.value), figure(sense * best.primal.value)
        return f"its value is {value}, and the verified optimum is {optimum}."
    return ""
