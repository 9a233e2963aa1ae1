"""Verdicts on a nonconvex quadratic problem: p* lies between d* and the best point found."""

from dataclasses import dataclass, replace

import numpy as np

from duality.convex.search import Search
from duality.derive.derivation import derive_dual
from duality.errors import UnsupportedError
from duality.model.arrays import Array
from duality.model.build import build_model
from duality.nonconvex.curve import dual_curve
from duality.nonconvex.layout import flattened
from duality.nonconvex.nlp import verification as local
from duality.nonconvex.nlp.descent import RUNAWAY, restored, settle
from duality.nonconvex.nlp.kkt import KktPoint
from duality.nonconvex.nlp.verification import Finding
from duality.nonconvex.qcqp import booleans
from duality.nonconvex.qcqp.forms import Quadratics
from duality.nonconvex.qcqp.shor import Shor, dual_function
from duality.optimality.verdict import Check, Verdict, gap_checks
from duality.render.document import Section, Table, figure
from duality.report.report import NamedPoint, Report
from duality.report.results import SolverResult
from duality.solve.budget import Budget

_STARTS, _ROUNDINGS, _RUNGS = 12, 200, 3
#: A point to judge, and any multipliers for it.
Given = tuple[Array, Array | None]


@dataclass(frozen=True, eq=False)
class Bound:
    """What the SDP gave, for the objective that is minimized. `value` is NaN if it is not settled.

    `moments` is the multiplier of its matrix inequality: where there is no gap, zzᵀ at an optimum.
    """

    value: float
    prices: Array | None = None
    moments: Array | None = None


def solve_dual(shor: Shor, budget: Budget) -> Bound:
    """The SDP is a convex problem like any other, and is verified as one."""
    own = replace(budget, runs=[], deadline=budget.share(0.6))
    model = build_model(shor.problem, freeze=True)
    try:
        outcome = Search(derive_dual(model), own, rungs=_RUNGS).run()
    except UnsupportedError as error:
        raise UnsupportedError(
            f"the problem is not convex, and its dual is an SDP, which {budget.solver} cannot take"
        ) from error
    sides = {"primal": "dual", "dual": "relaxation"}
    budget.runs += [replace(run, side=sides.get(run.side, run.side)) for run in outcome.runs]
    if outcome.verdict in (Verdict.INFEASIBLE, Verdict.UNBOUNDED):
        return Bound(-np.inf if outcome.verdict is Verdict.INFEASIBLE else np.inf)
    if (balance := outcome.balance) is None:
        return Bound(np.nan)
    values = {original.id: balance.primal.point[twin.id] for original, twin in model.originals}
    prices = flattened([values[price.id] for price in shor.prices])
    prices = np.where(shor.quadratics.is_equality, prices, np.maximum(prices, 0.0))
    value = -balance.primal.value if outcome.verdict is Verdict.VERIFIED else np.nan
    block, _ = model.sources[0]
    return Bound(value, prices, balance.dual.multipliers(block)[0])


def starts(problem: Quadratics, bound: Bound, count: int) -> list[Array]:
    """The relaxation's mean, its two ends along its widest direction, draws from it, and 0."""
    size, rng = problem.side - 1, np.random.default_rng(0)
    if bound.moments is None or not bound.moments[-1, -1] > 0:
        return [
            np.zeros(size),
            *(rng.normal(size=(count, size)) * np.geomspace(1, 30, count)[:, None]),
        ]
    moments = bound.moments / bound.moments[-1, -1]
    mean = moments[-1, :-1]
    values, vectors = np.linalg.eigh(moments[:-1, :-1] - np.outer(mean, mean))
    spread = vectors * np.sqrt(values.clip(0.0))
    ends = [mean + spread[:, -1], mean - spread[:, -1], mean]
    return [*ends, *(mean + rng.normal(size=(count, size)) @ spread.T), np.zeros(size)]


def certified(point: KktPoint, bound: Bound) -> tuple[float, Array]:
    """The greatest value that we can compute for the dual function, and its multipliers.

    Those of the point are exact, but may not be unique. The SDP's are right but rough, so they are
    also tried after the least change that makes the point stationary.
    """
    problem, tried = point.problem, [point.prices]
    assert isinstance(problem, Quadratics)
    if bound.prices is not None:
        rows, slopes, mended = point.active, point.derivatives[0], bound.prices * point.active
        residual = slopes[0] + mended @ slopes[1:]
        mended[rows] -= np.linalg.lstsq(slopes[1:][rows].T, residual, rcond=1e-10)[0]
        tried += [np.where(problem.is_equality, mended, np.maximum(mended, 0.0)), bound.prices]
    values = [dual_function(problem, prices, point.x) for prices in tried]
    best = next(k for k, value in enumerate(values) if value >= max(values) - 1e-12 * point.scale)
    return values[best], tried[best]


def _closes(point: KktPoint, bound: Bound) -> bool:
    """Far out, rounding can hide a slope. So a settled SDP must not contradict our own value."""
    is_near = abs(point.value - certified(point, bound)[0]) <= point.tol * point.scale
    is_denied = bound.value < point.value - 1e3 * point.tol * max(point.scale, 1.0)
    is_finite = np.abs(point.x).max() < RUNAWAY
    return bool(is_near and is_finite and not is_denied and point.is_feasible_beyond_doubt())


def _is_boolean(problem: Quadratics) -> bool:
    return sum(len(places) for _, places in problem.model.integers) == problem.side - 1


def best_point(problem: Quadratics, bound: Bound, budget: Budget) -> KktPoint | None:
    if _is_boolean(problem):
        is_few = problem.side - 1 <= booleans.ENUMERATED
        x = (
            booleans.best_of_all(problem)
            if is_few
            else booleans.best_by_rounding(problem, starts(problem, bound, _ROUNDINGS))
        )
        return None if x is None else KktPoint(problem, x, budget.tol)
    best = None
    for start in starts(problem, bound, _STARTS):
        if best is not None and (budget.is_spent or _closes(best, bound) or best.value < -RUNAWAY):
            break
        point = settle(problem, start, budget, ["SLSQP"])
        if point is not None and point.infeasibility <= budget.tol:
            is_tidier = (
                best is not None
                and point.error <= budget.tol < best.error
                and not best.beats(point)
            )
            best = point if best is None or is_tidier or point.beats(best) else best
    return best


def _against_given(
    problem: Quadratics, given: Given, best: KktPoint | None, budget: Budget
) -> tuple[Finding, KktPoint | None]:
    """The finding on the given point, and the best point now known."""
    finding = local.examine_given(problem, *given, budget)
    point, ours = finding.point, restored(KktPoint(problem, given[0], budget.tol))
    if best is not None:
        is_lower = point.value - best.value > point.tol * point.scale
        if best.beats(point) or (is_lower and _is_boolean(problem)):
            finding = replace(finding, better=best)
    is_best = ours.is_feasible_beyond_doubt() and (best is None or ours.value < best.value)
    return finding, ours if is_best else best


def verify_quadratic(shor: Shor, budget: Budget, given: Given | None = None) -> Report:
    problem, tol, bound = shor.quadratics, budget.tol, solve_dual(shor, budget)
    best = best_point(problem, bound, budget)
    # A feasible point is better evidence than a ray.
    bound = Bound(np.nan) if best is not None and bound.value == np.inf else bound
    if given is not None:
        finding, best = _against_given(problem, given, best, budget)
    elif best is None:
        return _pointless(shor, bound, budget)
    elif np.abs(best.x).max() >= RUNAWAY or _is_boolean(problem):
        finding = Finding(best, None, np.nan, None)
    else:
        finding = local.examine(best, budget)
        if finding.better is not None:
            finding = local.descend(problem, finding.better.x, budget, ["SLSQP"]) or finding
        best = finding.point
    lower, prices = (-np.inf, None) if best is None else certified(best, bound)
    is_closed = best is not None and _closes(best, bound)
    if is_closed and (given is None or given[1] is None):
        finding = replace(finding, point=KktPoint(problem, finding.point.x, tol, prices))
    # The SDP's value is right only to its tolerance, so it never closes a bracket by itself.
    if not is_closed and bound.value > lower + 10 * tol * max(1.0, abs(bound.value)):
        lower = bound.value if best is None else min(bound.value, best.value)
    # Where the SDP is shown to have no point, a finite value of ours is rounding.
    lower = -np.inf if bound.value == -np.inf else lower
    is_settled = is_closed or not np.isnan(bound.value)
    lower = lower if is_settled or lower > -np.inf else np.nan
    verdict, summary = _judged(finding, lower, is_closed, is_settled, given)
    report = local.report(finding, budget, verdict, summary)
    return _with_bound(report, shor, finding.point, lower, bound)


def _judged(
    finding: Finding,
    lower: float,
    is_closed: bool,
    is_settled: bool,
    given: Given | None,
) -> tuple[Verdict, str]:
    point, problem = finding.point, finding.point.problem
    assert isinstance(problem, Quadratics)
    verdict, summary = local.judged(finding, is_given=given is not None)
    value, dual = figure(problem.sense * point.value), figure(problem.sense * lower)
    low, high = (dual, value) if problem.sense > 0 else (value, dual)
    apart, allowed = abs(point.value - lower), point.tol * point.scale
    if verdict is Verdict.REFUTED or point.infeasibility > point.tol:
        return verdict, summary
    if is_closed and apart <= allowed:
        own = (
            lower
            if given is None or given[1] is None
            else dual_function(problem, point.prices, point.x)
        )
        if point.error > point.tol or lower - own > allowed:
            return (
                Verdict.INCONCLUSIVE,
                "the value is the global optimum, but the point's multipliers do not show it.",
            )
        return (
            Verdict.VERIFIED,
            f"the global optimum is {value}: the problem is not convex, yet has no gap.",
        )
    if _is_boolean(problem):
        if problem.side - 1 <= booleans.ENUMERATED and is_settled and apart > 20 * allowed:
            return Verdict.GAP, f"p* = {value}, found by trying every point, and d* = {dual}."
        return Verdict.INCONCLUSIVE, f"p* lies between {low} and {high}."
    if verdict is Verdict.STATIONARY and not np.isnan(lower):
        return (
            verdict,
            f"the KKT conditions hold at {value}, and p* lies between {low} and {high}.",
        )
    return verdict, summary


def _with_bound(report: Report, shor: Shor, point: KktPoint, lower: float, bound: Bound) -> Report:
    problem, tol = shor.quadratics, point.tol
    gap, dual = (point.value - lower) / point.scale, problem.sense * lower + 0.0
    checks = {**gap_checks(gap, tol), **report.checks}
    ends = (("the dual's bound", figure(dual)), ("the point's value", figure(report.primal_value)))
    sections = [Section("The bracket on p*", (Table(("from", "value"), ends, (1,)),))]
    if len(problem.is_equality) == 1 and np.isfinite(lower) and point.infeasibility <= tol:
        name = "p*" if report.verdict is Verdict.VERIFIED else "the point's value"
        sections += dual_curve(
            lambda price: dual_function(problem, np.array([price]), point.x),
            float(certified(point, bound)[1][0]),
            not problem.is_equality[0],
            problem.sense,
            (name, point.value),
        )
    unbounded = "The Lagrangian is unbounded for all multipliers, so the dual gives no bound."
    return replace(
        report,
        dual_value=dual,
        checks=checks,
        solvers=(replace(report.solvers[0], dual_value=dual, checks=checks),),
        notes=(unbounded,) * (lower == -np.inf),
        sections=(*sections, *shor.sections(), *report.sections),
    )


def _pointless(shor: Shor, bound: Bound, budget: Budget) -> Report:
    problem, verdict, primal = shor.quadratics, Verdict.INCONCLUSIVE, np.nan
    dual = problem.sense * bound.value
    summary = (
        f"no feasible point was found, and the dual, at {figure(dual)}, does not rule one out."
    )
    if bound.value == np.inf:
        verdict, primal = Verdict.INFEASIBLE, dual
        summary = "no point satisfies the constraints, as a checked ray of the dual shows."
    elif _is_boolean(problem) and problem.side - 1 <= booleans.ENUMERATED:
        verdict, primal = Verdict.INFEASIBLE, problem.sense * np.inf
        summary = "no point satisfies the constraints: every one was tried."
    checks = {"primal_feasibility": Check(np.inf, budget.tol)}
    used = budget.solver or ", ".join(dict.fromkeys(run.solver for run in budget.runs))
    return Report(
        verdict=verdict,
        summary=summary,
        primal_value=primal,
        dual_value=dual,
        checks=checks,
        point=NamedPoint({}),
        runs=tuple(budget.runs),
        solvers=(SolverResult(used, verdict, primal, dual, checks),),
        sections=tuple(shor.sections()),
    )
